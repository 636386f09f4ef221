//! Stanford PLY, as text or in either byte order.

use std::io::{BufReader, Read};

use glam::{Vec2, Vec3};

use super::Model;
use super::ply_header::{Element, Encoding, Header, Property, Scalar};
use super::ply_values::Values;
use super::polygons::Polygons;
use crate::geometry::Mesh;

pub(super) fn read(file: &mut dyn Read, file_bytes: u64) -> Result<Model, String> {
    let mut file = BufReader::new(crate::scene::files::decoded(file));
    let Header { encoding, elements, texture } = Header::read(&mut file)?;
    let mut values = Values::new(&mut file, encoding);
    let mut model = Model { texture, ..Model::default() };
    let mut faces = Faces::default();
    for element in elements.iter().filter(|element| !element.properties.is_empty()) {
        let least = |property: &Property| match encoding {
            Encoding::Text => 1,
            _ => property.length.unwrap_or(property.scalar).bytes() as u64,
        };
        let Element { name, count, properties } = element;
        if count.saturating_mul(properties.iter().map(least).sum()) > file_bytes || *count > u64::from(u32::MAX) {
            return Err(format!("{file_bytes} bytes cannot hold `element {name} {count}`; it is damaged or cut short"));
        }
        match name.as_str() {
            "vertex" if model.mesh.positions.is_empty() => read_vertices(element, &mut values, &mut model)?,
            "face" | "tristrips" => faces.read(element, &mut values)?,
            _ => for_each_row(element, || properties.iter().try_for_each(|property| values.skip(property)))?,
        }
    }
    if faces.polygons.triangles.is_empty() && !model.mesh.positions.is_empty() {
        return Err(super::NO_FACES.into());
    }
    values.finish()?;
    faces.finish(&mut model)?;
    Ok(model)
}

fn for_each_row(element: &Element, mut read: impl FnMut() -> Result<(), String>) -> Result<(), String> {
    let Element { name, count, .. } = element;
    (1..=*count).try_for_each(|row| read().map_err(|problem| format!("{name} {row} of {count}: {problem}")))
}

fn read_vertices(element: &Element, values: &mut Values, model: &mut Model) -> Result<(), String> {
    const UNUSED: usize = 11;
    let slot = |property: &Property| match property.name.as_str() {
        _ if property.length.is_some() => UNUSED,
        "x" => 0,
        "y" => 1,
        "z" => 2,
        "nx" | "normal_x" => 3,
        "ny" | "normal_y" => 4,
        "nz" | "normal_z" => 5,
        "u" | "s" | "texture_u" | "texture_s" => 6,
        "v" | "t" | "texture_v" | "texture_t" => 7,
        "r" | "red" | "diffuse_red" => 8,
        "g" | "green" | "diffuse_green" => 9,
        "b" | "blue" | "diffuse_blue" => 10,
        _ => UNUSED,
    };
    let slots: Vec<(usize, &Property)> = element.properties.iter().map(|property| (slot(property), property)).collect();
    let find = |wanted: usize| slots.iter().find(|(slot, _)| *slot == wanted).map(|(_, property)| property.scalar);
    let [has_positions, has_normals, has_uvs, has_colors] =
        [0..3, 3..6, 6..8, 8..11].map(|mut wanted| wanted.all(|slot| find(slot).is_some()));
    if !has_positions {
        return Err("its vertices lack the property x, y or z".into());
    }
    let white = match find(8) {
        Some(Scalar::F32 | Scalar::F64) => 1.0,
        Some(Scalar::U16) => 65535.0,
        _ => 255.0,
    };
    let Model { mesh: Mesh { positions, normals, uvs, .. }, colors, .. } = model;
    positions.reserve_exact(element.count as usize);
    for_each_row(element, || {
        let mut row = [0.0; UNUSED];
        for &(slot, property) in &slots {
            match row.get_mut(slot) {
                Some(value) => *value = values.next(property.scalar)? as f32,
                None => values.skip(property)?,
            }
        }
        positions.push(Vec3::from_slice(&row));
        normals.extend(has_normals.then(|| Vec3::from_slice(&row[3..])));
        uvs.extend(has_uvs.then(|| Vec2::from_slice(&row[6..])));
        colors.extend(has_colors.then(|| Vec3::from_slice(&row[8..]) / white));
        Ok(())
    })
}

#[derive(Default)]
struct Faces {
    polygons: Polygons,
    /// Where faces carry their own uvs, as MeshLab's do, `polygons` indexes these pairs of vertex and uv.
    corners: Vec<(u32, Vec2)>,
}

impl Faces {
    fn read(&mut self, element: &Element, values: &mut Values) -> Result<(), String> {
        let list = |names: &[&str]| {
            element.properties.iter().position(|found| found.length.is_some() && names.contains(&found.name.as_str()))
        };
        let indices_at = list(&["vertex_indices", "vertex_index", "vertex_ids", "indices"]);
        let indices_at = indices_at.ok_or("its faces have no list called vertex_indices")?;
        let (uvs_at, is_strip) = (list(&["texcoord"]), element.name == "tristrips");
        let (mut polygon, mut uvs) = (Vec::new(), Vec::new());
        self.polygons.triangles.reserve_exact(element.count as usize);
        for_each_row(element, || {
            polygon.clear();
            uvs.clear();
            for (at, property) in element.properties.iter().enumerate() {
                if at == indices_at {
                    // A negative index wraps to one that is out of range; in a strip, -1 starts anew.
                    let mut is_whole = true;
                    values.each(property, |index| {
                        is_whole &= index as i64 as f64 == index;
                        polygon.push((index as i64).clamp(-1, u32::MAX.into()) as u32);
                    })?;
                    if !is_whole {
                        return Err("an index is not a whole number; the data does not match the header".into());
                    }
                } else if Some(at) == uvs_at {
                    values.each(property, |coordinate| uvs.push(coordinate as f32))?;
                } else {
                    values.skip(property)?;
                }
            }
            if uvs_at.is_some() {
                uvs.resize(2 * polygon.len(), 0.0);
                for (index, &uv) in polygon.iter_mut().zip(uvs.as_chunks().0) {
                    self.corners.push((*index, Vec2::from_array(uv)));
                    *index = self.corners.len() as u32 - 1;
                }
            }
            if is_strip {
                self.polygons.triangles.extend(polygon.split(|&index| index == u32::MAX).flat_map(super::strip));
            } else {
                self.polygons.push(&polygon);
            }
            Ok(())
        })
    }

    fn finish(self, model: &mut Model) -> Result<(), String> {
        if !self.corners.is_empty() {
            let (vertices, uvs): (Vec<u32>, _) = self.corners.into_iter().unzip();
            super::check_indices(&[[vertices.iter().copied().max().unwrap_or(0); 3]], model.mesh.positions.len())?;
            model.colors = super::pick(&model.colors, &vertices);
            model.mesh = Mesh { uvs, ..super::pick_vertices(&model.mesh, &vertices) };
        }
        model.mesh.triangles = self.polygons.triangulate(&model.mesh.positions)?;
        Ok(())
    }
}
