//! What `compare` says on the terminal.

use std::collections::BTreeSet;

use crate::cli::output;
use crate::compare::{Comparison, Loaded};
use crate::report::Sheet;

/// Each once, however many steps a sweep has.
pub(super) fn notices(loaded: &Loaded) {
    let notices: BTreeSet<&String> = loaded.scenes().flat_map(|scene| &scene.notices).collect();
    notices.iter().for_each(|notice| output::note(format_args!("note: {notice}")));
    warn(loaded.warnings());
}

pub(super) fn warnings(comparisons: &[Comparison]) {
    warn(comparisons.iter().flat_map(Comparison::warnings));
}

fn warn(warnings: impl IntoIterator<Item = String>) {
    let warnings: BTreeSet<String> = warnings.into_iter().collect();
    warnings.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
}

pub(super) fn table(sheet: &Sheet, comparisons: &[Comparison]) -> std::io::Result<()> {
    let table = sheet.table();
    let header: Vec<&str> = table.header.iter().map(String::as_str).collect();
    output::print(format_args!("{}\n", sheet.title()))?;
    output::table(&header, table.groups.join(&vec![String::new()]))?;
    output::print("")?;
    for row in comparisons {
        match (sheet.row_label(row), sheet.verdict(row)) {
            (_, verdict) if verdict.is_empty() => {}
            (label, verdict) if label.is_empty() => output::print(verdict)?,
            (label, verdict) => output::print(format_args!("{label}. {verdict}"))?,
        }
    }
    if let [row] = comparisons {
        let lessons = (0..row.insets.len()).map(|inset| sheet.lesson(row, inset));
        lessons.filter(|lesson| !lesson.is_empty()).try_for_each(output::print)?;
    }
    output::print("")?;
    sheet.method().iter().try_for_each(|(term, meaning)| output::print(format_args!("{term:12}{meaning}")))
}
