//! The surfaces that rays have just passed through.
//!
//! A decal may lie exactly in the plane of its wall. So a ray that passes through one looks again from just short of
//! that distance, and leaves out only what it has already passed there.

use super::{Hits, Primitive};
use crate::simd::{BATCHES, Floats, LANES, Mask, SetLanes, Simd};

#[derive(Default)]
pub(crate) struct Passed {
    /// For each ray of a stream, the distance one step past its `near`, and the primitives there.
    latest: Vec<(f32, Vec<Primitive>)>,
    /// By batch, the lanes that have any.
    lanes: Option<[u32; BATCHES]>,
}

impl Passed {
    /// Adds a batch's hits in `passing`, and returns the `near` from which their rays go on.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, batch: usize, hits: &Hits<S>, passing: Mask<S>) -> Floats<S> {
        self.latest.resize_with(self.latest.len().max((batch + 1) * LANES), Default::default);
        let lanes = &mut self.lanes.get_or_insert_default()[batch];
        for lane in passing.lanes() {
            let (distance, primitives) = &mut self.latest[batch * LANES + lane];
            if *lanes >> lane & 1 == 0 || *distance != hits.t[lane] {
                primitives.clear();
            }
            primitives.push(hits.primitive.get(lane));
            *distance = hits.t[lane];
        }
        *lanes |= passing.bits();
        Floats::from_lanes(passing, |lane| hits.t[lane].next_down())
    }

    /// Forgets them, for other rays.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.lanes = None;
    }

    #[inline(always)]
    pub(super) fn any(&self) -> bool {
        self.lanes.is_some()
    }

    /// Those of a batch that have passed any.
    #[inline(always)]
    pub(super) fn lanes(&self, batch: usize) -> SetLanes {
        SetLanes(self.lanes.as_ref().map_or(0, |lanes| lanes[batch].into()))
    }

    #[inline(always)]
    pub(super) fn of(&self, ray: usize) -> &[Primitive] {
        match &self.lanes {
            Some(lanes) if lanes[ray / LANES] >> (ray % LANES) & 1 == 1 => &self.latest[ray].1,
            _ => &[],
        }
    }
}
