//! Comparisons as a figure, a table or a page to explore.

mod block;
mod charts;
mod data;
mod draw;
mod panels;
mod style;
mod table;
mod words;

use std::io::Write;
use std::path::Path;

pub(super) use block::inset_color;
pub use style::{Layout, Row, Style, UnknownChoice};
pub use table::FigureTable;
pub(super) use words::{bias_color, error_text};

use super::plot::{Color, Drawing, SaveError, ending, missing_letters};
use super::strategy_colors;
use crate::compare::Comparison;
use crate::io::{check_writable, write_atomically};

/// One [`Comparison`], or several of the same strategies, side by side.
///
/// ```no_run
/// # fn draw(comparison: &reweight::compare::Comparison) -> Result<(), Box<dyn std::error::Error>> {
/// use reweight::report::{Layout, Sheet, Style};
/// Sheet::new(comparison).styled(Style { layout: Layout::Paper, ..Style::default() }).save("figure.pdf".as_ref())?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Sheet<'a> {
    pub(super) rows: &'a [Comparison],
    style: Style,
}

impl<'a> Sheet<'a> {
    /// The sheet of one comparison.
    pub fn new(comparison: &'a Comparison) -> Self {
        Self::of(std::slice::from_ref(comparison))
    }

    /// A row for each of several comparisons of the same strategies, on shared scales.
    pub fn of(comparisons: &'a [Comparison]) -> Self {
        Self { rows: comparisons, style: Style::default() }
    }

    /// With another title, other labels, rows or layout.
    #[must_use]
    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Fails now if [`Sheet::save`] would refuse `path`, so that long work is not lost.
    pub fn check_path(path: &Path) -> Result<(), SaveError> {
        check_ending(path)?;
        Ok(check_writable(path)?)
    }

    /// Writes PNG, SVG, PDF or HTML, as the name ends.
    pub fn save(&self, path: &Path) -> Result<(), SaveError> {
        check_ending(path)?;
        match ending(path).as_str() {
            "html" => Ok(write_atomically(path, |file| file.write_all(self.to_html().as_bytes()))?),
            _ => self.draw().save(path),
        }
    }

    /// The letters of its title and labels that no font on this machine has. A PNG or a PDF shows them as boxes.
    pub fn missing_letters(&self) -> String {
        let labels = self.columns().into_iter().map(|(label, _)| label.to_owned());
        missing_letters(
            &labels.chain(self.rows.iter().map(|row| self.row_label(row))).fold(self.title(), |a, b| a + &b),
        )
    }

    fn shows(&self, row: Row) -> bool {
        self.style.shows(row, self.rows.len())
    }

    /// The label and the colour of each column.
    pub(super) fn columns(&self) -> Vec<(&str, Color)> {
        let names = || self.rows.iter().take(1).flat_map(|row| &row.trials).map(|trial| trial.strategy.as_str());
        names()
            .enumerate()
            .map(|(column, name)| self.given_label(column).unwrap_or(name))
            .zip(strategy_colors(names()))
            .collect()
    }

    /// What the column of this name is called.
    fn label<'s>(&'s self, name: &'s str) -> &'s str {
        let column = self.rows[0].trials.iter().position(|trial| trial.strategy == name);
        column.and_then(|column| self.given_label(column)).unwrap_or(name)
    }

    fn given_label(&self, column: usize) -> Option<&str> {
        self.style.labels.get(column).map(String::as_str).filter(|label| !label.is_empty())
    }

    /// The comparisons in groups that agree in `key`, in the order in which they first appear.
    fn grouped<K: PartialEq>(&self, key: impl Fn(&'a Comparison) -> K) -> Vec<Vec<&'a Comparison>> {
        let mut groups: Vec<Vec<&Comparison>> = Vec::new();
        for row in self.rows {
            match groups.iter_mut().find(|group| key(group[0]) == key(row)) {
                Some(group) => group.push(row),
                None => groups.push(vec![row]),
            }
        }
        groups
    }

    /// The scenes at each swept value, if there are several.
    fn scene_groups(&self) -> Vec<Vec<&'a Comparison>> {
        self.grouped(|row| &row.step).into_iter().filter(|group| group.len() > 1).collect()
    }

    /// Lays it out.
    pub fn draw(&self) -> Drawing {
        if self.columns().is_empty() { Drawing::new([1, 1]) } else { draw::draw(self) }
    }
}

fn check_ending(path: &Path) -> Result<(), SaveError> {
    match ending(path).as_str() {
        "html" | "pdf" | "png" | "svg" => Ok(()),
        _ => Err(SaveError::Format(path.into(), ".html, .pdf, .png or .svg")),
    }
}
