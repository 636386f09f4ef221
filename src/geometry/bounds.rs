//! Axis-aligned boxes.

use glam::{Affine3A, Vec3A};

/// An axis-aligned bounding box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline]
    pub fn of(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points.into_iter().fold(Self::EMPTY, Self::with)
    }

    #[inline]
    pub fn with(self, point: Vec3A) -> Self {
        self.union(Self { min: point, max: point })
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn center(self) -> Vec3A {
        self.min * 0.5 + self.max * 0.5
    }

    #[inline]
    pub fn size(self) -> Vec3A {
        (self.max - self.min).max(Vec3A::ZERO)
    }

    #[inline]
    pub fn half_area(self) -> f32 {
        let size = self.size();
        size.dot(Vec3A::new(size.y, size.z, size.x))
    }

    pub fn is_finite(self) -> bool {
        self.min.is_finite() && self.max.is_finite()
    }

    /// A box around the transformed box, with room for the transform's rounding.
    pub fn transformed(self, transform: &Affine3A) -> Self {
        let center = transform.transform_point3a(self.center());
        let reach = transform.matrix3.abs() * (self.size() * 0.5);
        let reach = reach + (center.abs() + reach) * (8.0 * f32::EPSILON);
        Self { min: center - reach, max: center + reach }
    }
}
