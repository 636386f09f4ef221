//! The numbers of a PLY file, which streams through a small window.

use std::io::Read;

use super::ply_header::{Encoding, Property, Scalar};
use super::words::{Words, is_blank};

const WINDOW_BYTES: u64 = 1 << 16;
/// No number is longer than this, in any encoding.
const MAX_VALUE_BYTES: usize = 512;
const CUT_SHORT: &str = "the file ends here; it is cut short, or its header counts too many";

/// The numbers after the header, one by one.
pub(super) struct Values<'a> {
    file: &'a mut dyn Read,
    encoding: Encoding,
    window: Vec<u8>,
    used: usize,
    at_end: bool,
}

impl<'a> Values<'a> {
    pub(super) fn new(file: &'a mut dyn Read, encoding: Encoding) -> Self {
        Self { file, encoding, window: Vec::new(), used: 0, at_end: false }
    }

    /// Values that are left over mean that those before them were misread, or that part of the mesh is missing.
    pub(super) fn finish(mut self) -> Result<(), String> {
        self.fill()?;
        let goes_on = match self.encoding {
            Encoding::Text => self.next_word().is_ok(),
            _ => !self.window[self.used..].iter().all(|byte| b"\0\t\n\r\x1a ".contains(byte)),
        };
        if goes_on {
            Err("it holds more than its header says; correct the counts or properties".into())
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    pub(super) fn next(&mut self, scalar: Scalar) -> Result<f64, String> {
        if self.encoding == Encoding::Text {
            return self.next_word();
        }
        self.fill()?;
        macro_rules! take {
            ($type:ty) => {{
                let bytes = *self.window[self.used..].first_chunk().ok_or(CUT_SHORT)?;
                self.used += size_of::<$type>();
                let is_big = self.encoding == Encoding::BigEndian;
                (if is_big { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) }) as f64
            }};
        }
        Ok(match scalar {
            Scalar::I8 => take!(i8),
            Scalar::U8 => take!(u8),
            Scalar::I16 => take!(i16),
            Scalar::U16 => take!(u16),
            Scalar::I32 => take!(i32),
            Scalar::U32 => take!(u32),
            Scalar::I64 => take!(i64),
            Scalar::F32 => take!(f32),
            Scalar::F64 => take!(f64),
        })
    }

    fn next_word(&mut self) -> Result<f64, String> {
        loop {
            self.fill()?;
            match self.window.get(self.used) {
                Some(&byte) if is_blank(byte) => self.used += 1,
                Some(_) => break,
                None => return Err(CUT_SHORT.into()),
            }
        }
        let mut words = Words(&self.window[self.used..]);
        let value = words.float();
        self.used = self.window.len() - words.0.len();
        value
    }

    /// Hands over a scalar, or each entry of a list.
    #[inline(always)]
    pub(super) fn each(&mut self, property: &Property, mut take: impl FnMut(f64)) -> Result<(), String> {
        let length = property.length.map_or(Ok(1.0), |length| self.next(length))?;
        if f64::from(length as u32) != length {
            return Err(format!("{length} is not the length of a list; the data does not match the header"));
        }
        for _ in 0..length as u32 {
            take(self.next(property.scalar)?);
        }
        Ok(())
    }

    pub(super) fn skip(&mut self, property: &Property) -> Result<(), String> {
        self.each(property, drop)
    }

    /// Makes sure that the window holds the next value whole.
    #[inline(always)]
    fn fill(&mut self) -> Result<(), String> {
        if self.window.len() - self.used < MAX_VALUE_BYTES && !self.at_end { self.slide() } else { Ok(()) }
    }

    #[cold]
    fn slide(&mut self) -> Result<(), String> {
        self.window.drain(..std::mem::take(&mut self.used));
        let read = self.file.take(WINDOW_BYTES).read_to_end(&mut self.window).map_err(|cause| cause.to_string())?;
        self.at_end = (read as u64) < WINDOW_BYTES;
        Ok(())
    }
}
