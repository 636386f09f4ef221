//! `<film>`, with its filter, and `<sampler>`.

use glam::{UVec2, Vec2};

use super::Reader;
use crate::scene::draft::Film;
use crate::scene::error::Result;
use crate::scene::table::Table;
use crate::scene::vocabulary::{COUNTS, SIDES};
use crate::scene::{Filter, Window};

const SAMPLERS: [&str; 5] = ["independent", "stratified", "multijitter", "orthogonal", "ldsampler"];
const DEFAULT_FILTER: Filter = Filter::Gaussian { stddev: 0.5 };

pub(super) fn default() -> Film {
    Film::new([768, 576], DEFAULT_FILTER)
}

impl<'a> Reader<'a> {
    /// The film of a sensor. Plugins that ours stand in for are added to `replaced`.
    pub(super) fn film(&mut self, sensor: &'a Table, replaced: &mut Vec<&'a Table>) -> Result<Film> {
        let mut film = default();
        if let Some(sampler) = self.child(sensor, "sampler")? {
            replaced.extend((sampler.kind != "independent").then_some(sampler));
            film.spp = sampler.or("sample_count", None, |count| Ok(Some(count.whole(COUNTS)? as u32)))?;
            sampler.ignore(&["seed", "jitter", "strength"]);
            self.finish_known(sampler, &SAMPLERS, &["sample_count"])?;
        }
        let Some(plugin) = self.child(sensor, "film")? else { return Ok(film) };
        (film.size, film.window) = pixels(plugin, film.size)?;
        film.exposure = Some(plugin.number("exposure", 0.0, -100.0..=100.0)?);
        if let Some(filter) = self.child(plugin, "rfilter")? {
            film.filter = match filter.kind.as_str() {
                "box" => Filter::Box,
                "tent" => Filter::Tent { radius: filter.number("radius", 1.0, 0.001..=100.0)? },
                "gaussian" => Filter::Gaussian { stddev: filter.number("stddev", 0.5, 0.001..=100.0)? },
                _ => {
                    replaced.push(filter);
                    DEFAULT_FILTER
                }
            };
            self.finish_known(filter, &["box", "tent", "gaussian"], &[])?;
        }
        let format = plugin.or("pixel_format", "rgb", |format| format.text())?;
        if !format.eq_ignore_ascii_case("rgb") {
            self.assets.notice(format!("the picture holds R, G and B, and not the `pixel_format` {format:.40}"));
        }
        replaced.extend((plugin.kind != "hdrfilm").then_some(plugin));
        plugin.ignore(&["file_format", "component_format", "banner", "compensate", "sample_border"]);
        self.finish_known(plugin, &["hdrfilm"], &["width", "height", "crop_width", "crop_height", "crop_offset_x"])?;
        Ok(film)
    }
}

/// The size of the crop window, and its place in the frame.
fn pixels(film: &Table, default: [u32; 2]) -> Result<([u32; 2], Window)> {
    let pair = |[x, y]: [&'static str; 2], default: UVec2, least: i64| {
        let side = |key, default| film.or(key, default, |side| Ok(side.whole(least..=*SIDES.end())? as u32));
        Ok(UVec2::new(side(x, default.x)?, side(y, default.y)?))
    };
    let frame = pair(["width", "height"], default.into(), 1)?;
    let size = pair(["crop_width", "crop_height"], frame, 1)?;
    let offset = pair(["crop_offset_x", "crop_offset_y"], UVec2::ZERO, 0)?;
    if (offset + size).cmpgt(frame).any() {
        return Err(film
            .origin
            .error(format!("the crop window reaches past the film's {}x{} pixels", frame.x, frame.y)));
    }
    let share = |pixels: UVec2| -> Vec2 { pixels.as_vec2() / frame.as_vec2() };
    Ok((size.into(), Window { offset: share(offset), extent: share(size) }))
}
