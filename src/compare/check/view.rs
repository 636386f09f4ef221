//! A subject seen from one direction, and what is measured there.

use glam::{Vec2, Vec3A};

use super::Subject;
use crate::bsdf::{Bsdf, Rgb, UniformHemisphere};
use crate::geometry::Surface;
use crate::mc::{self, Directions, Fit, Mixture, Moments, Proposal, Sample, Uniforms, chi_square, hash};

/// The viewer's angles from the normal. From behind glass, one lies on each side of the critical angle.
pub(super) const VIEWS: [f32; 6] = [0.0, 35.0, 65.0, 87.0, 150.0, 125.0];

/// A subject on the plane z = 0. As a [`Proposal`] it is the subject's sampler.
pub(super) struct View<'a> {
    subject: &'a Subject,
    surface: Surface,
    wo: Vec3A,
    pub bsdf: Bsdf<'a>,
    pub degrees: f32,
}

pub(super) struct Measured {
    pub degrees: f32,
    /// `None` where there are only delta lobes.
    pub fit: Option<Fit>,
    /// The mean relative change of the BSDF when its directions are swapped. `None` without a smooth part.
    pub asymmetry: Option<f64>,
    /// Of the brightest channel, in power rather than radiance. NaN if a value was not valid.
    pub albedo: f64,
    pub albedo_error: f64,
    /// The share of the scattered light that the sampler cannot draw.
    pub missed: f64,
}

impl<'a> View<'a> {
    /// The view at `VIEWS[index]`, or `None` if the material is black from there. Each has its own texel.
    pub fn new(subject: &'a Subject, index: usize) -> Option<Self> {
        let uv = (Vec2::new(0.31, 0.17) + index as f32 * Vec2::new(0.755, 0.57)).fract();
        let surface = Surface { geometric_normal: Vec3A::Z, normal: Vec3A::Z, uv, dp_du: Vec3A::X, dp_dv: Vec3A::Y };
        // Off both axes, so that anisotropy shows, with the mirror direction far from the seam of the azimuth.
        let (degrees, toward) = (VIEWS[index], Vec2::from_angle(210_f32.to_radians()));
        let (sin, cos) = degrees.to_radians().sin_cos();
        let wo = Vec3A::new(sin * toward.x, sin * toward.y, cos);
        Some(Self { subject, surface, wo, bsdf: subject.material.bsdf(&surface, wo)?, degrees })
    }

    pub fn measure(&self, samples: usize, tests: usize, seed: u64) -> Measured {
        let smooth = self.bsdf.delta_probability() < 1.0;
        let fit = smooth.then(|| chi_square(self, &Directions, samples, seed));
        // A material's own sampler helps to integrate it only if it has just proved right.
        let trusted = match self.subject.sampler {
            None => fit.is_some_and(|fit| fit.passes(tests)),
            Some(_) => smooth && chi_square(&self.bsdf, &Directions, samples / 4, seed).passes(tests),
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
        Measured {
            degrees: self.degrees,
            fit,
            asymmetry: (scattered > 0.0).then(|| asymmetry / scattered),
            albedo: if total.is_finite() { sums.mean[brightest] } else { f64::NAN },
            albedo_error: sums.variance_of_mean()[brightest].sqrt(),
            missed: if total > 0.0 { missed / total } else { 0.0 },
        }
    }

    /// The BSDF times |cos|, without the factor by which refraction concentrates radiance.
    pub fn power(&self, wi: Vec3A) -> Rgb {
        self.bsdf.eval(wi).value * self.bsdf.eta(wi).powi(2)
    }

    /// How far the BSDF is from its value with the directions swapped, relative to the larger of the two.
    fn asymmetry(&self, wi: Vec3A) -> f32 {
        let back = self.subject.material.bsdf(&self.surface, wi).map_or(Rgb::ZERO, |back| back.eval(self.wo).value);
        let (forward, back) = (self.power(wi) * self.wo.z.abs(), back * wi.z.abs());
        (forward - back).abs().element_sum() / forward.max(back).element_sum().max(f32::MIN_POSITIVE)
    }
}

/// A randomly shifted Kronecker sequence. It makes an albedo of 1 read 1.000; errors that assume independence are safe.
fn evenly_spread(seed: u64) -> impl Iterator<Item = Uniforms> {
    // The fractions of √2, √3 and √7, in 32 bits.
    const STEPS: [u32; 3] = [0x6a09_e667, 0xbb67_ae85, 0xa54f_f53b];
    (0_u32..).map(move |index| {
        let at = |axis: usize| (hash(seed, axis as u64) as u32).wrapping_add(index.wrapping_mul(STEPS[axis]));
        let [choice, u, v] = [0, 1, 2].map(|axis| (at(axis) >> 8) as f32 / (1 << 24) as f32);
        Uniforms { choice, square: [u, v] }
    })
}

impl Proposal for View<'_> {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let frame = self.bsdf.frame();
        let Some(sampler) = &self.subject.sampler else {
            return self.bsdf.sample_direction(source).map(|x| Sample { x, pdf: self.pdf(&x) });
        };
        sampler.sample(frame.to_local(self.wo), source).map(|local| Sample { x: frame.to_world(local.x), ..local })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        let frame = self.bsdf.frame();
        match &self.subject.sampler {
            Some(sampler) => sampler.pdf(frame.to_local(self.wo), frame.to_local(*wi)),
            None => self.bsdf.pdf(wi),
        }
    }
}
