//! `estimate` on users' files and formulas. The expected figures are those of loo 2.9.0, obp 0.5.7 and pymbar 4.0.3.

use assert_cmd::Command;
use serde_json::Value;

fn command(args: &[&str], input: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reweight"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data"));
    command.arg("estimate").args(args).write_stdin(input);
    command
}

fn json(args: &[&str], input: &str) -> Value {
    serde_json::from_slice(&command(args, input).arg("--json").assert().success().get_output().stdout).unwrap()
}

fn error(args: &[&str], input: &str) -> String {
    String::from_utf8_lossy(&command(args, input).assert().code(1).get_output().stderr).into()
}

fn result<'a>(found: &'a Value, method: &str) -> &'a Value {
    found["results"].as_array().unwrap().iter().find(|result| result["method"] == method).unwrap_or(&Value::Null)
}

fn assert_figures(found: &Value, expected: &[(&str, &str, f64)]) {
    for &(method, key, expected) in expected {
        let figure = result(found, method)[key].as_f64().unwrap();
        assert!((figure / expected - 1.0).abs() < 1e-9, "{key} of {method} is {figure}, not {expected}");
    }
}

/// Weights at the quantiles of a Pareto tail of shape `k`, times `exp(offset)`.
fn pareto_rows(k: f64, offset: f64) -> String {
    let row = |i| format!("{},{}\n", offset + (1.0 - k).ln() - k * ((f64::from(i) + 0.5) / 2000.0).ln(), i % 3);
    format!("log_weight,f\n{}", (0..2000).map(row).collect::<String>())
}

#[test]
fn weights_agree_with_loo() {
    let found = json(&["weights", "weights.csv"], "");
    let expected = [
        ("psis", "estimate", 1.005_001_901_614_792_6),
        ("psis", "weight_pareto_k", -1.650_502_451_558_863_3),
        ("psis", "weight_ess", 3_097.198_830_095_526_3),
        ("snis", "estimate", 1.005_003_034_218_299_4),
        ("log_mean_weight", "estimate", -0.007_613_573_929_493_356),
    ];
    assert_figures(&found, &expected);
    assert_eq!(result(&found, "psis")["verdict"], "ok");
}

#[test]
fn heavy_weights_are_unreliable_and_unnormalized_ones_never_recommend_is() {
    assert_eq!(result(&json(&["weights", "-"], &pareto_rows(0.9, 0.0)), "psis")["verdict"], "unreliable");
    let tiny = json(&["weights", "-"], &pareto_rows(0.2, -100_000.0));
    assert!(tiny["best"] == "snis" || tiny["best"] == "psis");
    assert_figures(&tiny, &[("log_mean_weight", "n", 2000.0)]);
}

#[test]
fn plain_logged_and_subtracted_weights_mean_the_same() {
    let logs = format!("p,q,y\n1,1,2\n{},1,6\n-inf,0,9\n0,0,2\n", 1.0 + 2_f64.ln());
    let plain = "Run 7;;\r\n\r\nWeight;F\r\n1,0;2\r\n2,0;6\r\n0;9\r\n1;2\r\n";
    for found in [
        json(&["weights", "-", "--group-size", "2"], plain),
        json(&["weights", "-", "--group-size=2", "--column=p", "--minus-column=q", "--f-column=3"], &logs),
    ] {
        let bound = (1.5_f64.ln() + 0.5_f64.ln()) / 2.0;
        assert_figures(&found, &[("snis", "estimate", 4.0), ("is", "estimate", 4.0), ("iwae", "estimate", bound)]);
    }
    assert!(error(&["weights", "-"], "weight\n1\n-1\n").contains("row 3"));
}

#[test]
fn smoothed_weights_read_back_and_never_replace_their_source() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("smoothed.csv");
    let file = path.to_str().unwrap();
    let psis = result(&json(&["weights", "-", "--smoothed", file], &pareto_rows(0.6, 3.0)), "psis").clone();
    assert_figures(&json(&["weights", file], ""), &[("snis", "estimate", psis["estimate"].as_f64().unwrap())]);
    for option in ["--smoothed", "--csv"] {
        assert!(error(&["weights", file, option, file], "").contains("is an input"));
    }
}

#[test]
fn a_bandit_log_agrees_with_obp() {
    let found = json(&["off-policy", "bandit.csv"], "");
    let expected = [
        ("is", "estimate", 0.726_933_965_016_2),
        ("wis", "estimate", 0.661_157_468_123_813_5),
        ("dm", "estimate", 0.665_627_15),
        ("dr", "estimate", 0.653_346_235_099_970_6),
        ("wdr", "estimate", 0.654_457_471_607_869_2),
    ];
    assert_figures(&found, &expected);
    assert!(found["best"] != "dm" && result(&found, "dm")["verdict"] != "ok");
    for (option, method, value) in [
        ("--clip=10", "is", 0.646_554_758_635_610_7),
        ("--switch=10", "dr", 0.635_834_168_083_797_1),
        ("--shrink=100", "dr", 0.642_914_992_701_286_8),
    ] {
        let biased = json(&["off-policy", "bandit.csv", option], "");
        assert_figures(&biased, &[(method, "estimate", value)]);
        assert_ne!(result(&biased, method)["verdict"], "ok");
    }
}

#[test]
fn a_piped_log_without_a_model_can_be_swept() {
    let log = "user,click,behavior_prob,target_prob\na,1,0.5,0.5\nb,0,0.5,0.5\na,1,0.5,0.5\n";
    let args = ["off-policy", "-", "--episode-column=user", "--reward-column=click"];
    let found = json(&args, log);
    assert_figures(&found, &[("wpdis", "estimate", 1.0)]);
    assert_eq!(found["results"].as_array().unwrap().len(), 4);
    command(&args, log).args(["--sweep", "gamma=0.5,1"]).assert().success();
}

#[test]
fn a_bridge_over_cut_supports_agrees_with_mbar() {
    let found = json(&["bridge", "bridge.csv"], "");
    let expected = [
        ("bridge", "estimate", -0.152_954_422_789_146_17),
        ("bridge", "std_error", 0.029_450_307_104_770_795),
        ("bridge", "overlap", 0.605_880_515_816_398_8),
        ("forward", "estimate", -0.425_681_132_492_940_15),
        ("reverse", "estimate", 0.438_052_226_528_483_86),
    ];
    assert_figures(&found, &expected);
    let verdicts = ["bridge", "forward", "reverse"].map(|method| result(&found, method)["verdict"].clone());
    assert_eq!(verdicts, ["ok", "unreliable", "unreliable"]);
}

#[test]
fn poor_overlap_and_swapped_sources_are_flagged() {
    for (sign, cause) in [(1.0, "overlap is poor"), (-1.0, "swapped")] {
        let pair = |i| format!("0,0,{0}\n1,{0},0\n", -sign * (8.0 + f64::from(i) / 50.0));
        let found =
            json(&["bridge", "-"], &format!("source,log_p0,log_p1\n{}", (0..200).map(pair).collect::<String>()));
        assert!(result(&found, "bridge")["reasons"].to_string().contains(cause), "{found}");
    }
}

#[test]
fn a_limit_state_gives_the_same_bits_on_any_threads_or_a_caret() {
    let run = |threads| json(&["rare", "--limit-state", "-abs(x1) + 4 + x2^2", "-n", "3000", "--threads", threads], "");
    assert_eq!(run("1"), run("3"));
    assert!(error(&["rare", "--limit-state", "3 - 2x"], "").ends_with("  3 - 2x\n       ^\n"));
}
