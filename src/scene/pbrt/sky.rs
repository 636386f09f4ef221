//! The `infinite` light, whose maps are laid out otherwise than ours.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::sync::Arc;

use glam::{Mat3A, UVec2, Vec2, Vec2Swizzles, Vec3A};
use rayon::prelude::*;

use super::Reader;
use super::light::normalising;
use crate::bsdf::{Rgb, luminance};
use crate::io::Image;
use crate::scene::Light;
use crate::scene::error::Result;
use crate::scene::table::Table;

/// From our maps' directions, with y up, to pbrt's, with z up. Its longitude starts at +x and turns toward +y.
const TO_PBRT: Mat3A = Mat3A::from_cols(Vec3A::Y, Vec3A::Z, Vec3A::NEG_X);

impl Reader<'_> {
    pub(super) fn sky(&mut self, light: &Table, to_world: Mat3A) -> Result<Light> {
        let color = self.light_color(light, "L")?;
        if light.get("portal").is_some() {
            self.approximate("the sky shines through every opening, and not its `portal` alone".into());
        }
        let Some(file) = light.get("filename").or(light.get("mapname")) else {
            return Ok(Light::Sky { radiance: color * normalising(light, "illuminance", || PI)? });
        };
        let source = self.assets.map(&self.path(file)?).map_err(|error| file.error(error))?;
        let map = match file.key.as_str() {
            "mapname" => source,
            _ if source.width == source.height => Arc::new(from_equal_area(&source)),
            _ => return Err(file.must_be("a square equal-area map; convert it with `imgtool makeequiarea`")),
        };
        let scale = color * normalising(light, "illuminance", || illuminance(&map))?;
        Ok(Light::Environment { map, scale, to_world: to_world * TO_PBRT })
    }
}

/// What the upper half brings to a level surface.
fn illuminance(map: &Image) -> f32 {
    let band = PI / (map.height - 1) as f32;
    let rows = map.pixels.chunks(map.width).take(map.height / 2).enumerate();
    let mean = |row: &[[f32; 3]]| row.iter().map(|&texel| luminance(texel.into())).sum::<f32>() / map.width as f32;
    rows.map(|(index, row)| mean(row) * PI * (2.0 * band * index as f32).sin() * band).sum()
}

/// Each texel is the mean over its cell of the square's, which pbrt shows without interpolation. In Clarberg's map (2008)
/// a latitude is a diamond, and the longitude says how far along its side a point is.
fn from_equal_area(square: &Image) -> Image {
    const STEPS: usize = 3;
    let side = square.width;
    let (width, bands) = ((2 * side).max(512), side.max(256));
    let places = |count: usize| (0..count * STEPS).map(|at| (at as f32 + 0.5) / STEPS as f32);
    let longitude = |place: f32| {
        let toward = Vec2::from_angle(place * TAU / width as f32);
        let along = toward.abs().to_angle() / FRAC_PI_2;
        (Vec2::new(1.0 - along, along), toward.signum())
    };
    let longitudes: Vec<(Vec2, Vec2)> = places(width).map(longitude).collect();
    let heights: Vec<f32> = places(bands + 1).map(|place| ((place - 0.5) * PI / bands as f32).cos()).collect();
    let texel = |index: usize| {
        let mut sum = Rgb::ZERO;
        for height in &heights[index / width * STEPS..][..STEPS] {
            let radius = (1.0 - height.abs()).sqrt();
            for &(along, quadrant) in &longitudes[index % width * STEPS..][..STEPS] {
                let point = if *height < 0.0 { 1.0 - along.yx() * radius } else { along * radius };
                let point =
                    ((0.5 + 0.5 * point * quadrant) * side as f32).as_uvec2().min(UVec2::splat(side as u32 - 1));
                sum += Rgb::from(square.pixels[point.y as usize * side + point.x as usize]);
            }
        }
        (sum / (STEPS * STEPS) as f32).to_array()
    };
    Image { width, height: bands + 1, pixels: (0..width * (bands + 1)).into_par_iter().map(texel).collect() }
}
