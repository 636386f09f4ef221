//! Splits a formula into numbers, names and symbols.

use std::ops::Range;

use super::ParseError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Number(f64),
    Name,
    /// An operator, bracket or comma in its usual spelling.
    Symbol(&'static str),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
}

/// Spellings and their meanings, the longer before their prefixes. Some come with text pasted from a paper.
#[rustfmt::skip]
const SYMBOLS: &[(&str, &str)] = &[
    ("**", "^"), ("<=", "<="), (">=", ">="), ("==", "=="), ("!=", "!="), ("&&", "&"), ("||", "|"),
    ("+", "+"), ("-", "-"), ("*", "*"), ("/", "/"), ("^", "^"), ("<", "<"), (">", ">"), ("&", "&"), ("|", "|"),
    ("(", "("), (")", ")"), (",", ","),
    ("−", "-"), ("–", "-"), ("×", "*"), ("·", "*"), ("÷", "/"), ("≤", "<="), ("≥", ">="), ("≠", "!="),
];

/// The tokens of `text`, the last of which is [`Kind::End`]. A `#` starts a comment.
pub(super) fn tokenize(text: &str) -> Result<Vec<Token>, ParseError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        if first == '#' {
            rest = rest.trim_start_matches(|c| c != '\n').trim_start();
            continue;
        }
        let start = text.len() - rest.len();
        let (kind, length) = if let Some((spelling, meaning)) = SYMBOLS.iter().find(|(s, _)| rest.starts_with(s)) {
            (Kind::Symbol(meaning), spelling.len())
        } else if first.is_alphabetic() {
            let length = rest.find(|c: char| !(c.is_alphabetic() || c.is_ascii_digit() || c == '_'));
            (Kind::Name, length.unwrap_or(rest.len()))
        } else if let Ok((number, length)) = fast_float2::parse_partial(rest) {
            (Kind::Number(number), length)
        } else if first == '.' && rest[1..].starts_with(char::is_alphabetic) {
            (Kind::Symbol("."), 1)
        } else {
            return Err(ParseError::new(text, start..start + first.len_utf8(), stray(first)));
        };
        tokens.push(Token { kind, span: start..start + length });
        rest = rest[length..].trim_start();
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: Kind::End, span: end..end });
    Ok(tokens)
}

fn stray(character: char) -> String {
    let remedy = match character {
        '=' => "compare with ==, and leave out any name before the formula",
        '[' | ']' | '{' | '}' => "group with ( ), and write variables as x1, x2",
        '²' | '³' => "write a power as x^2",
        '!' => "write a factorial as gamma(x + 1), and a negation as 1 - (x > 0)",
        '%' => "write a remainder as mod(a, b)",
        ';' => "separate arguments with commas",
        _ => "the operators are + - * / ^ < <= > >= == != & |",
    };
    format!("unexpected {character:?}; {remedy}")
}
