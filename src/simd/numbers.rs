//! A float or an integer in each lane.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Index, IndexMut, Mul, Neg, Shl, Shr, Sub};

use fearless_simd::{ExtractToken, f32x16, i32x16, prelude::*, u32x16};

use super::mask::{Choice, LANES, Mask, Spread};

#[derive(Clone, Copy, Debug)]
pub struct Floats<S: Simd>(pub f32x16<S>);

/// Its arithmetic wraps.
#[derive(Clone, Copy, Debug)]
pub struct Uints<S: Simd>(pub u32x16<S>);

macro_rules! number {
    ($name:ident, $native:ident, $scalar:ty; $($operator:ident $method:ident),*) => {
        impl<S: Simd> $name<S> {
            #[inline(always)]
            pub fn splat(simd: S, value: $scalar) -> Self {
                Self($native::splat(simd, value))
            }

            /// The start of a slice that has at least [`LANES`] values.
            #[inline(always)]
            pub fn load(simd: S, values: &[$scalar]) -> Self {
                Self($native::from_slice(simd, &values[..LANES]))
            }

            /// `value(lane)` in the lanes of `mask`, and 0 in the others.
            #[inline(always)]
            pub fn from_lanes(mask: Mask<S>, mut value: impl FnMut(usize) -> $scalar) -> Self {
                let mut values = Self::splat(mask.simd(), 0 as $scalar);
                for lane in mask.lanes() {
                    values[lane] = value(lane);
                }
                values
            }

            #[inline(always)]
            pub fn to_array(self) -> [$scalar; LANES] {
                self.0.to_array()
            }

            #[inline(always)]
            pub fn simd(self) -> S {
                self.0.token()
            }

            #[inline(always)]
            pub fn min(self, other: impl Spread<S, Self>) -> Self {
                Self(self.0.min(other.spread(self.simd()).0))
            }

            #[inline(always)]
            pub fn max(self, other: impl Spread<S, Self>) -> Self {
                Self(self.0.max(other.spread(self.simd()).0))
            }

            #[inline(always)]
            pub fn is(self, other: impl Spread<S, Self>) -> Mask<S> {
                Mask(self.0.simd_eq(other.spread(self.simd()).0))
            }

            #[inline(always)]
            pub fn below(self, other: impl Spread<S, Self>) -> Mask<S> {
                Mask(self.0.simd_lt(other.spread(self.simd()).0))
            }

            #[inline(always)]
            pub fn above(self, other: impl Spread<S, Self>) -> Mask<S> {
                Mask(self.0.simd_gt(other.spread(self.simd()).0))
            }
        }

        impl<S: Simd> Spread<S, Self> for $name<S> {
            #[inline(always)]
            fn spread(self, _: S) -> Self {
                self
            }
        }

        impl<S: Simd> Spread<S, $name<S>> for $scalar {
            #[inline(always)]
            fn spread(self, simd: S) -> $name<S> {
                $name::splat(simd, self)
            }
        }

        impl<S: Simd> Choice<S> for $name<S> {
            #[inline(always)]
            fn or_where(self, mask: Mask<S>, other: Self) -> Self {
                Self(mask.0.select(other.0, self.0))
            }
        }

        impl<S: Simd> Index<usize> for $name<S> {
            type Output = $scalar;

            #[inline(always)]
            fn index(&self, lane: usize) -> &$scalar {
                &self.0.as_slice()[lane % LANES]
            }
        }

        impl<S: Simd> IndexMut<usize> for $name<S> {
            #[inline(always)]
            fn index_mut(&mut self, lane: usize) -> &mut $scalar {
                &mut self.0.as_mut_slice()[lane % LANES]
            }
        }

        $(impl<S: Simd, T: Spread<S, Self>> $operator<T> for $name<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                Self(self.0.$method(other.spread(self.simd()).0))
            }
        }

        impl<S: Simd> $operator<$name<S>> for $scalar {
            type Output = $name<S>;

            #[inline(always)]
            fn $method(self, other: $name<S>) -> $name<S> {
                $name::splat(other.simd(), self).$method(other)
            }
        })*
    };
}

number!(Floats, f32x16, f32; Add add, Sub sub, Mul mul, Div div);
number!(Uints, u32x16, u32; Add add, Sub sub, Mul mul, BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<S: Simd> Floats<S> {
    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Spread<S, Self>, term: impl Spread<S, Self>) -> Self {
        Self(self.0.mul_add(factor.spread(self.simd()).0, term.spread(self.simd()).0))
    }

    /// As many lanes from `first` on as a register holds.
    #[inline(always)]
    pub fn register(self, first: usize) -> S::f32s {
        S::f32s::from_slice(self.simd(), &self.0.as_slice()[first..][..S::f32s::LEN])
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    pub fn floor(self) -> Self {
        Self(self.0.floor())
    }

    #[inline(always)]
    pub fn clamp(self, low: f32, high: f32) -> Self {
        self.max(low).min(high)
    }

    /// Held within [0, 1].
    #[inline(always)]
    pub fn saturate(self) -> Self {
        self.clamp(0.0, 1.0)
    }

    /// The share `t` of the way to `other`.
    #[inline(always)]
    pub fn lerp(self, other: Self, t: Self) -> Self {
        (other - self).mul_add(t, self)
    }

    #[inline(always)]
    pub fn mean(self) -> f32 {
        self.sum() / LANES as f32
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        Self(self.0.copysign(sign.0))
    }

    /// 1 or -1, by the sign bit.
    #[inline(always)]
    pub fn signum(self) -> Self {
        Self::splat(self.simd(), 1.0).copysign(self)
    }

    #[inline(always)]
    pub fn is_finite(self) -> Mask<S> {
        self.abs().below(f32::INFINITY)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.reduce_sum()
    }

    #[inline(always)]
    pub fn to_bits(self) -> Uints<S> {
        // The library's own `to_bits` and `from_bits` are not marked to be inlined.
        Uints(self.0.bitcast())
    }

    /// The whole part of a number from 0 to 2³¹.
    #[inline(always)]
    pub fn to_uints(self) -> Uints<S> {
        Uints(self.0.to_int::<i32x16<S>>().cast_unsigned())
    }
}

impl<S: Simd> Neg for Floats<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<S: Simd> Uints<S> {
    /// 0, 1, 2 and so on.
    #[inline(always)]
    pub fn lane_numbers(simd: S) -> Self {
        Self::load(simd, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
    }

    /// Each lane's entry of a table that is not empty. A lane whose index is past the end gets the last.
    #[inline(always)]
    pub fn look_up(self, table: &[u16]) -> Self {
        let (index, mut found) = (self.min(table.len() as u32 - 1).to_array(), [0; LANES]);
        // Lanes are cheaper to read from memory than from a register.
        for (found, &index) in found.iter_mut().zip(std::hint::black_box(&index)) {
            *found = table[index as usize].into();
        }
        Self::load(self.simd(), &found)
    }

    /// What `read` finds at the index of each lane of `active`; 0 in the others.
    #[inline(always)]
    pub fn fetch<const N: usize>(self, active: Mask<S>, read: impl Fn(u32) -> [f32; N]) -> [Floats<S>; N] {
        let (index, mut rows) = (self.to_array(), [[0.0; LANES]; N]);
        let (index, rows) = std::hint::black_box((&index, &mut rows));
        for lane in active.lanes().map(|lane| lane % LANES) {
            rows.iter_mut().zip(read(index[lane])).for_each(|(row, value)| row[lane] = value);
        }
        let mut found = [Floats::splat(self.simd(), 0.0); N];
        for (found, row) in found.iter_mut().zip(rows) {
            *found = Floats::load(self.simd(), row);
        }
        found
    }

    /// For the lanes of `active`, the `N` entries of a table from each lane's index on; 0 in the others.
    #[inline(always)]
    pub fn entries<const N: usize>(self, table: &[f32], active: Mask<S>) -> [Floats<S>; N] {
        self.fetch(active, |index| {
            let entries = &table[index as usize..][..N];
            std::array::from_fn(|place| entries[place])
        })
    }

    /// The floats that have these bits.
    #[inline(always)]
    pub fn as_floats(self) -> Floats<S> {
        Floats(self.0.bitcast())
    }

    /// The values of numbers below 2³¹.
    #[inline(always)]
    pub fn to_floats(self) -> Floats<S> {
        Floats(self.0.cast_signed().to_float())
    }

    #[inline(always)]
    pub fn reverse_bits(self) -> Self {
        Self(self.0.reverse_bits())
    }

    /// Whether any of `bits` is set.
    #[inline(always)]
    pub fn has(self, bits: u32) -> Mask<S> {
        !(self & bits).is(0)
    }

    /// Each lane's own shift to the right, of under 32 bits.
    #[inline(always)]
    pub fn shifted_by(self, bits: Self) -> Self {
        Self(self.0 >> bits.0)
    }

    /// Every bit of the result depends on every bit of the input (Wellons's `lowbias32`).
    #[inline(always)]
    pub fn hashed(self) -> Self {
        let x = (self ^ (self >> 16)) * 0x21f0_aaad;
        let x = (x ^ (x >> 15)) * 0x735a_2d97;
        x ^ (x >> 15)
    }

    /// The number in [0, 1) that the top 24 bits spell.
    #[inline(always)]
    pub fn to_unit(self) -> Floats<S> {
        (self >> 8).to_floats() * (1.0 / (1 << 24) as f32)
    }
}

impl<S: Simd> Shl<u32> for Uints<S> {
    type Output = Self;

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        Self(self.0 << bits)
    }
}

impl<S: Simd> Shr<u32> for Uints<S> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        Self(self.0 >> bits)
    }
}

impl<S: Simd> Mask<S> {
    /// `bits` in its lanes, and 0 in the others.
    #[inline(always)]
    pub fn flag(self, bits: u32) -> Uints<S> {
        self.select(Uints::splat(self.simd(), bits), 0)
    }
}
