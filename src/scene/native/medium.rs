//! `[media.NAME]`.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::object::placement;
use super::texture::{Kind, constant};
use super::{Reader, look_up};
use crate::bsdf::{Phase, Rgb};
use crate::medium::{Grid, Medium};
use crate::scene::error::Result;
use crate::scene::table::{Entry, NOT_NEGATIVE, Table, Value};
use crate::scene::vol;

impl<'a> Reader<'a> {
    /// A medium's name, or its table, or `none`.
    pub(super) fn medium(&mut self, entry: &'a Entry) -> Result<Arc<Medium>> {
        let entry = match &entry.value {
            Value::Text(name) if name == "none" && !self.media.contains_key("none") => return Ok(Arc::default()),
            Value::Text(_) => look_up(entry, "medium", &self.media)?,
            _ => entry,
        };
        let table =
            entry.table().map_err(|_| entry.must_be("a medium's name, or a table such as { extinction = 1 }"))?;
        let key = std::ptr::from_ref(table);
        if !self.built_media.contains_key(&key) {
            let medium = self.medium_table(table)?;
            table.finish()?;
            medium.validate().map_err(|error| entry.error(error))?;
            self.built_media.insert(key, Arc::new(medium));
        }
        Ok(self.built_media[&key].clone())
    }

    fn medium_table(&mut self, table: &Table) -> Result<Medium> {
        let color = |key, default, kind| table.or(key, Rgb::splat(default), |entry| constant(entry, kind));
        let coefficients = ["absorption", "scattering"];
        for key in coefficients {
            table.exclusive("extinction", key)?;
            table.exclusive("albedo", key)?;
        }
        let mut medium = if coefficients.iter().any(|key| table.get(key).is_some()) {
            Medium::from_coefficients(color("absorption", 0.0, Kind::Number)?, color("scattering", 0.0, Kind::Number)?)
        } else {
            let (extinction, albedo) = (color("extinction", 1.0, Kind::Number)?, color("albedo", 0.8, Kind::Color)?);
            Medium { extinction, albedo, ..Medium::default() }
        };
        medium.extinction *= table.number("density", 1.0, NOT_NEGATIVE)?;
        medium.phase = Phase { g: table.number("g", 0.0, -1.0..=1.0)? };
        if table.get("grid").or(table.get("albedo_grid")).is_some() {
            let to_world = placement(table)? * vol::to_box([DVec3::NEG_ONE, DVec3::ONE]);
            let nearest = table.choice("filter", false, &[("linear", false), ("nearest", true)])?;
            let mut grid = |key| table.or(key, None, |file| self.grid(file, to_world, nearest).map(Some));
            (medium.density, medium.albedo_grid) = (grid("grid")?, grid("albedo_grid")?);
        }
        Ok(medium)
    }

    fn grid(&mut self, file: &Entry, to_world: DAffine3, nearest: bool) -> Result<Grid> {
        let voxels = self.assets.grid(&file.path(&self.assets.files)?).map_err(|error| file.error(error))?.voxels;
        Ok(Grid { nearest, ..Grid::new(voxels, to_world.as_affine3a()) })
    }
}
