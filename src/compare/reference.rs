//! The picture that errors are measured against.

use std::path::{Path, PathBuf};

use super::CompareError;
use super::comparison::Watch;
use super::metrics::{check_sizes, non_finite};
use crate::render::{Budget, Picture, Renderer, Settings, Strategy};
use crate::scene::Scene;

/// No user is likely to pick this seed, so a reference is independent of what it judges.
pub(super) const SEED: u64 = u64::from_be_bytes(*b"baseline");

/// Where the reference comes from.
#[derive(Clone, Debug)]
pub enum Reference {
    /// A picture of the same scene at the same size, from any renderer.
    Given(Picture),
    /// Render one, with a seed of its own.
    Rendered {
        /// How long; by default with 16 times the work that each strategy gets.
        budget: Option<Budget>,
        /// A folder in which to keep it, under the scene's fingerprint.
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

impl Reference {
    pub(super) fn obtain(&self, scene: &Scene, each: Budget, watch: Watch) -> Result<(Picture, Origin), CompareError> {
        let size = scene.size().map(|side| side as usize);
        let usable = |picture: &Picture| match non_finite(picture) {
            0 => check_sizes(size, picture),
            count => Err(CompareError::BrokenReference(count)),
        };
        let (budget, cache) = match self {
            Self::Given(picture) => return usable(picture).map(|()| (picture.clone(), Origin::Given)),
            Self::Rendered { budget, cache } => (budget.unwrap_or(sixteen_times(each)), cache),
        };
        let file = cache.as_ref().map(|folder| cache_file(folder, scene, budget));
        if let Some(file) = &file
            && let Ok(picture) = Picture::read_exr(file)
            && usable(&picture).is_ok()
        {
            return Ok((picture, Origin::Cached(file.clone())));
        }
        let mut renderer =
            Renderer::new(scene, Settings { strategy: Strategy::Auto, seed: SEED, ..Settings::default() }, budget);
        while renderer.step() {
            watch("reference", &renderer);
        }
        let picture = renderer.picture();
        let origin = match file.as_ref().map(|file| keep(&picture, file)) {
            Some(Err(reason)) => Origin::NotKept(reason),
            _ => Origin::Rendered(file),
        };
        Ok((picture, origin))
    }
}

fn sixteen_times(budget: Budget) -> Budget {
    match budget {
        Budget::Samples(samples) => Budget::Samples(samples.saturating_mul(16)),
        Budget::Time(time) => Budget::Time(time.saturating_mul(16)),
        Budget::Error(error) => Budget::Error(error / 4.0),
    }
}

fn cache_file(folder: &Path, scene: &Scene, budget: Budget) -> PathBuf {
    let recipe = format!("{} {:?} {:?} {budget:?}", env!("CARGO_PKG_VERSION"), scene.size(), scene.camera());
    folder.join(format!(
        "reference-{:016x}.exr",
        xxhash_rust::xxh3::xxh3_64_with_seed(recipe.as_bytes(), scene.description().fingerprint)
    ))
}

fn keep(picture: &Picture, file: &Path) -> Result<(), String> {
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder).map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
    }
    picture.write_exr(file).map_err(|error| error.to_string())
}
