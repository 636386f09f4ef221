//! Our own scene format, in TOML.

mod camera;
mod formula;
mod light;
mod material;
mod medium;
mod object;
mod parse;
mod texture;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Filter;
use super::assets::{Assets, Request};
use super::draft::{Draft, Part};
use super::error::{Result, SceneError, suggest};
use super::parts::Parts;
use super::table::{self, Entry, Table, Value};
use super::vocabulary::{self, COUNTS, SIDES};
use crate::medium::Medium;
pub(super) use parse::parse as parse_toml;

const VERSION: i64 = 1;

pub(super) fn read(path: &Path, text: String, assets: &mut Assets, set: &[(String, String)]) -> Result<Draft> {
    let mut root = parse::parse(path, text)?;
    let mut parameters = parse::keys(&root);
    for (key, value) in set {
        if parse::set(&mut root, key, value)? {
            parameters.push(key.clone());
        }
    }
    table::hash(&root.entries, &["spp", "exposure", "description", "version"], false, &mut assets.files.content);
    if let Some(version) = root.get("version")
        && version.whole(COUNTS)? > VERSION
    {
        return Err(version.error(format!("this reweight reads scenes up to version {VERSION}; install a newer one")));
    }
    let [textures, materials, objects, lights] =
        ["textures", "materials", "objects", "lights"].map(|key| members(&root, key));
    let (textures, materials, objects, lights) = (textures?, materials?, objects?, lights?);

    if [materials, objects, lights].iter().all(|section| section.is_empty()) && root.get("camera").is_none() {
        // A misspelt section is the likelier fault.
        Reader::new(assets, Vec::new(), textures, materials).settings(&root)?;
        return Err(SceneError::file(path, "the scene is empty; `reweight scenes box` prints one to start from"));
    }

    let mut requests = Vec::new();
    for entry in textures.iter().chain(materials) {
        texture::requests(entry, &assets.files, &mut requests);
    }
    let meshes = objects.iter().filter_map(|object| object::mesh_request(object.table().ok()?, &assets.files).ok()?);
    requests.extend(meshes.map(Request::Mesh));
    assets.preload(requests);

    let mut reader = Reader::new(assets, parameters, textures, materials);
    reader.settings(&root)?;
    for material in materials {
        let built = reader.material(material)?;
        let index = reader.draft.scene.add_material(&material.key, built);
        reader.indices.insert(&material.key, index);
    }
    objects.iter().try_for_each(|object| reader.object(object))?;
    lights.iter().try_for_each(|light| reader.light(light.table()?))?;
    let glows = reader.draft.scene.objects.iter().any(|object| object.emission.is_some());
    reader.draft.stays_dark = glows || !lights.is_empty();
    Ok(reader.draft)
}

/// A section's entries: `[objects.floor]` has a name, and `[[objects]]` has none.
fn members<'a>(root: &'a Table, section: &'static str) -> Result<&'a [Entry]> {
    root.or(section, &[][..], |entry| match &entry.value {
        Value::List(list) if section == "objects" || section == "lights" => Ok(list),
        Value::Table(table) => Ok(&table.entries),
        _ => Err(entry.must_be(&format!("tables with names, such as [{section}.first]"))),
    })
}

struct Reader<'a> {
    assets: &'a mut Assets,
    draft: Draft,
    textures: HashMap<&'a str, &'a Entry>,
    materials: HashMap<&'a str, &'a Entry>,
    /// Where each named material is in the description.
    indices: HashMap<&'a str, usize>,
    /// The objects of each model file.
    imports: HashMap<PathBuf, Vec<Part>>,
    parts: Parts,
    media: HashMap<&'a str, &'a Entry>,
    built_media: HashMap<*const Table, Arc<Medium>>,
}

impl<'a> Reader<'a> {
    fn new(assets: &'a mut Assets, parameters: Vec<String>, textures: &'a [Entry], materials: &'a [Entry]) -> Self {
        let by_name = |entries| HashMap::from_iter(<[Entry]>::iter(entries).map(|entry| (entry.key.as_str(), entry)));
        let (indices, imports, parts, media, built_media) = Default::default();
        let draft = Draft { parameters, ..Draft::default() };
        Self {
            assets,
            draft,
            textures: by_name(textures),
            materials: by_name(materials),
            indices,
            imports,
            parts,
            media,
            built_media,
        }
    }

    fn settings(&mut self, root: &'a Table) -> Result<()> {
        let media = members(root, "media")?;
        self.media.extend(media.iter().map(|entry| (entry.key.as_str(), entry)));
        media.iter().try_for_each(|medium| self.medium(medium).map(drop))?;
        self.draft.scene.medium = root.get("medium").map(|medium| self.medium(medium)).transpose()?;
        let scene = &mut self.draft.scene;
        root.or("description", "", Entry::text)?;
        if let Some(size) = root.get("size") {
            let [width, height] = size.list()? else { return Err(size.must_be("[width, height]")) };
            scene.size = [width.whole(SIDES)? as u32, height.whole(SIDES)? as u32];
        }
        scene.spp = root.or("spp", None, |count| Ok(Some(count.whole(COUNTS)? as u32)))?;
        scene.max_depth = root.or("max_depth", None, vocabulary::max_depth)?;
        scene.exposure = root.number("exposure", 0.0, -100.0..=100.0)?;
        scene.hide_emitters = root.flag("hide_emitters", false)?;
        let size = |default| root.number("filter_size", default, 0.001..=100.0);
        let (tent, gaussian) = (Filter::Tent { radius: size(1.0)? }, Filter::Gaussian { stddev: size(0.5)? });
        scene.filter =
            root.choice("filter", Filter::Box, &[("box", Filter::Box), ("tent", tent), ("gaussian", gaussian)])?;
        if let Some(camera) = root.get("camera") {
            self.draft.views.push(camera::read(camera.table()?)?);
        }
        root.finish()
    }
}

/// What the text of `entry` names.
fn look_up<T: Copy>(entry: &Entry, what: &str, known: &HashMap<&str, T>) -> Result<T> {
    let name = entry.text()?;
    let unknown = || entry.error(format!("no {what} is called `{name:.60}`; {}", suggest(name, known.keys().copied())));
    known.get(name).copied().ok_or_else(unknown)
}
