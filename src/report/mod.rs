//! Tables, plots and sheets.

mod check;
pub mod csv;
mod number;
pub mod plot;
mod study;
mod study_figure;

pub use check::check_figure;
pub use number::{percent, significant};
pub use study::{Study, StudyPoint};
