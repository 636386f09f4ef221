//! The test of rays against boxes.

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::Node;
use crate::geometry::WIDTH;
use crate::simd::Floats;

pub(super) const MISSED: u32 = u32::MAX;
/// It covers the box test's rounding and the triangle test's, so that no ray slips between boxes (Ize 2013).
pub(super) const MARGIN: f32 = 1.0 - 24.0 * f32::EPSILON;

/// A ray or a bundle, prepared for box tests. On each axis it enters and leaves at `plane * inverse + offset`.
pub(super) struct Slab {
    pub inverse: [[f32; 2]; 3],
    pub offsets: [[f32; 2]; 3],
    /// [`WIDTH`] where it enters by the maximum.
    pub backward: [usize; 3],
    pub near: f32,
}

/// The inverse and the offsets along one axis. Those lie apart by their own rounding.
#[inline(always)]
pub(super) fn slab<S: Simd>(origin: Floats<S>, direction: Floats<S>) -> (Floats<S>, [Floats<S>; 2]) {
    // Finite, so that a ray within a box's face gives 0 and not NaN.
    let inverse = (1.0 / direction).clamp(-1e18, 1e18);
    let offset = -origin * inverse;
    let rounding = offset.abs() * (2.0 * f32::EPSILON);
    (inverse, [offset - rounding, offset + rounding])
}

/// Where rays enter boxes and whether they do, from the distances at which they enter and leave along each axis.
#[inline(always)]
pub(super) fn overlap<S: Simd, F: SimdFloat<S, Element = f32>>(slabs: [[F; 2]; 3], near: F, far: F) -> (F, F::Mask) {
    // Processors compare twice as many integers as floats. The order differs only below 0, and `near` is not.
    let (mut entry, mut exit) = (near.to_bits().cast_signed(), far.to_bits().cast_signed());
    for [enter, leave] in slabs {
        (entry, exit) = (entry.max(enter.to_bits().cast_signed()), exit.min(leave.to_bits().cast_signed()));
    }
    let entry = F::from_bits(entry.bitcast()) * MARGIN;
    (entry, entry.simd_le(F::from_bits(exit.bitcast())))
}

impl Slab {
    /// The bits of its entry distances, the last three of which number the boxes, or [`MISSED`].
    #[inline(always)]
    pub fn test<S: Simd>(&self, simd: S, node: &Node, far: f32) -> u32x8<S> {
        let (near, far) = (f32x8::splat(simd, self.near), f32x8::splat(simd, far));
        let mut slabs = [[near; 2]; 3];
        for (axis, planes) in node.planes.as_chunks::<2>().0.iter().enumerate() {
            for (end, distance) in slabs[axis].iter_mut().enumerate() {
                let planes = &planes.as_flattened()[(self.backward[axis] & WIDTH) ^ (end * WIDTH)..][..WIDTH];
                *distance = f32x8::from_slice(simd, planes).mul_add(self.inverse[axis][end], self.offsets[axis][end]);
            }
        }
        let ((entry, hit), places) = (overlap(slabs, near, far), u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        hit.select(entry.bitcast::<u32x8<S>>() & !7 | places, u32x8::splat(simd, MISSED))
    }
}
