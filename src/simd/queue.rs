//! A queue that takes any lanes and gives back full batches, latest first, so that none idles because its path has ended.

use fearless_simd::prelude::*;

use super::columns::{Column, Columns, HEIGHT, Reader, Writer, page};
use super::{LANES, Mask};

/// Holds lanes of up to `N` words.
pub struct WorkQueue<const N: usize> {
    columns: Box<[Column; N]>,
    height: usize,
    aside: Vec<(Box<[Column; N]>, usize)>,
}

impl<const N: usize> Default for WorkQueue<N> {
    fn default() -> Self {
        Self { columns: page(), height: 0, aside: Vec::new() }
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
        lanes.write(&mut Writer { columns: self.columns.iter_mut(), height: self.height % HEIGHT, mask });
        self.height += count;
    }

    #[cold]
    fn set_aside(&mut self) {
        let columns = std::mem::replace(&mut self.columns, page());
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

/// The place of the queue in which most lanes wait, and how many.
#[inline(always)]
pub fn fullest<const N: usize>(queues: &[WorkQueue<N>]) -> (usize, usize) {
    let mut fullest = (0, 0);
    for (place, queue) in queues.iter().enumerate() {
        fullest = std::hint::select_unpredictable(queue.ready() > fullest.1, (place, queue.ready()), fullest);
    }
    fullest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, Uints, dispatch};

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
