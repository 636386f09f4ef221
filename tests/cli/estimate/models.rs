//! `estimate` on models, on Markov chains and on Stan's files.

use std::fmt::Write;

use rand::RngExt;
use rand_distr::StandardNormal;
use reweight::mc::stream;
use serde_json::Value;

use crate::sandbox::Sandbox;

fn figure(report: &Value, method: &str, key: &str) -> f64 {
    let results = report["results"].as_array().unwrap();
    results.iter().find(|result| result["method"] == method).unwrap()[key].as_f64().unwrap()
}

/// A chain of standard normals.
fn chain(correlation: f64, length: usize, seed: u64) -> Vec<f64> {
    let mut random = stream(seed, &[]);
    let mut x: f64 = random.sample(StandardNormal);
    let step = |_| {
        x = correlation * x + (1.0 - correlation.powi(2)).sqrt() * random.sample::<f64, _>(StandardNormal);
        x
    };
    (0..length).map(step).collect()
}

fn log_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) / variance + (std::f64::consts::TAU * variance).ln())
}

#[test]
fn a_model_from_files_gives_its_evidence_posterior_and_draws() {
    let sandbox = Sandbox::new();
    sandbox.write("prior.txt", "\u{feff}# the chance of heads\r\np ~ Beta(2, 1)\r\n");
    sandbox.write("likelihood.txt", "heads*log(p)\n + (1 - heads)*log1p(-p) # Bernoulli\n");
    sandbox.write("tosses.csv", "Who;Heads\nAnn;1\nBo;1\nCy;0\n");
    let model = "estimate anneal --prior @prior.txt --log-likelihood @likelihood.txt --data tosses.csv";
    let report = sandbox.json(&format!("{model} --method bridge --evaluations 2e5 --draws draws.csv"), 0);
    assert!((figure(&report, "bridge", "estimate") - 0.1_f64.ln()).abs() < 0.003);
    assert!((report["posterior"][0]["mean"].as_f64().unwrap() - 2.0 / 3.0).abs() < 0.015, "{report}");
    assert!(sandbox.read("draws.csv").starts_with("p\n0."));
    sandbox.refuses(&format!("{model} --draws prior.txt"), "is an input");
    sandbox.refuses("estimate anneal --prior @prior.txt --log-likelihood heads*q --data tosses.csv", "name `q`");
    sandbox.refuses("estimate anneal --prior @prior.txt --log-likelihood log(p-0.5)", "is NaN at p = 0.");
    sandbox.refuses("estimate rare --inputs @absent.txt --limit-state p", "--inputs @absent.txt: cannot read");
    let report = sandbox.json("estimate rare --inputs @prior.txt --limit-state p-0.01 -n 5000", 0);
    assert!((figure(&report, "adaptive", "estimate") / 1e-4 - 1.0).abs() < 0.1);
}

#[test]
fn errors_allow_for_chains_in_one_file_or_several() {
    let sandbox = Sandbox::new();
    let rows =
        |seed, shift: f64| chain(0.9, 5000, seed).iter().map(|x| format!("0,{}\n", x + shift)).collect::<String>();
    for (name, seed, shift) in [("a.csv", 0, 0.0), ("b.csv", 1, 0.0), ("apart.csv", 2, 3.0)] {
        sandbox.write(name, format!("log_weight,f\n{}", rows(seed, shift)));
    }
    let error =
        |arguments: &str| figure(&sandbox.json(&format!("estimate weights {arguments}"), 0), "snis", "std_error");
    assert!((error("a.csv b.csv") / (19.0 / 10_000_f64).sqrt() - 1.0).abs() < 0.2);
    assert!((error("a.csv b.csv --independent") - 0.01).abs() < 0.001);
    assert!(sandbox.run("estimate weights a.csv apart.csv", 0)[0].contains("snis (unreliable): the rows are so"));

    for source in [0_u8, 1] {
        let row = |x: &f64| format!("{source},0,{}\n", x + f64::from(source) - 0.5);
        let rows: String = chain(0.9, 5000, source.into()).iter().map(row).collect();
        sandbox.write(&format!("{source}.csv"), format!("source,log_p0,log_p1\n{rows}"));
    }
    let error =
        |option| figure(&sandbox.json(&format!("estimate bridge 0.csv 1.csv {option}"), 0), "bridge", "std_error");
    assert!((3.3..5.3).contains(&(error("") / error("--independent"))));
}

const OBSERVED: [f64; 5] = [-1.0, 0.3, 0.5, 1.2, -0.2];

/// For normals of this `variance` about a mean with a flat prior: the log likelihoods at 2,000 posterior draws.
fn log_likelihoods(variance: f64, seed: u64) -> Vec<[f64; 5]> {
    let at = |z: &f64| OBSERVED.map(|y| log_normal(y, 0.16 + z * (variance / 5.0).sqrt(), variance));
    chain(0.0, 2000, seed).iter().map(at).collect()
}

fn exact_elpd(variance: f64) -> f64 {
    OBSERVED.iter().map(|y| log_normal(*y, (0.8 - y) / 4.0, 1.25 * variance)).sum()
}

#[test]
fn loo_finds_the_exact_elpd_in_stans_files_and_in_arrays() {
    let sandbox = Sandbox::new();
    for (name, model, variance, seed) in [("a1.csv", "a", 1.0, 0), ("a2.csv", "a", 1.0, 1), ("b.csv", "b", 4.0, 2)] {
        let mut text = format!("# model = {model}_model\n#   num_warmup = 5\n#   save_warmup = true\n#   thin = 2\n");
        text += "lp__,log_lik.1,log_lik.2,log_lik.3,log_lik.4,log_lik.5,log_lik_sum\n";
        text += &"0,-90,-90,-90,-90,-90,nan\n".repeat(3);
        text += "# Adaptation terminated\n";
        for [a, b, c, d, e] in log_likelihoods(variance, seed) {
            writeln!(text, "0,{a},{b},{c},{d},{e},nan").unwrap();
        }
        sandbox.write(name, text);
    }
    let report = sandbox.json("estimate loo a1.csv b.csv a2.csv --pointwise each.csv --plot k.svg", 0);
    assert!((figure(&report, "elpd_loo", "estimate") - exact_elpd(1.0)).abs() < 0.05, "{report}");
    assert!((figure(&report, "elpd_diff", "estimate") - exact_elpd(4.0) + exact_elpd(1.0)).abs() < 0.07);
    assert!(report["best"] == "elpd_diff" && figure(&report, "elpd_loo", "evaluations") == 4000.0);
    assert_eq!(sandbox.read("each.csv").lines().count(), 6);
    sandbox.refuses("estimate loo a1.csv --variable ll", "--variable NAME");

    let draws = [0, 1].map(|seed| log_likelihoods(1.0, seed));
    let by_rows: Vec<f64> = draws.iter().flatten().flatten().copied().collect();
    let by_columns: Vec<f64> = (0..20_000).map(|i| draws[i % 2][i / 2 % 2000][i / 4000]).collect();
    for (order, values) in [("False", by_rows), ("True", by_columns)] {
        let header = format!("{{'descr': '<f8', 'fortran_order': {order}, 'shape': (2, 2000, 5), }}\n");
        let mut bytes = [&b"\x93NUMPY\x01\x00"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes()].concat();
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        sandbox.write("a.npy", bytes);
        assert_eq!(sandbox.json("estimate loo a.npy", 0)["results"][0], report["results"][0]);
    }
}

#[test]
fn draws_that_pathfinder_resampled_are_not_weighted_again() {
    let sandbox = Sandbox::new();
    let command = "estimate weights p.csv --column lp__ --minus-column lp_approx__ --f-column theta";
    let file = |resample| {
        format!("# method = pathfinder\n#   psis_resample = {resample}\nlp_approx__,lp__,theta\n0,0,1\n1,0,2\n")
    };
    sandbox.write("p.csv", file("true (Default)"));
    sandbox.refuses(command, "psis_resample=0");
    sandbox.write("p.csv", file("false"));
    sandbox.run(command, 0);
}

#[test]
fn densities_may_exceed_one_and_a_sweep_names_each_winner() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "reward,behavior_prob,target_prob\n1,2,3\n2,0.5,1.5\n");
    sandbox.refuses("estimate off-policy log.csv", "--densities");
    assert!(
        (figure(&sandbox.json("estimate off-policy log.csv --densities", 0), "is", "estimate") - 3.75).abs() < 1e-12
    );
    let [table, _] = sandbox.run("estimate hemisphere --sweep roughness=0.02,0.1,1", 0);
    assert!(table.contains("Best: lobe at roughness = 0.02 to 0.1; cosine at roughness = 1"), "{table}");
}
