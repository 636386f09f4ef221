//! How bright, noisy and costly each part of the image is, and so how many paths it is worth.

use glam::Vec4;
use rayon::prelude::*;

use super::tuning::{
    FEWEST_PIXELS, LEAST_PRICE, LEAST_REUSE_GAIN, LEAST_SAMPLES, MOST_TILES, REUSE_GAIN, REUSE_PRIOR, SHARE_POWER,
    SHARED_PATHS, SQUARE, VISIT,
};
use crate::bsdf::Rgb;
use crate::mc::quantile;
use crate::render::picture::DARK;

/// A figure for a path by itself, and for one whose light is reused.
#[derive(Clone, Copy, Default)]
pub(super) struct Ways<T> {
    pub alone: T,
    pub reused: T,
}

impl<T> Ways<T> {
    fn zip<U, V>(self, other: Ways<U>, join: impl Fn(T, U) -> V) -> Ways<V> {
        Ways { alone: join(self.alone, other.alone), reused: join(self.reused, other.reused) }
    }

    fn map<V>(self, change: impl Fn(T) -> V) -> Ways<V> {
        Ways { alone: change(self.alone), reused: change(self.reused) }
    }
}

/// What a visit to a tile has found, or a weighted sum of several.
#[derive(Clone, Copy, Default)]
pub(super) struct Visit {
    mean: Rgb,
    /// The variance of one sample, in effect, and the work of one.
    variance: Ways<Rgb>,
    pub cost: Ways<f32>,
    weight: f32,
}

fn variance(samples: &[Rgb; VISIT]) -> Rgb {
    let (first, second) = samples.split_at(VISIT / 2);
    let (first, second): (Rgb, Rgb) = (first.iter().sum(), second.iter().sum());
    let mean = (first + second) / VISIT as f32;
    let independent = samples.iter().map(|&sample| (sample - mean) * (sample - mean)).sum::<Rgb>() / (VISIT - 1) as f32;
    // The halves show what stratification leaves, but with one degree of freedom.
    independent.lerp((first - second) * (first - second) / VISIT as f32, 0.7)
}

impl Visit {
    /// Takes the part of each sample that other pixels could use, and the work of all. Samples that are not finite are
    /// reported when the image meets them.
    pub fn new(samples: &[Rgb; VISIT], reusable: &[Rgb; VISIT], cost: Ways<f32>) -> Self {
        let rest = std::array::from_fn(|sample| samples[sample] - reusable[sample]);
        let variance = Ways { alone: variance(samples), reused: variance(&rest) + variance(reusable) / SHARED_PATHS };
        let (mean, cost) = (samples.iter().sum::<Rgb>() / VISIT as f32, cost.map(|cost| cost / VISIT as f32));
        if (variance.alone + variance.reused).is_finite() {
            Self { mean, variance, cost, weight: 1.0 }
        } else {
            Self::default()
        }
    }

    /// This sum, and another times a factor.
    fn plus(self, other: Self, factor: f32) -> Self {
        Self {
            mean: self.mean + other.mean * factor,
            variance: self.variance.zip(other.variance, |own, other| own + other * factor),
            cost: self.cost.zip(other.cost, |own, other| own + other * factor),
            weight: self.weight + other.weight * factor,
        }
    }
}

/// What the survey concludes of one tile.
#[derive(Clone, Copy)]
pub(super) struct TileEstimate {
    /// The factor from throughput to the importance that sets rates, at an even share of the paths.
    pub importance: Rgb,
    /// Its share of the paths, about 1, and the work of one of them.
    pub share: Ways<f32>,
    pub cost: Ways<f32>,
    /// Whether reuse pays.
    pub reuses: bool,
}

/// What it concludes of the image.
pub(super) struct Conclusion {
    pub estimates: Vec<TileEstimate>,
    /// The efficiency with reuse where that pays, over that without it.
    pub reuse_gain: f32,
    /// The mean for one sample.
    pub relative_variance: f32,
    /// The median of what the variances are relative to, summed over the colours.
    pub brightness: f32,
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

    /// The tile and the sweep of a visit.
    pub fn visit(&self, visit: usize) -> (usize, usize) {
        /// A prime, so that every batch is spread over the image.
        const STRIDE: u64 = 2_654_435_761;
        (((visit % self.count()) as u64 * STRIDE % self.count() as u64) as usize, visit / self.count())
    }

    /// The pixel that stands for the [`SQUARE`] around this one.
    pub fn leader(&self, pixel: usize) -> usize {
        let along = |place: usize, axis: usize| (place / SQUARE * SQUARE + SQUARE / 2).min(self.image[axis] - 1);
        along(pixel / self.image[0], 1) * self.image[0] + along(pixel % self.image[0], 0)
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
    visits: Vec<Visit>,
}

/// Relative variances and costs, side by side for blurring.
fn figures(variance: Ways<f32>, cost: Ways<f32>) -> Vec4 {
    Vec4::new(variance.alone, variance.reused, cost.alone, cost.reused)
}

fn variances(figures: Vec4) -> Ways<f32> {
    Ways { alone: figures.x, reused: figures.y }
}

fn costs(figures: Vec4) -> Ways<f32> {
    Ways { alone: figures.z, reused: figures.w }
}

impl Survey {
    pub fn new(tiles: Tiles) -> Self {
        Self { tiles, visits: vec![Visit::default(); tiles.count()] }
    }

    /// Later sweeps count for more, since they are drawn more like the image will be.
    pub fn add(&mut self, tile: usize, visit: Visit, sweep: usize) {
        self.visits[tile] = self.visits[tile].plus(visit, (sweep as f32 + 0.5).powf(1.5));
    }

    pub fn conclude(&self, sweeps: f32, light_variance: f32) -> Conclusion {
        let tiles = || (0..self.visits.len()).into_par_iter().with_min_len(1024);
        let mean = |tile: usize| Visit::default().plus(self.visits[tile], self.visits[tile].weight.max(1e-6).recip());
        let around = self.tiles.blur(&tiles().map(|tile| mean(tile).mean.extend(0.0)).collect::<Vec<_>>(), 2);
        let relative = |tile: usize| {
            // The neighbours say more of the brightness than a few samples do, unless these contradict them.
            let Visit { mean: own, variance, cost, .. } = mean(tile);
            let doubt = (variance.alone / (VISIT as f32 * sweeps)).sqrt() * 2.5 + 0.1 * own.abs();
            let brightness = Rgb::from_vec4(around[tile]).max(own - doubt).min(own + doubt);
            let scale = (brightness * brightness + DARK).recip();
            (scale.sqrt(), figures(variance.map(|variance| variance.dot(scale) / 3.0), cost.map(|cost| cost.max(1.0))))
        };
        let (scales, own): (Vec<Rgb>, Vec<Vec4>) = tiles().map(relative).unzip();
        let (near, far) = (self.tiles.blur(&own, 1), self.tiles.blur(&own, 4));

        let variance = |tile: usize| variances(0.3 * own[tile] + 0.4 * near[tile] + 0.3 * far[tile]);
        // The image's error for a unit of cost is the price against which every draw is weighed.
        let work_of = |tile: usize| f64::from((variance(tile).alone * costs(near[tile]).alone).sqrt());
        let work: f64 = (0..own.len()).map(work_of).sum();
        let cost: f64 = near.iter().map(|&near| f64::from(costs(near).alone)).sum();
        let price = ((work / cost) as f32).max(LEAST_PRICE);

        // A firefly or two must not speak for the whole image.
        let most = quantile(own.iter().map(|&own| variances(own).alone), 0.995);
        let typical = own.iter().map(|own| own.min(Vec4::splat(most))).sum::<Vec4>() / own.len() as f32;
        let reuse_gain = |tile: usize| {
            let (noise, work) = (variances(far[tile].lerp(typical, REUSE_PRIOR)), costs(far[tile]));
            // Sharing would only spoil an image that has next to no noise.
            let left = noise.reused + light_variance + LEAST_PRICE * LEAST_PRICE;
            let gain = (1.0 + REUSE_GAIN * (noise.alone - noise.reused) / left) * work.alone / work.reused;
            (gain > LEAST_REUSE_GAIN).then_some(gain)
        };
        let gains: Vec<Option<f32>> = tiles().map(reuse_gain).collect();
        let reused_work: f64 =
            (0..).zip(&gains).map(|(tile, gain)| work_of(tile) / f64::from(gain.unwrap_or(1.0).sqrt())).sum();
        let estimate = |tile: usize| {
            let share = |variance: f32, cost: f32| (variance / cost / (price * price) + 0.02).powf(SHARE_POWER);
            let cost = costs(near[tile]);
            TileEstimate {
                importance: scales[tile] / price,
                share: variance(tile).zip(cost, share),
                cost,
                reuses: gains[tile].is_some(),
            }
        };
        Conclusion {
            estimates: tiles().map(estimate).collect(),
            reuse_gain: (work / reused_work.max(f64::MIN_POSITIVE)).powi(2) as f32,
            relative_variance: (own.iter().map(|&own| f64::from(variances(own).alone)).sum::<f64>() / own.len() as f64)
                as f32,
            brightness: quantile(scales.iter().map(|scale| scale.recip().element_sum()), 0.5),
        }
    }
}
