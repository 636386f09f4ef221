//! Half vectors as points of the unit square: x is the root of the elevation, which resolves the peak, and y the azimuth.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Vec2, Vec3A};

/// The angle between two unit vectors, from their chord, which keeps small ones accurate.
pub(super) fn angle(a: Vec3A, b: Vec3A) -> f32 {
    2.0 * (0.5 * a.distance(b)).min(1.0).asin()
}

/// The elevation and the azimuth.
pub(super) fn angles(w: Vec3A) -> [f32; 2] {
    [angle(w, Vec3A::Z), w.y.atan2(w.x)]
}

/// The point of a direction that has these angles.
pub(super) fn to_square([theta, phi]: [f32; 2]) -> Vec2 {
    let turns = phi / TAU + 0.5;
    Vec2::new((theta / FRAC_PI_2).sqrt(), turns - turns.floor())
}

/// The direction of a point, whose azimuth is counted from `origin`.
pub(super) fn from_square(point: Vec2, origin: f32) -> Vec3A {
    let (sin, cos) = (point.x * point.x * FRAC_PI_2).sin_cos();
    (sin * Vec2::from_angle(origin + TAU * point.y - PI)).extend(cos).into()
}

/// The solid angle of reflected directions per area of the square, at the half vector `h` and its `point`.
pub(super) fn jacobian(wo: Vec3A, h: Vec3A, point: Vec2) -> f32 {
    (2.0 * PI * PI * point.x * h.truncate().length()).max(1e-9) * 4.0 * wo.dot(h)
}
