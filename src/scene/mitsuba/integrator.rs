//! `<integrator>`.

use super::Reader;
use crate::scene::error::Result;
use crate::scene::table::Table;
use crate::scene::vocabulary;

/// Those of Mitsuba's keys that change only the noise or the time.
const TUNING: [&str; 8] = [
    "rr_depth",
    "block_size",
    "samples_per_pass",
    "timeout",
    "shading_samples",
    "emitter_samples",
    "bsdf_samples",
    "use_spectral_mis",
];

impl<'a> Reader<'a> {
    pub(super) fn integrator(&mut self, mut plugin: &'a Table, replaced: &mut Vec<&'a Table>) -> Result<()> {
        const MAX_WRAPPERS: usize = 8;
        replaced
            .extend((!["path", "direct", "volpath", "volpathmis"].contains(&plugin.kind.as_str())).then_some(plugin));
        // `aov`, `moment` and `adaptive` wrap the one that decides the picture.
        for _ in 0..MAX_WRAPPERS {
            plugin = self.children(plugin, "integrator")?.first().copied().unwrap_or(plugin);
        }
        let default = match plugin.kind.as_str() {
            kind if kind.starts_with("direct") => Some(2),
            kind if kind.starts_with("prb") => Some(6),
            _ => None,
        };
        self.draft.scene.max_depth = plugin.or("max_depth", default, vocabulary::max_depth)?;
        self.draft.scene.hide_emitters = plugin.flag("hide_emitters", false)?;
        let sees_only_surfaces = ["path", "direct", "prb", "prb_basic"].contains(&plugin.kind.as_str());
        self.ignores_media = sees_only_surfaces.then_some(&plugin.kind);
        plugin.ignore(&TUNING);
        let known = ["path", "direct", "volpath", "volpathmis", "ptracer", "prb", "prb_basic", "prbvolpath"];
        self.finish_known(plugin, &known, &["max_depth", "hide_emitters"])
    }
}
