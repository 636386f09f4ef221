//! A sheet as a page on which to flip, wipe and zoom.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::frame::{Precision, pack};
use super::{chart, document, escape, pictures, table};
use crate::compare::flip::flip;
use crate::compare::{Comparison, Range, Trial};
use crate::render::Picture;
use crate::report::plot::{Color, ColorScale};
use crate::report::sheet::{error_text, inset_color};
use crate::report::{Sheet, layers};

const SCRIPT: &str = concat!(include_str!("frames.js"), include_str!("stage.js"), include_str!("sheet.js"));

fn css(Color { rgb: [r, g, b], .. }: Color) -> String {
    format!("#{r:02x}{g:02x}{b:02x}")
}

fn scale(scale: &ColorScale) -> Value {
    let colors: Vec<u8> = (0..256).flat_map(|level| scale.palette.at(f64::from(level) / 255.0)).collect();
    json!({ "label": scale.label, "range": scale.range, "log": scale.log, "colors": colors })
}

/// A column's pictures, from the fewest samples to the most.
fn frames(row: &Comparison, trial: &Trial) -> Vec<Value> {
    let earlier: Vec<&Picture> = trial.snapshots.iter().map(|(_, picture)| picture).collect();
    let maps = flip(&earlier, &row.reference, Range::High);
    let earlier = trial.snapshots.iter().zip(&maps).map(|((at, picture), map)| (picture, map, Some(at.spp)));
    let all: Vec<_> = earlier.chain([(&trial.picture, &trial.flip_map, None)]).collect();
    let frame = |(picture, map, spp): (&Picture, &Vec<f32>, Option<f64>)| {
        let mut frame =
            pack(picture, map, row.exposure, if spp.is_some() { Precision::COARSE } else { Precision::FINE });
        // The error is that of the plots: a mean over the repeats.
        let distance = |at: f64| (at / spp.unwrap_or(trial.spp)).ln().abs();
        let nearest = trial.convergence.iter().min_by(|a, b| distance(a.spp).total_cmp(&distance(b.spp)));
        frame["error"] = json!(nearest.map(|at| error_text(trial, at.trimmed_rel_mse)));
        frame
    };
    all.into_par_iter().map(frame).collect()
}

impl Sheet<'_> {
    /// One HTML file on which to explore it, offline.
    pub fn to_html(&self) -> String {
        let row = |row: &Comparison| {
            let mut columns: Vec<Vec<Value>> = row.trials.iter().map(|trial| frames(row, trial)).collect();
            columns.push(vec![pack(&row.reference, &[], row.exposure, Precision::FINE)]);
            let inset = |index: usize| json!({ "crop": row.insets[index].crop, "color": css(inset_color(index)), "lesson": self.lesson(row, index) });
            json!({
                "label": self.row_label(row), "verdict": self.verdict(row), "exposure": row.exposure,
                "width": row.reference.width, "height": row.reference.height,
                "insets": (0..row.insets.len()).map(inset).collect::<Value>(), "columns": columns,
            })
        };
        let renders: Vec<&Picture> = self.rows.iter().flat_map(|row| &row.trials).map(|trial| &trial.picture).collect();
        let columns = self.columns().into_iter().chain([("reference", Color::INK)]);
        let data = json!({
            "columns": columns.map(|(label, color)| json!({ "label": label, "color": css(color) })).collect::<Value>(),
            "rows": self.rows.iter().map(row).collect::<Value>(),
            "scales": {
                "variance": scale(&layers::variance_scale(&renders)),
                "ess": scale(&layers::ess_scale()),
                "flip": scale(&layers::flip_scale()),
            },
        });
        let figures = self.table();
        let method =
            self.method().into_iter().map(|(term, meaning)| format!("<dt>{term}</dt><dd>{}</dd>\n", escape(&meaning)));
        let body = format!(
            "{}<h2>Figures</h2>\n{}<dl>\n{}</dl>\n{}<script type=\"application/json\" id=\"data\">{}</script>\n",
            include_str!("sheet.html"),
            table(&figures.header, &figures.groups.concat(), figures.names),
            method.collect::<String>(),
            pictures(self.charts().iter().map(chart)),
            // No label can then end the element.
            data.to_string().replace('<', "\\u003c"),
        );
        document(&self.title(), &body, SCRIPT)
    }
}
