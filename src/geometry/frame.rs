//! Orthonormal frames, and angles around their axis.

use glam::Vec3A;

use crate::simd::{Real, Simd, Vectors};

/// A right-handed orthonormal basis. Local directions have the normal as their z axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The local x axis.
    pub tangent: Vec3A,
    /// The local y axis.
    pub bitangent: Vec3A,
    /// The local z axis.
    pub normal: Vec3A,
}

impl Frame {
    /// Some frame around a unit `normal`.
    #[inline]
    pub fn around(normal: Vec3A) -> Self {
        let (tangent, bitangent) = normal.any_orthonormal_pair();
        Self { tangent, bitangent, normal }
    }

    /// The frame around a unit `normal` whose x axis is nearest to `along`.
    #[inline]
    pub fn along(normal: Vec3A, along: Vec3A) -> Self {
        let across = along - normal * normal.dot(along);
        if across.length_squared() > 1e-6 * along.length_squared()
            && let Some(tangent) = across.try_normalize()
        {
            return Self { tangent, bitangent: normal.cross(tangent), normal };
        }
        Self::around(normal)
    }

    /// A world vector in this frame.
    #[inline]
    pub fn to_local(&self, v: Vec3A) -> Vec3A {
        Vec3A::new(v.dot(self.tangent), v.dot(self.bitangent), v.dot(self.normal))
    }

    /// A vector of this frame in the world.
    #[inline]
    pub fn to_world(&self, v: Vec3A) -> Vec3A {
        self.tangent * v.x + self.bitangent * v.y + self.normal * v.z
    }
}

/// A [`Frame`] in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Frames<S: Simd> {
    tangent: Vectors<S>,
    bitangent: Vectors<S>,
    pub normal: Vectors<S>,
}

impl<S: Simd> Frames<S> {
    /// As [`Frame::around`] (Duff et al. 2017).
    #[inline(always)]
    pub fn around(normal: Vectors<S>) -> Self {
        let (Vectors { x, y, z }, sign) = (normal, normal.z.signum());
        let a = -1.0 / (sign + z);
        let (b, signed_x) = (x * y * a, sign * x);
        let tangent = Vectors::new((signed_x * x).mul_add(a, 1.0), sign * b, -signed_x);
        Self { tangent, bitangent: Vectors::new(b, (y * y).mul_add(a, sign), -y), normal }
    }

    /// As [`Frame::along`].
    #[inline(always)]
    pub fn along(normal: Vectors<S>, along: Vectors<S>) -> Self {
        let along = along * (1.0 / along.abs().max_element());
        let across = normal.mul_add(-normal.dot(along), along);
        let tangent = across.length_squared().above(1e-6).select(across.normalize(), Self::around(normal).tangent);
        Self { tangent, bitangent: normal.cross(tangent), normal }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Frame {
        Frame { tangent: self.tangent.get(lane), bitangent: self.bitangent.get(lane), normal: self.normal.get(lane) }
    }

    #[inline(always)]
    pub fn to_local(self, v: Vectors<S>) -> Vectors<S> {
        Vectors::new(v.dot(self.tangent), v.dot(self.bitangent), v.dot(self.normal))
    }

    #[inline(always)]
    pub fn to_world(self, v: Vectors<S>) -> Vectors<S> {
        self.tangent.mul_add(v.x, self.bitangent.mul_add(v.y, self.normal * v.z))
    }
}

/// The sine and cosine of `2π * turns` for `turns` in [0, 1], to 1e-6, with no branch and no library call.
#[inline(always)]
pub fn sin_cos_turns<T: Real>(turns: T) -> (T, T) {
    // Taylor series of the half angle about π / 2, then the double-angle formulas.
    let x = (turns - 0.5) * std::f32::consts::PI;
    let sin =
        x * (x * x).polynomial([1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0]);
    let cos = (x * x).polynomial([1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_690_000.0]);
    (sin * cos * -2.0, sin * sin - cos * cos)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sin_cos_turns_matches_the_library() {
        for step in 0..=1000 {
            let turns = step as f32 / 1000.0;
            let (sin, cos) = sin_cos_turns(turns);
            let (exact_sin, exact_cos) = (std::f64::consts::TAU * f64::from(turns)).sin_cos();
            assert!((f64::from(sin) - exact_sin).abs() < 1e-6 && (f64::from(cos) - exact_cos).abs() < 1e-6);
        }
    }
}
