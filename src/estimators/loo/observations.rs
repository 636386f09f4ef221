//! The log likelihoods of one model.

use rayon::prelude::*;

use super::pointwise::{Pointwise, leave_out};
use crate::estimators::options::{InvalidOption, require};
use crate::io::Strided;

/// A model's log likelihood of each observation, at each posterior draw.
#[derive(Clone, Debug, Default)]
pub struct LogLikelihoods {
    /// For each file, its number of rows and its columns, as they lie there.
    pub(super) files: Vec<(usize, Vec<Strided>)>,
    pub(super) chains: Vec<usize>,
}

impl LogLikelihoods {
    /// From each observation's values at the draws of all chains, and the length of each chain.
    pub fn new(observations: Vec<Vec<f64>>, chains: Vec<usize>) -> Result<Self, InvalidOption> {
        let draws: usize = chains.iter().sum();
        let odd = observations.iter().map(Vec::len).find(|&length| length != draws).unwrap_or(draws);
        require(odd == draws, "an observation's number of draws", odd, format_args!("the chains' {draws}"))?;
        Ok(Self { files: vec![(draws, observations.into_iter().map(Strided::from).collect())], chains })
    }

    pub(super) fn observations(&self) -> usize {
        self.files.first().map_or(0, |file| file.1.len())
    }

    /// Each observation's figures. There must be `count` of them.
    pub(super) fn leave_each_out(&self, count: usize) -> Result<Vec<Pointwise>, InvalidOption> {
        // Neighbouring columns share their cache lines, so some take a few rows each before any takes more.
        const COLUMNS: usize = 16;
        const ROWS: usize = 64;
        let (own, draws) = (self.observations(), self.chains.iter().sum::<usize>());
        require(own == count && own > 0, "the number of observations", own, "above 0, and the same for both models")?;
        require(draws >= 2, "the number of draws", draws, "at least 2, with a row for each")?;
        let work = |values: &mut Vec<f64>, first: usize| {
            values.resize(COLUMNS.min(count - first) * draws, 0.0);
            let mut before = 0;
            for (rows, columns) in &self.files {
                for row in (0..*rows).step_by(ROWS) {
                    for (to, column) in values.chunks_mut(draws).zip(&columns[first..]) {
                        column.copy_to(row, &mut to[before + row..][..ROWS.min(rows - row)]);
                    }
                }
                before += rows;
            }
            values.chunks_mut(draws).map(|values| leave_out(values, &self.chains)).collect::<Vec<_>>()
        };
        Ok((0..count).into_par_iter().step_by(COLUMNS).map_init(Vec::new, work).flatten_iter().collect())
    }
}
