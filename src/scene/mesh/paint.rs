//! Vertex colours as a texture.

use std::sync::Arc;

use glam::{Vec2, Vec3};

use crate::bsdf::{Bitmap, Rgb, Texels, Texture};
use crate::geometry::Mesh;

/// Painting takes about 150 bytes a triangle.
pub(crate) const MAX_PAINTED_TRIANGLES: usize = 4_000_000;

/// A texture that shows the linear `colors` on the mesh, whose uvs it replaces. `None` if the mesh is too large.
///
/// Each triangle gets two by two texels. With b + c - a in the fourth, bilinear filtering is barycentric.
pub(crate) fn paint(mesh: &mut Mesh, colors: &[Vec3]) -> Option<Texture> {
    let sound = |color: Vec3| if color.is_finite() { color.clamp(Vec3::ZERO, Vec3::ONE) } else { Vec3::ZERO };
    if colors.iter().all(|&color| color == colors[0]) || mesh.triangles.is_empty() {
        return Some(Rgb::from(sound(*colors.first()?)).into());
    }
    if mesh.triangles.len() > MAX_PAINTED_TRIANGLES {
        return None;
    }
    let columns = mesh.triangles.len().isqrt() + 1;
    let side = 2 * columns;
    let mut texels = vec![[0.0; 3]; side * side];
    let mut painted = super::pick_vertices(mesh, mesh.triangles.as_flattened());
    painted.uvs.clear();
    for (number, triangle) in mesh.triangles.iter().enumerate() {
        let [a, b, c] = triangle.map(|index| sound(colors[index as usize]));
        let (x, y) = (2 * (number % columns), 2 * (number / columns));
        for (offset, color) in [(0, a), (1, b), (side, c), (side + 1, b + c - a)] {
            texels[y * side + x + offset] = color.to_array();
        }
        let first = Vec2::new(x as f32, y as f32) + 0.5;
        painted.uvs.extend([Vec2::ZERO, Vec2::X, Vec2::Y].map(|step| (first + step) / side as f32));
        painted.triangles.push([0, 1, 2].map(|corner| 3 * number as u32 + corner));
    }
    *mesh = painted;
    Some(Bitmap::new(Arc::new(Texels::from_floats(side, side, texels)?)).into())
}
