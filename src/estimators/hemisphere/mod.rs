//! One pixel of a surface under a white sky, with the renderer's own materials and proposals.

mod variance;

use std::convert::Infallible;
use std::f64::consts::{PI, TAU};
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{DVec3, Vec2, Vec3A};

use super::options::{require_samples, require_within};
use super::{Exhibit, Findings, InvalidOption, Mark, MethodResult, Series};
use crate::bsdf::{Bsdf, Conductor, Directions, Material, Roughness, luminance};
use crate::geometry::Surface;
use crate::mc::{Proposal, Sample, Source, Sums, Uniforms, Weighted, weight};

/// The renderer works in `f32`, so no interval is narrower than this.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

/// A way to draw directions, under its name.
type Method = (&'static str, Directions);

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

/// What [`PixelIntegral::run_with`] compares, and on what.
#[derive(Clone, Debug)]
pub struct Contest {
    /// A material and its name, in place of the white one. [`PixelIntegral::roughness`] changes its roughness.
    pub material: Option<(String, Material)>,
    /// Each way to draw directions, under its name.
    pub methods: Vec<(&'static str, Directions)>,
    /// Whether to chart their variances against roughness and the angle of view, which takes most of the time.
    pub charts: bool,
}

impl Default for Contest {
    fn default() -> Self {
        Self { material: None, methods: Directions::NAMED[..3].into(), charts: false }
    }
}

impl PixelIntegral {
    /// Runs the experiment.
    pub fn run(&self, seed: u64) -> Result<Findings, InvalidOption> {
        self.run_with(&Contest::default(), seed)
    }

    /// Runs it on any material, with any samplers. Colours count by their luminance.
    pub fn run_with(&self, contest: &Contest, seed: u64) -> Result<Findings, InvalidOption> {
        require_within("--roughness", self.roughness.unwrap_or(1.0), 0.001, 1.0)?;
        require_within("--view-angle", self.view_angle, 0.0, 89.0)?;
        require_samples(self.n)?;
        let ((surface, material), wo) = (self.surface(contest)?, in_plane(-self.view_angle));
        let no_pdf = || InvalidOption {
            name: "--material",
            value: "black or perfectly smooth".into(),
            expected: "one that has a pdf; add --roughness".into(),
        };
        let own = lit_from_above(&material, wo, &Directions::Lobes).ok_or_else(no_pdf)?;
        let known = |alpha| glossy_integral(&own, wo, alpha);
        let truth = contest.material.is_none().then(|| self.roughness.map_or(1.0, known));

        let (mut results, mut densities, mut running, mut histogram) = (Vec::new(), Vec::new(), Vec::new(), None);
        for (address, &(method, ref directions)) in (0..).zip(&contest.methods) {
            let (bsdf, wasted) = (lit_from_above(&material, wo, directions).ok_or_else(no_pdf)?, AtomicU64::new(0));
            let Ok(weighted) = Weighted::sample(self.n, seed, address, |stream, log_weights, _| {
                for log_weight in &mut *log_weights {
                    let sample = bsdf.sample(&mut Uniforms::from_stream(stream));
                    *log_weight = sample.map_or(0.0, |sample| term(&bsdf, sample)).ln();
                }
                wasted.fetch_add(
                    log_weights.iter().filter(|log| **log == f64::NEG_INFINITY).count() as u64,
                    Ordering::Relaxed,
                );
                Ok::<_, Infallible>(())
            });
            let mut estimate = weighted.mean().with_remedy("draw directions from the lobe, or raise -n");
            estimate.ci95 = [estimate.ci95[0] - ROUNDING, estimate.ci95[1] + ROUNDING];
            let (variance, wasted) =
                (self.n as f64 * estimate.std_error.powi(2), wasted.into_inner() as f64 / self.n as f64);
            results.push(MethodResult::new(method, estimate, truth).with("variance", variance).with("wasted", wasted));
            densities.push(slice(method, Mark::Line, &|wi| bsdf.pdf(&wi).into()));
            running.push(Series::running(method, &weighted, Sums::mean));
            let title = format!("Histogram of the terms ({method})");
            histogram.get_or_insert_with(|| Exhibit::histogram(title, "f / pdf", &weighted));
        }

        let title = format!("{surface} under a sky of radiance 1, seen at {}°", self.view_angle);
        let mut findings = Findings::new(title, results, &[]);
        if own.delta_probability() > 0.0 {
            findings.notes.push("Its perfect mirror or glass needs no sampler, and is left out.".into());
        }
        let integral = truth.unwrap_or_else(|| variance::albedo(&own));
        let ideal = |wi| f64::from(luminance(own.eval(wi).value)) / integral;
        densities.push(slice("f / truth, the ideal", Mark::Dashed, &ideal));
        let densities =
            Exhibit::new("Densities in the plane of view", "degrees from the normal", "per steradian", densities);
        findings.exhibits =
            [densities, Exhibit::running("radiance", running, truth)].into_iter().chain(histogram).collect();
        if contest.charts {
            findings.exhibits.extend(variance::charts(&material, self.view_angle, &contest.methods));
        }
        Ok(findings)
    }

    /// What the title calls it, and its material.
    fn surface(&self, contest: &Contest) -> Result<(String, Material), InvalidOption> {
        Ok(match (&contest.material, self.roughness) {
            (None, None) => ("A white matte surface".into(), Material::diffuse(1.0)),
            (None, Some(alpha)) => {
                let metal = Conductor { roughness: Roughness::ggx(alpha as f32), ..Conductor::default() };
                (format!("A white metal of roughness {alpha}"), Material::Conductor(metal))
            }
            (Some((name, material)), None) => (format!("The material {name}"), material.clone()),
            (Some((name, material)), Some(roughness)) if material.roughness().is_none() => {
                let expected = format!("left out, since {name} has none");
                return Err(InvalidOption { name: "--roughness", value: roughness.to_string(), expected });
            }
            (Some((name, material)), Some(roughness)) => {
                (format!("The material {name} at roughness {roughness}"), material.with_roughness(roughness as f32))
            }
        })
    }
}

/// `None` where nothing is sampled.
fn lit_from_above<'a>(material: &'a Material, wo: Vec3A, directions: &'a Directions) -> Option<Bsdf<'a>> {
    let uv = Vec2::splat(0.5);
    let surface = Surface { geometric_normal: Vec3A::Z, normal: Vec3A::Z, uv, dp_du: Vec3A::X, dp_dv: Vec3A::Y };
    material.bsdf_drawn_by(directions, &surface, Vec3A::ZERO, wo).filter(|bsdf| bsdf.delta_probability() < 1.0)
}

fn term(bsdf: &Bsdf<'_>, sample: Sample<Vec3A, f32>) -> f64 {
    // A measured colour can lie outside the gamut, and a weight has no sign.
    weight(luminance(bsdf.eval(sample.x).value).abs(), sample.pdf).into()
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
        for (cos, integrand, under_uniform) in [(0.8_f64, 0.254_648, 1.6), (0.2, 0.063_662, 0.4)] {
            let x = in_plane(cos.acos().to_degrees());
            for (directions, expected) in [(Directions::Uniform, under_uniform), (Directions::Cosine, 1.0)] {
                let bsdf = lit_from_above(&material, Vec3A::Z, &directions).unwrap();
                assert!((bsdf.eval(x).value.x - integrand).abs() < 1e-6);
                assert!((term(&bsdf, Sample { x, pdf: bsdf.pdf(&x) }) - expected).abs() < 1e-6);
            }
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

    /// The variance and the wasted share of `ndf`, `vndf`, `caps` and `bounded`.
    fn four_samplers(alpha: f64, view_angle: f64) -> [[f64; 2]; 4] {
        let contest = Contest { methods: Directions::NAMED[3..7].into(), ..Contest::default() };
        let findings = PixelIntegral { roughness: Some(alpha), view_angle, n: 100_000 }.run_with(&contest, 1).unwrap();
        std::array::from_fn(|index| {
            let MethodResult { estimate, truth, extras, .. } = &findings.results[index];
            assert!((estimate.value - truth.unwrap()).abs() < 4.0 * estimate.std_error, "{alpha}: {index}");
            [extras[0].1, extras[1].1]
        })
    }

    #[test]
    fn the_ggx_samplers_rank_as_their_papers_say() {
        for (alpha, view_angle) in [(0.3, 80.0), (0.8, 60.0)] {
            let [ndf, vndf, caps, bounded] = four_samplers(alpha, view_angle);
            for figure in 0..2 {
                assert!(ndf[figure] > 1.5 * vndf[figure] && bounded[figure] < caps[figure], "{alpha}: {figure}");
                assert!((vndf[figure] / caps[figure] - 1.0).abs() < 0.1, "{alpha}: {figure}");
            }
        }
    }

    /// Head on, a normal beyond 45° reflects into the surface. Those hold α² / (1 + α²) of D cos, and of the visible
    /// normals, which are then the same. The bounded cap ends just there.
    #[test]
    fn head_on_the_wasted_draws_are_those_worked_on_paper() {
        for alpha in [0.5_f64, 1.0] {
            let [ndf, vndf, caps, bounded] = four_samplers(alpha, 0.0).map(|[_, wasted]| wasted);
            let beyond = alpha * alpha / (1.0 + alpha * alpha);
            assert!([ndf, vndf, caps].iter().all(|wasted| (wasted - beyond).abs() < 0.006) && bounded < 1e-4);
        }
    }

    #[test]
    fn the_charted_variance_is_that_of_the_draws() {
        let (metal, wo) = (PixelIntegral { roughness: Some(0.3), ..PixelIntegral::default() }, in_plane(-80.0));
        let (_, material) = metal.surface(&Contest::default()).unwrap();
        let own = lit_from_above(&material, wo, &Directions::Lobes).unwrap();
        for ((_, directions), [drawn, _]) in Directions::NAMED[3..7].iter().zip(four_samplers(0.3, 80.0)) {
            let charted = variance::variance(&lit_from_above(&material, wo, directions).unwrap(), &own);
            assert!((charted / drawn - 1.0).abs() < 0.1, "{directions:?}: {charted}, not {drawn}");
        }
    }
}
