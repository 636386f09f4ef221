//! Rays, shapes, meshes and the bounding volume hierarchy over them.

mod aggregate;
mod analytic;
mod bounds;
mod build;
mod bvh;
mod collapse;
mod frame;
mod interaction;
mod passed;
mod placed_mesh;
mod ray;
mod shape;
mod sites;
#[cfg(test)]
mod tests;
mod trace;
mod triangles;
mod vast;

pub(crate) use aggregate::{Aggregate, Placement};
pub(crate) use analytic::{Analytic, Kind};
pub(crate) use bounds::Bounds;
pub(crate) use build::{Item, build_tree};
pub(crate) use collapse::{Tree, WIDTH};
pub(crate) use frame::Frames;
pub use frame::{Frame, sin_cos_turns};
pub(crate) use placed_mesh::PlacedMesh;

pub(crate) use ray::{Departures, Hits, Interactions, Locations, Primitive, Primitives, Query, Ray, Rays, WithRays};
pub use shape::{ATTRIBUTES, Mesh, Shape, Surface};
pub(crate) use sites::{Attributes, Locator, Sites, Uvs};
pub(crate) use trace::Stacks;
