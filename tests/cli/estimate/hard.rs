//! Problems with answers on paper, on which a plainer method is wrong and does not know it.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use rand_distr::StandardNormal;
use reweight::estimators::{Anneal, Function};
use reweight::mc::{Stream, stream};
use serde_json::Value;

use crate::sandbox::Sandbox;

fn sum(terms: impl Iterator<Item = String>) -> String {
    format!("({})", terms.collect::<Vec<_>>().join("+"))
}

fn normal(random: &mut Stream) -> f64 {
    random.sample(StandardNormal)
}

/// The recommended result. The last of the `arguments` is the option that takes the formula.
fn best(arguments: &str, formula: &str) -> Value {
    let report = Sandbox::new().json(&format!("estimate {arguments} {formula}"), 0);
    report["results"].as_array().unwrap().iter().find(|result| result["method"] == report["best"]).unwrap().clone()
}

#[track_caller]
fn assert_right(result: &Value, truth: f64, largest_error: f64) {
    let [value, error] = ["estimate", "std_error"].map(|key| result[key].as_f64().unwrap());
    assert!((value - truth).abs() < 4.0 * error && error < largest_error, "{truth}: {result}");
    assert_eq!(result["verdict"], "ok", "{result}");
}

#[test]
fn six_modes_in_twenty_variables_are_all_found() {
    let random = &mut stream(13, &[]);
    let modes = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5].map(|sd| {
        let squares = sum((1..=20).map(|i| format!("(x{i}-({:.2}))^2", 3.0 * normal(random))));
        format!("-20*log({sd})-{squares}/(2*{sd}^2)")
    });
    let found = best("anneal --method bridge -n 20000 --log-target", &format!("max({})", modes.join(",")));
    assert_right(&found, 10.0 * TAU.ln() + 6_f64.ln(), 0.01);
}

/// Six dense blends of the variables with a determinant of 1: a lower triangular map of an upper triangular one.
fn askew() -> Vec<String> {
    let random = &mut stream(0, &[]);
    let mut blend = |of: &[String], own: usize, others: std::ops::Range<usize>| {
        sum(others.map(|j| format!("({:.2})*{}", 0.6 * normal(random), of[j])).chain([of[own].clone()]))
    };
    let x: Vec<_> = (1..=6).map(|i| format!("x{i}")).collect();
    let upper: Vec<_> = (0..6).map(|i| blend(&x, i, i + 1..6)).collect();
    (0..6).map(|i| blend(&upper, i, 0..i)).collect()
}

#[test]
fn ridges_tails_and_a_funnel_that_lie_askew_are_followed() {
    let y = askew();
    let bananas = sum([0, 2, 4].into_iter().map(|i| format!("{0}^2/8+2*({1}-{0}^2)^2", y[i], y[i + 1])));
    let cauchy = sum(y.iter().map(|y| format!("log1p(({y}-2)^2)")));
    let funnel = format!("({0}^2/18+2.5*{0}+exp(-{0})*{1}/2)", y[0], sum(y[1..].iter().map(|y| format!("{y}^2"))));
    for (energy, log_z) in [(bananas, 3.0 * TAU.ln()), (cauchy, 6.0 * PI.ln()), (funnel, 3.0 * TAU.ln() + 3_f64.ln())] {
        let found = best("anneal --method bridge --evaluations 2e6 -n 100000 --log-target", &format!("-{energy}"));
        assert_right(&found, log_z, 0.004);
    }
}

#[test]
fn a_ridge_is_followed_whichever_variable_comes_first() {
    let pairs = [(1, 2), (4, 3), (6, 5)].into_iter().map(|(a, b)| format!("5*(x{b}-x{a}^2)^2+(1-x{a})^2/20"));
    let found = best("anneal --method bridge --evaluations 2e6 -n 100000 --log-target", &format!("-{}", sum(pairs)));
    assert_right(&found, 3.0 * TAU.ln(), 0.004);
}

#[test]
fn where_the_start_is_the_target_the_interval_allows_for_rounding() {
    let found = best("anneal --evaluations 2e4 --log-target", "-(x1^2+x2^2+x3^2+x4^2+x5^2)/2");
    assert_right(&found, 2.5 * TAU.ln(), 1e-10);
}

#[test]
fn two_failures_among_twelve_parts_are_left_to_the_normals_that_fit_them() {
    let pairs: Vec<_> = (1..=12).flat_map(|i| (1..i).map(move |j| format!("max(3-x{i},3-x{j})"))).collect();
    let tail = 0.001_349_898_031_63_f64;
    let truth = 1.0 - (1.0 - tail).powi(11) * (1.0 + 11.0 * tail);
    let found = best("rare --method adaptive --seed 2 --limit-state", &format!("min({})", pairs.join(",")));
    assert_right(&found, truth, 0.006 * truth);
}

#[test]
fn an_island_of_one_in_a_million_is_swept_up_beside_a_rarer_half_space() {
    let squares = sum((2..=7).map(|i| format!("x{i}^2")));
    let found =
        best("rare --method adaptive --seed 1 --limit-state", &format!("min(6-x8,20*(sqrt((x1+4.5)^2+{squares})-1))"));
    // The half-space, and a noncentral chi-square's lower tail.
    assert_right(&found, 9.866e-10 + 5.7047e-07, 1e-8);
}

#[test]
fn snis_finds_the_mass_of_f_far_out_in_ten_variables() {
    let (total, normal) = (sum((1..=10).map(|i| format!("x{i}"))), sum((1..=10).map(|i| format!("x{i}^2"))));
    for (f, mean) in [(format!("{total}>15"), 1.050_718e-6), (format!("exp(1.5*{total})"), 11.25_f64.exp())] {
        let found = best(&format!("snis --evaluations 6e5 -n 50000 --f {f} --log-target"), &format!("-{normal}/2"));
        assert_right(&found, mean, 0.02 * mean);
    }
}

#[test]
fn a_run_that_its_cap_cuts_short_is_right_or_says_so() {
    let wells = sum((1..=12).map(|i| format!("8*(x{i}^2-1)^2-x{i}/2")));
    // Twenty means x ~ N(0, τ²), each seen as 1 with a unit error, and τ = exp(x21) ~ exponential(1).
    let means = sum((1..=20).map(|i| format!("exp(-2*x21)*x{i}^2+(x{i}-1)^2")));
    for (formula, log_z) in [
        (format!("-{wells}"), -3.881_126),
        (format!("-19*x21-exp(x21)-{means}/2"), 7.680_830),
        ("if(0<x1<10*pi&0<x2<10*pi,(2+cos(x1/2)*cos(x2/2))^5,-inf)".into(), 242.750_570),
    ] {
        for seed in 1..=6 {
            let found = best(&format!("anneal --method bridge --evaluations 3e4 --seed {seed} --log-target"), &formula);
            let [value, error] = ["estimate", "std_error"].map(|key| found[key].as_f64().unwrap());
            assert!((value - log_z).abs() < 4.0 * error || found["verdict"] == "unreliable", "{formula}: {found}");
        }
    }
}

#[test]
fn a_box_with_three_narrow_far_sides_is_found() {
    let found = best("anneal --method bridge --log-target", "if(1000<x1<1010&500<x2<505&-20<x3<-19,0,-inf)");
    assert_right(&found, 50_f64.ln(), 0.002);
}

#[test]
fn an_easy_function_of_the_callers_own_is_called_sparingly() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let log_target = Function::from_batches("a normal", 10, move |points, values| {
        counter.fetch_add(values.len(), Ordering::Relaxed);
        for (x, value) in points.chunks(10).zip(values) {
            *value = x.iter().map(|x| -0.5 * (x - 1.0).powi(2)).sum();
        }
        Ok(())
    });
    let findings = Anneal { methods: vec!["bridge".into()], ..Anneal::new(log_target) }.run(0).unwrap();
    assert!((findings.results[0].estimate.value - 5.0 * TAU.ln()).abs() < 0.003);
    assert!(calls.load(Ordering::Relaxed) < 2_500_000, "{calls:?}");
}
