//! What can be asked of any [`Material`], and how its wrappers are peeled off.

use std::cell::Cell;
use std::sync::Arc;

use glam::{Vec2, Vec3A};

use super::bsdfs::{Bsdfs, Drawing, Receiver, Request, Side};
use super::directions::Directions;
use super::lobes::share;
use super::model::Traits;
use super::models::Material;
use super::perturb::Perturbation;
use super::shading::Surfaces;
use super::texture::Texture;
use crate::geometry::{Attributes, Locator, Sites, Uvs};
use crate::simd::{Floats, Groups, LANES, Level, Mask, Simd, Vectors, dispatch, outlined};

impl Default for Material {
    /// Matte, of albedo 0.5.
    fn default() -> Self {
        Self::diffuse(0.5)
    }
}

impl Material {
    /// Lambert's matte surface.
    pub fn diffuse(reflectance: impl Into<Texture>) -> Self {
        Self::Diffuse { reflectance: reflectance.into() }
    }

    /// No surface at all, for the boundary of a medium.
    pub fn invisible() -> Self {
        Self::Mask { opacity: 0.0.into(), cutoff: None, material: Arc::default() }
    }

    /// This material on both sides.
    #[must_use]
    pub fn two_sided(self) -> Self {
        Self::TwoSided { front: Arc::new(self), back: None }
    }

    /// The materials that this one wraps or mixes. A model has none.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        let children = match self {
            Self::TwoSided { front, back } => [Some(front), back.as_ref()],
            Self::Blend { first, second, .. } => [Some(first), Some(second)],
            Self::Mask { material, .. }
            | Self::Bump { material, .. }
            | Self::NormalMap { material, .. }
            | Self::Sampled { material, .. } => [Some(material), None],
            _model => [None, None],
        };
        children.into_iter().flatten().map(|child| &**child)
    }

    /// Whether shading reads a surface's texture coordinates or tangents.
    pub fn needs_uv(&self) -> bool {
        let own = match self {
            Self::TwoSided { .. } | Self::Sampled { .. } => false,
            Self::Mask { opacity: texture, .. } | Self::Blend { weight: texture, .. } => texture.constant().is_none(),
            Self::Bump { .. } | Self::NormalMap { .. } => true,
            model => Peeled::new(model, true).summary().textured,
        };
        own || self.children().any(Self::needs_uv)
    }

    /// Whether light may cross the surface, through holes or otherwise. Mitsuba refuses to make these two-sided.
    pub fn is_transparent(&self) -> bool {
        matches!(self, Self::Mask { .. })
            || self.traits().is_some_and(|traits| traits.transparent)
            || self.children().any(Self::is_transparent)
    }

    /// Whether a user's sampler would draw for it anywhere, as far as sixteen points show.
    pub(crate) fn is_drawn_by(&self, directions: &Directions) -> bool {
        let here = |traits: Traits| !traits.specular && Peeled::new(self, true).summary_under(directions).stood_in;
        directions.replaces().is_some()
            && (self.traits().is_some_and(here) || self.children().any(|child| child.is_drawn_by(directions)))
    }

    pub(crate) fn optics(&self) -> Optics {
        let Some(traits) = self.traits() else {
            return self.children().map(Self::optics).fold(Optics::default(), |a, b| Optics {
                delta: a.delta || b.delta,
                rough: a.rough || b.rough,
                thin: a.thin || b.thin,
                sharp: a.sharp || b.sharp,
            });
        };
        let Summary { breadth, delta, thin, .. } = Peeled::new(self, true).summary();
        Optics { delta, rough: !traits.specular, thin, sharp: delta && traits.specular || breadth < NARROW_BREADTH }
    }

    /// Whether it may have holes.
    pub fn is_masked(&self) -> bool {
        matches!(self, Self::Mask { .. }) || self.children().any(Self::is_masked)
    }

    /// The chance that a ray meets the material at `uv`. [`Material::bsdf`] describes the rays that do.
    pub fn opacity(&self, uv: Vec2) -> f32 {
        self.opacity_with(uv, None)
    }

    pub(crate) fn opacity_with(&self, uv: Vec2, attributes: Option<Attributes>) -> f32 {
        dispatch!(Level::new(), simd => self.opacities(&Uvs::splat(simd, uv).with(attributes), Mask::first(simd, 1))[0])
    }

    #[inline(never)]
    pub(crate) fn opacities<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Floats<S> {
        outlined!(active.simd(), {
            let solid = Floats::splat(active.simd(), 1.0);
            let inner = if let Some(child) = self.children().next() { child.opacities(uv, active) } else { solid };
            match self {
                Self::Mask { opacity, cutoff: None, .. } => inner * opacity.values(uv, active).saturate(),
                Self::Mask { opacity, cutoff: Some(cutoff), .. } => {
                    (!opacity.values(uv, active).below(*cutoff)).select(inner, 0.0)
                }
                Self::Blend { weight, second, .. } => {
                    inner.lerp(second.opacities(uv, active), weight.values(uv, active).saturate())
                }
                _solid => inner,
            }
        })
    }

    /// The probability that a ray which has met a blend has met its second part: the likelier, the fewer holes that has.
    #[inline(always)]
    pub(super) fn second_share<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Floats<S> {
        let Self::Blend { weight, first, second } = self else { return Floats::splat(active.simd(), 0.0) };
        let weight = weight.values(uv, active).saturate();
        share(weight * second.opacities(uv, active), (1.0 - weight) * first.opacities(uv, active))
    }

    /// The roughness of its first glossy or mirror lobe, in the material's own terms: mostly a microfacet alpha.
    pub fn roughness(&self) -> Option<f32> {
        self.own_roughness().or_else(|| self.children().find_map(Self::roughness))
    }

    /// A copy in which every lobe that has a [roughness](Material::roughness) has this one.
    #[must_use]
    pub fn with_roughness(&self, value: f32) -> Self {
        let change = |child: &mut Arc<Self>| *child = Arc::new(child.with_roughness(value));
        let mut copy = self.clone();
        match &mut copy {
            Self::TwoSided { front, back } => std::iter::once(front).chain(back).for_each(change),
            Self::Blend { first, second, .. } => [first, second].into_iter().for_each(change),
            Self::Mask { material, .. }
            | Self::Bump { material, .. }
            | Self::NormalMap { material, .. }
            | Self::Sampled { material, .. } => {
                change(material);
            }
            model => model.set_own_roughness(value),
        }
        copy
    }
}

/// A material of less breadth than this counts as narrow.
pub(super) const NARROW_BREADTH: f32 = 0.3;

/// The lobes that a material has anywhere, as far as sixteen points show.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Optics {
    pub delta: bool,
    pub rough: bool,
    /// Some light goes straight through.
    pub thin: bool,
    /// It may cast caustics.
    pub sharp: bool,
}

/// One side of a material, down to its model or to a blend.
#[derive(Clone)]
pub(super) struct Peeled<'a> {
    pub material: &'a Material,
    pub side: Side,
    /// Whether a two-sided material has turned the surface over.
    turned: bool,
}

/// A model, on average over a surface.
#[derive(Default)]
pub(super) struct Summary {
    pub albedo: Vec3A,
    pub breadth: f32,
    pub textured: bool,
    /// Whether the strategy draws for it anywhere.
    pub stood_in: bool,
    pub delta: bool,
    pub thin: bool,
}

impl<'a> Peeled<'a> {
    pub fn new(material: &'a Material, front: bool) -> Self {
        Self { material, side: Side { front, perturbations: Vec::new(), facets: None }, turned: false }.peel(material)
    }

    fn peel(mut self, material: &'a Material) -> Self {
        let (front, turned) = (self.side.front, self.turned);
        let mut perturb = |texture: &Texture, convention| {
            self.side.perturbations.push(Perturbation { texture: texture.clone(), convention, front, turned });
        };
        let inner = match material {
            Material::TwoSided { front: inner, back } if !front => {
                (self.side.front, self.turned) = (true, !turned);
                back.as_ref().unwrap_or(inner)
            }
            Material::TwoSided { front: inner, .. } | Material::Mask { material: inner, .. } => inner,
            Material::Bump { height, material } => {
                perturb(height, None);
                material
            }
            Material::NormalMap { normals, convention, material } => {
                perturb(normals, Some(*convention));
                material
            }
            Material::Sampled { facets, material } => {
                self.side.facets = Some(*facets);
                material
            }
            model_or_blend => return Self { material: model_or_blend, ..self },
        };
        self.peel(inner)
    }

    /// The two parts, if it is a blend.
    pub fn parts(&self) -> Option<[Self; 2]> {
        let Material::Blend { first, second, .. } = self.material else { return None };
        Some([first, second].map(|part| self.clone().peel(part)))
    }

    /// Whether it is an opaque model seen from behind.
    pub fn is_black(&self) -> bool {
        self.material.traits().is_some_and(|traits| !self.side.front && !traits.transparent)
    }

    /// A model's BSDFs, at points whose normals are on the viewer's side.
    #[inline(always)]
    pub fn bsdfs<S: Simd>(
        &self,
        [normal, wo]: [&Vectors<S>; 2],
        locate: Locator<S>,
        drawing: Drawing<'a, '_, S>,
        active: Mask<S>,
    ) -> Option<Box<Bsdfs<'a, S>>> {
        let (mut kept, surfaces) = (None, &mut Surfaces::new(active.simd(), locate));
        let (simd, sides) = (active.simd(), Groups::one(&self.side, active.bits()));
        let anisotropic = Mask::splat(simd, self.material.traits().is_some_and(|traits| traits.anisotropic));
        let (front, facets, receiver) =
            (Mask::splat(simd, self.side.front), self.side.facets, Receiver::Keep(&mut kept));
        let mut request = Request {
            normal,
            wo,
            drawing,
            active,
            front,
            anisotropic,
            facets,
            perturbed: Some(&sides),
            surfaces,
            receiver,
        };
        Material::shade(&Groups::one(self.material, active.bits()), &mut request);
        kept
    }

    /// Of a model, from sixteen points.
    pub fn summary(&self) -> Summary {
        self.summary_under(&Directions::Lobes)
    }

    fn summary_under(&self, directions: &'a Directions) -> Summary {
        let textured = Cell::new(false);
        dispatch!(Level::new(), simd => {
            let [normal, wo] = [Vectors::splat(simd, Vec3A::Z), Vectors::splat(simd, Vec3A::new(0.6, 0.0, 0.8))];
            let locate = |sites: &mut Sites<_>, _, _| {
                textured.set(true);
                (0..LANES).for_each(|lane| sites.uv.set(lane, (Vec2::new(0.755, 0.57) * lane as f32 + 0.3).fract(), None));
                (sites.dp_du, sites.dp_dv) = (Vectors::splat(simd, Vec3A::X), Vectors::splat(simd, Vec3A::Y));
            };
            let Some(bsdfs) = self.bsdfs([&normal, &wo], &locate, (directions, &normal), Mask::splat(simd, true)) else { return Summary::default() };
            let (Vectors { x, y, z }, breadth) = bsdfs.albedo_and_breadth();
            let (delta, thin) = (bsdfs.profile.delta_probability.above(0.0).any(), (!bsdfs.straight(-wo).is_zero()).any());
            Summary { albedo: Vec3A::new(x.mean(), y.mean(), z.mean()), breadth: breadth.mean(), textured: textured.get(), stood_in: bsdfs.stand_in.is_some(), delta, thin }
        })
    }
}
