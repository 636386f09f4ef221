//! Readers of mesh files, and the repairs that every mesh gets. Errors say what is wrong; callers name the file.

mod normals;
mod obj;
mod obj_lines;
mod ply;
mod ply_attributes;
mod ply_header;
mod ply_values;
mod polygons;
mod serialized;
mod subdivision;
mod words;

use std::io::Read;
use std::path::Path;

use glam::{DVec3, Vec2, Vec3, Vec4};
pub(super) use normals::{smooth_normals, wind_toward_normals};
pub(super) use obj::Smoothing;
pub(super) use polygons::Polygons;
pub(super) use subdivision::loop_subdivision;

use super::{SceneError, color, files};
use crate::geometry::Mesh;

/// Asks for the colours of the vertices or else of the faces, as a model shows them: sRGB, whatever their type.
pub(super) const SHOWN_COLOR: &str = "color";
pub(super) const NO_FACES: &str = "it has no faces; it may be a point cloud, cut short, or in another format";

/// What a mesh file holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Model {
    pub(super) mesh: Mesh,
    /// The point of the file's space that the positions are measured from.
    pub(super) origin: DVec3,
    /// Where an OBJ changes its material, or a PLY its picture, in order.
    pub(super) groups: Vec<Group>,
    /// An OBJ's `mtllib` lines.
    pub(super) libraries: Vec<String>,
    /// The pictures that a PLY names. Its groups give their numbers.
    pub(super) textures: Vec<String>,
}

/// The material of the triangles from `first_triangle` up to the next group's.
#[derive(Clone, Debug, Default)]
pub(super) struct Group {
    pub(super) first_triangle: usize,
    pub(super) material: String,
}

pub(super) fn read_obj(file: &mut dyn Read, smoothing: Smoothing, attributes: &[String]) -> Result<Model, String> {
    obj::read(file, smoothing, attributes)
}

pub(super) fn read_ply(file: &mut dyn Read, file_bytes: u64, attributes: &[String]) -> Result<Model, String> {
    ply::read(file, file_bytes, attributes).and_then(Model::checked)
}

/// Reads one of the file's meshes, and gives the hash of that one's bytes.
pub(super) fn read_serialized(path: &Path, index: usize, attributes: &[String]) -> Result<(Model, u64), SceneError> {
    let read = serialized::read(&mut files::open(path)?.0, index, attributes).and_then(Model::checked);
    let model = read.map_err(|problem| SceneError::file(path, problem))?;
    let hash = content_hash(&model.mesh);
    Ok((model, hash))
}

fn content_hash(mesh: &Mesh) -> u64 {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    let vectors = mesh.positions.iter().chain(&mesh.normals).flat_map(Vec3::to_array);
    let attributes = mesh.attributes.iter().flatten().flat_map(Vec4::to_array);
    let numbers = vectors.chain(mesh.uvs.iter().flat_map(Vec2::to_array)).chain(attributes);
    hash.update(bytemuck::cast_slice(&numbers.collect::<Vec<f32>>()));
    hash.update(bytemuck::cast_slice(mesh.triangles.as_flattened()));
    hash.digest()
}

/// The attributes that were asked for, of a file that has no more than vertex colours.
fn color_attributes(wanted: &[String], colors: &[Vec3]) -> Vec<Vec<Vec4>> {
    let attribute = |name: &String| match name.as_str() {
        SHOWN_COLOR => colors
            .iter()
            .map(|&color| Vec3::from(color::from_srgb(color.clamp(Vec3::ZERO, Vec3::ONE).into())).extend(1.0))
            .collect(),
        "vertex_color" => colors.iter().map(|color| color.extend(1.0)).collect(),
        _ => Vec::new(),
    };
    wanted.iter().map(attribute).collect()
}

/// Turns v from running up the picture to running down it.
pub(super) fn flip_v(mesh: &mut Mesh) {
    mesh.uvs.iter_mut().for_each(|uv| uv.y = 1.0 - uv.y);
}

impl Model {
    fn checked(mut self) -> Result<Self, String> {
        check(&mut self.mesh)?;
        Ok(self)
    }
}

/// Refuses faces whose corners are missing or not finite, and mends the other attributes.
pub(super) fn check(mesh: &mut Mesh) -> Result<(), String> {
    check_indices(&mesh.triangles, mesh.positions.len())?;
    if !mesh.positions.iter().all(|position| position.is_finite()) {
        let used = mesh.triangles.as_flattened().iter().map(|&index| mesh.positions[index as usize]);
        if let Some((corner, position)) = used.enumerate().find(|(_, position)| !position.is_finite()) {
            return Err(format!("triangle {} has a vertex at {position}, which is not finite", corner / 3 + 1));
        }
        mesh.positions.iter_mut().filter(|unused| !unused.is_finite()).for_each(|unused| *unused = Vec3::ZERO);
    }
    mesh.uvs.iter_mut().filter(|uv| !uv.is_finite()).for_each(|uv| *uv = Vec2::ZERO);
    mesh.attributes.iter_mut().flatten().filter(|value| !value.is_finite()).for_each(|value| *value = Vec4::ZERO);
    if !mesh.tangents.iter().all(|tangent| tangent.is_finite()) {
        mesh.tangents = Vec::new();
    }
    normals::repair_normals(mesh);
    Ok(())
}

fn check_indices(triangles: &[[u32; 3]], vertices: usize) -> Result<(), String> {
    match triangles.as_flattened().iter().copied().max() {
        Some(index) if index as usize >= vertices => {
            let index = if index == u32::MAX { "a negative index".into() } else { format!("vertex {index}") };
            Err(format!("a face uses {index}, but there are {vertices} vertices, counted from 0"))
        }
        _ => Ok(()),
    }
}

/// The triangles of a strip, all wound like its first.
pub(super) fn strip(indices: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    indices.windows(3).enumerate().map(|(number, three)| [three[number % 2], three[1 - number % 2], three[2]])
}

/// The chosen entries of an attribute, which may be absent.
pub(super) fn pick<T: Copy>(attribute: &[T], vertices: &[u32]) -> Vec<T> {
    if attribute.is_empty() { Vec::new() } else { vertices.iter().map(|&index| attribute[index as usize]).collect() }
}

/// A mesh of the chosen vertices, with no faces yet.
pub(super) fn pick_vertices(mesh: &Mesh, vertices: &[u32]) -> Mesh {
    Mesh {
        positions: pick(&mesh.positions, vertices),
        normals: pick(&mesh.normals, vertices),
        uvs: pick(&mesh.uvs, vertices),
        tangents: pick(&mesh.tangents, vertices),
        attributes: mesh.attributes.iter().map(|values| pick(values, vertices)).collect(),
        triangles: Vec::new(),
        front_by_winding: mesh.front_by_winding,
    }
}
