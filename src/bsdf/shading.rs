//! Where a model reads its parameters: a batch of surface points, each with a material of that model.

use super::color::Rgb;
use super::lobes::{Distribution, Roughness, Roughnesses, View};
use super::texture::Texture;
use crate::geometry::{Frames, Locator, Sites, Uvs};
use crate::simd::{Floats, Groups, Mask, Simd, Vectors};

/// The texture coordinates and tangents of a batch of points, found only for the lanes that ask for them.
pub(crate) struct Surfaces<'s, S: Simd> {
    locate: Locator<'s, S>,
    /// The lanes whose coordinates are known, and those whose tangents are too.
    known: [u32; 2],
    sites: Sites<S>,
}

impl<'s, S: Simd> Surfaces<'s, S> {
    #[inline(always)]
    pub fn new(simd: S, locate: Locator<'s, S>) -> Self {
        Self { locate, known: [0; 2], sites: Sites::zero(simd) }
    }

    #[inline(always)]
    fn fill(&mut self, lanes: Mask<S>, tangents: bool) -> &Sites<S> {
        let unknown = lanes.bits() & !self.known[usize::from(tangents)];
        if unknown != 0 {
            (self.locate)(&mut self.sites, Mask::from_bits(lanes.simd(), unknown), tangents);
            self.known = [self.known[0] | unknown, self.known[1] | if tangents { unknown } else { 0 }];
        }
        &self.sites
    }

    /// The coordinates and tangents, which hold in these lanes.
    #[inline(always)]
    pub fn of(&mut self, lanes: Mask<S>) -> &Sites<S> {
        self.fill(lanes, true)
    }

    /// The coordinates alone.
    #[inline(always)]
    pub fn uv(&mut self, lanes: Mask<S>) -> &Uvs<S> {
        &self.fill(lanes, false).uv
    }

    /// The same without a mesh's attributes.
    #[inline(always)]
    pub fn coordinates(&mut self, lanes: Mask<S>) -> [Floats<S>; 2] {
        let uv = self.uv(lanes);
        [uv.u, uv.v]
    }

    /// The coordinates that `texture` needs in these lanes.
    #[inline(always)]
    pub fn uv_for(&mut self, texture: &Texture, lanes: Mask<S>) -> &Uvs<S> {
        if texture.constant().is_some() { &self.sites.uv } else { self.uv(lanes) }
    }
}

/// Points to be shaded. `M` refers to one material, and each method takes a function from it to a parameter.
pub(crate) struct Shading<'s, 't, M, S: Simd> {
    pub view: View<S>,
    /// The frames that `view` is in, and the normals before any bump or normal map.
    pub frames: &'s Frames<S>,
    pub untilted: &'s Vectors<S>,
    pub materials: Groups<M>,
    pub surfaces: &'s mut Surfaces<'t, S>,
}

impl<'a, M: Copy, S: Simd> Shading<'_, '_, M, S> {
    #[inline(always)]
    pub fn color(&mut self, texture: impl Fn(M) -> &'a Texture) -> Vectors<S> {
        self.materials.merge(
            self.view.active.simd(),
            #[inline(always)]
            |material, lanes| texture(material).colors(self.surfaces.uv_for(texture(material), lanes), lanes),
        )
    }

    #[inline(always)]
    pub fn value(&mut self, texture: impl Fn(M) -> &'a Texture) -> Floats<S> {
        self.materials.merge(
            self.view.active.simd(),
            #[inline(always)]
            |material, lanes| texture(material).values(self.surfaces.uv_for(texture(material), lanes), lanes),
        )
    }

    /// A [`Shading::value`] held within [0, 1].
    #[inline(always)]
    pub fn fraction(&mut self, texture: impl Fn(M) -> &'a Texture) -> Floats<S> {
        self.value(texture).saturate()
    }

    #[inline(always)]
    pub fn number(&self, number: impl Fn(M) -> f32) -> Floats<S> {
        self.materials.merge(
            self.view.active.simd(),
            #[inline(always)]
            |material, lanes| Floats::splat(lanes.simd(), number(material)),
        )
    }

    #[inline(always)]
    pub fn rgb(&self, color: impl Fn(M) -> Rgb) -> Vectors<S> {
        self.materials.merge(
            self.view.active.simd(),
            #[inline(always)]
            |material, lanes| Vectors::splat(lanes.simd(), color(material)),
        )
    }

    #[inline(always)]
    pub fn flag(&self, flag: impl Fn(M) -> bool) -> Mask<S> {
        self.materials.filter(self.view.active.simd(), flag)
    }

    #[inline(always)]
    pub fn roughness(&mut self, roughness: impl Fn(M) -> &'a Roughness) -> Roughnesses<S> {
        let mut alpha = [self.value(|m| &roughness(m).alpha); 2];
        if self.flag(|m| roughness(m).alpha_v.is_some()).any() {
            alpha[1] = self.value(|m| roughness(m).alpha_v.as_ref().unwrap_or(&roughness(m).alpha));
        }
        Roughnesses::new(alpha, self.flag(|m| roughness(m).distribution == Distribution::Beckmann))
    }
}
