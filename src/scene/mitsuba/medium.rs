//! `<medium>`, with its `<volume>`s and its `<phase>`.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::spectrum::{Role, color};
use super::{Reader, transform, unsupported};
use crate::bsdf::{Phase, Rgb};
use crate::medium::{Boundary, Grid, Medium, Voxels};
use crate::scene::error::Result;
use crate::scene::table::{Entry, NOT_NEGATIVE, Table};
use crate::scene::{measured_media, vol};

/// A constant, or a factor on a grid.
type Volume = (Rgb, Option<Grid>);

/// Mitsuba 0.6 has its measured media per decimetre.
const MILLIMETRES: f32 = 100.0;

impl<'a> Reader<'a> {
    /// The media on the two sides of a shape, if it names any.
    pub(super) fn boundary(&mut self, shape: &'a Table) -> Result<Option<Boundary>> {
        let mut side = |key| {
            let Some(entry) = shape.get(key) else { return Ok(None) };
            let plugin = self.plugin(entry)?.filter(|plugin| plugin.tag == "medium");
            self.medium(plugin.ok_or_else(|| entry.must_be("a <medium>, or a <ref> to one"))?)
        };
        let (interior, exterior) = (side("interior")?, side("exterior")?);
        for entry in shape.entries.iter().filter(|entry| !entry.is_read.get()) {
            if self.plugin(entry)?.is_some_and(|plugin| plugin.tag == "medium") {
                return Err(entry.error("a shape's medium needs name=\"interior\" or name=\"exterior\""));
            }
        }
        Ok((interior.is_some() || exterior.is_some()).then_some(Boundary::Between { interior, exterior }))
    }

    /// The medium that a sensor stands in.
    pub(super) fn medium_around(&mut self, plugin: &'a Table) -> Result<Option<Arc<Medium>>> {
        self.child(plugin, "medium")?.map_or(Ok(None), |medium| self.medium(medium))
    }

    /// `None` where the scene's integrator ignores media.
    fn medium(&mut self, plugin: &'a Table) -> Result<Option<Arc<Medium>>> {
        if let Some(kind) = self.ignores_media {
            self.assets.notice(format!("the integrator `{kind}` ignores media, as in Mitsuba; `volpath` renders them"));
            return Ok(None);
        }
        let key = std::ptr::from_ref(plugin);
        if !self.media.contains_key(&key) {
            let mut medium = match plugin.kind.as_str() {
                "homogeneous" if plugin.is_old => old_homogeneous(plugin)?,
                "homogeneous" | "heterogeneous" => self.volumes(plugin)?,
                _ => return Err(unsupported(plugin, &["homogeneous", "heterogeneous"])),
            };
            medium.extinction *= plugin.number("scale", 1.0, NOT_NEGATIVE)?;
            medium.phase = self.child(plugin, "phase")?.map_or(Ok(Phase::default()), |phase| self.phase(phase))?;
            // These change only the noise.
            plugin.ignore(&["sample_emitters", "has_spectral_extinction", "strategy", "method", "step_size"]);
            self.finish(plugin)?;
            medium.validate().map_err(|error| plugin.origin.error(error))?;
            self.media.insert(key, Arc::new(medium));
        }
        Ok(Some(self.media[&key].clone()))
    }

    fn phase(&mut self, plugin: &'a Table) -> Result<Phase> {
        let g = match plugin.kind.as_str() {
            "isotropic" => 0.0,
            "hg" => plugin.number("g", 0.8, -1.0..=1.0)?,
            _ => return Err(unsupported(plugin, &["isotropic", "hg"])),
        };
        self.finish(plugin).map(|()| Phase { g })
    }

    fn volumes(&mut self, plugin: &'a Table) -> Result<Medium> {
        let key = if plugin.is_old { "density" } else { "sigma_t" };
        let [extinction, albedo] = [(key, 1.0), ("albedo", 0.75)].map(|(key, default)| {
            let fills_a_box = key == "sigma_t" && plugin.kind == "heterogeneous";
            let constant = (Rgb::splat(default), fills_a_box.then(|| even(DAffine3::IDENTITY)));
            plugin.or(key, constant, |entry| self.volume(entry, fills_a_box))
        });
        let ((extinction, density), (albedo, albedo_grid)) = (extinction?, albedo?);
        if plugin.kind == "homogeneous" && density.is_some() {
            return Err(plugin.origin.error("a medium whose `sigma_t` is a grid must be `heterogeneous`"));
        }
        Ok(Medium { extinction, albedo, density, albedo_grid, phase: Phase::default() })
    }

    /// In Mitsuba 3, even a constant extinction of a heterogeneous medium ends at its volume's box.
    fn volume(&mut self, entry: &'a Entry, fills_a_box: bool) -> Result<Volume> {
        let Some(plugin) = self.plugin(entry)?.filter(|plugin| plugin.tag == "volume") else {
            return Ok((color(entry, Role::Number)?, fills_a_box.then(|| even(DAffine3::IDENTITY))));
        };
        let to_world = transform::named(plugin, "to_world")?;
        let volume = match plugin.kind.as_str() {
            "constvolume" => {
                let value = plugin.or("value", Rgb::ONE, |value| color(value, Role::Number))?;
                (value, fills_a_box.then(|| even(to_world)))
            }
            "gridvolume" => (Rgb::ONE, Some(self.grid(plugin, to_world)?)),
            _ => return Err(unsupported(plugin, &["constvolume", "gridvolume"])),
        };
        self.finish(plugin).map(|()| volume)
    }

    fn grid(&mut self, plugin: &Table, mut to_world: DAffine3) -> Result<Grid> {
        let name = plugin.require("filename")?;
        let file = self.assets.grid(&name.path(&self.assets.files)?).map_err(|error| name.error(error))?;
        if plugin.is_old {
            let corner = |key, own: DVec3| plugin.or(key, own, Entry::vector);
            to_world *= vol::to_box([corner("min", file.corners[0])?, corner("max", file.corners[1])?]);
        } else if plugin.flag("use_grid_bbox", false)? {
            to_world *= vol::to_box(file.corners);
        }
        plugin.choice("wrap_mode", (), &[("clamp", ())])?;
        plugin.ignore(&["raw", "accel", "max_value", "send_data"]);
        Ok(Grid {
            nearest: plugin.choice("filter_type", false, &[("trilinear", false), ("nearest", true)])?,
            // Mitsuba 0.6 has values at the corners of the box.
            inset: if plugin.is_old { 0.0 } else { 0.5 },
            ..Grid::new(file.voxels, to_world.as_affine3a())
        })
    }
}

/// A density of 1 in a box.
fn even(to_world: DAffine3) -> Grid {
    Grid::new(Arc::new(Voxels::new([1; 3], vec![1.0]).expect("one voxel has one value")), to_world.as_affine3a())
}

/// What is not given comes from a measured medium, which is skin unless it is named.
fn old_homogeneous(plugin: &Table) -> Result<Medium> {
    let skin = measured_media::named("Skin1").unwrap_or_default();
    let [absorption, scattering] = plugin.or("material", skin, measured_media::read)?.map(|sigma| sigma * MILLIMETRES);
    let given = |key, default| plugin.or(key, default, |entry| color(entry, Role::Number));
    let medium = Medium::from_coefficients(given("sigma_a", absorption)?, given("sigma_s", scattering)?);
    let medium =
        Medium { extinction: given("sigma_t", medium.extinction)?, albedo: given("albedo", medium.albedo)?, ..medium };
    // Its `g` does not bend light, but thins the scattering.
    let scattering = medium.extinction * medium.albedo;
    Ok(Medium::from_coefficients(medium.extinction - scattering, scattering * (1.0 - given("g", Rgb::ZERO)?)))
}
