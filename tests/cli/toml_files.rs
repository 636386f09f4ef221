//! Our own scene format, and the built-in scenes.

use reweight::glam::{Vec2, Vec3};
use reweight::render::{Budget, Settings, Strategy, render};
use reweight::scene::{self, BUILT_IN, Camera, FovAxis, Light, Overrides, Projection, Scene};

use crate::scene_files::{Folder, area, assert_refused, survives_damage};

const ROOM: &str = r##"version = 1
[camera]
position = [0, 1, 4]
[textures]
tiles = { checker = ["#808080", 0.9], tiles = 2 }
[materials]
gloss = { type = "plastic", color = "tiles", roughness = 0.2, opacity = 0.5 }
mixed = { type = "blend", first = "gloss", second = { type = "glass", ior = "water" } }
[objects]
floor = { shape = "rectangle", material = "gloss", scale = [2, 3], facing = [0, 1, 0] }
ball = { shape = "sphere", material = { type = "metal", metal = "gold" }, copies = [{}, { position = [3, 0, 0] }] }
roof = { shape = "mesh", vertices = [[0, 0, 0], [1, 0, 0], [0, 1, 0]], faces = [[0, 1, 2]], emission = 2 }
[lights]
lamp = { type = "spot", position = [0, 3, 0], angle = 30 }
"##;

#[test]
fn objects_are_scaled_turned_and_copied() {
    let scene = Folder::new().load("room.toml", ROOM).unwrap();
    assert_eq!(scene.objects[0].to_world.transform_point3(Vec3::ONE), Vec3::new(2.0, 1.0, -3.0));
    assert_eq!([1, 2].map(|ball| scene.objects[ball].to_world.translation.x), [0.0, 3.0]);
    assert_eq!(scene.materials[scene.objects[0].material].material.opacity(Vec2::ZERO), 0.5);
    let turned = Folder::new().load("a.toml", "[[objects]]\nshape = 'cube'\nrotate = [90, 0, 90]").unwrap();
    assert!(turned.objects[0].to_world.transform_point3(Vec3::Z).abs_diff_eq(Vec3::X, 1e-6));
}

#[test]
fn set_reaches_materials_objects_lights_and_the_camera_by_name() {
    let folder = Folder::new();
    let set = [
        ("floor.roughness", "0.9"),
        ("floor.roughness", "0.3"),
        ("ball.roughness", ".4"),
        ("ball.metal", "copper"),
        ("floor.position", "1,2,3"),
        ("lamp.angle", "45"),
        ("camera.fov", "20"),
        ("max_depth", "3"),
    ];
    let scene = folder.load_with("room.toml", ROOM, &set).unwrap();
    let roughness = |object: usize| scene.materials[scene.objects[object].material].material.roughness();
    assert_eq!((roughness(0), roughness(1), scene.max_depth), (Some(0.3), Some(0.4), Some(3)));
    assert_eq!(scene.objects[0].to_world.translation.to_array(), [1.0, 2.0, 3.0]);
    assert!(matches!(scene.lights[0], Light::Spot { outer: 45.0, .. }));
    assert!(matches!(scene.camera.projection, Projection::Perspective { fov: 20.0, .. }));
    for (key, value, part) in [
        ("floor.roughnes", "1", "did you mean `roughness`"),
        ("glos.roughness", "1", "did you mean `gloss.roughness`"),
        ("floor.roughness", "-1", "0 or more"),
        ("floor.roughness", "0,3", "decimals"),
    ] {
        assert_refused(folder.load_with("room.toml", ROOM, &[(key, value)]), &[&format!("--set {key}={value}"), part]);
    }
}

#[test]
fn errors_give_the_line_and_the_nearest_name() {
    let folder = Folder::new();
    for (right, wrong, line, part) in [
        ("roughness", "rougness", 7, "did you mean `roughness`"),
        ("\"plastic\"", "\"plastik\"", 7, "did you mean `plastic`"),
        ("material = \"gloss\"", "material = \"glos\"", 10, "did you mean `gloss`"),
        ("shape = \"sphere\"", "shap = \"sphere\"", 11, "did you mean `shape`"),
        ("[lights]", "[light]", 13, "did you mean `lights`"),
        ("0.9]", "[255, 0, 0]]", 5, "from 0 to 1"),
        ("first = \"gloss\"", "first = \"mixed\"", 8, "itself"),
        ("[[0, 1, 2]]", "[[0, 1, 3]]", 12, "from 0 to 2"),
        ("version = 1", "version = 2", 1, "newer"),
        ("[0, 1, 4]", "[0, 0, 0]", 2, "look_at"),
        ("angle = 30", "angle = ", 14, ""),
    ] {
        assert_refused(
            folder.load("room.toml", ROOM.replace(right, wrong)),
            &[&format!("room.toml, line {line}:"), part],
        );
    }
}

#[test]
fn a_printed_camera_reads_back() {
    let mut to_world =
        Camera::look_at([1.0, 2.0, 1e4].into(), [-3e3, 5e3, 0.0].into(), [0.3, 1.0, 0.0].into()).unwrap();
    to_world.matrix3.x_axis *= -1.0;
    let lens =
        Projection::Perspective { fov: 1e-5, axis: FovAxis::Diagonal, aperture_radius: 0.5, focus_distance: 3.0 };
    for projection in [lens, Projection::Orthographic { half_height: 2.0 }] {
        let camera = Camera { to_world, projection, near_clip: 0.1, far_clip: 50.0 };
        let read = Folder::new().load("camera.toml", camera.to_toml()).unwrap().camera;
        assert!(read.to_world.abs_diff_eq(to_world, 1e-5));
        assert_eq!(Camera { to_world, ..read }, camera);
    }
}

#[test]
fn a_model_is_placed_with_its_own_materials_or_another() {
    let folder = Folder::new();
    folder.write("m.mtl", "newmtl shiny\nKs 0.2\nNs 50");
    folder.write("m.obj", "mtllib m.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl shiny\nf 1 2 3");
    let text = "[objects]\nown = { file = 'm.obj', scale = 2 }\nmatte = { file = 'm.obj', material = { color = 0.1 } }";
    let scene = folder.load("both.toml", text).unwrap();
    assert_eq!(area(&scene), 2.5);
    assert_eq!([0, 1].map(|object| &*scene.materials[scene.objects[object].material].name), ["shiny", "matte"]);
}

#[test]
fn damaged_toml_never_panics() {
    survives_damage(&Folder::new(), "room.toml", ROOM.as_bytes());
}

#[test]
fn each_built_in_scene_is_listed_and_prints_as_a_file_that_loads() {
    let run = |arguments: &[&str]| {
        let output =
            assert_cmd::cargo::cargo_bin_cmd!("reweight").args(arguments).assert().success().get_output().clone();
        String::from_utf8(output.stdout).unwrap()
    };
    let list = run(&["scenes"]);
    for built_in in BUILT_IN {
        assert!(built_in.description().len() > 20 && list.contains(built_in.description()));
        let scene = Folder::new().load("copy.toml", run(&["scenes", built_in.name])).unwrap();
        assert!(!scene.objects.is_empty() && scene.notices.is_empty());
    }
}

#[test]
fn the_glossy_floor_ranks_the_samplers_as_it_is_meant_to_teach() {
    let small = Overrides { size: Some([96, 64]), ..Overrides::default() };
    let scene = Scene::new(&scene::load("glossy-floor".as_ref(), &small).unwrap()).unwrap();
    let error = |strategy| render(&scene, &Settings { strategy, ..Settings::default() }, Budget::Samples(64)).rel_mse();
    let [uniform, cosine, lobe, mis] = [Strategy::Uniform, Strategy::Cosine, Strategy::Lobe, Strategy::Mis].map(error);
    assert!(3.0 * lobe < uniform.min(cosine) && 2.0 * mis < lobe, "{uniform} {cosine} {lobe} {mis}");
}
