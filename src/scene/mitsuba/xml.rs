//! Mitsuba's XML as a tree of plugins, with its includes and parameters resolved.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use glam::DAffine3;
use roxmltree::Node;

use super::element::Element;
use super::{markup, transform};
use crate::scene::error::{Result, suggest};
use crate::scene::files::{Files, MAX_TEXT_BYTES};
use crate::scene::includes::Includes;
use crate::scene::origin::{Origin, Source};
use crate::scene::table::{Entry, Table, Value};

const MAX_SUBSTITUTED_BYTES: usize = 1 << 16;
const PLUGINS: [&str; 16] = [
    "bsdf",
    "emitter",
    "film",
    "integrator",
    "medium",
    "phase",
    "rfilter",
    "sampler",
    "scene",
    "sensor",
    "shape",
    "spectrum",
    "subsurface",
    "texture",
    "volume",
    "animation",
];
const PROPERTIES: [&str; 15] = [
    "alias",
    "blackbody",
    "boolean",
    "default",
    "float",
    "include",
    "integer",
    "path",
    "point",
    "ref",
    "rgb",
    "srgb",
    "string",
    "transform",
    "vector",
];

pub(super) struct Parser<'a> {
    files: &'a mut Files,
    /// What `$name` stands for, and whether the scene knows of it.
    pub(super) parameters: HashMap<String, (String, bool)>,
    /// Second names, with the `id` that each stands for.
    pub(super) aliases: Vec<(String, String)>,
    includes: Includes,
}

impl<'a> Parser<'a> {
    pub(super) fn new(files: &'a mut Files, set: &[(String, String)]) -> Self {
        let parameters = set.iter().map(|(name, value)| (name.clone(), (value.clone(), false))).collect();
        Self { files, parameters, aliases: Vec::new(), includes: Includes::new(MAX_TEXT_BYTES) }
    }

    /// What the file's `<scene>` holds; or the one plugin that an included file may be instead.
    pub(super) fn file(&mut self, path: &Path, included_at: Option<&Origin>, is_old: bool) -> Result<Vec<Entry>> {
        let source = self.includes.enter(path, included_at, self.files)?;
        let text = markup::without_remarks(&source)?;
        let document = markup::parse(&source, &text)?;
        let root = document.root_element();
        let is_old = root.attribute("version").map_or(is_old, |version| version.trim().starts_with(['0', '1']));
        let entries = match root.tag_name().name() {
            "scene" => self.entries(&source, &mut root.children(), is_old),
            _ if included_at.is_some() => self.entries(&source, &mut std::iter::once(root), is_old),
            tag => Err(self.element(&source, root)?.origin.error(format!("a Mitsuba scene is a <scene>, not <{tag}>"))),
        };
        self.includes.leave();
        entries
    }

    fn entries(
        &mut self,
        source: &Rc<Source>,
        nodes: &mut dyn Iterator<Item = Node>,
        is_old: bool,
    ) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for node in nodes.filter(Node::is_element) {
            let element = self.element(source, node)?;
            let name = element.get("name").unwrap_or_default();
            let name = if is_old { snake_case(name) } else { name.into() };
            let origin = &element.origin;
            match element.tag.as_str() {
                "default" => {
                    let (name, value) = (element.require("name")?, element.require("value")?);
                    self.parameters.entry(name.into()).or_insert((value.into(), true)).1 = true;
                }
                "alias" => self.aliases.push((element.require("as")?.into(), element.require("id")?.into())),
                "path" => self.files.preferred.push(origin.folder().join(element.require("value")?)),
                "include" => {
                    let path = self.files.find(origin.folder(), element.require("filename")?);
                    let mut included = self.file(&path, Some(origin), is_old)?;
                    if let ([only], false) = (&mut included[..], name.is_empty()) {
                        only.key = name;
                    }
                    entries.append(&mut included);
                }
                _ => {
                    let value = self.value(source, node, &element, is_old)?;
                    if !matches!(value, Value::Table(_) | Value::Reference(_)) {
                        element.require("name")?;
                        if entries.iter().rev().take(100).any(|entry| entry.key == name) {
                            return Err(origin.error(format!("`{name}` is given twice; remove one")));
                        }
                    }
                    entries.push(Entry::new(name, value, element.origin));
                }
            }
        }
        Ok(entries)
    }

    fn value(&mut self, source: &Rc<Source>, node: Node, element: &Element, is_old: bool) -> Result<Value> {
        let origin = &element.origin;
        let plugin = |tag: &str, kind: &str, entries| {
            let mut table = Table::new(origin.clone(), entries);
            (table.tag, table.kind, table.is_old) = (tag.into(), kind.trim().to_lowercase(), is_old);
            table.id = element.get("id").map(String::from);
            Value::Table(table)
        };
        if !is_old {
            match element.tag.as_str() {
                "float" | "integer" | "string" | "boolean" | "rgb" => element.allow(&["name", "value", "id"])?,
                "transform" | "ref" => element.allow(&["name", "id"])?,
                "spectrum" | "animation" => {}
                tag if PLUGINS.contains(&tag) => element.allow(&["type", "name", "id", "version"])?,
                _ => {}
            }
        }
        Ok(match element.tag.as_str() {
            "float" | "integer" => {
                let text = element.require("value")?;
                text.trim().parse().map_or_else(|_| Value::Text(text.into()), Value::Number)
            }
            "string" | "boolean" => Value::Text(element.require("value")?.into()),
            "point" | "vector" => {
                element.allow(&["name", "value", "x", "y", "z"])?;
                Value::Vector(element.vector(0.0)?)
            }
            "rgb" | "srgb" => Value::Vector(match crate::scene::color::from_hex(element.require("value")?) {
                Some(color) => color.as_dvec3(),
                None if element.tag == "rgb" => element.triple("value")?,
                None => crate::scene::color::from_srgb(element.triple("value")?.as_vec3a()).as_dvec3(),
            }),
            "spectrum" if element.get("type").is_none() => Value::Spectrum(match element.get("filename") {
                Some(name) => {
                    let text = self.files.text(&self.files.find(origin.folder(), name));
                    super::spectrum::from_columns(&text.map_err(|error| origin.error(error))?)
                }
                None => element.require("value")?.into(),
            }),
            "blackbody" => {
                let text = |(name, value): &(String, String)| {
                    Entry::new(name, Value::Text(value.trim_end_matches(['K', 'k']).into()), origin.clone())
                };
                plugin("spectrum", "blackbody", element.attributes.iter().filter(|a| a.0 != "name").map(text).collect())
            }
            "transform" => {
                let mut steps = node.children().filter(Node::is_element);
                Value::Transform(steps.try_fold(DAffine3::IDENTITY, |before, step| {
                    Ok(transform::step(&self.element(source, step)?)? * before)
                })?)
            }
            "ref" => Value::Reference(element.require("id")?.into()),
            "animation" => return Err(origin.error("<animation> is not supported; keep one of its transforms")),
            tag if PLUGINS.contains(&tag) => {
                plugin(tag, element.require("type")?, self.entries(source, &mut node.children(), is_old)?)
            }
            tag => {
                let remedy = suggest(tag, PLUGINS.into_iter().chain(PROPERTIES));
                return Err(origin.error(format!("unknown element <{tag}>; {remedy}")));
            }
        })
    }

    fn element(&mut self, source: &Rc<Source>, node: Node) -> Result<Element> {
        let origin = Origin::File(source.clone(), node.range());
        let attributes = node.attributes().map(|attribute| {
            let value = attribute.value().replace(markup::BARE_AMPERSAND, "&");
            let value = self.substitute(&value).map_err(|problem| origin.error(problem))?;
            Ok((attribute.name().into(), value))
        });
        let attributes = attributes.collect::<Result<_>>()?;
        Ok(Element { tag: node.tag_name().name().to_lowercase(), attributes, origin })
    }

    /// Replaces each `$` and the longest parameter name that follows it. `\$` is a plain dollar.
    fn substitute(&mut self, mut text: &str) -> Result<String, String> {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once('$') {
            text = after;
            if let Some(before) = before.strip_suffix('\\') {
                result.extend([before, "$"]);
                continue;
            }
            let mut starts = (1..=after.len().min(100)).rev().filter_map(|length| after.get(..length));
            let name = starts.find(|name| self.parameters.contains_key(*name)).unwrap_or_default();
            let Some((value, is_known)) = self.parameters.get_mut(name) else {
                let name = after.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or("");
                return Err(format!("${name} has no value; add a <default>, or pass --set {name}=VALUE"));
            };
            *is_known = true;
            self.includes.bytes += value.len();
            if result.len() + value.len() > MAX_SUBSTITUTED_BYTES || self.includes.bytes > MAX_TEXT_BYTES {
                return Err(format!("parameters make this attribute longer than {MAX_SUBSTITUTED_BYTES} bytes"));
            }
            result.extend([before, value]);
            text = &after[name.len()..];
        }
        Ok(result + text)
    }
}

/// `intIOR` as `int_ior`.
fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut after_lowercase = false;
    for letter in name.chars() {
        snake.extend((after_lowercase && letter.is_ascii_uppercase()).then_some('_'));
        snake.push(letter.to_ascii_lowercase());
        after_lowercase = letter.is_ascii_lowercase();
    }
    snake
}
