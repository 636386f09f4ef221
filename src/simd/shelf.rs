//! A store for lanes that are read again in any order.

use super::columns::{Column, Columns, HEIGHT, Reader, Writer, page};
use super::{LANES, Mask, Simd};

/// Holds lanes of up to `N` words.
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
            self.pages.push(page());
        }
        let columns = self.pages[place / (2 * HEIGHT)].iter_mut();
        lanes.write(&mut Writer { columns, height: place % HEIGHT, mask });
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
