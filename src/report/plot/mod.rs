//! Charts as plain data, laid out in a [`Figure`] and drawn to PNG, SVG, PDF or pixels by one code path.
//!
//! Points that are not finite, or not positive on a log axis, are left out; a line breaks there.
//!
//! ```
//! use reweight::report::plot::{Axis, Chart, Color, Figure};
//! let errors = (0..12).map(|k| 2_f64.powi(k)).map(|n| [n, 1.0 / n.sqrt()]);
//! let chart = Chart::new("Convergence", Axis::log("samples"), Axis::log("error"))
//!     .line("crude", Color::series(0), errors)
//!     .horizontal("goal", Color::INK, 0.05);
//! let drawing = Figure::new("A title", vec![chart]).note("A line under it.").draw();
//! assert!(drawing.to_svg().contains("Convergence"));
//! assert!(drawing.to_rgb().width() >= 1000);
//! ```

mod axis;
mod chart;
mod clip;
mod color;
mod drawing;
mod encode;
mod figure;
mod layout;
mod pdf;
mod pdf_font;
mod raster;
mod rect;
mod save;
mod shaping;
mod svg;
mod text;
mod typeface;

pub use axis::Axis;
pub use chart::{Chart, HeatMap};
pub use color::{Color, ColorScale, Palette};
pub use drawing::Drawing;
pub(crate) use encode::{deflate, save_png};
pub use figure::Figure;
pub(crate) use rect::Rect;
pub use save::SaveError;
pub(crate) use save::ending;
pub(crate) use text::{Anchor, Font};
pub(crate) use typeface::missing_letters;
