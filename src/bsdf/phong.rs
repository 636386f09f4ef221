//! The modified Phong model (Lafortune and Willems 1994).

use std::f32::consts::TAU;

use glam::{Vec2, Vec3A};

use super::hemisphere::{cosine_direction, polar};
use super::lobes::{Lobes, breadth, glossy_share, strength};
use super::microfacet::MIN_ALPHA;
use super::{Delta, Evaluation, Rgb, Texture};
use crate::geometry::Frame;
use crate::mc::{Source, Uniforms};

/// Above this exponent the lobe is a perfect mirror.
const MAX_EXPONENT: f32 = 2.0 / (MIN_ALPHA * MIN_ALPHA);

/// Mitsuba 0.6's `phong`: diffuse / π + specular (n + 2) / 2π cosⁿ of the angle to the mirror direction.
#[derive(Clone, Debug)]
pub struct Phong {
    /// The albedo of the matte term.
    pub diffuse: Texture,
    /// The albedo of the lobe, seen head on.
    pub specular: Texture,
    /// n: larger is shinier.
    pub exponent: Texture,
}

impl Default for Phong {
    fn default() -> Self {
        Self { diffuse: 0.5.into(), specular: 0.2.into(), exponent: 30.0.into() }
    }
}

impl Phong {
    /// The exponent 2 / roughness² - 2. Roughness 0 gives a perfect mirror.
    pub fn exponent_for(roughness: f32) -> f32 {
        (2.0 / (roughness * roughness) - 2.0).clamp(0.0, 2.0 * MAX_EXPONENT)
    }

    /// Scales both albedos to a sum of 0.99 if they sum to more than 1, as Mitsuba 0.6 does.
    #[must_use]
    pub fn conserving(self) -> Self {
        let most = (self.diffuse.max() + self.specular.max()).max_element();
        if most <= 1.0 {
            return self;
        }
        let factor = Rgb::splat(0.99 / most);
        Self { diffuse: self.diffuse.scaled(factor), specular: self.specular.scaled(factor), ..self }
    }

    pub(super) fn lobes(&self, uv: Vec2, wo: Vec3A) -> PhongLobes {
        let (diffuse, specular) = (self.diffuse.color(uv), self.specular.color(uv));
        let exponent = self.exponent.value(uv).max(0.0);
        // The lobe's albedo is about the cosine of its axis, or its width if that is larger.
        let glossy = glossy_share(strength(specular) * wo.z.max(0.5 / (exponent + 1.0).sqrt()), strength(diffuse));
        PhongLobes { axis: Vec3A::new(-wo.x, -wo.y, wo.z), diffuse, specular, exponent, glossy }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PhongLobes {
    /// The mirror direction.
    axis: Vec3A,
    diffuse: Rgb,
    specular: Rgb,
    exponent: f32,
    /// The chance to draw the lobe.
    glossy: f32,
}

impl PhongLobes {
    fn is_mirror(&self) -> bool {
        self.exponent > MAX_EXPONENT
    }
}

impl Lobes for PhongLobes {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        let matte = Evaluation::matte(self.diffuse, wi.z);
        if wi.z <= 0.0 || self.is_mirror() {
            return matte;
        }
        // 1 - cos from the chord, since the dot product rounds to 1 all over a narrow lobe.
        let drop = 0.5 * wi.distance_squared(self.axis);
        let reached = drop < 1.0 && drop * self.exponent < 40.0;
        let shape = if reached { (self.exponent * (-drop).ln_1p()).exp() / TAU } else { 0.0 };
        let value = self.specular * ((self.exponent + 2.0) * shape * wi.z);
        Evaluation { value, pdf: (self.exponent + 1.0) * shape }.plus(matte, self.glossy)
    }

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        if self.is_mirror() || !uniforms.chance(self.glossy.into()) {
            return Some(cosine_direction(uniforms.square));
        }
        let [u, v] = uniforms.square;
        let drop = -((1.0 - u).ln() / (self.exponent + 1.0)).exp_m1();
        let wi = Frame::around(self.axis).to_world(polar((drop * (2.0 - drop)).sqrt(), 1.0 - drop, v));
        (wi.z > 0.0).then_some(wi)
    }

    fn delta_probability(&self) -> f32 {
        if self.is_mirror() { self.glossy } else { 0.0 }
    }

    fn sample_delta(&self, _u: f32) -> Option<Delta> {
        self.is_mirror().then(|| Delta { wi: self.axis, weight: self.specular * self.axis.z, eta: 1.0 })
    }

    fn albedo(&self) -> Rgb {
        self.diffuse + self.specular * self.axis.z
    }

    fn diffuse_share(&self) -> f32 {
        1.0 - self.glossy * (1.0 - breadth((0.5 / (self.exponent + 2.0)).sqrt()))
    }
}
