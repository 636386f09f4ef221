//! Rays, shapes, meshes and the bounding volume hierarchy over them.

mod frame;
mod shape;

pub use frame::{Frame, sin_cos_turns};
pub use shape::{Mesh, Shape, Surface};
