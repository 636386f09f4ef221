//! Whole renders against answers known on paper, against each other, and against their own error bars.

use glam::Vec3A;

use super::*;
use crate::bsdf::{CosineHemisphere, Material, Rgb, luminance};
use crate::geometry::Frame;
use crate::mc::{Moments, Proposal, Sample, Uniforms};
use crate::scene::{Overrides, Scene, load};

fn built_in(name: &str, size: [u32; 2]) -> Scene {
    Scene::new(&load(name.as_ref(), &Overrides { size: Some(size), ..Overrides::default() }).unwrap()).unwrap()
}

fn picture(scene: &Scene, strategy: &Strategy, spp: u64, seed: u64) -> Picture {
    let mut renderer = Renderer::new(
        scene,
        Settings { strategy: strategy.clone(), seed, ..Settings::default() },
        Budget::Samples(spp),
    );
    while renderer.step() {}
    assert_eq!(renderer.faults(), Faults::default());
    renderer.picture()
}

/// The mean luminance of each of eight independent renders.
fn brightness(scene: &Scene, strategy: &Strategy, spp: u64, first_seed: u64) -> Moments {
    (first_seed..first_seed + 8)
        .map(|seed| picture(scene, strategy, spp, seed).average(|pixel| luminance(pixel.mean.into())))
        .collect()
}

fn agree(a: &Moments, b: &Moments) -> bool {
    (a.mean[0] - b.mean[0]).abs() < 4.5 * (a.variance_of_mean()[0] + b.variance_of_mean()[0]).sqrt()
}

/// Draws by the cosine, and claims a density that is 5% too high.
struct Boastful;

impl Proposal for Boastful {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let x = CosineHemisphere { frame: Frame::around(Vec3A::Z), sphere: false }.sample(source)?.x;
        Some(Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        1.05 * wi.z / std::f32::consts::PI
    }
}

#[test]
fn a_matte_sphere_has_no_noise_under_cosine_and_three_quarters_of_the_ess_under_uniform() {
    let scene = built_in("furnace", [16, 16]);
    let [cosine, uniform] = [Strategy::Cosine, Strategy::Uniform].map(|strategy| picture(&scene, &strategy, 1024, 0));
    assert!(cosine.pixels.iter().all(|pixel| (pixel.mean[0] - 0.5).abs() < 1e-6 && pixel.variance[0] < 1e-14));
    assert!((cosine.ess_fraction() - 1.0).abs() < 1e-5 && (uniform.ess_fraction() - 0.75).abs() < 1e-3);
    assert!((uniform.average(|pixel| pixel.mean[0]) - 0.5).abs() < 1e-4);
}

#[test]
fn all_strategies_converge_to_one_image_and_a_wrong_pdf_does_not() {
    let converge = |scene: Scene, strategies: &[Strategy]| {
        let (name, reference) = (&scene.description().name, brightness(&scene, &Strategy::Mis, 1024, 100));
        for strategy in strategies {
            // Blind draws seldom meet a small lamp, so they need more samples before their spread shows their error.
            let blind = [Strategy::Uniform, Strategy::Cosine].contains(strategy);
            let found = brightness(&scene, strategy, if blind { 2048 } else { 384 }, 0);
            assert!(agree(&found, &reference), "{name}, {strategy:?}: {found:?}, not {reference:?}");
        }
    };
    converge(built_in("box", [16, 12]), &Strategy::BUILT_IN);
    converge(built_in("glossy-floor", [16, 12]), &Strategy::BUILT_IN);
    converge(built_in("glass", [16, 12]), &[Strategy::Lobe, Strategy::Light, Strategy::Guided, Strategy::Auto]);
    // Blind draws through two narrow lobes have weights too heavy-tailed for eight renders to show their variance.
    let set = vec![("frosted.roughness".into(), "0.9".into())];
    let rougher = load("glass".as_ref(), &Overrides { set, size: Some([16, 12]), ..Overrides::default() }).unwrap();
    converge(Scene::new(&rougher).unwrap(), &Strategy::BUILT_IN);

    let scene = built_in("box", [16, 12]);
    let wrong = brightness(&scene, &Strategy::custom("boastful", |_| Boastful), 4096, 0);
    assert!(!agree(&wrong, &brightness(&scene, &Strategy::Mis, 1024, 100)));
}

#[test]
fn learning_finds_the_light_in_the_next_room_without_bias() {
    let scene = built_in("next-room", [32, 24]);
    let reference = brightness(&scene, &Strategy::Mis, 512, 100);
    for strategy in [Strategy::Guided, Strategy::Auto] {
        assert!(agree(&brightness(&scene, &strategy, 192, 0), &reference), "{strategy:?}");
        let [learned, plain] = [&strategy, &Strategy::Mis].map(|strategy| picture(&scene, strategy, 1024, 0).rel_mse());
        assert!(learned < 0.5 * plain, "{strategy:?}: {learned} against {plain}");
    }
}

#[test]
fn a_render_that_is_stopped_while_it_trains_still_advances() {
    let (scene, folder) = (built_in("plates", [32, 24]), tempfile::tempdir().unwrap());
    let (path, mut spp) = (folder.path().join("a.exr"), 0.0);
    for _ in 0..2 {
        let mut renderer = Renderer::new(&scene, Settings::default(), Budget::Samples(1 << 30));
        if spp > 0.0 {
            renderer.resume(&path).unwrap();
        }
        while renderer.progress().spp < spp + 64.0 {
            assert!(renderer.step() && renderer.progress().training);
        }
        spp = renderer.progress().spp;
        renderer.save(&path).unwrap();
    }
}

/// A blend goes lane by lane, through roulette and splitting, and must stay with its own path.
#[test]
fn a_blend_of_a_material_with_itself_renders_as_that_material() {
    let scene = built_in("box", [16, 12]);
    let blend = |(index, named): (usize, &crate::scene::NamedMaterial)| {
        let part = std::sync::Arc::new(named.material.clone());
        (index, Material::Blend { weight: 0.3.into(), first: part.clone(), second: part })
    };
    let blended = scene
        .materials()
        .iter()
        .enumerate()
        .map(blend)
        .fold(scene.clone(), |scene, (index, material)| scene.with_material(index, material));
    let [plain, blended] = [scene, blended].map(|scene| picture(&scene, &Strategy::Auto, 4096, 0));
    let off = |(a, b): &(&PixelEstimate, &PixelEstimate)| {
        (0..3).any(|c| (a.mean[c] - b.mean[c]).abs() > 3.0 * a.ci95[c].hypot(b.ci95[c]))
    };
    assert!(plain.pixels.iter().zip(&blended.pixels).filter(off).count() <= 1);
}

#[test]
fn a_seed_gives_the_same_bits_at_any_thread_count() {
    for (name, strategy) in
        [("glass", Strategy::Mis), ("glass", Strategy::Guided), ("glass", Strategy::Auto), ("box", Strategy::Auto)]
    {
        let scene = built_in(name, [40, 30]);
        let with = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| picture(&scene, &strategy, 200, seed)).pixels
        };
        assert!(with(1, 0) == with(3, 0) && with(1, 0) != with(1, 1), "{strategy:?}");
    }
}

#[test]
fn a_large_image_takes_its_passes_in_short_steps_and_leaves_no_pixel_out() {
    let scene = built_in("furnace", [1200, 1000]);
    let settings = Settings { strategy: Strategy::Uniform, ..Settings::default() };
    let (mut renderer, mut reached) = (Renderer::new(&scene, settings, Budget::Samples(17)), vec![0.0]);
    while renderer.step() {
        reached.push(renderer.progress().spp);
    }
    assert_eq!(reached, [0.0, 1.0, 4.0, 10.0, 16.0, 17.0]);
    let picture = renderer.picture();
    assert!(picture.pixels.iter().all(|pixel| pixel.samples == 17.0));
    assert!((picture.average(|pixel| pixel.mean[0]) - 0.5).abs() < 1e-4);
}

#[test]
fn a_render_that_was_saved_within_a_pass_resumes_to_even_counts() {
    let scene = built_in("furnace", [1200, 1000]);
    let start = || Renderer::new(&scene, Settings::default(), Budget::Samples(16));
    let mut renderer = start();
    while renderer.progress().spp < 6.0 {
        renderer.step();
    }
    assert!(renderer.pixels.first().unwrap().count > renderer.pixels.last().unwrap().count);
    let (mut resumed, even) = (start(), renderer.is_even());
    resumed.restore(renderer.pixels, even);
    while resumed.step() {}
    assert!(resumed.pixels.iter().all(|pixel| pixel.count == 16));
}

#[test]
fn the_default_reuses_paths_where_that_pays_and_nowhere_else() {
    let run = |name, without| {
        // The size leaves squares that are cut short.
        let settings = Settings { without, ..Settings::default() };
        let mut renderer = Renderer::new(&built_in(name, [70, 66]), settings, Budget::Samples(128));
        while renderer.step() {}
        (renderer.reuse_share(), renderer.picture())
    };
    let [(share, reused), (none, plain)] = [vec![], vec![Adaptation::Reuse]].map(|without| run("box", without));
    assert!(share > 0.8 && none == 0.0 && reused.rel_mse() < 0.3 * plain.rel_mse());
    let off = |(a, b): &(&PixelEstimate, &PixelEstimate)| (a.mean[1] - b.mean[1]).abs() > a.ci95[1].hypot(b.ci95[1]);
    assert!(reused.pixels.iter().zip(&plain.pixels).filter(off).count() < 70 * 66 / 14);
    assert_eq!(run("furnace", vec![]).0, 0.0);
}

#[test]
fn light_paths_stay_beside_reuse_where_they_bring_caustics_and_give_way_elsewhere() {
    let run = |name| {
        let mut renderer = Renderer::new(&built_in(name, [96, 64]), Settings::default(), Budget::Samples(128));
        while renderer.step() {}
        [renderer.light_path_rate(), renderer.reuse_share()].map(|figure| figure > 0.0)
    };
    assert_eq!([run("glass"), run("box")], [[true, true], [false, true]]);
}

#[test]
fn reuse_must_promise_more_than_the_light_paths_that_it_would_end() {
    let (scene, settings) = (built_in("box", [96, 64]), Settings::default());
    let reuses = |rival_gain| {
        let mut paths = bidirectional::LightPaths::new(&scene, 0.25).unwrap();
        paths.rival_gain = rival_gain;
        let tracer =
            integrator::Tracer { light_paths: Some(&paths), ..integrator::Tracer::new(&scene, &settings, None) };
        let mut training = learn::Training::new(&scene, &settings);
        while training.is_worth_more(1e6) {
            training.batch(&tracer, 1e6);
        }
        training.learned().reuses
    };
    assert_eq!([None, Some(2.0), Some(30.0)].map(reuses), [true, true, false]);
}

#[test]
fn only_the_default_strategy_shares_out_its_paths() {
    let scene = built_in("plates", [32, 24]);
    assert!(picture(&scene, &Strategy::Guided, 300, 0).pixels.iter().all(|pixel| pixel.samples == 300.0));
    let adaptive = picture(&scene, &Strategy::Auto, 300, 0);
    assert!((adaptive.spp() / 300.0 - 1.0).abs() < 0.05 && adaptive.pixels.iter().any(|pixel| pixel.samples > 600.0));
}

/// How often a 95% interval, scaled by `trust`, holds the mean of the other renders.
fn coverage(pictures: &[Picture], trust: f32) -> f32 {
    let (count, mut covered, mut all) = (pictures.len() as f32, 0.0, 0.0);
    for pixel in 0..pictures[0].pixels.len() {
        let estimates: Vec<_> = pictures.iter().map(|picture| picture.pixels[pixel]).collect();
        let sum: f32 = estimates.iter().map(|estimate| estimate.mean[1]).sum();
        for estimate in estimates.iter().filter(|estimate| estimate.variance[1] > 0.0) {
            let error = estimate.mean[1] - (sum - estimate.mean[1]) / (count - 1.0);
            covered += f32::from(error.abs() <= trust * estimate.ci95[1] * (count / (count - 1.0)).sqrt());
            all += 1.0;
        }
    }
    covered / all
}

#[test]
fn intervals_cover_about_95_percent_and_narrower_ones_do_not() {
    for (name, sampler) in
        [("box", Sampler::Lattice), ("plates", Sampler::Lattice), ("plates", Sampler::Sobol), ("box", Sampler::Random)]
    {
        let scene = built_in(name, [48, 32]);
        let run = |seed| render(&scene, &Settings { sampler, seed, ..Settings::default() }, Budget::Samples(256));
        let pictures: Vec<Picture> = (0..12).map(run).collect();
        let (honest, narrow) = (coverage(&pictures, 1.0), coverage(&pictures, 0.6));
        assert!((0.91..0.99).contains(&honest) && narrow < 0.91, "{name}, {sampler:?}: {honest}, {narrow}");
    }
}

#[test]
fn an_error_budget_is_really_reached_and_not_overshot() {
    for name in ["box", "glossy-floor"] {
        let scene = built_in(name, [48, 32]);
        let (truth, found) =
            (picture(&scene, &Strategy::Auto, 4096, 9), render(&scene, &Settings::default(), Budget::Error(0.02)));
        let squares = truth.pixels.iter().zip(&found.pixels).map(|(truth, found)| {
            let (truth, found) = (Rgb::from(truth.mean), Rgb::from(found.mean));
            ((found - truth) * (found - truth) / (truth * truth + 0.01)).element_sum() / 3.0
        });
        let error = (squares.sum::<f32>() / truth.pixels.len() as f32).sqrt();
        assert!((0.01..0.0215).contains(&error), "{name}: {error}");
    }
}
