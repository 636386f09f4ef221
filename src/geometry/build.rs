//! Groups boxes into an 8-wide tree by the binned surface area heuristic (Wald 2007).

use std::cmp::Reverse;
use std::ops::Range;

use glam::Vec4;
use rayon::prelude::*;

use super::Bounds;

/// The children of a node, and the triangles of a leaf: one SIMD vector.
pub(crate) const WIDTH: usize = 8;
/// Below this level splits are by count, so that no input makes a tree deeper than [`MAX_DEPTH`].
const HEURISTIC_DEPTH: usize = 20;
/// Splitting by count takes 11 more levels for 2³² items.
pub(super) const MAX_DEPTH: usize = HEURISTIC_DEPTH + 12;
const BINS: usize = 16;
/// The halves of a split by size overlap, which their areas do not show. So it must be this much cheaper than one by place.
const OVERLAP: f32 = 1.3;
const PARALLEL_ITEMS: usize = 4096;

/// A box and what it holds, in 32 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    min: [f32; 3],
    pub object: u32,
    max: [f32; 3],
    pub face: u32,
}

impl Item {
    pub fn new(bounds: Bounds, object: u32, face: u32) -> Self {
        Self { min: bounds.min.into(), object, max: bounds.max.into(), face }
    }

    #[inline]
    fn bounds(&self) -> Bounds {
        Bounds { min: self.min.into(), max: self.max.into() }
    }

    /// What splits go by: its center, and roughly the logarithm of its size, which parts a floor from what stands on it.
    #[inline]
    fn key(&self) -> Vec4 {
        self.bounds().center().extend(self.bounds().size().element_sum().to_bits() as i32 as f32)
    }
}

/// A subtree over a range of the reordered items. A leaf has no children.
pub(crate) struct Tree {
    pub bounds: Bounds,
    pub items: Range<usize>,
    pub children: Vec<Tree>,
}

/// Reorders `items` under a tree whose leaves hold at most `leaf_size` of them.
pub(crate) fn build_tree(items: &mut [Item], leaf_size: usize) -> Tree {
    Group::new(items, 0).into_tree(leaf_size, 0)
}

struct Group<'a> {
    items: &'a mut [Item],
    start: usize,
    bounds: Bounds,
    /// The least and the greatest keys.
    keys: [Vec4; 2],
}

impl<'a> Group<'a> {
    fn new(items: &'a mut [Item], start: usize) -> Self {
        let empty = (Bounds::EMPTY, [Vec4::INFINITY, Vec4::NEG_INFINITY]);
        let (bounds, keys) = items.iter().fold(empty, |(bounds, [least, most]), item| {
            (bounds.union(item.bounds()), [least.min(item.key()), most.max(item.key())])
        });
        Self { items, start, bounds, keys }
    }

    fn into_tree(self, leaf_size: usize, depth: usize) -> Tree {
        let (bounds, items) = (self.bounds, self.start..self.start + self.items.len());
        if items.len() <= leaf_size {
            return Tree { bounds, items, children: Vec::new() };
        }
        let by_count = depth >= HEURISTIC_DEPTH;
        let priority = |group: &Group| if by_count { group.items.len() as f32 } else { group.bounds.half_area() };
        let mut groups = vec![self];
        while groups.len() < WIDTH {
            let open = (0..groups.len()).filter(|&i| groups[i].items.len() > leaf_size);
            let Some(largest) = open.max_by(|&a, &b| priority(&groups[a]).total_cmp(&priority(&groups[b]))) else {
                break;
            };
            let halves = groups.swap_remove(largest).split(leaf_size, by_count);
            groups.extend(halves);
        }
        // A shadow ray looks at the last child first, and a few large surfaces are the quickest to stop it.
        groups.sort_by_key(|group| Reverse(group.items.len()));
        let descend = |group: Group| group.into_tree(leaf_size, depth + 1);
        let children = if items.len() > PARALLEL_ITEMS {
            groups.into_par_iter().map(descend).collect()
        } else {
            groups.into_iter().map(descend).collect()
        };
        Tree { bounds, items, children }
    }

    fn split(mut self, leaf_size: usize, by_count: bool) -> [Self; 2] {
        let cut = if by_count { None } else { self.partition_by_area(leaf_size) };
        let cut = cut.unwrap_or_else(|| {
            let (axis, middle) = ((self.keys[1] - self.keys[0]).truncate().max_position(), self.items.len() / 2);
            self.items.select_nth_unstable_by(middle, |a, b| a.min[axis].total_cmp(&b.min[axis]));
            middle
        });
        let (left, right) = self.items.split_at_mut(cut);
        [Self::new(left, self.start), Self::new(right, self.start + cut)]
    }

    /// Moves the cheapest split's left side to the front and returns its length, unless all keys coincide.
    fn partition_by_area(&mut self, leaf_size: usize) -> Option<usize> {
        let (origin, size) = (self.keys[0], self.keys[1] - self.keys[0]);
        let scale = Vec4::select(size.cmpgt(Vec4::splat(1e-30)), BINS as f32 / size, Vec4::ZERO);
        let bins_of = |item: &Item| {
            ((item.key() - origin) * scale).to_array().map(|place| usize::from(place as u8).min(BINS - 1))
        };
        let mut bins = [[(Bounds::EMPTY, 0_usize); BINS]; 4];
        for item in self.items.iter() {
            for (axis, bin) in bins_of(item).into_iter().enumerate() {
                let (bounds, count) = &mut bins[axis][bin];
                (*bounds, *count) = (bounds.union(item.bounds()), *count + 1);
            }
        }
        // A leaf costs the same however full it is, and a ray meets fewer than all the leaves of a subtree.
        let cost = |(bounds, count): (Bounds, usize)| {
            let root = (count.div_ceil(leaf_size) as f32).sqrt();
            bounds.half_area() * root * root.sqrt().sqrt()
        };
        let join = |a: (Bounds, usize), b: (Bounds, usize)| (a.0.union(b.0), a.1 + b.1);
        let (mut least, mut best) = (f32::INFINITY, None);
        for (axis, bins) in bins.iter().enumerate() {
            let mut rights = *bins;
            (1..BINS).rev().for_each(|bin| rights[bin - 1] = join(rights[bin - 1], rights[bin]));
            let mut left = bins[0];
            for bin in 1..BINS {
                if left.1 > 0
                    && bins[bin].1 > 0
                    && let both = (cost(left) + cost(rights[bin])) * if axis == 3 { OVERLAP } else { 1.0 }
                    && both < least
                {
                    (least, best) = (both, Some((axis, bin)));
                }
                left = join(left, bins[bin]);
            }
        }
        let (axis, bin) = best?;
        let mut cut = 0;
        for index in 0..self.items.len() {
            // Always swapping leaves no branch to mispredict.
            let goes_left = bins_of(&self.items[index])[axis] < bin;
            self.items.swap(cut, index);
            cut += usize::from(goes_left);
        }
        Some(cut)
    }
}
