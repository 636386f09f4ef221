//! Inverse trigonometry to `f32` precision, without a library call (Abramowitz and Stegun 4.4.46 and 4.4.49).

use std::f32::consts::{FRAC_PI_2, PI};

use glam::Vec4;

/// Four arcsines at once.
#[inline]
pub(super) fn asin4(x: Vec4) -> Vec4 {
    let a = x.abs().min(Vec4::ONE);
    let (a2, a4) = (a * a, a * a * (a * a));
    let low = (1.570_796_3 - 0.214_598_8 * a) + a2 * (0.088_978_99 - 0.050_174_303 * a);
    let high = (0.030_891_88 - 0.017_088_126 * a) + a2 * (0.006_670_09 - 0.001_262_491_1 * a);
    (FRAC_PI_2 - (1.0 - a).sqrt() * (low + a4 * high)).copysign(x)
}

#[inline]
pub(super) fn atan2(y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (small, large) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let ratio = small / (large + f32::MIN_POSITIVE);
    let a = ratio * ratio;
    let (a2, a4) = (a * a, a * a * (a * a));
    let low = (-0.333_331_45 + 0.199_935_51 * a) + a2 * (-0.142_089 + 0.106_562_64 * a);
    let high = (-0.075_289_64 + 0.042_909_615 * a) + a2 * (-0.016_165_737 + 0.002_866_225_7 * a);
    let angle = ratio + ratio * a * (low + a4 * high);
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    (if x < 0.0 { PI - angle } else { angle }).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_match_the_library() {
        for step in -999..=999 {
            let x = step as f32 / 999.0;
            assert!((asin4(Vec4::splat(x)).x - x.asin()).abs() < 4e-7);
            let (sin, cos) = (x * 3.1).sin_cos();
            assert!((atan2(sin, cos) - x * 3.1).abs() < 5e-7);
        }
    }
}
