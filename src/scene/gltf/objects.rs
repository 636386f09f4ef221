//! What the nodes put in the scene.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, DMat4, Mat4};
use gltf::json::{Index, Node};
use serde_json::Value;

use super::data::{Data, item};
use super::material::Template;
use super::nodes::{self, Place};
use super::primitive::{self, Pose};
use super::texture::Images;
use crate::bsdf::Texture;
use crate::geometry::{Mesh, Shape};
use crate::medium::Boundary;
use crate::scene::draft::{Draft, Film, Part, View};
use crate::scene::{Emission, Filter};

/// Primitives may share accessors, so a small file can ask for endless copies. Instances do not count.
const MAX_ELEMENTS: usize = 200_000_000;
/// The height of the picture of a camera that gives its shape.
const HEIGHT: f32 = 480.0;

/// A material of the file or the default one, and whether its mesh has tangents, has colours, and is unshaded strokes.
type Use = (Option<usize>, [bool; 3]);

pub(super) struct Reader<'a> {
    data: &'a Data<'a>,
    images: Images,
    places: &'a [Option<Place>],
    variant: Option<usize>,
    pub(super) draft: Draft,
    /// For each material of the description, whether it is rough and not black.
    pub(super) needs_light: Vec<bool>,
    templates: HashMap<Option<usize>, Template>,
    /// The index in the description of the material of each use, and its glow.
    materials: HashMap<Use, (usize, Option<Emission>)>,
    /// The parts of each mesh in its own pose.
    meshes: HashMap<usize, Vec<Part>>,
    /// The mesh made from each set of accessors.
    primitives: HashMap<String, Arc<Mesh>>,
    elements: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(data: &'a Data, images: Images, places: &'a [Option<Place>], variant: Option<usize>) -> Self {
        let (draft, needs_light, templates, materials, meshes, primitives) = Default::default();
        Self {
            data,
            images,
            places,
            variant,
            draft,
            needs_light,
            templates,
            materials,
            meshes,
            primitives,
            elements: 0,
        }
    }

    pub(super) fn node(&mut self, index: usize, Place { to_world, is_visible }: Place) -> Result<(), String> {
        let (root, raw) = (self.data.root, &self.data.json["nodes"][index]);
        let node = &root.nodes[index];
        if let Some(index) = node.camera {
            let (camera, aspect) = nodes::camera(item(&root.cameras, index.value(), "camera")?, to_world)?;
            let film = aspect.map(|aspect| Film::new([(HEIGHT * aspect).round() as u32, HEIGHT as u32], Filter::Box));
            let name = node.name.clone().unwrap_or_default();
            self.draft.views.push(View { name, camera, position: to_world.translation, film, medium: None });
        }
        if !is_visible {
            return Ok(());
        }
        if let Some(used) = node.extensions.as_ref().and_then(|extensions| extensions.khr_lights_punctual.as_ref()) {
            let lights = root.extensions.as_ref().and_then(|extensions| extensions.khr_lights_punctual.as_ref());
            let light = item(lights.map_or(&[][..], |all| &all.lights), used.light.value(), "light")?;
            self.draft.add_light(nodes::light(light, to_world)?, to_world.translation)?;
        }
        let Some(index) = node.mesh.map(|index| index.value()) else { return Ok(()) };
        let mesh = item(&root.meshes, index, "mesh")?;
        let morph_weights = node.weights.as_ref().or(mesh.weights.as_ref()).map_or(&[][..], Vec::as_slice);
        let pose = Pose { morph_weights, joints: self.joints(node)? };
        let is_at_rest = node.weights.is_none() && node.skin.is_none();
        let parts = match self.meshes.get(&index).filter(|_| is_at_rest) {
            Some(parts) => parts.clone(),
            None => {
                let primitives = self.data.json["meshes"][index]["primitives"].as_array().into_iter().flatten();
                let parts: Vec<Part> =
                    primitives.map(|primitive| self.part(primitive, &pose)).collect::<Result<_, _>>()?;
                self.meshes.extend(is_at_rest.then(|| (index, parts.clone())));
                parts
            }
        };
        // Joints alone place a skinned mesh.
        let to_world = if node.skin.is_some() { DAffine3::IDENTITY } else { to_world };
        nodes::instances(self.data, raw)?
            .into_iter()
            .try_for_each(|instance| self.draft.place(&parts, to_world * instance))
    }

    fn joints(&self, node: &Node) -> Result<Vec<Mat4>, String> {
        let Some(index) = node.skin else { return Ok(Vec::new()) };
        let skin = item(&self.data.root.skins, index.value(), "skin")?;
        let joint = |(joint, bind): (&Index<Node>, DMat4)| {
            let place = item(self.places, joint.value(), "node")?;
            Ok((place.map_or(DMat4::IDENTITY, |place| place.to_world.into()) * bind).as_mat4())
        };
        skin.joints.iter().zip(primitive::bind_matrices(self.data, skin)?).map(joint).collect()
    }

    fn part(&mut self, primitive: &Value, pose: &Pose) -> Result<Part, String> {
        let which = self.template(primitive)?;
        let mesh = self.mesh(primitive, which, pose)?;
        let template = &self.templates[&which];
        // Points and lines without normals are not shaded.
        let is_bare = primitive::is_strokes(primitive) && primitive["attributes"]["NORMAL"].is_null();
        let flags =
            [!mesh.tangents.is_empty(), mesh.attributes.first().is_some_and(|colors| !colors.is_empty()), is_bare];
        let (material, emission) = self.materials.entry((which, flags)).or_insert_with(|| {
            let is_unlit = template.is_unlit || is_bare;
            let (material, emission) = template.finish(flags[0], flags[1], is_unlit);
            let base = &template.surface.base;
            self.needs_light
                .push(!is_unlit && ![&base.base_color, &base.roughness].iter().any(|part| Texture::is(part, 0.0)));
            (self.draft.scene.add_material(&template.name, material), emission)
        });
        let mut part = Part::new(Shape::Mesh(mesh), DAffine3::IDENTITY, *material);
        // From inside a body, the camera must still see its boundary.
        (part.object.emission, part.object.cull_back) =
            (emission.clone(), !template.double_sided && !template.surface.is_solid);
        part.object.boundary = template.medium.clone().map(Boundary::Holds);
        Ok(part)
    }

    /// Reads a primitive's material in the chosen variant, and gives its number.
    fn template(&mut self, primitive: &Value) -> Result<Option<usize>, String> {
        let mut mappings =
            primitive["extensions"]["KHR_materials_variants"]["mappings"].as_array().into_iter().flatten();
        let is_chosen = |mapping: &&Value| {
            self.variant
                .is_some_and(|variant| mapping["variants"].as_array().is_some_and(|all| all.contains(&variant.into())))
        };
        let which = mappings.find(is_chosen).unwrap_or(primitive)["material"].as_u64().map(|index| index as usize);
        if !self.templates.contains_key(&which) {
            let all = self.data.json["materials"].as_array().map_or(&[][..], Vec::as_slice);
            let material = which.map_or(Ok(&Value::Null), |index| item(all, index, "material"))?;
            let template = Template::read(self.data.json, material, &self.images);
            let template = template.map_err(|problem| format!("material {}: {problem}", which.unwrap_or(0)))?;
            self.templates.insert(which, template);
        }
        Ok(which)
    }

    fn mesh(&mut self, primitive: &Value, material: Option<usize>, pose: &Pose) -> Result<Arc<Mesh>, String> {
        let uv_sets = &self.templates[&material].uv_sets;
        // Exporters repeat a primitive to give it another material.
        let is_at_rest = pose.joints.is_empty() && primitive["targets"].is_null();
        let key = is_at_rest
            .then(|| format!("{}{}{}{uv_sets:?}", primitive["attributes"], primitive["indices"], primitive["mode"]));
        if let Some(known) = key.as_ref().and_then(|key| self.primitives.get(key)) {
            return Ok(known.clone());
        }
        let mesh = Arc::new(primitive::read(self.data, primitive, uv_sets, pose)?);
        self.elements += mesh.positions.len() + mesh.triangles.len();
        if self.elements > MAX_ELEMENTS {
            return Err(format!("the meshes have over {MAX_ELEMENTS} vertices and triangles"));
        }
        self.primitives.extend(key.map(|key| (key, mesh.clone())));
        Ok(mesh)
    }
}
