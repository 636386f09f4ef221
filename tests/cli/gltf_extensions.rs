//! glTF's codecs and extensions, and which models a studio sky lights.

use base64::Engine;
use meshoptimizer_rs::{Workspace, codec};
use reweight::bsdf::Material;
use reweight::geometry::Surface;
use reweight::glam::{Vec2, Vec3A};
use reweight::scene::{Description, Light};
use serde_json::{Value, json};

use crate::gltf_files::changed;
use crate::sandbox::Sandbox;
use crate::scene_files::{area, assert_refused, triangles};

fn embedded(bytes: &[u8]) -> Value {
    let uri =
        format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes));
    json!({ "byteLength": bytes.len(), "uri": uri })
}

#[test]
fn meshopt_views_give_the_plain_mesh() {
    let sandbox = Sandbox::new();
    let corners =
        [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[x, y]| [x as f32, y as f32, 0.0, 0.0].map(f32::to_le_bytes).concat());
    let packed =
        codec::encode_vertex_buffer(&corners.concat(), 4, 16, Default::default(), &mut Workspace::default()).unwrap();
    let load = |packed: &[u8]| {
        changed(&sandbox, |json| {
            let fallback = json!({ "byteLength": 64, "uri": "absent.bin", "extensions": { "KHR_meshopt_compression": { "fallback": true } } });
            json["buffers"] = json!([fallback, embedded(packed)]);
            json["bufferViews"][0]["extensions"]["KHR_meshopt_compression"] =
                json!({ "buffer": 1, "byteLength": packed.len(), "byteStride": 16, "count": 4, "mode": "ATTRIBUTES" });
            json["extensionsRequired"] = json!(["KHR_meshopt_compression"]);
        })
    };
    assert_eq!(triangles(&load(&packed).unwrap()), triangles(&changed(&sandbox, |_| {}).unwrap()));
    assert_refused(load(&packed[..packed.len() / 2]), &["meshopt data is damaged"]);
}

#[test]
fn a_draco_mesh_stands_in_for_its_accessors() {
    // The unit square, as Google's encoder writes it.
    let packed = include_bytes!("../data/square.drc");
    let sandbox = Sandbox::new();
    let load = |packed: &[u8]| {
        changed(&sandbox, |json| {
            json["buffers"] = json!([embedded(packed)]);
            json["bufferViews"] = json!([{ "buffer": 0, "byteLength": packed.len() }]);
            json["accessors"] = json!([{ "componentType": 5126, "count": 4, "type": "VEC3" }]);
            let draco = json!({ "KHR_draco_mesh_compression": { "bufferView": 0, "attributes": { "POSITION": 0 } } });
            json["meshes"][0]["primitives"][0] = json!({ "attributes": { "POSITION": 0 }, "extensions": draco });
        })
    };
    assert!((area(&load(packed).unwrap()) - 2.0).abs() < 1e-3);
    assert_refused(load(&packed[..30]), &["Draco data is damaged"]);
}

#[test]
fn a_webp_texture_and_a_chosen_variant_reach_the_material() {
    let sandbox = Sandbox::new();
    sandbox.picture("glow.webp", &[[255, 0, 255, 255]]);
    let plain = changed(&sandbox, |json| {
        json["images"] = json!([{ "uri": "glow.webp" }]);
        json["textures"] = json!([{ "extensions": { "EXT_texture_webp": { "source": 0 } } }]);
        json["materials"] = json!([{}, { "emissiveFactor": [1, 1, 1], "emissiveTexture": { "index": 0 } }]);
        json["extensions"]["KHR_materials_variants"]["variants"] = json!([{ "name": "Day" }, { "name": "Night" }]);
        json["meshes"][0]["primitives"][0]["extensions"]["KHR_materials_variants"]["mappings"] =
            json!([{ "material": 1, "variants": [1] }]);
    });
    assert!(plain.unwrap().objects[0].emission.is_none());
    let variant = |name| sandbox.load_with("model.gltf", sandbox.read("model.gltf"), &[("variant", name)]);
    assert_eq!(variant("night").unwrap().objects[0].emission.as_ref().unwrap().radiance.mean(), [1.0, 0.0, 1.0].into());
    assert_refused(variant("nigth"), &["`Night`"]);
}

#[test]
fn only_a_material_with_layers_pays_for_them() {
    let sandbox = Sandbox::new();
    let is_layered = |extensions: Value| {
        let scene = changed(&sandbox, |json| json["materials"][0]["extensions"] = extensions).unwrap();
        matches!(&scene.materials[0].material, Material::TwoSided { front, .. } if matches!(**front, Material::Layered(_)))
    };
    assert!(!is_layered(
        json!({ "KHR_materials_clearcoat": {}, "KHR_materials_sheen": {}, "KHR_materials_specular": {} })
    ));
    assert!(is_layered(json!({ "KHR_materials_sheen": { "sheenColorFactor": [1, 0, 0] } })));
    assert!(is_layered(json!({ "KHR_materials_anisotropy": { "anisotropyStrength": 0.5 } })));
    assert!(is_layered(json!({ "KHR_materials_iridescence": { "iridescenceFactor": 1 } })));
}

/// Where v runs down, as it does on a mesh without tangents whose picture is upright.
const UPRIGHT: Surface =
    Surface { geometric_normal: Vec3A::Z, normal: Vec3A::Z, uv: Vec2::ZERO, dp_du: Vec3A::X, dp_dv: Vec3A::NEG_Y };

#[test]
fn anisotropy_turns_counter_clockwise_in_the_picture() {
    let scene = changed(&Sandbox::new(), |json| {
        json["materials"][0]["pbrMetallicRoughness"]["roughnessFactor"] = json!(0.2);
        json["materials"][0]["extensions"]["KHR_materials_anisotropy"] =
            json!({ "anisotropyStrength": 0.6, "anisotropyRotation": 0.785 });
    });
    let material = &scene.unwrap().materials[0].material;
    for (surface, up) in [(UPRIGHT, 0.3), (Surface { dp_dv: Vec3A::Y, ..UPRIGHT }, -0.3)] {
        let toward = |y| material.bsdf(&surface, Vec3A::Z).unwrap().eval(Vec3A::new(0.3, y, 1.0).normalize()).value.x;
        assert!(toward(up) > 100.0 * toward(-up), "{} and {}", toward(up), toward(-up));
    }
}

#[test]
fn a_clear_coat_has_its_own_normal() {
    let sandbox = Sandbox::new();
    sandbox.picture("tilt.png", &[[128, 160, 251, 255]]);
    for (on_base, on_coat, height) in [(true, false, 0.0), (false, true, 0.492), (true, true, 0.492)] {
        let scene = changed(&sandbox, |json| {
            (json["images"], json["textures"]) = (json!([{ "uri": "tilt.png" }]), json!([{ "source": 0 }]));
            let map = |is_on: bool| is_on.then(|| json!({ "index": 0 }));
            json["materials"][0]["normalTexture"] = json!(map(on_base));
            json["materials"][0]["extensions"]["KHR_materials_clearcoat"] =
                json!({ "clearcoatFactor": 1, "clearcoatNormalTexture": map(on_coat) });
        });
        let mirrored =
            scene.unwrap().materials[0].material.bsdf(&UPRIGHT, Vec3A::Z).unwrap().sample_delta(0.5).unwrap();
        assert!((mirrored.wi.y - height).abs() < 0.01, "{on_base} {on_coat}: {}", mirrored.wi);
    }
}

#[test]
fn points_and_lines_become_solids() {
    let sandbox = Sandbox::new();
    for (mode, count) in [(0, 4 * 8), (1, 2 * 6), (2, 4 * 6), (3, 3 * 6)] {
        let scene = changed(&sandbox, |json| json["meshes"][0]["primitives"][0]["mode"] = json!(mode)).unwrap();
        assert_eq!(triangles(&scene).len(), count);
    }
}

#[test]
fn a_studio_sky_lights_a_model_unless_it_is_a_scene_with_its_own_light() {
    let sandbox = Sandbox::new();
    let has_sky = |scene: Description| scene.lights.iter().any(|light| matches!(light, Light::Environment { .. }));
    for (has_camera, has_lamp, glow, expected) in [
        (false, true, 0.0, true),
        (true, true, 0.0, false),
        (true, false, 0.1, true),
        (true, false, 1.0, false),
        (false, false, 1.0, true),
    ] {
        let scene = changed(&sandbox, |json| {
            json["materials"][0]["emissiveFactor"] = json!([glow, glow, glow]);
            json["cameras"] = json!([{ "type": "perspective", "perspective": { "yfov": 1, "znear": 0.1 } }]);
            json["extensions"]["KHR_lights_punctual"]["lights"] = json!([{ "type": "directional" }]);
            json["nodes"][0]["camera"] = json!(has_camera.then_some(0));
            json["nodes"][0]["extensions"]["KHR_lights_punctual"] = json!(has_lamp.then(|| json!({ "light": 0 })));
        });
        assert_eq!(has_sky(scene.unwrap()), expected, "{has_camera} {has_lamp} {glow}");
    }
}
