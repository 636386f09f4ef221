//! Rays that go through the tree one by one, each against eight boxes at a time.
//!
//! One ray alone spends its time waiting, on the chain from each node to the next and on branches that cannot be
//! predicted. So the rays of a stream take turns, a step each, and a step has no branch: the processor overlaps them. As
//! some end, others of the stream join in.

use std::hint::select_unpredictable;

use fearless_simd::{ExtractToken, f32x8, prelude::*, u32x8};

use super::packets::Packets;
use super::slab::{MARGIN, MISSED, Slab, slab};
use super::{Bvh, DONE, LEAF, Leaves, Node, ROOT};
use crate::geometry::collapse::MAX_DEPTH;
use crate::geometry::{Rays, WIDTH};
use crate::simd::{BATCHES, Floats, LANES, LaneList, Mask, STREAM, Streamed, Uints, prefetch};

/// The height up to which packets may fill a ray's stack.
const HANDED_OVER: usize = 5 * WIDTH;
const HEIGHT: usize = (HANDED_OVER + MAX_DEPTH * (WIDTH - 1) + WIDTH).next_power_of_two();

/// More rays join in while fewer than this stand at nodes.
const TURNS: usize = 32;
/// A tree with more nodes than this does not stay in the cache.
const CACHED_NODES: usize = 4096;

/// The nodes that one ray has yet to visit, and their distances, above [`WIDTH`] entries of [`DONE`].
#[derive(Clone)]
struct Pending {
    children: [u32; HEIGHT + WIDTH],
    entries: [f32; HEIGHT + WIDTH],
}

/// Rays on their way through a tree. It is reused, since clearing it costs more than a traversal.
#[derive(Default)]
pub(in crate::geometry) struct Walks {
    /// The fields of each one's [`Slab`].
    pub(super) inverse: [Streamed; 3],
    pub(super) offsets: [[Streamed; 2]; 3],
    backward: [Streamed; 3],
    pub(super) near: Streamed,
    pub far: Streamed,
    /// The child at which it is to set out alone, and its distance.
    pub(super) first: [Streamed; 2],
    /// The height of its stack.
    tops: Streamed,
    pending: Vec<Pending>,
    /// By batch, those that reach the tree at all.
    pub entered: [u32; BATCHES],
    pub(super) batches: usize,
}

/// Working memory for [`Bvh::traverse`].
#[derive(Default)]
pub(in crate::geometry) struct Traversal {
    pub walks: Walks,
    packets: Packets,
    lists: [LaneList; 3],
    /// What [`Slab::test`] has found for those at nodes.
    boxes: Boxes,
    /// How far those at leaves had to go.
    before: Streamed,
}

#[repr(align(64))]
struct Boxes([[u32; WIDTH]; STREAM]);

impl Default for Boxes {
    fn default() -> Self {
        Self([[0; _]; _])
    }
}

impl Bvh {
    /// Sets a batch of rays at the root, and clears later batches away. Returns whether any reaches the tree.
    #[inline(always)]
    pub fn enter<S: Simd>(
        &self,
        walks: &mut Walks,
        batch: usize,
        rays: &Rays<S>,
        far: Floats<S>,
        active: Mask<S>,
    ) -> bool {
        (walks.entered[batch], walks.batches) = (0, batch + 1);
        if !active.any() {
            return false;
        }
        let (simd, Rays { origin, direction, near, .. }) = (active.simd(), *rays);
        let (mut entry, mut exit) = (near, far);
        for (axis, (origin, direction)) in
            [(origin.x, direction.x), (origin.y, direction.y), (origin.z, direction.z)].into_iter().enumerate()
        {
            let (inverse, offsets) = slab(origin, direction);
            let (low, high) = (inverse * self.bounds.min[axis], inverse * self.bounds.max[axis]);
            (entry, exit) = (entry.max(low.min(high) + offsets[0]), exit.min(low.max(high) + offsets[1]));
            walks.inverse[axis].set_floats(batch, inverse);
            walks.offsets[axis][0].set_floats(batch, offsets[0]);
            walks.offsets[axis][1].set_floats(batch, offsets[1]);
            walks.backward[axis].set_words(batch, (inverse.to_bits() >> 31) * WIDTH as u32);
        }
        let active = active & !(entry * MARGIN).above(exit);
        walks.near.set_floats(batch, near);
        walks.far.set_floats(batch, far);
        walks.tops.set_words(batch, Uints::splat(simd, WIDTH as u32));
        walks.entered[batch] = active.bits();
        active.any()
    }

    /// Offers `leaves` every leaf along each ray up to its `far`, which comes down to the nearest hit. With `ANY`, a ray
    /// stops at its first.
    #[inline(always)]
    pub fn traverse<S: Simd, const ANY: bool, L: Leaves<S>>(&self, simd: S, memory: &mut Traversal, leaves: &mut L) {
        let Traversal { walks, packets, lists: [at_nodes, at_leaves, moved], boxes, before } = memory;
        if walks.pending.len() < walks.batches * LANES {
            walks.grow();
        }
        self.traverse_packets::<S, ANY>(simd, (packets, [at_nodes, at_leaves]), walks, leaves);
        (at_nodes.len, at_leaves.len) = (0, 0);
        let (mut joined, boxes) = (0, &mut boxes.0);
        loop {
            while moved.len < TURNS && joined < walks.batches {
                let (first, entry) = (walks.first[0].words(simd, joined), walks.first[1].floats(simd, joined));
                let open = !first.is(DONE) & !entry.above(walks.far.floats(simd, joined));
                moved.extend(Uints::lane_numbers(simd) + (joined * LANES) as u32, first, open);
                joined += 1;
            }
            if moved.len == 0 {
                return;
            }
            let waiting = at_leaves.len;
            for first in (0..moved.len).step_by(LANES) {
                let (rays, next) = (Uints::load(simd, &moved.lanes[first..]), Uints::load(simd, &moved.words[first..]));
                let given = Mask::first(simd, moved.len - first);
                at_nodes.extend(rays, next, given & next.below(DONE));
                at_leaves.extend(rays, next & !LEAF, given & next.above(DONE));
            }
            moved.len = 0;
            if self.nodes.len() > CACHED_NODES {
                for (_, node) in at_nodes.iter() {
                    prefetch::<S, 4>(simd, self.nodes.as_ptr().wrapping_add(node as usize).cast());
                }
            }
            for &leaf in &at_leaves.words[waiting..at_leaves.len] {
                leaves.prefetch(leaf as usize);
            }
            // Each loop holds a short part of a step, of which the processor then has room to overlap many.
            for ((ray, node), boxes) in at_nodes.iter().zip(&mut *boxes) {
                *boxes = walks.slab(ray).test(simd, &self.nodes[node as usize], walks.far.float(ray)).to_array();
            }
            for ((ray, node), boxes) in at_nodes.iter().zip(&*boxes) {
                walks.descend::<S, ANY>(ray, &self.nodes[node as usize], u32x8::load_array_ref(simd, boxes));
            }
            for (ray, _) in at_nodes.iter() {
                moved.push(ray, walks.next(ray));
            }
            if at_nodes.len == 0 || at_leaves.len >= L::GROUP {
                for (ray, _) in at_leaves.iter().filter(|_| ANY) {
                    before.put(ray, walks.far.word(ray));
                }
                leaves.test(at_leaves, &mut walks.far);
                for (ray, _) in at_leaves.iter() {
                    walks.resume::<S, ANY>(simd, ray, before.float(ray));
                    moved.push(ray, walks.next(ray));
                }
                at_leaves.len = 0;
            }
            at_nodes.len = 0;
        }
    }
}

impl Walks {
    #[cold]
    fn grow(&mut self) {
        let empty = Pending { children: [DONE; HEIGHT + WIDTH], entries: [f32::NEG_INFINITY; HEIGHT + WIDTH] };
        self.pending.resize(self.batches * LANES, empty);
    }

    #[inline(always)]
    fn slab(&self, ray: usize) -> Slab {
        let mut slab =
            Slab { inverse: [[0.0; 2]; 3], offsets: [[0.0; 2]; 3], backward: [0; 3], near: self.near.float(ray) };
        for axis in 0..3 {
            slab.inverse[axis] = [self.inverse[axis].float(ray); 2];
            slab.offsets[axis] = [self.offsets[axis][0].float(ray), self.offsets[axis][1].float(ray)];
            slab.backward[axis] = self.backward[axis].word(ray) as usize;
        }
        slab
    }

    /// The child on top of a ray's stack.
    #[inline(always)]
    fn next(&self, ray: usize) -> u32 {
        self.pending[ray].children[self.tops.word(ray) as usize % HEIGHT]
    }

    /// Leaves a child at this distance for a ray to visit after its [first](Walks::first). One that is left too many starts
    /// over from the root.
    #[inline(always)]
    pub(super) fn defer<const ANY: bool>(&mut self, ray: usize, mut child: u32, mut entry: f32) {
        let (pending, mut top) = (&mut self.pending[ray], self.tops.word(ray) as usize);
        if top >= HANDED_OVER {
            std::hint::cold_path();
            (top, child, entry) = (WIDTH, ROOT, 0.0);
        }
        pending.children[top] = child;
        if !ANY {
            pending.entries[top] = entry;
        }
        self.tops.put(ray, top as u32 + 1);
    }

    /// Stacks the children that a ray has hit. The nearest comes on top, and the others wait in any order.
    #[inline(always)]
    fn descend<S: Simd, const ANY: bool>(&mut self, ray: usize, node: &Node, entries: u32x8<S>) {
        let (pending, top) = (&mut self.pending[ray], self.tops.word(ray) as usize % HEIGHT);
        let (children, hit) = (u32x8::load_array_ref(entries.token(), &node.children), entries.simd_ne(MISSED));
        if ANY {
            children.compress(hit).store_slice(&mut pending.children[top..][..WIDTH]);
        } else {
            let nearest = entries.reduce_min();
            let others = hit & entries.simd_ne(nearest);
            children.compress(others).store_slice(&mut pending.children[top..][..WIDTH]);
            entries.compress(others).bitcast::<f32x8<S>>().store_slice(&mut pending.entries[top..][..WIDTH]);
            pending.children[top + (others.to_bitmask() as u8).count_ones() as usize] =
                node.children[nearest as usize % WIDTH];
        }
        self.tops.put(ray, (top as u32 + hit.to_bitmask().count_ones()).wrapping_sub(1));
    }

    /// Leaves a leaf, `before` which the ray had this far to go.
    #[inline(always)]
    fn resume<S: Simd, const ANY: bool>(&mut self, simd: S, ray: usize, before: f32) {
        let (top, far) = (self.tops.word(ray).wrapping_sub(1), self.far.float(ray));
        if ANY {
            return self.tops.put(ray, select_unpredictable(far < before, 0, top));
        }
        // Passes over those that now lie beyond the hit.
        let entries = &self.pending[ray].entries[(top as usize).wrapping_sub(WIDTH - 1) % HEIGHT..][..WIDTH];
        let nearer = f32x8::from_slice(simd, entries).simd_le(far).to_bitmask() as u8 | 1;
        self.tops.put(ray, top.wrapping_sub(nearer.leading_zeros()));
    }
}
