//! The 8-wide bounding volume hierarchy: one ray against eight boxes at a time.
//!
//! One ray alone spends its time waiting, on the chain from each node to the next and on branches that cannot be
//! predicted. So the rays of a batch take turns, a step each, and a step has no branch: the processor overlaps them.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::build::MAX_DEPTH;
use super::{Bounds, Item, Rays, Tree, WIDTH, build_tree};
use crate::simd::{Floats, LANES, Mask, SetLanes, Uints, prefetch};

const LEAF: u32 = 1 << 31;
/// What lies at the bottom of every stack. A child that is not a leaf is below it.
const DONE: u32 = LEAF - 1;
/// It covers the box test's rounding and the triangle test's, so that no ray slips between boxes (Ize 2013).
const MARGIN: f32 = 1.0 - 16.0 * f32::EPSILON;
const HEIGHT: usize = (MAX_DEPTH * (WIDTH - 1) + 2 * WIDTH).next_power_of_two();

#[repr(align(64))]
struct Node {
    /// Minimum then maximum, for each axis. Unused lanes hold an empty box, and [`DONE`] for a ray that is not finite.
    planes: [[f32; WIDTH]; 6],
    children: [u32; WIDTH],
}

/// The tree's boxes. What a leaf holds is its owner's business.
pub(super) struct Bvh {
    nodes: Vec<Node>,
    root: u32,
    pub bounds: Bounds,
}

/// The nodes that one ray has yet to visit, and their distances, above [`WIDTH`] entries of [`DONE`].
#[derive(Clone)]
struct Pending {
    children: [u32; HEIGHT + WIDTH],
    entries: [f32; HEIGHT + WIDTH],
}

/// One for each lane. It is reused, since clearing it costs more than a traversal.
pub(super) struct Stack(Box<[Pending; LANES]>);

impl Default for Stack {
    fn default() -> Self {
        let pending = Pending { children: [DONE; HEIGHT + WIDTH], entries: [f32::NEG_INFINITY; HEIGHT + WIDTH] };
        Self(Box::new(std::array::from_fn(|_| pending.clone())))
    }
}

/// Tests rays against leaves. A trait, since a closure would not be inlined into the SIMD dispatch.
pub(super) trait Leaves<S: Simd> {
    /// Is told of all the rays that stand at a leaf, before each is tested.
    #[inline(always)]
    fn prepare(&mut self, _lanes: u32, _leaves: Uints<S>) {}

    /// Where a leaf lies in memory.
    fn address(&self, leaf: usize) -> *const u8;

    /// Records any hit nearer than `far`, and returns its distance, or else `far`.
    fn test(&mut self, lane: usize, leaf: usize, far: f32) -> f32;
}

impl Bvh {
    /// Returns the tree, and each leaf's range of the reordered `items`.
    pub fn new(items: &mut [Item], leaf_size: usize) -> (Self, Vec<Range<usize>>) {
        let tree = build_tree(items, leaf_size);
        let (mut bvh, mut leaves) = (Self { nodes: Vec::new(), root: 0, bounds: tree.bounds }, Vec::new());
        bvh.root = bvh.flatten(tree, &mut leaves);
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
    fn prefetch<S: Simd>(&self, simd: S, child: u32, leaves: &impl Leaves<S>) {
        // An address past the end would cost a walk through the page tables.
        let node = self.nodes.as_ptr().wrapping_add(select_unpredictable(child < DONE, child as usize, 0));
        let leaf = leaves.address((child & !LEAF) as usize);
        prefetch::<S, 5>(simd, select_unpredictable(child < LEAF, node.cast(), leaf));
    }

    /// Offers `leaves` every leaf along each ray up to `far`, which comes down to the nearest hit. With `ANY`, a ray
    /// stops at its first.
    #[inline(always)]
    pub fn traverse<S: Simd, const ANY: bool>(
        &self,
        rays: &Rays<S>,
        far: &mut Floats<S>,
        active: Mask<S>,
        Stack(lanes): &mut Stack,
        leaves: &mut impl Leaves<S>,
    ) {
        let (simd, slabs) = (active.simd(), Slabs::new(rays));
        let (mut current, mut tops) = (Uints::splat(simd, self.root), Uints::splat(simd, WIDTH as u32));
        let active = active & slabs.reach(self.bounds, *far);
        let (mut at_nodes, mut at_leaves) = if self.root < LEAF { (active.bits(), 0) } else { (0, active.bits()) };
        while at_nodes | at_leaves != 0 {
            for lane in SetLanes(std::mem::take(&mut at_nodes)) {
                let (node, pending, top) =
                    (&self.nodes[current[lane] as usize], &mut lanes[lane % LANES], tops[lane] as usize % HEIGHT);
                let (entries, hit) = slabs.test(lane, node, far[lane]);
                let (children, count) =
                    (u32x8::load_array_ref(simd, &node.children), hit.to_bitmask().count_ones() as usize);
                let top_after = (top + count).wrapping_sub(1) % HEIGHT;
                let next = if ANY {
                    children.compress(hit).store_slice(&mut pending.children[top..][..WIDTH]);
                    pending.children[top_after]
                } else {
                    // The nearest child comes next, and the others wait in any order.
                    let places = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
                    let keys = hit.select(entries.bitcast::<u32x8<S>>() & !7 | places, u32x8::splat(simd, u32::MAX));
                    let (nearest, waiting) = (keys.reduce_min(), pending.children[(top - 1) % HEIGHT]);
                    let others = hit & keys.simd_ne(nearest);
                    children.compress(others).store_slice(&mut pending.children[top..][..WIDTH]);
                    entries.compress(others).store_slice(&mut pending.entries[top..][..WIDTH]);
                    select_unpredictable(count == 0, waiting, node.children[nearest as usize % WIDTH])
                };
                (current[lane], tops[lane]) = (next, top_after as u32);
                self.prefetch(simd, next, leaves);
                at_nodes |= u32::from(next < DONE) << lane;
                at_leaves |= u32::from(next >= LEAF) << lane;
            }
            leaves.prepare(at_leaves, current & !LEAF);
            for lane in SetLanes(std::mem::take(&mut at_leaves)) {
                let (pending, before) = (&lanes[lane % LANES], far[lane]);
                far[lane] = leaves.test(lane, (current[lane] & !LEAF) as usize, before);
                let mut top = (tops[lane] as usize).wrapping_sub(1) % HEIGHT;
                if ANY {
                    top = select_unpredictable(far[lane] < before, 0, top);
                } else {
                    // Passes over those that now lie beyond the hit.
                    let entries =
                        f32x8::from_slice(simd, &pending.entries[top.wrapping_sub(WIDTH - 1) % HEIGHT..][..WIDTH]);
                    top = top
                        .wrapping_sub((entries.simd_le(far[lane]).to_bitmask() as u8 | 1).leading_zeros() as usize)
                        % HEIGHT;
                }
                let next = pending.children[top];
                (current[lane], tops[lane]) = (next, top as u32);
                self.prefetch(simd, next, leaves);
                at_nodes |= u32::from(next < DONE) << lane;
                at_leaves |= u32::from(next >= LEAF) << lane;
            }
        }
    }
}

/// Rays prepared for box tests.
struct Slabs<S: Simd> {
    origin: [Floats<S>; 3],
    inverse: [Floats<S>; 3],
    /// Whether a ray enters by the maximum, on each axis.
    backward: [Uints<S>; 3],
    near: Floats<S>,
}

impl<S: Simd> Slabs<S> {
    #[inline(always)]
    fn new(&Rays { origin, direction, near, .. }: &Rays<S>) -> Self {
        let (mut inverse, mut backward) = ([direction.x, direction.y, direction.z], [near.to_bits(); 3]);
        for (inverse, backward) in inverse.iter_mut().zip(&mut backward) {
            // Finite, so that a ray within a box's face gives 0 and not NaN.
            *inverse = (1.0 / *inverse).max(-1e30).min(1e30);
            *backward = inverse.to_bits() >> 31;
        }
        Self { origin: [origin.x, origin.y, origin.z], inverse, backward, near }
    }

    /// The rays that hit one box.
    #[inline(always)]
    fn reach(&self, bounds: Bounds, far: Floats<S>) -> Mask<S> {
        let (mut entry, mut exit) = (self.near, far);
        for axis in 0..3 {
            let (low, high) = (
                (bounds.min[axis] - self.origin[axis]) * self.inverse[axis],
                (bounds.max[axis] - self.origin[axis]) * self.inverse[axis],
            );
            (entry, exit) = (entry.max(low.min(high)), exit.min(low.max(high)));
        }
        !(entry * MARGIN).above(exit)
    }

    /// One ray's entry distances, and the boxes that it hits.
    #[inline(always)]
    fn test(&self, lane: usize, node: &Node, far: f32) -> (f32x8<S>, fearless_simd::mask32x8<S>) {
        let simd = self.near.simd();
        let (mut entry, mut exit) = (f32x8::splat(simd, self.near[lane]), f32x8::splat(simd, far));
        for axis in 0..3 {
            let (side, origin, inverse) =
                (self.backward[axis][lane] as usize % 2, self.origin[axis][lane], self.inverse[axis][lane]);
            entry = ((f32x8::load_array_ref(simd, &node.planes[2 * axis + side]) - origin) * inverse).max(entry);
            exit = ((f32x8::load_array_ref(simd, &node.planes[2 * axis + 1 - side]) - origin) * inverse).min(exit);
        }
        let entry = entry * MARGIN;
        (entry, entry.simd_le(exit))
    }
}
