//! Small files in every format, each with a mean that is known on paper or from Mitsuba 3.9.1.

use std::path::Path;

use reweight::glam::DVec3;
use reweight::render::{Budget, Settings, Strategy, render};
use reweight::scene::{self, Description, Overrides, Scene};
use serde_json::{Map, Value};

use crate::sandbox::Sandbox;
use crate::scene_files::{assert_refused, triangles};

/// Over all pixels and channels, with its standard error.
fn mean(description: &Description) -> (f64, f64) {
    let pixels = description.size[0] * description.size[1];
    let settings = Settings { strategy: Strategy::Mis, ..Settings::default() };
    let picture =
        render(&Scene::new(description).unwrap(), &settings, Budget::Samples((32_768 / pixels).max(4).into()));
    let std_error = (picture.average(|pixel| pixel.variance[1]) / f64::from(pixels)).sqrt();
    (picture.average(|pixel| pixel.mean.iter().sum::<f32>() / 3.0), std_error)
}

#[track_caller]
pub fn assert_mean(description: &Description, expected: f64) {
    let (mean, std_error) = mean(description);
    let allowed = 4.0 * std_error + 3e-3 * expected + 1e-6;
    assert!((mean - expected).abs() <= allowed, "{}: {mean} ± {std_error}, for {expected}", description.name);
}

#[test]
fn every_listed_case_has_its_value() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/cases");
    let cases: Map<String, Value> =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for (name, case) in cases {
        let loaded = scene::load(&folder.join(name), &Overrides::default());
        match case["error"].as_str() {
            Some(word) => assert_refused(loaded, &[word]),
            None => assert_mean(&loaded.unwrap(), case["mean"].as_f64().unwrap()),
        }
    }
}

fn film(inside: &str) -> String {
    format!(
        "<film type='hdrfilm'><integer name='width' value='16'/><integer name='height' value='16'/><rfilter type='box'/>{inside}</film>"
    )
}

/// Seen from z = 1 through a window of the square from -1 to 1.
fn mitsuba(sandbox: &Sandbox, film_keys: &str, body: &str) -> Description {
    let text = format!(
        "<scene version='3.0.0'><sensor type='perspective'><float name='fov' value='90'/>{}
         <transform name='to_world'><lookat origin='0 0 1' target='0 0 0' up='0 1 0'/></transform></sensor>{body}</scene>",
        film(film_keys)
    );
    sandbox.load("case.xml", text).unwrap()
}

#[test]
fn a_crop_window_shows_its_part_of_the_frame() {
    let sandbox = Sandbox::new();
    let top_right = "<shape type='rectangle'><transform name='to_world'><translate x='1' y='1.5'/></transform><emitter type='area'/></shape>";
    let crop = |x: u32, y: u32| {
        let keys = [("width", 8), ("height", 8), ("offset_x", x), ("offset_y", y)];
        keys.map(|(key, value)| format!("<integer name='crop_{key}' value='{value}'/>")).concat()
    };
    for (x, y, covered) in [(8, 0, 0.5), (4, 2, 0.125), (0, 0, 0.0), (8, 8, 0.0)] {
        let scene = mitsuba(&sandbox, &crop(x, y), top_right);
        assert_eq!(scene.size, [8, 8]);
        assert_mean(&scene, covered);
    }
}

#[test]
fn each_sensor_brings_its_own_film() {
    let sandbox = Sandbox::new();
    let text = format!(
        "<scene version='3.0.0'><sensor type='perspective'/><sensor type='perspective'>{}</sensor></scene>",
        film("")
    );
    assert_eq!(sandbox.load("two.xml", &text).unwrap().size, [768, 576]);
    assert_eq!(sandbox.load_with("two.xml", &text, &[("camera", "1")]).unwrap().size, [16, 16]);
}

#[test]
fn a_projector_lights_its_screen_evenly() {
    let projector = "<emitter type='projector'><float name='fov' value='90'/><rgb name='irradiance' value='3'/>
        <transform name='to_world'><lookat origin='0 0 0.5' target='0 0 0' up='0 1 0'/></transform></emitter><shape type='rectangle'/>";
    // A quarter of the view gets four times the irradiance of π times 3.
    assert_mean(&mitsuba(&Sandbox::new(), "", projector), 0.25 * 0.5 * 4.0 * 3.0);
}

#[test]
fn a_lamp_shines_in_full_under_a_mask_and_lets_the_sky_through() {
    let lamp = "<shape type='rectangle'><bsdf type='mask'><float name='opacity' value='0.25'/>
        <bsdf type='diffuse'><rgb name='reflectance' value='0'/></bsdf></bsdf><emitter type='area'/></shape><emitter type='constant'/>";
    assert_mean(&mitsuba(&Sandbox::new(), "", lamp), 1.75);
}

#[test]
fn layers_of_clear_sheets_in_one_plane_each_take_their_share() {
    let sandbox = Sandbox::new();
    sandbox.write("sheet.obj", "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4");
    let half = "<bsdf type='mask'><bsdf type='diffuse'><rgb name='reflectance' value='0'/></bsdf></bsdf>";
    let sheets = format!(
        "<shape type='obj'><string name='filename' value='sheet.obj'/>{half}</shape><shape type='rectangle'>{half}</shape>"
    );
    assert_mean(&mitsuba(&sandbox, "", &format!("{sheets}{sheets}<emitter type='constant'/>")), 1.0 / 16.0);
}

#[test]
fn a_vast_box_or_drum_as_ground_keeps_its_contact_shadows() {
    let sandbox = Sandbox::new();
    for ground in ["shape = 'cube'\nposition = [0, -1e5, 0]", "shape = 'cylinder'\nposition = [0, -1e5, -5e4]"] {
        let text = format!(
            "size = [8, 8]\nmax_depth = 2\ncamera = {{ position = [0, 0.25, 0.25], fov = 1 }}\nlights.sky = {{ type = 'sky' }}
             objects.roof = {{ shape = 'rectangle', scale = 0.5, facing = [0, -1, 0], position = [0, 0.5, 0], material.color = 0 }}
             [objects.ground]\nscale = 1e5\n{ground}"
        );
        assert_mean(&sandbox.load("ground.toml", text).unwrap(), 0.222_937);
    }
}

#[test]
fn daylight_has_mitsubas_radiance_in_both_formats() {
    let sandbox = Sandbox::new();
    let floor =
        "<shape type='rectangle'/><emitter type='sunsky'><vector name='sun_direction' value='0.6 0 0.8'/></emitter>";
    assert_mean(&mitsuba(&sandbox, "", floor), DAYLIT);
    let floor =
        "size = [8, 8]\ncamera = { position = [0, 1, 0] }\nobjects.floor = { shape = 'disk', facing = [0, 1, 0] }
        lights.day = { type = 'sunsky', sun_direction = [0, 0.8, 0.6] }";
    assert_mean(&sandbox.load("day.toml", floor).unwrap(), DAYLIT);
    let night = sandbox.load("night.toml", floor.replace("sun_direction = [0, 0.8, 0.6]", "hour = 23")).unwrap();
    assert!(night.notices[0].contains("below the horizon"));
    assert_mean(&night, 0.0);
}

/// A floor of albedo 0.5 under that sky.
const DAYLIT: f64 = 0.2016;

#[test]
fn survey_coordinates_keep_their_precision() {
    let sandbox = Sandbox::new();
    let corners =
        [[0.01, 0.02], [0.13, 0.02], [0.01, 0.17]].map(|[x, z]| format!("{} 300 {}\n", 500_000.0 + x, 5_400_000.0 + z));
    let obj = corners.each_ref().map(|corner| format!("v {corner}")).concat() + "f 1 2 3\n";
    let header = "ply\nformat ascii 1.0\nelement vertex 3\nproperty double x\nproperty double y\nproperty double z
        element face 1\nproperty list uchar int vertex_indices\nend_header\n";
    let placed = "camera = { position = [500000.05, 301, 5400000.05], direction = [0, -1, 0] }\nobjects.ground.file = 'site.obj'";
    for (name, text) in [
        ("site.obj", obj),
        ("site.ply", format!("{header}{}3 0 1 2\n", corners.concat())),
        ("site.toml", placed.into()),
    ] {
        let scene = sandbox.load(name, text).unwrap();
        let corner = scene.origin + triangles(&scene)[0][2].as_dvec3();
        assert!(corner.abs_diff_eq(DVec3::new(500_000.01, 300.0, 5_400_000.17), 1e-6), "{name}: {corner}");
        assert!(scene.camera.to_world.translation.length() < 2.0, "{name}");
    }
}

#[test]
fn a_fault_in_an_mtl_costs_only_its_line() {
    let sandbox = Sandbox::new();
    sandbox.picture("red #1.png", &[[255, 0, 0, 255]]);
    let load = |lines: &str| {
        sandbox.write("paint.mtl", format!("newmtl paint\n{lines}"));
        let sheet = "mtllib paint.mtl\nusemtl paint\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nf 1/1 2/1 3/1 4/1";
        sandbox.write("sheet.obj", sheet);
        let scene = "size = [8, 8]\ncamera.position = [0, 0, 1]\nobjects.a.file = 'sheet.obj'\nlights.sky.type = 'sky'";
        sandbox.load("sheet.toml", scene).unwrap()
    };
    for (lines, mean, notice) in [
        ("Ns -nan(ind)\nKd 0.3", 0.3, Some("line 2: `Ns`")),
        ("Ke\nKd 0.3", 0.3, Some("`Ke`")),
        ("Kd xyz 0.285 0.3 0.3267", 0.3, None),
        ("Kd 200 20 0", 220.0 / 765.0, Some("0 to 255")),
        ("map_Kd red #1.png # diffuse", 1.0 / 3.0, None),
        ("map_Kd -mm 0.2 0.3 red #1.png", 0.3, None),
        ("illum 4\nKd 0\nNi 1\nTf 0.3 0.3 0.3", 0.3, None),
        ("Kd 0.3\ndecal stamp.png\nPc 0", 0.3, Some("`decal` is not supported")),
    ] {
        let scene = load(lines);
        assert_mean(&scene, mean);
        assert_eq!(scene.notices.len(), usize::from(notice.is_some()), "{lines}");
        assert!(notice.is_none_or(|words| scene.notices[0].contains(words)), "{:?}", scene.notices);
    }
}

#[test]
fn an_empty_toml_and_a_windows_path_get_their_remedies() {
    let sandbox = Sandbox::new();
    assert_refused(sandbox.load("empty.toml", "# nothing\n"), &["empty.toml", "is empty"]);
    for path in [r"C:\Users\me\a.obj", r"models\table.obj"] {
        assert_refused(sandbox.load("path.toml", format!("objects.a.file = \"{path}\"")), &["backslash"]);
    }
}

#[test]
fn only_what_changes_the_radiance_changes_the_content_hash() {
    let sandbox = Sandbox::new();
    let content = |text: &str| sandbox.load("ball.toml", text).unwrap().content;
    assert_eq!(
        content("spp = 4\nobjects.a.shape = 'sphere'"),
        content("spp = 9 # more\n[objects.a]\nshape = 'sphere'")
    );
    assert_ne!(content("objects.a.shape = 'sphere'"), content("objects.a.shape = 'cube'"));
}

#[test]
fn a_planet_about_the_origin_keeps_the_contact_shadows_on_its_top() {
    let text = "size = [8, 8]\nmax_depth = 2\nlights.sky = { type = 'sky' }
        camera = { position = [0, 6371000.25, 0.25], direction = [0, -1, -1], fov = 1 }
        objects.roof = { shape = 'rectangle', scale = 0.5, facing = [0, -1, 0], position = [0, 6371000.5, 0], material.color = 0 }
        objects.earth = { shape = 'sphere', scale = 6371000 }";
    assert_mean(&Sandbox::new().load("earth.toml", text).unwrap(), 0.222_937);
}

#[test]
fn layers_reflect_head_on_what_optics_says() {
    let sandbox = Sandbox::new();
    for (keys, mean) in [
        ("color = 0, iridescence = 1, iridescence_ior = 1.8, iridescence_thickness = 0", 0.04),
        // So thick a film has no colours, and its bounces add: R + (1 - R)² r / (1 - R r) for R = 1/9 and r = 1/49.
        ("color = 0, iridescence = 1, iridescence_ior = 2, iridescence_thickness = 1e5", 0.127_273),
        ("color = 0.5, metallic = 1, clearcoat = 1", 0.04 + 0.96 * 0.5),
        ("color = 0, specular = 0.5, specular_color = 10", 0.2),
        ("color = 1, transmission = 1, solid = true", 0.04 + 0.96 / 2.25),
    ] {
        let text = format!(
            "size = [8, 8]\ncamera = {{ position = [0, 0, 1], half_height = 0.1 }}\nlights.sky.type = 'sky'
             objects.a = {{ shape = 'disk', material = {{ type = 'gltf', roughness = 0, {keys} }} }}"
        );
        assert_mean(&sandbox.load("layers.toml", text).unwrap(), mean);
    }
}

#[test]
fn a_thin_film_has_the_colours_of_airys_sum() {
    // The exact sum over the spectrum, for 300 nm of index 1.3 on glass.
    let text = "size = [2, 2]\ncamera = { position = [0, 0, 1], half_height = 0.1 }\nlights.sky.type = 'sky'
        [objects.a]\nshape = 'disk'\nmaterial = { type = 'gltf', roughness = 0, color = 0, iridescence = 1, iridescence_thickness = 300 }";
    let scene = Scene::new(&Sandbox::new().load("film.toml", text).unwrap()).unwrap();
    let picture = render(&scene, &Settings { strategy: Strategy::Mis, ..Settings::default() }, Budget::Samples(1024));
    for (channel, exact) in [0.0243, 0.0039, 0.0214].into_iter().enumerate() {
        assert!((picture.average(|pixel| pixel.mean[channel]) - exact).abs() < 0.002, "channel {channel}");
    }
}

#[test]
fn a_misspelt_key_is_refused_in_every_part_of_a_sensor() {
    let sandbox = Sandbox::new();
    for (part, key) in [
        ("<sampler type='independent'><integer name='spp' value='4'/></sampler>", "`spp`"),
        ("<film type='hdrfilm'><integer name='resolution' value='4'/></film>", "`resolution`"),
        ("<film type='hdrfilm'><rfilter type='gaussian'><float name='sigma' value='1'/></rfilter></film>", "`sigma`"),
        ("<float name='fov' value='40' valeu='4'/>", "`valeu`"),
    ] {
        let text = format!("<scene version='3.0.0'><sensor type='perspective'>{part}</sensor></scene>");
        assert_refused(sandbox.load("keys.xml", text), &[key]);
    }
}
