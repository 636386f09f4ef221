//! From the trees of a script's lines to operations on numbers. A number beside a vector acts on each component.

use std::ops::Range;

use super::graph::{Binary, Graph, Node, Unary};
use super::{Input, Output, statements};
use crate::formula::ParseError;
use crate::formula::functions::{AND, Function, POWER, VectorFunction};
use crate::formula::parse::{Expr, Operator, parse_with_vectors};

/// About a hundred times a principled BRDF.
const MOST_BYTES: usize = 100_000;
const MOST_NODES: usize = 50_000;

/// The nodes of a vector, or three times that of a number. Equal nodes are one, so a number costs no more for it.
#[derive(Clone, Copy)]
struct Value {
    nodes: [u32; 3],
    is_vector: bool,
}

impl Value {
    fn number(node: u32) -> Self {
        Self { nodes: [node; 3], is_vector: false }
    }

    fn vector(nodes: [u32; 3]) -> Self {
        Self { nodes, is_vector: true }
    }
}

/// A mistake, and its bytes in the line.
type Lowered = Result<Value, (Range<usize>, String)>;

pub(super) fn lower(text: &str, inputs: &[(&str, Input)], output: Output) -> Result<(Vec<Node>, [u32; 3]), ParseError> {
    let fail = |span: Range<usize>, message: &str| Err(ParseError::new(text, span, message));
    if text.len() > MOST_BYTES {
        return fail(0..0, &format!("the formulas are over the limit of {MOST_BYTES} bytes"));
    }
    let mut lowering = Lowering::default();
    let mut names: Vec<&str> = inputs.iter().map(|(name, _)| *name).collect();
    inputs.iter().for_each(|(_, input)| lowering.declare(*input));

    let statements = statements::split(text);
    let Some(last) = statements.last() else { return fail(0..0, "the formula is empty") };
    let mut result = Value::number(0);
    for statement in &statements {
        let (line, start) = (&text[statement.value.clone()], statement.value.start);
        let placed = |span: Range<usize>, message| ParseError::new(text, start + span.start..start + span.end, message);
        if line.is_empty() {
            return fail(start - 1..start, "a value must follow this");
        }
        let tree = parse_with_vectors(line, &names).map_err(|error| placed(error.span, error.message))?;
        result = lowering.value(&tree).map_err(|(span, message)| placed(span, message))?;
        if lowering.graph.len() > MOST_NODES {
            return fail(
                statement.value.clone(),
                &format!("the formulas are over the limit of {MOST_NODES} operations"),
            );
        }
        match statement.name.clone().map(|name| &text[name]) {
            Some(name) => match names.iter().position(|known| *known == name) {
                Some(known) => lowering.variables[known] = result,
                None => {
                    names.push(name);
                    lowering.variables.push(result);
                }
            },
            None if std::ptr::eq(statement, last) => {}
            None => {
                let remedy = "only the last line is the result; write `name = ` before this, or end it with an \
                              operator to go on in the next line";
                return fail(statement.value.clone(), remedy);
            }
        }
    }
    match (output, result.is_vector) {
        (Output::Number, true) => fail(last.value.clone(), "the result must be a number, but is a vector or a colour"),
        (Output::Vector, false) => fail(last.value.clone(), "the result must be a direction, such as vec(x, y, z)"),
        _ => Ok(lowering.graph.needed_for(result.nodes)),
    }
}

#[derive(Default)]
struct Lowering {
    graph: Graph,
    variables: Vec<Value>,
}

impl Lowering {
    fn declare(&mut self, input: Input) {
        let mut column = |column: usize| self.graph.add(Node::Column(column as u32));
        let value = match input {
            Input::Number(at) => Value::number(column(at)),
            Input::Vector(at) => Value::vector([at, at + 1, at + 2].map(column)),
            Input::Constant(values) => Value {
                nodes: values.map(|value| self.graph.constant(value)),
                is_vector: values.iter().any(|value| *value != values[0]),
            },
        };
        self.variables.push(value);
    }

    /// Applies an operation component by component.
    fn each<const N: usize>(&mut self, operands: [Value; N], make: impl Fn(&mut Graph, [u32; N]) -> u32) -> Value {
        let nodes = [0, 1, 2].map(|axis| make(&mut self.graph, operands.map(|operand| operand.nodes[axis])));
        Value { nodes, is_vector: operands.iter().any(|operand| operand.is_vector) }
    }

    fn unary(&mut self, operation: Unary, a: Value) -> Value {
        self.each([a], |graph, [a]| graph.add(Node::Unary(operation, a)))
    }

    fn binary(&mut self, operation: Binary, a: Value, b: Value) -> Value {
        self.each([a, b], |graph, [a, b]| graph.binary(operation, a, b))
    }

    fn value(&mut self, tree: &Expr) -> Lowered {
        Ok(match tree {
            Expr::Number(number) => Value::number(self.graph.constant(*number)),
            Expr::Variable(index) => self.variables[*index],
            Expr::Negative(inner) => {
                let inner = self.value(inner)?;
                self.unary(Unary::Negate, inner)
            }
            Expr::Arithmetic(first, rest) => {
                let mut total = self.value(first)?;
                for (operator, operand) in rest {
                    let operation = match operator {
                        Operator::Add => Binary::Add,
                        Operator::Subtract => Binary::Subtract,
                        Operator::Multiply => Binary::Multiply,
                        Operator::Divide => Binary::Divide,
                    };
                    let operand = self.value(operand)?;
                    total = self.binary(operation, total, operand);
                }
                total
            }
            Expr::Power(base, exponent) => {
                let operands = [self.value(base)?, self.value(exponent)?];
                self.each(operands, power)
            }
            Expr::Comparison(first, rest) => {
                let (mut left, mut all) = (self.value(first)?, None);
                for (compare, operand) in rest {
                    let right = self.value(operand)?;
                    let holds = self.each([left, right], |graph, [a, b]| graph.add(Node::Zip(*compare, a, b)));
                    let both = |all| self.each([all, holds], |graph, [a, b]| graph.add(Node::Zip(AND, a, b)));
                    (left, all) = (right, Some(all.map_or(holds, both)));
                }
                all.unwrap_or(left)
            }
            Expr::Call(name, function, arguments) => {
                let arguments = self.values(arguments)?;
                self.call(name, *function, &arguments)
            }
            Expr::Vector(function, arguments, span) => {
                let arguments = self.values(arguments)?;
                self.vector_call(*function, &arguments).map_err(|message| (span.clone(), message.into()))?
            }
        })
    }

    fn values(&mut self, trees: &[Expr]) -> Result<Vec<Value>, (Range<usize>, String)> {
        trees.iter().map(|tree| self.value(tree)).collect()
    }

    /// The parser has counted the arguments.
    fn call(&mut self, name: &str, function: Function, arguments: &[Value]) -> Value {
        let first = arguments[0];
        match (name, function) {
            ("abs", _) => self.unary(Unary::Abs, first),
            ("sqrt", _) => self.unary(Unary::Sqrt, first),
            ("sin", _) => self.unary(Unary::Sin, first),
            ("cos", _) => self.unary(Unary::Cos, first),
            ("pow", _) => self.each([first, arguments[1]], power),
            (_, Function::Unary(map)) => {
                let first = if matches!(name, "asin" | "acos") { self.unary(Unary::Confine, first) } else { first };
                self.each([first], |graph, [a]| graph.add(Node::Map(map, a)))
            }
            (_, Function::Binary(zip) | Function::Fold(zip)) => arguments[1..]
                .iter()
                .fold(first, |all, &next| self.each([all, next], |graph, [a, b]| graph.add(Node::Zip(zip, a, b)))),
            (_, Function::Select) => {
                self.each([first, arguments[1], arguments[2]], |graph, operands| graph.add(Node::Select(operands)))
            }
        }
    }

    fn vector_call(&mut self, function: VectorFunction, arguments: &[Value]) -> Result<Value, &'static str> {
        let (a, b) = (arguments[0], arguments[arguments.len() - 1]);
        Ok(match function {
            VectorFunction::Vec if arguments.iter().any(|argument| argument.is_vector) => {
                return Err("vec takes three numbers, but here gets a vector or a colour; take one part, as in wo.z");
            }
            VectorFunction::Vec => Value::vector([0, 1, 2].map(|axis| arguments[axis].nodes[0])),
            // A grey is a number, and has all three channels.
            VectorFunction::Component(axis) => Value::number(a.nodes[axis]),
            _ if !(a.is_vector && b.is_vector) => {
                return Err("this takes vectors, but here gets a number; make one with vec(x, y, z)");
            }
            VectorFunction::Dot => self.dot(a, b),
            VectorFunction::Cross => {
                let turned = |v: Value, by: usize| Value::vector([0, 1, 2].map(|axis| v.nodes[(axis + by) % 3]));
                let [plus, minus] = [1, 2].map(|by| self.binary(Binary::Multiply, turned(a, by), turned(b, 3 - by)));
                self.binary(Binary::Subtract, plus, minus)
            }
            VectorFunction::Length => self.length(a),
            VectorFunction::Normalize => {
                let (one, length) = (Value::number(self.graph.constant(1.0)), self.length(a));
                let scale = self.binary(Binary::Divide, one, length);
                self.binary(Binary::Multiply, a, scale)
            }
            VectorFunction::Reflect => {
                let cos = self.dot(a, b);
                let twice = self.binary(Binary::Add, cos, cos);
                let along = self.binary(Binary::Multiply, b, twice);
                self.binary(Binary::Subtract, along, a)
            }
        })
    }

    fn dot(&mut self, a: Value, b: Value) -> Value {
        let [x, y, z] = self.binary(Binary::Multiply, a, b).nodes;
        let part = self.graph.binary(Binary::Add, x, y);
        Value::number(self.graph.binary(Binary::Add, part, z))
    }

    fn length(&mut self, a: Value) -> Value {
        let squared = self.dot(a, a);
        self.unary(Unary::Sqrt, squared)
    }
}

/// Small whole and half powers are products.
fn power(graph: &mut Graph, [base, exponent]: [u32; 2]) -> u32 {
    let small = |power: &f64| (2.0 * power).fract() == 0.0 && power.abs() <= 1024.0;
    let Some(power) = graph.value_of(exponent).filter(small) else {
        return graph.add(Node::Zip(POWER, base, exponent));
    };
    let mut product = (power.fract() != 0.0).then(|| graph.add(Node::Unary(Unary::Sqrt, base)));
    let (mut square, mut left) = (base, power.abs() as u32);
    while left > 0 {
        if left % 2 == 1 {
            product = Some(product.map_or(square, |product| graph.binary(Binary::Multiply, product, square)));
        }
        (square, left) = (graph.binary(Binary::Multiply, square, square), left / 2);
    }
    let one = graph.constant(1.0);
    product.map_or(one, |product| if power < 0.0 { graph.binary(Binary::Divide, one, product) } else { product })
}
