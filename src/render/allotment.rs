//! How many samples each pixel gets.
//!
//! Counts are fixed by training paths that the image does not keep, so they cannot bias it. They are powers of two,
//! at which a Sobol sequence is best stratified: as the level rises, pixels double one after another.

use crate::mc::hash;

/// Levels in an octave.
const STEPS: i64 = 1024;
/// A pixel gets within 2⁵ of the typical share.
const REACH: i64 = 5 * STEPS;

pub(super) enum Allotment {
    /// Every pixel gets `level` samples.
    Even,
    /// A pixel gets 2^((rank + level) / STEPS) samples, rounded down to a power of two.
    Ranked { ranks: Vec<i16>, histogram: Vec<u32>, fewest: u32 },
}

impl Allotment {
    /// In proportion to `shares`, whose typical value is 1, with at least `fewest` samples.
    pub fn ranked(shares: impl Iterator<Item = f32>, fewest: u64) -> Self {
        let mut histogram = vec![0; 2 * REACH as usize + 1];
        let rank = |(pixel, share): (u64, f32)| {
            // Equal pixels would all double at once.
            let jitter = (hash(pixel, 0) % (STEPS as u64 / 8)) as i64;
            let rank = ((share.log2() * STEPS as f32) as i16 as i64 + jitter).clamp(-REACH, REACH);
            histogram[(rank + REACH) as usize] += 1;
            rank as i16
        };
        let ranks = (0..).zip(shares).map(rank).collect();
        Self::Ranked { ranks, histogram, fewest: fewest.next_power_of_two().ilog2() }
    }

    pub fn samples(&self, pixel: usize, level: u64) -> u64 {
        match self {
            Self::Even => level,
            Self::Ranked { ranks, fewest, .. } => doubled(ranks[pixel].into(), level, *fewest),
        }
    }

    /// The lowest level at which the mean is at least `spp`.
    pub fn level(&self, spp: f64) -> u64 {
        let Self::Ranked { ranks, histogram, fewest } = self else { return spp.ceil() as u64 };
        let (mut low, mut high) = (0, 68 * STEPS as u64);
        while low < high {
            let level = (low + high) / 2;
            let paths = (-REACH..)
                .zip(histogram)
                .map(|(rank, &pixels)| f64::from(pixels) * doubled(rank, level, *fewest) as f64);
            (low, high) = if paths.sum::<f64>() < spp * ranks.len() as f64 { (level + 1, high) } else { (low, level) };
        }
        low
    }
}

fn doubled(rank: i64, level: u64, fewest: u32) -> u64 {
    1 << ((rank + level as i64 - REACH) / STEPS).clamp(fewest.into(), 62)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_what_was_asked_even_where_pixels_are_alike() {
        for share in [|_| 1.0, |pixel: usize| 0.1 + (pixel % 97) as f32 / 20.0] {
            let allotment = Allotment::ranked((0..5000).map(share), 8);
            for spp in [64.0, 100.0, 1e6] {
                let level = allotment.level(spp);
                let mean = (0..5000).map(|pixel| allotment.samples(pixel, level)).sum::<u64>() as f64 / 5000.0;
                assert!((1.0..1.01).contains(&(mean / spp)), "{mean} for {spp}");
            }
        }
    }
}
