//! A primitive as a mesh, in the pose that the file rests in.

use glam::{DMat4, DVec2, DVec3, DVec4, Mat4, Vec3};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked;
use gltf::json::{Accessor, Index};

use super::data::{Data, item, valid};
use crate::geometry::Mesh;
use crate::scene::mesh;

/// How a node deforms its mesh.
pub(super) struct Pose<'a> {
    pub(super) morph_weights: &'a [f32],
    /// From the bind pose to the world, for each joint. Empty without a skin.
    pub(super) joints: Vec<Mat4>,
}

/// The mesh and its vertex colours; `None` for points and lines.
pub(super) fn read(
    data: &Data,
    primitive: &Primitive,
    uv_set: u32,
    pose: &Pose,
) -> Result<Option<(Mesh, Vec<Vec3>)>, String> {
    let attribute = |semantic| primitive.attributes.get(&Checked::Valid(semantic)).copied();
    let mode = valid(&primitive.mode, "primitive mode")?;
    let (Some(positions), Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan) =
        (attribute(Semantic::Positions), mode)
    else {
        return Ok(None);
    };
    let vector = |xyz| DVec3::from_array(xyz).as_vec3();
    let four = |xyzw| DVec4::from_array(xyzw).as_vec4();
    let positions = data.read(positions, vector)?;
    let count = positions.len();
    let mut mesh = Mesh {
        normals: per_vertex(data, attribute(Semantic::Normals), count, vector)?,
        uvs: per_vertex(data, attribute(Semantic::TexCoords(uv_set)), count, |uv| DVec2::from_array(uv).as_vec2())?,
        tangents: per_vertex(
            data,
            attribute(Semantic::Tangents).filter(|_| attribute(Semantic::Normals).is_some()),
            count,
            four,
        )?,
        positions,
        front_by_winding: true,
        ..Mesh::default()
    };
    let colors = per_vertex(data, attribute(Semantic::Colors(0)), count, |rgba| four(rgba).truncate())?;
    let indices = primitive
        .indices
        .map_or_else(|| Ok((0..count as u32).collect()), |at| data.read(at, |[index]| index as u32))?;
    mesh.triangles = match mode {
        Mode::TriangleStrip => mesh::strip(&indices).collect(),
        Mode::TriangleFan => indices.windows(2).skip(1).map(|edge| [indices[0], edge[0], edge[1]]).collect(),
        _ => indices.as_chunks().0.to_vec(),
    };

    let targets = primitive.targets.iter().flatten().zip(pose.morph_weights);
    for (target, &weight) in targets.filter(|(_, weight)| **weight != 0.0) {
        for (values, offsets) in [(&mut mesh.positions, target.positions), (&mut mesh.normals, target.normals)] {
            values
                .iter_mut()
                .zip(per_vertex(data, offsets, count, vector)?)
                .for_each(|(value, offset)| *value += weight * offset);
        }
    }
    if !pose.joints.is_empty() {
        let mut blends = vec![Mat4::ZERO; count];
        for set in (0..).take_while(|&set| attribute(Semantic::Joints(set)).is_some()) {
            let joints = per_vertex(data, attribute(Semantic::Joints(set)), count, |joints: [f64; 4]| {
                joints.map(|joint| joint as u16)
            })?;
            let weights = per_vertex(data, attribute(Semantic::Weights(set)), count, four)?;
            for (blend, (joints, weights)) in blends.iter_mut().zip(joints.into_iter().zip(weights)) {
                for (joint, weight) in joints.into_iter().zip(weights.to_array()).filter(|pair| pair.1 != 0.0) {
                    *blend += *item(&pose.joints, joint.into(), "joint")? * weight;
                }
            }
        }
        skin(&mut mesh, &blends);
    }
    mesh::check(&mut mesh)?;
    Ok(Some((mesh, colors)))
}

fn per_vertex<const N: usize, T: Clone>(
    data: &Data,
    accessor: Option<Index<Accessor>>,
    vertices: usize,
    convert: impl Fn([f64; N]) -> T,
) -> Result<Vec<T>, String> {
    let Some(accessor) = accessor else { return Ok(Vec::new()) };
    let values = data.read(accessor, convert)?;
    if values.len() == vertices {
        Ok(values)
    } else {
        Err(format!("accessor {accessor} has {} elements for {vertices} vertices", values.len()))
    }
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
