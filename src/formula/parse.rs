//! Tokens to a tree, by recursive descent. From loose to tight: `|`, `&`, comparisons, `+ -`, `* /`, signs, `^`.

use std::ops::Range;

use super::error::ParseError;
use super::functions::{
    AND, COMPARISONS, COMPONENTS, CONSTANTS, FUNCTIONS, Function, OR, VECTOR_FUNCTIONS, VectorFunction, Zip,
};
use super::token::{Kind, Token, tokenize};

/// How deep brackets, calls, signs and powers may nest. The length of a sum or of an argument list is free.
pub const MAX_NESTING: usize = 200;

/// The highest variable is `x100000`.
pub const MAX_DIMENSION: usize = 100_000;

/// Runs of one precedence are flat lists, so that the tree is only as deep as the formula is nested.
#[derive(Clone, Debug)]
pub(super) enum Expr {
    Number(f64),
    /// Counted from 0.
    Variable(usize),
    Negative(Box<Expr>),
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Power(Box<Expr>, Box<Expr>),
    /// `a < b < c` holds where both comparisons do.
    Comparison(Box<Expr>, Vec<(Zip, Expr)>),
    Call(&'static str, Function, Vec<Expr>),
    /// Only in scripts. It has its bytes, since its arguments may prove to be of the wrong kind.
    Vector(VectorFunction, Vec<Expr>, Range<usize>),
}

/// The name of the calls that `&` and `|` stand for.
const LOGICAL: &str = "logical";

impl Expr {
    pub fn is_condition(&self) -> bool {
        matches!(self, Self::Comparison(..) | Self::Call(LOGICAL, ..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

type Parsed = Result<Expr, ParseError>;

/// Without `names` the variables are `x1`, `x2` and so on.
pub(super) fn parse(text: &str, names: Option<&[&str]>) -> Parsed {
    read(text, names, false)
}

/// A line of a script.
pub(super) fn parse_with_vectors(text: &str, names: &[&str]) -> Parsed {
    read(text, Some(names), true)
}

fn read(text: &str, names: Option<&[&str]>, vectors: bool) -> Parsed {
    let mut parser = Parser { text, names, vectors, tokens: tokenize(text)?, next: 0, depth: 0 };
    let tree = parser.either()?;
    if parser.peek().kind == Kind::End { Ok(tree) } else { Err(parser.unexpected_after_value()) }
}

struct Parser<'a> {
    text: &'a str,
    names: Option<&'a [&'a str]>,
    vectors: bool,
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next]
    }

    fn take(&mut self, symbol: &'static str) -> bool {
        let found = self.peek().kind == Kind::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn error(&self, span: &Range<usize>, message: impl Into<String>) -> ParseError {
        ParseError::new(self.text, span.clone(), message)
    }

    /// One or more operands joined by any of `operators`.
    fn run<T: Copy>(
        &mut self,
        operators: &[(&'static str, T)],
        operand: fn(&mut Self) -> Parsed,
        join: fn(Box<Expr>, Vec<(T, Expr)>) -> Expr,
    ) -> Parsed {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| self.take(symbol)) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { join(Box::new(first), rest) })
    }

    fn either(&mut self) -> Parsed {
        self.run(&[("|", OR)], Self::both, logical)
    }

    fn both(&mut self) -> Parsed {
        self.run(&[("&", AND)], Self::comparison, logical)
    }

    fn comparison(&mut self) -> Parsed {
        self.run(COMPARISONS, Self::sum, Expr::Comparison)
    }

    fn sum(&mut self) -> Parsed {
        self.run(&[("+", Operator::Add), ("-", Operator::Subtract)], Self::product, Expr::Arithmetic)
    }

    fn product(&mut self) -> Parsed {
        self.run(&[("*", Operator::Multiply), ("/", Operator::Divide)], Self::signed, Expr::Arithmetic)
    }

    /// Every kind of nesting passes through here.
    fn signed(&mut self) -> Parsed {
        if self.depth > MAX_NESTING {
            let message = format!("the formula is nested more than {MAX_NESTING} deep; drop needless brackets");
            return Err(self.error(&self.peek().span, message));
        }
        self.depth += 1;
        let tree = if self.take("-") {
            Expr::Negative(Box::new(self.signed()?))
        } else if self.take("+") {
            self.signed()?
        } else {
            let base = self.component()?;
            if self.take("^") { Expr::Power(Box::new(base), Box::new(self.signed()?)) } else { base }
        };
        self.depth -= 1;
        Ok(tree)
    }

    /// A value, and the `.x` after it.
    fn component(&mut self) -> Parsed {
        let value = self.value()?;
        if !(self.vectors && self.take(".")) {
            return Ok(value);
        }
        let span = self.peek().span.clone();
        self.next += 1;
        match COMPONENTS.iter().position(|names| names.contains(&self.text[span.clone()].to_lowercase().as_str())) {
            Some(axis) => Ok(Expr::Vector(VectorFunction::Component(axis), vec![value], span)),
            None => Err(self.error(&span, "a vector has .x, .y and .z, and a colour .r, .g and .b")),
        }
    }

    fn value(&mut self) -> Parsed {
        let Token { kind, span } = self.peek().clone();
        self.next += 1;
        match kind {
            Kind::Number(number) => Ok(Expr::Number(number)),
            Kind::Name => self.named(&span),
            Kind::Symbol("(") => {
                let inner = self.either()?;
                self.close(&span)?;
                Ok(inner)
            }
            Kind::Symbol("|") => Err(self.error(&span, "expected a value; write |x| as abs(x)")),
            Kind::Symbol(_) => Err(self.error(&span, "expected a number, a variable, a function or ( here")),
            Kind::End if self.next == 1 => Err(self.error(&span, "the formula is empty; write one such as -x^2/2")),
            Kind::End => Err(self.error(&span, "the formula ends too soon; add a value here")),
        }
    }

    fn named(&mut self, span: &Range<usize>) -> Parsed {
        let typed = &self.text[span.clone()];
        let (name, is_called) = (typed.to_lowercase(), self.peek().kind == Kind::Symbol("("));
        let names = self.names.filter(|_| !is_called).unwrap_or_default();
        let exact = names.iter().position(|known| *known == typed);
        if let Some(index) = exact.or_else(|| names.iter().position(|known| known.to_lowercase() == name)) {
            return Ok(Expr::Variable(index));
        }
        if let Some(&(name, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) {
            let wanted = match function {
                Function::Unary(_) => Some(1),
                Function::Binary(_) => Some(2),
                Function::Select => Some(3),
                Function::Fold(_) => None,
            };
            return Ok(Expr::Call(name, function, self.arguments(name, wanted, span)?));
        }
        let vector_functions = if self.vectors { &VECTOR_FUNCTIONS[..] } else { &[] };
        if let Some(&(name, function, wanted)) = vector_functions.iter().find(|(known, ..)| *known == name) {
            return Ok(Expr::Vector(function, self.arguments(name, Some(wanted), span)?, span.clone()));
        }
        if let Some(&(_, value)) = CONSTANTS.iter().find(|(known, _)| *known == name) {
            return Ok(Expr::Number(value));
        }
        if self.names.is_some() && !is_called {
            let known = if names.is_empty() { "only numbers can stand here".into() } else { list(names) };
            return Err(self.error(span, format!("unknown name `{typed}`; {known}")));
        }
        let digits = name.strip_prefix('x').map(|index| index.strip_prefix('_').unwrap_or(index));
        match digits.filter(|digits| self.names.is_none() && digits.bytes().all(|byte| byte.is_ascii_digit())) {
            Some("") => Ok(Expr::Variable(0)),
            Some(digits) => match digits.parse() {
                Ok(index @ 1..=MAX_DIMENSION) => Ok(Expr::Variable(index - 1)),
                _ => Err(self.error(span, format!("variables run from x1 to x{MAX_DIMENSION}"))),
            },
            None => Err(self.error(span, unknown(&name, is_called, vector_functions))),
        }
    }

    fn arguments(&mut self, name: &str, wanted: Option<usize>, span: &Range<usize>) -> Result<Vec<Expr>, ParseError> {
        let opening = self.peek().span.clone();
        if !self.take("(") {
            return Err(self.error(span, format!("{name} is a function; write {name}(...)")));
        }
        let mut arguments = vec![self.either()?];
        while self.take(",") {
            arguments.push(self.either()?);
        }
        self.close(&opening)?;
        if let Some(wanted) = wanted.filter(|wanted| *wanted != arguments.len()) {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(self.error(span, format!("{name} takes {wanted} argument{plural}, not {}", arguments.len())));
        }
        Ok(arguments)
    }

    fn close(&mut self, opening: &Range<usize>) -> Result<(), ParseError> {
        if self.take(")") {
            Ok(())
        } else if self.peek().kind == Kind::End {
            Err(self.error(opening, "this ( is never closed; add a )"))
        } else {
            Err(self.unexpected_after_value())
        }
    }

    fn unexpected_after_value(&self) -> ParseError {
        let message = match self.peek().kind {
            Kind::Symbol(")") => "this ) closes nothing; remove it, or add a (",
            Kind::Symbol(",") => "a comma only separates a function's arguments; write decimals with a point",
            _ => "expected an operator before this; write a product with *, as in 2*x",
        };
        self.error(&self.peek().span, message)
    }
}

#[expect(clippy::boxed_local, reason = "it has the signature of Expr's own variants")]
fn logical(first: Box<Expr>, rest: Vec<(Zip, Expr)>) -> Expr {
    let function = Function::Fold(rest[0].0);
    Expr::Call(LOGICAL, function, std::iter::once(*first).chain(rest.into_iter().map(|(_, operand)| operand)).collect())
}

fn list(names: &[&str]) -> String {
    let more = if names.len() > 20 { ", ..." } else { "" };
    format!("the names are {}{more}", names[..names.len().min(20)].join(", "))
}

fn unknown(name: &str, is_called: bool, more: &[(&str, VectorFunction, usize)]) -> String {
    let known = || FUNCTIONS.iter().map(|(known, _)| *known).chain(more.iter().map(|(known, ..)| *known));
    if !is_called {
        return format!("unknown name `{name}`; the variables are x or x1, x2, ..., and the constants pi, e and inf");
    }
    let nearest = known().map(|known| (strsim::osa_distance(name, known), known)).min();
    match nearest.filter(|(distance, _)| *distance <= 2.min(name.len() / 2)) {
        Some((_, nearest)) => format!("unknown function `{name}`; did you mean {nearest}?"),
        None => format!("unknown function `{name}`; there are {}", known().collect::<Vec<_>>().join(", ")),
    }
}
