//! One strategy's render, timed and measured as it converges.

use std::fmt;

use serde::Serialize;

use super::Bias;
use super::metrics::{mean, rel_mse};
use crate::io::number::significant;
use crate::mc::Moments;
use crate::render::{Picture, Renderer};

/// What one strategy achieved.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The strategy's name.
    pub strategy: String,
    /// Paths a pixel.
    pub spp: f64,
    /// The time spent rendering.
    pub seconds: f64,
    /// The mean of (x - reference)² / (reference² + 0.01), or with no reference of variance / (x² + 0.01).
    pub rel_mse: f64,
    /// The mean variance of a pixel's estimate.
    pub variance: f64,
    /// The mean of ESS / n.
    pub ess_fraction: f64,
    /// 1 / (`rel_mse` × `seconds`), over that of the first strategy.
    pub efficiency: f64,
    /// A 95% interval for that, from the scatter of the pixels' errors and of the passes' times. Where either
    /// strategy's error is understated, it also spans the ratio that the larger figure gives.
    pub efficiency_ci95: [f64; 2],
    /// The mean HDR-FLIP error, if there is a reference.
    pub flip: Option<f64>,
    /// The bias test, if there is a reference.
    pub bias: Option<Bias>,
    /// With no reference, set where the render is much further from the steadiest one than `rel_mse` admits.
    pub understated: Option<Understated>,
    /// The error on the way, at every doubling of the samples and at the end.
    pub convergence: Vec<Milestone>,
    /// The render.
    #[serde(skip)]
    pub picture: Picture,
    /// The FLIP error of each pixel; empty with no reference.
    #[serde(skip)]
    pub flip_map: Vec<f32>,
    /// The variance of ln(`rel_mse` × `seconds`).
    #[serde(skip)]
    log_cost_variance: f64,
}

/// A render's own variance knows nothing of the light that its paths have missed; another render shows it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Understated {
    /// The strategy with the highest ESS / n.
    pub against: String,
    /// The relative MSE, with that strategy's render as the reference.
    pub rel_mse: f64,
    /// Its standard error.
    pub std_error: f64,
}

impl fmt::Display for Understated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "understated: rel. MSE {} against {}", significant(self.rel_mse, 2), self.against)
    }
}

/// The error after some of the work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Milestone {
    /// Paths a pixel so far.
    pub spp: f64,
    /// Seconds so far.
    pub seconds: f64,
    /// As [`Trial::rel_mse`].
    pub rel_mse: f64,
    /// As [`Trial::variance`].
    pub variance: f64,
}

fn mean_variance(picture: &Picture) -> f64 {
    mean(picture.pixels.iter().flat_map(|pixel| pixel.variance).map(f64::from))
}

impl Trial {
    /// Spends the renderer's budget, calling `watch` after each pass.
    pub(super) fn run(
        name: &str,
        mut renderer: Renderer,
        reference: Option<&Picture>,
        watch: &mut dyn FnMut(&Renderer),
    ) -> Self {
        let mut convergence: Vec<Milestone> = Vec::new();
        let (mut seconds, mut spp, mut passes) = (0.0, 0.0, Vec::new());
        while renderer.step() {
            let progress = renderer.progress();
            let now = progress.elapsed.as_secs_f64();
            passes.extend((progress.spp > spp).then_some([now - seconds, progress.spp - spp]));
            (seconds, spp) = (now, progress.spp);
            watch(&renderer);
            // Without a reference, one sample says nothing of its own error.
            if spp >= convergence.last().map_or(if reference.is_some() { 1.0 } else { 2.0 }, |last| 2.0 * last.spp) {
                let picture = renderer.picture();
                convergence.push(Milestone {
                    spp,
                    seconds,
                    rel_mse: rel_mse(&picture, reference).0,
                    variance: mean_variance(&picture),
                });
            }
        }
        let picture = renderer.picture();
        let (rel_mse, std_error) = rel_mse(&picture, reference);
        convergence.retain(|milestone| milestone.spp < spp);
        let variance = mean_variance(&picture);
        convergence.push(Milestone { spp, seconds, rel_mse, variance });
        let surprises: Moments = passes.iter().map(|[time, samples]| time / seconds - samples / spp).collect();
        Self {
            strategy: name.into(),
            spp,
            seconds,
            rel_mse,
            variance,
            ess_fraction: picture.ess_fraction(),
            efficiency: 1.0,
            efficiency_ci95: [1.0; 2],
            flip: None,
            bias: None,
            understated: None,
            convergence,
            picture,
            flip_map: Vec::new(),
            log_cost_variance: (std_error / rel_mse).powi(2) + surprises.m2[0],
        }
    }

    /// Its error against `steadiest`, if the variance of the two explains under a third of that.
    pub(super) fn understatement(&self, steadiest: &Self) -> Option<Understated> {
        let (rel_mse, std_error) = rel_mse(&self.picture, Some(&steadiest.picture));
        // The floor is for renders that are exact but for rounding.
        let explained = (self.rel_mse + steadiest.rel_mse).max(1e-9);
        (rel_mse > 3.0 * explained).then(|| Understated { against: steadiest.strategy.clone(), rel_mse, std_error })
    }

    fn stated_cost(&self) -> Cost {
        Cost { value: self.rel_mse * self.seconds, log_variance: self.log_cost_variance }
    }

    /// The cost as another render shows it, where the error is understated.
    fn shown_cost(&self) -> Cost {
        let Some(Understated { rel_mse, std_error, .. }) = self.understated else { return self.stated_cost() };
        Cost { value: rel_mse * self.seconds, log_variance: self.log_cost_variance + (std_error / rel_mse).powi(2) }
    }

    /// States the efficiency as a multiple of that of `first`.
    pub(super) fn rate_against(&mut self, first: &Self) {
        let (efficiency, stated) = first.stated_cost().over(self.stated_cost());
        let (_, shown) = first.shown_cost().over(self.shown_cost());
        self.efficiency = efficiency;
        self.efficiency_ci95 = [stated[0].min(shown[0]), stated[1].max(shown[1])];
    }
}

/// Relative MSE × seconds, and the variance of its log.
struct Cost {
    value: f64,
    log_variance: f64,
}

impl Cost {
    /// The ratio, and its 95% interval.
    fn over(self, other: Self) -> (f64, [f64; 2]) {
        let ratio = self.value / other.value;
        let reach = (1.96 * (self.log_variance + other.log_variance).sqrt()).exp();
        (ratio, [ratio / reach, ratio * reach])
    }
}
