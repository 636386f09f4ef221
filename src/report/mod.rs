//! Tables, plots and sheets.

mod check;
pub mod csv;
mod difference;
mod grid;
mod inspector;
pub(crate) mod layers;
mod page;
pub mod plot;
mod sheet;
mod strategies;
mod study;
mod study_figure;

pub use check::check_figure;
pub use difference::draw_difference;
pub use sheet::{FigureTable, Layout, Row, Sheet, Style, UnknownChoice};
pub(crate) use strategies::{meaning, strategy_colors};
pub use study::{Study, StudyPoint};

pub use crate::io::number::{percent, significant};
