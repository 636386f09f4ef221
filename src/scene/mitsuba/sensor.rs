//! `<sensor>`, with its film and sampler, and `<integrator>`.

use glam::{DAffine3, DVec3};

use super::{Reader, transform, unsupported};
use crate::scene::draft::unit_axes;
use crate::scene::error::Result;
use crate::scene::table::{ANY, NOT_NEGATIVE, POSITIVE, Table};
use crate::scene::vocabulary::{self, COUNTS, FOV_AXES, FOVS, SIDES};
use crate::scene::{Camera, Filter, FovAxis, Projection};

impl<'a> Reader<'a> {
    pub(super) fn view(&mut self, sensors: &[&'a Table], integrator: Option<&'a Table>) -> Result<()> {
        let mut replaced = Vec::new();
        if let Some(integrator) = integrator {
            self.integrator(integrator, &mut replaced)?;
        }
        (self.draft.scene.size, self.draft.scene.filter) = ([768, 576], Filter::Gaussian { stddev: 0.5 });
        if let Some(&sensor) = sensors.first() {
            if let Some(sampler) = self.child(sensor, "sampler")? {
                replaced.extend((sampler.kind != "independent").then_some(sampler));
                self.draft.scene.spp =
                    sampler.or("sample_count", None, |count| Ok(Some(count.whole(COUNTS)? as u32)))?;
            }
            if let Some(film) = self.child(sensor, "film")? {
                self.film(film, &mut replaced)?;
            }
            let camera = self.camera(sensor)?;
            self.draft.cameras.push((sensor.id.clone().unwrap_or_default(), camera));
        }
        // Further sensors are often meters, which are no views.
        for &sensor in sensors.iter().skip(1) {
            let _ = (self.child(sensor, "sampler")?, self.child(sensor, "film")?);
            let camera = self.camera(sensor).ok();
            self.draft.cameras.extend(camera.map(|camera| (sensor.id.clone().unwrap_or_default(), camera)));
        }
        if !replaced.is_empty() {
            let names: Vec<String> =
                replaced.iter().map(|plugin| format!("{} `{}`", plugin.tag, plugin.kind)).collect();
            self.assets.notice(format!("using our own in place of the scene's {}", names.join(", ")));
        }
        Ok(())
    }

    fn integrator(&mut self, outer: &'a Table, replaced: &mut Vec<&'a Table>) -> Result<()> {
        replaced.extend((!["path", "direct"].contains(&outer.kind.as_str())).then_some(outer));
        // `aov`, `moment` and `adaptive` wrap the one that decides the picture.
        let integrator = self.children(outer, "integrator")?.first().copied().unwrap_or(outer);
        let default = integrator.kind.starts_with("direct").then_some(2);
        self.draft.scene.max_depth = integrator.or("max_depth", default, vocabulary::max_depth)?;
        self.draft.scene.hide_emitters = integrator.flag("hide_emitters", false)?;
        Ok(())
    }

    fn film(&mut self, film: &'a Table, replaced: &mut Vec<&'a Table>) -> Result<()> {
        replaced.extend((film.kind != "hdrfilm").then_some(film));
        let side = |key, default| film.or(key, default, |side| Ok(side.whole(SIDES)? as u32));
        let [width, height] = [side("width", 768)?, side("height", 576)?];
        let crop = [("crop_width", width), ("crop_height", height), ("crop_offset_x", 0), ("crop_offset_y", 0)];
        for (key, whole) in crop {
            only_default(film, key, whole.into(), "a crop window")?;
        }
        self.draft.scene.size = [width, height];
        self.draft.scene.exposure = film.number("exposure", 0.0, -100.0..=100.0)?;
        if let Some(filter) = self.child(film, "rfilter")? {
            self.draft.scene.filter = match filter.kind.as_str() {
                "box" => Filter::Box,
                "tent" => Filter::Tent { radius: filter.number("radius", 1.0, 0.001..=100.0)? },
                "gaussian" => Filter::Gaussian { stddev: filter.number("stddev", 0.5, 0.001..=100.0)? },
                _ => {
                    replaced.push(filter);
                    Filter::Gaussian { stddev: 0.5 }
                }
            };
        }
        Ok(())
    }

    fn camera(&mut self, sensor: &'a Table) -> Result<Camera> {
        // Mitsuba's cameras look down +z, with x to the left.
        let placed = transform::named(sensor, "to_world")? * DAffine3::from_scale(DVec3::new(-1.0, 1.0, -1.0));
        let to_world =
            unit_axes(placed).ok_or_else(|| sensor.origin.error("`to_world` scales this sensor to nothing"))?;
        let mut near_clip = sensor.number("near_clip", 0.01, NOT_NEGATIVE)?;
        let mut far_clip =
            sensor.or("far_clip", 1e4, |far| far.number(near_clip.next_up().into()..=f64::INFINITY))? as f32;
        let focus_distance = sensor.number("focus_distance", far_clip.min(1e30), NOT_NEGATIVE)?;
        let projection = match sensor.kind.as_str() {
            "perspective" | "thinlens" => {
                let (fov, axis) = field_of_view(sensor)?;
                let is_lens = sensor.kind == "thinlens" && focus_distance > 0.0;
                let aperture_radius = if is_lens { sensor.number("aperture_radius", 0.0, NOT_NEGATIVE)? } else { 0.0 };
                let focus_distance = if is_lens { focus_distance } else { 1.0 };
                Projection::Perspective { fov, axis, aperture_radius, focus_distance }
            }
            "orthographic" => {
                let [width, height] = self.draft.scene.size.map(f64::from);
                let [across, up, deep] = [0, 1, 2].map(|axis| placed.matrix3.col(axis).length());
                if (across / up - 1.0).abs() > 1e-3 {
                    return Err(sensor
                        .origin
                        .error("pixels that are not square are not supported; scale x and y alike"));
                }
                (near_clip, far_clip) = (near_clip * deep as f32, far_clip * deep as f32);
                Projection::Orthographic { half_height: (up * height / width) as f32 }
            }
            _ => return Err(unsupported(sensor, &["perspective", "thinlens", "orthographic"])),
        };
        for key in ["principal_point_offset_x", "principal_point_offset_y"] {
            only_default(sensor, key, 0.0, "a shifted lens")?;
        }
        sensor.ignore(&["shutter_open", "shutter_close"]);
        self.finish(sensor)?;
        Ok(Camera { to_world, projection, near_clip, far_clip })
    }
}

fn field_of_view(sensor: &Table) -> Result<(f32, FovAxis)> {
    sensor.exclusive("fov", "focal_length")?;
    let axis = sensor.choice("fov_axis", FovAxis::X, &FOV_AXES)?;
    if let Some(fov) = sensor.get("fov") {
        return Ok((fov.number(FOVS)? as f32, axis));
    }
    let millimetres = sensor.or("focal_length", 50.0, |entry| {
        let with_unit = entry.as_text().and_then(|text| text.trim().strip_suffix("mm")?.trim().parse().ok());
        with_unit.filter(|length| POSITIVE.contains(length)).map_or_else(|| entry.number(POSITIVE), Ok)
    })?;
    // As on 36 by 24 mm film.
    let fov = 2.0 * (36f64.hypot(24.0) / (2.0 * millimetres)).atan().to_degrees();
    Ok((fov.clamp(*FOVS.start(), *FOVS.end()) as f32, FovAxis::Diagonal))
}

fn only_default(plugin: &Table, key: &'static str, default: f64, feature: &str) -> Result<()> {
    plugin.or(key, (), |entry| match entry.number(ANY)? == default {
        true => Ok(()),
        false => Err(entry.error(format!("{feature} is not supported; remove `{key}`"))),
    })
}
