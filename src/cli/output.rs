//! Printing that never panics: results to stdout, everything else to stderr.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use super::{Common, session};

static NOTICES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Prints a line of results.
pub(super) fn print(text: impl Display) -> io::Result<()> {
    let Some(session) = session::current() else { return writeln!(io::stdout().lock(), "{text}") };
    session.answer().text += &format!("{text}\n");
    Ok(())
}

/// Prints a command's results as JSON or as text. A caller in this process gets both.
pub(super) fn results<T: serde::Serialize>(
    common: Common,
    object: impl FnOnce() -> T,
    text: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    match (session::current(), common.json) {
        (Some(_), _) => json(&object()).and_then(|()| text()),
        (None, true) => json(&object()),
        (None, false) => text(),
    }
}

fn with_notices<T>(act: impl FnOnce(&mut Vec<String>) -> T) -> T {
    match session::current() {
        Some(session) => act(&mut session.answer().notices),
        None => act(&mut NOTICES.lock().unwrap_or_else(PoisonError::into_inner)),
    }
}

/// Prints the one object of `--json`, with the notices so far. Numbers that are not finite become `null`.
pub(super) fn json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut value = serde_json::to_value(value)?;
    if let Some(object) = value.as_object_mut() {
        object.insert("notices".into(), with_notices(|notices| notices.clone().into()));
    }
    let Some(session) = session::current() else { return print(format_args!("{value:#}")) };
    session.answer().json = value.to_string();
    Ok(())
}

/// Prints rows under a header, the first column to the left and the others to the right.
pub(super) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        if index > 0 {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    print(table.trim_fmt())
}

/// Prints a remark, as in `note: ...`.
pub(super) fn notice(text: impl Display) {
    note(format_args!("note: {text}"));
}

/// Prints a line on stderr, unless that is closed. One that starts with `note: ` or `warning: ` also enters the JSON.
pub(super) fn note(text: impl Display) {
    let text = text.to_string();
    let notice = ["note: ", "warning: "].iter().find_map(|label| text.strip_prefix(label));
    with_notices(|notices| notices.extend(notice.map(String::from)));
    if session::current().is_none() {
        let _ = writeln!(io::stderr().lock(), "{text}");
    }
}

/// Whether the reader of stdout has gone, as `head` does.
pub(super) fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
