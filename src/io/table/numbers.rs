//! A column's numbers, which stay where they are if they came as plain doubles.

use std::fmt;
use std::ops::{Deref, Range};

use crate::io::Bytes;

/// Doubles that are owned, or are all finite and lie among a file's bytes.
#[derive(Clone)]
pub(crate) struct Doubles(Place);

#[derive(Clone)]
enum Place {
    Owned(Vec<f64>),
    Shared(Bytes, Range<usize>),
}

/// All the bytes of a file from some place on, which are finite doubles as this machine reads them.
pub(super) struct Shared<'a>(&'a Bytes, usize);

impl<'a> Shared<'a> {
    pub fn new(bytes: &'a Bytes, start: usize) -> Option<Self> {
        let values =
            bytemuck::try_cast_slice(&(**bytes).as_ref()[start..]).ok().filter(|_| cfg!(target_endian = "little"))?;
        all_finite(values).then_some(Self(bytes, start))
    }

    /// `count` of them, from `first` on, a `stride` apart.
    pub fn column(&self, first: usize, stride: usize, count: usize) -> Strided {
        let span = self.1 + 8 * first..self.1 + 8 * (first + (count - 1) * stride + 1);
        Strided { doubles: Doubles(Place::Shared(self.0.clone(), span)), stride }
    }
}

impl Doubles {
    /// Whether none is infinite or NaN.
    pub fn are_finite(&self) -> bool {
        matches!(self.0, Place::Shared(..)) || all_finite(self)
    }

    /// Makes them its own, to be changed.
    pub fn to_mut(&mut self) -> &mut Vec<f64> {
        if let Place::Shared(..) = self.0 {
            *self = self.to_vec().into();
        }
        let Place::Owned(values) = &mut self.0 else { unreachable!("they were just copied") };
        values
    }
}

fn all_finite(values: &[f64]) -> bool {
    // Without a branch for each value, the compiler uses vector instructions.
    values.chunks(1024).all(|chunk| chunk.iter().fold(0, |bits, value| bits | (value * 0.0).to_bits()) << 1 == 0)
}

impl From<Vec<f64>> for Doubles {
    fn from(values: Vec<f64>) -> Self {
        Self(Place::Owned(values))
    }
}

impl Deref for Doubles {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match &self.0 {
            Place::Owned(values) => values,
            Place::Shared(bytes, span) => bytemuck::cast_slice(&(**bytes).as_ref()[span.clone()]),
        }
    }
}

impl fmt::Debug for Doubles {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self[..].fmt(out)
    }
}

/// Every `stride`th of some doubles, as a column of a matrix is.
#[derive(Clone, Debug)]
pub(crate) struct Strided {
    pub(super) doubles: Doubles,
    stride: usize,
}

impl Strided {
    /// Side by side.
    pub fn packed(self) -> Doubles {
        if self.stride == 1 {
            self.doubles
        } else {
            Vec::from_iter(self.doubles.iter().copied().step_by(self.stride)).into()
        }
    }

    pub fn is_finite(&self) -> bool {
        self.doubles.are_finite()
    }

    /// Copies as many as `values` holds, from row `first` on.
    pub fn copy_to(&self, first: usize, values: &mut [f64]) {
        let from = &self.doubles[first * self.stride..];
        values.iter_mut().enumerate().for_each(|(row, value)| *value = from[row * self.stride]);
    }
}

impl From<Vec<f64>> for Strided {
    fn from(values: Vec<f64>) -> Self {
        Self { doubles: values.into(), stride: 1 }
    }
}
