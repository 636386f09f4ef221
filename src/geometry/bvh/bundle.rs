//! Narrow rays from one point, which go through the tree as one thick ray.

use fearless_simd::prelude::*;

use super::slab::{MISSED, Slab, slab};
use super::{Bvh, DONE, LEAF, ROOT};
use crate::geometry::{Rays, WIDTH};
use crate::simd::{Mask, Real, SetLanes};

/// A bundle's rays lie within this angle of the first. It gives up at this many leaves, or children that wait.
const BUNDLE_WIDTH: f32 = 0.03;
const BUNDLE_LEAVES: usize = 32;
const BUNDLE_HEIGHT: usize = 48;

impl Bvh {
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
        let (mut waiting, mut top, mut leaves) = ([(ROOT, 0.0); BUNDLE_HEIGHT], 1, 0);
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
