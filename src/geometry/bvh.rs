//! The 8-wide bounding volume hierarchy: one ray against eight boxes at a time.
//!
//! One ray alone spends its time waiting, on the chain from each node to the next and on branches that cannot be
//! predicted. So the rays of a stream take turns, a step each, and a step has no branch: the processor overlaps them. As
//! some end, others of the stream join in.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{ExtractToken, f32x8, prelude::*, u32x8};

use super::build::MAX_DEPTH;
use super::{Bounds, Item, Rays, Tree, WIDTH, build_tree};
use crate::simd::{BATCHES, Floats, LANES, LaneList, Mask, Real, STREAM, SetLanes, Streamed, Uints, prefetch};

const LEAF: u32 = 1 << 31;
/// What lies at the bottom of every stack. A child that is not a leaf is below it.
const DONE: u32 = LEAF - 1;
const MISSED: u32 = u32::MAX;
/// It covers the box test's rounding and the triangle test's, so that no ray slips between boxes (Ize 2013).
const MARGIN: f32 = 1.0 - 24.0 * f32::EPSILON;
const HEIGHT: usize = (MAX_DEPTH * (WIDTH - 1) + 2 * WIDTH).next_power_of_two();

/// More rays join in while fewer than this stand at nodes.
const TURNS: usize = 32;

/// A bundle's rays lie within this angle of the first. It gives up at this many leaves, or children that wait.
const BUNDLE_WIDTH: f32 = 0.03;
const BUNDLE_LEAVES: usize = 32;
const BUNDLE_HEIGHT: usize = 48;

#[repr(align(64))]
struct Node {
    /// Minimum then maximum, for each axis. Unused lanes hold an empty box, and [`DONE`] for a ray that is not finite.
    planes: [[f32; WIDTH]; 6],
    children: [u32; WIDTH],
}

/// The tree's boxes. What a leaf holds is its owner's business.
pub(super) struct Bvh {
    /// The first is the root.
    nodes: Vec<Node>,
    pub bounds: Bounds,
}

/// The nodes that one ray has yet to visit, and their distances, above [`WIDTH`] entries of [`DONE`].
#[derive(Clone)]
struct Pending {
    children: [u32; HEIGHT + WIDTH],
    entries: [f32; HEIGHT + WIDTH],
}

/// Rays on their way through a tree. It is reused, since clearing it costs more than a traversal.
#[derive(Default)]
pub(super) struct Walks {
    /// The fields of each one's [`Slab`].
    inverse: [Streamed; 3],
    offsets: [[Streamed; 2]; 3],
    backward: [Streamed; 3],
    near: Streamed,
    pub far: Streamed,
    /// The height of its stack.
    tops: Streamed,
    pending: Vec<Pending>,
    /// By batch, those that reach the tree at all.
    pub entered: [u32; BATCHES],
    batches: usize,
}

/// Tests rays against leaves. A trait, since a closure would not be inlined into the SIMD dispatch.
pub(super) trait Leaves {
    /// Rays wait at their leaves until there are this many, or none has anything else to do.
    const GROUP: usize = 4;

    /// Is told of all the rays that stand at a leaf, and of which, before each is tested.
    #[inline(always)]
    fn prepare(&mut self, _rays: &LaneList) {}

    /// Where a leaf lies in memory.
    fn address(&self, leaf: usize) -> *const u8;

    /// Records any hit nearer than `far`, and returns its distance, or else `far`.
    fn test(&mut self, ray: usize, leaf: usize, far: f32) -> f32;
}

impl Bvh {
    /// Returns the tree, and each leaf's range of the reordered `items`.
    pub fn new(items: &mut [Item], leaf_size: usize) -> (Self, Vec<Range<usize>>) {
        let mut tree = build_tree(items, leaf_size);
        if tree.children.is_empty() {
            tree = Tree { bounds: tree.bounds, items: tree.items.clone(), children: vec![tree] };
        }
        let (mut bvh, mut leaves) = (Self { nodes: Vec::new(), bounds: tree.bounds }, Vec::new());
        bvh.flatten(tree, &mut leaves);
        (bvh, leaves)
    }

    fn flatten(&mut self, tree: Tree, leaves: &mut Vec<Range<usize>>) -> u32 {
        if tree.children.is_empty() {
            leaves.push(tree.items);
            return (leaves.len() - 1) as u32 | LEAF;
        }
        let index = self.nodes.len();
        let planes = std::array::from_fn(|plane| [[f32::INFINITY, f32::NEG_INFINITY][plane % 2]; WIDTH]);
        self.nodes.push(Node { planes, children: [DONE; WIDTH] });
        for (lane, child) in tree.children.into_iter().enumerate() {
            for axis in 0..3 {
                self.nodes[index].planes[2 * axis][lane] = child.bounds.min[axis];
                self.nodes[index].planes[2 * axis + 1][lane] = child.bounds.max[axis];
            }
            self.nodes[index].children[lane] = self.flatten(child, leaves);
        }
        index as u32
    }

    /// Starts to load a child, which has until the ray's next turn to arrive.
    #[inline(always)]
    fn prefetch<S: Simd>(&self, simd: S, child: u32, leaves: &impl Leaves) {
        // An address past the end would cost a walk through the page tables.
        let node = self.nodes.as_ptr().wrapping_add(select_unpredictable(child < DONE, child as usize, 0));
        let leaf = leaves.address((child & !LEAF) as usize);
        let first = select_unpredictable(child < LEAF, node.cast(), leaf);
        prefetch::<S, 4>(simd, first);
        // Eight triangles take a fifth cache line.
        prefetch::<S, 1>(simd, first.wrapping_add((child >> 31) as usize * 256));
    }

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
    pub fn traverse<S: Simd, const ANY: bool, L: Leaves>(&self, simd: S, walks: &mut Walks, leaves: &mut L) {
        if walks.pending.len() < walks.batches * LANES {
            walks.grow();
        }
        let [mut at_nodes, mut at_leaves, mut moved] = [LaneList::EMPTY; 3];
        let (mut joined, mut boxes, mut before) = (0, [u32x8::splat(simd, 0); STREAM], [0.0; STREAM]);
        loop {
            while at_nodes.len < TURNS && joined < walks.batches {
                let rays = Uints::lane_numbers(simd) + (joined * LANES) as u32;
                at_nodes.extend(rays, Uints::splat(simd, 0), Mask::from_bits(simd, walks.entered[joined]));
                joined += 1;
            }
            // Each loop holds a short part of a step, of which the processor then has room to overlap many.
            for ((ray, node), boxes) in at_nodes.iter().zip(&mut boxes) {
                *boxes = walks.slab(ray).test(simd, &self.nodes[node as usize], walks.far.float(ray));
            }
            for ((ray, node), &boxes) in at_nodes.iter().zip(&boxes) {
                walks.descend::<S, ANY>(ray, &self.nodes[node as usize], boxes);
            }
            for (ray, _) in at_nodes.iter() {
                self.advance(simd, walks, ray, leaves, &mut moved);
            }
            if at_nodes.len == 0 || at_leaves.len >= L::GROUP {
                leaves.prepare(&at_leaves);
                for ((ray, leaf), before) in at_leaves.iter().zip(&mut before) {
                    *before = walks.far.float(ray);
                    walks.far.put(ray, leaves.test(ray, leaf as usize, *before).to_bits());
                }
                for ((ray, _), &before) in at_leaves.iter().zip(&before) {
                    walks.resume::<S, ANY>(simd, ray, before);
                    self.advance(simd, walks, ray, leaves, &mut moved);
                }
                at_leaves.len = 0;
            }
            if moved.len == 0 {
                return;
            }
            at_nodes.len = 0;
            for first in (0..moved.len).step_by(LANES) {
                let (rays, next) = (Uints::load(simd, &moved.lanes[first..]), Uints::load(simd, &moved.words[first..]));
                let given = Mask::first(simd, moved.len - first);
                at_nodes.extend(rays, next, given & next.below(DONE));
                at_leaves.extend(rays, next & !LEAF, given & next.above(DONE));
            }
            moved.len = 0;
        }
    }

    /// Takes a ray to the child on top of its stack.
    #[inline(always)]
    fn advance<S: Simd>(&self, simd: S, walks: &Walks, ray: usize, leaves: &impl Leaves, moved: &mut LaneList) {
        let next = walks.pending[ray].children[walks.tops.word(ray) as usize % HEIGHT];
        self.prefetch(simd, next, leaves);
        moved.push(ray, next);
    }

    /// Offers `test` the leaves that a narrow bundle of rays from one point may meet, and takes back the distance that
    /// the longest still has to go. Returns whether that settled them: wide bundles, and those that meet too many leaves,
    /// are left to go one by one.
    #[inline(always)]
    pub fn traverse_bundle<S: Simd>(&self, rays: &Rays<S>, mut far: f32, mut test: impl FnMut(usize) -> f32) -> bool {
        let (simd, Rays { origin, direction, .. }) = (rays.near.simd(), *rays);
        let strays = (origin - origin.get(0)).abs().element_sum().above(0.0);
        if (strays | !(direction - direction.get(0)).length_squared().below(BUNDLE_WIDTH.powi(2))).any() {
            return false;
        }
        let mut bundle = Slab { inverse: [[0.0; 2]; 3], offsets: [[0.0; 2]; 3], backward: [0; 3], near: 0.0 };
        for (axis, (origin, direction)) in
            [(origin.x, direction.x), (origin.y, direction.y), (origin.z, direction.z)].into_iter().enumerate()
        {
            let (least, most) = (direction.0.reduce_min(), direction.0.reduce_max());
            if least <= 0.0 && most >= 0.0 {
                return false;
            }
            // The steepest ray is the first to enter a slab, and the flattest the last to leave it.
            let [steepest, flattest] = if most < 0.0 { [least, most] } else { [most, least] };
            let (inverse, offsets) = slab(origin, Mask::first(simd, 1).select(origin.constant(steepest), flattest));
            (bundle.inverse[axis], bundle.offsets[axis]) = ([inverse[0], inverse[1]], [offsets[0][0], offsets[1][1]]);
            bundle.backward[axis] = WIDTH * usize::from(most < 0.0);
        }
        let (mut waiting, mut top, mut leaves) = ([(0, 0.0); BUNDLE_HEIGHT], 1, 0);
        while top > 0 {
            top -= 1;
            let (child, entry) = waiting[top];
            if entry > far {
                continue;
            }
            if leaves == BUNDLE_LEAVES || top + WIDTH > BUNDLE_HEIGHT || child == DONE {
                return false;
            }
            if child >= LEAF {
                (far, leaves) = (test((child & !LEAF) as usize), leaves + 1);
                continue;
            }
            let (node, bottom) = (&self.nodes[child as usize], top);
            let entries = bundle.test(simd, node, far);
            for place in SetLanes(entries.simd_ne(MISSED).to_bitmask()) {
                waiting[top] = (node.children[place % WIDTH], f32::from_bits(entries[place % WIDTH] & !7));
                if top > bottom && waiting[top].1 > waiting[top - 1].1 {
                    waiting.swap(top, top - 1);
                }
                top += 1;
            }
        }
        true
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

/// A ray or a bundle, prepared for box tests. On each axis it enters and leaves at `plane * inverse + offset`.
struct Slab {
    inverse: [[f32; 2]; 3],
    offsets: [[f32; 2]; 3],
    /// [`WIDTH`] where it enters by the maximum.
    backward: [usize; 3],
    near: f32,
}

/// The inverse and the offsets along one axis. Those lie apart by their own rounding.
#[inline(always)]
fn slab<S: Simd>(origin: Floats<S>, direction: Floats<S>) -> (Floats<S>, [Floats<S>; 2]) {
    // Finite, so that a ray within a box's face gives 0 and not NaN.
    let inverse = (1.0 / direction).clamp(-1e18, 1e18);
    let offset = -origin * inverse;
    let rounding = offset.abs() * (2.0 * f32::EPSILON);
    (inverse, [offset - rounding, offset + rounding])
}

impl Slab {
    /// The bits of its entry distances, the last three of which number the boxes, or [`MISSED`].
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, node: &Node, far: f32) -> u32x8<S> {
        let (mut entry, mut exit) = (f32x8::splat(simd, self.near), f32x8::splat(simd, far));
        for (axis, planes) in node.planes.as_chunks::<2>().0.iter().enumerate() {
            let (side, inverse, offsets) = (self.backward[axis] & WIDTH, self.inverse[axis], self.offsets[axis]);
            let planes = planes.as_flattened();
            entry = f32x8::from_slice(simd, &planes[side..][..WIDTH]).mul_add(inverse[0], offsets[0]).max(entry);
            exit = f32x8::from_slice(simd, &planes[side ^ WIDTH..][..WIDTH]).mul_add(inverse[1], offsets[1]).min(exit);
        }
        let (entry, places) = (entry * MARGIN, u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        entry.simd_le(exit).select(entry.bitcast::<u32x8<S>>() & !7 | places, u32x8::splat(simd, MISSED))
    }
}
