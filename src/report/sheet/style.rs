//! The choices that make a sheet fit a screen, a slide or a paper.

use std::str::FromStr;

/// What a sheet shows, and how.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    /// In place of the scene and the budget. An empty one leaves the title out, as a paper's layout does by default.
    pub title: Option<String>,
    /// In place of the columns' names, from the left. An empty one keeps the name.
    pub labels: Vec<String>,
    /// What to show; with none, what suits the layout.
    pub rows: Vec<Row>,
    /// What it is for.
    pub layout: Layout,
}

/// What a sheet is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// A screen: everything, in small letters.
    #[default]
    Full,
    /// A 16:9 slide, in letters that a lecture hall can read.
    Slide,
    /// A paper's column, 240 points wide, in letters of 7 points.
    Paper,
}

/// A part of a sheet. They stand in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// The images.
    Render,
    /// Their crops, each with its error.
    Insets,
    /// Which technique finds each pixel's light, if the plan asked for that.
    Shares,
    /// Maps of the variance.
    Variance,
    /// Maps of ESS / n.
    Ess,
    /// Maps of FLIP.
    Flip,
    /// The errors, times and efficiencies.
    Figures,
    /// Error against samples and time, or against the swept value.
    Plots,
    /// The verdict, what the insets show, and how the figures were made.
    Notes,
}

/// A name that is none of these choices.
#[derive(Debug, thiserror::Error)]
#[error("choose from {0}")]
pub struct UnknownChoice(String);

fn by_name<T: Copy + std::fmt::Debug>(text: &str, choices: &[T]) -> Result<T, UnknownChoice> {
    let name = |choice: &T| format!("{choice:?}").to_lowercase();
    let found = choices.iter().find(|choice| name(choice).eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| UnknownChoice(choices.iter().map(name).collect::<Vec<_>>().join(", ")))
}

impl FromStr for Layout {
    type Err = UnknownChoice;

    fn from_str(text: &str) -> Result<Self, UnknownChoice> {
        by_name(text, &[Self::Full, Self::Slide, Self::Paper])
    }
}

impl FromStr for Row {
    type Err = UnknownChoice;

    fn from_str(text: &str) -> Result<Self, UnknownChoice> {
        use Row::{Ess, Figures, Flip, Insets, Notes, Plots, Render, Shares, Variance};
        by_name(text, &[Render, Insets, Shares, Variance, Ess, Flip, Figures, Plots, Notes])
    }
}

impl Style {
    /// Whether a sheet of so many comparisons shows `row`.
    pub(super) fn shows(&self, row: Row, comparisons: usize) -> bool {
        match (row, self.layout, comparisons) {
            _ if !self.rows.is_empty() => self.rows.contains(&row),
            (Row::Render | Row::Figures | Row::Notes, ..) | (Row::Insets, Layout::Full, _) | (Row::Insets, _, 1) => {
                true
            }
            (Row::Variance | Row::Ess, Layout::Full, 1) => true,
            (Row::Plots, Layout::Full, _) | (Row::Plots, Layout::Slide, 1) | (Row::Plots, Layout::Paper, 2..) => true,
            _ => false,
        }
    }
}
