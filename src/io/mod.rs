//! Tables and images in and out, and atomic writes.

mod atomic;
mod table;

pub use atomic::{WriteError, check_writable, write_atomically};
pub use table::{Column, Matrix, Table, TableError, read_matrix};
