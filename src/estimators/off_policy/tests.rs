use super::*;
use crate::estimators::testing::covers_95_percent;
use crate::estimators::{Findings, repeat};
use crate::mc::{Moments, Verdict};

const HEADER: &str = "episode,step,reward,behavior_prob,target_prob,q_hat,v_hat\n";

fn read(rows: &str) -> Result<PolicyLog, String> {
    let text = format!("{HEADER}{rows}");
    PolicyLog::read("log", &mut text.as_bytes(), &LogColumns::default()).map_err(|error| error.to_string())
}

fn value(findings: &Findings, method: &str) -> f64 {
    findings.result(method).unwrap().estimate.value
}

#[test]
fn a_ragged_shuffled_log_gives_the_values_worked_on_paper() {
    // Episode a has ρ = 2, 3 and rewards 1, 2; episode b has ρ = 1/2 and reward 4.
    let log = read("a,1,2,0.4,0.6,1,2\nb,0,4,0.5,0.25,3,1\na,0,1,0.25,0.5,2,3\n").unwrap();
    let findings = OffPolicy { gamma: 0.5, ..OffPolicy::default() }.evaluate(&log).unwrap();
    for (method, expected) in [
        ("is", 4.0),
        ("wis", 8.0 / 3.5),
        ("pdis", 3.5),
        ("wpdis", 4.0 / 2.5 + 3.0 / 3.5),
        ("dm", 2.0),
        ("dr", 3.0),
        ("wdr", 2.0 + 0.5 / 2.5 + 1.5 / 3.5),
    ] {
        assert!((value(&findings, method) - expected).abs() < 1e-12, "{method}");
    }
    let cut = OffPolicy { gamma: 0.5, clip: Some(2.5), switch: Some(2.0), shrink: None }.evaluate(&log).unwrap();
    assert!((value(&cut, "is") - 3.5).abs() < 1e-12 && (value(&cut, "dr") - 2.25).abs() < 1e-12);
}

#[test]
fn weighted_estimators_survive_products_that_underflow() {
    let rows = (0..2).flat_map(|episode| (0..900).map(move |step| format!("{episode},{step},1,0.9,0.01,0,0\n")));
    let findings = OffPolicy::default().evaluate(&read(&rows.collect::<String>()).unwrap()).unwrap();
    for method in ["wis", "wpdis", "wdr"] {
        assert!((value(&findings, method) - 900.0).abs() < 1e-8, "{method}");
    }
}

#[test]
fn impossible_rows_are_named() {
    for (row, message) in [
        ("a,1,1,0,0.5,0,0", "row 3: behavior_prob must be above 0"),
        ("a,1,1,1.5,0.5,0,0", "row 3: behavior_prob"),
        ("a,1,1,0.5,1.01,0,0", "row 3: target_prob"),
        ("a,1,inf,0.5,0.5,0,0", "row 3: reward"),
        ("a,0,1,0.5,0.5,0,0", "row 3: its episode already has a step 0"),
        ("a,2,1,0.5,0.5,0,0", "row 3: step is 2"),
    ] {
        let error = read(&format!("a,0,1,0.5,0.5,0,0\n{row}\n")).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn intervals_cover_the_exact_value_except_the_models_own() {
    let walk = ChainWalk { n: 1_000, horizon: 6, ..ChainWalk::default() };
    let runs = repeat(400, 0, &|seed| walk.run(&OffPolicy { gamma: 0.9, ..OffPolicy::default() }, seed)).unwrap();
    for method in ["is", "wis", "pdis", "wpdis", "dr", "wdr"] {
        let record = runs.record(method).unwrap();
        assert!(covers_95_percent(record), "{record:?}");
    }
    assert!(runs.record("dm").unwrap().figure("coverage") < 0.7);
    assert_eq!(runs.record("dm").unwrap().figure("ok"), 0.0);
}

#[test]
fn the_delta_method_matches_the_spread_on_ragged_episodes() {
    use rand::RngExt;
    let (mut values, mut variances) = (Moments::default(), Moments::default());
    for seed in 0..400 {
        let (mut log, mut random) = (PolicyLog::default(), crate::mc::stream(seed, &[]));
        for _ in 0..400 {
            for _ in 0..random.random_range(1..8) {
                log.rewards.push(1.0);
                log.log_weights.push(if random.random() { 1.2_f64 } else { 0.8 }.ln());
            }
            log.ends.push(log.rewards.len());
        }
        log.accumulate();
        let findings = OffPolicy::default().evaluate(&log).unwrap();
        values.push([value(&findings, "wpdis")]);
        variances.push([findings.result("wpdis").unwrap().estimate.std_error.powi(2)]);
    }
    assert!((values.mean[0] - 4.0).abs() < 0.02);
    assert!((variances.mean[0] / values.variance()[0] - 1.0).abs() < 0.2);
}

#[test]
fn the_second_moment_doubles_with_each_step_of_a_deterministic_target() {
    // The ratio is 2 or 0, so after ten steps E[ρ²] = 1024, and one episode in 1024 counts.
    let findings = ChainWalk { mismatch: 1.0, n: 200_000, horizon: 10 }.run(&OffPolicy::default(), 0).unwrap();
    let second_moment = 200_000.0 / findings.result("is").unwrap().estimate.weight_ess;
    assert!((second_moment / 1024.0 - 1.0).abs() < 0.25, "{second_moment}");
}

#[test]
fn collapsed_weights_are_flagged_though_early_rewards_look_healthy() {
    let findings = ChainWalk { mismatch: 0.8, n: 2_000, horizon: 60 }.run(&OffPolicy::default(), 0).unwrap();
    assert!(findings.results.iter().all(|result| result.estimate.verdict() != Verdict::Ok));
    assert_ne!(findings.best, "dm");
}
