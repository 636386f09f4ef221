//! The classic ways to pick a light, which ignore the point that is lit.

use std::ops::Range;

use super::distribution::Distribution1d;
use super::tree::{Cluster, SPENT};
use crate::simd::{Floats, Mask, Simd, Uints, outlined};

/// A probability below this could round to 0, and its light be lost.
const LEAST_SHARE: f32 = 1e-6;

/// How one light is picked for a light sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LightChoice {
    /// Each lamp and each other light alike.
    Uniform,
    /// In proportion to its power.
    Power,
    /// By what it may bring to the point, from a tree of the lights.
    #[default]
    Tree,
    /// Likewise, and by how much of that a glossy surface would reflect toward its viewer.
    Product,
}

/// The same probabilities for every point.
pub(super) struct FixedChoice {
    distribution: Distribution1d,
    /// How many of the lamps shine.
    pub lamps: usize,
}

impl FixedChoice {
    /// Each lamp is a range of the clusters, among which the choice goes by power. The tree needs none.
    pub fn new(choice: LightChoice, clusters: &[Cluster], lamps: impl Iterator<Item = Range<usize>>) -> Option<Self> {
        if matches!(choice, LightChoice::Tree | LightChoice::Product) {
            return None;
        }
        let power = |light: usize| Some(clusters[light].power).filter(|power| power.is_finite()).unwrap_or(0.0);
        let (mut weights, mut count) = (vec![0.0; clusters.len()], 0);
        for lamp in lamps {
            let total: f32 = lamp.clone().map(power).sum();
            let scale = if choice == LightChoice::Uniform { total.max(f32::MIN_POSITIVE) } else { 1.0 };
            lamp.for_each(|light| weights[light] = power(light) / scale);
            count += usize::from(total > 0.0);
        }
        let least = LEAST_SHARE * weights.iter().sum::<f32>();
        let weight = |_, light: usize| if weights[light] > 0.0 { weights[light].max(least) } else { 0.0 };
        Some(Self { distribution: Distribution1d::new(1, weights.len(), weight).0, lamps: count })
    }

    /// A light and its probability. It stretches `u` back over [0, 1).
    #[inline(never)]
    pub fn pick<S: Simd>(&self, [u, v]: &mut [Floats<S>; 2], active: Mask<S>) -> (Uints<S>, Floats<S>) {
        outlined!(active.simd(), {
            let (light, probability) = self.distribution.sample(Uints::splat(active.simd(), 0), u, active);
            *u = probability.below(SPENT).select((u.to_bits().hashed() ^ v.to_bits() ^ light).hashed().to_unit(), *u);
            (light, probability)
        })
    }

    #[inline(never)]
    pub fn probability<S: Simd>(&self, light: Uints<S>, active: Mask<S>) -> Floats<S> {
        outlined!(active.simd(), self.distribution.probability(Uints::splat(active.simd(), 0), active.select(light, 0)))
    }
}
