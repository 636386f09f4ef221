//! A latitude-longitude environment map, laid out and interpolated as in Mitsuba.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Mat3A, Vec3A};
use rayon::prelude::*;

use super::angles::atan2;
use super::{Chance, LightSample};
use crate::bsdf::Rgb;
use crate::geometry::sin_cos_turns;
use crate::io::Image;
use crate::mc::Uniforms;

/// The share of its radiance by which a texel below the mean is still sampled.
const DEFENSIVE_SHARE: f32 = 0.1;

/// A piecewise-constant distribution over `0..len`, as its running sums.
#[derive(Debug)]
struct Steps(Vec<f32>);

impl Steps {
    /// Also returns the weights' sum.
    fn new(weights: impl Iterator<Item = f32>) -> (Self, f32) {
        let mut total = 0.0;
        let mut sums = vec![0.0];
        sums.extend(weights.map(|weight| {
            total += f64::from(weight);
            total
        }));
        (Self(sums.into_iter().map(|sum| (sum / total.max(f64::MIN_POSITIVE)) as f32).collect()), total as f32)
    }

    /// A step, and a place within it.
    #[inline]
    fn sample(&self, u: f32) -> (usize, f32) {
        let step = self.0[1..self.0.len() - 1].partition_point(|&sum| sum <= u);
        (step, ((u - self.0[step]) / self.probability(step)).min(Uniforms::BELOW_ONE))
    }

    #[inline]
    fn probability(&self, step: usize) -> f32 {
        self.0[step + 1] - self.0[step]
    }
}

/// Light from all around. Cells lie between four texel centres, and the first and last rows are at the poles.
#[derive(Debug)]
pub(crate) struct Environment {
    map: Arc<Image>,
    scale: Rgb,
    to_world: Mat3A,
    to_local: Mat3A,
    bands: Steps,
    cells: Vec<Steps>,
    /// Roughly the irradiance that sampling it is there to find.
    pub(super) irradiance: f32,
}

impl Environment {
    pub fn new(map: Arc<Image>, scale: Rgb, to_world: Mat3A) -> Self {
        let (width, bands) = (map.width, (map.height - 1).max(1));
        let brightness = |band, column| (bilinear(&map, (column, 0.5), (band, 0.5)) * scale).element_sum() / 3.0;
        let height = |band: usize| (band as f64 * std::f64::consts::PI / bands as f64).cos();
        let share = |band: usize| ((height(band) - height(band + 1)) / (2 * width) as f64) as f32;
        let band_mean = |band| (0..width).map(|column| brightness(band, column)).sum::<f32>() * share(band);
        let mean: f32 = (0..bands).into_par_iter().map(band_mean).collect::<Vec<_>>().iter().sum();
        // Scattered rays find the even part of the sky, so light samples go to the rest (Karlík et al. 2019).
        let compensated = |value: f32| (value - mean).max(value * DEFENSIVE_SHARE);
        let band_cells = |band| Steps::new((0..width).map(|column| compensated(brightness(band, column))));
        let (cells, sums): (Vec<_>, Vec<_>) = (0..bands).into_par_iter().map(band_cells).unzip();
        let (bands, total) = Steps::new(sums.iter().enumerate().map(|(band, sum)| sum * share(band)));
        // Only the rotation counts.
        let to_world =
            Mat3A::from_cols(to_world.x_axis.normalize(), to_world.y_axis.normalize(), to_world.z_axis.normalize());
        Self { map, scale, to_world, to_local: to_world.inverse(), bands, cells, irradiance: PI * total }
    }

    /// The radiance from `wi`, and the density with which [`Environment::sample`] draws that direction.
    #[inline]
    pub(super) fn eval(&self, wi: Vec3A) -> (Rgb, f32) {
        let local = self.to_local * wi;
        let sin_theta = (local.x * local.x + local.z * local.z).sqrt();
        let width = self.map.width as f32;
        let x = atan2(local.x, -local.z) * (width / TAU) - 0.5;
        let x = if x < 0.0 { x + width } else { x };
        let y = atan2(sin_theta, local.y) * (self.cells.len() as f32 / PI);
        let split = |place: f32, count: usize| {
            let cell = (place as u32 as usize).min(count - 1);
            (cell, place - cell as u32 as f32)
        };
        self.at(split(x, self.map.width), split(y, self.cells.len()), sin_theta)
    }

    #[inline]
    fn at(&self, column: (usize, f32), band: (usize, f32), sin_theta: f32) -> (Rgb, f32) {
        let probability = self.bands.probability(band.0) * self.cells[band.0].probability(column.0);
        let cells = self.map.width as f32 * self.cells.len() as f32;
        (bilinear(&self.map, column, band) * self.scale, probability * cells / (TAU * PI * sin_theta.max(1e-7)))
    }

    #[inline]
    pub(super) fn sample(&self, [u, v]: [f32; 2]) -> LightSample {
        let band = self.bands.sample(u);
        let column = self.cells[band.0].sample(v);
        let (sin_theta, cos_theta) = sin_cos_turns((band.0 as f32 + band.1) * 0.5 / self.cells.len() as f32);
        let turns = (column.0 as f32 + column.1 + 0.5) / self.map.width as f32;
        let (sin_phi, cos_phi) = sin_cos_turns(if turns > 1.0 { turns - 1.0 } else { turns });
        let wi = self.to_world * Vec3A::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta);
        let (radiance, pdf) = self.at(column, band, sin_theta);
        LightSample { wi, reach: f32::MAX, radiance, chance: Chance::Density(pdf) }
    }
}

/// Lossy compression leaves some texels below zero, which no light is.
#[inline]
fn bilinear(map: &Image, (column, across): (usize, f32), (row, down): (usize, f32)) -> Rgb {
    let next = if column + 1 == map.width { 0 } else { column + 1 };
    let along = |row: usize| {
        let [left, right] = [column, next].map(|x| Rgb::from(map.pixels[row * map.width + x]).max(Rgb::ZERO));
        left.lerp(right, across)
    };
    along(row).lerp(along((row + 1).min(map.height - 1)), down)
}
