//! A latitude-longitude environment map, laid out and interpolated as in Mitsuba.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::Mat3A;
use rayon::prelude::*;

use super::LightSamples;
use super::steps::Steps;
use crate::bsdf::Rgb;
use crate::geometry::sin_cos_turns;
use crate::io::Image;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, outlined, prefetch};

/// The share of its radiance by which a texel below the mean is still sampled.
const DEFENSIVE_SHARE: f32 = 0.01;

/// Light from all around. Cells lie between four texel centres, and the first and last rows are at the poles.
#[derive(Debug)]
pub(crate) struct Environment {
    map: Arc<Image>,
    scale: Rgb,
    to_world: Mat3A,
    to_local: Mat3A,
    band_count: usize,
    bands: Steps,
    cells: Steps,
    /// Roughly the irradiance that sampling it is there to find.
    pub(super) irradiance: f32,
}

impl Environment {
    pub fn new(map: Arc<Image>, scale: Rgb, to_world: Mat3A) -> Self {
        let (width, bands) = (map.width, (map.height - 1).max(1));
        let brightness = |band: usize, column: usize| {
            let (upper, lower) = (band * width, (band + 1).min(map.height - 1) * width);
            let next = if column + 1 == width { 0 } else { column + 1 };
            let texels = [upper + column, upper + next, lower + column, lower + next].map(|texel| texel as u32);
            (bilinear(&map, texels, 0.5, 0.5) * scale).element_sum() / 3.0
        };
        let height = |band: usize| (band as f64 * std::f64::consts::PI / bands as f64).cos();
        let share = |band: usize| ((height(band) - height(band + 1)) / (2 * width) as f64) as f32;
        let band_mean = |band| (0..width).map(|column| brightness(band, column)).sum::<f32>() * share(band);
        let mean: f32 = (0..bands).into_par_iter().map(band_mean).collect::<Vec<_>>().iter().sum();
        // Scattered rays find the even part of the sky, so light samples go to the rest (Karlík et al. 2019).

        let compensated = |value: f32| (value - mean).max(value * DEFENSIVE_SHARE);
        let (cells, sums) = Steps::new(bands, width, |band, column| compensated(brightness(band, column)));
        let (band_count, (bands, total)) = (bands, Steps::new(1, bands, |_, band| sums[band] * share(band)));
        // Only the rotation counts.
        let to_world =
            Mat3A::from_cols(to_world.x_axis.normalize(), to_world.y_axis.normalize(), to_world.z_axis.normalize());
        Self { map, scale, to_world, to_local: to_world.inverse(), band_count, bands, cells, irradiance: PI * total[0] }
    }

    /// The radiance from `wi`, and the density with which [`Environment::sample`] draws that direction.
    #[inline(never)]
    pub(super) fn eval<S: Simd>(&self, wi: &Vectors<S>, active: Mask<S>) -> (Vectors<S>, Floats<S>) {
        outlined!(active.simd(), {
            let (local, width) = (turn(&self.to_local, *wi), self.map.width as f32);
            let sin_theta = local.x.mul_add(local.x, local.z * local.z).sqrt();
            let x = local.x.atan2(-local.z) * (width / TAU) - 0.5;
            let x = x.below(0.0).select(x + width, x);
            let y = sin_theta.atan2(local.y) * (self.band_count as f32 / PI);
            let (column, band) =
                (x.to_uints().min(self.map.width as u32 - 1), y.to_uints().min(self.band_count as u32 - 1));
            let [_, of_band] = self.bands.interval(Uints::splat(active.simd(), 0), band);
            let [_, of_cell] = self.cells.interval(band, column);
            let radiance = self.radiance([(column, x - column.to_floats()), (band, y - band.to_floats())], active);
            (radiance, self.density(of_band * of_cell, sin_theta))
        })
    }

    /// For a column and a band, each with the place within it.
    #[inline(always)]
    fn radiance<S: Simd>(
        &self,
        [(column, across), (band, down)]: [(Uints<S>, Floats<S>); 2],
        active: Mask<S>,
    ) -> Vectors<S> {
        let (width, mut radiance) = (self.map.width as u32, Vectors::zero(active.simd()));
        let (upper, lower) = (band * width, (band + 1).min(self.map.height as u32 - 1) * width);
        let next = (column + 1).below(width).select(column + 1, 0);
        let corners = [upper + column, upper + next, lower + column, lower + next];
        for lane in active.lanes() {
            for row in [&corners[0], &corners[2]] {
                prefetch::<S, 1>(active.simd(), self.map.pixels.as_ptr().wrapping_add(row[lane] as usize).cast());
            }
        }
        for lane in active.lanes() {
            let texels = [corners[0][lane], corners[1][lane], corners[2][lane], corners[3][lane]];
            radiance.set(lane, bilinear(&self.map, texels, across[lane], down[lane]) * self.scale);
        }
        radiance
    }

    /// Within a cell that has this probability.
    #[inline(always)]
    fn density<S: Simd>(&self, probability: Floats<S>, sin_theta: Floats<S>) -> Floats<S> {
        probability * (self.map.width as f32 * self.band_count as f32 / (TAU * PI)) / sin_theta.max(1e-7)
    }

    #[inline(never)]
    pub(super) fn sample<S: Simd>(&self, &[mut down, mut across]: &[Floats<S>; 2], active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let (band, of_band) = self.bands.sample(Uints::splat(active.simd(), 0), &mut down, active);
            let (column, of_cell) = self.cells.sample(band, &mut across, active);
            let (sin_theta, cos_theta) = sin_cos_turns((band.to_floats() + down) * (0.5 / self.band_count as f32));
            let turns = (column.to_floats() + across + 0.5) / self.map.width as f32;
            let (sin_phi, cos_phi) = sin_cos_turns(turns.above(1.0).select(turns - 1.0, turns));
            let wi = turn(&self.to_world, Vectors::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta));
            let (radiance, chance) =
                (self.radiance([(column, across), (band, down)], active), self.density(of_band * of_cell, sin_theta));
            LightSamples { wi, radiance, chance, ..LightSamples::failed(active.simd()) }
        })
    }
}

#[inline(always)]
fn turn<S: Simd>(matrix: &Mat3A, v: Vectors<S>) -> Vectors<S> {
    Vectors::new(v.dot(matrix.row(0)), v.dot(matrix.row(1)), v.dot(matrix.row(2)))
}

/// Lossy compression leaves some texels below zero, which no light is.
#[inline(always)]
fn bilinear(map: &Image, [a, b, c, d]: [u32; 4], across: f32, down: f32) -> Rgb {
    let texel = |place: u32| Rgb::from(map.pixels[place as usize]).max(Rgb::ZERO);
    texel(a).lerp(texel(b), across).lerp(texel(c).lerp(texel(d), across), down)
}
