//! `LightSource` and `AreaLightSource`.

use std::f32::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DVec3, Vec2};

use super::{Reader, unsupported};
use crate::bsdf::{Bitmap, Texture, Wrap, luminance};
use crate::scene::draft::unit_axes;
use crate::scene::error::Result;
use crate::scene::table::{ANY, Entry, Table};
use crate::scene::vocabulary::FOVS;
use crate::scene::{Cone, Emission, Falloff, Light, Luminaire, Slide};

/// The factor that gives a light the total that `key` asks for, where it would have `total` without.
pub(super) fn normalising(light: &Table, key: &'static str, total: impl FnOnce() -> f32) -> Result<f32> {
    let wanted = light.number(key, -1.0, ANY)?;
    Ok(if wanted > 0.0 { Some(wanted / total()).filter(|factor| factor.is_finite()).unwrap_or(0.0) } else { 1.0 })
}

impl<'a> Reader<'a> {
    pub(super) fn light(&mut self, light: &'a Table) -> Result<()> {
        let to_world = self.state.to_world;
        let collapsed = || light.origin.error("this light has no direction; check `from`, `to` and the transform");
        let from = light.or("from", DVec3::ZERO, Entry::vector)?;
        let axis = || (light.or("to", DVec3::Z, Entry::vector)? - from).try_normalize().ok_or_else(collapsed);
        let position = to_world.transform_point3(from);
        let placed = |frame: DMat3| {
            let matrix = to_world * DAffine3::from_mat3(frame);
            unit_axes(matrix).map(|_| matrix.as_affine3a().matrix3).ok_or_else(collapsed)
        };
        let built = match light.kind.as_str() {
            "point" | "goniometric" => {
                let intensity = self.light_color(light, "I")? * normalising(light, "power", || 2.0 * TAU)?;
                Light::Point { position: position.as_vec3a(), intensity }
            }
            "spot" => {
                let outer = light.number("coneangle", 30.0, 0.0..=180.0)?;
                let inner = (outer - light.number("conedeltaangle", 5.0, ANY)?).clamp(0.0, outer);
                let solid_angle = || TAU * (1.0 - 0.5 * (inner.to_radians().cos() + outer.to_radians().cos()));
                let intensity = self.light_color(light, "I")? * normalising(light, "power", solid_angle)?;
                let cone = Some(Cone {
                    inner,
                    outer,
                    falloff: if self.is_v3 { Falloff::Quartic } else { Falloff::Smoothstep },
                });
                let (x, y) = axis()?.any_orthonormal_pair();
                let to_world = placed(DMat3::from_cols(x, y, axis()?))?;
                Light::Luminaire(Box::new(Luminaire {
                    to_world,
                    cone,
                    ..Luminaire::point(position.as_vec3a(), intensity)
                }))
            }
            "projection" => {
                let point = Luminaire::point(position.as_vec3a(), self.light_color(light, "I")?);
                Light::Luminaire(Box::new(Luminaire {
                    to_world: placed(DMat3::IDENTITY)?,
                    slide: Some(self.slide(light)?),
                    ..point
                }))
            }
            "distant" => Light::Directional {
                direction: to_world.transform_vector3(axis()?).try_normalize().ok_or_else(collapsed)?.as_vec3a(),
                irradiance: self.light_color(light, "L")? * normalising(light, "illuminance", || 1.0)?,
            },
            "infinite" | "exinfinite" => self.sky(light, unit_axes(to_world).ok_or_else(collapsed)?.matrix3)?,
            other => return Err(unsupported(light, other, &["point", "spot", "projection", "distant", "infinite"])),
        };
        light.ignore(&["nsamples", "samples"]);
        self.finish(light);
        // Unlike ours, a pbrt scene may have several skies.
        self.draft.scene.lights.push(built);
        self.draft.light_positions.push(position);
        Ok(())
    }

    fn slide(&mut self, light: &Table) -> Result<Slide> {
        let file = light.get("mapname").map_or_else(|| light.require("filename"), Ok)?;
        let bitmap = Bitmap { to_uv: glam::Affine2::IDENTITY, wrap: [Wrap::Clamp; 2], ..self.bitmap(file)? };
        let [width, height] = bitmap.texels.size().map(|side| side as f32);
        let slope = (0.5 * light.number("fov", if self.is_v3 { 45.0 } else { 90.0 }, FOVS)?).to_radians().tan();
        let corner = Vec2::new(width, -height) * (slope / width.min(height));
        Ok(Slide { picture: bitmap.into(), corner, even: false })
    }

    /// The glow of a shape, if there is a current area light. `area` is that in the world.
    pub(super) fn emission(&mut self, area: impl FnOnce() -> f32) -> Result<Option<Emission>> {
        let Some(light) = self.state.emitter else { return Ok(None) };
        if !["diffuse", "area"].contains(&light.kind.as_str()) {
            return Err(unsupported(light, &light.kind, &["diffuse"]));
        }
        let (color, two_sided) = (self.light_color(light, "L")?, light.flag("twosided", false)?);
        let picture = light.or("filename", 1.0.into(), |file| self.bitmap(file).map(Texture::from))?;
        let power = || luminance(picture.mean()) * area() * if two_sided { TAU } else { PI };
        let radiance = picture.scaled(color * normalising(light, "power", power)?);
        light.ignore(&["nsamples", "samples"]);
        self.finish(light);
        Ok(Some(Emission { radiance, two_sided }))
    }
}
