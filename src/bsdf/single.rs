//! A material at one point, seen from one direction: the renderer's own code, with one lane in use.

use std::fmt;
use std::sync::Arc;

use glam::Vec3A;

use super::bsdfs::{Bsdfs, MIN_COS};
use super::color::Rgb;
use super::directions::Directions;
use super::lobes::Variates;
use super::material::Peeled;
use super::models::Material;

use crate::geometry::{Frame, Sites, Surface, Uvs};
use crate::mc::{Proposal, Sample, Source, Uniforms};
use crate::simd::{Floats, Level, Mask, Simd, Vectors, dispatch, outlined};

/// The smooth part of a BSDF in one direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evaluation {
    /// The BSDF times |cos|.
    pub value: Rgb,
    /// The density, per solid angle, with which the material's own sampler draws the direction.
    pub pdf: f32,
}

impl Evaluation {
    /// No light, and never drawn.
    pub const ZERO: Self = Self { value: Rgb::ZERO, pdf: 0.0 };
}

/// A perfect reflection or refraction. It has no density.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delta {
    /// Where the light comes from.
    pub wi: Vec3A,
    /// The factor on that light, over the chance of this lobe among the delta lobes.
    pub weight: Rgb,
    /// The index of refraction on `wi`'s side over that on the viewer's.
    pub eta: f32,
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
#[derive(Clone)]
pub struct Bsdf<'a> {
    frame: Frame,
    /// One model, or those of a blend that are not black.
    parts: Vec<Part<'a>>,
}

#[derive(Clone)]
struct Part<'a> {
    weight: f32,
    delta_probability: f32,
    transmits: bool,
    eta: f32,
    lane: Arc<dyn FirstLane + 'a>,
}

impl Material {
    /// How a solid part of the surface scatters light toward `wo`, with the textures read once. `None` is black.
    pub fn bsdf(&self, surface: &Surface, wo: Vec3A) -> Option<Bsdf<'_>> {
        self.bsdf_drawn_by(&Directions::Lobes, surface, Vec3A::ZERO, wo)
    }

    /// As [`Material::bsdf`], with the draws and densities of these `directions`, at a point of the scene.
    pub fn bsdf_drawn_by<'a>(
        &'a self,
        directions: &'a Directions,
        surface: &Surface,
        position: Vec3A,
        wo: Vec3A,
    ) -> Option<Bsdf<'a>> {
        let cos = Some(surface.normal.dot(wo)).filter(|cos| cos.abs() > MIN_COS)?;
        let normal = surface.normal * cos.signum();
        let mut bsdf = Bsdf { frame: Frame::around(normal), parts: Vec::new() };
        let mut waiting = vec![(Peeled::new(self, cos > 0.0), 1.0)];
        while let Some((peeled, weight)) = waiting.pop() {
            dispatch!(Level::new(), simd => {
                let first = Mask::first(simd, 1);
                if let Some(parts) = peeled.parts() {
                    let second = peeled.material.second_share(&Uvs::splat(simd, surface.uv), first)[0];
                    let weights = [weight * (1.0 - second), weight * second];
                    waiting.extend(parts.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0));
                } else if !peeled.is_black() {
                    let drawing = (directions, &Vectors::splat(simd, position));
                    let seen = [&Vectors::splat(simd, normal), &Vectors::splat(simd, wo)];
                    let Some(bsdfs) = peeled.bsdfs(seen, &|sites, _, _| *sites = Sites::splat(simd, surface), drawing, first) else { return };
                    // However the parts of a blend are tilted, their light comes from the sides of the untilted surface.
                    if weight == 1.0 {
                        bsdf.frame = bsdfs.frames.get(0);
                    }
                    let profile = bsdfs.profile;
                    let (delta_probability, eta) = (profile.delta_probability[0], profile.eta[0]);
                    let transmits = profile.transmits.has(0);
                    bsdf.parts.push(Part { weight, delta_probability, transmits, eta, lane: Arc::new(bsdfs) });
                }
            });
        }
        Some(bsdf).filter(|bsdf| !bsdf.parts.is_empty())
    }
}

impl<'a> Bsdf<'a> {
    /// The shading frame, with its normal on the viewer's side.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The shading normal on the viewer's side.
    pub fn normal(&self) -> Vec3A {
        self.frame.normal
    }

    /// Each part, with its probability among the delta lobes or among the smooth ones.
    fn shares(&self, delta: bool) -> impl Iterator<Item = (&Part<'a>, f32)> {
        let mass =
            move |part: &Part| part.weight * if delta { part.delta_probability } else { 1.0 - part.delta_probability };
        let total = self.parts.iter().map(mass).sum::<f32>().max(f32::MIN_POSITIVE);
        self.parts.iter().map(move |part| (part, mass(part) / total))
    }

    fn pick(&self, delta: bool, uniforms: &mut Uniforms) -> Option<(&Part<'a>, f32)> {
        let mut rest = 1.0;
        self.shares(delta).filter(|(_, share)| *share > 0.0).find(|(_, share)| {
            let taken = uniforms.chance(f64::from(share / rest).min(1.0));
            rest = (rest - share).max(f32::MIN_POSITIVE);
            taken
        })
    }

    /// The smooth part for light from `wi`, and the density of [`Bsdf::sample_direction`].
    pub fn eval(&self, wi: Vec3A) -> Evaluation {
        self.shares(false).fold(Evaluation::ZERO, |sum, (part, share)| {
            let Evaluation { value, pdf } = part.lane.eval(wi);
            Evaluation { value: sum.value + value * part.weight, pdf: sum.pdf + pdf * share }
        })
    }

    /// Draws a direction from the smooth part. `None` is a draw of weight zero.
    pub fn sample_direction(&self, uniforms: &mut Uniforms) -> Option<Vec3A> {
        Some(self.pick(false, uniforms)?.0.lane.sample(uniforms)).filter(|wi| *wi != Vec3A::ZERO)
    }

    /// The chance with which to follow a delta lobe: 0 if there is none, and 1 if there is nothing else.
    pub fn delta_probability(&self) -> f32 {
        let total: f32 = self.parts.iter().map(|part| part.weight).sum();
        self.parts.iter().map(|part| part.weight * part.delta_probability).sum::<f32>() / total
    }

    /// Picks a delta lobe by `u` in [0, 1). Its weight is not yet divided by [`Bsdf::delta_probability`].
    pub fn sample_delta(&self, u: f32) -> Option<Delta> {
        let mut uniforms = Uniforms { choice: u, square: [0.0; 2] };
        let (part, share) = self.pick(true, &mut uniforms)?;
        let (wi, weight) = part.lane.sample_delta(uniforms.choice);
        let eta = if wi.dot(self.frame.normal) < 0.0 { part.eta } else { 1.0 };
        (weight != Rgb::ZERO).then(|| Delta { wi, weight: weight * (part.weight / share), eta })
    }

    /// Whether the smooth part carries light from behind the surface.
    pub fn transmits(&self) -> bool {
        self.parts.iter().any(|part| part.transmits)
    }

    /// The index of refraction on `wi`'s side over that on the viewer's, for the smooth part.
    pub fn eta(&self, wi: Vec3A) -> f32 {
        self.parts.iter().find(|part| part.transmits && wi.dot(self.frame.normal) < 0.0).map_or(1.0, |part| part.eta)
    }

    /// A cheap guess at the share of light that it scatters.
    pub fn albedo(&self) -> Rgb {
        self.parts.iter().map(|part| part.lane.albedo_and_breadth().0 * part.weight).sum()
    }

    /// A cheap guess at how much of that goes into broad lobes: 0 for a mirror, 1 for a matte surface.
    pub fn diffuse_share(&self) -> f32 {
        self.parts.iter().map(|part| part.lane.albedo_and_breadth().1 * part.weight).sum()
    }
}

impl fmt::Debug for Bsdf<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Bsdf")
            .field("frame", &self.frame)
            .field("albedo", &self.albedo())
            .finish_non_exhaustive()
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

/// [`Bsdfs`] of whichever instructions the processor has.
trait FirstLane: Send + Sync {
    fn eval(&self, wi: Vec3A) -> Evaluation;
    fn sample(&self, uniforms: &Uniforms) -> Vec3A;
    fn sample_delta(&self, u: f32) -> (Vec3A, Rgb);
    fn albedo_and_breadth(&self) -> (Rgb, f32);
}

impl<S: Simd> FirstLane for Box<Bsdfs<'_, S>> {
    fn eval(&self, wi: Vec3A) -> Evaluation {
        let simd = self.profile.eta.simd();
        outlined!(simd, {
            let found = Bsdfs::eval(self, Vectors::splat(simd, wi), Mask::first(simd, 1));
            Evaluation { value: found.value.get(0), pdf: found.pdf[0] }
        })
    }

    fn sample(&self, &Uniforms { choice, square: [u, v] }: &Uniforms) -> Vec3A {
        let simd = self.profile.eta.simd();
        outlined!(simd, {
            let (square, choice) = ([Floats::splat(simd, u), Floats::splat(simd, v)], Floats::splat(simd, choice));
            Bsdfs::sample(self, Variates { square, choice }, Mask::first(simd, 1)).get(0)
        })
    }

    fn sample_delta(&self, u: f32) -> (Vec3A, Rgb) {
        let simd = self.profile.eta.simd();
        outlined!(simd, {
            let deltas = Bsdfs::sample_delta(self, Floats::splat(simd, u));
            (deltas.wi.get(0), deltas.weight.get(0))
        })
    }

    fn albedo_and_breadth(&self) -> (Rgb, f32) {
        let (albedo, breadth) = Bsdfs::albedo_and_breadth(self);
        (albedo.get(0), breadth[0])
    }
}
