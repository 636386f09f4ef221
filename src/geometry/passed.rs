//! The surfaces that rays have just passed through.
//!
//! A decal may lie exactly in the plane of its wall. So a ray that passes through one looks again from just short of
//! that distance, and leaves out only what it has already passed there.

use super::{Hits, Primitive};
use crate::simd::{Floats, LANES, Mask, Simd};

#[derive(Default)]
pub(crate) struct Passed {
    /// For each ray of a stream, the distance one step past its `near`, and the primitives there.
    latest: Vec<(f32, Vec<Primitive>)>,
    rays: u64,
}

impl Passed {
    /// Adds a batch's hits in `passing`, and returns the `near` from which their rays go on.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, batch: usize, hits: &Hits<S>, passing: Mask<S>) -> Floats<S> {
        self.latest.resize_with(self.latest.len().max((batch + 1) * LANES), Default::default);
        for lane in passing.lanes() {
            let ray = batch * LANES + lane;
            let (distance, primitives) = &mut self.latest[ray];
            if self.rays >> ray & 1 == 0 || *distance != hits.t[lane] {
                primitives.clear();
            }
            primitives.push(hits.primitive.get(lane));
            *distance = hits.t[lane];
        }
        self.rays |= passing.in_stream(batch);
        Floats::from_lanes(passing, |lane| hits.t[lane].next_down())
    }

    /// Forgets them, for other rays.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.rays = 0;
    }

    #[inline(always)]
    pub(super) fn any(&self) -> bool {
        self.rays != 0
    }

    #[inline(always)]
    pub(super) fn of(&self, ray: usize) -> &[Primitive] {
        if self.rays >> ray & 1 == 0 { &[] } else { &self.latest[ray].1 }
    }
}
