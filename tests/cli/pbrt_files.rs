//! pbrt's scenes, of versions 4 and 3.

use std::f32::consts::PI;
use std::io::Write;

use reweight::glam::Vec3;
use reweight::scene::{Description, SceneError};

use crate::format_cases::assert_mean;
use crate::sandbox::Sandbox;
use crate::scene_files::{area, assert_refused, mesh, survives_damage, triangles};

const SKY: &str = r#"LightSource "infinite""#;
const GLOW: &str = r#"Material "diffuse" "rgb reflectance" [0 0 0] AreaLightSource "diffuse""#;
/// It fills the view, and faces the camera.
const WALL: &str = r#"Shape "trianglemesh" "point3 P" [-1 -1 0 1 -1 0 1 1 0 -1 1 0] "point2 uv" [0 0 1 0 1 1 0 1] "integer indices" [0 2 1 0 3 2]"#;

/// The camera sees the square from -1 to 1 in the plane z = 0, with x to the right.
fn text(film: &str, world: &str) -> String {
    format!(
        r#"LookAt 0 0 -1  0 0 0  0 1 0  Camera "perspective" PixelFilter "box"
        Film "rgb" "integer xresolution" 16 "integer yresolution" [16] {film}
        WorldBegin # a comment
        {world}"#
    )
}

fn load(sandbox: &Sandbox, film: &str, world: &str) -> Result<Description, SceneError> {
    sandbox.load("scene.pbrt", text(film, world))
}

#[test]
fn the_world_is_left_handed_and_pictures_are_upright() {
    let sandbox = Sandbox::new();
    let top_right = r#""float cropwindow" [0.5 1 0 0.5]"#;
    assert_mean(&load(&sandbox, top_right, &format!("Translate 1 1 0 {GLOW} {WALL}")).unwrap(), 1.0);
    image::GrayImage::from_raw(2, 2, vec![0, 255, 0, 0]).unwrap().save(sandbox.path("corner.png")).unwrap();
    let painted = r#"Texture "t" "spectrum" "imagemap" "string filename" "corner.png" "string filter" "point"
        Material "diffuse" "texture reflectance" "t""#;
    assert_mean(&load(&sandbox, top_right, &format!("{SKY} {painted} {WALL}")).unwrap(), 1.0);
    let projector = r#"Translate 0 0 -0.5 LightSource "projection" "string filename" "corner.png" Identity"#;
    assert_mean(&load(&sandbox, r#""float cropwindow" [0 0.3 0.7 1]"#, &format!("{projector} {WALL}")).unwrap(), 0.0);
}

#[test]
fn a_lamp_shines_from_its_front_which_a_mirror_keeps() {
    let sandbox = Sandbox::new();
    for (change, mean) in [("", 1.0), ("ReverseOrientation", 0.0), ("Scale -1 1 1", 1.0), ("Rotate 180 0 1 0", 0.0)] {
        assert_mean(&load(&sandbox, "", &format!("{change} {GLOW} {WALL}")).unwrap(), mean);
    }
    assert_mean(
        &load(&sandbox, r#""float iso" 200"#, &format!(r#"{GLOW} "float power" 8 {WALL}"#)).unwrap(),
        4.0 / f64::from(PI),
    );
}

#[test]
fn a_clear_lamp_still_shines() {
    let sandbox = Sandbox::new();
    let dome = r#"AttributeBegin ReverseOrientation AreaLightSource "diffuse" Material "interface" Shape "sphere" "float radius" 5"#;
    for alpha in ["", r#""float alpha" 0"#] {
        assert_mean(&load(&sandbox, "", &format!("{dome} {alpha} AttributeEnd {WALL}")).unwrap(), 0.5);
    }
}

#[test]
fn depth_counts_bounces() {
    let furnace = r#"ReverseOrientation AreaLightSource "diffuse" Shape "sphere" "float radius" 5"#;
    assert_mean(&load(&Sandbox::new(), r#"Integrator "path" "integer maxdepth" 2"#, furnace).unwrap(), 1.75);
}

#[test]
fn roughness_is_remapped_by_each_versions_own_curve() {
    let sandbox = Sandbox::new();
    for (material, end, alpha) in [
        (r#""conductor""#, "", 0.3),
        (r#""conductor" "bool remaproughness" false"#, "", 0.09),
        (r#""metal""#, "WorldEnd", 0.434_9),
        (r#""metal" "bool remaproughness" "false""#, "WorldEnd", 0.09),
    ] {
        let scene = load(&sandbox, "", &format!(r#"Material {material} "float roughness" 0.09 {WALL} {end}"#)).unwrap();
        assert!((scene.materials[0].material.roughness().unwrap() - alpha).abs() < 1e-3, "{material}");
    }
}

#[test]
fn materials_and_textures_have_their_albedos() {
    let sandbox = Sandbox::new();
    let named = r#"MakeNamedMaterial "a" "string type" "diffuse" "float reflectance" 0.2 MakeNamedMaterial "b" "string type" "diffuse" "float reflectance" 0.6"#;
    let board = r#"Texture "c" "float" "checkerboard" "float uscale" 2 "float vscale" 2"#;
    for (material, mean) in [
        (format!(r#"{named} Material "mix" "string materials" ["a" "b"] "float amount" 0.25"#), 0.3),
        (
            format!(
                r#"{named} Material "mix" "string namedmaterial1" "a" "string namedmaterial2" "b" "rgb amount" [.25 .25 .25]"#
            ),
            0.5,
        ),
        (r#"Material "diffusetransmission" "float transmittance" 0.5"#.into(), 0.75),
        (r#"Material "interface""#.into(), 1.0),
        (r#"Material "mirror""#.into(), 0.9),
        (r#"Material "diffuse" "spectrum reflectance" [300 0.4 900 0.4]"#.into(), 0.4),
        (
            format!(
                r#"{board} Texture "s" "spectrum" "mix" "float tex1" 0.2 "texture tex2" "c" "texture amount" "c" Material "diffuse" "texture reflectance" "s""#
            ),
            0.6,
        ),
    ] {
        assert_mean(&load(&sandbox, "", &format!("{SKY} {material} {WALL}")).unwrap(), mean);
    }
    assert_mean(&load(&sandbox, "", &format!(r#"{SKY} {board} {WALL} "texture alpha" "c""#)).unwrap(), 0.75);
    let coated = load(&sandbox, "", &format!(r#"Material "coateddiffuse" "float ruffness" 1 {WALL} {SKY}"#)).unwrap();
    assert!(coated.notices[0].contains("shown as a plastic") && coated.notices[1].contains("`ruffness`"));
}

#[test]
fn both_layouts_of_a_sky_put_its_light_in_the_same_place() {
    let sandbox = Sandbox::new();
    // The half of the sky toward +y: the first half turn of a panorama, and the lower rows of the square.
    image::GrayImage::from_fn(256, 128, |x, _| [if x < 128 { 255 } else { 0 }].into())
        .save(sandbox.path("turn.png"))
        .unwrap();
    image::GrayImage::from_fn(32, 32, |_, y| [if y < 16 { 0 } else { 255 }].into())
        .save(sandbox.path("square.png"))
        .unwrap();
    for map in [r#""string mapname" "turn.png""#, r#""string filename" "square.png""#] {
        for (crop, mean) in [("0 1 0 0.4", 1.0), ("0 1 0.6 1", 0.0)] {
            assert_mean(
                &load(&sandbox, &format!(r#""float cropwindow" [{crop}]"#), &format!("{SKY} {map}")).unwrap(),
                mean,
            );
        }
    }
    let lit = format!(r#"Rotate -90 1 0 0 {SKY} "string filename" "square.png" "float illuminance" 1 Identity {WALL}"#);
    assert_mean(&load(&sandbox, "", &lit).unwrap(), 1.0 / f64::from(PI));
}

#[test]
fn parts_of_quadrics_and_patches_have_their_areas() {
    let sandbox = Sandbox::new();
    for (shape, expected) in [
        (r#""sphere" "float radius" 2 "float zmin" 1 "float phimax" 180"#, 2.0 * PI),
        (r#""disk" "float innerradius" 0.5"#, 0.75 * PI),
        (r#""cylinder" "float phimax" 90"#, PI),
        (r#""bilinearmesh" "point3 P" [0 0 0 2 0 0 0 1 0 1 1 0]"#, 1.5),
    ] {
        assert!(
            (area(&load(&sandbox, "", &format!("Shape {shape}")).unwrap()) / expected - 1.0).abs() < 1e-3,
            "{shape}"
        );
    }
}

#[test]
fn subdivision_reaches_the_same_limit_from_any_level() {
    let sandbox = Sandbox::new();
    for levels in [0, 1, 3] {
        let tetrahedron = format!(
            r#"Shape "loopsubdiv" "integer levels" {levels} "point3 P" [1 1 1 1 -1 -1 -1 1 -1 -1 -1 1] "integer indices" [0 1 2 0 3 1 0 2 3 1 3 2]"#
        );
        let scene = load(&sandbox, "", &tetrahedron).unwrap();
        assert_eq!(mesh(&scene, 0).triangles.len(), 4 << (2 * levels));
        // Two fifths of the corner, and a fifth of each other one.
        assert!(mesh(&scene, 0).positions[0].abs_diff_eq(Vec3::splat(0.2), 1e-6));
    }
}

#[test]
fn includes_imports_instances_and_zipped_meshes_are_placed() {
    let sandbox = Sandbox::new();
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let ply = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z
        element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n";
    zipped.write_all(ply.as_bytes()).unwrap();
    sandbox.write("parts/leaf.ply.gz", zipped.finish().unwrap());
    sandbox.write("parts/leaf.pbrt", r#"ObjectBegin "leaf" Scale 2 2 2 Shape "plymesh" "string filename" "parts/leaf.ply.gz" ObjectEnd Translate 0 0 1"#);
    for (directive, z) in [("Include", 1.0), ("Import", 0.0)] {
        let world =
            format!(r#"{directive} "parts/leaf.pbrt" ObjectInstance "leaf" Translate 5 0 0 ObjectInstance "leaf""#);
        let corners: Vec<Vec3> =
            triangles(&load(&sandbox, "", &world).unwrap()).iter().map(|triangle| triangle[1]).collect();
        assert_eq!(corners, [Vec3::new(2.0, 0.0, z), Vec3::new(7.0, 0.0, z)]);
    }
}

#[test]
fn faults_are_refused_by_name_and_line() {
    let sandbox = Sandbox::new();
    for (world, words) in [
        (r#"Shape "curve""#, "`curve` is not supported"),
        (r#"Shap "sphere""#, "did you mean `Shape`"),
        (r#"NamedMaterial "gold""#, "no material is called `gold`"),
        (r#"Shape "sphere" "float radius" [1,5]"#, "not a finite number"),
        (r#"Include "scene.pbrt""#, "include itself"),
        ("AttributeEnd", "nothing has begun"),
        (r#"Shape "trianglemesh" "point3 P" [0 0 0 1 0 0 0 1 0] "integer indices" [0 1 3]"#, "under 3"),
        (
            r#"MakeNamedMaterial "m" "string type" "mix" "string materials" ["m" "m"] NamedMaterial "m" Shape "disk""#,
            "refers to itself",
        ),
    ] {
        assert_refused(load(&sandbox, "", world), &["line 4", words]);
    }
}

#[test]
fn damaged_pbrt_never_panics() {
    let world = format!(
        r#"LightSource "spot" "blackbody I" 3000 "point3 to" [0 1 1] Texture "c" "spectrum" "checkerboard" AttributeBegin
        ConcatTransform [1 0 0 0 0 1 0 0 0 0 1 0 0 0 2 1] Material "conductor" "spectrum eta" "metal-Au-eta" {WALL} AttributeEnd
        Material "uber" "texture Kd" "c" Shape "sphere" "float zmax" 0.5 "float phimax" 9"#
    );
    survives_damage(&Sandbox::new(), "scene.pbrt", text("", &world).as_bytes());
}
