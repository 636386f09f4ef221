//! The 8-wide bounding volume hierarchy: one ray against eight boxes at a time.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use super::build::MAX_DEPTH;
use super::{Bounds, Item, Ray, Tree, WIDTH, build_tree};

const LEAF: u32 = 1 << 31;
const STACK: usize = (MAX_DEPTH * (WIDTH - 1) + 2).next_power_of_two();

#[repr(align(32))]
struct Node {
    /// Minimum then maximum, for each axis. Unused lanes hold an empty box.
    planes: [[f32; WIDTH]; 6],
    children: [u32; WIDTH],
}

/// The tree's boxes. What a leaf holds is its owner's business.
pub(super) struct Bvh {
    nodes: Vec<Node>,
    root: u32,
    pub bounds: Bounds,
}

/// Nodes yet to visit, with their distances. It is reused, since clearing it costs as much as a short traversal.
pub(super) struct Stack([(u32, f32); STACK]);

impl Default for Stack { fn default() -> Self {
        Self([(0, 0.0); STACK])
    }
}

/// Tests a ray against leaves. A trait, since a closure would not be inlined into the SIMD dispatch.
pub(super) trait Leaves {
    /// Records any hit nearer than `far`, and returns its distance.
    fn test(&mut self, leaf: usize, far: f32) -> Option<f32>;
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
        self.nodes.push(Node { planes, children: [0; WIDTH] });
        for (lane, child) in tree.children.into_iter().enumerate() {
            for axis in 0..3 {
                self.nodes[index].planes[2 * axis][lane] = child.bounds.min[axis];
                self.nodes[index].planes[2 * axis + 1][lane] = child.bounds.max[axis];
            }
            self.nodes[index].children[lane] = self.flatten(child, leaves);
        }
        index as u32
    }

    /// Offers `leaves` every leaf along `ray` up to `far`, nearest first; with `ANY`, only until one is hit.
    #[inline(always)]
    pub fn traverse<S: Simd, const ANY: bool>(
        &self,
        simd: S,
        ray: &Ray,
        mut far: f32,
        Stack(stack): &mut Stack,
        leaves: &mut impl Leaves,
    ) {
        let slabs = Slabs::new(simd, ray);
        let (mut current, mut top) = (self.root, 0);
        loop {
            if current & LEAF == 0 {
                let node = &self.nodes[current as usize];
                let (entries, mut lanes) = slabs.test(simd, node, far);
                if lanes != 0 {
                    let first = lanes.trailing_zeros() as usize % WIDTH;
                    let mut nearest = (node.children[first], entries[first]);
                    lanes &= lanes - 1;
                    while lanes != 0 {
                        let lane = lanes.trailing_zeros() as usize % WIDTH;
                        let other = (node.children[lane], entries[lane]);
                        let swap = !ANY && other.1 < nearest.1;
                        stack[top % STACK] = std::hint::select_unpredictable(swap, nearest, other);
                        nearest = std::hint::select_unpredictable(swap, other, nearest);
                        (top, lanes) = (top + 1, lanes & (lanes - 1));
                    }
                    current = nearest.0;
                    continue;
                }
            } else if let Some(t) = leaves.test((current & !LEAF) as usize, far) {
                if ANY {
                    return;
                }
                far = t;
            }
            current = loop {
                if top == 0 {
                    return;
                }
                top -= 1;
                let (child, entry) = stack[top % STACK];
                if ANY || entry <= far {
                    break child;
                }
            };
        }
    }
}

/// A ray prepared for box tests.
struct Slabs<S: Simd> {
    origin: [f32x8<S>; 3],
    inverse: [f32x8<S>; 3],
    /// Which of a node's planes the ray enters by, on each axis.
    entry_plane: [usize; 3],
    near: f32x8<S>,
}

impl<S: Simd> Slabs<S> {
    #[inline(always)]
    fn new(simd: S, ray: &Ray) -> Self {
        // Finite, so that a ray within a box's face gives 0 and not NaN.
        let inverse = ray.direction.recip().clamp(Vec3A::splat(-1e30), Vec3A::splat(1e30));
        let negative = inverse.is_negative_bitmask() as usize;
        Self {
            origin: splat3(simd, ray.origin),
            inverse: splat3(simd, inverse),
            entry_plane: [negative & 1, 2 + (negative >> 1 & 1), 4 + (negative >> 2 & 1)],
            near: f32x8::splat(simd, ray.near),
        }
    }

    /// The entry distances, and a bit for each box that is hit.
    #[inline(always)]
    fn test(&self, simd: S, node: &Node, far: f32) -> ([f32; WIDTH], u32) {
        let (mut entry, mut exit) = (self.near, f32x8::splat(simd, far));
        for axis in 0..3 {
            let (plane, origin, inverse) = (self.entry_plane[axis], self.origin[axis], self.inverse[axis]);
            entry = entry.max((f32x8::load_array_ref(simd, &node.planes[plane]) - origin) * inverse);
            exit = exit.min((f32x8::load_array_ref(simd, &node.planes[plane ^ 1]) - origin) * inverse);
        }
        // The margin covers this test's rounding and the triangle test's, so no ray slips between boxes (Ize 2013).
        let entry = entry * (1.0 - 16.0 * f32::EPSILON);
        (entry.to_array(), entry.simd_le(exit).to_bitmask() as u32)
    }
}

/// Each coordinate in all lanes.
#[inline(always)]
pub(super) fn splat3<S: Simd, F: SimdBase<S, Element = f32>>(simd: S, v: Vec3A) -> [F; 3] {
    [F::splat(simd, v.x), F::splat(simd, v.y), F::splat(simd, v.z)]
}
