//! Where the samples of a wave begin.

use super::log::NO_DRAW;
use super::state::Paths;
use crate::bsdf::Rgb;
use crate::geometry::{Ray, Rays};
use crate::render::options::Sampler;
use crate::render::sequence::{Addresses, Purpose};
use crate::scene::Viewpoint;
use crate::simd::{Floats, LANES, Mask, Simd, Uints, Vectors};

/// In place of a sample, in a lane that has none.
pub(super) const IDLE: u32 = u32::MAX;

/// For each sample, where it starts.
#[derive(Default)]
pub(in crate::render) struct Starts {
    /// The pixel's column and row, then its importance in three colours.
    pub(super) floats: [Vec<f32>; 5],
    /// The key and the index.
    pub(super) words: [Vec<u32>; 2],
    /// The sample in each lane of each batch, unless they simply follow one another.
    pub(super) order: Vec<u32>,
    /// Rays to follow in place of the camera's, and the number of that segment.
    pub rays: Option<(Vec<Ray>, u32)>,
    /// The media that those rays start in, and those that the camera is in.
    pub nestings: Vec<u32>,
    pub(super) nesting: u32,
    pub(super) sampler: Sampler,
}

impl Starts {
    /// Lets the last batch be read whole.
    pub fn pad(&mut self) {
        self.floats.iter_mut().for_each(|column| column.extend([1.0; LANES]));
        self.words.iter_mut().for_each(|column| column.extend([0; LANES]));
        self.order.resize(self.order.len().next_multiple_of(LANES), IDLE);
    }

    /// The paths and first rays of the samples from `first` on.
    #[inline(always)]
    pub fn batch<S: Simd>(&self, simd: S, first: usize, camera: &Viewpoint) -> (Paths<S>, Rays<S>) {
        let mut floats = [Floats::splat(simd, 0.0); 5];
        let (mut words, mut sample) = ([Uints::splat(simd, 0); 2], Uints::lane_numbers(simd) + first as u32);
        if self.order.is_empty() {
            for (lanes, column) in floats.iter_mut().zip(&self.floats) {
                *lanes = Floats::load(simd, &column[first..]);
            }
            words = [Uints::load(simd, &self.words[0][first..]), Uints::load(simd, &self.words[1][first..])];
        } else {
            sample = Uints::load(simd, &self.order[first..]);
            let given = sample.below(IDLE).select(sample, sample[0]);
            for lane in 0..LANES {
                let sample = given[lane] as usize;
                floats.iter_mut().zip(&self.floats).for_each(|(lanes, column)| lanes[lane] = column[sample]);
                words.iter_mut().zip(&self.words).for_each(|(lanes, column)| lanes[lane] = column[sample]);
            }
        }
        let paths = Paths {
            throughput: Vectors::at(&floats, 2),
            address: Addresses::new(words[0], words[1]),
            depth: Uints::splat(simd, self.rays.as_ref().map_or(1, |(_, depth)| *depth)),
            primary: Mask::splat(simd, true),
            nesting: Uints::splat(simd, self.nesting),
            sample,
            draw: Uints::splat(simd, NO_DRAW),
        };
        if let Some((rays, _)) = &self.rays {
            let (rays, given) = Rays::from_slice(simd, &rays[first..]);
            return (Paths { nesting: Uints::from_lanes(given, |lane| self.nestings[first + lane]), ..paths }, rays);
        }
        let on_film = paths.address.branch(Purpose::Film).square(self.sampler);
        let on_lens =
            if camera.has_lens() { paths.address.branch(Purpose::Lens).square(self.sampler) } else { on_film };
        (paths, camera.rays([floats[0], floats[1]], on_film, on_lens))
    }

    pub fn importance(&self, sample: usize) -> Rgb {
        Rgb::new(self.floats[2][sample], self.floats[3][sample], self.floats[4][sample])
    }
}
