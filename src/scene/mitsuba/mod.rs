//! Mitsuba's scenes, in the dialect of version 3 and in that of 0.5 and 0.6.
//!
//! A file that Mitsuba 3 opens means what it means there. What only 0.6 has keeps the meaning that it had.

mod bsdf;
mod element;
mod emitter;
mod film;
mod integrator;
mod markup;
mod medium;
mod sensor;
mod shape;
mod spectrum;
mod texture;
mod transform;
mod xml;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::assets::{Assets, Request};
use super::draft::{Draft, Part};
use super::error::{Result, SceneError, suggest};
use super::parts::Parts;
use super::table::{self, Entry, Table, Value};
use crate::medium::Medium;

pub(super) fn read(path: &Path, assets: &mut Assets, set: &[(String, String)]) -> Result<Draft> {
    let mut parser = xml::Parser::new(&mut assets.files, set);
    let entries = parser.file(path, None, false)?;
    let xml::Parser { parameters, aliases, .. } = parser;
    table::hash(&entries, &["sample_count", "exposure"], true, &mut assets.files.content);
    let mut plugins = Vec::new();
    collect_plugins(&entries, &mut plugins);

    let mut ids = HashMap::new();
    for &plugin in &plugins {
        // Two equal names do no harm until something refers to them.
        if let Some(id) = &plugin.id {
            ids.entry(id.as_str()).and_modify(|known| *known = None).or_insert(Some(plugin));
        }
    }
    for (alias, id) in &aliases {
        if let Some(&plugin) = ids.get(id.as_str()) {
            ids.insert(alias, plugin);
        }
    }
    let readers = plugins.iter().filter(|plugin| matches!(plugin.kind.as_str(), "mesh_attribute" | "vertexcolors"));
    let mut attributes: Vec<String> =
        readers.filter_map(|plugin| Some(texture::attribute_name(plugin).ok()?.into())).collect();
    attributes.sort();
    attributes.dedup();
    attributes.truncate(crate::geometry::ATTRIBUTES);
    let requests: Vec<Request> = plugins.iter().filter_map(|plugin| request(plugin, &attributes, assets)).collect();
    assets.preload(requests);

    let parameters = parameters.into_iter().filter(|(_, (_, is_known))| *is_known).map(|(name, _)| name).collect();
    let draft = Draft { parameters, stays_dark: true, ..Draft::default() };
    let (materials, groups, parts, media, ignores_media) = Default::default();
    let mut reader = Reader {
        assets,
        draft,
        ids,
        attributes,
        attributes_read: 0,
        materials,
        groups,
        parts,
        media,
        ignores_media,
        is_lamp: false,
    };
    reader.scene(&entries)?;
    reader.assets.files.preferred.clear();
    Ok(reader.draft)
}

fn collect_plugins<'a>(entries: &'a [Entry], plugins: &mut Vec<&'a Table>) {
    for entry in entries {
        if let Value::Table(plugin) = &entry.value {
            plugins.push(plugin);
            collect_plugins(&plugin.entries, plugins);
        }
    }
}

/// The file that a plugin will ask for.
fn request(plugin: &Table, attributes: &[String], assets: &Assets) -> Option<Request> {
    let path = || plugin.get("filename")?.path(&assets.files).ok();
    match (plugin.tag.as_str(), plugin.kind.as_str()) {
        ("shape", "obj" | "ply" | "serialized") => {
            shape::mesh_request(plugin, attributes, &assets.files).ok().map(Request::Mesh)
        }
        ("texture", "bitmap") => path().map(Request::Texels),
        ("emitter", "envmap") => path().map(Request::Map),
        _ => None,
    }
}

fn unsupported(plugin: &Table, known: &[&str]) -> SceneError {
    let Table { tag, kind, .. } = plugin;
    plugin.origin.error(format!("the {tag} `{kind:.60}` is not supported; {}", suggest(kind, known.iter().copied())))
}

struct Reader<'a> {
    assets: &'a mut Assets,
    draft: Draft,
    /// `None` for an id that two plugins have.
    ids: HashMap<&'a str, Option<&'a Table>>,
    /// The names of the mesh attributes that textures read, by their slots.
    attributes: Vec<String>,
    /// A bit for each of those that the shape being read needs.
    attributes_read: u32,
    /// Whether the material being read is that of a shape that glows.
    is_lamp: bool,
    /// The index and `attributes_read` of the material of each plugin or of none, for shapes that glow and that do not.
    materials: HashMap<(Option<*const Table>, bool), (usize, u32)>,
    groups: HashMap<*const Table, Vec<Part>>,
    parts: Parts,
    media: HashMap<*const Table, Arc<Medium>>,
    /// The integrator's type, if it is one that sees only surfaces.
    ignores_media: Option<&'a str>,
}

impl<'a> Reader<'a> {
    fn scene(&mut self, entries: &'a [Entry]) -> Result<()> {
        let (mut sensors, mut replaced) = (Vec::new(), Vec::new());
        let integrator =
            entries.iter().filter_map(|entry| entry.table().ok()).rfind(|plugin| plugin.tag == "integrator");
        integrator.map_or(Ok(()), |integrator| self.integrator(integrator, &mut replaced))?;
        for entry in entries {
            let Value::Table(plugin) = &entry.value else { continue };
            match plugin.tag.as_str() {
                "shape" => self.top_shape(plugin)?,
                // A shape may refer to it.
                "emitter" if plugin.kind == "area" && plugin.id.is_some() => {}
                "emitter" => self.light(plugin)?,
                "sensor" => sensors.push(plugin),
                // These change the picture only where something uses them.
                "bsdf" | "texture" | "spectrum" | "medium" | "phase" | "volume" | "subsurface" => {}
                "integrator" | "film" | "sampler" | "rfilter" => {}
                tag => return Err(entry.error(format!("<{tag}> cannot stand directly in a <scene>"))),
            }
        }
        self.views(&sensors, &mut replaced)?;
        if !replaced.is_empty() {
            let mut names = Vec::from_iter(replaced.iter().map(|plugin| format!("{} `{}`", plugin.tag, plugin.kind)));
            names.sort();
            names.dedup();
            self.assets.notice(format!("using our own in place of the scene's {}", names.join(", ")));
        }
        Ok(())
    }

    /// The plugin that an entry holds or refers to, if it does.
    fn plugin(&self, entry: &'a Entry) -> Result<Option<&'a Table>> {
        match &entry.value {
            Value::Table(plugin) => Ok(Some(plugin)),
            Value::Reference(id) => match self.ids.get(id.as_str()) {
                Some(Some(plugin)) => Ok(Some(plugin)),
                Some(None) => Err(entry.error(format!("two elements have the id `{id}`; rename one"))),
                None => {
                    Err(entry.error(format!("nothing has the id `{id}`; {}", suggest(id, self.ids.keys().copied()))))
                }
            },
            _ => Ok(None),
        }
    }

    /// The plugins of one tag inside another, whatever their names.
    fn children(&self, parent: &'a Table, tag: &str) -> Result<Vec<&'a Table>> {
        let mut children = Vec::new();
        for entry in &parent.entries {
            if let Some(child) = self.plugin(entry)?.filter(|child| child.tag == tag) {
                entry.is_read.set(true);
                children.push(child);
            }
        }
        Ok(children)
    }

    fn child(&self, parent: &'a Table, tag: &str) -> Result<Option<&'a Table>> {
        match self.children(parent, tag)?[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(parent.origin.error(format!("this {} has more than one <{tag}>; keep one", parent.tag))),
        }
    }

    /// Builds a material or texture, and sees that all of it was read.
    fn part<T>(&mut self, plugin: &'a Table, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.parts.enter(std::ptr::from_ref(plugin).addr(), &plugin.origin)?;
        let built = build(self)?;
        self.parts.leave();
        self.finish(plugin).map(|()| built)
    }

    /// Finishes a plugin of Mitsuba 3 whose type is `known`. Of any other, refuses only a key that is nearly one in `read`.
    fn finish_known(&mut self, plugin: &'a Table, known: &[&str], read: &[&str]) -> Result<()> {
        let is_loose = plugin.is_old || !known.contains(&plugin.kind.as_str());
        let is_near = |key: &str| read.iter().any(|known| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 2);
        plugin
            .entries
            .iter()
            .filter(|entry| is_loose && !is_near(&entry.key))
            .for_each(|entry| entry.is_read.set(true));
        self.finish(plugin)
    }

    /// Refuses what nothing has read. Mitsuba 0.6 only warned of unused properties, so its scenes have many.
    fn finish(&mut self, plugin: &'a Table) -> Result<()> {
        for entry in plugin.entries.iter().filter(|entry| !entry.is_read.get()) {
            match self.plugin(entry)? {
                Some(Table { tag, kind, .. }) if entry.key.is_empty() || !["texture", "spectrum"].contains(&&**tag) => {
                    let place = format!("{} `{}`", plugin.tag, plugin.kind);
                    return Err(entry.error(format!("the {tag} `{kind}` is not supported in the {place}; remove it")));
                }
                _ if plugin.is_old => {
                    self.assets.notice(format!("the {} `{}` does not use `{}`", plugin.tag, plugin.kind, entry.key));
                    entry.is_read.set(true);
                }
                _ => {}
            }
        }
        plugin.finish()
    }
}
