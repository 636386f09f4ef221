//! One path in each SIMD lane: numbers, vectors, tables and queues, sixteen wide.
//!
//! Code over these types reads like scalar code, with a [`Mask`] in place of each branch. It gets its instructions
//! from [`dispatch`] or [`outlined`], and so all that lies between must be `#[inline(always)]`, closures too.

mod columns;
mod detour;
mod dispatch;
mod functions;
mod groups;
mod mask;
mod numbers;
mod pick;
mod prefetch;
mod queue;
mod real;
mod shelf;
mod stream;
mod table;
mod vectors;

pub(crate) use columns::{Columns, Reader, Writer, blank, columns};
pub(crate) use detour::detour;
#[cfg(test)]
pub(crate) use dispatch::levels;
pub(crate) use dispatch::{dispatch, outlined};
pub(crate) use fearless_simd::{Level, Simd};
pub(crate) use groups::Groups;
pub(crate) use mask::{LANES, Mask, SetLanes};
pub(crate) use numbers::{Floats, Uints};
pub(crate) use pick::{BELOW_ONE, pick_lane};
pub(crate) use prefetch::prefetch;
pub(crate) use queue::{WorkQueue, fullest};
pub(crate) use real::Real;
pub(crate) use shelf::Shelf;
pub(crate) use stream::{BATCHES, LaneList, STREAM, Streamed};
pub(crate) use table::Table;
pub(crate) use vectors::Vectors;
