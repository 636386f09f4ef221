//! The surfaces that rays have just passed through.
//!
//! A decal may lie exactly in the plane of its wall. So a ray that passes through one looks again from just short of
//! that distance, and leaves out only what it has already passed there.

use super::{Hits, Primitive};
use crate::simd::{Floats, LANES, Mask, Simd};

#[derive(Default)]
pub(crate) struct Passed {
    /// For each lane, those at the distance one step past its ray's `near`.
    primitives: [Vec<Primitive>; LANES],
    distances: [f32; LANES],
    lanes: u32,
}

impl Passed {
    /// Adds the hits in `passing`, and returns the `near` from which their rays go on.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, hits: &Hits<S>, passing: Mask<S>) -> Floats<S> {
        for lane in passing.lanes() {
            if self.lanes >> lane & 1 == 0 || self.distances[lane] != hits.t[lane] {
                self.primitives[lane].clear();
            }
            self.primitives[lane].push(hits.primitive.get(lane));
            self.distances[lane] = hits.t[lane];
        }
        self.lanes |= passing.bits();
        Floats::from_lanes(passing, |lane| hits.t[lane].next_down())
    }

    /// Forgets them, for other rays.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.lanes = 0;
    }

    #[inline(always)]
    pub(super) fn any(&self) -> bool {
        self.lanes != 0
    }

    #[inline(always)]
    pub(super) fn of(&self, lane: usize) -> &[Primitive] {
        if self.lanes >> lane & 1 == 0 { &[] } else { &self.primitives[lane] }
    }
}
