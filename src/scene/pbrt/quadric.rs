//! Spheres, disks and cylinders. Whole ones stay exact, and parts of them become meshes.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use glam::{DAffine3, DVec2, DVec3};

use crate::geometry::{Mesh, Shape};
use crate::scene::error::Result;
use crate::scene::table::{ANY, Table};

/// The steps of a full turn. The surface is then off by under 2e-5 of the radius.
const STEPS: f64 = 512.0;

/// The shape, and its place in the space of its statement. A `textured` one must have pbrt's texture coordinates.
pub(super) fn read(statement: &Table, textured: bool) -> Result<(Shape, DAffine3)> {
    let number = |key, default| statement.or(key, default, |entry| entry.number(ANY));
    let (radius, sweep) = (number("radius", 1.0)?.abs(), number("phimax", 360.0)?.clamp(0.0, 360.0).to_radians());
    let is_whole = sweep > TAU - 1e-6;
    let placed = |z: f64, height: f64| {
        DAffine3::from_translation(DVec3::Z * z) * DAffine3::from_scale(DVec3::new(radius, radius, height))
    };
    let heights = |reach: f64| {
        let (a, b) = (number("zmin", -reach)?, number("zmax", reach)?);
        Ok((a.min(b), a.max(b)))
    };
    let mesh = match statement.kind.as_str() {
        "sphere" => {
            let (low, high) = heights(radius)?;
            if is_whole && low <= -radius && high >= radius || radius == 0.0 {
                // Mirrored, since its v runs up from the bottom.
                return Ok((Shape::Sphere, placed(0.0, -radius)));
            }
            let [low, high] = [low, high].map(|z| (z / radius).clamp(-1.0, 1.0).asin());
            revolve(sweep, ((high - low) / PI * STEPS / 2.0).ceil() as u32 + 1, |v| {
                let normal = DVec2::from_angle(low + v * (high - low));
                (normal * radius, normal)
            })
        }
        "cylinder" => match heights(1.0)? {
            (low, high) if is_whole => return Ok((Shape::Cylinder, placed(low, high - low))),
            (low, high) => revolve(sweep, 1, |v| (DVec2::new(radius, low + v * (high - low)), DVec2::X)),
        },
        _disk => match (number("height", 0.0)?, number("innerradius", 0.0)?) {
            (z, 0.0) if is_whole && !textured => return Ok((Shape::Disk, placed(z, 1.0))),
            (z, inner) => revolve(sweep, if textured { 32 } else { 1 }, |v| {
                (DVec2::new(radius + v * (inner - radius), z), DVec2::Y)
            }),
        },
    };
    Ok((Shape::Mesh(Arc::new(mesh)), DAffine3::IDENTITY))
}

/// Turns a profile about z. It gives a point and a normal for each v, both as distance from the axis and height.
fn revolve(sweep: f64, rows: u32, profile: impl Fn(f64) -> (DVec2, DVec2)) -> Mesh {
    let (columns, mut mesh) = ((sweep / TAU * STEPS).ceil().max(1.0) as u32, Mesh::default());
    for row in 0..=rows {
        for column in 0..=columns {
            let uv = DVec2::new(column.into(), row.into()) / DVec2::new(columns.into(), rows.into());
            let (point, normal) = profile(uv.y);
            let turned = |flat: DVec2| (DVec2::from_angle(uv.x * sweep) * flat.x).extend(flat.y).as_vec3();
            if row < rows && column < columns {
                let (here, above) = (mesh.positions.len() as u32, mesh.positions.len() as u32 + columns + 1);
                mesh.triangles.extend([[here, here + 1, above + 1], [here, above + 1, above]]);
            }
            mesh.positions.push(turned(point));
            mesh.normals.push(turned(normal));
            mesh.uvs.push(uv.as_vec2());
        }
    }
    mesh
}
