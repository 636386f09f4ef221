//! A truth value in each lane.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use fearless_simd::{ExtractToken, mask32x16, prelude::*};

/// Also where that takes several registers: their instructions overlap, and so do more rays' cache misses.
pub const LANES: usize = 16;

/// Lanes of type `T`, or one value for all of them.
pub trait Spread<S: Simd, T>: Copy {
    fn spread(self, simd: S) -> T;
}

/// What a [`Mask`] can choose between.
pub trait Choice<S: Simd>: Copy {
    fn or_where(self, mask: Mask<S>, other: Self) -> Self;
}

#[derive(Clone, Copy)]
pub struct Mask<S: Simd>(pub mask32x16<S>);

impl<S: Simd> Mask<S> {
    /// The lanes whose bits are set.
    #[inline(always)]
    pub fn from_bits(simd: S, bits: u32) -> Self {
        Self(mask32x16::from_bitmask(simd, bits.into()))
    }

    /// The first `count` lanes, or all.
    #[inline(always)]
    pub fn first(simd: S, count: usize) -> Self {
        Self::from_bits(simd, (1 << count.min(LANES)) - 1)
    }

    #[inline(always)]
    pub fn splat(simd: S, value: bool) -> Self {
        Self(mask32x16::splat(simd, value))
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        self.0.token()
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.to_bitmask() as u32
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.any_true()
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.bits().count_ones() as usize
    }

    #[inline(always)]
    pub fn has(self, lane: usize) -> bool {
        self.bits() >> lane & 1 == 1
    }

    /// The lanes that are set, in order.
    #[inline(always)]
    pub fn lanes(self) -> SetLanes {
        SetLanes(self.0.to_bitmask())
    }

    /// Those of its lanes that pass a scalar test.
    #[inline(always)]
    pub fn filter(self, mut test: impl FnMut(usize) -> bool) -> Self {
        let mut bits = 0;
        for lane in self.lanes() {
            bits |= u32::from(test(lane)) << lane;
        }
        Self::from_bits(self.simd(), bits)
    }

    /// `set` in its lanes, and `unset` in the others.
    #[inline(always)]
    pub fn select<T: Choice<S>>(self, set: T, unset: impl Spread<S, T>) -> T {
        unset.spread(self.simd()).or_where(self, set)
    }

    /// Puts its lanes of `value` in a place in memory.
    #[inline(always)]
    pub fn assign<T: Choice<S> + Copy>(self, place: &mut T, value: T) {
        // Left to see that the rest stays, the compiler makes a masked store, for which the next load has to wait.
        *place = std::hint::black_box(&*place).or_where(self, value);
    }
}

macro_rules! logic {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Mask<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}

logic!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<S: Simd> Not for Mask<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// The places of the set bits, in order.
pub struct SetLanes(pub u64);

impl Iterator for SetLanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}
