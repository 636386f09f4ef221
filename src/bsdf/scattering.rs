//! A material at one point, seen from one direction.

use glam::Vec3A;

use super::blend::Blend;
use super::conductor::{Mirror, RoughMetal};
use super::custom::CustomLobes;
use super::dielectric::{Glass, RoughGlass};
use super::diffuse::{Lambert, OrenNayar};

use super::lobes::Lobes;
use super::metallic_roughness::GltfLobes;
use super::perturb::Tilt;
use super::phong::PhongLobes;
use super::plastic::{RoughPlastic, SmoothPlastic};
use super::principled::PrincipledLobes;
use super::{Delta, Evaluation, Rgb};
use crate::geometry::Frame;
use crate::mc::{Proposal, Sample, Uniforms};

#[derive(Clone, Debug)]
#[repr(u8)]
pub(super) enum Kind<'a> {
    Lambert(Lambert),
    OrenNayar(OrenNayar),
    Mirror(Mirror),
    RoughMetal(RoughMetal<'a>),
    Glass(Glass),
    RoughGlass(RoughGlass),
    SmoothPlastic(SmoothPlastic),
    RoughPlastic(RoughPlastic<'a>),
    Phong(PhongLobes),
    Principled(PrincipledLobes),
    Gltf(GltfLobes),
    Custom(CustomLobes<'a>),
    Blend(Box<Blend<'a>>),
}

/// One `match` with the same arm for every kind of [`Lobes`], and another for a blend.
macro_rules! dispatch {
    ($kind:expr, $lobes:ident => $each:expr, $blend:ident => $blended:expr) => {
        match $kind {
            Kind::Lambert($lobes) => $each,
            Kind::OrenNayar($lobes) => $each,
            Kind::Mirror($lobes) => $each,
            Kind::RoughMetal($lobes) => $each,
            Kind::Glass($lobes) => $each,
            Kind::RoughGlass($lobes) => $each,
            Kind::SmoothPlastic($lobes) => $each,
            Kind::RoughPlastic($lobes) => $each,
            Kind::Phong($lobes) => $each,
            Kind::Principled($lobes) => $each,
            Kind::Gltf($lobes) => $each,
            Kind::Custom($lobes) => $each,
            Kind::Blend($blend) => $blended,
        }
    };
}

/// How one point scatters light toward one viewer: a smooth part, and perhaps delta lobes.
///
/// Directions are unit vectors in world space that point away from the surface. As a [`Proposal`] it draws the smooth
/// part.
///
/// ```
/// use reweight::bsdf::Material;
/// use reweight::geometry::Surface;
/// use reweight::glam::{Vec2, Vec3A};
/// use reweight::mc::{Uniforms, weight};
/// let up = Vec3A::Z;
/// let surface = Surface { geometric_normal: up, normal: up, uv: Vec2::ZERO, dp_du: Vec3A::X, dp_dv: Vec3A::Y };
/// let matte = Material::diffuse(0.8);
/// let bsdf = matte.bsdf(&surface, up).unwrap();
/// let wi = bsdf.sample_direction(&mut Uniforms { choice: 0.5, square: [0.3, 0.6] }).unwrap();
/// let found = bsdf.eval(wi);
/// assert!((weight(found.value, found.pdf).x - 0.8).abs() < 1e-6);
/// ```
#[derive(Clone, Debug)]
pub struct Bsdf<'a> {
    frame: Frame,
    tilt: Option<Tilt>,
    delta_probability: f32,
    kind: Kind<'a>,
}

impl<'a> Bsdf<'a> {
    #[inline(always)]
    pub(super) fn new(frame: Frame, kind: Kind<'a>, tilt: Option<Tilt>) -> Self {
        let delta_probability = dispatch!(&kind, lobes => lobes.delta_probability(), blend => blend.delta_probability);
        Self { frame, tilt, delta_probability, kind }
    }

    /// The shading frame, with its normal on the viewer's side.
    #[inline]
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The shading normal on the viewer's side.
    #[inline]
    pub fn normal(&self) -> Vec3A {
        self.frame.normal
    }

    /// The smooth part for light from `wi`, and the density of [`Bsdf::sample_direction`].
    #[inline]
    pub fn eval(&self, wi: Vec3A) -> Evaluation {
        if self.tilt.is_some() { self.eval_tilted(wi) } else { self.eval_lobes(wi) }
    }

    #[inline(never)]
    fn eval_lobes(&self, wi: Vec3A) -> Evaluation {
        dispatch!(&self.kind, lobes => lobes.eval(self.frame.to_local(wi)), blend => blend.eval(wi))
    }

    #[inline(never)]
    fn eval_tilted(&self, wi: Vec3A) -> Evaluation {
        let (left, Evaluation { value, pdf }) = (self.terminator(wi), self.eval_lobes(wi));
        if left > 0.0 { Evaluation { value: value * left, pdf } } else { Evaluation::ZERO }
    }

    #[inline]
    fn terminator(&self, wi: Vec3A) -> f32 {
        self.tilt.as_ref().map_or(1.0, |tilt| tilt.terminator(self.frame.normal, wi))
    }

    /// Draws a direction from the smooth part. `None` is a draw of weight zero.
    pub fn sample_direction(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        let local = dispatch!(&self.kind, lobes => lobes.sample(uniforms)?, blend => return blend.sample(uniforms));
        Some(self.frame.to_world(local)).filter(|&wi| self.terminator(wi) != 0.0)
    }

    /// The chance with which to follow a delta lobe: 0 if there is none, and 1 if there is nothing else.
    #[inline]
    pub fn delta_probability(&self) -> f32 {
        self.delta_probability
    }

    /// Picks a delta lobe by `u` in [0, 1). Its weight is not yet divided by [`Bsdf::delta_probability`].
    pub fn sample_delta(&self, u: f32) -> Option<Delta> {
        let local = dispatch!(&self.kind, lobes => lobes.sample_delta(u), blend => return blend.sample_delta(u))?;
        let wi = self.frame.to_world(local.wi);
        let left = self.terminator(wi);
        (left > 0.0).then(|| Delta { wi, weight: local.weight * left, eta: local.eta })
    }

    pub(super) fn transmission(&self) -> Option<f32> {
        dispatch!(&self.kind, lobes => lobes.transmission(), blend => blend.transmission())
    }

    /// Whether the smooth part carries light from behind the surface.
    #[inline]
    pub fn transmits(&self) -> bool {
        matches!(self.kind, Kind::RoughGlass(_) | Kind::Principled(_) | Kind::Gltf(_) | Kind::Blend(_))
            && self.transmission().is_some()
    }

    /// The index of refraction on `wi`'s side over that on the viewer's, for the smooth part.
    #[inline]
    pub fn eta(&self, wi: Vec3A) -> f32 {
        if wi.dot(self.frame.normal) < 0.0 { self.transmission().unwrap_or(1.0) } else { 1.0 }
    }

    /// A cheap guess at the share of light that it scatters.
    pub fn albedo(&self) -> Rgb {
        dispatch!(&self.kind, lobes => lobes.albedo(), blend => blend.albedo())
    }

    /// A cheap guess at how much of that goes into broad lobes: 0 for a mirror, 1 for a matte surface.
    pub fn diffuse_share(&self) -> f32 {
        dispatch!(&self.kind, lobes => lobes.diffuse_share(), blend => blend.diffuse_share())
    }
}

impl Proposal for Bsdf<'_> {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    #[inline]
    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let x = self.sample_direction(source)?;
        Some(Sample { x, pdf: self.eval(x).pdf }).filter(|sample| sample.pdf != 0.0)
    }

    #[inline]
    fn pdf(&self, wi: &Vec3A) -> f32 {
        self.eval(*wi).pdf
    }
}
