//! `MakeNamedMedium` and `MediumInterface`.

use std::sync::Arc;

use glam::DVec3;

use super::syntax::rows;
use super::{Reader, look_up, unsupported};
use crate::bsdf::{Phase, Rgb};
use crate::medium::{Boundary, Grid, Medium, MediumError, Voxels};
use crate::scene::error::Result;
use crate::scene::table::{Entry, NOT_NEGATIVE, Table};
use crate::scene::{measured_media, vol};

impl<'a> Reader<'a> {
    pub(super) fn define_medium(&mut self, statement: &'a Table) -> Result<()> {
        if self.ignores_media {
            self.approximate("the integrator ignores media, as in pbrt; `volpath` renders them".into());
            return Ok(());
        }
        let mut sigmas = measured_media::named("Wholemilk").filter(|_| self.is_v3).unwrap_or([Rgb::ONE; 2]);
        let preset = statement.get("preset").map(measured_media::read).transpose()?;
        sigmas = preset.unwrap_or(sigmas);
        // In version 4 a preset has the last word.
        let overridden = preset.is_none() || self.is_v3;
        for (sigma, key) in sigmas.iter_mut().zip(["sigma_a", "sigma_s"]).filter(|_| overridden) {
            *sigma = statement.or(key, *sigma, |entry| self.color(entry, false))?;
        }
        let scale = statement.number("scale", 1.0, NOT_NEGATIVE)?;
        let medium = Medium {
            phase: Phase { g: statement.number("g", 0.0, -1.0..=1.0)? },
            density: match statement.require("type")?.text()? {
                "homogeneous" => None,
                "uniformgrid" | "heterogeneous" => Some(self.grid(statement)?),
                other => return Err(unsupported(statement, other, &["homogeneous", "uniformgrid", "heterogeneous"])),
            },
            ..Medium::from_coefficients(sigmas[0] * scale, sigmas[1] * scale)
        };
        medium.validate().map_err(|error| statement.origin.error(error))?;
        self.finish(statement);
        self.names.media.insert(&statement.kind, Arc::new(medium));
        Ok(())
    }

    /// pbrt's density fades toward zeros that lie just outside its box.
    fn grid(&self, statement: &Table) -> Result<Grid> {
        let [x, y, z] = ["nx", "ny", "nz"].map(|key| statement.or(key, 1, |side| side.whole(1..=1 << 20)));
        let ([x, y, z], entry) = ([x? as usize, y? as usize, z? as usize], statement.require("density")?);
        let given = rows::<1>(entry)?.as_flattened();
        if given.len() != x * y * z {
            return Err(entry.must_be(&format!("nx x ny x nz = {} numbers, and not {}", x * y * z, given.len())));
        }
        if let Some(place) = given.iter().position(|&value| !NOT_NEGATIVE.contains(&value)) {
            return Err(entry.error(MediumError::Value(place)));
        }
        let mut values = vec![0.0; (x + 2) * (y + 2) * (z + 2)];
        for (index, row) in given.chunks(x).enumerate() {
            let start = ((index / y + 1) * (y + 2) + index % y + 1) * (x + 2) + 1;
            values[start..].iter_mut().zip(row).for_each(|(value, &given)| *value = given as f32);
        }
        let voxels = Voxels::new([x, y, z].map(|side| side as u32 + 2), values).map_err(|error| entry.error(error))?;
        let corners = [statement.or("p0", DVec3::ZERO, Entry::vector)?, statement.or("p1", DVec3::ONE, Entry::vector)?];
        let to_world = (self.state.to_world * vol::to_box(corners)).as_affine3a();
        Ok(Grid { inset: -0.5, ..Grid::new(Arc::new(voxels), to_world) })
    }

    /// The media inside and outside, as a `MediumInterface` names them.
    pub(super) fn sides(&self, interface: Option<&Table>) -> Result<[Option<Arc<Medium>>; 2]> {
        let Some(interface) = interface.filter(|_| !self.ignores_media) else { return Ok([None, None]) };
        let named =
            |name: &str| (!name.is_empty()).then(|| look_up(&self.names.media, name, "medium", interface).cloned());
        Ok([named(interface.id.as_deref().unwrap_or_default()).transpose()?, named(&interface.kind).transpose()?])
    }

    /// That of the next shape. With one medium on both sides, it leaves a ray in the medium that it came in.
    pub(super) fn boundary(&self) -> Result<Option<Boundary>> {
        let [interior, exterior] = self.sides(self.state.interface)?;
        let differ = interior.as_ref().map(Arc::as_ptr) != exterior.as_ref().map(Arc::as_ptr);
        Ok(differ.then_some(Boundary::Between { interior, exterior }))
    }
}
