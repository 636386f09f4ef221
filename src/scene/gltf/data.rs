//! Buffers and accessors, with every offset checked. The `gltf` crate's own readers panic on damaged files.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::Engine;
use gltf::json::accessor::ComponentType;
use gltf::json::validation::Checked;
use gltf::json::{Accessor, Index, Root, buffer};
use rayon::prelude::*;
use serde_json::Value;

use super::codecs::{DracoMesh, MESHOPT, Meshopt};
use super::json::extension;
use crate::scene::files::Files;

/// For an accessor of zeros, which no buffer bounds.
const MAX_UNBACKED_COUNT: u64 = 1 << 24;

pub(super) fn item<'a, T>(list: &'a [T], index: usize, what: &str) -> Result<&'a T, String> {
    list.get(index).ok_or_else(|| format!("it refers to {what} {index}, but has {}", list.len()))
}

pub(super) fn valid<T: Copy>(checked: &Checked<T>, what: &str) -> Result<T, String> {
    if let Checked::Valid(value) = checked { Ok(*value) } else { Err(format!("it has an unknown {what}")) }
}

pub(super) enum Uri {
    Embedded(Vec<u8>),
    File(PathBuf),
}

impl Uri {
    pub(super) fn parse(uri: &str, folder: &Path, files: &Files) -> Result<Self, String> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (_, encoded) = data.split_once(";base64,").ok_or("a data URI is not in base64")?;
            let decoded = base64::engine::general_purpose::STANDARD_NO_PAD.decode(encoded.trim_end_matches('='));
            return decoded.map(Self::Embedded).map_err(|cause| format!("a data URI is damaged: {cause}"));
        }
        let uri = uri.strip_prefix("file://").unwrap_or(uri);
        if uri.contains("://") {
            return Err(format!("{uri:.200} is not fetched; download it, and give its path"));
        }
        let decoded = files.find(folder, &percent_decoded(uri));
        Ok(Self::File(if decoded.exists() || !folder.join(uri).exists() { decoded } else { folder.join(uri) }))
    }
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escaped = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(b'%'));
        bytes.extend(&piece.as_bytes()[if escaped.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) struct Data<'a> {
    pub(super) root: &'a Root,
    pub(super) json: &'a Value,
    buffers: Vec<Cow<'a, [u8]>>,
    /// For each view, its bytes if it was compressed. A failure matters only if the view is used.
    decoded: Vec<Option<Result<Vec<u8>, String>>>,
}

impl<'a> Data<'a> {
    pub(super) fn new(root: &'a Root, json: &'a Value, buffers: Vec<Cow<'a, [u8]>>) -> Self {
        let decode = |index: usize| {
            let view = &json["bufferViews"][index];
            let meshopt = MESHOPT.iter().find_map(|name| extension::<Meshopt>(view, name).transpose())?;
            Some(meshopt.and_then(|meshopt| meshopt.decode(item(&buffers, meshopt.buffer, "buffer")?)))
        };
        let decoded = (0..root.buffer_views.len()).into_par_iter().map(decode).collect();
        Self { root, json, buffers, decoded }
    }

    /// A view's bytes and its stride.
    pub(super) fn view(&self, index: Index<buffer::View>) -> Result<(&[u8], Option<usize>), String> {
        let view = item(&self.root.buffer_views, index.value(), "buffer view")?;
        let stride = view.byte_stride.map(|stride| stride.0);
        if let Some(decoded) = &self.decoded[index.value()] {
            return Ok((decoded.as_ref().map_err(|problem| format!("buffer view {index}: {problem}"))?, stride));
        }
        let buffer = item(&self.buffers, view.buffer.value(), "buffer")?;
        let start = view.byte_offset.map_or(0, |offset| offset.0) as usize;
        let bytes = buffer.get(start..).and_then(|rest| rest.get(..view.byte_length.0 as usize));
        let bytes = bytes.ok_or_else(|| format!("buffer view {index} runs past its buffer, which may be cut short"))?;
        Ok((bytes, stride))
    }

    /// An accessor's elements. `convert` gets 1 for the components beyond the accessor's own.
    pub(super) fn read<const N: usize, T: Clone>(
        &self,
        index: Index<Accessor>,
        convert: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        self.read_from(index, None, convert)
    }

    /// The same, from the attribute of this name in a Draco mesh, if that has it.
    pub(super) fn read_from<const N: usize, T: Clone>(
        &self,
        index: Index<Accessor>,
        draco: Option<(&DracoMesh, &str)>,
        convert: impl Fn([f64; N]) -> T,
    ) -> Result<Vec<T>, String> {
        let accessor = item(&self.root.accessors, index.value(), "accessor")?;
        let layout = Layout {
            component: valid(&accessor.component_type, "component type")?.0,
            components: valid(&accessor.type_, "accessor type")?.multiplicity(),
            normalized: accessor.normalized,
        };
        let blame = |problem: String| format!("accessor {index}: {problem}");
        if layout.components != N && (layout.components, N) != (3, 4) {
            return Err(blame(format!("it has {} components where {N} are needed", layout.components)));
        }
        if let Some(numbers) = draco.and_then(|(mesh, name)| mesh.attribute(name, layout.components)) {
            let element = |numbers: &[f32]| {
                std::array::from_fn(|at| numbers.get(at).map_or(1.0, |&stored| layout.scaled(stored.into())))
            };
            return Ok(numbers.chunks(layout.components).map(element).map(convert).collect());
        }
        let count = accessor.count.0;
        let mut elements: Vec<T> = match accessor.buffer_view {
            Some(view) => {
                let offset = accessor.byte_offset.map_or(0, |offset| offset.0);
                layout.elements(self.view(view)?, offset, count).map_err(blame)?.map(&convert).collect()
            }
            None if count <= MAX_UNBACKED_COUNT => vec![convert([0.0; N]); count as usize],
            None => return Err(blame(format!("it has no buffer, and over {MAX_UNBACKED_COUNT} elements"))),
        };
        if let Some(gltf::json::accessor::sparse::Sparse { count, indices, values, .. }) = &accessor.sparse {
            let component = valid(&indices.component_type, "component type")?.0;
            let places = Layout { component, components: 1, normalized: false };
            let places =
                places.elements(self.view(indices.buffer_view)?, indices.byte_offset.0, count.0).map_err(blame)?;
            let values =
                layout.elements(self.view(values.buffer_view)?, values.byte_offset.0, count.0).map_err(blame)?;
            for ([place], value) in places.zip(values) {
                let element = elements.get_mut(place as usize);
                *element.ok_or_else(|| blame(format!("the sparse index {place} is out of range")))? = convert(value);
            }
        }
        Ok(elements)
    }
}

#[derive(Clone, Copy)]
struct Layout {
    component: ComponentType,
    components: usize,
    normalized: bool,
}

impl Layout {
    fn elements<const N: usize>(
        self,
        (bytes, stride): (&[u8], Option<usize>),
        offset: u64,
        count: u64,
    ) -> Result<impl Iterator<Item = [f64; N]>, String> {
        let size = self.component.size();
        let length = size * self.components;
        let stride = stride.unwrap_or(0).max(length);
        let needed = count.saturating_sub(1).saturating_mul(stride as u64).saturating_add(length as u64 * count.min(1));
        if needed.saturating_add(offset) > bytes.len() as u64 {
            return Err(format!("{count} elements do not fit in its {} bytes", bytes.len()));
        }
        Ok(bytes[offset as usize..].chunks(stride).take(count as usize).map(move |element| {
            std::array::from_fn(|at| if at < self.components { self.number(&element[at * size..]) } else { 1.0 })
        }))
    }

    #[inline]
    fn number(self, bytes: &[u8]) -> f64 {
        self.scaled(match self.component {
            ComponentType::F32 => return f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            ComponentType::U32 => return u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            ComponentType::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            ComponentType::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            ComponentType::U8 => bytes[0].into(),
            ComponentType::I8 => f64::from(bytes[0] as i8),
        })
    }

    #[inline]
    fn scaled(self, stored: f64) -> f64 {
        let full = match self.component {
            ComponentType::U16 if self.normalized => 65535.0,
            ComponentType::I16 if self.normalized => 32767.0,
            ComponentType::U8 if self.normalized => 255.0,
            ComponentType::I8 if self.normalized => 127.0,
            _ => return stored,
        };
        f64::max(stored / full, -1.0)
    }
}
