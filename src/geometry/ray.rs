//! Rays and what they meet.

use glam::Vec3A;

use super::Surface;

/// The points `origin + t * direction` for `near < t < far`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    pub origin: Vec3A,
    pub direction: Vec3A,
    pub near: f32,
    pub far: f32,
    /// The triangle that the ray leaves. On a sliver no small offset would keep it from hitting that again.
    pub leaves: Primitive,
}

impl Ray {
    #[inline]
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        Self { origin, direction, near: 0.0, far: f32::MAX, leaves: Primitive::NONE }
    }
}

/// One triangle or analytic shape of an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Primitive {
    /// An instance's index, or one of the constants below.
    pub group: u32,
    pub index: u32,
}

impl Primitive {
    pub const NONE: Self = Self { group: u32::MAX, index: 0 };
    pub(super) const ANALYTIC: u32 = u32::MAX - 1;
    pub(super) const WORLD_TRIANGLES: u32 = u32::MAX - 2;
}

/// The outcome of tracing a ray.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    /// The distance, or the ray's `far` on a miss.
    pub t: f32,
    pub primitive: Primitive,
    /// The weights of a triangle's second and third vertex.
    pub barycentric: [f32; 2],
}

impl Hit {
    #[inline]
    pub fn miss(ray: &Ray) -> Self {
        Self { t: ray.far, primitive: Primitive::NONE, barycentric: [0.0; 2] }
    }

    #[inline]
    pub fn is_miss(&self) -> bool {
        self.primitive.group == Primitive::NONE.group
    }
}

/// A hit with all that shading needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interaction {
    pub position: Vec3A,
    pub surface: Surface,
    /// A bound on how far rounding may have put `position` off the surface.
    pub error: f32,
    pub object: u32,
    /// The triangle of a mesh, or the side of a cube.
    pub face: u32,
    pub primitive: Primitive,
}

impl Interaction {
    /// The point just clear of the surface on the side of `direction`.
    #[inline]
    pub fn lifted(&self, direction: Vec3A) -> Vec3A {
        let normal = self.surface.geometric_normal;
        self.position + normal * (2.0 * self.error).copysign(normal.dot(direction))
    }

    /// The ray that leaves along `direction`.
    #[inline]
    pub fn spawn(&self, direction: Vec3A) -> Ray {
        Ray { leaves: self.primitive, ..Ray::new(self.lifted(direction), direction) }
    }
}

/// Bounds the rounding of `position` along `normal`, for a surface computed from terms as large as `extent`.
#[inline]
pub(super) fn rounding_error(position: Vec3A, normal: Vec3A, extent: Vec3A) -> f32 {
    // The floor under the normal keeps a plane through the origin from claiming no error at all.
    (normal.abs() + 0.01).dot(position.abs() + 4.0 * extent) * f32::EPSILON
}
