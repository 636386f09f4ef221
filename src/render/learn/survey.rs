//! How bright, noisy and costly each part of the image is, and so how many paths it is worth.

use glam::Vec4;
use rayon::prelude::*;

use super::tuning::{FEWEST_PIXELS, LEAST_PRICE, LEAST_SAMPLES, MOST_TILES, SHARE_POWER, VISIT};
use crate::bsdf::Rgb;
use crate::render::picture::DARK;

/// Weighted sums over the visits to one tile.
#[derive(Clone, Copy, Default)]
pub(super) struct Visits {
    mean: Rgb,
    /// The variance of one sample, in effect.
    variance: Rgb,
    cost: f32,
    weight: f32,
}

impl Visits {
    /// One visit. Samples that are not finite are reported when the image meets them.
    pub fn of(samples: &[Rgb], cost: f32) -> Self {
        let (first, second) = samples.split_at(VISIT / 2);
        let (first, second): (Rgb, Rgb) = (first.iter().sum(), second.iter().sum());
        let mean = (first + second) / VISIT as f32;
        let independent =
            samples.iter().map(|&sample| (sample - mean) * (sample - mean)).sum::<Rgb>() / (VISIT - 1) as f32;
        // The halves show what stratification leaves, but with one degree of freedom.
        let stratified = (first - second) * (first - second) / VISIT as f32;
        let variance = independent.lerp(stratified, 0.7);
        if variance.is_finite() {
            Self { mean, variance, cost: cost / VISIT as f32, weight: 1.0 }
        } else {
            Self::default()
        }
    }

    /// Of one visit, the mean work of a path.
    pub fn cost(&self) -> f32 {
        self.cost
    }
}

/// What the survey concludes of one tile.
#[derive(Clone, Copy)]
pub(super) struct TileEstimate {
    /// The factor from throughput to the importance that sets rates, at an even share of the paths.
    pub importance: Rgb,
    /// Its share of the paths, about 1.
    pub share: f32,
    /// The work of one of them.
    pub cost: f32,
}

/// How pixels are grouped in tiles.
#[derive(Clone, Copy)]
pub(super) struct Tiles {
    image: [usize; 2],
    side: usize,
    size: [usize; 2],
}

impl Tiles {
    pub fn new(image: [usize; 2]) -> Self {
        let side = ((image[0] * image[1]) as f64 / MOST_TILES as f64).sqrt().ceil() as usize;
        let side = side.max(if image[0] * image[1] < FEWEST_PIXELS { 1 } else { 2 });
        Self { image, side, size: image.map(|length| length.div_ceil(side)) }
    }

    pub fn count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// The fewest paths of an image that is worth a sweep.
    pub fn least_budget(&self) -> f64 {
        (self.count() * self.side.pow(2).min(4) * LEAST_SAMPLES) as f64
    }

    pub fn of_pixel(&self, pixel: usize) -> usize {
        pixel / self.image[0] / self.side * self.size[0] + pixel % self.image[0] / self.side
    }

    /// One of a tile's pixels, chosen by random `bits`.
    pub fn pixel(&self, tile: usize, bits: u64) -> usize {
        let along = |axis: usize, place: usize, bits: u32| {
            place * self.side + bits as usize % self.side.min(self.image[axis] - place * self.side)
        };
        along(1, tile / self.size[0], (bits >> 32) as u32) * self.image[0] + along(0, tile % self.size[0], bits as u32)
    }

    /// The mean over the square of this radius around each tile.
    fn blur(&self, values: &[Vec4], radius: usize) -> Vec<Vec4> {
        let along = |values: &[Vec4], stride: usize, length: usize| -> Vec<Vec4> {
            let mean = |tile: usize| {
                let place = tile / stride % length;
                let (before, after) = (radius.min(place), radius.min(length - 1 - place));
                values[tile - before * stride..=tile + after * stride].iter().step_by(stride).sum::<Vec4>()
                    / (before + after + 1) as f32
            };
            (0..values.len()).into_par_iter().with_min_len(2048).map(mean).collect()
        };
        along(&along(values, 1, self.size[0]), self.size[0], self.size[1])
    }
}

pub(super) struct Survey {
    pub tiles: Tiles,
    visits: Vec<Visits>,
}

impl Survey {
    pub fn new(tiles: Tiles) -> Self {
        Self { tiles, visits: vec![Visits::default(); tiles.count()] }
    }

    /// Later sweeps count for more, since they are drawn more like the image will be.
    pub fn add(&mut self, tile: usize, visit: Visits, sweep: usize) {
        let (sums, weight) = (&mut self.visits[tile], visit.weight * (sweep as f32 + 0.5).powf(1.5));
        sums.mean += visit.mean * weight;
        sums.variance += visit.variance * weight;
        sums.cost += visit.cost * weight;
        sums.weight += weight;
    }

    /// Each tile's estimate, and the mean relative variance of one sample.
    pub fn conclude(&self, sweeps: f32) -> (Vec<TileEstimate>, f32) {
        let per_visit = |sum: Rgb, visits: &Visits| sum / visits.weight.max(1e-6);
        let means: Vec<Vec4> = self.visits.iter().map(|visits| per_visit(visits.mean, visits).extend(0.0)).collect();
        let around = self.tiles.blur(&means, 2);
        let (mut scales, mut figures) = (Vec::new(), Vec::new());
        for ((visits, own), around) in self.visits.iter().zip(means).zip(around) {
            // The neighbours say more of the brightness than a few samples do, unless these contradict them.
            let (variance, own) = (per_visit(visits.variance, visits), Rgb::from_vec4(own));
            let doubt = (variance / (VISIT as f32 * sweeps)).sqrt() * 2.5 + 0.1 * own.abs();
            let brightness = Rgb::from_vec4(around).max(own - doubt).min(own + doubt);
            let scale = (brightness * brightness + DARK).recip();
            scales.push(scale.sqrt());
            figures.push(Vec4::new(
                variance.dot(scale) / 3.0,
                (visits.cost / visits.weight.max(1e-6)).max(1.0),
                0.0,
                0.0,
            ));
        }
        let relative_variance = figures.iter().map(|figure| f64::from(figure.x)).sum::<f64>() / figures.len() as f64;
        let (near, far) = (self.tiles.blur(&figures, 1), self.tiles.blur(&figures, 4));

        let variance = |tile: usize| 0.3 * figures[tile].x + 0.4 * near[tile].x + 0.3 * far[tile].x;
        // The image's error for a unit of cost is the price against which every draw is weighed.
        let (work, cost) = (0..near.len()).fold((0.0, 0.0), |(work, cost), tile| {
            (work + f64::from(variance(tile) * near[tile].y).sqrt(), cost + f64::from(near[tile].y))
        });
        let price = ((work / cost) as f32).max(LEAST_PRICE);

        let estimate = |tile: usize| TileEstimate {
            importance: scales[tile] / price,
            cost: near[tile].y,
            share: (variance(tile) / near[tile].y / (price * price) + 0.02).powf(SHARE_POWER),
        };
        ((0..figures.len()).map(estimate).collect(), relative_variance as f32)
    }
}
