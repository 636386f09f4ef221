//! The largest values of a stream, in bounded memory.

use std::cmp::Ordering;

use super::pareto::{ParetoFit, tail_length};

/// A kept sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub log: f64,
    pub f: f64,
    pub index: u64,
}

/// Among ties the earlier sample ranks higher, so what is kept does not depend on how the stream was split.
fn descending(a: &Entry, b: &Entry) -> Ordering {
    b.log.total_cmp(&a.log).then(a.index.cmp(&b.index))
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

    /// An empty one for a later part of the same stream.
    pub fn fork(&self) -> Self {
        Self { entries: Vec::new(), keep: self.keep, floor: self.floor }
    }

    #[inline]
    pub fn offer(&mut self, log: f64, f: f64, index: u64) {
        if log > self.floor {
            self.entries.push(Entry { log, f, index });
            if self.entries.len() >= 2 * self.keep {
                self.floor = self.entries.select_nth_unstable_by(self.keep - 1, descending).1.log;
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
        let mut entries = self.entries.clone();
        entries.sort_unstable_by(descending);
        entries.truncate(count.min(self.keep));
        entries.reverse();
        entries
    }

    /// The fit to the `length` largest values, and those values in ascending order.
    pub fn fit(&self, length: usize) -> Option<(ParetoFit, Vec<Entry>)> {
        let mut top = self.top(length + 1);
        // A zero may be the cutoff, but smoothing must never give weight to a sample that has none.
        let zero = (top.len() == length).then_some(f64::NEG_INFINITY);
        let logs: Vec<f64> = zero.into_iter().chain(top.iter().map(|entry| entry.log)).collect();
        let fit = ParetoFit::new(&logs).filter(|_| top.len() >= length)?;
        top.drain(..top.len() - length);
        Some((fit, top))
    }
}
