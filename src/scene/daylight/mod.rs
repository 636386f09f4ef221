//! The sun and a clear sky, after Hosek and Wilkie (2012, 2013), in Mitsuba's units.

mod almanac;

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::sync::{Arc, LazyLock};

pub(super) use almanac::sun_at_time_and_place;
use glam::{DVec3, Mat3A, Vec3A};
use hw_skymodel::rgb::{Channel, SkyParams, SkyState};
use rayon::prelude::*;

use super::assets::Assets;
use super::error::Result;
use super::spectrum::{self, Y_INTEGRAL};
use super::table::{NOT_NEGATIVE, Table};
use crate::bsdf::Rgb;
use crate::io::Image;
use crate::light::{Distant, Environment, Sun};

/// The rows of `sun.csv`: for each turbidity from 1 to 10, every third degree of elevation from 2.
static SUN: LazyLock<Vec<Vec<f64>>> = LazyLock::new(|| spectrum::table(include_str!("sun.csv")).collect());
const ELEVATIONS: usize = 30;

/// The sun and a clear sky. Nothing shines from below the horizon, and nothing at all once the sun has set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Daylight {
    /// The unit direction toward the sun.
    pub sun: Vec3A,
    /// The unit direction of the zenith.
    pub up: Vec3A,
    /// The haze, from 1 to 10: 2 is arctic air, 3 a clear day, 6 a warm and moist one.
    pub turbidity: f32,
    /// The albedo of the ground, which brightens the sky.
    pub albedo: Rgb,
    /// A factor on the sky.
    pub sky_scale: f32,
    /// A factor on the sun.
    pub sun_scale: f32,
    /// The sun's angular diameter in degrees. It changes the shadows, and not the irradiance.
    pub sun_aperture: f32,
}

impl Daylight {
    /// Mitsuba's defaults, with the sun and the zenith in these directions.
    pub fn new(sun: Vec3A, up: Vec3A) -> Self {
        let (sky_scale, sun_scale, albedo) = (1.0, 1.0, Rgb::splat(0.3));
        Self { sun, up, turbidity: 3.0, albedo, sky_scale, sun_scale, sun_aperture: 0.5358 }
    }

    /// Takes the keys that Mitsuba's XML and our TOML share.
    pub(super) fn with_keys(self, table: &Table, assets: &mut Assets) -> Result<Self> {
        if self.elevation() < 0.0 {
            assets.notice("the sun is below the horizon, so it and the sky are dark".into());
        }
        Ok(Self {
            turbidity: table.number("turbidity", self.turbidity, 1.0..=10.0)?,
            sky_scale: table.number("sky_scale", self.sky_scale, NOT_NEGATIVE)?,
            sun_scale: table.number("sun_scale", self.sun_scale, NOT_NEGATIVE)?,
            sun_aperture: table.number("sun_aperture", self.sun_aperture, 0.01..=179.0)?,
            ..self
        })
    }

    /// The sun's, in radians.
    fn elevation(&self) -> f32 {
        self.sun.dot(self.up).clamp(-1.0, 1.0).asin()
    }

    pub(super) fn lights(&self) -> impl Iterator<Item = Distant> {
        let is_day = self.elevation() >= 0.0;
        let sky = (is_day && self.sky_scale > 0.0).then(|| self.sky()).flatten();
        let sun = (is_day && self.sun_scale > 0.0).then(|| {
            let radius = (0.5 * self.sun_aperture).to_radians();
            Distant::Sun(Sun::new(self.sun, self.up, radius, self.sun_irradiance() * self.sun_scale))
        });
        sky.into_iter().chain(sun)
    }

    fn sun_irradiance(&self) -> Rgb {
        let between = |place: f32, count: usize| {
            let place = f64::from(place).clamp(0.0, count as f64 - 1.0);
            let low = (place as usize).min(count - 2);
            (low, place - low as f64)
        };
        let (haze, hazier) = between(self.turbidity - 1.0, SUN.len() / ELEVATIONS);
        let (height, higher) = between((self.elevation().to_degrees() - 2.0) / 3.0, ELEVATIONS);
        let row = |index: usize| DVec3::from_slice(&SUN[index][2..]);
        let at = |haze: usize| row(haze * ELEVATIONS + height).lerp(row(haze * ELEVATIONS + height + 1), higher);
        at(haze).lerp(at(haze + 1), hazier).max(DVec3::ZERO).as_vec3a()
    }

    /// As a map, whose rows are the closer since the sky changes fastest at the horizon.
    fn sky(&self) -> Option<Distant> {
        const WIDTH: usize = 512;
        const BANDS: usize = 1024;
        let (elevation, albedo) = (self.elevation().min(FRAC_PI_2), self.albedo.clamp(Rgb::ZERO, Rgb::ONE).to_array());
        let model = SkyState::new(&SkyParams { elevation, turbidity: self.turbidity.clamp(1.0, 10.0), albedo }).ok()?;
        let (z, x) = self.up.any_orthonormal_pair();
        let to_world = Mat3A::from_cols(x, self.up, z);
        let mut pixels = vec![[0.0; 3]; WIDTH * (BANDS + 1)];
        pixels[..WIDTH * (BANDS / 2 + 1)].par_iter_mut().enumerate().for_each(|(index, pixel)| {
            let (theta, phi) =
                (PI * (index / WIDTH) as f32 / BANDS as f32, TAU * ((index % WIDTH) as f32 + 0.5) / WIDTH as f32);
            let direction = to_world * Vec3A::new(phi.sin() * theta.sin(), theta.cos(), -phi.cos() * theta.sin());
            let gamma = 2.0 * (0.5 * direction.distance(self.sun)).min(1.0).asin();
            *pixel = [Channel::R, Channel::G, Channel::B].map(|channel| model.radiance(theta, gamma, channel).max(0.0));
        });
        let (map, scale) = (Image { width: WIDTH, height: BANDS + 1, pixels }, self.sky_scale / Y_INTEGRAL as f32);
        Some(Distant::Environment(Box::new(
            Environment::new(Arc::new(map), Rgb::splat(scale), to_world).above_horizon(),
        )))
    }
}
