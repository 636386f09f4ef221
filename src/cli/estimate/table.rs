//! An experiment's results for a person to read.

use std::f64::consts::LN_10;
use std::io;

use crate::cli::output;
use crate::estimators::{Listing, MethodResult};
use crate::report::{Study, StudyPoint, percent, significant};

const MAX_DETAILS: usize = 30;

pub(super) fn print(study: &Study) -> io::Result<()> {
    let Some(first) = study.points.first() else { return Ok(()) };
    let findings = &first.runs.first;
    match &study.swept {
        Some(name) => output::print(format_args!("At {name} = {}: {}\n", first.value, findings.title))?,
        None => output::print(format_args!("{}\n", findings.title))?,
    }
    let mut header =
        vec!["estimate", "std error", "95% interval", "truth", "ESS", "weight ESS", "k", "weight k", "verdict"];
    let truth_known = study.results().any(|(_, result)| result.truth.or(result.log_truth).is_some());
    header.retain(|&name| truth_known || name != "truth");
    table(study, &header, &|_, result| Some(estimate_row(result, truth_known)))?;

    costs(study)?;
    study.details().map(details).transpose()?;

    if let Some(record) = first.runs.records.first().filter(|record| record.runs > 1) {
        output::print(format_args!("\nOver {} runs, of which the above is the first:", record.runs))?;
        let header = ["answered", "bias", "spread", "mean std error", "rmse", "coverage", "ok", "ok and missed"];
        table(study, &header, &|point, result| {
            let record = point.record(result.method)?;
            let errors = ["bias", "spread", "mean_std_error", "rmse"].map(|name| significant(record.figure(name), 3));
            let shares = ["coverage", "ok", "ok_and_missed"].map(|name| percent(record.figure(name)));
            Some([figure(record.figure("answered"))].into_iter().chain(errors).chain(shares).collect())
        })?;
    }

    output::print("")?;
    for (point, result) in study.results() {
        let at = study.swept.as_ref().map(|name| format!(" at {name} = {}", point.value)).unwrap_or_default();
        for reason in &result.estimate.reasons {
            output::print(format_args!("{}{at} ({}): {reason}.", result.method, reason.verdict.name()))?;
        }
    }
    findings.notes.iter().try_for_each(output::print)?;
    output::print(format_args!("Best: {}", best(study)))
}

/// The best method or, where that changes along a sweep, each with the values at which it is.
fn best(study: &Study) -> String {
    let stretches: Vec<_> = study.points.chunk_by(|a, b| a.runs.first.best == b.runs.first.best).collect();
    let describe = |stretch: &&[StudyPoint]| {
        let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
        let (method, swept) = (first.runs.first.best, study.swept.as_deref().unwrap_or_default());
        match stretch.len() {
            _ if stretches.len() == 1 => method.into(),
            1 => format!("{method} at {swept} = {}", first.value),
            _ => format!("{method} at {swept} = {} to {}", first.value, last.value),
        }
    };
    let is_trusted = |point: &StudyPoint| {
        point.runs.first.result(point.runs.first.best).is_some_and(|result| result.estimate.reasons.is_empty())
    };
    let doubt = if study.points.iter().all(is_trusted) { "" } else { ", but see above" };
    stretches.iter().map(describe).collect::<Vec<String>>().join("; ") + doubt
}

/// A row for each parameter or observation, if they are few enough to read.
fn details(Listing { name, header, labels, rows }: &Listing) -> io::Result<()> {
    if rows.len() > MAX_DETAILS {
        return output::print(format_args!("\n--json has the {name} figures of each {}.", header[0]));
    }
    let cells = |(label, row): (&String, &Vec<f64>)| {
        // Enough digits to tell the figures of a row apart.
        let [low, high] =
            row.iter().filter(|&&x| x != row[1]).fold([f64::NAN; 2], |[low, high], x| [x.min(low), x.max(high)]);
        let digits = ((high.abs() / (high - low)).log10() + 3.5).clamp(4.0, 12.0).max(4.0) as usize;
        [label.clone()].into_iter().chain(row.iter().map(|&value| significant(value, digits))).collect()
    };
    output::print("")?;
    output::table(&header.iter().map(String::as_str).collect::<Vec<_>>(), labels.iter().zip(rows).map(cells))
}

/// The samples, the evaluations and the experiment's own figures: a table, unless one number says it all.
fn costs(study: &Study) -> io::Result<()> {
    let extras = study.extras();
    let costs_differ = study.results().any(|(_, result)| result.evaluations != result.estimate.n);
    let mut sizes = study.results().map(|(_, result)| result.estimate.n);
    if let Some(n) = sizes.next().filter(|&n| extras.is_empty() && !costs_differ && sizes.all(|other| other == n)) {
        return output::print(format_args!("\nn = {n}"));
    }
    let header: Vec<_> = ["n"].into_iter().chain(costs_differ.then_some("evaluations")).chain(extras.clone()).collect();
    output::print("")?;
    table(study, &header, &|_, result| {
        let extra = |name| result.extras.iter().find(|extra| extra.0 == name).map_or(f64::NAN, |extra| extra.1);
        let counts = [result.estimate.n].into_iter().chain(costs_differ.then_some(result.evaluations));
        Some(counts.map(|count| count.to_string()).chain(extras.iter().map(|&name| figure(extra(name)))).collect())
    })
}

type Cells<'a> = &'a dyn Fn(&StudyPoint, &MethodResult) -> Option<Vec<String>>;

/// A row for each result, led by its swept value and its method.
fn table(study: &Study, header: &[&str], cells: Cells<'_>) -> io::Result<()> {
    let header: Vec<_> = ["method"].into_iter().chain(study.swept.as_deref()).chain(header.iter().copied()).collect();
    let rows = study.results().filter_map(|(point, result)| {
        let lead = [result.method.to_string()].into_iter().chain(study.swept.as_ref().map(|_| point.value.to_string()));
        Some(lead.chain(cells(point, result)?).collect())
    });
    output::table(&header, rows)
}

fn estimate_row(result: &MethodResult, with_truth: bool) -> Vec<String> {
    let estimate = &result.estimate;
    // Enough digits to show the second digit of the error.
    let resolved = (estimate.value.abs() / estimate.std_error).log10() + 2.5;
    let of_exact = (estimate.value.abs().log10() + 4.0).max(6.0);
    let digits = if resolved < 12.0 { resolved.max(4.0) } else { of_exact.min(12.0) } as usize;
    let [value, std_error, low, high] = match estimate.log.filter(|_| estimate.value.is_nan()) {
        Some(log) => [1.0, log.std_error, 1.0 - 1.96 * log.std_error, 1.0 + 1.96 * log.std_error]
            .map(|factor| from_log(log.value + factor.ln())),
        None => {
            let [value, low, high] =
                [estimate.value, estimate.ci95[0], estimate.ci95[1]].map(|x| significant(x, digits));
            [value, significant(estimate.std_error, 2), low, high]
        }
    };
    let interval = if low == "-" { low } else { format!("[{low}, {high}]") };
    let truth = result.truth.map(|truth| significant(truth, digits));
    let truth = with_truth.then(|| truth.unwrap_or_else(|| from_log(result.log_truth.unwrap_or(f64::NAN))));
    let ess = [estimate.ess, estimate.weight_ess].map(|ess| significant(ess, 3));
    let shapes = [estimate.pareto_k, estimate.weight_pareto_k].map(|k| k.map_or("-".into(), |k| format!("{k:.2}")));
    [value, std_error, interval]
        .into_iter()
        .chain(truth)
        .chain(ess)
        .chain(shapes)
        .chain([estimate.verdict().name().into()])
        .collect()
}

/// `exp(log)` in scientific notation, even where no double holds it.
fn from_log(log: f64) -> String {
    if !log.is_finite() {
        return significant(log.exp(), 4);
    }
    let exponent = (log / LN_10).floor();
    format!("{:.3}e{exponent}", (log - exponent * LN_10).exp())
}

fn figure(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e9 { value.to_string() } else { significant(value, 4) }
}
