//! A drawing as pixels, as text, or as a file in the format that its name asks for.

use std::io::Write;
use std::path::{Path, PathBuf};

use image::RgbImage;

use super::encode::write_png;
use super::{Color, Drawing, pdf, raster, svg};
use crate::io::{WriteError, check_writable, write_atomically};

/// A figure could not be saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The name asks for a format that it does not come in, but these endings.
    #[error("cannot write a figure to {}: end its name in {}", .0.display(), .1)]
    Format(PathBuf, &'static str),
    /// The file could not be written.
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl Drawing {
    /// The picture's pixels, on a ground of this colour.
    pub(crate) fn on(&self, ground: Color) -> RgbImage {
        raster::draw(self, ground)
    }

    /// The picture's pixels, on white.
    pub fn to_rgb(&self) -> RgbImage {
        self.on(Color::WHITE)
    }

    /// The picture as an SVG document that needs no other file.
    pub fn to_svg(&self) -> String {
        svg::Document(self).to_string()
    }

    /// Fails now if [`Drawing::save`] would refuse `path`, so that long work is not lost.
    pub fn check_path(path: &Path) -> Result<(), SaveError> {
        Format::of(path)?;
        Ok(check_writable(path)?)
    }

    /// Writes PNG, SVG or PDF, as the name ends.
    pub fn save(&self, path: &Path) -> Result<(), SaveError> {
        let format = Format::of(path)?;
        Ok(write_atomically(path, |file| match format {
            Format::Png => write_png(&self.to_rgb(), file),
            Format::Svg => file.write_all(self.to_svg().as_bytes()),
            Format::Pdf => file.write_all(&pdf::document(self)?),
        })?)
    }
}

enum Format {
    Png,
    Svg,
    Pdf,
}

impl Format {
    fn of(path: &Path) -> Result<Self, SaveError> {
        match ending(path).as_str() {
            "png" => Ok(Self::Png),
            "svg" => Ok(Self::Svg),
            "pdf" => Ok(Self::Pdf),
            _ => Err(SaveError::Format(path.into(), ".pdf, .png or .svg")),
        }
    }
}

/// How a name ends, in small letters.
pub(crate) fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
