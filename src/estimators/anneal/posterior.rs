//! The draws with which tuning ended, in the user's variables, and their summary.

use crate::estimators::tuning::{Particles, quantiles, sorted};
use crate::estimators::{Listing, Variables};
use crate::mc::Moments;

pub(super) fn draws(particles: &Particles, prior: Option<&Variables>) -> Listing {
    let dimension = particles.point(0).len();
    let (header, values) = match prior {
        Some(prior) => (prior.names().to_vec(), prior.values(&particles.x)),
        None => ((1..=dimension).map(|axis| format!("x{axis}")).collect(), particles.x.clone()),
    };
    Listing { name: "draws", header, labels: Vec::new(), rows: values.chunks(dimension).map(<[f64]>::to_vec).collect() }
}

pub(super) fn summary(draws: &Listing) -> Listing {
    let describe = |axis: usize| {
        let values: Vec<f64> = draws.rows.iter().map(|row| row[axis]).collect();
        let moments: Moments = values.iter().copied().collect();
        let [low, median, high] =
            quantiles(&sorted(&values, &vec![1.0; values.len()], usize::MAX), [0.025, 0.5, 0.975]);
        vec![moments.mean[0], moments.variance()[0].sqrt(), low, median, high]
    };
    Listing {
        name: "posterior",
        header: ["parameter", "mean", "sd", "q2.5", "median", "q97.5"].map(String::from).into(),
        labels: draws.header.clone(),
        rows: (0..draws.header.len()).map(describe).collect(),
    }
}
