//! One column of a comparison: the figures of a strategy over its repeats.

use serde::Serialize;

use super::accuracy::{NOISE_DOUBT, ROUNDING};
use super::cost::Cost;
use super::metrics::{mean, relative_squared_error};
use super::run::{Repeat, Run};
use super::{Bias, Milestone};
use crate::render::Picture;

/// What one strategy achieved. Figures are means over its repeats; the picture, FLIP and bias are of the first.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The strategy's name, or the label of an image.
    pub strategy: String,
    /// Paths a pixel.
    pub spp: f64,
    /// The time of one render; NaN for an image.
    pub seconds: f64,
    /// The mean of (x - reference)² / (reference² + 0.01), less what the reference's noise adds.
    pub rel_mse: f64,
    /// The same without each render's worst pixel in a thousand, which is steady where fireflies decide `rel_mse`.
    pub trimmed_rel_mse: f64,
    /// A 95% interval for that; NaN from one render.
    pub trimmed_rel_mse_ci95: [f64; 2],
    /// The mean variance of a pixel's estimate.
    pub variance: f64,
    /// The mean of ESS / n.
    pub ess_fraction: f64,
    /// 1 / (`trimmed_rel_mse` × `seconds`), over that of the first strategy that is not exact.
    pub efficiency: f64,
    /// A 95% interval for that; NaN from one render.
    pub efficiency_ci95: [f64; 2],
    /// Whether it has no variance, and no error that the reference can show. Its efficiency is then infinite.
    pub exact: bool,
    /// The strategies whose efficiency cannot be told from its own.
    pub ties: Vec<String>,
    /// The trimmed relative MSE within each inset.
    pub insets: Vec<f64>,
    /// The mean HDR-FLIP error.
    pub flip: f64,
    /// The bias test. An image that is clipped to 1 has none.
    pub bias: Option<Bias>,
    /// What is wrong with a sampler of the user's that it draws by, if that fails its check.
    pub failed_check: Option<String>,
    /// The error on the way, at every doubling of the samples and at the end.
    pub convergence: Vec<Milestone>,
    /// The render.
    #[serde(skip)]
    pub picture: Picture,
    /// The FLIP error of each pixel.
    #[serde(skip)]
    pub flip_map: Vec<f32>,
    /// The luminance that scattered rays and light samples find in each pixel, if the plan asks for it.
    #[serde(skip)]
    pub shares: Vec<[f32; 2]>,
    /// The render at a few smaller counts of samples, unless it is very large.
    #[serde(skip)]
    pub snapshots: Vec<(Milestone, Picture)>,
    /// What was taken off the trimmed error for the reference's noise.
    #[serde(skip)]
    pub(super) reference_noise: f64,
    /// What its own variance predicts for the trimmed error.
    #[serde(skip)]
    pub(super) predicted: f64,
    /// Trimmed error × seconds, where that is a positive number.
    #[serde(skip)]
    pub(super) cost: Option<Cost>,
}

/// A [`Trial`] while its repeats come in.
pub(super) struct Tally {
    pub name: String,
    pub first: Run,
    pub repeats: Vec<Repeat>,
    /// The time of each repeat, and of renders that were only timed.
    pub times: Vec<f64>,
    /// How far apart its first two renders are, or with only one what its variance predicts.
    scatter: f64,
}

impl Tally {
    pub fn new(name: &str, first: Run, measured: Repeat) -> Self {
        let scatter = if first.seconds.is_nan() { f64::NAN } else { first.picture.rel_mse() };
        Self { name: name.into(), times: vec![first.seconds], first, repeats: vec![measured], scatter }
    }

    pub fn add(&mut self, run: &Run, measured: Repeat) {
        if self.repeats.len() == 1 {
            let pairs = run.picture.pixels.iter().zip(&self.first.picture.pixels);
            self.scatter = mean(pairs.map(|(a, b)| relative_squared_error(a, b)));
        }
        self.repeats.push(measured);
        self.times.push(run.seconds);
    }

    pub fn error(&self) -> Cost {
        Cost::of_mean(self.repeats.iter().map(|repeat| repeat.end.trimmed_rel_mse))
    }

    pub fn time(&self) -> Cost {
        Cost::of_mean(self.times.iter().copied())
    }

    /// The trial, not yet rated against the others.
    pub fn finish(self, flip_map: Vec<f32>, bias: Option<Bias>) -> Trial {
        let repeats = &self.repeats;
        let average = |of: &dyn Fn(&Repeat) -> f64| mean(repeats.iter().map(of));
        let shared = repeats.iter().map(|repeat| repeat.milestones.len()).min().unwrap_or(0);
        let milestone = |index| Milestone::mean(repeats.iter().map(move |repeat| repeat.milestones[index]));
        let mut convergence: Vec<Milestone> = (0..shared).map(milestone).collect();
        convergence.push(Milestone::mean(repeats.iter().map(|repeat| repeat.end)));
        let pace = mean(self.times.iter().copied()) / convergence[shared].seconds;
        convergence.iter_mut().for_each(|at| at.seconds *= pace);
        let mut insets: Vec<f64> =
            (0..repeats[0].insets.len()).map(|inset| average(&|repeat| repeat.insets[inset])).collect();

        // Renders that all missed the light agree too, but the reference tells.
        let reference_noise = average(&|repeat| repeat.reference_noise);
        let exact = self.scatter < ROUNDING && convergence[shared].trimmed_rel_mse <= reference_noise + ROUNDING;
        if exact {
            convergence.iter_mut().for_each(|at| (at.rel_mse, at.trimmed_rel_mse) = (0.0, 0.0));
            insets.fill(0.0);
        }
        let Milestone { spp, seconds, rel_mse, trimmed_rel_mse, variance } = convergence[shared];
        let error = self.error().doubted((NOISE_DOUBT * reference_noise / trimmed_rel_mse).min(1.0));
        let cost = (trimmed_rel_mse * seconds > 0.0).then(|| error.times(self.time()));
        Trial {
            strategy: self.name,
            spp,
            seconds,
            rel_mse,
            trimmed_rel_mse,
            trimmed_rel_mse_ci95: if exact { [0.0; 2] } else { error.ci95() },
            variance,
            ess_fraction: average(&|repeat| repeat.ess_fraction),
            efficiency: if exact { f64::INFINITY } else { f64::NAN },
            efficiency_ci95: [f64::NAN; 2],
            exact,
            ties: Vec::new(),
            insets,
            flip: mean(flip_map.iter().map(|&error| f64::from(error))),
            bias,
            failed_check: None,
            shares: Vec::new(),
            convergence,
            picture: self.first.picture,
            flip_map,
            snapshots: self.first.snapshots,
            reference_noise,
            predicted: average(&|repeat| repeat.predicted),
            cost,
        }
    }
}

impl Trial {
    /// Whether the bias test found it wrong, or its sampler failed its check.
    pub fn is_biased(&self) -> bool {
        self.failed_check.is_some() || self.bias.as_ref().is_some_and(|bias| bias.found.is_some())
    }

    /// Its efficiency as a multiple of another's, and the 95% interval of that. Exact columns and images have none.
    pub fn against(&self, other: &Self) -> Option<(f64, [f64; 2])> {
        let ratio = other.cost?.over(self.cost?);
        Some((ratio.value(), ratio.ci95()))
    }
}

/// Gives each trial its efficiency and its ties.
pub(super) fn rate(trials: &mut [Trial]) {
    let baseline = trials.iter().position(|trial| trial.cost.is_some());
    for index in 0..trials.len() {
        let trial = &trials[index];
        let tied = |other: &Trial| match trial.against(other) {
            Some((_, [low, high])) => (low..=high).contains(&1.0),
            None => trial.exact && other.exact,
        };
        let others = trials.iter().enumerate().filter(|&(place, other)| place != index && tied(other));
        let ties = others.map(|(_, other)| other.strategy.clone()).collect();
        if let Some((efficiency, interval)) = baseline.and_then(|baseline| trial.against(&trials[baseline])) {
            trials[index].efficiency = efficiency;
            trials[index].efficiency_ci95 = if baseline == Some(index) { [1.0; 2] } else { interval };
        }
        trials[index].ties = ties;
    }
}
