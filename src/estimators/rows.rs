//! How the rows of a user's samples depend on each other.

use crate::mc::autocorrelation_time;

/// The chains that rows form.
#[derive(Clone, Debug, Default)]
pub(super) struct Rows {
    /// The length of each. There are none where the order of the rows means nothing.
    pub lengths: Vec<usize>,
}

impl Rows {
    /// The same, unless each chain is sorted by one of the `columns`, as no sampler leaves it.
    pub fn unless_sorted(&self, columns: &[&[f64]]) -> Self {
        let is_sorted = |mut rest: &[f64]| {
            let is_monotone = |chain: &[f64]| chain.is_sorted() || chain.iter().rev().is_sorted();
            // A chain that is stuck, or leaves one state for another, is in order too.
            let varies = rest.windows(2).filter(|pair| pair[0] != pair[1]).nth(self.lengths.len() + 2).is_some();
            varies && self.lengths.iter().all(|&length| rest.split_off(..length).is_some_and(is_monotone))
        };
        if columns.iter().any(|column| is_sorted(column)) { Self::default() } else { self.clone() }
    }

    /// The autocorrelation time of a term for each row.
    pub fn time(&self, terms: impl Iterator<Item = f64>) -> f64 {
        if self.lengths.is_empty() { 1.0 } else { autocorrelation_time(&terms.collect::<Vec<_>>(), &self.lengths) }
    }

    /// What to tell the user, given the longest `time` and whether these rows were left after sorting was ruled out.
    pub fn note(&self, judged: &Self, time: f64) -> Option<String> {
        if judged.lengths.len() < self.lengths.len() {
            return Some("The rows are sorted, which hides any correlation, so they are taken as independent.".into());
        }
        (time > 1.0).then(|| {
            format!(
                "The rows are correlated, as a Markov chain's are: {time:.1} count as one, and the errors allow for \
                 that. If they are independent and only grouped, add --independent."
            )
        })
    }
}
