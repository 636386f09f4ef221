//! A second look at which pixels are noisy, once there are enough samples to show what stratification leaves.
//!
//! Each pixel is judged by its neighbours' samples and never by its own. So its count stays independent of its values,
//! and the pilot's samples can stay in the image without biasing it.

use glam::FloatExt;
use rayon::prelude::*;

use super::error_bars::block_variance;
use super::film::Pixel;
use super::learn::{Learned, SQUARE};
use super::picture::DARK;

/// Fewer samples a pixel say no more than training did, and more are not needed.
const SAMPLES: [f64; 2] = [24.0, 128.0];
/// The part of a budget that it may take.
pub(super) const BUDGET_SHARE: f64 = 0.25;
/// How far a neighbour may be.
const REACH: usize = 3;
/// Noise is averaged in this power of the variance, which tames fireflies without ignoring them.
const POWER: f32 = 0.75;
/// Training's share still counts for this much, since it has seen the pixel itself.
const SURVEY_WEIGHT: f32 = 0.15;

/// Whether the pilot of a render that is to grow by the factor `growth` takes about as many samples as it has now.
pub(super) fn outlasts(spp: f64, growth: impl FnOnce() -> f64) -> bool {
    const ABOUT: f64 = 1.05;
    spp <= ABOUT * SAMPLES[1] && ABOUT * BUDGET_SHARE * growth() >= 1.0
}

pub(super) struct Pilot {
    /// The mean samples a pixel that it takes.
    pub spp: f64,
    /// For the pixels seen so far, the relative variance of one sample, in effect, to the [`POWER`].
    noise: Vec<f32>,
}

impl Pilot {
    /// For a render of about `spp` samples a pixel, unless that is too short, or the image too small.
    pub fn new(spp: f64, pixels: usize) -> Option<Self> {
        let spp = (spp * BUDGET_SHARE).min(SAMPLES[1]).floor();
        (Self::suffices(spp) && pixels >= 1024).then_some(Self { spp, noise: Vec::new() })
    }

    pub fn suffices(spp: f64) -> bool {
        spp >= SAMPLES[0]
    }

    /// How many pixels it has seen.
    pub fn seen(&self) -> usize {
        self.noise.len()
    }

    /// Takes in the next pixels.
    pub fn observe(&mut self, pixels: &[Pixel]) {
        self.noise.par_extend(pixels.par_iter().map(|pixel| {
            let mean = glam::DVec3::from_slice(&pixel.mean);
            let relative = (block_variance(pixel) / (mean * mean + f64::from(DARK))).element_sum();
            ((relative * pixel.count as f64) as f32).min(1e12).powf(POWER)
        }));
    }

    /// Each pixel's share of the paths, about 1. Some pixels have `shared` their samples with the rest of their squares.
    pub fn shares(&self, width: usize, learned: &Learned, shared: impl Fn(usize) -> bool + Sync) -> Vec<f32> {
        let share = |pixel| {
            self.deviation(pixel, width, if shared(pixel) { SQUARE } else { 1 })
                / learned.share_and_cost(pixel)[1].sqrt()
        };
        let mut shares: Vec<f32> = (0..self.noise.len()).into_par_iter().map(share).collect();
        let mean = (shares.iter().copied().map(f64::from).sum::<f64>() / shares.len() as f64).max(1e-30) as f32;
        (0..)
            .zip(&mut shares)
            .for_each(|(pixel, share)| *share = (*share / mean).lerp(learned.share_and_cost(pixel)[0], SURVEY_WEIGHT));
        shares
    }

    /// The standard deviation around the square of this side in which a pixel lies.
    fn deviation(&self, pixel: usize, width: usize, side: usize) -> f32 {
        let ([x, y], mut sum, mut total) = ([pixel % width, pixel / width].map(|place| place / side * side), 0.0, 0.0);
        let gap =
            |place: usize, start: usize| start.saturating_sub(place).max((place + 1).saturating_sub(start + side));
        for row in y.saturating_sub(REACH)..(self.noise.len() / width).min(y + side + REACH) {
            for column in x.saturating_sub(REACH)..width.min(x + side + REACH) {
                let weight = [0.0, 7.0, 1.0, 1.0][gap(row, y).max(gap(column, x))];
                (sum, total) = (sum + weight * self.noise[row * width + column], total + weight);
            }
        }
        f32::powf(sum / total, 0.5 / POWER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pixel_has_no_say_in_its_own_share_nor_in_that_of_those_that_share_its_paths() {
        let mut pilot = Pilot { spp: 32.0, noise: vec![1.0; 100] };
        pilot.noise[55] = 1e6;
        let [own, next, far] = [55, 54, 52].map(|pixel| pilot.deviation(pixel, 10, 1));
        assert!(own == 1.0 && next > far && far > 1.0);
        assert!([44, 55, 77].iter().all(|&pixel| pilot.deviation(pixel, 10, SQUARE) == 1.0));
        assert!(pilot.deviation(50, 10, SQUARE) > 1.0);
    }
}
