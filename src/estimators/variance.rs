//! How the proposal decides the variance: E[x²] = 1 for a standard normal x.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::normal::{Normal, standard_normal};
use super::options::{require_samples, require_within};
use super::{Exhibit, Findings, InvalidOption, Mark, MethodResult, Series};
use crate::mc::{Density, LogDensity, Mixture, Proposal, Sample, Stream, Sums, Weighted};

/// Var(x²) under the standard normal.
const CRUDE_VARIANCE: f64 = 2.0;

/// Estimates E\[x²\] by plain sampling (`crude`), under a normal blended with q* (`is`) and under q* (`optimal`).
///
/// ```
/// use reweight::{estimators::SecondMoment, mc::Verdict};
/// let findings = SecondMoment { scale: Some(0.45), ..SecondMoment::default() }.run(0)?;
/// assert_eq!(findings.result("is").unwrap().estimate.verdict(), Verdict::Unreliable);
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SecondMoment {
    /// The standard deviation of the normal proposal. Unless given it is 1.5, or with a blend 1, which is p itself.
    pub scale: Option<f64>,
    /// The share of q* ∝ x² p(x) in the proposal.
    pub blend: Option<f64>,
    /// The samples of each method.
    pub n: u64,
}

impl Default for SecondMoment {
    fn default() -> Self {
        Self { scale: None, blend: None, n: 100_000 }
    }
}

impl SecondMoment {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, InvalidOption> {
        let scale = self.scale.unwrap_or(if self.blend.is_some() { 1.0 } else { 1.5 });
        let (blend, n) = (self.blend.unwrap_or(0.0), self.n);
        require_within("--scale", scale, 1e-6, 1e6)?;
        require_within("--blend", blend, 0.0, 1.0)?;
        require_samples(n)?;

        let (proposal, square) = (blended(scale, blend), |x: &f64| x * x);
        let crude = Normal::new(0.0, 1.0).weigh(n, seed, 0, square);
        let is = Weighted::draw(n, seed, 1, &proposal, standard_normal, square);
        let optimal = Weighted::draw(n, seed, 2, &Optimal, standard_normal, square);
        let variances = [CRUDE_VARIANCE, exact_variance(scale, blend), 0.0];
        let mut results = Vec::new();
        for ((method, weighted), exact) in
            [("crude", &crude), ("is", &is), ("optimal", &optimal)].into_iter().zip(variances)
        {
            let mut estimate = weighted.mean().with_remedy("use a --scale near 1.7, add a --blend, or raise -n");
            if exact == f64::INFINITY {
                proposal.second.check_width(&mut estimate);
            }
            let observed = n as f64 * estimate.std_error.powi(2);
            let result = MethodResult::new(method, estimate, Some(1.0)).with("variance", observed);
            results.push(result.with("exact_variance", exact).with("gain", CRUDE_VARIANCE / exact));
        }

        let drawn = if blend > 0.0 {
            format!("N(0, {scale}²) blended with {blend} of q*")
        } else {
            format!("N(0, {scale}²)")
        };
        let mut findings =
            Findings::new(format!("E[x²] for a standard normal x; is draws from {drawn}"), results, &["optimal"]);
        findings
            .notes
            .push("variance is that of one term w·f; optimal has none, but its density contains the answer.".into());
        let span = [-1.0, 1.0].map(|side| side * (3.0 * scale).clamp(4.5, 20.0));
        let densities = vec![
            Series::curve("p, for crude", Mark::Line, span, |x| standard_normal(&x).value()),
            Series::curve("q, for is", Mark::Line, span, |x| proposal.pdf(&x).value()),
            Series::curve("q*, optimal", Mark::Dashed, span, |x| Optimal.pdf(&x).value()),
        ];
        let running = vec![Series::running("crude", &crude, Sums::mean), Series::running("is", &is, Sums::mean)];
        findings.exhibits = vec![
            Exhibit::new("Where each method draws", "x", "density", densities),
            Exhibit::running("E[x²]", running, Some(1.0)),
            Exhibit::histogram("Histogram of the terms (is)", "w·f", &is),
        ];
        Ok(findings)
    }
}

fn blended(scale: f64, blend: f64) -> Mixture<Optimal, Normal> {
    Mixture { first: Optimal, second: Normal::new(0.0, scale), share: blend }
}

/// Var(w·f) = ∫ q*² / q - 1.
fn exact_variance(scale: f64, blend: f64) -> f64 {
    const STEP: f64 = 1.0 / 256.0;
    if blend == 0.0 {
        return 3.0 * scale / (2.0 - scale.powi(-2)).max(0.0).powf(2.5) - 1.0;
    }
    // Any share of q* keeps the integrand below q* / blend, so it ends where q* does.
    let (proposal, points) = (blended(scale, blend), (0..40 * 256).map(|i| (f64::from(i) + 0.5) * STEP));
    let second_moment = 2.0 * STEP * points.map(|x| (2.0 * Optimal.pdf(&x).0 - proposal.pdf(&x).0).exp()).sum::<f64>();
    if blend == 1.0 { 0.0 } else { second_moment - 1.0 }
}

/// q*(x) = x² φ(x): either sign of a chi variable with three degrees of freedom.
#[derive(Clone, Copy)]
struct Optimal;

impl Proposal for Optimal {
    type Point = f64;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<f64, LogDensity>> {
        let z: f64 = stream.sample(StandardNormal);
        let x = (z * z + 2.0 * stream.sample::<f64, _>(Exp1)).sqrt().copysign(z);
        Some(Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, x: &f64) -> LogDensity {
        standard_normal(x) * LogDensity((x * x).ln())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimators::testing::Misstated;
    use crate::mc::{Line, Verdict, chi_square, weight};

    #[test]
    fn worked_variances() {
        let cases = [(0.75, 95.652_658), (0.9, 4.267_410), (1.0, 2.0), (1.5, 0.491_072), (3_f64.sqrt(), 0.448_972)];
        for (scale, expected) in cases {
            assert!((exact_variance(scale, 0.0) - expected).abs() < 1e-6, "{scale}");
        }
        assert!(exact_variance(0.7, 0.0).is_infinite() && exact_variance(0.71, 0.0).is_finite());
        assert!((exact_variance(1.5, 1e-12) - 0.491_072).abs() < 1e-6);
    }

    #[test]
    fn worked_weights_under_the_optimal_proposal() {
        for (x, expected) in [(2.0, 0.25), (0.5, 4.0)] {
            assert!((weight(standard_normal(&x), Optimal.pdf(&x)).value() - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn blends_draw_from_their_densities() {
        for blend in [0.0, 0.4, 1.0] {
            let fit = chi_square(&blended(0.6, blend), &Line { center: 0.0, scale: 1.0 }, 100_000, 0);
            assert!(fit.passes(3), "{fit}");
        }
        let wrong = Misstated { drawn: blended(0.6, 0.44), stated: blended(0.6, 0.4) };
        assert!(!chi_square(&wrong, &Line { center: 0.0, scale: 1.0 }, 100_000, 0).passes(3));
    }

    #[test]
    fn the_variance_falls_along_the_blend_as_it_should() {
        for blend in [0.0, 0.5, 0.9, 1.0] {
            let findings = SecondMoment { blend: Some(blend), ..SecondMoment::default() }.run(1).unwrap();
            let is = &findings.result("is").unwrap().estimate;
            let exact = exact_variance(1.0, blend);
            assert!((1e5 * is.std_error.powi(2) - exact).abs() <= 0.06 * exact + 1e-20, "{blend}: {is:?}");
            assert_eq!(is.verdict(), Verdict::Ok);
        }
    }

    #[test]
    fn the_samples_alone_give_a_narrow_proposal_away() {
        let verdict = |scale, seed| {
            Weighted::draw(20_000, seed, 0, &Normal::new(0.0, scale), standard_normal, |x| x * x).mean().verdict()
        };
        assert!((0..100).filter(|&seed| verdict(0.45, seed) != Verdict::Ok).count() >= 95);
        assert!((0..100).all(|seed| verdict(1.5, seed) == Verdict::Ok));
    }
}
