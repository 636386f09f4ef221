//! How bright, noisy and costly each part of the image is, and so how many paths it is worth.

use glam::Vec4;
use rayon::prelude::*;

use crate::bsdf::Rgb;
use crate::render::picture::DARK;

/// The samples of one visit to a plot: one stratified set, in one pixel.
pub(super) const VISIT: usize = 8;
/// In larger images a plot is a square of pixels.
const MOST_PLOTS: usize = 1 << 17;
/// An image with next to no noise must not make every vertex worth splitting.
const LEAST_PRICE: f32 = 0.01;
/// Shares would go as the root of variance over cost, were those known exactly and the samples independent.
const SHARE_POWER: f32 = 0.45;

/// Weighted sums over the visits to one plot.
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
}

/// What the survey concludes of one plot.
#[derive(Clone, Copy)]
pub(super) struct Finding {
    /// The factor from throughput to the importance that sets rates, at an even share of the paths.
    pub importance: Rgb,
    /// Its share of the paths, about 1.
    pub share: f32,
    /// The work of one of them.
    pub cost: f32,
}

/// How pixels are grouped in plots.
#[derive(Clone, Copy)]
pub(super) struct Plots {
    image: [usize; 2],
    side: usize,
    size: [usize; 2],
}

impl Plots {
    pub fn new(image: [usize; 2]) -> Self {
        let side = ((image[0] * image[1]) as f64 / MOST_PLOTS as f64).sqrt().ceil() as usize;
        Self { image, side, size: image.map(|length| length.div_ceil(side)) }
    }

    pub fn count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn of_pixel(&self, pixel: usize) -> usize {
        pixel / self.image[0] / self.side * self.size[0] + pixel % self.image[0] / self.side
    }

    /// One of a plot's pixels, chosen by random `bits`.
    pub fn pixel(&self, plot: usize, bits: u64) -> usize {
        let along = |axis: usize, place: usize, bits: u32| {
            place * self.side + bits as usize % self.side.min(self.image[axis] - place * self.side)
        };
        along(1, plot / self.size[0], (bits >> 32) as u32) * self.image[0] + along(0, plot % self.size[0], bits as u32)
    }

    /// The mean over the square of this radius around each plot.
    fn blur(&self, values: &[Vec4], radius: usize) -> Vec<Vec4> {
        let along = |values: &[Vec4], stride: usize, length: usize| -> Vec<Vec4> {
            let mean = |plot: usize| {
                let place = plot / stride % length;
                let (before, after) = (radius.min(place), radius.min(length - 1 - place));
                values[plot - before * stride..=plot + after * stride].iter().step_by(stride).sum::<Vec4>()
                    / (before + after + 1) as f32
            };
            (0..values.len()).into_par_iter().with_min_len(2048).map(mean).collect()
        };
        along(&along(values, 1, self.size[0]), self.size[0], self.size[1])
    }
}

pub(super) struct Survey {
    pub plots: Plots,
    visits: Vec<Visits>,
}

impl Survey {
    pub fn new(plots: Plots) -> Self {
        Self { plots, visits: vec![Visits::default(); plots.count()] }
    }

    /// Later sweeps count for more, since they are drawn more like the image will be.
    pub fn add(&mut self, plot: usize, visit: Visits, sweep: usize) {
        let (sums, weight) = (&mut self.visits[plot], visit.weight * (sweep as f32 + 0.5).powf(1.5));
        sums.mean += visit.mean * weight;
        sums.variance += visit.variance * weight;
        sums.cost += visit.cost * weight;
        sums.weight += weight;
    }

    /// Each plot's finding, and the mean relative variance of one sample.
    pub fn conclude(&self, sweeps: f32) -> (Vec<Finding>, f32) {
        let per_visit = |sum: Rgb, visits: &Visits| sum / visits.weight.max(1e-6);
        let means: Vec<Vec4> = self.visits.iter().map(|visits| per_visit(visits.mean, visits).extend(0.0)).collect();
        let around = self.plots.blur(&means, 2);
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
        let (near, far) = (self.plots.blur(&figures, 1), self.plots.blur(&figures, 4));

        let variance = |plot: usize| 0.3 * figures[plot].x + 0.4 * near[plot].x + 0.3 * far[plot].x;
        // The image's error for a unit of cost is the price against which every draw is weighed.
        let (work, cost) = (0..near.len()).fold((0.0, 0.0), |(work, cost), plot| {
            (work + f64::from(variance(plot) * near[plot].y).sqrt(), cost + f64::from(near[plot].y))
        });
        let price = ((work / cost) as f32).max(LEAST_PRICE);

        let finding = |plot: usize| Finding {
            importance: scales[plot] / price,
            cost: near[plot].y,
            share: (variance(plot) / near[plot].y / (price * price) + 0.02).powf(SHARE_POWER),
        };
        ((0..figures.len()).map(finding).collect(), relative_variance as f32)
    }
}
