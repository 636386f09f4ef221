//! `<sensor>`.

use glam::{DAffine3, DVec3, UVec2, Vec2};

use super::{Reader, film, transform, unsupported};
use crate::scene::draft::{View, unit_axes};
use crate::scene::error::Result;
use crate::scene::table::{ANY, NOT_NEGATIVE, POSITIVE, Table};
use crate::scene::vocabulary::{FOV_AXES, FOVS};
use crate::scene::{Camera, FovAxis, Projection};

const KINDS: [&str; 3] = ["perspective", "thinlens", "orthographic"];

impl<'a> Reader<'a> {
    pub(super) fn views(&mut self, sensors: &[&'a Table], replaced: &mut Vec<&'a Table>) -> Result<()> {
        film::default().apply(&mut self.draft.scene);
        for (index, &sensor) in sensors.iter().enumerate() {
            // Further sensors are often meters, which are no views.
            if index > 0 && !KINDS.contains(&sensor.kind.as_str()) {
                self.assets.notice(format!("skipping the sensor `{:.40}`", sensor.kind));
                continue;
            }
            let view = self.view(sensor, replaced)?;
            self.draft.views.push(view);
        }
        Ok(())
    }

    fn view(&mut self, sensor: &'a Table, replaced: &mut Vec<&'a Table>) -> Result<View> {
        let mut film = self.film(sensor, replaced)?;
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
                let [width, height] = (UVec2::from(film.size).as_vec2() / film.window.extent).as_dvec2().to_array();
                let [across, up, deep] = [0, 1, 2].map(|axis| placed.matrix3.col(axis).length());
                if (across / up - 1.0).abs() > 1e-3 {
                    return Err(sensor
                        .origin
                        .error("pixels that are not square are not supported; scale x and y alike"));
                }
                // The scale moves the near plane, and leaves the depth of the view as it is.
                (near_clip, far_clip) = (near_clip * deep as f32, near_clip * deep as f32 + (far_clip - near_clip));
                Projection::Orthographic { half_height: (up * height / width) as f32 }
            }
            _ => return Err(unsupported(sensor, &KINDS)),
        };
        let [x, y] = ["principal_point_offset_x", "principal_point_offset_y"].map(|key| sensor.number(key, 0.0, ANY));
        film.window.offset += Vec2::new(x?, y?);
        sensor.ignore(&["shutter_open", "shutter_close"]);
        let medium = self.medium_around(sensor)?;
        self.finish(sensor)?;
        let camera = Camera { to_world, projection, near_clip, far_clip };
        Ok(View {
            name: sensor.id.clone().unwrap_or_default(),
            camera,
            position: placed.translation,
            film: Some(film),
            medium,
        })
    }
}

pub(super) fn field_of_view(sensor: &Table) -> Result<(f32, FovAxis)> {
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
