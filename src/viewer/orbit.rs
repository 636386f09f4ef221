//! A camera that turns about a point.

use glam::{Affine3A, Quat, Vec2, Vec3A};

use crate::scene::{Camera, FovAxis, Projection, Scene};

/// A camera, and the point on its axis that it turns about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Orbit {
    pub camera: Camera,
    /// From the camera to that point.
    distance: f32,
    /// The vertical of the scene.
    up: Vec3A,
}

impl Orbit {
    /// The scene's camera, turning about what it sees near the middle of the image.
    pub fn new(scene: &Scene) -> Self {
        let (camera, [width, height]) = (scene.camera(), scene.size());
        let pixels = (3..8).flat_map(|row| (3..8).map(move |column| [width * column / 10, height * row / 10]));
        let mut distances: Vec<f32> = pixels.filter_map(|[x, y]| Some(scene.pick(x, y)?.distance)).collect();
        distances.sort_by(f32::total_cmp);
        let distance =
            distances.get(distances.len() / 2).copied().unwrap_or(camera.to_world.translation.length().max(1.0));
        // Scenes disagree on which axis is up. It is the one nearest the image's up, of those that do not point sideways.
        let axes = camera.to_world.matrix3;
        let uprightness = |axis: &Vec3A| axis.dot(axes.y_axis) - 4.0 * axis.dot(axes.x_axis).abs();
        let candidates = [Vec3A::Z, Vec3A::NEG_Z, Vec3A::X, Vec3A::NEG_X, Vec3A::NEG_Y, Vec3A::Y];
        let nearest =
            candidates.into_iter().max_by(|a, b| uprightness(a).total_cmp(&uprightness(b))).unwrap_or(Vec3A::Y);
        let level_with_y = axes.x_axis.y.abs() < 1e-3 && axes.y_axis.y > 0.2;
        Self { camera, distance, up: if level_with_y { Vec3A::Y } else { nearest } }
    }

    fn target(&self) -> Vec3A {
        self.camera.to_world.translation - self.camera.to_world.matrix3.z_axis * self.distance
    }

    /// Turns so that the scene follows a drag, given in image heights to the right and down.
    pub fn turn(&mut self, drag: Vec2) {
        let axes = self.camera.to_world.matrix3;
        let radians = -2.5 * drag * axes.determinant().signum();
        let yaw = Quat::from_axis_angle(self.up.into(), radians.x);
        let pitch = Quat::from_axis_angle(axes.x_axis.normalize().into(), radians.y);
        // Stop short of turning upside down.
        let height = |y_axis: Vec3A| y_axis.dot(self.up);
        let upright = height(pitch * axes.y_axis) > height(axes.y_axis).min(0.02);
        let rotation = if upright { yaw * pitch } else { yaw }.normalize();
        let [x, y, z] = [axes.x_axis, axes.y_axis, axes.z_axis].map(|axis| (rotation * axis).normalize());
        self.camera.to_world = Affine3A::from_cols(x, y, z, self.target() + z * self.distance);
    }

    /// Slides so that the target follows a drag, in an image of this size.
    pub fn pan(&mut self, drag: Vec2, size: [u32; 2]) {
        let height = match self.camera.projection {
            Projection::Perspective { fov, axis, .. } => {
                let aspect = if axis == FovAxis::Y { 1.0 } else { size[1] as f32 / size[0] as f32 };
                2.0 * self.distance * (fov.to_radians() / 2.0).tan() * aspect.min(1.0)
            }
            Projection::Orthographic { half_height } => 2.0 * half_height,
        };
        let axes = self.camera.to_world.matrix3;
        self.camera.to_world.translation += (axes.y_axis * drag.y - axes.x_axis * drag.x) * height;
    }

    /// Goes toward the target by so many notches of the wheel.
    pub fn zoom(&mut self, notches: f32) {
        let factor = 0.9_f32.powf(notches.clamp(-10.0, 10.0));
        match &mut self.camera.projection {
            Projection::Orthographic { half_height } => *half_height = (*half_height * factor).clamp(1e-9, 1e9),
            Projection::Perspective { focus_distance, .. } => {
                let step = (self.distance * factor).clamp(1e-9, 1e9) - self.distance;
                *focus_distance *= 1.0 + step / self.distance;
                self.camera.to_world.translation += self.camera.to_world.matrix3.z_axis * step;
                self.distance += step;
            }
        }
    }
}
