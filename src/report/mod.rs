//! Tables, plots and sheets.

mod check;
mod comparison;
pub mod csv;
mod difference;
mod grid;
mod inspector;
pub(crate) mod layers;
pub mod plot;
mod sheet;
mod study;
mod study_figure;

pub use check::check_figure;
#[cfg(feature = "cli")]
pub(crate) use comparison::{describe_budget, efficiency_interval, times};
pub use difference::draw_difference;
pub use sheet::Sheet;
#[cfg(feature = "viewer")]
pub(crate) use sheet::meaning;
pub use study::{Study, StudyPoint};

pub use crate::io::number::{percent, significant};
