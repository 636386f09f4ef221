//! How many samples each pixel gets.
//!
//! No pixel's count depends on its own samples, so the counts cannot bias the image. They are powers of two,
//! at which a sequence is best stratified: as the level rises, pixels double one after another.

use rayon::prelude::*;

use crate::mc::hash;

/// Levels in an octave.
const STEPS: i64 = 1024;
/// A pixel gets within 2⁵ of the typical share.
const REACH: i64 = 5 * STEPS;
const LEAST_GRADUAL_SHARE: f32 = 0.125;

pub(super) enum Allotment {
    /// Every pixel gets `level` samples.
    Even,
    /// A pixel gets 2^((rank + level) / STEPS) samples, rounded down to a power of two.
    Ranked {
        ranks: Vec<Rank>,
        /// How many pixels have each.
        tally: Vec<(Rank, u32)>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    rank: i16,
    /// The logarithm of the fewest samples that it may get.
    fewest: u8,
    /// Whether its count grows with every level, and not by doubling.
    gradual: bool,
}

impl Rank {
    fn samples(self, level: u64) -> u64 {
        let steps = (i64::from(self.rank) + level as i64 - REACH).clamp(i64::from(self.fewest) * STEPS, 62 * STEPS);
        if self.gradual { (steps as f64 / STEPS as f64).exp2() as u64 } else { 1 << (steps / STEPS) }
    }
}

impl Allotment {
    /// Takes each pixel's share, whose typical value is 1, and the fewest samples that it may get.
    ///
    /// Light paths count only for the pixels that get samples in their pass. So with those, counts are `gradual`, and none
    /// is far below the mean.
    pub fn ranked(pixels: impl Iterator<Item = (f32, u64)>, gradual: bool) -> Self {
        let rank = |(pixel, (share, fewest)): (u64, (f32, u64))| {
            // Equal pixels would all double at once.
            let jitter = (hash(pixel, 0) % (STEPS as u64 / 8)) as i64;
            let share = if gradual { share.max(LEAST_GRADUAL_SHARE) } else { share };
            let rank = ((share.log2() * STEPS as f32) as i16 as i64 + jitter).clamp(-REACH, REACH);
            Rank { rank: rank as i16, fewest: fewest.next_power_of_two().ilog2() as u8, gradual }
        };
        let ranks: Vec<Rank> = (0..).zip(pixels).map(rank).collect();
        let mut sorted = ranks.clone();
        sorted.par_sort_unstable();
        Self::Ranked { ranks, tally: sorted.chunk_by(Rank::eq).map(|run| (run[0], run.len() as u32)).collect() }
    }

    pub fn samples(&self, pixel: usize, level: u64) -> u64 {
        match self {
            Self::Even => level,
            Self::Ranked { ranks, .. } => ranks[pixel].samples(level),
        }
    }

    /// The lowest level at which the mean is at least `spp`.
    pub fn level(&self, spp: f64) -> u64 {
        let Self::Ranked { ranks, tally } = self else { return spp.ceil() as u64 };
        let (mut low, mut high) = (0, 68 * STEPS as u64);
        while low < high {
            let level = (low + high) / 2;
            let paths = tally.iter().map(|&(rank, pixels)| f64::from(pixels) * rank.samples(level) as f64);
            (low, high) = if paths.sum::<f64>() < spp * ranks.len() as f64 { (level + 1, high) } else { (low, level) };
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_what_was_asked_even_where_pixels_are_alike() {
        for share in [|_| 1.0, |pixel: usize| 0.1 + (pixel % 97) as f32 / 20.0] {
            let allotment = Allotment::ranked((0..5000).map(|pixel| (share(pixel), 8 << (pixel % 3))), false);
            for spp in [64.0, 100.0, 1e6] {
                let level = allotment.level(spp);
                let mean = (0..5000).map(|pixel| allotment.samples(pixel, level)).sum::<u64>() as f64 / 5000.0;
                assert!((1.0..1.01).contains(&(mean / spp)), "{mean} for {spp}");
            }
        }
    }
}
