//! The wavefront against the textbook loop, at every SIMD level, and both on materials at their extremes.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Tracer, Wave};
use crate::bsdf::{Material, Rgb};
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
pub(super) fn showing(scene: &Scene, first: usize, change: impl Fn(Material) -> Material) -> Scene {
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
