//! How much light a rough coat reflects or lets through, by angle and roughness.

use glam::{Vec2, Vec3A};

use super::Distribution;
use super::microfacet::Microfacets;

/// As many cosines as Mitsuba's table has, since the rough plastic's brightness depends on them.
pub(super) const COSINES: usize = 64;

/// The figures of one roughness.
#[derive(Clone, Debug)]
pub(super) struct Row {
    /// For light from one direction, at even steps of its cosine.
    pub directional: [f32; COSINES],
    /// For light from all directions.
    pub diffuse: f32,
}

impl Row {
    /// Averages `carried(facets, normal)` over the visible normals, on a Fibonacci lattice of (`points`, `stride`).
    pub fn integrate(
        distribution: Distribution,
        alpha: f32,
        (points, stride): (usize, usize),
        carried: impl Fn(&Microfacets, Vec3A) -> f32,
    ) -> Self {
        let directional: [f32; COSINES] = std::array::from_fn(|index| {
            let cos = (index as f32 / (COSINES - 1) as f32).max(1e-6);
            let wo = Vec3A::new((1.0 - cos * cos).sqrt(), 0.0, cos);
            let facets = Microfacets::new(distribution, Vec2::splat(alpha), wo);
            let term = |point: usize| {
                // Squaring crowds the points into the tail.
                let rest = (point as f32 + 0.5) / points as f32;
                let turns = ((point * stride % points) as f32 + 0.5) / points as f32;
                2.0 * rest * carried(&facets, facets.visible_normal([1.0 - rest * rest, turns]))
            };
            (0..points).map(term).sum::<f32>() / points as f32
        });
        let moment: f32 = directional.iter().enumerate().map(|(index, value)| index as f32 * value).sum();
        let last = (COSINES - 1) as f32;
        Self { diffuse: (2.0 * moment / last - directional[COSINES - 1]) / last, directional }
    }
}

/// One row, or rows at even steps of √alpha from 0 to 1.
#[derive(Clone, Debug)]
pub(super) struct AlbedoTable(Vec<Row>);

impl AlbedoTable {
    pub fn single(row: Row) -> Self {
        Self(vec![row])
    }

    pub fn over_roughness(row: impl Fn(f32) -> Row) -> Self {
        Self((0..=16).map(|step| row((step as f32 / 16.0).powi(2))).collect())
    }

    /// Its row, if it has just one.
    #[inline(always)]
    pub fn only(&self) -> Option<&Row> {
        if let [only] = &self.0[..] { Some(only) } else { None }
    }

    #[inline(always)]
    fn between_rows(&self, alpha: f32, read: impl Fn(&Row) -> f32) -> f32 {
        if let Some(only) = self.only() {
            return read(only);
        }
        interpolate(self.0.len(), alpha.sqrt(), |index| read(&self.0[index]))
    }

    #[inline(always)]
    pub fn directional(&self, alpha: f32, cos: f32) -> f32 {
        self.between_rows(alpha, |row| interpolate(COSINES, cos, |index| row.directional[index]))
    }

    #[inline(always)]
    pub fn diffuse(&self, alpha: f32) -> f32 {
        self.between_rows(alpha, |row| row.diffuse)
    }
}

/// The polyline through `count` nodes that span [0, 1].
#[inline(always)]
fn interpolate(count: usize, x: f32, node: impl Fn(usize) -> f32) -> f32 {
    let position = x.min(1.0) * (count - 1) as f32;
    let index = (position as u32).min(count as u32 - 2);
    let low = node(index as usize);
    low + (node(index as usize + 1) - low) * (position - index as f32)
}
