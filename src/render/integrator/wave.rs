//! A few thousand samples that are traced together.

use std::ops::Range;

use super::log::{DrawLog, NO_DRAW};
use super::sink::Sink;
use super::state::{Paths, SegmentQueue, ShadowQueue, VertexQueue, Vertices};
use crate::bsdf::Rgb;
use crate::geometry::{Ray, Rays};
use crate::render::options::Sampler;
use crate::render::sequence::{Addresses, Purpose, address};
use crate::scene::Viewpoint;
use crate::simd::{Floats, LANES, Mask, Simd, Uints, Vectors};

/// Enough that the last few paths, which leave lanes idle, do not count.
pub(in crate::render) const WAVE_PATHS: usize = 4096;

/// In place of a sample, in a lane that has none.
const IDLE: u32 = u32::MAX;

/// For each sample, where it starts.
#[derive(Default)]
pub(in crate::render) struct Starts {
    /// The pixel's column and row, then its importance in three colours.
    floats: [Vec<f32>; 5],
    /// The key and the index.
    words: [Vec<u32>; 2],
    /// The sample in each lane of each batch, unless they simply follow one another.
    pub order: Vec<u32>,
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

/// Working memory for tracing, reused from wave to wave.
#[derive(Default)]
pub(in crate::render) struct Wave {
    pub starts: Starts,
    pub sink: Sink,
    pub(super) segments: SegmentQueue,
    pub(super) shadows: ShadowQueue,
    /// By the class of their material.
    pub(super) vertices: Vec<VertexQueue>,
}

impl Wave {
    /// A wave that logs its draws.
    pub fn recording() -> Self {
        Self { sink: Sink { log: Some(DrawLog::default()), ..Sink::default() }, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.starts.floats.iter_mut().for_each(Vec::clear);
        self.starts.words.iter_mut().for_each(Vec::clear);
        self.starts.order.clear();
        self.sink.branches.clear();
        self.sink.radiance.clear();
        self.sink.log.iter_mut().for_each(|log| log.draws.clear());
    }

    /// Adds samples of the pixel at `[x, y]`. Either all of a wave's samples have an importance, or none has.
    pub fn add(&mut self, [x, y]: [u32; 2], sampler: Sampler, key: u64, samples: Range<u64>, importance: Option<Rgb>) {
        let (end, [r, g, b]) =
            (self.sink.radiance.len() + (samples.end - samples.start) as usize, importance.unwrap_or(Rgb::ONE).into());
        for (column, value) in self.starts.floats.iter_mut().zip([x as f32, y as f32, r, g, b]) {
            column.resize(end, value);
        }
        let ([keys, indices], count) = (&mut self.starts.words, (samples.end - samples.start) as u32);
        let ([first_key, first], [last_key, _]) =
            (address(sampler, key, samples.start), address(sampler, key, samples.end.saturating_sub(1)));
        if sampler != Sampler::Random && first_key == last_key {
            keys.resize(end, first_key);
            indices.extend((0..count).map(|step| first + step));
        } else {
            for [key, index] in samples.map(|index| address(sampler, key, index)) {
                keys.push(key);
                indices.push(index);
            }
        }
        self.sink.radiance.resize(end, Rgb::ZERO);
        self.sink.rated = importance.is_some();
    }

    /// Deals out the latest runs, of these lengths, to lanes. Those that `share` take turns, in batches of their own.
    pub fn deal(&mut self, lengths: impl Iterator<Item = u32> + Clone, share: bool) {
        let (order, end) = (&mut self.starts.order, self.sink.radiance.len() as u32);
        let start = end - lengths.clone().sum::<u32>();
        self.sink.branches.admit(end as usize, share);
        if !share {
            return order.extend(start..end);
        }
        order.resize(order.len().next_multiple_of(LANES), IDLE);
        for turn in 0..lengths.clone().max().unwrap_or(0) {
            let mut first = start;
            for length in lengths.clone() {
                order.extend((turn < length).then_some(first + turn));
                first += length;
            }
        }
        order.resize(order.len().next_multiple_of(LANES), IDLE);
    }

    /// The vertices of a class. Those in media come after the last.
    #[inline(always)]
    pub(super) fn queue(&mut self, class: usize) -> &mut VertexQueue {
        self.vertices.get_mut(class).unwrap_or(&mut self.sink.collisions)
    }

    /// Whether more rays might have to be set aside.
    #[inline(always)]
    pub(super) fn is_crowded(&self) -> bool {
        self.segments.is_crowded() || self.shadows.is_crowded()
    }

    /// The class of which most vertices wait, and how many.
    #[inline(always)]
    pub(super) fn fullest_class(&self) -> (usize, usize) {
        let mut fullest = (self.vertices.len(), self.sink.collisions.ready());
        for (class, queue) in self.vertices.iter().enumerate() {
            fullest = if queue.ready() > fullest.1 { (class, queue.ready()) } else { fullest };
        }
        fullest
    }

    /// Takes one of the vertices that wait, as the first of a batch.
    #[inline(always)]
    pub(super) fn pop_vertex<S: Simd>(&mut self, simd: S) -> Option<Vertices<S>> {
        self.queue(self.fullest_class().0).pop_one(simd)
    }

    /// Once all its paths have ended.
    pub(super) fn finish(&mut self) {
        if self.sink.rated {
            (0..)
                .zip(&mut self.sink.radiance)
                .for_each(|(sample, radiance)| *radiance /= self.starts.importance(sample));
        }
        self.sink.log.iter_mut().for_each(DrawLog::settle);
    }
}
