//! From measurements to findings.

use super::view::{Albedo, Measured};
use super::{Finding, Kind, Status, Subject, Test};
use crate::bsdf::{Material, Texture};

/// Up to this, an albedo above 1 is put down to the fits and tables that the models are defined by.
const MOST_ALBEDO: f64 = 1.005;
/// Rounding alone gives the narrowest lobes about a tenth of this.
const MOST_ASYMMETRY: f64 = 0.005;
const MOST_MISSED: f64 = 1e-4;

/// A test's finding in the view where it came out worst. `tests` counts the views of all subjects.
pub(super) fn worst(test: Test, subject: &Subject, measured: &[Measured], tests: usize) -> Finding {
    let excuse = || if let Kind::Surface(material, _) = &subject.kind { known_exception(test, material) } else { None };
    let judge = |measured: &Measured| {
        let (value, fault) = figure_and_fault(test, measured, tests)?;
        let excuse = fault.as_ref().filter(|_| value.is_finite()).and_then(|_| excuse());
        let (status, reason) = match (fault, excuse) {
            (None, _) => (Status::Ok, None),
            (Some(_), Some(excuse)) => (Status::KnownException, Some(excuse.to_owned())),
            (fault, None) => (Status::Failed, fault),
        };
        Some(Finding { test, status, value, degrees: measured.degrees, reason })
    };
    let badness = |finding: &Finding| match test {
        Test::ChiSquare => -finding.value,
        Test::PdfMass => (finding.value - 1.0).abs(),
        _ => finding.value,
    };
    let order = |a: &Finding, b: &Finding| a.status.cmp(&b.status).then(badness(a).total_cmp(&badness(b)));
    let skipped = Finding { test, status: Status::Skipped, value: f64::NAN, degrees: 0.0, reason: None };
    // Of views that are as bad, the first is the plainest to look at.
    measured.iter().rev().filter_map(judge).max_by(order).unwrap_or(skipped)
}

/// A test's figure in one view, and its fault if it has one. `None` where it does not apply.
fn figure_and_fault(test: Test, measured: &Measured, tests: usize) -> Option<(f64, Option<String>)> {
    let percent = |share: f64| format!("{:.2}%", 100.0 * share);
    Some(match test {
        Test::ChiSquare => {
            let fit = measured.fit?;
            let fault = || {
                if fit.invalid > 0 {
                    "a direction is not a unit vector, or a density is negative, infinite or NaN".to_owned()
                } else if fit.is_mislabelled() {
                    let share = percent(fit.mislabelled);
                    format!("for {share} of the draws, pdf() is 0 or differs from the density that sample() gave")
                } else {
                    "the draws do not follow the pdf; derive one from the other again".to_owned()
                }
            };
            (fit.p_value, (!fit.shape_passes(tests)).then(fault))
        }
        Test::PdfMass => {
            let fit = measured.fit?;
            let fault = || {
                let (mass, drawn) = (fit.mass, percent(fit.drawn));
                format!("the pdf integrates to {mass:.4}, but {drawn} of draws give a direction; check its constant")
            };
            (if fit.mass == fit.drawn { 1.0 } else { fit.mass / fit.drawn }, (!fit.mass_passes()).then(fault))
        }
        Test::Reciprocity => {
            let change = measured.asymmetry?;
            let fault = || {
                let change = percent(change);
                format!("the BSDF changes by {change} when wo and wi are swapped; eval() must include cos(wi) once")
            };
            (change, (change > MOST_ASYMMETRY).then(fault))
        }
        Test::Energy => match measured.albedo? {
            Albedo { mean, .. } if !mean.is_finite() => {
                (f64::NAN, Some("the BSDF is negative, infinite or NaN in some directions".to_owned()))
            }
            Albedo { mean, error } => {
                let fault = || format!("it scatters {} of the light; lower its colours", percent(mean));
                (mean, (mean - 5.0 * error > MOST_ALBEDO).then(fault))
            }
        },
        Test::Support => {
            let fault = || {
                let missed = percent(measured.missed);
                format!("the pdf is 0 where {missed} of the light comes from; mix in a sampler that covers it")
            };
            (measured.missed, (measured.missed > MOST_MISSED).then(fault))
        }
    })
}

/// Why a material cannot pass a test, where its published definition is the cause.
fn known_exception(test: Test, material: &Material) -> Option<&'static str> {
    let physical = |color: &Texture| color.max().max_element() <= 1.0;
    match (test, material) {
        (Test::Energy, Material::PrincipledThin(thin)) if physical(&thin.base_color) => {
            Some("Burley's principled model gains energy, most at grazing angles")
        }
        (Test::Energy, Material::Principled(principled)) if physical(&principled.base_color) => {
            Some("Burley's principled model gains energy, most at grazing angles")
        }
        (Test::Energy, Material::RoughDiffuse { reflectance, .. }) if physical(reflectance) => {
            Some("Oren and Nayar's fit gains energy at grazing angles")
        }
        (Test::Reciprocity, Material::Bump { .. } | Material::NormalMap { .. }) => {
            Some("a perturbed normal is not reciprocal")
        }
        (Test::Energy | Test::Reciprocity, Material::Measured(_)) => {
            Some("measurements are noisy, and extrapolated at grazing angles")
        }
        _ => material.children().find_map(|child| known_exception(test, child)),
    }
}
