use super::*;
use crate::estimators::repeat;
use crate::estimators::testing::{Misstated, covers_95_percent};
use crate::estimators::tuning::FRINGE;
use crate::mc::{Line, Sample, chi_square};

/// A proposal in one dimension, with plain numbers as its points.
struct OnLine<'a>(&'a Points<'a>);

impl Proposal for OnLine<'_> {
    type Point = f64;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<f64, LogDensity>> {
        self.0.sample(stream).map(|Sample { x, pdf }| Sample { x: x[0], pdf })
    }

    fn pdf(&self, x: &f64) -> LogDensity {
        self.0.pdf(&vec![*x])
    }
}

fn typed(log_target: &str, f: &str, proposal: &str) -> Snis {
    let [log_target, f] = [log_target, f].map(|text| Some(text.parse().unwrap()));
    Snis {
        log_target,
        f,
        proposal: Some(proposal.into()),
        n: Some(20_000),
        evaluations: Some(100_000),
        ..Snis::default()
    }
}

fn estimate(experiment: &Snis, method: &str) -> Estimate {
    experiment.run(0).unwrap().result(method).unwrap().estimate.clone()
}

#[track_caller]
fn assert_finds(experiment: &Snis, expectation: f64, log_z: f64) {
    let findings = experiment.run(0).unwrap();
    for (method, truth) in [("snis", expectation), ("psis", expectation), ("log_z", log_z)] {
        let found = &findings.result(method).unwrap().estimate;
        assert!((found.value - truth).abs() < 4.0 * found.std_error && found.reasons.is_empty(), "{method}: {found:?}");
    }
}

#[test]
fn proposals_draw_from_their_densities() {
    let texts = ["normal(1, 2)", "T(3, -1, 1/2)", "cauchy", "uniform(-1, 3)", "exp(2)", "1e+0*n(-2, 1) + 3*u + t(5)"];
    let typed = texts.map(|text| Typed::parse(text, 1).unwrap());
    let fitted = [FRINGE, 0.9].map(|fringe| Fitted::new(Fitted::standard(1).components, fringe));
    for proposal in typed.iter().map(|p| p as &Points<'_>).chain(fitted.iter().map(|p| p as &Points<'_>)) {
        let fit = chi_square(&OnLine(proposal), &Line { center: 0.0, scale: 1.0 }, 50_000, 0);
        assert!(fit.passes(8), "{fit}");
    }
    let [drawn, stated] = ["t(3)", "t(4)"].map(|text| Typed::parse(text, 1).unwrap());
    assert!(!chi_square(&OnLine(&Misstated { drawn, stated }), &Line { center: 0.0, scale: 1.0 }, 50_000, 0).passes(8));
}

#[test]
fn mistyped_proposals_are_refused() {
    for text in [
        "",
        "gamma(2)",
        "normal(0, 0)",
        "normal(1)",
        "uniform(2, 1)",
        "t(0)",
        "exp(0)",
        "-1*n",
        "n(0, 1",
        "n; n",
        "n +",
    ] {
        assert!(Typed::parse(text, 3).is_err(), "{text}");
    }
}

#[test]
fn only_plain_importance_sampling_moves_with_the_constant() {
    let [one, many] = [1.0, 1000.0].map(|constant| Snis { constant: Some(constant), ..Snis::default() });
    assert!((estimate(&many, "is").value / estimate(&one, "is").value - 1000.0).abs() < 1e-6);
    assert!((estimate(&many, "snis").value - estimate(&one, "snis").value).abs() < 1e-12);
    assert_eq!(estimate(&one, "is").verdict(), Verdict::Unreliable);
    assert_finds(&many, 1.0, 1.418_938_533_204_672_7 + 1000_f64.ln());
    let normalized = Snis { constant: Some(1.0 / 4.132_731_354_122_493), ..Snis::default() };
    assert_eq!(estimate(&normalized, "is").verdict(), Verdict::Ok);
}

#[test]
fn intervals_cover() {
    let experiment = Snis { n: Some(5000), ..Snis::default() };
    let repeated = repeat(400, 0, &|seed| experiment.run(seed)).unwrap();
    for method in ["snis", "log_z"] {
        let record = repeated.record(method).unwrap();
        assert!(covers_95_percent(record), "{record:?}");
    }
}

#[test]
fn fitted_proposals_find_modes_correlations_and_edges() {
    let two_modes = "log(exp(-(x + 30)^2/2) + 3*exp(-(x - 10)^2/2))";
    assert_finds(&typed(two_modes, "x", "fit"), 0.0, 4_f64.ln() + LOG_SQRT_TAU);
    let ridge = "-(x1 - 5)^2/200 - (x2 - x1)^2/0.02";
    assert_finds(&typed(ridge, "x2", "fit"), 5.0, 2.0 * LOG_SQRT_TAU);
    // The mean of log x under Exp(1) is minus Euler's constant, and log x is NaN where the target is 0.
    assert_finds(&typed("if(x > 0, -x, -inf)", "log(x)", "fit"), -0.577_215_664_9, 0.0);
}

#[test]
fn the_fit_follows_f_into_the_tail() {
    let found = estimate(&typed("-x^2/2", "x > 6", "fit"), "snis");
    assert!((found.value / 9.865_876e-10 - 1.0).abs() < 0.05 && found.reasons.is_empty(), "{found:?}");
}

#[test]
fn a_proposal_that_leaves_mass_out_is_flagged() {
    assert_eq!(estimate(&typed("-x^2/2", "x", "uniform(-1, 2)"), "snis").verdict(), Verdict::Unreliable);
    assert_finds(&typed("-x^2/2", "x^2", "uniform(-8, 8)"), 1.0, LOG_SQRT_TAU);
    assert_finds(&typed("log(x2) - x2 - x1^2/2", "x2", "t(4); exponential(0.4)"), 2.0, LOG_SQRT_TAU);
}
