//! Mitsuba's `.serialized` meshes, versions 3 and 4: deflated streams with a table of offsets at the end.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use glam::{Vec2, Vec3};

use super::Model;
use crate::geometry::Mesh;
use crate::scene::files::MAX_COMPRESSION;

const HAS_NORMALS: u32 = 0x1;
const HAS_UVS: u32 = 0x2;
const HAS_COLORS: u32 = 0x8;
const DOUBLE_PRECISION: u32 = 0x2000;

/// Reads mesh number `index`, and nothing else: one file often holds the hundreds of meshes of a scene.
pub(super) fn read(file: &mut (impl Read + Seek), index: usize, attributes: &[String]) -> Result<Model, String> {
    let damaged = |cause: io::Error| format!("mesh {index}: {cause}; the file is damaged or cut short");
    let length = file.seek(SeekFrom::End(0)).map_err(damaged)?;
    let mut version = version_at(file, 0)?;
    if index > 0 {
        let count = number_at(file, SeekFrom::End(-4), 4).map_err(damaged)?;
        if index as u64 >= count {
            return Err(format!("shape_index is {index}, but it holds {count} meshes, counted from 0"));
        }
        let width = if version == 3 { 4 } else { 8 };
        let entry = SeekFrom::End(-4 - (width * (count - index as u64)) as i64);
        let start = number_at(file, entry, width).map_err(damaged)?;
        version = version_at(file, start)?;
    }
    let mut inflated = BufReader::new(flate2::read::ZlibDecoder::new(file));
    let (mut mesh, colors) =
        read_mesh(&mut inflated, version == 4, length.saturating_mul(MAX_COMPRESSION)).map_err(damaged)?;
    mesh.attributes = super::color_attributes(attributes, &colors);
    Ok(Model { mesh, ..Model::default() })
}

fn version_at(file: &mut (impl Read + Seek), start: u64) -> Result<u8, String> {
    match file.seek(SeekFrom::Start(start)).and_then(|_| bytes(file)) {
        Ok([0x1c, 0x04, version @ (3 | 4), 0]) => Ok(version),
        Ok([0x1c, 0x04, version, 0]) => Err(format!("it has version {version}, and only 3 and 4 are read; export PLY")),
        _ => Err("it is not a serialized Mitsuba mesh, or it is cut short".into()),
    }
}

fn number_at(file: &mut (impl Read + Seek), place: SeekFrom, width: u64) -> io::Result<u64> {
    let mut number = [0; 8];
    file.seek(place)?;
    file.read_exact(&mut number[..width as usize]).map(|()| u64::from_le_bytes(number))
}

fn read_mesh(stream: &mut impl BufRead, has_name: bool, most_bytes: u64) -> io::Result<(Mesh, Vec<Vec3>)> {
    let flags = u32::from_le_bytes(bytes(stream)?);
    if has_name {
        stream.skip_until(0)?;
    }
    let [vertices, faces] = [u64::from_le_bytes(bytes(stream)?), u64::from_le_bytes(bytes(stream)?)];
    if vertices.saturating_add(faces).saturating_mul(12) > most_bytes {
        return Err(io::Error::other(format!("it cannot hold {vertices} vertices and {faces} triangles")));
    }
    let mut number = || match flags & DOUBLE_PRECISION {
        0 => bytes(stream).map(f32::from_le_bytes),
        _ => bytes(stream).map(|double| f64::from_le_bytes(double) as f32),
    };
    let count = |flag: u32| if flags & flag == flag { vertices } else { 0 };
    let mut vector = || Ok(Vec3::new(number()?, number()?, number()?));
    let positions = (0..vertices).map(|_| vector()).collect::<io::Result<_>>()?;
    let normals = (0..count(HAS_NORMALS)).map(|_| vector()).collect::<io::Result<_>>()?;
    let uvs = (0..count(HAS_UVS)).map(|_| Ok(Vec2::new(number()?, number()?))).collect::<io::Result<_>>()?;
    let colors = (0..count(HAS_COLORS)).map(|_| Ok(Vec3::new(number()?, number()?, number()?)));
    let colors = colors.collect::<io::Result<_>>()?;
    let mut index = || bytes(stream).map(u32::from_le_bytes);
    let triangles = (0..faces).map(|_| Ok([index()?, index()?, index()?])).collect::<io::Result<_>>()?;
    Ok((Mesh { positions, normals, uvs, triangles, ..Mesh::default() }, colors))
}

#[inline]
fn bytes<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}
