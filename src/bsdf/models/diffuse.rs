//! Lambert's matte surface.

use crate::bsdf::lobes::{Lobe, lambertian};
use crate::bsdf::model::{Parameters, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::Simd;

#[derive(Clone, Copy)]
pub(super) struct Diffuse<'a> {
    pub reflectance: &'a Texture,
}

impl<'a> Parameters<'a> for Diffuse<'a> {
    #[inline(always)]
    fn lobes<S: Simd>(at: &mut Shading<Self, S>) -> impl Lobe<S> + use<'a, S> {
        lambertian(at.color(|m| m.reflectance))
    }

    fn traits(self) -> Traits {
        Traits { matte: true, lambertian: self.reflectance.constant(), ..Traits::OPAQUE }
    }
}
