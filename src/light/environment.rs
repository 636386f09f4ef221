//! A latitude-longitude environment map, laid out and interpolated as in Mitsuba.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Mat3A, Vec3A, Vec4};
use rayon::prelude::*;

use super::distribution::Distribution2d;
use super::sample::LightSamples;
use crate::bsdf::Rgb;
use crate::geometry::sin_cos_turns;
use crate::io::Image;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, outlined, prefetch};

/// The share of its radiance by which a texel below the mean is still sampled.
const DEFENSIVE_SHARE: f32 = 0.01;
/// A larger map is sampled in blocks of cells, so that its distribution takes little memory beside its texels.
const MOST_COLUMNS: usize = 2048;
/// So is a smooth one, down to this many, while that adds no more than this to the relative variance of a light sample.
const FEWEST_COLUMNS: usize = 128;
const MOST_LOSS: f64 = 0.03;

/// Light from all around. Cells lie between four texel centres, and the first and last rows are at the poles.
#[derive(Debug)]
pub(crate) struct Environment {
    map: Arc<Image>,
    scale: Rgb,
    /// The rows of the rotations.
    to_world: [Vec3A; 3],
    to_local: [Vec3A; 3],
    /// The rows of cells.
    bands: usize,
    distribution: Distribution2d,
    /// The share of the rows below which it is dark, with an edge that no texel could draw.
    horizon: f32,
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
        let shares: Vec<f32> = (0..bands).map(share).collect();
        // Texels lie on both poles, so the bands are mostly odd in number. Rounding up lets them be halved.
        let size =
            [width.min(MOST_COLUMNS), bands.next_multiple_of(if bands > 256 { 32 } else { 1 }).min(MOST_COLUMNS / 2)];
        let block = |block: usize| {
            let (x, y) = (block % size[0], block / size[0]);
            let cells = overlaps(y, size[1], bands).flat_map(|(band, down)| {
                overlaps(x, size[0], width).map(move |(column, across)| (band, column, down * across))
            });
            cells.map(|(band, column, part)| compensated(brightness(band, column)) * shares[band] * part).sum()
        };
        let (size, weights) = coarsened(size, (0..size[0] * size[1]).into_par_iter().map(block).collect());
        let (distribution, total) = Distribution2d::new(1, size, |_, [x, y]| weights[y * size[0] + x]);
        // Only the rotation counts.
        let to_world =
            Mat3A::from_cols(to_world.x_axis.normalize(), to_world.y_axis.normalize(), to_world.z_axis.normalize());
        Self {
            map,
            scale,
            to_world: [0, 1, 2].map(|row| to_world.row(row)),
            to_local: [0, 1, 2].map(|row| to_world.inverse().row(row)),
            bands,
            distribution,
            horizon: f32::INFINITY,
            irradiance: PI * total[0],
        }
    }

    /// Its upper half alone.
    pub fn above_horizon(self) -> Self {
        Self { horizon: 0.5, ..self }
    }

    /// The radiance from `wi`, and the density with which [`Environment::sample`] draws that direction.
    #[inline(never)]
    pub(super) fn eval<S: Simd>(&self, wi: &Vectors<S>, active: Mask<S>) -> (Vectors<S>, Floats<S>) {
        outlined!(active.simd(), {
            let local = wi.on_axes(self.to_local);
            let sin_theta = local.x.mul_add(local.x, local.z * local.z).sqrt();
            let x = local.x.atan2(-local.z) * (1.0 / TAU) - 0.5 / self.map.width as f32;
            let point = [x.below(0.0).select(x + 1.0, x), sin_theta.atan2(local.y) * (1.0 / PI)];
            let pdf = self.distribution.pdf(Uints::splat(active.simd(), 0), point, active);
            (self.radiance(point, active), per_solid_angle(pdf, sin_theta))
        })
    }

    /// At a point of the unit square, which the cells fill.
    #[inline(always)]
    fn radiance<S: Simd>(&self, [x, y]: [Floats<S>; 2], active: Mask<S>) -> Vectors<S> {
        let (width, mut radiance) = (self.map.width as u32, Vectors::zero(active.simd()));
        let active = active & !y.above(self.horizon);
        let (x, y) = (x * width as f32, y * self.bands as f32);
        let (column, band) = (x.to_uints().min(width - 1), y.to_uints().min(self.bands as u32 - 1));
        let (across, down) = (x - column.to_floats(), y - band.to_floats());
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

    #[inline(never)]
    pub(super) fn sample<S: Simd>(&self, square: &[Floats<S>; 2], active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let ([x, y], pdf) = self.distribution.sample(Uints::splat(active.simd(), 0), *square, active);
            let (sin_theta, cos_theta) = sin_cos_turns(y * 0.5);
            let turns = x + 0.5 / self.map.width as f32;
            let (sin_phi, cos_phi) = sin_cos_turns(turns.above(1.0).select(turns - 1.0, turns));
            let wi = Vectors::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta).on_axes(self.to_world);
            LightSamples::distant(wi, self.radiance([x, y], active), per_solid_angle(pdf, sin_theta))
        })
    }
}

/// Joins blocks in fours while that loses next to nothing, since a smooth sky's distribution then fits in the cache.
fn coarsened(mut size: [usize; 2], mut weights: Vec<f32>) -> ([usize; 2], Vec<f32>) {
    let mut loss = 0.0;
    while size[0] > FEWEST_COLUMNS && size.iter().all(|side| side % 2 == 0) {
        let half = size.map(|side| side / 2);
        let four = |block: usize| {
            let first = 2 * (block / half[0] * size[0] + block % half[0]);
            Vec4::from([0, 1, size[0], size[0] + 1].map(|step| weights[first + step]))
        };
        let joined: Vec<f32> = (0..half[0] * half[1]).into_par_iter().map(|block| four(block).element_sum()).collect();
        let second_moment =
            |(block, &sum): (usize, &f32)| f64::from(4.0 * four(block).dot(four(block) / sum.max(1e-30)));
        let total: f64 = joined.iter().copied().map(f64::from).sum();
        loss += joined.iter().enumerate().map(second_moment).sum::<f64>() / total.max(1e-30) - 1.0;
        if loss > MOST_LOSS {
            break;
        }
        (size, weights) = (half, joined);
    }
    (size, weights)
}

/// The cells that a block overlaps along one axis, each with the part of it that lies inside.
fn overlaps(block: usize, blocks: usize, cells: usize) -> impl Iterator<Item = (usize, f32)> {
    let (start, end) = (block * cells, (block + 1) * cells);
    let part = move |cell: usize| (end.min((cell + 1) * blocks) - start.max(cell * blocks)) as f32 / blocks as f32;
    (start / blocks..end.div_ceil(blocks)).map(move |cell| (cell, part(cell)))
}

/// From a density over the unit square.
#[inline(always)]
fn per_solid_angle<S: Simd>(pdf: Floats<S>, sin_theta: Floats<S>) -> Floats<S> {
    pdf * (1.0 / (TAU * PI)) / sin_theta.max(1e-7)
}

/// Lossy compression leaves some texels below zero, which no light is.
#[inline(always)]
fn bilinear(map: &Image, [a, b, c, d]: [u32; 4], across: f32, down: f32) -> Rgb {
    let texel = |place: u32| Rgb::from(map.pixels[place as usize]).max(Rgb::ZERO);
    texel(a).lerp(texel(b), across).lerp(texel(c).lerp(texel(d), across), down)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_smooth_sky_is_drawn_from_few_blocks_and_a_sun_from_all() {
        let smooth: Vec<f32> = (0..1024 * 512).map(|cell| 2.0 + (cell as f32 / 1e5).sin()).collect();
        let (size, weights) = coarsened([1024, 512], smooth.clone());
        let total = |weights: &[f32]| weights.iter().copied().map(f64::from).sum::<f64>();
        assert!(size == [128, 64] && (total(&weights) / total(&smooth) - 1.0).abs() < 1e-6);
        let mut sunny = smooth;
        sunny[5000] = 1e6;
        assert_eq!(coarsened([1024, 512], sunny).0, [1024, 512]);
    }
}
