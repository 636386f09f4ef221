//! pbrt's text as a list of statements, with its includes in their places.
//!
//! A statement is a [`Table`] whose `tag` is the directive. Its bare arguments are under the empty key, and the last
//! string among them is its `kind`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::scene::error::{Result, suggest};
use crate::scene::files::Files;
use crate::scene::includes::Includes;
use crate::scene::origin::{Origin, Source};
use crate::scene::table::{ANY, Entry, Table, Value};

const MAX_BYTES: usize = 2 << 30;

/// Each with the most strings that come before its parameters.
const DIRECTIVES: [(&str, usize); 41] = [
    ("Accelerator", 1),
    ("ActiveTransform", 0),
    ("AreaLightSource", 1),
    ("Attribute", 1),
    ("AttributeBegin", 0),
    ("AttributeEnd", 0),
    ("Camera", 1),
    ("ColorSpace", 1),
    ("ConcatTransform", 0),
    ("CoordSysTransform", 1),
    ("CoordinateSystem", 1),
    ("Film", 1),
    ("Identity", 0),
    ("Import", 1),
    ("Include", 1),
    ("Integrator", 1),
    ("LightSource", 1),
    ("LookAt", 0),
    ("MakeNamedMaterial", 1),
    ("MakeNamedMedium", 1),
    ("Material", 1),
    ("MediumInterface", 2),
    ("NamedMaterial", 1),
    ("ObjectBegin", 1),
    ("ObjectEnd", 0),
    ("ObjectInstance", 1),
    ("Option", 0),
    ("PixelFilter", 1),
    ("ReverseOrientation", 0),
    ("Rotate", 0),
    ("Sampler", 1),
    ("Scale", 0),
    ("Shape", 1),
    ("Texture", 3),
    ("Transform", 0),
    ("TransformBegin", 0),
    ("TransformEnd", 0),
    ("TransformTimes", 0),
    ("Translate", 0),
    ("WorldBegin", 0),
    ("WorldEnd", 0),
];

pub(super) fn parse(path: &Path, files: &mut Files) -> Result<Vec<Entry>> {
    let folder = crate::scene::files::folder_of(path);
    let mut parser = Parser { files, folder, statements: Vec::new(), includes: Includes::new(MAX_BYTES) };
    parser.file(path, None).map(|()| parser.statements)
}

struct Parser<'a> {
    files: &'a mut Files,
    /// That of the first file, from which pbrt looks for all others.
    folder: &'a Path,
    statements: Vec<Entry>,
    includes: Includes,
}

impl Parser<'_> {
    fn file(&mut self, path: &Path, included_at: Option<&Origin>) -> Result<()> {
        let source = self.includes.enter(path, included_at, self.files)?;
        let mut tokens = Tokens { source: &source, at: 0 };
        while let Some(statement) = tokens.statement()? {
            if !matches!(statement.tag.as_str(), "Include" | "Import") {
                self.push(statement);
                continue;
            }
            // What an imported file changes ends with it.
            let scope = |tag: &str| {
                let mut table = Table::new(statement.origin.clone(), Vec::new());
                table.tag = tag.into();
                (statement.tag == "Import").then_some(table)
            };
            scope("AttributeBegin").into_iter().for_each(|begin| self.push(begin));
            let path = find(self.files, self.folder, &statement.origin, &statement.kind);
            self.file(&path, Some(&statement.origin))?;
            scope("AttributeEnd").into_iter().for_each(|end| self.push(end));
        }
        self.includes.leave();
        Ok(())
    }

    fn push(&mut self, statement: Table) {
        let origin = statement.origin.clone();
        self.statements.push(Entry::new("", Value::Table(statement), origin));
    }
}

/// A file's path starts from the scene's `folder`, or failing that from the file that names it.
pub(super) fn find(files: &Files, folder: &Path, origin: &Origin, name: &str) -> PathBuf {
    let path = files.find(folder, name);
    if path.exists() { path } else { files.find(origin.folder(), name) }
}

struct Tokens<'a> {
    source: &'a Rc<Source>,
    at: usize,
}

impl<'a> Tokens<'a> {
    fn origin(&self, span: Range<usize>) -> Origin {
        Origin::File(self.source.clone(), span)
    }

    /// The first byte of the next token.
    fn peek(&mut self) -> Option<u8> {
        let (text, mut in_comment) = (self.source.text.as_bytes(), false);
        while let Some(&byte) = text.get(self.at) {
            in_comment = byte == b'#' || in_comment && byte != b'\n' && byte != b'\r';
            if byte > b' ' && !in_comment {
                return Some(byte);
            }
            self.at += 1;
        }
        None
    }

    /// Takes the word or number that [`Tokens::peek`] has found.
    fn word(&mut self) -> (&'a str, Range<usize>) {
        let rest = &self.source.text[self.at..];
        let length = rest.bytes().position(|byte| byte <= b' ' || b"\"[]#".contains(&byte)).unwrap_or(rest.len());
        let span = self.at..self.at + length.max(1);
        self.at = span.end;
        (&self.source.text[span.clone()], span)
    }

    fn string(&mut self) -> Result<(&'a str, Range<usize>)> {
        let (start, rest) = (self.at, &self.source.text[self.at + 1..]);
        let length = rest.find(['"', '\n']).filter(|&end| rest[end..].starts_with('"'));
        let length = length.ok_or_else(|| self.origin(start..start + 1).error("this string has no closing quote"))?;
        self.at += length + 2;
        Ok((&rest[..length], start..self.at))
    }

    fn number(&mut self) -> Result<f64> {
        let (word, span) = self.word();
        let number = fast_float2::parse(word).ok().filter(|number| ANY.contains(number));
        number.ok_or_else(|| {
            self.origin(span).error(format!("`{word:.40}` is not a finite number, with a point for decimals"))
        })
    }

    fn statement(&mut self) -> Result<Option<Table>> {
        if self.peek().is_none() {
            return Ok(None);
        }
        let (tag, span) = self.word();
        let mut statement = Table::new(self.origin(span), Vec::new());
        statement.tag = tag.into();
        let Some(&(_, strings)) = DIRECTIVES.iter().find(|known| known.0 == tag) else {
            let remedy = suggest(tag, DIRECTIVES.map(|known| known.0));
            return Err(statement.origin.error(format!("unknown directive `{tag:.40}`; {remedy}")));
        };
        let (mut names, mut numbers) = (Vec::new(), Vec::new());
        while names.len() < strings && self.peek() == Some(b'"') {
            names.push(self.string()?.0);
        }
        if names.len() < strings && (tag != "MediumInterface" || names.is_empty()) {
            return Err(statement.origin.error(format!("`{tag}` needs {strings} names in double quotes")));
        }
        if tag == "ActiveTransform" && self.peek().is_some() {
            names.push(self.word().0);
        }
        while let Some(first @ (b'[' | b']' | b'-' | b'+' | b'.' | b'0'..=b'9')) = self.peek() {
            if first == b'[' || first == b']' { self.at += 1 } else { numbers.push(self.number()?) }
        }
        statement.kind = names.last().copied().unwrap_or_default().into();
        statement.id = names.first().map(|&name| name.into());
        if !numbers.is_empty() || tag == "Texture" {
            let value = if tag == "Texture" { Value::Text(names[1].into()) } else { Value::Numbers(numbers) };
            statement.entries.push(Entry::new("", value, statement.origin.clone()));
        }
        while self.peek() == Some(b'"') {
            let parameter = self.parameter()?;
            // The last of a name holds.
            statement.entries.retain(|entry| entry.key != parameter.key);
            statement.entries.push(parameter);
            if statement.entries.len() > 1000 {
                return Err(statement.origin.error("this has over 1000 parameters"));
            }
        }
        Ok(Some(statement))
    }

    /// `"type name"`, then a value or a list of them.
    fn parameter(&mut self) -> Result<Entry> {
        let (declaration, span) = self.string()?;
        let origin = self.origin(span);
        let [kind, name] = declaration.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(origin.error("a parameter is a type and a name, such as \"float radius\""));
        };
        let is_list = self.peek() == Some(b'[');
        self.at += usize::from(is_list);
        let (mut numbers, mut texts) = (Vec::new(), Vec::new());
        while is_list || numbers.len() + texts.len() == 0 {
            match self.peek() {
                None => return Err(origin.error("the file ends inside this parameter; it may be cut short")),
                Some(b']') if is_list => {
                    self.at += 1;
                    break;
                }
                Some(b'"') => texts.push(self.string()?.0),
                Some(b't' | b'f') => texts.push(self.word().0),
                Some(_) => numbers.push(self.number()?),
            }
        }
        let text = |text: &str| Value::Text(text.into());
        let plain = match (&numbers[..], &texts[..]) {
            (&[number], []) => Value::Number(number),
            (_, []) => Value::Numbers(numbers),
            ([], &[only]) if kind == "texture" => Value::Reference(only.into()),
            ([], &[only]) => text(only),
            ([], _) => Value::List(texts.iter().map(|&item| Entry::new(name, text(item), origin.clone())).collect()),
            _ => return Err(origin.error("this list mixes numbers and strings; is a bracket missing?")),
        };
        const PLAIN: [&str; 15] = [
            "integer", "float", "bool", "string", "texture", "rgb", "color", "point", "point2", "point3", "vector",
            "vector2", "vector3", "normal", "normal3",
        ];
        const SPECTRA: [&str; 3] = ["spectrum", "blackbody", "xyz"];
        let value = if SPECTRA.contains(&kind) {
            let mut spectrum = Table::new(origin.clone(), vec![Entry::new(name, plain, origin.clone())]);
            spectrum.kind = kind.into();
            Value::Table(spectrum)
        } else if PLAIN.contains(&kind) {
            plain
        } else {
            return Err(
                origin.error(format!("unknown type `{kind:.40}`; {}", suggest(kind, PLAIN.into_iter().chain(SPECTRA))))
            );
        };
        Ok(Entry::new(name, value, origin))
    }
}

/// A parameter's numbers, `N` at a time.
pub(super) fn rows<const N: usize>(entry: &Entry) -> Result<&[[f64; N]]> {
    let numbers = match &entry.value {
        Value::Numbers(numbers) => numbers,
        Value::Number(number) => std::slice::from_ref(number),
        _ => return Err(entry.must_be("a list of numbers")),
    };
    match numbers.as_chunks() {
        (rows, []) => Ok(rows),
        _ => Err(entry.must_be(&format!("a multiple of {N} numbers"))),
    }
}
