//! Fog, smoke and tinted liquids: media that absorb and scatter light between surfaces.
//!
//! A [`Medium`] is plain data. Put one in an object with a [`Boundary`], or around everything with
//! [`Description::medium`](crate::scene::Description::medium).
//!
//! ```
//! use reweight::medium::{Boundary, Medium};
//! use reweight::scene::{Overrides, Scene, load};
//! let mut description = load("glass".as_ref(), &Overrides::default())?;
//! let milk = Medium { extinction: [20.0; 3].into(), albedo: [0.99; 3].into(), ..Medium::default() };
//! description.objects[5].boundary = Some(Boundary::Holds(milk.into()));
//! Scene::new(&description)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod equiangular;
mod error;
mod grid;
mod homogeneous;
mod model;
mod stretch;
mod table;
mod tracking;

pub(crate) use equiangular::{Equiangular, Pivot};
pub use error::MediumError;
pub use grid::{Grid, Voxels};
pub use model::{Boundary, Medium};
pub(crate) use stretch::{Flights, Stretches};
pub(crate) use table::MediumTable;
