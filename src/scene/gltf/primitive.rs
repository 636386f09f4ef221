//! A primitive as a mesh, in the pose that the file rests in.

use glam::{DMat4, DVec2, DVec3, DVec4, Mat4, Vec4};
use gltf::json::Index;
use serde_json::Value;

use super::codecs::{Draco, DracoMesh};
use super::data::{Data, item};
use super::json::extension;
use super::strokes;
use crate::geometry::Mesh;
use crate::scene::mesh;

const TRIANGLES: u64 = 4;
const STRIP: u64 = 5;
const FAN: u64 = 6;

/// How a node deforms its mesh.
pub(super) struct Pose<'a> {
    pub(super) morph_weights: &'a [f32],
    /// From the bind pose to the world, for each joint. Empty without a skin.
    pub(super) joints: Vec<Mat4>,
}

/// The attributes of a primitive's vertices.
struct Vertices<'a> {
    data: &'a Data<'a>,
    primitive: &'a Value,
    draco: Option<DracoMesh>,
    morph_weights: &'a [f32],
}

fn index<T>(value: &Value) -> Option<Index<T>> {
    value.as_u64().map(|index| Index::new(index.min(u32::MAX.into()) as u32))
}

impl Vertices<'_> {
    /// An attribute, moved by the morph targets. Empty if the primitive lacks it.
    fn read<const N: usize, T>(
        &self,
        name: &str,
        count: Option<usize>,
        convert: fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String>
    where
        T: Clone + std::ops::AddAssign + std::ops::Mul<f32, Output = T>,
    {
        let Some(accessor) = index(&self.primitive["attributes"][name]) else { return Ok(Vec::new()) };
        let mut values = self.data.read_from(accessor, self.draco.as_ref().map(|mesh| (mesh, name)), convert)?;
        if let Some(count) = count.filter(|&count| count != values.len()) {
            return Err(format!("accessor {accessor} has {} elements for {count} vertices", values.len()));
        }
        let targets = self.primitive["targets"].as_array().into_iter().flatten().zip(self.morph_weights);
        for (target, &weight) in targets.filter(|(_, weight)| **weight != 0.0) {
            let Some(accessor) = index(&target[name]) else { continue };
            // A tangent's sign and a colour's alpha stay, where the offsets have three components.
            let is_short = self.data.json["accessors"][accessor.value()]["type"] == "VEC3";
            let offset = |offset: [f64; N]| {
                convert(std::array::from_fn(|at| if is_short && at == 3 { 0.0 } else { offset[at] }))
            };
            let offsets = self.data.read(accessor, offset)?;
            if offsets.len() != values.len() {
                return Err(format!(
                    "accessor {accessor} has {} elements for {} vertices",
                    offsets.len(),
                    values.len()
                ));
            }
            values.iter_mut().zip(offsets).for_each(|(value, offset)| *value += offset * weight);
        }
        Ok(values)
    }
}

/// The first of `uv_sets` becomes the mesh's own, and the others its attributes after the colour.
pub(super) fn read(data: &Data, primitive: &Value, uv_sets: &[u32], pose: &Pose) -> Result<Mesh, String> {
    let draco = extension::<Draco>(primitive, "KHR_draco_mesh_compression")?;
    let draco = draco.map(|draco| data.view(Index::new(draco.buffer_view)).and_then(|(bytes, _)| draco.decode(bytes)));
    let vertices = Vertices { data, primitive, draco: draco.transpose()?, morph_weights: pose.morph_weights };
    let vector = |xyz| DVec3::from_array(xyz).as_vec3();
    let four = |xyzw| DVec4::from_array(xyzw).as_vec4();
    let positions = vertices.read("POSITION", None, vector)?;
    if positions.is_empty() {
        return Ok(Mesh::default());
    }
    let count = Some(positions.len());
    let uvs = |set: &u32| vertices.read(&format!("TEXCOORD_{set}"), count, |uv| DVec2::from_array(uv).as_vec2());
    let normals = vertices.read("NORMAL", count, vector)?;
    let mut mesh = Mesh {
        tangents: if normals.is_empty() { Vec::new() } else { vertices.read("TANGENT", count, four)? },
        uvs: uvs(uv_sets.first().unwrap_or(&0))?,
        attributes: vec![vertices.read("COLOR_0", count, four)?],
        positions,
        normals,
        triangles: Vec::new(),
        front_by_winding: true,
    };
    mesh.attributes[0].iter_mut().for_each(|color| *color = color.clamp(Vec4::ZERO, Vec4::ONE));
    for set in uv_sets.iter().skip(1) {
        mesh.attributes.push(uvs(set)?.into_iter().map(|uv| uv.extend(0.0).extend(0.0)).collect());
    }
    if !pose.joints.is_empty() {
        let mut blends = vec![Mat4::ZERO; mesh.positions.len()];
        for set in (0..).take_while(|set| !primitive["attributes"][format!("JOINTS_{set}")].is_null()) {
            let joints = vertices.read(&format!("JOINTS_{set}"), count, four)?;
            let weights = vertices.read(&format!("WEIGHTS_{set}"), count, four)?;
            for (blend, (joints, weights)) in blends.iter_mut().zip(joints.into_iter().zip(weights)) {
                for (joint, weight) in
                    joints.to_array().into_iter().zip(weights.to_array()).filter(|pair| pair.1 != 0.0)
                {
                    *blend += *item(&pose.joints, joint as usize, "joint")? * weight;
                }
            }
        }
        skin(&mut mesh, &blends);
    }
    let indices = match (&vertices.draco, index(&primitive["indices"])) {
        (Some(draco), _) => draco.indices(),
        (None, Some(accessor)) => data.read(accessor, |[index]| index as u32)?,
        (None, None) => (0..mesh.positions.len() as u32).collect(),
    };
    match primitive["mode"].as_u64().filter(|_| vertices.draco.is_none()).unwrap_or(TRIANGLES) {
        TRIANGLES => mesh.triangles = indices.as_chunks().0.to_vec(),
        STRIP => mesh.triangles = mesh::strip(&indices).collect(),
        FAN => mesh.triangles = indices.windows(2).skip(1).map(|edge| [indices[0], edge[0], edge[1]]).collect(),
        mode => mesh = strokes::thicken(&mesh, mode, &indices)?,
    }
    mesh::check(&mut mesh)?;
    Ok(mesh)
}

/// Whether it is points or lines.
pub(super) fn is_strokes(primitive: &Value) -> bool {
    primitive["mode"].as_u64().is_some_and(|mode| mode < TRIANGLES)
}

fn skin(mesh: &mut Mesh, blends: &[Mat4]) {
    for (vertex, blend) in blends.iter().enumerate().filter(|(_, blend)| blend.w_axis.w > 0.0) {
        let blend = glam::Affine3A::from_mat4(*blend / blend.w_axis.w);
        mesh.positions[vertex] = blend.transform_point3(mesh.positions[vertex]);
        if let Some(normal) = mesh.normals.get_mut(vertex) {
            *normal = blend.matrix3.inverse().transpose() * *normal;
        }
        if let Some(tangent) = mesh.tangents.get_mut(vertex) {
            *tangent = blend.transform_vector3(tangent.truncate()).extend(tangent.w);
        }
    }
}

/// The inverse bind matrices of a skin.
pub(super) fn bind_matrices(data: &Data, skin: &gltf::json::Skin) -> Result<Vec<DMat4>, String> {
    let identities = || Ok(vec![DMat4::IDENTITY; skin.joints.len()]);
    skin.inverse_bind_matrices.map_or_else(identities, |at| data.read(at, |columns| DMat4::from_cols_array(&columns)))
}
