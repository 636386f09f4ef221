//! Pools renders of one scene.
//!
//! Consecutive shards of a sample budget join into the very sequences of the unsharded render. Any other set is averaged
//! as independent estimates, each pixel by its number of paths, which was fixed before they were drawn.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::checkpoint::{self, ATTRIBUTE, Part, Record, has_state, read_state};
use super::error_bars::develop;
use super::film::Pixel;
use super::{Picture, PixelEstimate, RenderFileError, Shard};
use crate::bsdf::luminance;
use crate::io::{Channels, WriteError};
use crate::mc::kish_ess;

/// Several renders as one.
pub struct Merged {
    /// The pooled picture.
    pub picture: Picture,
    /// The shards that belong with those given and were not among them.
    pub missing: Vec<Shard>,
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
        match &self.pixels {
            Some(pixels) => checkpoint::write(path.as_ref(), &self.picture, pixels, &self.record),
            None => self.picture.write_noted(path.as_ref(), Some((ATTRIBUTE, &self.record.to_json()))),
        }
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
        inputs.push(Input { path, record: Record::read(path, &file)?, size: file.size, has_state: has_state(&file) });
    }
    let first = inputs.first().ok_or(RenderFileError::Empty)?;
    if let Some(other) =
        inputs.iter().find(|other| (other.size, &other.record.scene) != (first.size, &first.record.scene))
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
    let mut record = inputs[0].record.clone();
    let lead = record.parts[0].clone();
    let alike = |input: &Input| input.has_state && Part { shard: lead.shard, ..input.record.parts[0].clone() } == lead;
    record.parts = inputs.iter().flat_map(|input| input.record.parts.iter().cloned()).collect();
    if inputs.iter().all(alike)
        && let Ok(sampler) = lead.sampler.parse()
        && let Some(pixels) = join(&inputs)?
    {
        if missing.is_empty() {
            record.parts = vec![Part { shard: Shard::WHOLE, divided: None, ..lead }];
        }
        let picture = develop(&pixels, inputs[0].size.map(|side| side as u32), sampler);
        return Ok(Merged { picture, missing, record, pixels: Some(pixels) });
    }
    let mut picture = Picture::read_exr(inputs[0].path)?;
    for input in &inputs[1..] {
        picture
            .pixels
            .iter_mut()
            .zip(Picture::read_exr(input.path)?.pixels)
            .for_each(|(sum, more)| *sum = pool(sum, &more));
    }
    Ok(Merged { picture, missing, record, pixels: None })
}

/// Also refuses samples that are given twice. One seed's renders overlap unless they are shards of one division.
fn missing_shards(inputs: &[Input]) -> Result<Vec<Shard>, RenderFileError> {
    let mut seeds = BTreeMap::new();
    for (path, part) in inputs.iter().flat_map(|input| input.record.parts.iter().map(|part| (input.path, part))) {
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

/// The shards end to end, unless a pixel has a gap, as a missing or unfinished shard leaves.
fn join(inputs: &[Input]) -> Result<Option<Vec<Pixel>>, RenderFileError> {
    let mut joined = read_state(inputs[0].path, Channels::open(inputs[0].path)?)?;
    for input in &inputs[1..] {
        for (pixel, next) in joined.iter_mut().zip(read_state(input.path, Channels::open(input.path)?)?) {
            if next.first != pixel.end() {
                return Ok(None);
            }
            pixel.merge(next);
        }
    }
    Ok(Some(joined))
}

fn pool(a: &PixelEstimate, b: &PixelEstimate) -> PixelEstimate {
    let samples = a.samples + b.samples;
    let [first, second] = [a, b].map(|pixel| pixel.samples / samples.max(1.0));
    let [(sum_a, squares_a), (sum_b, squares_b)] = [a, b].map(|pixel| {
        let sum = f64::from(luminance(pixel.mean.into())) * f64::from(pixel.samples);
        (sum, if pixel.ess > 0.0 { sum * sum / f64::from(pixel.ess) } else { 0.0 })
    });
    PixelEstimate {
        mean: [0, 1, 2].map(|c| first * a.mean[c] + second * b.mean[c]),
        variance: [0, 1, 2].map(|c| first * first * a.variance[c] + second * second * b.variance[c]),
        // Each part keeps its own t quantile, which errs on the wide side.
        ci95: [0, 1, 2].map(|c| (first * a.ci95[c]).hypot(second * b.ci95[c])),
        ess: kish_ess(sum_a + sum_b, squares_a + squares_b) as f32,
        samples,
    }
}
