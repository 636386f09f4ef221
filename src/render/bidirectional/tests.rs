//! Light paths against the camera's paths, with weights that give them most of the indirect light.

use std::sync::Arc;

use glam::{Affine2, Affine3A, Mat3A, Quat, Vec2, Vec3, Vec3A};

use super::{LightPaths, LightTracer, light_share};
use crate::bsdf::{Checker, Dielectric, Directions, Material, NormalConvention, Rgb, Texture};
use crate::geometry::{Mesh, Shape};
use crate::io::Image;
use crate::mc::Moments;
use crate::render::integrator::{Tracer, Wave};
use crate::render::{Sampler, Settings, Strategy};
use crate::scene::{Camera, Description, Emission, Filter, FovAxis, Light, Object, Projection, Scene};

const ROUNDS: u64 = 40;
/// In each round: the camera's paths for a pixel, and the light paths.
const PATHS: [u64; 2] = [1024, 16_384];
/// Light paths for each sample of the image, as the weights are told.
const MANY: u64 = 1024;
const SPECIMEN: usize = 1;

fn placed(scale: f32, tilt: f32, position: [f32; 3]) -> Affine3A {
    Affine3A::from_scale_rotation_translation(Vec3::splat(scale), Quat::from_rotation_x(tilt), position.into())
}

/// A sheet of `material` whose shading normals lean far over, between a floor, a wall and a lamp.
fn stage(material: Material) -> Description {
    let to_world = Camera::look_at(Vec3A::new(0.3, -3.0, 2.5), Vec3A::Z * 0.5, Vec3A::Z).unwrap();
    let camera = Camera { to_world, projection: Projection::pinhole(60.0, FovAxis::X), ..Camera::default() };
    let mut scene = Description { camera, size: [4, 3], max_depth: Some(5), ..Description::default() };
    scene.add_material("matte", Material::diffuse(Rgb::new(0.7, 0.5, 0.3)).two_sided());
    scene.add_material("specimen", material);
    let uvs = vec![Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
    let positions: Vec<Vec3> = uvs.iter().map(|uv| (uv * 2.0 - 1.0).extend(0.0)).collect();
    let normals = positions.iter().map(|position| (position * 0.3 + Vec3::new(0.0, 0.3, 1.0)).normalize()).collect();
    let sheet = Mesh { positions, normals, uvs, triangles: vec![[0, 1, 2], [0, 2, 3]], ..Mesh::default() };
    let emission = Some(Emission { radiance: 10.0.into(), two_sided: false });
    scene.objects = vec![
        Object::new(Shape::Rectangle, placed(2.0, 0.0, [0.0; 3]), 0),
        Object::new(Shape::Rectangle, placed(2.0, 1.5, [0.0, 1.5, 1.0]), 0),
        Object::new(Shape::Mesh(Arc::new(sheet)), placed(0.9, 0.1, [0.0, 0.2, 0.7]), SPECIMEN),
        Object { emission, ..Object::new(Shape::Disk, placed(0.8, 3.6, [0.0, -0.8, 2.6]), 0) },
    ];
    scene
}

/// For each pixel, the light that the camera's paths give up less that which light paths bring, and the latter.
fn balance(scene: &Scene, per_sample: u64, round: u64) -> Vec<[f64; 2]> {
    // Every other round aims as a pilot might have it.
    let proved: Vec<Vec3A> = (0..round % 2 * 20).map(|step| Vec3A::new(0.08 * step as f32 - 0.8, 0.2, 0.7)).collect();
    let paths = LightPaths { per_sample, ..LightPaths::aimed(scene, 1.0, &proved).unwrap() };
    let settings = Settings { strategy: Strategy::Mis, seed: round, ..Settings::default() };
    let [without, with] = [None, Some(&paths)].map(|light_paths| {
        let (tracer, mut wave) = (Tracer { light_paths, ..Tracer::new(scene, &settings, None) }, Wave::default());
        (0..12).for_each(|pixel| tracer.launch(&mut wave, pixel, 0..PATHS[0], None));
        tracer.trace(&mut wave);
        let mean = |run: &[Rgb]| run.iter().sum::<Rgb>().element_sum() / run.len() as f32;
        wave.sink.radiance.chunks(PATHS[0] as usize).map(mean).collect::<Vec<_>>()
    });
    let mut brought = [0.0; 12];
    for splat in
        (LightTracer { scene, paths: &paths, directions: &Directions::Lobes, sampler: Sampler::default(), key: round })
            .trace(0..PATHS[1])
    {
        brought[splat.pixel as usize] += splat.value.element_sum() * light_share(splat.odds) / PATHS[1] as f32;
    }
    (0..12).map(|pixel| [without[pixel] - with[pixel] - brought[pixel], brought[pixel]].map(f64::from)).collect()
}

/// With this many light paths in mind for each sample of the image: the gap as a share of their light and its standard
/// error, unless a pixel disagrees.
fn gap(description: &Description, per_sample: u64, case: u64) -> Result<[f64; 2], String> {
    let (scene, mut pixels) = (Scene::new(description).unwrap(), [Moments::<2>::default(); 13]);
    for round in case * ROUNDS..(case + 1) * ROUNDS {
        let balance = balance(&scene, per_sample, round);
        pixels[12].push([0, 1].map(|column| balance.iter().map(|pixel| pixel[column]).sum()));
        pixels.iter_mut().zip(balance).for_each(|(moments, pixel)| moments.push(pixel));
    }
    let [gap, brought] = pixels[12].mean;
    let error = |pixel: &Moments<2>| pixel.variance_of_mean()[0].sqrt();
    let agrees = |pixel: &Moments<2>| pixel.mean[0].abs() < 5.0 * error(pixel) + 0.005 * brought;
    let (gap, error) = (gap / brought, error(&pixels[12]) / brought);
    if pixels.iter().all(agrees) && error < 0.08 { Ok([gap, error]) } else { Err(format!("{gap:.3} ± {error:.3}")) }
}

/// Each scene must agree, and so must their mean, which shows a smaller fault that they share.
#[track_caller]
fn assert_agree(scenes: impl IntoIterator<Item = (impl std::fmt::Display, Description)>, per_sample: u64) {
    let (mut failures, [mut sum, mut variance, mut count]) = (Vec::new(), [0.0_f64; 3]);
    for (case, (name, scene)) in (0..).zip(scenes) {
        match gap(&scene, per_sample, case) {
            Ok([gap, error]) => [sum, variance, count] = [sum + gap, variance + error * error, count + 1.0],
            Err(failure) => failures.push(format!("{name}: {failure}")),
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    let [mean, error] = [sum / count, variance.sqrt() / count];
    assert!(mean.abs() < 4.0 * error && error < 0.015, "{mean:.4} ± {error:.4}");
}

#[test]
fn both_directions_agree_on_every_material() {
    let glass = Material::Dielectric(Dielectric::default());
    let mut materials: Vec<_> = Material::specimens()
        .filter(|(_, material)| !matches!(material, Material::Phase(_)))
        .map(|(name, material)| (name.to_string(), material))
        .collect();
    for (name, inner) in
        [("glass", glass), ("matte", Material::diffuse(0.9)), ("mirror", Material::Conductor(Default::default()))]
    {
        let (material, normals) = (Arc::new(inner), Texture::from(Rgb::new(0.6, 0.75, 0.9)));
        let mapped =
            |convention| Material::NormalMap { normals: normals.clone(), convention, material: material.clone() };
        let wrappers = [
            ("normal map", mapped(NormalConvention::Mitsuba)),
            ("glTF normal map", mapped(NormalConvention::Gltf { scale: 1.0, flip_green: false })),
            ("bump", Material::Bump { height: Texture::mottled(), material: material.clone() }),
            ("mask", Material::Mask { opacity: Texture::mottled(), cutoff: None, material: material.clone() }),
            ("blend", Material::Blend { weight: 0.4.into(), first: Arc::new(pane()), second: material.clone() }),
        ];
        materials.extend(wrappers.map(|(wrapper, material)| (format!("{wrapper} on {name}"), material)));
    }
    assert_agree(materials.into_iter().map(|(name, material)| (name, stage(material))), MANY);
}

fn pane() -> Material {
    Material::ThinDielectric { eta: 2.0, reflectance: 1.0.into(), transmittance: Rgb::new(0.3, 0.6, 0.9).into() }
}

#[test]
fn both_directions_agree_on_every_light_however_they_share_it() {
    let checker = Texture::from(Checker { even: 20.0.into(), odd: 1.0.into(), to_uv: Affine2::IDENTITY });
    let lamp = |shape, radiance, two_sided| {
        let mut scene = stage(pane());
        scene.objects[3] =
            Object { shape, emission: Some(Emission { radiance, two_sided }), ..scene.objects[3].clone() };
        scene
    };
    let lit = |lights| {
        let scene = stage(Material::diffuse(0.5));
        Description { lights, objects: scene.objects[..3].to_vec(), ..scene }
    };
    let (position, direction, intensity) = (Vec3A::new(0.5, -1.0, 2.0), Vec3A::new(0.0, 0.6, -0.8), Rgb::splat(5.0));
    let map =
        Arc::new(Image { width: 4, height: 3, pixels: (0..12_u8).map(|texel| [f32::from(texel % 5); 3]).collect() });
    let spot = Light::Spot {
        position,
        direction,
        intensity,
        inner: 20.0,
        outer: 50.0,
        falloff: crate::scene::Falloff::Linear,
    };
    let lights = [
        ("point", Light::Point { position, intensity }),
        ("spot", spot),
        ("directional", Light::Directional { direction, irradiance: intensity }),
        ("sky", Light::Sky { radiance: Rgb::ONE }),
        ("environment", Light::Environment { map, scale: Rgb::ONE, to_world: Mat3A::IDENTITY }),
    ];
    let all = Description {
        lights: lights.iter().map(|(_, light)| light.clone()).collect(),
        ..stage(Material::diffuse(0.5))
    };
    let mut scenes = vec![
        ("sphere", lamp(Shape::Sphere, 5.0.into(), false)),
        ("cube", lamp(Shape::Cube, checker.clone(), false)),
        ("cylinder", lamp(Shape::Cylinder, 5.0.into(), true)),
        ("triangles", lamp(stage(pane()).objects[2].shape.clone(), checker, true)),
        ("all", all),
    ];
    scenes.extend(lights.map(|(name, light)| (name, lit(vec![light]))));
    assert_agree(scenes.clone(), MANY);
    assert_agree(scenes, MANY / 4);
}

#[test]
fn both_directions_agree_on_every_camera() {
    let scene = stage(Material::Dielectric(Dielectric::default()));
    let seen_by = |camera| Description { camera, ..scene.clone() };
    let lens = Projection::Perspective { fov: 60.0, axis: FovAxis::X, aperture_radius: 0.8, focus_distance: 1.5 };
    let mut hiding = Description { hide_emitters: true, ..scene.clone() };
    hiding.objects[3].to_world = placed(0.8, 4.0, [0.0, -1.5, 1.6]);
    hiding.objects[1].cull_back = true;
    hiding.objects.push(Object { cull_back: true, ..Object::new(Shape::Disk, placed(0.4, -1.0, [0.5, -2.0, 1.8]), 0) });
    let scenes = [
        ("lens", seen_by(Camera { projection: lens, ..scene.camera })),
        ("orthographic", seen_by(Camera { projection: Projection::Orthographic { half_height: 1.2 }, ..scene.camera })),
        ("clipped", seen_by(Camera { near_clip: 3.3, far_clip: 4.6, ..scene.camera })),
        ("tent", Description { filter: Filter::Tent { radius: 1.3 }, ..scene.clone() }),
        ("Gaussian", Description { filter: Filter::Gaussian { stddev: 0.6 }, ..scene.clone() }),
        ("hidden", hiding),
        ("three segments", Description { max_depth: Some(3), ..scene.clone() }),
    ];
    assert_agree(scenes, MANY);
}

#[test]
fn the_test_rejects_a_brdf_whose_two_directions_differ() {
    let (scene, mut gap) = (stage(Material::diffuse(0.8)), Moments::<1>::default());
    let (right, wrong) = (Scene::new(&scene).unwrap(), Scene::new(&stage(Material::diffuse(0.65))).unwrap());
    for round in 0..ROUNDS {
        let [right, wrong] = [&right, &wrong].map(|scene| balance(scene, MANY, round));
        gap.push([right.iter().zip(wrong).map(|(right, wrong)| right[0] + right[1] - wrong[1]).sum()]);
    }
    assert!(gap.mean[0] > 5.0 * gap.variance_of_mean()[0].sqrt());
}
