//! What shading asks of an object at every hit.

use super::description::NamedMaterial;
use crate::bsdf::Optics;
use crate::simd::{Mask, Simd, Table, Uints, columns};

/// What an object may be.
#[derive(Clone, Copy)]
pub(crate) enum Property {
    Glowing = 1,
    /// Its material has holes.
    Masked = 2,
    /// The camera sees through its back.
    Culled = 4,
    /// These are its material's [`Optics`].
    Thin = 8,
    Delta = 16,
    Rough = 32,
    Sharp = 64,
}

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
    flags: Uints<S>,
}

columns!(Bindings { material, lamp, flags });

impl<S: Simd> Bindings<S> {
    #[inline(always)]
    pub fn are(&self, property: Property) -> Mask<S> {
        self.flags.has(property as u32)
    }
}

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
            use Property::*;
            let flags = [(lamp.is_some(), Glowing), (masked[material as usize], Masked), (cull_back, Culled)];
            let flags = flags.into_iter().chain([(thin, Thin), (delta, Delta), (rough, Rough), (sharp, Sharp)]);
            let flags = flags.map(|(set, flag)| u32::from(set) * flag as u32).sum();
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
        Bindings { material: material.to_bits(), lamp: lamp.to_bits(), flags: flags.to_bits() }
    }
}
