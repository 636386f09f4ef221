//! The measurements of either format, and their sampler.

use std::f32::consts::FRAC_1_PI;

use glam::{Vec2, Vec3A};

use super::merl::Merl;
use super::rgl::Rgl;
use super::tensor::MAGIC;
use crate::bsdf::hemisphere::cosine_direction;
use crate::bsdf::single::Evaluation;

/// The share of draws that follow the cosine. A table's density can be 0 between its nodes where the BRDF is not.
const DEFENSIVE: f32 = 1.0 / 32.0;

pub(in crate::bsdf) enum Table {
    Rgl(Box<Rgl>),
    Merl(Box<Merl>),
}

impl Table {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        Ok(if bytes.starts_with(MAGIC) {
            Self::Rgl(Rgl::read(bytes)?.into())
        } else {
            Self::Merl(Merl::read(bytes)?.into())
        })
    }

    pub fn is_isotropic(&self) -> bool {
        !matches!(self, Self::Rgl(rgl) if !rgl.is_isotropic())
    }

    /// Both directions are above the surface.
    pub fn eval(&self, wo: Vec3A, wi: Vec3A) -> Evaluation {
        let Evaluation { value, pdf } = match self {
            Self::Rgl(rgl) => rgl.eval(wo, wi),
            Self::Merl(merl) => merl.eval(wo, wi),
        };
        Evaluation { value, pdf: (1.0 - DEFENSIVE) * pdf + DEFENSIVE * FRAC_1_PI * wi.z }
    }

    /// It may point into the surface.
    pub fn sample(&self, wo: Vec3A, [u, v]: [f32; 2]) -> Vec3A {
        if u < DEFENSIVE {
            return cosine_direction([u / DEFENSIVE, v]);
        }
        let square = Vec2::new((u - DEFENSIVE) / (1.0 - DEFENSIVE), v);
        match self {
            Self::Rgl(rgl) => rgl.sample(wo, square),
            Self::Merl(merl) => merl.sample(wo, square),
        }
    }
}
