//! From a hit to its point, normals and texture coordinates.

use glam::{Vec2, Vec3A};

use super::analytic::settle_on_shapes;
use super::{Aggregate, Hits, Interactions, PlacedMesh, Placement, Primitive, Rays, Surface};
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, outlined};

/// A triangle that was hit, in the world.
struct Face<'a> {
    mesh: &'a PlacedMesh,
    object: u32,
    index: u32,
    corner: Vec3A,
    edges: [Vec3A; 2],
}

impl Aggregate {
    /// The objects that were hit.
    #[inline(always)]
    pub fn objects<S: Simd>(&self, hits: &Hits<S>) -> Uints<S> {
        Uints::from_lanes(hits.found(), |lane| match (hits.primitive.get(lane), &self.triangles) {
            (Primitive { group: Primitive::ANALYTIC, index }, _) => self.shapes[index as usize].object,
            (Primitive { group: Primitive::WORLD_TRIANGLES, index }, Some(triangles)) => triangles.get(index).object,
            (Primitive { group, .. }, _) => self.instances[group as usize].object,
        })
    }

    /// The points of the hits in `active`, none of which is a miss.
    #[inline(never)]
    pub fn interactions<S: Simd>(&self, rays: &Rays<S>, hits: &Hits<S>, active: Mask<S>) -> Interactions<S> {
        outlined!(active.simd(), {
            let simd = active.simd();
            let (zero, none) = (Vectors::zero(simd), Uints::splat(simd, 0));
            let analytic = active & hits.primitive.group.is(Primitive::ANALYTIC);
            // `extent` is the size of the terms that each point was computed from.
            let (mut at, mut extent) = if analytic.any() {
                settle_on_shapes(&self.shape_table, rays, hits)
            } else {
                let (position, error) = (zero, Floats::splat(simd, 0.0));
                (Interactions { position, geometric_normal: zero, normal: zero, error, object: none, face: none }, zero)
            };
            for lane in (active & !analytic).lanes() {
                let (primitive, [s, t]) = (hits.primitive.get(lane), [hits.barycentric[0][lane], hits.barycentric[1][lane]]);
                let Face { mesh, object, index, corner, edges } = self.face(primitive);
                let (position, surface) = (corner + (edges[0] * s + edges[1] * t), mesh.surface(index, edges, [s, t], false));
                let mut terms = edges[0].abs().max(edges[1].abs());
                if primitive.group != Primitive::WORLD_TRIANGLES {
                    terms += position.abs() + mesh.to_world.translation.abs();
                }
                at.position.set(lane, position);
                at.geometric_normal.set(lane, surface.geometric_normal);
                at.normal.set(lane, surface.normal);
                extent.set(lane, terms);
                (at.object[lane], at.face[lane]) = (object, index);
            }
            // The floor under the normal keeps a plane through the origin from claiming no error at all.
            let sizes = extent * 4.0 + at.position.abs();
            at.error = (at.geometric_normal.abs() + Vec3A::splat(0.01)).dot(sizes) * f32::EPSILON;
            // In a corner, rounding may put the point behind the other wall. The way the ray came is clear.
            at.position = rays.direction.mul_add(-at.error, at.position);
            at
        })
    }

    /// What a material needs to know of one lane's point, with texture coordinates if `textured`.
    #[inline(always)]
    pub fn surface<S: Simd>(&self, hits: &Hits<S>, at: &Interactions<S>, lane: usize, textured: bool) -> Surface {
        let (geometric_normal, normal) = (at.geometric_normal.get(lane), at.normal.get(lane));
        let surface = Surface { geometric_normal, normal, uv: Vec2::ZERO, dp_du: Vec3A::ZERO, dp_dv: Vec3A::ZERO };
        if !textured {
            return surface;
        }
        let barycentric = [hits.barycentric[0][lane], hits.barycentric[1][lane]];
        self.textured(surface, hits.primitive.get(lane), at.position.get(lane), at.face[lane], barycentric)
    }

    fn textured(&self, plain: Surface, primitive: Primitive, point: Vec3A, side: u32, barycentric: [f32; 2]) -> Surface {
        if primitive.group == Primitive::ANALYTIC {
            let (uv, [dp_du, dp_dv]) = self.shapes[primitive.index as usize].parameterize(point, side);
            return Surface { uv, dp_du, dp_dv, ..plain };
        }
        let Face { mesh, index, edges, .. } = self.face(primitive);
        let mut surface = Surface { uv: barycentric.into(), dp_du: edges[0], dp_dv: edges[1], ..plain };
        mesh.parameterize(index, barycentric, &mut surface);
        surface
    }

    #[inline(always)]
    fn face(&self, Primitive { group, index }: Primitive) -> Face<'_> {
        let (triangle, instance) = match &self.triangles {
            Some(triangles) if group == Primitive::WORLD_TRIANGLES => (triangles.get(index), None),
            _ => (self.instances[group as usize].triangles.get(index), Some(self.instances[group as usize].object)),
        };
        let object = instance.unwrap_or(triangle.object);
        let Placement::Mesh(mesh) = &self.placements[object as usize] else { unreachable!("only meshes have triangles") };
        let [a, b, c] = if instance.is_some() { mesh.vertices(triangle.face) } else { triangle.vertices };
        Face { mesh, object, index: triangle.face, corner: a, edges: [b - a, c - a] }
    }
}
