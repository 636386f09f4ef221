//! `[objects.NAME]`.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, EulerRot};

use super::texture::Kind;
use super::{Reader, look_up};
use crate::bsdf::Material;
use crate::geometry::{Mesh, Shape};
use crate::medium::Boundary;
use crate::scene::assets::{MeshFormat, MeshRequest, Normals};
use crate::scene::boundaries;
use crate::scene::draft::Part;
use crate::scene::error::Result;
use crate::scene::files::{self, Files};
use crate::scene::table::{Entry, Table, Value};
use crate::scene::{Emission, load, mesh, survey};

/// The keys that `--set NAME.KEY` gives to an object, and not to its material.
pub(super) const OBJECT_KEYS: [&str; 22] = [
    "shape",
    "file",
    "index",
    "vertices",
    "faces",
    "normals",
    "uvs",
    "smooth",
    "flip_v",
    "material",
    "medium",
    "emission",
    "emits_both_sides",
    "flip_normals",
    "cull_back",
    "position",
    "scale",
    "rotate",
    "facing",
    "look_at",
    "matrix",
    "copies",
];

/// Scales, then rotates about x, y and z, then turns +z to `facing`, then moves. `matrix` comes first.
pub(super) fn placement(table: &Table) -> Result<DAffine3> {
    let position = table.or("position", DVec3::ZERO, Entry::vector)?;
    let scale = table.or("scale", DVec3::ONE, |scale| match &scale.value {
        Value::List(list) if list.len() == 2 => Ok(DVec2::from(scale.numbers()?).extend(1.0)),
        _ => scale.vector(),
    })?;
    let [x, y, z] =
        table.or("rotate", [0.0; 3], |angles| angles.list().and_then(|_| angles.numbers()))?.map(f64::to_radians);
    table.exclusive("facing", "look_at")?;
    let toward = |target: &Entry| {
        (target.vector()? - position).try_normalize().ok_or_else(|| target.must_be("away from `position`"))
    };
    let front = table.or("facing", table.or("look_at", DVec3::Z, toward)?, Entry::direction)?;
    let across = DVec3::Y.cross(front).normalize_or(DVec3::X);
    let turn = DMat3::from_cols(across, front.cross(across), front) * DMat3::from_euler(EulerRot::XYZEx, x, y, z);
    let first = table.or("matrix", DAffine3::IDENTITY, |matrix| match matrix.numbers::<16>()? {
        rows @ [.., 0.0, 0.0, 0.0, 1.0] => Ok(DAffine3::from_mat4(DMat4::from_cols_array(&rows).transpose())),
        _ => Err(matrix.must_be("written row by row, ending in 0, 0, 0, 1")),
    })?;
    Ok(DAffine3::from_mat3_translation(turn * DMat3::from_diagonal(scale), position) * first)
}

/// The mesh of an object that has a `file`, unless the file is to bring its own materials.
pub(super) fn mesh_request(object: &Table, files: &Files) -> Result<Option<MeshRequest>> {
    let Some(path) = object.get("file").map(|file| file.path(files)).transpose()? else { return Ok(None) };
    let is_bare = ["material", "emission", "smooth", "flip_v"].into_iter().any(|key| object.get(key).is_some());
    let format = match files::extension(&path).as_str() {
        "obj" if is_bare => MeshFormat::Obj,
        "ply" if is_bare => MeshFormat::Ply,
        "serialized" => {
            MeshFormat::Serialized { index: object.or("index", 0, |index| index.whole(0..=1 << 32))? as usize }
        }
        _ => return Ok(None),
    };
    let normals = object
        .or("smooth", Normals::AsSaved, |smooth| Ok(if smooth.flag()? { Normals::Smooth } else { Normals::Flat }))?;
    let flip_v = object.flag("flip_v", matches!(format, MeshFormat::Obj | MeshFormat::Ply))?;
    Ok(Some(MeshRequest { path, format, normals, flip_v, attributes: Vec::new() }))
}

impl<'a> Reader<'a> {
    pub(super) fn object(&mut self, entry: &'a Entry) -> Result<()> {
        let table = entry.table()?;
        let emission = table.get("emission").map(|radiance| self.texture_in(radiance, Kind::Light)).transpose()?;
        let two_sided = table.flag("emits_both_sides", false)?;
        let emission = emission.map(|radiance| Emission { radiance, two_sided });
        let material = table.get("material").map(|material| self.material_index(&entry.key, material)).transpose()?;
        let boundary = table.get("medium").map(|medium| self.medium(medium).map(Boundary::Holds)).transpose()?;
        let mut parts = match self.shape(table)? {
            Some((shape, origin)) => {
                let plain = Material::diffuse(if emission.is_some() { 0.0 } else { 0.5 }).two_sided();
                let plain = if boundary.is_some() && emission.is_none() { Material::invisible() } else { plain };
                let material = material.unwrap_or_else(|| self.draft.scene.add_material(&entry.key, plain));
                vec![Part::new(shape, DAffine3::from_translation(origin), material)]
            }
            None => self.import(table.require("file")?)?,
        };
        let flip_normals = table.flag("flip_normals", false)?;
        for Part { object: part, .. } in &mut parts {
            part.material = material.unwrap_or(part.material);
            part.emission = emission.clone().or(part.emission.take());
            part.boundary = boundary.clone().or(part.boundary.take());
            part.flip_normals ^= flip_normals;
            part.cull_back = table.flag("cull_back", part.cull_back)?;
        }
        let own = placement(table)?;
        let moved = |copy: &Entry| {
            let copy = copy.table()?;
            placement(copy).and_then(|moved| copy.finish().map(|()| moved * own))
        };
        let places = table.or("copies", vec![own], |copies| copies.list()?.iter().map(moved).collect())?;
        table.finish()?;
        for place in places {
            let first = self.draft.scene.objects.len();
            self.draft.place(&parts, place).map_err(|problem| entry.error(problem))?;
            boundaries::move_grids(&mut self.draft.scene.objects[first..], None, place.as_affine3a());
        }
        Ok(())
    }

    fn material_index(&mut self, object: &str, material: &'a Entry) -> Result<usize> {
        if let Value::Text(_) = material.value {
            return look_up(material, "material", &self.indices);
        }
        let built = self.material(material)?;
        Ok(self.draft.scene.add_material(object, built))
    }

    /// The shape, and where its origin lies. `None` for a model file.
    fn shape(&mut self, table: &Table) -> Result<Option<(Shape, DVec3)>> {
        if let Some(file) = table.get("file") {
            table.exclusive("file", "shape")?;
            let loaded = mesh_request(table, &self.assets.files)?.map(|request| self.assets.mesh(&request));
            return Ok(loaded
                .transpose()
                .map_err(|error| file.error(error))?
                .map(|loaded| (Shape::Mesh(loaded.mesh), loaded.origin)));
        }
        let shape = table.require("shape")?;
        let shape = match shape.text()? {
            "sphere" => Shape::Sphere,
            "rectangle" => Shape::Rectangle,
            "cube" => Shape::Cube,
            "disk" => Shape::Disk,
            "cylinder" => Shape::Cylinder,
            "mesh" => return written_mesh(table).map(|(mesh, origin)| Some((Shape::Mesh(Arc::new(mesh)), origin))),
            other => return Err(shape.unknown(other, ["sphere", "rectangle", "cube", "disk", "cylinder", "mesh"])),
        };
        Ok(Some((shape, DVec3::ZERO)))
    }

    /// The objects of a model, with its own materials.
    fn import(&mut self, file: &Entry) -> Result<Vec<Part>> {
        let path = file.path(&self.assets.files)?;
        if files::extension(&path) == "toml" {
            return Err(file.must_be("an .obj, .ply, .serialized, .gltf, .glb, .xml or .pbrt file"));
        }
        if !self.imports.contains_key(&path) {
            let mut model = load::read_file(&path, self.assets, &[]).map_err(|error| file.error(error))?;
            model.scene.objects.iter_mut().for_each(|object| object.material += self.draft.scene.materials.len());
            self.draft.scene.materials.append(&mut model.scene.materials);
            if !model.scene.lights.is_empty() {
                self.assets.notice(format!("only the objects of {} are used, and not its lights", path.display()));
            }
            self.imports.insert(path.clone(), model.take_parts());
        }
        Ok(self.imports[&path].clone())
    }
}

fn written_mesh(table: &Table) -> Result<(Mesh, DVec3)> {
    let vertices = table.require("vertices")?.list()?;
    let each = |key| {
        table.or(key, &[][..], |entry| {
            Some(entry.list()?)
                .filter(|list| list.len() == vertices.len())
                .ok_or_else(|| entry.must_be("as many as `vertices`"))
        })
    };
    let vectors = |list: &[Entry]| -> Result<Vec<_>> {
        list.iter().map(|item| item.list().and_then(|_| item.vector())).collect()
    };
    let uvs = each("uvs")?.iter().map(|uv| Ok(DVec2::from(uv.numbers()?).as_vec2())).collect::<Result<_>>()?;
    let (positions, origin) = survey::centred(vectors(vertices)?);
    let normals = vectors(each("normals")?)?.into_iter().map(DVec3::as_vec3).collect();
    let mut mesh = Mesh { positions, normals, uvs, ..Mesh::default() };
    let (faces, mut polygons) = (table.require("faces")?, mesh::Polygons::default());
    for face in faces.list()? {
        let corners = face.list()?.iter().map(|index| Ok(index.whole(0..=vertices.len() as i64 - 1)? as u32));
        polygons.push(&corners.collect::<Result<Vec<_>>>()?);
    }
    mesh.triangles = polygons.triangulate(&mesh.positions).map_err(|problem| faces.error(problem))?;
    mesh::check(&mut mesh).map_err(|problem| faces.error(problem))?;
    if table.flag("smooth", false)? && mesh.normals.is_empty() {
        mesh.normals = mesh::smooth_normals(&mesh, None);
    }
    Ok((mesh, origin))
}
