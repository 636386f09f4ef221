//! Loops over slices, written so that the compiler turns them into SIMD. They give the same bits at any width.

use crate::simd::SetLanes;

/// Enough that no sum waits for the addition before it.
const LANES: usize = 32;

/// `exp(x)` for x ≤ 709 without a branch or a table, to two units in the last place. Below -708 it is 0.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    // Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
    const ROUND: f64 = (3_u64 << 51) as f64 + 1023.0;
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    let rounded = x * std::f64::consts::LOG2_E + ROUND;
    let k = rounded - ROUND;
    let r = x - k * LN_2_HIGH - k * LN_2_LOW;
    // Taylor's series to r¹², in Estrin's order.
    let (r2, r4) = (r * r, r * r * (r * r));
    let low = r + r2 * (1.0 / 2.0 + r * (1.0 / 6.0));
    let middle = 1.0 / 24.0 + r * (1.0 / 120.0) + r2 * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let high = 1.0 / 40_320.0 + r * (1.0 / 362_880.0) + r2 * (1.0 / 3_628_800.0 + r * (1.0 / 39_916_800.0));
    let series = 1.0 + (low + r4 * (middle + r4 * (high + r4 * (1.0 / 479_001_600.0))));
    let value = series * f64::from_bits(rounded.to_bits() << 52);
    if x < -708.0 { 0.0 } else { value }
}

/// `ln(x)` for a normal, positive x, likewise.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    // x = 2^k · m, with m from √½ to √2. The exponent is read as the low bits of 2⁵².
    let shifted = x.to_bits().wrapping_add(1_f64.to_bits() - ROOT_HALF);
    let k = f64::from_bits(shifted >> 52 | ((1_u64 << 52) as f64).to_bits()) - ((1_u64 << 52) + 1023) as f64;
    let m = f64::from_bits((shifted & ((1 << 52) - 1)) + ROOT_HALF);
    // The series of 2 artanh(s).
    let s = (m - 1.0) / (m + 1.0);
    let series = (0..11).rev().fold(0.0, |sum, i| sum * (s * s) + 2.0 / f64::from(2 * i + 1));
    k * std::f64::consts::LN_2 + s * series
}

/// Runs `work` with the widest instructions that the processor has. All that it calls must be inlined.
macro_rules! widest {
    ($work:expr) => {
        crate::simd::dispatch!(crate::simd::Level::new(), _simd => $work)
    };
}
pub(crate) use widest;

/// Folds `term` of each pair of `a` and `b` in independent lanes, then the lanes together.
#[inline(always)]
pub(super) fn reduce(
    a: &[f64],
    b: &[f64],
    start: f64,
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(a[lane], b[lane]));
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b));
    for half in [16, 8, 4, 2, 1] {
        (0..half).for_each(|lane| lanes[lane] = join(lanes[lane], lanes[lane + half]));
    }
    rest.fold(lanes[0], join)
}

/// The sum of `term` over the pairs of `a` and `b`.
#[inline(always)]
pub(crate) fn sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    reduce(a, b, 0.0, term, |a, b| a + b)
}

/// The largest `term` over the pairs of `a` and `b`, passing over NaN.
#[inline(always)]
pub(crate) fn max(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    reduce(a, b, f64::NEG_INFINITY, term, |a, b| if b > a { b } else { a })
}

/// Visits the indices at which `size` of the value is above `bar`, quickly where they are few.
#[inline(always)]
pub(super) fn for_each_above(values: &[f64], size: impl Fn(f64) -> f64, bar: f64, mut visit: impl FnMut(usize)) {
    let (groups, rest) = values.as_chunks::<64>();
    for (i, group) in groups.iter().enumerate() {
        let mut above = 0_u64;
        for (lane, &value) in group.iter().enumerate() {
            above |= u64::from(size(value) > bar) << lane;
        }
        SetLanes(above).for_each(|lane| visit(64 * i + lane));
    }
    (values.len() - rest.len()..values.len()).filter(|&i| size(values[i]) > bar).for_each(visit);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_agrees_with_the_standard_library() {
        for x in (-70_700..70_900).map(|i| f64::from(i) * 0.01 + 1e-5) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 4.0 * f64::EPSILON, "{x}");
        }
        assert_eq!((exp(0.0), exp(f64::NEG_INFINITY), exp(-1e300)), (1.0, 0.0, 0.0));
        assert!(exp(f64::NAN).is_nan());
    }

    #[test]
    fn ln_agrees_with_the_standard_library() {
        for x in (-70_700..70_900).map(|i| (f64::from(i) * 0.01 + 1e-5).exp()).chain([1.0 - 1e-9, 1.0 + 1e-12]) {
            assert!((ln(x) / x.ln() - 1.0).abs() < 4.0 * f64::EPSILON, "{x}");
        }
        assert_eq!(ln(1.0), 0.0);
    }
}
