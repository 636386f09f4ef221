//! A blind search for failure regions that no slope and no ray leads to, such as a small island.

use super::gaussian::{Gaussian, GaussianMixture, log_standard};
use super::limit_state::LimitState;
use crate::estimators::TargetError;
use crate::mc::{map_in_order, stream};

const BLOCK: u64 = 2048;
const MAX_STRAYS: usize = 24;

/// The standard normal and wider ones. A region at distance r is best hit with a variance of 1 + r² / dimension.
pub(super) fn proposal(dimension: usize) -> GaussianMixture {
    let widened = |r: f64| Gaussian::new(vec![0.0; dimension], Vec::new(), (1.0 + r * r / dimension as f64).sqrt());
    GaussianMixture::new([0.0, 3.0, 4.5].map(|distance| (1.0, widened(distance))))
}

/// The heaviest failures among `count` blind draws, with the log of the probability that each stands for.
///
/// Left out are those that are trifles beside `exp(log_known)`, and those where `log_drawn`, the density of the
/// draws made so far, is enough to have found them.
pub(super) fn strays(
    g: &LimitState,
    count: u64,
    log_known: f64,
    log_drawn: impl Fn(&[f64]) -> f64 + Sync,
    seed: u64,
) -> Result<Vec<(f64, Vec<f64>)>, TargetError> {
    let wide = proposal(g.dimension);
    let heaviest = |mut strays: Vec<(f64, Vec<f64>)>| {
        strays.sort_by(|a, b| b.0.total_cmp(&a.0));
        strays.truncate(MAX_STRAYS);
        strays
    };
    let blocks = map_in_order(count.div_ceil(BLOCK), |block| {
        let random = &mut stream(seed, &[4, block]);
        let points: Vec<_> = (0..BLOCK.min(count - block * BLOCK)).map(|_| wide.draw(random)).collect();
        let values = g.probe(&points.concat())?;
        let weigh = |x: Vec<f64>| {
            let log_mass = log_standard(&x) - wide.log_pdf(&x) - (count as f64).ln();
            (log_mass > log_known - 10.0 && log_standard(&x) - log_drawn(&x) > log_known - 2.0).then_some((log_mass, x))
        };
        let failures = points.into_iter().zip(values).filter(|pair| pair.1 <= 0.0);
        Ok::<_, TargetError>(heaviest(failures.filter_map(|pair| weigh(pair.0)).collect()))
    })?;
    Ok(heaviest(blocks.concat()))
}
