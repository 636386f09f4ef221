//! One pixel of a surface under a white sky, with the renderer's own materials and proposals.

use std::convert::Infallible;
use std::f64::consts::{PI, TAU};

use glam::{DVec3, Vec2, Vec3A};

use super::options::{require_samples, require_within};
use super::{Exhibit, Findings, InvalidOption, Mark, MethodResult, Series};
use crate::bsdf::{Bsdf, Conductor, CosineHemisphere, Material, Roughness, UniformHemisphere};
use crate::geometry::Surface;
use crate::mc::{Proposal, Sample, Source, Sums, Uniforms, Weighted, weight};

/// The renderer works in `f32`, so no interval is narrower than this.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

type Directions<'a> = dyn Proposal<Point = Vec3A, Density = f32, Source = Uniforms> + Sync + 'a;

/// Estimates ∫ BRDF · cos dω with `uniform`, `cosine` and `lobe` directions.
///
/// ```
/// use reweight::estimators::PixelIntegral;
/// let glossy = PixelIntegral { roughness: Some(0.1), ..PixelIntegral::default() };
/// assert_eq!(glossy.run(0)?.best, "lobe");
/// # Ok::<(), reweight::estimators::InvalidOption>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PixelIntegral {
    /// The GGX alpha of a white metal. Without it the surface is matte and white.
    pub roughness: Option<f64>,
    /// The viewer's angle from the normal, in degrees.
    pub view_angle: f64,
    /// The samples of each method.
    pub n: u64,
}

impl Default for PixelIntegral {
    fn default() -> Self {
        Self { roughness: None, view_angle: 30.0, n: 100_000 }
    }
}

impl PixelIntegral {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, InvalidOption> {
        require_within("--roughness", self.roughness.unwrap_or(1.0), 0.001, 1.0)?;
        require_within("--view-angle", self.view_angle, 0.0, 89.0)?;
        require_samples(self.n)?;
        let (material, wo) = (self.material(), in_plane(-self.view_angle));
        let bsdf = lit_from_above(&material, wo);
        let truth = self.roughness.map_or(1.0, |alpha| glossy_integral(&bsdf, wo, alpha));
        let (frame, sphere) = (bsdf.frame(), false);
        let proposals: [(_, &Directions<'_>); 3] = [
            ("uniform", &UniformHemisphere { frame, sphere }),
            ("cosine", &CosineHemisphere { frame, sphere }),
            ("lobe", &bsdf),
        ];

        let (mut results, mut densities, mut running, mut histogram) = (Vec::new(), Vec::new(), Vec::new(), None);
        for (address, (method, proposal)) in (0..).zip(proposals) {
            let Ok(weighted) = Weighted::sample(self.n, seed, address, |stream, log_weights, _| {
                for log_weight in log_weights {
                    let sample = proposal.sample(&mut Uniforms::from_stream(stream));
                    *log_weight = sample.map_or(0.0, |sample| term(&bsdf, sample)).ln();
                }
                Ok::<_, Infallible>(())
            });
            let mut estimate = weighted.mean().with_remedy("draw directions from the lobe, or raise -n");
            estimate.ci95 = [estimate.ci95[0] - ROUNDING, estimate.ci95[1] + ROUNDING];
            let variance = self.n as f64 * estimate.std_error.powi(2);
            results.push(MethodResult::new(method, estimate, Some(truth)).with("variance", variance));
            densities.push(slice(method, Mark::Line, &|wi| proposal.pdf(&wi).into()));
            running.push(Series::running(method, &weighted, Sums::mean));
            histogram
                .get_or_insert_with(|| Exhibit::histogram("Histogram of the terms (uniform)", "f / pdf", &weighted));
        }

        let surface = self.roughness.map_or("matte surface".into(), |alpha| format!("metal of roughness {alpha}"));
        let title = format!("A white {surface} under a sky of radiance 1, seen at {}°", self.view_angle);
        let mut findings = Findings::new(title, results, &[]);
        densities.push(slice("f / truth, the ideal", Mark::Dashed, &|wi| f64::from(bsdf.eval(wi).value.x) / truth));
        let densities =
            Exhibit::new("Densities in the plane of view", "degrees from the normal", "per steradian", densities);
        findings.exhibits =
            [densities, Exhibit::running("radiance", running, Some(truth))].into_iter().chain(histogram).collect();
        Ok(findings)
    }

    fn material(&self) -> Material {
        let metal = |alpha| Conductor { roughness: Roughness::ggx(alpha as f32), ..Conductor::default() };
        self.roughness.map_or(Material::diffuse(1.0), |alpha| Material::Conductor(metal(alpha)))
    }
}

fn lit_from_above(material: &Material, wo: Vec3A) -> Bsdf<'_> {
    let surface =
        Surface { geometric_normal: Vec3A::Z, normal: Vec3A::Z, uv: Vec2::ZERO, dp_du: Vec3A::X, dp_dv: Vec3A::Y };
    material.bsdf(&surface, wo).expect("a white surface that faces the viewer reflects")
}

fn term(bsdf: &Bsdf<'_>, sample: Sample<Vec3A, f32>) -> f64 {
    weight(bsdf.eval(sample.x).value.x, sample.pdf).into()
}

fn in_plane(degrees: f64) -> Vec3A {
    let (sin, cos) = degrees.to_radians().sin_cos();
    DVec3::new(sin, 0.0, cos).as_vec3a()
}

fn slice(name: &str, mark: Mark, value: &dyn Fn(Vec3A) -> f64) -> Series {
    Series::curve(name, mark, [-89.9, 89.9], |degrees| value(in_plane(degrees)))
}

/// Quadrature over half vectors, even in the log of their slope, which resolves a lobe of any width and its tail.
fn glossy_integral(bsdf: &Bsdf<'_>, wo: Vec3A, alpha: f64) -> f64 {
    const SLOPES: u32 = 1500;
    const TURNS: u32 = 64;
    let (wo, from, to) = (wo.as_dvec3(), alpha.ln() - 9.0, 5.0);
    let (step, mut sum) = ((to - from) / f64::from(SLOPES), 0.0);
    for slope in (0..SLOPES).map(|i| (from + step * (f64::from(i) + 0.5)).exp()) {
        let (sin, cos) = slope.atan().sin_cos();
        // The lobe is symmetric about the plane of view.
        for azimuth in (0..TURNS).map(|j| PI * (f64::from(j) + 0.5) / f64::from(TURNS)) {
            let half = DVec3::new(sin * azimuth.cos(), sin * azimuth.sin(), cos);
            let value = bsdf.eval((2.0 * wo.dot(half) * half - wo).as_vec3a()).value.x;
            sum += f64::from(value) * 4.0 * wo.dot(half).max(0.0) * sin * sin * cos;
        }
    }
    sum * step * TAU / f64::from(TURNS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_terms_on_a_matte_surface() {
        let material = Material::diffuse(1.0);
        let bsdf = lit_from_above(&material, Vec3A::Z);
        let (frame, sphere) = (bsdf.frame(), false);
        for (cos, integrand, under_uniform) in [(0.8_f64, 0.254_648, 1.6), (0.2, 0.063_662, 0.4)] {
            let x = in_plane(cos.acos().to_degrees());
            let under = |proposal: &Directions<'_>| term(&bsdf, Sample { x, pdf: proposal.pdf(&x) });
            assert!((bsdf.eval(x).value.x - integrand).abs() < 1e-6);
            assert!((under(&UniformHemisphere { frame, sphere }) - under_uniform).abs() < 1e-6);
            assert!((under(&CosineHemisphere { frame, sphere }) - 1.0).abs() < 1e-6);
        }
    }

    #[test]
    fn on_a_matte_surface_uniform_has_variance_one_third_and_cosine_none() {
        let findings = PixelIntegral::default().run(0).unwrap();
        let variance = |method| 1e5 * findings.result(method).unwrap().estimate.std_error.powi(2);
        assert!((variance("uniform") - 1.0 / 3.0).abs() < 0.005 && variance("cosine") < 1e-12);
        assert!(findings.results.iter().all(|result| result.estimate.reasons.is_empty()));
    }

    #[test]
    fn all_proposals_agree_with_quadrature_on_glossy_surfaces() {
        for (alpha, view_angle) in [(0.05, 0.0), (0.3, 30.0), (1.0, 80.0)] {
            for result in (PixelIntegral { roughness: Some(alpha), view_angle, n: 200_000 }).run(2).unwrap().results {
                let error = result.estimate.value - result.truth.unwrap();
                assert!(error.abs() < 4.0 * result.estimate.std_error, "{alpha}: {result:?}");
            }
        }
    }
}
