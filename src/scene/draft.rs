//! A scene as a reader leaves it, before overrides and defaults complete it.

use glam::{Affine3A, DAffine3, DMat3};

use super::{Camera, Description, Light, Object};
use crate::geometry::Shape;

/// Instances count one each.
pub(super) const MAX_OBJECTS: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) scene: Description,
    /// The file's cameras, with their names.
    pub(super) cameras: Vec<(String, Camera)>,
    /// The keys of `--set` that the reader has taken, or would have.
    pub(super) parameters: Vec<String>,
    /// Whether the file's lights, or its lack of any, are taken at their word.
    pub(super) stays_dark: bool,
}

impl Draft {
    /// Adds copies of `objects`, moved by `to_world`. Those with no area are left out.
    pub(super) fn place(&mut self, objects: &[Object], to_world: DAffine3) -> Result<(), String> {
        if self.scene.objects.len() + objects.len() > MAX_OBJECTS {
            return Err(format!("the scene has over {MAX_OBJECTS} objects and instances; merge some into one mesh"));
        }
        for object in objects {
            let mut placed = to_world * object.to_world.as_daffine3();
            if !placed.as_affine3a().is_finite() {
                return Err("a transform is too large, or not a number".into());
            }
            let is_empty = matches!(&object.shape, Shape::Mesh(mesh) if mesh.triangles.is_empty());
            if let (Some(matrix), false) = (invertible(placed.matrix3), is_empty) {
                placed.matrix3 = matrix;
                self.scene.objects.push(Object { to_world: placed.as_affine3a(), ..object.clone() });
            }
        }
        Ok(())
    }

    pub(super) fn add_light(&mut self, light: Light) -> Result<(), String> {
        if surrounds(&light) && self.scene.lights.iter().any(surrounds) {
            return Err("a scene has one sky or environment map at most; remove one".into());
        }
        self.scene.lights.push(light);
        Ok(())
    }
}

pub(super) fn surrounds(light: &Light) -> bool {
    matches!(light, Light::Sky { .. } | Light::Environment { .. })
}

/// Gives a matrix that flattens space a trace of thickness, so that normals can be carried through it. `None` if it
/// leaves only a line or a point.
fn invertible(matrix: DMat3) -> Option<DMat3> {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    if matrix.determinant().abs() > 1e-12 * x.length() * y.length() * z.length() {
        return Some(matrix);
    }
    // The cofactors of a flat matrix map the direction that it loses onto the normal of what is left.
    let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    let area = cofactors.to_cols_array().iter().map(|entry| entry * entry).sum::<f64>().sqrt();
    (area > 0.0).then(|| matrix + cofactors * (1e-6 / area.sqrt()))
}

/// The transform without its scale. `None` if it is flat, or too large.
pub(super) fn unit_axes(transform: DAffine3) -> Option<Affine3A> {
    let [x, y, z] = [0, 1, 2].map(|axis| transform.matrix3.col(axis).normalize_or_zero());
    let unit = DAffine3::from_cols(x, y, z, transform.translation).as_affine3a();
    (unit.is_finite() && unit.matrix3.determinant().abs() > 1e-6).then_some(unit)
}
