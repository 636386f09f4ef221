use super::*;
use crate::estimators::normal::LOG_SQRT_TAU;
use crate::estimators::repeat;
use crate::estimators::testing::covers_95_percent;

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
    assert!((Problem::Shifted.formula().at(&[3.0]).unwrap() - (-4.5 + 3.0)).abs() < 1e-12);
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
    let findings = Anneal::from(Problem::TwoModes).run(0).unwrap();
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
fn a_needle_that_no_draw_would_hit_is_found_among_the_terms_of_a_mixture() {
    let bump = |mean| (1..=4).map(|i| format!("(x{i} - {mean})^2")).collect::<Vec<_>>().join(" + ");
    let needle = format!("log(exp(-({})/2) + 1e8*exp(-({})/0.0002))", bump(0), bump(3));
    let experiment = typed(&needle, 2_f64.ln() + 4.0 * LOG_SQRT_TAU, 100_000);
    assert_sound(Anneal { methods: vec!["bridge".into()], ..experiment }.run(0).unwrap().result("bridge").unwrap());
}

#[test]
fn the_bridge_finds_what_the_ladder_cannot_reach() {
    let far = typed("-(x - 1000)^2/2", LOG_SQRT_TAU, 100_000);
    let square = typed("if(min(x1, x2) > 6, if(max(x1, x2) < 8, 0, -inf), -inf)", 4_f64.ln(), 200_000);
    for experiment in [far, square] {
        let findings = experiment.run(0).unwrap();
        assert_eq!(findings.best, "bridge");
        assert_sound(findings.result("bridge").unwrap());
        assert_eq!(findings.result("ais").unwrap().estimate.verdict(), Verdict::Unreliable);
    }
}

#[test]
fn long_tails_are_left_to_the_bridge() {
    for seed in 0..3 {
        let findings = typed("-log(1 + x1^2) - log(1 + x2^2)", 0.0, 200_000).run(seed).unwrap();
        assert_eq!(findings.best, "bridge");
        assert_ne!(findings.result("linked").unwrap().estimate.verdict(), Verdict::Ok);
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
fn an_infinite_integral_is_never_ok() {
    for formula in ["x", "x^2", "0*x"] {
        match typed(formula, 0.0, 20_000).run(0) {
            Ok(findings) => {
                assert!(findings.results.iter().all(|result| !result.estimate.reasons.is_empty()), "{formula}")
            }
            Err(error) => assert!(matches!(error, TargetError::Infinite { .. }), "{formula}: {error}"),
        }
    }
}
