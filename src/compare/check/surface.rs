//! A material on the plane z = 0, and the sampler that draws its directions.

use std::sync::Arc;

use glam::{Vec2, Vec3A};

use super::view::{Albedo, Measured, VIEWS, Viewed, evenly_spread, toward};
use crate::bsdf::{self, Bsdf, DirectionSampler, Material, Rgb, UniformHemisphere};
use crate::geometry::Surface;
use crate::mc::{self, Directions, Mixture, Moments, Proposal, Sample, Uniforms, chi_square};

/// What draws the directions.
#[derive(Clone)]
pub(super) enum Drawer {
    Directions(bsdf::Directions),
    /// Called directly, so that the densities which come with its draws are tested too.
    Sampler(Arc<dyn DirectionSampler>),
}

pub(super) struct SurfaceView<'a> {
    material: &'a Material,
    drawer: &'a Drawer,
    surface: Surface,
    wo: Vec3A,
    /// With the material's own sampler, and with the drawer's directions.
    bsdf: Bsdf<'a>,
    drawn: Bsdf<'a>,
    degrees: f32,
}

impl<'a> SurfaceView<'a> {
    /// The view at `VIEWS[index]`, or `None` if the material is black from there. Each has its own texel.
    pub fn new(material: &'a Material, drawer: &'a Drawer, index: usize) -> Option<Self> {
        let uv = (Vec2::new(0.31, 0.17) + index as f32 * Vec2::new(0.755, 0.57)).fract();
        let surface = Surface { geometric_normal: Vec3A::Z, normal: Vec3A::Z, uv, dp_du: Vec3A::X, dp_dv: Vec3A::Y };
        let (degrees, wo) = (VIEWS[index], toward(VIEWS[index]));
        let bsdf = material.bsdf(&surface, wo)?;
        let drawn = match drawer {
            Drawer::Directions(directions) => material.bsdf_drawn_by(directions, &surface, Vec3A::ZERO, wo)?,
            Drawer::Sampler(_) => bsdf.clone(),
        };
        Some(Self { material, drawer, surface, wo, bsdf, drawn, degrees })
    }

    /// The BSDF times |cos|, without the factor by which refraction concentrates radiance.
    fn power(&self, wi: Vec3A) -> Rgb {
        let power = self.bsdf.eval(wi).value * self.bsdf.eta(wi).powi(2);
        // A measured colour can lie outside the gamut.
        if is_measured(self.material) { power.max(Rgb::ZERO) } else { power }
    }

    /// How far the BSDF is from its value with the directions swapped, relative to the larger of the two.
    fn asymmetry(&self, wi: Vec3A) -> f32 {
        let back = self.material.bsdf(&self.surface, wi).map_or(Rgb::ZERO, |back| back.eval(self.wo).value);
        // A phase function has no cosine factor.
        let cos = |w: Vec3A| if matches!(self.material, Material::Phase(_)) { 1.0 } else { w.z.abs() };
        let (forward, back) = (self.power(wi) * cos(self.wo), back * cos(wi));
        (forward - back).abs().element_sum() / forward.max(back).element_sum().max(f32::MIN_POSITIVE)
    }
}

fn is_measured(material: &Material) -> bool {
    matches!(material, Material::Measured(_)) || material.children().any(is_measured)
}

impl Viewed for SurfaceView<'_> {
    fn measure(&self, samples: usize, tests: usize, seed: u64) -> Measured {
        let smooth = self.bsdf.delta_probability() < 1.0;
        let fit = smooth.then(|| chi_square(self, &Directions, samples, seed));
        // A material's own sampler helps to integrate it only if it has just proved right.
        let trusted = match self.drawer {
            Drawer::Directions(bsdf::Directions::Lobes) => fit.is_some_and(|fit| fit.passes(tests)),
            _ => smooth && chi_square(&self.bsdf, &Directions, samples / 4, seed).passes(tests),
        };
        let everywhere = UniformHemisphere { frame: self.bsdf.frame(), sphere: self.bsdf.transmits() };
        let proposal = Mixture { first: self.bsdf.clone(), second: everywhere, share: if trusted { 0.8 } else { 0.0 } };

        let mut sums = Moments::<6>::default();
        for mut uniforms in evenly_spread(seed).take((samples / 4).max(2)) {
            let delta = self.bsdf.sample_delta(uniforms.choice).map_or(Rgb::ZERO, |d| d.weight * d.eta * d.eta);
            let mut missed = if self.bsdf.delta_probability() == 0.0 { delta.element_sum() } else { 0.0 };
            let (mut scattered, mut asymmetry) = (Rgb::ZERO, 0.0);
            if let Some(Sample { x: wi, pdf }) = proposal.sample(&mut uniforms) {
                scattered = mc::weight(self.power(wi), pdf);
                asymmetry = scattered.element_sum() * self.asymmetry(wi);
                if !smooth || self.pdf(&wi) <= 0.0 {
                    missed += scattered.element_sum();
                }
            }
            let total = if (scattered.min(delta)).min_element() < 0.0 { Rgb::NAN } else { scattered + delta };
            sums.push([total.x, total.y, total.z, scattered.element_sum(), asymmetry, missed].map(f64::from));
        }
        let [red, green, blue, scattered, asymmetry, missed] = sums.mean;
        let brightest = (0..3).max_by(|&a, &b| sums.mean[a].total_cmp(&sums.mean[b])).unwrap_or(0);
        let total = red + green + blue;
        let mean = if total.is_finite() { sums.mean[brightest] } else { f64::NAN };
        Measured {
            degrees: self.degrees,
            fit,
            asymmetry: (scattered > 0.0).then(|| asymmetry / scattered),
            albedo: Some(Albedo { mean, error: sums.variance_of_mean()[brightest].sqrt() }),
            missed: if total > 0.0 { missed / total } else { 0.0 },
        }
    }

    fn integrand(&self, wi: Vec3A) -> f32 {
        self.power(wi).element_sum()
    }

    fn polar_range(&self) -> [f64; 2] {
        match (self.bsdf.transmits(), self.wo.z > 0.0) {
            (true, _) => [0.0, 1.0],
            (false, true) => [0.0, 0.5],
            (false, false) => [0.5, 1.0],
        }
    }
}

impl Proposal for SurfaceView<'_> {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let frame = self.bsdf.frame();
        let Drawer::Sampler(sampler) = self.drawer else {
            return self.drawn.sample_direction(source).map(|x| Sample { x, pdf: self.pdf(&x) });
        };
        sampler.sample(frame.to_local(self.wo), source).map(|local| Sample { x: frame.to_world(local.x), ..local })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        let frame = self.bsdf.frame();
        match self.drawer {
            Drawer::Sampler(sampler) => sampler.pdf(frame.to_local(self.wo), frame.to_local(*wi)),
            Drawer::Directions(_) => self.drawn.pdf(wi),
        }
    }
}
