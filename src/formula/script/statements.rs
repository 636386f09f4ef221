//! Splits a script into its lines.

use std::ops::Range;

/// `name = value`, or only a value. Both are bytes of the script.
pub(super) struct Statement {
    pub name: Option<Range<usize>>,
    pub value: Range<usize>,
}

const OPERATORS: [char; 12] = ['+', '-', '*', '/', '^', ',', '=', '<', '>', '&', '|', '−'];

/// A line goes on inside brackets, after an operator, and before one that is no minus sign.
pub(super) fn split(text: &str) -> Vec<Statement> {
    let (mut statements, mut open, mut depth) = (Vec::new(), None::<Range<usize>>, 0_usize);
    let (mut in_comment, mut line_ended) = (false, false);
    for (at, character) in text.char_indices() {
        match character {
            '\n' => (in_comment, line_ended) = (false, true),
            _ if in_comment || character.is_whitespace() => {}
            '#' => in_comment = true,
            ';' => {
                statements.extend(open.take());
                depth = 0;
            }
            _ => {
                let joins = OPERATORS.contains(&character) && !['-', '−'].contains(&character);
                if line_ended && depth == 0 && !joins {
                    statements.extend(open.take_if(|open| !text[open.clone()].ends_with(OPERATORS)));
                }
                depth = (depth + usize::from(character == '(')).saturating_sub(usize::from(character == ')'));
                open.get_or_insert(at..at).end = at + character.len_utf8();
                line_ended = false;
            }
        }
    }
    statements.into_iter().chain(open).map(|span| statement(text, span)).collect()
}

fn statement(text: &str, span: Range<usize>) -> Statement {
    let line = &text[span.clone()];
    let length = line.find(|c: char| !(c.is_alphabetic() || c.is_ascii_digit() || c == '_')).unwrap_or(line.len());
    match line[length..].trim_start().strip_prefix('=') {
        Some(value) if line.starts_with(char::is_alphabetic) && !value.starts_with('=') => {
            Statement { name: Some(span.start..span.start + length), value: span.end - value.len()..span.end }
        }
        _ => Statement { name: None, value: span },
    }
}
