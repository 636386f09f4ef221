//! Points and lines, which a viewer draws a pixel wide, as small solids.

use glam::Vec3;

use crate::geometry::Mesh;
use crate::scene::mesh;

/// Their radius, as a share of the primitive's size. That is about a pixel of a picture that it fills.
const RADIUS: f32 = 0.0015;
const MAX_COUNT: usize = 5_000_000;

/// An octahedron for each point, or a three-sided tube for each line, with its ends' attributes.
pub(super) fn thicken(source: &Mesh, mode: u64, indices: &[u32]) -> Result<Mesh, String> {
    if let Some(index) = indices.iter().find(|&&index| index as usize >= source.positions.len()) {
        return Err(format!("a point or line uses vertex {index}, but there are {}", source.positions.len()));
    }
    if indices.len() > MAX_COUNT {
        return Err(format!("a primitive has over {MAX_COUNT} points or lines; mesh it, or thin it out"));
    }
    let (low, high) = source.positions.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    let radius = RADIUS * low.distance(high);
    let (mut vertices, mut offsets, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
    let mut add = |corners: [(u32, Vec3); 6], faces: &[[u32; 3]]| {
        triangles.extend(faces.iter().map(|face| face.map(|corner| corner + vertices.len() as u32)));
        vertices.extend(corners.map(|corner| corner.0));
        offsets.extend(corners.map(|corner| corner.1 * radius));
    };
    let following = indices.iter().copied().zip(indices.iter().copied().cycle().skip(1));
    let lines: Vec<(u32, u32)> = match mode {
        0 => {
            let faces = [[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2], [1, 0, 5], [3, 1, 5], [4, 3, 5], [0, 4, 5]];
            let tips = [Vec3::X, Vec3::Y, Vec3::Z, -Vec3::X, -Vec3::Y, -Vec3::Z];
            indices.iter().for_each(|&point| add(tips.map(|tip| (point, 2.0 * tip)), &faces));
            Vec::new()
        }
        1 => indices.as_chunks().0.iter().map(|&[start, end]| (start, end)).collect(),
        2 => following.collect(),
        3 => following.take(indices.len().saturating_sub(1)).collect(),
        _ => return Err("it has an unknown primitive mode".into()),
    };
    for (start, end) in lines {
        let along = source.positions[end as usize] - source.positions[start as usize];
        let (x, y) = along.normalize_or(Vec3::Z).any_orthonormal_pair();
        let ring = [x, 0.866 * y - 0.5 * x, -0.866 * y - 0.5 * x];
        let faces = [[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4], [2, 0, 3], [2, 3, 5]];
        add(std::array::from_fn(|corner| (if corner < 3 { start } else { end }, ring[corner % 3])), &faces);
    }
    let mut solid =
        Mesh { triangles, normals: Vec::new(), tangents: Vec::new(), ..mesh::pick_vertices(source, &vertices) };
    solid.positions.iter_mut().zip(offsets).for_each(|(position, offset)| *position += offset);
    Ok(solid)
}
