//! Area lights: the faces of lamps, sampled a batch at a time.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::lamp::{Lamp, Shared};
use super::patch::{Patch, Patches};
use super::profile::locate;
use super::sample::{LightSamples, ShapeSamples, SurfacePoints};
use super::tree::Cluster;
use crate::bsdf::Rgb;
use crate::geometry::{Interactions, Uvs};
use crate::simd::{BELOW_ONE, Floats, Groups, Mask, Real, Simd, Table, Uints, Vectors, detour, outlined};

const TWO_SIDED: u32 = 1;
/// It has a texture or holes.
const TEXTURED: u32 = 2;
/// Its points are drawn by its texture.
const MAPPED: u32 = 4;
/// It is one light, whose face is yet to be drawn.
const INSTANCE: u32 = 8;

/// The texture lookups that the profiles of all lamps share.
const LOOKUPS: usize = 1 << 22;

pub(super) struct AreaLights {
    lamps: Vec<Lamp>,
    shared: Vec<Arc<Shared>>,
    /// For each lamp: its radiance if that is constant, its flags and its first light.
    lamp_table: Table,
    /// Each lamp's first light.
    firsts: Vec<usize>,
    /// For each light.
    patches: Table,
}

/// Points of lamps for light paths to leave.
pub(super) struct Origins<S: Simd> {
    pub lamp: Uints<S>,
    pub position: Vectors<S>,
    pub normal: Vectors<S>,
    /// How far rounding may move the surface.
    pub error: Floats<S>,
    /// The radiance over the point's density.
    pub intensity: Vectors<S>,
    pub two_sided: Mask<S>,
}

/// A face of a lamp in each lane.
#[derive(Clone, Copy)]
struct Faces<S: Simd> {
    patches: Patches<S>,
    index: Uints<S>,
    radiance: Vectors<S>,
    flags: Uints<S>,
}

impl AreaLights {
    /// Also returns its lights.
    pub fn new(lamps: Vec<Lamp>) -> (Self, Vec<Cluster>) {
        let mut alike = HashMap::new();
        lamps.iter().for_each(|lamp| alike.entry(lamp.likeness()).or_insert((lamp, 0)).1 += 1);
        let lookups = LOOKUPS / alike.values().filter(|(lamp, _)| lamp.radiance.constant().is_none()).count().max(1);
        let share = |(likeness, (lamp, copies))| (likeness, Arc::new(Shared::new(lamp, copies, lookups)));
        let shared: HashMap<_, _> = alike.into_par_iter().map(share).collect();
        let (mut lights, mut rows) = ((Vec::new(), Vec::new()), Vec::new());
        let mut firsts = Vec::new();
        for (index, lamp) in (0..).zip(&lamps) {
            firsts.push(lights.0.len());
            let (shared, constant) = (&shared[&lamp.likeness()], lamp.radiance.constant());
            let flags = (TWO_SIDED * u32::from(lamp.two_sided))
                | (TEXTURED * u32::from(constant.is_none() || lamp.mask.is_some()))
                | (MAPPED * u32::from(shared.within().is_some()))
                | (INSTANCE * u32::from(shared.instanced.is_some()));
            let labels = [flags, lights.0.len() as u32].map(f32::from_bits);
            rows.push(Table::row(&[&constant.unwrap_or_default().to_array(), &labels]));
            lights.extend((0..shared.lights(lamp)).map(|face| shared.light((index, lamp), face)));
        }
        let shared = lamps.iter().map(|lamp| shared[&lamp.likeness()].clone()).collect();
        (Self { lamps, shared, firsts, lamp_table: Table::new(rows), patches: Table::new(lights.1) }, lights.0)
    }

    pub fn firsts(&self) -> &[usize] {
        &self.firsts
    }

    /// For each lamp, its lights and the mean radiance of the points that its light comes from.
    pub fn lamps(&self) -> impl ExactSizeIterator<Item = (usize, f32)> {
        self.lamps.iter().zip(&self.shared).map(|(lamp, shared)| (shared.lights(lamp) as usize, shared.typical(lamp)))
    }

    /// The face of each lane's light, and the density of the point on it over that of an even draw.
    #[inline(always)]
    fn choose<S: Simd>(
        &self,
        light: Uints<S>,
        from: Vectors<S>,
        square: &mut [Floats<S>; 2],
        active: Mask<S>,
    ) -> (Faces<S>, Floats<S>) {
        let patches = Patches::gather(&self.patches, light, from);
        let [r, g, b, flags, first] = self.lamp_table.gather(patches.lamp());
        let (radiance, flags) = (Vectors::new(r, g, b), flags.to_bits());
        let mut faces = Faces { patches, index: light - first.to_bits(), radiance, flags };
        let warped = (active & flags.has(MAPPED | INSTANCE)).any();
        let density =
            if warped { detour(&mut faces, |faces| self.warp(faces, square, active)) } else { r.constant(1.0) };
        (faces, density)
    }

    /// Points of each lane's light, drawn by area and texture.
    #[inline(always)]
    pub fn sample_origins<S: Simd>(&self, light: Uints<S>, mut square: [Floats<S>; 2], active: Mask<S>) -> Origins<S> {
        let (mut faces, density) = self.choose(light, Vectors::zero(active.simd()), &mut square, active);
        let ([s, t], mapped) = (faces.patches.spread(square), faces.flags.has(MAPPED));
        let coordinates = [mapped.select(square[0], s), mapped.select(square[1], t)];
        let SurfacePoints { offset: position, normal, area } = faces.patches.at(coordinates);
        self.read_textures(&mut faces, &coordinates, true, active);
        Origins {
            lamp: faces.patches.lamp(),
            position,
            normal,
            error: faces.patches.error(),
            intensity: density.above(0.0).select(faces.radiance * (area / density), Rgb::ZERO),
            two_sided: faces.flags.has(TWO_SIDED),
        }
    }

    /// Directions toward each lane's light.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        light: Uints<S>,
        from: Vectors<S>,
        mut square: [Floats<S>; 2],
        active: Mask<S>,
    ) -> LightSamples<S> {
        let (mut faces, density) = self.choose(light, from, &mut square, active);
        let (flags, mapped) = (faces.flags, active & faces.flags.has(MAPPED));
        let mut drawn = faces.patches.sample(square, active & !mapped);
        if (active & flags.has(TEXTURED)).any() {
            detour(&mut faces, |faces| detour(&mut drawn, |drawn| self.sample_textured(faces, drawn, &square, active)));
        }
        let cos = flags.has(TWO_SIDED).select(drawn.cos.abs(), drawn.cos);
        LightSamples {
            wi: drawn.wi,
            source: faces.patches.lamp(),
            distance: drawn.distance,
            reach: drawn.distance - drawn.distance.mul_add(1e-5, faces.patches.error()) / cos,
            radiance: faces.radiance,
            pdf: (cos.above(0.0) & drawn.pdf.is_finite()).select(drawn.pdf * density, 0.0),
            discrete: Mask::splat(active.simd(), false),
        }
    }

    /// For points of lamps that rays have hit: their lights, what they send back, and the density with which
    /// [`AreaLights::sample`] finds them.
    #[inline(always)]
    pub fn emitted<S: Simd>(
        &self,
        lamp: Uints<S>,
        from: Vectors<S>,
        wi: Vectors<S>,
        at: &Interactions<S>,
        active: Mask<S>,
    ) -> (Uints<S>, Vectors<S>, Floats<S>) {
        let [r, g, b, flags, first] = self.lamp_table.gather(lamp);
        let (radiance, flags, offset) = (Vectors::new(r, g, b), flags.to_bits(), at.position - from);
        let light = first.to_bits() + (!flags.has(INSTANCE)).select(at.face, 0);
        let mut faces = Faces { patches: Patches::gather(&self.patches, light, from), index: at.face, radiance, flags };
        let mut probability = r.constant(1.0);
        if (active & flags.has(INSTANCE)).any() {
            let lanes = active & flags.has(INSTANCE);
            probability = detour(
                &mut faces,
                #[inline(always)]
                |faces| self.place(faces, lanes),
            );
        }
        let normal = faces.patches.normal(at.geometric_normal);
        let shines = active & (flags.has(TWO_SIDED) | normal.dot(wi).below(0.0));
        let mut pdf = faces.patches.pdf(offset, normal, shines);
        if (shines & flags.has(TEXTURED)).any() {
            detour(&mut faces, |faces| self.emitted_textured(faces, &mut pdf, &[offset, normal], shines));
        }
        (light, shines.select(faces.radiance, Rgb::ZERO), shines.select(pdf * probability, 0.0))
    }

    /// Takes from `left` the lanes that share with the first, and returns what they share.
    #[inline(always)]
    fn next_alike<S: Simd>(&self, faces: &Faces<S>, left: &mut Mask<S>) -> Option<(&Shared, Mask<S>)> {
        let lamp = faces.patches.lamp();
        let shared = &self.shared[lamp[left.lanes().next()?] as usize];
        let lanes = left.filter(|lane| Arc::ptr_eq(shared, &self.shared[lamp[lane] as usize]));
        *left = *left & !lanes;
        Some((shared, lanes))
    }

    /// Draws the faces of instances, and turns `square` into the coordinates of points on mapped lamps. Returns the
    /// density over that of an even draw on the face.
    #[inline(never)]
    fn warp<S: Simd>(&self, faces: &mut Faces<S>, square: &mut [Floats<S>; 2], active: Mask<S>) -> Floats<S> {
        outlined!(active.simd(), {
            let (mut left, mut density) = (active & faces.flags.has(MAPPED | INSTANCE), square[0].constant(1.0));
            while let Some((shared, lanes)) = self.next_alike(faces, &mut left) {
                let mut point = [refill(square[0], square[1]), square[1]];
                if let Some(instanced) = &shared.instanced {
                    let (face, _) = instanced.faces.sample(Uints::splat(lanes.simd(), 0), &mut point[1], lanes);
                    point[1] = (square[0].to_bits() ^ square[1].to_bits().hashed()).hashed().to_unit();
                    faces.index = lanes.select(face, faces.index);
                    density = lanes.select(self.place(faces, lanes), density);
                }
                if let Some(within) = shared.within() {
                    let ([s, t], pdf) = within.sample(faces.index, point, lanes);
                    let share = faces.patches.triangle().select((s + t).below(1.0).select(s.constant(0.5), 0.0), 1.0);
                    (point, density) = ([s, t], lanes.select(density * pdf * share, density));
                }
                *square = [lanes.select(point[0], square[0]), lanes.select(point[1], square[1])];
            }
            density
        })
    }

    /// Puts in the patches of the instances in `left`, and returns the probabilities of their faces.
    #[inline(never)]
    fn place<S: Simd>(&self, faces: &mut Faces<S>, mut left: Mask<S>) -> Floats<S> {
        outlined!(left.simd(), {
            let (lamp, mut probability) = (faces.patches.lamp(), Floats::splat(left.simd(), 1.0));
            for lane in left.lanes() {
                let patch = Patch::new(&self.lamps[lamp[lane] as usize].placement, faces.index[lane]);
                faces.patches.set(lane, patch.row(lamp[lane]));
            }
            while let Some((Shared { instanced: Some(instanced), .. }, lanes)) = self.next_alike(faces, &mut left) {
                let own = instanced.faces.probability(Uints::splat(left.simd(), 0), lanes.select(faces.index, 0));
                probability = lanes.select(own, probability);
            }
            probability
        })
    }

    /// The part of [`AreaLights::sample`] for lamps with a texture or holes.
    #[inline(never)]
    fn sample_textured<S: Simd>(
        &self,
        faces: &mut Faces<S>,
        drawn: &mut ShapeSamples<S>,
        warped: &[Floats<S>; 2],
        active: Mask<S>,
    ) {
        outlined!(active.simd(), {
            let mapped = active & faces.flags.has(MAPPED);
            let [s, t] = faces.patches.coordinates(drawn.wi * drawn.distance);
            drawn.replace(mapped, ShapeSamples::by_area(faces.patches.at(*warped)));
            self.read_textures(faces, &[mapped.select(warped[0], s), mapped.select(warped[1], t)], true, active);
        });
    }

    /// The part of [`AreaLights::emitted`] for lamps with a texture or holes.
    #[inline(never)]
    fn emitted_textured<S: Simd>(
        &self,
        faces: &mut Faces<S>,
        pdf: &mut Floats<S>,
        &[offset, normal]: &[Vectors<S>; 2],
        active: Mask<S>,
    ) {
        outlined!(active.simd(), {
            let (coordinates, mut left) = (faces.patches.coordinates(offset), active & faces.flags.has(MAPPED));
            // The ray has already had its turn to pass through a hole.
            self.read_textures(faces, &coordinates, false, active);
            let even = ShapeSamples::by_area(SurfacePoints { offset, normal, ..faces.patches.at(coordinates) }).pdf;
            let even = faces.patches.triangle().select(0.5 * even, even);
            while let Some((shared, lanes)) = self.next_alike(faces, &mut left) {
                if let Some(within) = shared.within() {
                    *pdf = lanes.select(even * within.pdf(faces.index, coordinates, lanes), *pdf);
                }
            }
        });
    }

    /// Sets the radiance of textured faces to that at `[s, t]`, times the opacity there if `holes` count.
    #[inline(always)]
    fn read_textures<S: Simd>(&self, faces: &mut Faces<S>, [s, t]: &[Floats<S>; 2], holes: bool, active: Mask<S>) {
        let textured = active & faces.flags.has(TEXTURED);
        let Some(lamps) = Groups::by(faces.patches.lamp(), textured, |lamp| &self.lamps[lamp as usize]) else { return };
        let mut uvs = Uvs::splat(active.simd(), glam::Vec2::ZERO);
        for (lamp, lane) in lamps.lanes(textured) {
            locate(&mut uvs, lane, &lamp.placement, faces.index[lane], [s[lane], t[lane]]);
        }
        for (Lamp { radiance, mask, .. }, lanes) in lamps.iter() {
            let lanes = Mask::from_bits(active.simd(), lanes);
            let opacity =
                if let (Some(mask), true) = (mask, holes) { mask.opacities(&uvs, lanes) } else { s.constant(1.0) };
            faces.radiance = lanes.select(radiance.colors(&uvs, lanes) * opacity, faces.radiance);
        }
    }
}

/// Gives `u` back the low bits that the choice of a light has used up. It stays uniform, and all but as stratified.
#[inline(always)]
fn refill<S: Simd>(u: Floats<S>, v: Floats<S>) -> Floats<S> {
    let moved = (u.to_bits().hashed() ^ v.to_bits()).hashed().to_unit().mul_add(1.0 / 4096.0, u);
    moved.below(1.0).select(moved, moved - 1.0).min(BELOW_ONE)
}
