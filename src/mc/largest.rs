//! The largest values of a stream, in bounded memory.

use std::cmp::Reverse;

use super::batch::{for_each_above, widest};

/// How many of `n` values count as the tail.
pub(super) fn tail_length(n: u64) -> usize {
    (n as f64 / 5.0).min(3.0 * (n as f64).sqrt()).ceil() as usize
}

/// A kept sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub log: f64,
    pub f: f64,
    pub index: u64,
}

/// An integer that is ordered as doubles are, and sorts without a branch.
#[inline(always)]
fn ordinal(value: f64) -> u64 {
    value.to_bits() ^ ((value.to_bits().cast_signed() >> 63).cast_unsigned() | 1 << 63)
}

/// Among ties the earlier sample ranks higher, so what is kept does not depend on how the stream was split.
fn descending(entry: &Entry) -> u128 {
    u128::from(!ordinal(entry.log)) << 64 | u128::from(entry.index)
}

/// Holds at least the tail of a stream and the cutoff below it. Zeros are left out.
#[derive(Clone, Debug)]
pub(super) struct Largest {
    entries: Vec<Entry>,
    keep: usize,
    /// No later value at or below this log can be in the tail.
    pub floor: f64,
}

impl Largest {
    /// For a stream of `n` values.
    pub fn new(n: u64) -> Self {
        Self { entries: Vec::new(), keep: tail_length(n) + 1, floor: f64::NEG_INFINITY }
    }

    /// Of values that are in memory.
    pub fn of(logs: &[f64]) -> Self {
        let mut largest = Self::new(logs.len() as u64);
        // The largest of so many groups are as many values, so no value below the least of those is needed.
        let mut maxima = vec![f64::NEG_INFINITY; (2 * largest.keep).next_multiple_of(8)];
        let groups = maxima.len();
        widest!(for row in logs.chunks(groups) {
            maxima.iter_mut().zip(row).for_each(|(top, &log)| *top = if log > *top { log } else { *top });
        });
        let least = maxima.select_nth_unstable_by_key(largest.keep - 1, |&top| Reverse(ordinal(top))).1.max(f64::MIN);
        largest.entries.reserve(groups);
        widest!(for_each_above(
            logs,
            |log| log,
            least.next_down(),
            |index| {
                largest.entries.push(Entry { log: logs[index], f: 1.0, index: index as u64 });
            }
        ));
        largest
    }

    /// An empty one for a later part of the same stream.
    pub fn fork(&self) -> Self {
        Self { entries: Vec::new(), keep: self.keep, floor: self.floor }
    }

    #[inline]
    pub fn offer(&mut self, log: f64, f: f64, index: u64) {
        if log > self.floor {
            self.entries.push(Entry { log, f, index });
            if self.entries.len() >= 2 * self.keep {
                self.floor = self.entries.select_nth_unstable_by_key(self.keep - 1, descending).1.log;
                self.entries.truncate(self.keep);
            }
        }
    }

    /// Adds a later part of the stream.
    pub fn merge(&mut self, mut later: Self) {
        if later.entries.len() >= later.keep {
            later.entries.sort_unstable_by_key(|entry| entry.index);
        }
        later.entries.iter().for_each(|entry| self.offer(entry.log, entry.f, entry.index));
    }

    /// The log of the largest value.
    pub fn maximum(&self) -> f64 {
        self.entries.iter().fold(f64::NEG_INFINITY, |maximum, entry| maximum.max(entry.log))
    }

    /// Up to `count` of the largest, in ascending order.
    pub fn top(&self, count: usize) -> Vec<Entry> {
        // Plain integers sort fastest. The low bits of a key give way to its place, and the few ties are settled after.
        let places = self.entries.len().next_power_of_two() as u64 - 1;
        let mut keys: Vec<u64> = (0..).zip(&self.entries).map(|(i, entry)| !ordinal(entry.log) & !places | i).collect();
        keys.sort_unstable();
        let mut entries: Vec<Entry> = keys.iter().map(|key| self.entries[(key & places) as usize]).collect();
        if !entries.is_sorted_by_key(descending) {
            entries.sort_by_key(descending);
        }
        entries.truncate(count.min(self.keep));
        entries.reverse();
        entries
    }
}
