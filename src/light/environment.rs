//! A latitude-longitude environment map, laid out and interpolated as in Mitsuba.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Mat3A, Vec3A};
use rayon::prelude::*;

use super::sample::{LightSamples, Receivers};
use super::tiling::Tiling;
use crate::bsdf::Rgb;
use crate::geometry::sin_cos_turns;
use crate::io::Image;
use crate::simd::{Floats, Mask, Real, Simd, Uints, Vectors, outlined};

/// The share of its radiance by which a texel below the mean is still sampled.
const DEFENSIVE_SHARE: f32 = 0.01;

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
    /// Takes a texel to its brightness over the mean.
    relative: Rgb,
    tiling: Tiling,
    /// The share of the rows below which it is dark, with an edge that no texel could draw.
    horizon: f32,
    /// Roughly the irradiance that sampling it is there to find.
    pub(super) irradiance: f32,
}

impl Environment {
    pub fn new(map: Arc<Image>, scale: Rgb, to_world: Mat3A) -> Self {
        let (width, bands) = (map.width, (map.height - 1).max(1));
        // Only the rotation counts.
        let to_world =
            Mat3A::from_cols(to_world.x_axis.normalize(), to_world.y_axis.normalize(), to_world.z_axis.normalize());
        let cell_at = |[x, y]: [f32; 2]| {
            let (sin_phi, cos_phi) = (TAU * (x + 0.5) / width as f32).sin_cos();
            let (sin_theta, cos_theta) = (PI * y / bands as f32).sin_cos();
            let direction = to_world * Vec3A::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta);
            (direction, sin_theta.max(0.0) * (TAU * PI) / (width * bands) as f32)
        };
        let texel = |[x, y]: [usize; 2]| {
            Rgb::from(map.pixels[y.min(map.height - 1) * width + if x == width { 0 } else { x }]).max(Rgb::ZERO)
        };
        let row_sum = |y| (0..width).map(|x| texel([x, y])).sum::<Rgb>().dot(scale.abs()) / 3.0;
        let rows: Vec<f32> = (0..=bands).into_par_iter().map(row_sum).collect();
        let band_mean = |band: usize| (rows[band] + rows[band + 1]) * cell_at([0.0, band as f32 + 0.5]).1 / (4.0 * TAU);
        let mean = (0..bands).map(band_mean).sum::<f32>().max(1e-30);
        let relative = scale.abs() / (3.0 * mean);
        let (tiling, total) = Tiling::new([width, bands], |corner| compensated(texel(corner).dot(relative)), cell_at);
        Self {
            map,
            scale,
            to_world: [0, 1, 2].map(|row| to_world.row(row)),
            to_local: [0, 1, 2].map(|row| to_world.inverse().row(row)),
            bands,
            relative,
            tiling,
            horizon: f32::INFINITY,
            irradiance: total * mean / 4.0,
        }
    }

    /// Its upper half alone.
    pub fn above_horizon(self) -> Self {
        Self { horizon: 0.5, ..self }
    }

    /// The radiance from `wi`, and the density with which [`Environment::sample`] draws that direction.
    #[inline(never)]
    pub(super) fn eval<S: Simd>(
        &self,
        from: &Receivers<S>,
        wi: &Vectors<S>,
        active: Mask<S>,
    ) -> (Vectors<S>, Floats<S>) {
        outlined!(active.simd(), {
            let (local, [width, bands]) = (wi.on_axes(self.to_local), self.size());
            let sin_theta = local.x.mul_add(local.x, local.z * local.z).sqrt();
            let x = local.x.atan2(-local.z).mul_add(width / TAU, -0.5);
            let (x, y) = (x.below(0.0).select(x + width, x), sin_theta.atan2(local.y) * (bands / PI));
            let cell = [x.to_uints().min(width as u32 - 1), y.to_uints().min(bands as u32 - 1)];
            let [across, down] = [(x - cell[0].to_floats()).min(1.0), (y - cell[1].to_floats()).min(1.0)];
            let (texels, [a, b, c, d]) = self.corners(cell, active);
            let pdf = self.tiling.pdf(from.normal, cell, a.lerp(b, across).lerp(c.lerp(d, across), down), active);
            (self.radiance(&texels, [across, down], y), self.per_solid_angle(pdf, sin_theta))
        })
    }

    #[inline(never)]
    pub(super) fn sample<S: Simd>(
        &self,
        from: &Receivers<S>,
        square: &[Floats<S>; 2],
        active: Mask<S>,
    ) -> LightSamples<S> {
        outlined!(active.simd(), {
            let (drawn, [width, bands]) = (self.tiling.sample(from.normal, *square, active), self.size());
            let (texels, weights) = self.corners(drawn.cell, active);
            let (place, pdf) = drawn.place(weights);
            let (x, y) = (drawn.cell[0].to_floats() + place[0], drawn.cell[1].to_floats() + place[1]);
            let (sin_theta, cos_theta) = sin_cos_turns(y * (0.5 / bands));
            let turns = (x + 0.5) * width.recip();
            let (sin_phi, cos_phi) = sin_cos_turns(turns.above(1.0).select(turns - 1.0, turns));
            let wi = Vectors::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta).on_axes(self.to_world);
            LightSamples::distant(wi, self.radiance(&texels, place, y), self.per_solid_angle(pdf, sin_theta))
        })
    }

    /// In cells.
    #[inline(always)]
    fn size(&self) -> [f32; 2] {
        [self.map.width as f32, self.bands as f32]
    }

    /// The texels around some cells, row by row, and the weights by which they are drawn.
    #[inline(always)]
    fn corners<S: Simd>(&self, [column, band]: [Uints<S>; 2], active: Mask<S>) -> ([Vectors<S>; 4], [Floats<S>; 4]) {
        let (Image { width, height, pixels }, zero) = (&*self.map, Vectors::zero(active.simd()));
        let (below, (columns, last)) = (if *height > 1 { *width } else { 0 }, (*width as u32, width - 1));
        // The top bit marks the last column, whose neighbour is the first.
        let places = (band * columns + column) | column.is(columns - 1).flag(1 << 31);
        let found: [_; 12] = places.fetch(active, |place| {
            let left = (place & !(1 << 31)) as usize;
            let right = if place >> 31 == 1 { left - last } else { left + 1 };
            bytemuck::cast([pixels[left], pixels[right], pixels[left + below], pixels[right + below]])
        });
        let (mut texels, mut weights) = ([zero; 4], [zero.x; 4]);
        for corner in 0..4 {
            // Lossy compression leaves some texels below zero, which no light is.
            texels[corner] = Vectors::at(&found, 3 * corner).max(zero);
            weights[corner] = compensated(texels[corner].dot(self.relative));
        }
        (texels, weights)
    }

    /// At a place between four texels, which lies `y` bands from the top.
    #[inline(always)]
    fn radiance<S: Simd>(
        &self,
        &[a, b, c, d]: &[Vectors<S>; 4],
        [across, down]: [Floats<S>; 2],
        y: Floats<S>,
    ) -> Vectors<S> {
        let (upper, lower) = ((b - a).mul_add(across, a), (d - c).mul_add(across, c));
        let radiance = (lower - upper).mul_add(down, upper).times(Vectors::splat(y.simd(), self.scale));
        (!y.above(self.horizon * self.bands as f32)).select(radiance, 0.0)
    }

    /// From a density over the cells.
    #[inline(always)]
    fn per_solid_angle<S: Simd>(&self, pdf: Floats<S>, sin_theta: Floats<S>) -> Floats<S> {
        pdf * ((self.map.width * self.bands) as f32 / (TAU * PI)) / sin_theta.max(1e-7)
    }
}

/// A texel's weight, from its brightness over the mean. Scattered rays find the even part of the sky, so light samples go
/// to the rest (Karlík et al. 2019).
#[inline(always)]
fn compensated<T: Real>(brightness: T) -> T {
    (brightness - brightness.constant(1.0)).at_least(brightness * brightness.constant(DEFENSIVE_SHARE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mc::{Moments, hash};
    use crate::simd::{LANES, Level, dispatch};

    /// Coloured noise, with a sun of a few texels.
    fn sunny([width, height]: [usize; 2]) -> Environment {
        let texel = |index: usize| {
            let (x, y) = (index % width, index / width);
            let gain = if x.abs_diff(width / 3) < 2 && y == height / 3 { (width * height) as f32 } else { 1.0 };
            [0, 1, 2].map(|channel| gain * ((hash(index as u64, channel) % 100) as f32 / 50.0).powi(3))
        };
        let map = Image { width, height, pixels: (0..width * height).map(texel).collect() };
        Environment::new(map.into(), Rgb::ONE, Mat3A::from_rotation_x(1.0))
    }

    /// For draws from numbers raised to the power `skew`: the radiance, the density as drawn, and that as evaluated.
    fn draws(sky: &Environment, normal: Vec3A, skew: f32) -> Vec<[f32; 3]> {
        let batch = |batch: usize| {
            dispatch!(Level::new(), simd => {
                let (all, mut square) = (Mask::splat(simd, true), [Floats::splat(simd, 0.0); 2]);
                for place in 0..2 * LANES {
                    let bits = hash(batch as u64, place as u64) >> 40;
                    square[place / LANES][place % LANES] = (bits as f32 / (1 << 24) as f32).powf(skew);
                }
                let from = Receivers::matte(Vectors::zero(simd), Vectors::splat(simd, normal));
                let drawn = sky.sample(&from, &square, all);
                let pdf = sky.eval(&from, &drawn.wi, all).1;
                std::array::from_fn::<_, LANES, _>(|lane| [drawn.radiance.get(lane).element_sum(), drawn.pdf[lane], pdf[lane]])
            })
        };
        (0..20_000).flat_map(batch).collect()
    }

    /// The integral of the bilinear map, row by row.
    fn power(sky: &Environment) -> f64 {
        let Image { width, height, pixels } = &*sky.map;
        let row = |y: usize| pixels[y.min(height - 1) * width..][..*width].as_flattened().iter().sum::<f32>();
        let steps = 16 * sky.bands;
        let strip = |step: usize| {
            let down = (step as f32 + 0.5) / 16.0;
            let sum = row(down as usize) * (1.0 - down.fract()) + row(down as usize + 1) * down.fract();
            f64::from(sum * (PI * down / sky.bands as f32).sin() * TAU * PI / (width * steps) as f32)
        };
        (0..steps).map(strip).sum()
    }

    /// The sizes give tiles of one cell, tiles that are cut short, and tiles that are empty.
    #[test]
    fn draws_have_the_density_that_rays_are_told_and_find_all_the_light_unless_skewed() {
        for size in [[2, 1], [7, 3], [64, 65], [333, 131], [1030, 70]] {
            let sky = sunny(size);
            let z = |draws: &[[f32; 3]]| {
                let found: Moments = draws.iter().map(|[radiance, pdf, _]| f64::from(radiance / pdf)).collect();
                (found.mean[0] - power(&sky)).abs() / (found.variance_of_mean()[0].sqrt() + 1e-3 * power(&sky))
            };
            for normal in [Vec3A::ZERO, Vec3A::new(0.6, 0.0, 0.8)] {
                let draws = draws(&sky, normal, 1.0);
                let differing = draws.iter().filter(|[_, drawn, told]| (drawn / told - 1.0).abs() > 0.02).count();
                assert!(differing < draws.len() / 200 && z(&draws) < 4.0, "{size:?}: {differing}, {}", z(&draws));
            }
            assert!(size[0] < 64 || z(&draws(&sky, Vec3A::ZERO, 3.0)) > 4.0, "{size:?}");
        }
    }

    #[test]
    fn draws_in_a_sun_follow_its_slopes() {
        let mut bright: Vec<f32> = draws(&sunny([333, 131]), Vec3A::ZERO, 1.0)
            .iter()
            .filter(|[radiance, ..]| *radiance > 1e3)
            .map(|[radiance, pdf, _]| radiance / pdf)
            .collect();
        bright.sort_by(f32::total_cmp);
        assert!(bright.len() > 100_000 && bright[bright.len() * 19 / 20] < 1.1 * bright[bright.len() / 20]);
    }
}
