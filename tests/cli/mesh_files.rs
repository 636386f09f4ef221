//! OBJ, MTL, PLY and serialized meshes, as exporters write them.

use std::fmt::Write as _;
use std::io::Write as _;

use proptest::prelude::*;
use reweight::bsdf::Material;
use reweight::glam::{Quat, Vec2, Vec3};

use crate::sandbox::Sandbox;
use crate::scene_files::{area, assert_refused, mesh, seeded, survives_damage, triangles};

const CORNERS: &str = "v 0 0 0\nv 1.5 0 0\nv 1.5 1 0\nv 0 1 0\n";

#[test]
fn every_dialect_of_obj_gives_the_same_quad() {
    let sandbox = Sandbox::new();
    let plain = format!("{CORNERS}f 1 2 3 4\n");
    let expected = triangles(&sandbox.load("quad.obj", &plain).unwrap());
    assert_eq!(expected.len(), 2);
    let with = |rest: &str| format!("{CORNERS}vt 0.5\nvt 1 1 0\nvn 0 0 2\nvn 0 0 0\nvn -1.#IND00 nan 0\n{rest}");
    let texts = [
        with("f 1/1 2/2 3/1 4/2"),
        with("f 1//1 2//2 3//3 4//1 # quad"),
        with("f 1/1/1 2/2/1 3\nf 1/ 3// 4/0/0\n"),
        with("f -4/-2/-3 -3/-1/-3 -2/-1/-3 -1/-1/-3\nl 1 2\np 1\n"),
        with("f 1 2 \\\n 3 \\\r\n4\n"),
        with("# C:\\models\\\nf 1 2\n\n  F\t+1  2\t3 4  \n"),
        format!("{CORNERS}f 1/1/1 2/2/2 3/3/3 4/4/4\n"),
        format!("f 1 2 3 4\n{CORNERS}v nan 0 0\n"),
        format!("\u{feff}{plain}"),
        plain.replace('v', "\u{feff}v"),
        format!("{CORNERS}f 1 2 3 4\0\x1a"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('.', ","),
        plain.replace("1.5", "+15E-1").replace("0\n", "0 1.0\n"),
    ];
    let utf16 = "\u{feff}".encode_utf16().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let scene = sandbox.load("QUAD.OBJ", &bytes).unwrap();
        assert_eq!(triangles(&scene), expected, "{}", String::from_utf8_lossy(&bytes));
        assert!(mesh(&scene, 0).normals.iter().all(|normal| [Vec3::Z, Vec3::ZERO].contains(normal)));
    }
}

#[test]
fn indices_and_line_numbers_hold_across_the_blocks_of_a_long_obj() {
    let mut text = String::new();
    for x in 0..30_000 {
        write!(text, "v {x} 0 0\r\nv {x} 1 0\r\nv {x} 0 2\r\nf -3 -2 \\\r\n -1\r\n").unwrap();
    }
    let sandbox = Sandbox::new();
    let faces = triangles(&sandbox.load("long.obj", &text).unwrap());
    assert_eq!(faces.len(), 30_000);
    assert!(faces.iter().enumerate().all(|(x, face)| face.map(|corner| corner.x) == [x as f32; 3]));
    assert_refused(sandbox.load("long.obj", text + "f 1 2 90001\r\n"), &["line 150001", "vertex 90001"]);
}

#[test]
fn bad_objs_are_refused_with_their_line() {
    let sandbox = Sandbox::new();
    for (rest, parts) in [
        ("f 1 2 9", ["line 5", "vertex 9"]),
        ("f 0 1 2", ["line 5", "from 1"]),
        ("f -9 1 2", ["line 5", "negative"]),
        ("vn 0 0 1\nf 1//2 2//1 3//1", ["line 6", "normal 2"]),
        ("f 1 2 3\nv 1 2", ["line 6", "cut short"]),
        ("f 1 2 3\nf 1 2", ["line 6", "cut short"]),
        ("f 1 2 x", ["line 5", "`x`"]),
        ("v inf 0 0\nf 1 2 5", ["triangle 1", "not finite"]),
        ("", ["bad.obj", "no faces"]),
    ] {
        assert_refused(sandbox.load("bad.obj", format!("{CORNERS}{rest}")), &parts);
    }
}

/// A PLY with properties and an element that the reader must step over.
fn ply(format: &str, line_end: &str, positions: &[[f32; 3]], faces: &[Vec<u32>]) -> Vec<u8> {
    let header = format!(
        "ply\nformat {format} 1.0\nelement vertex {}\nproperty float x\nproperty short extra\nproperty double y\n\
         property float32 z\nelement edge 1\nproperty list uchar uchar ends\nelement face {}\nproperty uchar flags\n\
         property list ushort uint vertex_index\nend_header\n",
        positions.len(),
        faces.len()
    );
    let mut file = header.replace('\n', line_end).into_bytes();
    let mut put = |text: &dyn std::fmt::Display, little: &[u8]| match format {
        "ascii" => write!(file, "{text}{line_end}").unwrap(),
        "binary_big_endian" => file.extend(little.iter().rev()),
        _ => file.extend(little),
    };
    for [x, y, z] in positions {
        put(x, &x.to_le_bytes());
        put(&-7, &(-7i16).to_le_bytes());
        put(&f64::from(*y), &f64::from(*y).to_le_bytes());
        put(z, &z.to_le_bytes());
    }
    [2, 0, 1].iter().for_each(|byte| put(byte, &[*byte]));
    for face in faces {
        put(&10, &[10]);
        put(&face.len(), &(face.len() as u16).to_le_bytes());
        face.iter().for_each(|index| put(index, &index.to_le_bytes()));
    }
    file
}

fn obj(positions: &[[f32; 3]], faces: &[Vec<u32>]) -> String {
    let vertices = positions.iter().map(|[x, y, z]| format!("v {x} {y} {z:e}\n"));
    let face =
        |face: &Vec<u32>| face.iter().fold("f".to_string(), |line, index| format!("{line} {}", index + 1)) + "\n";
    vertices.chain(faces.iter().map(face)).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_encoding_gives_back_the_triangles_written(
        positions in prop::collection::vec(prop::array::uniform3(-1e6f32..1e6), 20..3000),
        faces in prop::collection::vec(prop::collection::vec(0u32..20, 3), 1..50),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"][..]),
    ) {
        let sandbox = Sandbox::new();
        let written: Vec<[Vec3; 3]> = faces.iter().map(|face| [0, 1, 2].map(|k| positions[face[k] as usize].into())).collect();
        for format in ["ascii", "binary_little_endian", "binary_big_endian"] {
            prop_assert_eq!(&triangles(&sandbox.load("m.ply", ply(format, line_end, &positions, &faces)).unwrap()), &written);
        }
        prop_assert_eq!(triangles(&sandbox.load("m.obj", obj(&positions, &faces).replace('\n', line_end)).unwrap()), written);
    }

    #[test]
    fn a_concave_face_is_covered_exactly_once(radii in prop::collection::vec(0.05f32..1.0, 4..40), tilt in 0f32..6.0) {
        let step = std::f32::consts::TAU / radii.len() as f32;
        let turn = Quat::from_axis_angle(Vec3::ONE.normalize(), tilt);
        let corner = |k: usize| (turn * (Vec2::from_angle(k as f32 * step) * radii[k]).extend(0.0)).to_array();
        let (star, face): (Vec<_>, Vec<_>) = (0..radii.len()).map(|k| (corner(k), k as u32)).unzip();
        let exact: f32 = (0..radii.len()).map(|k| radii[k] * radii[(k + 1) % radii.len()] * step.sin() / 2.0).sum();
        let (sandbox, faces) = (Sandbox::new(), [face]);
        for scene in [sandbox.load("m.obj", obj(&star, &faces)), sandbox.load("m.ply", ply("ascii", "\n", &star, &faces))] {
            prop_assert!((area(&scene.unwrap()) / exact - 1.0).abs() < 1e-3);
        }
    }
}

#[test]
fn a_face_with_a_bridged_hole_keeps_the_hole() {
    let frame = "v 0 0 0\nv 3 0 0\nv 3 3 0\nv 0 3 0\nv 1 1 0\nv 1 2 0\nv 2 2 0\nv 2 1 0\nf 1 2 3 4 1 5 6 7 8 5\n";
    assert_eq!(area(&Sandbox::new().load("frame.obj", frame).unwrap()), 8.0);
}

const PLY_START: &str =
    "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n";

#[test]
fn ply_strips_face_uvs_and_vertex_colours_are_read() {
    let sandbox = Sandbox::new();
    let square = "end_header\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n";
    let strip = format!("{PLY_START}element tristrips 1\nproperty list int int vertex_indices\n{square}5 0 1 2 3 -1\n");
    let faces = triangles(&sandbox.load("strip.ply", strip).unwrap());
    assert_eq!(faces.iter().map(|&[a, b, c]| (b - a).cross(c - a)).collect::<Vec<_>>(), [Vec3::Z; 2]);

    let face = "element face 1\nproperty list uchar int vertex_indices\n";
    let mapped = format!("{PLY_START}{face}property list uchar float texcoord\n{square}3 0 1 3 6 0 0 1 0 0.5 1\n");
    assert_eq!(mesh(&sandbox.load("uv.ply", mapped).unwrap(), 0).uvs, [Vec2::Y, Vec2::ONE, Vec2::new(0.5, 0.0)]);

    let colours = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    let rows = "0 0 0 255 0 0\n1 0 0 0 255 0\n0 1 0 0 0 255\n1 1 0 0 0 0\n3 0 1 2\n";
    let scene = sandbox.load("paint.ply", format!("{PLY_START}{colours}{face}end_header\n{rows}")).unwrap();
    assert!(scene.materials[0].material.needs_uv());
    assert_eq!(mesh(&scene, 0).attributes[0][..3].iter().map(|color| color.truncate()).collect::<Vec<_>>(), Vec3::AXES);
}

#[test]
fn bad_plys_are_refused_before_anything_is_allocated() {
    let sandbox = Sandbox::new();
    let huge = PLY_START.replace("vertex 4", "vertex 4000000000") + "end_header\n0 0 0\n";
    assert_refused(sandbox.load("huge.ply", huge), &["huge.ply", "cannot hold"]);
    let good = ply("binary_little_endian", "\n", &[[0.0; 3]; 3], &[vec![0, 1, 2]]);
    assert_refused(sandbox.load("cut.ply", &good[..good.len() - 1]), &["cut.ply", "face 1 of 1", "cut short"]);
    assert_refused(sandbox.load("far.ply", ply("ascii", "\n", &[[0.0; 3]; 3], &[vec![0, 1, 3]])), &["vertex 3"]);
    assert_refused(sandbox.load("cloud.ply", ply("ascii", "\n", &[[0.0; 3]; 3], &[])), &["point cloud"]);
    assert_refused(sandbox.load("long.ply", [&good[..], &[7; 15]].concat()), &["long.ply", "more than its header"]);
    let start = format!("{PLY_START}element face 1\nproperty list uchar int vertex_indices\nend_header\n");
    for (faces, words) in [("3 0 1 2\n3 0 2 3", "more than its header"), ("3 0 1.5 2", "whole"), ("3 nan 1 2", "whole")]
    {
        assert_refused(sandbox.load("odd.ply", format!("{start}0 0 0\n1 0 0\n1 1 0\n0 1 0\n{faces}")), &[words]);
    }
}

#[test]
fn damaged_meshes_never_panic() {
    let sandbox = Sandbox::new();
    let (positions, faces) = ([[0.0, 0.0, 0.0], [2.0, 0.5, 0.0], [0.0, 1.0, 0.0], [1.0, 0.5, 0.0]], [vec![0, 1, 2, 3]]);
    survives_damage(&sandbox, "text.ply", &ply("ascii", "\n", &positions, &faces));
    survives_damage(&sandbox, "binary.ply", &ply("binary_big_endian", "\n", &positions, &faces));
    survives_damage(
        &sandbox,
        "m.obj",
        format!("{CORNERS}vt 0 1\nvn 0 0 1\ns 1\nf 1/1/1 2//1 -2 4\nusemtl a\nf 1 2 3\n").as_bytes(),
    );
}

#[test]
fn serialized_files_give_the_mesh_asked_for() {
    let sandbox = Sandbox::new();
    for (version, double) in [(3u8, false), (4, false), (4, true)] {
        let (mut file, mut table) = (Vec::new(), Vec::new());
        for width in [2.0, 6.0] {
            table.extend(&(file.len() as u64).to_le_bytes()[..if version == 3 { 4 } else { 8 }]);
            let mut data = u32::to_le_bytes(if double { 0x2008 } else { 0x1008 }).to_vec();
            data.extend(if version == 4 { &b"name\0"[..] } else { b"" });
            data.extend([3u64, 1].map(u64::to_le_bytes).concat());
            for number in [0.0, 0.0, 0.0, width, 0.0, 0.0, 0.0, 1.0, 0.0].into_iter().chain([0.5f32; 9]) {
                data.extend(if double {
                    f64::from(number).to_le_bytes().to_vec()
                } else {
                    number.to_le_bytes().to_vec()
                });
            }
            data.extend([0u32, 1, 2].map(u32::to_le_bytes).concat());
            let mut deflater = flate2::write::ZlibEncoder::new(vec![0x1c, 4, version, 0], flate2::Compression::fast());
            deflater.write_all(&data).unwrap();
            file.extend(deflater.finish().unwrap());
        }
        sandbox.write("two.serialized", [&file[..], &table, &2u32.to_le_bytes()].concat());
        let load =
            |index: u32| sandbox.load("s.toml", format!("[[objects]]\nfile = 'two.serialized'\nindex = {index}"));
        assert_eq!([0, 1].map(|index| area(&load(index).unwrap())), [1.0, 3.0]);
        assert_refused(load(2), &["two.serialized", "2 meshes"]);
        sandbox.write("two.serialized", &file[..20]);
        assert_refused(load(0), &["two.serialized", "cut short"]);
    }
}

#[test]
fn an_obj_brings_its_materials_from_a_windows_export() {
    let sandbox = Sandbox::new();
    sandbox.picture("maps/my wood.png", &[[128, 128, 128, 255]]);
    let library = "\u{feff}newmtl oak plank\r\nKd 1 0,5 1\r\nmap_Kd -s 2 2 1 -clamp on C:\\Art\\Maps\\My Wood.PNG\r\n\
                   newmtl lamp\r\nKe 4\r\nd 0.25\r\n";
    sandbox.write("my room.mtl", library);
    let faces = "usemtl oak plank\nf 1 2 3\nusemtl lamp\nf 1 3 4\nusemtl oak plank\nf 1 2 4\n";
    let scene = sandbox.load("room.obj", format!("mtllib My Room.mtl\n{CORNERS}{faces}")).unwrap();
    assert_eq!((scene.notices.len(), scene.lights.len(), scene.files.len()), (0, 0, 3), "{:?}", scene.notices);
    let [lamp, oak] = &scene.materials[..] else { panic!() };
    assert_eq!((mesh(&scene, 0).triangles.len(), mesh(&scene, 1).triangles.len()), (1, 2));
    assert_eq!(scene.objects[0].emission.as_ref().unwrap().radiance.value(Vec2::ZERO), 4.0);
    assert_eq!(lamp.material.opacity(Vec2::ZERO), 0.25);
    let Material::TwoSided { front, .. } = &oak.material else { panic!() };
    let Material::Diffuse { reflectance } = &**front else { panic!() };
    assert!(reflectance.color(Vec2::ZERO).abs_diff_eq([0.2159, 0.1079, 0.2159].into(), 1e-4));

    let alone = sandbox.load("alone.obj", format!("mtllib lost.mtl\n{CORNERS}{faces}")).unwrap();
    assert!(alone.notices[0].contains("lost.mtl") && alone.lights.len() == 1);
}
