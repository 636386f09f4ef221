//! Scenes in survey coordinates, where single precision has steps of half a metre, are moved to the origin.

use glam::{Affine3A, DVec3, Vec3};

use super::draft::Draft;
use super::{Light, boundaries, studio};

/// Nearer to the origin than this, nothing is moved.
const FAR: f64 = 1000.0;

fn median(points: &[DVec3]) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| {
        let mut values: Vec<f64> = points.iter().map(|point| point[axis]).collect();
        *values.select_nth_unstable_by(points.len() / 2, f64::total_cmp).1
    }))
}

/// A mesh's vertices, measured from an origin among them if they all lie far from the file's.
pub(super) fn centred(positions: Vec<DVec3>) -> (Vec<Vec3>, DVec3) {
    let step = positions.len() / 1024 + 1;
    let sample: Vec<DVec3> = positions.iter().step_by(step).copied().filter(|point| point.is_finite()).collect();
    let centre = if sample.is_empty() { DVec3::ZERO } else { median(&sample) };
    // A few may stray, such as a dummy vertex at zero.
    let near = sample.iter().filter(|point| 50.0 * point.distance(centre) < centre.length()).count();
    let origin = if centre.length() > FAR && 5 * near >= 4 * sample.len() { centre } else { DVec3::ZERO };
    (positions.into_iter().map(|position| (position - origin).as_vec3()).collect(), origin)
}

/// Moves the origin among the objects, if most of them are far from it for their size, and so is the camera.
pub(super) fn move_to_origin(draft: &mut Draft) {
    let Draft { scene, object_positions, light_positions, views, .. } = draft;
    let mut extents = studio::Extents::default();
    let (mut far, mut smallest) = (Vec::new(), f64::INFINITY);
    for (object, &position) in scene.objects.iter().zip(&*object_positions).filter(|pair| pair.1.length() > FAR) {
        let [low, high] = extents.of(object);
        let size = (high - low).max_element().max(1e-12 * position.length());
        if position.length() > 50.0 * size {
            far.push(position);
            smallest = smallest.min(size);
        }
    }
    if far.is_empty() || 2 * far.len() < scene.objects.len() {
        return;
    }
    // A round origin leaves round numbers exact, such as the centre of a planet.
    let step = smallest.log2().ceil().exp2();
    let origin = (median(&far) / step).round() * step;
    if views.iter().any(|view| view.position.distance(origin) > view.position.length()) {
        return;
    }
    scene.origin = origin;
    let around = views.iter_mut().map(|view| &mut view.medium).chain([&mut scene.medium]).flatten();
    boundaries::move_grids(&mut scene.objects, around, Affine3A::from_translation(-origin.as_vec3()));
    for (object, position) in scene.objects.iter_mut().zip(object_positions) {
        object.to_world.translation = (*position - origin).as_vec3a();
    }
    for (light, exact) in scene.lights.iter_mut().zip(light_positions) {
        match light {
            Light::Point { position, .. } | Light::Spot { position, .. } => *position = (*exact - origin).as_vec3a(),
            Light::Luminaire(luminaire) => luminaire.position = (*exact - origin).as_vec3a(),
            Light::Sky { .. } | Light::Environment { .. } | Light::Daylight(_) | Light::Directional { .. } => {}
        }
    }
    for view in views {
        view.camera.to_world.translation = (view.position - origin).as_vec3a();
    }
}
