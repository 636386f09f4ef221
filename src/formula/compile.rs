//! A tree to instructions for the stack machine.
//!
//! The argument of a logarithm is computed as a pair (m, e) that stands for m·exp(e), wherever it holds an
//! exponential. So `log(a*exp(u) + b*exp(v))` is right where both terms underflow, whatever the signs of a and b.

use std::f64::consts::{LOG2_E, LOG10_E};

use super::functions::{AND, Function, LOG_ADD_EXP, POWER};
use super::machine::{Op, Program};
use super::parse::{Expr, Operator};

pub(super) fn compile(tree: &Expr) -> Program {
    let mut compiler = Compiler::default();
    compiler.plain(tree);
    Program::new(compiler.ops)
}

#[derive(Default)]
struct Compiler {
    ops: Vec<Op>,
}

impl Compiler {
    /// Appends an instruction, and works it out now if its operands are constants.
    fn emit(&mut self, op: Op) {
        let (taken, left) = op.arity();
        let start = self.ops.len() - taken.min(self.ops.len());
        let foldable = taken > 0 && left == 1 && self.ops[start..].iter().all(|op| matches!(op, Op::Constant(_)));
        self.ops.push(op);
        if foldable {
            let mut value = [0.0];
            Program::new(self.ops.split_off(start)).run(&[], 0, &mut value);
            self.ops.push(Op::Constant(value[0]));
        } else if let [.., Op::Constant(constant), last] = self.ops[..] {
            let fused = match last {
                Op::Arithmetic(operator) => Op::WithConstant(operator, constant),
                _ => return,
            };
            self.ops.truncate(self.ops.len() - 2);
            self.ops.push(fused);
        }
    }

    /// Leaves the value of `tree` on the stack.
    fn plain(&mut self, tree: &Expr) {
        match tree {
            Expr::Number(number) => self.emit(Op::Constant(*number)),
            Expr::Variable(index) => self.emit(Op::Variable(*index)),
            Expr::Negative(operand) => {
                self.plain(operand);
                self.emit(Op::WithConstant(Operator::Multiply, -1.0));
            }
            Expr::Arithmetic(first, rest) => {
                self.plain(first);
                for (operator, operand) in rest {
                    self.plain(operand);
                    self.emit(Op::Arithmetic(*operator));
                }
            }
            Expr::Power(base, exponent) => {
                self.plain(base);
                if matches!(**exponent, Expr::Number(2.0)) {
                    return self.emit(Op::Square);
                }
                self.plain(exponent);
                self.emit(Op::Zip(POWER));
            }
            Expr::Comparison(first, rest) => {
                self.emit(Op::Constant(1.0));
                self.plain(first);
                for (comparison, operand) in rest {
                    self.plain(operand);
                    self.emit(Op::Link(*comparison, AND));
                }
                self.emit(Op::Drop);
            }
            Expr::Call(name, function, arguments) => self.call(name, *function, arguments),
            Expr::Vector(..) => unreachable!("only scripts have vectors"),
        }
    }

    fn call(&mut self, name: &str, function: Function, arguments: &[Expr]) {
        match (name, arguments) {
            ("log" | "ln" | "log2" | "log10", [argument]) if has_exponential(argument) => {
                self.scaled(argument);
                self.emit(Op::ScaledLog);
                match name {
                    "log2" => self.emit(Op::WithConstant(Operator::Multiply, LOG2_E)),
                    "log10" => self.emit(Op::WithConstant(Operator::Multiply, LOG10_E)),
                    _ => {}
                }
            }
            ("log1p", [Expr::Call("exp", _, exponent)]) => {
                self.emit(Op::Constant(0.0));
                self.plain(&exponent[0]);
                self.emit(Op::Zip(LOG_ADD_EXP));
            }
            _ => {
                for (index, argument) in arguments.iter().enumerate() {
                    self.plain(argument);
                    match (function, index) {
                        (Function::Unary(map), _) => self.emit(Op::Map(map)),
                        (Function::Binary(zip) | Function::Fold(zip), 1..) => self.emit(Op::Zip(zip)),
                        (Function::Select, 2) => self.emit(Op::Select),
                        _ => {}
                    }
                }
            }
        }
    }

    /// Leaves the value of `tree` on the stack as a pair (m, e).
    fn scaled(&mut self, tree: &Expr) {
        match tree {
            _ if !has_exponential(tree) => {
                self.plain(tree);
                self.emit(Op::Constant(0.0));
            }
            Expr::Negative(operand) => {
                self.scaled(operand);
                self.constant_pair(-1.0);
                self.emit(Op::Scaled(Operator::Multiply));
            }
            Expr::Arithmetic(first, rest) => {
                self.scaled(first);
                for (operator, operand) in rest {
                    self.scaled(operand);
                    self.emit(Op::Scaled(*operator));
                }
            }
            Expr::Power(base, exponent) => self.scaled_power(base, exponent),
            Expr::Call(name, function, arguments) => self.scaled_call(name, *function, arguments),
            Expr::Number(_) | Expr::Variable(_) | Expr::Comparison(..) | Expr::Vector(..) => {
                unreachable!("these hold no exponential")
            }
        }
    }

    fn scaled_call(&mut self, name: &str, function: Function, arguments: &[Expr]) {
        match name {
            "exp" | "cosh" | "sigmoid" => {
                if name == "sigmoid" {
                    self.constant_pair(1.0);
                    self.constant_pair(1.0);
                }
                self.emit(Op::Constant(1.0));
                self.plain(&arguments[0]);
                if name == "cosh" {
                    self.emit(Op::ScaledCosh);
                } else if name == "sigmoid" {
                    self.emit(Op::WithConstant(Operator::Multiply, -1.0));
                    self.emit(Op::Scaled(Operator::Add));
                    self.emit(Op::Scaled(Operator::Divide));
                }
            }
            "sqrt" => self.scaled_power(&arguments[0], &Expr::Number(0.5)),
            "pow" => self.scaled_power(&arguments[0], &arguments[1]),
            "if" => {
                self.plain(&arguments[0]);
                self.scaled(&arguments[1]);
                self.scaled(&arguments[2]);
                self.emit(Op::ScaledSelect);
            }
            _ => {
                for (index, argument) in arguments.iter().enumerate() {
                    self.scaled(argument);
                    match function {
                        Function::Unary(abs) => self.emit(Op::ScaledMap(abs)),
                        Function::Fold(_) if index > 0 => self.emit(Op::ScaledExtreme { largest: name == "max" }),
                        _ => {}
                    }
                }
            }
        }
    }

    fn scaled_power(&mut self, base: &Expr, exponent: &Expr) {
        self.scaled(base);
        self.plain(exponent);
        self.emit(Op::ScaledPower);
    }

    fn constant_pair(&mut self, value: f64) {
        self.emit(Op::Constant(value));
        self.emit(Op::Constant(0.0));
    }
}

/// Whether `tree` reaches something that under- or overflows easily, through operations that pairs can follow.
fn has_exponential(tree: &Expr) -> bool {
    // A small constant power of an ordinary number is left to ordinary arithmetic.
    let power = |base, exponent: &Expr| has_exponential(base) || !matches!(exponent, Expr::Number(..=8.0));
    match tree {
        Expr::Number(_) | Expr::Variable(_) | Expr::Comparison(..) | Expr::Vector(..) => false,
        Expr::Negative(operand) => has_exponential(operand),
        Expr::Arithmetic(first, rest) => has_exponential(first) || rest.iter().any(|(_, term)| has_exponential(term)),
        Expr::Power(base, exponent) => power(base, exponent),
        Expr::Call(name, _, arguments) => match *name {
            "exp" | "cosh" | "sigmoid" => true,
            "pow" => power(&arguments[0], &arguments[1]),
            "sqrt" | "abs" | "min" | "max" => arguments.iter().any(has_exponential),
            "if" => arguments[1..].iter().any(has_exponential),
            _ => false,
        },
    }
}
