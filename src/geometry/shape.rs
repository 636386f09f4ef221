//! Shapes in their own coordinates, with Mitsuba's sizes and texture coordinates.

use std::sync::Arc;

use glam::{Vec2, Vec3, Vec3A, Vec4};

/// A shape before it is placed in the world.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Radius 1, about the origin, with its poles on z.
    Sphere,
    /// [-1, 1]² in the plane z = 0, facing +z.
    Rectangle,
    /// [-1, 1]³.
    Cube,
    /// Radius 1 in the plane z = 0, facing +z.
    Disk,
    /// An open tube of radius 1 from z = 0 to z = 1.
    Cylinder,
    /// Triangles. Objects that share one `Arc` are instances of it.
    Mesh(Arc<Mesh>),
}

/// The most [`Mesh::attributes`] that one material reads.
pub const ATTRIBUTES: usize = 4;

/// Indexed triangles. Each attribute is either empty or has one entry for every position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// Vertex positions.
    pub positions: Vec<Vec3>,
    /// Shading normals. Without them, or where they are zero, the faces are flat.
    pub normals: Vec<Vec3>,
    /// Texture coordinates. Without them a face's barycentric coordinates serve.
    pub uvs: Vec<Vec2>,
    /// Tangents for normal maps; `w` is the sign of the bitangent, as in glTF.
    pub tangents: Vec<Vec4>,
    /// Further values that textures read, [`ATTRIBUTES`] at most. The first is the linear colour, with alpha in `w`.
    /// The others are numbers, or sets of texture coordinates in `x` and `y`.
    pub attributes: Vec<Vec<Vec4>>,
    /// Three indices a face, counter-clockwise seen from the front.
    pub triangles: Vec<[u32; 3]>,
    /// Whether the winding alone says which side is the front, as in glTF. Otherwise shading normals overrule it, as in
    /// Mitsuba.
    pub front_by_winding: bool,
}

/// What a material needs to know of the point that it shades, in world space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surface {
    /// The unit normal of the true surface, on its front side.
    pub geometric_normal: Vec3A,
    /// The unit normal for shading: interpolated, where a mesh has normals.
    pub normal: Vec3A,
    /// Texture coordinates. Filled only for materials that ask for them.
    pub uv: Vec2,
    /// How the point moves with u, or the mesh's own tangent. Filled with `uv`.
    pub dp_du: Vec3A,
    /// How the point moves with v, or the mesh's own bitangent. Filled with `uv`.
    pub dp_dv: Vec3A,
}
