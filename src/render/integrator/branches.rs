//! What paths keep for [reuse](super::reuse): their first two vertices, and the light beyond those in separate places.

use std::iter::successors;

use super::sink::Sink;
use super::state::Vertices;
use super::strategy::Vertex;
use super::tracer::Tracer;
use crate::bsdf::{Classified, Points, Rgb};
use crate::geometry::{Departures, Locations};
use crate::light::LightSamples;
use crate::render::learn::SHARED_IMPORTANCE;
use crate::simd::{Floats, Mask, Shelf, Simd, Uints, Vectors, columns};

pub(super) const NONE: u32 = u32::MAX;
/// In place of the latest branch of a sample that does not share.
const ALONE: u32 = NONE - 1;

/// What it takes to shade vertices again.
#[derive(Clone, Copy)]
pub(super) struct Spots<S: Simd> {
    pub points: Points<S>,
    pub departures: Departures<S>,
    pub locations: Locations<S>,
}

columns!(Spots { points, departures, locations });

impl<S: Simd> Spots<S> {
    #[inline(always)]
    pub fn parts(&self) -> (&Points<S>, &Departures<S>, &Locations<S>) {
        (&self.points, &self.departures, &self.locations)
    }
}

/// The first vertices of a batch of paths.
#[derive(Clone, Copy)]
pub(super) struct Firsts<S: Simd> {
    pub spots: Spots<S>,
    /// Of their materials, or [`NONE`] where they take no part.
    pub class: Uints<S>,
    pub sample: Uints<S>,
}

columns!(Firsts { spots, class, sample });

/// Where the light of a branch comes from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// The sky in this direction from a first vertex.
    Sky([f32; 3]),
    /// The second vertex at this place on the shelf. A `matte` one looks the same from all sides, so that its draws need not
    /// be told apart.
    Vertex { place: u32, matte: bool },
    /// One draw there. Its direction is zero for a delta lobe, whose light is of no use to other paths.
    Draw([f32; 3]),
    /// A delta lobe there that has led straight to the sky, which other paths can look up for themselves.
    Glint,
}

/// A part of a path whose light is kept apart.
#[derive(Clone, Copy)]
struct Branch {
    source: Source,
    sample: u32,
    /// The one before it on the same stem.
    earlier: u32,
}

/// Branches are numbered on from the samples, as are their places in the sink.
#[derive(Default)]
pub(in crate::render) struct Branches {
    firsts: Shelf<20>,
    batches: Vec<usize>,
    seconds: Shelf<18>,
    branches: Vec<Branch>,
    /// For each sample and each branch, the latest that leaves it.
    latest: Vec<u32>,
    samples: usize,
}

impl Branches {
    pub(super) fn clear(&mut self) {
        self.firsts.clear();
        self.batches.clear();
        self.seconds.clear();
        self.branches.clear();
        self.admit(0, false);
    }

    /// Says of the samples that are new, up to `end`, whether they share.
    pub(super) fn admit(&mut self, end: usize, shares: bool) {
        self.latest.resize(end, if shares { NONE } else { ALONE });
        self.samples = end;
    }

    #[inline(always)]
    pub(super) fn samples(&self) -> usize {
        self.samples
    }

    #[inline(always)]
    fn grow(&mut self, stem: u32, sample: u32, source: Source) -> u32 {
        let number = self.latest.len() as u32;
        let earlier = std::mem::replace(&mut self.latest[stem as usize], number);
        self.branches.push(Branch { source, sample, earlier });
        self.latest.push(NONE);
        number
    }

    #[inline(always)]
    fn get(&self, number: u32) -> Option<&Branch> {
        self.branches.get(self.index(number))
    }

    /// The place among the branches alone. That of a sample lies past their end.
    #[inline(always)]
    pub(super) fn index(&self, number: u32) -> usize {
        (number as usize).wrapping_sub(self.samples)
    }

    /// Those that leave a sample or a branch, with their numbers.
    #[inline(always)]
    pub(super) fn on(&self, stem: u32) -> impl Iterator<Item = (u32, Source)> {
        let numbered = |number| Some((number, self.get(number)?));
        successors(numbered(self.latest[stem as usize]), move |(_, branch)| numbered(branch.earlier))
            .map(|(number, branch)| (number, branch.source))
    }

    /// Notes that some draws at second vertices, by their places in the sink, are [glints](Source::Glint).
    #[inline(always)]
    pub(super) fn mark_glints<S: Simd>(&mut self, places: Uints<S>, active: Mask<S>) {
        for lane in (active & !places.below(self.samples as u32)).lanes() {
            let index = self.index(places[lane]);
            self.branches[index].source = Source::Glint;
        }
    }

    #[inline(always)]
    pub(super) fn firsts<S: Simd>(&self, simd: S, batch: usize) -> Option<Firsts<S>> {
        Some(self.firsts.batch(simd, *self.batches.get(batch)?))
    }

    /// A second vertex, in every lane.
    #[inline(always)]
    pub(super) fn second<S: Simd>(&self, simd: S, place: u32) -> Spots<S> {
        self.seconds.splat(simd, place as usize)
    }

    /// Gives each sample the light that is still in its own branches.
    pub(super) fn fold(&self, radiance: &mut Vec<Rgb>) {
        let (samples, left) = radiance.split_at_mut(self.samples);
        for (branch, light) in self.branches.iter().zip(left) {
            samples[branch.sample as usize] += *light / SHARED_IMPORTANCE;
        }
        radiance.truncate(self.samples);
    }
}

impl Sink {
    /// Keeps apart the light that has come to first vertices from the sky, along `wi`, and returns the lanes whose samples share.
    #[inline(always)]
    pub(super) fn keep_sky<S: Simd>(
        &mut self,
        samples: Uints<S>,
        wi: &Vectors<S>,
        light: Vectors<S>,
        active: Mask<S>,
    ) -> Mask<S> {
        let active = (active & !light.is_zero()).filter(|lane| self.branches.latest[samples[lane] as usize] != ALONE);
        let light = light * SHARED_IMPORTANCE;
        for lane in active.lanes() {
            self.branches.grow(samples[lane], samples[lane], Source::Sky(wi.get(lane).into()));
            self.radiance.push(light.get(lane));
        }
        active
    }
}

impl Tracer<'_> {
    /// The part of a distant light's radiance that pixels share. A sun's noise is that of its shadows, whose links would all have
    /// to be traced. A sudden end would itself be an edge in the integrand.
    #[inline(always)]
    pub(super) fn shared_part<S: Simd>(&self, radiance: Floats<S>) -> Floats<S> {
        (2.0 - radiance * self.brightest_shared.max(f32::MIN_POSITIVE).recip()).clamp(0.0, 1.0)
    }

    /// The same for light samples.
    #[inline(always)]
    pub(super) fn shared_part_of<S: Simd>(&self, light: &LightSamples<S>) -> Floats<S> {
        let radiance = (!light.discrete).select(light.radiance.max_element(), f32::MAX);
        light.are_distant().select(self.shared_part(radiance), 0.0)
    }

    /// Keeps those of some new vertices that are first or second on paths that share. Second ones begin branches.
    #[inline(always)]
    pub(super) fn keep<S: Simd>(&self, at: &mut Vertices<S>, sorted: &Classified<S>, glows: Mask<S>, sink: &mut Sink) {
        if !self.reuses && sink.log.is_none() {
            return;
        }
        let (Vertices { paths, points, departures, locations, last, .. }, kept) = (at, &mut sink.branches);
        let rough = sorted.lit & sorted.rough;
        let seconds = rough & !glows & paths.depth.is(2) & last.pdf.above(0.0);
        if let Some(log) = &mut sink.log {
            log.mark_reusable(&paths.draw, sorted.matte, seconds);
        }
        if !self.reuses {
            return;
        }
        let spots = Spots { points: *points, departures: *departures, locations: *locations };
        if paths.depth[0] == 1 && kept.latest[paths.sample[0] as usize] != ALONE {
            let firsts = Firsts { spots, class: rough.select(sorted.class, NONE), sample: paths.sample };
            kept.batches.push(kept.firsts.push(&firsts, Mask::splat(rough.simd(), true)));
        }
        let seconds = seconds.filter(|lane| kept.latest[paths.sample[lane] as usize] != ALONE);
        if seconds.any() {
            for (place, lane) in (kept.seconds.push(&spots, seconds) as u32..).zip(seconds.lanes()) {
                let (sample, matte) = (paths.sample[lane], sorted.matte.has(lane));
                paths.sample[lane] = kept.grow(sample, sample, Source::Vertex { place, matte });
            }
            paths.throughput = seconds.select(paths.throughput * SHARED_IMPORTANCE, paths.throughput);
            sink.radiance.resize(kept.latest.len(), Rgb::ZERO);
        }
    }
}

impl<S: Simd> Vertex<'_, S> {
    /// The places in the sink where draws along `wi` leave their light.
    #[inline(always)]
    pub(super) fn destinations(&self, wi: &Vectors<S>, active: Mask<S>, sink: &mut Sink) -> Uints<S> {
        let (mut places, Sink { branches, radiance, .. }) = (self.at.paths.sample, sink);
        if self.tracer.reuses {
            for lane in (active & self.at.paths.depth.is(2)).lanes() {
                if let Some(&Branch { source: Source::Vertex { matte: false, .. }, sample, .. }) =
                    branches.get(places[lane])
                {
                    places[lane] = branches.grow(places[lane], sample, Source::Draw(wi.get(lane).into()));
                }
            }
            radiance.resize(branches.latest.len(), Rgb::ZERO);
        }
        places
    }
}
