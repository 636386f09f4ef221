//! A bare OBJ or PLY file as a scene.

mod mtl;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use glam::{Affine3A, DAffine3, Vec3};

use super::assets::{Assets, MeshFormat, load_model};
use super::draft::Draft;
use super::error::{Result, SceneError};
use super::mesh::{self, Group, Model};
use super::{Object, color, files};
use crate::bsdf::{Bitmap, Material};
use crate::geometry::{Mesh, Shape};

pub(super) fn read(path: &Path, assets: &mut Assets) -> Result<Draft> {
    let format = if files::extension(path) == "obj" { MeshFormat::Obj } else { MeshFormat::Ply };
    let (mut model, hash) = load_model(path, format)?;
    assets.files.record(path, hash);
    if model.mesh.triangles.is_empty() {
        return Err(SceneError::file(path, mesh::NO_FACES));
    }
    mesh::flip_v(&mut model.mesh);
    mesh::wind_toward_normals(&mut model.mesh);
    let folder = files::folder_of(path);
    let (low, high) =
        model.mesh.positions.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    let library = mtl::Library::read(&model.libraries, folder, assets)?;
    let picture = model.texture.take().filter(|_| !model.mesh.uvs.is_empty());
    let picture = picture.and_then(|name| mtl::texels_or_notice(&assets.files.find(folder, &name), assets));

    let mut draft = Draft::default();
    for (Group { material: name, smooth, .. }, mut mesh, mut colors) in split(model) {
        if smooth && mesh.normals.is_empty() {
            mesh.normals = mesh::smooth_normals(&mesh, None);
        }
        let (material, emission) = match (library.material(&name, (high - low).max_element(), assets), &picture) {
            (Some(defined), _) if colors.is_empty() || defined.0.needs_uv() || defined.1.is_some() => defined,
            (_, Some(picture)) => (Material::diffuse(Bitmap::new(picture.clone())).two_sided(), None),
            _ if colors.is_empty() => (Material::diffuse(0.6).two_sided(), None),
            _ => {
                colors.iter_mut().for_each(|vertex| *vertex = color::from_srgb((*vertex).into()).into());
                let painted = mesh::paint(&mut mesh, &colors).unwrap_or_else(|| {
                    assets
                        .notice(format!("vertex colours are skipped above {} triangles", mesh::MAX_PAINTED_TRIANGLES));
                    0.6.into()
                });
                (Material::diffuse(painted).two_sided(), None)
            }
        };
        let material = draft.scene.add_material(if name.is_empty() { "default".into() } else { name }, material);
        draft.stays_dark |= emission.as_ref().is_some_and(|glow| glow.radiance.constant().is_some());
        let object = Object { emission, ..Object::new(Shape::Mesh(Arc::new(mesh)), Affine3A::IDENTITY, material) };
        draft.place(&[object], DAffine3::IDENTITY).map_err(|problem| SceneError::file(path, problem))?;
    }
    Ok(draft)
}

/// One mesh, with its colours, for each material and kind of smoothing.
fn split(Model { mesh, colors, mut groups, .. }: Model) -> Vec<(Group, Mesh, Vec<Vec3>)> {
    type Runs<'a> = (&'a Group, Vec<&'a [[u32; 3]]>);
    groups.insert(0, Group::default());
    let ends = groups.iter().skip(1).map(|group| group.first_triangle).chain([mesh.triangles.len()]);
    let mut runs: BTreeMap<(&str, bool), Runs> = BTreeMap::new();
    for (group, end) in groups.iter().zip(ends).filter(|(group, end)| group.first_triangle < *end) {
        let key = (group.material.as_str(), group.smooth && mesh.normals.is_empty());
        runs.entry(key).or_insert((group, Vec::new())).1.push(&mesh.triangles[group.first_triangle..end]);
    }
    if let (1, Some((group, _))) = (runs.len(), runs.values().next()) {
        return vec![(Group::clone(group), mesh, colors)];
    }
    // The part that last used each vertex, and its number there.
    let mut renumbered = vec![(usize::MAX, 0); mesh.positions.len()];
    let part = |(number, (group, runs)): (usize, Runs)| {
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
        (group.clone(), Mesh { triangles, ..mesh::pick_vertices(&mesh, &vertices) }, mesh::pick(&colors, &vertices))
    };
    runs.into_values().enumerate().map(part).collect()
}
