//! A thin pane, with all the bounces between its two faces summed.

use crate::bsdf::lobes::{Lobe, Roughnesses, Split, boundary, fresnel};
use crate::bsdf::model::{Parameters, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::{Real, Simd};

#[derive(Clone, Copy)]
pub(super) struct ThinDielectric<'a> {
    pub eta: &'a f32,
    pub reflectance: &'a Texture,
    pub transmittance: &'a Texture,
}

impl<'a> Parameters<'a> for ThinDielectric<'a> {
    #[inline(always)]
    fn lobes<S: Simd>(at: &mut Shading<Self, S>) -> impl Lobe<S> + use<'a, S> {
        let once = fresnel::dielectric(at.view.wo.z, at.number(|m| *m.eta));
        let tints = Split { reflected: at.color(|m| m.reflectance), transmitted: at.color(|m| m.transmittance) };
        let (split, smooth) = (tints.by(2.0 * once / (1.0 + once)), Roughnesses::ggx([once.constant(0.0); 2]));
        boundary(&at.view, smooth, once.constant(1.0), at.view.active, move |_| split)
    }

    fn traits(self) -> Traits {
        Traits { transparent: true, specular: true, ..Traits::OPAQUE }
    }
}
