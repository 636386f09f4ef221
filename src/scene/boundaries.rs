//! What is asked of a description's media.

use std::collections::HashMap;
use std::sync::Arc;

use glam::Affine3A;

use super::{Description, Light, Object, studio};
use crate::bsdf::{Material, Phase};
use crate::medium::{Boundary, Medium, Pivot};

/// Whether the object is only the boundary of a medium.
pub(super) fn is_invisible(object: &Object, description: &Description) -> bool {
    let material = &description.materials[object.material].material;
    let is_hole = matches!(material, Material::Mask { opacity, cutoff: None, .. } if opacity.is(0.0));
    is_hole && object.boundary.is_some() && object.emission.is_none()
}

/// Moves the grids in some objects and in `others`. What shared a medium still does.
pub(super) fn move_grids<'a>(
    objects: &mut [Object],
    others: impl IntoIterator<Item = &'a mut Arc<Medium>>,
    by: Affine3A,
) {
    let mut moved = HashMap::new();
    let mut shift = |medium: &mut Arc<Medium>| {
        *medium = moved.entry(Arc::as_ptr(medium)).or_insert_with(|| (medium.moved(by), medium.clone())).0.clone();
    };
    for boundary in objects.iter_mut().filter_map(|object| object.boundary.as_mut()) {
        match boundary {
            Boundary::Holds(medium) => shift(medium),
            Boundary::Between { interior, exterior } => interior.iter_mut().chain(exterior).for_each(&mut shift),
        }
    }
    others.into_iter().for_each(shift);
}

/// The lights that have a place.
pub(super) fn pivots(description: &Description, extents: &mut studio::Extents) -> Vec<Pivot> {
    let points = description.lights.iter().filter_map(|light| match *light {
        Light::Point { position, intensity } | Light::Spot { position, intensity, .. } => Some((position, intensity)),
        Light::Luminaire(ref luminaire) => Some((luminaire.position, luminaire.intensity)),
        _ => None,
    });
    let points =
        points.map(|(position, intensity)| Pivot { position, radius: 0.0, intensity: intensity.abs().element_sum() });
    let lamps = description.objects.iter().filter_map(|object| {
        let radiance = object.emission.as_ref()?.radiance.mean().abs().element_sum();
        let [low, high] = extents.of(object).map(|corner| corner.as_vec3a());
        let radius = 0.3 * low.distance(high);
        Some(Pivot { position: low.midpoint(high), radius, intensity: 2.0 * radius * radius * radiance })
    });
    points.chain(lamps).collect()
}

impl Description {
    /// The phase functions of its media, each once.
    pub fn phases(&self) -> Vec<Phase> {
        let sides = self.objects.iter().flat_map(|object| match &object.boundary {
            None => [None, None],
            Some(Boundary::Holds(medium)) => [Some(medium), None],
            Some(Boundary::Between { interior, exterior }) => [interior.as_ref(), exterior.as_ref()],
        });
        let mut phases: Vec<Phase> = sides.flatten().chain(&self.medium).map(|medium| medium.phase).collect();
        phases.sort_by(|a, b| a.g.total_cmp(&b.g));
        phases.dedup();
        phases
    }
}
