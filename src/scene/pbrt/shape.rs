//! `Shape`.

use std::sync::Arc;

use glam::{DAffine3, DVec2, DVec3, Vec2, Vec3};

use super::material::masked;
use super::syntax::rows;
use super::{Reader, quadric, unsupported};
use crate::bsdf::{Material, Rgb};
use crate::geometry::{Mesh, Shape};
use crate::scene::assets::{MeshFormat, MeshRequest, Normals};
use crate::scene::draft::Part;
use crate::scene::error::Result;
use crate::scene::table::Table;
use crate::scene::{mesh, studio, survey};

const KINDS: [&str; 7] = ["trianglemesh", "plymesh", "bilinearmesh", "loopsubdiv", "sphere", "disk", "cylinder"];

impl<'a> Reader<'a> {
    pub(super) fn mesh_request(&self, statement: &Table) -> Result<MeshRequest> {
        let path = self.path(statement.require("filename")?)?;
        Ok(MeshRequest {
            path,
            format: MeshFormat::Ply,
            normals: Normals::AsSaved,
            flip_v: false,
            attributes: Vec::new(),
        })
    }

    pub(super) fn shape(&mut self, statement: &'a Table) -> Result<()> {
        let mut material = self.material_index()?;
        let opacity = self.scalar(statement, "alpha", 1.0)?;
        if opacity.constant() != Some(Rgb::ONE) {
            let solid = self.draft.scene.materials[material].clone();
            material = self.draft.scene.add_material(solid.name, masked(solid.material, opacity));
        }
        let current = &self.draft.scene.materials[material];
        if self.state.emitter.is_some()
            && matches!(&current.material, Material::Mask { opacity, .. } if opacity.is(0.0))
        {
            // Holes give no light, but in pbrt a lamp that is all hole does.
            let clear = Material::ThinDielectric { eta: 1.0, reflectance: 0.0.into(), transmittance: 1.0.into() };
            material = self.draft.scene.add_material(current.name.clone(), clear);
            if statement.get("alpha").is_some() {
                self.approximate("a lamp with an `alpha` of 0 is clear, but its glow can be seen".into());
            }
        }
        let is_textured = |reader: &Self| {
            let has_picture = reader.state.emitter.is_some_and(|light| light.get("filename").is_some());
            has_picture || reader.draft.scene.materials[material].material.needs_uv()
        };
        let (shape, own) = match statement.kind.as_str() {
            "sphere" | "cylinder" => quadric::read(statement, false)?,
            "disk" => quadric::read(statement, is_textured(self))?,
            "plymesh" => {
                let loaded =
                    self.assets.mesh(&self.mesh_request(statement)?).map_err(|error| statement.origin.error(error))?;
                (Shape::Mesh(loaded.mesh), DAffine3::from_translation(loaded.origin))
            }
            "trianglemesh" | "bilinearmesh" | "loopsubdiv" => {
                let (mut mesh, origin) = written_mesh(statement)?;
                if mesh.uvs.is_empty() && is_textured(self) {
                    mesh = with_default_uvs(&mesh);
                }
                (Shape::Mesh(Arc::new(mesh)), DAffine3::from_translation(origin))
            }
            other => return Err(unsupported(statement, other, &KINDS)),
        };
        let mut part = Part::new(shape, self.state.to_world * own, material);
        part.object.emission = self.emission(|| studio::area(&part.object))?;
        part.object.boundary = self.boundary()?;
        part.object.flip_normals = self.state.is_reversed;
        statement.ignore(&["faceIndices", "S", "scheme", "discarddegenerateUVs"]);
        self.finish(statement);
        match self.open_group.and_then(|name| self.names.groups.get_mut(name)) {
            Some(group) => group.push(part),
            None => self.draft.place(&[part], DAffine3::IDENTITY).map_err(|problem| statement.origin.error(problem))?,
        }
        Ok(())
    }
}

fn written_mesh(statement: &Table) -> Result<(Mesh, DVec3)> {
    let (positions, origin) =
        survey::centred(rows(statement.require("P")?)?.iter().copied().map(DVec3::from).collect());
    fn each<const N: usize, T>(
        statement: &Table,
        key: &'static str,
        count: usize,
        convert: fn([f64; N]) -> T,
    ) -> Result<Vec<T>> {
        statement.or(key, Vec::new(), |entry| match rows(entry)? {
            rows if rows.len() >= count => Ok(rows[..count].iter().copied().map(convert).collect()),
            _ => Err(entry.must_be(&format!("{N} numbers for each point of `P`"))),
        })
    }
    let uv_key = if statement.get("st").is_some() { "st" } else { "uv" };
    let mut mesh = Mesh {
        normals: each(statement, "N", positions.len(), |normal| DVec3::from(normal).as_vec3())?,
        uvs: each(statement, uv_key, positions.len(), |uv| DVec2::from(uv).as_vec2())?,
        positions,
        ..Mesh::default()
    };
    let (count, corners) = (mesh.positions.len(), if statement.kind == "bilinearmesh" { 4 } else { 3 });
    let indices: Vec<u32> = match statement.get("indices") {
        None if count == corners => (0..corners as u32).collect(),
        _ => {
            let entry = statement.require("indices")?;
            let numbers = rows::<1>(entry)?.as_flattened();
            if numbers.len() % corners != 0
                || numbers.iter().any(|&at| f64::from(at as u32) != at || at >= count as f64)
            {
                return Err(entry.must_be(&format!("{corners} for each face, from 0 and under {count}")));
            }
            numbers.iter().map(|&index| index as u32).collect()
        }
    };
    if corners == 4 {
        mesh = bilinear_patches(&mesh, indices.as_chunks().0);
    } else {
        mesh.triangles = indices.as_chunks().0.to_vec();
    }
    mesh::check(&mut mesh).map_err(|problem| statement.origin.error(problem))?;
    if statement.kind == "loopsubdiv" {
        let levels =
            statement.or("levels", statement.or("nlevels", 3, |at| at.whole(0..=16))?, |at| at.whole(0..=16))?;
        mesh = mesh::loop_subdivision(mesh, levels as u32).map_err(|problem| statement.origin.error(problem))?;
    }
    Ok((mesh, origin))
}

/// A patch's corners are in the order 00, 10, 01, 11. One that is no parallelogram is cut finer.
fn bilinear_patches(source: &Mesh, patches: &[[u32; 4]]) -> Mesh {
    fn blend<T: Copy + std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>>(
        corners: &[T],
        uv: Vec2,
    ) -> Option<T> {
        let weights = [(1.0 - uv.x) * (1.0 - uv.y), uv.x * (1.0 - uv.y), (1.0 - uv.x) * uv.y, uv.x * uv.y];
        corners.iter().zip(weights).map(|(&corner, weight)| corner * weight).reduce(T::add)
    }
    let mut mesh = Mesh::default();
    for patch in patches {
        let Mesh { positions, normals, uvs, .. } = mesh::pick_vertices(source, patch);
        let twist: Vec3 = positions[0] - positions[1] - positions[2] + positions[3];
        // The surface then strays by under a thousandth of the diagonal.
        let steps = ((250.0 * twist.length() / positions[0].distance(positions[3])).sqrt().ceil() as u32).clamp(1, 16);
        for (row, column) in (0..=steps).flat_map(|row| (0..=steps).map(move |column| (row, column))) {
            let (uv, here) = (Vec2::new(column as f32, row as f32) / steps as f32, mesh.positions.len() as u32);
            if row < steps && column < steps {
                mesh.triangles.extend([[here, here + 1, here + steps + 2], [here, here + steps + 2, here + steps + 1]]);
            }
            mesh.positions.extend(blend(&positions, uv));
            mesh.normals.extend(blend(&normals, uv));
            mesh.uvs.push(blend(&uvs, uv).unwrap_or(uv));
        }
    }
    mesh
}

/// pbrt gives every triangle the lower right half of a picture.
fn with_default_uvs(mesh: &Mesh) -> Mesh {
    Mesh {
        uvs: [Vec2::ZERO, Vec2::X, Vec2::ONE].repeat(mesh.triangles.len()),
        triangles: (0..mesh.triangles.len() as u32).map(|face| [0, 1, 2].map(|corner| 3 * face + corner)).collect(),
        ..mesh::pick_vertices(mesh, mesh.triangles.as_flattened())
    }
}
