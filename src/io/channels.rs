//! EXR files of many named channels, streamed a few lines at a time so that no second copy of an image is held.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use exr::block::reader::{ChunksReader, Reader};
use exr::block::writer::ChunksWriter;
use exr::block::{BlockIndex, UncompressedBlock};
use exr::meta::attribute::{AttributeValue, ChannelDescription, LineOrder, SampleType, Text};
use exr::meta::header::Header;
use exr::meta::{BlockDescription, MetaData};
use exr::prelude::{Compression, f16};
use rayon::prelude::*;

use super::atomic::{Written, write_beside};
use super::{ImageError, WriteError};

/// The most pixels of a render: 16,384 by 8,192.
pub(crate) const MAX_PIXELS: usize = 1 << 27;

const SOFTWARE: &str = "reweight";

/// What matters more in a file that is not small anyway. Neither loses anything.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Packing {
    Quick,
    Small,
}

/// Packing takes longer than many a render, so files with fewer values than this, 24 MB, go without.
const FEW_VALUES: usize = 6 << 20;

/// Writes 32-bit channels. `fill` gives a pixel's values in the order of `names`. Names and the note are ASCII.
pub(crate) fn write_channels(
    path: &Path,
    size: [usize; 2],
    names: &[String],
    note: Option<(&str, &str)>,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<(), WriteError> {
    write_packed_channels(path, size, names, note, Packing::Small, fill)?.commit()
}

pub(crate) fn write_packed_channels(
    path: &Path,
    [width, height]: [usize; 2],
    names: &[String],
    note: Option<(&str, &str)>,
    packing: Packing,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<Written, WriteError> {
    // The format lists channels alphabetically.
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&channel| &names[channel]);
    let channels =
        order.iter().map(|&channel| ChannelDescription::new(names[channel].as_str(), SampleType::F32, false));
    // Of the lossless methods only PIZ keeps the halves of a float apart, and so gains from a rounded one.
    let is_packed = packing == Packing::Small && width * height * names.len() > FEW_VALUES;
    let mut header = Header::new(Text::from("image"), (width, height), channels.collect()).with_encoding(
        if is_packed { Compression::PIZ } else { Compression::Uncompressed },
        BlockDescription::ScanLines,
        LineOrder::Increasing,
    );
    header.own_attributes.layer_name = None;
    header.own_attributes.software_name = Some(Text::from(SOFTWARE));
    header
        .own_attributes
        .other
        .extend(note.map(|(key, text)| (Text::from(key), AttributeValue::Text(Text::from(text)))));
    let encode = |index: BlockIndex, meta: &MetaData| {
        let mut row = vec![0.0; width * names.len()];
        let mut data = Vec::with_capacity(size_of_val(&row[..]) * index.pixel_size.y());
        for y in (index.pixel_position.y()..).take(index.pixel_size.y()) {
            (y * width..).zip(row.chunks_mut(names.len())).for_each(|(pixel, values)| fill(pixel, values));
            for &channel in &order {
                data.extend(row[channel..].iter().step_by(names.len()).flat_map(|value| value.to_ne_bytes()));
            }
        }
        UncompressedBlock { index, data }.compress_to_chunk(&meta.headers)
    };
    write_beside(path, |file| {
        let written = exr::block::write(file, [header].into_iter().collect(), true, |meta, writer| {
            let blocks: Vec<_> = meta.enumerate_ordered_header_block_indices().collect();
            for batch in blocks.chunks(rayon::current_num_threads() * if is_packed { 1 } else { 16 }) {
                let chunks: Vec<_> = batch.par_iter().map(|&(place, block)| (place, encode(block, &meta))).collect();
                chunks.into_iter().try_for_each(|(place, chunk)| writer.write_chunk(place, chunk?))?;
            }
            Ok(())
        });
        written.map_err(|error| match error {
            exr::error::Error::Io(cause) => cause,
            other => io::Error::other(other),
        })
    })
}

/// An open EXR file, of which the first part is read.
pub(crate) struct Channels<'a> {
    path: &'a Path,
    reader: Reader<BufReader<File>>,
    pub size: [usize; 2],
    pub names: Vec<String>,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> ImageError {
    ImageError { path: path.into(), problem: format!("{cause}; give a whole OpenEXR file") }
}

impl<'a> Channels<'a> {
    pub fn open(path: &'a Path) -> Result<Self, ImageError> {
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let length = file.metadata().map_or(0, |found| found.len());
        let reader = exr::block::read(BufReader::new(file), false).map_err(|cause| unreadable(path, cause))?;
        let header = reader.headers().first().ok_or_else(|| unreadable(path, "it holds no image"))?;
        let size = [header.layer_size.width(), header.layer_size.height()];
        let pixels = size[0].saturating_mul(size[1]);
        if !(1..=MAX_PIXELS).contains(&pixels) {
            return Err(unreadable(
                path,
                format_args!("{}x{} is past the limit of {MAX_PIXELS} pixels", size[0], size[1]),
            ));
        }
        // Callers allocate by the size, so a header alone must not be believed.
        let stored =
            if header.compression == Compression::Uncompressed { pixels * header.channels.bytes_per_pixel } else { 0 };
        if length < (stored + 8 * header.chunk_count) as u64 {
            return Err(unreadable(path, "it is cut short"));
        }
        let names = header.channels.list.iter().map(|channel| channel.name.to_string()).collect();
        Ok(Self { path, reader, size, names })
    }

    /// Whether this program wrote it, as it says or as its channels show.
    #[cfg(feature = "cli")]
    pub fn is_ours(&self) -> bool {
        self.reader.headers()[0].own_attributes.software_name == Some(Text::from(SOFTWARE))
            || self.names.iter().any(|name| name == "ci95.R")
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> ImageError {
        ImageError { path: self.path.into(), problem: problem.to_string() }
    }

    /// A text attribute.
    pub fn note(&self, key: &str) -> Option<String> {
        match self.reader.headers()[0].own_attributes.other.get(&Text::from(key))? {
            AttributeValue::Text(text) => Some(text.to_string()),
            _ => None,
        }
    }

    /// Calls `store` with a pixel, an index into `wanted` and a value, for each of those channels that it has.
    pub fn read(self, wanted: &[String], mut store: impl FnMut(usize, usize, f32)) -> Result<(), ImageError> {
        let places: Vec<_> = self.names.iter().map(|name| wanted.iter().position(|other| other == name)).collect();
        let width = self.size[0];
        let blocks =
            self.reader.filter_chunks(false, |_, tile, block| block.layer == 0 && tile.is_largest_resolution_level());
        let read = blocks.and_then(|mut blocks| {
            let meta = blocks.meta_data().clone();
            let channels = &meta.headers[0].channels;
            loop {
                let chunks = blocks.by_ref().take(rayon::current_num_threads()).collect::<Result<Vec<_>, _>>()?;
                if chunks.is_empty() {
                    return Ok(());
                }
                let unpack = |chunk| UncompressedBlock::decompress_chunk(chunk, &meta, false);
                let unpacked: Vec<_> = chunks.into_par_iter().map(unpack).collect::<Result<_, _>>()?;
                for line in unpacked.iter().flat_map(|block| block.lines(channels)) {
                    let Some(place) = places[line.location.channel] else { continue };
                    let start = line.location.position.y() * width + line.location.position.x();
                    let values: exr::error::Result<Vec<f32>> = match channels.list[line.location.channel].sample_type {
                        SampleType::F16 => line.read_samples::<f16>().map(|value| value.map(f16::to_f32)).collect(),
                        SampleType::F32 => line.read_samples::<f32>().collect(),
                        SampleType::U32 => {
                            line.read_samples::<u32>().map(|value| value.map(|value| value as f32)).collect()
                        }
                    };
                    (start..).zip(values?).for_each(|(pixel, value)| store(pixel, place, value));
                }
            }
        });
        read.map_err(|cause| unreadable(self.path, cause))
    }
}
