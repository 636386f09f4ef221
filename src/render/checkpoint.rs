//! The EXR as a checkpoint: the picture, the state behind it, and a record of what was rendered.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::film::{BLOCKS, Pixel};
use super::{Budget, Picture, Renderer, Shard};

use crate::io::{Channels, ImageError, WriteError, write_channels};

/// The name of the attribute that holds the [`Record`], as JSON.
pub(crate) const ATTRIBUTE: &str = "reweight";
const FORMAT: u32 = 1;
/// Counts are stored as two digits in this base, each of which an `f32` holds exactly.
const BASE: u64 = 1 << 24;

/// A rendered file that cannot be resumed or merged.
#[derive(Debug, thiserror::Error)]
pub enum RenderFileError {
    /// It could not be read.
    #[error(transparent)]
    Unreadable(#[from] ImageError),
    /// It lacks the record or the state that a render leaves.
    #[error("{}: it holds no {missing}; give an EXR that `reweight render` wrote", path.display())]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Part {
    pub strategy: String,
    pub sampler: String,
    pub seed: u64,
    pub shard: Shard,
    /// The samples a pixel that its shards divide among them, if they do.
    pub divided: Option<u64>,
}

/// What a file is a render of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    /// The scene's fingerprint, in hexadecimal.
    pub scene: String,
    pub exposure: f32,
    pub parts: Vec<Part>,
}

impl Record {
    pub fn read(path: &Path, file: &Channels) -> Result<Self, RenderFileError> {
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

    /// ASCII, which is all that an attribute is sure to hold.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default().replace(|letter: char| !letter.is_ascii(), "?")
    }
}

/// The seeds whose samples a file holds, where it is one of ours and says so.
#[cfg(feature = "cli")]
pub(crate) fn seeds_of(path: &Path) -> Vec<u64> {
    let record = Channels::open(path).ok().and_then(|file| Record::read(path, &file).ok());
    record.iter().flat_map(|record| &record.parts).map(|part| part.seed).collect()
}

fn state_names() -> Vec<String> {
    let named =
        ["m2.R", "m2.G", "m2.B", "m2.Y", "count.low", "count.high", "first.low", "first.high"].map(String::from);
    let blocks = (0..BLOCKS).flat_map(|block| ["R", "G", "B"].map(|color| format!("block{block}.{color}")));
    named.into_iter().chain(blocks).map(|name| format!("state.{name}")).collect()
}

pub(super) fn has_state(file: &Channels) -> bool {
    state_names().iter().all(|name| file.names.contains(name))
}

pub(super) fn write(path: &Path, picture: &Picture, pixels: &[Pixel], record: &Record) -> Result<(), WriteError> {
    let names = [Picture::channel_names(), state_names()].concat();
    write_channels(
        path,
        [picture.width, picture.height],
        &names,
        Some((ATTRIBUTE, &record.to_json())),
        |index, values| {
            let Pixel { first, count, m2, blocks, .. } = pixels.get(index).copied().unwrap_or_default();
            let counts = [count % BASE, count / BASE, first % BASE, first / BASE].map(|digit| digit as f32);
            let parts = [&picture.pixels[index].values()[..], &m2, &counts, blocks.as_flattened()];
            values.iter_mut().zip(parts.into_iter().flatten()).for_each(|(place, value)| *place = *value);
        },
    )
}

pub(super) fn read_state(path: &Path, file: Channels) -> Result<Vec<Pixel>, RenderFileError> {
    if !has_state(&file) {
        return Err(RenderFileError::NotARender { path: path.into(), missing: "state to go on from" });
    }
    let mut pixels = vec![Pixel::default(); file.size[0] * file.size[1]];
    file.read(&[&Picture::channel_names()[..3], &state_names()].concat(), |index, channel, value| {
        let Pixel { first, count, mean, m2, blocks } = &mut pixels[index];
        let digit = |high: bool| if high { u64::from(value as u32) * BASE } else { (value as u64).min(BASE) };
        match channel {
            0..3 => mean[channel] = value.into(),
            3..7 => m2[channel - 3] = value,
            7..9 => *count += digit(channel == 8),
            9..11 => *first += digit(channel == 10),
            _ => blocks.as_flattened_mut()[channel - 11] = value,
        }
    })?;
    Ok(pixels)
}

impl Renderer {
    fn record(&self) -> Record {
        let divided = match self.budget {
            Budget::Samples(spp) if self.shard != Shard::WHOLE => Some(spp),
            _ => None,
        };
        let (strategy, sampler) = (self.settings.strategy.name().into(), self.settings.sampler.name().into());
        let part = Part { strategy, sampler, seed: self.settings.seed, shard: self.shard, divided };
        let description = self.scene.description();
        Record {
            format: FORMAT,
            scene: format!("{:016x}", description.fingerprint),
            exposure: description.exposure,
            parts: vec![part],
        }
    }

    /// Writes the picture so far with all that [`Renderer::resume`] and [`merge`](super::merge()) need.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), WriteError> {
        self.save_picture(path.as_ref(), &self.picture())
    }

    /// As [`Renderer::save`], for a caller that already holds the picture.
    pub(crate) fn save_picture(&self, path: &Path, picture: &Picture) -> Result<(), WriteError> {
        write(path, picture, &self.pixels, &self.record())
    }

    /// Takes up the samples of a saved render of the same scene and settings. Call it before the first step.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<(), RenderFileError> {
        let path = path.as_ref();
        let file = Channels::open(path)?;
        let (saved, ours) = (Record::read(path, &file)?, self.record());
        let (theirs, part) = (&saved.parts[0], &ours.parts[0]);
        let differences = [
            (
                file.size != self.scene.size().map(|side| side as usize),
                format!("--size {}x{}", file.size[0], file.size[1]),
            ),
            (saved.scene != ours.scene, "another scene, or this scene before it changed".into()),
            (saved.parts.len() > 1, "several seeds, or some of its shards, and then merged".into()),
            (theirs.strategy != part.strategy, format!("--strategy {}", theirs.strategy)),
            (theirs.sampler != part.sampler, format!("--sampler {}", theirs.sampler)),
            (theirs.seed != part.seed, format!("--seed {}", theirs.seed)),
            (theirs.shard != part.shard, format!("--shard {}", theirs.shard)),
            (
                theirs.divided != part.divided,
                theirs.divided.map_or("--time or --error".into(), |spp| format!("--spp {spp}")),
            ),
        ];
        if let Some((_, difference)) = differences.into_iter().find(|(differs, _)| *differs) {
            let remedy = "resume with the same scene and settings, or write to another file";
            return Err(RenderFileError::Mismatch { path: path.into(), difference, remedy });
        }
        self.restore(read_state(path, file)?);
        Ok(())
    }
}
