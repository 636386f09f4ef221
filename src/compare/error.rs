//! What can go wrong with a comparison, and its limits.

use super::Crop;
use crate::io::{ImageError, MemoryError};
use crate::scene::{BuildError, SceneError};

/// The most columns or insets, and rows, of a sheet that can still be read.
pub(super) const MOST: usize = 16;
pub(super) const MOST_ROWS: usize = 64;
/// The most repeats that may be asked for.
pub(super) const MOST_REPEATS: usize = 100_000;

/// Pictures cannot be compared as asked.
#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    /// There is nothing to compare.
    #[error("no strategy was named; name one or more")]
    NoStrategy,
    /// The image and the reference differ in size.
    #[error(
        "the image is {}x{} pixels but the reference is {}x{}; render at the reference's size, with --size {2}x{3}",
        image[0], image[1], reference[0], reference[1]
    )]
    Size {
        /// The image's width and height.
        image: [usize; 2],
        /// The reference's.
        reference: [usize; 2],
    },
    /// So many pixels of the reference hold NaN or infinity.
    #[error("{0} pixels of the reference hold NaN or infinity; give another reference")]
    BrokenReference(usize),
    /// The image with this label cannot be a column, for this reason.
    #[error("the image `{0}` {1}")]
    Column(String, String),
    /// A crop is not inside an image of this size.
    #[error("the crop {} reaches outside the image, which is {}x{} pixels; move or shrink it", .0, .1[0], .1[1])]
    Crop(Crop, [usize; 2]),
    /// It would not fit on a sheet.
    #[error(
        "a sheet holds at most {MOST} columns, {MOST} crops and {MOST_ROWS} rows of scenes or swept values; make several"
    )]
    TooMany,
    /// The number of repeats is out of range.
    #[error("--repeat is {0}, but it must be from 1 to {MOST_REPEATS}")]
    Repeats(usize),
    /// Options contradict each other, as this says.
    #[error("{0}")]
    Conflict(String),
    /// A scene cannot be read.
    #[error(transparent)]
    Scene(#[from] SceneError),
    /// A scene cannot be built.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// An image cannot be read.
    #[error(transparent)]
    Image(#[from] ImageError),
    /// The pictures are too large for this machine.
    #[error("cannot render at this size: {0}; choose a smaller --size")]
    Memory(#[from] MemoryError),
    /// The watcher asked to stop.
    #[error("the comparison was stopped")]
    Stopped,
}
