//! Tables and images in and out, and atomic writes.

mod atomic;

pub use atomic::{WriteError, check_writable, write_atomically};
