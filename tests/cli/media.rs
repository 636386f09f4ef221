//! Media against answers known on paper, in every format, and what is refused of them.

use std::f64::consts::PI;

use reweight::glam::DVec3;
use reweight::render::{Budget, Picture, Settings, Strategy, render};
use reweight::scene::{Description, Scene};

use crate::sandbox::Sandbox;
use crate::scene_files::assert_refused;

/// A thin beam of parallel rays, down the z axis from z = 5.
const BEAM: &str = "size = [8, 8]\ncamera = { position = [0, 0, 5], half_height = 1e-3 }\n";
const SKY: &str = "lights.sky = { type = 'sky' }\n";

fn picture(description: &Description, strategy: &str, spp: u64) -> Picture {
    let settings = Settings { strategy: strategy.parse().unwrap(), ..Settings::default() };
    render(&Scene::new(description).unwrap(), &settings, Budget::Samples(spp))
}

/// Whether the image's mean is this colour, within 4.5 standard errors and a thousandth.
fn shows(picture: &Picture, expected: [f64; 3]) -> Result<(), String> {
    (0..3).try_for_each(|channel| {
        let (mean, expected) = (picture.average(|pixel| pixel.mean[channel]), expected[channel]);
        let error = (picture.average(|pixel| pixel.variance[channel]) / 64.0).sqrt();
        let is_near = (mean - expected).abs() <= 4.5 * error + 1e-3 * expected && error <= 0.02 * expected;
        is_near.then_some(()).ok_or(format!("{mean} ± {error} in channel {channel}, for {expected}"))
    })
}

#[track_caller]
fn assert_shows(sandbox: &Sandbox, toml: &str, strategies: &[&str], spp: u64, expected: [f64; 3]) {
    let description = sandbox.load("scene.toml", toml).unwrap();
    for strategy in strategies {
        assert_eq!(shows(&picture(&description, strategy, spp), expected), Ok(()), "{strategy}\n{toml}");
    }
}

fn vol(size: [u32; 3], channels: u32, values: &[f32]) -> Vec<u8> {
    let whole = [1, size[0], size[1], size[2], channels].into_iter().flat_map(u32::to_le_bytes);
    let numbers = [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0].iter().chain(values).flat_map(|value| value.to_le_bytes());
    b"VOL\x03".iter().copied().chain(whole).chain(numbers).collect()
}

/// The integral over [0, 1], by the midpoint rule.
fn integral(steps: u32, f: impl Fn(f64) -> f64) -> f64 {
    (0..steps).map(|step| f((f64::from(step) + 0.5) / f64::from(steps))).sum::<f64>() / f64::from(steps)
}

fn henyey_greenstein(g: f64, cos: f64) -> f64 {
    (1.0 - g * g) / (4.0 * PI * (1.0 + g * g - 2.0 * g * cos).powf(1.5))
}

#[test]
fn bodies_that_nest_touch_or_overlap_absorb_along_their_own_lengths() {
    let media = "media = { a = { absorption = 0.1 }, b = { absorption = 0.3 } }\n";
    let cube = |medium: &str, z: f64, half: f64, more: &str| {
        format!("[[objects]]\nshape = 'cube'\nmedium = '{medium}'\nposition = [0, 0, {z}]\nscale = {half}\n{more}\n")
    };
    let clear = "material = { type = 'glass', ior = 1 }";
    let pane = "material = { type = 'thin-glass', ior = 1 }";
    let cases = [
        (cube("a", 0.0, 2.0, "") + &cube("b", 0.0, 1.0, ""), 0.2 + 0.6),
        (cube("a", 0.0, 2.0, "") + &cube("none", 0.0, 1.0, clear), 0.2),
        (cube("a", 1.0, 1.0, "") + &cube("b", -1.0, 1.0, ""), 0.2 + 0.6),
        (cube("a", -1.0, 1.0, "") + &cube("a", 1.0, 1.0, ""), 0.4),
        (cube("a", 0.5, 1.0, "") + &cube("a", -0.5, 1.0, ""), 0.3),
        // The second sticks out of the first, and fills what they share.
        (cube("a", 0.5, 1.0, "") + &cube("b", -0.5, 1.0, clear), 0.1 + 0.6),
        (cube("b", 0.0, 1.0, pane), 0.6),
        // The camera is inside both.
        (cube("a", 4.0, 4.0, "") + &cube("b", 4.5, 1.0, clear), 0.35 + 0.45),
    ];
    let sandbox = Sandbox::new();
    for (objects, depth) in cases {
        assert_shows(&sandbox, &format!("{BEAM}{SKY}{media}{objects}"), &["mis"], 16, [f64::exp(-depth); 3]);
    }
}

#[test]
fn a_floor_in_the_face_of_a_medium_is_lit_through_it() {
    let scene = format!(
        "{BEAM}lights.sun = {{ type = 'directional', direction = [0.6, 0, -0.8], irradiance = {PI} }}
         objects.floor = {{ shape = 'rectangle', scale = 9, position = [0, 0, 0.3] }}
         objects.fog = {{ shape = 'cube', scale = [7, 7, 0.7], position = [0, 0, 1], medium = {{ absorption = [0, 0.2, 1] }} }}"
    );
    let expected = [0.0, 0.2, 1.0].map(|sigma: f64| 0.5 * 0.8 * (-sigma * 1.4 * (1.0 + 1.0 / 0.8)).exp());
    assert_shows(&Sandbox::new(), &scene, &["mis", "auto"], 16, expected);
}

#[test]
fn a_medium_that_absorbs_nothing_vanishes_under_an_even_sky() {
    let sandbox = Sandbox::new();
    let colours: Vec<f32> = (0..81).map(|index| (index * 7 % 5) as f32).collect();
    sandbox.write("colours.vol", vol([3; 3], 3, &colours));
    let scene = |medium: &str, more: &str| {
        format!("{BEAM}{SKY}objects.body = {{ shape = 'sphere', medium = {{ albedo = 1, {medium} }}{more} }}")
    };
    let all = ["auto", "uniform", "light", "guided"];
    assert_shows(&sandbox, &scene("extinction = [0.1, 0.5, 1], g = 0.2", ""), &all, 256, [1.0; 3]);
    assert_shows(&sandbox, &scene("extinction = [0, 1, 4], g = -0.8", ""), &["mis"], 256, [1.0; 3]);
    assert_shows(&sandbox, &scene("grid = 'colours.vol', g = 0.6", ""), &["mis", "light"], 256, [1.0; 3]);
    assert_shows(&sandbox, &scene("extinction = 2", ", material = { type = 'glass' }"), &["mis"], 256, [1.0; 3]);
    // Its long walks carry much of the light, so roulette must leave them alone.
    let dense = picture(&sandbox.load("dense.toml", scene("extinction = 40", "")).unwrap(), "mis", 16);
    assert!((dense.average(|pixel| pixel.mean[0]) - 1.0).abs() < 1e-3);

    let ball = sandbox.load("ball.toml", scene("extinction = 1", "")).unwrap();
    let frame = reweight::geometry::Frame::around(reweight::glam::Vec3A::Z);
    let strategy = Strategy::custom("upper half", move |_| reweight::bsdf::CosineHemisphere { frame, sphere: false });
    let own = render(&Scene::new(&ball).unwrap(), &Settings { strategy, ..Settings::default() }, Budget::Samples(16));
    assert_eq!(shows(&own, [1.0; 3]), Ok(()), "a sampler for surfaces does not apply in a medium");
}

#[test]
fn paths_end_in_an_endless_medium_that_absorbs_nothing() {
    assert_shows(&Sandbox::new(), &format!("{BEAM}{SKY}medium = {{ albedo = 1 }}"), &["auto", "mis"], 16, [0.0; 3]);
}

#[test]
fn every_way_to_draw_distances_finds_the_glow_of_a_point_lamp() {
    let (sigmas, height) = ([0.05, 0.1, 0.3], 0.05);
    let glow = |g: f64| {
        sigmas.map(|sigma: f64| {
            let at = |t: f64| {
                let r = f64::hypot(t - 5.0, height);
                0.5 * sigma * (-sigma * (t + r)).exp() * henyey_greenstein(g, (5.0 - t) / r) / (r * r)
            };
            100.0 * integral(100_000, |x| at(100.0 * x))
        })
    };
    let fog = format!("{BEAM}max_depth = 2\nmedium = {{ extinction = {sigmas:?}, albedo = 0.5, g = 0.4 }}");
    let scene = format!("{fog}\nlights.lamp = {{ type = 'point', position = [{height}, 0, 0] }}");
    let description = Sandbox::new().load("lamp.toml", scene).unwrap();
    let noise = ["flight", "equiangular", "both"].map(|distances| {
        let picture = picture(&description, &format!("mis:distances={distances}:sampler=random"), 4096);
        assert_eq!(shows(&picture, glow(0.4)), Ok(()), "{distances}");
        assert!(shows(&picture, glow(0.3)).is_err() || distances == "flight", "{distances} would pass a wrong phase");
        picture.average(|pixel| pixel.variance[1])
    });
    assert!(noise[0] > 10.0 * noise[1].max(noise[2]), "{noise:?}");
    assert_eq!(shows(&picture(&description, "auto", 256), glow(0.4)), Ok(()));

    // The same light from a few lamps, and from too many to aim at all.
    for count in [3, 40] {
        let lamp = |index: u32| {
            let ((x, y), intensity) =
                (f64::from(index).sin_cos(), f64::from(2 * index) / f64::from(count * (count + 1)));
            format!(
                "[[lights]]\ntype = 'point'\nposition = {:?}\nintensity = {intensity}\n",
                [x * height, y * height, 0.0]
            )
        };
        let ring = format!("{fog}\n{}", (1..=count).map(lamp).collect::<String>());
        assert_shows(&Sandbox::new(), &ring, &["mis"], 256, glow(0.4));
    }
}

#[test]
fn a_lamp_just_outside_a_medium_lights_all_of_it() {
    let (sandbox, sigma) = (Sandbox::new(), 0.4);
    // The beam runs 0.05 under the top of the cube, and the lamp is 0.05 over it.
    let lit = |z: f64, lamp: DVec3| {
        let (wi, r) = (lamp - DVec3::Z * z).normalize_and_length();
        let left = (-sigma * (1.0 - z + 0.5 * r)).exp();
        0.8 * sigma * left * henyey_greenstein(0.5, -wi.z) * wi.y / (r * r)
    };
    let over_lamp =
        |z| 0.04 * integral(20, |u| integral(20, |v| lit(z, DVec3::new(0.2 * u - 0.1, 0.1, 0.2 * v - 0.1))));
    let expected = 2.0 * integral(400, |x| over_lamp(2.0 * x - 1.0));
    sandbox.write("even.vol", vol([2, 1, 3], 1, &[1.0; 6]));
    for grid in ["", ", grid = 'even.vol'"] {
        let scene = format!(
            "{BEAM}max_depth = 2
             objects.fog = {{ shape = 'cube', position = [0, -0.95, 0], medium = {{ extinction = {sigma}, g = 0.5{grid} }} }}
             objects.lamp = {{ shape = 'rectangle', scale = 0.1, position = [0, 0.1, 0], facing = [0, -1, 0], emission = 1 }}"
        );
        let strategies = ["auto", "mis", "light", "mis:distances=flight", "guided:distances=equiangular"];
        assert_shows(&sandbox, &scene, &strategies, 2048, [expected; 3]);
        assert_shows(&sandbox, &scene, &["lobe"], 8192, [expected; 3]);
    }
}

#[test]
fn the_sun_shines_through_tinted_glass_and_into_milk() {
    let (sandbox, sigmas) = (Sandbox::new(), [0.1, 0.2, 0.4]);
    let glass = "shape = 'cube', material = { type = 'glass' }";
    let under_a_roof = format!(
        "{BEAM}max_depth = 4\nlights.sun = {{ type = 'directional', direction = [0, 0, -1], irradiance = {PI} }}
         objects.floor = {{ shape = 'rectangle' }}
         objects.roof = {{ {glass}, scale = [9, 9, 1], position = [0, 0, 7], medium = {{ absorption = {sigmas:?} }} }}"
    );
    assert_shows(
        &sandbox,
        &under_a_roof,
        &["auto"],
        512,
        sigmas.map(|sigma: f64| 0.5 * 0.96 * 0.96 * (-2.0 * sigma).exp()),
    );
    // The camera is in the middle of the cube, and the sun is overhead.
    let inside = format!(
        "{BEAM}max_depth = 3\nlights.sun = {{ type = 'directional', direction = [0, -1, 0] }}
         objects.milk = {{ {glass}, scale = 2, position = [0, 0, 5], medium = {{ scattering = {sigmas:?} }} }}"
    );
    let glow = sigmas.map(|sigma: f64| 0.96 * (-2.0 * sigma).exp() * (1.0 - (-2.0 * sigma).exp()) / (4.0 * PI));
    assert_shows(&sandbox, &inside, &["auto", "bidirectional"], 1024, glow);
}

#[test]
fn the_inspector_sees_the_sky_through_the_medium_that_its_point_is_in() {
    let scene = format!(
        "{BEAM}{SKY}objects.floor.shape = 'rectangle'\nobjects.fog = {{ shape = 'sphere', scale = 2, medium.absorption = 0.5 }}"
    );
    let scene = Scene::new(&Sandbox::new().load("a.toml", scene).unwrap()).unwrap();
    let renderer = reweight::render::Renderer::new(&scene, Settings::default(), Budget::Samples(1));
    let up = renderer.probe([4, 4]).unwrap().integrand(&[reweight::glam::Vec3A::Z], 0)[0];
    assert!((f64::from(up.x) - 0.5 / PI * f64::exp(-1.0)).abs() < 1e-4, "{up}");
}

#[test]
fn a_grid_is_blended_between_the_middles_of_its_voxels_and_turns_with_its_object() {
    let (sandbox, side) = (Sandbox::new(), 12);
    // A product of ramps is trilinear, so blending reproduces it between the outermost middles.
    let ramps = |p: DVec3| (1.0 + p.x) * (1.0 - p.y) * (1.2 + p.z);
    let middle = |index: u32| (2.0 * f64::from(index % side) + 1.0) / f64::from(side) - 1.0;
    let at = |index| ramps(DVec3::new(middle(index), middle(index / side), middle(index / side / side))) as f32;
    sandbox.write("ramps.vol", vol([side; 3], 1, &(0..side.pow(3)).map(at).collect::<Vec<_>>()));
    let (sin, cos) = 30_f64.to_radians().sin_cos();
    let rim = DVec3::splat(middle(side - 1));
    let density = |t: f64| ramps(DVec3::new(-sin * t, 0.25, cos * t).clamp(-rim, rim));
    let depth = 2.0 / cos * integral(10_000, |x| density((2.0 * x - 1.0) / cos));
    let scene = format!(
        "{BEAM}{SKY}[objects.smoke]\nshape = 'cube'\nrotate = [0, 30, 0]\nposition = [0, -0.25, 0]
         medium = {{ absorption = [0.2, 0.7, 1.5], grid = 'ramps.vol' }}"
    );
    assert_shows(&sandbox, &scene, &["mis"], 512, [0.2, 0.7, 1.5].map(|sigma: f64| (-sigma * depth).exp()));
}

fn mitsuba(version: &str, integrator: &str, medium: &str) -> String {
    format!(
        "<scene version='{version}'><integrator type='{integrator}'/><emitter type='constant'/>
         <sensor type='perspective'><float name='fov' value='0.01'/><transform name='to_world'>
         <lookat origin='0 0 5' target='0 0 0' up='0 1 0'/></transform><film type='hdrfilm'>
         <integer name='width' value='8'/><integer name='height' value='8'/></film></sensor>
         <shape type='cube'><bsdf type='null'/><medium name='interior' {medium}</medium></shape></scene>"
    )
}

fn pbrt(medium: &str) -> String {
    format!(
        "LookAt 0 0 5 0 0 0 0 1 0 Camera 'perspective' 'float fov' 0.01
         Film 'rgb' 'integer xresolution' 8 'integer yresolution' 8 WorldBegin LightSource 'infinite' 'rgb L' [1 1 1]
         MakeNamedMedium 'm' 'rgb sigma_s' [0 0 0] 'rgb sigma_a' [1 1 1] {medium}
         Material 'interface' MediumInterface 'm' '' Shape 'sphere'"
    )
    .replace('\'', "\"")
}

#[test]
fn each_format_lays_its_grid_out_in_its_own_way() {
    let sandbox = Sandbox::new();
    sandbox.write("layers.vol", vol([1, 1, 3], 1, &[0.0, 0.9, 0.0]));
    sandbox.write("cube.vol", vol([2, 2, 3], 1, &[[0.0; 4], [0.9; 4], [0.0; 4]].concat()));
    let file = |name| format!("<string name='filename' value='{name}'/>");
    let black = "<volume name='albedo' type='constvolume'><float name='value' value='0'/></volume>";
    let grid =
        |key, rest| format!("type='heterogeneous'>{black}<volume name='{key}' type='gridvolume'>{rest}</volume>");
    let own_box = file("layers.vol") + "<boolean name='use_grid_bbox' value='true'/>";
    let half = "<transform name='to_world'><translate value='-0.5'/></transform>";
    let old = "type='homogeneous'><rgb name='sigmaA' value='0.2'/><rgb name='sigmaS' value='0'/>";
    let layers = "'string type' 'uniformgrid' 'integer nz' 2 'float density' [0.4 0.8] 'point3 p0' [-1 -1 -1] 'point3 p1' [1 1 1]";
    let cases = [
        ("a.xml", mitsuba("3.0.0", "volpath", &grid("sigma_t", own_box.clone())), 0.6),
        ("a.xml", mitsuba("3.0.0", "path", &grid("sigma_t", own_box)), 0.0),
        ("a.xml", mitsuba("3.0.0", "volpath", &grid("sigma_t", file("layers.vol") + half)), 0.3),
        ("a.xml", mitsuba("0.6.0", "volpath", &grid("density", file("cube.vol"))), 0.9),
        ("a.xml", mitsuba("0.6.0", "volpath", old), 0.4),
        ("a.pbrt", pbrt("'string type' 'homogeneous' 'float scale' 0.3"), 0.6),
        // An eighth of each end's voxel fades out of the box.
        ("a.pbrt", pbrt(layers), 1.2 * 7.0 / 8.0),
    ];
    for (name, text, depth) in cases {
        let description = sandbox.load(name, &text).unwrap();
        assert_eq!(shows(&picture(&description, "mis", 256), [f64::exp(-depth); 3]), Ok(()), "{text}");
    }
}

#[test]
fn a_gltf_volume_has_its_attenuation_colour_at_its_attenuation_distance() {
    let sandbox = Sandbox::new();
    // Two triangles, which face up at z = 1 and down at z = -1.
    let corners = [[-9, -9, 1], [9, -9, 1], [0, 9, 1], [9, -9, -1], [-9, -9, -1], [0, 9, -1_i8]];
    sandbox
        .write("slab.bin", corners.as_flattened().iter().flat_map(|&x| f32::from(x).to_le_bytes()).collect::<Vec<_>>());
    let volume = serde_json::json!({"thicknessFactor": 1, "attenuationDistance": 4, "attenuationColor": [1, 0.25, 0]});
    let extensions = serde_json::json!({"KHR_materials_volume": volume, "KHR_materials_ior": {"ior": 1},
        "KHR_materials_transmission": {"transmissionFactor": 1}});
    let model = serde_json::json!({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0}, "extensions": extensions}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 72}], "buffers": [{"uri": "slab.bin", "byteLength": 72}]});
    sandbox.write("slab.gltf", model.to_string());
    let description = sandbox.load("a.toml", format!("{BEAM}{SKY}objects.slab.file = 'slab.gltf'")).unwrap();
    let picture = picture(&description, "mis", 16);
    for (channel, expected) in [1.0, 0.5, 0.0].into_iter().enumerate() {
        assert!((picture.average(|pixel| pixel.mean[channel]) - expected).abs() < 1e-3);
    }
}

#[test]
fn damaged_grids_and_impossible_media_are_refused_with_their_cause() {
    let sandbox = Sandbox::new();
    let whole = vol([2; 3], 1, &[1.0; 8]);
    let grids = [
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (whole[..20].to_vec(), "header"),
        (vol([1000; 3], 1, &[1.0; 8]), "cut short"),
        (vol([u32::MAX; 3], 3, &[]), "declares"),
        (vol([0, 1, 1], 1, &[]), "declares"),
        (vol([1; 3], 6, &[1.0; 6]), "6 channels"),
        (vol([2, 1, 1], 1, &[1.0, f32::NAN]), "value 1"),
        (vol([2, 1, 1], 1, &[1e9, 0.0]), "lower the density"),
    ];
    for (bytes, cause) in grids {
        sandbox.write("bad.vol", bytes);
        assert_refused(
            sandbox.load("a.toml", "media.smoke.grid = 'bad.vol'\nlights.sky.type = 'sky'"),
            &["line 1", cause],
        );
    }
    let media = [("{ g = 1 }", "g must"), ("{ albedo = 2 }", "albedo"), ("{ albedo = 1, scattering = 1 }", "not both")];
    for (medium, cause) in media.into_iter().chain([("{ extintion = 1 }", "extinction"), ("'fgo'", "no medium")]) {
        assert_refused(sandbox.load("a.toml", format!("medium = {medium}\n{SKY}")), &["line 1", cause]);
    }
    let flakes = mitsuba("3.0.0", "volpath", "type='homogeneous'><phase type='sggx'/>");
    assert_refused(sandbox.load("a.xml", flakes), &["sggx"]);
    assert_refused(
        sandbox.load("a.pbrt", pbrt("'string type' 'uniformgrid' 'integer nx' 999999 'float density' 1")),
        &["999999"],
    );
}
