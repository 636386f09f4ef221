//! From a binary tree to the 8-wide one whose nodes have the least area in all (Ylitie, Karras and Laine 2017).

use std::cmp::Reverse;
use std::ops::Range;

use super::Bounds;
use super::build::BINARY_DEPTH;

/// The children of a node, and the triangles of a leaf: one SIMD vector.
pub(crate) const WIDTH: usize = 8;
/// Below this level a node takes in three whole binary ones, so that no tree is deeper than [`MAX_DEPTH`].
const OPTIMAL_DEPTH: usize = 14;
pub(super) const MAX_DEPTH: usize = OPTIMAL_DEPTH + (BINARY_DEPTH - OPTIMAL_DEPTH).div_ceil(WIDTH.ilog2() as usize);

/// A subtree over a range of the reordered items. A leaf has no children.
pub(crate) struct Tree {
    pub bounds: Bounds,
    pub items: Range<usize>,
    pub children: Vec<Tree>,
}

pub(super) struct Binary {
    bounds: Bounds,
    items: Range<usize>,
    halves: Option<Box<[Binary; 2]>>,
    /// Where it may take 1, 2 or more places in its parent: the least area of its wide nodes, and the places of its first half.
    areas: [f32; WIDTH],
    firsts: [u8; WIDTH],
}

impl Binary {
    pub fn leaf(bounds: Bounds, items: Range<usize>) -> Self {
        Self { bounds, items, halves: None, areas: [0.0; _], firsts: [0; _] }
    }

    pub fn join(halves: [Self; 2]) -> Self {
        let [first, second] = &halves;
        let mut joined = Self::leaf(first.bounds.union(second.bounds), first.items.start..second.items.end);
        for places in 2..=WIDTH {
            let mut best = (first.areas[0] + second.areas[places - 2], 1);
            for taken in 2..places {
                let area = first.areas[taken - 1] + second.areas[places - taken - 1];
                best = if area < best.0 { (area, taken as u8) } else { best };
            }
            (joined.areas[places - 1], joined.firsts[places - 1]) = best;
        }
        // A node without area still costs a step.
        joined.areas[0] = joined.bounds.half_area().max(f32::MIN_POSITIVE) + joined.areas[WIDTH - 1];
        Self { halves: Some(Box::new(halves)), ..joined }
    }

    /// The wide tree, as a node of this `depth`.
    pub fn collapse(self, depth: usize) -> Tree {
        let mut tree = Tree { bounds: self.bounds, items: self.items.clone(), children: Vec::new() };
        if self.halves.is_some() {
            self.spread(WIDTH, depth, &mut tree.children);
        }
        // A shadow ray looks at the last child first, and a few large surfaces are the quickest to stop it.
        tree.children.sort_by_key(|child| Reverse(child.items.len()));
        tree
    }

    /// Adds it to the `children` of a node, in up to this many `places`.
    fn spread(self, places: usize, depth: usize, children: &mut Vec<Tree>) {
        match self.halves {
            Some(halves) if places > 1 => {
                let taken = if depth < OPTIMAL_DEPTH { self.firsts[places - 1].into() } else { places / 2 };
                for (half, places) in halves.into_iter().zip([taken, places - taken]) {
                    half.spread(places, depth, children);
                }
            }
            _ => children.push(self.collapse(depth + 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3A;

    use super::*;

    fn leaf(place: usize, x: f32) -> Binary {
        Binary::leaf(Bounds::of([Vec3A::X * x, Vec3A::new(x + 1.0, 1.0, 0.0)]), place..place + 1)
    }

    fn depth(tree: &Tree) -> usize {
        tree.children.iter().map(|child| 1 + depth(child)).max().unwrap_or(0)
    }

    #[test]
    fn of_nine_leaves_the_closest_two_get_a_node_of_their_own() {
        let pair = |place: usize, x: f32, gap: f32| Binary::join([leaf(place, x), leaf(place + 1, x + gap)]);
        let first = Binary::join([pair(0, 0.0, 5.0), pair(2, 10.0, 4.0)]);
        let second = Binary::join([pair(4, 20.0, 1.0), Binary::join([pair(6, 30.0, 3.0), leaf(8, 40.0)])]);
        let tree = Binary::join([first, second]).collapse(0);
        let nodes = tree.children.iter().filter(|child| !child.children.is_empty());
        assert_eq!(nodes.map(|node| (node.items.start, node.items.end)).collect::<Vec<_>>(), [(4, 6)]);
    }

    #[test]
    fn the_deepest_binary_tree_collapses_within_the_stacks() {
        // Beside each step of a narrow spine hang seven leaves far apart, so that the least area takes one step a node.
        let bush = |x: f32| {
            let pair = |x: f32| Binary::join([leaf(0, -x), leaf(0, x)]);
            Binary::join([Binary::join([pair(x), pair(x)]), Binary::join([pair(x), leaf(0, x)])])
        };
        let spine =
            (3..BINARY_DEPTH as i32).fold(bush(1.0), |spine, step| Binary::join([spine, bush(3_f32.powi(step))]));
        assert!((OPTIMAL_DEPTH + 1..=MAX_DEPTH).contains(&depth(&spine.collapse(0))));
    }
}
