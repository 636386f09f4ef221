//! Triangles, eight to a leaf, under the watertight test of Woop, Benthin and Wald (2013).

use std::hint::select_unpredictable;

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::bvh::{Bvh, Leaves, Stack};
use super::passed::Passed;
use super::{Bounds, Hits, Item, Primitives, Rays, WIDTH};
use crate::simd::{Floats, LANES, Mask, Uints, Vectors, outlined, prefetch};

#[repr(C, align(32))]
struct Pack {
    /// By axis, vertex and lane. Unused lanes are NaN, which fails every comparison.
    vertices: [[[f32; WIDTH]; 3]; 3],
    objects: [u32; WIDTH],
    faces: [u32; WIDTH],
}

/// Triangles in a hierarchy of their own.
pub(super) struct Triangles {
    bvh: Bvh,
    packs: Vec<Pack>,
}

/// One of [`Triangles`].
pub(super) struct Triangle {
    pub vertices: [Vec3A; 3],
    pub object: u32,
    pub face: u32,
}

impl Triangles {
    /// Takes every `(object, face)` that has an area. `None` where none has.
    pub fn new(
        faces: impl ParallelIterator<Item = (u32, u32)>,
        vertices: impl Fn(u32, u32) -> [Vec3A; 3] + Sync,
    ) -> Option<Self> {
        let item = |(object, face)| {
            let [a, b, c] = vertices(object, face);
            let normal = (b - a).cross(c - a);
            (normal.is_finite() && normal != Vec3A::ZERO).then(|| Item::new(Bounds::of([a, b, c]), object, face))
        };
        let mut items: Vec<Item> = faces.filter_map(item).collect();
        if items.is_empty() {
            return None;
        }
        let (bvh, leaves) = Bvh::new(&mut items, WIDTH);
        let packs = leaves.into_par_iter().map(|range| {
            let mut pack = Pack { vertices: [[[f32::NAN; WIDTH]; 3]; 3], objects: [0; WIDTH], faces: [0; WIDTH] };
            for (lane, item) in items[range].iter().enumerate() {
                (pack.objects[lane], pack.faces[lane]) = (item.object, item.face);
                for (corner, vertex) in vertices(item.object, item.face).into_iter().enumerate() {
                    (0..3).for_each(|axis| pack.vertices[axis][corner][lane] = vertex[axis]);
                }
            }
            pack
        });
        Some(Self { bvh, packs: packs.collect() })
    }

    pub fn bounds(&self) -> Bounds {
        self.bvh.bounds
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> Triangle {
        let (pack, lane) = (&self.packs[index as usize / WIDTH], index as usize % WIDTH);
        let [x, y, z] = &pack.vertices;
        let vertex = |corner: usize| Vec3A::new(x[corner][lane], y[corner][lane], z[corner][lane]);
        Triangle { vertices: [vertex(0), vertex(1), vertex(2)], object: pack.objects[lane], face: pack.faces[lane] }
    }

    /// Replaces the hits of the rays in `active` with nearer ones, which it labels with `group`.
    #[inline(never)]
    pub fn trace<S: Simd, const ANY: bool>(
        &self,
        rays: &Rays<S>,
        active: Mask<S>,
        group: Uints<S>,
        (stack, passed): (&mut Stack, &Passed),
        hits: &mut Hits<S>,
    ) {
        outlined!(active.simd(), {
            let (mut sheared, mut far) = (Sheared::new(&self.packs, rays, group, passed), hits.t);
            self.bvh.traverse::<S, ANY>(rays, &mut far, active, stack, &mut sheared);
            let (nearer, mut barycentric) = (far.below(hits.t), hits.barycentric);
            for lane in nearer.lanes().filter(|_| !ANY) {
                let [s, t] = &sheared.weights[lane];
                prefetch::<S, 2>(
                    active.simd(),
                    self.packs[sheared.found[lane] as usize / WIDTH].objects.as_ptr().cast(),
                );
                (barycentric[0][lane], barycentric[1][lane]) =
                    (s[sheared.found[lane] as usize % WIDTH], t[sheared.found[lane] as usize % WIDTH]);
            }
            hits.replace(nearer, &Hits { t: far, primitive: Primitives { group, index: sheared.found }, barycentric });
        });
    }
}

/// For each ray, the space in which it starts at the origin and runs along z.
struct Sheared<'a, S: Simd> {
    packs: &'a [Pack],
    axes: [Uints<S>; 3],
    origin: [Floats<S>; 3],
    shear: [Floats<S>; 3],
    near: Floats<S>,
    skipped: Uints<S>,
    group: Uints<S>,
    passed: Option<&'a Passed>,
    /// The nearest triangle so far, and the barycentric coordinates in all of its pack. The last of those is a spare.
    found: Uints<S>,
    weights: [[[f32; WIDTH]; 2]; LANES + 1],
}

impl<'a, S: Simd> Sheared<'a, S> {
    #[inline(always)]
    fn new(packs: &'a [Pack], rays: &Rays<S>, group: Uints<S>, passed: &'a Passed) -> Self {
        let size = rays.direction.abs();
        let (x, y) = (size.x.above(size.y.max(size.z)), size.y.above(size.z));
        let ([origin, direction], y) = ([rotated(rays.origin, x, y), rotated(rays.direction, x, y)], y & !x);
        let axes = [x.flag(1) | y.flag(2), x.flag(2) | (!x & !y).flag(1), y.flag(1) | (!x & !y).flag(2)];
        let (scale, skipped) = (1.0 / direction[2], rays.leaves.group.is(group).select(rays.leaves.index, u32::MAX));
        let shear = [-direction[0] * scale, -direction[1] * scale, scale];
        Self {
            packs,
            axes,
            origin,
            shear,
            near: rays.near,
            skipped,
            group,
            passed: passed.any().then_some(passed),
            found: skipped,
            weights: [[[0.0; WIDTH]; 2]; LANES + 1],
        }
    }

    #[inline(always)]
    fn project(&self, lane: usize, vertex: usize, pack: &Pack) -> [f32x8<S>; 3] {
        let mut moved = [f32x8::splat(self.near.simd(), 0.0); 3];
        for (axis, moved) in moved.iter_mut().enumerate() {
            let coordinates = &pack.vertices[(self.axes[axis][lane] as usize).min(2)][vertex];
            *moved = f32x8::load_array_ref(self.near.simd(), coordinates) - self.origin[axis][lane];
        }
        let [x, y, z] = moved;
        [z.mul_add(self.shear[0][lane], x), z.mul_add(self.shear[1][lane], y), z]
    }
}

/// The coordinates in cyclic order, so that x comes last where it is set, and else y where that is.
#[inline(always)]
fn rotated<S: Simd>(v: Vectors<S>, x: Mask<S>, y: Mask<S>) -> [Floats<S>; 3] {
    let turned = x.select(Vectors::new(v.y, v.z, v.x), y.select(Vectors::new(v.z, v.x, v.y), v));
    [turned.x, turned.y, turned.z]
}

impl<S: Simd> Leaves<S> for Sheared<'_, S> {
    #[inline(always)]
    fn address(&self, leaf: usize) -> *const u8 {
        self.packs.as_ptr().wrapping_add(leaf).cast()
    }

    #[inline(always)]
    fn test(&mut self, lane: usize, leaf: usize, far: f32) -> f32 {
        let (simd, pack) = (self.near.simd(), &self.packs[leaf]);
        let ([ax, ay, az], [bx, by, bz], [cx, cy, cz]) =
            (self.project(lane, 0, pack), self.project(lane, 1, pack), self.project(lane, 2, pack));
        // Unfused products give an edge exactly opposite values in its two triangles, and a zero counts for both.
        let (u, v, w) = (cx * by - cy * bx, ax * cy - ay * cx, bx * ay - by * ax);
        let inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        let scale = (u + v + w).recip();
        let t = u.mul_add(az, v.mul_add(bz, w * cz)) * self.shear[2][lane] * scale;
        let indices = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + (leaf * WIDTH) as u32;
        let mut others = indices.simd_ne(self.skipped[lane]);
        if let Some(passed) = self.passed {
            for primitive in passed.of(lane) {
                others &= indices.simd_ne(if primitive.group == self.group[lane] { primitive.index } else { u32::MAX });
            }
        }
        let t = (inside & others & t.simd_gt(self.near[lane])).select(t, f32x8::splat(simd, f32::INFINITY));
        let nearest = t.reduce_min();
        let (nearer, triangle) =
            (nearest < far, (leaf * WIDTH) as u32 + t.simd_eq(nearest).to_bitmask().trailing_zeros());
        self.found[lane] = select_unpredictable(nearer, triangle, self.found[lane]);
        self.weights[select_unpredictable(nearer, lane % LANES, LANES)] =
            [(v * scale).to_array(), (w * scale).to_array()];
        if nearer { nearest } else { far }
    }
}
