//! Structs of lanes, stored with a column for each word.

use fearless_simd::prelude::*;

use super::{Floats, LANES, Mask, Uints, Vectors};

/// Past this height, columns go on in others. A fixed size spares a bounds check for each of them.
pub(super) const HEIGHT: usize = 512;

pub(super) type Column = [u32; HEIGHT + LANES];

pub(super) fn page<const N: usize>() -> Box<[Column; N]> {
    Box::new([[0; _]; N])
}

/// Lanes that a queue or a shelf can hold. [`columns!`] implements it for a struct.
pub trait Columns<S: Simd>: Sized {
    fn write(&self, writer: &mut Writer<S>);
    fn read(reader: &mut Reader<S>) -> Self;

    /// Field by field, since a large value would first be put together elsewhere.
    #[inline(always)]
    fn read_over(&mut self, reader: &mut Reader<S>) {
        *self = Self::read(reader);
    }
}

pub struct Writer<'a, S: Simd> {
    pub(super) columns: std::slice::IterMut<'a, Column>,
    pub(super) height: usize,
    pub(super) mask: Mask<S>,
}

pub struct Reader<'a, S: Simd> {
    pub(super) simd: S,
    pub(super) columns: std::slice::Iter<'a, Column>,
    pub(super) height: usize,
    /// Whether all lanes get the first.
    pub(super) splat: bool,
}

/// Lanes that are all 0, to be written over.
#[inline(always)]
pub fn blank<S: Simd, T: Columns<S>>(simd: S) -> T {
    static ZEROS: [Column; 48] = [[0; HEIGHT + LANES]; 48];
    T::read(&mut Reader { simd, columns: ZEROS.iter(), height: 0, splat: false })
}

impl<S: Simd> Uints<S> {
    /// Writes the lanes of `mask` one after another, and anything after them, up to a batch.
    #[inline(always)]
    pub fn store_packed(self, mask: Mask<S>, column: &mut [u32]) {
        // Register by register, which spares the shuffles that would join them.
        let (simd, width, column) = (self.simd(), S::u32s::LEN, &mut column[..LANES]);
        let (mask, mut count) = (mask.0.to_vector(), 0);
        for first in (0..LANES).step_by(width) {
            let mask = S::mask32s::from_vector(S::i32s::from_slice(simd, &mask.as_slice()[first..][..width]));
            let kept = S::u32s::from_slice(simd, &self.0.as_slice()[first..][..width]).compress(mask);
            kept.store_slice(&mut column[count..][..width]);
            count += mask.to_bitmask().count_ones() as usize;
        }
    }
}

impl<S: Simd> Columns<S> for Uints<S> {
    #[inline(always)]
    fn write(&self, writer: &mut Writer<S>) {
        let column = writer.columns.next().expect("a queue has a column for each word of its lanes");
        self.store_packed(writer.mask, &mut column[writer.height..]);
    }

    #[inline(always)]
    fn read(reader: &mut Reader<S>) -> Self {
        let column = reader.columns.next().expect("a queue has a column for each word of its lanes");
        if reader.splat {
            Self::splat(reader.simd, column[reader.height])
        } else {
            Self::load(reader.simd, &column[reader.height..])
        }
    }
}

impl<S: Simd> Columns<S> for Floats<S> {
    #[inline(always)]
    fn write(&self, writer: &mut Writer<S>) {
        self.to_bits().write(writer);
    }

    #[inline(always)]
    fn read(reader: &mut Reader<S>) -> Self {
        Uints::read(reader).as_floats()
    }
}

impl<S: Simd> Columns<S> for Mask<S> {
    #[inline(always)]
    fn write(&self, writer: &mut Writer<S>) {
        self.flag(1).write(writer);
    }

    #[inline(always)]
    fn read(reader: &mut Reader<S>) -> Self {
        Uints::read(reader).is(1)
    }
}

impl<S: Simd> Columns<S> for [Floats<S>; 2] {
    #[inline(always)]
    fn write(&self, writer: &mut Writer<S>) {
        self[0].write(writer);
        self[1].write(writer);
    }

    #[inline(always)]
    fn read(reader: &mut Reader<S>) -> Self {
        [Floats::read(reader), Floats::read(reader)]
    }
}

/// Implements [`Columns`] for a struct, given all its fields.
macro_rules! columns {
    ($name:ident { $($field:ident),* $(,)? }) => {
        impl<S: $crate::simd::Simd> $crate::simd::Columns<S> for $name<S> {
            #[inline(always)]
            fn write(&self, writer: &mut $crate::simd::Writer<S>) {
                $($crate::simd::Columns::write(&self.$field, writer);)*
            }

            #[inline(always)]
            fn read(reader: &mut $crate::simd::Reader<S>) -> Self {
                Self { $($field: $crate::simd::Columns::read(reader)),* }
            }

            #[inline(always)]
            fn read_over(&mut self, reader: &mut $crate::simd::Reader<S>) {
                $($crate::simd::Columns::read_over(&mut self.$field, reader);)*
            }
        }
    };
}

pub(crate) use columns;

columns!(Vectors { x, y, z });
