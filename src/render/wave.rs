//! A few thousand samples that are traced together, and their paths between the steps.

use std::ops::Range;

use super::Sampler;
use super::sequence::{Addresses, address};
use super::trail::{NO_DRAW, Trail};
use crate::bsdf::{Family, Points, Rgb};
use crate::geometry::{Departures, Primitives, Ray, Stacks};
use crate::simd::{Floats, LANES, Mask, Simd, Stack, Uints, Vectors, columns};

/// Enough that the last few paths, which leave lanes idle, do not count.
pub(super) const WAVE_PATHS: usize = 4096;

/// What paths carry from vertex to vertex.
#[derive(Clone, Copy)]
pub(super) struct Paths<S: Simd> {
    /// The product of f / pdf so far, roulette and splitting included, times the pixel's importance.
    pub throughput: Vectors<S>,
    pub address: Addresses<S>,
    /// The number of their latest segment, from 1.
    pub depth: Uints<S>,
    /// Whether only delta lobes lie between them and the camera.
    pub primary: Mask<S>,
    /// The camera sample that they add to.
    pub sample: Uints<S>,
    /// Their latest draw's place in the trail.
    pub draw: Uints<S>,
}

columns!(Paths { throughput, address, depth, primary, sample, draw });

/// Paths that have a ray to follow.
#[derive(Clone, Copy)]
pub(super) struct Segments<S: Simd> {
    pub paths: Paths<S>,
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
    pub leaves: Primitives<S>,
    /// The normal by which lights were chosen where the ray left.
    pub normal: Vectors<S>,
    /// The direction's density, as MIS weighs it against a light's. It is 0 from the camera or a delta lobe.
    pub pdf: Floats<S>,
}

columns!(Segments { paths, origin, direction, leaves, normal, pdf });

/// Paths that have reached a surface, and have draws to make there.
#[derive(Clone, Copy)]
pub(super) struct Vertices<S: Simd> {
    pub paths: Paths<S>,
    pub points: Points<S>,
    pub departures: Departures<S>,
    /// Their place in what has been learned, and the probability there of a guided direction.
    pub site: Uints<S>,
    pub guided: Floats<S>,
    /// The expected numbers of light samples and of scattered rays, or 0 where roulette has decided against one.
    pub light_rate: Floats<S>,
    pub scatter_rate: Floats<S>,
    /// How many draws of each have been made.
    pub round: Uints<S>,
}

columns!(Vertices { paths, points, departures, site, guided, light_rate, scatter_rate, round });

/// For each sample, where it starts.
#[derive(Default)]
pub(super) struct Starts {
    /// The pixel's column and row, then its importance in three colours.
    floats: [Vec<f32>; 5],
    /// The key and the index.
    words: [Vec<u32>; 2],
    /// Rays to follow in place of the camera's, and the number of that segment.
    pub rays: Option<(Vec<Ray>, u32)>,
}

impl Starts {
    /// Lets the last batch be read whole.
    pub fn pad(&mut self) {
        self.floats.iter_mut().for_each(|column| column.extend([1.0; LANES]));
        self.words.iter_mut().for_each(|column| column.extend([0; LANES]));
    }

    /// The pixels and paths of the samples from `first` on.
    #[inline(always)]
    pub fn batch<S: Simd>(&self, simd: S, first: usize) -> ([Floats<S>; 2], Paths<S>) {
        let mut floats = [Floats::splat(simd, 0.0); 5];
        for (lanes, column) in floats.iter_mut().zip(&self.floats) {
            *lanes = Floats::load(simd, &column[first..]);
        }
        let paths = Paths {
            throughput: Vectors::at(&floats, 2),
            address: Addresses::new(
                Uints::load(simd, &self.words[0][first..]),
                Uints::load(simd, &self.words[1][first..]),
            ),
            depth: Uints::splat(simd, self.rays.as_ref().map_or(1, |(_, depth)| *depth)),
            primary: Mask::splat(simd, true),
            sample: Uints::lane_numbers(simd) + first as u32,
            draw: Uints::splat(simd, NO_DRAW),
        };
        ([floats[0], floats[1]], paths)
    }

    pub fn importance(&self, sample: usize) -> Rgb {
        Rgb::new(self.floats[2][sample], self.floats[3][sample], self.floats[4][sample])
    }
}

/// Working memory for [`Tracer::trace`](super::path::Tracer::trace), reused from wave to wave.
#[derive(Default)]
pub(super) struct Wave {
    pub starts: Starts,
    /// Whether the samples have an importance, by which learned rates can go.
    pub rated: bool,
    /// Each sample's estimate.
    pub radiance: Vec<Rgb>,
    /// Every draw, where they are wanted.
    pub trail: Option<Trail>,
    pub segments: Stack<21>,
    /// By the family of their material.
    pub vertices: [Stack<33>; Family::ALL.len()],
    pub stacks: Stacks,
}

impl Wave {
    /// A wave that keeps its trail.
    pub fn recording() -> Self {
        Self { trail: Some(Trail::default()), ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.starts.floats.iter_mut().for_each(Vec::clear);
        self.starts.words.iter_mut().for_each(Vec::clear);
        self.radiance.clear();
        self.trail.iter_mut().for_each(|trail| trail.draws.clear());
    }

    /// Adds samples of the pixel at `[x, y]`. Either all of a wave's samples have an importance, or none has.
    pub fn add(&mut self, [x, y]: [u32; 2], sampler: Sampler, key: u64, samples: Range<u64>, importance: Option<Rgb>) {
        let (end, [r, g, b]) =
            (self.radiance.len() + (samples.end - samples.start) as usize, importance.unwrap_or(Rgb::ONE).into());
        for (column, value) in self.starts.floats.iter_mut().zip([x as f32, y as f32, r, g, b]) {
            column.resize(end, value);
        }
        let ([keys, indices], count) = (&mut self.starts.words, (samples.end - samples.start) as u32);
        let ([first_key, first], [last_key, _]) =
            (address(sampler, key, samples.start), address(sampler, key, samples.end.saturating_sub(1)));
        if sampler == Sampler::Sobol && first_key == last_key {
            keys.resize(end, first_key);
            indices.extend((0..count).map(|step| first + step));
        } else {
            for [key, index] in samples.map(|index| address(sampler, key, index)) {
                keys.push(key);
                indices.push(index);
            }
        }
        self.radiance.resize(end, Rgb::ZERO);
        self.rated = importance.is_some();
    }

    /// Adds light to the samples of the paths in `active`.
    #[inline(always)]
    pub fn deposit<S: Simd>(&mut self, paths: &Paths<S>, radiance: Vectors<S>, active: Mask<S>) {
        let light = paths.throughput.times(radiance);
        for lane in active.lanes() {
            self.radiance[paths.sample[lane] as usize] += light.get(lane);
        }
    }

    /// Adds light that the paths' latest rays have found.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, paths: &Paths<S>, radiance: Vectors<S>, active: Mask<S>) {
        self.deposit(paths, radiance, active);
        if let Some(trail) = &mut self.trail {
            trail.credit(&paths.draw, &radiance, active);
        }
    }
}
