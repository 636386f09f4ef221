//! A latitude-longitude environment map, laid out and interpolated as in Mitsuba.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::Mat3A;
use rayon::prelude::*;

use super::LightSamples;
use crate::bsdf::Rgb;
use crate::geometry::sin_cos_turns;
use crate::io::Image;
use crate::simd::{BELOW_ONE, Floats, Mask, Simd, Uints, Vectors, outlined};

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
    fn sample(&self, u: f32) -> (u32, f32) {
        let step = self.0[1..self.0.len() - 1].partition_point(|&sum| sum <= u);
        (step as u32, ((u - self.0[step]) / self.probability(step)).min(BELOW_ONE))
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
    #[inline(never)]
    pub(super) fn eval<S: Simd>(&self, wi: &Vectors<S>, active: Mask<S>) -> (Vectors<S>, Floats<S>) {
        outlined!(active.simd(), {
            let (local, width) = (turn(&self.to_local, *wi), self.map.width as f32);
            let sin_theta = local.x.mul_add(local.x, local.z * local.z).sqrt();
            let x = local.x.atan2(-local.z) * (width / TAU) - 0.5;
            let x = x.below(0.0).select(x + width, x);
            let y = sin_theta.atan2(local.y) * (self.cells.len() as f32 / PI);
            let (column, band) = (x.to_uints().min(self.map.width as u32 - 1), y.to_uints().min(self.cells.len() as u32 - 1));
            self.at([(column, x - column.to_floats()), (band, y - band.to_floats())], sin_theta, active)
        })
    }

    /// For a column and a band, each with the place within it.
    #[inline(always)]
    fn at<S: Simd>(&self, cell: [(Uints<S>, Floats<S>); 2], sin_theta: Floats<S>, active: Mask<S>) -> (Vectors<S>, Floats<S>) {
        let ([(columns, across), (bands, down)], mut radiance) = (cell, Vectors::zero(active.simd()));
        let mut probability = radiance.x;
        for lane in active.lanes() {
            let (column, band) = (columns[lane] as usize, bands[lane] as usize);
            probability[lane] = self.bands.probability(band) * self.cells[band].probability(column);
            radiance.set(lane, bilinear(&self.map, (column, across[lane]), (band, down[lane])) * self.scale);
        }
        let cells = self.map.width as f32 * self.cells.len() as f32;
        (radiance, probability * (cells / (TAU * PI)) / sin_theta.max(1e-7))
    }

    #[inline(never)]
    pub(super) fn sample<S: Simd>(&self, &[mut down, mut across]: &[Floats<S>; 2], active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let (mut band, mut column) = (Uints::splat(active.simd(), 0), Uints::splat(active.simd(), 0));
            // Two short loops let the searches of several lanes overlap.
            for lane in active.lanes() {
                (band[lane], down[lane]) = self.bands.sample(down[lane]);
            }
            for lane in active.lanes() {
                (column[lane], across[lane]) = self.cells[band[lane] as usize].sample(across[lane]);
            }
            let (sin_theta, cos_theta) = sin_cos_turns((band.to_floats() + down) * (0.5 / self.cells.len() as f32));
            let turns = (column.to_floats() + across + 0.5) / self.map.width as f32;
            let (sin_phi, cos_phi) = sin_cos_turns(turns.above(1.0).select(turns - 1.0, turns));
            let wi = turn(&self.to_world, Vectors::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta));
            let (radiance, chance) = self.at([(column, across), (band, down)], sin_theta, active);
            LightSamples { wi, radiance, chance, ..LightSamples::failed(active.simd()) }
        })
    }
}

#[inline(always)]
fn turn<S: Simd>(matrix: &Mat3A, v: Vectors<S>) -> Vectors<S> {
    Vectors::new(v.dot(matrix.row(0)), v.dot(matrix.row(1)), v.dot(matrix.row(2)))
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
