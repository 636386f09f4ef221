//! A queue that takes any lanes and gives back full batches, latest first, so that none idles because its path has ended.

use fearless_simd::prelude::*;

use super::{Floats, LANES, Mask, Uints, Vectors};

/// Past this height the columns are set aside. A fixed size spares a bounds check for each of them.
const HEIGHT: usize = 512;

type Column = [u32; HEIGHT + LANES];

/// Lanes that a [`WorkQueue`] can hold. [`columns`] implements it for a struct.
pub trait Columns<S: Simd>: Sized {
    fn write(&self, writer: &mut Writer);
    fn read(reader: &mut Reader<S>) -> Self;

    /// Field by field, since a large value would first be put together elsewhere.
    #[inline(always)]
    fn read_over(&mut self, reader: &mut Reader<S>) {
        *self = Self::read(reader);
    }
}

pub struct Writer<'a> {
    columns: std::slice::IterMut<'a, Column>,
    height: usize,
    mask: u32,
}

pub struct Reader<'a, S: Simd> {
    simd: S,
    columns: std::slice::Iter<'a, Column>,
    height: usize,
    /// Whether all lanes get the first.
    splat: bool,
}

/// Holds lanes of up to `N` words.
pub struct WorkQueue<const N: usize> {
    columns: Box<[Column; N]>,
    height: usize,
    aside: Vec<(Box<[Column; N]>, usize)>,
}

impl<const N: usize> Default for WorkQueue<N> {
    fn default() -> Self {
        Self { columns: Box::new([[0; HEIGHT + LANES]; N]), height: 0, aside: Vec::new() }
    }
}

impl<const N: usize> WorkQueue<N> {
    /// How many lanes wait, or at least a batch's worth of them.
    #[inline(always)]
    pub fn ready(&self) -> usize {
        if self.aside.is_empty() { self.height } else { HEIGHT }
    }

    /// Whether another batch might have to be set aside, which is slow.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.ready() + LANES >= HEIGHT
    }

    /// Adds the lanes of `mask`, in order.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, lanes: &impl Columns<S>, mask: Mask<S>) {
        let count = mask.count();
        if count == 0 {
            return;
        }
        if self.height + count >= HEIGHT {
            self.set_aside();
        }
        lanes.write(&mut Writer { columns: self.columns.iter_mut(), height: self.height % HEIGHT, mask: mask.bits() });
        self.height += count;
    }

    #[cold]
    fn set_aside(&mut self) {
        let columns = std::mem::replace(&mut self.columns, Self::default().columns);
        self.aside.push((columns, std::mem::take(&mut self.height)));
    }

    /// Takes up to a batch of the latest lanes, in the order in which they came. They fill its first lanes.
    #[inline(always)]
    pub fn pop<S: Simd, T: Columns<S>>(&mut self, simd: S) -> (T, Mask<S>) {
        self.take(
            simd,
            self.height.min(LANES),
            #[inline(always)]
            |reader| T::read(reader),
        )
    }

    /// The same, in place of other lanes.
    #[inline(always)]
    pub fn pop_into<S: Simd, T: Columns<S>>(&mut self, simd: S, lanes: &mut T) -> Mask<S> {
        self.take(
            simd,
            self.height.min(LANES),
            #[inline(always)]
            |reader| lanes.read_over(reader),
        )
        .1
    }

    /// Takes the latest lane, as the first of a batch.
    #[inline(always)]
    pub fn pop_one<S: Simd, T: Columns<S>>(&mut self, simd: S) -> Option<T> {
        if self.height == 0 {
            None
        } else {
            Some(
                self.take(
                    simd,
                    1,
                    #[inline(always)]
                    |reader| T::read(reader),
                )
                .0,
            )
        }
    }

    #[inline(always)]
    fn take<S: Simd, T>(&mut self, simd: S, count: usize, read: impl FnOnce(&mut Reader<S>) -> T) -> (T, Mask<S>) {
        self.height -= count;
        let lanes =
            read(&mut Reader { simd, columns: self.columns.iter(), height: self.height % HEIGHT, splat: false });
        if self.height == 0
            && let Some(earlier) = self.aside.pop()
        {
            (self.columns, self.height) = earlier;
        }
        (lanes, Mask::first(simd, count))
    }
}

/// Keeps lanes of up to `N` words, to be read in any order.
#[derive(Default)]
pub struct Shelf<const N: usize> {
    pages: Vec<Box<[Column; N]>>,
    /// Places are counted through pages of twice the height, so that a batch never lies on two.
    end: usize,
}

impl<const N: usize> Shelf<N> {
    pub fn clear(&mut self) {
        self.end = 0;
    }

    /// Adds the lanes of `mask`, and returns the place of the first. The others follow it.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, lanes: &impl Columns<S>, mask: Mask<S>) -> usize {
        let place = if self.end & HEIGHT == 0 { self.end } else { self.end.next_multiple_of(2 * HEIGHT) };
        if place / (2 * HEIGHT) == self.pages.len() {
            self.pages.push(WorkQueue::default().columns);
        }
        let columns = self.pages[place / (2 * HEIGHT)].iter_mut();
        lanes.write(&mut Writer { columns, height: place % HEIGHT, mask: mask.bits() });
        self.end = place + mask.count();
        place
    }

    /// Those that were added together, from their first place.
    #[inline(always)]
    pub fn batch<S: Simd, T: Columns<S>>(&self, simd: S, place: usize) -> T {
        let columns = self.pages[place / (2 * HEIGHT)].iter();
        T::read(&mut Reader { simd, columns, height: place % HEIGHT, splat: false })
    }

    /// One of them, in every lane.
    #[inline(always)]
    pub fn splat<S: Simd, T: Columns<S>>(&self, simd: S, place: usize) -> T {
        let (columns, height) =
            (self.pages[place / (2 * HEIGHT)].iter(), (place % (2 * HEIGHT)).min(HEIGHT + LANES - 1));
        T::read(&mut Reader { simd, columns, height, splat: true })
    }
}

/// Lanes that are all 0, to be written over.
#[inline(always)]
pub fn blank<S: Simd, T: Columns<S>>(simd: S) -> T {
    static ZEROS: [Column; 48] = [[0; HEIGHT + LANES]; 48];
    T::read(&mut Reader { simd, columns: ZEROS.iter(), height: 0, splat: false })
}

impl<S: Simd> Uints<S> {
    /// Writes the lanes whose bits are set one after another, and anything after them, up to a batch.
    #[inline(always)]
    pub fn store_packed(self, bits: u32, column: &mut [u32]) {
        // Register by register, which spares the shuffles that would join them.
        let (simd, width, column) = (self.simd(), S::u32s::LEN, &mut column[..LANES]);
        for first in (0..LANES).step_by(width) {
            let (before, mask) = (bits & ((1 << first) - 1), u64::from(bits >> first));
            let kept = S::u32s::from_slice(simd, &self.0.as_slice()[first..][..width])
                .compress(S::mask32s::from_bitmask(simd, mask));
            kept.store_slice(&mut column[before.count_ones() as usize..][..width]);
        }
    }
}

impl<S: Simd> Columns<S> for Uints<S> {
    #[inline(always)]
    fn write(&self, writer: &mut Writer) {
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
    fn write(&self, writer: &mut Writer) {
        self.to_bits().write(writer);
    }

    #[inline(always)]
    fn read(reader: &mut Reader<S>) -> Self {
        Uints::read(reader).as_floats()
    }
}

impl<S: Simd> Columns<S> for Mask<S> {
    #[inline(always)]
    fn write(&self, writer: &mut Writer) {
        self.flag(1).write(writer);
    }

    #[inline(always)]
    fn read(reader: &mut Reader<S>) -> Self {
        Uints::read(reader).is(1)
    }
}

impl<S: Simd> Columns<S> for [Floats<S>; 2] {
    #[inline(always)]
    fn write(&self, writer: &mut Writer) {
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
            fn write(&self, writer: &mut $crate::simd::Writer) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, dispatch};

    #[test]
    fn lanes_come_back_latest_first_however_many_wait() {
        let (mut queue, mut expected) = (WorkQueue::<1>::default(), Vec::new());
        dispatch!(Level::new(), simd => {
            for round in 0..200_u32 {
                let mask = Mask::from_bits(simd, round.wrapping_mul(40_503)) & Mask::splat(simd, true);
                let values = Uints::from_lanes(mask, |lane| round * 16 + lane as u32);
                expected.extend(mask.lanes().map(|lane| values[lane]));
                queue.push(&values, mask);
            }
            while queue.ready() > 0 {
                let (values, mask): (Uints<_>, _) = queue.pop(simd);
                let popped: Vec<u32> = mask.lanes().map(|lane| values[lane]).collect();
                assert_eq!(popped, expected.split_off(expected.len() - popped.len()));
            }
        });
        assert!(expected.is_empty());
    }
}
