//! From a pixel to a camera ray.

use glam::{Vec2, Vec3A};

use super::{Camera, Filter, FovAxis, Projection};
use crate::geometry::{Ray, sin_cos_turns};

/// Mitsuba cuts its Gaussian filter off at this many standard deviations.
const GAUSSIAN_REACH: f32 = 4.0;

/// A camera prepared for one image size.
#[derive(Clone, Debug)]
pub(crate) struct Viewpoint {
    camera: Camera,
    filter: Filter,
    middle: Vec2,
    /// Unit vectors: right, down, and ahead.
    axes: [Vec3A; 3],
    /// The width of a pixel, at unit distance for a perspective camera.
    pitch: f32,
}

impl Viewpoint {
    pub fn new(camera: Camera, size: [u32; 2], filter: Filter) -> Self {
        let middle = Vec2::new(size[0] as f32, size[1] as f32) / 2.0;
        let matrix = camera.to_world.matrix3;
        let pitch = match camera.projection {
            Projection::Perspective { fov, axis, .. } => {
                let pixels = match axis {
                    FovAxis::X => middle.x,
                    FovAxis::Y => middle.y,
                    FovAxis::Diagonal => middle.length(),
                    FovAxis::Smaller => middle.min_element(),
                    FovAxis::Larger => middle.max_element(),
                };
                (fov.to_radians() / 2.0).tan() / pixels
            }
            Projection::Orthographic { half_height } => half_height / middle.y,
        };
        let axes = [matrix.x_axis, -matrix.y_axis, -matrix.z_axis].map(Vec3A::normalize);
        Self { camera, filter, middle, axes, pitch }
    }

    /// A ray for a pixel. Its place is drawn from the filter, so every ray has weight 1 and counts for that pixel alone.
    #[inline(always)]
    pub fn ray(&self, pixel: Vec2, on_film: [f32; 2], on_lens: [f32; 2]) -> Ray {
        let place = (pixel + 0.5 - self.middle + self.filter_offset(on_film)) * self.pitch;
        let ([right, down, ahead], position) = (self.axes, self.camera.to_world.translation);
        let aside = right * place.x + down * place.y;
        let (origin, toward) = match self.camera.projection {
            Projection::Orthographic { .. } => (position + aside, ahead),
            Projection::Perspective { aperture_radius: 0.0, .. } => (position, ahead + aside),
            Projection::Perspective { aperture_radius, focus_distance, .. } => {
                let (sin, cos) = sin_cos_turns(on_lens[1]);
                let lens = (right * cos + down * sin) * (aperture_radius * on_lens[0].sqrt());
                (position + lens, ahead + aside - lens / focus_distance)
            }
        };
        let length = toward.length();
        let (near, far) = (self.camera.near_clip * length, (self.camera.far_clip * length).min(f32::MAX));
        Ray { near, far, ..Ray::new(origin, toward / length) }
    }

    /// The ray through the middle of a pixel and of the lens.
    pub fn central_ray(&self, pixel: Vec2) -> Ray {
        Self { filter: Filter::Box, ..self.clone() }.ray(pixel, [0.5; 2], [0.0; 2])
    }

    #[inline(always)]
    fn filter_offset(&self, [u, v]: [f32; 2]) -> Vec2 {
        match self.filter {
            Filter::Box => Vec2::new(u, v) - 0.5,
            Filter::Tent { radius } => {
                let tent = |u: f32| (1.0 - (2.0 * u.min(1.0 - u)).sqrt()).copysign(u - 0.5);
                Vec2::new(tent(u), tent(v)) * radius
            }
            Filter::Gaussian { stddev } => {
                let inside = 1.0 - (-0.5 * GAUSSIAN_REACH * GAUSSIAN_REACH).exp();
                Vec2::from(sin_cos_turns(v)) * (stddev * (-2.0 * (1.0 - u * inside).ln()).sqrt())
            }
        }
    }
}
