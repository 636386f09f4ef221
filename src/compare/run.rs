//! One render, timed and measured as it converges.

use serde::Serialize;

use super::accuracy::Errors;
use super::metrics::mean;
use super::watch::step;
use super::{CompareError, Crop, Watch};
use crate::render::{Picture, Renderer};

/// Earlier pictures are kept of renders up to this many pixels, and so many of them.
const SNAPSHOT_PIXELS: usize = 1 << 20;
const SNAPSHOTS: usize = 3;

/// The error after some of the work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Milestone {
    /// Paths a pixel so far.
    pub spp: f64,
    /// Seconds so far.
    pub seconds: f64,
    /// As [`Trial::rel_mse`](super::Trial::rel_mse).
    pub rel_mse: f64,
    /// As [`Trial::trimmed_rel_mse`](super::Trial::trimmed_rel_mse).
    pub trimmed_rel_mse: f64,
    /// As [`Trial::variance`](super::Trial::variance).
    pub variance: f64,
}

impl Milestone {
    fn new(picture: &Picture, errors: &Errors, spp: f64, seconds: f64) -> Self {
        let variance = picture.average(|pixel| pixel.variance.iter().sum::<f32>() / 3.0);
        Self { spp, seconds, rel_mse: errors.rel_mse(), trimmed_rel_mse: errors.trimmed_rel_mse(), variance }
    }

    pub(super) fn mean(all: impl Iterator<Item = Self> + Clone) -> Self {
        let of = |figure: fn(Self) -> f64| mean(all.clone().map(figure));
        Self {
            spp: of(|at| at.spp),
            seconds: of(|at| at.seconds),
            rel_mse: of(|at| at.rel_mse),
            trimmed_rel_mse: of(|at| at.trimmed_rel_mse),
            variance: of(|at| at.variance),
        }
    }
}

/// A finished render, and its way there.
pub(super) struct Run {
    pub picture: Picture,
    pub spp: f64,
    pub seconds: f64,
    /// At every doubling of the samples, short of the end.
    pub milestones: Vec<Milestone>,
    /// The picture at every second milestone, if that was asked for.
    pub snapshots: Vec<(Milestone, Picture)>,
}

/// The figures of one [`Run`].
pub(super) struct Repeat {
    pub milestones: Vec<Milestone>,
    pub end: Milestone,
    pub ess_fraction: f64,
    pub insets: Vec<f64>,
    /// What was taken off the trimmed error for the reference's noise.
    pub reference_noise: f64,
    /// What the render's own variance predicts for the trimmed error.
    pub predicted: f64,
}

impl Run {
    /// Spends the renderer's budget. Measuring does not count as its time.
    pub fn new(
        mut renderer: Renderer,
        reference: &Picture,
        with_snapshots: bool,
        (name, watch): (&str, Watch),
    ) -> Result<Self, CompareError> {
        let (mut milestones, mut snapshots): (Vec<Milestone>, _) = (Vec::new(), Vec::new());
        while step(&mut renderer, name, watch)? {
            let progress = renderer.progress();
            let finished = progress.remaining.is_some_and(|left| left.is_zero());
            if !finished && progress.spp >= milestones.last().map_or(1.0, |last| 2.0 * last.spp) {
                let picture = renderer.picture();
                let errors = Errors::new(&picture, reference);
                let milestone = Milestone::new(&picture, &errors, progress.spp, progress.elapsed.as_secs_f64());
                if with_snapshots && milestones.len() % 2 == 0 && picture.pixels.len() <= SNAPSHOT_PIXELS {
                    snapshots.push((milestone, picture));
                    snapshots.drain(..snapshots.len().saturating_sub(SNAPSHOTS));
                }
                milestones.push(milestone);
            }
        }
        let progress = renderer.progress();
        milestones.retain(|at| at.spp < progress.spp);
        snapshots.retain(|(at, _)| at.spp < progress.spp);
        let (spp, seconds) = (progress.spp, progress.elapsed.as_secs_f64());
        Ok(Self { picture: renderer.picture(), spp, seconds, milestones, snapshots })
    }

    /// A picture that was rendered elsewhere, in a time that is not known.
    pub fn given(picture: Picture) -> Self {
        Self { spp: picture.spp(), picture, seconds: f64::NAN, milestones: Vec::new(), snapshots: Vec::new() }
    }

    pub fn measure(&self, reference: &Picture, crops: &[Crop]) -> Repeat {
        let errors = Errors::new(&self.picture, reference);
        Repeat {
            milestones: self.milestones.clone(),
            end: Milestone::new(&self.picture, &errors, self.spp, self.seconds),
            ess_fraction: self.picture.ess_fraction(),
            insets: crops.iter().map(|&crop| errors.within(crop)).collect(),
            reference_noise: errors.reference_noise(),
            predicted: errors.predicted(),
        }
    }
}
