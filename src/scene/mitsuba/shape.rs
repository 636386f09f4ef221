//! `<shape>`.

use glam::{DAffine3, DMat3, DVec3};

use super::spectrum::Role;
use super::{Reader, transform, unsupported};
use crate::geometry::Shape;
use crate::scene::Emission;
use crate::scene::assets::{MeshFormat, MeshRequest, Normals};
use crate::scene::draft::Part;
use crate::scene::error::Result;
use crate::scene::files::Files;
use crate::scene::table::{ANY, Entry, Table};

const KINDS: [&str; 10] =
    ["obj", "ply", "serialized", "rectangle", "cube", "sphere", "disk", "cylinder", "shapegroup", "instance"];

pub(super) fn mesh_request(shape: &Table, attributes: &[String], files: &Files) -> Result<MeshRequest> {
    let format = match shape.kind.as_str() {
        "obj" => MeshFormat::Obj,
        "ply" => MeshFormat::Ply,
        _ => MeshFormat::Serialized { index: shape.or("shape_index", 0, |index| index.whole(0..=1 << 32))? as usize },
    };
    // Mitsuba moves a mesh first and smooths it after.
    let matrix = transform::named(shape, "to_world")?.matrix3;
    let is_stretch = !transform::is_similarity(matrix) && matrix.as_mat3().determinant().is_normal();
    let stretch = is_stretch.then(|| matrix.as_mat3().to_cols_array().map(f32::to_bits));
    Ok(MeshRequest {
        path: shape.require("filename")?.path(files)?,
        format,
        normals: if shape.flag("face_normals", false)? { Normals::Flat } else { Normals::Mitsuba { stretch } },
        flip_v: shape.flag("flip_tex_coords", format == MeshFormat::Obj)?,
        attributes: attributes.into(),
    })
}

impl<'a> Reader<'a> {
    pub(super) fn top_shape(&mut self, shape: &'a Table) -> Result<()> {
        let added = match shape.kind.as_str() {
            "shapegroup" => return Ok(()),
            "instance" => {
                let group = self.child(shape, "shape")?.filter(|group| group.kind == "shapegroup");
                let group = group.ok_or_else(|| shape.origin.error("an instance needs a <ref> to a shapegroup"))?;
                let to_world = transform::named(shape, "to_world")?;
                self.finish(shape)?;
                let key = std::ptr::from_ref(group);
                if !self.groups.contains_key(&key) {
                    let members = self.children(group, "shape")?.into_iter().map(|member| self.object(member));
                    let members = members.collect::<Result<_>>()?;
                    self.finish(group)?;
                    self.groups.insert(key, members);
                }
                self.draft.place(&self.groups[&key], to_world)
            }
            _ => {
                let object = self.object(shape)?;
                self.draft.place(&[object], DAffine3::IDENTITY)
            }
        };
        added.map_err(|problem| shape.origin.error(problem))
    }

    fn object(&mut self, plugin: &'a Table) -> Result<Part> {
        let mut to_world = transform::named(plugin, "to_world")?;
        // Whether a mirroring transform turns the shape inside out. Normals that are saved or implied survive one.
        let mut follows_winding = false;
        let shape = match plugin.kind.as_str() {
            "obj" | "ply" | "serialized" => {
                let request = mesh_request(plugin, &self.attributes, &self.assets.files)?;
                let loaded = self.assets.mesh(&request);
                let loaded =
                    loaded.map_err(|error| plugin.get("filename").map_or(error.clone(), |at| at.error(error)))?;
                follows_winding = !loaded.has_saved_normals;
                to_world *= DAffine3::from_translation(loaded.origin);
                Shape::Mesh(loaded.mesh)
            }
            "rectangle" => Shape::Rectangle,
            "disk" => Shape::Disk,
            "cube" => {
                follows_winding = plugin.flag("face_normals", false)?;
                Shape::Cube
            }
            "sphere" => {
                let radius = plugin.or("radius", 1.0, |radius| radius.number(ANY))?;
                to_world *= DAffine3::from_translation(plugin.or("center", DVec3::ZERO, Entry::vector)?);
                to_world.matrix3 *= radius;
                if !transform::is_similarity(to_world.matrix3) {
                    self.assets
                        .notice("an unevenly scaled sphere stays round, with its x radius, as in Mitsuba".into());
                    let radius = to_world.matrix3.x_axis.length() * to_world.matrix3.determinant().signum();
                    to_world.matrix3 = DMat3::IDENTITY * radius;
                }
                follows_winding = true;
                Shape::Sphere
            }
            "cylinder" => {
                let radius = plugin.or("radius", 1.0, |radius| radius.number(ANY))?;
                let start = plugin.or("p0", DVec3::ZERO, Entry::vector)?;
                let (axis, length) = (plugin.or("p1", DVec3::Z, Entry::vector)? - start).normalize_and_length();
                let matrix = transform::frame(axis) * DMat3::from_diagonal(DVec3::new(radius, radius, length));
                to_world *= DAffine3::from_mat3_translation(matrix, start);
                Shape::Cylinder
            }
            "instance" | "shapegroup" => {
                return Err(plugin.origin.error("a shapegroup cannot hold groups or instances"));
            }
            _ => return Err(unsupported(plugin, &KINDS)),
        };
        let is_inside_out = follows_winding && to_world.matrix3.determinant() < 0.0;
        let flip_normals = plugin.flag("flip_normals", false)? != is_inside_out;
        let emitter = self.child(plugin, "emitter")?;
        let material = self.material_index(self.child(plugin, "bsdf")?, emitter.is_some())?;
        let emission = emitter.map(|emitter| self.emission(emitter)).transpose()?;
        let has = |slot: usize| matches!(&shape, Shape::Mesh(mesh) if !mesh.attributes[slot].is_empty());
        if let Some(slot) = (0..self.attributes.len()).find(|&slot| self.attributes_read >> slot & 1 == 1 && !has(slot))
        {
            return Err(plugin
                .origin
                .error(format!("this shape has no attribute `{:.40}` for its texture", self.attributes[slot])));
        }
        plugin.ignore(&["silhouette_sampling_weight", "face_normals", "collapse", "load_materials", "srgb"]);
        let boundary = self.boundary(plugin)?;
        self.finish(plugin)?;
        let mut part = Part::new(shape, to_world, material);
        part.object.boundary = boundary;
        (part.object.flip_normals, part.object.emission) = (flip_normals, emission);
        Ok(part)
    }

    fn emission(&mut self, emitter: &'a Table) -> Result<Emission> {
        if emitter.kind != "area" {
            return Err(unsupported(emitter, &["area"]));
        }
        let radiance = self.texture(emitter, "radiance", 1.0, Role::Emission)?;
        let two_sided = emitter.flag("twosided", false)?;
        emitter.ignore(&["sampling_weight"]);
        self.children(emitter, "medium")?;
        self.finish(emitter).map(|()| Emission { radiance, two_sided })
    }
}
