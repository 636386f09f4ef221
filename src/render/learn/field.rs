//! Regions of the scene, and what is known in each.
//!
//! Surfaces are told apart by the axis nearest their normal and by whether they are glossy. Each such class has a sparse
//! octree, in which a point belongs to the deepest cell that exists around it.

use glam::{UVec3, Vec3A};

use super::guide::Guide;
use super::rates::{FIGURES, Moments, rate};
use super::tuning::STAGES;
use crate::bsdf::Classified;
use crate::geometry::Bounds;
use crate::render::technique::Technique;
use crate::simd::{Floats, Mask, Simd, Table, Uints, Vectors, outlined};

pub(super) const ROOTS: usize = 12;
pub(super) const LEVELS: u32 = 20;
/// A site is a cell's number times [`STAGES`], plus the stage. A mirror has none.
pub(in crate::render) const NO_SITE: u32 = u32::MAX;
const LAST_PLACE: f32 = ((1 << LEVELS) - 1) as f32;
/// One lookup in a full grid stands for this many levels at the top, and for that many below.
const TOP_LEVELS: u32 = 4;
const BLOCK_LEVELS: u32 = 2;
/// Marks a link to another block of the grids, in place of a cell.
const DEEPER: u16 = 1 << 15;
const HIGH_HALF: u32 = 0xffff_0000;

/// What is known in one region.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    /// These pairs are of light samples and of scattered rays. The first guide looks for the environment map.
    pub guides: [Guide; 2],
    /// The probabilities of drawing from the guides.
    pub guided_shares: [f32; 2],
    /// By stage.
    pub moments: [[Moments; 2]; STAGES],
}

/// What is known where some vertices are.
pub(in crate::render) struct Advice<S: Simd> {
    pub site: Uints<S>,
    /// Of light samples and of scattered rays.
    pub guided: [Floats<S>; 2],
    pub rates: [Floats<S>; 2],
    /// Their control variates.
    pub controls: [Vectors<S>; 2],
}

/// The lattice of the finest cells.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    origin: Vec3A,
    scale: f32,
}

impl Grid {
    /// Which child of a cell at `level` holds `position`.
    #[inline(always)]
    pub fn octant(&self, position: Vec3A, level: u32) -> usize {
        // Adding 2²³ leaves the whole part in the low bits, with no conversion.
        let place = ((position - self.origin) * self.scale).max(Vec3A::ZERO).min(Vec3A::splat(LAST_PLACE));
        let bits = UVec3::from((place + (1 << 23) as f32).to_array().map(f32::to_bits))
            >> (LEVELS - 1).saturating_sub(level)
            & 1;
        (bits.x | bits.y << 1 | bits.z << 2) as usize
    }
}

pub(in crate::render) struct Field {
    pub(super) grid: Grid,
    /// Each cell's children, or 0.
    pub(super) children: Vec<[u16; 8]>,
    pub(super) cells: Vec<Cell>,
    /// The same in the form that paths read: the roots' grids and then the blocks below them, and each site's figures.
    links: Vec<u16>,
    sites: Table,
}

impl Field {
    pub(super) fn new(bounds: Bounds) -> Self {
        // Uneven margins keep walls at round coordinates off the borders of cells.
        let side = bounds.size().max_element() * 1.0317;
        let origin =
            if bounds.is_finite() { bounds.min - side * Vec3A::new(0.0113, 0.0139, 0.0171) } else { Vec3A::ZERO };
        let axis = |class: usize| Vec3A::AXES[class % 3] * if class % 6 < 3 { 1.0 } else { -1.0 };
        let root = |class: usize| Cell {
            guides: [axis(class); 2].map(Guide::new),
            guided_shares: [0.0; 2],
            moments: [[Moments::UNKNOWN; 2]; STAGES],
        };
        let grid = Grid { origin, scale: (1 << LEVELS) as f32 / side.max(1e-20) };
        let (children, cells) = (vec![[0; 8]; ROOTS], (0..ROOTS).map(root).collect());
        let mut field = Self { grid, children, cells, links: Vec::new(), sites: Table::new([]) };
        field.publish();
        field
    }

    /// Brings what paths read up to date with the cells.
    pub(super) fn publish(&mut self) {
        self.links.resize(ROOTS << (3 * TOP_LEVELS), 0);
        (0..ROOTS).for_each(|root| self.fill(root as u16, root, TOP_LEVELS));
        // Sixteen bits are enough for a figure, so a light sample's and a scattered ray's share a word.
        let row = |[light, scatter]: [Moments; 2], guided_shares: [f32; 2]| {
            let (light, scatter) = (light.figures(), scatter.figures());
            let pair =
                |figure: usize| f32::from_bits(light[figure].to_bits() & HIGH_HALF | scatter[figure].to_bits() >> 16);
            Table::row(&[&std::array::from_fn::<_, FIGURES, _>(pair), &guided_shares])
        };
        self.sites =
            Table::new(self.cells.iter().flat_map(|cell| cell.moments.map(|pair| row(pair, cell.guided_shares))));
    }

    /// Writes a cell that lies at `place`, this many `levels` above the entries of a grid. In Morton order it is one run of those.
    fn fill(&mut self, cell: u16, place: usize, levels: u32) {
        let children = self.children[usize::from(cell)];
        if levels > 0 {
            let run = 1 << (3 * (levels - 1));
            for (place, child) in (8 * place..).zip(children) {
                if child == 0 {
                    self.links[place * run..][..run].fill(cell)
                } else {
                    self.fill(child, place, levels - 1)
                }
            }
        } else if children == [0; 8] {
            self.links[place] = cell;
        } else {
            let block = self.links.len() >> (3 * BLOCK_LEVELS);
            self.links[place] = block as u16 | DEEPER;
            self.links.resize((block + 1) << (3 * BLOCK_LEVELS), 0);
            self.fill(cell, block, BLOCK_LEVELS);
        }
    }

    /// The cell of one point of a surface that is not glossy.
    pub(super) fn matte_cell(&self, position: Vec3A, normal: Vec3A) -> u16 {
        let along = normal.abs().max_position();
        let (mut cell, mut level) = ((along + 3 * usize::from(normal[along] < 0.0)) as u16, 0);
        while let child @ 1.. = self.children[usize::from(cell)][self.grid.octant(position, level)] {
            (cell, level) = (child, level + 1);
        }
        cell
    }

    /// For vertices that may be their paths' first rough ones or their last, and whose paths have this importance.
    #[inline(always)]
    pub fn advise<S: Simd>(
        &self,
        position: Vectors<S>,
        sorted: &Classified<S>,
        [first, last]: [Mask<S>; 2],
        importance: Vectors<S>,
    ) -> Advice<S> {
        let (normal, size) = (sorted.points.normal, sorted.points.normal.abs());
        let (along_y, along_z) = (size.y.above(size.x), size.z.above(size.x.max(size.y)));
        let back = along_z.select(normal.z, along_y.select(normal.y, normal.x)).below(0.0);
        let class = along_z.flag(2).max(along_y.flag(1)) + back.flag(3) + sorted.narrow.flag(6);

        let place = (position - self.grid.origin) * self.grid.scale;
        let mut places = [class; 3];
        for (whole, coordinate) in places.iter_mut().zip([place.x, place.y, place.z]) {
            *whole = (coordinate.max(0.0).min(LAST_PLACE) + (1 << 23) as f32).to_bits();
        }
        let index = class << (3 * TOP_LEVELS) | octants(&places, 0);
        let (mut cell, mut level) = (index.look_up(&self.links), TOP_LEVELS);
        while (sorted.lit & cell.has(DEEPER.into())).any() {
            let within = octants(&places, level) >> (3 * (TOP_LEVELS - BLOCK_LEVELS));
            let inner = ((cell & u32::from(!DEEPER)) << (3 * BLOCK_LEVELS) | within).look_up(&self.links);
            (cell, level) = (cell.has(DEEPER.into()).select(inner, cell), level + BLOCK_LEVELS);
        }
        let site = sorted.lit.select(cell, 0) * STAGES as u32 + (!first).select(last.flag(1) + 1, 0);
        let row: [_; FIGURES + 2] = self.sites.gather(site);
        let ([mut light, mut scatter], squared) = ([[row[0]; FIGURES]; 2], importance.times(importance));
        for figure in 0..FIGURES {
            let pair = row[figure].to_bits();
            (light[figure], scatter[figure]) = ((pair & HIGH_HALF).as_floats(), (pair << 16).as_floats());
        }
        let (rates, controls) =
            ([rate(&light, squared), rate(&scatter, squared)], [Vectors::at(&light, 3), Vectors::at(&scatter, 3)]);
        Advice { site, guided: [row[FIGURES], row[FIGURES + 1]], rates, controls }
    }

    /// The probability of a guided light sample, in the lanes of `active`; 0 in the others.
    #[inline(always)]
    pub fn guided_lights<S: Simd>(&self, site: Uints<S>, active: Mask<S>) -> Floats<S> {
        Floats::from_lanes(active, |lane| {
            self.cells[site[lane] as usize / STAGES].guided_shares[Technique::Light as usize]
        })
    }
}

/// One technique's guides at some points.
pub(in crate::render) struct Guides<'a, S: Simd> {
    pub field: &'a Field,
    pub technique: Technique,
    pub site: &'a Uints<S>,
    pub position: &'a Vectors<S>,
}

impl<S: Simd> Guides<'_, S> {
    /// The density with which [`Guides::sample`] draws `wi`, in the lanes of `active`; 0 in the others.
    #[inline(never)]
    pub fn pdf(&self, wi: &Vectors<S>, active: Mask<S>) -> Floats<S> {
        outlined!(active.simd(), {
            let mut pdf = Floats::splat(active.simd(), 0.0);
            for lane in active.lanes() {
                pdf[lane] = self.guide(lane).pdf(active.simd(), self.position.get(lane), wi.get(lane));
            }
            pdf
        })
    }

    /// Zero where the draw fails.
    #[inline(never)]
    pub fn sample(&self, [u, v]: &[Floats<S>; 2], active: Mask<S>) -> Vectors<S> {
        outlined!(active.simd(), {
            let mut wi = Vectors::zero(active.simd());
            for lane in active.lanes() {
                let drawn = self.guide(lane).sample(active.simd(), self.position.get(lane), [u[lane], v[lane]]);
                wi.set(lane, drawn.unwrap_or_default());
            }
            wi
        })
    }

    #[inline(always)]
    fn guide(&self, lane: usize) -> &Guide {
        &self.field.cells[self.site[lane] as usize / STAGES].guides[self.technique as usize]
    }
}

/// [`Grid::octant`] at four levels from this one on, one after another. The three coordinates' bits are spread in one word.
#[inline(always)]
fn octants<S: Simd>(&[x, y, z]: &[Uints<S>; 3], level: u32) -> Uints<S> {
    let [x, y, z] = [x << level, y << level, z << level];
    let word = x >> 16 & 0xf | y >> 6 & 0xf << 10 | z << 4 & 0xf << 20;
    let word = (word | word << 4) & (0xc3 * 0x10_0401);
    let word = (word | word << 2) & (0x249 * 0x10_0401);
    word & 0x249 | word >> 9 & 0x492 | word >> 18 & 0x924
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bsdf::{Material, MaterialTable};
    use crate::mc::hash;
    use crate::simd::{Level, dispatch};

    #[test]
    fn a_batch_finds_the_cell_that_a_walk_down_the_tree_does_at_any_depth() {
        let mut field = Field::new(Bounds::of([Vec3A::ZERO, Vec3A::ONE]));
        let point = |key: u64| Vec3A::from([0, 1, 2].map(|axis| (hash(key, axis) >> 40) as f32 / (1 << 24) as f32));
        for key in 0..200 {
            let mut cell = 1;
            for level in 0..key as u32 % LEVELS {
                let octant = field.grid.octant(point(key), level);
                if field.children[cell][octant] == 0 {
                    field.children[cell][octant] = field.cells.len() as u16;
                    field.children.push([0; 8]);
                    field.cells.push(field.cells[0].clone());
                }
                cell = field.children[cell][octant].into();
            }
        }
        field.publish();
        let materials = MaterialTable::new([Material::diffuse(0.5)].iter());
        dispatch!(Level::new(), simd => for key in 0..400 {
            let (all, up) = (Mask::splat(simd, true), Vectors::splat(simd, Vec3A::Y));
            let sorted = materials.classify(Uints::splat(simd, 0), [up, up], &|_, _, _| {}, || up.x, all);
            let site = field.advise(Vectors::splat(simd, point(key)), &sorted, [all, !all], up).site[0];
            assert_eq!(site as usize, usize::from(field.matte_cell(point(key), Vec3A::Y)) * STAGES, "{key}");
        });
    }
}
