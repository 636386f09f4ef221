//! A mesh in the world, and the shading frame at a point of it.

use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec2, Vec3A, Vec4};

use super::{ATTRIBUTES, Mesh};

/// A mesh and where it stands. Its attributes stay in the shared mesh.
#[derive(Clone, Debug)]
pub(crate) struct PlacedMesh {
    pub mesh: Arc<Mesh>,
    pub to_world: Affine3A,
    /// Carries normals to the world, flipped where the object asks.
    normal_matrix: Mat3A,
    /// -1 where the winding of world-space vertices shows the back.
    pub(super) winding: f32,
    handedness: f32,
}

impl PlacedMesh {
    pub fn new(mesh: Arc<Mesh>, to_world: Affine3A, flip_normals: bool) -> Self {
        let flip = if flip_normals { -1.0 } else { 1.0 };
        // The cofactors are the inverse transpose up to scale, and exist for a mesh that is squashed flat.
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = to_world.matrix3;
        let largest = x.abs().max(y.abs()).max(z.abs()).max_element();
        let (x, y, z) = (x / largest, y / largest, z / largest);
        let handedness = if x.dot(y.cross(z)) < 0.0 { -1.0 } else { 1.0 };
        let normal_matrix = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y)) * (flip * handedness);
        Self { mesh, to_world, normal_matrix, winding: flip * handedness, handedness }
    }

    pub fn faces(&self) -> u32 {
        self.mesh.triangles.len() as u32
    }

    /// A face's vertices in the world.
    pub fn vertices(&self, face: u32) -> [Vec3A; 3] {
        self.corners(face).map(|i| self.to_world.transform_point3a(self.mesh.positions[i].into()))
    }

    #[inline(always)]
    fn corners(&self, face: u32) -> [usize; 3] {
        let [i, j, k] = self.mesh.triangles[face as usize];
        [i as usize, j as usize, k as usize]
    }

    /// A face's vertices, if they have normals.
    #[inline(always)]
    pub(super) fn curved(&self, face: u32) -> Option<&[u32; 3]> {
        self.mesh.triangles.get(face as usize).filter(|_| !self.mesh.normals.is_empty())
    }

    /// The shading normal at barycentric `[s, t]` between vertices, of any length.
    #[inline(always)]
    pub(super) fn blend_normals(&self, &[i, j, k]: &[u32; 3], [s, t]: [f32; 2]) -> Vec3A {
        let normal = |vertex: u32| Vec3A::from(self.mesh.normals[vertex as usize]);
        self.normal_matrix * (normal(i) * (1.0 - s - t) + normal(j) * s + normal(k) * t)
    }

    /// The unit normal on a face's front side.
    pub fn front(&self, face: u32) -> Vec3A {
        let [a, b, c] = self.vertices(face).map(Vec3A::as_dvec3);
        let flat = (b - a).cross(c - a).normalize_or_zero().as_vec3a() * self.winding;
        let smooth = self.curved(face).map_or(flat, |corners| self.blend_normals(corners, [1.0 / 3.0; 2]));
        if smooth.dot(flat) < 0.0 && !self.mesh.front_by_winding { -flat } else { flat }
    }

    /// The texture coordinates at barycentric `[s, t]` of a face.
    #[inline(always)]
    pub fn uv(&self, face: u32, [s, t]: [f32; 2]) -> Vec2 {
        let ([i, j, k], uvs) = (self.corners(face), &self.mesh.uvs);
        if uvs.is_empty() { Vec2::new(s, t) } else { uvs[i] * (1.0 - s - t) + uvs[j] * s + uvs[k] * t }
    }

    /// Its [`Mesh::attributes`] at barycentric `[s, t]` of a face, if it has any. Those that it lacks are 1.
    #[inline]
    pub fn attributes(&self, face: u32, [s, t]: [f32; 2]) -> Option<[Vec4; ATTRIBUTES]> {
        let mut found = None;
        for (slot, values) in (0..ATTRIBUTES).zip(&self.mesh.attributes).filter(|(_, values)| !values.is_empty()) {
            // This form of the mix gives equal values back exactly.
            let [a, b, c] = self.corners(face).map(|corner| values[corner]);
            found.get_or_insert([Vec4::ONE; ATTRIBUTES])[slot] = a + (b - a) * s + (c - a) * t;
        }
        found
    }

    /// How the point at barycentric `[s, t]` of a face moves with u and with v, or the mesh's own tangents there.
    pub(super) fn tangents(&self, face: u32, [s, t]: [f32; 2], edges: [Vec3A; 2], normal: Vec3A) -> [Vec3A; 2] {
        let (corners, mesh) = (self.corners(face), &*self.mesh);
        if !mesh.tangents.is_empty() {
            let [a, b, c] = corners.map(|i| mesh.tangents[i]);
            let tangent = a * (1.0 - s - t) + b * s + c * t;
            let along_u = self.to_world.matrix3 * Vec3A::from_vec4(tangent);
            return [along_u, normal.cross(along_u) * self.handedness * tangent.w.signum()];
        }
        if mesh.uvs.is_empty() {
            return edges;
        }
        let [a, b, c] = corners.map(|i| mesh.uvs[i]);
        let (first, second) = (b - a, c - a);
        let scale = first.perp_dot(second).recip();
        if !scale.is_finite() {
            return <[Vec3A; 2]>::from(self.front(face).normalize_or(normal).any_orthonormal_pair());
        }
        [(edges[0] * second.y - edges[1] * first.y) * scale, (edges[1] * first.x - edges[0] * second.x) * scale]
    }
}
