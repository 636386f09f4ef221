//! Mitsuba's XML as a tree of plugins, with its includes and parameters resolved.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use glam::{DAffine3, DVec3};
use roxmltree::Node;

use super::transform;
use crate::scene::error::{Result, SceneError, suggest};
use crate::scene::files::{Files, MAX_TEXT_BYTES};
use crate::scene::table::{Entry, Origin, Source, Table, Value};

const MAX_NESTING: usize = 64;
const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 10_000;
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
    open_files: Vec<PathBuf>,
    includes: usize,
    bytes: usize,
}

/// An element, with `$name` replaced in its attributes.
pub(super) struct Element {
    pub(super) tag: String,
    attributes: Vec<(String, String)>,
    pub(super) origin: Origin,
}

impl Element {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| attribute.1.as_str())
    }

    pub(super) fn require(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| self.origin.error(format!("<{}> needs the attribute `{name}`", self.tag)))
    }

    pub(super) fn allow(&self, names: &[&str]) -> Result<()> {
        self.attributes.iter().find(|attribute| !names.contains(&attribute.0.as_str())).map_or(Ok(()), |(name, _)| {
            let remedy = suggest(name, names.iter().copied());
            Err(self.origin.error(format!("<{}> has no attribute `{name}`; {remedy}", self.tag)))
        })
    }

    /// An attribute's finite numbers, of which there must be one of `counts`.
    pub(super) fn numbers(&self, name: &str, counts: &[usize]) -> Result<Vec<f64>> {
        let text = self.require(name)?;
        let parse = |word: &str| word.parse().ok().filter(|&number: &f64| (number as f32).is_finite());
        let numbers: Option<Vec<f64>> = words(text).map(parse).collect();
        numbers.filter(|numbers| counts.contains(&numbers.len())).ok_or_else(|| {
            let counts = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
            self.origin.error(format!("`{name}` must hold {counts} finite numbers, with a point for decimals"))
        })
    }

    pub(super) fn triple(&self, name: &str) -> Result<DVec3> {
        self.numbers(name, &[1, 3]).map(|numbers| DVec3::from([0, 1, 2].map(|axis| numbers[axis % numbers.len()])))
    }

    /// `value`, or else `x`, `y` and `z`.
    pub(super) fn vector(&self, default: f64) -> Result<DVec3> {
        if self.get("value").is_some() {
            return self.triple("value");
        }
        let axis = |name| self.get(name).map_or(Ok(default), |_| Ok(self.numbers(name, &[1])?[0]));
        Ok(DVec3::new(axis("x")?, axis("y")?, axis("z")?))
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|word| !word.is_empty())
}

impl<'a> Parser<'a> {
    pub(super) fn new(files: &'a mut Files, set: &[(String, String)]) -> Self {
        let parameters = set.iter().map(|(name, value)| (name.clone(), (value.clone(), false))).collect();
        Self { files, parameters, aliases: Vec::new(), open_files: Vec::new(), includes: 0, bytes: 0 }
    }

    /// What the file's `<scene>` holds; or the one plugin that an included file may be instead.
    pub(super) fn file(&mut self, path: &Path, included_at: Option<&Origin>, is_old: bool) -> Result<Vec<Entry>> {
        let blame = |error: SceneError| included_at.map_or(error.clone(), |origin| origin.error(&error));
        let source = Rc::new(Source { path: path.into(), text: self.files.text(path).map_err(blame)? });
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        self.includes += 1;
        self.bytes += source.text.len();
        if self.open_files.contains(&identity) {
            return Err(blame(SceneError::file(path, "it would include itself; remove this include")));
        }
        if self.open_files.len() > MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES || self.bytes > MAX_TEXT_BYTES {
            let limits = format!("{MAX_INCLUDE_DEPTH} deep, {MAX_INCLUDES} files or {} MB", MAX_TEXT_BYTES >> 20);
            return Err(blame(SceneError::file(path, format!("the includes go beyond {limits}"))));
        }
        let markup = without_remarks(&source)?;
        let document = roxmltree::Document::parse(&markup).map_err(|error| {
            let line_start = markup.split_inclusive('\n').take(error.pos().row as usize - 1).map(str::len).sum();
            let mut letters = markup[line_start..].char_indices().map(|(at, _)| line_start + at);
            let at = match error {
                roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode => None,
                _ => letters.nth(error.pos().col as usize - 1),
            };
            let at = at.unwrap_or(markup.trim_end().len());
            Origin::File(source.clone(), at..at + 1).error(format!("the XML is malformed or cut short: {error}"))
        })?;
        let root = document.root_element();
        let is_old = root.attribute("version").map_or(is_old, |version| version.trim().starts_with(['0', '1']));
        self.open_files.push(identity);
        let entries = match root.tag_name().name() {
            "scene" => self.entries(&source, &mut root.children(), is_old),
            _ if included_at.is_some() => self.entries(&source, &mut std::iter::once(root), is_old),
            tag => Err(self.element(&source, root)?.origin.error(format!("a Mitsuba scene is a <scene>, not <{tag}>"))),
        };
        self.open_files.pop();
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
                "path" => self.files.search.push(origin.folder().join(element.require("value")?)),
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
            let value = self.substitute(attribute.value()).map_err(|problem| origin.error(problem))?;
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
            self.bytes += value.len();
            if result.len() + value.len() > MAX_SUBSTITUTED_BYTES || self.bytes > MAX_TEXT_BYTES {
                return Err(format!("parameters make this attribute longer than {MAX_SUBSTITUTED_BYTES} bytes"));
            }
            result.extend([before, value]);
            text = &after[name.len()..];
        }
        Ok(result + text)
    }
}

/// The text with its comments and declarations blanked, as Mitsuba accepts many that XML forbids. Also bounds the
/// nesting, since the XML parser recurses.
fn without_remarks(source: &Rc<Source>) -> Result<String> {
    let mut markup = String::with_capacity(source.text.len());
    let (mut rest, mut depth) = (source.text.as_str(), 0usize);
    while let Some(start) = rest.find('<') {
        markup += &rest[..start];
        rest = &rest[start..];
        let remark =
            [("<!--", "-->"), ("<?", "?>"), ("<!DOCTYPE", ">")].into_iter().find(|ends| rest.starts_with(ends.0));
        let length = if let Some((_, end)) = remark {
            let length = rest.find(end).map_or(rest.len(), |at| at + end.len());
            markup.extend(rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            length
        } else {
            let mut quote = None;
            let closes = |byte: u8| {
                match quote {
                    None if byte == b'"' || byte == b'\'' => quote = Some(byte),
                    Some(open) if open == byte => quote = None,
                    _ => {}
                }
                quote.is_none() && byte == b'>'
            };
            let tag = &rest[..rest.bytes().position(closes).map_or(rest.len(), |at| at + 1)];
            depth =
                if tag.starts_with("</") { depth.saturating_sub(1) } else { depth + usize::from(!tag.ends_with("/>")) };
            if depth > MAX_NESTING {
                let origin = Origin::File(source.clone(), markup.len()..markup.len() + tag.len());
                return Err(origin.error(format!("elements nest over {MAX_NESTING} deep; is a closing tag missing?")));
            }
            markup += tag;
            tag.len()
        };
        rest = &rest[length..];
    }
    Ok(markup + rest)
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
