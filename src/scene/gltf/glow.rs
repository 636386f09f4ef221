//! Whether a model's glow is meant to light it. Viewers light every model themselves, so its makers use glow for dials
//! and labels.

use std::collections::HashMap;

use crate::bsdf::{Rgb, Texture};
use crate::scene::{Description, studio};

/// Glow that averages less than this over the surfaces that need light leaves them too dark to make out.
const DIM: f32 = 0.25;

/// True where something is brighter than a screen's white, or much glows. `needs_light` says of each material whether
/// it is rough and not black.
pub(super) fn lights_the_scene(scene: &Description, needs_light: &[bool]) -> bool {
    if scene.objects.iter().all(|object| object.emission.is_none()) {
        return false;
    }
    let (mut emitted, mut unlit_area, mut radiances, mut areas) = (0.0, 0.0, HashMap::new(), studio::Areas::default());
    for object in &scene.objects {
        let measure = |radiance: &Texture| [radiance.mean(), radiance.max()].map(Rgb::max_element);
        let own = || object.emission.as_ref().map_or([0.0; 2], |glow| measure(&glow.radiance));
        let ([mean, peak], area) = (*radiances.entry(object.material).or_insert_with(own), areas.roughly(object));
        if peak > 1.0 {
            return true;
        }
        emitted += mean * area;
        unlit_area += if needs_light[object.material] { area } else { 0.0 };
    }
    emitted >= DIM * unlit_area
}
