//! What has to hold for a strategy to be right.

use super::{Checked, Finding, Subject, Test, catalogue, findings};
use crate::bsdf::{Directions, Material};
use crate::render::Strategy;
use crate::scene::NamedMaterial;

/// Enough to show an error of a few percent, in a small part of a comparison's time.
const SCREENING_SAMPLES: usize = 20_000;
const MOST_SCREENED: usize = 12;

impl Subject {
    /// A strategy's directions on materials that bring out their faults, and its way to pick lights if it names one.
    pub fn of_strategy(strategy: &Strategy) -> Vec<Self> {
        let drawn = |(name, material)| Self::drawn(name, strategy.directions().clone(), material);
        let lights = strategy.options().lights.into_iter().flat_map(Self::lights);
        catalogue::for_samplers(strategy.directions()).map(drawn).chain(lights).collect()
    }
}

/// Checks the samplers that a user wrote, wherever `strategy` would draw by them on these materials. Returns what is
/// wrong with the first that fails.
pub fn screen(strategy: &Strategy, materials: &[NamedMaterial], seed: u64) -> Option<String> {
    let directions = strategy.directions();
    let concerned = |named: &&NamedMaterial| match directions {
        Directions::Uniform | Directions::Cosine => false,
        _ => has_own_sampler(&named.material) || named.material.is_drawn_by(directions),
    };
    let concerned: Vec<&NamedMaterial> = materials.iter().filter(concerned).collect();
    let spread = concerned.iter().step_by(concerned.len().div_ceil(MOST_SCREENED).max(1));
    let subjects: Vec<Subject> =
        spread.map(|named| Subject::drawn(&named.name, directions.clone(), named.material.clone())).collect();
    findings(&subjects, SCREENING_SAMPLES, seed).iter().find_map(|checked: &Checked| {
        let of_sampler = |finding: &&Finding| matches!(finding.test, Test::ChiSquare | Test::PdfMass | Test::Support);
        let Finding { degrees, reason, .. } = checked.failures().find(of_sampler)?;
        Some(format!("on {}, seen from {degrees}°, {}", checked.name, reason.as_ref()?))
    })
}

fn has_own_sampler(material: &Material) -> bool {
    match material {
        Material::Formula(brdf) => brdf.has_sampler(),
        Material::Custom(_) => true,
        _ => material.children().any(has_own_sampler),
    }
}
