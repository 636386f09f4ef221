//! glTF, built here as JSON and bytes.

use base64::Engine;
use reweight::glam::{Vec2, Vec3};
use reweight::scene::{Description, FovAxis, Light, Projection, SceneError};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scene_files::{area, assert_refused, mesh, survives_damage, triangles};

/// Four corners interleaved with normalized byte uvs, a sparse index, and its value.
fn buffer() -> Vec<u8> {
    let floats = |numbers: [f32; 3]| numbers.map(f32::to_le_bytes).concat();
    let corner = |[x, y]: [u8; 2]| [floats([x.into(), y.into(), 0.0]), vec![x * 255, y * 255, 0, 0]].concat();
    [[[0, 0], [1, 0], [0, 1], [1, 1]].map(corner).concat(), vec![3, 0, 0, 0], floats([2.0, 2.0, 0.0])].concat()
}

fn square() -> Value {
    let uri =
        format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(buffer()));
    json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "children": [1], "translation": [0, 0, 5] }, { "mesh": 0, "scale": [2, 1, 1] }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "mode": 5, "material": 0 }] }],
        "materials": [{ "name": "paint" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" },
            { "bufferView": 0, "byteOffset": 12, "componentType": 5121, "normalized": true, "count": 4, "type": "VEC2" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 64, "byteStride": 16 }, { "buffer": 0, "byteOffset": 64, "byteLength": 16 }],
        "buffers": [{ "byteLength": 80, "uri": uri }],
    })
}

fn glb(mut json: Value) -> Vec<u8> {
    json["buffers"] = json!([{ "byteLength": 80 }]);
    let text = json.to_string();
    let text = format!("{text:0$}", text.len().next_multiple_of(4));
    let word = |number: usize| (number as u32).to_le_bytes();
    let header = [*b"glTF", word(2), word(28 + text.len() + 80), word(text.len()), *b"JSON"].concat();
    [&header, text.as_bytes(), &word(80), b"BIN\0", &buffer()].concat()
}

pub fn changed(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) -> Result<Description, SceneError> {
    let mut json = square();
    change(&mut json);
    sandbox.load("model.gltf", json.to_string())
}

#[test]
fn embedded_external_and_binary_buffers_give_one_mesh() {
    let sandbox = Sandbox::new();
    let scene = changed(&sandbox, |_| {}).unwrap();
    assert_eq!(triangles(&scene)[1], [[0.0, 1.0, 5.0], [2.0, 0.0, 5.0], [2.0, 1.0, 5.0]].map(Vec3::from));
    assert_eq!(mesh(&scene, 0).uvs, [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE]);
    sandbox.write("my data.bin", buffer());
    let external = changed(&sandbox, |json| json["buffers"][0]["uri"] = json!("my%20data.bin"));
    for other in [external, sandbox.load("model.glb", glb(square()))] {
        assert_eq!(triangles(&other.unwrap()), triangles(&scene));
    }
}

#[test]
fn whatever_the_specification_allows_in_the_json_is_read() {
    let sandbox = Sandbox::new();
    let scene = changed(&sandbox, |json| {
        json["nodes"][0]["extras"] = json!("a note");
        json["materials"][0]["extras"] = json!([1, 2, 3]);
        json["meshes"][0]["primitives"][0]["mode"] = json!(5.0);
        json["accessors"][0]["count"] = json!(4.0);
        json["scenes"] = json!([{ "nodes": [0] }, { "name": "empty" }]);
        json["animations"] = json!([{ "channels": [{ "sampler": 0, "target": { "path": "pointer" } }] }]);
    });
    assert_eq!(area(&scene.unwrap()), 2.0);
    assert_refused(changed(&sandbox, |json| json["asset"]["version"] = json!("1.0")), &["model.gltf", "only 2.0"]);
    assert_refused(sandbox.load("deep.gltf", "[".repeat(100_000)), &["deep.gltf"]);
}

#[test]
fn sparse_accessors_and_morph_weights_move_vertices() {
    let sandbox = Sandbox::new();
    let sparse = json!({ "count": 1, "indices": { "bufferView": 1, "componentType": 5121 }, "values": { "bufferView": 1, "byteOffset": 4 } });
    assert_eq!(area(&changed(&sandbox, |json| json["accessors"][0]["sparse"] = sparse.clone()).unwrap()), 4.0);
    let morphed = changed(&sandbox, |json| {
        json["accessors"]
            .as_array_mut()
            .unwrap()
            .push(json!({ "componentType": 5126, "count": 4, "type": "VEC3", "sparse": sparse }));
        json["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": 2 }]);
        json["meshes"][0]["weights"] = json!([0.5]);
    });
    assert_eq!(area(&morphed.unwrap()), 4.0);
}

#[test]
fn materials_take_their_factors_textures_and_extensions() {
    let sandbox = Sandbox::new();
    sandbox.picture("two.png", &[[128, 128, 0, 255], [255, 0, 0, 60]]);
    let scene = changed(&sandbox, |json| {
        let shifted = json!({ "index": 0, "extensions": { "KHR_texture_transform": { "offset": [0.5, 0] } } });
        json["images"] = json!([{ "uri": "two.png" }]);
        json["textures"] = json!([{ "source": 0 }]);
        json["materials"][0] = json!({
            "pbrMetallicRoughness": { "baseColorTexture": shifted, "metallicRoughnessTexture": { "index": 0 } },
            "alphaMode": "MASK",
            "emissiveTexture": { "index": 0 },
            "emissiveFactor": [1, 0.5, 1],
            "extensions": { "KHR_materials_emissive_strength": { "emissiveStrength": 10 } },
        });
    });
    let (scene, left, right) = (scene.unwrap(), Vec2::splat(0.25), Vec2::splat(0.75));
    let material = &scene.materials[0].material;
    assert_eq!([left, right].map(|uv| material.opacity(uv)), [0.0, 1.0]);
    assert!((material.roughness().unwrap() - 64.0 / 255.0).abs() < 1e-5, "roughness is linear, in the green channel");
    assert!(
        scene.objects[0].emission.as_ref().unwrap().radiance.color(left).abs_diff_eq([2.159, 1.079, 0.0].into(), 1e-3)
    );
}

#[test]
fn cameras_and_lights_are_taken_and_supplied_only_when_absent() {
    let sandbox = Sandbox::new();
    let bare = changed(&sandbox, |_| {}).unwrap();
    assert!(matches!(bare.lights[..], [Light::Environment { .. }]));
    let seen =
        triangles(&bare).concat().into_iter().map(|corner| bare.camera.to_world.inverse().transform_point3(corner));
    let widest = seen.map(|corner| corner.x / -corner.z).fold(0.0, f32::max) / (15f32.to_radians().tan() * 4.0 / 3.0);
    assert!((0.8..1.0).contains(&widest), "the model fills {widest} of the width");

    let lit = changed(&sandbox, |json| {
        json["cameras"] =
            json!([{ "type": "perspective", "perspective": { "yfov": 0.5, "znear": 0.1, "aspectRatio": 2 } }]);
        json["extensions"] =
            json!({ "KHR_lights_punctual": { "lights": [{ "type": "directional", "intensity": 3217 }] } });
        json["nodes"][0]["camera"] = json!(0);
        json["nodes"][1]["extensions"] = json!({ "KHR_lights_punctual": { "light": 0 } });
    });
    let lit = lit.unwrap();
    assert_eq!((lit.camera.projection, lit.size), (Projection::pinhole(0.5f32.to_degrees(), FovAxis::Y), [960, 480]));
    assert!(
        matches!(lit.lights[..], [Light::Directional { direction, irradiance }] if direction.z == -1.0 && irradiance.x == 3217.0)
    );
    assert_eq!(lit.exposure, -10.0);
}

#[test]
fn the_camera_sees_through_the_back_of_a_single_sided_surface() {
    let sandbox = Sandbox::new();
    let is_seen = |scale: [i32; 3], double_sided: bool| {
        let scene = changed(&sandbox, |json| {
            json["nodes"][1]["scale"] = json!(scale);
            json["materials"][0]["doubleSided"] = json!(double_sided);
        });
        reweight::scene::Scene::new(&scene.unwrap()).unwrap().pick(300, 200).is_some()
    };
    assert!(is_seen([1, 1, 1], false) && is_seen([-1, 1, 1], false) && is_seen([1, 1, -1], true));
    assert!(!is_seen([1, 1, -1], false));
}

#[test]
fn an_unknown_extension_is_a_notice_unless_it_is_required() {
    let sandbox = Sandbox::new();
    let with = |key: &str| changed(&sandbox, |json| json[key] = json!(["KHR_texture_basisu"]));
    assert!(with("extensionsUsed").unwrap().notices[0].contains("KHR_texture_basisu"));
    assert_refused(with("extensionsRequired"), &["model.gltf", "KHR_texture_basisu"]);
}

#[test]
fn cyclic_and_absurd_files_are_refused() {
    let sandbox = Sandbox::new();
    assert_refused(changed(&sandbox, |json| json["nodes"][1]["children"] = json!([0])), &["tree"]);
    assert_refused(
        changed(&sandbox, |json| json["accessors"][0]["count"] = json!(u64::MAX)),
        &["accessor 0", "do not fit"],
    );
    assert_refused(changed(&sandbox, |json| json["nodes"][1]["mesh"] = json!(7)), &["mesh 7"]);
    assert_refused(changed(&sandbox, |json| json["buffers"][0]["uri"] = json!("lost.bin")), &["lost.bin"]);
    survives_damage(&sandbox, "model.glb", &glb(square()));
    survives_damage(&sandbox, "model.gltf", square().to_string().as_bytes());
}
