//! Which scenes get the studio's sky.

use std::path::Path;

use glam::Mat3A;

use super::assets::Assets;
use super::draft::{Draft, surrounds};
use super::error::Result;
use super::{Description, Light, studio};
use crate::bsdf::Rgb;

/// Applies `--env`, or lights a model as the viewers that it was made for would.
pub(super) fn choose(draft: &mut Draft, env: Option<&Path>, assets: &mut Assets) -> Result<()> {
    let Description { lights, objects, exposure, .. } = &mut draft.scene;
    // Beside lamps in candela, the sky is as bright in the picture as it is alone.
    let studio = || studio::sky(if draft.stays_dark || lights.is_empty() { 1.0 } else { (-*exposure).exp2() });
    if let Some(path) = env {
        let sky = match path.to_str().filter(|_| !path.is_file()) {
            Some("none") => None,
            Some("studio") => Some(studio()),
            _ => Some(Light::Environment { map: assets.map(path)?, scale: Rgb::ONE, to_world: Mat3A::IDENTITY }),
        };
        lights.retain(|light| !surrounds(light));
        lights.extend(sky);
        return Ok(());
    }
    let has_light = !lights.is_empty() || objects.iter().any(|object| object.emission.is_some());
    let notice = match (draft.stays_dark, has_light) {
        (true, true) => return Ok(()),
        (true, false) => "the scene has no light, so it is black; --env studio or --env FILE supplies one",
        (false, true) => "a studio sky lights the model, as in a viewer; --env none leaves only its own light",
        (false, false) => "the scene has no light, so a studio sky lights it; --env FILE supplies another",
    };
    let sky = (!draft.stays_dark).then(studio);
    lights.extend(sky);
    assets.notice(notice.into());
    Ok(())
}
