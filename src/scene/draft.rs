//! A scene as a reader leaves it, before overrides and defaults complete it.

use std::sync::Arc;

use glam::{Affine3A, DAffine3, DMat3, DVec3};

use super::{Camera, Description, Filter, Light, Object, Window};
use crate::geometry::Shape;
use crate::medium::Medium;

/// Instances count one each.
pub(super) const MAX_OBJECTS: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) scene: Description,
    /// Where each of the scene's objects and lights is, in double precision.
    pub(super) object_positions: Vec<DVec3>,
    pub(super) light_positions: Vec<DVec3>,
    /// The file's cameras.
    pub(super) views: Vec<View>,
    /// The keys of `--set` that the reader has taken, or would have.
    pub(super) parameters: Vec<String>,
    /// Whether the file's lights, or its lack of any, are taken at their word.
    pub(super) stays_dark: bool,
}

/// One of a file's cameras.
pub(super) struct View {
    pub(super) name: String,
    pub(super) camera: Camera,
    /// The camera's position, in double precision.
    pub(super) position: DVec3,
    /// `None` where the camera has no film of its own.
    pub(super) film: Option<Film>,
    /// The medium that it stands in, if it names one.
    pub(super) medium: Option<Arc<Medium>>,
}

/// The settings of a [`Description`] that a camera may bring along.
#[derive(Clone, Copy)]
pub(super) struct Film {
    pub(super) size: [u32; 2],
    pub(super) window: Window,
    pub(super) filter: Filter,
    pub(super) spp: Option<u32>,
    pub(super) exposure: Option<f32>,
}

impl Film {
    pub(super) fn new(size: [u32; 2], filter: Filter) -> Self {
        Self { size, window: Window::default(), filter, spp: None, exposure: None }
    }

    pub(super) fn apply(self, scene: &mut Description) {
        (scene.size, scene.window, scene.filter, scene.spp) = (self.size, self.window, self.filter, self.spp);
        scene.exposure = self.exposure.unwrap_or(scene.exposure);
    }
}

/// An object that has yet to be placed, with its position in double precision.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) object: Object,
    position: DVec3,
}

impl Part {
    pub(super) fn new(shape: Shape, to_world: DAffine3, material: usize) -> Self {
        Self { object: Object::new(shape, to_world.as_affine3a(), material), position: to_world.translation }
    }
}

impl Draft {
    /// Adds copies of `parts`, moved by `to_world`. Those with no area are left out.
    pub(super) fn place(&mut self, parts: &[Part], to_world: DAffine3) -> Result<(), String> {
        if self.scene.objects.len() + parts.len() > MAX_OBJECTS {
            return Err(format!("the scene has over {MAX_OBJECTS} objects and instances; merge some into one mesh"));
        }
        for Part { object, position } in parts {
            let mut placed = to_world * DAffine3 { translation: *position, ..object.to_world.as_daffine3() };
            if !placed.as_affine3a().is_finite() {
                return Err("a transform is too large, or not a number".into());
            }
            let is_empty = matches!(&object.shape, Shape::Mesh(mesh) if mesh.triangles.is_empty());
            if let (Some(matrix), false) = (invertible(placed.matrix3), is_empty) {
                placed.matrix3 = matrix;
                self.scene.objects.push(Object { to_world: placed.as_affine3a(), ..object.clone() });
                self.object_positions.push(placed.translation);
            }
        }
        Ok(())
    }

    /// Takes its objects, to be placed in another scene.
    pub(super) fn take_parts(&mut self) -> Vec<Part> {
        let objects = self.scene.objects.drain(..).zip(self.object_positions.drain(..));
        objects.map(|(object, position)| Part { object, position }).collect()
    }

    /// `position` is the light's own, in double precision, if it has one.
    pub(super) fn add_light(&mut self, light: Light, position: DVec3) -> Result<(), String> {
        if surrounds(&light) && self.scene.lights.iter().any(surrounds) {
            return Err("a scene has one sky or environment map at most; remove one".into());
        }
        self.scene.lights.push(light);
        self.light_positions.push(position);
        Ok(())
    }
}

pub(super) fn surrounds(light: &Light) -> bool {
    matches!(light, Light::Sky { .. } | Light::Environment { .. })
        || matches!(light, Light::Daylight(daylight) if daylight.sky_scale > 0.0)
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
