//! The three ways up a ladder of tempered densities: AIS, SMC and linked importance sampling.

use rand::RngExt;

use crate::estimators::function::TargetError;
use crate::estimators::tuning::{Kernel, Path, Stage, resample};
use crate::mc::{LogSum, Stream, Weighted, kish_ess, log_add_exp, map_in_order, stream};

/// SMC resamples when ESS / n falls below this.
const RESAMPLE_BELOW: f64 = 0.7;

/// One density of the ladder above the start, and the move that leaves it invariant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rung<'a> {
    pub beta: f64,
    /// How far β rises from the rung below.
    rise: f64,
    kernel: &'a Kernel,
}

#[derive(Clone, Debug)]
pub(super) struct Ladder<'a> {
    path: Path<'a>,
    pub rungs: Vec<Rung<'a>>,
    /// The Markov moves on each rung.
    moves: u64,
}

/// About how many single moves, each on a rung of its own, bring the variance of the log weights down to 1/2.
pub(super) fn moves_needed(stages: &[Stage]) -> f64 {
    2.0 * stages.iter().map(|stage| stage.length * (2.0 / stage.mixing - 1.0).sqrt()).sum::<f64>().powi(2)
}

impl<'a> Ladder<'a> {
    /// Spaces `count` rungs so that each step is equally hard. There must be a stage.
    pub fn new(path: Path<'a>, stages: &'a [Stage], count: u64, moves: u64) -> Self {
        let total: f64 = stages.iter().map(|stage| stage.length).sum();
        let (mut index, mut behind, mut below) = (0, 0.0, 0.0);
        let rung = |number: u64| {
            let along = total * number as f64 / count as f64;
            while index + 1 < stages.len() && along > behind + stages[index].length {
                behind += stages[index].length;
                index += 1;
            }
            let (share, lower) = (((along - behind) / stages[index].length).min(1.0), index.checked_sub(1));
            let from = lower.map_or(0.0, |lower| stages[lower].beta);
            let beta = if number == count { 1.0 } else { from + share * (stages[index].beta - from) };
            let nearest = lower.filter(|_| share < 0.5).unwrap_or(index);
            // A rise of exactly 0 times a log weight of -inf would be NaN.
            let rise = (beta - std::mem::replace(&mut below, beta)).max(f64::MIN_POSITIVE);
            Rung { beta, rise, kernel: &stages[nearest].kernel }
        };
        Self { path, rungs: (1..=count).map(rung).collect(), moves }
    }

    /// Annealed importance sampling (Neal 2001): each run's weight is unbiased for Z.
    pub fn ais(&self, runs: u64, seed: u64) -> Result<Weighted, TargetError> {
        Weighted::sample(runs, seed, 1, |stream, log_weights, _| self.climb(log_weights, 1, stream))
    }

    /// Sequential Monte Carlo in independent islands, whose spread gives the error that one population cannot.
    ///
    /// Returns the islands' estimates of Z, the effective sample size of all the particles, and their number,
    /// which is that of whole islands.
    pub fn smc(&self, particles: u64, seed: u64) -> Result<(Weighted, f64, u64), TargetError> {
        let size = (particles / 128).clamp(4, 256);
        // Islands climb side by side, so that the target sees large batches.
        let (islands, abreast) = (particles / size, 256 / size);
        let sums = map_in_order(islands.div_ceil(abreast), |job| {
            let mut log_weights = vec![0.0; (abreast.min(islands - job * abreast) * size) as usize];
            self.climb(&mut log_weights, size as usize, &mut stream(seed, &[2, job]))?;
            let sums = |island: &[f64]| {
                let [sum, squares] = [1.0, 2.0].map(|power| LogSum::of(island.iter().map(|log| power * log)));
                [sum - (size as f64).ln(), sum, squares]
            };
            Ok::<_, TargetError>(log_weights.chunks(size as usize).map(sums).collect::<Vec<_>>())
        })?
        .concat();
        let column = |i: usize| sums.iter().map(move |island| island[i]);
        let ess = (2.0 * LogSum::of(column(1)) - LogSum::of(column(2))).exp();
        Ok((Weighted::of(&column(0).collect::<Vec<_>>(), None), ess, islands * size))
    }

    /// Takes a population up the ladder, in islands of this `size` that are resampled when their weights grow uneven.
    fn climb(&self, log_weights: &mut [f64], size: usize, stream: &mut Stream) -> Result<(), TargetError> {
        let count = log_weights.len();
        let mut particles = self.path.draw(count, stream)?;
        for (index, rung) in self.rungs.iter().enumerate() {
            log_weights.iter_mut().zip(particles.gaps()).for_each(|(log, gap)| *log += rung.rise * gap);
            if index + 1 == self.rungs.len() {
                break;
            }
            if size > 1 {
                let mut kept: Vec<usize> = (0..count).collect();
                for (kept, island) in kept.chunks_mut(size).zip(log_weights.chunks_mut(size)) {
                    let log_sum = LogSum::of(island.iter().copied());
                    let squares = island.iter().map(|log| (2.0 * (log - log_sum)).exp()).sum();
                    if log_sum.is_finite() && kish_ess(1.0, squares) < RESAMPLE_BELOW * size as f64 {
                        let first = kept[0];
                        kept.iter_mut().zip(resample(island, size, stream)).for_each(|(kept, i)| *kept = first + i);
                        island.fill(log_sum - (size as f64).ln());
                    }
                }
                particles = particles.select(kept);
            }
            for _ in 0..self.moves {
                rung.kernel.advance(&self.path, rung.beta, &mut particles, stream)?;
            }
        }
        Ok(())
    }

    /// Linked importance sampling (Neal 2005): a geometric bridge between short chains on neighbouring rungs.
    ///
    /// Each chain passes through one state of the chain below, which makes the product of the bridges unbiased.
    pub fn linked(&self, runs: u64, seed: u64) -> Result<Weighted, TargetError> {
        Weighted::sample(runs, seed, 3, |stream, log_weights, _| {
            let count = log_weights.len();
            let mut link = self.path.draw(count, stream)?;
            for level in 0..=self.rungs.len() {
                let rung = level.checked_sub(1).map(|index| self.rungs[index]);
                let next = self.rungs.get(level);
                // The move is reversible, so the part of a chain before its link is another chain from the link.
                let turns: Vec<u64> = (0..count).map(|_| stream.random_range(0..=self.moves)).collect();
                let (mut state, mut chosen) = (link.clone(), link.clone());
                let mut sums = vec![[f64::NEG_INFINITY; 2]; count];
                for step in 0..=self.moves {
                    for (i, [down, up]) in sums.iter_mut().enumerate() {
                        *down = rung.map_or(0.0, |rung| log_add_exp(*down, -0.5 * rung.rise * state.gap(i)));
                        let toward_next = next.map_or(f64::NEG_INFINITY, |next| 0.5 * next.rise * state.gap(i));
                        *up = log_add_exp(*up, toward_next);
                        if stream.random::<f64>() < (toward_next - *up).exp() {
                            chosen.take(i, &state);
                        }
                        if turns[i] == step {
                            state.take(i, &link);
                        }
                    }
                    match rung {
                        _ if step == self.moves => {}
                        Some(rung) => drop(rung.kernel.advance(&self.path, rung.beta, &mut state, stream)?),
                        None => state = self.path.draw(count, stream)?,
                    }
                }
                // All chains are equally long, so sums serve as means. A run that left the support stays at zero.
                for (log, [down, up]) in log_weights.iter_mut().zip(sums) {
                    *log += if next.is_some() { up } else { 0.0 } - down;
                }
                link = chosen;
            }
            Ok(())
        })
    }
}
