//! Paths that share their light, against those that do not.

use std::sync::Arc;

use super::tests::showing;
use super::{Tracer, Wave};
use crate::bsdf::{Material, Rgb};
use crate::mc::Moments;
use crate::render::bidirectional::LightPaths;
use crate::render::{Settings, Strategy as Named};
use crate::scene::{Overrides, Scene, load};

/// For each pixel of an image of two squares, the means of some independent sets of samples.
fn means(scene: &Scene, reuses: bool, light_paths: Option<&LightPaths>) -> Vec<[Moments; 3]> {
    let settings = Settings { strategy: Named::Mis, seed: reuses.into(), ..Settings::default() };
    means_of(Tracer { reuses, light_paths, ..Tracer::new(scene, &settings, None) })
}

fn means_of(tracer: Tracer) -> Vec<[Moments; 3]> {
    let (mut wave, mut means) = (Wave::default(), vec![[Moments::default(); 3]; 32]);
    for (square, set) in (0..2).flat_map(|square| (0..96).map(move |set| (square, set))) {
        // The last pixel has fewer samples, so that lanes are idle and batches uneven.
        let pixels =
            || (0..16).map(|place| (place / 4 * 8 + place % 4 + 4 * square, if place == 15 { 40 } else { 64 }));
        let tracer = Tracer { seed: 2 * set + tracer.seed, ..tracer };
        wave.clear();
        pixels().for_each(|(pixel, count)| tracer.launch(&mut wave, pixel, 0..count, None));
        wave.deal(pixels().map(|(_, count)| count as u32), tracer.reuses);
        tracer.trace(&mut wave);
        for ((pixel, count), samples) in pixels().zip(wave.sink.radiance.chunks(64)) {
            let mean = samples.iter().sum::<Rgb>() / count as f32;
            (0..3).for_each(|channel| means[pixel][channel].push([mean[channel].into()]));
        }
    }
    means
}

/// The mean and the largest over the pixels and colours.
fn squared_z(a: &[[Moments; 3]], b: &[[Moments; 3]]) -> [f64; 2] {
    let squares =
        a.as_flattened().iter().zip(b.as_flattened()).map(|(a, b)| {
            (a.mean[0] - b.mean[0]).powi(2) / (a.variance_of_mean()[0] + b.variance_of_mean()[0] + 1e-14)
        });
    squares.fold([0.0, 0.0], |[mean, most], square| [mean + square / 96.0, most.max(square)])
}

#[track_caller]
fn assert_same_means(a: &[[Moments; 3]], b: &[[Moments; 3]], case: impl std::fmt::Debug) {
    let [mean, most] = squared_z(a, b);
    assert!(mean < 1.9 && most < 25.0, "{case:?}: {mean}, {most}");
}

/// Pixels this large see very different surfaces, from which many second vertices are hidden.
#[test]
fn reuse_leaves_each_pixel_its_mean_on_every_material_and_a_blur_does_not() {
    let room =
        Scene::new(&load("box".as_ref(), &Overrides { size: Some([8, 4]), ..Overrides::default() }).unwrap()).unwrap();
    let cut_out = |material| Material::Mask { opacity: 0.7.into(), cutoff: None, material: Arc::new(material) };
    let others = (0..7).map(|first| showing(&room, first, Material::two_sided));
    for (index, scene) in [room.clone(), showing(&room, 0, cut_out)].into_iter().chain(others).enumerate() {
        let [plain, mut reused] = [false, true].map(|reuses| means(&scene, reuses, None));
        assert_same_means(&plain, &reused, index);
        // Beside light paths, the camera's paths must give up the same share of the light.
        let light_paths = LightPaths::new(&scene, 8.0);
        let [alone, shared] = [false, true].map(|reuses| means(&scene, reuses, light_paths.as_ref()));
        assert_same_means(&alone, &shared, (index, "with light paths"));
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

/// A scene seen from above. With `ballast` under its floor, it has too many shapes for all links to be traced.
fn yard(text: &str, ballast: bool) -> Scene {
    let mut text = format!(
        "size = [8, 4]\n{text}
        camera = {{ position = [0, 6, 3], look_at = [0, 0, 0], fov = 14 }}
        objects.floor = {{ shape = 'disk', scale = 9, facing = [0, 1, 0], material = {{ color = 0.5 }} }}"
    );
    for stone in 0..if ballast { 100 } else { 0 } {
        text +=
            &format!("\nobjects.stone{stone} = {{ shape = 'sphere', scale = 0.01, position = [0, -1, {stone}e-2] }}");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("yard.toml");
    std::fs::write(&path, text).unwrap();
    Scene::new(&load(&path, &Overrides::default()).unwrap()).unwrap()
}

/// A ball with a black base sends the floor nothing but glints, and a post hides many of them.
const BALL: &str = "
    objects.ball = { shape = 'sphere', position = [1.2, 1, -1.2], material = { type = 'plastic', color = 0, roughness = 0, ior = 4 } }
    objects.post = { shape = 'cube', scale = [0.1, 0.7, 0.1], position = [0, 0.7, -0.4], material = { color = 0.7 } }";

#[test]
fn sharing_the_sky_and_its_glints_leaves_each_pixel_its_mean_whether_all_links_are_traced_or_some() {
    let sun = "lights.sky = { type = 'sky', radiance = 0.3 }
        lights.sun = { type = 'directional', direction = [1, -1, 0.3], irradiance = 2 }";
    for (lights, ballast) in ["lights.sky = { type = 'studio' }", sun].into_iter().flat_map(|x| [(x, false), (x, true)])
    {
        let open = yard(&format!("{lights}{BALL}"), ballast);
        // A roof over the floor alone leaves it mostly what the ball reflects.
        let roof = "\nobjects.roof = { shape = 'cube', scale = [3, 0.01, 0.6], position = [0, 1.2, -0.4] }";
        for scene in [yard(&format!("{lights}{BALL}{roof}"), ballast), showing(&open, 3, Material::two_sided), open] {
            let [plain, reused] = [false, true].map(|reuses| means(&scene, reuses, None));
            assert_same_means(&plain, &reused, (lights, ballast));
        }
    }
}

#[test]
fn the_sky_alone_is_worth_sharing() {
    for ballast in [false, true] {
        let scene = yard("lights.sky = { type = 'studio' }", ballast);
        let [plain, reused] = [false, true].map(|reuses| means(&scene, reuses, None)[10][1].variance_of_mean()[0]);
        assert!(reused < 0.2 * plain, "{reused} against {plain}");
    }
}

#[test]
fn a_sky_that_is_shared_in_part_keeps_its_mean() {
    let settings = Settings { strategy: Named::Mis, seed: 1, ..Settings::default() };
    let noises = |sky: &str, limits: [f32; 3]| {
        let scene = yard(&format!("max_depth = 2\nlights.sky = {{ {sky} }}{BALL}"), true);
        let plain = means(&scene, false, None);
        limits.map(|brightest_shared| {
            let reused = means_of(Tracer { reuses: true, brightest_shared, ..Tracer::new(&scene, &settings, None) });
            assert_same_means(&plain, &reused, (sky, brightest_shared));
            reused.iter().map(|pixel| pixel[1].variance_of_mean()[0]).sum::<f64>()
        })
    };
    noises("type = 'studio'", [1.0, 4.0, 16.0]);
    // Sharing an even sky only adds noise, which shows how much of it is shared.
    let [none, half, whole] = noises("type = 'sky', radiance = 1", [0.5, 1.0 / 1.5, 1.0]);
    assert!(none < 0.8 * half && half < 0.8 * whole, "{none}, {half}, {whole}");
}

#[test]
fn no_light_leaks_into_a_shadow_by_links_that_are_taken_on_trust() {
    let text = "max_depth = 2
        lights.sun = { type = 'directional', direction = [1, -1, 0], irradiance = 2 }
        objects.roof = { shape = 'cube', scale = [2, 0.01, 5], position = [-11.3, 10, 0] }";
    let [plain, reused] = [false, true].map(|reuses| means(&yard(text, true), reuses, None));
    let black = |means: &[[Moments; 3]]| -> Vec<bool> { means.iter().map(|pixel| pixel[1].mean[0] == 0.0).collect() };
    let (dark, square) = (black(&plain), 4..8);
    assert!(dark[square.clone()].contains(&true) && dark[square].contains(&false), "{dark:?}");
    assert_eq!(dark, black(&reused));
}

/// The floor at the foot of a mirror, where each pixel sees another part of a wide sun in it, past a lid.
#[test]
fn each_pixel_looks_up_its_own_glint() {
    let text = "max_depth = 3
        lights.sun = { type = 'sunsky', sun_direction = [-1, 1, 0], sun_aperture = 40, sky_scale = 0 }
        materials.coat = { type = 'plastic', color = 0.01, roughness = 0, ior = 30 }
        objects.wall = { shape = 'cube', scale = [0.01, 0.6, 2], position = [0.8, 0.6, 0], material = 'coat' }
        objects.lid = { shape = 'cube', scale = [0.15, 0.01, 2], position = [0.5, 0.8, 0], material = { color = 0 } }";
    for ballast in [false, true] {
        let [plain, reused] = [false, true].map(|reuses| means(&yard(text, ballast), reuses, None));
        assert_same_means(&plain, &reused, ballast);
    }
}
