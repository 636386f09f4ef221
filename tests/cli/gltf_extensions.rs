//! glTF's codecs and extensions, and which models a studio sky lights.

use base64::Engine;
use meshoptimizer_rs::{Workspace, codec};
use reweight::bsdf::Material;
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
