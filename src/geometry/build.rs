//! Splits boxes in two, again and again, by the binned surface area heuristic (Wald 2007).

use glam::Vec4;

use super::Bounds;
use super::collapse::{Binary, Tree};

/// Splits are by count where that is needed to keep a tree within this depth, whatever the input.
pub(super) const BINARY_DEPTH: usize = 56;
const BINS: usize = 16;
/// The halves of a split by size overlap, which their areas do not show. So it must be this much cheaper than one by place.
const OVERLAP: f32 = 1.3;
/// Floats from here on are whole numbers, and this one's lowest bits are 0.
const ROUNDER: f32 = (3 << 22) as f32;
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

/// Reorders `items` under a tree whose leaves hold at most `leaf_size` of them.
pub(crate) fn build_tree(items: &mut [Item], leaf_size: usize) -> Tree {
    subdivide(items, 0, leaf_size, 0).collapse(0)
}

/// The tree over items whose places are counted from `start`.
fn subdivide(items: &mut [Item], start: usize, leaf_size: usize, depth: usize) -> Binary {
    let count = items.len();
    if count <= leaf_size {
        return Binary::leaf(items.iter().map(Item::bounds).fold(Bounds::EMPTY, Bounds::union), start..start + count);
    }
    let mut group = Group::new(items);
    let by_count = depth + count.next_power_of_two().ilog2() as usize >= BINARY_DEPTH;
    let cut = if by_count { None } else { group.partition_by_area(leaf_size) };
    let cut = cut.unwrap_or_else(|| group.partition_by_count());
    let (left, right) = group.items.split_at_mut(cut);
    let (mut left, mut right) =
        (|| subdivide(left, start, leaf_size, depth + 1), || subdivide(right, start + cut, leaf_size, depth + 1));
    Binary::join(if count > PARALLEL_ITEMS { rayon::join(left, right).into() } else { [left(), right()] })
}

struct Group<'a> {
    items: &'a mut [Item],
    /// The least and the greatest keys.
    keys: [Vec4; 2],
}

impl<'a> Group<'a> {
    fn new(items: &'a mut [Item]) -> Self {
        let empty = [Vec4::INFINITY, Vec4::NEG_INFINITY];
        let keys = items.iter().map(Item::key).fold(empty, |[least, most], key| [least.min(key), most.max(key)]);
        Self { items, keys }
    }

    fn partition_by_count(&mut self) -> usize {
        let (axis, middle) = ((self.keys[1] - self.keys[0]).truncate().max_position(), self.items.len() / 2);
        self.items.select_nth_unstable_by(middle, |a, b| a.min[axis].total_cmp(&b.min[axis]));
        middle
    }

    /// Moves the cheapest split's left side to the front and returns its length, unless all keys coincide.
    fn partition_by_area(&mut self, leaf_size: usize) -> Option<usize> {
        let (origin, size) = (self.keys[0], self.keys[1] - self.keys[0]);
        let scale = Vec4::select(size.cmpgt(Vec4::splat(1e-30)), (BINS as f32 - 0.01) / size, Vec4::ZERO);
        // Rounding leaves the number of the bin in the lowest bits, and is far quicker than a cast.
        let rounded = |item: &Item| (item.key() - origin) * scale - 0.495 + ROUNDER;
        let mut bins = [[(Bounds::EMPTY, 0_usize); BINS]; 4];
        for item in self.items.iter() {
            for (bins, bin) in bins.iter_mut().zip(rounded(item).to_array()) {
                let (bounds, count) = &mut bins[bin.to_bits() as usize % BINS];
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
                    && let both = (cost(left) + cost(rights[bin])) * if axis == 3 { OVERLAP } else { 1.0 }
                    && both < least
                {
                    (least, best) = (both, Some((axis, bin)));
                }
                left = join(left, bins[bin]);
            }
        }
        let (axis, bin) = best?;
        let (mut cut, mut limits) = (0, Vec4::ZERO);
        limits[axis] = ROUNDER + bin as f32;
        for index in 0..self.items.len() {
            // Always swapping leaves no branch to mispredict.
            let goes_left = rounded(&self.items[index]).cmplt(limits).any();
            self.items.swap(cut, index);
            cut += usize::from(goes_left);
        }
        Some(cut).filter(|cut| (1..self.items.len()).contains(cut))
    }
}
