//! How much light a rough coat reflects or lets through, by angle and roughness.

use super::microfacet::{Distribution, FacetSampling, Microfacets, Roughnesses};
use crate::simd::{Floats, LANES, Mask, Real, Simd, Uints, Vectors};

/// As many cosines as Mitsuba's table has, since the rough plastic's brightness depends on them.
pub(crate) const COSINES: usize = 64;
/// Even steps of √alpha from 0 to 1.
const STEPS: u32 = 16;
const WIDTH: u32 = COSINES as u32 + 2;

/// The figures of one roughness.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// For light from one direction, at even steps of its cosine.
    pub directional: [f32; COSINES],
    /// For light from all directions.
    pub diffuse: f32,
}

impl Row {
    /// Averages over the visible normals, on a Fibonacci lattice of (`points`, `stride`), the share of light that
    /// `scatter(wo, normal)` sends along a direction and that the surface does not shadow.
    #[inline(always)]
    pub fn integrate<S: Simd>(
        simd: S,
        (distribution, alpha): (Distribution, f32),
        (points, stride): (usize, usize),
        scatter: impl Fn(Vectors<S>, Vectors<S>) -> (Floats<S>, Vectors<S>),
    ) -> Self {
        let (all, zero, mut directional) = (Mask::splat(simd, true), Floats::splat(simd, 0.0), [0.0; COSINES]);
        let beckmann = Mask::splat(simd, distribution == Distribution::Beckmann);
        let roughness = Roughnesses { alpha: [zero + alpha; 2], beckmann, rough: all };
        for (first, found) in (0..).step_by(LANES).zip(directional.chunks_mut(LANES)) {
            let cos = ((Uints::lane_numbers(simd) + first).to_floats() / (COSINES - 1) as f32).max(1e-6);
            let facets = Microfacets::new(
                &roughness,
                Vectors::new((1.0 - cos * cos).root(), zero, cos),
                !all,
                FacetSampling::Caps,
            );
            let mut sum = zero;
            for point in 0..points {
                // Squaring crowds the points into the tail.
                let rest = (point as f32 + 0.5) / points as f32;
                let turns = ((point * stride % points) as f32 + 0.5) / points as f32;
                let normal = facets.sample([zero + (1.0 - rest * rest), zero + turns], all).normalize();
                let (share, wi) = scatter(facets.wo, normal);
                sum = sum + share.above(0.0).select(2.0 * rest * share * facets.shadowing(wi), 0.0);
            }
            found.copy_from_slice(&(sum / points as f32).to_array());
        }
        let moment: f32 = directional.iter().enumerate().map(|(index, value)| index as f32 * value).sum();
        let last = (COSINES - 1) as f32;
        Self { diffuse: (2.0 * moment / last - directional[COSINES - 1]) / last, directional }
    }
}

/// One row, or rows for all roughnesses, each with its diffuse figure twice after the directional ones.
#[derive(Clone, Debug)]
pub(crate) struct AlbedoTable(Vec<f32>);

impl AlbedoTable {
    /// For this alpha, or for all.
    pub fn new(alpha: Option<f32>, row: impl Fn(f32) -> Row) -> Self {
        let all = (0..=STEPS).map(|step| (step as f32 / STEPS as f32).powi(2)).collect();
        let rows = alpha.map_or(all, |alpha| vec![alpha]).into_iter().map(row);
        Self(rows.flat_map(|row| row.directional.into_iter().chain([row.diffuse; 2])).collect())
    }

    /// For light at this cosine, or else from all directions.
    #[inline(always)]
    pub fn read<S: Simd>(&self, alpha: Floats<S>, cos: Option<Floats<S>>, active: Mask<S>) -> Floats<S> {
        let (column, across) = column(cos, active.simd());
        if self.0.len() == WIDTH as usize {
            let [left, right] = column.entries(&self.0, active);
            return left.lerp(right, across);
        }
        let (row, down) = interval(alpha.root(), STEPS);
        bilinear((row * WIDTH + column).fetch(active, |first| self.cell(first)), [across, down])
    }

    /// The figures around a cell, row by row.
    #[inline(always)]
    fn cell(&self, first: u32) -> [f32; 4] {
        let figures = &self.0[first as usize..][..WIDTH as usize + 2];
        [figures[0], figures[1], figures[WIDTH as usize], figures[WIDTH as usize + 1]]
    }
}

/// Two tables for all roughnesses, laid out to be read together: the corners of each cell, in both.
pub(crate) struct AlbedoPair(Vec<[f32; 8]>);

impl AlbedoPair {
    pub fn new(tables: [AlbedoTable; 2]) -> Self {
        Self(
            (0..STEPS * WIDTH - 1)
                .map(|first| bytemuck::cast(tables.each_ref().map(|table| table.cell(first))))
                .collect(),
        )
    }

    /// As [`AlbedoTable::read`], this `share` of the way from the first to the second.
    #[inline(always)]
    pub fn read<S: Simd>(&self, share: Floats<S>, alpha: Floats<S>, cos: Option<Floats<S>>) -> Floats<S> {
        let ((column, across), (row, down)) = (column(cos, alpha.simd()), interval(alpha.root(), STEPS));
        let [a, b, c, d, e, f, g, h] = (row * WIDTH + column).rows(&self.0);
        bilinear([a.lerp(e, share), b.lerp(f, share), c.lerp(g, share), d.lerp(h, share)], [across, down])
    }
}

#[inline(always)]
fn bilinear<S: Simd>([a, b, c, d]: [Floats<S>; 4], [across, down]: [Floats<S>; 2]) -> Floats<S> {
    a.lerp(b, across).lerp(c.lerp(d, across), down)
}

/// The column for light at this cosine or else from all directions, and the place within it.
#[inline(always)]
fn column<S: Simd>(cos: Option<Floats<S>>, simd: S) -> (Uints<S>, Floats<S>) {
    match cos {
        Some(cos) => interval(cos, COSINES as u32 - 1),
        None => (Uints::splat(simd, COSINES as u32), Floats::splat(simd, 0.0)),
    }
}

/// Which of `count` intervals of [0, 1] holds `x`, and where.
#[inline(always)]
fn interval<S: Simd>(x: Floats<S>, count: u32) -> (Uints<S>, Floats<S>) {
    let position = x.saturate() * count as f32;
    let index = position.to_uints().min(count - 1);
    (index, position - index.to_floats())
}
