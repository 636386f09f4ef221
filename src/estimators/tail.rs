//! A rare event by tilting: P(X > t) for a standard normal X.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::normal::{Normal, log_normal_tail, standard_normal};
use super::options::{chosen_methods, require_samples, require_within};
use super::{Exhibit, Findings, InvalidOption, Mark, MethodResult, Series};
use crate::mc::{Density, Estimate, LogDensity, Proposal, Sample, Stream, Weighted};

/// Beyond this, rounding in x²/2 would show in the weights.
const FARTHEST: f64 = 10_000.0;

/// Estimates P(X > t) by plain sampling (`crude`), under a tilted normal (`is`) and under q* (`optimal`).
///
/// ```
/// use reweight::estimators::TailProbability;
/// let findings = TailProbability { threshold: 30.0, ..TailProbability::default() }.run(0)?;
/// assert_eq!(findings.best, "is");
/// assert!((findings.result("is").unwrap().estimate.value / 4.9067e-198 - 1.0).abs() < 0.1);
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
#[derive(Clone, Debug)]
pub struct TailProbability {
    /// t.
    pub threshold: f64,
    /// The mean of the tilted proposal; t unless given.
    pub shift: Option<f64>,
    /// Its standard deviation.
    pub scale: f64,
    /// The samples of each method.
    pub n: u64,
    /// The methods to run; all if empty.
    pub methods: Vec<String>,
}

impl Default for TailProbability {
    fn default() -> Self {
        Self { threshold: 3.0, shift: None, scale: 1.0, n: 100_000, methods: Vec::new() }
    }
}

impl TailProbability {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, InvalidOption> {
        let Self { threshold, scale, n, .. } = *self;
        let shift = self.shift.unwrap_or(threshold);
        require_within("--threshold", threshold, -FARTHEST, FARTHEST)?;
        require_within("--shift", shift, -FARTHEST, FARTHEST)?;
        require_within("--scale", scale, 1e-6, 1e6)?;
        require_samples(n)?;

        let (tilted, optimal) = (Normal::new(shift, scale), NormalTail::new(threshold));
        let hit = move |x: &f64| f64::from(*x > threshold);
        let (mut results, mut running, mut histogram) = (Vec::new(), Vec::new(), None);
        for method in chosen_methods(&self.methods, &["crude", "is", "optimal"])? {
            let (weighted, variance) = match method {
                "optimal" => (Weighted::draw(n, seed, 2, &optimal, standard_normal, hit), f64::NEG_INFINITY),
                _ => {
                    let (address, shift, scale) = if method == "is" { (1, shift, scale) } else { (0, 0.0, 1.0) };
                    let weighted = Normal::new(shift, scale).weigh(n, seed, address, hit);
                    (weighted, log_relative_variance(threshold, shift, scale))
                }
            };
            let mut estimate = weighted.mean().with_remedy("sample with --shift at the threshold, or raise -n");
            if method == "is" {
                tilted.check_width(&mut estimate);
                histogram = Some(Exhibit::histogram("Histogram of the terms that are not 0 (is)", "w·f", &weighted));
            }
            if method == "crude" {
                bound_a_count_of_none_or_all(&mut estimate);
            }
            if method != "optimal" {
                running.push(Series::running(method, &weighted, |sums| relative(&sums.mean(), optimal.log_mass)));
            }
            results.push(self.result(method, estimate, variance));
        }

        let title = format!("P(X > {threshold}) for a standard normal X; is draws from N({shift}, {scale}²)");
        let mut findings = Findings::new(title, results, &["optimal"]);
        findings.notes.push("gain and samples_for_10_percent follow from each proposal's exact variance.".into());
        if findings.result("optimal").is_some() {
            findings.notes.push("optimal has no variance, but its density contains the answer.".into());
        }
        let span =
            [(shift - 3.5 * scale).min(threshold - 1.0).min(-3.5), (shift + 3.5 * scale).max(threshold + 2.0).max(3.5)];
        let densities = vec![
            Series::curve("p, for crude", Mark::Line, span, |x| standard_normal(&x).value()),
            Series::curve("q, for is", Mark::Line, span, |x| tilted.pdf(&x).value()),
            Series::curve("q*, optimal", Mark::Dashed, span, |x| optimal.pdf(&x).value()),
        ];
        findings.exhibits.push(Exhibit::new("Where each method draws", "x", "density", densities));
        findings.exhibits.push(Exhibit::running("estimate / truth", running, Some(1.0)));
        findings.exhibits.extend(histogram);
        Ok(findings)
    }

    fn result(&self, method: &'static str, estimate: Estimate, log_variance: f64) -> MethodResult {
        let log_truth = log_normal_tail(self.threshold);
        let result = MethodResult::new(method, estimate, Some(log_truth.exp()).filter(|truth| truth.is_normal()));
        MethodResult { log_truth: Some(log_truth), ..result }
            .with("gain", (log_relative_variance(self.threshold, 0.0, 1.0) - log_variance).exp())
            .with("samples_for_10_percent", (100.0 * log_variance.exp()).ceil().max(1.0))
    }
}

/// With no hit, or no miss, in n plain draws, the rule of three still bounds the probability.
pub(super) fn bound_a_count_of_none_or_all(estimate: &mut Estimate) {
    let reach = (3.0 / estimate.n as f64).min(1.0);
    if estimate.value == 0.0 {
        estimate.ci95 = [0.0, reach];
    } else if estimate.std_error == 0.0 {
        estimate.ci95 = [1.0 - reach, 1.0];
    }
}

/// The estimate as a multiple of the truth, which can be drawn however small both are.
fn relative(estimate: &Estimate, log_truth: f64) -> Estimate {
    let (ratio, error) = estimate.log.map_or((0.0, f64::NAN), |log| ((log.value - log_truth).exp(), log.std_error));
    Estimate::new(ratio, ratio * error, estimate.n)
}

/// The log of Var(w·f) / P² for one draw from N(shift, scale²), by completing the square in ∫ p² / q.
fn log_relative_variance(threshold: f64, shift: f64, scale: f64) -> f64 {
    let precision = 2.0 - scale.powi(-2);
    if precision <= 0.0 {
        return f64::INFINITY;
    }
    let centre = -shift / (scale * scale * precision);
    let height = 0.5 * ((shift / scale).powi(2) + precision * centre * centre) + (scale / precision.sqrt()).ln();
    let log_ratio =
        height + log_normal_tail((threshold - centre) * precision.sqrt()) - 2.0 * log_normal_tail(threshold);
    log_ratio + (-(-log_ratio).exp_m1()).ln()
}

/// q* ∝ p·f: the standard normal, cut off below the threshold.
struct NormalTail {
    threshold: f64,
    log_mass: f64,
}

impl NormalTail {
    fn new(threshold: f64) -> Self {
        Self { threshold, log_mass: log_normal_tail(threshold) }
    }
}

impl Proposal for NormalTail {
    type Point = f64;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<f64, LogDensity>> {
        let t = self.threshold;
        // Rejection from the normal itself, or in the tail from the best exponential (Robert 1995).
        let rate = 0.5 * (t + (t * t + 4.0).sqrt());
        loop {
            let x: f64 = if t < 0.0 { stream.sample(StandardNormal) } else { t + stream.sample::<f64, _>(Exp1) / rate };
            if x > t && (t < 0.0 || stream.sample::<f64, _>(Exp1) > 0.5 * (x - rate).powi(2)) {
                return Some(Sample { x, pdf: self.pdf(&x) });
            }
        }
    }

    fn pdf(&self, x: &f64) -> LogDensity {
        if *x > self.threshold { LogDensity(standard_normal(x).0 - self.log_mass) } else { LogDensity::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimators::repeat;
    use crate::estimators::testing::{Misstated, covers_95_percent};
    use crate::mc::{Line, Verdict, chi_square, weight};

    #[track_caller]
    fn assert_close(found: f64, expected: f64) {
        assert!((found / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
    }

    #[test]
    fn worked_weights_and_estimate() {
        let x = [2.5, 3.2, 3.5, 4.0];
        let log_weights = x.map(|x| weight(standard_normal(&x), Normal::new(3.0, 1.0).pdf(&x)).0);
        log_weights
            .into_iter()
            .zip([-3.0, -5.1, -6.0, -7.5])
            .for_each(|(found, expected)| assert_close(found, expected));
        let estimate = Weighted::of(&log_weights, Some(&x.map(|x| f64::from(x > 3.0)))).mean();
        assert_close(estimate.value, 0.002_282_145_778_082_457);
    }

    #[test]
    fn exact_tails_and_variances() {
        let cases = [
            (1.0, -1.841_021_645_009_263_6, 1.456_798_197_181_215),
            (3.0, -6.607_726_221_510_349, 3.387_166_142_617_19),
            (8.0, -35.013_437_159_914_55, 9.293_146_094_989_533),
            (20.0, -203.917_155_371_097_27, 24.175_435_275_387_073),
            (100.0, -5_005.524_208_694_205, 124.353_342_579_465_28),
        ];
        for (t, log_probability, variance) in cases {
            assert_close(log_normal_tail(t), log_probability);
            assert_close(log_relative_variance(t, t, 1.0).exp(), variance);
        }
        assert_close(log_relative_variance(3.0, 0.0, 1.0).exp(), 739.796_694_689_917_7);
        assert_close(log_relative_variance(3.0, 6.0, 1.0).exp(), 266.014_597_633_017_3);
    }

    #[test]
    fn the_tilt_gains_218_and_keeps_23_percent() {
        let findings = TailProbability { n: 2_000_000, ..TailProbability::default() }.run(0).unwrap();
        let [crude, is] = ["crude", "is"].map(|method| findings.result(method).unwrap());
        assert_close(is.extras[0].1, 218.411_693_888_240_4);
        assert_eq!((crude.extras[1].1, is.extras[1].1), (73_980.0, 339.0));
        assert!(((crude.estimate.std_error / is.estimate.std_error).powi(2) / 218.4 - 1.0).abs() < 0.08);
        assert!((is.estimate.ess / 2e6 - 0.227_94).abs() < 0.002);
        assert!(is.estimate.weight_pareto_k.unwrap() > 0.5 && is.estimate.verdict() == Verdict::Ok);
    }

    #[test]
    fn the_exact_variance_holds_at_another_scale() {
        let experiment = TailProbability { shift: Some(2.0), scale: 1.7, n: 500_000, ..TailProbability::default() };
        let error = experiment.run(0).unwrap().result("is").unwrap().estimate.log.unwrap().std_error;
        assert!((5e5 * error * error / log_relative_variance(3.0, 2.0, 1.7).exp() - 1.0).abs() < 0.03);
    }

    #[test]
    fn intervals_cover_even_past_where_doubles_end() {
        for threshold in [3.0, 30.0, 100.0] {
            let methods = vec!["is".into(), "optimal".into()];
            let experiment = TailProbability { threshold, n: 10_000, methods, ..TailProbability::default() };
            let repeated = repeat(300, 0, &|seed| experiment.run(seed)).unwrap();
            let figure = |method, name| repeated.record(method).unwrap().figure(name);
            assert!(covers_95_percent(repeated.record("is").unwrap()), "{threshold}: {}", figure("is", "coverage"));
            assert_eq!((figure("optimal", "coverage"), figure("optimal", "ok")), (1.0, 1.0), "{threshold}");
        }
    }

    #[test]
    fn no_hits_a_narrow_proposal_and_an_overshoot_are_unreliable() {
        let verdict =
            |experiment: TailProbability, method| experiment.run(0).unwrap().result(method).unwrap().estimate.verdict();
        assert_eq!(verdict(TailProbability { threshold: 7.0, ..Default::default() }, "crude"), Verdict::Unreliable);
        assert_eq!(verdict(TailProbability { scale: 0.45, ..Default::default() }, "is"), Verdict::Unreliable);
        assert_eq!(verdict(TailProbability { shift: Some(9.0), ..Default::default() }, "is"), Verdict::Unreliable);
    }

    #[test]
    fn the_optimal_proposal_draws_from_its_density() {
        for threshold in [-1.0, 0.0, 3.0, 40.0] {
            let fit = chi_square(&NormalTail::new(threshold), &Line { center: threshold, scale: 0.3 }, 50_000, 0);
            assert!(fit.passes(4), "{threshold}: {fit}");
        }
        let wrong = Misstated { drawn: NormalTail::new(3.02), stated: NormalTail::new(3.0) };
        assert!(!chi_square(&wrong, &Line { center: 3.0, scale: 0.3 }, 50_000, 0).passes(4));
    }
}
