//! What can be wrong with a formula.

use std::ops::Range;

/// Characters of a formula shown on each side of a mistake.
const CONTEXT: usize = 36;

/// Coordinates shown of a point. The rest are counted.
const COORDINATES: usize = 200;

/// A formula could not be read. It displays with a caret under the mistake.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}\n{}", underline(text, span))]
pub struct ParseError {
    /// The mistake and its remedy.
    pub message: String,
    /// Its bytes in the formula.
    pub span: Range<usize>,
    text: String,
}

impl ParseError {
    pub(super) fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, text: text.into() }
    }
}

/// A formula has no value at a point.
#[derive(Clone, Debug, thiserror::Error)]
pub enum EvaluationError {
    /// The result was NaN.
    #[error(
        "`{}` is NaN at {}; look for the log or root of a negative number, 0/0, 0*inf or inf - inf, \
         and guard it as in if(x > 0, log(x), -inf)",
        shorten(formula),
        coordinates(point, &[])
    )]
    NotANumber {
        /// The formula.
        formula: String,
        /// The first such point, up to the formula's highest variable.
        point: Vec<f64>,
    },
    /// The points have too few coordinates.
    #[error("`{}` uses x{needed}, but the dimension is {dimension}; raise --dim to {needed}", shorten(formula))]
    Dimension {
        /// The formula.
        formula: String,
        /// Its highest variable.
        needed: usize,
        /// The coordinates of a point.
        dimension: usize,
    },
}

fn underline(text: &str, span: &Range<usize>) -> String {
    let before = text[..span.start].chars().count();
    let skipped = if before > CONTEXT + 3 { before - CONTEXT } else { 0 };
    let lead = if skipped > 0 { "..." } else { "" };
    let width = text[span.clone()].chars().count().clamp(1, CONTEXT);
    let mut rest = text.chars().skip(skipped).map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = rest.by_ref().take(before - skipped + width + CONTEXT).collect();
    let trail = if rest.next().is_some() { "..." } else { "" };
    format!("  {lead}{shown}{trail}\n  {}{}", " ".repeat(lead.len() + before - skipped), "^".repeat(width))
}

/// The start of a long formula, on one line.
pub(crate) fn shorten(text: &str) -> String {
    let text = text.split_whitespace().take(4 * CONTEXT).collect::<Vec<_>>().join(" ");
    text.char_indices().nth(2 * CONTEXT).map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

/// A point for a message. Coordinates beyond the `names` are called x1, x2 and so on.
pub(crate) fn coordinates(point: &[f64], names: &[String]) -> String {
    let name = |i: usize| names.get(i).cloned().unwrap_or_else(|| format!("x{}", i + 1));
    match point {
        [] => "every point".into(),
        [x] if names.is_empty() => format!("x = {x:?}"),
        _ => {
            let named = point.iter().enumerate().take(COORDINATES).map(|(i, x)| format!("{} = {x:?}", name(i)));
            let more = (point.len() > COORDINATES).then(|| format!("and {} more", point.len() - COORDINATES));
            named.chain(more).collect::<Vec<_>>().join(", ")
        }
    }
}
