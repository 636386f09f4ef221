//! From a pixel to a camera ray.

use glam::{Vec2, Vec3A};

use super::{Camera, Filter, Projection, Window};
use crate::geometry::{Primitives, Ray, Rays, sin_cos_turns};
use crate::simd::{Floats, Level, Mask, Real, Simd, Uints, Vectors, dispatch};

/// Mitsuba cuts its Gaussian filter off at this many standard deviations.
const GAUSSIAN_REACH: f32 = 4.0;

/// A camera prepared for one image size.
#[derive(Clone, Debug)]
pub(crate) struct Viewpoint {
    camera: Camera,
    filter: Filter,
    size: [u32; 2],
    /// Where the camera's axis meets the image, in pixels.
    middle: Vec2,
    /// Unit vectors: right, down, and ahead.
    axes: [Vec3A; 3],
    /// The width of a pixel, at unit distance for a perspective camera.
    pitch: f32,
}

/// Where some points show.
pub(crate) struct Connections<S: Simd> {
    /// The direction to the camera, and the distance to its near plane.
    pub wo: Vectors<S>,
    pub reach: Floats<S>,
    /// Counted along the rows.
    pub pixel: Uints<S>,
    /// Its filter's value over its probability; 0 for a point outside the view.
    pub filter: Floats<S>,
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
        Self { camera, filter, size, middle: middle * (1.0 - 2.0 * window.offset), axes, pitch }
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
                let lens = self.lens(aperture_radius, on_lens);
                (position + lens, aside + ahead - lens * (1.0 / focus_distance))
            }
        };
        let length = toward.length_squared().sqrt();
        let (near, far) = (self.camera.near_clip * length, (self.camera.far_clip * length).min(f32::MAX));
        Rays { origin, direction: toward * (1.0 / length), near, far, leaves: Primitives::none(simd) }
    }

    /// The width that a pixel covers at a point.
    pub fn pixel_width(&self, position: Vec3A) -> f32 {
        match self.camera.projection {
            Projection::Orthographic { .. } => self.pitch,
            Projection::Perspective { .. } => {
                (position - self.camera.to_world.translation).dot(self.axes[2]) * self.pitch
            }
        }
    }

    /// The area that a pixel covers at some points, across the directions `wo` from them to the camera.
    #[inline(always)]
    pub fn footprint<S: Simd>(&self, position: Vectors<S>, wo: Vectors<S>) -> Floats<S> {
        let ahead = self.axes[2];
        match self.camera.projection {
            Projection::Orthographic { .. } => Floats::splat(wo.simd(), self.pitch * self.pitch),
            Projection::Perspective { .. } => {
                ((position - self.camera.to_world.translation).dot(ahead) * self.pitch).squared() * -wo.dot(ahead)
            }
        }
    }

    /// The inverse of [`Viewpoint::rays`]. Each point goes to one of the pixels whose filters cover it, so that pixels
    /// stay independent.
    #[inline(always)]
    pub fn connect<S: Simd>(
        &self,
        position: Vectors<S>,
        [u, v]: [Floats<S>; 2],
        on_lens: [Floats<S>; 2],
    ) -> Connections<S> {
        let ([right, down, ahead], offset) = (self.axes, position - self.camera.to_world.translation);
        let depth = offset.dot(ahead);
        let (toward, aside) = match self.camera.projection {
            Projection::Orthographic { .. } => (Vectors::splat(u.simd(), ahead), offset),
            Projection::Perspective { aperture_radius: 0.0, .. } => (offset * (1.0 / depth), offset * (1.0 / depth)),
            Projection::Perspective { aperture_radius, focus_distance, .. } => {
                let lens = self.lens(aperture_radius, on_lens);
                let toward = (offset - lens) * (1.0 / depth);
                (toward, toward + lens * (1.0 / focus_distance))
            }
        };
        let length = toward.length_squared().sqrt();
        let (x, y) = (aside.dot(right) / self.pitch + self.middle.x, aside.dot(down) / self.pitch + self.middle.y);
        let ([column, across], [row, along]) = (self.pick_pixel(x, u), self.pick_pixel(y, v));
        let [width, height] = self.size;
        let mut seen = depth.above(self.camera.near_clip.max(0.0)) & depth.below(self.camera.far_clip);
        seen = seen & column.above(-0.5) & column.below(width as f32) & row.above(-0.5) & row.below(height as f32);
        if let Filter::Gaussian { stddev } = self.filter {
            let squared = (column + 0.5 - x).squared() + (row + 0.5 - y).squared();
            seen = seen & squared.below((GAUSSIAN_REACH * stddev).powi(2));
        }
        Connections {
            wo: toward * (-1.0 / length),
            reach: (depth - self.camera.near_clip) * length,
            pixel: row.to_uints() * width + column.to_uints(),
            filter: seen.select(across * along, 0.0),
        }
    }

    /// Along one axis: a pixel drawn by its filter's value at `place`, and the sum of those values.
    #[inline(always)]
    fn pick_pixel<S: Simd>(&self, place: Floats<S>, mut u: Floats<S>) -> [Floats<S>; 2] {
        let (width, reach) = match self.filter {
            Filter::Box => return [place.floor(), place.constant(1.0)],
            Filter::Tent { radius } => (radius, radius),
            Filter::Gaussian { stddev } => (stddev, GAUSSIAN_REACH * stddev),
        };
        let (first, mut picked, mut sum) = ((place + 0.5 - reach).floor(), place, place.constant(0.0));
        for step in 0..(2.0 * reach).ceil() as u32 {
            let pixel = first + step as f32;
            let offset = (pixel + 0.5 - place).abs() / width;
            let value = if let Filter::Tent { .. } = self.filter {
                (1.0 - offset).max(0.0)
            } else {
                let kept = 1.0 - (-0.5 * GAUSSIAN_REACH * GAUSSIAN_REACH).exp();
                (-0.5 * offset.squared()).max(-80.0).exp() / (std::f32::consts::TAU * kept).sqrt()
            };
            sum = sum + value;
            picked = u.bernoulli(value / sum.max(f32::MIN_POSITIVE)).select(pixel, picked);
        }
        [picked, sum / width]
    }

    #[inline(always)]
    fn lens<S: Simd>(&self, radius: f32, [u, v]: [Floats<S>; 2]) -> Vectors<S> {
        let (sin, cos) = sin_cos_turns(v);
        (Vectors::splat(u.simd(), self.axes[0]) * cos + Vectors::splat(u.simd(), self.axes[1]) * sin)
            * (radius * u.sqrt())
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
