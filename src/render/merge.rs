//! Pools renders of one scene.
//!
//! Shards of a sample budget join into the very sequences of the unsharded render. Any other set is pooled as
//! independent estimates.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::error_bars::develop;
use super::film::Pixel;
use super::pooling::pool;
use super::record::{Part, Record};
use super::{Contents, Picture, RenderFileError, Shard, Strategy, state};
use crate::io::{Channels, Packing, WriteError};

/// A run that was stopped before the end of its budget.
#[derive(Clone, Debug, Serialize)]
pub struct Unfinished {
    /// The file that holds it.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// Which shard it is.
    pub shard: Shard,
    /// The samples a pixel that it has.
    pub spp: f64,
    /// Those that it was to have, if it is a shard of a sample budget.
    pub due: Option<f64>,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Several renders as one.
pub struct Merged {
    /// The pooled picture.
    pub picture: Picture,
    /// The shards that belong with those given and were not among them.
    pub missing: Vec<Shard>,
    /// The runs among them that were stopped early.
    pub unfinished: Vec<Unfinished>,
    record: Record,
    /// The joined sequences, from which the render can go on.
    pixels: Option<Vec<Pixel>>,
}

impl Merged {
    /// The scene's exposure, in stops.
    pub fn exposure(&self) -> f32 {
        self.record.exposure
    }

    /// Writes an EXR that can be merged again.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), WriteError> {
        self.save_with(path.as_ref(), Contents::All)
    }

    /// Writes an EXR with these contents.
    pub fn save_with(&self, path: &Path, contents: Contents) -> Result<(), WriteError> {
        state::write(path, &self.picture, self.pixels.as_deref(), &self.record, contents, Packing::Small)?.commit()
    }
}

struct Input<'a> {
    path: &'a Path,
    record: Record,
    size: [usize; 2],
    has_state: bool,
}

/// Pools EXR files that [`Renderer::save`](super::Renderer::save) wrote. Their order does not matter.
pub fn merge(paths: &[impl AsRef<Path>]) -> Result<Merged, RenderFileError> {
    let mut inputs = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let file = Channels::open(path)?;
        let record = Record::migrated(path, &file)?;
        if !state::has_statistics(&file) {
            return Err(RenderFileError::NotARender { path: path.into(), missing: "statistics to merge by" });
        }
        inputs.push(Input { path, record, size: file.size, has_state: state::has_state(&file) });
    }
    let first = inputs.first().ok_or(RenderFileError::Empty)?;
    if let Some(other) =
        inputs.iter().find(|other| other.size != first.size || !other.record.is_same_scene(&first.record))
    {
        let difference = format!("another scene, size or depth than {}", first.path.display());
        return Err(RenderFileError::Mismatch {
            path: other.path.into(),
            difference,
            remedy: "merge renders of one scene",
        });
    }
    let missing = missing_shards(&inputs)?;
    inputs.sort_by_key(|input| (input.record.parts[0].seed, input.record.parts[0].shard.index));
    let unfinished = parts(&inputs).filter(|(_, part)| part.stopped).map(|(path, part)| Unfinished {
        file: path.into(),
        shard: part.shard,
        spp: part.spp.unwrap_or_default(),
        due: part.divided.map(|spp| spp as f64 / f64::from(part.shard.count)),
    });
    let unfinished: Vec<_> = unfinished.collect();
    let mut record =
        Record { parts: parts(&inputs).map(|(_, part)| part.clone()).collect(), ..inputs[0].record.clone() };
    let lead = record.parts[0].clone();
    let divides_alike = |part: &Part| {
        part.divided.is_some()
            && part.draws_like(&lead)
            && (part.seed, part.interleaved) == (lead.seed, lead.interleaved)
    };
    if inputs.iter().all(|input| input.has_state)
        && (inputs.len() == 1 || record.parts.iter().all(divides_alike))
        && let Ok(sampler) = lead.sampler.parse()
        && let Some(pixels) = join(&inputs)?
    {
        let picture = develop(&pixels, inputs[0].size.map(|side| side as u32), sampler);
        if missing.is_empty() && unfinished.is_empty() {
            let seconds = record.parts.iter().map(|part| part.seconds).sum();
            let spp = Some(picture.spp());
            record.parts = vec![Part { shard: Shard::WHOLE, divided: None, interleaved: false, spp, seconds, ..lead }];
        }
        return Ok(Merged { picture, missing, unfinished, record, pixels: Some(pixels) });
    }
    let mut picture =
        pool(&inputs.iter().map(|input| input.path).collect::<Vec<_>>(), are_equally_good(&record.parts))?;
    if inputs.len() > 1 && shares_samples(&inputs) {
        // No sample is held more than twice, so this is the most that the variance can be.
        for pixel in &mut picture.pixels {
            (pixel.variance, pixel.ci95) = (pixel.variance.map(|v| 2.0 * v), pixel.ci95.map(|h| 2f32.sqrt() * h));
        }
    }
    Ok(Merged { picture, missing, unfinished, record, pixels: None })
}

fn parts<'a>(inputs: &'a [Input]) -> impl Iterator<Item = (&'a Path, &'a Part)> {
    inputs.iter().flat_map(|input| input.record.parts.iter().map(|part| (input.path, part)))
}

/// A strategy that learns draws better paths the longer it runs. The shards of one render are equally long.
fn are_equally_good(parts: &[Part]) -> bool {
    let learns = Strategy::BUILT_IN.iter().any(|known| known.learns() && parts[0].strategy.starts_with(known.name()));
    let is_as_long = |part: &Part| {
        part.seed == parts[0].seed || part.spp.zip(parts[0].spp).is_none_or(|(a, b)| a.max(b) <= 2.0 * a.min(b))
    };
    parts.iter().all(|part| part.draws_like(&parts[0]) && (!learns || is_as_long(part)))
}

/// Whether shards of one render divide it in both ways, as those of format 1 and later ones may.
fn shares_samples(inputs: &[Input]) -> bool {
    let mut ways = HashMap::new();
    parts(inputs).any(|(_, part)| *ways.entry(part.seed).or_insert(part.interleaved) != part.interleaved)
}

/// Also refuses samples that are given twice. One seed's renders overlap unless they are shards of one division.
fn missing_shards(inputs: &[Input]) -> Result<Vec<Shard>, RenderFileError> {
    let mut seeds = BTreeMap::new();
    for (path, part) in parts(inputs) {
        let (lead_path, lead, seen) = seeds.entry(part.seed).or_insert_with(|| (path, part, HashMap::new()));
        let other_division = (lead.shard.count, lead.divided) != (part.shard.count, part.divided);
        if let Some(earlier) = seen.insert(part.shard.index, path).or(other_division.then_some(*lead_path)) {
            return Err(RenderFileError::Repeated {
                path: path.into(),
                earlier: earlier.into(),
                seed: part.seed,
                shard: part.shard,
            });
        }
    }
    let absent = seeds.values().flat_map(|(_, lead, seen)| {
        (0..lead.shard.count).filter(|index| !seen.contains_key(index)).map(|index| Shard { index, ..lead.shard })
    });
    Ok(absent.collect())
}

/// The shards' samples together, unless they overlap.
fn join(inputs: &[Input]) -> Result<Option<Vec<Pixel>>, RenderFileError> {
    let read = |input: &Input| state::read(input.path, Channels::open(input.path)?);
    let mut joined = read(&inputs[0])?;
    for input in &inputs[1..] {
        for (pixel, next) in joined.iter_mut().zip(read(input)?) {
            if pixel.count + next.count > pixel.end().max(next.end()) {
                return Ok(None);
            }
            pixel.merge(next);
        }
    }
    Ok(Some(joined))
}
