//! What tuning leaves to the methods, and what it tells the user.

use super::exhibits;
use super::ladder::moves_needed;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::quantiles::Quantiles;
use crate::estimators::tuning::{Fitted, Pilot, Refined, Tuning};
use crate::estimators::{Findings, Function, Listing, Variables};
use crate::mc::Moments;

/// Runs that are fewer say little of their own spread, however good each one is.
pub(super) const USUAL_RUNS: u64 = 300;

pub(super) struct Tuned {
    /// A model's variables, centred where that suits its likelihood.
    prior: Option<Variables>,
    pub density: Function,
    pub refined: Refined,
    /// The pilot run from N(0, I), if the ladder starts there and not at the fit.
    pub standard: Option<Pilot>,
    /// The evaluations that tuning took, and those that each method has.
    pub spent: u64,
    pub left: u64,
}

/// Those of a method without a cap.
pub(super) fn usual_evaluations(target: Target<'_>) -> u64 {
    target.affordable(0.25).clamp(5000, 100_000 * target.dimension.min(5) as u64)
}

impl Tuned {
    /// `model` is a prior and its log likelihood, if the target is their product. Where `rungs` are given, the ladder starts
    /// at N(0, I) if it can.
    pub fn new(
        target: Target<'_>,
        model: Option<(&Variables, &Function)>,
        (cap, rungs): (Option<u64>, bool),
        seed: u64,
    ) -> Result<Self, TargetError> {
        let (mut prior, mut density) = (None, target.function.clone());
        if let Some((given, log_likelihood)) = model {
            let centred = given.centred_for(log_likelihood, target, cap, seed)?;
            (density, prior) = (centred.joint_density(log_likelihood)?, Some(centred));
        }
        let (target, origin) = (target.of(&density), Fitted::standard(target.dimension));
        let Tuning { near: standard, refined } = Tuning::new(&origin, target, cap, seed)?;
        let usual = usual_evaluations(target).min(refined.affordable(target, 0.3).max(5000));
        let spent = target.spent();
        let left = cap.map_or(usual, |cap| cap.saturating_sub(spent));
        let serves = standard.arrived
            && (standard.log_z - refined.last.log_z).abs() < 0.5
            && moves_needed(&standard.stages) < 2.0 * (left / USUAL_RUNS) as f64;
        let standard = (serves || (rungs && !standard.stages.is_empty())).then_some(standard);
        Ok(Self { prior, density, refined, standard, spent, left })
    }

    /// The run that lays the ladder.
    pub fn pilot(&self) -> &Pilot {
        self.standard.as_ref().unwrap_or(&self.refined.last)
    }

    pub fn describe(&self, findings: &mut Findings) {
        let draws = self.draws();
        match self.prior {
            Some(_) => drop(findings.exhibits.splice(..0, exhibits::marginals(&draws))),
            None => findings.exhibits.insert(0, exhibits::densities(self.pilot(), &self.refined.fitted)),
        }
        (findings.details, findings.draws) = (Some(summary(&draws)), Some(draws));
        findings.notes.push(format!(
            "Tuning took {} of the evaluations, and fitted a mixture of {} to the target. \
             No verdict can speak for a mode that it never saw.",
            self.spent,
            self.refined.fitted.components.len()
        ));
        if self.standard.is_none() && findings.results.iter().any(|result| !["is", "bridge"].contains(&result.method)) {
            let usual = if self.prior.is_some() { "the prior" } else { "N(0, I)" };
            let note = format!("The ladder starts at that mixture, since one from {usual} misses mass or is too long.");
            findings.notes.push(note);
        }
    }

    /// Those with which tuning ended, in the user's variables.
    fn draws(&self) -> Listing {
        let (x, dimension) = (&self.refined.last.particles.x, self.density.dimension());
        let (header, values) = match &self.prior {
            Some(prior) => (prior.names().to_vec(), prior.values(x)),
            None => ((1..=dimension).map(|axis| format!("x{axis}")).collect(), x.clone()),
        };
        Listing {
            name: "draws",
            header,
            labels: Vec::new(),
            rows: values.chunks(dimension).map(<[f64]>::to_vec).collect(),
        }
    }
}

fn summary(draws: &Listing) -> Listing {
    let describe = |axis: usize| {
        let values = draws.rows.iter().map(|row| row[axis]);
        let moments: Moments = values.clone().collect();
        let [low, median, high] = Quantiles::of(values).at([0.025, 0.5, 0.975]);
        vec![moments.mean[0], moments.variance()[0].sqrt(), low, median, high]
    };
    Listing {
        name: "posterior",
        header: ["parameter", "mean", "sd", "q2.5", "median", "q97.5"].map(String::from).into(),
        labels: draws.header.clone(),
        rows: (0..draws.header.len()).map(describe).collect(),
    }
}
