//! Transcendental functions to `f32` precision (Abramowitz and Stegun 4.4.46 and 4.4.49, and a Taylor series).

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use super::{Floats, Real, Simd};

impl<S: Simd> Floats<S> {
    #[inline(always)]
    pub fn asin(self) -> Self {
        let a = self.abs().min(1.0);
        let series = [
            FRAC_PI_2,
            -0.214_598_8,
            0.088_978_99,
            -0.050_174_303,
            0.030_891_88,
            -0.017_088_126,
            0.006_670_09,
            -0.001_262_491_1,
        ];
        (FRAC_PI_2 - (1.0 - a).sqrt() * a.polynomial(series)).copysign(self)
    }

    #[inline(always)]
    pub fn atan2(self, x: Self) -> Self {
        let (across, along) = (self.abs(), x.abs());
        let ratio = across.min(along) / (across.max(along) + f32::MIN_POSITIVE);
        let series = [
            1.0,
            -0.333_331_45,
            0.199_935_51,
            -0.142_089,
            0.106_562_64,
            -0.075_289_64,
            0.042_909_615,
            -0.016_165_737,
            0.002_866_225_7,
        ];
        let angle = ratio * ratio.squared().polynomial(series);
        let angle = across.above(along).select(FRAC_PI_2 - angle, angle);
        x.below(0.0).select(PI - angle, angle).copysign(self)
    }

    /// For arguments within ±80.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let exponent = self.mul_add(LOG2_E, 127.5).to_uints();
        let rest = (exponent.to_floats() - 127.0).mul_add(-LN_2, self);
        rest.polynomial([1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0]) * (exponent << 23).as_floats()
    }

    /// `exp(self) - 1`, without cancellation near 0.
    #[inline(always)]
    pub fn exp_m1(self) -> Self {
        let series = self * self.polynomial([1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0]);
        self.abs().below(0.25).select(series, self.max(-80.0).exp() - 1.0)
    }

    /// For positive, normal numbers.
    #[inline(always)]
    pub fn ln(self) -> Self {
        // The mantissa is brought into [√½, √2).
        let shifted = self.to_bits() + (0x3f80_0000 - 0x3f35_04f3);
        let mantissa = ((shifted & 0x007f_ffff) + 0x3f35_04f3).as_floats();
        ((shifted >> 23).to_floats() - 127.0).mul_add(LN_2, (mantissa - 1.0).ln_near_one())
    }

    /// `ln(1 + self)`, without cancellation near 0.
    #[inline(always)]
    pub fn ln_1p(self) -> Self {
        self.abs().below(0.29).select(self.ln_near_one(), (self + 1.0).ln())
    }

    #[inline(always)]
    fn ln_near_one(self) -> Self {
        let s = self / (self + 2.0);
        s * s.squared().polynomial([2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, dispatch};

    #[test]
    fn all_match_the_library() {
        for step in -999..=999 {
            let x = step as f32 / 999.0;
            let (sin, cos) = (x * 3.1).sin_cos();
            let [asin, atan2, exp] = dispatch!(Level::new(), simd => [
                Floats::splat(simd, x).asin()[0],
                Floats::splat(simd, sin).atan2(Floats::splat(simd, cos))[0],
                Floats::splat(simd, 40.0 * x).exp()[0],
            ]);
            assert!((asin - x.asin()).abs() < 4e-7 && (atan2 - x * 3.1).abs() < 5e-7);
            assert!((exp / (40.0 * x).exp() - 1.0).abs() < 3e-6);
            let near = x.powi(7) * 0.999;
            let found = dispatch!(Level::new(), simd => {
                let (near, far) = (Floats::splat(simd, near), Floats::splat(simd, (40.0 * x).exp()));
                [near.ln_1p()[0], near.exp_m1()[0], far.ln()[0]]
            });
            for (found, exact) in found.into_iter().zip([near.ln_1p(), near.exp_m1(), (40.0 * x).exp().ln()]) {
                assert!((found - exact).abs() <= 2e-6 * exact.abs(), "{found}, not {exact}");
            }
        }
    }
}
