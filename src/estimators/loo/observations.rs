//! Where the log likelihoods are kept.

use crate::io::Strided;

/// Each observation's log likelihood at each draw.
pub trait Observations: Sync {
    /// The number of draws of each observation.
    fn draws(&self) -> Vec<usize>;

    /// Copies the observations from `first` on into `values`, one after another, for as many as that holds.
    fn copy_to(&self, first: usize, values: &mut [f64]);
}

impl Observations for Vec<Vec<f64>> {
    fn draws(&self) -> Vec<usize> {
        self.iter().map(Vec::len).collect()
    }

    fn copy_to(&self, first: usize, values: &mut [f64]) {
        values.chunks_mut(self[first].len()).zip(&self[first..]).for_each(|(to, from)| to.copy_from_slice(from));
    }
}

/// Observations as they lie in the files that were read.
#[derive(Clone, Debug, Default)]
pub struct ObservationFiles {
    /// For each file, its number of rows and its columns.
    pub(super) files: Vec<(usize, Vec<Strided>)>,
}

impl ObservationFiles {
    fn rows(&self) -> usize {
        self.files.iter().map(|file| file.0).sum()
    }
}

impl Observations for ObservationFiles {
    fn draws(&self) -> Vec<usize> {
        vec![self.rows(); self.files.first().map_or(0, |file| file.1.len())]
    }

    fn copy_to(&self, first: usize, values: &mut [f64]) {
        // Neighbouring columns share their cache lines, so all take a few rows before any takes more.
        const ROWS: usize = 64;
        let (draws, mut before) = (self.rows(), 0);
        for (rows, columns) in &self.files {
            for row in (0..*rows).step_by(ROWS) {
                for (to, column) in values.chunks_mut(draws).zip(&columns[first..]) {
                    column.copy_to(row, &mut to[before + row..][..ROWS.min(rows - row)]);
                }
            }
            before += rows;
        }
    }
}
