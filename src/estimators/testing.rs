//! The statistical checks that the experiments' tests share, and proof that they can fail.

use super::normal::{Normal, standard_normal};
use super::{Findings, InvalidOption, MethodResult, Record, repeat};
use crate::mc::{LogDensity, Proposal, Sample, Stream, Weighted};

/// A wrong sampler: it draws from one proposal, and states the density of another.
pub(super) struct Misstated<P> {
    pub drawn: P,
    pub stated: P,
}

impl<P: Proposal<Density = LogDensity, Source = Stream>> Proposal for Misstated<P> {
    type Point = P::Point;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<P::Point, LogDensity>> {
        self.drawn.sample(stream).map(|Sample { x, .. }| Sample { pdf: self.pdf(&x), x })
    }

    fn pdf(&self, x: &P::Point) -> LogDensity {
        self.stated.pdf(x)
    }
}

/// The terms for x`first`..x`last`, joined by `glue`; `#` stands for the variable.
pub(super) fn joined(term: &str, glue: &str, first: usize, last: usize) -> String {
    (first..=last).map(|i| term.replace('#', &format!("x{i}"))).collect::<Vec<_>>().join(glue)
}

/// Whether the observed coverage is one that true 95% intervals give 99 times in 100.
pub(super) fn covers_95_percent(record: &Record) -> bool {
    (record.figure("coverage") - 0.95).abs() < 2.58 * (0.95 * 0.05 / record.runs as f64).sqrt()
}

#[test]
fn the_coverage_check_rejects_a_wrong_sampler_and_wrong_error_bars() {
    let passes = |stated_shift, error_factor: f64| {
        let proposal = Misstated { drawn: Normal::new(3.0, 1.0), stated: Normal::new(stated_shift, 1.0) };
        let run = |seed| {
            let mut estimate =
                Weighted::draw(5000, seed, 0, &proposal, standard_normal, |&x| f64::from(x > 3.0)).mean();
            estimate.ci95 = estimate.ci95.map(|end| estimate.value + error_factor * (end - estimate.value));
            let results = vec![MethodResult::new("is", estimate, Some(0.001_349_898))];
            Ok::<_, InvalidOption>(Findings::new("", results, &[]))
        };
        covers_95_percent(&repeat(300, 0, &run).unwrap().records[0])
    };
    assert!(passes(3.0, 1.0));
    assert!(!passes(3.2, 1.0) && !passes(3.0, 0.7) && !passes(3.0, 1.5));
}
