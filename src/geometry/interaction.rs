//! From a hit to its point, normals and texture coordinates.

use glam::Vec3A;

use super::analytic::{parameterize, settle_on_shapes};
use super::{Aggregate, Departures, Hits, Interactions, Locations, PlacedMesh, Placement, Primitive, Rays, Sites};
use crate::simd::{Floats, LANES, Mask, Simd, Uints, Vectors, outlined, prefetch};

/// A triangle that was hit, in the world.
struct Face<'a> {
    mesh: &'a PlacedMesh,
    object: u32,
    index: u32,
    corner: Vec3A,
    edges: [Vec3A; 2],
}

impl Aggregate {
    /// The objects of the hits in `active`, none of which is a miss.
    #[inline(always)]
    pub fn objects<S: Simd>(&self, hits: &Hits<S>, active: Mask<S>) -> Uints<S> {
        Uints::from_lanes(active, |lane| self.object(hits.primitive.get(lane)))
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
            if self.any_vast {
                for lane in analytic.lanes() {
                    let shape = &self.shapes[hits.primitive.index[lane] as usize];
                    if shape.is_vast {
                        let (position, normal) = super::vast::settle(shape, &rays.get(lane), hits.t[lane]);
                        at.position.set(lane, position);
                        at.geometric_normal.set(lane, normal);
                        at.normal.set(lane, normal);
                        // Double precision errs too, by this share of what single precision would.
                        extent.set(lane, extent.get(lane) * 1e-8);
                    }
                }
            }
            if (active & !analytic).any() {
                self.settle_on_triangles(hits, active & !analytic, &mut at, &mut extent);
            }
            // The floor under the normal keeps a plane through the origin from claiming no error at all.
            let sizes = extent * 4.0 + at.position.abs();
            let error = (at.geometric_normal.abs() + Vec3A::splat(0.01)).dot(sizes) * f32::EPSILON;
            // In a corner, rounding may put the point behind the other wall. The way the ray came is clear.
            Interactions { position: rays.direction.mul_add(-error, at.position), error, ..at }
        })
    }

    /// Fills in the lanes of `active`. Each loop reads what the last has located, so that the lanes' cache misses overlap.
    #[inline(always)]
    fn settle_on_triangles<S: Simd>(
        &self,
        hits: &Hits<S>,
        active: Mask<S>,
        at: &mut Interactions<S>,
        extent: &mut Vectors<S>,
    ) {
        let (zero, [s, t]) = (Vectors::zero(active.simd()), hits.barycentric);
        let ([mut corner, mut first, mut second, mut smooth, mut placement], mut winding) = ([zero; 5], zero.x);
        let (mut curved, mut by_winding) = ([None; LANES], 0);
        for lane in active.lanes() {
            let face = self.face(hits.primitive.get(lane));
            corner.set(lane, face.corner);
            first.set(lane, face.edges[0]);
            second.set(lane, face.edges[1]);
            placement.set(lane, face.mesh.to_world.translation);
            (at.object[lane], at.face[lane], winding[lane]) = (face.object, face.index, face.mesh.winding);
            by_winding |= u32::from(face.mesh.mesh.front_by_winding) << lane;
            curved[lane % LANES] = face.mesh.curved(face.index).map(|corners| (face.mesh, corners));
            curved[lane % LANES].inspect(|(_, corners)| prefetch::<S, 1>(active.simd(), corners.as_ptr().cast()));
        }
        for (mesh, corners) in active.lanes().filter_map(|lane| curved[lane % LANES]) {
            corners.iter().for_each(|&corner| {
                prefetch::<S, 1>(active.simd(), mesh.mesh.normals.as_ptr().wrapping_add(corner as usize).cast())
            });
        }
        for lane in active.lanes() {
            if let Some((mesh, corners)) = curved[lane % LANES] {
                smooth.set(lane, mesh.blend_normals(corners, [s[lane], t[lane]]));
            }
        }
        let position = corner + first.mul_add(s, second * t);
        let (sizes, longest) = (first.abs().max(second.abs()), first.abs().max(second.abs()).max_element());
        // Scaled, since the square of a tiny or huge triangle's area is beyond `f32`.
        let flat = ((first * (1.0 / longest)).cross(second * (1.0 / longest)) * 1e9).normalize() * winding;
        let (smooth, is_smooth) = (smooth.normalize(), smooth.length_squared().above(1e-30));
        // Where the two disagree on the front, the face turns over, or the shading normal is mirrored in it.
        let (agreement, by_winding) = (smooth.dot(flat), Mask::from_bits(active.simd(), by_winding));
        let smooth = flat.mul_add(by_winding.select(agreement.min(0.0) * -2.0, 0.0), smooth);
        let flat = flat * (is_smooth & !by_winding).select(agreement.signum(), 1.0);
        let instanced = !hits.primitive.group.is(Primitive::WORLD_TRIANGLES);
        *extent = active.select(sizes + instanced.select(position.abs() + placement.abs(), Vec3A::ZERO), *extent);
        at.position = active.select(position, at.position);
        at.geometric_normal = active.select(flat, at.geometric_normal);
        at.normal = active.select(is_smooth.select(smooth, flat), at.normal);
    }

    /// Fills in the texture coordinates of some points, and perhaps their tangents. Their shading `normals` may be given
    /// on either side.
    #[inline(always)]
    pub fn locator<S: Simd>(
        &self,
        at: &Departures<S>,
        within: &Locations<S>,
        normals: &Vectors<S>,
    ) -> impl Fn(&mut Sites<S>, Mask<S>, bool) {
        move |sites, active, tangents| self.locate((at, within, normals), sites, active, tangents)
    }

    #[inline(never)]
    fn locate<S: Simd>(
        &self,
        (at, within, normals): (&Departures<S>, &Locations<S>, &Vectors<S>),
        sites: &mut Sites<S>,
        active: Mask<S>,
        tangents: bool,
    ) {
        outlined!(active.simd(), {
            let analytic = active & at.leaves.group.is(Primitive::ANALYTIC);
            if analytic.any() {
                let tables = (&self.shape_table, tangents.then_some(&self.axes_table));
                parameterize(tables, (at, within.face), analytic, sites);
            }
            for lane in (active & !analytic).lanes() {
                let (primitive, face, place) =
                    (at.leaves.get(lane), within.face[lane], [within.s[lane], within.t[lane]]);
                let mesh = self.mesh(self.object(primitive));
                sites.uv.set(lane, mesh.uv(face, place), mesh.attributes(face, place));
                if tangents {
                    let normal = normals.get(lane) * normals.get(lane).dot(at.lift.get(lane)).signum();
                    let [dp_du, dp_dv] = mesh.tangents(face, place, self.face(primitive).edges, normal);
                    sites.dp_du.set(lane, dp_du);
                    sites.dp_dv.set(lane, dp_dv);
                }
            }
        });
    }

    #[inline(always)]
    fn object(&self, Primitive { group, index }: Primitive) -> u32 {
        match (group, &self.triangles) {
            (Primitive::ANALYTIC, _) => self.shapes[index as usize].object,
            (Primitive::WORLD_TRIANGLES, Some(triangles)) => triangles.get(index).object,
            _ => self.instances[group as usize].object,
        }
    }

    #[inline(always)]
    fn mesh(&self, object: u32) -> &PlacedMesh {
        let Placement::Mesh(mesh) = &self.placements[object as usize] else {
            unreachable!("only meshes have triangles")
        };
        mesh
    }

    #[inline(always)]
    fn face(&self, Primitive { group, index }: Primitive) -> Face<'_> {
        let (triangle, instance) = match &self.triangles {
            Some(triangles) if group == Primitive::WORLD_TRIANGLES => (triangles.get(index), None),
            _ => (self.instances[group as usize].triangles.get(index), Some(self.instances[group as usize].object)),
        };
        let object = instance.unwrap_or(triangle.object);
        let mesh = self.mesh(object);
        let [a, b, c] = if instance.is_some() { mesh.vertices(triangle.face) } else { triangle.vertices };
        Face { mesh, object, index: triangle.face, corner: a, edges: [b - a, c - a] }
    }
}
