//! Why one pixel is noisy: its integrand beside each strategy's pdf, and the values that their paths brought back.

use glam::{Vec2, Vec3A};
use rand::RngExt;
use rayon::prelude::*;
use serde::Serialize;

use crate::bsdf::luminance;
use crate::mc::{Moments, Verdict, stream, t_quantile_975};
use crate::render::{Budget, Probe, Renderer, Settings, Strategy};
use crate::scene::Scene;

/// The cells across the map of directions.
pub(crate) const CELLS: usize = 112;
/// The paths whose directions are shown.
const SHOWN: usize = 256;
const INTEGRAND_ROUNDS: u64 = 24;
const PDF_ROUNDS: u64 = 4;
const REFERENCE_PATHS: usize = 1 << 15;

/// One pixel under several strategies. All values are luminances.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// Its column and row.
    pub pixel: [u32; 2],
    /// Its value by a long, independent run of `mis`.
    pub reference: f64,
    /// The first rough surface that it shows, if it shows one.
    pub surface: Option<InspectedSurface>,
    /// One for each strategy.
    #[serde(rename = "results")]
    pub sides: Vec<InspectedStrategy>,
}

/// What is integrated at a surface. Directions are points of the unit disc, in an equal-area projection with the normal
/// in the middle and the viewer to the left.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedSurface {
    /// The material's name.
    pub material: String,
    /// Whether the disc is the whole sphere, not only the upper half.
    pub transmits: bool,
    /// The direction to the viewer.
    #[serde(skip)]
    pub viewer: [f32; 2],
    /// BRDF × cosine × incoming light over its integral, in square rows; NaN outside the disc.
    #[serde(skip)]
    pub integrand: Vec<f32>,
}

/// How one strategy fares at a pixel.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedStrategy {
    /// Its name.
    pub strategy: String,
    /// The mean of its paths.
    pub estimate: f64,
    /// A 95% interval, as if the paths were independent.
    pub ci95: [f64; 2],
    /// Their effective number.
    pub ess: f64,
    /// Whether that is enough to trust the interval.
    #[serde(serialize_with = "by_name")]
    pub verdict: Verdict,
    /// Each path's f / pdf.
    pub paths: Vec<f32>,
    /// The density of its directions, those aimed at lights included, laid out as the integrand.
    #[serde(skip)]
    pub pdf: Vec<f32>,
    /// The directions of the first paths.
    #[serde(skip)]
    pub draws: Vec<InspectedDraw>,
}

fn by_name<S: serde::Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(verdict.name())
}

/// A sampled direction.
#[derive(Clone, Copy, Debug)]
pub struct InspectedDraw {
    /// Its place on the disc.
    pub at: [f32; 2],
    /// Its f / pdf.
    pub value: f32,
    /// Whether it was aimed at a light.
    pub is_light: bool,
}

/// Lambert's azimuthal equal-area projection.
#[derive(Clone, Copy)]
struct Disc {
    /// The azimuth that points right.
    right: Vec2,
    /// 1 - z at the rim.
    depth: f32,
}

impl Disc {
    fn new(probe: &Probe) -> Self {
        let right = Vec2::new(-probe.wo().x, -probe.wo().y).normalize_or(Vec2::X);
        Self { right, depth: if probe.transmits() { 2.0 } else { 1.0 } }
    }

    fn point(self, direction: Vec3A) -> [f32; 2] {
        let azimuth = Vec2::new(direction.x, direction.y).normalize_or(Vec2::X);
        let radius = ((1.0 - direction.z).max(0.0) / self.depth).sqrt();
        [radius * azimuth.dot(self.right), radius * azimuth.dot(self.right.perp())]
    }

    fn direction(self, point: Vec2) -> Vec3A {
        let z = 1.0 - self.depth * point.length_squared().min(0.9999);
        let flat = self.right.rotate(point.normalize_or(Vec2::X)) * (1.0 - z * z).sqrt();
        Vec3A::new(flat.x, flat.y, z)
    }

    /// The mean over each cell of `values`, which is given a jittered direction in every cell and the round.
    fn map(self, rounds: u64, values: &(dyn Fn(&[Vec3A], u64) -> Vec<f32> + Sync)) -> Vec<f32> {
        let point = |cell: usize, within: Vec2| {
            (Vec2::new((cell % CELLS) as f32, (CELLS - 1 - cell / CELLS) as f32) + within) * (2.0 / CELLS as f32) - 1.0
        };
        let inside: Vec<usize> =
            (0..CELLS * CELLS).filter(|&cell| point(cell, Vec2::splat(0.5)).length() < 1.0).collect();
        let round = |round: u64| {
            let mut random = stream(0, &[round]);
            let directions = inside.iter().map(|&cell| self.direction(point(cell, Vec2::from_array(random.random()))));
            values(&directions.collect::<Vec<_>>(), round)
        };
        let all: Vec<Vec<f32>> = (0..rounds).into_par_iter().map(round).collect();
        let mut map = vec![f32::NAN; CELLS * CELLS];
        for (index, &cell) in inside.iter().enumerate() {
            map[cell] = all.iter().filter_map(|values| values.get(index)).sum::<f32>() / rounds as f32;
        }
        map
    }
}

impl Inspection {
    /// Looks at the first `paths` paths of a pixel in each named render of `scene`. `None` outside the image.
    pub fn new(scene: &Scene, renders: &[(&str, &Renderer)], pixel: [u32; 2], paths: usize) -> Option<Self> {
        if pixel[0] >= scene.size()[0] || pixel[1] >= scene.size()[1] {
            return None;
        }
        let settings = Settings { strategy: Strategy::Mis, seed: super::reference::SEED, ..Settings::default() };
        let long = Renderer::new(scene, settings, Budget::Samples(REFERENCE_PATHS as u64));
        let values: Moments = long.paths(pixel, REFERENCE_PATHS).into_iter().map(|rgb| luminance(rgb).into()).collect();
        let surface = long.probe(pixel).map(|probe| {
            let disc = Disc::new(&probe);
            let mut integrand = disc
                .map(INTEGRAND_ROUNDS, &|wi, round| probe.integrand(wi, round).into_iter().map(luminance).collect());
            let cell = 8.0 * disc.depth / (CELLS * CELLS) as f32;
            let integral = cell * integrand.iter().filter(|value| value.is_finite()).sum::<f32>();
            integrand.iter_mut().for_each(|value| *value /= integral.max(f32::MIN_POSITIVE));
            let material = scene.materials()[probe.material()].name.clone();
            InspectedSurface { material, transmits: probe.transmits(), viewer: disc.point(probe.wo()), integrand }
        });
        let sides =
            renders.iter().map(|(name, renderer)| InspectedStrategy::new(name, renderer, pixel, paths)).collect();
        Some(Self { pixel, reference: values.mean[0], surface, sides })
    }
}

impl InspectedStrategy {
    fn new(name: &str, renderer: &Renderer, pixel: [u32; 2], count: usize) -> Self {
        let paths: Vec<f32> = renderer.paths(pixel, count).into_iter().map(luminance).collect();
        let moments: Moments = paths.iter().map(|&value| f64::from(value)).collect();
        let (pdf, draws) = renderer.probe(pixel).map_or_else(Default::default, |probe| {
            let disc = Disc::new(&probe);
            let pdf =
                disc.map(PDF_ROUNDS, &|wi, _| probe.pdfs(wi).into_iter().map(|[lobe, light]| lobe + light).collect());
            let drawn = probe.draws(count.min(SHOWN)).into_iter().filter(|draw| draw.wi != Vec3A::ZERO);
            let placed = drawn.map(|draw| InspectedDraw {
                at: disc.point(draw.wi),
                value: luminance(draw.value),
                is_light: draw.is_light,
            });
            (pdf, placed.filter(|draw| Vec2::from(draw.at).length() <= 1.0).collect())
        });
        let ess = moments.ess()[0];
        Self {
            strategy: name.into(),
            estimate: moments.mean[0],
            ci95: interval(&moments),
            ess,
            verdict: Verdict::of_ess(ess),
            paths,
            pdf,
            draws,
        }
    }

    /// After each of a few hundred counts of paths: the count, the mean so far, and the ends of its interval.
    pub fn running(&self) -> Vec<[f64; 4]> {
        let (mut moments, mut rows) = (Moments::default(), Vec::<[f64; 4]>::new());
        for &value in &self.paths {
            moments.push([f64::from(value)]);
            let count = moments.count as f64;
            if rows.last().is_none_or(|last| count > 1.01 * last[0]) || count == self.paths.len() as f64 {
                let [low, high] = interval(&moments);
                rows.push([count, moments.mean[0], low, high]);
            }
        }
        rows
    }
}

/// Nothing but zeros gives no interval at all.
fn interval(moments: &Moments) -> [f64; 2] {
    let reach = t_quantile_975(moments.count as f64 - 1.0) * moments.variance_of_mean()[0].sqrt();
    if moments.mean[0] == 0.0 { [f64::NAN; 2] } else { [moments.mean[0] - reach, moments.mean[0] + reach] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bsdf::Material;
    use crate::geometry::Shape;
    use crate::scene::{Description, Light, Object};

    /// Under an even sky the integrand of a matte wall is the cosine, so that strategy's pdf matches it.
    #[test]
    fn the_pdf_that_matches_the_integrand_gives_flat_bars() {
        let mut description =
            Description { size: [4, 4], lights: vec![Light::Sky { radiance: Vec3A::ONE }], ..Description::default() };
        let matte = description.add_material("wall", Material::diffuse(0.5));
        description.objects.push(Object::new(
            Shape::Rectangle,
            glam::Affine3A::from_translation(-glam::Vec3::Z),
            matte,
        ));
        let scene = Scene::new(&description).unwrap();
        let [uniform, cosine] = [Strategy::Uniform, Strategy::Cosine]
            .map(|strategy| Renderer::new(&scene, Settings { strategy, ..Settings::default() }, Budget::Samples(1)));
        let seen = Inspection::new(&scene, &[("uniform", &uniform), ("cosine", &cosine)], [1, 2], 1024).unwrap();

        let integrand = &seen.surface.as_ref().unwrap().integrand;
        let gap = |side: usize| {
            integrand.iter().zip(&seen.sides[side].pdf).map(|(f, pdf)| (f - pdf).abs()).fold(0.0, f32::max)
        };
        assert!(gap(0) > 0.15 && gap(1) < 0.02, "{} {}", gap(0), gap(1));
        assert!((seen.sides[0].ess / 1024.0 - 0.75).abs() < 0.01 && seen.sides[1].ess > 1023.9);
        assert!(seen.sides.iter().all(|side| (side.estimate - 0.5).abs() < 0.01 && side.draws.len() == SHOWN));
        assert!(Inspection::new(&scene, &[], [4, 0], 1).is_none());
    }

    #[test]
    fn the_disc_maps_directions_there_and_back() {
        let disc = Disc { right: Vec2::new(0.6, -0.8), depth: 2.0 };
        assert!(Vec2::from(disc.point(disc.direction(Vec2::new(-0.3, 0.8)))).abs_diff_eq(Vec2::new(-0.3, 0.8), 1e-5));
    }
}
