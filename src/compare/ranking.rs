//! Which column is best, how far to trust that, and how the columns do over several scenes.

use serde::Serialize;

use super::cost::Cost;
use super::metrics::mean;
use super::{Comparison, Trial};

impl Comparison {
    /// The trial whose efficiency is 1: the first that is not exact.
    pub fn baseline(&self) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.cost.is_some())
    }

    /// The strategies in which no bias was found, the most efficient first.
    pub fn ranking(&self) -> Vec<&Trial> {
        let mut sound: Vec<&Trial> =
            self.trials.iter().filter(|trial| !trial.efficiency.is_nan() && !trial.is_biased()).collect();
        sound.sort_by(|a, b| b.efficiency.total_cmp(&a.efficiency));
        sound
    }

    /// What keeps its figures from being trusted, with the remedy.
    pub fn warnings(&self) -> Vec<String> {
        let figure = |value| crate::io::number::significant(value, 2);
        let mut warnings = Vec::new();
        if let super::Origin::NotKept(why) = &self.origin {
            warnings.push(format!("the reference was not cached: {why} (see --cache)"));
        }
        for Trial { strategy, failed_check, .. } in &self.trials {
            let remedy = format!("`reweight check --strategy {strategy}`, given the scene, draws where");
            warnings
                .extend(failed_check.as_ref().map(|reason| format!("{strategy} fails its check: {reason}. {remedy}")));
        }
        let rated = self.trials.iter().filter(|trial| trial.cost.is_some() && !trial.is_biased());
        let Some(least) = rated.min_by(|a, b| a.trimmed_rel_mse.total_cmp(&b.trimmed_rel_mse)) else { return warnings };
        let Trial { strategy, trimmed_rel_mse: error, reference_noise: noise, predicted, .. } = least;
        if noise > error {
            let (noise, error) = (figure(*noise), figure(*error));
            warnings.push(format!(
                "the reference's noise, {noise}, is above {strategy}'s error, {error}, which is therefore rough; \
                 use a longer reference (see --reference-spp)"
            ));
        } else if self.reference_rel_mse().is_nan() && *error > 1.5 * predicted {
            let (error, predicted) = (figure(*error), figure(*predicted));
            warnings.push(format!(
                "{strategy}'s error is {error} where its variance predicts {predicted}; the reference has no variance \
                 channels, so its own noise counts as error. Use a longer one, or leave out --reference"
            ));
        }
        warnings
    }
}

/// One column's geometric means over several scenes.
#[derive(Clone, Debug, Serialize)]
pub struct Overall {
    /// The strategy's name.
    pub strategy: String,
    /// The scenes that count: those in which no column is exact.
    pub scenes: usize,
    /// Of [`Trial::trimmed_rel_mse`].
    pub trimmed_rel_mse: f64,
    /// Of [`Trial::efficiency`].
    pub efficiency: f64,
    /// A 95% interval for that, on these scenes; it says nothing of others.
    pub efficiency_ci95: [f64; 2],
}

impl Overall {
    /// One for each column of comparisons that have the same strategies.
    pub fn of(comparisons: &[&Comparison]) -> Vec<Self> {
        let rated = |comparison: &&Comparison| comparison.trials.iter().all(|trial| trial.cost.is_some());
        let rows: Vec<&Comparison> = comparisons.iter().copied().filter(rated).collect();
        let trials = |column: usize| rows.iter().filter_map(move |row| row.trials.get(column));
        let cost = |column| Cost::geometric_mean(&trials(column).filter_map(|trial| trial.cost).collect::<Vec<_>>());
        let overall = |(column, trial): (usize, &Trial)| {
            let ratio = cost(0).over(cost(column));
            Self {
                strategy: trial.strategy.clone(),
                scenes: rows.len(),
                trimmed_rel_mse: mean(trials(column).map(|trial| trial.trimmed_rel_mse.ln())).exp(),
                efficiency: ratio.value(),
                efficiency_ci95: if column == 0 { [1.0; 2] } else { ratio.ci95() },
            }
        };
        rows.first().map_or(Vec::new(), |first| first.trials.iter().enumerate().map(overall).collect())
    }
}
