//! `type = "formula"`.

use super::Reader;
use super::texture::Kind;
use crate::bsdf::{Material, Texture, TypedBrdf};
use crate::scene::error::Result;
use crate::scene::formulas::{mentions, own_name, placed};
use crate::scene::table::{Entry, Table};

impl<'a> Reader<'a> {
    /// The keys that its formulas mention are its parameters.
    pub(super) fn formula(&mut self, table: &'a Table) -> Result<Material> {
        let eval = table.require("eval")?.text()?;
        let sampling = match table.get("sample").or(table.get("pdf")) {
            Some(_) => Some([table.require("sample")?.text()?, table.require("pdf")?.text()?]),
            None => None,
        };
        let texts = [eval].into_iter().chain(sampling.into_iter().flatten());
        let is_own = |entry: &&Entry| {
            !["type", "eval", "sample", "pdf"].contains(&entry.key.as_str())
                && (entry.key == "alpha" || texts.clone().any(|text| mentions(text, &entry.key)))
        };
        let own =
            table.entries.iter().filter(is_own).map(|entry| Ok((own_name(entry)?.into(), self.parameter(entry)?)));
        let brdf =
            TypedBrdf::new(eval, sampling, own.collect::<Result<_>>()?).map_err(|error| placed(table, &error))?;
        Ok(Material::Formula(brdf.into()))
    }

    /// A picture in colour is sRGB, and a grey one holds plain numbers.
    fn parameter(&mut self, entry: &'a Entry) -> Result<Texture> {
        let plain = self.texture_in(entry, Kind::Signed)?;
        if plain.is_grey() || plain.constant().is_some() { Ok(plain) } else { self.texture_in(entry, Kind::Light) }
    }
}
