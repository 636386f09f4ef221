//! The channels of a rendered EXR: the picture, and the state from which it can go on.
//!
//! The whole state is three times as large as the picture. The compact one keeps the mean and the count exactly, and
//! of the blocks only their pattern, to three bits each, and their scatter. Those are all that error bars need.

use std::path::Path;

use glam::DVec3;

use super::film::{BLOCKS, Pixel};
use super::record::{ATTRIBUTE, Record};
use super::{Picture, PixelEstimate, RenderFileError};
use crate::io::{Channels, Packing, WriteError, Written, require_memory, write_packed_channels};

/// Counts are stored as two digits in this base, each of which an `f32` holds exactly.
const BASE: u64 = 1 << 24;
const COMPACT_CHANNELS: usize = 14;
/// A picture keeps its whole state, and so resumes exactly, while that takes 4 MB or less.
const FEW_PIXELS: usize = 24_000;
const PATTERN_BITS: usize = 3;
/// The middle of a block's levels, which run from 0 to twice this.
const MIDDLE: f64 = ((1 << PATTERN_BITS) - 1) as f64 / 2.0;

/// What a rendered EXR holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Contents {
    /// The image alone, which can be neither resumed nor merged
    Rgb,
    /// Also its statistics, and enough to resume and merge; a large file holds its statistics to 0.4%
    #[default]
    Compact,
    /// Every statistic and the whole state, in full precision
    All,
}

fn whole_names() -> Vec<String> {
    let named =
        ["m2.R", "m2.G", "m2.B", "m2.Y", "count.low", "count.high", "first.low", "first.high"].map(String::from);
    let blocks = (0..BLOCKS).flat_map(|block| ["R", "G", "B"].map(|color| format!("block{block}.{color}")));
    named.into_iter().chain(blocks).map(|name| format!("state.{name}")).collect()
}

fn compact_names() -> Vec<String> {
    ["spread", "scatter", "pattern"].map(|name| format!("state.{name}")).into()
}

fn has_all(file: &Channels, names: &[String]) -> bool {
    names.iter().all(|name| file.names.contains(name))
}

pub(super) fn has_state(file: &Channels) -> bool {
    has_all(file, &whole_names()) || has_all(file, &compact_names())
}

pub(super) fn has_statistics(file: &Channels) -> bool {
    has_all(file, &Picture::channel_names())
}

/// Writes the picture, with the state of its `pixels` if there are any.
pub(super) fn write(
    path: &Path,
    picture: &Picture,
    pixels: Option<&[Pixel]>,
    record: &Record,
    contents: Contents,
    packing: Packing,
) -> Result<Written, WriteError> {
    // Shards must join exactly, and `samples` must hold the count.
    let is_compact = contents == Contents::Compact
        && picture.pixels.len() > FEW_PIXELS
        && pixels.is_none_or(|pixels| {
            record.parts.iter().all(|part| part.divided.is_none())
                && pixels.iter().all(|pixel| pixel.skipped == 0 && pixel.count <= BASE)
        });
    let mut names = Picture::channel_names();
    match contents {
        Contents::Rgb => names.truncate(3),
        _ if pixels.is_none() => {}
        _ => names.extend(if is_compact { compact_names() } else { whole_names() }),
    }
    let note = Some((ATTRIBUTE, &*record.to_json()));
    write_packed_channels(path, [picture.width, picture.height], &names, note, packing, |index, values| {
        let mut estimate = picture.pixels[index];
        let pixel = pixels.and_then(|pixels| pixels.get(index)).copied().unwrap_or_default();
        let mut fill = |parts: &[&[f32]]| {
            values.iter_mut().zip(parts.iter().copied().flatten()).for_each(|(place, value)| *place = *value);
        };
        if is_compact {
            (estimate.variance, estimate.ci95) = (estimate.variance.map(rounded), estimate.ci95.map(rounded));
            estimate.ess = rounded(estimate.ess).min(estimate.samples);
            fill(&[&estimate.values(), &compact(&pixel, &estimate)]);
        } else {
            let Pixel { skipped, count, m2, blocks, .. } = pixel;
            let counts = [count % BASE, count / BASE, skipped % BASE, skipped / BASE].map(|digit| digit as f32);
            fill(&[&estimate.values(), &m2, &counts, blocks.as_flattened()]);
        }
    })
}

pub(super) fn read(path: &Path, file: Channels) -> Result<Vec<Pixel>, RenderFileError> {
    if !has_state(&file) {
        return Err(RenderFileError::NotARender { path: path.into(), missing: "state to go on from" });
    }
    let area = file.size[0] * file.size[1];
    require_memory(area * (size_of::<Pixel>() + size_of::<[f32; COMPACT_CHANNELS]>()))
        .map_err(|cause| file.error(cause))?;
    if !has_all(&file, &whole_names()) {
        let mut values = vec![[0.0; COMPACT_CHANNELS]; area];
        let names = [Picture::channel_names(), compact_names()].concat();
        file.read(&names, |index, channel, value| values[index][channel] = value)?;
        return Ok(values.iter().map(expand).collect());
    }
    let mut pixels = vec![Pixel::default(); area];
    file.read(&[&Picture::channel_names()[..3], &whole_names()].concat(), |index, channel, value| {
        let Pixel { skipped, count, mean, m2, blocks } = &mut pixels[index];
        let digit = |high: bool| if high { u64::from(value as u32) * BASE } else { (value as u64).min(BASE) };
        match channel {
            0..3 => mean[channel] = value.into(),
            3..7 => m2[channel - 3] = value,
            7..9 => *count += digit(channel == 8),
            9..11 => *skipped += digit(channel == 10),
            _ => blocks.as_flattened_mut()[channel - 11] = value,
        }
    })?;
    Ok(pixels)
}

/// To eight significant bits, which leaves half of the bytes zero. An error bar is itself uncertain by a quarter.
fn rounded(value: f32) -> f32 {
    let rounded = f32::from_bits(value.to_bits().wrapping_add(0x8000) & 0xffff_0000);
    if rounded.is_finite() && value.is_finite() { rounded } else { value }
}

/// The roots of the blocks' lengths.
fn roots(pixel: &Pixel) -> [f64; BLOCKS] {
    let size = pixel.block_size();
    std::array::from_fn(|block| (pixel.count.saturating_sub(block as u64 * size).min(size) as f64).sqrt())
}

/// The colours share the pattern of the noisiest, and the sums of squares of their samples and of their blocks are
/// the same multiples of their variance.
fn compact(pixel: &Pixel, estimate: &PixelEstimate) -> [f32; 3] {
    let (roots, mean) = (roots(pixel), DVec3::from(pixel.mean));
    let deviations: [DVec3; BLOCKS] = std::array::from_fn(|block| {
        DVec3::from(pixel.blocks[block].map(f64::from)) / roots[block].max(1.0) - mean * roots[block]
    });
    let squares: DVec3 = deviations.iter().map(|gap| gap * gap).sum();
    let gaps = deviations.map(|gap| gap[squares.max_position()]);
    let step = gaps.iter().fold(f64::MIN_POSITIVE, |most, gap| gap.abs().max(most)) / MIDDLE;
    let pattern = gaps.iter().fold(0, |bits, gap| bits << PATTERN_BITS | (gap / step + MIDDLE).round() as u32);
    let variance = f64::from(estimate.variance.iter().sum::<f32>());
    let multiple = |squares: f64| if variance > 0.0 { rounded((squares / variance) as f32) } else { 0.0 };
    [multiple(pixel.moments().m2[..3].iter().sum()), multiple(squares.element_sum()), pattern as f32]
}

fn expand(values: &[f32; COMPACT_CHANNELS]) -> Pixel {
    let [r, g, b, vr, vg, vb, _, _, _, ess, samples, spread, scatter, pattern] = values.map(f64::from);
    let mut pixel = Pixel { count: (samples as u64).min(BASE), mean: [r, g, b], ..Pixel::default() };
    let m2y = if ess > 0.0 { (samples / ess - 1.0).max(0.0) * samples * pixel.moments().mean[3].powi(2) } else { 0.0 };
    pixel.m2 = [spread * vr, spread * vg, spread * vb, m2y].map(|m2| m2 as f32);

    let roots = roots(&pixel);
    let level = |block| pattern as u32 >> (PATTERN_BITS * (BLOCKS - 1 - block)) & ((1 << PATTERN_BITS) - 1);
    let gaps: [f64; BLOCKS] = std::array::from_fn(|block| (f64::from(level(block)) - MIDDLE) * roots[block].min(1.0));
    // Rounding has moved the blocks' total, and their sum of squares. Both are known.
    let drift = gaps.iter().zip(roots).map(|(gap, root)| gap * root).sum::<f64>() / samples.max(1.0);
    let gaps: [f64; BLOCKS] = std::array::from_fn(|block| gaps[block] - drift * roots[block]);
    let squares = gaps.iter().map(|gap| gap * gap).sum::<f64>().max(0.01);
    let scale = (DVec3::new(vr, vg, vb) * scatter / squares).map(f64::sqrt);
    pixel.blocks = std::array::from_fn(|block| {
        ((DVec3::new(r, g, b) * roots[block] + scale * gaps[block]) * roots[block]).as_vec3().into()
    });
    pixel
}
