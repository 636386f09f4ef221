//! Light that comes by way of windows, mirrors and water, against answers on paper.

use std::f32::consts::PI;

use glam::{Affine3A, Vec2, Vec3, Vec3A};
use reweight::bsdf::{Conductor, Dielectric, Material, Rgb};
use reweight::geometry::Shape;
use reweight::render::{Adaptation, Budget, Picture, Settings, Strategy, render};
use reweight::scene::{Description, Light, Object, Scene};

use crate::lights::{ALBEDO, assert_pixels, facing_down, floor, glowing, lit_by, picture};
use crate::sandbox::Sandbox;

const LAMP: Vec3A = Vec3A::new(0.2, -0.1, 1.2);
const SUN: Vec3A = Vec3A::new(0.0, 0.6, -0.8);

fn point() -> Light {
    Light::Point { position: LAMP, intensity: Rgb::ONE }
}

fn sun() -> Light {
    Light::Directional { direction: SUN, irradiance: Rgb::ONE }
}

fn add(scene: &mut Description, shape: Shape, to_world: Affine3A, material: Material) {
    let material = scene.add_material("", material);
    scene.objects.push(Object::new(shape, to_world, material));
}

fn add_sheet(scene: &mut Description, height: f32, material: Material) {
    add(scene, Shape::Rectangle, facing_down(height) * Affine3A::from_scale(Vec3::splat(40.0)), material);
}

fn pane(eta: f32) -> Material {
    Material::ThinDielectric { eta, reflectance: 1.0.into(), transmittance: 1.0.into() }
}

fn glass(eta: f32) -> Material {
    Material::Dielectric(Dielectric { eta, ..Dielectric::default() })
}

/// Fresnel's reflectance.
fn reflectance(cos: f32, eta: f32) -> f32 {
    let inside = (1.0 - (1.0 - cos * cos) / (eta * eta)).sqrt();
    (((cos - eta * inside) / (cos + eta * inside)).powi(2) + ((eta * cos - inside) / (eta * cos + inside)).powi(2))
        / 2.0
}

/// The same picture, with the camera behind a pane that does nothing. Light paths cannot reach it there.
fn behind_a_pane(scene: &Description) -> Description {
    // Paths cross it twice.
    let mut scene = Description { max_depth: scene.max_depth.map(|depth| depth + 2), ..scene.clone() };
    scene.camera.to_world.translation.z = 0.002;
    add_sheet(&mut scene, 0.001, pane(1.0));
    scene
}

#[track_caller]
fn assert_mean(picture: &Picture, expected: f64) {
    let mean = picture.average(|pixel| pixel.mean[1]);
    let std_error = (picture.average(|pixel| pixel.variance[1]) / picture.pixels.len() as f64).sqrt();
    let close = (mean - expected).abs() < 4.0 * std_error + 2e-3 * expected;
    assert!(close && std_error < 0.02 * expected, "{mean} ± {std_error} for {expected}");
}

fn mean_of(value: impl Fn(Vec2) -> f32) -> f64 {
    let place = |step: u16| (Vec2::new(f32::from(step % 64), f32::from(step / 64)) + 0.5) / 32.0 - 1.0;
    (0..4096).map(|step| f64::from(value(place(step)))).sum::<f64>() / 4096.0
}

#[test]
fn shadow_rays_pass_through_as_many_panes_as_the_depth_allows() {
    let through = |cos| (1.0 - reflectance(cos, 1.5)) / (1.0 + reflectance(cos, 1.5));
    let cos = |at: Vec2| (LAMP - Vec3A::from(at.extend(0.0))).normalize().z;
    let mut scene = Description { lights: vec![point(), sun()], max_depth: Some(4), ..floor(1.0) };
    add_sheet(&mut scene, 0.5, pane(1.5));
    add_sheet(&mut scene, 0.6, pane(1.5));
    for strategy in Strategy::BUILT_IN {
        let both = |at| lit_by(LAMP, at) * through(cos(at)).powi(2) + ALBEDO / PI * 0.8 * through(0.8).powi(2);
        assert_pixels(&picture(&scene, strategy.clone(), 256), 4e-3, both);
        assert_pixels(&picture(&Description { max_depth: Some(3), ..scene.clone() }, strategy, 4), 0.0, |_| 0.0);
    }
}

#[test]
fn a_lamp_behind_a_pane_counts_once_under_every_strategy() {
    let mut scene = Description { max_depth: Some(3), ..floor(0.01) };
    scene.objects.push(glowing(Shape::Disk, facing_down(1.0), 1.0.into()));
    let tinted = Material::ThinDielectric { eta: 1.0, reflectance: 1.0.into(), transmittance: 0.6.into() };
    add_sheet(&mut scene, 0.7, tinted);
    for strategy in Strategy::BUILT_IN {
        assert_mean(&picture(&scene, strategy, 128), f64::from(ALBEDO) * 0.5 * 0.6);
    }
}

#[test]
fn a_lamps_image_in_a_mirror_shines_like_a_lamp() {
    let mut scene = Description { lights: vec![point()], max_depth: Some(3), ..floor(1.0) };
    add_sheet(&mut scene, 1.5, Material::Conductor(Conductor::default()));
    let both = |at| lit_by(LAMP, at) + lit_by(LAMP.with_z(1.8), at);
    for strategy in [Strategy::Bidirectional, Strategy::Auto] {
        assert_pixels(&picture(&scene, strategy.clone(), 2048), 0.015, both);
        assert_mean(&picture(&scene, strategy.clone(), 128), mean_of(both));
        assert_mean(&picture(&behind_a_pane(&scene), strategy, 128), mean_of(both));
    }
    assert_mean(&picture(&scene, Strategy::Mis, 16), mean_of(|at| lit_by(LAMP, at)));
}

#[test]
fn the_sun_shines_through_a_glass_roof_and_into_a_pool() {
    let (lit, entering) = (ALBEDO / PI * 0.8, 1.0 - reflectance(0.8, 1.5));
    let mut roof = Description { lights: vec![sun()], max_depth: Some(4), ..floor(1.0) };
    add(&mut roof, Shape::Cube, facing_down(1.0) * Affine3A::from_scale(Vec3::new(40.0, 40.0, 0.05)), glass(1.5));
    // Seen from above, the bottom's radiance falls by η² as it leaves the water.
    let mut pool = Description { lights: vec![sun()], max_depth: Some(4), ..floor(1.0) };
    add_sheet(&mut pool, 1.0, glass(1.0 / 1.5));
    pool.camera.to_world.translation.z = 2.0;
    for strategy in [Strategy::Bidirectional, Strategy::Auto] {
        assert_mean(&picture(&roof, strategy.clone(), 512), f64::from(lit * entering * entering));
        assert_mean(&picture(&pool, strategy, 128), f64::from(lit * entering * 0.96 / 2.25));
    }
}

/// A ray from the pool's bottom finds this lamp once in 60,000 tries, and no path from the lamp reaches the camera.
#[test]
fn photons_teach_guides_the_way_to_a_small_lamp_over_a_pool() {
    let (radius, distance) = (0.12, 20.0);
    let mut pool = Description { size: [64; 2], max_depth: Some(4), ..floor(1.0) };
    add_sheet(&mut pool, 1.0, glass(1.0 / 1.5));
    pool.camera.to_world.translation.z = 2.0;
    let lamp = Affine3A::from_translation(-Vec3::from(SUN) * distance) * Affine3A::from_scale(Vec3::splat(radius));
    pool.objects.push(glowing(Shape::Sphere, lamp, ((distance / radius).powi(2) / PI).into()));
    // For a ray from the lamp at this sine from the vertical: how far out it lands, and the irradiance there.
    let lit = |sine: f32| {
        let (cosines, inside) = ([(1.0 - sine * sine).sqrt(), (1.0 - sine * sine / 2.25).sqrt()], sine / 1.5);
        let reach = 15.0 * sine / cosines[0] + inside / cosines[1];
        let slope = 15.0 / cosines[0].powi(3) + 1.0 / 1.5 / cosines[1].powi(3);
        (reach, distance * distance * sine / cosines[0] / (reach * slope) * (1.0 - reflectance(cosines[0], 1.5)))
    };
    let expected = mean_of(|at| {
        let wanted = at.distance(Vec2::new(0.0, -12.0));
        let sine = (0..24).fold(0.5, |sine, step| sine + 0.25 / (1 << step) as f32 * (wanted - lit(sine).0).signum());
        ALBEDO / PI * lit(sine).1 * 0.96 / 2.25
    });
    let [guided, plain] = [vec![], vec![Adaptation::Guiding]].map(|without| {
        render(&Scene::new(&pool).unwrap(), &Settings { without, ..Settings::default() }, Budget::Samples(512))
    });
    assert_mean(&guided, expected);
    assert!(guided.rel_mse() < 0.1 * plain.rel_mse(), "{} against {}", guided.rel_mse(), plain.rel_mse());
}

#[test]
fn a_balls_caustic_is_the_same_seen_directly_and_through_glass() {
    let mut scene = Description { lights: vec![point()], max_depth: Some(4), ..floor(0.25) };
    // Light that the floor has scattered twice would cross the pane more often than the depth allows.
    scene.materials[0].material = Material::diffuse(0.005);
    let ball = Affine3A::from_translation(Vec3::new(0.0, -0.2, 0.4)) * Affine3A::from_scale(Vec3::splat(0.35));
    add(&mut scene, Shape::Sphere, ball, glass(1.2));
    let direct = picture(&scene, Strategy::Bidirectional, 2048).average(|pixel| pixel.mean[1]);
    assert!(picture(&scene, Strategy::Mis, 16).average(|pixel| pixel.mean[1]) < 0.1 * direct);
    assert_mean(&picture(&behind_a_pane(&scene), Strategy::Bidirectional, 16_384), direct);
}

const MIRROR: &str = "
    camera = { position = [0, 1, 3], look_at = [0, 0, 0] }
    lights.lamp = { type = 'point', position = [0, 1, 0] }
    objects.floor = { shape = 'rectangle', facing = [0, 1, 0] }
    objects.mirror = { shape = 'rectangle', position = [0, 1, -1], material = { type = 'mirror' } }";

#[test]
fn a_strategy_that_misses_light_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("mirror.toml", MIRROR);
    for (options, warns) in [
        ("mirror.toml --strategy mis", true),
        ("mirror.toml --without light-paths", true),
        ("mirror.toml --strategy bidirectional", false),
        ("mirror.toml", false),
        ("mirror.toml --strategy mis --max-depth 2", false),
        ("glass --strategy mis", false),
    ] {
        let [_, stderr] = sandbox.run(&format!("render {options} --size 8x8 --spp 1 -o out.exr"), 0);
        assert_eq!(stderr.contains("--strategy bidirectional"), warns, "{options}: {stderr}");
    }
}

#[test]
fn the_default_has_light_paths_only_where_they_pay_or_light_would_be_missing() {
    let sandbox = Sandbox::new();
    sandbox.write("mirror.toml", MIRROR);
    for (scene, has_some) in
        [("mirror.toml", true), ("glass", true), ("box", false), ("plates", false), ("glossy-floor", false)]
    {
        let report = sandbox.json(&format!("render {scene} --size 64x64 --spp 128 -o out.exr"), 0);
        assert_eq!(report["light_path_rate"].as_f64().unwrap() > 0.0, has_some, "{scene}");
    }
}

#[test]
fn threads_shards_and_resuming_leave_the_picture_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("mirror.toml", MIRROR);
    let render = |options: &str, name: &str| {
        sandbox.run(&format!("render mirror.toml --size 40x30 {options} -o {name}"), 0);
        Picture::read_exr(sandbox.path(name)).unwrap().pixels
    };
    assert!(render("--spp 256 --threads 1", "a.exr") == render("--spp 256 --threads 3", "b.exr"));
    let whole = render("--strategy bidirectional --spp 32", "whole.exr");
    render("--strategy bidirectional --spp 5", "resumed.exr");
    let resumed = render("--strategy bidirectional --spp 32 --resume", "resumed.exr");
    for shard in 0..3 {
        render(&format!("--strategy bidirectional --spp 32 --shard {shard}/3"), &format!("{shard}.exr"));
    }
    sandbox.run("merge 0.exr 1.exr 2.exr -o merged.exr", 0);
    for other in [resumed, Picture::read_exr(sandbox.path("merged.exr")).unwrap().pixels] {
        assert!(whole.iter().zip(other).all(|(a, b)| (a.mean[1] - b.mean[1]).abs() <= 1e-4 * a.mean[1]));
    }
}

#[test]
fn error_bars_cover_what_light_paths_bring() {
    let mut roof = Description { lights: vec![sun()], max_depth: Some(4), size: [48, 48], ..floor(1.0) };
    add(&mut roof, Shape::Cube, facing_down(1.0) * Affine3A::from_scale(Vec3::new(40.0, 40.0, 0.05)), glass(1.5));
    let truth = ALBEDO / PI * 0.8 * (1.0 - reflectance(0.8, 1.5)).powi(2);
    // All pixels share one set of light paths, so each seed must do.
    let (scene, strategies) =
        (Scene::new(&roof).unwrap(), [Strategy::Auto].into_iter().chain(std::iter::repeat(Strategy::Bidirectional)));
    for (seed, strategy) in [0, 0, 1, 2, 3, 4].into_iter().zip(strategies) {
        let picture = render(&scene, &Settings { strategy, seed, ..Settings::default() }, Budget::Samples(512));
        let covered = picture.average(|pixel| f32::from((pixel.mean[1] - truth).abs() <= pixel.ci95[1]));
        assert!((0.91..0.99).contains(&covered), "{covered}");
        assert!(picture.pixels.iter().all(|pixel| pixel.ess > 0.0 && pixel.ess < pixel.samples));
    }
}
