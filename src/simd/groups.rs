//! Lanes grouped by something that they share, such as a material.
//!
//! A batch seldom has more than a few, and work on each group is the same in all its lanes.

use fearless_simd::Simd;

use super::mask::{Choice, LANES, Mask, SetLanes};
use super::numbers::Uints;

/// Each key that some lanes have, with those lanes.
pub struct Alike<S: Simd> {
    key: Uints<S>,
    /// The lanes that are still to come.
    pub left: Mask<S>,
}

impl<S: Simd> Mask<S> {
    /// Its lanes by their `key`, in the order of each key's first lane.
    #[inline(always)]
    pub fn by(self, key: Uints<S>) -> Alike<S> {
        Alike { key, left: self }
    }
}

impl<S: Simd> Iterator for Alike<S> {
    type Item = (u32, Mask<S>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let key = self.key[self.left.lanes().next()? % LANES];
        let lanes = self.left & self.key.is(key);
        self.left = self.left & !lanes;
        Some((key, lanes))
    }
}

/// At least one group.
#[derive(Clone, Copy)]
pub struct Groups<T> {
    items: [T; LANES],
    lanes: [u16; LANES],
    count: usize,
}

impl<T: Copy> Groups<T> {
    #[inline(always)]
    pub fn one(item: T, lanes: u32) -> Self {
        Self { items: [item; LANES], lanes: [lanes as u16; LANES], count: 1 }
    }

    /// The lanes of `active` by their `key`, unless there are none.
    #[inline(always)]
    pub fn by<S: Simd>(key: Uints<S>, active: Mask<S>, item: impl Fn(u32) -> T) -> Option<Self> {
        let mut groups = Self { count: 0, ..Self::one(item(key[active.lanes().next()? % LANES]), 0) };
        for (key, lanes) in active.by(key) {
            let place = groups.count % LANES;
            (groups.items[place], groups.lanes[place], groups.count) = (item(key), lanes.bits() as u16, place + 1);
        }
        Some(groups)
    }

    #[inline(always)]
    pub fn first(&self) -> T {
        self.items[0]
    }

    /// Each group, with the bits of its lanes.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (T, u32)> {
        (0..self.count).map(|place| (self.items[place % LANES], self.lanes[place % LANES].into()))
    }

    /// Each lane of `active`, with its group.
    #[inline(always)]
    pub fn lanes<S: Simd>(&self, active: Mask<S>) -> impl Iterator<Item = (T, usize)> {
        let active = active.bits();
        self.iter().flat_map(move |(item, lanes)| SetLanes((lanes & active).into()).map(move |lane| (item, lane)))
    }

    #[inline(always)]
    pub fn map<U: Copy>(&self, change: impl Fn(T) -> U) -> Groups<U> {
        let mut groups = Groups { items: [change(self.first()); LANES], lanes: self.lanes, count: self.count };
        for place in 1..self.count {
            groups.items[place % LANES] = change(self.items[place % LANES]);
        }
        groups
    }

    /// The lanes of the groups that pass.
    #[inline(always)]
    pub fn filter<S: Simd>(&self, simd: S, test: impl Fn(T) -> bool) -> Mask<S> {
        let mut bits = 0;
        for (item, lanes) in self.iter() {
            bits |= if test(item) { lanes } else { 0 };
        }
        Mask::from_bits(simd, bits)
    }

    /// In each group's lanes, what `value` gives for it. Other lanes get the first group's.
    #[inline(always)]
    pub fn merge<S: Simd, V: Choice<S>>(&self, simd: S, mut value: impl FnMut(T, Mask<S>) -> V) -> V {
        let mut merged = value(self.first(), Mask::from_bits(simd, self.lanes[0].into()));
        for place in 1..self.count {
            let lanes = Mask::from_bits(simd, self.lanes[place % LANES].into());
            merged = merged.or_where(lanes, value(self.items[place % LANES], lanes));
        }
        merged
    }
}
