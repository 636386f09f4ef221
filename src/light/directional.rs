//! Parallel light, as from a sun without size.

use glam::Vec3A;

use super::sample::LightSamples;
use crate::bsdf::Rgb;
use crate::simd::{Floats, Mask, Simd, Vectors};

#[derive(Debug)]
pub(crate) struct Directional {
    pub toward: Vec3A,
    pub irradiance: Rgb,
}

impl Directional {
    #[inline(always)]
    pub(super) fn sample<S: Simd>(&self, active: Mask<S>) -> LightSamples<S> {
        let simd = active.simd();
        let (wi, irradiance) = (Vectors::splat(simd, self.toward), Vectors::splat(simd, self.irradiance));
        LightSamples { discrete: active, ..LightSamples::distant(wi, irradiance, Floats::splat(simd, 1.0)) }
    }
}
