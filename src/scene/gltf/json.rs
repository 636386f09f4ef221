//! The JSON of a glTF file. The `gltf` crate's types refuse much that the specification allows, so that is mended first.

use gltf::json::Root;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::scene::files;

/// The file in the crate's types, and as it is, for the extensions that they lack.
pub(super) fn parse(bytes: &[u8]) -> Result<(Root, Value), String> {
    let text = files::to_text(bytes).map_err(|cause| cause.to_string())?;
    let mut root: Value = serde_json::from_str(text.trim_end_matches('\0'))
        .map_err(|cause| format!("{cause}; it is damaged, cut short, or not glTF"))?;
    let version = root.pointer("/asset/version").ok_or("it has no `asset.version`, so it is not glTF 2.0")?;
    if !version.as_str().is_some_and(|version| version.starts_with('2')) {
        return Err(format!("it is glTF {:.20}, and only 2.0 is read; convert it", version.to_string()));
    }
    mend(&mut root);
    // Materials are read from the JSON itself, and the crate's types for them are stricter than the specification.
    let unchecked = ["materials", "textures"].map(|key| (key, root.as_object_mut().and_then(|root| root.remove(key))));
    // Extensions add kinds of animation, and none is played.
    root["animations"] = json!([]);
    let scenes = root.get_mut("scenes").and_then(Value::as_array_mut).into_iter().flatten();
    for scene in scenes.filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(json!([]));
    }
    let typed = Root::deserialize(&root).map_err(|cause| format!("{cause}; it is not valid glTF 2.0"))?;
    for (key, value) in unchecked {
        root[key] = value.unwrap_or_default();
    }
    Ok((typed, root))
}

/// An object's extension of this name, if it has it.
pub(super) fn extension<T: DeserializeOwned>(object: &Value, name: &str) -> Result<Option<T>, String> {
    let found = object["extensions"].get(name).map(T::deserialize).transpose();
    found.map_err(|cause| format!("its {name} is not valid: {cause}"))
}

/// Drops `extras`, which may be of any type, and nulls; and makes integers of those written as `3.0` or `1e2`.
fn mend(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, member| key != "extras" && !member.is_null());
            members.values_mut().for_each(mend);
        }
        Value::Array(items) => items.iter_mut().for_each(mend),
        Value::Number(number) => {
            if let Some(whole) = number.as_f64().filter(|&number| f64::from(number as u32) == number) {
                *number = (whole as u32).into();
            }
        }
        _ => {}
    }
}
