//! Our own scene format, and the built-in scenes.

use reweight::glam::{Vec2, Vec3};
use reweight::scene::{BUILT_IN, Camera, FovAxis, Light, Projection};

use crate::sandbox::Sandbox;
use crate::scene_files::{area, assert_refused, survives_damage};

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
    let scene = Sandbox::new().load("room.toml", ROOM).unwrap();
    assert_eq!(scene.objects[0].to_world.transform_point3(Vec3::ONE), Vec3::new(2.0, 1.0, -3.0));
    assert_eq!([1, 2].map(|ball| scene.objects[ball].to_world.translation.x), [0.0, 3.0]);
    assert_eq!(scene.materials[scene.objects[0].material].material.opacity(Vec2::ZERO), 0.5);
    let turned = Sandbox::new().load("a.toml", "[[objects]]\nshape = 'cube'\nrotate = [90, 0, 90]").unwrap();
    assert!(turned.objects[0].to_world.transform_point3(Vec3::Z).abs_diff_eq(Vec3::X, 1e-6));
}

#[test]
fn set_reaches_materials_objects_lights_and_the_camera_by_name() {
    let sandbox = Sandbox::new();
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
    let scene = sandbox.load_with("room.toml", ROOM, &set).unwrap();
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
        assert_refused(sandbox.load_with("room.toml", ROOM, &[(key, value)]), &[&format!("--set {key}={value}"), part]);
    }
}

#[test]
fn errors_give_the_line_and_the_nearest_name() {
    let sandbox = Sandbox::new();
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
        ("angle = 30", "angle = 30,5", 14, "as in 0.25"),
        ("angle = 30", "angle = .5", 14, "as in 0.25"),
    ] {
        assert_refused(
            sandbox.load("room.toml", ROOM.replace(right, wrong)),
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
        let read = Sandbox::new().load("camera.toml", camera.to_toml()).unwrap().camera;
        assert!(read.to_world.abs_diff_eq(to_world, 1e-5));
        assert_eq!(Camera { to_world, ..read }, camera);
    }
}

#[test]
fn a_model_is_placed_with_its_own_materials_or_another() {
    let sandbox = Sandbox::new();
    sandbox.write("m.mtl", "newmtl shiny\nKs 0.2\nNs 50");
    sandbox.write("m.obj", "mtllib m.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl shiny\nf 1 2 3");
    let text = "[objects]\nown = { file = 'm.obj', scale = 2 }\nmatte = { file = 'm.obj', material = { color = 0.1 } }";
    let scene = sandbox.load("both.toml", text).unwrap();
    assert_eq!(area(&scene), 2.5);
    assert_eq!([0, 1].map(|object| &*scene.materials[scene.objects[object].material].name), ["shiny", "matte"]);
}

#[test]
fn damaged_toml_never_panics() {
    survives_damage(&Sandbox::new(), "room.toml", ROOM.as_bytes());
}

#[test]
fn each_built_in_scene_is_listed_and_prints_as_a_file_that_loads() {
    let sandbox = Sandbox::new();
    let [list, _] = sandbox.run("scenes", 0);
    for built_in in BUILT_IN {
        assert!(built_in.description().len() > 20 && list.contains(built_in.description()));
        let [text, _] = sandbox.run(&format!("scenes {}", built_in.name), 0);
        let scene = sandbox.load("copy.toml", text).unwrap();
        assert!(!scene.objects.is_empty() && scene.notices.is_empty());
    }
}
