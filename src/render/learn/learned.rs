//! What training leaves.

use super::field::Field;
use super::survey::{TileEstimate, Tiles};
use crate::bsdf::Rgb;

pub(in crate::render) struct Learned {
    pub field: Field,
    pub(super) tiles: Tiles,
    /// Empty until the first sweep ends.
    pub(super) estimates: Vec<TileEstimate>,
    /// Whether rates are to go by what was learned.
    pub(super) splits: bool,
    /// Whether any paths are reused.
    pub reuses: bool,
    /// A factor of at most 1 on all importances, which holds splitting within its cost.
    pub(super) throttle: f32,
}

impl Learned {
    /// Where a pixel's paths are worth reusing, the pixel that stands for its square.
    pub fn leader(&self, pixel: usize) -> Option<usize> {
        self.reuses
            .then(|| self.tiles.leader(pixel))
            .filter(|&leader| self.estimates[self.tiles.of_pixel(leader)].reuses)
    }

    /// A pixel's share of the paths, about 1, and the work of one of them.
    pub fn share_and_cost(&self, pixel: usize) -> [f32; 2] {
        let leader = self.leader(pixel);
        let TileEstimate { share, cost, .. } = self.estimates[self.tiles.of_pixel(leader.unwrap_or(pixel))];
        if leader.is_some() { [share.reused, cost.reused] } else { [share.alone, cost.alone] }
    }

    /// How much one of a pixel's paths matters, where pixels get their `shares` or else equal numbers.
    pub fn importance(&self, pixel: usize, shares: bool) -> Option<Rgb> {
        let estimate = self.estimates.get(self.tiles.of_pixel(pixel)).filter(|_| self.splits)?;
        // A pixel that gets more paths needs fewer draws in each.
        Some(estimate.importance * self.throttle / if shares { estimate.share.alone.powf(0.75) } else { 1.0 })
    }
}
