//! A script as operations on numbers, each of which is done once however often it is written.

use std::collections::HashMap;

use super::run;
use crate::formula::functions::{Map, Zip};

/// An operand is the place of an earlier node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons, reason = "a missed likeness only repeats some work")]
pub(super) enum Node {
    /// The bits of an `f64`.
    Constant(u64),
    Column(u32),
    Unary(Unary, u32),
    Binary(Binary, u32, u32),
    /// a·b + c, in one pass over the lanes.
    MultiplyAdd([u32; 3]),
    /// A condition, then the values where it holds and where it does not.
    Select([u32; 3]),
    /// One of the functions that all formulas have, a lane at a time.
    Map(Map, u32),
    Zip(Zip, u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Unary {
    Negate,
    Abs,
    Sqrt,
    Sin,
    Cos,
    /// Takes a sine or a cosine that rounding has pushed past ±1 back there.
    Confine,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Node {
    fn operands(&mut self) -> Vec<&mut u32> {
        match self {
            Self::Constant(_) | Self::Column(_) => Vec::new(),
            Self::Unary(_, a) | Self::Map(_, a) => vec![a],
            Self::Binary(_, a, b) | Self::Zip(_, a, b) => vec![a, b],
            Self::MultiplyAdd(operands) | Self::Select(operands) => operands.iter_mut().collect(),
        }
    }
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    places: HashMap<Node, u32>,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn value_of(&self, place: u32) -> Option<f64> {
        if let Node::Constant(bits) = self.nodes[place as usize] { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn constant(&mut self, value: f64) -> u32 {
        self.add(Node::Constant(value.to_bits()))
    }

    pub fn binary(&mut self, operation: Binary, a: u32, b: u32) -> u32 {
        match (operation, self.value_of(b)) {
            (Binary::Divide, Some(divisor)) if divisor.recip().is_normal() => {
                let factor = self.constant(divisor.recip());
                self.add(Node::Binary(Binary::Multiply, a, factor))
            }
            (Binary::Add, _) => match (self.nodes[a as usize], self.nodes[b as usize]) {
                (_, Node::Binary(Binary::Multiply, x, y)) => self.add(Node::MultiplyAdd([x, y, a])),
                (Node::Binary(Binary::Multiply, x, y), _) => self.add(Node::MultiplyAdd([x, y, b])),
                _ => self.add(Node::Binary(operation, a, b)),
            },
            _ => self.add(Node::Binary(operation, a, b)),
        }
    }

    pub fn add(&mut self, node: Node) -> u32 {
        let node = self.folded(node).map_or(node, |value| Node::Constant(value.to_bits()));
        *self.places.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    /// The value of an operation on constants.
    fn folded(&self, mut node: Node) -> Option<f64> {
        let mut values = Vec::new();
        for (index, operand) in (0..).zip(node.operands()) {
            values.push(run::Slot::splat(self.value_of(std::mem::replace(operand, index))?));
        }
        (!values.is_empty()).then(|| run::fold(node, &values))
    }

    /// The nodes that `outputs` depend on, and the places of those among them.
    pub fn needed_for(mut self, outputs: [u32; 3]) -> (Vec<Node>, [u32; 3]) {
        let mut needed = vec![false; self.nodes.len()];
        outputs.iter().for_each(|&output| needed[output as usize] = true);
        for (place, node) in self.nodes.iter_mut().enumerate().rev() {
            if needed[place] {
                node.operands().into_iter().for_each(|operand| needed[*operand as usize] = true);
            }
        }
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for (mut node, needed) in self.nodes.into_iter().zip(needed) {
            places.push(kept.len() as u32);
            if needed {
                node.operands().into_iter().for_each(|operand| *operand = places[*operand as usize]);
                kept.push(node);
            }
        }
        (kept, outputs.map(|output| places[output as usize]))
    }
}
