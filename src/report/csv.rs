//! Rows of figures as CSV.

use std::io;
use std::path::Path;

use crate::io::{WriteError, write_atomically};

/// One field of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Words. A spreadsheet will not take them for a formula.
    Text(String),
    /// A number with all its digits. NaN is left empty.
    Number(f64),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<Option<f64>> for Cell {
    fn from(number: Option<f64>) -> Self {
        Self::Number(number.unwrap_or(f64::NAN))
    }
}

impl Cell {
    fn field(&self) -> String {
        match self {
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err() => {
                format!("'{text}")
            }
            Self::Text(text) => text.clone(),
            Self::Number(number) if number.is_nan() => String::new(),
            Self::Number(number) if *number == 0.0 || (1e-5..1e16).contains(&number.abs()) => number.to_string(),
            Self::Number(number) => format!("{number:e}"),
        }
    }
}

/// Writes `rows` under `header`, whole or not at all.
pub fn write(path: &Path, header: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Result<(), WriteError> {
    write_atomically(path, |file| write_to(file, header, &mut rows.into_iter()))
}

fn write_to(out: &mut dyn io::Write, header: &[&str], rows: &mut dyn Iterator<Item = Vec<Cell>>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(header.iter().map(|&name| Cell::from(name).field()))?;
    for row in rows {
        writer.write_record(row.iter().map(Cell::field))?;
    }
    writer.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_numbers_keep_their_digits() {
        let rows =
            [vec!["=1+1".into(), (-0.1).into()], vec!["a,\"b".into(), None.into()], vec!["-2".into(), 1e-300.into()]];
        let mut out = Vec::new();
        write_to(&mut out, &["name", "@value"], &mut rows.into_iter()).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "name,'@value\n'=1+1,-0.1\n\"a,\"\"b\",\n-2,1e-300\n");
    }
}
