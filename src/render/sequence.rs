//! Owen-scrambled Sobol points, addressed by a key and an index (Burley 2020).
//!
//! Each draw of a path is its own four-dimensional sequence, shuffled and scrambled under its own key. So paths may be
//! of any length and may split, and every aligned block of 2ᵏ indices is stratified in each draw.

use fearless_simd::{f32x8, prelude::*, u32x4, u32x8};

use super::Sampler;
use crate::mc::{Uniforms, hash};

/// After 2²⁴ points a pixel goes on with an independent sequence.
const INDEX_BITS: usize = 24;

/// For each byte of a bit-reversed index, from the top, its part of the bit-reversed point.
static TABLES: [[[u32; 4]; 256]; 3] = tables();

const fn tables() -> [[[u32; 4]; 256]; 3] {
    // Direction numbers from the polynomials x + 1, x² + x + 1 and x³ + x + 1, begun as by Joe and Kuo (2008).
    let mut numbers = [[0_u32; 4]; INDEX_BITS];
    (numbers[0], numbers[1], numbers[2]) = ([1, 1, 1, 1], [1, 3, 3, 3], [1, 5, 3, 1]);
    let mut bit = 3;
    while bit < INDEX_BITS {
        let (a, b, c) = (numbers[bit - 1], numbers[bit - 2], numbers[bit - 3]);
        numbers[bit] = [1, (2 * a[1]) ^ a[1], (2 * a[2]) ^ (4 * b[2]) ^ b[2], (4 * b[3]) ^ (8 * c[3]) ^ c[3]];
        bit += 1;
    }
    let mut tables = [[[0; 4]; 256]; 3];
    let mut entry = 0;
    while entry < 256 * INDEX_BITS * 4 {
        let (byte, bit, dimension) = (entry % 256, entry / 256 % INDEX_BITS, entry / 256 / INDEX_BITS);
        if byte & (128 >> (bit % 8)) != 0 {
            tables[bit / 8][byte][dimension] ^= (numbers[bit][dimension] << (31 - bit)).reverse_bits();
        }
        entry += 1;
    }
    tables
}

/// The numbers of one draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbers {
    pub uniforms: Uniforms,
    /// Decides how many such draws to make. As the fourth coordinate, it leaves the survivors stratified.
    pub roulette: f32,
}

/// Where a path stands in the random numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    key: u64,
    reversed_index: u32,
}

impl Address {
    /// The start of sample `index` of the pixel that has `key`.
    #[inline(always)]
    pub fn new(sampler: Sampler, key: u64, index: u64) -> Self {
        match sampler {
            Sampler::Sobol => Self { key, reversed_index: (index as u32).reverse_bits() }.branch(index >> INDEX_BITS),
            Sampler::Random => Self { key: hash(key, index), reversed_index: 0 },
        }
    }

    /// An address that is independent of this one and of its other branches.
    #[inline(always)]
    pub fn branch(self, branch: u64) -> Self {
        let product =
            u128::from(self.key ^ (2 * branch + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)) * 0xd6e8_feb8_6659_fd93;
        Self { key: (product >> 64) as u64 ^ product as u64, ..self }
    }

    /// Two independent draws.
    #[inline(always)]
    pub fn numbers<S: Simd>(self, simd: S) -> [Numbers; 2] {
        let (low, high) = (self.key as u32, (self.key >> 32) as u32);
        let (first, second) = (self.point(simd, low), self.point(simd, high));
        let salts =
            [0x68bc_21eb, 0x02e5_be93, 0x967a_889b, 0x368c_c8b7, 0x3c6e_f372, 0xa54f_f53a, 0x510e_527f, 0x9b05_688c];
        let mut seeds = (u32x8::load_array(simd, salts) ^ low) * 0x21f0_aaad;
        seeds = (seeds ^ (seeds >> 15) ^ high) * 0x735a_2d97;
        seeds = (seeds ^ (seeds >> 15)) * 0x9e37_79b1;
        seeds ^= seeds >> 16;
        let bits = scramble_lanes(first.combine(second), seeds).reverse_bits() >> 8;
        let [a, b, c, d, e, f, g, h] =
            (bits.cast_signed().to_float::<f32x8<S>>() * (1.0 / (1 << 24) as f32)).to_array();
        [
            Numbers { uniforms: Uniforms { square: [a, b], choice: c }, roulette: d },
            Numbers { uniforms: Uniforms { square: [e, f], choice: g }, roulette: h },
        ]
    }

    #[inline(always)]
    fn point<S: Simd>(self, simd: S, seed: u32) -> u32x4<S> {
        let [a, b, c, _] = scramble(self.reversed_index, seed).to_be_bytes().map(usize::from);
        u32x4::load_array_ref(simd, &TABLES[0][a])
            ^ u32x4::load_array_ref(simd, &TABLES[1][b])
            ^ u32x4::load_array_ref(simd, &TABLES[2][c])
    }
}

/// Each bit changes by a hash of those below it: an Owen scramble of reversed bits (Laine and Karras 2011, with the
/// constants of Vegdahl 2021).
#[inline(always)]
fn scramble(mut x: u32, seed: u32) -> u32 {
    x ^= x.wrapping_mul(0x3d20_adea);
    x = x.wrapping_add(seed).wrapping_mul(seed >> 16 | 1);
    x ^= x.wrapping_mul(0x0552_6c56);
    x ^ x.wrapping_mul(0x53a2_2864)
}

/// [`scramble`] in every lane.
#[inline(always)]
fn scramble_lanes<S: Simd>(mut x: u32x8<S>, seed: u32x8<S>) -> u32x8<S> {
    x ^= x * 0x3d20_adea;
    x = (x + seed) * (seed >> 16 | 1);
    x ^= x * 0x0552_6c56;
    x ^ (x * 0x53a2_2864)
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;
    use crate::mc::{Moments, dispatch};

    fn coordinates(address: Address) -> [f32; 8] {
        let [a, b] = dispatch!(Level::new(), simd => address.numbers(simd));
        let flat = |n: Numbers| [n.uniforms.square[0], n.uniforms.square[1], n.uniforms.choice, n.roulette];
        std::array::from_fn(|i| flat([a, b][i / 4])[i % 4])
    }

    /// Whether 256 points from `first` put one in each of 16 x 16 cells, and of 256 slices along every axis.
    fn is_stratified(sampler: Sampler, first: u64) -> bool {
        let points: Vec<_> = (first..first + 256).map(|i| coordinates(Address::new(sampler, 7, i).branch(1))).collect();
        let distinct = |cell: &dyn Fn(&[f32; 8]) -> u32| {
            points.iter().map(cell).collect::<std::collections::HashSet<_>>().len() == 256
        };
        (0..8).all(|axis| distinct(&|p| (p[axis] * 256.0) as u32))
            && [0, 4].iter().all(|&axis| distinct(&|p| (p[axis] * 16.0) as u32 * 16 + (p[axis + 1] * 16.0) as u32))
    }

    #[test]
    fn every_aligned_block_is_stratified_however_far_along() {
        for first in [0, 256, 65_536, 1 << 23, 5 << 30] {
            assert!(is_stratified(Sampler::Sobol, first), "{first}");
        }
        assert!(!is_stratified(Sampler::Random, 0));
    }

    #[test]
    fn one_point_is_uniform_and_independent_across_coordinates_and_branches() {
        let mut products = [[Moments::<1>::default(); 16]; 16];
        for key in 0..20_000 {
            let address = Address::new(Sampler::Sobol, hash(1, key), 3);
            let all = [coordinates(address), coordinates(address.branch(0))];
            for (i, a) in all.as_flattened().iter().enumerate() {
                for (j, b) in all.as_flattened().iter().enumerate() {
                    products[i][j].push([f64::from(a * b) - if i == j { 1.0 / 3.0 } else { 0.25 }]);
                }
            }
        }
        for product in products.as_flattened() {
            assert!(product.mean[0].abs() < 4.5 * product.variance_of_mean()[0].sqrt());
        }
    }
}
