//! Can this sampler be trusted, and is this material physical?
//!
//! A wrong pdf gives a plausible picture of the wrong brightness, so it has to be caught before rendering.

mod catalogue;
mod histogram;
mod judge;
mod lights;
mod strategy;
mod surface;
mod view;

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use histogram::Histograms;
use lights::LightsView;
pub use strategy::screen;
use surface::{Drawer, SurfaceView};
use view::{Measured, VIEWS, Viewed};

use crate::bsdf::{DirectionSampler, Directions, Material};
use crate::light::LightChoice;
use crate::mc::hash;
use crate::scene::Scene;

/// Something to check: a material, and the way that directions are drawn for it.
#[derive(Clone)]
pub struct Subject {
    name: String,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Surface(Box<Material>, Drawer),
    Lights(Box<Scene>, LightChoice),
}

impl Subject {
    /// A material with its own sampler.
    pub fn material(name: impl Into<String>, material: Material) -> Self {
        Self::drawn(name, Directions::Lobes, material)
    }

    /// A material, with its directions drawn as the renderer draws them under a strategy.
    pub fn drawn(name: impl Into<String>, directions: Directions, material: Material) -> Self {
        Self { name: name.into(), kind: Kind::Surface(Box::new(material), Drawer::Directions(directions)) }
    }

    /// A sampler, and a material whose light it has to find.
    pub fn sampler(name: impl Into<String>, sampler: impl DirectionSampler + 'static, material: Material) -> Self {
        Self { name: name.into(), kind: Kind::Surface(Box::new(material), Drawer::Sampler(Arc::new(sampler))) }
    }

    /// Every built-in material, the `uniform` and `cosine` strategies, and every way in which lights are sampled.
    pub fn built_in() -> Vec<Self> {
        catalogue::built_in().chain(Self::lights(LightChoice::Tree)).collect()
    }

    fn lights(choice: LightChoice) -> impl Iterator<Item = Self> {
        lights::built_in(choice).map(move |(name, scene)| Self { name, kind: Kind::Lights(Box::new(scene), choice) })
    }

    /// The view at `VIEWS[index]`, unless a material is black from there.
    fn view(&self, index: usize) -> Option<Box<dyn Viewed + '_>> {
        Some(match &self.kind {
            Kind::Surface(material, drawer) => Box::new(SurfaceView::new(material, drawer, index)?),
            Kind::Lights(scene, choice) => Box::new(LightsView::new(scene, *choice, index)),
        })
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
    /// The viewer's angle from the normal. Above 90 is from behind. For lights, the tilt of what they shine on.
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
/// let checked = check(&[Subject::sampler("cosine on glass", above, frosted)], 20_000, 0);
/// // The sampler is true to its pdf, but never looks through the glass.
/// assert!(checked[0].failures().map(|finding| finding.test).eq([Test::Support]));
/// ```
pub fn check(subjects: &[Subject], samples: usize, seed: u64) -> Vec<Checked> {
    let mut checked = findings(subjects, samples, seed);
    checked.par_iter_mut().zip(subjects).filter(|(checked, _)| !checked.passed()).for_each(|(checked, subject)| {
        let failure = checked.failures().next();
        checked.histograms = failure.and_then(|failure| {
            let view = subject.view(VIEWS.iter().position(|&degrees| degrees == failure.degrees)?)?;
            Some(Histograms::new(&*view, failure.degrees, failure.test == Test::Support, seed))
        });
    });
    checked
}

/// As [`check`], without the histograms.
fn findings(subjects: &[Subject], samples: usize, seed: u64) -> Vec<Checked> {
    let tests = subjects.len() * VIEWS.len();
    let check_one = |(index, subject): (usize, &Subject)| {
        let seed = hash(seed, index as u64);
        let measure = |view: usize| Some(subject.view(view)?.measure(samples, tests, hash(seed, view as u64)));
        let measured: Vec<Measured> = (0..VIEWS.len()).into_par_iter().filter_map(measure).collect();
        let findings = Test::ALL.map(|test| judge::worst(test, subject, &measured, tests));
        Checked { name: subject.name.clone(), findings, histograms: None }
    };
    subjects.par_iter().enumerate().map(check_one).collect()
}

#[cfg(test)]
mod tests;
