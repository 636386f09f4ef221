//! Runs a script on sixteen points. Its loops over lanes are left to the compiler to vectorize.

use std::cell::Cell;
use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::Script;
use super::graph::{Binary, Node, Unary};
use crate::simd::{Floats, LANES, Simd, Vectors, outlined};

/// Directions are unit vectors only in `f32`, so 1 - z² can be this far below 0, and a cosine this far above 1.
const ROUNDING: f64 = 2e-6;

/// One node's value.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Slot([f64; LANES]);

thread_local! {
    static SLOTS: Cell<Vec<Slot>> = const { Cell::new(Vec::new()) };
}

impl Script {
    /// The columns are those of `first` and then those of `rest`. A number comes back in all three components.
    #[inline(never)]
    pub fn run<S: Simd>(&self, first: &[Floats<S>], rest: &[Floats<S>]) -> Vectors<S> {
        let (simd, mut slots) = (first[0].simd(), SLOTS.take());
        slots.resize(slots.len().max(self.nodes.len()), Slot::splat(0.0));
        let result = outlined!(simd, {
            for (place, node) in self.nodes.iter().enumerate() {
                let (before, after) = slots.split_at_mut(place);
                if let Node::Column(column) = *node {
                    let column = first.get(column as usize).unwrap_or_else(|| &rest[column as usize - first.len()]);
                    after[0].0.iter_mut().zip(column.to_array()).for_each(|(wide, narrow)| *wide = narrow.into());
                } else {
                    apply(node, before, &mut after[0]);
                }
            }
            let mut result = [[0.0; LANES]; 3];
            for (lanes, output) in result.iter_mut().zip(self.outputs) {
                lanes.iter_mut().zip(slots[output as usize].0).for_each(|(narrow, wide)| *narrow = wide as f32);
            }
            Vectors::new(Floats::load(simd, &result[0]), Floats::load(simd, &result[1]), Floats::load(simd, &result[2]))
        });
        SLOTS.set(slots);
        result
    }
}

/// The value of a node whose operands are the same in all lanes.
pub(super) fn fold(node: Node, operands: &[Slot]) -> f64 {
    let mut value = Slot::splat(0.0);
    apply(&node, operands, &mut value);
    value.0[0]
}

impl Slot {
    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; LANES])
    }
}

#[inline(always)]
fn apply(node: &Node, before: &[Slot], Slot(value): &mut Slot) {
    macro_rules! each {
        (|$($operand:ident),*| $lane:expr) => {{
            // Copies tell the compiler that no operand is the result.
            $(let $operand = before[$operand as usize].0;)*
            for (lane, value) in value.iter_mut().enumerate() {
                $(let $operand = $operand[lane];)*
                *value = $lane;
            }
        }};
    }
    match *node {
        Node::Constant(bits) => *value = [f64::from_bits(bits); LANES],
        Node::Column(_) => {}
        Node::Binary(Binary::Add, a, b) => each!(|a, b| a + b),
        Node::Binary(Binary::Subtract, a, b) => each!(|a, b| a - b),
        Node::Binary(Binary::Multiply, a, b) => each!(|a, b| a * b),
        Node::Binary(Binary::Divide, a, b) => each!(|a, b| a / b),
        Node::MultiplyAdd([a, b, c]) => each!(|a, b, c| a * b + c),
        Node::Unary(Unary::Negate, a) => each!(|a| -a),
        Node::Unary(Unary::Abs, a) => each!(|a| a.abs()),
        Node::Unary(Unary::Sqrt, a) => each!(|a| if a > -ROUNDING { a.max(0.0) } else { a }.sqrt()),
        Node::Unary(Unary::Sin, a) => each!(|a| sin(a)),
        Node::Unary(Unary::Cos, a) => each!(|a| sin(a + FRAC_PI_2)),
        Node::Unary(Unary::Confine, a) => each!(|a| if a.abs() < 1.0 + ROUNDING { a.clamp(-1.0, 1.0) } else { a }),
        Node::Select([a, b, c]) => each!(|a, b, c| match a {
            0.0 => c,
            _ if a.is_nan() => a,
            _ => b,
        }),
        Node::Map(map, a) => {
            *value = before[a as usize].0;
            map(value);
        }
        Node::Zip(zip, a, b) => {
            *value = before[a as usize].0;
            zip(value, &before[b as usize].0);
        }
    }
}

/// Taylor's series about the nearest multiple of π, with no branch and no library call.
#[inline(always)]
fn sin(x: f64) -> f64 {
    const TERMS: [f64; 9] = {
        let (mut terms, mut index) = ([1.0; 9], 1);
        while index < terms.len() {
            terms[index] = -terms[index - 1] / (2 * index * (2 * index + 1)) as f64;
            index += 1;
        }
        terms
    };
    // Adding this leaves no bits for a fraction.
    const WHOLE: f64 = (3_u64 << 51) as f64;
    let shifted = x * FRAC_1_PI + WHOLE;
    let (rest, mut sum) = (x - (shifted - WHOLE) * PI, 0.0);
    for term in TERMS.into_iter().rev() {
        sum = sum * (rest * rest) + term;
    }
    f64::from_bits((rest * sum).to_bits() ^ shifted.to_bits() << 63)
}
