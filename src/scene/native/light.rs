//! `[lights.NAME]`.

use glam::{DVec3, Vec3A};

use super::Reader;
use super::object::placement;
use super::texture::{Kind, constant};
use crate::bsdf::Rgb;
use crate::scene::daylight::sun_at_time_and_place;
use crate::scene::draft::unit_axes;
use crate::scene::error::Result;
use crate::scene::table::{Entry, Table};
use crate::scene::{Daylight, Falloff, Light, studio};

impl Reader<'_> {
    pub(super) fn light(&mut self, table: &Table) -> Result<()> {
        let color = |key| table.or(key, Rgb::ONE, |entry| constant(entry, Kind::Light));
        let position = || table.require("position")?.vector();
        let kind = table.require("type")?;
        let light = match kind.text()? {
            "sky" => Light::Sky { radiance: color("radiance")? },
            "environment" | "studio" => {
                let map = if kind.text()? == "studio" {
                    studio::map()
                } else {
                    let file = table.require("file")?;
                    self.assets.map(&file.path(&self.assets.files)?).map_err(|error| file.error(error))?
                };
                let turned =
                    unit_axes(placement(table)?).ok_or_else(|| table.origin.error("this scales the map to nothing"))?;
                Light::Environment { map, scale: color("strength")?, to_world: turned.matrix3 }
            }
            "sunsky" => {
                let [east, north, up] = sun_at_time_and_place(table, "sun_direction")?.to_array();
                let sun = table.or("sun_direction", DVec3::new(east, up, -north), Entry::direction)?;
                let mut daylight = Daylight::new(sun.as_vec3a(), Vec3A::Y).with_keys(table, self.assets)?;
                daylight.albedo = table.or("albedo", daylight.albedo, |albedo| constant(albedo, Kind::Color))?;
                Light::Daylight(daylight)
            }
            "point" => Light::Point { position: position()?.as_vec3a(), intensity: color("intensity")? },
            "spot" => {
                table.exclusive("look_at", "direction")?;
                let toward = table.or("look_at", DVec3::ZERO, Entry::vector)? - position()?;
                let direction = table.or("direction", toward, Entry::direction)?.try_normalize();
                let outer = table.number("angle", 20.0, 0.0..=180.0)?;
                Light::Spot {
                    position: position()?.as_vec3a(),
                    direction: direction
                        .ok_or_else(|| table.origin.error("`look_at` must differ from `position`"))?
                        .as_vec3a(),
                    intensity: color("intensity")?,
                    inner: table.number("inner_angle", 0.75 * outer, 0.0..=outer.into())?,
                    outer,
                    falloff: table.choice(
                        "falloff",
                        Falloff::Linear,
                        &[("linear", Falloff::Linear), ("smooth", Falloff::Smooth)],
                    )?,
                }
            }
            "directional" => Light::Directional {
                direction: table.require("direction")?.direction()?.as_vec3a(),
                irradiance: color("irradiance")?,
            },
            other => {
                return Err(
                    kind.unknown(other, ["sky", "environment", "studio", "sunsky", "point", "spot", "directional"])
                );
            }
        };
        table.finish()?;
        self.draft
            .add_light(light, table.or("position", DVec3::ZERO, Entry::vector)?)
            .map_err(|problem| table.origin.error(problem))
    }
}
