//! Finds the header, the separator and the wanted columns.

use super::{Column, Fault, cell};

/// In order of trust: commas also come inside numbers, and spaces inside names.
const SEPARATORS: [u8; 5] = *b"\t;,| ";

/// Lines searched for the header, comments included.
pub(super) const SEARCHED_LINES: usize = 1_000;

/// The shape of a text table.
pub(super) struct Header {
    pub separator: u8,
    /// The column names; `1`, `2`, ... where the file has none.
    pub names: Vec<String>,
    pub is_named: bool,
    /// The lines above the data.
    pub lines: usize,
}

/// Reads records from text whose lines end in `\n`.
pub(super) fn records(text: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).terminator(csv::Terminator::Any(b'\n'));
    builder.from_reader(text)
}

fn split(line: &[u8], separator: u8) -> Vec<String> {
    let record = records(line, separator).into_byte_records().next().and_then(Result::ok).unwrap_or_default();
    let mut cells: Vec<_> =
        record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).map(cell::text).collect();
    cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    cells
}

/// The separators that a line may have. A lone column gets `;`, which leaves its decimal commas whole.
fn separators(line: &[u8]) -> impl Iterator<Item = u8> {
    let trimmed = line.trim_ascii();
    let marked = SEPARATORS[..4].iter().copied().filter(|separator| line.contains(separator));
    let lone = marked.clone().next().is_none().then_some(b';');
    marked.chain(lone).chain(trimmed.contains(&b' ').then_some(b' '))
}

/// The separator under which most cells of the line are numbers.
fn numeric(line: &[u8]) -> Option<u8> {
    separators(line).find(|&separator| {
        let cells = split(line, separator);
        2 * cells.iter().filter(|cell| cell::number(cell.as_bytes()).is_ok()).count() > cells.len()
    })
}

/// Takes the line that names the most wanted columns or, failing that, the line above the first numbers.
pub(super) fn find(text: &[u8], columns: &[Column]) -> Result<Header, Fault> {
    let lines = text.split(|&byte| byte == b'\n').take(SEARCHED_LINES).enumerate();
    let lines: Vec<_> = lines.filter(|(_, line)| !line.iter().all(|byte| SEPARATORS.contains(byte))).collect();
    let by_name = if columns.is_empty() { None } else { find_by_name(&lines, columns) };
    by_name
        .or_else(|| find_by_shape(&lines))
        .map(|header| with_row_names(header, &lines))
        .ok_or_else(|| Fault::Content(None, "it holds no table; give a header row and rows of numbers".into()))
}

/// numpy's savetxt and many other programs write their header as a comment.
fn uncommented(line: &[u8]) -> &[u8] {
    let marks = line.iter().take_while(|byte| matches!(byte, b'#' | b' ')).count();
    if line.starts_with(b"#") { &line[marks..] } else { line }
}

/// Whether each row starts with a name that the header, whose text is `line`, has no cell for, as R and pandas write.
/// It could as well be the last column that has no name, so the first must show what it is.
fn has_row_names(line: &[u8], names: &[String], separator: u8, below: &[(usize, &[u8])]) -> bool {
    const COUNTERS: [&str; 11] = ["id", "index", "i", "n", "t", "step", "episode", "iter", "iteration", "draw", "row"];
    let rows = || below.iter().take(20).map(|&(_, row)| row).filter(|row| !row.starts_with(b"#"));
    let first = |row| split(row, separator).into_iter().next().and_then(|name| name.parse::<u64>().ok());
    let is_quoted = |row: &[u8]| row.starts_with(b"\"") && row.split(|&byte| byte == separator).any(is_bare);
    let is_indented = || separator == b' ' && line.starts_with(b" ") && rows().all(|row| !row.starts_with(b" "));
    let count_up = || {
        let is_own_column = names.first().is_some_and(|name| COUNTERS.contains(&&*plain(name)));
        separator != b','
            && !is_own_column
            && (0..2).any(|start| (start..).zip(rows()).all(|(n, row)| first(row) == Some(n)))
    };
    rows().next().is_some()
        && rows().all(|row| split(row, separator).len() == names.len() + 1)
        && (rows().all(is_quoted) || is_indented() || count_up())
}

fn is_bare(cell: &[u8]) -> bool {
    !cell.contains(&b'"')
}

fn with_row_names(mut header: Header, lines: &[(usize, &[u8])]) -> Header {
    let (above, below) = lines.split_at(lines.partition_point(|(number, _)| *number < header.lines));
    let line = above.last().filter(|_| header.is_named);
    if line.is_some_and(|(_, line)| has_row_names(line, &header.names, header.separator, below)) {
        header.names.insert(0, String::new());
    }
    header
}

fn find_by_name(lines: &[(usize, &[u8])], columns: &[Column]) -> Option<Header> {
    let mut best: Option<(usize, Header)> = None;
    let mut complete = false;
    for (index, &(number, line)) in lines.iter().enumerate() {
        let is_comment = line.starts_with(b"#");
        if complete && !is_comment && line.iter().any(u8::is_ascii_digit) && numeric(line).is_some() {
            break;
        }
        let mut best_here = 0;
        for separator in separators(uncommented(line)) {
            let names = split(uncommented(line), separator);
            let is_named = |column: &&Column| column.chosen.is_none_or(|name| name.parse::<usize>().is_err());
            let found = columns.iter().filter(is_named).filter(|column| !matches(column, &names).is_empty()).count();
            // Any sentence may hold a column's name, so prose must have numbers of its own width right below it.
            let heads_numbers = || {
                let Some((_, next)) = lines.get(index + 1) else { return false };
                let cells = split(next, separator);
                let Some(own) = cells.len().checked_sub(names.len()).filter(|&extra| extra <= 1) else { return false };
                let mut wanted =
                    columns.iter().filter(|column| !column.labels).flat_map(|column| matches(column, &names));
                (own == 0 || has_row_names(line, &names, separator, &lines[index + 1..]))
                    && (numeric(next).is_some() || wanted.all(|at| cell::number(cells[own + at].as_bytes()).is_ok()))
            };
            // Of two equal candidates, the first is a title, unless the second only repeats it.
            let wins = best.as_ref().is_none_or(|(most, best)| {
                found > *most || (found == *most && best.names != names && !has_row_between(lines, best, number))
            });
            if found > best_here && wins && (!(is_comment || separator == b' ') || heads_numbers()) {
                complete = locate(columns, &names, true).is_ok();
                best_here = found;
                best = Some((found, Header { separator, names, is_named: true, lines: number + 1 }));
            }
        }
    }
    best.map(|(_, header)| header)
}

/// Whether something shaped like a row of `header`'s table comes before the line `end`.
fn has_row_between(lines: &[(usize, &[u8])], header: &Header, end: usize) -> bool {
    lines.iter().filter(|(number, _)| (header.lines..end).contains(number)).any(|(_, line)| {
        let cells = split(line, header.separator);
        cells.len() == header.names.len() && cells.iter().any(|cell| cell::number(cell.as_bytes()).is_ok())
    })
}

fn find_by_shape(lines: &[(usize, &[u8])]) -> Option<Header> {
    let lines: Vec<_> = lines.iter().filter(|(_, line)| !line.starts_with(b"#")).collect();
    let named = |(number, line): (usize, &[u8]), separator| Header {
        separator,
        names: split(line, separator),
        is_named: true,
        lines: number + 1,
    };
    let Some((index, separator)) = lines.iter().enumerate().find_map(|(i, (_, line))| Some((i, numeric(line)?))) else {
        let &&first = lines.first()?;
        return Some(named(first, separators(first.1).next()?));
    };
    let &(number, line) = lines[index];
    let width = split(line, separator).len();
    let above = index.checked_sub(1).map(|above| named(*lines[above], separator));
    let below: Vec<_> = lines[index..].iter().map(|&&line| line).collect();
    let fits = |header: &Header| {
        header.names.len() == width || has_row_names(lines[index - 1].1, &header.names, separator, &below)
    };
    Some(above.filter(fits).unwrap_or_else(|| Header {
        separator,
        names: numbered(width),
        is_named: false,
        lines: number,
    }))
}

pub(super) fn numbered(width: usize) -> Vec<String> {
    (1..=width).map(|position| position.to_string()).collect()
}

/// A name without what people spell differently.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-' | '.')).flat_map(char::to_lowercase).collect()
}

/// The positions that bear the column's best name.
fn matches(column: &Column, header: &[String]) -> Vec<usize> {
    let names = if column.chosen.is_some() { column.chosen.as_slice() } else { column.names };
    let all = |same: &dyn Fn(&str) -> bool| (0..header.len()).filter(|&i| same(&header[i])).collect::<Vec<_>>();
    let mut attempts = names.iter().flat_map(|name| {
        let wanted = plain(name);
        [all(&|own| own == *name), all(&|own| plain(own) == wanted)]
    });
    attempts.find(|found| !found.is_empty()).unwrap_or_default()
}

/// Where each column is. With no `columns`, all that have a name.
pub(super) fn locate(columns: &[Column], header: &[String], is_named: bool) -> Result<Vec<Option<usize>>, String> {
    if columns.is_empty() {
        return Ok((0..header.len()).filter(|&position| !header[position].is_empty()).map(Some).collect());
    }
    let position = |column: &Column| {
        let name = column.chosen.or(column.names.first().copied()).unwrap_or_default();
        let by_number = column.chosen.and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
        let option = column.option;
        match matches(column, header)[..] {
            [position] => Ok(Some(position)),
            [a, b, ..] => Err(format!(
                "columns {} and {} are both called `{name}`; rename one, or choose as in {option} {0}",
                a + 1,
                b + 1
            )),
            [] if by_number.is_some_and(|position| position < header.len()) => Ok(by_number),
            [] if !column.required => Ok(None),
            [] if is_named => {
                Err(format!("it has no column `{name}`, only {}; choose one with {option} NAME", list(header.iter())))
            }
            [] => Err(format!(
                "no header names the column `{name}`; add one, or give its position, from 1 to {}, with {option} N",
                header.len()
            )),
        }
    };
    columns.iter().map(position).collect()
}

/// The first of `names`, for a message.
pub(super) fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let mut names = names.filter(|name| !name.is_empty());
    let shown: Vec<_> = names.by_ref().take(12).map(|name| format!("`{}`", cell::shown(name))).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
