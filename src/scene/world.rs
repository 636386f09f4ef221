//! A scene made ready for rays.

use std::sync::Arc;

use super::boundaries;
use super::media::Media;
use super::objects::{Binding, ObjectTable};
use super::viewpoint::Viewpoint;
use super::{Camera, Description, Emission, Light, NamedMaterial};
use crate::bsdf::{Material, MaterialTable};
use crate::geometry::{Aggregate, Placement};
use crate::io::MAX_PIXELS;
use crate::light::{Cone, Directional, Distant, Environment, Lamp, Lights, Luminaire, Sky};

/// A [`Description`] that cannot be rendered.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The image has no pixels, or too many.
    #[error("an image of {0}x{1} cannot be rendered; choose a size from 1x1 up to {MAX_PIXELS} pixels in all")]
    Size(u32, u32),
    /// An object names a material that the scene lacks.
    #[error("object {object} uses material {material}, which the scene lacks; add it with `add_material`")]
    NoSuchMaterial {
        /// The object's index.
        object: usize,
        /// The index that it gave.
        material: usize,
    },
    /// A mesh has an index past its vertices, or an attribute of another length.
    #[error("the mesh of object {0} has an index or an attribute that does not match its positions; check its arrays")]
    Mesh(usize),
    /// An environment map is empty, or its size does not match its pixels.
    #[error("an environment map needs width x height pixels, and at least one")]
    EnvironmentMap,
    /// A medium is out of range.
    #[error(transparent)]
    Medium(#[from] crate::medium::MediumError),
}

/// What lies under a pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// An index into [`Scene::materials`].
    pub material: usize,
    /// From the camera.
    pub distance: f32,
}

/// A scene with its hierarchy and lights built. Clones share them.
#[derive(Clone)]
pub struct Scene {
    description: Arc<Description>,
    camera: Camera,
    size: [u32; 2],
    pub(crate) viewpoint: Viewpoint,
    pub(crate) aggregate: Arc<Aggregate>,
    pub(crate) lights: Arc<Lights>,
    pub(crate) objects: Arc<ObjectTable>,
    pub(crate) material_table: Arc<MaterialTable>,
    pub(crate) media: Option<Arc<Media>>,
    /// The media that the camera is in.
    pub(crate) nesting: u32,
}

impl Scene {
    /// Builds a scene, in parallel.
    pub fn new(description: &Description) -> Result<Self, BuildError> {
        validate(description)?;
        let media = Media::new(description)?.map(Arc::new);
        let placements: Vec<Placement> = ((0..).zip(&description.objects))
            .map(|(index, object)| match boundaries::is_invisible(object, description) {
                true => Placement::Nothing,
                false => Placement::new(&object.shape, object.to_world, object.flip_normals, index),
            })
            .collect();
        let (mut lamps, mut points, mut distant, mut bindings) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (object, placement) in description.objects.iter().zip(&placements) {
            let material = &description.materials[object.material].material;
            let lamp = object.emission.as_ref().map(|_| lamps.len() as u32);
            if let Some(Emission { radiance, two_sided }) = object.emission.clone() {
                let mask = material.is_masked().then(|| material.clone());
                lamps.push(Lamp { placement: placement.clone(), radiance, two_sided, mask });
            }
            let invisible = boundaries::is_invisible(object, description);
            bindings.push(Binding { material: object.material as u32, lamp, cull_back: object.cull_back, invisible });
        }
        for light in &description.lights {
            match *light {
                Light::Sky { radiance } => distant.push(Distant::Sky(Sky { radiance })),
                Light::Environment { ref map, scale, to_world } => {
                    distant.push(Distant::Environment(Box::new(Environment::new(map.clone(), scale, to_world))));
                }
                Light::Directional { direction, irradiance } => {
                    distant.push(Distant::Directional(Directional { toward: -direction.normalize(), irradiance }));
                }
                Light::Daylight(ref daylight) => distant.extend(daylight.lights()),
                Light::Point { position, intensity } => points.push(Luminaire::point(position, intensity)),
                Light::Spot { position, direction, intensity, inner, outer, falloff } => {
                    points.push(Luminaire::spot(position, intensity, direction, Cone { inner, outer, falloff }));
                }
                Light::Luminaire(ref luminaire) => points.push(Luminaire::clone(luminaire)),
            }
        }
        let mut aggregate = Aggregate::new(placements);
        aggregate.bounds =
            media.iter().flat_map(|media| &media.passable).fold(aggregate.bounds, |all, part| all.union(part.bounds));
        Ok(Self {
            nesting: media
                .as_ref()
                .map_or(0, |media| media.nesting_at(&aggregate, description.camera.to_world.translation)),
            description: Arc::new(description.clone()),
            camera: description.camera,
            size: description.size,
            viewpoint: Viewpoint::new(description.camera, description.size, description.window, description.filter),
            aggregate: Arc::new(aggregate),
            lights: Arc::new(Lights::new(lamps, &points, distant)),
            objects: Arc::new(ObjectTable::new(bindings, &description.materials)),
            material_table: material_table(&description.materials, media.as_deref()),
            media,
        })
    }

    /// What it was built from. Its camera and size are the original ones.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Its camera.
    pub fn camera(&self) -> Camera {
        self.camera
    }

    /// The most segments of a path.
    pub(crate) fn max_depth(&self) -> u32 {
        self.description.max_depth.unwrap_or(u32::MAX)
    }

    /// Its image's width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Its materials.
    pub fn materials(&self) -> &[NamedMaterial] {
        &self.description.materials
    }

    /// The same scene through another camera.
    pub fn with_camera(&self, camera: Camera) -> Self {
        let Description { window, filter, .. } = *self.description;
        let nesting =
            self.media.as_ref().map_or(0, |media| media.nesting_at(&self.aggregate, camera.to_world.translation));
        Self { camera, nesting, viewpoint: Viewpoint::new(camera, self.size, window, filter), ..self.clone() }
    }

    /// The same scene at another size, of at least one pixel each way.
    pub fn with_size(&self, size: [u32; 2]) -> Self {
        Self { size: size.map(|side| side.max(1)), ..self.clone() }.with_camera(self.camera)
    }

    /// The same scene with one of its materials replaced, if it has that many.
    pub fn with_material(&self, index: usize, material: Material) -> Self {
        let mut scene = self.clone();
        if let Some(named) = Arc::make_mut(&mut scene.description).materials.get_mut(index) {
            named.material = material;
        }
        let objects = Arc::new(ObjectTable::new(self.objects.bindings.clone(), scene.materials()));
        let material_table = material_table(scene.materials(), scene.media.as_deref());
        Self { objects, material_table, ..scene }
    }

    /// Whether a light that no ray can hit may shine by way of a perfect mirror or glass.
    pub(crate) fn may_have_discrete_caustics(&self) -> bool {
        let has_delta = |object: &Binding| self.objects.optics[object.material as usize].delta;
        self.description.max_depth.is_none_or(|depth| depth > 2)
            && self.lights.any_discrete()
            && self.objects.bindings.iter().any(has_delta)
    }

    /// What the middle of a pixel shows, unless it is the sky.
    pub fn pick(&self, x: u32, y: u32) -> Option<Pick> {
        let spot = self.first_hit(&self.viewpoint.central_ray([x, y]), true)?;
        Some(Pick { material: spot.material, distance: spot.distance })
    }
}

fn material_table(materials: &[NamedMaterial], media: Option<&Media>) -> Arc<MaterialTable> {
    let phases = media.into_iter().flat_map(|media| &media.phases);
    Arc::new(MaterialTable::new(materials.iter().map(|named| &named.material).chain(phases)))
}

/// Readers make sure of all this; a program that fills a description by hand may not.
fn validate(description: &Description) -> Result<(), BuildError> {
    let [width, height] = description.size;
    if !(1..=MAX_PIXELS as u64).contains(&(u64::from(width) * u64::from(height))) {
        return Err(BuildError::Size(width, height));
    }
    let mut seen = std::collections::HashSet::new();
    for (index, object) in description.objects.iter().enumerate() {
        if object.material >= description.materials.len() {
            return Err(BuildError::NoSuchMaterial { object: index, material: object.material });
        }
        if let crate::geometry::Shape::Mesh(mesh) = &object.shape
            && seen.insert(Arc::as_ptr(mesh))
        {
            let count = mesh.positions.len();
            let attributes = [mesh.normals.len(), mesh.uvs.len(), mesh.tangents.len()];
            if attributes
                .into_iter()
                .chain(mesh.attributes.iter().map(Vec::len))
                .any(|length| length != 0 && length != count)
                || mesh.triangles.as_flattened().iter().any(|&vertex| vertex as usize >= count)
            {
                return Err(BuildError::Mesh(index));
            }
        }
    }
    let broken = |light: &Light| matches!(light, Light::Environment { map, .. } if map.pixels.is_empty() || map.pixels.len() != map.width * map.height);
    if description.lights.iter().any(broken) { Err(BuildError::EnvironmentMap) } else { Ok(()) }
}
