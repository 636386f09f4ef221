//! The `<emitter>`s that have no shape.

use glam::{DVec3, Mat3A, Vec2, Vec3A};

use super::spectrum::Role;
use super::{Reader, sensor, transform, unsupported};
use crate::bsdf::{Rgb, Texture};
use crate::scene::daylight::sun_at_time_and_place;
use crate::scene::draft::unit_axes;
use crate::scene::error::Result;
use crate::scene::table::{Entry, NOT_NEGATIVE, Table};
use crate::scene::{Cone, Daylight, Falloff, Light, Luminaire, Slide};

const KINDS: [&str; 8] = ["area", "constant", "envmap", "sunsky", "point", "spot", "projector", "directional"];

impl<'a> Reader<'a> {
    pub(super) fn light(&mut self, emitter: &'a Table) -> Result<()> {
        let to_world = transform::named(emitter, "to_world")?;
        let collapsed = || emitter.origin.error("this emitter's `to_world` scales it to nothing");
        let axis = || to_world.matrix3.z_axis.try_normalize().ok_or_else(collapsed);
        let luminaire = || {
            let plain = Luminaire::point(to_world.translation.as_vec3a(), Rgb::ONE);
            unit_axes(to_world)
                .map(|_| Luminaire { to_world: to_world.as_affine3a().matrix3, ..plain })
                .ok_or_else(collapsed)
        };
        let mut position = to_world.translation;
        let light = match emitter.kind.as_str() {
            "constant" => Light::Sky { radiance: self.color(emitter, "radiance", 1.0, Role::Emission)? },
            "envmap" => {
                let file = emitter.require("filename")?;
                let map = self.assets.map(&file.path(&self.assets.files)?).map_err(|error| file.error(error))?;
                let scale = Rgb::splat(emitter.number("scale", 1.0, NOT_NEGATIVE)?);
                let to_world = unit_axes(to_world).ok_or_else(collapsed)?.matrix3;
                Light::Environment { map, scale, to_world }
            }
            "point" => {
                position = emitter.or("position", position, Entry::vector)?;
                Light::Point {
                    position: position.as_vec3a(),
                    intensity: self.color(emitter, "intensity", 1.0, Role::Emission)?,
                }
            }
            "spot" => self.spot(emitter, luminaire()?)?.into(),
            "projector" => Light::Luminaire(Box::new(self.projector(emitter, luminaire()?)?)),
            "sunsky" | "sky" | "sun" => {
                Light::Daylight(self.daylight(emitter, unit_axes(to_world).ok_or_else(collapsed)?.matrix3)?)
            }
            "directional" => Light::Directional {
                direction: emitter.or("direction", axis()?, Entry::direction)?.as_vec3a(),
                irradiance: self.color(emitter, "irradiance", 1.0, Role::Emission)?,
            },
            "area" => return Err(emitter.origin.error("an area emitter belongs inside a <shape>")),
            _ => return Err(unsupported(emitter, &KINDS)),
        };
        emitter.ignore(&["sampling_weight", "mis_compensation", "cache"]);
        // Paths come from the camera, and find their own media.
        self.children(emitter, "medium")?;
        self.finish(emitter)?;
        self.draft.add_light(light, position).map_err(|problem| emitter.origin.error(problem))
    }

    fn spot(&mut self, emitter: &'a Table, placed: Luminaire) -> Result<Luminaire> {
        let outer = emitter.number("cutoff_angle", 20.0, 0.0..=180.0)?;
        let inner = emitter.number("beam_width", 0.75 * outer, 0.0..=180.0)?.min(outer);
        let picture = self.texture(emitter, "texture", 1.0, Role::Reflectance)?;
        let intensity = self.color(emitter, "intensity", 1.0, Role::Emission)? * picture.constant().unwrap_or(Rgb::ONE);
        let corner = Vec2::splat(outer.min(89.9).to_radians().tan());
        let slide = picture.constant().is_none().then_some(Slide { picture, corner, even: false });
        Ok(Luminaire { intensity, cone: Some(Cone { inner, outer, falloff: Falloff::Linear }), slide, ..placed })
    }

    /// Its picture times π is the irradiance on a screen at a distance of 1.
    fn projector(&mut self, emitter: &'a Table, placed: Luminaire) -> Result<Luminaire> {
        let picture = self.texture(emitter, "irradiance", 1.0, Role::Emission)?;
        let size = match &picture {
            Texture::Bitmap(bitmap) => Vec2::from(bitmap.texels.size().map(|side| side as f32)),
            _ => Vec2::ONE,
        };
        let (fov, axis) = sensor::field_of_view(emitter)?;
        let corner = -size * ((0.5 * fov).to_radians().tan() / axis.extent(size));
        let intensity = Rgb::splat(std::f32::consts::PI * emitter.number("scale", 1.0, NOT_NEGATIVE)?);
        Ok(Luminaire { intensity, slide: Some(Slide { picture, corner, even: true }), ..placed })
    }

    /// Mitsuba 3's sky has z up and north at -x. That of 0.6 has y up and north at -z.
    fn daylight(&mut self, emitter: &'a Table, to_world: Mat3A) -> Result<Daylight> {
        let is_old = emitter.is_old || emitter.kind != "sunsky";
        let [x, y, z] = Vec3A::AXES;
        let compass = to_world * if is_old { Mat3A::from_cols(x, -z, y) } else { Mat3A::from_cols(-y, -x, z) };
        let by_time = compass.as_dmat3() * sun_at_time_and_place(emitter, "sun_direction")?;
        let sun: DVec3 = emitter.or("sun_direction", by_time.normalize(), Entry::direction)?;
        let mut daylight = Daylight::new(sun.as_vec3a(), compass.z_axis);
        daylight.albedo = self.color(emitter, "albedo", if is_old { 0.2 } else { 0.3 }, Role::Reflectance)?;
        if emitter.flag("complex_sun", false)? {
            self.assets.notice("the sun's disc is even, without the darker rim of `complex_sun`".into());
        }
        if is_old {
            let scale = emitter.number("scale", 1.0, NOT_NEGATIVE)?;
            daylight.sky_scale = if emitter.kind == "sun" { 0.0 } else { scale };
            daylight.sun_scale = if emitter.kind == "sky" { 0.0 } else { scale };
            daylight.sun_aperture *= emitter.number("sun_radius_scale", 1.0, 0.0..=300.0)?.max(0.02);
            emitter.ignore(&["resolution"]);
        }
        daylight.with_keys(emitter, self.assets)
    }
}
