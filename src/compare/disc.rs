//! The inspector's map of directions, and the averages over its cells.

use glam::{Vec2, Vec3A};
use rand::RngExt;
use rayon::prelude::*;

use crate::mc::stream;
use crate::render::Probe;

/// The cells across the map.
pub(crate) const CELLS: usize = 112;
/// Evenly spread directions in each.
const ROUNDS: u64 = 12;
const MOST_ZOOM: f32 = 1024.0;

/// The part of the disc of directions that is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Zoom {
    /// The magnification, from 1.
    pub factor: f32,
    /// The point of the unit disc that is in the middle. Without one, the mirror direction.
    pub centre: Option<[f32; 2]>,
}

impl Zoom {
    /// All of it.
    pub const NONE: Self = Self { factor: 1.0, centre: Some([0.0; 2]) };

    /// Magnified `by` a factor, about a `point` of the picture that stays where it is.
    #[must_use]
    pub fn about(self, point: [f32; 2], by: f32) -> Self {
        let (factor, old) = ((self.factor * by).clamp(1.0, MOST_ZOOM), Vec2::from(self.centre.unwrap_or_default()));
        let centre = old + Vec2::from(point) * (1.0 / self.factor - 1.0 / factor);
        Self { factor, centre: Some(centre.clamp_length_max(1.0 - 1.0 / factor).into()) }
    }
}

/// Lambert's azimuthal equal-area projection, of which the picture shows a round part.
#[derive(Clone, Copy)]
pub(super) struct Disc {
    /// The azimuth that points right.
    right: Vec2,
    /// 1 - z at the rim.
    depth: f32,
    centre: Vec2,
    zoom: f32,
}

impl Disc {
    pub fn new(probe: &Probe, Zoom { factor, centre }: Zoom) -> Self {
        let right = Vec2::new(-probe.wo().x, -probe.wo().y).normalize_or(Vec2::X);
        let whole = Self { right, depth: if probe.transmits() { 2.0 } else { 1.0 }, centre: Vec2::ZERO, zoom: 1.0 };
        let centre = centre.unwrap_or_else(|| whole.point(probe.wo() * Vec3A::new(-1.0, -1.0, 1.0)));
        Self { centre: centre.into(), zoom: factor.clamp(1.0, MOST_ZOOM), ..whole }
    }

    pub fn zoom(self) -> Zoom {
        Zoom { factor: self.zoom, centre: Some(self.centre.into()) }
    }

    /// A direction's place in the picture, which shows it if that is within the unit circle.
    pub fn point(self, direction: Vec3A) -> [f32; 2] {
        let azimuth = Vec2::new(direction.x, direction.y).normalize_or(Vec2::X);
        let radius = direction.distance(Vec3A::Z) / (2.0 * self.depth).sqrt();
        ((radius * Vec2::new(azimuth.dot(self.right), azimuth.dot(self.right.perp())) - self.centre) * self.zoom).into()
    }

    /// `None` beyond the rim.
    fn direction(self, point: Vec2) -> Option<Vec3A> {
        let point = Some(point / self.zoom + self.centre).filter(|point| point.length_squared() < 0.9999)?;
        let drop = self.depth * point.length_squared();
        Some((self.right.rotate(point.normalize_or(Vec2::X)) * (drop * (2.0 - drop)).sqrt()).extend(1.0 - drop).into())
    }
}

/// Directions that stand for the cells. An even spread would miss a small lamp or a sharp lobe, so the draws of some
/// paths join it, and the balance heuristic weighs them all.
pub(super) struct Quadrature {
    directions: Vec<Vec3A>,
    cells: Vec<usize>,
    weights: Vec<f32>,
}

impl Quadrature {
    /// `drawn` are the directions of so many `paths` of the probe's strategy.
    pub fn new(disc: Disc, probe: &Probe, drawn: impl Iterator<Item = Vec3A>, paths: usize) -> Self {
        let point = |cell: usize, within: Vec2| {
            (Vec2::new((cell % CELLS) as f32, (CELLS - 1 - cell / CELLS) as f32) + within) * (2.0 / CELLS as f32) - 1.0
        };
        let shown = |cell: &usize| point(*cell, Vec2::splat(0.5)).length() < 1.0;
        let mut random = stream(0, &[]);
        let even = (0..ROUNDS).flat_map(|_| (0..CELLS * CELLS).filter(shown));
        let even =
            even.filter_map(|cell| Some((disc.direction(point(cell, Vec2::from_array(random.random())))?, cell)));
        let drawn = drawn.filter_map(|wi| {
            let [x, y] = disc.point(wi).map(|along| (along + 1.0) * 0.5 * CELLS as f32);
            let inside = x.min(y) >= 0.0 && x.max(y) < CELLS as f32;
            inside.then(|| (wi, (CELLS - 1 - y as usize) * CELLS + x as usize)).filter(|(_, cell)| shown(cell))
        });
        let (directions, cells): (Vec<Vec3A>, _) = even.chain(drawn).unzip();
        let even_density = ROUNDS as f32 * (CELLS as f32 * disc.zoom).powi(2) / (8.0 * disc.depth);
        let weight = |[scatter, light]: [f32; 2]| 1.0 / (even_density + paths as f32 * (scatter + light));
        let weights = directions.par_chunks(CHUNK).flat_map_iter(|some| probe.pdfs(some)).map(weight).collect();
        Self { directions, cells, weights }
    }

    /// The mean over each cell of `values`, which is given some directions and their number. NaN where nothing is shown.
    pub fn means(&self, values: &(dyn Fn(&[Vec3A], u64) -> Vec<f32> + Sync)) -> Vec<f32> {
        let chunks = self.directions.par_chunks(CHUNK).enumerate();
        let found: Vec<f32> = chunks.flat_map_iter(|(index, some)| values(some, index as u64)).collect();
        let mut sums = vec![[0.0; 2]; CELLS * CELLS];
        for ((&cell, weight), value) in self.cells.iter().zip(&self.weights).zip(found) {
            sums[cell] = [sums[cell][0] + weight * value, sums[cell][1] + weight];
        }
        sums.into_iter().map(|[sum, weight]| sum / weight).collect()
    }
}

const CHUNK: usize = 8192;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_disc_maps_directions_there_and_back() {
        let (disc, point) =
            (Disc { right: Vec2::new(0.6, -0.8), depth: 2.0, centre: Vec2::X / 2.0, zoom: 4.0 }, Vec2::new(-0.3, 0.8));
        assert!(Vec2::from(disc.point(disc.direction(point).unwrap())).abs_diff_eq(point, 1e-5));
    }

    #[test]
    fn a_zoom_keeps_its_point_in_place_and_ends_on_the_whole_disc() {
        let closer = Zoom::NONE.about([0.5, 0.0], 4.0);
        assert_eq!((closer.centre, closer.about([-0.9, 0.2], 0.1)), (Some([0.375, 0.0]), Zoom::NONE));
    }
}
