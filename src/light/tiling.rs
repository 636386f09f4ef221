//! How the directions of an environment map are drawn: a region, a tile of it, and a cell of that.
//!
//! Regions are weighed by their cosines at the receiver. Regions and tiles lie along a Hilbert curve, so that evenly spaced
//! numbers, which a lattice has in each coordinate, give compact parts of equal power. Within a tile, the density follows
//! the map's own bilinear interpolation wherever that matters.

use glam::{Vec3A, Vec4};
use rayon::prelude::*;

use super::distribution::Distribution1d;
use super::tree::SPENT;
use crate::simd::{BELOW_ONE, Floats, Mask, Real, Simd, Uints, Vectors};

/// The rows of tiles, and their columns.
const SIDE: usize = 64;
const TILES: usize = SIDE * SIDE;
const REGIONS: usize = 16;
/// The least of its power that a region counts for, whichever way the receiver faces.
const LEAST_COSINE: f32 = 0.02;
/// How much the scatter of its directions adds to the cosine of their mean.
const SPREAD: f32 = 0.3;
/// Tiles are drawn evenly, which keeps the tables in the cache, while that adds no more than this to the relative variance
/// of a light sample. No more than this many cells have their own weights.
const MOST_LOSS: f32 = 0.002;
const MOST_CELLS: usize = 1 << 22;

/// Positions are counted in cells.
#[derive(Debug)]
pub(super) struct Tiling {
    /// The cells of the map, and of one tile. Tiles at the edges may have fewer.
    size: [usize; 2],
    tile: [usize; 2],
    /// Each one's power times its mean direction, and its power; then what its spread adds to the cosine.
    regions: [(Vec4, f32); REGIONS],
    /// The tiles in their order along the curve, by region.
    curve: Vec<u16>,
    tiles: Distribution1d,
    /// The cells of the uneven tiles.
    cells: Distribution1d,
    /// For each tile: its region, its row of `cells` or else -1, and the density in it for a unit of weight.
    entries: Vec<[f32; 3]>,
}

/// Cells that have been drawn, and numbers for the place in each.
pub(super) struct Drawn<S: Simd> {
    pub cell: [Uints<S>; 2],
    square: [Floats<S>; 2],
    uneven: Mask<S>,
    density: Floats<S>,
}

impl Tiling {
    /// Takes the weight of each corner of a cell, and the direction and the solid angle of a cell at a position. Also
    /// returns the integral of the weights.
    pub fn new(
        size: [usize; 2],
        weight: impl Fn([usize; 2]) -> f32 + Sync,
        cell_at: impl Fn([f32; 2]) -> (Vec3A, f32),
    ) -> (Self, f32) {
        let tile = size.map(|side| side.div_ceil(SIDE));
        let spans = |index: usize| {
            let first = [index % SIDE * tile[0], index / SIDE * tile[1]];
            [0, 1].map(|axis| first[axis]..(first[axis] + tile[axis]).min(size[axis]))
        };
        // The number of cells, the mean weight, and what drawing them evenly adds to the second moment.
        let summary = |index: usize| {
            let ([across, down], mut sums) = (spans(index), [0.0; 2]);
            if across.is_empty() || down.is_empty() {
                return [0.0; 3];
            }
            let part =
                |at: usize, span: &std::ops::Range<usize>| if at == span.start || at == span.end { 0.5 } else { 1.0 };
            for y in down.start..=down.end {
                for x in across.start..=across.end {
                    let (part, weight) = (part(x, &across) * part(y, &down), f64::from(weight([x, y])));
                    sums = [sums[0] + part * weight, sums[1] + part * weight * weight];
                }
            }
            let count = (across.len() * down.len()) as f64;
            [count, sums[0] / count, sums[1] * count / (sums[0] * sums[0]).max(f64::MIN_POSITIVE) - 1.0]
                .map(|x| x as f32)
        };
        let summaries: Vec<[f32; 3]> = (0..TILES).into_par_iter().map(summary).collect();
        let flux = |(index, &[count, mean, _]): (usize, &[f32; 3])| {
            let (direction, solid_angle) = cell_at(spans(index).map(|span| (span.start + span.end) as f32 / 2.0));
            direction.extend(1.0) * (count * mean * solid_angle)
        };
        let fluxes: Vec<Vec4> = summaries.iter().enumerate().map(flux).collect();

        let (curve, each) = ((0..TILES).map(hilbert).collect::<Vec<_>>(), TILES / REGIONS);
        let along = |region: usize, step: usize| usize::from(curve[region * each + step]);
        let (tiles, powers) = Distribution1d::new(REGIONS, each, |region, step| fluxes[along(region, step)].w);
        let total: f32 = powers.iter().sum();
        let regions = std::array::from_fn(|region| {
            let flux = (0..each).map(|step| fluxes[along(region, step)]).sum::<Vec4>() / total.max(f32::MIN_POSITIVE);
            (flux, SPREAD * (flux.w * flux.w - flux.truncate().length_squared()).max(0.0).sqrt())
        });

        let losses = fluxes.iter().zip(&summaries).map(|(flux, [.., loss])| flux.w * loss.max(0.0));
        let uneven = costliest(losses.collect(), MOST_LOSS * total, MOST_CELLS / (tile[0] * tile[1]));
        let of_cell = |row: usize, cell: usize| {
            let [across, down] = spans(uneven[row]);
            let (x, y) = (across.start + cell % tile[0], down.start + cell / tile[0]);
            let corners = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]];
            if x < across.end && y < down.end { corners.into_iter().map(&weight).sum() } else { 0.0 }
        };
        let cells = Distribution1d::new(uneven.len(), tile[0] * tile[1], of_cell).0;

        let mut entries = vec![[0.0; 3]; TILES];
        for (place, &index) in curve.iter().enumerate() {
            let (index, region) = (usize::from(index), place / each);
            let share = fluxes[index].w / (powers[region] * summaries[index][0]).max(f32::MIN_POSITIVE);
            entries[index] = [region as f32, -1.0, share];
        }
        for (row, &index) in uneven.iter().enumerate() {
            let [region, _, share] = entries[index];
            entries[index] = [region, row as f32, share / summaries[index][1]];
        }
        (Self { size, tile, regions, curve, tiles, cells, entries }, total)
    }

    /// About the irradiance from each region, and their sum. A `normal` of zero faces all.
    #[inline(always)]
    fn weigh<S: Simd>(&self, normal: Vectors<S>) -> ([Floats<S>; REGIONS], Floats<S>) {
        let (open, mut total) = (1.0 - normal.length_squared(), normal.x.constant(f32::MIN_POSITIVE));
        let mut weights = [total; REGIONS];
        for (weight, (flux, spread)) in weights.iter_mut().zip(&self.regions) {
            let facing = normal.x.mul_add(flux.x, normal.y.mul_add(flux.y, normal.z.mul_add(flux.z, *spread)));
            *weight = open.mul_add(flux.w, facing).max(LEAST_COSINE * flux.w);
            total = total + *weight;
        }
        (weights, total)
    }

    #[inline(always)]
    pub fn sample<S: Simd>(&self, normal: Vectors<S>, [mut u, mut v]: [Floats<S>; 2], active: Mask<S>) -> Drawn<S> {
        let (weights, total) = self.weigh(normal);
        let (region, probability) = u.pick(&weights, total);
        let spent = probability.below(SPENT * (TILES / REGIONS) as f32 / 4.0);
        u = spent.select((u.to_bits().hashed() ^ v.to_bits()).hashed().to_unit(), u);
        let (step, _) = self.tiles.sample(region, &mut u, active);
        let tile = (region * (TILES / REGIONS) as u32 + step).look_up(&self.curve);
        let [_, row, share] = tile.fetch(active, |tile| self.entries[tile as usize]);

        let ([width, height], uneven) = (self.tile.map(|side| side as f32), active & !row.below(0.0));
        let (left, top) = ((tile & (SIDE - 1) as u32).to_floats() * width, (tile >> SIDE.ilog2()).to_floats() * height);
        let within = [v * (self.size[0] as f32 - left).min(width), u * (self.size[1] as f32 - top).min(height)];
        let [mut x, mut y] = [within[0].floor(), within[1].floor()];
        let mut square = [within[0] - x, within[1] - y];
        if uneven.any() {
            let cell = self.cells.sample(uneven.select(row, 0.0).to_uints(), &mut v, uneven).0.to_floats();
            y = uneven.select(((cell + 0.5) * width.recip()).floor(), y);
            (x, square) =
                (uneven.select(cell - y * width, x), [uneven.select(v, square[0]), uneven.select(u, square[1])]);
        }
        let cell =
            [(left + x).to_uints().min(self.size[0] as u32 - 1), (top + y).to_uints().min(self.size[1] as u32 - 1)];
        Drawn { cell, square, uneven, density: probability * share }
    }

    /// The density of [`Tiling::sample`] at a place in a cell whose corners have these weights.
    #[inline(always)]
    pub fn pdf<S: Simd>(
        &self,
        normal: Vectors<S>,
        [x, y]: [Uints<S>; 2],
        weight: Floats<S>,
        active: Mask<S>,
    ) -> Floats<S> {
        let column = ((x.to_floats() + 0.5) * (self.tile[0] as f32).recip()).to_uints();
        let band = ((y.to_floats() + 0.5) * (self.tile[1] as f32).recip()).to_uints();
        let [region, row, share] = (band * SIDE as u32 + column).fetch(active, |tile| self.entries[tile as usize]);
        let (weights, total) = self.weigh(normal);
        let mut own = weights[0];
        for (index, &weight) in weights.iter().enumerate() {
            own = region.is(index as f32).select(weight, own);
        }
        own / total * share * (!row.below(0.0)).select(weight, 1.0)
    }
}

impl<S: Simd> Drawn<S> {
    /// The place in each cell and its density, given the weights of the corners row by row.
    #[inline(always)]
    pub fn place(&self, weights: [Floats<S>; 4]) -> ([Floats<S>; 2], Floats<S>) {
        let [a, b, c, d] = weights;
        let [a, b, c, d] = [
            self.uneven.select(a, 1.0),
            self.uneven.select(b, 1.0),
            self.uneven.select(c, 1.0),
            self.uneven.select(d, 1.0),
        ];
        let down = linear(self.square[1], a + b, c + d);
        let (left, right) = (a.lerp(c, down), b.lerp(d, down));
        let across = linear(self.square[0], left, right);
        ([across, down], self.density * left.lerp(right, across))
    }
}

/// A point of [0, 1) whose density runs linearly from `start` to `end`.
#[inline(always)]
fn linear<S: Simd>(u: Floats<S>, start: Floats<S>, end: Floats<S>) -> Floats<S> {
    let share = start / (start + end).max(f32::MIN_POSITIVE);
    (u / (share + share.squared().lerp((1.0 - share).squared(), u).max(1e-30).sqrt())).min(BELOW_ONE)
}

/// The places of the greatest losses, up to `most` of them, so that the others sum to no more than `allowed`.
fn costliest(losses: Vec<f32>, allowed: f32, most: usize) -> Vec<usize> {
    let (mut places, mut sum): (Vec<usize>, _) = ((0..losses.len()).collect(), 0.0);
    places.sort_by(|&a, &b| losses[a].total_cmp(&losses[b]));
    places.retain(|&place| {
        sum += losses[place];
        sum > allowed
    });
    places.split_off(places.len().saturating_sub(most))
}

/// The tile at a step of the Hilbert curve, counted along the rows.
fn hilbert(step: usize) -> u16 {
    let (mut x, mut y) = (0, 0);
    for level in 0..SIDE.ilog2() {
        let side = 1 << level;
        (x, y) = match step >> (2 * level) & 3 {
            0 => (y, x),
            1 => (x, y + side),
            2 => (x + side, y + side),
            _ => (2 * side - 1 - y, side - 1 - x),
        };
    }
    (y * SIDE + x) as u16
}
