//! XML as loosely as Mitsuba reads it.

use std::rc::Rc;

use roxmltree::{Document, Error};

use crate::scene::error::Result;
use crate::scene::origin::{Origin, Source};

const MAX_NESTING: usize = 64;
/// Stands for an `&` that begins no entity, which exporters leave in names. It takes one byte, so places stay as they are.
pub(super) const BARE_AMPERSAND: &str = "\x7f";

/// Parses the `markup` that [`without_remarks`] made of `source`.
pub(super) fn parse<'a>(source: &Rc<Source>, markup: &'a str) -> Result<Document<'a>> {
    Document::parse(markup).map_err(|error| {
        let line_start = markup.split_inclusive('\n').take(error.pos().row as usize - 1).map(str::len).sum();
        let mut letters = markup[line_start..].char_indices().map(|(at, _)| line_start + at);
        let at = match error {
            Error::UnexpectedEndOfStream | Error::UnclosedRootNode => None,
            _ => letters.nth(error.pos().col as usize - 1),
        };
        let at = at.unwrap_or(markup.trim_end().len());
        Origin::File(source.clone(), at..at + 1).error(format!("the XML is malformed or cut short: {error}"))
    })
}

/// The text with its comments and declarations blanked, as Mitsuba accepts many that XML forbids. Also bounds the
/// nesting, since the XML parser recurses.
pub(super) fn without_remarks(source: &Rc<Source>) -> Result<String> {
    let mut markup = String::with_capacity(source.text.len());
    let (mut rest, mut depth) = (source.text.as_str(), 0usize);
    while let Some(start) = rest.find('<') {
        markup += &rest[..start];
        rest = &rest[start..];
        let has_subset = || rest.find(['[', '>']).is_some_and(|at| rest[at..].starts_with('['));
        let doctype = ("<!DOCTYPE", if rest.starts_with("<!D") && has_subset() { "]>" } else { ">" });
        let remark = [("<!--", "-->"), ("<?", "?>"), doctype].into_iter().find(|ends| rest.starts_with(ends.0));
        let length = if let Some((_, end)) = remark {
            let length = rest.find(end).map_or(rest.len(), |at| at + end.len());
            markup.extend(rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            length
        } else {
            let mut quote = None;
            let closes = |byte: u8| {
                match quote {
                    None if byte == b'"' || byte == b'\'' => quote = Some(byte),
                    Some(open) if open == byte => quote = None,
                    _ => {}
                }
                quote.is_none() && byte == b'>'
            };
            let tag = &rest[..rest.bytes().position(closes).map_or(rest.len(), |at| at + 1)];
            depth =
                if tag.starts_with("</") { depth.saturating_sub(1) } else { depth + usize::from(!tag.ends_with("/>")) };
            if depth > MAX_NESTING {
                let origin = Origin::File(source.clone(), markup.len()..markup.len() + tag.len());
                return Err(origin.error(format!("elements nest over {MAX_NESTING} deep; is a closing tag missing?")));
            }
            let mut pieces = tag.split('&');
            markup.extend(pieces.next());
            for piece in pieces {
                let is_entity =
                    ["#", "amp;", "lt;", "gt;", "quot;", "apos;"].iter().any(|name| piece.starts_with(name));
                markup.extend([if is_entity { "&" } else { BARE_AMPERSAND }, piece]);
            }
            tag.len()
        };
        rest = &rest[length..];
    }
    Ok(markup + rest.trim_end_matches(['\0', '\x1a']))
}
