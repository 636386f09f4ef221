//! Triangles, eight to a leaf, under the watertight test of Woop, Benthin and Wald (2013).

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;
use rayon::prelude::*;

use super::bvh::{Bvh, Leaves, Stack, splat3};
use super::{Bounds, Hit, Hits, Item, Primitive, Ray, Rays, WIDTH};
use crate::simd::Mask;

#[repr(align(32))]
struct Pack {
    /// By vertex, axis and lane. Unused lanes are NaN, which fails every comparison.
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
                for (axes, vertex) in pack.vertices.iter_mut().zip(vertices(item.object, item.face)) {
                    (0..3).for_each(|axis| axes[axis][lane] = vertex[axis]);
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
        let vertex = |[x, y, z]: &[[f32; WIDTH]; 3]| Vec3A::new(x[lane], y[lane], z[lane]);
        let [a, b, c] = &pack.vertices;
        Triangle { vertices: [vertex(a), vertex(b), vertex(c)], object: pack.objects[lane], face: pack.faces[lane] }
    }

    /// Replaces the hits of the rays in `active` with nearer ones.
    #[inline(always)]
    pub fn trace<S: Simd, const ANY: bool>(&self, rays: &Rays<S>, active: Mask<S>, stack: &mut Stack, hits: &mut Hits<S>) {
        for lane in active.lanes() {
            let ray = Ray { far: hits.t[lane], ..rays.get(lane) };
            if let Some(hit) = self.intersect::<S, ANY>(active.simd(), &ray, Primitive::WORLD_TRIANGLES, stack) {
                hits.set(lane, hit);
            }
        }
    }

    /// One ray's hit, labelled with `group`.
    #[inline(always)]
    pub fn intersect<S: Simd, const ANY: bool>(&self, simd: S, ray: &Ray, group: u32, stack: &mut Stack) -> Option<Hit> {
        let z = ray.direction.abs().max_position();
        let axes = [[1, 2, 0], [2, 0, 1], [0, 1, 2]][z];
        let (origin, direction) = (ray.origin.to_array(), ray.direction.to_array());
        let shear = Vec3A::new(-direction[axes[0]], -direction[axes[1]], 1.0) / direction[z];
        
        let mut sheared = Sheared {
            simd,
            packs: &self.packs,
            axes,
            origin: splat3(simd, Vec3A::new(origin[axes[0]], origin[axes[1]], origin[z])),
            shear: splat3(simd, shear),
            near: ray.near,
            skipped: if ray.leaves.group == group { ray.leaves.index as usize } else { usize::MAX },
            group, hit: None, };
        self.bvh.traverse::<S, ANY>(simd, ray, ray.far, stack, &mut sheared);
sheared.hit
    }
}

/// The space in which the ray starts at the origin and runs along z.
struct Sheared<'a, S: Simd> {
    simd: S,
    packs: &'a [Pack],
    axes: [usize; 3],
    origin: [f32x8<S>; 3],
    shear: [f32x8<S>; 3],
    near: f32,
    skipped: usize,
    group: u32,
    hit: Option<Hit>,
}

impl<S: Simd> Sheared<'_, S> {
    #[inline(always)]
    fn project(&self, vertex: &[[f32; WIDTH]; 3]) -> [f32x8<S>; 3] {
        let x = f32x8::load_array_ref(self.simd, &vertex[self.axes[0]]) - self.origin[0];
        let y = f32x8::load_array_ref(self.simd, &vertex[self.axes[1]]) - self.origin[1];
        let z = f32x8::load_array_ref(self.simd, &vertex[self.axes[2]]) - self.origin[2];
        [z.mul_add(self.shear[0], x), z.mul_add(self.shear[1], y), z]
    }
}

impl<S: Simd> Leaves for Sheared<'_, S> {
    #[inline(always)]
    fn test(&mut self, leaf: usize, far: f32) -> Option<f32> {
        let [a, b, c] = &self.packs[leaf].vertices;
        let ([ax, ay, az], [bx, by, bz], [cx, cy, cz]) = (self.project(a), self.project(b), self.project(c));
        // Unfused products give an edge exactly opposite values in its two triangles, and a zero counts for both.
        let (u, v, w) = (cx * by - cy * bx, ax * cy - ay * cx, bx * ay - by * ax);
        let inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        let skipped = u32::from(self.skipped / WIDTH == leaf) << (self.skipped % WIDTH);
        let lanes = inside.to_bitmask() as u32 & !skipped;
        if lanes == 0 {
            return None;
        }
        let scale = (u + v + w).recip();
        let t = u.mul_add(az, v.mul_add(bz, w * cz)) * scale * self.shear[2];
        let mut lanes = lanes & (t.simd_gt(self.near) & t.simd_lt(far)).to_bitmask() as u32;
        if lanes == 0 {
            return None;
        }
        let mut best = lanes.trailing_zeros() as usize % WIDTH;
        loop {
            lanes &= lanes - 1;
            if lanes == 0 {
                break;
            }
            let lane = lanes.trailing_zeros() as usize % WIDTH;
            best = if t[lane] < t[best] { lane } else { best };
        }
        let primitive = Primitive { group: self.group, index: (leaf * WIDTH + best) as u32 };
        self.hit = Some(Hit { t: t[best], primitive, barycentric: [(v * scale)[best], (w * scale)[best]] });
        Some(t[best])
    }
}
