//! What `guided` and the default strategy learn before they render.
//!
//! Training paths fill a [`Field`], which says for each region where light comes from and how many draws it is worth,
//! and a survey, which says the same of each pixel. Then all of it is frozen and fresh paths make the image, so nothing
//! learned can bias it. Records are merged in a fixed order: the result is the same at any thread count.

mod caustics;
mod field;
mod fit;
mod guide;
mod learned;
mod rates;
mod regions;
mod statistics;
mod survey;
mod task;
mod training;
mod trials;
mod tuning;

pub(super) use field::{Field, Guides, NO_SITE};
pub(super) use learned::Learned;
pub(super) use training::Training;
pub(super) use tuning::{CHEAP_BOUNCE, MOST_SHARE, SHARED_IMPORTANCE, SQUARE, SUN_RADIANCE};
