//! From a pixel to a camera ray.

use glam::{Vec2, Vec3A};

use super::{Camera, Filter, Projection, Window};
use crate::geometry::{Primitives, Ray, Rays, sin_cos_turns};
use crate::simd::{Floats, Level, Mask, Simd, Vectors, dispatch};

/// Mitsuba cuts its Gaussian filter off at this many standard deviations.
const GAUSSIAN_REACH: f32 = 4.0;

/// A camera prepared for one image size.
#[derive(Clone, Debug)]
pub(crate) struct Viewpoint {
    camera: Camera,
    filter: Filter,
    /// Where the camera's axis meets the image, in pixels.
    middle: Vec2,
    /// Unit vectors: right, down, and ahead.
    axes: [Vec3A; 3],
    /// The width of a pixel, at unit distance for a perspective camera.
    pitch: f32,
}

impl Viewpoint {
    pub fn new(camera: Camera, size: [u32; 2], window: Window, filter: Filter) -> Self {
        let middle = Vec2::new(size[0] as f32, size[1] as f32) / window.extent / 2.0;
        let matrix = camera.to_world.matrix3;
        let pitch = match camera.projection {
            Projection::Perspective { fov, axis, .. } => (fov.to_radians() / 2.0).tan() / axis.extent(middle),
            Projection::Orthographic { half_height } => half_height / middle.y,
        };
        let axes = [matrix.x_axis, -matrix.y_axis, -matrix.z_axis].map(Vec3A::normalize);
        Self { camera, filter, middle: middle * (1.0 - 2.0 * window.offset), axes, pitch }
    }

    /// Whether [`Viewpoint::rays`] reads its `on_lens`.
    #[inline(always)]
    pub fn has_lens(&self) -> bool {
        matches!(self.camera.projection, Projection::Perspective { aperture_radius, .. } if aperture_radius != 0.0)
    }

    /// Rays for pixels. Their places are drawn from the filter, so each has weight 1 and counts for its pixel alone.
    #[inline(always)]
    pub fn rays<S: Simd>(&self, [x, y]: [Floats<S>; 2], on_film: [Floats<S>; 2], on_lens: [Floats<S>; 2]) -> Rays<S> {
        let (simd, [dx, dy]) = (x.simd(), self.filter_offset(on_film));
        let ([right, down, ahead], position) = (self.axes, Vectors::splat(simd, self.camera.to_world.translation));
        let (right, down) = (Vectors::splat(simd, right), Vectors::splat(simd, down));
        let aside = right.mul_add(x + (0.5 - self.middle.x) + dx, down * (y + (0.5 - self.middle.y) + dy)) * self.pitch;
        let (origin, toward) = match self.camera.projection {
            Projection::Orthographic { .. } => (position + aside, Vectors::splat(simd, ahead)),
            Projection::Perspective { aperture_radius: 0.0, .. } => (position, aside + ahead),
            Projection::Perspective { aperture_radius, focus_distance, .. } => {
                let (sin, cos) = sin_cos_turns(on_lens[1]);
                let lens = (right * cos + down * sin) * (aperture_radius * on_lens[0].sqrt());
                (position + lens, aside + ahead - lens * (1.0 / focus_distance))
            }
        };
        let length = toward.length_squared().sqrt();
        let (near, far) = (self.camera.near_clip * length, (self.camera.far_clip * length).min(f32::MAX));
        Rays { origin, direction: toward * (1.0 / length), near, far, leaves: Primitives::none(simd) }
    }

    /// The ray through the middle of a pixel and of the lens.
    pub fn central_ray(&self, [x, y]: [u32; 2]) -> Ray {
        let plain = Self { filter: Filter::Box, ..self.clone() };
        dispatch!(Level::new(), simd => {
            let pixel = [Floats::splat(simd, x as f32), Floats::splat(simd, y as f32)];
            plain.rays(pixel, [Floats::splat(simd, 0.5); 2], [Floats::splat(simd, 0.0); 2]).get(0)
        })
    }

    #[inline(always)]
    fn filter_offset<S: Simd>(&self, [u, v]: [Floats<S>; 2]) -> [Floats<S>; 2] {
        match self.filter {
            Filter::Box => [u - 0.5, v - 0.5],
            Filter::Tent { radius } => [tent(u) * radius, tent(v) * radius],
            Filter::Gaussian { stddev } => {
                let left = 1.0 - u * (1.0 - (-0.5 * GAUSSIAN_REACH * GAUSSIAN_REACH).exp());
                let radius =
                    (-2.0 * Floats::from_lanes(Mask::splat(u.simd(), true), |lane| left[lane].ln())).sqrt() * stddev;
                let (sin, cos) = sin_cos_turns(v);
                [sin * radius, cos * radius]
            }
        }
    }
}

#[inline(always)]
fn tent<S: Simd>(u: Floats<S>) -> Floats<S> {
    (1.0 - (2.0 * u.min(1.0 - u)).sqrt()).copysign(u - 0.5)
}
