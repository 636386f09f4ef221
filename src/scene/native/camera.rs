//! `[camera]`, read and written.

use glam::{DVec3, Vec3A};

use crate::scene::draft::View;
use crate::scene::error::Result;
use crate::scene::table::{Entry, NOT_NEGATIVE, POSITIVE, Table};
use crate::scene::vocabulary::{FOV_AXES, FOVS};
use crate::scene::{Camera, FovAxis, Projection};

pub(super) fn read(table: &Table) -> Result<View> {
    let position = table.require("position")?.vector()?;
    table.exclusive("look_at", "direction")?;
    let view = table.or("direction", table.or("look_at", DVec3::ZERO, Entry::vector)? - position, Entry::direction)?;
    let is_vertical = view.x == 0.0 && view.z == 0.0;
    let up = table.or("up", if is_vertical { DVec3::NEG_Z } else { DVec3::Y }, Entry::direction)?;
    let mut to_world = Camera::look_at(Vec3A::ZERO, view.normalize_or_zero().as_vec3a(), up.as_vec3a())
        .ok_or_else(|| table.origin.error("`look_at` must differ from `position`, and the view from `up`"))?;
    to_world.translation = position.as_vec3a();
    if table.flag("mirrored", false)? {
        to_world.matrix3.x_axis *= -1.0;
    }
    table.exclusive("fov", "half_height")?;
    let projection = match table.get("half_height") {
        Some(half_height) => Projection::Orthographic { half_height: half_height.number(POSITIVE)? as f32 },
        None => Projection::Perspective {
            fov: table.number("fov", 40.0, FOVS)?,
            axis: table.choice("fov_axis", FovAxis::X, &FOV_AXES)?,
            aperture_radius: table.number("aperture_radius", 0.0, NOT_NEGATIVE)?,
            focus_distance: table.number("focus_distance", view.length() as f32, POSITIVE)?,
        },
    };
    let near_clip = table.number("near_clip", 0.0, NOT_NEGATIVE)?;
    let far_clip = table.number("far_clip", f32::INFINITY, near_clip.next_up().into()..=f64::INFINITY)?;
    let camera = Camera { to_world, projection, near_clip, far_clip };
    table.finish().map(|()| View { name: "camera".into(), camera, position, film: None, medium: None })
}

impl Camera {
    /// The `[camera]` table that gives this view.
    pub fn to_toml(&self) -> String {
        self.to_toml_from(DVec3::ZERO)
    }

    /// The same, for a scene that was moved from its file's [`origin`](crate::scene::Description::origin).
    pub fn to_toml_from(&self, origin: DVec3) -> String {
        let axes = self.to_world.matrix3;
        // Rounding hides the noise in unit vectors; adding 0 drops the sign of a zero.
        let unit = |axis: Vec3A| (axis * 1e6).round() / 1e6 + 0.0;
        let vectors = [("direction", unit(-axes.z_axis)), ("up", unit(axes.y_axis))];
        let position = match origin {
            DVec3::ZERO => format!("{:?}", self.to_world.translation.to_array()),
            _ => format!("{:?}", (origin + self.to_world.translation.as_dvec3()).to_array()),
        };
        let mut lines = vec!["[camera]".to_string(), format!("position = {position}")];
        lines.extend(vectors.map(|(key, vector)| format!("{key} = {:?}", vector.to_array())));
        match self.projection {
            Projection::Orthographic { half_height } => lines.push(format!("half_height = {half_height:?}")),
            Projection::Perspective { fov, axis, aperture_radius, focus_distance } => {
                lines.push(format!("fov = {fov:?}"));
                let named = FOV_AXES.iter().filter(|known| known.1 == axis && axis != FovAxis::X);
                lines.extend(named.map(|(name, _)| format!("fov_axis = \"{name}\"")));
                lines.extend((aperture_radius > 0.0).then(|| format!("aperture_radius = {aperture_radius:?}")));
                lines.push(format!("focus_distance = {focus_distance:?}"));
            }
        }
        lines.extend((axes.determinant() < 0.0).then(|| "mirrored = true".into()));
        lines.extend((self.near_clip > 0.0).then(|| format!("near_clip = {:?}", self.near_clip)));
        lines.extend(self.far_clip.is_finite().then(|| format!("far_clip = {:?}", self.far_clip)));
        lines.join("\n") + "\n"
    }
}
