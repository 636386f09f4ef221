use super::*;
use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::repeat;
use crate::estimators::testing::{covers_95_percent, joined};
use crate::mc::Verdict;

fn typed(formula: &str, truth: f64, evaluations: u64) -> Anneal {
    Anneal { truth: Some(truth), evaluations: Some(evaluations), ..Anneal::new(formula.parse().unwrap()) }
}

#[track_caller]
fn assert_sound(result: &MethodResult) {
    let Estimate { value, std_error, .. } = result.estimate;
    assert!((value - result.truth.unwrap()).abs() < 4.0 * std_error, "{result:?}");
}

#[test]
fn worked_normalizers() {
    let expected = [
        (Problem::Shifted, 1.418_938_533_204_672_7),
        (Problem::NealUnimodal, -8.301_879_358_736_237),
        (Problem::NealBimodal, -7.203_267_070_068_128),
    ];
    expected.into_iter().for_each(|(problem, log_z)| assert!((problem.log_z() - log_z).abs() < 1e-12));
    // e^0.5 is the ratio of the two kernels, not Z.
    assert!((Problem::Shifted.log_z() - LOG_SQRT_TAU - 0.5).abs() < 1e-12);
    assert!((Problem::Shifted.formula().values(&[3.0], 1).unwrap()[0] - (-4.5 + 3.0)).abs() < 1e-12);
}

#[test]
fn without_moves_annealing_is_plain_importance_sampling() {
    let ess = |moves| {
        let methods = vec!["ais".into()];
        let experiment =
            Anneal { rungs: Some(7), moves: Some(moves), n: Some(20_000), methods, ..Problem::Shifted.into() };
        experiment.run(0).unwrap().results[0].estimate.ess / 20_000.0
    };
    assert!((ess(0) - (-1_f64).exp()).abs() < 0.06);
    assert!((ess(12) - (-1.0 / 7_f64).exp()).abs() < 0.015);
}

#[test]
fn intervals_cover_on_the_shifted_normal() {
    let experiment = Anneal { evaluations: Some(10_000), ..Problem::Shifted.into() };
    for record in repeat(300, 0, &|seed| experiment.run(seed)).unwrap().records {
        assert!(covers_95_percent(&record), "{record:?}");
        assert!(record.figure("bias").abs() < 0.25 * record.figure("spread"), "{record:?}");
    }
}

#[test]
fn the_ladder_crosses_a_gap_that_one_step_cannot() {
    let findings = Anneal { evaluations: Some(100_000), ..Problem::TwoModes.into() }.run(0).unwrap();
    assert_eq!(findings.results[0].estimate.verdict(), Verdict::Unreliable);
    findings.results[1..].iter().for_each(assert_sound);
}

#[test]
fn the_narrow_mode_of_neals_problem_is_found_within_the_cap() {
    for seed in 0..4 {
        let findings = Anneal { evaluations: Some(150_000), ..Problem::NealBimodal.into() }.run(seed).unwrap();
        let best = findings.result(findings.best).unwrap();
        assert_sound(best);
        assert!(best.estimate.std_error < 0.01 && best.estimate.reasons.is_empty());
        assert!(findings.results.iter().all(|result| result.evaluations <= 150_000));
    }
}

#[test]
fn hard_targets_get_a_precise_and_honest_answer() {
    let (pi, squares) = (std::f64::consts::PI, |term: &str, from, to| format!("({})", joined(term, "+", from, to)));
    let two_normals =
        format!("if(x1 < 3, -{}/2, -6*log(0.2) - {}/0.08)", squares("(#+3)^2", 1, 6), squares("(#-6)^2", 1, 6));
    let problems = [
        (format!("-x6^2/18 - 2.5*x6 - exp(-x6)*{}/2", squares("#^2", 1, 5)), 6.0 * LOG_SQRT_TAU + 3_f64.ln()),
        ("-(100*(x2 - x1^2)^2 + (1 - x1)^2)/20".into(), 2.0 * LOG_SQRT_TAU),
        ("-log1p((x1 - 5)^2) - log1p(x2^2)".into(), 2.0 * pi.ln()),
        (two_normals, 6.0 * LOG_SQRT_TAU + 2_f64.ln()),
        ("if(0 < x1 < 10*pi & 0 < x2 < 10*pi, (2 + cos(x1/2)*cos(x2/2))^5, -inf)".into(), 242.750_570_29),
        ("if(x1 > 0 & x2 > 0 & x3 > 0 & x1 + x2 + x3 < 1, -log(x1)/2, -inf)".into(), (8.0 / 15_f64).ln()),
        ("if(1000 < x1 < 1010 & -1 < x2 < 0, 0, -inf)".into(), 10_f64.ln()),
        (
            "if(0 < x1 < 1 & 0 < x2 < 1 & 0 < x3 < 1 | 3 < x1 < 5 & 3 < x2 < 4 & -2 < x3 < -1, 0, -inf)".into(),
            3_f64.ln(),
        ),
        (
            format!("if({}, -{}/2, -inf)", joined("#", "<", 1, 8), squares("#^2", 1, 8)),
            8.0 * LOG_SQRT_TAU - 40_320_f64.ln(),
        ),
        ("-(x1 - 1e4)^2/200 - (x2 - x1)^2/2e-4".into(), 2.0 * LOG_SQRT_TAU + 0.1_f64.ln()),
    ];
    for (formula, log_z) in problems {
        let result = bridged(&formula, log_z, 400_000);
        assert_sound(&result);
        assert!(result.estimate.std_error < 0.01, "{formula}: {result:?}");
    }
}

fn bridged(formula: &str, truth: f64, evaluations: u64) -> MethodResult {
    bridge_of(typed(formula, truth, evaluations))
}

fn bridge_of(experiment: Anneal) -> MethodResult {
    Anneal { methods: vec!["bridge".into()], ..experiment }.run(0).unwrap().results.remove(0)
}

#[test]
fn a_needle_far_from_the_bulk_is_found_however_it_is_written() {
    let (bulk, needle) = ("-(x1^2 + x2^2)/2", "-2*log(0.02) - ((x1 - 20)^2 + (x2 + 13)^2)/0.0008");
    for formula in [format!("logsumexp({bulk}, {needle})"), format!("if({bulk} > {needle}, {bulk}, {needle})")] {
        // `is` sees only the bulk, and that exactly.
        let experiment = typed(&formula, 2.0 * LOG_SQRT_TAU + 2_f64.ln(), 2_000_000);
        let results = Anneal { methods: vec!["is".into(), "bridge".into()], ..experiment }.run(0).unwrap().results;
        assert_sound(&results[1]);
        assert_eq!([0, 1].map(|i| results[i].estimate.verdict()), [Verdict::Unreliable, Verdict::Ok]);
    }
}

#[test]
fn a_needle_in_five_variables_is_found_at_default_settings() {
    let needle = "-5*log(0.1) - ((x1 - 4)^2 + (x2 + 1)^2 + (x3 - 2)^2 + (x4 + 6)^2 + (x5 - 3)^2)/0.02";
    let formula = format!("logsumexp(-({})/2, {needle})", joined("#^2", "+", 1, 5));
    assert_sound(&bridge_of(Anneal {
        evaluations: None,
        n: Some(20_000),
        ..typed(&formula, 5.0 * LOG_SQRT_TAU + 2_f64.ln(), 0)
    }));
}

#[test]
fn a_mode_that_ends_in_a_kink_is_found() {
    let formula = format!(
        "if(x1 < 0, -({})/2, -2*({}))",
        joined("(# + 2)^2", "+", 2, 12) + "+ (x1 + 8)^2",
        joined("abs(# - 9) - log(2*pi)/4", "+", 1, 12)
    );
    assert_sound(&bridged(&formula, 12.0 * LOG_SQRT_TAU + 2_f64.ln(), 1_000_000));
}

#[test]
fn a_far_box_of_like_variables_is_found() {
    let [first, second] = [joined("(10 < # < 20)", "&", 1, 5), joined("(0.1 < # < 0.2)", "&", 6, 10)];
    assert_sound(&bridged(&format!("if({first} & {second}, 0, -inf)"), 0.0, 1_500_000));
}

#[test]
fn the_curvature_on_a_shell_is_not_taken_for_its_mass() {
    let formula = format!("-(sqrt({}) - 2)^2/0.02", joined("#^2", "+", 1, 30));
    let radial =
        (1..4000).map(|i| 0.001 * f64::from(i)).map(|r| 0.001 * r.powi(29) * (-(r - 2.0).powi(2) / 0.02).exp());
    let sphere = 2_f64.ln() + 15.0 * std::f64::consts::PI.ln() - libm::lgamma(15.0);
    let inside = joined("(-6 < # < 6)", "&", 1, 30);
    assert_sound(&bridged(&format!("if({inside}, {formula}, -inf)"), radial.sum::<f64>().ln() + sphere, 1_000_000));
}

#[test]
fn the_neck_of_a_centred_hierarchy_is_counted() {
    // Sixteen means x ~ N(0, τ²), each seen as 1 with a unit error, and τ = exp(x17) ~ exponential(1).
    let formula = format!("-15*x17 - exp(x17) - ({})/2", joined("exp(-2*x17)*#^2 + (# - 1)^2", "+", 1, 16));
    let marginal = |tau: f64| (-tau - 8.0 / (1.0 + tau * tau)).exp() / (1.0 + tau * tau).powi(8);
    let integral: f64 = (0..10_000).map(|i| 0.001 * marginal(0.001 * (f64::from(i) + 0.5))).sum();
    let experiment = typed(&formula, integral.ln() + 16.0 * LOG_SQRT_TAU, 4_000_000);
    let result = bridge_of(Anneal { n: Some(100_000), ..experiment });
    assert_sound(&result);
    assert!(result.estimate.std_error < 0.01, "{result:?}");
}

#[test]
fn mass_without_end_at_a_bound_along_a_ridge_or_down_a_neck_is_unreliable() {
    let verdict = |formula, evaluations| bridged(formula, 0.0, evaluations).estimate.verdict();
    assert_eq!(verdict("if(0 < x < 1, -log(x), -inf)", 400_000), Verdict::Unreliable);
    assert_eq!(verdict("if(0 < x < 1, -0.9*log(x), -inf)", 400_000), Verdict::Ok);
    assert_eq!(verdict("-(x1*x2 - 1)^2", 300_000), Verdict::Unreliable);
    // A flat prior on the log of a hierarchy's variance.
    assert_eq!(verdict("-(x1^2 + x2^2)*exp(-x3)/2 - x3 - log1p(exp(x3))", 1_500_000), Verdict::Unreliable);
}

#[test]
fn a_ladder_that_cannot_start_at_the_origin_starts_at_the_fit() {
    let square = typed("if(min(x1, x2) > 6, if(max(x1, x2) < 8, 0, -inf), -inf)", 4_f64.ln(), 50_000);
    let findings = square.run(0).unwrap();
    assert_eq!(findings.results[0].estimate.verdict(), Verdict::Unreliable);
    findings.results[1..].iter().for_each(assert_sound);
}

#[test]
fn a_callers_error_ends_the_run() {
    let failing = Function::from_batches("mine", 1, |_, _| Err("out of luck".into()));
    assert!(
        matches!(Anneal::new(failing).run(0), Err(TargetError::Failed(error)) if error.to_string() == "out of luck")
    );
}

#[test]
fn no_method_overspends() {
    for (evaluations, dimension) in [(2000, 1), (2000, 30), (7001, 3), (20_000, 12)] {
        let findings =
            typed(&format!("-({})", joined("abs(#-2)", "+", 1, dimension)), 0.0, evaluations).run(0).unwrap();
        assert!(findings.results.iter().all(|result| result.evaluations <= evaluations), "{:?}", findings.results);
    }
}

#[test]
fn a_cut_support_biases_no_method() {
    typed("if(x > 0, -x^2, -inf)", 0.5 * (std::f64::consts::PI / 4.0).ln(), 100_000)
        .run(0)
        .unwrap()
        .results
        .iter()
        .for_each(assert_sound);
}

#[test]
fn an_infinite_integral_is_unreliable() {
    for formula in ["x", "x^2", "0*x", "-(x1 - x2)^2/2"] {
        match typed(formula, 0.0, 20_000).run(0) {
            Ok(findings) => {
                assert!(
                    findings.results.iter().all(|result| result.estimate.verdict() == Verdict::Unreliable),
                    "{formula}"
                )
            }
            Err(error) => assert!(matches!(error, TargetError::Infinite { .. }), "{formula}: {error}"),
        }
    }
}
