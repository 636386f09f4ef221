//! Groups boxes into an 8-wide tree by the binned surface area heuristic (Wald 2007).

use std::cmp::Reverse;
use std::ops::Range;

use glam::Vec3A;
use rayon::prelude::*;

use super::Bounds;

/// The children of a node, and the triangles of a leaf: one SIMD vector.
pub(crate) const WIDTH: usize = 8;
/// Below this level splits are by count, so that no input makes a tree deeper than [`MAX_DEPTH`].
const HEURISTIC_DEPTH: usize = 20;
/// Splitting by count takes 11 more levels for 2³² items.
pub(super) const MAX_DEPTH: usize = HEURISTIC_DEPTH + 12;
const BINS: usize = 16;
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
    centers: Bounds,
}

impl<'a> Group<'a> {
    fn new(items: &'a mut [Item], start: usize) -> Self {
        let (bounds, centers) = items.iter().fold((Bounds::EMPTY, Bounds::EMPTY), |(bounds, centers), item| {
            (bounds.union(item.bounds()), centers.with(item.bounds().center()))
        });
        Self { items, start, bounds, centers }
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
            let (axis, middle) = (self.centers.size().max_position(), self.items.len() / 2);
            self.items.select_nth_unstable_by(middle, |a, b| a.min[axis].total_cmp(&b.min[axis]));
            middle
        });
        let (left, right) = self.items.split_at_mut(cut);
        [Self::new(left, self.start), Self::new(right, self.start + cut)]
    }

    /// Moves the cheapest split's left side to the front and returns its length, unless all centers coincide.
    fn partition_by_area(&mut self, leaf_size: usize) -> Option<usize> {
        let (origin, size) = (self.centers.min, self.centers.size());
        let scale = Vec3A::select(size.cmpgt(Vec3A::splat(1e-30)), BINS as f32 / size, Vec3A::ZERO);
        let bins_of = |item: &Item| {
            ((item.bounds().center() - origin) * scale).to_array().map(|place| usize::from(place as u8).min(BINS - 1))
        };
        let mut bins = [[(Bounds::EMPTY, 0_usize); BINS]; 3];
        for item in self.items.iter() {
            for (axis, bin) in bins_of(item).into_iter().enumerate() {
                let (bounds, count) = &mut bins[axis][bin];
                (*bounds, *count) = (bounds.union(item.bounds()), *count + 1);
            }
        }
        // A leaf costs the same however full it is, and a ray meets fewer than all the leaves of a subtree.
        let cost = |(bounds, count): (Bounds, usize)| {
            let root = (count.div_ceil(leaf_size) as f32).sqrt();
            bounds.half_area() * root * root.sqrt()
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
                    && let both = cost(left) + cost(rights[bin])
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
