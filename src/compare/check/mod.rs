//! Can this sampler be trusted, and is this material physical?
//!
//! A wrong pdf gives a plausible picture of the wrong brightness, so it has to be caught before rendering.

mod catalogue;
mod histogram;
mod view;

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use histogram::Histograms;
use view::{Measured, VIEWS, View};

use crate::bsdf::{DirectionSampler, Material, Texture};
use crate::mc::hash;

/// Up to this, an albedo above 1 is put down to the fits and tables that the models are defined by.
const MOST_ALBEDO: f64 = 1.005;
/// Rounding alone gives the narrowest lobes about a tenth of this.
const MOST_ASYMMETRY: f64 = 0.005;
const MOST_MISSED: f64 = 1e-4;

/// A material, and the way that directions are drawn for it.
#[derive(Clone)]
pub struct Subject {
    /// Its name in the report.
    pub name: String,
    /// The integrand.
    pub material: Material,
    /// The proposal, if it is not the material's own.
    pub sampler: Option<Arc<dyn DirectionSampler>>,
}

impl Subject {
    /// A material with its own sampler.
    pub fn new(name: impl Into<String>, material: Material) -> Self {
        Self { name: name.into(), material, sampler: None }
    }

    /// The same material under another sampler.
    #[must_use]
    pub fn drawn_by(self, sampler: impl DirectionSampler + 'static) -> Self {
        Self { sampler: Some(Arc::new(sampler)), ..self }
    }
}

/// One of the things that a subject must get right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// The draws follow the pdf. Its figure is the p-value.
    ChiSquare,
    /// The pdf integrates to the share of draws that give a direction. Its figure is the ratio of the two.
    PdfMass,
    /// Light and viewer can change places, up to η². Its figure is the mean relative change.
    Reciprocity,
    /// No more light leaves than arrives. Its figure is the albedo.
    Energy,
    /// The pdf is positive wherever the material scatters. Its figure is the share of light that is never drawn.
    Support,
}

impl Test {
    /// All of them, in the order of a report.
    pub const ALL: [Self; 5] = [Self::ChiSquare, Self::PdfMass, Self::Reciprocity, Self::Energy, Self::Support];

    /// Its name in tables.
    pub fn name(self) -> &'static str {
        ["chi-square", "pdf mass", "reciprocity", "energy", "support"][self as usize]
    }
}

/// How a test came out. Later is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// There was nothing to test: a perfect mirror has no pdf.
    Skipped,
    /// Passed.
    Ok,
    /// Failed, because of how the published model is defined.
    KnownException,
    /// Failed.
    Failed,
}

/// A test's result from the view in which it came out worst.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// The test.
    pub test: Test,
    /// Its outcome.
    pub status: Status,
    /// Its figure; NaN if it was skipped.
    pub value: f64,
    /// The viewer's angle from the normal. Above 90 is from behind.
    pub degrees: f32,
    /// What went wrong and what to look at, unless it passed.
    pub reason: Option<String>,
}

/// The findings on one subject.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    /// The subject's name.
    pub name: String,
    /// One for each of [`Test::ALL`].
    pub findings: [Finding; 5],
    /// Observed against expected, in the view of the first failure.
    #[serde(skip)]
    pub histograms: Option<Histograms>,
}

impl Checked {
    /// The findings that fail.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.status == Status::Failed)
    }

    /// Whether nothing failed. Known exceptions do not count.
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.name, if self.passed() { "passes" } else { "FAILS" })?;
        for Finding { test, degrees, reason, .. } in &self.findings {
            if let Some(reason) = reason {
                write!(formatter, "\n  {}, seen from {degrees}°: {reason}", test.name())?;
            }
        }
        Ok(())
    }
}

/// Runs every [`Test`] on every subject from several angles, with `samples` draws from each.
///
/// All the subjects together raise a false alarm about once in a thousand seeds.
///
/// ```
/// use reweight::bsdf::{CosineHemisphere, Dielectric, Material, Roughness};
/// use reweight::compare::check::{Subject, Test, check};
/// use reweight::{geometry::Frame, glam::Vec3A};
/// let frosted = Material::Dielectric(Dielectric { roughness: Roughness::ggx(0.3), ..Dielectric::default() });
/// let above = |_wo| CosineHemisphere { frame: Frame::around(Vec3A::Z), sphere: false };
/// let checked = check(&[Subject::new("cosine on glass", frosted).drawn_by(above)], 20_000, 0);
/// // The sampler is true to its pdf, but never looks through the glass.
/// assert!(checked[0].failures().map(|finding| finding.test).eq([Test::Support]));
/// ```
pub fn check(subjects: &[Subject], samples: usize, seed: u64) -> Vec<Checked> {
    let tests = subjects.len() * VIEWS.len();
    let check_one = |(index, subject): (usize, &Subject)| {
        let seed = hash(seed, index as u64);
        let measure = |view: usize| Some(View::new(subject, view)?.measure(samples, tests, hash(seed, view as u64)));
        let measured: Vec<Measured> = (0..VIEWS.len()).into_par_iter().filter_map(measure).collect();
        let findings = Test::ALL.map(|test| worst(test, &subject.material, &measured, tests));
        let failure = findings.iter().find(|finding| finding.status == Status::Failed);
        let histograms = failure.and_then(|failure| {
            let view = View::new(subject, VIEWS.iter().position(|&degrees| degrees == failure.degrees)?)?;
            Some(Histograms::new(&view, failure.test == Test::Support, seed))
        });
        Checked { name: subject.name.clone(), findings, histograms }
    };
    subjects.par_iter().enumerate().map(check_one).collect()
}

fn worst(test: Test, material: &Material, measured: &[Measured], tests: usize) -> Finding {
    let judge = |measured: &Measured| {
        let (value, fault) = figure_and_fault(test, measured, tests)?;
        let excuse = fault.as_ref().filter(|_| value.is_finite()).and_then(|_| known_exception(test, material));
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
    measured.iter().filter_map(judge).max_by(order).unwrap_or(skipped)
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
        Test::Energy if !measured.albedo.is_finite() => {
            (f64::NAN, Some("the BSDF is negative, infinite or NaN in some directions".to_owned()))
        }
        Test::Energy => {
            let fault = || format!("it scatters {} of the light; lower its colours", percent(measured.albedo));
            (measured.albedo, (measured.albedo - 5.0 * measured.albedo_error > MOST_ALBEDO).then(fault))
        }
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
        (Test::Energy, Material::Principled(principled)) if physical(&principled.base_color) => {
            Some("Burley's principled model gains energy, most at grazing angles")
        }
        (Test::Energy, Material::RoughDiffuse { reflectance, .. }) if physical(reflectance) => {
            Some("Oren and Nayar's fit gains energy at grazing angles")
        }
        (Test::Reciprocity, Material::Bump { .. } | Material::NormalMap { .. }) => {
            Some("a perturbed normal is not reciprocal")
        }
        _ => material.children().find_map(|child| known_exception(test, child)),
    }
}

#[cfg(test)]
mod tests;
