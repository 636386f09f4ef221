//! A few thousand samples that are traced together.

use std::ops::Range;

use super::links::LinkQueue;
use super::log::DrawLog;
use super::sink::Sink;
use super::starts::{IDLE, Starts};
use super::state::{SegmentQueue, ShadowQueue, VertexQueue, Vertices};
use crate::bsdf::Rgb;
use crate::render::options::Sampler;
use crate::render::sequence::address;
use crate::simd::{LANES, Simd, fullest};

/// Enough that the last few paths, which leave lanes idle, do not count. Other threads may have to wait for a pass's last wave.
pub(in crate::render) const WAVE_PATHS: usize = 2048;

/// Working memory for tracing, reused from wave to wave.
#[derive(Default)]
pub(in crate::render) struct Wave {
    pub starts: Starts,
    pub sink: Sink,
    pub(super) segments: SegmentQueue,
    pub(super) shadows: ShadowQueue,
    pub(super) links: LinkQueue,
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
        // A batch never holds two samples of one pixel, whose errors must stay independent.
        for turn in 0..lengths.clone().max().unwrap_or(0) {
            order.resize(order.len().next_multiple_of(LANES), IDLE);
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
        let (on_surfaces, in_media) = (fullest(&self.vertices), (self.vertices.len(), self.sink.collisions.ready()));
        if on_surfaces.1 > in_media.1 { on_surfaces } else { in_media }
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
