use rand::RngExt;

use super::*;
use crate::mc::{Verdict, pareto_smooth};

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

/// Log weights that are exactly Pareto with shape `k`, and an f that depends on them.
fn pareto_sample(k: f64, n: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    stream(seed, &[]).random_iter::<f64>().take(n).map(|u| (-k * (1.0 - u).ln(), u - 0.3)).unzip()
}

#[test]
fn worked_effective_sample_sizes() {
    let ess = |weights: [f64; 5]| Weighted::of(&weights.map(f64::ln), None).mean().weight_ess;
    assert_close(ess([0.1, 0.2, 0.05, 4.0, 0.3]), 1.339_476_537_091_528_5);
    assert_close(ess([1.0, 1.0, 1.0, 1.0, 100.0]), 1.081_167_532_986_805_3);
    // These keep 22% of n, which a rule on ESS / n alone would pass.
    assert_eq!(Weighted::of(&[0.0, 0.0, 0.0, 0.0, 100_f64.ln()], None).mean().verdict(), Verdict::Unreliable);
}

#[test]
fn worked_self_normalized_estimate() {
    let x = [-1.0, 0.0, 1.0, 2.0];
    let weighted = Weighted::of(&x, Some(&x));
    assert_close(4.0 * weighted.log_mean_weight().value.exp(), 11.475_217_368_561_138);
    assert_close(4.0 * weighted.mean().value, 17.128_514_585_148_903);
    assert_close(weighted.ratio().value, 1.492_652_734_585_769_9);
}

#[test]
fn streaming_agrees_with_the_definitions_at_any_offset() {
    let (mut log_w, f) = pareto_sample(0.6, 100_003, 1);
    log_w.iter_mut().step_by(7).for_each(|log| *log = f64::NEG_INFINITY);
    let by_definition = |log_w: &[f64]| {
        let pairs = || log_w.iter().zip(&f).map(|(log, f)| (log.exp(), f));
        let mass: f64 = pairs().map(|(w, _)| w).sum();
        let value = pairs().map(|(w, f)| w * f).sum::<f64>() / mass;
        let error = pairs().map(|(w, f)| (w * (f - value)).powi(2)).sum::<f64>().sqrt() / mass;
        [value, error, mass * mass / pairs().map(|(w, _)| w * w).sum::<f64>()]
    };
    let mut smoothed = log_w.clone();
    let tail = pareto_smooth(&mut smoothed).unwrap();
    let [found, expected] = [Weighted::of(&log_w, None).smoothed_mean(), Weighted::of(&smoothed, None).mean()];
    assert_close(found.value, expected.value);
    assert_close(found.std_error, expected.std_error);
    assert_close(found.ess, expected.ess);
    for offset in [0.0, -1e5, 2000.0] {
        let weighted = Weighted::of(&log_w.iter().map(|log| log + offset).collect::<Vec<_>>(), Some(&f));
        for (found, expected) in [(weighted.ratio(), &log_w), (weighted.smoothed_ratio(), &smoothed)] {
            let [value, std_error, ess] = by_definition(expected);
            assert_close(found.value, value);
            assert_close(found.std_error, std_error);
            assert_close(found.weight_ess, ess);
            assert_close(found.weight_pareto_k.unwrap(), tail.k);
        }
        assert_close(weighted.sketch().iter().map(|(_, count)| count).sum(), 85_716.0);
        assert_close(weighted.sketch_of(Quantity::Weights).iter().map(|(_, count)| count).sum(), 85_716.0);
    }
}

#[test]
fn the_verdict_follows_the_tail() {
    for (k, verdict) in [(0.2, Verdict::Ok), (0.6, Verdict::Caution), (0.9, Verdict::Unreliable)] {
        let estimate = Weighted::of(&pareto_sample(k, 400_000, 2).0, None).mean();
        assert!((estimate.pareto_k.unwrap() - k).abs() < 0.1, "{estimate:?}");
        assert_eq!(estimate.verdict(), verdict);
    }
}

#[test]
fn ties_and_short_samples_have_no_tail() {
    let tied: Vec<f64> = (0..2000).map(|i| f64::from(i % 3)).collect();
    let estimate = Weighted::of(&tied, None).ratio();
    assert_eq!((estimate.pareto_k, estimate.verdict()), (None, Verdict::Ok));
    assert_eq!(Weighted::of(&pareto_sample(0.9, 20, 3).0, None).weight_tail(), None);
}

#[test]
fn zeros_and_nan_are_never_trusted() {
    let zeros = Weighted::of(&[0.0; 100], Some(&[0.0; 100])).mean();
    assert!(zeros.value == 0.0 && zeros.std_error.is_nan() && zeros.reasons[0].cause == Cause::NoHits);
    let mut broken = [0.0; 100];
    broken[50] = f64::NAN;
    for weighted in
        [Weighted::of(&[f64::NEG_INFINITY; 100], None), Weighted::of(&broken, None), Weighted::of(&[], None)]
    {
        for estimate in [weighted.mean(), weighted.ratio(), weighted.smoothed_ratio(), weighted.log_mean_weight()] {
            assert_eq!(estimate.verdict(), Verdict::Unreliable);
        }
    }
}

#[test]
fn smoothing_agrees_with_arviz() {
    let u: Vec<f64> =
        (1..=3000_u64).map(|i| ((i * i * 7919 % 10_007) as f64 + 0.5 + i as f64 / 4000.0) / 10_009.0).collect();
    let smoothed = Weighted::of(&u.iter().map(|u| -0.6 * u.ln()).collect::<Vec<_>>(), Some(&u)).smoothed_ratio();
    // From psislw of ArviZ 0.23.4, which follows loo.
    assert_close(smoothed.weight_pareto_k.unwrap(), 0.684_396_478_590_755_6);
    assert_close(smoothed.value, 0.281_328_252_766_454_57);
}

#[test]
fn a_bump_in_bounded_weights_is_no_heavy_tail() {
    // A tenth of the weights crowd at 1, and one in a thousand spreads out above them.
    let weight = |(i, u): (usize, f64)| match i % 1000 {
        0 => 1.0 + 3.0 * u.powi(4),
        1..100 => 1.0 + 1e-3 * u,
        _ => u,
    };
    let logs: Vec<f64> = stream(4, &[]).random_iter().take(100_000).enumerate().map(weight).map(f64::ln).collect();
    let estimate = Weighted::of(&logs, None).mean();
    assert!(estimate.pareto_k.unwrap() > 0.7 && estimate.verdict() == Verdict::Ok, "{estimate:?}");
}
