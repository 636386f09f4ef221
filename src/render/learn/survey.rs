//! How bright, noisy and costly each part of the image is, and so how many paths it is worth.

use glam::{Vec2, Vec4};
use rayon::prelude::*;

use super::tuning::{
    FEWEST_PIXELS, LEAST_PRICE, LEAST_REUSE_GAIN, LEAST_SAMPLES, MOST_TILES, REUSE_GAIN, REUSE_PRIOR, SHARE_POWER,
    SHARED_PATHS, SQUARE, VISIT,
};
use crate::bsdf::Rgb;
use crate::render::picture::DARK;

/// Weighted sums over the visits to one tile.
#[derive(Clone, Copy, Default)]
pub(super) struct Visits {
    mean: Rgb,
    /// The variance of one sample, in effect, and its cost: by itself, and where paths are reused.
    variance: [Rgb; 2],
    cost: Vec2,
    weight: f32,
}

/// What a visit has found.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    /// The part of each sample that other pixels could use.
    pub reusable: [Rgb; VISIT],
    /// The work of all its paths, and what reuse would add.
    pub cost: Vec2,
}

fn variance(samples: &[Rgb; VISIT]) -> Rgb {
    let (first, second) = samples.split_at(VISIT / 2);
    let (first, second): (Rgb, Rgb) = (first.iter().sum(), second.iter().sum());
    let mean = (first + second) / VISIT as f32;
    let independent = samples.iter().map(|&sample| (sample - mean) * (sample - mean)).sum::<Rgb>() / (VISIT - 1) as f32;
    // The halves show what stratification leaves, but with one degree of freedom.
    independent.lerp((first - second) * (first - second) / VISIT as f32, 0.7)
}

impl Visits {
    /// One visit. Samples that are not finite are reported when the image meets them.
    pub fn of(samples: &[Rgb; VISIT], Visit { reusable, cost }: &Visit) -> Self {
        let rest = std::array::from_fn(|sample| samples[sample] - reusable[sample]);
        let variance = [variance(samples), variance(&rest) + variance(reusable) / SHARED_PATHS];
        let (mean, cost) =
            (samples.iter().sum::<Rgb>() / VISIT as f32, Vec2::new(cost.x, cost.x + cost.y) / VISIT as f32);
        if (variance[0] + variance[1]).is_finite() {
            Self { mean, variance, cost, weight: 1.0 }
        } else {
            Self::default()
        }
    }

    /// Of one visit, the mean work of a path.
    pub fn cost(&self) -> f32 {
        self.cost.x
    }
}

/// What the survey concludes of one tile.
#[derive(Clone, Copy)]
pub(super) struct TileEstimate {
    /// The factor from throughput to the importance that sets rates, at an even share of the paths.
    pub importance: Rgb,
    /// Its share of the paths, about 1, and the work of one of them: by themselves, and where they are reused.
    pub share: [f32; 2],
    pub cost: [f32; 2],
    /// Whether reuse pays.
    pub reuses: bool,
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
        sums.variance = [0, 1].map(|way| sums.variance[way] + visit.variance[way] * weight);
        sums.cost += visit.cost * weight;
        sums.weight += weight;
    }

    /// Each tile's estimate, the mean relative variance of one sample, and what reuse promises for the whole image.
    pub fn conclude(&self, sweeps: f32) -> (Vec<TileEstimate>, f32, f32) {
        let per_visit = |sum: Rgb, visits: &Visits| sum / visits.weight.max(1e-6);
        let means: Vec<Vec4> = self.visits.iter().map(|visits| per_visit(visits.mean, visits).extend(0.0)).collect();
        let around = self.tiles.blur(&means, 2);
        let (mut scales, mut figures) = (Vec::new(), Vec::new());
        for ((visits, own), around) in self.visits.iter().zip(means).zip(around) {
            // The neighbours say more of the brightness than a few samples do, unless these contradict them.
            let (variance, own) = (per_visit(visits.variance[0], visits), Rgb::from_vec4(own));
            let doubt = (variance / (VISIT as f32 * sweeps)).sqrt() * 2.5 + 0.1 * own.abs();
            let brightness = Rgb::from_vec4(around).max(own - doubt).min(own + doubt);
            let scale = (brightness * brightness + DARK).recip();
            scales.push(scale.sqrt());
            // The variance and the cost, and then the same with reuse.
            let (cost, reusing) =
                ((visits.cost / visits.weight.max(1e-6)).max(Vec2::ONE), per_visit(visits.variance[1], visits));
            figures.push(Vec4::new(variance.dot(scale) / 3.0, cost.x, reusing.dot(scale) / 3.0, cost.y));
        }
        let relative_variance = figures.iter().map(|figure| f64::from(figure.x)).sum::<f64>() / figures.len() as f64;
        let (near, far) = (self.tiles.blur(&figures, 1), self.tiles.blur(&figures, 4));

        let variances = |tile: usize| 0.3 * figures[tile] + 0.4 * near[tile] + 0.3 * far[tile];
        let variance = |tile: usize| variances(tile).x;
        // The image's error for a unit of cost is the price against which every draw is weighed.
        let (work, cost) = (0..near.len()).fold((0.0, 0.0), |(work, cost), tile| {
            (work + f64::from(variance(tile) * near[tile].y).sqrt(), cost + f64::from(near[tile].y))
        });
        let price = ((work / cost) as f32).max(LEAST_PRICE);

        let share = |variance: f32, cost: f32| (variance / cost / (price * price) + 0.02).powf(SHARE_POWER);
        let mut noises: Vec<f32> = figures.iter().map(|figure| figure.x).collect();
        let most = *noises.select_nth_unstable_by(figures.len() * 199 / 200, f32::total_cmp).1;
        // A firefly or two must not speak for the whole image.
        let typical = figures.iter().map(|figure| figure.min(Vec4::splat(most))).sum::<Vec4>() / figures.len() as f32;
        let reuse_gain = |own: Vec4| {
            let noise = own.lerp(typical, REUSE_PRIOR);
            (1.0 + REUSE_GAIN * (noise.x / noise.z - 1.0)) * own.y / own.w
        };
        let estimate = |tile: usize| TileEstimate {
            importance: scales[tile] / price,
            cost: [near[tile].y, near[tile].w],
            share: [share(variance(tile), near[tile].y), share(variances(tile).z, near[tile].w)],
            reuses: reuse_gain(far[tile]) > LEAST_REUSE_GAIN,
        };
        ((0..figures.len()).map(estimate).collect(), relative_variance as f32, reuse_gain(typical))
    }
}
