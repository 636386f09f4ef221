//! Shading normals.

use glam::{Mat3A, Vec3, Vec3A};

use crate::geometry::Mesh;

/// A unit vector along `v` however long or short it is, or zero.
#[inline]
pub(super) fn unit(v: Vec3A) -> Vec3A {
    v.try_normalize().unwrap_or_else(|| v.as_dvec3().normalize_or_zero().as_vec3a())
}

/// The mean of the faces' normals at each vertex, weighted by their angles there (Thürmer and Wüthrich 1998).
///
/// Angles change under an uneven `stretch`; they are measured after it, and the normals are carried back.
pub(crate) fn smooth_normals(mesh: &Mesh, stretch: Option<Mat3A>) -> Vec<Vec3> {
    welded_normals(mesh, stretch, |vertex| vertex)
}

/// The same, where each vertex counts as the one that `weld` gives. Only those get normals.
pub(super) fn welded_normals(mesh: &Mesh, stretch: Option<Mat3A>, weld: impl Fn(u32) -> u32) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; mesh.positions.len()];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|index| Vec3A::from(mesh.positions[index as usize]));
        let direction = |edge: Vec3A| unit(stretch.map_or(edge, |stretch| stretch * edge));
        let edges = [direction(b - a), direction(c - b), direction(a - c)];
        let normal = unit(edges[2].cross(edges[0]));
        let angles = acos(-Vec3A::new(edges[2].dot(edges[0]), edges[0].dot(edges[1]), edges[1].dot(edges[2])));
        for (&index, angle) in triangle.iter().zip(angles.to_array()) {
            sums[weld(index) as usize] += Vec3::from(normal * angle);
        }
    }
    let back = stretch.map_or(Mat3A::IDENTITY, |stretch| stretch.transpose() * stretch.determinant().signum());
    for sum in &mut sums {
        *sum = (back * *sum).normalize_or(Vec3::X);
    }
    sums
}

/// Three arc cosines at once, to 7e-5 (Abramowitz and Stegun 4.4.45).
#[inline]
fn acos(cosines: Vec3A) -> Vec3A {
    let x = cosines.abs().min(Vec3A::ONE);
    let acute = (Vec3A::ONE - x).sqrt() * (((x * -0.018_729_3 + 0.074_261) * x - 0.212_114_4) * x + 1.570_728_8);
    Vec3A::select(cosines.cmplt(Vec3A::ZERO), Vec3A::splat(std::f32::consts::PI) - acute, acute)
}

/// Gives a file's normals unit length, and computes those that are zero or not finite.
pub(super) fn repair_normals(mesh: &mut Mesh) {
    for normal in &mut mesh.normals {
        *normal = unit((*normal).into()).into();
    }
    if mesh.normals.iter().all(|&normal| normal == Vec3::ZERO) {
        mesh.normals = Vec::new();
    } else if mesh.normals.contains(&Vec3::ZERO) {
        let computed = smooth_normals(mesh, None);
        let missing = mesh.normals.iter_mut().zip(computed).filter(|(normal, _)| **normal == Vec3::ZERO);
        missing.for_each(|(normal, computed)| *normal = computed);
    }
}

/// Turns each face to the side that its normals are on. In Mitsuba they, not the winding, decide which is the front.
pub(crate) fn wind_toward_normals(mesh: &mut Mesh) {
    if mesh.normals.is_empty() {
        return;
    }
    for triangle in &mut mesh.triangles {
        let [a, b, c] = triangle.map(|index| mesh.positions[index as usize].as_dvec3());
        let shading: Vec3 = triangle.iter().map(|&index| mesh.normals[index as usize]).sum();
        if (b - a).cross(c - a).dot(shading.as_dvec3()) < 0.0 {
            triangle.swap(1, 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cubes_corner_points_along_the_diagonal_however_its_faces_are_cut_and_at_any_size() {
        for size in [1e-30, 1.0, 1e30] {
            let positions = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z, Vec3::X + Vec3::Y].map(|p| p * size).to_vec();
            let triangles = vec![[0, 1, 4], [0, 4, 2], [0, 2, 3], [0, 3, 1], [0, 1, 1]];
            let normal = smooth_normals(&Mesh { positions, triangles, ..Mesh::default() }, None)[0];
            assert!(normal.abs_diff_eq(Vec3::ONE.normalize(), 1e-4), "{normal} at {size}");
        }
    }
}
