//! pbrt's scenes, in the formats of versions 4 and 3.

mod camera;
mod color;
mod light;
mod material;
mod material_v3;
mod medium;
mod quadric;
mod shape;
mod sky;
mod syntax;
mod texture;
mod transform;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DAffine3;

use super::assets::{Assets, Request};
use super::draft::{Draft, Part};
use super::error::{Result, SceneError, suggest};
use super::files;
use super::table::{self, Entry, Table, Value};
use crate::bsdf::Texture;
use crate::medium::Medium;

pub(super) fn read(path: &Path, assets: &mut Assets) -> Result<Draft> {
    let entries = syntax::parse(path, &mut assets.files)?;
    table::hash(&entries, &["pixelsamples"], true, &mut assets.files.content);
    let statements: Vec<&Table> = entries.iter().filter_map(|entry| entry.table().ok()).collect();
    let is_v3 =
        |statement: &&Table| statement.tag == "WorldEnd" || statement.tag == "Film" && statement.kind == "image";
    if !statements.iter().any(|statement| statement.tag == "WorldBegin") {
        return Err(SceneError::file(path, "it has no `WorldBegin`; it may be a part that another scene includes"));
    }
    let mut reader = Reader {
        assets,
        folder: files::folder_of(path),
        is_v3: statements.iter().any(is_v3),
        ignores_media: false,
        camera_interface: None,
        draft: Draft { stays_dark: true, ..Draft::default() },
        state: State::default(),
        saved: Vec::new(),
        gain: 1.0,
        names: Names::default(),
        materials: HashMap::new(),
        open_group: None,
        instances: Vec::new(),
    };
    reader.preload(&statements);
    reader.options(&statements)?;
    statements.iter().try_for_each(|statement| reader.statement(statement))?;
    reader.place_instances()?;
    // Version 3 makes its camera last.
    let interface = if reader.is_v3 { reader.state.interface } else { reader.camera_interface };
    let [_, outside] = reader.sides(interface)?;
    reader.draft.scene.medium = outside;
    Ok(reader.draft)
}

/// What `AttributeBegin` saves.
#[derive(Clone, Default)]
struct State<'a> {
    to_world: DAffine3,
    /// Whether transforms are for the end of the shutter's time alone, which is not shown.
    is_end_time: bool,
    is_reversed: bool,
    material: Option<&'a Table>,
    emitter: Option<&'a Table>,
    interface: Option<&'a Table>,
}

#[derive(Default)]
struct Names<'a> {
    spaces: HashMap<&'a str, DAffine3>,
    /// Numbers and colours have names of their own, but an RGB renderer can use either for the other.
    textures: HashMap<(&'a str, bool), Texture>,
    materials: HashMap<&'a str, &'a Table>,
    groups: HashMap<&'a str, Vec<Part>>,
    media: HashMap<&'a str, Arc<Medium>>,
}

struct Reader<'a> {
    assets: &'a mut Assets,
    folder: &'a Path,
    is_v3: bool,
    /// Whether the integrator sees only surfaces.
    ignores_media: bool,
    /// The `MediumInterface` in force at the `Camera`.
    camera_interface: Option<&'a Table>,
    draft: Draft,
    state: State<'a>,
    saved: Vec<State<'a>>,
    /// The factor that the film puts on all light.
    gain: f32,
    names: Names<'a>,
    /// The index of the material made from each statement, or from none.
    materials: HashMap<Option<*const Table>, usize>,
    open_group: Option<&'a str>,
    /// They may come before their groups.
    instances: Vec<(&'a Table, DAffine3)>,
}

impl<'a> Reader<'a> {
    fn preload(&mut self, statements: &[&'a Table]) {
        let request = |statement: &&Table| match (statement.tag.as_str(), statement.kind.as_str()) {
            ("Shape", "plymesh") => self.mesh_request(statement).ok().map(Request::Mesh),
            ("Texture", "imagemap") => self.path(statement.get("filename")?).ok().map(Request::Texels),
            ("LightSource", "infinite") => {
                self.path(statement.get("filename").or(statement.get("mapname"))?).ok().map(Request::Map)
            }
            _ => None,
        };
        let requests: Vec<Request> = statements.iter().filter_map(request).collect();
        self.assets.preload(requests);
        // pbrt 4 lets a shape use a material that is defined further on.
        let named = statements.iter().rev().filter(|statement| statement.tag == "MakeNamedMaterial");
        self.names.materials = named.map(|&material| (material.kind.as_str(), material)).collect();
    }

    fn statement(&mut self, statement: &'a Table) -> Result<()> {
        let name = statement.kind.as_str();
        match statement.tag.as_str() {
            "AttributeBegin" | "TransformBegin" => self.saved.push(self.state.clone()),
            "ObjectBegin" => {
                self.saved.push(self.state.clone());
                if self.open_group.replace(name).is_some() {
                    return Err(statement.origin.error("an object cannot begin inside another; add `ObjectEnd`"));
                }
                self.names.groups.insert(name, Vec::new());
            }
            end @ ("AttributeEnd" | "TransformEnd" | "ObjectEnd") => {
                let saved =
                    self.saved.pop().ok_or_else(|| statement.origin.error("nothing has begun that this could end"))?;
                self.open_group = self.open_group.filter(|_| end != "ObjectEnd");
                if end == "TransformEnd" { self.state.to_world = saved.to_world } else { self.state = saved }
            }
            "ObjectInstance" if self.open_group.is_some() => {
                return Err(statement.origin.error("an object cannot hold instances"));
            }
            "ObjectInstance" => self.instances.push((statement, self.state.to_world)),
            "Camera" => self.place_camera(statement)?,
            "WorldBegin" => {
                self.state = State { interface: self.state.interface, ..State::default() };
                self.names.spaces.insert("world", DAffine3::IDENTITY);
            }
            "ReverseOrientation" => self.state.is_reversed ^= true,
            "Attribute" => self.approximate(format!("the defaults of `Attribute \"{name:.20}\"` are left out")),
            "Texture" => self.define_texture(statement)?,
            "Material" => self.state.material = Some(statement),
            "MakeNamedMaterial" => drop(self.names.materials.insert(name, statement)),
            "NamedMaterial" => self.state.material = Some(self.named_material(name, statement)?),
            "AreaLightSource" => self.state.emitter = Some(statement),
            "LightSource" => self.light(statement)?,
            "Shape" => self.shape(statement)?,
            "MakeNamedMedium" => self.define_medium(statement)?,
            "MediumInterface" => self.state.interface = Some(statement),
            "ColorSpace" if name != "srgb" => self.approximate(format!("colours in {name:.20} are read as sRGB")),
            "ColorSpace" | "Film" | "Integrator" | "PixelFilter" | "Sampler" => {}
            "Accelerator" | "Option" | "TransformTimes" | "WorldEnd" => {}
            _ => self.transform(statement)?,
        }
        Ok(())
    }

    fn place_instances(&mut self) -> Result<()> {
        for (instance, to_world) in &self.instances {
            let parts = look_up(&self.names.groups, &instance.kind, "object", instance)?;
            self.draft.place(parts, *to_world).map_err(|problem| instance.origin.error(problem))?;
        }
        Ok(())
    }

    fn named_material(&self, name: &str, statement: &Table) -> Result<&'a Table> {
        look_up(&self.names.materials, name, "material", statement).copied()
    }

    fn path(&self, entry: &Entry) -> Result<PathBuf> {
        Ok(syntax::find(&self.assets.files, self.folder, &entry.origin, entry.text()?))
    }

    /// Tells the user where the picture will differ from pbrt's.
    fn approximate(&mut self, how: String) {
        self.assets.notice(format!("pbrt: {how}"));
    }

    /// Names the parameters that nothing has read.
    fn finish(&mut self, statement: &Table) {
        for entry in statement.unread().filter(|entry| !entry.key.is_empty()) {
            let kind = statement.get("type").and_then(Entry::as_text).unwrap_or(&statement.kind);
            self.approximate(format!("`{:.40}` of the {} `{kind:.40}` is not used", entry.key, statement.tag));
        }
    }
}

fn look_up<'m, T>(known: &'m HashMap<&str, T>, name: &str, what: &str, statement: &Table) -> Result<&'m T> {
    let unknown = || format!("no {what} is called `{name:.60}`; {}", suggest(name, known.keys().copied()));
    known.get(name).ok_or_else(|| statement.origin.error(unknown()))
}

fn unsupported(statement: &Table, kind: &str, known: &[&str]) -> SceneError {
    let remedy = suggest(kind, known.iter().copied());
    statement.origin.error(format!("the {} `{kind:.60}` is not supported; {remedy}", statement.tag))
}

/// Whether a parameter is a spectrum, and no RGB colour or texture.
fn is_spectrum(entry: &Entry) -> bool {
    matches!(&entry.value, Value::Table(spectrum) if spectrum.kind != "xyz")
}
