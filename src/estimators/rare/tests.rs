use super::gaussian::{Gaussian, GaussianMixture, log_standard};
use super::*;
use crate::estimators::testing::{Misstated, covers_95_percent, joined};
use crate::estimators::{Record, repeat};
use crate::mc::LogDensity;

fn tail(t: f64) -> f64 {
    log_normal_tail(t).exp()
}

fn record(limit_state: &str, truth: f64, method: &str, runs: u64) -> Record {
    let problem = RareEvent::new(limit_state.parse().unwrap());
    let problem = RareEvent { truth: Some(truth), methods: vec![method.into()], evaluations: Some(15_000), ..problem };
    repeat(runs, 0, &|seed| problem.run(seed)).unwrap().records.remove(0)
}

#[test]
fn the_default_problem_has_its_published_probability() {
    assert!((RareEvent::default().truth.unwrap() / 0.002_222_795_066_194 - 1.0).abs() < 1e-9);
}

#[test]
fn adaptive_is_precise_and_its_intervals_cover() {
    let sum = joined("#", "+", 1, 100);
    let problems = [
        ("12.5 - abs(x1*x2)".into(), 8.035_086e-7),
        ("max(x1^2 - 8*x2 + 16, -16*x1 + x2 + 32)".into(), 4.148_566e-5),
        // The branch that matters is never the smaller until it fails.
        ("min(100*(4 - x1), 0.01*(5.5 + x2))".into(), tail(4.0) + tail(5.5)),
        ("if(x1 + x2 > 5, -1, 1)".into(), tail(5.0 / 2_f64.sqrt())),
        ("9 - x".into(), tail(9.0)),
        (format!("min({})", joined("4 - #", ",", 1, 10)), 1.0 - (1.0 - tail(4.0)).powi(10)),
        (format!("40 - abs({sum})"), 2.0 * tail(4.0)),
        // The origin itself fails.
        (format!("0.1*({}) - 4.5 - x1", joined("#^2", "+", 2, 100)), 3.769_436e-4),
    ];
    let (mut coverage, mut ok) = (0.0, 0.0);
    for (limit_state, truth) in &problems {
        let record = record(limit_state, *truth, "adaptive", 12);
        assert!(record.figure("rmse") < 0.035 * truth, "{limit_state}: {:?}", record.figures());
        coverage += record.figure("coverage") / problems.len() as f64;
        ok += record.figure("ok") / problems.len() as f64;
    }
    assert!(coverage > 0.89 && ok > 0.9, "{coverage} {ok}");
}

#[test]
fn a_larger_budget_finds_an_island_and_fills_a_corner() {
    let island = "min(5 - x1, 20*(sqrt((x2 - 3.5)^2 + x3^2 + x4^2 + x5^2 + x6^2) - 1))";
    let hidden = format!("min(5.2 - x1, 50*max({}))", joined("1.4 - #", ",", 2, 6));
    for (limit_state, truth) in [
        (island.into(), 1.792_992_5e-4),
        (hidden, tail(5.2) + tail(1.4).powi(5)),
        (format!("max({})", joined("1 - #", ",", 1, 10)), tail(1.0).powi(10)),
    ] {
        let problem = RareEvent { evaluations: Some(300_000), ..RareEvent::new(limit_state.parse().unwrap()) };
        let findings = problem.run(0).unwrap();
        let best = &findings.result(findings.best).unwrap().estimate;
        assert!((best.value - truth).abs() < 4.0 * best.std_error && best.std_error < 0.02 * truth, "{best:?}");
    }
}

#[test]
fn every_corner_of_a_system_of_like_parts_is_found() {
    let pairs: Vec<_> = (2..=12).map(|last| joined(&format!("max(3 - #, 3 - x{last})"), ",", 1, last - 1)).collect();
    let function: Function = format!("min({})", pairs.join(",")).parse().unwrap();
    let spent = AtomicU64::new(0);
    let points = scout::Search::new(LimitState(Target::new(&function, 12, &spent)).within(5000), &mut stream(0, &[]))
        .unwrap()
        .design_points();
    assert_eq!(points.len(), 66);
    assert!(points.iter().all(|point| (point.distance - 18_f64.sqrt()).abs() < 0.1), "{points:?}");
}

#[test]
fn caution_is_preferred_only_with_a_far_smaller_error() {
    let best = |error: f64| {
        let found = |method, error| MethodResult::new(method, Estimate::scaled(1.0, error, -9.0, 15_000), None);
        let mut doubted = found("adaptive", error);
        doubted.estimate.object(Verdict::Caution, Cause::InfiniteVariance, "");
        Findings::of_rivals("", vec![doubted, found("subset", 0.2)], &[]).best
    };
    assert_eq!([best(0.01), best(0.1)], ["adaptive", "subset"]);
}

#[test]
fn a_few_crude_failures_refute_a_far_smaller_probability() {
    let found = |method, value: f64| MethodResult::new(method, Estimate::scaled(1.0, 0.01, value.ln(), 15_000), None);
    let mut results = [found("crude", 3.0 / 15_000.0), found("adaptive", 3e-7), found("subset", 1e-4)];
    check_against_hits(&mut results);
    assert_eq!(results.map(|result| result.estimate.verdict()), [Verdict::Ok, Verdict::Unreliable, Verdict::Ok]);
}

#[test]
fn subset_covers_and_owns_up_to_a_decoy() {
    let plain = record("3.5 - (x1 + x2 + x3 + x4)/2", tail(3.5), "subset", 300);
    assert!(covers_95_percent(&plain) && plain.figure("ok") > 0.9, "{:?}", plain.figures());
    let misled = record("min(100*(4 - x1), 0.01*(4.5 + x2))", tail(4.0) + tail(4.5), "subset", 50);
    assert!(misled.figure("coverage") < 0.5 && misled.figure("ok_and_missed") < 0.1, "{:?}", misled.figures());
}

#[test]
fn no_method_overspends_or_trusts_an_empty_search() {
    for evaluations in [100, 137, 999, 5_000, 21_000] {
        for text in ["1 + x1^2 + x2^2", "1", "-1", "3 - x1 - x70", "30 - x"] {
            let findings =
                RareEvent { evaluations: Some(evaluations), ..RareEvent::new(text.parse().unwrap()) }.run(0).unwrap();
            for result in findings.results {
                assert!(result.evaluations <= evaluations, "{text}: {} of {evaluations}", result.method);
                assert!(!text.starts_with('1') || result.estimate.verdict() == Verdict::Unreliable);
            }
        }
    }
}

#[test]
fn a_condition_or_a_nan_is_an_error() {
    let error = |text: &str| RareEvent::new(text.parse().unwrap()).run(0).unwrap_err().to_string();
    assert!(error("x1 + x2 > 5").contains("not a comparison"));
    assert!(error("3 - sqrt(x)").contains("NaN at x = -"));
}

#[test]
fn the_mixture_draws_what_its_density_says() {
    let mixture = |spread| {
        let narrow = Gaussian::new(&[1.0, 0.0, 0.5], [spread, 1.2]);
        GaussianMixture::new([(3.0, narrow), (1.0, Gaussian::new(&[0.0; 3], [1.0; 2]))])
    };
    // The standard normal integrates to 1 under any proposal whose density is stated truly.
    let integral = |stated| {
        let proposal = Misstated { drawn: mixture(0.4), stated };
        Weighted::draw(50_000, 0, 0, &proposal, |x| LogDensity(log_standard(x)), |_| 1.0).mean()
    };
    assert!(integral(mixture(0.4)).covers(1.0));
    assert!(!integral(mixture(0.6)).covers(1.0));
}
