//! Logged episodes, checked and put in order.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::io::{Column, Table, TableError};
use crate::mc::{LogDensity, weight};

/// Which columns of a file to read. `None` stands for the field's own name.
#[derive(Clone, Debug, Default)]
pub struct LogColumns {
    /// The reward of the step.
    pub reward: Option<String>,
    /// The logging policy's probability of the logged action.
    pub behavior_prob: Option<String>,
    /// The evaluated policy's probability of it.
    pub target_prob: Option<String>,
    /// A model's value of the state and action. It may be absent.
    pub q_hat: Option<String>,
    /// The model's value of the state under the target policy. It may be absent.
    pub v_hat: Option<String>,
    /// Any label. Without it each row is an episode: a bandit log.
    pub episode: Option<String>,
    /// The step, from 0 or from 1. Without it an episode's rows are in order.
    pub step: Option<String>,
    /// Whether the actions are continuous, so that both policies give densities, which may exceed 1.
    pub densities: bool,
}

/// Episodes of any lengths, as columns with an entry for each step.
#[derive(Clone, Debug, Default)]
pub struct PolicyLog {
    /// Where each episode ends.
    pub(super) ends: Vec<usize>,
    pub(super) rewards: Vec<f64>,
    /// log ρₜ. The products themselves leave the doubles within a few hundred steps.
    pub(super) log_weights: Vec<f64>,
    pub(super) q_hat: Option<Vec<f64>>,
    pub(super) v_hat: Option<Vec<f64>>,
    /// How the file was understood.
    pub(super) notes: Vec<String>,
}

impl PolicyLog {
    /// Reads a table whose rows may come in any order, or standard input for `-`.
    pub fn open(path: &Path, columns: &LogColumns) -> Result<Self, TableError> {
        Self::from_table(Table::open(path, &wanted(columns))?, columns.densities)
    }

    /// As [`PolicyLog::open`], from memory or a stream that messages call `file`.
    pub fn read(file: &str, source: &mut dyn std::io::Read, columns: &LogColumns) -> Result<Self, TableError> {
        Self::from_table(Table::read(file, source, &wanted(columns))?, columns.densities)
    }

    fn from_table(mut table: Table, densities: bool) -> Result<Self, TableError> {
        let [rewards, behavior, mut log_ratios] = [0, 1, 2].map(|column| table.take(column).unwrap_or_default());
        let (q_hat, v_hat, episodes, steps) = (table.take(3), table.take(4), table.take_labels(5), table.take(6));
        let remedy = "log the probability with which the action was really taken";
        table.require(&behavior, |p| p > 0.0, format_args!("behavior_prob must be above 0; {remedy}"))?;
        table.require(&log_ratios, |p| p >= 0.0, "target_prob cannot be negative; give it as it is, not as a log")?;
        let (most, rule) = match densities {
            true => (f64::MAX, "be finite; correct the row"),
            false => (1.0, "be at most 1; give a probability or, for continuous actions, add --densities"),
        };
        table.require(&behavior, |p| p <= most, format_args!("behavior_prob must {rule}"))?;
        table.require(&log_ratios, |p| p <= most, format_args!("target_prob must {rule}"))?;
        for (name, values) in [("reward", Some(&rewards)), ("q_hat", q_hat.as_ref()), ("v_hat", v_hat.as_ref())] {
            let values = values.map_or(&[][..], Vec::as_slice);
            table.require(values, f64::is_finite, format_args!("{name} must be finite; correct the row"))?;
        }
        for (target, behavior) in log_ratios.iter_mut().zip(behavior) {
            *target = weight(LogDensity(target.ln()), LogDensity(behavior.ln())).0;
        }

        let mut log = Self { rewards, log_weights: log_ratios, q_hat, v_hat, ..Self::default() };
        match (episodes, steps) {
            (Some(episodes), steps) => log.arrange(episodes, steps.as_deref(), &table)?,
            (None, Some(steps)) if steps.iter().any(|&step| step != steps[0]) => {
                let message = "it has steps but no column `episode`; name that with --episode-column, \
                               or drop `step` if each row is a bandit round";
                return Err(table.error(None, message));
            }
            (None, _) => {
                log.ends = (1..=log.rewards.len()).collect();
                log.notes.push("With no column `episode`, each row is an episode of one step.".into());
            }
        }
        if log.q_hat.is_none() || log.v_hat.is_none() {
            log.notes.push("dm needs a column `v_hat`; dr and wdr need `q_hat` too.".into());
        }
        log.notes.extend(table.unused().map(|unused| format!("Columns not used: {unused}.")));
        log.accumulate();
        Ok(log)
    }

    /// Sorts the rows by episode and step, by counting.
    fn arrange(&mut self, mut episodes: Vec<u64>, steps: Option<&[f64]>, table: &Table) -> Result<(), TableError> {
        let (mut numbers, mut lengths, mut last) = (HashMap::new(), Vec::new(), None);
        for label in &mut episodes {
            let number = match last {
                Some((same, number)) if same == *label => number,
                _ => *numbers.entry(*label).or_insert(lengths.len()),
            };
            lengths.resize(lengths.len().max(number + 1), 0);
            lengths[number] += 1;
            last = Some((std::mem::replace(label, number as u64), number));
        }
        drop(numbers);
        self.ends = lengths.iter().scan(0, |end, length| Some(*end + length).inspect(|next| *end = *next)).collect();

        let first_step = steps.map_or(0.0, |steps| f64::from(steps.iter().all(|&step| step >= 1.0)));
        let (mut origins, mut placed) = (vec![usize::MAX; episodes.len()], vec![0; lengths.len()]);
        for (row, episode) in episodes.into_iter().map(|number| number as usize).enumerate() {
            let (step, length) = (steps.map_or(placed[episode] as f64, |steps| steps[row]), lengths[episode]);
            let index = step - first_step;
            if index.fract() != 0.0 || !(0.0..length as f64).contains(&index) {
                let last = first_step + length as f64 - 1.0;
                let message = format!(
                    "step is {step}, but its episode has {length} rows, so steps {first_step} to {last}; \
                     add the missing steps, or remove the episode"
                );
                return Err(table.error(Some(row), message));
            }
            let origin = &mut origins[self.ends[episode] - length + index as usize];
            if std::mem::replace(origin, row) != usize::MAX {
                let message = format!("its episode already has a step {step}; give each episode a label of its own");
                return Err(table.error(Some(row), message));
            }
            placed[episode] += 1;
        }
        if !origins.is_sorted() {
            let columns =
                [Some(&mut self.rewards), Some(&mut self.log_weights), self.q_hat.as_mut(), self.v_hat.as_mut()];
            for column in columns.into_iter().flatten() {
                *column = origins.iter().map(|&row| column[row]).collect();
            }
        }
        Ok(())
    }

    /// Turns each step's log ratio into the sum over its episode so far.
    pub(super) fn accumulate(&mut self) {
        let mut start = 0;
        for &end in &self.ends {
            (start + 1..end).for_each(|row| self.log_weights[row] += self.log_weights[row - 1]);
            start = end;
        }
    }

    /// The rows of each episode.
    pub(super) fn episodes(&self) -> impl Iterator<Item = Range<usize>> {
        self.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    /// The length of the longest episode.
    pub(super) fn horizon(&self) -> usize {
        self.episodes().map(|rows| rows.len()).max().unwrap_or(0)
    }

    /// Each episode's log ρ at `step`. One that has finished keeps its last.
    pub(super) fn log_weights_at(&self, step: usize) -> Vec<f64> {
        self.episodes().map(|rows| self.log_weights[rows.start + step.min(rows.len() - 1)]).collect()
    }
}

fn wanted(columns: &LogColumns) -> [Column<'_>; 7] {
    const BEHAVIOR: &[&str] = &["behavior_prob", "behaviour_prob", "behavior_probability", "behaviour_probability"];
    let episode = Column::optional(&["episode", "episode_id"], columns.episode.as_deref(), "--episode-column");
    [
        Column::required(&["reward"], columns.reward.as_deref(), "--reward-column"),
        Column::required(BEHAVIOR, columns.behavior_prob.as_deref(), "--behavior-column"),
        Column::required(&["target_prob", "target_probability"], columns.target_prob.as_deref(), "--target-column"),
        Column::optional(&["q_hat"], columns.q_hat.as_deref(), "--q-column"),
        Column::optional(&["v_hat"], columns.v_hat.as_deref(), "--v-column"),
        Column { labels: true, ..episode },
        Column::optional(&["step"], columns.step.as_deref(), "--step-column"),
    ]
}
