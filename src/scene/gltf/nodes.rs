//! The node tree, and the cameras and lights on it.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3A};
use gltf::json::extensions::scene::khr_lights_punctual as punctual;
use gltf::json::{Index, Node, Root};
use serde::Deserialize;
use serde_json::Value;

use super::data::{Data, item, valid};
use crate::bsdf::{Rgb, luminance};
use crate::scene::draft::unit_axes;
use crate::scene::{Camera, Cone, Description, Falloff, FovAxis, Light, Luminaire, Projection, studio};

/// A node of the chosen scene.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) to_world: DAffine3,
    /// Whether its mesh and light show. A hidden node's camera and joints still work.
    pub(super) is_visible: bool,
}

/// `None` for the nodes of other scenes.
pub(super) fn places(root: &Root, json: &Value, scene: usize) -> Result<Vec<Option<Place>>, String> {
    let children = |node: &Node| node.children.iter().flatten().map(|child| child.value()).collect::<Vec<_>>();
    let tops: Vec<usize> = if root.scenes.is_empty() {
        let inner: std::collections::HashSet<usize> = root.nodes.iter().flat_map(children).collect();
        (0..root.nodes.len()).filter(|node| !inner.contains(node)).collect()
    } else {
        item(&root.scenes, scene, "scene")?.nodes.iter().map(|node| node.value()).collect()
    };
    let mut places = vec![None; root.nodes.len()];
    let world = Place { to_world: DAffine3::IDENTITY, is_visible: true };
    let mut pending: Vec<_> = tops.into_iter().map(|top| (top, world)).collect();
    while let Some((index, parent)) = pending.pop() {
        let (node, raw) = (item(&root.nodes, index, "node")?, &json["nodes"][index]);
        let is_visible = parent.is_visible && raw["extensions"]["KHR_node_visibility"]["visible"] != false;
        let place = Place { to_world: parent.to_world * local(raw), is_visible };
        if places[index].replace(place).is_some() {
            return Err(format!("node {index} has two parents, or is its own ancestor; the nodes must form a tree"));
        }
        pending.extend(children(node).into_iter().map(|child| (child, place)));
    }
    Ok(places)
}

/// From the JSON's own numbers, since the crate rounds them to single precision.
fn local(node: &Value) -> DAffine3 {
    let matrix = <[f64; 16]>::deserialize(&node["matrix"]).map(|columns| DMat4::from_cols_array(&columns));
    if let Some(matrix) = matrix.ok().filter(|matrix| *matrix != DMat4::IDENTITY) {
        return DAffine3::from_mat4(matrix);
    }
    let vector = |key: &str| Deserialize::deserialize(&node[key]).ok();
    compose(vector("scale"), Deserialize::deserialize(&node["rotation"]).ok(), vector("translation"))
}

fn compose(scale: Option<[f64; 3]>, rotation: Option<[f64; 4]>, translation: Option<[f64; 3]>) -> DAffine3 {
    let rotation = rotation.and_then(|rotation| DVec4::from(rotation).try_normalize());
    DAffine3::from_scale_rotation_translation(
        scale.map_or(DVec3::ONE, DVec3::from),
        rotation.map_or(DQuat::IDENTITY, DQuat::from_vec4),
        translation.map_or(DVec3::ZERO, DVec3::from),
    )
}

/// The copies that `EXT_mesh_gpu_instancing` makes of a node's mesh, or the one that it has without.
pub(super) fn instances(data: &Data, node: &Value) -> Result<Vec<DAffine3>, String> {
    fn read<const N: usize>(data: &Data, accessor: &Value) -> Result<Vec<[f64; N]>, String> {
        Index::deserialize(accessor).map_or(Ok(Vec::new()), |accessor| data.read(accessor, |numbers| numbers))
    }
    let attributes = &node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"];
    let (scales, rotations) = (read(data, &attributes["SCALE"])?, read(data, &attributes["ROTATION"])?);
    let translations = read(data, &attributes["TRANSLATION"])?;
    let counts = [scales.len(), rotations.len(), translations.len()];
    let count = counts.into_iter().fold(1, usize::max);
    if counts.iter().any(|&other| other != 0 && other != count) {
        return Err("its instances' attributes differ in length".into());
    }
    let instance =
        |at: usize| compose(scales.get(at).copied(), rotations.get(at).copied(), translations.get(at).copied());
    Ok((0..count).map(instance).collect())
}

/// The camera, and the ratio of width to height that it asks for.
pub(super) fn camera(camera: &gltf::json::Camera, place: DAffine3) -> Result<(Camera, Option<f32>), String> {
    let (projection, near_clip, far_clip, aspect) = match (&camera.perspective, &camera.orthographic) {
        (Some(view), _) if view.yfov > 0.0 && view.yfov < std::f32::consts::PI => {
            (Projection::pinhole(view.yfov.to_degrees(), FovAxis::Y), view.znear, view.zfar, view.aspect_ratio)
        }
        (None, Some(view)) if view.ymag.is_normal() => {
            let projection = Projection::Orthographic { half_height: view.ymag.abs() };
            (projection, view.znear, Some(view.zfar), Some((view.xmag / view.ymag).abs()))
        }
        _ => return Err("a camera needs a `yfov` between 0 and π, or a `ymag` that is not 0".into()),
    };
    let near_clip = near_clip.clamp(0.0, f32::MAX);
    let far_clip = far_clip.filter(|&far| far > near_clip).unwrap_or(f32::INFINITY);
    let to_world = unit_axes(place).ok_or("a camera's node scales it to nothing")?;
    Ok((Camera { to_world, projection, near_clip, far_clip }, aspect.filter(|aspect| (0.01..=100.0).contains(aspect))))
}

/// Candela and lux are taken as they are, like the nits of emissive materials.
pub(super) fn light(light: &punctual::Light, place: DAffine3) -> Result<Light, String> {
    let intensity = (Rgb::from(light.color) * light.intensity).max(Rgb::ZERO);
    let position = place.translation.as_vec3a();
    let direction = (-place.matrix3.z_axis).normalize_or(DVec3::NEG_Z).as_vec3a();
    if !intensity.is_finite() || !position.is_finite() {
        return Err("a light's intensity or position is not finite".into());
    }
    let cone = match valid(&light.type_, "type of light")? {
        punctual::Type::Directional => return Ok(Light::Directional { direction, irradiance: intensity }),
        punctual::Type::Point => None,
        punctual::Type::Spot => {
            let angles =
                light.spot.as_ref().map(|spot| [spot.inner_cone_angle, spot.outer_cone_angle].map(f32::to_degrees));
            let [inner, outer] = angles.unwrap_or([0.0, 45.0]).map(|angle| angle.clamp(0.0, 180.0));
            Some(Cone { inner: inner.min(outer), outer, falloff: Falloff::Smooth })
        }
    };
    let point = Luminaire::point(position, intensity);
    let plain = cone.map_or(point, |cone| Luminaire::spot(position, intensity, direction, cone));
    Ok(Luminaire { range: light.range.filter(|&range| range > 0.0).unwrap_or(f32::INFINITY), ..plain }.into())
}

/// The stops that bring a white surface under the lights near 1, where their physical units put it far above.
pub(super) fn exposure(scene: &Description) -> f32 {
    let Some([low, high]) = (!scene.lights.is_empty()).then(|| studio::bounds(&scene.objects)).flatten() else {
        return 0.0;
    };
    let (low, high) = (low.as_vec3a(), high.as_vec3a());
    let squared_distance =
        |position: Vec3A| position.distance(position.clamp(low, high)).max(0.25 * low.distance(high)).powi(2);
    let irradiance = |light: &Light| match light {
        Light::Point { position, intensity } | Light::Spot { position, intensity, .. } => {
            luminance(*intensity) / squared_distance(*position)
        }
        Light::Luminaire(light) => luminance(light.intensity) / squared_distance(light.position),
        Light::Directional { irradiance, .. } => luminance(*irradiance),
        _ => 0.0,
    };
    let white = scene.lights.iter().map(irradiance).fold(0.0, f32::max) / std::f32::consts::PI;
    if white > 8.0 && white.is_finite() { -white.log2().round() } else { 0.0 }
}
