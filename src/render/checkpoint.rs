//! The EXR as a checkpoint: saving a render, and going on from one.

use std::path::Path;
use std::time::Duration;

use super::error_bars::develop;
use super::film::Pixel;
use super::record::{FORMAT, Part, Record, RenderFileError};
use super::{Budget, Contents, Picture, Progress, Renderer, Sampler, Shard, pilot, state};
use crate::io::{Channels, Packing, WriteError, Written};

/// What became of a saved render that was resumed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resumed {
    /// The render goes on from its samples.
    Continued,
    /// It has already spent the budget.
    Finished,
    /// The render begins again, which gives a better image for the same work.
    Outgrown {
        /// The samples a pixel of the file, which is the better of the two until the render has as many.
        spp: f64,
    },
}

impl Renderer {
    fn record(&self) -> Record {
        let Progress { spp, elapsed, .. } = self.progress();
        let spent = match self.budget {
            // It ends with the last pass that fits, and has then had its time.
            Budget::Time(limit) if self.finished => elapsed.max(limit),
            _ => elapsed,
        };
        let part = Part {
            strategy: self.settings.strategy.name().into(),
            sampler: self.settings.sampler.name().into(),
            seed: self.settings.seed,
            shard: self.shard,
            divided: if let Budget::Samples(spp) = self.budget { Some(spp) } else { None }
                .filter(|_| self.shard != Shard::WHOLE),
            interleaved: self.interleaving.is_some(),
            even: self.is_even(),
            spp: Some(spp),
            seconds: self.earlier_seconds.map(|earlier| earlier + spent.as_secs_f64()),
            stopped: !self.finished,
            error: if let Budget::Error(error) = self.budget { Some(error) } else { None },
        };
        let description = self.scene.description();
        Record {
            format: FORMAT,
            scene: format!("{:016x}", description.fingerprint),
            content: Some(format!("{:016x}", description.content)),
            exposure: description.exposure,
            parts: vec![part],
        }
    }

    /// Writes the picture so far with all that [`Renderer::resume`] and [`merge`](super::merge()) need, exactly.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), WriteError> {
        self.save_picture(path.as_ref(), &self.picture(), Contents::All)
    }

    /// Writes `picture`, which is this renderer's own. An unfinished render is written whole and without delay.
    pub fn save_picture(&self, path: &Path, picture: &Picture, contents: Contents) -> Result<(), WriteError> {
        self.write(path, picture, contents)?.commit()
    }

    pub(crate) fn write(&self, path: &Path, picture: &Picture, contents: Contents) -> Result<Written, WriteError> {
        let (contents, packing) =
            if self.finished { (contents, Packing::Small) } else { (Contents::All, Packing::Quick) };
        state::write(path, picture, Some(&self.pixels), &self.record(), contents, packing)
    }

    /// Takes up a saved render of the same scene and settings. Call it before the first step.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<Resumed, RenderFileError> {
        let path = path.as_ref();
        let file = Channels::open(path)?;
        let record = Record::migrated(path, &file)?;
        // A render that began with Sobol points, as all of format 1 did by default, goes on with them.
        if self.settings.sampler == Sampler::default() && record.parts[0].sampler == Sampler::Sobol.name() {
            self.settings.sampler = Sampler::Sobol;
        }
        if let Some(difference) = self.difference(&record, file.size) {
            let remedy = "resume with the same scene and settings, or write to another file";
            return Err(RenderFileError::Mismatch { path: path.into(), difference, remedy });
        }
        let (saved, pixels) = (&record.parts[0], state::read(path, file)?);
        let spp = saved.spp.unwrap_or_default();
        if self.outgrows(saved, &pixels) {
            return Ok(Resumed::Outgrown { spp });
        }
        self.interleaving = self.interleaving.filter(|_| saved.interleaved);
        self.restore(pixels, saved.even);
        self.earlier_seconds = saved.seconds;
        self.finished = match &mut self.budget {
            Budget::Samples(_) if saved.divided.is_some() => !saved.stopped,
            Budget::Samples(wanted) => !saved.stopped && spp >= *wanted as f64,
            Budget::Error(wanted) => !saved.stopped && saved.error.is_some_and(|reached| reached <= *wanted),
            Budget::Time(_) if self.shard == Shard::WHOLE => false,
            Budget::Time(limit) => {
                let spent = saved.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                *limit = limit.saturating_sub(spent.unwrap_or_default());
                *limit < Duration::from_millis(1)
            }
        };
        Ok(if self.finished { Resumed::Finished } else { Resumed::Continued })
    }

    fn difference(&self, saved: &Record, size: [usize; 2]) -> Option<String> {
        let ours = self.record();
        let (theirs, part) = (&saved.parts[0], &ours.parts[0]);
        let differences = [
            (size != self.scene.size().map(|side| side as usize), format!("--size {}x{}", size[0], size[1])),
            (!saved.is_same_scene(&ours), "another scene, or this scene before it changed".into()),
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
        differences.into_iter().find_map(|(differs, difference)| differs.then_some(difference))
    }

    /// A short render has learned little, and its samples would stay the noisiest of a long one. Beginning again costs
    /// no more than the pilot that a resumed render traces beside its image.
    fn outgrows(&self, saved: &Part, pixels: &[Pixel]) -> bool {
        let spp = saved.spp.unwrap_or(f64::INFINITY);
        let growth = || match self.budget {
            Budget::Samples(wanted) => wanted as f64 / spp,
            Budget::Time(limit) => saved.seconds.map_or(1.0, |seconds| limit.as_secs_f64() / seconds),
            Budget::Error(error) => {
                develop(pixels, self.scene.size(), self.settings.sampler).rel_mse() / self.squared_target(error)
            }
        };
        self.settings.strategy.learns() && !saved.stopped && saved.divided.is_none() && pilot::outlasts(spp, growth)
    }
}
