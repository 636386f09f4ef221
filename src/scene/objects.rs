//! What shading asks of an object at every hit.

use super::description::NamedMaterial;
use crate::bsdf::Optics;
use crate::simd::{Mask, Simd, Table, Uints, columns};

const GLOWS: u32 = 1;
const MASKED: u32 = 2;
const CULLED: u32 = 4;
const THIN: u32 = 8;
const DELTA: u32 = 16;
const ROUGH: u32 = 32;
const SHARP: u32 = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    pub material: u32,
    /// Its place among the objects that glow.
    pub lamp: Option<u32>,
    pub cull_back: bool,
    /// Whether it is only the boundary of a medium, which no ray hits.
    pub invisible: bool,
}

/// The [`Binding`] of an object in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Bindings<S: Simd> {
    pub material: Uints<S>,
    pub lamp: Uints<S>,
    pub glows: Mask<S>,
    /// Whether its material has holes.
    pub masked: Mask<S>,
    /// Whether the camera sees through its back.
    pub culled: Mask<S>,
    /// See [`Optics`].
    pub thin: Mask<S>,
    pub delta: Mask<S>,
    pub rough: Mask<S>,
    pub sharp: Mask<S>,
}

columns!(Bindings { material, lamp, glows, masked, culled, thin, delta, rough, sharp });

/// Those of all objects.
pub(crate) struct ObjectTable {
    pub(super) bindings: Vec<Binding>,
    pub(super) any_masked: bool,
    pub(super) any_culled: bool,
    pub(super) any_thin: bool,
    /// For each material.
    pub optics: Vec<Optics>,
    table: Table,
}

impl ObjectTable {
    pub(super) fn new(bindings: Vec<Binding>, materials: &[NamedMaterial]) -> Self {
        let masked: Vec<bool> = materials.iter().map(|named| named.material.is_masked()).collect();
        let optics: Vec<Optics> = materials.iter().map(|named| named.material.optics()).collect();
        let row = |&Binding { material, lamp, cull_back, .. }: &Binding| {
            let Optics { thin, delta, rough, sharp } = optics[material as usize];
            let flags = [(lamp.is_some(), GLOWS), (masked[material as usize], MASKED), (cull_back, CULLED)];
            let flags = flags.into_iter().chain([(thin, THIN), (delta, DELTA), (rough, ROUGH), (sharp, SHARP)]);
            let flags = flags.map(|(set, flag)| u32::from(set) * flag).sum();
            Table::row(&[&[material, lamp.unwrap_or(0), flags].map(f32::from_bits)])
        };
        Self {
            any_masked: bindings.iter().any(|object| masked[object.material as usize] && !object.invisible),
            any_culled: bindings.iter().any(|object| object.cull_back),
            any_thin: bindings.iter().any(|object| optics[object.material as usize].thin),
            table: Table::new(bindings.iter().map(row)),
            optics,
            bindings,
        }
    }

    #[inline(always)]
    pub fn of<S: Simd>(&self, object: Uints<S>) -> Bindings<S> {
        let [material, lamp, flags] = self.table.gather(object);
        let (material, lamp, flags) = (material.to_bits(), lamp.to_bits(), flags.to_bits());
        Bindings {
            material,
            lamp,
            glows: flags.has(GLOWS),
            masked: flags.has(MASKED),
            culled: flags.has(CULLED),
            thin: flags.has(THIN),
            delta: flags.has(DELTA),
            rough: flags.has(ROUGH),
            sharp: flags.has(SHARP),
        }
    }
}
