//! Columns of numbers from CSV, TSV, CmdStan and `.npy` files, as programs, spreadsheets and people save them.

mod blocks;
mod cell;
mod header;
mod npy;
mod numbers;
mod rows;
mod stan;
#[cfg(test)]
mod tests;
mod text;

use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::Bytes;
pub(crate) use numbers::{Doubles, Strided};

const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// A table could not be read, or holds a value that its user cannot accept.
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    /// The system refused.
    #[error("cannot read {file}: {cause}; check the path and its permissions")]
    Read {
        /// The path, or "standard input".
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The content is wrong.
    #[error("{file}{}: {message}", line.map(|line| format!(", row {line}")).unwrap_or_default())]
    Content {
        /// The path, or "standard input".
        file: String,
        /// The row as a spreadsheet or an editor numbers it: the first line of the file is 1.
        line: Option<u64>,
        /// The cause and the remedy.
        message: String,
    },
}

/// An error that does not yet know its file.
#[derive(Debug)]
enum Fault {
    Read(io::Error),
    Content(Option<u64>, String),
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Read(cause)
    }
}

/// A column to look for. Letter case, spaces, `_`, `-` and `.` do not matter unless they tell two columns apart.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    /// The names that it usually has; earlier ones win.
    pub names: &'a [&'a str],
    /// The name, or position from 1, that the user gave in their place. It must then exist.
    pub chosen: Option<&'a str>,
    /// The option by which a user chooses, for messages.
    pub option: &'a str,
    /// Whether it must exist.
    pub required: bool,
    /// Whether it holds any text that only tells rows apart: see [`Table::take_labels`].
    pub labels: bool,
}

impl<'a> Column<'a> {
    /// A column of numbers that must exist.
    pub fn required(names: &'a [&'a str], chosen: Option<&'a str>, option: &'a str) -> Self {
        Self { names, chosen, option, required: true, labels: false }
    }

    /// A column of numbers that may be absent.
    pub fn optional(names: &'a [&'a str], chosen: Option<&'a str>, option: &'a str) -> Self {
        Self { required: chosen.is_some(), ..Self::required(names, chosen, option) }
    }
}

/// The columns that were asked for, in that order. No cell of them was empty or NaN, and there is at least one row.
#[derive(Debug, Default)]
pub struct Table {
    file: String,
    /// The names of all of the file's columns.
    header: Vec<String>,
    /// Where in the header each column was found.
    positions: Vec<Option<usize>>,
    columns: Vec<Strided>,
    /// A row and its line, wherever a row is not on the line after the one before.
    jumps: Vec<(usize, u64)>,
    rows: usize,
    /// The first rows of the file, which are not among them.
    dropped: usize,
    settings: Vec<(String, String)>,
    /// The number of chains in a three-dimensional array.
    stacked: Option<usize>,
}

impl Table {
    /// Reads the file at `path`, or standard input for `-`. The content, not the extension, decides the format.
    pub fn open(path: &Path, columns: &[Column]) -> Result<Self, TableError> {
        Self::open_any(path, columns, None)
    }

    /// Reads the elements of a variable, such as `log_lik.1` and `log_lik.2`, or all of a table that names none.
    pub fn open_variable(path: &Path, variable: &str) -> Result<Self, TableError> {
        Self::open_any(path, &[], Some(variable))
    }

    fn open_any(path: &Path, columns: &[Column], variable: Option<&str>) -> Result<Self, TableError> {
        let file = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        if let Some(bytes) = super::lent(path).filter(|bytes| (**bytes).as_ref().starts_with(NPY_MAGIC)) {
            return Self::named(&file, npy::read(&bytes, columns, variable.is_some()));
        }
        match super::open(path) {
            Ok(mut source) => Self::named(&file, read_any(&mut source, columns, variable)),
            Err(cause) => Err(TableError::Read { file, cause }),
        }
    }

    /// Reads from `source`, which messages call `file`. With no `columns`, it reads all.
    ///
    /// ```
    /// use reweight::io::{Column, Table};
    /// let text = "Run 7\r\n\r\nNote;Log Weight\r\nfirst;-0,5\r\nsecond;-inf\r\n";
    /// let wanted = [Column::required(&["log_weight"], None, "--column")];
    /// let mut table = Table::read("run.csv", &mut text.as_bytes(), &wanted)?;
    /// assert_eq!(table.take(0), Some(vec![-0.5, f64::NEG_INFINITY]));
    /// # Ok::<(), reweight::io::TableError>(())
    /// ```
    pub fn read(file: &str, source: &mut dyn Read, columns: &[Column]) -> Result<Self, TableError> {
        Self::named(file, read_any(source, columns, None))
    }

    fn named(file: &str, read: Result<Self, Fault>) -> Result<Self, TableError> {
        let file = file.to_string();
        match read {
            Ok(table) if table.rows == 0 => {
                let message = "it has no rows of data; check the program that wrote it".into();
                Err(TableError::Content { file, line: None, message })
            }
            Ok(table) => Ok(Self { file, ..table }),
            Err(Fault::Read(cause)) => Err(TableError::Read { file, cause }),
            Err(Fault::Content(line, message)) => Err(TableError::Content { file, line, message }),
        }
    }

    /// Moves a column out, if the file has it.
    pub fn take(&mut self, column: usize) -> Option<Vec<f64>> {
        self.take_doubles(column).map(|mut doubles| std::mem::take(doubles.to_mut()))
    }

    /// The same without a copy, where none is needed.
    pub(crate) fn take_doubles(&mut self, column: usize) -> Option<Doubles> {
        self.positions[column].map(|_| std::mem::replace(&mut self.columns[column], Vec::new().into()).packed())
    }

    /// Moves all columns out.
    pub fn take_all(&mut self) -> Vec<Vec<f64>> {
        self.take_strided().into_iter().map(|column| std::mem::take(column.packed().to_mut())).collect()
    }

    /// The same without a copy.
    pub(crate) fn take_strided(&mut self) -> Vec<Strided> {
        std::mem::take(&mut self.columns)
    }

    /// The length of each chain of rows. Only a three-dimensional array has more than one.
    pub fn chains(&self) -> Vec<usize> {
        let count = self.stacked.unwrap_or(1);
        vec![self.rows / count; count]
    }

    /// Whether it was an array of chains × draws × columns.
    pub fn is_stacked(&self) -> bool {
        self.stacked.is_some()
    }

    /// Moves a column of labels out, as keys that are equal where the labels are.
    pub fn take_labels(&mut self, column: usize) -> Option<Vec<u64>> {
        self.take(column).map(|keys| keys.into_iter().map(f64::to_bits).collect())
    }

    /// The file's own name for a column, if it has it.
    pub fn name(&self, column: usize) -> Option<&str> {
        self.positions[column].map(|position| self.header[position].as_str())
    }

    /// Whether the file calls a column by one of these names, however spelled.
    pub fn is_called(&self, column: usize, names: &[&str]) -> bool {
        self.name(column).is_some_and(|own| names.iter().any(|name| header::plain(name) == header::plain(own)))
    }

    /// The names of the columns that were not asked for, as a list for a message.
    pub fn unused(&self) -> Option<String> {
        let unused = self.header.iter().enumerate().filter(|(position, _)| !self.positions.contains(&Some(*position)));
        Some(header::list(unused.map(|(_, name)| name))).filter(|list| !list.is_empty())
    }

    /// Fails at the first row whose value is not `valid`, with that value and the `rule` that it breaks.
    pub fn require(&self, values: &[f64], valid: impl Fn(f64) -> bool, rule: impl Display) -> Result<(), TableError> {
        let broken = values.iter().position(|&value| !valid(value));
        broken.map_or(Ok(()), |row| Err(self.error(Some(row), format_args!("{rule} (found {:?})", values[row]))))
    }

    /// An error about the file, or about one of its data rows, which count from 0.
    pub fn error(&self, row: Option<usize>, message: impl Display) -> TableError {
        TableError::Content {
            file: self.file.clone(),
            line: row.map(|row| self.line(row)),
            message: message.to_string(),
        }
    }

    fn line(&self, row: usize) -> u64 {
        let row = row + self.dropped;
        let (start, line) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= row) - 1];
        line + (row - start) as u64
    }
}

fn read_any(source: &mut dyn Read, columns: &[Column], variable: Option<&str>) -> Result<Table, Fault> {
    let mut magic = Vec::new();
    source.take(6).read_to_end(&mut magic)?;
    let mut whole = magic.chain(source);
    match &magic[..] {
        NPY_MAGIC => {
            let mut bytes = Vec::new();
            whole.read_to_end(&mut bytes)?;
            npy::read(&(Arc::new(bytes) as Bytes), columns, variable.is_some())
        }
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            let message = "this is a workbook or an archive (.xlsx, .ods, .npz, .zip); save the table as CSV or .npy";
            Err(Fault::Content(None, message.into()))
        }
        _ => refuse_totals(text::read(&mut whole, columns, variable)?, columns),
    }
}

/// A spreadsheet's row of totals need not have a label.
fn refuse_totals(table: Table, columns: &[Column]) -> Result<Table, Fault> {
    let numbers = table.columns.iter().zip(columns).filter(|(_, column)| !column.labels);
    let parts: Vec<(&f64, &[f64])> = numbers.filter_map(|(values, _)| values.doubles.split_last()).collect();
    let is_sum = |&(last, above): &(&f64, &[f64])| (above.iter().sum::<f64>() / last - 1.0).abs() < 1e-4;
    // Short or constant columns are typed as examples, and may add up by design.
    let stands_out = |(last, above): &&(&f64, &[f64])| {
        above.len() >= 8 && above.iter().any(|&x| x != above[0]) && above.iter().all(|x| 2.0 * x.abs() < last.abs())
    };
    match parts.iter().find(stands_out) {
        Some((_, above)) if parts.iter().all(is_sum) => {
            let message = "it holds the sums of the rows above; remove the row or, if it is data, move it up";
            Err(Fault::Content(Some(table.line(above.len())), message.into()))
        }
        _ => Ok(table),
    }
}

/// Every number of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The length of a row.
    pub columns: usize,
    /// One row after another.
    pub values: Vec<f64>,
}

/// Reads a table whose header is optional. A column with an empty name, such as pandas' index, is left out.
pub fn read_matrix(path: &Path) -> Result<Matrix, TableError> {
    let columns = Table::open(path, &[])?.take_all();
    let rows = columns.first().map_or(0, Vec::len);
    let values = (0..rows).flat_map(|row| columns.iter().map(move |column| column[row])).collect();
    Ok(Matrix { columns: columns.len(), values })
}
