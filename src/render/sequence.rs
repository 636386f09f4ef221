//! The random numbers of paths, addressed by a key and an index.
//!
//! By default a pixel's samples are one rank-1 lattice over all their draws: sample i has the phase φ(i), its radical
//! inverse, and each coordinate is a multiple of that phase plus a random shift, modulo 1 (Hickernell et al. 2000). The
//! shifts make every single path uniform. The multipliers make every aligned block of 2ᵏ samples even in each draw, and in
//! neighbouring draws taken together, whose interaction is most of the noise that stratifying each alone leaves.
//!
//! The other choice is a two-dimensional Sobol sequence for each draw, shuffled and Owen-scrambled (Burley 2020).
//!
//! Discrete choices reuse the first coordinate, which leaves each outcome a stratified set of its own.

use super::options::Sampler;
use crate::mc::hash;
use crate::simd::{Floats, Simd, Uints, columns, outlined};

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
        Sampler::Lattice | Sampler::Sobol => [(pixel_key as u32).wrapping_add((index >> 32) as u32), index as u32],
        Sampler::Random => {
            let bits = hash(pixel_key, index);
            [bits as u32, (bits >> 32) as u32]
        }
    }
}

/// The multipliers from a draw's first coordinate to its second, and from a vertex to its scattered ray and to its light
/// sample. `scripts/lattice.py` found them. Any one lattice is poor for some integrand at some size, and its blocks do not
/// show it. So each pixel draws one of several, which the low bits of its key then name.
const ACROSS: [u32; 8] =
    [0x6db3_a02d, 0xbdb7_67a5, 0x9882_d7d3, 0xf407_81ed, 0xf320_4613, 0xe703_c41b, 0x7db6_13e5, 0x5842_c373];
const SCATTER: [u32; 8] =
    [0xc438_48f7, 0xff40_48f7, 0xff40_48f7, 0xf381_c699, 0xcfce_0599, 0x4f2c_2599, 0xe0c3_e699, 0x94b5_4e69];
const LIGHT: [u32; 8] =
    [0xba13_8535, 0x959f_4acb, 0x959f_4acb, 0x1d79_258f, 0x3a98_8771, 0x2c4f_6771, 0xf4c4_8771, 0xe7f5_2749];
const NAME: u32 = 7;

/// Where paths stand in the random numbers.
#[derive(Clone, Copy)]
pub(super) struct Addresses<S: Simd> {
    key: Uints<S>,
    /// A fraction of 2³². Any change that carries only toward the higher bits keeps aligned blocks together.
    phase: Uints<S>,
}

columns!(Addresses { key, phase });

impl<S: Simd> Addresses<S> {
    #[inline(always)]
    pub fn new(key: Uints<S>, index: Uints<S>) -> Self {
        Self { key: key.hashed(), phase: index.reverse_bits() }
    }

    /// Addresses that are independent of these and of their other branches.
    #[inline(always)]
    pub fn branch(self, purpose: Purpose) -> Self {
        let mixed = (self.key + (purpose as u32).wrapping_mul(0x9e37_79b9)).hashed();
        let phase = match purpose {
            Purpose::Film => self.phase,
            Purpose::Scatter => self.phase * self.key.among(&SCATTER),
            Purpose::Light => self.phase * self.key.among(&LIGHT),
            _ => scramble(self.phase, mixed),
        };
        Self { key: mixed & !NAME | self.key & NAME, phase }
    }

    /// Draw number `round` of `count`, a power of two up to 256. All the draws of a pixel's samples form one sequence.
    #[inline(always)]
    pub fn split(self, count: Floats<S>, round: Uints<S>) -> Self {
        let bits = (count.max(1.0).to_bits() >> 23) - 127;
        // The bits that the phase may lose go to the key.
        let key = self.key + (bits << 8 | self.phase & 0xff) * 0x17af_29a8;
        Self { key, phase: self.phase.shifted_by(bits) | round.reverse_bits() }
    }

    /// Random bits, for a draw that needs more numbers than are worth stratifying.
    #[inline(always)]
    pub fn bits(self) -> Uints<S> {
        (self.key.hashed() + self.phase.hashed()).hashed()
    }

    /// A point of the unit square.
    #[inline(always)]
    pub fn square(self, sampler: Sampler) -> [Floats<S>; 2] {
        if sampler == Sampler::Sobol {
            return shuffled_sobol(self.key, self.phase);
        }
        [(self.phase + self.key).to_unit(), (self.phase * self.key.among(&ACROSS) + self.key.hashed()).to_unit()]
    }
}

#[inline(never)]
fn shuffled_sobol<S: Simd>(key: Uints<S>, phase: Uints<S>) -> [Floats<S>; 2] {
    outlined!(key.simd(), sobol(key, scramble(phase, key).reverse_bits()))
}

#[inline(always)]
fn sobol<S: Simd>(key: Uints<S>, index: Uints<S>) -> [Floats<S>; 2] {
    // The second coordinate's generator is Pascal's triangle modulo 2.
    let mut second = index;
    for (mask, shift) in [(0xaaaa_aaaa, 1), (0xcccc_cccc, 2), (0xf0f0_f0f0, 4), (0xff00_ff00, 8), (0xffff_0000, 16)] {
        second = second ^ (second & mask) >> shift;
    }
    let seeds = [(key ^ 0x68bc_21eb).hashed(), (key ^ 0x967a_889b).hashed()];
    [scramble(index, seeds[0]).reverse_bits().to_unit(), scramble(second, seeds[1]).reverse_bits().to_unit()]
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
    fn coordinates(sampler: Sampler, [key, index]: [u32; 2], count: u32, round: u32) -> [f32; 4] {
        dispatch!(Level::new(), simd => {
            let start = Addresses::new(Uints::splat(simd, key), Uints::splat(simd, index));
            let start = start.split(Floats::splat(simd, count as f32), Uints::splat(simd, round));
            let [a, b] = start.branch(Purpose::Light).square(sampler);
            let [c, d] = start.branch(Purpose::Scatter).square(sampler);
            [a[0], b[0], c[0], d[0]]
        })
    }

    /// Whether 256 draws from sample `first` on put one in each cell of the grids of 256 with these bits across.
    fn is_stratified(sampler: Sampler, first: u64, count: u32, grids: &[u32]) -> bool {
        let draw =
            |draw: u32| coordinates(sampler, address(sampler, 7, first + u64::from(draw / count)), count, draw % count);
        let points: Vec<_> = (0..256).map(draw).collect();
        grids.iter().flat_map(|bits| [(0, bits), (2, bits)]).all(|(axis, bits)| {
            let cell =
                |p: &[f32; 4]| [p[axis] * (1 << bits) as f32, p[axis + 1] * (256 >> bits) as f32].map(|x| x as u32);
            points.iter().map(cell).collect::<std::collections::HashSet<_>>().len() == 256
        })
    }

    #[test]
    fn every_aligned_block_is_stratified_however_far_along_and_however_split() {
        for (first, count) in [0, 256, 65_536, 1 << 23, 5 << 30].into_iter().flat_map(|first| [(first, 1), (first, 8)])
        {
            assert!(is_stratified(Sampler::Sobol, first, count, &[0, 1, 2, 3, 4, 5, 6, 7, 8]), "{first}, {count}");
            assert!(is_stratified(Sampler::Lattice, first, count, &[0, 8]), "{first}, {count}");
        }
        assert!(!is_stratified(Sampler::Random, 0, 1, &[0]));
    }

    /// The variance of the mean of `f`, over pixels of 1,024 samples, of a bounce's point and the next draw's.
    fn variance(sampler: Sampler, next: Purpose, f: impl Fn([f32; 4]) -> bool) -> f64 {
        let mean = |key: u32| {
            let point = |index| {
                dispatch!(Level::new(), simd => {
                    let first = Addresses::new(Uints::splat(simd, key), Uints::splat(simd, index)).branch(Purpose::Scatter);
                    let ([a, b], [c, d]) = (first.square(sampler), first.branch(next).square(sampler));
                    [a[0], b[0], c[0], d[0]]
                })
            };
            (0..1024).map(|index| f64::from(f(point(index)))).sum::<f64>() / 1024.0
        };
        (0..400).map(mean).collect::<Moments>().variance_of_mean()[0]
    }

    #[test]
    fn a_lattice_stratifies_successive_draws_together_and_shuffled_points_do_not() {
        // Neither pair alone says anything of it.
        let interaction = |[a, b, c, d]: [f32; 4]| (a > b) == (c + d > 1.0);
        for next in [Purpose::Scatter, Purpose::Light] {
            let shuffled = variance(Sampler::Sobol, next, interaction);
            assert!(variance(Sampler::Lattice, next, interaction) < 0.5 * shuffled);
        }
    }

    #[test]
    fn both_leave_a_small_part_of_the_variance_across_an_edge() {
        let (disc, independent) = (|[a, b, ..]: [f32; 4]| a * a + b * b < 0.6, 0.25 / 1024.0 / 400.0);
        for sampler in [Sampler::Lattice, Sampler::Sobol] {
            assert!(variance(sampler, Purpose::Light, disc) < 0.04 * independent);
        }
    }

    #[test]
    fn one_point_is_uniform_and_independent_across_coordinates_and_purposes() {
        for sampler in [Sampler::Lattice, Sampler::Sobol] {
            let mut products = [[Moments::<1>::default(); 4]; 4];
            for key in 0..100_000 {
                let point = coordinates(sampler, address(sampler, hash(1, key), 3), 1, 0);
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
}
