//! Tables and images in and out, and atomic writes.

mod atomic;
mod channels;
mod image;
mod memory;
pub(crate) mod number;
mod source;
mod staged;
mod table;

pub(crate) use atomic::Written;
pub use atomic::{WriteError, check_writable, write_atomically};
#[cfg(feature = "cli")]
pub(crate) use atomic::{is_stream, resolve};
pub(crate) use channels::{Channels, MAX_PIXELS, Packing, write_channels, write_packed_channels};
pub use image::{Image, ImageError};
pub(crate) use image::{decode_image, srgb_to_linear};
pub use memory::{MemoryError, require_memory};
pub(crate) use source::lent;
pub use source::{Bytes, Loan, open};
pub use table::{Column, Matrix, Table, TableError, read_matrix};
pub(crate) use table::{Doubles, Strided};
