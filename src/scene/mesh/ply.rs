//! Stanford PLY, as text or in either byte order.

use std::io::{BufReader, Read};

use glam::{DVec3, Vec2, Vec3, Vec4};

use super::ply_attributes::Columns;
use super::ply_header::{Element, Encoding, Header, Property};
use super::ply_values::Values;
use super::polygons::Polygons;
use super::{Group, Model};
use crate::geometry::Mesh;
use crate::scene::survey;

/// A zipped file says little of its size, so its header is believed only this far.
const MAX_RESERVED: usize = 1 << 25;

pub(super) fn read(file: &mut dyn Read, file_bytes: u64, attributes: &[String]) -> Result<Model, String> {
    let mut file = BufReader::new(crate::scene::files::decoded(file));
    let Header { encoding, elements, textures } = Header::read(&mut file)?;
    let mut values = Values::new(&mut file, encoding);
    let mut model = Model { textures, ..Model::default() };
    model.mesh.attributes.resize(attributes.len(), Vec::new());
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
            "vertex" if model.mesh.positions.is_empty() => read_vertices(element, attributes, &mut values, &mut model)?,
            "face" | "tristrips" => faces.read(element, attributes, &mut values, &mut model)?,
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

fn read_vertices(element: &Element, wanted: &[String], values: &mut Values, model: &mut Model) -> Result<(), String> {
    let column = |names: &[&str]| {
        element.properties.iter().position(|found| found.length.is_none() && names.contains(&found.name.as_str()))
    };
    let triple = |x, y, z| Some([column(x)?, column(y)?, column(z)?]);
    let position = triple(&["x"], &["y"], &["z"]).ok_or("its vertices lack the property x, y or z")?;
    let normal = triple(&["nx", "normal_x"], &["ny", "normal_y"], &["nz", "normal_z"]);
    let uv = column(&["u", "s", "texture_u", "texture_s"]).zip(column(&["v", "t", "texture_v", "texture_t"]));
    let columns: Vec<_> = wanted.iter().map(|name| Columns::find(element, name)).collect();
    let Mesh { normals, uvs, attributes, .. } = &mut model.mesh;
    let (mut positions, mut row) = (Vec::new(), vec![0.0; element.properties.len()]);
    positions.reserve_exact((element.count as usize).min(MAX_RESERVED));
    for_each_row(element, || {
        for (value, property) in row.iter_mut().zip(&element.properties) {
            match property.length {
                None => *value = values.next(property.scalar)?,
                Some(_) => values.skip(property)?,
            }
        }
        positions.push(DVec3::from(position.map(|at| row[at])));
        normals.extend(normal.map(|normal| Vec3::from(normal.map(|at| row[at] as f32))));
        uvs.extend(uv.map(|(u, v)| Vec2::new(row[u] as f32, row[v] as f32)));
        for (attribute, columns) in attributes.iter_mut().zip(&columns) {
            attribute.extend(columns.as_ref().map(|columns| columns.value(&row)));
        }
        Ok(())
    })?;
    (model.mesh.positions, model.origin) = survey::centred(positions);
    Ok(())
}

#[derive(Default)]
struct Faces {
    polygons: Polygons,
    /// Where faces carry their own uvs or attributes, `polygons` indexes their corners. These are the corners' vertices.
    corners: Vec<u32>,
    uvs: Vec<Vec2>,
    attributes: Vec<Vec<Vec4>>,
}

impl Faces {
    fn read(
        &mut self,
        element: &Element,
        wanted: &[String],
        values: &mut Values,
        model: &mut Model,
    ) -> Result<(), String> {
        let column = |names: &[&str], is_list: bool| {
            let is_it = |found: &Property| found.length.is_some() == is_list && names.contains(&found.name.as_str());
            element.properties.iter().position(is_it)
        };
        let indices_at = column(&["vertex_indices", "vertex_index", "vertex_ids", "indices"], true);
        let indices_at = indices_at.ok_or("its faces have no list called vertex_indices")?;
        let (uvs_at, picture_at) = (column(&["texcoord"], true), column(&["texnumber"], false));
        let own = |(name, of_vertices): (&String, &Vec<Vec4>)| {
            Columns::find(element, name).filter(|_| of_vertices.is_empty())
        };
        let columns: Vec<_> = wanted.iter().zip(&model.mesh.attributes).map(own).collect();
        let is_strip = element.name == "tristrips";
        let has_corners = !is_strip && (uvs_at.is_some() || columns.iter().any(Option::is_some));
        let (mut polygon, mut uvs, mut row, mut picture) =
            (Vec::new(), Vec::new(), vec![0.0; element.properties.len()], 0.0);
        self.attributes.resize(wanted.len(), Vec::new());
        self.polygons.triangles.reserve_exact((element.count as usize).min(MAX_RESERVED));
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
                    values.each(property, |value| row[at] = value)?;
                }
            }
            if let Some(at) = picture_at.filter(|&at| row[at] != picture) {
                picture = row[at];
                model
                    .groups
                    .push(Group { first_triangle: self.polygons.triangles.len(), material: picture.to_string() });
            }
            if has_corners {
                self.add_corners(&mut polygon, uvs_at.map(|_| &mut uvs), &columns, &row);
            }
            if is_strip {
                self.polygons.triangles.extend(polygon.split(|&index| index == u32::MAX).flat_map(super::strip));
            } else {
                self.polygons.push(&polygon);
            }
            Ok(())
        })
    }

    /// Gives a face corners of its own, and renumbers it.
    fn add_corners(
        &mut self,
        polygon: &mut [u32],
        uvs: Option<&mut Vec<f32>>,
        columns: &[Option<Columns>],
        row: &[f64],
    ) {
        if let Some(uvs) = uvs {
            uvs.resize(2 * polygon.len(), 0.0);
            self.uvs.extend(uvs.as_chunks().0.iter().copied().map(Vec2::from_array));
        }
        for (attribute, columns) in self.attributes.iter_mut().zip(columns) {
            attribute.extend(columns.iter().flat_map(|columns| std::iter::repeat_n(columns.value(row), polygon.len())));
        }
        for index in polygon {
            self.corners.push(*index);
            *index = self.corners.len() as u32 - 1;
        }
    }

    fn finish(self, Model { mesh, .. }: &mut Model) -> Result<(), String> {
        if let Some(&last) = self.corners.iter().max() {
            super::check_indices(&[[last; 3]], mesh.positions.len())?;
            *mesh = super::pick_vertices(mesh, &self.corners);
            if self.uvs.len() == self.corners.len() {
                mesh.uvs = self.uvs;
            }
            let own = mesh.attributes.iter_mut().zip(self.attributes);
            own.filter(|(_, own)| own.len() == self.corners.len()).for_each(|(attribute, own)| *attribute = own);
        }
        mesh.triangles = self.polygons.triangulate(&mesh.positions)?;
        Ok(())
    }
}
