//! The iterated optimal bridge (Bennett 1976; Meng and Wong 1996), which is MBAR for two states.
//!
//! With l = log p₁ - log p₀, c = log(Z₁/Z₀) - log(n₁/n₀) and the logistic function σ, the estimate solves
//! Σ σ(l - c) over the samples of p₀ = Σ σ(c - l) over those of p₁.

use rayon::prelude::*;

/// Values summed by one task. It is fixed so that the sum does not depend on the number of threads.
const CHUNK: usize = 1 << 14;

/// The solution of the bridge equation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OptimalBridge {
    /// log(Z₁/Z₀).
    pub log_ratio: f64,
    /// Its asymptotic standard error, for independent samples.
    pub std_error: f64,
    /// MBAR's overlap: 1 for densities of one shape, 0 for disjoint ones.
    pub overlap: f64,
    /// Σ σ(1 - σ) over both sets: about how many samples lie where either density could have put them.
    pub shared_samples: f64,
    /// The c of the module's equation, from which each sample's term follows.
    pub offset: f64,
}

/// Estimates log(Z₁/Z₀) from log p₁ - log p₀ at samples of p₀, and the same difference at samples of p₁.
///
/// `-inf` in the first and `+inf` in the second are samples outside the other's support, and count. Gives `None` where
/// a set is empty, holds NaN, or has no sample that both densities allow.
///
/// ```
/// use reweight::estimators::optimal_bridge;
/// // p₁ is p₀ times e⁷ on half of p₀'s mass, and zero elsewhere.
/// let bridge = optimal_bridge(&[7.0, f64::NEG_INFINITY], &[7.0, 7.0, 7.0]).unwrap();
/// assert!((bridge.log_ratio - (7.0 + 0.5_f64.ln())).abs() < 1e-10);
/// ```
pub fn optimal_bridge(from_0: &[f64], from_1: &[f64]) -> Option<OptimalBridge> {
    let sides = [Side::new(from_0, 1.0)?, Side::new(from_1, -1.0)?];
    let (n0, n1) = (from_0.len() as f64, from_1.len() as f64);

    // Meng and Wong's own step is c += gap, which never settles under poor overlap. Newton's does, inside a bracket.
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    let mut offset = 0.5 * sides[0].middle() + 0.5 * sides[1].middle();
    let mut reach = 4.0;
    for _ in 0..2_500 {
        let [first, second] = sides.each_ref().map(|side| side.sum(offset));
        let gap = first.log_total - second.log_total;
        *(if gap > 0.0 { &mut low } else { &mut high }) = offset;
        let step = gap / (first.slope + second.slope);
        let tolerance = 1e-11 + 4.0 * f64::EPSILON * offset.abs();
        if gap == 0.0 || step.abs() <= tolerance || high - low <= tolerance {
            let shared_samples = first.log_total.exp() * first.slope + second.log_total.exp() * second.slope;
            let floor = 1.0 / n0 + 1.0 / n1;
            return Some(OptimalBridge {
                log_ratio: offset + (n1 / n0).ln(),
                std_error: (1.0 / shared_samples - floor).max(0.0).sqrt(),
                overlap: (shared_samples * floor).min(1.0),
                shared_samples,
                offset,
            });
        }
        offset += step.clamp(-reach, reach);
        reach *= 4.0;
        if !(low < offset && offset < high) {
            offset = 0.5 * low + 0.5 * high;
        }
    }
    None
}

/// The samples of one density. Their terms are σ(sign · (l - c)).
struct Side<'a> {
    differences: &'a [f64],
    sign: f64,
    /// The greatest sign · l.
    largest: f64,
}

struct Sum {
    log_total: f64,
    /// How fast `log_total` changes with c, without its sign.
    slope: f64,
}

impl<'a> Side<'a> {
    fn new(differences: &'a [f64], sign: f64) -> Option<Self> {
        let largest = differences.iter().fold(f64::NEG_INFINITY, |largest, l| largest.max(sign * l));
        (largest.is_finite() && !differences.iter().any(|l| l.is_nan())).then_some(Self { differences, sign, largest })
    }

    /// A typical finite difference, to start from.
    fn middle(&self) -> f64 {
        let mut some: Vec<f64> = self.differences.iter().copied().filter(|l| l.is_finite()).take(255).collect();
        some.sort_by(f64::total_cmp);
        some[some.len() / 2]
    }

    fn sum(&self, offset: f64) -> Sum {
        // The terms are summed over the scale of the largest, since without overlap all of them underflow.
        let log_scale = (self.largest - self.sign * offset).min(0.0);
        let scale = log_scale.exp();
        let add = |(total, spread): (f64, f64), l: &f64| {
            let odds = (self.sign * (l - offset) - log_scale).min(700.0).exp();
            let rest = 1.0 / (1.0 + odds * scale);
            (total + odds * rest, spread + odds * rest * rest)
        };
        let parts: Vec<_> =
            self.differences.par_chunks(CHUNK).map(|chunk| chunk.iter().fold((0.0, 0.0), add)).collect();
        let (total, spread) = parts.iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        Sum { log_total: total.ln() + log_scale, slope: spread / total }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::mc::stream;

    /// p₀ = N(0, 1), and p₁ = e⁻²⁵⁰⁰⁰ N(distance, 1).
    fn bridge(distance: f64, seed: u64) -> OptimalBridge {
        let mut random = stream(seed, &[]);
        let mut draw = |mean: f64, count| -> Vec<f64> {
            let x = (0..count).map(|_| mean + random.sample::<f64, _>(StandardNormal));
            x.map(|x| distance * (x - distance / 2.0) - 25_000.0).collect()
        };
        optimal_bridge(&draw(0.0, 900), &draw(distance, 100)).unwrap()
    }

    #[test]
    fn intervals_cover_with_unequal_sizes() {
        let covers = |found: OptimalBridge| (found.log_ratio + 25_000.0).abs() < 1.96 * found.std_error;
        let covered = (0..400).filter(|&seed| covers(bridge(2.0, seed))).count();
        assert!((368..=392).contains(&covered), "{covered}");
    }

    #[test]
    fn it_settles_without_overlap_and_says_so() {
        let found = bridge(100.0, 0);
        assert!(found.log_ratio.is_finite() && found.overlap < 1e-100 && found.std_error > 1e50);
        assert!(bridge(0.0, 0).overlap > 0.999_999);
        assert_eq!(optimal_bridge(&[f64::NEG_INFINITY], &[0.0]), None);
        assert_eq!(optimal_bridge(&[], &[0.0]), None);
    }
}
