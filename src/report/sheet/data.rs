//! A sheet's figures with all their digits, as JSON and CSV.

use std::path::Path;

use serde_json::{Value, json};

use super::Sheet;
use crate::compare::{Comparison, Overall, Trial};
use crate::io::WriteError;
use crate::report::csv::{self, Cell};

fn sweep(row: &Comparison) -> Value {
    json!(row.step.as_ref().map(|(key, value)| json!({ "key": key, "value": value })))
}

fn crops(row: &Comparison) -> Value {
    row.insets.iter().map(|inset| json!(inset.crop)).collect()
}

impl Sheet<'_> {
    /// The object that `compare --json` prints.
    pub fn to_json(&self) -> Value {
        let result = |(row, trial): (&Comparison, &Trial)| {
            let mut result = json!(trial);
            // Scripts may want a count to be an integer.
            if trial.spp.fract() == 0.0 {
                result["spp"] = json!(trial.spp as u64);
            }
            result["repeats"] = json!(if trial.seconds.is_nan() { 1 } else { row.repeats });
            (result["scene"], result["sweep"]) = (json!(row.scene), sweep(row));
            result
        };
        let reference = |row: &Comparison| {
            json!({
                "scene": row.scene, "sweep": sweep(row), "origin": row.origin,
                "spp": row.reference.spp(), "rel_mse": row.reference_rel_mse(),
            })
        };
        let verdict = |row: &Comparison| {
            let best = row.ranking().first().map(|trial| &trial.strategy);
            json!({ "scene": row.scene, "sweep": sweep(row), "best": best, "text": self.verdict(row), "crops": crops(row) })
        };
        let overall = |group: Vec<&Comparison>| {
            let sweep = sweep(group[0]);
            Overall::of(&group).into_iter().map(move |overall| {
                let mut overall = json!(overall);
                overall["sweep"] = sweep.clone();
                overall
            })
        };
        let first = self.rows.first();
        json!({
            "scene": first.map(|row| &row.scene),
            "seed": first.map(|row| row.seed),
            "crops": first.map(crops),
            "references": self.rows.iter().map(reference).collect::<Value>(),
            "results": self.trials().map(result).collect::<Value>(),
            "verdicts": self.rows.iter().map(verdict).collect::<Value>(),
            "geometric_mean": self.scene_groups().into_iter().flat_map(overall).collect::<Value>(),
        })
    }

    fn trials(&self) -> impl Iterator<Item = (&Comparison, &Trial)> {
        self.rows.iter().flat_map(|row| row.trials.iter().map(move |trial| (row, trial)))
    }

    /// Writes a row of figures for each panel.
    pub fn write_csv(&self, path: &Path) -> Result<(), WriteError> {
        let header = "scene sweep strategy spp seconds rel_mse variance ess_fraction efficiency efficiency_low \
                      efficiency_high flip bias bias_std_error detectable_bias verdict trimmed_rel_mse trimmed_low \
                      trimmed_high";
        let rows = self.trials().map(|(row, trial)| {
            let Trial { spp, seconds, rel_mse, variance, ess_fraction, efficiency, flip, .. } = *trial;
            let ([low, high], bias) = (trial.efficiency_ci95, trial.bias.as_ref());
            let mut cells = names(row, trial);
            cells.extend([spp, seconds, rel_mse, variance, ess_fraction, efficiency, low, high, flip].map(Cell::from));
            cells.extend(
                bias.map_or([f64::NAN; 3], |bias| [bias.estimate, bias.std_error, bias.detectable]).map(Cell::from),
            );
            cells.push(bias.map(ToString::to_string).unwrap_or_default().into());
            cells.extend([trial.trimmed_rel_mse].into_iter().chain(trial.trimmed_rel_mse_ci95).map(Cell::from));
            cells
        });
        csv::write(path, &header.split(' ').collect::<Vec<_>>(), rows)
    }

    /// Writes a row for each point of the convergence plots.
    pub fn write_curves(&self, path: &Path) -> Result<(), WriteError> {
        let rows = self.trials().flat_map(|(row, trial)| {
            trial.convergence.iter().map(move |at| {
                let figures = [at.spp, at.seconds, at.rel_mse, at.variance, at.trimmed_rel_mse].map(Cell::from);
                [names(row, trial), figures.into()].concat()
            })
        });
        let header = ["scene", "sweep", "strategy", "spp", "seconds", "rel_mse", "variance", "trimmed_rel_mse"];
        csv::write(path, &header, rows)
    }
}

fn names(row: &Comparison, trial: &Trial) -> Vec<Cell> {
    let step = row.step.as_ref().map(|(key, value)| format!("{key} = {value}"));
    vec![row.scene.as_str().into(), step.unwrap_or_default().into(), trial.strategy.as_str().into()]
}
