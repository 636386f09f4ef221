//! Objects that glow. Each face is a light, except that a mesh with very many copies is one light for each copy.

use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec3A};

use super::distribution::{Distribution1d, Distribution2d};
use super::patch::{Patch, faces};
use super::profile::Profile;
use super::tree::Cluster;
use crate::bsdf::{Material, Texture};
use crate::geometry::{Bounds, PlacedMesh, Placement};

/// A mesh's copies get a light for each face while they add no more than this many.
const COPIED_FACES: usize = 100_000;

/// An object that glows.
#[derive(Debug)]
pub(crate) struct Lamp {
    pub placement: Placement,
    pub radiance: Texture,
    pub two_sided: bool,
    /// Its cut-outs, which emit nothing, if it has any.
    pub mask: Option<Material>,
}

impl Lamp {
    /// Equal for lamps of one shape with one texture, or with none.
    pub(super) fn likeness(&self) -> [usize; 2] {
        let shape = match &self.placement {
            Placement::Mesh(placed) => Arc::as_ptr(&placed.mesh).addr(),
            Placement::Analytic(shape) => shape.kind as usize + 1,
            Placement::Nothing => 0,
        };
        let texture = match &self.radiance {
            Texture::Constant(_) => 0,
            Texture::Checker(checker) => Arc::as_ptr(checker).addr(),
            Texture::Bitmap(bitmap) => Arc::as_ptr(bitmap).addr(),
            Texture::Composite(composite) => Arc::as_ptr(composite).addr(),
        };
        [shape, texture]
    }

    /// The radiance if it is constant, and otherwise 1.
    fn factor(&self) -> f32 {
        self.radiance.constant().map_or(1.0, |color| color.abs().element_sum() / 3.0)
    }

    /// A face whose radiance is `mean` times [`Lamp::factor`].
    fn cluster(&self, patch: &Patch, mean: f32) -> Cluster {
        let (sides, facing) = if self.two_sided { (2.0, Vec3A::ZERO) } else { (1.0, patch.facing) };
        let thickness = if facing == Vec3A::ZERO { 0.0 } else { patch.error() };
        Cluster { bounds: patch.bounds, power: mean * self.factor() * patch.area * sides, facing, thickness }
    }
}

/// What the copies of a mesh share, in its own space.
pub(super) struct Instanced {
    /// In proportion to their power.
    pub faces: Distribution1d,
    bounds: Bounds,
    /// The sum of area times mean radiance.
    power: f32,
}

/// What lamps of one likeness share.
pub(super) struct Shared {
    profile: Option<Profile>,
    pub instanced: Option<Instanced>,
}

impl Shared {
    pub fn new(lamp: &Lamp, copies: usize, lookups: usize) -> Self {
        let textured = lamp.radiance.constant().is_none();
        let profile = textured.then(|| Profile::new(&lamp.placement, &lamp.radiance, lookups));
        let mut shared = Self { profile, instanced: None };
        let count = faces(&lamp.placement) as usize;
        if let Placement::Mesh(placed) = &lamp.placement
            && (copies - 1) * count > COPIED_FACES
        {
            let own = Placement::Mesh(PlacedMesh::new(placed.mesh.clone(), Affine3A::IDENTITY, false));
            let power = |_, face| Patch::new(&own, face as u32).area * shared.mean(face as u32);
            let (faces, total) = Distribution1d::new(1, count, power);
            let bounds = Bounds::of(placed.mesh.positions.iter().map(|&position| position.into()));
            shared.instanced = Some(Instanced { faces, bounds, power: total[0] });
        }
        shared
    }

    fn mean(&self, face: u32) -> f32 {
        self.profile.as_ref().map_or(1.0, |profile| profile.means[face as usize])
    }

    /// The mean radiance of the points that a lamp's light comes from.
    pub fn typical(&self, lamp: &Lamp) -> f32 {
        self.profile.as_ref().map_or(lamp.factor(), |profile| profile.typical)
    }

    pub fn within(&self) -> Option<&Distribution2d> {
        self.profile.as_ref()?.within.as_ref()
    }

    /// How many lights a lamp has.
    pub fn lights(&self, lamp: &Lamp) -> u32 {
        if self.instanced.is_some() { 1 } else { faces(&lamp.placement) }
    }

    /// One of a lamp's lights, with its row.
    pub fn light(&self, (index, lamp): (u32, &Lamp), face: u32) -> (Cluster, [f32; 16]) {
        let mut patch = Patch::new(&lamp.placement, face);
        let (Some(instanced), Placement::Mesh(placed)) = (&self.instanced, &lamp.placement) else {
            return (lamp.cluster(&patch, self.mean(face)), patch.row(index));
        };
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = placed.to_world.matrix3;
        patch.area = (x.cross(y).length() + y.cross(z).length() + z.cross(x).length()) / 3.0;
        (patch.bounds, patch.facing) = (instanced.bounds.transformed(&placed.to_world), Vec3A::ZERO);
        (lamp.cluster(&patch, instanced.power), patch.row(index))
    }
}
