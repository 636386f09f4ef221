//! The picture that errors are measured against.

use std::path::PathBuf;

use super::cache::{self, digest};
use super::metrics::{check_sizes, non_finite};
use super::watch::render;
use super::{CompareError, Watch};
use crate::mc::hash;
use crate::render::{Budget, Picture, Renderer, Settings, Strategy};
use crate::scene::Scene;

/// No user is likely to pick this seed, so a reference is independent of what it judges.
pub(crate) const SEED: u64 = u64::from_be_bytes(*b"baseline");
/// A reference has so many times the samples of what it judges. It needs no more, since its noise is subtracted.
const LEAD: u64 = 4;

/// Where the reference comes from.
#[derive(Clone, Debug)]
pub enum Reference {
    /// A picture of the same scene at the same size, from any renderer.
    Given(Picture),
    /// Render one, with a seed of its own.
    Rendered {
        /// How long; by default with four times the samples that each strategy gets, and more where those are few.
        budget: Option<Budget>,
        /// A folder in which to keep it.
        cache: Option<PathBuf>,
    },
}

/// How a reference was come by.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case", tag = "source", content = "detail")]
pub enum Origin {
    /// From the caller.
    Given,
    /// Rendered now, and kept in this file if there is a cache.
    Rendered(Option<PathBuf>),
    /// Rendered now, but the cache could not be written, for this reason.
    NotKept(String),
    /// Read from this file of the cache.
    Cached(PathBuf),
}

impl Default for Reference {
    fn default() -> Self {
        Self::Rendered { budget: None, cache: cache::user_folder() }
    }
}

impl Reference {
    pub(super) fn check(&self, size: [usize; 2]) -> Result<(), CompareError> {
        if let Self::Given(picture) = self { usable(picture, size) } else { Ok(()) }
    }

    /// The seed for the renders that it is to judge. A picture may hold the samples of any seed, and would hide their
    /// error; it cannot hold those of a seed that is made from its own pixels.
    pub(super) fn independent_seed(&self, seed: u64) -> u64 {
        // The shift keeps it exact in JSON.
        if let Self::Given(picture) = self { hash(seed, digest(picture)) >> 16 } else { seed }
    }

    /// `each` is the budget of the renders that it is to judge.
    pub(super) fn obtain(&self, scene: &Scene, each: Budget, watch: Watch) -> Result<(Picture, Origin), CompareError> {
        let (budget, cache) = match self {
            Self::Given(picture) => return Ok((picture.clone(), Origin::Given)),
            Self::Rendered { budget, cache } => (*budget, cache),
        };
        let size = scene.size().map(|side| side as usize);
        let mut run = |strategy, budget| {
            let settings = Settings { strategy, seed: SEED, ..Settings::default() };
            render(Renderer::new(scene, settings, budget), "reference", watch)
        };
        let samples = |each: u64| Budget::Samples(each.saturating_mul(LEAD).max(fewest_samples(size[0] * size[1])));
        // Err holds a time, which only a pilot can turn into samples.
        let length = budget.map(Ok).unwrap_or(match each {
            Budget::Samples(spp) => Ok(samples(spp)),
            Budget::Error(error) => Ok(Budget::Error((error / 3.0).min(0.05))),
            Budget::Time(time) => Err(time),
        });
        let mut file = None;
        if let Some(folder) = cache {
            // A program may change a scene after loading it, and a new release may read it anew: one path a pixel shows both.
            let glimpse = digest(&run(Strategy::Mis, Budget::Samples(1))?);
            let path = cache::file(folder, &format!("{} {glimpse} {length:?}", scene.description().fingerprint));
            match Picture::read_exr(&path) {
                Ok(picture) if usable(&picture, size).is_ok() => return Ok((picture, Origin::Cached(path))),
                _ => file = Some(path),
            }
        }
        let budget = match length {
            Ok(budget) => budget,
            Err(time) => samples((8.0 * run(Strategy::Mis, Budget::Time(time / 8))?.spp()) as u64),
        };
        let picture = run(Strategy::Auto, budget)?;
        let origin = match file.as_ref().map(|file| cache::keep(&picture, file)) {
            Some(Err(reason)) => Origin::NotKept(reason),
            _ => Origin::Rendered(file),
        };
        Ok((picture, origin))
    }
}

/// Every error is divided by the reference, which must be smooth however poor the renders are.
fn fewest_samples(pixels: usize) -> u64 {
    (24_000_000 / pixels as u64).next_power_of_two().clamp(64, 512)
}

fn usable(picture: &Picture, size: [usize; 2]) -> Result<(), CompareError> {
    match non_finite(picture) {
        0 => check_sizes(size, picture),
        count => Err(CompareError::BrokenReference(count)),
    }
}
