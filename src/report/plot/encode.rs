//! Pixels and bytes, compressed.

use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use image::RgbImage;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};

use crate::io::{WriteError, write_atomically};

pub(crate) fn save_png(image: &RgbImage, path: &Path) -> Result<(), WriteError> {
    write_atomically(path, |file| write_png(image, file))
}

pub(super) fn write_png(image: &RgbImage, out: &mut dyn Write) -> io::Result<()> {
    let encoder = PngEncoder::new_with_quality(out, CompressionType::Default, FilterType::Adaptive);
    image.write_with_encoder(encoder).map_err(|error| match error {
        image::ImageError::IoError(error) => error,
        other => io::Error::other(other),
    })
}

pub(crate) fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}
