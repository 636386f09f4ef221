//! The sums of all cells during training: what a batch adds to them, and the new cells that it leads to.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::field::{Field, ROOTS};
use super::statistics::{CellStatistics, Offshoot, Rules};
use super::task::{GROUPS, Task};
use super::tuning::MOST_CELLS;
use crate::render::technique::Technique;
use crate::simd::{Level, dispatch};

pub(super) struct Regions {
    statistics: Vec<CellStatistics>,
    /// The share of the latest scattered rays that left guided cells.
    pub guided: f64,
}

impl Regions {
    pub fn new() -> Self {
        Self { statistics: vec![CellStatistics::default(); ROOTS], guided: 0.0 }
    }

    pub fn count(&self) -> usize {
        self.statistics.len()
    }

    /// The cells in each of the [`GROUPS`].
    pub fn group(&self) -> usize {
        self.count().div_ceil(GROUPS)
    }

    /// Brings the field up to date with what some tasks have seen.
    pub fn learn(&mut self, level: Level, tasks: &[Task], rules: &Rules, field: &mut Field) {
        let (group, has_room) = (self.group(), self.count() < MOST_CELLS);
        let groups = self.statistics.par_chunks_mut(group).zip(field.cells.par_chunks_mut(group)).with_max_len(1);
        let offshoots = groups.enumerate().map(|(index, (statistics, cells))| {
            statistics.iter_mut().for_each(|sums| sums.begin_batch(rules));
            dispatch!(level, simd => {
                for task in tasks {
                    for seen in &task.groups[index] {
                        let place = usize::from(seen.cell) - index * group;
                        statistics[place].observe(simd, seen, &cells[place], rules);
                    }
                }
                for (sums, cell) in statistics.iter_mut().zip(cells) {
                    sums.publish(simd, cell, rules);
                }
            });
            statistics.iter_mut().filter(|_| has_room).map(|sums| sums.offshoots(rules)).collect()
        });
        let offshoots: Vec<Vec<Vec<Offshoot>>> = offshoots.collect();

        let (mut guided, mut all) = (0.0, 1.0);
        for (sums, cell) in self.statistics.iter().zip(&field.cells) {
            let (count, is_guided) = (f64::from(sums.scattered), cell.guided_shares[Technique::Scatter as usize] > 0.0);
            (guided, all) = (guided + count * f64::from(is_guided), all + count);
        }
        self.guided = guided / all;
        self.adopt(offshoots.into_iter().flatten().enumerate().collect(), field);
        field.publish();
    }

    /// Takes cells, each with its offshoots.
    fn adopt(&mut self, mut families: VecDeque<(usize, Vec<Offshoot>)>, field: &mut Field) {
        while let Some((parent, family)) = families.pop_front() {
            // A cell that finds no room for its children only forgets their records.
            for Offshoot { octant, sums, offshoots } in family.into_iter().take(MOST_CELLS - self.count()) {
                families.push_back((self.count(), offshoots));
                field.children[parent][octant] = self.count() as u16;
                field.children.push([0; 8]);
                field.cells.push(field.cells[parent].clone());
                self.statistics.push(sums);
            }
        }
    }
}
