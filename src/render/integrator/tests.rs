//! The wavefront against the textbook loop, at every SIMD level, and both on materials at their extremes.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Tracer, Wave};
use crate::bsdf::{Material, Rgb};
use crate::mc::Moments;
use crate::render::bidirectional::LightPaths;
use crate::render::learn::Training;
use crate::render::{Settings, Strategy as Named};
use crate::scene::{Overrides, Scene, load};
use crate::simd::levels;

fn built_in(name: &str) -> Scene {
    Scene::new(&load(name.as_ref(), &Overrides { size: Some([12, 8]), ..Overrides::default() }).unwrap()).unwrap()
}

fn samples(tracer: &Tracer, importance: Option<Rgb>, trace: fn(&Tracer, &mut Wave)) -> Vec<Rgb> {
    let mut wave = Wave::default();
    (0..96).for_each(|pixel| tracer.launch(&mut wave, pixel, 0..8, importance));
    trace(tracer, &mut wave);
    wave.sink.radiance
}

/// The share of the samples that are not black which differ by more than rounding.
fn differing(a: &[Rgb], b: &[Rgb], tolerance: f32) -> f32 {
    // A control variate may make a sample negative.
    let differs = |(a, b): &(&Rgb, &Rgb)| !a.abs_diff_eq(**b, tolerance * (a.abs().max_element() + 0.01));
    a.iter().zip(b).filter(differs).count() as f32
        / a.iter().zip(b).filter(|(a, b)| **a + **b != Rgb::ZERO).count() as f32
}

/// A scene with the specimens from `first` on in place of its materials.
fn showing(scene: &Scene, first: usize, change: impl Fn(Material) -> Material) -> Scene {
    let specimens: Vec<_> = Material::specimens().collect();
    let specimen = |index: usize| change(specimens[(first + 7 * index) % specimens.len()].1.clone());
    (0..scene.materials().len()).fold(scene.clone(), |scene, index| scene.with_material(index, specimen(index)))
}

#[test]
fn the_wavefront_gives_each_sample_what_the_textbook_loop_gives_it() {
    let mixed = |material| Material::Blend { weight: 0.6.into(), first: Arc::default(), second: Arc::new(material) };
    let scenes = ["glossy-floor", "glass", "plates", "fog"].map(built_in).into_iter();
    for scene in
        scenes.chain((0..7).map(|first| showing(&built_in("box"), first, |material| mixed(material).two_sided())))
    {
        // Under `cosine`, most samples that are not black may see the lamp itself, whatever the seed.
        let mut by_seed = 0.0_f32;
        for strategy in [Named::Cosine, Named::Light, Named::Guided] {
            let settings = Settings { strategy, ..Settings::default() };
            let (plain, mut training) = (Tracer::new(&scene, &settings, None), Training::new(&scene, &settings));
            let learns = settings.strategy == Named::Guided;
            (0..8 * usize::from(learns)).for_each(|_| _ = training.batch(&plain, f64::INFINITY));
            let tracer = Tracer { field: learns.then_some(&training.learned().field), ..plain };
            let importance = learns.then_some(Rgb::splat(20.0));
            let textbook = samples(&tracer, importance, |tracer, wave| tracer.trace_one_by_one(wave));
            let queued = samples(&tracer, importance, |tracer, wave| tracer.trace(wave));
            // A lane's neighbours decide which of two equal formulas runs, and so the last bit.
            assert!(differing(&textbook, &queued, 1e-3) < 0.01, "{:?}", settings.strategy);
            let reseeded = samples(&Tracer { seed: 1, ..tracer }, importance, |tracer, wave| tracer.trace(wave));
            by_seed = by_seed.max(differing(&textbook, &reseeded, 1e-3));
        }
        assert!(by_seed > 0.5, "{}", scene.description().name);
    }
}

#[test]
fn every_simd_level_traces_the_same_paths() {
    let scenes = ["glossy-floor", "glass", "plates", "fog"].map(built_in).into_iter();
    for scene in scenes.chain((0..7).map(|first| showing(&built_in("box"), first, Material::two_sided))) {
        let settings = Settings { strategy: Named::Mis, ..Settings::default() };
        let tracer = Tracer { max_depth: 3, ..Tracer::new(&scene, &settings, None) };
        let best = samples(&tracer, None, |tracer, wave| tracer.trace(wave));
        for level in levels() {
            let found = samples(&Tracer { level, ..tracer }, None, |tracer, wave| tracer.trace(wave));
            assert!(differing(&best, &found, 1e-2) < 0.03, "{level:?} on {}", scene.description().name);
        }
    }
}

/// For each pixel of an image of two squares, the means of some independent sets of samples.
fn means(scene: &Scene, reuses: bool, light_paths: Option<&LightPaths>) -> Vec<[Moments; 3]> {
    let settings = Settings { strategy: Named::Mis, seed: reuses.into(), ..Settings::default() };
    let (tracer, mut wave) = (Tracer { reuses, light_paths, ..Tracer::new(scene, &settings, None) }, Wave::default());
    let mut means = vec![[Moments::default(); 3]; 32];
    for (square, set) in (0..2).flat_map(|square| (0..96).map(move |set| (square, set))) {
        // The last pixel has fewer samples, so that lanes are idle and batches uneven.
        let pixels =
            || (0..16).map(|place| (place / 4 * 8 + place % 4 + 4 * square, if place == 15 { 40 } else { 64 }));
        let tracer = Tracer { seed: 2 * set + tracer.seed, ..tracer };
        wave.clear();
        pixels().for_each(|(pixel, count)| tracer.launch(&mut wave, pixel, 0..count, None));
        wave.deal(pixels().map(|(_, count)| count as u32), reuses);
        tracer.trace(&mut wave);
        for ((pixel, count), samples) in pixels().zip(wave.sink.radiance.chunks(64)) {
            let mean = samples.iter().sum::<Rgb>() / count as f32;
            (0..3).for_each(|channel| means[pixel][channel].push([mean[channel].into()]));
        }
    }
    means
}

/// Pixels this large see very different surfaces, from which many second vertices are hidden.
#[test]
fn reuse_leaves_each_pixel_its_mean_on_every_material_and_a_blur_does_not() {
    let squared_z = |a: &[[Moments; 3]], b: &[[Moments; 3]]| {
        let squares = a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| {
            (a.mean[0] - b.mean[0]).powi(2) / (a.variance_of_mean()[0] + b.variance_of_mean()[0] + 1e-14)
        });
        squares.fold([0.0, 0.0], |[mean, most]: [f64; 2], square| [mean + square / 96.0, most.max(square)])
    };
    let room =
        Scene::new(&load("box".as_ref(), &Overrides { size: Some([8, 4]), ..Overrides::default() }).unwrap()).unwrap();
    let cut_out = |material| Material::Mask { opacity: 0.7.into(), cutoff: None, material: Arc::new(material) };
    let others = (0..7).map(|first| showing(&room, first, Material::two_sided));
    for (index, scene) in [room.clone(), showing(&room, 0, cut_out)].into_iter().chain(others).enumerate() {
        let [plain, mut reused] = [false, true].map(|reuses| means(&scene, reuses, None));
        let [mean, most] = squared_z(&plain, &reused);
        assert!(mean < 1.9 && most < 25.0, "scene {index}: {mean}, {most}");
        // Beside light paths, the camera's paths must give up the same share of the light.
        let light_paths = LightPaths::new(&scene, 8.0);
        let [alone, shared] = [false, true].map(|reuses| means(&scene, reuses, light_paths.as_ref()));
        let [mean, most] = squared_z(&alone, &shared);
        assert!(mean < 1.9 && most < 25.0, "scene {index} with light paths: {mean}, {most}");
        if index == 0 {
            assert!(squared_z(&plain, &shared)[0] > 10.0);
            let noise = |means: &[[Moments; 3]]| means[10][1].variance_of_mean()[0];
            assert!(noise(&reused) < 0.7 * noise(&plain), "{} against {}", noise(&reused), noise(&plain));
            (0..31).for_each(|pixel| {
                reused[pixel][1].mean[0] += 0.02 * (plain[pixel + 1][1].mean[0] - plain[pixel][1].mean[0])
            });
            assert!(squared_z(&plain, &reused)[1] > 25.0);
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_material_gives_a_path_that_is_not_a_number(
        first in 0..64_usize,
        roughness in prop_oneof![Just(0.0), Just(1e-4), Just(1.0), Just(1e9), (-5.0..1.0_f32).prop_map(|x| 10_f32.powf(x))],
        tilt in prop::option::of([0.0..=1.0_f32, 0.0..=1.0, 0.0..=1.0]),
        strategy in prop::sample::select(vec![Named::Uniform, Named::Cosine, Named::Light, Named::Mis]),
        seed: u64,
    ) {
        let scene = showing(&built_in("box"), first, |material| {
            let (material, convention) = (material.with_roughness(roughness), crate::bsdf::NormalConvention::Mitsuba);
            match tilt {
                Some(color) => Material::NormalMap { normals: Rgb::from(color).into(), convention, material: Arc::new(material) },
                None => material,
            }
        });
        let settings = Settings { strategy, seed, ..Settings::default() };
        let found = samples(&Tracer::new(&scene, &settings, None), None, |tracer, wave| tracer.trace(wave));
        prop_assert!(found.iter().all(|sample| sample.is_finite() && sample.min_element() >= 0.0));
    }
}
