//! Owen-scrambled Sobol points, addressed by a key and an index (Burley 2020).
//!
//! Each draw of a path is its own two-dimensional sequence, shuffled and scrambled under its own key. So paths may be
//! of any length, and every aligned block of 2ᵏ indices is stratified in each draw. Discrete choices reuse the first
//! coordinate, which leaves each outcome a stratified set of its own.

use super::settings::Sampler;
use crate::mc::hash;
use crate::simd::{Floats, Simd, Uints, columns};

/// What a key is mixed with to give independent ones.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Film = 1,
    Lens,
    Light,
    Scatter,
    Choice,
    Blend,
    Distance,
    Shadow,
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

/// Where paths stand in the random numbers.
#[derive(Clone, Copy)]
pub(super) struct Addresses<S: Simd> {
    key: Uints<S>,
    reversed_index: Uints<S>,
}

columns!(Addresses { key, reversed_index });

impl<S: Simd> Addresses<S> {
    #[inline(always)]
    pub fn new(key: Uints<S>, index: Uints<S>) -> Self {
        Self { key, reversed_index: index.reverse_bits() }
    }

    /// Addresses that are independent of these and of their other branches.
    #[inline(always)]
    pub fn branch(self, purpose: Purpose) -> Self {
        Self { key: (self.key + (purpose as u32).wrapping_mul(0x9e37_79b9)).hashed(), ..self }
    }

    /// Draw number `round` of `count`, a power of two up to 256. All the draws of a pixel's samples form one sequence.
    #[inline(always)]
    pub fn split(self, count: Floats<S>, round: Uints<S>) -> Self {
        let bits = (count.max(1.0).to_bits() >> 23) - 127;
        // The bits that the index may lose go to the key.
        let key = self.key + (bits << 8 | self.reversed_index & 255) * 0x85eb_ca6b;
        Self { key, reversed_index: self.reversed_index.shifted_by(bits) | round.reverse_bits() }
    }

    /// Random bits, for a draw that needs more numbers than are worth stratifying.
    #[inline(always)]
    pub fn bits(self) -> Uints<S> {
        (self.key.hashed() + self.reversed_index.hashed()).hashed()
    }

    /// A point of the unit square.
    #[inline(always)]
    pub fn square(self) -> [Floats<S>; 2] {
        let index = scramble(self.reversed_index, self.key).reverse_bits();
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
