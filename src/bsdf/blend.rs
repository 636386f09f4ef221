//! Two BSDFs as one.

use glam::Vec3A;

use super::lobes::{share, strength};
use super::{Bsdf, Delta, Evaluation, Rgb};
use crate::mc::{Source, Uniforms};

/// A weighted sum of two BSDFs. Directions are in world space, since each has its own frame.
#[derive(Clone, Debug)]
pub(super) struct Blend<'a> {
    /// `None` is black.
    parts: [Option<Bsdf<'a>>; 2],
    weights: [f32; 2],
    pub delta_probability: f32,
    /// The first part's chance among the smooth lobes, and among the delta lobes.
    smooth_share: f32,
    delta_share: f32,
}

impl<'a> Blend<'a> {
    pub fn new(parts: [Option<Bsdf<'a>>; 2], weights: [f32; 2]) -> Self {
        let [(smooth_a, delta_a), (smooth_b, delta_b)] = [0, 1].map(|index| {
            parts[index].as_ref().map_or((0.0, 0.0), |part| {
                // The albedo is only a guess, so no part goes without a chance.
                let chance = weights[index] * strength(part.albedo()).max(0.1);
                (chance * (1.0 - part.delta_probability()), chance * part.delta_probability())
            })
        });
        Self {
            parts,
            weights,
            delta_probability: share(delta_a + delta_b, smooth_a + smooth_b),
            smooth_share: share(smooth_a, smooth_b),
            delta_share: share(delta_a, delta_b),
        }
    }

    fn weighted_parts(&self) -> impl Iterator<Item = (&Bsdf<'a>, f32)> {
        self.parts.iter().zip(self.weights).filter_map(|(part, weight)| Some((part.as_ref()?, weight)))
    }

    pub fn eval(&self, wi: Vec3A) -> Evaluation {
        let [first, second] = [0, 1].map(|index| {
            let Evaluation { value, pdf } = self.parts[index].as_ref().map_or(Evaluation::ZERO, |part| part.eval(wi));
            Evaluation { value: value * self.weights[index], pdf }
        });
        first.plus(second, self.smooth_share)
    }

    pub fn sample(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        let index = usize::from(!uniforms.chance(self.smooth_share.into()));
        self.parts[index].as_ref()?.sample_direction(uniforms)
    }

    pub fn sample_delta(&self, u: f32) -> Option<Delta> {
        let mut uniforms = Uniforms { choice: u, square: [0.0; 2] };
        let (index, chance) =
            if uniforms.chance(self.delta_share.into()) { (0, self.delta_share) } else { (1, 1.0 - self.delta_share) };
        let delta = self.parts[index].as_ref()?.sample_delta(uniforms.choice)?;
        Some(Delta { weight: delta.weight * (self.weights[index] / chance), ..delta })
    }

    pub fn transmission(&self) -> Option<f32> {
        self.weighted_parts().find_map(|(part, _)| part.transmission())
    }

    pub fn albedo(&self) -> Rgb {
        self.weighted_parts().map(|(part, weight)| part.albedo() * weight).sum()
    }

    pub fn diffuse_share(&self) -> f32 {
        self.weighted_parts().map(|(part, weight)| part.diffuse_share() * weight).sum()
    }
}
