//! Why one pixel is noisy: its integrand beside each strategy's pdf, and the values that their paths brought back.

use glam::{Vec2, Vec3A};
use serde::Serialize;

use super::disc::{Disc, Quadrature, Zoom};
use crate::bsdf::luminance;
use crate::mc::{Moments, Verdict, t_quantile_975};
use crate::render::{Budget, ProbedDraw, Renderer, Settings, Strategy};
use crate::scene::Scene;

/// The paths whose directions are shown.
const SHOWN: usize = 256;
/// The paths that find the small and bright parts of the maps.
const SCOUTS: usize = 8192;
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
    /// The share of the pixel that shows other surfaces. The bars and the estimates include those, and the discs do not.
    pub elsewhere: f32,
    /// The integral: what this point sends to the viewer.
    #[serde(skip)]
    pub integral: f32,
    /// The part of the disc that the maps and the points are of.
    #[serde(skip)]
    pub zoom: Zoom,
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
    /// The directions of the first paths, had they all met the surface in the middle of the pixel.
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

impl Inspection {
    /// Looks at the first `paths` paths of a pixel in each named render of `scene`. `None` outside the image.
    pub fn new(scene: &Scene, renders: &[(&str, &Renderer)], pixel: [u32; 2], paths: usize) -> Option<Self> {
        Self::zoomed(scene, renders, pixel, paths, Zoom::NONE)
    }

    /// The same, with maps of only a part of the directions.
    pub fn zoomed(
        scene: &Scene,
        renders: &[(&str, &Renderer)],
        pixel: [u32; 2],
        paths: usize,
        zoom: Zoom,
    ) -> Option<Self> {
        if pixel[0] >= scene.size()[0] || pixel[1] >= scene.size()[1] {
            return None;
        }
        let settings = Settings { strategy: Strategy::Mis, seed: super::reference::SEED, ..Settings::default() };
        let long = Renderer::new(scene, settings, Budget::Samples(REFERENCE_PATHS as u64));
        let values: Moments = long.paths(pixel, REFERENCE_PATHS).into_iter().map(|rgb| luminance(rgb).into()).collect();
        let (mut surface, mut map) = (None, None);
        if let Some(probe) = long.probe(pixel) {
            let (disc, mut scouts) = (Disc::new(&probe, zoom), probe.draws(SCOUTS));
            let total =
                |draws: &[ProbedDraw]| draws.iter().map(|draw| luminance(draw.value)).sum::<f32>() / SCOUTS as f32;
            let integral = total(&scouts);
            // The light of a point is on no map.
            scouts.retain(|draw| draw.pdf > 0.0);
            let cells = Quadrature::new(disc, &probe, scouts.iter().map(|draw| draw.wi), SCOUTS);
            let scale = total(&scouts).max(f32::MIN_POSITIVE);
            let values =
                |wi: &[Vec3A], round| probe.integrand(wi, round).into_iter().map(|f| luminance(f) / scale).collect();
            surface = Some(InspectedSurface {
                material: scene.materials()[probe.material()].name.clone(),
                transmits: probe.transmits(),
                elsewhere: probe.elsewhere(),
                integral,
                zoom: disc.zoom(),
                viewer: disc.point(probe.wo()),
                integrand: cells.means(&values),
            });
            map = Some((disc, cells));
        }
        let side = |&(name, renderer)| InspectedStrategy::new(name, renderer, pixel, paths, map.as_ref());
        Some(Self { pixel, reference: values.mean[0], surface, sides: renders.iter().map(side).collect() })
    }
}

impl InspectedStrategy {
    fn new(name: &str, renderer: &Renderer, pixel: [u32; 2], count: usize, map: Option<&(Disc, Quadrature)>) -> Self {
        let paths: Vec<f32> = renderer.paths(pixel, count).into_iter().map(luminance).collect();
        let moments: Moments = paths.iter().map(|&value| f64::from(value)).collect();
        let (pdf, draws) = renderer.probe(pixel).zip(map).map_or_else(Default::default, |(probe, (disc, cells))| {
            let pdf = cells.means(&|wi, _| probe.pdfs(wi).into_iter().map(|[lobe, light]| lobe + light).collect());
            let drawn = probe.draws(count.min(SHOWN)).into_iter().filter(|draw| draw.wi != Vec3A::ZERO);
            let above = drawn.filter(|draw| probe.transmits() || draw.wi.z > 0.0);
            let placed = above.map(|draw| InspectedDraw {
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
    use crate::compare::CELLS;
    use crate::geometry::Shape;
    use crate::scene::{Description, Light, Object, Overrides, load};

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

    /// This pixel is on the edge of a plate, and its paths that pass the plate follow the wall's cosine.
    #[test]
    fn draws_lie_where_the_pdf_is_even_in_a_pixel_that_shows_two_surfaces() {
        let small = Overrides { size: Some([192, 128]), max_depth: Some(2), ..Overrides::default() };
        let scene = Scene::new(&load("plates".as_ref(), &small).unwrap()).unwrap();
        let mis =
            Renderer::new(&scene, Settings { strategy: Strategy::Mis, ..Settings::default() }, Budget::Samples(1));
        for zoom in [Zoom::NONE, Zoom { factor: 16.0, centre: None }] {
            let seen = Inspection::zoomed(&scene, &[("mis", &mis)], [50, 68], 256, zoom).unwrap();
            let side = &seen.sides[0];
            let in_the_dark = side.draws.iter().filter(|draw| {
                let [x, y] = draw.at.map(|along| ((along + 1.0) * 0.5 * CELLS as f32) as usize);
                side.pdf[(CELLS - 1 - y) * CELLS + x] < 0.01
            });
            assert!(side.draws.len() > 200 && in_the_dark.count() <= 2, "{zoom:?}");
            assert!((0.1..0.3).contains(&seen.surface.unwrap().elsewhere));
        }
    }
}
