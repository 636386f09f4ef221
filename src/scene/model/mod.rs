//! A bare OBJ or PLY file as a scene.

mod mtl;
mod mtl_lines;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, Vec3};

use super::assets::{Assets, MeshFormat, MeshRequest, Normals, Request, load_model};
use super::draft::{Draft, Part};
use super::error::{Result, SceneError};
use super::files;
use super::mesh::{self, Group};
use crate::bsdf::{Bitmap, Channel, Material, Texture};
use crate::geometry::{Mesh, Shape};

pub(super) fn read(path: &Path, assets: &mut Assets) -> Result<Draft> {
    let format = if files::extension(path) == "obj" { MeshFormat::Obj } else { MeshFormat::Ply };
    let attributes = vec![mesh::SHOWN_COLOR.into()];
    let (mut model, hash) =
        load_model(&MeshRequest { path: path.into(), format, normals: Normals::AsSaved, flip_v: true, attributes })?;
    assets.files.record(path, hash);
    if model.mesh.triangles.is_empty() {
        return Err(SceneError::file(path, mesh::NO_FACES));
    }
    mesh::flip_v(&mut model.mesh);
    mesh::wind_toward_normals(&mut model.mesh);
    let folder = files::folder_of(path);
    let (low, high) =
        model.mesh.positions.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    let library = mtl::Library::read(&model.libraries, folder, assets);
    let pictures = model.textures.iter().filter(|_| !model.mesh.uvs.is_empty());
    let pictures: Vec<_> = pictures.map(|name| assets.files.find(folder, name)).collect();
    assets.preload(pictures.iter().cloned().map(Request::Texels));

    let mut draft = Draft::default();
    for (name, mesh) in split(model.mesh, &model.groups) {
        let picture = pictures.get(name.parse().unwrap_or(0)).and_then(|path| mtl::texels_or_notice(path, assets));
        let is_painted = !mesh.attributes[0].is_empty();
        let (material, emission) = match (library.material(name, (high - low).max_element(), assets), picture) {
            (Some(defined), _) if !is_painted || defined.0.needs_uv() || defined.1.is_some() => defined,
            (_, Some(picture)) => (Material::diffuse(Bitmap::new(picture)).two_sided(), None),
            _ if is_painted => (Material::diffuse(Texture::attribute(0, Channel::Rgb)).two_sided(), None),
            _ => (Material::diffuse(0.6).two_sided(), None),
        };
        let material = draft.scene.add_material(if name.is_empty() { "default" } else { name }, material);
        draft.stays_dark |= emission.as_ref().is_some_and(|glow| glow.radiance.constant().is_some());
        let mut part = Part::new(Shape::Mesh(Arc::new(mesh)), DAffine3::from_translation(model.origin), material);
        part.object.emission = emission;
        draft.place(&[part], DAffine3::IDENTITY).map_err(|problem| SceneError::file(path, problem))?;
    }
    Ok(draft)
}

/// One mesh for each material.
fn split(mesh: Mesh, groups: &[Group]) -> Vec<(&str, Mesh)> {
    let starts = [("", 0)].into_iter().chain(groups.iter().map(|group| (&*group.material, group.first_triangle)));
    let ends = groups.iter().map(|group| group.first_triangle).chain([mesh.triangles.len()]);
    let mut runs: BTreeMap<&str, Vec<&[[u32; 3]]>> = BTreeMap::new();
    for ((name, start), end) in starts.zip(ends).filter(|((_, start), end)| start < end) {
        runs.entry(name).or_default().push(&mesh.triangles[start..end]);
    }
    if let (1, Some(&name)) = (runs.len(), runs.keys().next()) {
        return vec![(name, mesh)];
    }
    // The part that last used each vertex, and its number there.
    let mut renumbered = vec![(usize::MAX, 0); mesh.positions.len()];
    let parts = runs.into_iter().enumerate().map(|(number, (name, runs))| {
        let mut vertices = Vec::new();
        let mut renumber = |old: u32| {
            let slot = &mut renumbered[old as usize];
            if slot.0 != number {
                *slot = (number, vertices.len() as u32);
                vertices.push(old);
            }
            slot.1
        };
        let triangles = runs.into_iter().flatten().map(|triangle| triangle.map(&mut renumber)).collect();
        (name, Mesh { triangles, ..mesh::pick_vertices(&mesh, &vertices) })
    });
    parts.collect()
}
