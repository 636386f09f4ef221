//! The `<emitter>`s that have no shape.

use super::spectrum::Role;
use super::{Reader, transform, unsupported};
use crate::bsdf::Rgb;
use crate::scene::error::Result;
use crate::scene::table::{Entry, NOT_NEGATIVE, Table};
use crate::scene::{Falloff, Light};

impl<'a> Reader<'a> {
    pub(super) fn light(&mut self, emitter: &'a Table) -> Result<()> {
        let to_world = transform::named(emitter, "to_world")?;
        let collapsed = || emitter.origin.error("this emitter's `to_world` scales it to nothing");
        let axis = || to_world.matrix3.z_axis.try_normalize().ok_or_else(collapsed);
        let mut position = to_world.translation;
        let light = match emitter.kind.as_str() {
            "constant" => Light::Sky { radiance: self.color(emitter, "radiance", 1.0, Role::Emission)? },
            "envmap" => {
                let file = emitter.require("filename")?;
                let map = self.assets.map(&file.path(&self.assets.files)?).map_err(|error| file.error(error))?;
                let scale = Rgb::splat(emitter.number("scale", 1.0, NOT_NEGATIVE)?);
                let to_world = crate::scene::draft::unit_axes(to_world).ok_or_else(collapsed)?.matrix3;
                Light::Environment { map, scale, to_world }
            }
            "point" => {
                position = emitter.or("position", position, Entry::vector)?;
                Light::Point {
                    position: position.as_vec3a(),
                    intensity: self.color(emitter, "intensity", 1.0, Role::Emission)?,
                }
            }
            "spot" => {
                let outer = emitter.number("cutoff_angle", 20.0, 0.0..=180.0)?;
                Light::Spot {
                    position: to_world.translation.as_vec3a(),
                    direction: axis()?.as_vec3a(),
                    intensity: self.color(emitter, "intensity", 1.0, Role::Emission)?
                        * self.color(emitter, "texture", 1.0, Role::Reflectance)?,
                    inner: emitter.number("beam_width", 0.75 * outer, 0.0..=180.0)?.min(outer),
                    outer,
                    falloff: Falloff::Linear,
                }
            }
            "directional" => Light::Directional {
                direction: emitter.or("direction", axis()?, Entry::direction)?.as_vec3a(),
                irradiance: self.color(emitter, "irradiance", 1.0, Role::Emission)?,
            },
            "area" => return Err(emitter.origin.error("an area emitter belongs inside a <shape>")),
            _ => return Err(unsupported(emitter, &["area", "constant", "envmap", "point", "spot", "directional"])),
        };
        emitter.ignore(&["sampling_weight", "mis_compensation", "cache"]);
        self.finish(emitter)?;
        self.draft.add_light(light, position).map_err(|problem| emitter.origin.error(problem))
    }
}
