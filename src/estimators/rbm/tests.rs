use rand::RngExt;

use super::*;
use crate::estimators::testing::covers_95_percent;
use crate::mc::LogSum;

fn random_model([visible, hidden]: [usize; 2], size: f64, seed: u64) -> Rbm {
    let mut random = stream(seed, &[]);
    let mut values = |count: usize| (0..count).map(|_| size * (2.0 * random.random::<f64>() - 1.0)).collect::<Vec<_>>();
    let weights: Vec<_> = (0..visible).map(|_| values(hidden)).collect();
    Rbm::new(&weights, values(visible), values(hidden)).unwrap()
}

/// log Z from its definition, over the states of both layers.
fn by_definition(model: &Rbm) -> f64 {
    let [visible, hidden] = model.size();
    LogSum::of((0..1_u32 << (visible + hidden)).map(|bits| {
        let (v, h) = (|i: usize| f64::from(bits >> i & 1), |j: usize| f64::from(bits >> (visible + j) & 1));
        let pairs: f64 = model.weights.iter().enumerate().map(|(k, w)| v(k / hidden) * w * h(k % hidden)).sum();
        pairs
            + (0..visible).map(|i| v(i) * model.visible_bias[i]).sum::<f64>()
            + (0..hidden).map(|j| h(j) * model.hidden_bias[j]).sum::<f64>()
    }))
}

fn all_states(columns: usize) -> Matrix {
    Matrix {
        columns,
        values: (0..1_u32 << columns).flat_map(|bits| (0..columns).map(move |i| f64::from(bits >> i & 1))).collect(),
    }
}

#[test]
fn enumeration_agrees_with_the_definition_even_where_products_overflow() {
    for (size, scale) in [([9, 8], 1.0), ([2, 11], 2.0), ([1, 1], 1.0), ([8, 8], 400.0)] {
        let model = random_model(size, scale, 0);
        let expected = by_definition(&model);
        assert!((model.exact_log_z().unwrap() / expected - 1.0).abs() < 1e-12, "{size:?}");
        assert!((LogSum::of(log_densities(&model, &all_states(size[0]))) / expected - 1.0).abs() < 1e-12, "{size:?}");
    }
    assert_eq!(random_model([26, 26], 1.0, 0).exact_log_z(), None);
}

#[test]
fn annealing_covers_and_too_few_rungs_are_flagged() {
    let experiment =
        PartitionFunction { models: vec![random_model([20, 8], 1.5, 1)], n: 100, rungs: 60, ..Default::default() };
    let repeated = crate::estimators::repeat(200, 0, &|seed| experiment.run(seed)).unwrap();
    assert!(covers_95_percent(repeated.record("ais").unwrap()));
    let hasty = PartitionFunction { models: vec![random_model([60, 30], 2.0, 1)], rungs: 1, ..experiment };
    assert_eq!(hasty.run(0).unwrap().result("ais").unwrap().estimate.verdict(), Verdict::Unreliable);
}

#[test]
fn two_models_compare_as_their_own_likelihoods_do() {
    let (models, data) = (vec![random_model([6, 4], 1.0, 2), random_model([6, 9], 1.0, 3)], Some(all_states(6)));
    let value = |models: &[Rbm], exact, method| {
        let experiment =
            PartitionFunction { models: models.to_vec(), data: data.clone(), exact, rungs: 100, ..Default::default() };
        experiment.run(0).unwrap().result(method).unwrap().estimate.clone()
    };
    let expected =
        value(&models[1..], true, "log_likelihood").value - value(&models[..1], true, "log_likelihood").value;
    assert!(value(&models, true, "log_likelihood_difference").covers(expected));
    let annealed = value(&models, false, "log_likelihood_difference");
    assert!(annealed.std_error > 0.0 && (annealed.value - expected).abs() < 4.0 * annealed.std_error);
}

#[test]
fn training_learns_the_bars_and_tracking_follows_it() {
    let findings = PartitionFunction { track: true, ..Default::default() }.run(0).unwrap();
    // Independent pixels, each on with probability 7/16, reach -10.97.
    assert!(findings.result("log_likelihood").unwrap().estimate.value > -8.0);
    let tracked = findings.result("tracked").unwrap();
    assert!(tracked.extras[0].1 < 0.1 && tracked.estimate.reasons.is_empty(), "{tracked:?}");
}
