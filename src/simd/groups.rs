//! Lanes grouped by something that they share, such as a material.
//!
//! A batch seldom has more than a few, and work on each group is the same in all its lanes.

use fearless_simd::Simd;

use super::mask::{Mask, SetLanes};
use super::numbers::{Choice, LANES, Uints};

/// At least one group.
#[derive(Clone, Copy)]
pub struct Groups<T> {
    items: [Option<T>; LANES],
    lanes: [u16; LANES],
}

impl<T: Copy> Groups<T> {
    #[inline(always)]
    pub fn one(item: T, lanes: u32) -> Self {
        let mut groups = Self { items: [None; LANES], lanes: [0; LANES] };
        (groups.items[0], groups.lanes[0]) = (Some(item), lanes as u16);
        groups
    }

    /// The lanes of `active` by their `key`, unless there are none.
    #[inline(always)]
    pub fn by<S: Simd>(key: Uints<S>, active: Mask<S>, item: impl Fn(u32) -> T) -> Option<Self> {
        let (mut groups, mut left) = (Self { items: [None; LANES], lanes: [0; LANES] }, active.bits());
        for (slot, lanes) in groups.items.iter_mut().zip(&mut groups.lanes) {
            let Some(lane) = SetLanes(left).next() else { break };
            (*slot, *lanes) = (Some(item(key[lane])), (left & key.is(key[lane]).bits()) as u16);
            left &= !u32::from(*lanes);
        }
        active.any().then_some(groups)
    }

    #[inline(always)]
    pub fn first(&self) -> T {
        self.items[0].expect("there is at least one group")
    }

    /// Each group, with the bits of its lanes.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (T, u32)> {
        self.items.iter().zip(&self.lanes).map_while(|(item, &lanes)| Some(((*item)?, lanes.into())))
    }

    /// Each lane of `active`, with its group.
    #[inline(always)]
    pub fn lanes<S: Simd>(&self, active: Mask<S>) -> impl Iterator<Item = (T, usize)> {
        let active = active.bits();
        self.iter().flat_map(move |(item, lanes)| SetLanes(lanes & active).map(move |lane| (item, lane)))
    }

    #[inline(always)]
    pub fn map<U: Copy>(&self, change: impl Fn(T) -> U) -> Groups<U> {
        let mut items = [None; LANES];
        items.iter_mut().zip(self.iter()).for_each(|(slot, (item, _))| *slot = Some(change(item)));
        Groups { items, lanes: self.lanes }
    }

    /// The lanes of the groups that pass.
    #[inline(always)]
    pub fn filter<S: Simd>(&self, simd: S, test: impl Fn(T) -> bool) -> Mask<S> {
        Mask::from_bits(simd, self.iter().fold(0, |bits, (item, lanes)| if test(item) { bits | lanes } else { bits }))
    }

    /// In each group's lanes, what `value` gives for it. Other lanes get the first group's.
    #[inline(always)]
    pub fn merge<S: Simd, V: Choice<S>>(&self, simd: S, mut value: impl FnMut(T, Mask<S>) -> V) -> V {
        let mut merged: Option<V> = None;
        for (item, lanes) in self.iter() {
            let lanes = Mask::from_bits(simd, lanes);
            let own = value(item, lanes);
            merged = Some(if let Some(others) = merged { others.or_where(lanes, own) } else { own });
        }
        merged.expect("there is at least one group")
    }
}
