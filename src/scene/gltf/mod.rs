//! glTF 2.0, as `.gltf` or `.glb`.

mod data;
mod json;
mod material;
mod nodes;
mod primitive;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use data::{Data, Uri, item};
use glam::{DAffine3, DMat4};
use gltf::json::Node;
use material::Look;
use primitive::Pose;
use rayon::prelude::*;

use super::assets::{Assets, decode_texels};
use super::draft::{Draft, Film, Part, View};
use super::error::{Result, SceneError};
use super::{Filter, files, mesh};
use crate::bsdf::{Texels, Texture};
use crate::geometry::{Mesh, Shape};

const EXTENSIONS: [&str; 6] = [
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_transmission",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
];
/// Primitives may share accessors, so a small file can ask for endless copies. Instances do not count.
const MAX_ELEMENTS: usize = 200_000_000;

pub(super) fn read(path: &Path, assets: &mut Assets) -> Result<Draft> {
    let bytes = assets.files.bytes(path)?;
    read_bytes(&bytes, files::folder_of(path), assets).map_err(|problem| SceneError::file(path, problem))
}

fn read_bytes(bytes: &[u8], folder: &Path, assets: &mut Assets) -> Result<Draft, String> {
    let (json, mut binary) = match bytes {
        // The crate subtracts the header from the stated length unchecked.
        [b'g', b'l', b'T', b'F', _, _, _, _, 0..12, 0, 0, 0, ..] => return Err("its GLB header is damaged".into()),
        [b'g', b'l', b'T', b'F', ..] => {
            let glb = gltf::Glb::from_slice(bytes).map_err(|cause| format!("{cause}; it may be cut short"))?;
            (glb.json, glb.bin)
        }
        _ => (bytes.into(), None),
    };
    let root = json::parse(&json)?;
    let lacking = |names: &[String]| {
        Vec::from_iter(names.iter().filter(|name| !EXTENSIONS.contains(&&***name)).cloned()).join(", ")
    };
    match (lacking(&root.extensions_required), lacking(&root.extensions_used)) {
        (required, _) if !required.is_empty() => return Err(format!("it requires {required}; export it without")),
        (_, used) if !used.is_empty() => assets.notice(format!("skipping the glTF extensions {used}")),
        _ => {}
    }

    let mut buffer =
        |buffer: &gltf::json::Buffer| match buffer.uri.as_ref().map(|uri| Uri::parse(uri, folder, &assets.files)) {
            None => Ok(binary.take().unwrap_or_default()),
            Some(uri) => match uri? {
                Uri::Embedded(bytes) => Ok(Cow::Owned(bytes)),
                Uri::File(path) => match assets.files.bytes(&path).map_err(|error| error.to_string())? {
                    bytes if (bytes.len() as u64) < buffer.byte_length.0 => {
                        Err(format!("{} is cut short", path.display()))
                    }
                    bytes => Ok(Cow::Owned(bytes)),
                },
            },
        };
    let data = Data { root: &root, buffers: root.buffers.iter().map(&mut buffer).collect::<Result<_, String>>()? };
    let images = images(&data, folder, assets);
    let places = nodes::places(&root)?;
    let (draft, looks, materials, meshes, primitives) = Default::default();
    let mut reader =
        Reader { data, images, places: &places, assets, draft, looks, materials, meshes, primitives, elements: 0 };
    for (index, (node, place)) in root.nodes.iter().zip(&places).enumerate() {
        place.map_or(Ok(()), |place| reader.node(node, place)).map_err(|problem| format!("node {index}: {problem}"))?;
    }
    let Reader { mut draft, .. } = reader;
    if draft.scene.objects.is_empty() {
        assets.notice("the file's scene has no triangles".into());
    }
    let glows = draft.scene.objects.iter().any(|object| object.emission.is_some());
    draft.stays_dark = !draft.views.is_empty() && (glows || !draft.scene.lights.is_empty());
    draft.scene.exposure = nodes::exposure(&draft.scene);
    if draft.scene.exposure != 0.0 {
        let stops = draft.scene.exposure;
        assets.notice(format!("the lights are in candela and lux, so 8-bit pictures get an exposure of {stops} stops"));
    }
    Ok(draft)
}

/// Decodes the pictures in parallel. A failure matters only to a material that uses the picture.
fn images(data: &Data, folder: &Path, assets: &mut Assets) -> Vec<Result<Arc<Texels>, String>> {
    let used: HashSet<usize> = data.root.textures.iter().map(|texture| texture.source.value()).collect();
    let mut bytes = |(index, image): (usize, &gltf::json::Image)| match (&image.uri, image.buffer_view) {
        _ if !used.contains(&index) => Err(String::new()),
        (Some(uri), _) => match Uri::parse(uri, folder, &assets.files)? {
            Uri::Embedded(bytes) => Ok(Cow::Owned(bytes)),
            Uri::File(path) => assets.files.bytes(&path).map(Cow::Owned).map_err(|error| error.to_string()),
        },
        (None, Some(view)) => Ok(Cow::Borrowed(data.view(view)?.0)),
        (None, None) => Err(format!("image {index} has no source")),
    };
    let encoded: Vec<_> = data.root.images.iter().enumerate().map(&mut bytes).collect();
    let decode = |(index, bytes): (usize, Result<Cow<[u8]>, String>)| {
        let name = data.root.images[index].uri.as_deref().filter(|uri| !uri.starts_with("data:")).unwrap_or("embedded");
        decode_texels(&bytes?, name.as_ref()).map_err(|problem| format!("image {index} ({name}): {problem}"))
    };
    encoded.into_par_iter().enumerate().with_max_len(1).map(decode).collect()
}

struct Reader<'a> {
    data: Data<'a>,
    images: Vec<Result<Arc<Texels>, String>>,
    places: &'a [Option<DAffine3>],
    assets: &'a mut Assets,
    draft: Draft,
    looks: HashMap<Option<usize>, Look>,
    /// The index in the description of each material, on meshes with tangents and without.
    materials: HashMap<(Option<usize>, bool), usize>,
    /// The objects of each mesh in its own pose.
    meshes: HashMap<usize, Vec<Part>>,
    /// The mesh and vertex colours made from each set of accessors.
    primitives: HashMap<String, (Arc<Mesh>, Option<Texture>)>,
    elements: usize,
}

impl Reader<'_> {
    fn node(&mut self, node: &Node, place: DAffine3) -> Result<(), String> {
        const HEIGHT: f32 = 480.0;
        let root = self.data.root;
        if let Some(index) = node.camera {
            let (camera, aspect) = nodes::camera(item(&root.cameras, index.value(), "camera")?, place)?;
            let film = aspect.map(|aspect| Film::new([(HEIGHT * aspect).round() as u32, HEIGHT as u32], Filter::Box));
            let name = node.name.clone().unwrap_or_default();
            self.draft.views.push(View { name, camera, position: place.translation, film, medium: None });
        }
        if let Some(used) = node.extensions.as_ref().and_then(|extensions| extensions.khr_lights_punctual.as_ref()) {
            let lights = root.extensions.as_ref().and_then(|extensions| extensions.khr_lights_punctual.as_ref());
            let light = item(lights.map_or(&[][..], |all| &all.lights), used.light.value(), "light")?;
            self.draft.add_light(nodes::light(light, place)?, place.translation)?;
        }
        let Some(index) = node.mesh.map(|index| index.value()) else { return Ok(()) };
        let mesh = item(&root.meshes, index, "mesh")?;
        let morph_weights = node.weights.as_ref().or(mesh.weights.as_ref()).map_or(&[][..], Vec::as_slice);
        let pose = Pose { morph_weights, joints: self.joints(node)? };
        if node.weights.is_some() || node.skin.is_some() {
            // Joints alone place a skinned mesh.
            let objects = self.objects(mesh, &pose)?;
            return self.draft.place(&objects, if node.skin.is_some() { DAffine3::IDENTITY } else { place });
        }
        if !self.meshes.contains_key(&index) {
            let objects = self.objects(mesh, &pose)?;
            self.meshes.insert(index, objects);
        }
        self.draft.place(&self.meshes[&index], place)
    }

    fn joints(&self, node: &Node) -> Result<Vec<glam::Mat4>, String> {
        let Some(index) = node.skin else { return Ok(Vec::new()) };
        let skin = item(&self.data.root.skins, index.value(), "skin")?;
        let joint = |(joint, bind): (&gltf::json::Index<Node>, DMat4)| {
            Ok((item(self.places, joint.value(), "node")?.map_or(DMat4::IDENTITY, DMat4::from) * bind).as_mat4())
        };
        skin.joints.iter().zip(primitive::bind_matrices(&self.data, skin)?).map(joint).collect()
    }

    fn objects(&mut self, source: &gltf::json::Mesh, pose: &Pose) -> Result<Vec<Part>, String> {
        let (root, mut objects) = (self.data.root, Vec::new());
        for primitive in &source.primitives {
            let which = primitive.material.map(|index| index.value());
            if !self.looks.contains_key(&which) {
                let default = gltf::json::Material::default();
                let material = which.map_or(Ok(&default), |index| item(&root.materials, index, "material"))?;
                self.looks.insert(which, Look::read(root, material, &self.images)?);
            }
            let look = &self.looks[&which];
            let uv_set = look.uv_sets.first().copied().unwrap_or(0);
            if look.uv_sets.iter().any(|&other| other != uv_set) {
                self.assets.notice(format!(
                    "the material `{}` uses several uv sets; all its textures get the first",
                    look.name
                ));
            }
            // Exporters repeat a primitive to give it another material.
            let is_at_rest = pose.joints.is_empty() && primitive.targets.is_none();
            let key = is_at_rest.then(|| {
                let accessors =
                    primitive.attributes.values().chain(&primitive.indices).map(|at| at.value()).collect::<Vec<_>>();
                format!("{:?}", (primitive.attributes.keys(), accessors, primitive.mode, look.uv_sets.first()))
            });
            let (mesh, paint) = match key.as_ref().and_then(|key| self.primitives.get(key)) {
                Some(known) => known.clone(),
                None => {
                    let Some((mut mesh, colors)) = primitive::read(&self.data, primitive, uv_set, pose)? else {
                        self.assets.notice("skipping points and lines, which have no surface".into());
                        continue;
                    };
                    self.elements += mesh.positions.len() + mesh.triangles.len();
                    if self.elements > MAX_ELEMENTS {
                        return Err(format!("the meshes have over {MAX_ELEMENTS} vertices and triangles"));
                    }
                    // Painting takes over the texture coordinates.
                    let is_uniform = colors.iter().all(|&color| color == colors[0]);
                    let paint =
                        (is_uniform || look.uv_sets.is_empty()).then(|| mesh::paint(&mut mesh, &colors)).flatten();
                    if paint.is_none() && !colors.is_empty() {
                        self.assets
                            .notice("vertex colours are skipped on textured meshes, and on very large ones".into());
                    }
                    let read = (Arc::new(mesh), paint);
                    self.primitives.extend(key.map(|key| (key, read.clone())));
                    read
                }
            };
            let has_tangents = !mesh.tangents.is_empty();
            let mut add = |paint| self.draft.scene.add_material(&look.name, look.material(has_tangents, paint));
            let material = match paint {
                Some(_) => add(paint),
                None => *self.materials.entry((which, has_tangents)).or_insert_with(|| add(None)),
            };
            let mut part = Part::new(Shape::Mesh(mesh), DAffine3::IDENTITY, material);
            (part.object.emission, part.object.cull_back) = (look.emission.clone(), !look.double_sided);
            objects.push(part);
        }
        Ok(objects)
    }
}
