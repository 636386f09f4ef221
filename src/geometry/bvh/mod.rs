//! The 8-wide bounding volume hierarchy, and three ways through it.
//!
//! The rays of a batch go as [packets] as far as they keep together, and then on [walks] of their own. Narrow ones from one
//! point go as a [bundle].

mod bundle;
mod packets;
mod slab;
mod walks;

use std::ops::Range;

use super::{Bounds, Item, Tree, WIDTH, build_tree};
use crate::simd::{Floats, LaneList, Mask, Simd, Streamed};
pub(super) use walks::Traversal;
use walks::Walks;

const ROOT: u32 = 0;
const LEAF: u32 = 1 << 31;
/// What lies at the bottom of every stack. A child that is not a leaf is below it.
const DONE: u32 = LEAF - 1;

#[repr(align(64))]
struct Node {
    /// Minimum then maximum, for each axis. Unused lanes hold an empty box, and [`DONE`] for a ray that is not finite.
    planes: [[f32; WIDTH]; 6],
    children: [u32; WIDTH],
}

/// The tree's boxes. What a leaf holds is its owner's business.
pub(super) struct Bvh {
    nodes: Vec<Node>,
    pub bounds: Bounds,
}

/// Tests rays against leaves. A trait, since a closure would not be inlined into the SIMD dispatch.
pub(super) trait Leaves<S: Simd> {
    /// Rays wait at their leaves until there are this many, or none has anything else to do.
    const GROUP: usize = 4;

    /// Starts to load a leaf.
    #[inline(always)]
    fn prefetch(&self, _leaf: usize) {}

    /// Tests each ray against its leaf. Records any hit nearer than its `far`, and brings that down to it.
    fn test(&mut self, rays: &LaneList, far: &mut Streamed);

    /// Whether [`Leaves::test_packet`] may be called.
    #[inline(always)]
    fn takes_packets(&self) -> bool {
        false
    }

    /// Tests some rays of a batch against one leaf, and returns their new `far`.
    #[inline(always)]
    fn test_packet(&mut self, _batch: usize, _lanes: Mask<S>, _leaf: usize, far: Floats<S>) -> Floats<S> {
        far
    }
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
}
