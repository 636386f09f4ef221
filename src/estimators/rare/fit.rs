//! Fits normals to weighted failures.
//!
//! In d dimensions a mean fitted to m samples multiplies the variance of the weights by about exp(d/m). So whatever
//! does not stand out of the noise is left as the standard normal has it.

use super::gaussian::{Gaussian, GaussianMixture};
use crate::estimators::tuning::{WeightedPoint, effective_count};
use crate::estimators::vector::{add, dot, unit};

/// The best of three mixtures: one normal, one for the failures of each of the `guards`, and those as they are.
pub(super) fn fit(failures: &[WeightedPoint], guards: &GaussianMixture) -> GaussianMixture {
    if failures.is_empty() {
        return GaussianMixture::default();
    }
    let mut groups = vec![Vec::new(); guards.parts.len()];
    for failure in failures {
        let nearest = guards.heights(failure.0).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        nearest.inspect(|nearest| groups[nearest.0].push(*failure));
    }
    let each = GaussianMixture::new(groups.iter().filter(|own| !own.is_empty()).map(|own| (total(own), fit_one(own))));
    // The mean log density that fresh failures should have (Akaike 1974). The guards owe nothing to these.
    let price = (failures[0].0.len() + 3) as f64 / effective_count(failures);
    let scored = |(mixture, price): (GaussianMixture, f64)| {
        let sum: f64 = failures.iter().map(|(x, weight)| weight * mixture.log_pdf(x)).sum();
        (sum / total(failures) - price * mixture.parts.len() as f64, mixture)
    };
    let single = scored((GaussianMixture::new([(1.0, fit_one(failures))]), price));
    let others = [(each, price), (guards.clone(), 0.0)].map(scored);
    others.into_iter().fold(single, |best, next| if next.0 > best.0 { next } else { best }).1
}

fn total(failures: &[WeightedPoint]) -> f64 {
    failures.iter().map(|failure| failure.1).sum()
}

fn fit_one(failures: &[WeightedPoint]) -> Gaussian {
    let (dimension, mass, samples) = (failures[0].0.len() as f64, total(failures), effective_count(failures));
    let average = |of: &dyn Fn(&[f64]) -> f64| failures.iter().map(|(x, weight)| weight / mass * of(x)).sum::<f64>();
    let mut mean = vec![0.0; failures[0].0.len()];
    failures.iter().for_each(|(x, weight)| add(&mut mean, weight / mass, x));
    let in_all = average(&|x| dot(x, x)) - dot(&mean, &mean);
    shrink(&mut mean, 1.0 / samples);
    let along =
        unit(&mean).map_or(in_all / dimension, |axis| average(&|x| (dot(x, &axis) - dot(&mean, &axis)).powi(2)));
    let across = (in_all - along).max(0.0) / (dimension - 1.0).max(1.0);
    // A prior worth two samples of the standard normal keeps a spread from collapsing onto a few points.
    Gaussian::new(&mean, [along, across].map(|variance| ((samples * variance + 2.0) / (samples + 1.0)).sqrt()))
}

/// Draws the coordinates that do not stand out toward their common mean (James and Stein 1961; Lindley 1962).
fn shrink(mean: &mut [f64], noise: f64) {
    let mut sorted = mean.to_vec();
    let median = *sorted.select_nth_unstable_by(mean.len() / 2, f64::total_cmp).1;
    let mut ordinary: Vec<&mut f64> = mean.iter_mut().filter(|x| (**x - median).powi(2) < 12.0 * noise).collect();
    let count = ordinary.len() as f64;
    let centre = ordinary.iter().map(|x| **x).sum::<f64>() / count;
    let scatter: f64 = ordinary.iter().map(|x| (**x - centre).powi(2)).sum();
    let kept = (1.0 - (count - 3.0) * noise / scatter).clamp(0.0, 1.0);
    if count > 3.0 {
        ordinary.iter_mut().for_each(|x| **x = centre + kept * (**x - centre));
    }
}
