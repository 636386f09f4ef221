//! Regions of the scene, and what is known in each.
//!
//! Surfaces are told apart by the axis nearest their normal and by whether they are glossy. Each such class has a sparse
//! octree, in which a point belongs to the deepest cell that exists around it.

use glam::{UVec3, Vec3A};

use super::guide::Guide;
use super::worth::{Stage, Worth};
use crate::bsdf::{Bsdf, Rgb};
use crate::geometry::Bounds;

pub(super) const ROOTS: usize = 12;
pub(super) const LEVELS: u32 = 20;

/// What is known in one region.
#[derive(Clone, Debug)]
pub(in crate::render) struct Cell {
    pub guide: Guide,
    /// The probability of drawing from the guide rather than from the material.
    pub guided_share: f32,
    /// By stage, of light samples and of scattered rays.
    pub(super) worth: [[Worth; 2]; Stage::COUNT],
}

impl Cell {
    /// The rates of light samples and of scattered rays, for a path of this importance.
    #[inline(always)]
    pub fn rates(&self, stage: Stage, importance: Rgb) -> [f32; 2] {
        Worth::rates(&self.worth[stage as usize], importance)
    }
}

/// Where a vertex's draws are booked.
#[derive(Clone, Copy, Debug)]
pub(in crate::render) struct Site {
    pub(super) cell: u32,
    pub stage: Stage,
}

/// The lattice of the finest cells.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    origin: Vec3A,
    scale: f32,
}

impl Grid {
    #[inline(always)]
    fn place(&self, position: Vec3A) -> UVec3 {
        // Adding 2²³ leaves the whole part in the low bits, with no conversion.
        let place =
            ((position - self.origin) * self.scale).max(Vec3A::ZERO).min(Vec3A::splat(((1 << LEVELS) - 1) as f32));
        UVec3::from((place + (1 << 23) as f32).to_array().map(f32::to_bits))
    }

    /// Which child of a cell at `level` holds `position`.
    #[inline(always)]
    pub fn octant(&self, position: Vec3A, level: u32) -> usize {
        octant(self.place(position), level)
    }
}

#[inline(always)]
fn octant(place: UVec3, level: u32) -> usize {
    let bit = (LEVELS - 1).saturating_sub(level);
    ((place.x >> bit & 1) | (place.y >> bit & 1) << 1 | (place.z >> bit & 1) << 2) as usize
}

pub(in crate::render) struct Field {
    pub(super) grid: Grid,
    /// Each cell's children, or 0.
    pub(super) children: Vec<[u16; 8]>,
    pub(super) cells: Vec<Cell>,
}

impl Field {
    pub(super) fn new(bounds: Bounds) -> Self {
        // Uneven margins keep walls at round coordinates off the borders of cells.
        let side = bounds.size().max_element() * 1.0317;
        let origin =
            if bounds.is_finite() { bounds.min - side * Vec3A::new(0.0113, 0.0139, 0.0171) } else { Vec3A::ZERO };
        let root = |class: usize| Cell {
            guide: Guide::new(Vec3A::AXES[class % 3] * if class % 6 < 3 { 1.0 } else { -1.0 }),
            guided_share: 0.0,
            worth: [[Worth::UNKNOWN; 2]; Stage::COUNT],
        };
        let grid = Grid { origin, scale: (1 << LEVELS) as f32 / side.max(1e-20) };
        Self { grid, children: vec![[0; 8]; ROOTS], cells: (0..ROOTS).map(root).collect() }
    }

    #[inline(always)]
    pub fn find(&self, position: Vec3A, bsdf: &Bsdf, stage: Stage) -> (Site, &Cell) {
        let (normal, place) = (bsdf.normal(), self.grid.place(position));
        let size = normal.abs();
        let axis = (size.cmpge(Vec3A::splat(size.max_element())).bitmask() | 4).trailing_zeros();
        let side = axis + 3 * (normal.is_negative_bitmask() >> axis & 1);
        let mut cell = side as usize + 6 * usize::from(bsdf.diffuse_share() < 0.3);
        for level in 0..LEVELS {
            match self.children[cell][octant(place, level)] {
                0 => break,
                child => cell = child.into(),
            }
        }
        (Site { cell: cell as u32, stage }, &self.cells[cell])
    }
}
