//! glTF 2.0, as `.gltf` or `.glb`.

mod codecs;
mod data;
mod glow;
mod json;
mod material;
mod nodes;
mod objects;
mod primitive;
mod strokes;
mod texture;

use std::borrow::Cow;
use std::path::Path;

use data::{Data, Uri};
use objects::Reader;
use serde_json::Value;

use super::assets::Assets;
use super::draft::Draft;
use super::error::{Result, SceneError, suggest};
use super::files;

const EXTENSIONS: [&str; 22] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
];
/// Those that a still picture has no use for.
const NEEDLESS: [&str; 7] = [
    "KHR_animation_pointer",
    "KHR_interactivity",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_xmp",
    "KHR_xmp_json_ld",
    "MSFT_lod",
];

pub(super) fn read(path: &Path, assets: &mut Assets, set: &[(String, String)]) -> Result<Draft> {
    let bytes = assets.files.bytes(path)?;
    read_bytes(&bytes, files::folder_of(path), assets, set).map_err(|problem| SceneError::file(path, problem))
}

/// The one of a list that `--set KEY` names, by its name or its number from 0.
fn chosen(key: &str, list: &Value, set: &[(String, String)], assets: &mut Assets) -> Result<Option<usize>, String> {
    let Some((_, value)) = set.iter().rfind(|setting| setting.0 == key) else { return Ok(None) };
    let names: Vec<&str> =
        list.as_array().into_iter().flatten().map(|item| item["name"].as_str().unwrap_or_default()).collect();
    let index = names.iter().position(|name| name.eq_ignore_ascii_case(value));
    let index = index.or(value.parse().ok().filter(|&index| index < names.len()));
    assets.files.content.update(format!("{key}={index:?}").as_bytes());
    let remedy = || suggest(value, names.iter().copied().filter(|name| !name.is_empty()));
    index.map(Some).ok_or_else(|| format!("`{value:.60}` is none of its {} {key}s; {}", names.len(), remedy()))
}

fn read_bytes(bytes: &[u8], folder: &Path, assets: &mut Assets, set: &[(String, String)]) -> Result<Draft, String> {
    let (json, mut binary) = match bytes {
        // The crate subtracts the header from the stated length unchecked.
        [b'g', b'l', b'T', b'F', _, _, _, _, 0..12, 0, 0, 0, ..] => return Err("its GLB header is damaged".into()),
        [b'g', b'l', b'T', b'F', ..] => {
            let glb = gltf::Glb::from_slice(bytes).map_err(|cause| format!("{cause}; it may be cut short"))?;
            (glb.json, glb.bin)
        }
        _ => (bytes.into(), None),
    };
    let (root, json) = json::parse(&json)?;
    let lacking = |names: &[String]| {
        Vec::from_iter(
            names.iter().filter(|name| !EXTENSIONS.iter().chain(&NEEDLESS).any(|known| known == name)).cloned(),
        )
        .join(", ")
    };
    match (lacking(&root.extensions_required), lacking(&root.extensions_used)) {
        (required, _) if !required.is_empty() => return Err(format!("it requires {required}; export it without")),
        (_, used) if !used.is_empty() => assets.notice(format!("skipping the glTF extensions {used}")),
        _ => {}
    }

    // A fallback holds what meshopt's views do, for readers that cannot decode them.
    let is_fallback = |index: usize| {
        codecs::MESHOPT.iter().any(|name| json["buffers"][index]["extensions"][name]["fallback"] == true)
    };
    let mut buffer = |(index, buffer): (usize, &gltf::json::Buffer)| match buffer
        .uri
        .as_ref()
        .map(|uri| Uri::parse(uri, folder, &assets.files))
    {
        _ if is_fallback(index) => Ok(Cow::default()),
        None => Ok(binary.take().unwrap_or_default()),
        Some(uri) => match uri? {
            Uri::Embedded(bytes) => Ok(Cow::Owned(bytes)),
            Uri::File(path) => match assets.files.bytes(&path).map_err(|error| error.to_string())? {
                bytes if (bytes.len() as u64) < buffer.byte_length.0 => Err(format!("{} is cut short", path.display())),
                bytes => Ok(Cow::Owned(bytes)),
            },
        },
    };
    let data =
        Data::new(&root, &json, root.buffers.iter().enumerate().map(&mut buffer).collect::<Result<_, String>>()?);
    let images = texture::images(&data, folder, assets);
    let variant = chosen("variant", &json["extensions"]["KHR_materials_variants"]["variants"], set, assets)?;
    let scene = chosen("scene", &json["scenes"], set, assets)?.or(root.scene.map(|scene| scene.value()));
    let places = nodes::places(&root, &json, scene.unwrap_or(0))?;
    let mut reader = Reader::new(&data, images, &places, variant);
    for (index, place) in places.iter().enumerate() {
        place
            .map_or(Ok(()), |place| reader.node(index, place))
            .map_err(|problem| format!("node {index}: {problem}"))?;
    }
    let Reader { mut draft, needs_light, .. } = reader;
    if draft.scene.objects.is_empty() {
        assets.notice("the file's scene has no triangles".into());
    }
    draft.parameters = vec!["variant".into(), "scene".into()];
    draft.stays_dark = !draft.views.is_empty()
        && (!draft.scene.lights.is_empty() || glow::lights_the_scene(&draft.scene, &needs_light));
    draft.scene.exposure = nodes::exposure(&draft.scene);
    if draft.scene.exposure != 0.0 {
        let stops = draft.scene.exposure;
        assets.notice(format!("the lights are in candela and lux, so 8-bit pictures get an exposure of {stops} stops"));
    }
    Ok(draft)
}
