//! How many samples each pixel gets.
//!
//! No pixel's count depends on its own samples, so the counts cannot bias the image. Without light paths they are
//! powers of two, at which a sequence is best stratified: as the level rises, pixels double one after another.

use rayon::prelude::*;

use crate::mc::hash;

/// Levels in an octave.
const STEPS: i64 = 1024;
/// A pixel gets within 2⁵ of the typical share.
const REACH: i64 = 5 * STEPS;
/// A pixel with a smaller share would sit out most passes, and so miss their light paths.
const LEAST_PROPORTION: f32 = 0.25;

pub(super) enum Allotment {
    /// Every pixel gets `level` samples.
    Even,
    /// A pixel gets 2^((rank + level) / STEPS) samples, rounded down to a power of two.
    Ranked {
        ranks: Vec<Rank>,
        /// How many pixels have each.
        tally: Vec<(Rank, u32)>,
    },
    /// A pixel gets its `start`, and then its share of `level` / STEPS. Light paths count only for the pixels that get samples
    /// in their pass, by the part of their samples that those are. So with light paths all pixels must grow in step.
    Proportional { pixels: Vec<Growth>, mean_start: f64 },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    rank: i16,
    /// The logarithm of the fewest samples that it may get.
    fewest: u8,
}

pub(super) struct Growth {
    start: u64,
    share: f32,
}

impl Rank {
    fn samples(self, level: u64) -> u64 {
        let steps = (i64::from(self.rank) + level as i64 - REACH).clamp(i64::from(self.fewest) * STEPS, 62 * STEPS);
        1 << (steps / STEPS)
    }
}

impl Allotment {
    /// Takes each pixel's share, whose typical value is 1, and the fewest samples that it may get. Pixels with equal
    /// shares and one `leader` double together.
    pub fn ranked(pixels: impl Iterator<Item = (f32, u64)>, leader: impl Fn(usize) -> usize) -> Self {
        let rank = |(pixel, (share, fewest)): (usize, (f32, u64))| {
            // Equal pixels would all double at once.
            let jitter = (hash(leader(pixel) as u64, 0) % (STEPS as u64 / 8)) as i64;
            let rank = ((share.log2() * STEPS as f32) as i16 as i64 + jitter).clamp(-REACH, REACH);
            Rank { rank: rank as i16, fewest: fewest.next_power_of_two().ilog2() as u8 }
        };
        let ranks: Vec<Rank> = (0..).zip(pixels).map(rank).collect();
        let mut sorted = ranks.clone();
        sorted.par_sort_unstable();
        Self::Ranked { ranks, tally: sorted.chunk_by(Rank::eq).map(|run| (run[0], run.len() as u32)).collect() }
    }

    /// Takes each pixel's share, and the samples that it starts with.
    pub fn proportional(pixels: impl Iterator<Item = (f32, u64)>) -> Self {
        let held = |share: f32| if share > LEAST_PROPORTION { share.min(32.0) } else { LEAST_PROPORTION };
        let mut pixels: Vec<_> = pixels.map(|(share, start)| Growth { start, share: held(share) }).collect();
        let mean = |of: fn(&Growth) -> f64| pixels.iter().map(of).sum::<f64>() / pixels.len() as f64;
        let (mean_start, mean_share) = (mean(|pixel| pixel.start as f64), mean(|pixel| pixel.share.into()) as f32);
        pixels.iter_mut().for_each(|pixel| pixel.share /= mean_share);
        Self::Proportional { pixels, mean_start }
    }

    pub fn samples(&self, pixel: usize, level: u64) -> u64 {
        match self {
            Self::Even => level,
            Self::Ranked { ranks, .. } => ranks[pixel].samples(level),
            Self::Proportional { pixels, .. } => {
                let Growth { start, share } = pixels[pixel];
                // The golden section spreads the rounding evenly over the pixels.
                let rounding = (pixel as f64 * 0.618_033_988_75).fract();
                start.saturating_add((f64::from(share) * level as f64 / STEPS as f64 + rounding) as u64)
            }
        }
    }

    /// The lowest level at which the mean is at least `spp`.
    pub fn level(&self, spp: f64) -> u64 {
        let (ranks, tally) = match self {
            Self::Even => return spp.ceil() as u64,
            Self::Proportional { mean_start, .. } => return ((spp - mean_start) * STEPS as f64).ceil() as u64,
            Self::Ranked { ranks, tally } => (ranks, tally),
        };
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
            let pixels = || (0..5000).map(|pixel| (share(pixel), 8 << (pixel % 3)));
            for allotment in [Allotment::ranked(pixels(), |pixel| pixel), Allotment::proportional(pixels())] {
                for spp in [64.0, 100.0, 1e6] {
                    let level = allotment.level(spp);
                    let mean = (0..5000).map(|pixel| allotment.samples(pixel, level)).sum::<u64>() as f64 / 5000.0;
                    assert!((1.0..1.01).contains(&(mean / spp)), "{mean} for {spp}");
                }
            }
        }
    }
}
