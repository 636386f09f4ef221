//! A few lines of formulas over numbers and vectors, as samplers and BRDFs are typed: `name = value`, then the result.
//!
//! They run a batch an instruction, in double precision. Formulas from papers subtract nearly equal numbers, as in
//! 1 - cos², and in `f32` that would leave a narrow lobe a few dozen distinct directions.

mod graph;
mod lower;
mod run;
mod statements;
#[cfg(test)]
mod tests;

use std::fmt;

use graph::Node;

use super::ParseError;

/// What a name stands for when a script starts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Input {
    /// The column of this number.
    Number(usize),
    /// Three columns, from this one on.
    Vector(usize),
    Constant([f64; 3]),
}

/// What a script must give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Number,
    Vector,
    /// A vector, or a number for all three channels.
    Color,
}

/// Compiled lines.
#[derive(Clone)]
pub(crate) struct Script {
    text: String,
    /// Each reads only those before it.
    nodes: Vec<Node>,
    outputs: [u32; 3],
}

impl Script {
    pub fn new(text: &str, inputs: &[(&str, Input)], output: Output) -> Result<Self, ParseError> {
        let (nodes, outputs) = lower::lower(text, inputs, output)?;
        Ok(Self { text: text.into(), nodes, outputs })
    }

    /// Whether its result depends on any of these columns.
    pub fn reads(&self, columns: std::ops::Range<usize>) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Column(column) if columns.contains(&(*column as usize))))
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}
