//! The container of RGL files: named arrays, little-endian.

use std::collections::HashMap;

pub(super) const MAGIC: &[u8] = b"tensor_file\0";
pub(super) const DAMAGED: &str = "it is cut short or damaged; download it again";

const UINT8: u64 = 1;
const FLOAT32: u64 = 10;

struct Field<'a> {
    kind: u64,
    shape: Vec<usize>,
    /// From its first byte to the end of the file.
    data: &'a [u8],
}

pub(super) struct Tensors<'a>(HashMap<&'a [u8], Field<'a>>);

impl<'a> Tensors<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, String> {
        let mut rest = &bytes[MAGIC.len()..];
        if number(&mut rest, 2).ok_or(DAMAGED)? != 1 {
            return Err("it is not of version 1.0, the only one that the RGL database has".into());
        }
        let count = number(&mut rest, 4).ok_or(DAMAGED)?;
        let field = |_| {
            let length = number(&mut rest, 2)?;
            let name = rest.split_off(..length as usize)?;
            let (axes, kind, offset) = (number(&mut rest, 2)?, number(&mut rest, 1)?, number(&mut rest, 8)?);
            let shape = (0..axes).map(|_| number(&mut rest, 8)?.try_into().ok()).collect::<Option<_>>()?;
            Some((name, Field { kind, shape, data: bytes.get(offset.try_into().ok()?..)? }))
        };
        Ok(Self((0..count).map(field).collect::<Option<_>>().ok_or(DAMAGED)?))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name.as_bytes())
    }

    /// The shape and the bytes of an array of `N` axes, whose entries are of this kind and `size`.
    fn array<const N: usize>(&self, name: &str, kind: u64, size: usize) -> Result<([usize; N], &[u8]), String> {
        let field = self.0.get(name.as_bytes()).filter(|field| field.kind == kind && !field.shape.contains(&0));
        let Some((field, Ok(shape))) = field.map(|field| (field, <[usize; N]>::try_from(&field.shape[..]))) else {
            return Err(format!("it lacks the array `{name}` of a measured BRDF"));
        };
        let length = shape.iter().try_fold(size, |length, &side| length.checked_mul(side));
        Ok((shape, length.and_then(|length| field.data.get(..length)).ok_or(DAMAGED)?))
    }

    pub fn flag(&self, name: &str) -> Result<bool, String> {
        Ok(self.array::<1>(name, UINT8, 1)?.1[0] != 0)
    }

    pub fn floats<const N: usize>(&self, name: &str) -> Result<([usize; N], Vec<f32>), String> {
        let (shape, bytes) = self.array(name, FLOAT32, 4)?;
        let values: Vec<f32> = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        if values.iter().all(|value| value.is_finite()) {
            Ok((shape, values))
        } else {
            Err(format!("its array `{name}` holds infinities or NaN; download it again"))
        }
    }
}

fn number(rest: &mut &[u8], size: usize) -> Option<u64> {
    Some(rest.split_off(..size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
