//! Triangles, eight to a leaf, under the watertight test of Woop, Benthin and Wald (2013).

use fearless_simd::{ExtractToken, f32x8, mask32x8, prelude::*, u32x8};
use glam::Vec3A;
use rayon::prelude::*;

use super::bvh::{Bvh, Leaves, Traversal};
use super::passed::Passed;
use super::{Bounds, Hits, Item, Primitive, Primitives, Query, Rays, WIDTH};
use crate::simd::{Floats, LaneList, Mask, Real, STREAM, SetLanes, Streamed, Uints, Vectors, outlined, prefetch};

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
        (traversal, sheared, passed): (&mut Traversal, &mut Sheared, &Passed),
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
                if self.bvh.enter(&mut traversal.walks, batch, rays, hits.t, open & Mask::splat(simd, !settled)) {
                    sheared.set(batch, rays, group);
                }
            }
            let mut leaves =
                Packs::<S, ANY> { simd, packs: &self.packs, sheared, passed: passed.any().then_some(passed) };
            self.bvh.traverse::<S, ANY, _>(simd, traversal, &mut leaves);
            let walks = &traversal.walks;
            for (batch, Query { hits, .. }) in stream.iter_mut().enumerate() {
                let (t, index) = (walks.far.floats(simd, batch), sheared.found.words(simd, batch));
                let primitive = Primitives { group: sheared.group.words(simd, batch), index };
                let nearer = Mask::from_bits(simd, walks.entered[batch]) & t.below(hits.t);
                let barycentric = [sheared.weights[0].floats(simd, batch), sheared.weights[1].floats(simd, batch)];
                for lane in nearer.lanes().filter(|_| !ANY) {
                    prefetch::<S, 2>(simd, self.packs[index[lane] as usize / WIDTH].objects.as_ptr().cast());
                }
                hits.replace(nearer, &Hits { t, primitive, barycentric });
            }
        });
    }

    /// Tests each triangle against all the rays of a bundle. Returns whether that has settled them.
    #[inline(always)]
    fn trace_bundle<S: Simd>(&self, rays: &Rays<S>, group: Uints<S>, hits: &mut Hits<S>) -> bool {
        if rays.leaves.group.is(group).any() {
            return false;
        }
        let (simd, first) = (group.simd(), rays.direction.get(0).abs().max_position());
        let (axes, origin) = ([(first + 1) % 3, (first + 2) % 3, first], rays.origin.get(0));
        let [x, y, z] = shear(rotated(rays.direction, Mask::splat(simd, first == 0), Mask::splat(simd, first == 1)));
        let (shear, slopes) =
            ([x.0, y.0, z.0], [[x.0.reduce_min(), x.0.reduce_max()], [y.0.reduce_min(), y.0.reduce_max()]]);
        self.bvh.traverse_bundle(
            rays,
            hits.t.0.reduce_max(),
            #[inline(always)]
            |leaf| {
                let mut corners = [[f32x8::splat(simd, 0.0); 3]; 3];
                for (corner, vertex) in corners.iter_mut().enumerate() {
                    for (coordinate, axis) in vertex.iter_mut().zip(axes) {
                        *coordinate =
                            f32x8::load_array_ref(simd, &self.packs[leaf].vertices[axis][corner]) - origin[axis];
                    }
                }
                for place in SetLanes(may_cross(&corners, slopes).to_bitmask()).map(|place| place % WIDTH) {
                    let mut vertices = [shear; 3];
                    for (coordinate, all) in vertices.as_flattened_mut().iter_mut().zip(corners.as_flattened()) {
                        *coordinate = Floats::splat(simd, all[place]).0;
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

/// The triangles that reach to both sides of some ray whose shear lies within these `slopes`, along the first two axes.
#[inline(always)]
fn may_cross<S: Simd>(vertices: &[[f32x8<S>; 3]; 3], slopes: [[f32; 2]; 2]) -> mask32x8<S> {
    let mut reaches = mask32x8::splat(vertices[0][0].token(), true);
    for (axis, slopes) in slopes.into_iter().enumerate() {
        let first = vertices[0][2].mul_add(slopes[0], vertices[0][axis]);
        let (mut least, mut most) = (first, first);
        for vertex in vertices {
            let ends = [vertex[2].mul_add(slopes[0], vertex[axis]), vertex[2].mul_add(slopes[1], vertex[axis])];
            (least, most) = (least.min(ends[0].min(ends[1])), most.max(ends[0].max(ends[1])));
        }
        reaches &= least.simd_le(0.0) & most.simd_ge(0.0);
    }
    reaches
}

/// The edge functions of triangles, and whether a ray's line passes through. Their vertices are given about the ray's origin,
/// on axes of which it runs mostly along the last.
#[inline(always)]
fn edges<S: Simd, F: SimdFloat<S, Element = f32>>([a, b, c]: [[F; 3]; 3], shear: [F; 3]) -> ([F; 3], F::Mask) {
    let [ax, bx, cx] = [a[2].mul_add(shear[0], a[0]), b[2].mul_add(shear[0], b[0]), c[2].mul_add(shear[0], c[0])];
    let [ay, by, cy] = [a[2].mul_add(shear[1], a[1]), b[2].mul_add(shear[1], b[1]), c[2].mul_add(shear[1], c[1])];
    // Unfused products give an edge exactly opposite values in its two triangles, and a zero counts for both.
    let (u, v, w) = (cx * by - cy * bx, ax * cy - ay * cx, bx * ay - by * ax);
    ([u, v, w], u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0))
}

/// The distance to such triangles, infinite or NaN for a miss, and the weights of their second and third vertices.
#[inline(always)]
fn crossing<S: Simd, F: SimdFloat<S, Element = f32>>([a, b, c]: [[F; 3]; 3], shear: [F; 3]) -> [F; 3] {
    let ([u, v, w], inside) = edges([a, b, c], shear);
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
    /// The nearest triangle so far, and the weights of its second and third vertices.
    found: Streamed,
    weights: [Streamed; 2],
    /// The rays whose lines pass through their leaves.
    through: LaneList,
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

    /// A leaf's vertices about a ray's origin, and its shear.
    #[inline(always)]
    fn about<S: Simd>(&self, simd: S, ray: usize, pack: &Pack) -> ([[f32x8<S>; 3]; 3], [f32x8<S>; 3]) {
        let mut shear = [f32x8::splat(simd, 0.0); 3];
        let mut vertices = [shear; 3];
        for axis in 0..3 {
            let coordinates = &pack.vertices[(self.axes[axis].word(ray) as usize).min(2)];
            for (corner, vertex) in vertices.iter_mut().enumerate() {
                vertex[axis] = f32x8::load_array_ref(simd, &coordinates[corner]) - self.origin[axis].float(ray);
            }
            shear[axis] = f32x8::splat(simd, self.shear[axis].float(ray));
        }
        (vertices, shear)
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

impl<S: Simd, const ANY: bool> Leaves<S> for Packs<'_, S, ANY> {
    #[inline(always)]
    fn prefetch(&self, leaf: usize) {
        prefetch::<S, 5>(self.simd, self.packs.as_ptr().wrapping_add(leaf).cast());
    }

    #[inline(always)]
    fn takes_packets(&self) -> bool {
        self.passed.is_none()
    }

    /// Its arithmetic is that of a lone ray, so that none slips between a triangle tested one way and its neighbour.
    #[inline(always)]
    fn test_packet(&mut self, batch: usize, lanes: Mask<S>, leaf: usize, mut far: Floats<S>) -> Floats<S> {
        let (simd, [xs, ys, zs], own) = (self.simd, &self.packs[leaf].vertices, &mut *self.sheared);
        let (last, near, skipped) =
            (own.axes[2].words(simd, batch), own.near.floats(simd, batch), own.skipped.words(simd, batch));
        let (mut origin, mut shear) = ([near; 3], [near.0; 3]);
        for axis in 0..3 {
            (origin[axis], shear[axis]) = (own.origin[axis].floats(simd, batch), own.shear[axis].floats(simd, batch).0);
        }
        for place in 0..WIDTH {
            let (mut vertices, index) = ([shear; 3], (leaf * WIDTH + place) as u32);
            for (corner, vertex) in vertices.iter_mut().enumerate() {
                let [x, y, z] = [xs[corner][place], ys[corner][place], zs[corner][place]];
                let [x, y, z] =
                    rotated(Vectors::new(near.constant(x), near.constant(y), near.constant(z)), last.is(0), last.is(1));
                *vertex = [(x - origin[0]).0, (y - origin[1]).0, (z - origin[2]).0];
            }
            let [t, v, w] = crossing(vertices, shear);
            let hit = lanes & !skipped.is(index) & Floats(t).above(near) & Floats(t).below(far);
            far = hit.select(Floats(t), far);
            own.found.replace(batch, hit, Uints::splat(simd, index));
            if !ANY {
                own.weights[0].replace(batch, hit, Floats(v).to_bits());
                own.weights[1].replace(batch, hit, Floats(w).to_bits());
            }
        }
        far
    }

    /// Few rays pass through their leaves. So the first loop only finds those, which keeps its steps short enough to overlap.
    #[inline(always)]
    fn test(&mut self, rays: &LaneList, far: &mut Streamed) {
        let (simd, own, mut count) = (self.simd, &mut *self.sheared, 0);
        let places = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        for (ray, leaf) in rays.iter() {
            let (vertices, shear) = own.about(simd, ray, &self.packs[leaf as usize]);
            let others = places.simd_ne(own.skipped.word(ray).wrapping_sub(leaf * WIDTH as u32));
            (own.through.lanes[count % STREAM], own.through.words[count % STREAM]) = (ray as u32, leaf);
            count += usize::from((edges(vertices, shear).1 & others).to_bitmask() != 0);
        }
        own.through.len = count;
        for (ray, leaf) in own.through.iter() {
            let (vertices, shear) = own.about(simd, ray, &self.packs[leaf as usize]);
            let ([t, v, w], first) = (crossing(vertices, shear), leaf * WIDTH as u32);
            let (indices, mut t) = (places + first, t);
            let mut hit = indices.simd_ne(own.skipped.word(ray)) & t.simd_gt(own.near.float(ray));
            for primitive in self.passed.map_or(&[][..], |passed| passed.of(ray)) {
                hit &= indices.simd_ne(if primitive.group == own.group.word(ray) { primitive.index } else { u32::MAX });
            }
            t = hit.select(t, f32x8::splat(simd, f32::INFINITY));
            let (nearest, place) =
                (t.reduce_min(), t.simd_eq(t.reduce_min()).to_bitmask().trailing_zeros() % WIDTH as u32);
            let is_nearer = nearest < far.float(ray);
            far.put_if(is_nearer, ray, nearest.to_bits());
            own.found.put_if(is_nearer, ray, first + place);
            for (kept, weights) in own.weights.iter_mut().zip([v, w]).filter(|_| !ANY) {
                kept.put_if(is_nearer, ray, weights[place as usize].to_bits());
            }
        }
    }
}
