//! What a rendered EXR says of itself: its scene, and the runs whose samples it holds.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Picture, Shard};
use crate::io::{Channels, ImageError};

/// The name of the attribute that holds the [`Record`], as JSON.
pub(crate) const ATTRIBUTE: &str = "reweight";
pub(super) const FORMAT: u32 = 2;

/// A rendered file that cannot be resumed or merged.
#[derive(Debug, thiserror::Error)]
pub enum RenderFileError {
    /// It could not be read.
    #[error(transparent)]
    Unreadable(#[from] ImageError),
    /// It lacks the record or the state that a render leaves.
    #[error("{}: it holds no {missing}; give an EXR that `reweight render` wrote, without --channels rgb", path.display())]
    NotARender {
        /// The file.
        path: PathBuf,
        /// What it lacks.
        missing: &'static str,
    },
    /// A later release wrote it.
    #[error("{}: its format is version {format}, and this release reads up to {FORMAT}; upgrade reweight", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format version.
        format: u32,
    },
    /// It is a render of something else.
    #[error("{}: it was rendered with {difference}; {remedy}", path.display())]
    Mismatch {
        /// The file.
        path: PathBuf,
        /// What differs.
        difference: String,
        /// What to do.
        remedy: &'static str,
    },
    /// Two files hold some of the same samples.
    #[error("{} repeats samples of {} (seed {seed}, shard {shard}); give each shard once, and other renders another --seed", path.display(), earlier.display())]
    Repeated {
        /// The later file.
        path: PathBuf,
        /// The earlier one.
        earlier: PathBuf,
        /// Their seed.
        seed: u64,
        /// The later file's shard.
        shard: Shard,
    },
    /// There is nothing to merge.
    #[error("there are no samples to merge; give at least one rendered EXR")]
    Empty,
}

/// One run's samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Part {
    pub strategy: String,
    pub sampler: String,
    pub seed: u64,
    pub shard: Shard,
    /// The samples a pixel that its shards divide among them, if they do.
    pub divided: Option<u64>,
    /// Whether they divide them by [`Interleaving`](super::interleaving::Interleaving), and not into single runs.
    #[serde(default)]
    pub interleaved: bool,
    /// Whether its pixels were all to get the same number of samples.
    #[serde(default)]
    pub even: bool,
    /// The mean samples a pixel that it holds, and the time that they took. Format 1 has neither.
    pub spp: Option<f64>,
    pub seconds: Option<f64>,
    /// Whether it ended before its budget did.
    #[serde(default)]
    pub stopped: bool,
    /// The error that it was to reach, if that was its budget.
    pub error: Option<f64>,
}

impl Part {
    pub fn draws_like(&self, other: &Self) -> bool {
        (&self.strategy, &self.sampler) == (&other.strategy, &other.sampler)
    }
}

/// What a file is a render of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(super) format: u32,
    /// The scene's fingerprint, in hexadecimal.
    pub(super) scene: String,
    /// The same, but blind to settings that cannot change the radiance.
    pub(super) content: Option<String>,
    pub(super) exposure: f32,
    pub(super) parts: Vec<Part>,
}

impl Record {
    pub(super) fn read(path: &Path, file: &Channels) -> Result<Self, RenderFileError> {
        let lacking = || RenderFileError::NotARender { path: path.into(), missing: "record of a render" };
        let json: serde_json::Value =
            file.note(ATTRIBUTE).and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(lacking)?;
        if let Some(format) = json["format"].as_u64().filter(|&format| format > FORMAT.into()) {
            return Err(RenderFileError::Newer { path: path.into(), format: format as u32 });
        }
        let sound = |record: &Self| {
            !record.parts.is_empty()
                && record.parts.iter().all(|part| Shard::new(part.shard.index, part.shard.count).is_some())
        };
        Self::deserialize(json).ok().filter(sound).ok_or_else(lacking)
    }

    /// As [`Record::read`], in today's format. A lone run of format 1 shows by its samples whether it was stopped.
    pub(super) fn migrated(path: &Path, file: &Channels) -> Result<Self, RenderFileError> {
        let mut record = Self { format: FORMAT, ..Self::read(path, file)? };
        if let [part @ Part { spp: None, .. }] = &mut record.parts[..] {
            let spp = Picture::read_exr(path)?.spp();
            let due = part.divided.map_or(0, |whole| whole / u64::from(part.shard.count));
            (part.spp, part.stopped) = (Some(spp), spp < 0.98 * due as f64);
        }
        Ok(record)
    }

    /// The record of a file, where it is one of our renders.
    #[cfg(feature = "cli")]
    pub fn of(path: &Path) -> Option<Self> {
        Self::read(path, &Channels::open(path).ok()?).ok()
    }

    pub(super) fn is_same_scene(&self, other: &Self) -> bool {
        self.scene == other.scene || self.content.is_some() && self.content == other.content
    }

    /// The time that all its runs took, if it says.
    #[cfg(feature = "cli")]
    pub fn seconds(&self) -> Option<f64> {
        self.parts.iter().map(|part| part.seconds).sum()
    }

    /// Whether it holds the runs of `earlier`, each at least as far advanced.
    #[cfg(feature = "cli")]
    pub fn supersedes(&self, earlier: &Self) -> bool {
        let covers = |new: &Part, old: &Part| {
            let is_same_run =
                new.draws_like(old) && new.seed == old.seed && [old.shard, Shard::WHOLE].contains(&new.shard);
            is_same_run && old.spp.is_some() && new.spp >= old.spp
        };
        self.is_same_scene(earlier) && earlier.parts.iter().all(|old| self.parts.iter().any(|new| covers(new, old)))
    }

    /// ASCII, which is all that an attribute is sure to hold.
    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default().replace(|letter: char| !letter.is_ascii(), "?")
    }
}

/// The seeds whose samples a file holds, where it is one of ours and says so.
#[cfg(feature = "cli")]
pub(crate) fn seeds_of(path: &Path) -> Vec<u64> {
    Record::of(path).iter().flat_map(|record| &record.parts).map(|part| part.seed).collect()
}
