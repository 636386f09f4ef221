//! The rays of a batch against one box at a time, for as long as enough of them meet it (Benthin et al. 2012).
//!
//! Those of a batch mostly leave one small patch of surface. So whatever their directions, they all begin inside the same boxes,
//! from the root down to a leaf, and that is over half of the steps of a ray that goes alone.

use fearless_simd::prelude::*;

use super::slab::overlap;
use super::{Bvh, DONE, LEAF, Leaves, Node, ROOT, Walks};
use crate::geometry::WIDTH;
use crate::simd::{Floats, LANES, LaneList, Mask, Real, STREAM, Uints, WorkQueue, columns};

/// Fewer rays than this are quicker alone.
const FEWEST_RAYS: u32 = 10;

/// In each lane a packet: the bits of some rays of a batch, and a child whose box they meet.
#[derive(Clone, Copy)]
struct Visits<S: Simd> {
    child: Uints<S>,
    batch: Uints<S>,
    rays: Uints<S>,
}

columns!(Visits { child, batch, rays });

/// The children of the nodes that are visited in one round.
const CHILDREN: usize = LANES * WIDTH;

/// Working memory: the packets that wait at nodes, and the [`Visits`] that the latest round has led to.
#[repr(C, align(64))]
pub(super) struct Packets {
    entries: [[f32; LANES]; CHILDREN],
    children: [u32; CHILDREN],
    batches: [u32; CHILDREN],
    rays: [u32; CHILDREN],
    queue: WorkQueue<3>,
    /// Rays, the children that they are to visit later, and how far off those are.
    deferred: LaneList,
    distances: [u32; STREAM + LANES],
}

impl Bvh {
    /// Takes the batches that have entered as far as they keep together, and leaves the rest to each ray's walk.
    #[inline(always)]
    pub(super) fn traverse_packets<S: Simd, const ANY: bool>(
        &self,
        simd: S,
        (packets, [at_leaves, loose]): (&mut Packets, [&mut LaneList; 2]),
        walks: &mut Walks,
        leaves: &mut impl Leaves<S>,
    ) {
        let (rays, root) = (Uints::load(simd, &walks.entered), Uints::splat(simd, ROOT));
        let together = Mask::first(simd, walks.batches) & are_many(rays);
        packets.queue.push(&Visits { child: root, batch: Uints::lane_numbers(simd), rays }, together);
        for batch in 0..walks.batches {
            let alone = Mask::from_bits(simd, (!together).select(rays, 0)[batch]);
            walks.first[0].set_words(batch, alone.select(root, DONE));
            walks.first[1]
                .set_floats(batch, alone.select(Floats::splat(simd, 0.0), if ANY { 0.0 } else { f32::INFINITY }));
        }
        while packets.queue.ready() > 0 {
            let (visits, given): (Visits<S>, _) = packets.queue.pop(simd);
            for visit in 0..given.count() {
                let node = &self.nodes[visits.child[visit] as usize];
                packets.test::<S, ANY>(simd, walks, node, [visits.batch[visit], visits.rays[visit]], visit);
            }
            (at_leaves.len, loose.len) = (0, 0);
            for first in (0..given.count() * WIDTH).step_by(LANES) {
                let (child, batch) =
                    (Uints::load(simd, &packets.children[first..]), Uints::load(simd, &packets.batches[first..]));
                let (rays, places) =
                    (Uints::load(simd, &packets.rays[first..]), Uints::lane_numbers(simd) + first as u32);
                let met = Mask::first(simd, given.count() * WIDTH - first) & !rays.is(0);
                let to_nodes = met & are_many(rays) & child.below(DONE);
                let to_leaves = met & are_many(rays) & child.above(DONE) & Mask::splat(simd, leaves.takes_packets());
                packets.queue.push(&Visits { child, batch, rays }, to_nodes);
                at_leaves.extend(places, child & !LEAF, to_leaves);
                loose.extend(places, child, met & !to_nodes & !to_leaves);
            }
            for (place, leaf) in at_leaves.iter() {
                let (batch, rays) = packets.rays_at(simd, place);
                let far = walks.far.floats(simd, batch);
                let t = leaves.test_packet(batch, rays, leaf as usize, far);
                // With `ANY`, a ray that has hit meets no more boxes.
                walks.far.set_floats(batch, if ANY { t.below(far).select(t.constant(f32::MIN), far) } else { t });
            }
            packets.hand_over::<S, ANY>(simd, loose, walks);
        }
    }
}

#[inline(always)]
fn are_many<S: Simd>(rays: Uints<S>) -> Mask<S> {
    !Uints(rays.0.count_ones()).below(FEWEST_RAYS)
}

impl Default for Packets {
    fn default() -> Self {
        Self {
            entries: [[0.0; _]; _],
            children: [0; _],
            batches: [0; _],
            rays: [0; _],
            queue: WorkQueue::default(),
            deferred: LaneList::default(),
            distances: [0; _],
        }
    }
}

impl Packets {
    /// Notes which of some rays of a batch meet each child of a node, as the round's visit of this number.
    #[inline(always)]
    fn test<S: Simd, const ANY: bool>(
        &mut self,
        simd: S,
        walks: &Walks,
        node: &Node,
        [batch, rays]: [u32; 2],
        visit: usize,
    ) {
        let first = visit % LANES * WIDTH;
        self.children[first..][..WIDTH].copy_from_slice(&node.children);
        self.batches[first..][..WIDTH].fill(batch);
        let (batch, lanes) = (batch as usize, Mask::from_bits(simd, rays));
        let (near, far) = (walks.near.floats(simd, batch), lanes.select(walks.far.floats(simd, batch), f32::MIN));
        let mut met = [0; WIDTH];
        // Register by register, so that the rays can stay in them.
        for lane in (0..LANES).step_by(S::f32s::LEN) {
            let (near, far) = (near.register(lane), far.register(lane));
            let mut axes = [[near; 3]; 3];
            for (axis, (inverse, [enter, leave])) in axes.iter_mut().zip(walks.inverse.iter().zip(&walks.offsets)) {
                for (register, field) in axis.iter_mut().zip([inverse, enter, leave]) {
                    *register = field.floats(simd, batch).register(lane);
                }
            }
            for (place, met) in met.iter_mut().enumerate() {
                let mut slabs = [[near; 2]; 3];
                for (axis, [inverse, enter, leave]) in axes.into_iter().enumerate() {
                    let low = S::f32s::splat(simd, node.planes[2 * axis][place]);
                    let high = S::f32s::splat(simd, node.planes[2 * axis + 1][place]);
                    let backward = inverse.bitcast::<S::i32s>().simd_lt(0);
                    let (front, back) = (backward.select(high, low), backward.select(low, high));
                    slabs[axis] = [front.mul_add(inverse, enter), back.mul_add(inverse, leave)];
                }
                let (entry, hit) = overlap(slabs, near, far);
                *met |= (hit.to_bitmask() as u32) << lane;
                if !ANY {
                    entry.store_slice(&mut self.entries[first + place][lane..][..S::f32s::LEN]);
                }
            }
        }
        self.rays[first..][..WIDTH].copy_from_slice(&met);
    }

    #[inline(always)]
    fn rays_at<S: Simd>(&self, simd: S, place: usize) -> (usize, Mask<S>) {
        (self.batches[place % CHILDREN] as usize, Mask::from_bits(simd, self.rays[place % CHILDREN]))
    }

    /// Leaves the children at some places to the walks of their rays. Each is to set out at its nearest, or with `ANY` its last.
    #[inline(always)]
    fn hand_over<S: Simd, const ANY: bool>(&mut self, simd: S, loose: &LaneList, walks: &mut Walks) {
        // One loop over the rays of all children spares a mispredicted end for each.
        for (places, children) in
            loose.lanes[..loose.len].chunks(STREAM / LANES).zip(loose.words.chunks(STREAM / LANES))
        {
            self.deferred.len = 0;
            for (&place, &child) in places.iter().zip(children) {
                let ((batch, rays), child) = (self.rays_at(simd, place as usize), Uints::splat(simd, child));
                let (first, least) = (walks.first[0].words(simd, batch), walks.first[1].floats(simd, batch));
                let entry = Floats::load(simd, &self.entries[place as usize % CHILDREN]);
                let rays = rays & !(if ANY { least } else { entry }).above(walks.far.floats(simd, batch));
                let nearer = if ANY { rays } else { rays & !entry.above(least) };
                walks.first[0].replace(batch, nearer, child);
                let (later, numbers) = (rays & !first.is(DONE), Uints::lane_numbers(simd) + (batch * LANES) as u32);
                if !ANY {
                    walks.first[1].replace(batch, nearer, entry.to_bits());
                    entry.max(least).to_bits().store_packed(later, &mut self.distances[self.deferred.len..]);
                }
                self.deferred.extend(numbers, nearer.select(first, child), later);
            }
            for ((ray, child), &entry) in self.deferred.iter().zip(&self.distances) {
                walks.defer::<ANY>(ray, child, f32::from_bits(entry));
            }
        }
    }
}
