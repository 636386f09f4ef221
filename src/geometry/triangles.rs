//! Triangles, eight to a leaf, under the watertight test of Woop, Benthin and Wald (2013).

use std::hint::select_unpredictable;

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::bvh::{Bvh, Leaves, Walks};
use super::passed::Passed;
use super::{Bounds, Hits, Item, Primitive, Primitives, Query, Rays, WIDTH};
use crate::simd::{Floats, LANES, Mask, STREAM, Streamed, Uints, Vectors, outlined, prefetch};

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

    /// Replaces the hits of a stream with nearer ones, which it labels with their `groups`, or else as the world's.
    #[inline(never)]
    pub fn trace<S: Simd, const ANY: bool>(
        &self,
        stream: &mut [Query<S>],
        groups: Option<&[Uints<S>]>,
        (walks, sheared, passed): (&mut Walks, &mut Sheared, &Passed),
    ) {
        let simd = stream[0].active.simd();
        outlined!(simd, {
            for (batch, query) in stream.iter_mut().enumerate() {
                let group = if let Some(groups) = groups {
                    groups[batch]
                } else {
                    Uints::splat(simd, Primitive::WORLD_TRIANGLES)
                };
                let (open, Query { rays, hits, .. }) = (query.open::<ANY>(), query);
                let settled = !ANY && !(!open).any() && !passed.any() && self.trace_bundle(rays, group, hits);
                if self.bvh.enter(walks, batch, rays, hits.t, open & Mask::splat(simd, !settled)) {
                    sheared.set(batch, rays, group);
                }
            }
            let mut leaves =
                Packs::<S, ANY> { simd, packs: &self.packs, sheared, passed: passed.any().then_some(passed) };
            self.bvh.traverse::<S, ANY, _>(simd, walks, &mut leaves);
            for (batch, Query { hits, .. }) in stream.iter_mut().enumerate() {
                let (t, index) = (walks.far.words(simd, batch).as_floats(), sheared.found.words(simd, batch));
                let primitive = Primitives { group: sheared.group.words(simd, batch), index };
                let (nearer, mut barycentric) =
                    (Mask::from_bits(simd, walks.entered[batch]) & t.below(hits.t), hits.barycentric);
                for lane in nearer.lanes().filter(|_| !ANY) {
                    let ([s, t], index) = (&sheared.weights.0[batch * LANES + lane], index[lane] as usize);
                    prefetch::<S, 2>(simd, self.packs[index / WIDTH].objects.as_ptr().cast());
                    (barycentric[0][lane], barycentric[1][lane]) = (s[index % WIDTH], t[index % WIDTH]);
                }
                hits.replace(nearer, &Hits { t, primitive, barycentric });
            }
        });
    }

    /// Tests each triangle against all the rays of a bundle. Returns whether that has settled them.
    #[inline(always)]
    fn trace_bundle<S: Simd>(&self, rays: &Rays<S>, group: Uints<S>, hits: &mut Hits<S>) -> bool {
        let (simd, first) = (group.simd(), rays.direction.get(0).abs().max_position());
        let (axes, origin) = ([(first + 1) % 3, (first + 2) % 3, first], rays.origin.get(0));
        let [x, y, z] = shear(rotated(rays.direction, Mask::splat(simd, first == 0), Mask::splat(simd, first == 1)));
        let shear = [x.0, y.0, z.0];
        !rays.leaves.group.is(group).any()
            && self.bvh.traverse_bundle(
                rays,
                hits.t.0.reduce_max(),
                #[inline(always)]
                |leaf| {
                    let pack = &self.packs[leaf];
                    for place in (0..WIDTH).take_while(|&place| !pack.vertices[0][0][place].is_nan()) {
                        let mut vertices = [shear; 3];
                        for (corner, vertex) in vertices.iter_mut().enumerate() {
                            for (axis, coordinate) in vertex.iter_mut().enumerate() {
                                let axis = axes[axis];
                                *coordinate = Floats::splat(simd, pack.vertices[axis][corner][place] - origin[axis]).0;
                            }
                        }
                        let [t, v, w] = crossing(vertices, shear);
                        let primitive = Primitives { group, index: Uints::splat(simd, (leaf * WIDTH + place) as u32) };
                        let found = Hits { t: Floats(t), primitive, barycentric: [Floats(v), Floats(w)] };
                        hits.replace(found.t.above(rays.near) & found.t.below(hits.t), &found);
                    }
                    hits.t.0.reduce_max()
                },
            )
    }
}

/// The distance to triangles, infinite or NaN for a miss, and the weights of their second and third vertices. Those are
/// given about the ray's origin, on axes of which it runs mostly along the last.
#[inline(always)]
fn crossing<S: Simd, F: SimdFloat<S, Element = f32>>([a, b, c]: [[F; 3]; 3], shear: [F; 3]) -> [F; 3] {
    let [ax, bx, cx] = [a[2].mul_add(shear[0], a[0]), b[2].mul_add(shear[0], b[0]), c[2].mul_add(shear[0], c[0])];
    let [ay, by, cy] = [a[2].mul_add(shear[1], a[1]), b[2].mul_add(shear[1], b[1]), c[2].mul_add(shear[1], c[1])];
    // Unfused products give an edge exactly opposite values in its two triangles, and a zero counts for both.
    let (u, v, w) = (cx * by - cy * bx, ax * cy - ay * cx, bx * ay - by * ax);
    let inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
    let scale = (u + v + w).recip();
    let t = u.mul_add(a[2], v.mul_add(b[2], w * c[2])) * shear[2] * scale;
    [inside.select(t, F::splat(t.token(), f32::INFINITY)), v * scale, w * scale]
}

/// For each ray of a stream, the space in which it starts at the origin and runs along z.
#[derive(Default)]
pub(super) struct Sheared {
    axes: [Streamed; 3],
    origin: [Streamed; 3],
    shear: [Streamed; 3],
    near: Streamed,
    skipped: Streamed,
    group: Streamed,
    /// The nearest triangle so far.
    found: Streamed,
    weights: Weights,
}

/// The barycentric coordinates in all of that triangle's pack. The last is a spare.
#[repr(align(64))]
struct Weights([[[f32; WIDTH]; 2]; STREAM + 1]);

impl Default for Weights {
    fn default() -> Self {
        Self([[[0.0; WIDTH]; 2]; STREAM + 1])
    }
}

impl Sheared {
    #[inline(always)]
    fn set<S: Simd>(&mut self, batch: usize, rays: &Rays<S>, group: Uints<S>) {
        let size = rays.direction.abs();
        let (x, y) = (size.x.above(size.y.max(size.z)), size.y.above(size.z));
        let ([origin, direction], y) = ([rotated(rays.origin, x, y), rotated(rays.direction, x, y)], y & !x);
        let axes = [x.flag(1) | y.flag(2), x.flag(2) | (!x & !y).flag(1), y.flag(1) | (!x & !y).flag(2)];
        let shear = shear(direction);
        for axis in 0..3 {
            self.axes[axis].set_words(batch, axes[axis]);
            self.origin[axis].set_floats(batch, origin[axis]);
            self.shear[axis].set_floats(batch, shear[axis]);
        }
        self.near.set_floats(batch, rays.near);
        self.skipped.set_words(batch, rays.leaves.group.is(group).select(rays.leaves.index, u32::MAX));
        self.group.set_words(batch, group);
    }
}

struct Packs<'a, S: Simd, const ANY: bool> {
    simd: S,
    packs: &'a [Pack],
    sheared: &'a mut Sheared,
    passed: Option<&'a Passed>,
}

/// What takes a direction to the z axis.
#[inline(always)]
fn shear<S: Simd>([x, y, z]: [Floats<S>; 3]) -> [Floats<S>; 3] {
    let scale = 1.0 / z;
    [-x * scale, -y * scale, scale]
}

/// The coordinates in cyclic order, so that x comes last where it is set, and else y where that is.
#[inline(always)]
fn rotated<S: Simd>(v: Vectors<S>, x: Mask<S>, y: Mask<S>) -> [Floats<S>; 3] {
    let turned = x.select(Vectors::new(v.y, v.z, v.x), y.select(Vectors::new(v.z, v.x, v.y), v));
    [turned.x, turned.y, turned.z]
}

impl<S: Simd, const ANY: bool> Leaves for Packs<'_, S, ANY> {
    #[inline(always)]
    fn address(&self, leaf: usize) -> *const u8 {
        self.packs.as_ptr().wrapping_add(leaf).cast()
    }

    #[inline(always)]
    fn test(&mut self, ray: usize, leaf: usize, far: f32) -> f32 {
        let (simd, pack, own) = (self.simd, &self.packs[leaf], &mut *self.sheared);
        let mut shear = [f32x8::splat(simd, 0.0); 3];
        let mut vertices = [shear; 3];
        for axis in 0..3 {
            let coordinates = &pack.vertices[(own.axes[axis].word(ray) as usize).min(2)];
            for (corner, vertex) in vertices.iter_mut().enumerate() {
                vertex[axis] = f32x8::load_array_ref(simd, &coordinates[corner]) - own.origin[axis].float(ray);
            }
            shear[axis] = f32x8::splat(simd, own.shear[axis].float(ray));
        }
        let [t, v, w] = crossing(vertices, shear);
        let indices = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]) + (leaf * WIDTH) as u32;
        let mut hit = indices.simd_ne(own.skipped.word(ray)) & t.simd_gt(own.near.float(ray)) & t.simd_lt(far);
        if let Some(passed) = self.passed {
            for primitive in passed.of(ray) {
                hit &= indices.simd_ne(if primitive.group == own.group.word(ray) { primitive.index } else { u32::MAX });
            }
        }
        let (mut nearest, nearer) = (f32::MIN, hit.to_bitmask() != 0);
        if !ANY {
            nearest = hit.select(t, f32x8::splat(simd, far)).reduce_min();
            hit &= t.simd_eq(nearest);
            own.weights.0[select_unpredictable(nearer, ray % STREAM, STREAM)] = [v.to_array(), w.to_array()];
        }
        let triangle = (leaf * WIDTH) as u32 + hit.to_bitmask().trailing_zeros();
        own.found.put(ray, select_unpredictable(nearer, triangle, own.found.word(ray)));
        f32::from_bits(select_unpredictable(nearer, nearest.to_bits(), far.to_bits()))
    }
}
