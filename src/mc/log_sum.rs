//! Sums of numbers that are known by their logs.

/// A running sum that takes one exponential for each term, and one log at the end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogSum {
    largest: f64,
    /// The sum over `exp(largest)`.
    scaled: f64,
}

impl Default for LogSum {
    fn default() -> Self {
        Self { largest: f64::NEG_INFINITY, scaled: 0.0 }
    }
}

impl LogSum {
    /// The log of the sum of the exponentials.
    pub fn of(logs: impl IntoIterator<Item = f64>) -> f64 {
        let mut sum = Self::default();
        logs.into_iter().for_each(|log| sum.add(log));
        sum.log()
    }

    /// Adds `exp(log)`.
    #[inline]
    pub fn add(&mut self, log: f64) {
        if log > self.largest {
            self.scaled = if self.scaled == 0.0 { 1.0 } else { 1.0 + self.scaled * (self.largest - log).exp() };
            self.largest = log;
        } else if log > self.largest - 50.0 || log.is_nan() {
            self.scaled += (log - self.largest).exp();
        }
    }

    /// Adds `exp(log)`, and returns its share of the sum so far.
    #[inline]
    pub fn add_share(&mut self, log: f64) -> f64 {
        let before = self.scaled;
        self.add(log);
        (if log == self.largest { 1.0 } else { self.scaled - before }) / self.scaled
    }

    #[inline]
    pub fn log(&self) -> f64 {
        if self.scaled == 1.0 { self.largest } else { self.largest + self.scaled.ln() }
    }
}
