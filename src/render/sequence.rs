//! Owen-scrambled Sobol points, addressed by a key and an index (Burley 2020).
//!
//! Each draw of a path is its own two-dimensional sequence, scrambled under its own key. So paths may be of any length,
//! and every aligned block of 2ᵏ indices is stratified in each draw. Discrete choices reuse the first coordinate, which
//! leaves each outcome a stratified set of its own.
//!
//! Most of the noise that this leaves comes from how one draw's outcome depends on the draw before. So from one bounce
//! to the next the index is not shuffled at random, but by a linear map under which the two form a good net in four
//! dimensions.

use super::options::Sampler;
use crate::mc::hash;
use crate::simd::{Floats, Simd, Uints, columns};

/// What a key is mixed with to give independent ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Film = 1,
    Lens,
    Light,
    Scatter,
    Choice,
    Blend,
    Distance,
    Shadow,
    Manifold,
}

/// The key and the index of sample `index` of a pixel. After 2³² points it goes on with an independent sequence.
#[inline(always)]
pub(super) fn address(sampler: Sampler, pixel_key: u64, index: u64) -> [u32; 2] {
    match sampler {
        Sampler::Sobol => [(pixel_key as u32).wrapping_add((index >> 32) as u32), index as u32],
        Sampler::Random => {
            let bits = hash(pixel_key, index);
            [bits as u32, (bits >> 32) as u32]
        }
    }
}

/// The steps `index ^= (index & mask) >> shift` of the linear map. Each keeps aligned blocks together.
///
/// `scripts/net.py` found them. For 256 to 4,096 points they leave 0.2 to 0.6 of the variance that a random shuffle leaves
/// of the interaction between draws one or two steps apart, with or without splitting between them.
const NET: [(u32, u32); 8] =
    [(0x47e, 1), (0xf04, 2), (0x8e8, 3), (0x19c0, 5), (0xa90, 1), (0x1f70, 4), (0x44, 2), (0x900, 7)];
/// The net holds within blocks of 2¹² indices, and those are shifted at random.
const NET_BITS: u32 = 12;
/// The bits of a key that count bounces. The map's higher powers near the identity, so every fourth bounce shuffles.
const BOUNCES: u32 = 3;

/// Where paths stand in the random numbers.
#[derive(Clone, Copy)]
pub(super) struct Addresses<S: Simd> {
    key: Uints<S>,
    index: Uints<S>,
}

columns!(Addresses { key, index });

impl<S: Simd> Addresses<S> {
    #[inline(always)]
    pub fn new(key: Uints<S>, index: Uints<S>) -> Self {
        Self { key: key.hashed() & !BOUNCES, index }
    }

    /// Addresses that are independent of these and of their other branches.
    #[inline(always)]
    pub fn branch(self, purpose: Purpose) -> Self {
        let mixed = (self.key + (purpose as u32).wrapping_mul(0x9e37_79b9)).hashed();
        let key = mixed & !BOUNCES | (self.key + u32::from(purpose == Purpose::Scatter)) & BOUNCES;
        let index = match purpose {
            Purpose::Film => self.index,
            Purpose::Scatter => {
                let (netted, due) = (net(self.index, mixed), !key.has(BOUNCES));
                if due.any() { due.select(shuffle(self.index, mixed), netted) } else { netted }
            }
            // Two steps, since the scattered ray's number also plays roulette for the light sample.
            Purpose::Light => net(net(self.index, mixed), mixed ^ u32::MAX),
            _ => shuffle(self.index, mixed),
        };
        Self { key, index }
    }

    /// Draw number `round` of `count`, a power of two up to 256. All the draws of a pixel's samples form one sequence.
    #[inline(always)]
    pub fn split(self, count: Floats<S>, round: Uints<S>) -> Self {
        let count = count.max(1.0).to_uints();
        // The bits that the index may lose go to the key.
        let key = self.key + (count << 8 | self.index >> 24) * 0x17af_29ac;
        Self { key, index: self.index * count + round }
    }

    /// Random bits, for a draw that needs more numbers than are worth stratifying.
    #[inline(always)]
    pub fn bits(self) -> Uints<S> {
        (self.key.hashed() + self.index.hashed()).hashed()
    }

    /// A point of the unit square.
    #[inline(always)]
    pub fn square(self) -> [Floats<S>; 2] {
        let index = self.index;
        // The second coordinate's generator is Pascal's triangle modulo 2.
        let mut second = index;
        for (mask, shift) in [(0xaaaa_aaaa, 1), (0xcccc_cccc, 2), (0xf0f0_f0f0, 4), (0xff00_ff00, 8), (0xffff_0000, 16)]
        {
            second = second ^ (second & mask) >> shift;
        }
        let seeds = [(self.key ^ 0x68bc_21eb).hashed(), (self.key ^ 0x967a_889b).hashed()];
        [scramble(index, seeds[0]).reverse_bits().to_unit(), scramble(second, seeds[1]).reverse_bits().to_unit()]
    }
}

#[inline(always)]
fn net<S: Simd>(mut index: Uints<S>, seed: Uints<S>) -> Uints<S> {
    for (mask, shift) in NET {
        index = index ^ (index & mask) >> shift;
    }
    let block = index >> NET_BITS;
    if block.above(0).any() { index ^ (block * (seed | 1)).hashed() >> (32 - NET_BITS) } else { index }
}

/// A random order within every aligned block.
#[inline(always)]
fn shuffle<S: Simd>(index: Uints<S>, seed: Uints<S>) -> Uints<S> {
    scramble(index.reverse_bits(), seed).reverse_bits()
}

/// Each bit changes by a hash of those below it: an Owen scramble of reversed bits (Laine and Karras 2011, with the
/// constants of Vegdahl 2021).
#[inline(always)]
fn scramble<S: Simd>(x: Uints<S>, seed: Uints<S>) -> Uints<S> {
    let x = ((x ^ (x * 0x3d20_adea)) + seed) * (seed >> 16 | 1);
    let x = x ^ (x * 0x0552_6c56);
    x ^ (x * 0x53a2_2864)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mc::Moments;
    use crate::simd::{Level, dispatch};

    /// The light's and the scattered ray's points, in draw `round` of `count`.
    fn coordinates([key, index]: [u32; 2], count: u32, round: u32) -> [f32; 4] {
        dispatch!(Level::new(), simd => {
            let start = Addresses::new(Uints::splat(simd, key), Uints::splat(simd, index));
            let start = start.split(Floats::splat(simd, count as f32), Uints::splat(simd, round));
            let ([a, b], [c, d]) = (start.branch(Purpose::Light).square(), start.branch(Purpose::Scatter).square());
            [a[0], b[0], c[0], d[0]]
        })
    }

    /// Whether 256 draws from sample `first` on put one in each cell of every grid of 256.
    fn is_stratified(sampler: Sampler, first: u64, count: u32) -> bool {
        let draw = |draw: u32| coordinates(address(sampler, 7, first + u64::from(draw / count)), count, draw % count);
        let points: Vec<_> = (0..256).map(draw).collect();
        (0..=8).flat_map(|bits| [(0, bits), (2, bits)]).all(|(axis, bits)| {
            let cell =
                |p: &[f32; 4]| [p[axis] * (1 << bits) as f32, p[axis + 1] * (256 >> bits) as f32].map(|x| x as u32);
            points.iter().map(cell).collect::<std::collections::HashSet<_>>().len() == 256
        })
    }

    #[test]
    fn every_aligned_block_is_stratified_however_far_along_and_however_split() {
        for first in [0, 256, 65_536, 1 << 23, 5 << 30] {
            assert!(is_stratified(Sampler::Sobol, first, 1) && is_stratified(Sampler::Sobol, first, 8), "{first}");
        }
        assert!(!is_stratified(Sampler::Random, 0, 1));
    }

    /// The variance of the mean of `f`, over pixels of 1,024 samples, of a bounce's point and the next draw's.
    fn variance(next: Purpose, f: impl Fn([f32; 4]) -> f32) -> f64 {
        let mean = |key: u32| {
            let point = |index| {
                dispatch!(Level::new(), simd => {
                    let first = Addresses::new(Uints::splat(simd, key), Uints::splat(simd, index)).branch(Purpose::Scatter);
                    let ([a, b], [c, d]) = (first.square(), first.branch(next).square());
                    [a[0], b[0], c[0], d[0]]
                })
            };
            (0..1024).map(|index| f64::from(f(point(index)))).sum::<f64>() / 1024.0
        };
        (0..200).map(mean).collect::<Moments>().variance_of_mean()[0]
    }

    #[test]
    fn successive_bounces_are_stratified_together_and_shuffled_draws_are_not() {
        // Neither pair alone says anything of it.
        let interaction = |[a, b, c, d]: [f32; 4]| (a - b) * (c + d - 1.0);
        let shuffled = variance(Purpose::Choice, interaction);
        assert!(variance(Purpose::Scatter, interaction) < 0.2 * shuffled);
        assert!(variance(Purpose::Light, interaction) < 0.2 * shuffled);
    }

    #[test]
    fn one_point_is_uniform_and_independent_across_coordinates_and_purposes() {
        let mut products = [[Moments::<1>::default(); 4]; 4];
        for key in 0..100_000 {
            let point = coordinates(address(Sampler::Sobol, hash(1, key), 3), 1, 0);
            for (i, a) in point.iter().enumerate() {
                for (j, b) in point.iter().enumerate() {
                    products[i][j].push([f64::from(a * b) - if i == j { 1.0 / 3.0 } else { 0.25 }]);
                }
            }
        }
        for product in products.as_flattened() {
            assert!(product.mean[0].abs() < 4.5 * product.variance_of_mean()[0].sqrt());
        }
    }
}
