//! `reweight estimate`: what all experiments share.
#![cfg(feature = "cli")]

mod hard;
mod models;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn run(folder: &Path, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reweight"));
    command.current_dir(folder).arg("estimate").args(arguments.split(' ')).output().unwrap()
}

fn json(folder: &Path, arguments: &str) -> Value {
    let output = run(folder, &format!("{arguments} --json"));
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn every_experiment_reports_alike_at_any_thread_count_and_draws() {
    let folder = tempfile::tempdir().unwrap();
    let experiments = [
        "tail -n 2e6",
        "variance --blend 0.5",
        "snis --log-target -x^4 --evaluations 5e4",
        "hemisphere --roughness 0.2",
        "anneal --evaluations 5e4",
        "rbm --track --steps 30 --rungs 50",
        "rare -n 3e4",
    ];
    let keys = "method estimate std_error ci95 log_estimate n evaluations ess weight_ess pareto_k weight_pareto_k \
                verdict reasons truth";
    for experiment in experiments {
        let report = json(folder.path(), &format!("{experiment} --threads 1 --plot plot.svg"));
        assert_eq!(report, json(folder.path(), &format!("{experiment} --threads 5")), "{experiment}");
        assert_ne!(report["results"], json(folder.path(), &format!("{experiment} --seed 1"))["results"]);
        let results = report["results"].as_array().unwrap();
        assert!(results.iter().any(|result| result["method"] == report["best"]));
        assert!(results.iter().all(|result| keys.split_whitespace().all(|key| result.get(key).is_some())));
        assert!(std::fs::read_to_string(folder.path().join("plot.svg")).unwrap().contains("Running estimate"));
    }
}

#[test]
fn a_sweep_gives_what_single_runs_give() {
    let folder = tempfile::tempdir().unwrap();
    let swept = json(folder.path(), "tail --method is --shift 9 --sweep shift=-1:3:3 --repeat 3 --csv rows.csv");
    assert_eq!(swept["results"][1]["sweep"]["shift"], 1.0);
    assert_eq!(swept["results"][1]["repeat"]["runs"], 3.0);
    assert_eq!(
        swept["results"][1]["estimate"],
        json(folder.path(), "tail --method is --shift 1")["results"][0]["estimate"]
    );
    let rows = std::fs::read_to_string(folder.path().join("rows.csv")).unwrap();
    assert!(rows.starts_with("shift,method,estimate,") && rows.lines().count() == 4, "{rows}");
    assert_eq!(json(folder.path(), "snis --sweep n=100:201:3")["results"][4]["n"], 151);
}

#[test]
fn repeats_check_a_typed_target_against_a_given_truth() {
    let coverage = |log_z| {
        let arguments = format!("anneal --log-target -x^2 --truth {log_z} --method is -n 2000 --repeat 100");
        json(Path::new("."), &arguments)["results"][0]["repeat"]["coverage"].as_f64().unwrap()
    };
    assert!(coverage(0.572_365) > 0.88 && coverage(0.62) < 0.1);
}

#[test]
fn a_probability_past_doubles_is_a_log() {
    let is = &json(Path::new("."), "tail --threshold 40")["results"][1];
    assert!(is["estimate"].is_null() && (is["log_estimate"].as_f64().unwrap() + 804.608).abs() < 0.1);
    assert!(String::from_utf8(run(Path::new("."), "tail --threshold 40").stdout).unwrap().contains("3.656e-350"));
}

#[test]
fn impossible_requests_name_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    let model = r#"{"weights": [[1], [2]], "visible_bias": [0, 0], "hidden_bias": [0]}"#;
    for (name, text) in [("m.json", model), ("short.json", &model.replace("[0, 0]", "[0]")), ("d.csv", "0,1\n1,0.5\n")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let cases = [
        ("tail --scale 0", "--scale is 0"),
        ("tail -n 0", "-n is 0"),
        ("tail --threshold NaN", "--threshold is NaN"),
        ("tail --method best", "one of crude, is, optimal"),
        ("tail --sweep width=1,2", "sweep one of threshold, shift, scale, n"),
        ("tail --sweep n=1.5", "whole number"),
        ("tail --repeat 0", "--repeat is 0"),
        ("tail --plot out.gif", "out.gif"),
        ("variance --blend 2", "from 0 to 1"),
        ("hemisphere --roughness -1", "--roughness is -1"),
        ("snis --constant 0", "above 0"),
        ("snis --log-target log(x)", "is NaN at x = -"),
        ("snis --proposal gamma(2)", "normal(mean, sd)"),
        ("anneal --problem neal", "neal-bimodal"),
        ("anneal --log-target -x^2 --dim 2", "the integral is infinite"),
        ("anneal --log-target -x^2 --truth nan", "--truth is NaN"),
        ("snis --f 2x", "--f: expected an operator"),
        ("anneal --evaluations 2000 --rungs 1000", "for 1000 rungs"),
        ("rbm short.json", "weights has 2 rows"),
        ("rbm m.json --data d.csv", "row 2, column 2"),
        ("rbm m.json --data d.csv --csv d.csv", "is an input"),
    ];
    for (arguments, cause) in cases {
        let output = run(folder.path(), arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && output.stdout.is_empty() && message.contains(cause),
            "{arguments}: {message}"
        );
    }
}
