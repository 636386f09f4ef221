//! Tables, plots and sheets.

pub mod csv;
mod number;
pub mod plot;

pub use number::{percent, significant};
