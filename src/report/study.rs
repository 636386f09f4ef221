//! An experiment's results, swept and repeated or not, as JSON and as CSV.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::csv::{self, Cell};
use crate::estimators::{Listing, MethodResult, Record, Repeated};
use crate::io::WriteError;

/// Everything that one `reweight estimate` command found.
#[derive(Clone, Debug)]
pub struct Study {
    /// The experiment's name.
    pub experiment: String,
    /// The seed.
    pub seed: u64,
    /// The option that was swept, if any.
    pub swept: Option<String>,
    /// One for each swept value, or just one.
    pub points: Vec<StudyPoint>,
}

/// The runs at one value of the swept option.
#[derive(Clone, Debug)]
pub struct StudyPoint {
    /// That value; NaN without a sweep.
    pub value: f64,
    /// The runs.
    pub runs: Repeated,
}

impl StudyPoint {
    /// The record of a method, if it was run more than once.
    pub fn record(&self, method: &str) -> Option<&Record> {
        self.runs.record(method).filter(|record| record.runs > 1)
    }
}

impl Study {
    /// Each result with the point that it belongs to.
    pub fn results(&self) -> impl Iterator<Item = (&StudyPoint, &MethodResult)> + Clone {
        self.points.iter().flat_map(|point| point.runs.first.results.iter().map(move |result| (point, result)))
    }

    /// The method that is best at the most points.
    pub fn best(&self) -> &'static str {
        let all = || self.points.iter().map(|point| point.runs.first.best);
        let methods = distinct(all());
        methods.into_iter().rev().max_by_key(|&best| all().filter(|&other| other == best).count()).unwrap_or_default()
    }

    /// The names of the further figures that any result has.
    pub fn extras(&self) -> Vec<&'static str> {
        distinct(self.results().flat_map(|(_, result)| result.extras.iter().map(|extra| extra.0)))
    }

    /// The object that `--json` prints.
    pub fn to_json(&self) -> Value {
        let notes = distinct(self.points.iter().flat_map(|point| &point.runs.first.notes));
        let results: Vec<_> = self.results().map(|(point, result)| self.row(point, result)).collect();
        let mut report = json!({ "experiment": self.experiment, "seed": self.seed, "best": self.best(), "results": results, "notes": notes });
        if let Some(Listing { name, header, labels, rows }) = self.details() {
            let object = |(label, row): (&String, &Vec<f64>)| {
                let values = [json!(label)].into_iter().chain(row.iter().map(|value| json!(value)));
                Value::Object(header.iter().cloned().zip(values).collect())
            };
            report[name] = labels.iter().zip(rows).map(object).collect();
        }
        report
    }

    /// The figures for each parameter or observation, unless a sweep made several sets of them.
    pub fn details(&self) -> Option<&Listing> {
        self.points.first().filter(|_| self.swept.is_none())?.runs.first.details.as_ref()
    }

    /// Writes a further table as CSV.
    pub fn write_listing(listing: &Listing, path: &Path) -> Result<(), WriteError> {
        let cells = |(index, row): (usize, &Vec<f64>)| {
            let label = listing.labels.get(index).map(|label| label.as_str().into());
            label.into_iter().chain(row.iter().map(|&value| Cell::from(value))).collect()
        };
        let header: Vec<_> = listing.header.iter().map(String::as_str).collect();
        csv::write(path, &header, listing.rows.iter().enumerate().map(cells))
    }

    fn row(&self, point: &StudyPoint, result: &MethodResult) -> Map<String, Value> {
        let estimate = &result.estimate;
        let sweep = self.swept.as_ref().map(|name| ("sweep", json!({ name: point.value })));
        let always = [
            ("method", json!(result.method)),
            ("estimate", json!(estimate.value)),
            ("std_error", json!(estimate.std_error)),
            ("ci95", json!(estimate.ci95)),
            ("log_estimate", json!(estimate.log.map(|log| log.value))),
            ("log_std_error", json!(estimate.log.map(|log| log.std_error))),
            ("n", json!(estimate.n)),
            ("evaluations", json!(result.evaluations)),
            ("ess", json!(estimate.ess)),
            ("weight_ess", json!(estimate.weight_ess)),
            ("pareto_k", json!(estimate.pareto_k)),
            ("weight_pareto_k", json!(estimate.weight_pareto_k)),
            ("verdict", json!(estimate.verdict().name())),
            ("reasons", estimate.reasons.iter().map(ToString::to_string).collect()),
            ("truth", json!(result.truth)),
        ];
        let log_truth = result.log_truth.map(|log| ("log_truth", json!(log)));
        let extras = result.extras.iter().map(|&(name, value)| (name, json!(value)));
        let repeat = point.record(result.method).map(|record| ("repeat", record.figures().into_iter().collect()));
        let best = self.swept.as_ref().map(|_| ("best", json!(result.method == point.runs.first.best)));
        let fields = sweep.into_iter().chain(always).chain(best).chain(log_truth).chain(extras).chain(repeat);
        fields.map(|(name, value)| (name.into(), value)).collect()
    }

    /// Writes the JSON's results as rows, with nested values in columns of their own.
    pub fn write_csv(&self, path: &Path) -> Result<(), WriteError> {
        let rows: Vec<_> = self.results().map(|(point, result)| flatten(self.row(point, result))).collect();
        let header = distinct(rows.iter().flatten().map(|(name, _)| name.as_str()));
        let cell = |row: &[(String, Cell)], name: &str| {
            row.iter().find(|field| field.0 == name).map_or(Cell::Number(f64::NAN), |field| field.1.clone())
        };
        csv::write(path, &header, rows.iter().map(|row| header.iter().map(|name| cell(row, name)).collect()))
    }
}

fn flatten(row: Map<String, Value>) -> Vec<(String, Cell)> {
    let mut cells = Vec::new();
    for (name, value) in row {
        match value {
            Value::Array(ends) if name == "ci95" => {
                let ends = ["low", "high"].into_iter().zip(ends);
                cells.extend(ends.map(|(end, value)| (format!("ci95_{end}"), value.as_f64().into())));
            }
            Value::Array(texts) => {
                cells.push((name, texts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" | ").into()));
            }
            Value::Object(inner) if name == "sweep" => cells.extend(flatten(inner)),
            Value::Object(inner) => {
                cells.extend(flatten(inner).into_iter().map(|(inner, cell)| (format!("{name}_{inner}"), cell)));
            }
            Value::Bool(holds) => cells.push((name, f64::from(holds).into())),
            Value::String(text) => cells.push((name, text.into())),
            number => cells.push((name, number.as_f64().into())),
        }
    }
    cells
}

/// The items without their repeats, in the order of their first appearance.
pub(super) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}
