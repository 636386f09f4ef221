//! Parses one block of rows.

use csv::ByteRecord;

use super::Column;
use super::cell::{self, Marks};
use super::header::{Header, records};

/// What spreadsheets leave in a cell that failed. They start as comments do, but their rows must not vanish.
const SPREADSHEET_ERRORS: [&[u8]; 9] =
    [b"#N/A", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NAME?", b"#NUM!", b"#NULL!", b"#SPILL!", b"#ERROR!"];

const SUMMARIES: [&[u8]; 5] = [b"total", b"totals", b"sum", b"mean", b"average"];

/// The rows of a block. Its lines count from 1.
#[derive(Default)]
pub(super) struct Rows {
    pub columns: Vec<Vec<f64>>,
    pub jumps: Vec<(usize, u64)>,
    pub marks: Marks,
    pub rows: usize,
    pub lines: u64,
}

struct Wanted {
    /// Its place among the columns asked for, and in the file.
    slot: usize,
    position: usize,
    labels: bool,
}

pub(super) struct Parser<'a> {
    header: &'a Header,
    wanted: Vec<Wanted>,
    slots: usize,
    /// Whether the first column is read as numbers, and not skipped or read as labels.
    starts_with_number: bool,
}

impl<'a> Parser<'a> {
    pub fn new(header: &'a Header, positions: &[Option<usize>], columns: &[Column]) -> Self {
        let wanted = positions.iter().enumerate().filter_map(|(slot, &position)| {
            Some(Wanted { slot, position: position?, labels: columns.get(slot).is_some_and(|column| column.labels) })
        });
        let wanted: Vec<_> = wanted.collect();
        let starts_with_number = wanted.iter().any(|column| column.position == 0 && !column.labels);
        Self { header, wanted, slots: positions.len(), starts_with_number }
    }

    /// Fails with a line and a message.
    pub fn parse(&self, block: &[u8]) -> Result<Rows, (u64, String)> {
        let mut found = Rows { columns: vec![Vec::new(); self.slots], ..Rows::default() };
        let mut reader = records(block, self.header.separator);
        let (mut record, mut previous_record, mut previous_row) = (ByteRecord::new(), 0, None);
        while reader.read_byte_record(&mut record).map_err(|error| (previous_record + 1, error.to_string()))? {
            let line = reader.position().line() - 1;
            if line > previous_record + 1 {
                self.check_quotes(&record, line)?;
            }
            previous_record = line;
            let start = record.position().map_or(0, |position| position.byte() as usize);
            if self.header.separator == b' ' {
                record = record.iter().filter(|cell| !cell.is_empty()).collect();
            }
            if !self.is_data(&record, &block[start..]).map_err(|message| (line, message))? {
                continue;
            }
            for &Wanted { slot, position, labels } in &self.wanted {
                let cell = record.get(position).unwrap_or_default();
                let value = if labels { cell::label(cell) } else { cell::number(cell) };
                found.columns[slot].push(value.map_err(|fault| (line, self.describe(position, &fault)))?);
                if !labels {
                    found.marks.observe(cell, line);
                }
            }
            if previous_row.replace(line) != Some(line - 1) {
                found.jumps.push((found.rows, line));
            }
            found.rows += 1;
        }
        found.lines = reader.position().line() - 1;
        Ok(found)
    }

    fn describe(&self, position: usize, fault: &str) -> String {
        let name = cell::shown(&self.header.names[position]);
        if self.header.is_named { format!("`{name}` {fault}") } else { format!("column {name} {fault}") }
    }

    /// False for empty rows, comments, and the header again where files were joined. `text` starts at the row.
    #[inline]
    fn is_data(&self, record: &ByteRecord, text: &[u8]) -> Result<bool, String> {
        let (first, width) = (record.get(0).unwrap_or_default().trim_ascii(), self.header.names.len());
        if !matches!(first.first(), Some(b'0'..=b'9' | b'-')) {
            // `""` alone is how pandas writes a missing value in a table of one column.
            let is_missing_value = width == 1 && record.len() == 1 && record[0].is_empty();
            let is_blank = record.as_slice().trim_ascii().is_empty() && !is_missing_value;
            let is_quoted = text.trim_ascii_start().starts_with(b"\"");
            if is_blank || self.repeats_header(record) || self.is_comment(first, record, is_quoted)? {
                return Ok(false);
            }
            if SUMMARIES.iter().any(|word| first.eq_ignore_ascii_case(word)) {
                return Err(format!("`{}` starts a summary, not a row of data; remove the row", cell::text(first)));
            }
        }
        if record.len() > width && record.iter().skip(width).any(|cell| !cell.trim_ascii().is_empty()) {
            let hint = if self.header.separator == b',' { "write decimals with a point, or " } else { "" };
            let cells = record.len();
            return Err(format!("it has {cells} cells, but the table has {width} columns; {hint}name every column"));
        }
        Ok(true)
    }

    fn repeats_header(&self, record: &ByteRecord) -> bool {
        let cells = record.iter().map(|name| cell::text(name).trim_start_matches(['#', ' ']).to_owned());
        cells.filter(|name| !name.is_empty()).eq(self
            .header
            .names
            .iter()
            .filter(|name| !name.is_empty())
            .map(String::as_str))
    }

    fn is_comment(&self, first: &[u8], record: &ByteRecord, is_quoted: bool) -> Result<bool, String> {
        let [b'#', rest @ ..] = first else { return Ok(first.starts_with(b"```")) };
        if record.len() < self.header.names.len() {
            return Ok(true);
        }
        // A column too narrow for its number is copied as ####.
        let is_failed_cell = SPREADSHEET_ERRORS.contains(&first)
            || (record.len() > 1 && rest.starts_with(b"##") && rest.iter().all(|&byte| byte == b'#'));
        let is_label = !self.starts_with_number && (is_quoted || rest.first().is_some_and(u8::is_ascii_alphanumeric));
        if is_failed_cell || is_label {
            return Ok(false);
        }
        // CmdStan writes lists of numbers in its comments.
        let may_be_row = !self.starts_with_number
            && record.len() == self.header.names.len()
            && self.header.names[0] != "lp__"
            && self.wanted.iter().all(|column| column.labels || cell::number(&record[column.position]).is_ok());
        if may_be_row {
            let first = cell::shown(&cell::text(first));
            return Err(format!(
                "`{first}` may be a label, or a row that is commented out; put the label in quotes, or remove the row"
            ));
        }
        Ok(true)
    }

    /// A note may run over several lines, but a quote that is never closed would swallow whole rows.
    fn check_quotes(&self, record: &ByteRecord, last_line: u64) -> Result<(), (u64, String)> {
        let inner_lines = || record.as_slice().split(|&byte| byte == b'\n').skip(1);
        let is_row = |line: &[u8]| {
            let cells = || line.split(|&byte| byte == self.header.separator);
            let is_read = |column: &Wanted| cells().nth(column.position).is_some_and(|cell| cell::number(cell).is_ok());
            self.wanted.iter().filter(|column| !column.labels).all(is_read)
        };
        if inner_lines().any(is_row) {
            let line = (last_line + 1).saturating_sub(inner_lines().count() as u64).max(1);
            return Err((line, "a quote near here is not closed, and takes in the rows below; close it".into()));
        }
        Ok(())
    }
}
