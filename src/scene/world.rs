//! A scene made ready for rays.

use std::sync::Arc;

use glam::Vec2;

use super::viewpoint::Viewpoint;
use super::{Camera, Description, Falloff, Light, NamedMaterial};
use crate::bsdf::Material;
use crate::geometry::{Aggregate, Hit, Interaction, Placement, Ray};
use crate::light::{Distant, Environment, Glow, Lights, Local, Spot};
use crate::mc::hash;

/// The most pixels of an image: 16,384 by 8,192.
const MAX_PIXELS: u64 = 1 << 27;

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
}

/// What shading asks of an object at every hit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Look {
    pub material: u32,
    /// The light of its first face, if it glows.
    pub first_light: Option<u32>,
    textured: bool,
    masked: bool,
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
    looks: Arc<[Look]>,
    any_masked: bool,
}

impl Scene {
    /// Builds a scene, in parallel.
    pub fn new(description: &Description) -> Result<Self, BuildError> {
        validate(description)?;
        let placements: Vec<Placement> = ((0..).zip(&description.objects))
            .map(|(index, object)| Placement::new(&object.shape, object.to_world, object.flip_normals, index))
            .collect();
        let (mut local, mut distant, mut looks) = (Vec::new(), Vec::new(), Vec::new());
        for (object, placement) in description.objects.iter().zip(&placements) {
            let material = &description.materials[object.material].material;
            let (masked, first_light) = (material.is_masked(), object.emission.as_ref().map(|_| local.len() as u32));
            let mut textured = masked || material.needs_uv();
            if let Some(emission) = &object.emission {
                textured |= emission.radiance.constant().is_none();
                let (radiance, mask) = (emission.radiance.clone(), masked.then(|| material.clone()));
                local.extend(Local::faces_of(Glow {
                    radiance,
                    two_sided: emission.two_sided,
                    mask,
                    placement: placement.clone(),
                }));
            }
            looks.push(Look { material: object.material as u32, first_light, textured, masked });
        }
        for light in &description.lights {
            match *light {
                Light::Sky { radiance } => distant.push(Distant::Sky(radiance)),
                Light::Environment { ref map, scale, to_world } => {
                    distant.push(Distant::Environment(Box::new(Environment::new(map.clone(), scale, to_world))));
                }
                Light::Directional { direction, irradiance } => {
                    distant.push(Distant::Directional { toward: -direction.normalize(), irradiance });
                }
                Light::Point { position, intensity } => local.push(Local::Point { position, intensity, spot: None }),
                Light::Spot { position, direction, intensity, inner, outer, falloff } => {
                    let angles = [inner, outer].map(f32::to_radians);
                    let spot = Spot { direction: direction.normalize(), angles, smooth: falloff == Falloff::Smooth };
                    local.push(Local::Point { position, intensity, spot: Some(spot) });
                }
            }
        }
        Ok(Self {
            description: Arc::new(description.clone()),
            camera: description.camera,
            size: description.size,
            viewpoint: Viewpoint::new(description.camera, description.size, description.filter),
            aggregate: Arc::new(Aggregate::new(placements)),
            lights: Arc::new(Lights::new(local, distant)),
            any_masked: looks.iter().any(|look| look.masked),
            looks: looks.into(),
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
        Self { camera, viewpoint: Viewpoint::new(camera, self.size, self.description.filter), ..self.clone() }
    }

    /// The same scene at another size, of at least one pixel each way.
    pub fn with_size(&self, size: [u32; 2]) -> Self {
        Self { size: size.map(|side| side.max(1)), ..self.clone() }.with_camera(self.camera)
    }

    /// The same scene with one of its materials replaced, if it has that many.
    pub fn with_material(&self, index: usize, material: Material) -> Self {
        let mut scene = self.clone();
        let (masked, textured) = (material.is_masked(), material.needs_uv());
        for look in Arc::make_mut(&mut scene.looks).iter_mut().filter(|look| look.material as usize == index) {
            *look = Look { masked, textured: look.textured || textured || masked, ..*look };
        }
        scene.any_masked |= masked;
        if let Some(named) = Arc::make_mut(&mut scene.description).materials.get_mut(index) {
            named.material = material;
        }
        scene
    }

    /// What the middle of a pixel shows, unless it is the sky.
    pub fn pick(&self, x: u32, y: u32) -> Option<Pick> {
        let (ray, mut hits) = (self.viewpoint.central_ray(Vec2::new(x as f32, y as f32)), Vec::new());
        self.intersect(&[ray], true, &mut hits);
        let hit = hits.first().filter(|hit| !hit.is_miss())?;
        Some(Pick { material: self.look(hit).material as usize, distance: hit.t })
    }

    #[inline(always)]
    fn look(&self, hit: &Hit) -> &Look {
        &self.looks[self.aggregate.object(hit) as usize]
    }

    /// The point of a hit, and its object's look.
    #[inline(always)]
    pub(crate) fn interaction(&self, ray: &Ray, hit: &Hit) -> (Interaction, &Look) {
        let look = self.look(hit);
        (self.aggregate.interaction(ray, hit, look.textured), look)
    }

    #[inline(always)]
    pub(crate) fn material(&self, look: &Look) -> &Material {
        &self.description.materials[look.material as usize].material
    }

    /// Each ray's nearest solid hit.
    pub(crate) fn intersect(&self, rays: &[Ray], from_camera: bool, hits: &mut Vec<Hit>) {
        self.aggregate.intersect::<false>(rays, hits);
        let hide_emitters = from_camera && self.description.hide_emitters;
        if self.any_masked || hide_emitters {
            self.pass_through_holes(rays, hits, |ray, hit| {
                self.is_hole(ray, hit) || hide_emitters && self.look(hit).first_light.is_some()
            });
        }
    }

    /// For each ray, a miss if nothing solid is in its way.
    pub(crate) fn occlude(&self, rays: &[Ray], hits: &mut Vec<Hit>) {
        self.aggregate.intersect::<true>(rays, hits);
        if self.any_masked {
            // A cut-out was met out of order, so those rays start again and take their hits nearest first.
            let unsure = |hit: &Hit| !hit.is_miss() && self.look(hit).masked;
            let places: Vec<usize> = (0..rays.len()).filter(|&place| unsure(&hits[place])).collect();
            let (again, mut found) = (places.iter().map(|&place| rays[place]).collect::<Vec<_>>(), Vec::new());
            self.intersect(&again, false, &mut found);
            places.into_iter().zip(found).for_each(|(place, hit)| hits[place] = hit);
        }
    }

    fn pass_through_holes(&self, rays: &[Ray], hits: &mut [Hit], is_hole: impl Fn(&Ray, &Hit) -> bool) {
        let (mut places, mut found): (Vec<usize>, _) = ((0..rays.len()).collect(), Vec::new());
        while !places.is_empty() {
            places.retain(|&place| !hits[place].is_miss() && is_hole(&rays[place], &hits[place]));
            let onward: Vec<Ray> = places.iter().map(|&place| Ray { near: hits[place].t, ..rays[place] }).collect();
            self.aggregate.intersect::<false>(&onward, &mut found);
            places.iter().zip(&found).for_each(|(&place, &hit)| hits[place] = hit);
        }
    }

    /// Decides by chance, from the ray's own random bits, whether it passes through a cut-out.
    fn is_hole(&self, ray: &Ray, hit: &Hit) -> bool {
        if !self.look(hit).masked {
            return false;
        }
        let (at, look) = self.interaction(ray, hit);
        let words = [ray.origin.to_array(), ray.direction.to_array(), [hit.t; 3]];
        let bits = words.as_flattened().iter().fold(0, |bits, word| hash(bits, word.to_bits().into()));
        (bits >> 40) as f32 / (1 << 24) as f32 >= self.material(look).opacity(at.surface.uv)
    }
}

/// Readers make sure of all this; a program that fills a description by hand may not.
fn validate(description: &Description) -> Result<(), BuildError> {
    let [width, height] = description.size;
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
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
            if attributes.iter().any(|&length| length != 0 && length != count)
                || mesh.triangles.as_flattened().iter().any(|&vertex| vertex as usize >= count)
            {
                return Err(BuildError::Mesh(index));
            }
        }
    }
    let broken = |light: &Light| matches!(light, Light::Environment { map, .. } if map.pixels.is_empty() || map.pixels.len() != map.width * map.height);
    if description.lights.iter().any(broken) { Err(BuildError::EnvironmentMap) } else { Ok(()) }
}
