//! A scene's lights, and the choice among them.

use std::sync::OnceLock;

use fearless_simd::Simd;
use glam::Vec3A;

use super::tree::LightTree;
use super::{Distant, LightSample, Local, Receiver};
use crate::bsdf::Rgb;
use crate::mc::{Source, Uniforms};

/// Which lights a strategy samples. Scattered rays must find the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// Only those that no ray can hit.
    Unreachable,
    /// All but an even sky, for which a material's own lobes are already the best pdf.
    Uneven,
    All,
}

/// Everything that emits.
pub(crate) struct Lights {
    pub local: Vec<Local>,
    distant: Vec<Distant>,
    selections: [OnceLock<Selection>; 3],
}

struct Selection {
    tree: Option<LightTree>,
    /// Each distant light's probability among those.
    shares: Vec<f32>,
    distant_irradiance: f32,
}

impl Lights {
    pub fn new(local: Vec<Local>, distant: Vec<Distant>) -> Self {
        Self { local, distant, selections: Default::default() }
    }

    /// Its tables are built on first use, in parallel: call this outside rayon's tasks.
    pub fn sampler(&self, coverage: Coverage) -> LightSampler<'_> {
        let selection = self.selections[coverage as usize].get_or_init(|| {
            let covered = |light: &Local| coverage != Coverage::Unreachable || matches!(light, Local::Point { .. });
            let clusters: Vec<_> = self.local.iter().map(|light| covered(light).then(|| light.cluster())).collect();
            let irradiance = |light: &Distant| match (coverage, light) {
                (Coverage::Unreachable, Distant::Environment(_))
                | (Coverage::Unreachable | Coverage::Uneven, Distant::Sky(_)) => 0.0,
                _ => light.irradiance(),
            };
            let distant_irradiance: f32 = self.distant.iter().map(irradiance).sum();
            let shares = self.distant.iter().map(|light| irradiance(light) / distant_irradiance.max(f32::MIN_POSITIVE));
            Selection { tree: LightTree::new(&clusters), shares: shares.collect(), distant_irradiance }
        });
        LightSampler { lights: self, selection }
    }
}

/// Draws directions toward the lights of one [`Coverage`].
#[derive(Clone, Copy)]
pub(crate) struct LightSampler<'a> {
    lights: &'a Lights,
    selection: &'a Selection,
}

impl LightSampler<'_> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.selection.tree.is_none() && self.selection.distant_irradiance == 0.0
    }

    /// The probability of a distant light rather than a local one.
    #[inline(always)]
    fn distant_share<S: Simd>(&self, simd: S, receiver: &Receiver) -> f32 {
        let distant = self.selection.distant_irradiance;
        match &self.selection.tree {
            _ if distant == 0.0 => 0.0,
            None => 1.0,
            // Either guess ignores shadows, so neither side is left out.
            Some(tree) => (distant / (distant + tree.irradiance(simd, receiver))).clamp(0.15, 0.85),
        }
    }

    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, receiver: &Receiver, mut uniforms: Uniforms) -> Option<LightSample> {
        let distant = self.distant_share(simd, receiver);
        if distant == 1.0 || distant > 0.0 && uniforms.chance(distant.into()) {
            let mut left = uniforms.choice;
            for (light, &share) in self.lights.distant.iter().zip(&self.selection.shares) {
                if left < share {
                    return Some(light.sample(receiver, &mut uniforms)?.picked_with(distant * share));
                }
                left -= share;
            }
            return None;
        }
        let (light, probability) = self.selection.tree.as_ref()?.pick(simd, receiver, &uniforms)?;
        let sample = self.lights.local[light as usize].sample(receiver.position, uniforms.square)?;
        Some(sample.picked_with((1.0 - distant) * probability))
    }

    /// The density with which [`LightSampler::sample`] finds `point` of a local light.
    #[inline(always)]
    pub fn pdf<S: Simd>(&self, simd: S, receiver: &Receiver, light: u32, point: Vec3A) -> f32 {
        let Some(tree) = &self.selection.tree else { return 0.0 };
        let probability = (1.0 - self.distant_share(simd, receiver)) * tree.probability(simd, receiver, light);
        if probability > 0.0 {
            probability * self.lights.local[light as usize].pdf(receiver.position, point)
        } else {
            0.0
        }
    }

    /// The density with which [`LightSampler::sample`] looks for distant light along `wi`.
    #[inline(always)]
    pub fn background_pdf<S: Simd>(&self, simd: S, receiver: &Receiver, wi: Vec3A) -> f32 {
        let each = self
            .lights
            .distant
            .iter()
            .zip(&self.selection.shares)
            .map(|(light, share)| light.eval(receiver, wi).1 * share);
        each.sum::<f32>() * self.distant_share(simd, receiver)
    }

    /// The radiance that an escaping ray finds, each light's part times `share` of the density of sampling it.
    #[inline(always)]
    pub fn background<S: Simd>(&self, simd: S, receiver: &Receiver, wi: Vec3A, share: impl Fn(f32) -> f32) -> Rgb {
        let mut sum = Rgb::ZERO;
        for (light, &among_distant) in self.lights.distant.iter().zip(&self.selection.shares) {
            let (radiance, pdf) = light.eval(receiver, wi);
            sum += radiance * share(pdf * among_distant * self.distant_share(simd, receiver));
        }
        sum
    }
}
