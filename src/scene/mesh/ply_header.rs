//! The header of a PLY file.

use std::io::{BufRead, Read};

use super::words::Words;

const MAX_HEADER_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &str) -> Result<Self, String> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" | "uint64" => Self::I64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(format!("`{name:.40}` is not a PLY type")),
        })
    }

    pub(super) fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }
}

pub(super) struct Property {
    pub(super) name: String,
    /// The type of a list's length.
    pub(super) length: Option<Scalar>,
    pub(super) scalar: Scalar,
}

pub(super) struct Element {
    pub(super) name: String,
    pub(super) count: u64,
    pub(super) properties: Vec<Property>,
}

pub(super) struct Header {
    pub(super) encoding: Encoding,
    pub(super) elements: Vec<Element>,
    /// The pictures named by MeshLab's `comment TextureFile`.
    pub(super) textures: Vec<String>,
}

impl Header {
    pub(super) fn read(file: &mut dyn BufRead) -> Result<Self, String> {
        let mut file = file.take(MAX_HEADER_BYTES);
        let mut header = Self { encoding: Encoding::Text, elements: Vec::new(), textures: Vec::new() };
        let mut start = Vec::new();
        (&mut file).take(12).read_to_end(&mut start).map_err(|cause| cause.to_string())?;
        let mut file = start.as_slice().chain(file);
        if !start.trim_ascii_start().get(..3).is_some_and(|magic| magic.eq_ignore_ascii_case(b"ply")) {
            return Err("it does not start with `ply`, so it is not a PLY file".into());
        }
        // Binary data may begin with either byte, so the first line decides which one ends lines.
        let line_end = if start.get(3) == Some(&b'\r') && start.get(4) != Some(&b'\n') { b'\r' } else { b'\n' };
        loop {
            let mut line = Vec::new();
            file.read_until(line_end, &mut line).map_err(|cause| cause.to_string())?;
            if line.trim_ascii().eq_ignore_ascii_case(b"end_header") {
                return Ok(header);
            }
            if line.last() != Some(&line_end) {
                return Err("the header has no `end_header`; the file may be cut short".into());
            }
            header.add(&line).map_err(|problem| format!("in the header, {problem}"))?;
        }
    }

    fn add(&mut self, line: &[u8]) -> Result<(), String> {
        let text = String::from_utf8_lossy(line).to_lowercase();
        let mut property = |name: &str, length, scalar| {
            let element = self.elements.last_mut().ok_or("a property comes before any element")?;
            element.properties.push(Property { name: name.into(), length, scalar: Scalar::named(scalar)? });
            Ok::<_, String>(())
        };
        match text.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            ["format", "ascii", ..] => self.encoding = Encoding::Text,
            ["format", "binary_little_endian", ..] => self.encoding = Encoding::LittleEndian,
            ["format", "binary_big_endian", ..] => self.encoding = Encoding::BigEndian,
            ["element", name, count] => {
                let count = count.parse().map_err(|_| format!("`{count:.40}` is not a count"))?;
                self.elements.push(Element { name: name.into(), count, properties: Vec::new() });
            }
            ["property", "list", length, scalar, name] => property(name, Some(Scalar::named(length)?), scalar)?,
            ["property", scalar, name] => property(name, None, scalar)?,
            ["format" | "element" | "property", ..] => return Err(format!("`{:.60}` is not valid", text.trim())),
            ["comment", "texturefile", ..] => {
                let mut words = Words(line);
                let _ = (words.word(), words.word());
                self.textures.push(words.rest());
            }
            // Comments, and the bare remarks that some exporters leave.
            _ => {}
        }
        Ok(())
    }
}
