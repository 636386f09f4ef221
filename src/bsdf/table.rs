//! A scene's materials, in the form that batches of paths read.

use std::mem::{Discriminant, discriminant};

use super::bsdfs::{Bsdfs, Drawing, MIN_COS, Receiver, Request, Side};
use super::color::Rgb;
use super::directions::Directions;
use super::lobes::{FacetSampling, lambertian};
use super::material::{NARROW_BREADTH, Peeled};
use super::models::Material;
use super::shading::Surfaces;
use crate::geometry::Locator;
use crate::simd::{Floats, Groups, Mask, Simd, Table, Uints, Vectors, columns, outlined};

const LIT: u32 = 1;
const ROUGH: u32 = 2;
const NARROW: u32 = 4;
const BLEND: u32 = 8;
const FRONT: u32 = 16;
const ANISOTROPIC: u32 = 32;
const PERTURBED: u32 = 64;
const LAMBERTIAN: u32 = 128;
const VOLUMETRIC: u32 = 256;
const MATTE: u32 = 512;
/// The bits above the flags hold the class.
const CLASS_SHIFT: u32 = 10;
/// Each class leaves lanes idle at the end of a wave. Past this many, materials no longer get their own.
const FEW_CLASSES: usize = 8;

/// Surface points, each with its viewer.
#[derive(Clone, Copy)]
pub(crate) struct Points<S: Simd> {
    /// The side of a model that the viewer sees, as an index into the table.
    entry: Uints<S>,
    /// The shading normal on the viewer's side, before any bump or normal map.
    pub normal: Vectors<S>,
    pub wo: Vectors<S>,
}

columns!(Points { entry, normal, wo });

/// [`Points`], and what is known of them before they are shaded.
pub(crate) struct Classified<S: Simd> {
    pub points: Points<S>,
    /// Points of one class can be shaded together.
    pub class: Uints<S>,
    /// A guess that holds for the whole surface.
    pub albedo: Vectors<S>,
    /// The lanes that are not black.
    pub lit: Mask<S>,
    /// Those that may have more than delta lobes.
    pub rough: Mask<S>,
    /// Those whose light comes from few directions.
    pub narrow: Mask<S>,
    /// Those that look the same from all sides.
    pub matte: Mask<S>,
}

/// One side of a model or of a blend.
#[derive(Clone)]
struct Entry {
    material: Material,
    side: Side,
    /// A blend's first part, which its second follows.
    first_part: u32,
}

/// What points must have in common to be shaded together.
#[derive(PartialEq)]
struct Class {
    model: Discriminant<Material>,
    specular: bool,
    facets: Option<FacetSampling>,
    /// The entry, for one with a bump or normal map. A batch pays for each of those nearly as much as if it had all lanes.
    only: Option<usize>,
}

/// Its first entries are the front and the back of each material. The parts of blends follow.
pub(crate) struct MaterialTable {
    entries: Vec<Entry>,
    /// Each entry's albedo and flags.
    summaries: Table,
    classes: Vec<Class>,
}

impl MaterialTable {
    pub fn new<'a>(materials: impl Iterator<Item = &'a Material>) -> Self {
        let mut sides: Vec<Peeled> =
            materials.flat_map(|material| [true, false].map(|front| Peeled::new(material, front))).collect();
        let (mut entries, mut rows, mut classes) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(peeled) = sides.get(entries.len()).cloned() {
            let (first_part, mut flags, mut albedo) = (sides.len() as u32, 0, [0.0; 3]);
            if let Some(parts) = peeled.parts() {
                sides.extend(parts);
                flags = BLEND;
            } else if let Some(traits) = peeled.material.traits()
                && !peeled.is_black()
                && traits.lambertian != Some(Rgb::ZERO)
            {
                let (summary, specular, perturbed) =
                    (peeled.summary(), traits.specular, !peeled.side.perturbations.is_empty());
                let only = perturbed.then_some(if classes.len() < FEW_CLASSES { entries.len() } else { usize::MAX });
                let key = Class { model: discriminant(peeled.material), specular, facets: peeled.side.facets, only };
                let class = classes.iter().position(|known| *known == key).unwrap_or_else(|| {
                    classes.push(key);
                    classes.len() - 1
                });
                flags = LIT | (class as u32) << CLASS_SHIFT;
                let holds = [
                    (ROUGH, !specular),
                    (NARROW, summary.breadth < NARROW_BREADTH),
                    (FRONT, peeled.side.front),
                    (ANISOTROPIC, traits.anisotropic),
                    (PERTURBED, perturbed),
                    (LAMBERTIAN, traits.lambertian.is_some() && !perturbed),
                    (MATTE, traits.matte && !perturbed),
                    (VOLUMETRIC, traits.volumetric),
                ];
                flags |= holds.iter().map(|&(flag, holds)| flag * u32::from(holds)).sum::<u32>();
                albedo = traits.lambertian.unwrap_or(summary.albedo).into();
            }
            rows.push(Table::row(&[&albedo, &[f32::from_bits(flags)]]));
            entries.push(Entry { material: peeled.material.clone(), side: peeled.side, first_part });
        }
        Self { entries, summaries: Table::new(rows), classes }
    }

    pub fn classes(&self) -> usize {
        self.classes.len()
    }

    /// Finds the side of each lane's material that `wo` sees. In a blend, `choice` picks one part, as its weight says.
    #[inline(always)]
    pub fn classify<S: Simd>(
        &self,
        material: Uints<S>,
        [normal, wo]: [Vectors<S>; 2],
        locate: Locator<S>,
        choice: impl FnOnce() -> Floats<S>,
        active: Mask<S>,
    ) -> Classified<S> {
        let cos = normal.dot(wo);
        let mut entry = material * 2 + cos.below(0.0).flag(1);
        let mut row: [_; 4] = self.summaries.gather(entry);
        if (active & row[3].to_bits().has(BLEND)).any() {
            row = self.pick_parts(&mut entry, locate, &mut choice(), active);
        }
        let flags = row[3].to_bits();
        Classified {
            points: Points { entry, normal: normal * cos.signum(), wo },
            class: flags >> CLASS_SHIFT,
            albedo: Vectors::at(&row, 0),
            lit: active & flags.has(LIT) & cos.abs().above(MIN_COS),
            rough: flags.has(ROUGH),
            narrow: flags.has(NARROW),
            matte: flags.has(MATTE),
        }
    }

    /// Follows blends down to models, and returns the rows of those.
    #[inline(never)]
    fn pick_parts<S: Simd>(
        &self,
        entry: &mut Uints<S>,
        locate: Locator<S>,
        u: &mut Floats<S>,
        active: Mask<S>,
    ) -> [Floats<S>; 4] {
        outlined!(active.simd(), {
            let mut surfaces = Surfaces::new(active.simd(), locate);
            loop {
                let row: [_; 4] = self.summaries.gather(*entry);
                let blends = active & row[3].to_bits().has(BLEND);
                let Some(lane) = blends.lanes().next() else { return row };
                let (blend, lanes) = (&self.entries[entry[lane] as usize], blends & entry.is(entry[lane]));
                let second = u.bernoulli(lanes.select(blend.material.second_share(surfaces.uv(lanes), lanes), 0.0));
                *entry = lanes.select(second.flag(1) + blend.first_part, *entry);
            }
        })
    }

    /// Calls `receive` with the BSDFs of lit points of one class, unless there are none.
    #[inline(always)]
    pub fn shade<'a, S: Simd>(
        &'a self,
        points: &Points<S>,
        locate: Locator<S>,
        drawing: Drawing<'a, '_, S>,
        active: Mask<S>,
        receive: &mut dyn FnMut(&Bsdfs<'a, S>),
    ) {
        let Some(first) = active.lanes().next() else { return };
        let row: [_; 4] = self.summaries.gather(points.entry);
        let (flags, entry) = (row[3].to_bits(), |index: u32| &self.entries[index as usize]);
        let in_medium = drawing.0.replaces().is_some() && flags[first] & VOLUMETRIC != 0;
        let mut request = Request {
            normal: &points.normal,
            wo: &points.wo,
            drawing: if in_medium { (&Directions::Lobes, drawing.1) } else { drawing },
            active,
            front: flags.has(FRONT),
            anisotropic: flags.has(ANISOTROPIC),
            facets: entry(points.entry[first]).side.facets,
            perturbed: None,
            surfaces: &mut Surfaces::new(active.simd(), locate),
            receiver: Receiver::Borrow(receive),
        };
        if !(active & !flags.has(LAMBERTIAN)).any() {
            return request.answer(lambertian(Vectors::at(&row, 0)));
        }
        let sides = Groups::by(points.entry, active & flags.has(PERTURBED), |index| &entry(index).side);
        request.perturbed = sides.as_ref();
        if let Some(materials) = &Groups::by(points.entry, active, |index| &entry(index).material) {
            Material::shade(materials, &mut request);
        }
    }
}
