//! What shading asks of an object at every hit.

use super::NamedMaterial;
use crate::bsdf::Palette;
use crate::simd::{Mask, Simd, Table, Uints};

const GLOWS: u32 = 1;
const TEXTURED: u32 = 2;
const MASKED: u32 = 4;
const CULLED: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Look {
    pub material: u32,
    /// Its place among the objects that glow.
    pub lamp: Option<u32>,
    pub cull_back: bool,
}

/// The [`Look`] of an object in each lane.
pub(crate) struct Seen<S: Simd> {
    pub material: Uints<S>,
    pub lamp: Uints<S>,
    pub glows: Mask<S>,
    /// Whether its material reads texture coordinates, and whether it has holes.
    pub textured: Mask<S>,
    pub masked: Mask<S>,
    /// Whether the camera sees through its back.
    pub culled: Mask<S>,
}

/// Those of all objects.
pub(crate) struct Looks {
    pub(super) objects: Vec<Look>,
    pub(super) any_masked: bool,
    pub(super) any_culled: bool,
    pub palette: Palette,
    table: Table,
}

impl Looks {
    pub(super) fn new(objects: Vec<Look>, materials: &[NamedMaterial]) -> Self {
        let flags = |NamedMaterial { material, .. }: &NamedMaterial| match material.is_masked() {
            true => MASKED | TEXTURED,
            false => TEXTURED * u32::from(material.needs_uv()),
        };
        let flags: Vec<u32> = materials.iter().map(flags).collect();
        let row = |&Look { material, lamp, cull_back }: &Look| {
            let flags = flags[material as usize] | lamp.map_or(0, |_| GLOWS) | if cull_back { CULLED } else { 0 };
            Table::row(&[&[material, lamp.unwrap_or(0), flags].map(f32::from_bits)])
        };
        Self {
            any_masked: objects.iter().any(|look| flags[look.material as usize] & MASKED != 0),
            any_culled: objects.iter().any(|look| look.cull_back),
            palette: Palette::new(materials.iter().map(|named| named.material.clone()).collect()),
            table: Table::new(objects.iter().map(row)),
            objects,
        }
    }

    #[inline(always)]
    pub fn of<S: Simd>(&self, object: Uints<S>) -> Seen<S> {
        let [material, lamp, flags] = self.table.gather(object);
        let (material, lamp, flags) = (material.to_bits(), lamp.to_bits(), flags.to_bits());
        Seen {
            material,
            lamp,
            glows: flags.has(GLOWS),
            textured: flags.has(TEXTURED),
            masked: flags.has(MASKED),
            culled: flags.has(CULLED),
        }
    }
}
