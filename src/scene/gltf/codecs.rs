//! Compressed geometry: meshopt's buffer views and Draco's meshes.

use std::collections::BTreeMap;

use draco_core::{DecoderBuffer, MeshDecoder};
use meshoptimizer_rs::{Limits, Workspace, codec};
use serde::Deserialize;

/// Above what either codec reaches on a constant attribute.
const MAX_COMPRESSION: usize = 4096;

pub(super) const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];

/// A buffer view's `EXT_meshopt_compression` or `KHR_meshopt_compression`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Meshopt {
    pub(super) buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
    byte_stride: usize,
    count: usize,
    mode: String,
    #[serde(default)]
    filter: String,
}

impl Meshopt {
    pub(super) fn decode(&self, buffer: &[u8]) -> Result<Vec<u8>, String> {
        let source = buffer.get(self.byte_offset..).and_then(|rest| rest.get(..self.byte_length));
        let source = source.ok_or("it runs past its buffer, which may be cut short")?;
        let (count, stride) = (self.count, self.byte_stride);
        if count.saturating_mul(stride) > source.len().saturating_mul(MAX_COMPRESSION) {
            return Err(format!("{} bytes cannot hold {count} elements", source.len()));
        }
        let decode = match self.mode.as_str() {
            "ATTRIBUTES" => codec::decode_vertex_buffer,
            "TRIANGLES" => codec::decode_index_buffer,
            "INDICES" => codec::decode_index_sequence,
            other => return Err(format!("it has the unknown mode {other:.40}")),
        };
        let filter = match self.filter.as_str() {
            "" | "NONE" => |_: &mut [u8], _, _, _: &mut Workspace| Ok(()),
            "OCTAHEDRAL" => codec::decode_filter_oct,
            "QUATERNION" => codec::decode_filter_quat,
            "EXPONENTIAL" => codec::decode_filter_exp,
            "COLOR" => codec::decode_filter_color,
            other => return Err(format!("it has the unknown filter {other:.40}")),
        };
        let workspace = &mut Workspace::new(Limits { max_bytes: usize::MAX, ..Limits::default() });
        let decoded = decode(count, stride, source, workspace)
            .and_then(|mut bytes| filter(&mut bytes, count, stride, workspace).map(|()| bytes));
        decoded.map_err(|cause| format!("its meshopt data is damaged: {cause}"))
    }
}

/// A primitive's `KHR_draco_mesh_compression`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Draco {
    pub(super) buffer_view: u32,
    /// The number in the compressed mesh of each attribute.
    attributes: BTreeMap<String, u32>,
}

pub(super) struct DracoMesh {
    mesh: draco_core::Mesh,
    attributes: BTreeMap<String, u32>,
}

impl Draco {
    pub(super) fn decode(self, bytes: &[u8]) -> Result<DracoMesh, String> {
        let mut mesh = draco_core::Mesh::new();
        let decoded = MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes), &mut mesh);
        decoded.map_err(|cause| format!("its Draco data is damaged: {cause}"))?;
        Ok(DracoMesh { mesh, attributes: self.attributes })
    }
}

impl DracoMesh {
    pub(super) fn indices(&self) -> Vec<u32> {
        self.mesh.faces().as_flattened().iter().map(|point| point.0).collect()
    }

    /// The stored numbers of an attribute, `components` for each vertex, if it is among the compressed ones.
    pub(super) fn attribute(&self, name: &str, components: usize) -> Option<Vec<f32>> {
        let attribute = self.mesh.attribute_by_unique_id(*self.attributes.get(name)?)?;
        Some(attribute.read_f32s(self.mesh.num_points(), components))
    }
}
