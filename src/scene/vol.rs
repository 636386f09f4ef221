//! Mitsuba's `.vol` grids: a header of 48 bytes, then the values, all little-endian.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::error::Result;
use super::files;
use crate::medium::Voxels;

const HEADER: usize = 48;
const MOST_VALUES: u64 = (1 << 31) - 1;

#[derive(Clone)]
pub(super) struct VolFile {
    pub(super) voxels: Arc<Voxels>,
    /// Two corners of the box that the file gives for itself.
    pub(super) corners: [DVec3; 2],
}

/// From the unit cube to a box.
pub(super) fn to_box([low, high]: [DVec3; 2]) -> DAffine3 {
    DAffine3::from_translation(low) * DAffine3::from_scale(high - low)
}

/// The grid, and the hash of its file.
pub(super) fn read(path: &Path) -> Result<(VolFile, u64)> {
    files::stream(path, parse)
}

fn parse(source: &mut dyn Read, most_bytes: u64) -> Result<VolFile, String> {
    let mut header = [0; HEADER];
    if source.read_exact(&mut header).is_err() || !header.starts_with(b"VOL\x03") {
        return Err("it lacks the header of a .vol grid of version 3; convert it to one".into());
    }
    let words: Vec<u32> = header.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (size @ [x, y, z], channels) = ([words[2], words[3], words[4]], words[5]);
    let width = match words[1] {
        1 => 4,
        3 => 1,
        other => return Err(format!("its values have the encoding {other}; save them as float32 or uint8")),
    };
    if ![1, 3].contains(&channels) {
        return Err(format!("it has {channels} channels; save 1, or 3 for colours"));
    }
    let count = size.iter().fold(u64::from(channels), |count, &side| count.saturating_mul(side.into()));
    let declared = format!("it declares {x} x {y} x {z} voxels");
    if !(1..=MOST_VALUES).contains(&count) {
        return Err(format!("{declared}, and a grid has from 1 to {MOST_VALUES} values; save it again, or smaller"));
    }
    let short = || format!("{declared} but is cut short; copy or save it again");
    if count * width + HEADER as u64 > most_bytes {
        return Err(short());
    }
    // A compressed file's length says little, so memory is taken only as the values come.
    let (mut values, mut block) = (Vec::new(), vec![0; 1 << 16]);
    while let left @ 1.. = count - values.len() as u64 {
        let block = &mut block[..(left * width).min(1 << 16) as usize];
        source.read_exact(block).map_err(|_| short())?;
        values
            .try_reserve(block.len())
            .map_err(|_| format!("{declared}, which do not fit in memory; make it smaller"))?;
        match width {
            1 => values.extend(block.iter().map(|&byte| f32::from(byte) / 255.0)),
            _ => values.extend(block.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word))),
        }
    }
    let corners = [6, 9].map(|first| DVec3::from([0, 1, 2].map(|axis| f32::from_bits(words[first + axis]).into())));
    Ok(VolFile { voxels: Arc::new(Voxels::new(size, values).map_err(|error| error.to_string())?), corners })
}
