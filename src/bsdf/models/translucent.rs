//! A matte sheet, such as paper or a leaf, that scatters light to both of its sides.

use crate::bsdf::lobes::{Behind, Lobe, Matte, Sum, share, strength};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::Simd;

/// Lambert's reflection and transmission: pbrt's `diffusetransmission`.
#[derive(Clone, Debug)]
pub struct Translucent {
    /// The share of light that it sends back.
    pub reflectance: Texture,
    /// The share that it lets through.
    pub transmittance: Texture,
}

impl Model for Translucent {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (back, through) = (at.color(|m| &m.reflectance), at.color(|m| &m.transmittance));
        let behind = Behind { lobe: Matte::new(through, move |_| through), lanes: !through.is_zero() };
        Sum::new(behind, Matte::new(back, move |_| back), share(strength(through), strength(back)))
    }

    fn traits(&self) -> Traits {
        Traits { transparent: true, ..Traits::OPAQUE }
    }

    fn roughness(&self) -> Option<f32> {
        None
    }

    fn set_roughness(&mut self, _: f32) {}

    fn specimens() -> Vec<(&'static str, Self)> {
        vec![("translucent", Self { reflectance: 0.3.into(), transmittance: 0.7.into() })]
    }
}
