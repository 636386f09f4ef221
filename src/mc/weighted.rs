//! Weighted samples, summarized as they stream past.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::OnceLock;

use super::batch::{for_each_above, sum, widest};
use super::largest::{Entry, Largest, tail_length};
use super::pareto::ParetoFit;
use super::sums::{BATCH, Sums};
use super::{Cause, Estimate, LogDensity, Proposal, Quantity, Stream, Tail, fold_in_order, kish_ess, stream, weight};

/// About how many samples are kept to show the body of the distribution.
const SKETCH: u64 = 4096;
/// The first chunks are short, so that the running estimate is known from early on.
const SHORT_CHUNKS: u64 = 40;
const CHUNK: u64 = 16_384;

/// A function of a weight and its f.
type Term<'a> = dyn Fn(f64, f64) -> f64 + 'a;

/// The samples of chunk `index`: lengths double every four chunks, from 16 up to `CHUNK`.
fn chunk(index: u64) -> Range<u64> {
    let start = |index: u64| {
        let short = index.min(SHORT_CHUNKS);
        ((4 + short % 4) << (short / 4)) * 16 - 64 + (index - short) * CHUNK
    };
    start(index)..start(index + 1)
}

/// A summary of log weights and their values of f, in memory that grows as √n: sums, tails and a sketch.
///
/// It gives the plain, self-normalized and Pareto-smoothed estimates, each judged on what it depends on.
///
/// ```
/// use reweight::mc::{Verdict, Weighted};
/// let weighted = Weighted::of(&[-1.0, 0.0, 1.0, 2.0], Some(&[-1.0, 0.0, 1.0, 2.0]));
/// assert!((weighted.ratio().value - 1.49265).abs() < 1e-5);
/// assert_eq!(weighted.ratio().verdict(), Verdict::Unreliable);
/// ```
#[derive(Clone, Debug)]
pub struct Weighted {
    sums: Sums,
    weights: Largest,
    terms: Largest,
    /// The number of terms that are not zero, and of such weights.
    hits: u64,
    weighted: u64,
    /// The index of the first sample.
    start: u64,
    /// Log |w·f| and log w of every `stride`th sample.
    sketch: Vec<[f64; 2]>,
    stride: u64,
    history: Vec<Sums>,
    weight_fit: OnceLock<Option<(ParetoFit, Vec<Entry>)>>,
    term_tail: OnceLock<Option<Tail>>,
}

impl Weighted {
    /// Summarizes samples that are in memory. `-inf` is a weight of zero; without `f`, f is 1.
    ///
    /// # Panics
    /// If `f` is shorter than `log_weights`.
    pub fn of(log_weights: &[f64], f: Option<&[f64]>) -> Self {
        let Ok(weighted) = Self::gather(log_weights.len() as u64, |_, range, part| {
            for start in range.clone().step_by(BATCH) {
                let rows = start as usize..(start as usize + BATCH).min(range.end as usize);
                part.push(&log_weights[rows.clone()], f.map_or(&[1.0; BATCH][..rows.len()], |f| &f[rows]));
            }
            Ok::<_, Infallible>(())
        });
        weighted
    }

    /// Summarizes `n` samples that `fill(stream, log_weights, f)` makes in batches, in parallel. `f` starts at 1.
    ///
    /// The result depends on `seed` and `address`, and not on the number of threads.
    pub fn sample<E: Send>(
        n: u64,
        seed: u64,
        address: u64,
        fill: impl Fn(&mut Stream, &mut [f64], &mut [f64]) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        Self::gather(n, |index, range, part| {
            let mut stream = stream(seed, &[address, index]);
            for start in range.clone().step_by(BATCH) {
                let length = BATCH.min((range.end - start) as usize);
                let (log_w, f) = (&mut [0.0; BATCH][..length], &mut [1.0; BATCH][..length]);
                fill(&mut stream, log_w, f)?;
                part.push(log_w, f);
            }
            Ok(())
        })
    }

    /// Importance sampling: draws `n` points from `proposal`, and weights `f` of each by target / proposal.
    pub fn draw<P: Proposal<Density = LogDensity, Source = Stream> + Sync>(
        n: u64,
        seed: u64,
        address: u64,
        proposal: &P,
        target: impl Fn(&P::Point) -> LogDensity + Sync,
        f: impl Fn(&P::Point) -> f64 + Sync,
    ) -> Self {
        let Ok(weighted) = Self::sample(n, seed, address, |stream, log_weights, values| {
            for (log_weight, value) in log_weights.iter_mut().zip(values) {
                (*log_weight, *value) = match proposal.sample(stream) {
                    Some(sample) => (weight(target(&sample.x), sample.pdf).0, f(&sample.x)),
                    None => (f64::NEG_INFINITY, 0.0),
                };
            }
            Ok::<_, Infallible>(())
        });
        weighted
    }

    fn gather<E: Send>(n: u64, fill: impl Fn(u64, Range<u64>, &mut Self) -> Result<(), E> + Sync) -> Result<Self, E> {
        let long = n.saturating_sub(chunk(SHORT_CHUNKS).start).div_ceil(CHUNK);
        let chunks = (0..SHORT_CHUNKS).filter(|&index| chunk(index).start < n).count() as u64 + long;
        let work = |all: &Self, index| {
            let range = chunk(index).start..chunk(index).end.min(n);
            let mut part = Self::empty(all.weights.fork(), all.terms.fork(), range.start, all.stride);
            fill(index, range, &mut part).map(|()| part)
        };
        // Until the tails have a floor every sample is kept for them, so the first stages are short.
        let ends = [0, SHORT_CHUNKS, SHORT_CHUNKS + 8, SHORT_CHUNKS + 32, chunks].map(|end| end.min(chunks));
        ends.windows(2).try_fold(Self::empty(Largest::new(n), Largest::new(n), 0, n / SKETCH + 1), |all, stage| {
            fold_in_order(stage[1] - stage[0], all, |all, index| work(all, stage[0] + index), Self::merge)
        })
    }

    fn empty(weights: Largest, terms: Largest, start: u64, stride: u64) -> Self {
        let (sums, sketch, history, weight_fit, term_tail) = Default::default();
        Self { sums, weights, terms, hits: 0, weighted: 0, start, sketch, stride, history, weight_fit, term_tail }
    }

    fn push(&mut self, log_w: &[f64], f: &[f64]) {
        widest!(self.push_inlined(log_w, f));
    }

    #[inline(always)]
    fn push_inlined(&mut self, log_w: &[f64], f: &[f64]) {
        let (first, terms) = (self.start + self.sums.n(), &mut [0.0; BATCH][..log_w.len()]);
        let batch = Sums::of(log_w, f, terms);
        let log_term = |i: usize| log_w[i] + f[i].abs().ln();

        // Most batches of a long run hold little or nothing for the tails, so logs are taken only past this bar.
        let bar = (self.terms.floor - batch.terms.log_scale).exp() * (1.0 - 1e-9);
        if batch.terms.log_scale > self.terms.floor {
            for_each_above(terms, f64::abs, bar, |i| self.terms.offer(log_term(i), f[i], first + i as u64));
        }
        if batch.weights.log_scale > self.weights.floor {
            for_each_above(
                log_w,
                |log| log,
                self.weights.floor,
                |i| self.weights.offer(log_w[i], f[i], first + i as u64),
            );
        }
        let sketched = (first.next_multiple_of(self.stride) - first) as usize..log_w.len();
        self.sketch.extend(sketched.step_by(self.stride as usize).map(|i| [log_term(i), log_w[i]]));
        self.weighted += sum(log_w, f, |log, _| if log > f64::NEG_INFINITY { 1.0 } else { 0.0 }) as u64;
        self.hits += sum(terms, f, |term, _| if term == 0.0 { 0.0 } else { 1.0 }) as u64;
        self.sums.merge(&batch);
    }

    fn merge(&mut self, later: Self) {
        if self.sums.n() > self.history.last().map_or(0, |last| last.n() + last.n() / 32) {
            self.history.push(self.sums);
        }
        self.sums.merge(&later.sums);
        self.weights.merge(later.weights);
        self.terms.merge(later.terms);
        self.hits += later.hits;
        self.weighted += later.weighted;
        self.sketch.extend(later.sketch);
    }

    /// The sums after ever more samples, ending with all of them: the running estimate.
    pub fn history(&self) -> impl Iterator<Item = &Sums> {
        self.history.iter().chain([&self.sums])
    }

    /// Pairs of log |w·f| and the number of samples that it stands for: the body thinned, and then the tail in order.
    pub fn sketch(&self) -> Vec<(f64, f64)> {
        self.sketch_of(Quantity::Terms)
    }

    /// The same, or that of log w.
    pub(crate) fn sketch_of(&self, quantity: Quantity) -> Vec<(f64, f64)> {
        let (largest, hits, side) = match quantity {
            Quantity::Terms => (&self.terms, self.hits, 0),
            Quantity::Weights => (&self.weights, self.weighted, 1),
        };
        let tail = largest.top(usize::MAX);
        let floor = tail.first().map_or(f64::INFINITY, |entry| entry.log);
        let body: Vec<f64> =
            self.sketch.iter().map(|logs| logs[side]).filter(|&log| log.is_finite() && log <= floor).collect();
        let above: Vec<_> = tail.iter().filter(|entry| entry.log > floor || body.is_empty()).collect();
        let each = hits.saturating_sub(above.len() as u64) as f64 / body.len() as f64;
        body.iter().map(|&log| (log, each)).chain(above.iter().map(|entry| (entry.log, 1.0))).collect()
    }

    fn weight_fit(&self) -> Option<&(ParetoFit, Vec<Entry>)> {
        self.weight_fit.get_or_init(|| self.weights.fit(tail_length(self.sums.n()))).as_ref()
    }

    /// The tail of w.
    pub fn weight_tail(&self) -> Option<Tail> {
        self.weight_fit().map(|(fit, _)| fit.tail)
    }

    /// The share of the weights' sum that a Pareto tail through the 20 largest would hold beyond them (Hill 1975), and
    /// the mean of f among those. It is all but 0 for bounded weights, and else a measure of what was not seen.
    pub(crate) fn unseen(&self) -> [f64; 2] {
        let top = self.weights.top(20);
        let (Some(least), Some(most)) = (top.first(), top.last()) else { return [0.0; 2] };
        let k = (top.iter().map(|entry| entry.log - least.log).sum::<f64>() / top.len() as f64).min(0.8);
        let largest = (most.log - self.sums.log_mean_weight().value).exp() / self.sums.n() as f64;
        // One weight that stands alone is a sample of what is missed, whatever the others say.
        let next = top.iter().nth_back(1).map_or(0.0, |next| (next.log - most.log).exp());
        let sum = |of: fn(&Entry) -> f64| top.iter().map(|entry| (entry.log - most.log).exp() * of(entry)).sum::<f64>();
        [largest * (k / (1.0 - k)).max(1.0 - next), sum(|entry| entry.f) / sum(|_| 1.0)]
    }

    /// The tail of |w·f|. Where most terms are zero it is the top fifth of the others.
    pub fn term_tail(&self) -> Option<Tail> {
        let length = tail_length(self.sums.n()).min(self.hits.div_ceil(5) as usize);
        *self.term_tail.get_or_init(|| self.terms.fit(length).map(|(fit, _)| fit.tail))
    }

    /// Plain importance sampling: the mean of w·f, judged on w·f alone.
    pub fn mean(&self) -> Estimate {
        self.judged(self.sums.mean(), &[Quantity::Terms])
    }

    /// Self-normalized importance sampling: Σ w·f / Σ w, judged on both sums.
    pub fn ratio(&self) -> Estimate {
        self.judged(self.sums.ratio(), &[Quantity::Terms, Quantity::Weights])
    }

    /// The log of the mean weight, judged on the weights.
    pub fn log_mean_weight(&self) -> Estimate {
        let pareto_k = self.weight_tail().map(|tail| tail.k);
        Estimate { pareto_k, ..self.judged(self.sums.log_mean_weight(), &[Quantity::Weights]) }
    }

    /// A sum over all the samples, with the tail's part of it exchanged for that of the smoothed tail. It takes the
    /// raw sum and its term, both on the scale of the weights. `None` where there is no fit.
    fn exchange(&self) -> Option<impl Fn(f64, &Term<'_>) -> f64> {
        let (fit, tail) = self.weight_fit()?;
        let on_scale = |log: f64| (log - self.sums.weights.log_scale).exp();
        let swaps: Vec<_> =
            tail.iter().zip(fit.smoothed()).map(|(old, new)| (on_scale(old.log), on_scale(new), old.f)).collect();
        Some(move |total: f64, term: &Term<'_>| {
            let old: f64 = swaps.iter().map(|&(old, _, f)| term(old, f)).sum();
            let body = if (total - old).abs() > 1e-14 * old.abs() { total - old } else { 0.0 };
            body + swaps.iter().map(|&(_, new, f)| term(new, f)).sum::<f64>()
        })
    }

    /// The mean of the Pareto-smoothed weights, where f is 1. It is not judged.
    pub(crate) fn smoothed_mean(&self) -> Estimate {
        let (weights, n) = (&self.sums.weights, self.sums.n());
        let Some(exchanged) = self.exchange() else { return self.sums.mean() };
        let (raw, count) = (weights.moments.mean[0], n as f64);
        let mean = exchanged(raw * count, &|w, _| w) / count;
        let m2 = exchanged(weights.moments.m2[0] + count * (raw - mean).powi(2), &|w, _| (w - mean).powi(2)).max(0.0);
        let ess = kish_ess(mean * count, m2 + count * mean * mean);
        Estimate {
            ess,
            weight_ess: ess,
            ..Estimate::scaled(mean, (m2 / (count * (count - 1.0))).sqrt(), weights.log_scale, n)
        }
    }

    /// As [`Weighted::ratio`] with Pareto-smoothed weights (PSIS).
    pub fn smoothed_ratio(&self) -> Estimate {
        let (raw, n) = (self.sums.ratio(), self.sums.n());
        let Some(exchanged) = self.exchange().filter(|_| raw.std_error.is_finite()) else { return self.ratio() };
        let (weights, terms) = (&self.sums.weights, &self.sums.terms);
        let (count, unit) = (n as f64, (terms.log_scale - weights.log_scale).exp());
        let mass = exchanged(weights.moments.mean[0] * count, &|w, _| w);
        let value = exchanged(terms.moments.mean[0] * count * unit, &|w, f| w * f) / mass;
        let residual = exchanged(self.sums.residual(value), &|w, f| (w * (f - value)).powi(2));
        let smoothed = Estimate {
            ess: kish_ess(
                exchanged(terms.moments.mean[1] * count * unit, &|w, f| (w * f).abs()),
                exchanged(terms.squares() * unit * unit, &|w, f| (w * f).powi(2)),
            ),
            weight_ess: kish_ess(mass, exchanged(weights.squares(), &|w, _| w * w)),
            ..Estimate::new(value, residual.max(0.0).sqrt() / mass, n)
        };
        self.judged(smoothed, &[Quantity::Terms, Quantity::Weights])
    }

    fn judged(&self, mut estimate: Estimate, depends_on: &[Quantity]) -> Estimate {
        estimate.pareto_k = self.term_tail().map(|tail| tail.k);
        estimate.weight_pareto_k = self.weight_tail().map(|tail| tail.k);
        if estimate.reasons.iter().any(|reason| reason.cause == Cause::NoHits) {
            return estimate;
        }
        for &of in depends_on {
            let (ess, tail, share) = match of {
                Quantity::Terms => (estimate.ess, self.term_tail(), self.sums.terms.share_of_variance(&self.terms)),
                Quantity::Weights => {
                    (estimate.weight_ess, self.weight_tail(), self.sums.weights.share_of_variance(&self.weights))
                }
            };
            estimate.check_ess(ess, of);
            // Terms that are equal but for rounding have no tail to speak of. Nor do those whose largest is a mere
            // hundredth of their variance: under any k of 0.5 or more it is several times that.
            let varies = ess < estimate.n as f64 * (1.0 - 1e-10);
            estimate.check_tail(tail.filter(|_| varies && share > 0.01), of);
        }
        estimate
    }
}

#[cfg(test)]
mod tests;
