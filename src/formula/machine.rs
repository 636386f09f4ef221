//! A stack machine whose every slot holds one number for each of a block of points.

use super::functions::{Map, Zip};
use super::parse::Operator;

/// Points in a block: enough to hide the cost of choosing an instruction, few enough for small batches.
const LANES: usize = 16;

/// Slots that are kept off the heap. Only deeply nested formulas need more.
const SHALLOW: usize = 12;

/// The `Scaled` instructions work on pairs of slots (m, e) that stand for m·exp(e).
#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Constant(f64),
    Variable(usize),
    Arithmetic(Operator),
    WithConstant(Operator, f64),
    Square,
    Map(Map),
    Zip(Zip),
    /// One link of a chain of comparisons: (so far, a, b) becomes (so far and a ⋄ b, b).
    Link(Zip, Zip),
    Drop,
    Select,
    Scaled(Operator),
    /// Applies a function that commutes with positive factors.
    ScaledMap(Map),
    ScaledExtreme {
        largest: bool,
    },
    /// (1, e) becomes cosh(e).
    ScaledCosh,
    /// A pair to a plain power.
    ScaledPower,
    ScaledSelect,
    ScaledLog,
}

impl Op {
    /// How many slots it takes from the stack, and how many it leaves.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::Constant(_) | Self::Variable(_) => (0, 1),
            Self::WithConstant(..) | Self::Square | Self::Map(_) => (1, 1),
            Self::Arithmetic(_) | Self::Zip(_) | Self::ScaledLog => (2, 1),
            Self::Drop => (1, 0),
            Self::Select => (3, 1),
            Self::ScaledMap(_) | Self::ScaledCosh => (2, 2),
            Self::Link(..) | Self::ScaledPower => (3, 2),
            Self::Scaled(_) | Self::ScaledExtreme { .. } => (4, 2),
            Self::ScaledSelect => (5, 2),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    /// Each instruction, and the lowest slot that it touches.
    steps: Vec<(Op, usize)>,
    slots: usize,
    pub dimension: usize,
}

impl Program {
    pub fn new(ops: Vec<Op>) -> Self {
        let mut program = Self { steps: Vec::with_capacity(ops.len()), slots: 0, dimension: 0 };
        let mut height = 0;
        for op in ops {
            let (taken, left) = op.arity();
            program.steps.push((op, height - taken));
            height = height - taken + left;
            program.slots = program.slots.max(height);
            if let Op::Variable(index) = op {
                program.dimension = program.dimension.max(index + 1);
            }
        }
        program
    }

    pub fn run(&self, points: &[f64], dimension: usize, values: &mut [f64]) {
        let (blocks, rest) = values.as_chunks_mut::<LANES>();
        let (in_blocks, in_rest) = points.split_at(blocks.len() * LANES * dimension);
        self.run_blocks(in_blocks, dimension, blocks);
        self.run_blocks(in_rest, dimension, rest.as_chunks_mut::<1>().0);
    }

    fn run_blocks<const N: usize>(&self, points: &[f64], dimension: usize, blocks: &mut [[f64; N]]) {
        if blocks.is_empty() {
            return;
        }
        let stack: &mut [[f64; N]] =
            if self.slots <= SHALLOW { &mut [[0.0; N]; SHALLOW] } else { &mut vec![[0.0; N]; self.slots] };
        for (index, block) in blocks.iter_mut().enumerate() {
            let points = &points[index * N * dimension..][..N * dimension];
            for &(op, base) in &self.steps {
                execute(op, &mut stack[base..], |index| std::array::from_fn(|lane| points[lane * dimension + index]));
            }
            *block = stack[0];
        }
    }

    /// The lanes hold rows here, and all see the same point.
    pub fn sum_over(&self, point: &[f64], columns: &[Vec<f64>], rows: usize) -> f64 {
        const ROWS: usize = 64;
        let (mut stack, mut sum) = (vec![[0_f64; ROWS]; self.slots], 0.0);
        for first in (0..rows).step_by(ROWS) {
            let load = |index: usize| match index.checked_sub(point.len()).map(|column| &columns[column][first..]) {
                None => [point[index]; ROWS],
                Some(rest) => match rest.first_chunk() {
                    Some(whole) => *whole,
                    None => std::array::from_fn(|lane| rest[lane.min(rest.len() - 1)]),
                },
            };
            for &(op, base) in &self.steps {
                match (op, &mut stack[base]) {
                    // Such as the log of a parameter, which need not be taken again for each row.
                    (Op::Map(map), lanes) if lanes.iter().all(|lane| lane.to_bits() == lanes[0].to_bits()) => {
                        map(&mut lanes[..1]);
                        *lanes = [lanes[0]; ROWS];
                    }
                    _ => execute(op, &mut stack[base..], load),
                }
            }
            sum += stack[0][..ROWS.min(rows - first)].iter().sum::<f64>();
        }
        sum
    }

    pub fn cost(&self) -> f64 {
        let each = |&(op, _): &(Op, usize)| match op {
            Op::Constant(_) | Op::Variable(_) | Op::Arithmetic(_) | Op::WithConstant(..) | Op::Square | Op::Drop => 0.4,
            Op::Link(..) | Op::Select => 2.0,
            _ => 10.0,
        };
        self.steps.iter().map(each).sum()
    }
}

#[inline(always)]
fn execute<const N: usize>(op: Op, slots: &mut [[f64; N]], variable: impl Fn(usize) -> [f64; N]) {
    match (op, slots) {
        (Op::Constant(value), [a, ..]) => *a = [value; N],
        (Op::Variable(index), [a, ..]) => *a = variable(index),
        (Op::Arithmetic(operator), [a, b, ..]) => arithmetic(operator, a, b),
        (Op::WithConstant(operator, value), [a, ..]) => arithmetic(operator, a, &[value; N]),
        (Op::Square, [a, ..]) => a.iter_mut().for_each(|x| *x *= *x),
        (Op::Map(map) | Op::ScaledMap(map), [a, ..]) => map(a),
        (Op::Zip(zip), [a, b, ..]) => zip(a, b),
        (Op::Link(compare, and), [so_far, a, b, ..]) => {
            compare(a, b);
            and(so_far, a);
            *a = *b;
        }
        (Op::Drop, _) => {}
        (Op::Select, [condition, a, b, ..]) => *condition = select(condition, a, b),
        (Op::ScaledSelect, [condition, m, e, other_m, other_e, ..]) => {
            (*condition, *m) = (select(condition, m, other_m), select(condition, e, other_e));
        }
        (Op::Scaled(operator @ (Operator::Multiply | Operator::Divide)), [m, e, other_m, other_e, ..]) => {
            arithmetic(operator, m, other_m);
            arithmetic(if operator == Operator::Multiply { Operator::Add } else { Operator::Subtract }, e, other_e);
        }
        (Op::Scaled(operator), [m, e, other_m, other_e, ..]) => {
            let sign = if operator == Operator::Add { 1.0 } else { -1.0 };
            for i in 0..N {
                (m[i], e[i]) = add((m[i], e[i]), (sign * other_m[i], other_e[i]));
            }
        }
        (Op::ScaledExtreme { largest }, [m, e, other_m, other_e, ..]) => {
            for i in 0..N {
                let (excess, _) = add((m[i], e[i]), (-other_m[i], other_e[i]));
                if excess.is_nan() {
                    m[i] = f64::NAN;
                } else if (excess < 0.0) == largest {
                    (m[i], e[i]) = (other_m[i], other_e[i]);
                }
            }
        }
        (Op::ScaledCosh, [m, e, ..]) => (0..N).for_each(|i| (m[i], e[i]) = add((0.5, e[i]), (0.5, -e[i]))),
        (Op::ScaledPower, [m, e, power, ..]) => (0..N).for_each(|i| (m[i], e[i]) = raise((m[i], e[i]), power[i])),
        (Op::ScaledLog, [m, e, ..]) => {
            // Any multiple of exp(-inf) is zero, a negative one too.
            let zero = |m: f64, e: f64| e == f64::NEG_INFINITY && m.is_finite();
            (0..N).for_each(|i| m[i] = if zero(m[i], e[i]) { e[i] } else { m[i].ln() + e[i] });
        }
        _ => unreachable!("the stack is sized for the program"),
    }
}

#[inline(always)]
fn arithmetic<const N: usize>(operator: Operator, a: &mut [f64; N], b: &[f64; N]) {
    match operator {
        Operator::Add => (0..N).for_each(|i| a[i] += b[i]),
        Operator::Subtract => (0..N).for_each(|i| a[i] -= b[i]),
        Operator::Multiply => (0..N).for_each(|i| a[i] *= b[i]),
        Operator::Divide => (0..N).for_each(|i| a[i] /= b[i]),
    }
}

/// The branch not taken may be NaN; the condition may not.
fn select<const N: usize>(condition: &[f64; N], then: &[f64; N], otherwise: &[f64; N]) -> [f64; N] {
    std::array::from_fn(|i| match condition[i] {
        0.0 => otherwise[i],
        undecided if undecided.is_nan() => undecided,
        _ => then[i],
    })
}

/// The sum of two pairs, under the larger exponent.
#[inline]
fn add(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    if a.1.is_nan() || b.1.is_nan() {
        (f64::NAN, 0.0)
    } else if a.0 == 0.0 {
        // A term that an indicator switched off must not set the scale.
        b
    } else if b.0 == 0.0 {
        a
    } else if a.1 == b.1 {
        (a.0 + b.0, a.1)
    } else {
        let (high, low) = if a.1 > b.1 { (a, b) } else { (b, a) };
        (high.0 + low.0 * (low.1 - high.1).exp(), high.1)
    }
}

fn raise((m, e): (f64, f64), power: f64) -> (f64, f64) {
    if m.is_nan() || e.is_nan() || power.is_nan() {
        (f64::NAN, 0.0)
    } else if m == 0.0 || power == 0.0 || (m == 1.0 && e == 0.0) {
        (m.powf(power), 0.0)
    } else {
        (m.signum().powf(power), (m.abs().ln() + e) * power)
    }
}
