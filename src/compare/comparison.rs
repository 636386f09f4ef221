//! Several strategies on one scene with one budget.

use std::ops::ControlFlow;

use super::check::screen;
use super::cost::Cost;
use super::equal_error::samples_for;
use super::flip::flip;
use super::inset::{self, Inset};
use super::plan::repeats_for;
use super::run::Run;
use super::trial::{Tally, rate};
use super::{CompareError, Crop, Origin, Plan, Range, Trial, Watch, bias};
use crate::mc::hash;
use crate::render::{Budget, Picture};
use crate::scene::Scene;

/// Unless their number is given, repeats go on until every error and time is known to this factor, or have doubled.
const STEADY: f64 = 1.3;

/// The paths of a pixel from which its shares are found.
const SHARE_PATHS: usize = 64;

/// The renders and figures of a [`Plan`]. [`crate::report::Sheet`] draws them.
///
/// ```
/// use reweight::compare::{Comparison, Plan, Reference};
/// use reweight::scene::{Overrides, Scene, load};
/// let small = Overrides { size: Some([48, 32]), ..Overrides::default() };
/// let scene = Scene::new(&load("glossy-floor".as_ref(), &small)?)?;
/// let reference = Some(Reference::Rendered { budget: None, cache: None });
/// let comparison = Comparison::run(&scene, &Plan { reference, repeats: Some(2), ..Plan::default() })?;
/// assert!(comparison.trials[3].trimmed_rel_mse < comparison.trials[0].trimmed_rel_mse / 30.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The scene's name.
    pub scene: String,
    /// The key and its value, if this is a step of a sweep.
    pub step: Option<(String, String)>,
    /// The stops by which its pictures are brightened for display.
    pub exposure: f32,
    /// What each render could spend.
    pub budget: Budget,
    /// The independent renders of each strategy.
    pub repeats: usize,
    /// The seed of the first of them: the plan's, unless the reference was given.
    pub seed: u64,
    /// One for each strategy, then one for each image.
    pub trials: Vec<Trial>,
    /// What errors were measured against.
    pub reference: Picture,
    /// Where that came from.
    pub origin: Origin,
    /// The places to look at closely.
    pub insets: Vec<Inset>,
}

impl Comparison {
    /// Renders the scene several times under each strategy, and measures the results.
    pub fn run(scene: &Scene, plan: &Plan) -> Result<Self, CompareError> {
        Self::run_watched(scene, plan, &mut |_, _| ControlFlow::Continue(()))
    }

    /// As [`Comparison::run`], telling `watch` after each pass what is being rendered.
    pub fn run_watched(scene: &Scene, plan: &Plan, watch: Watch) -> Result<Self, CompareError> {
        plan.check(scene)?;
        let failures: Vec<_> =
            plan.strategies.iter().map(|strategy| screen(strategy, scene.materials(), plan.seed)).collect();
        let source = plan.reference.clone().unwrap_or_default();
        let seed = source.independent_seed(plan.seed);
        let (reference, origin) = source.obtain(scene, plan.budget, watch)?;
        let budget = |strategy| match plan.budget {
            Budget::Error(error) => samples_for(error, strategy, (scene, plan, &reference), watch).map(Budget::Samples),
            other => Ok(other),
        };
        let budgets: Vec<Budget> = plan.strategies.iter().map(budget).collect::<Result<_, _>>()?;
        let fitting = budgets.iter().map(|&budget| repeats_for(budget, reference.pixels.len())).min();
        let fewest = plan.repeats.or(fitting).unwrap_or(1);
        let most = plan.repeats.unwrap_or(2 * fewest);

        // Strategies take turns, so that a machine which slows down slows them all.
        let mut run = |column: usize, repeat: usize| {
            let strategy = &plan.strategies[column];
            let name = format!("{}, render {} of {}", strategy.name(), repeat + 1, fewest.max(repeat + 1));
            let seed = if repeat == 0 { seed } else { hash(seed, repeat as u64) };
            Run::new(plan.renderer(scene, strategy, budgets[column], seed), &reference, repeat == 0, (&name, watch))
        };
        let mut firsts: Vec<Run> = (0..budgets.len()).map(|column| run(column, 0)).collect::<Result<_, _>>()?;
        firsts.extend(plan.images.iter().map(|(_, picture)| Run::given(picture.clone())));
        let pictures: Vec<&Picture> = firsts.iter().map(|run| &run.picture).collect();
        let insets = inset::place(scene, &plan.crops, &pictures, &reference);
        let crops: Vec<Crop> = insets.iter().map(|inset| inset.crop).collect();
        let flip_maps = flip(&pictures, &reference, Range::High);

        let strategies = plan.strategies.iter().map(|strategy| strategy.name().to_owned());
        let names = strategies.chain(plan.images.iter().map(|(label, _)| label.clone()));
        let tally = |(name, first): (String, Run)| {
            let measured = first.measure(&reference, &crops);
            Tally::new(&name, first, measured)
        };
        let mut tallies: Vec<Tally> = names.zip(firsts).map(tally).collect();
        let mut repeats = 1;
        for round in 1..most {
            let rough =
                |of: fn(&Tally) -> Cost| tallies.iter().map(of).any(|cost| cost.ci95()[1] > STEADY * cost.value());
            // A render that only the clock asked for is only timed, so that a seed always gives the same errors.
            let counts = round < fewest || rough(Tally::error);
            if !counts && !rough(Tally::time) {
                break;
            }
            repeats += usize::from(counts);
            for (column, tally) in tallies.iter_mut().enumerate().take(budgets.len()) {
                let run = run(column, round)?;
                if counts { tally.add(&run, run.measure(&reference, &crops)) } else { tally.times.push(run.seconds) }
            }
        }

        let finish = |(tally, flip_map): (Tally, _)| {
            let picture = &tally.first.picture;
            let bias = (!is_clipped(picture, &reference)).then(|| bias::test(picture, &reference, plan.tolerance));
            tally.finish(flip_map, bias)
        };
        let mut trials: Vec<Trial> = tallies.into_iter().zip(flip_maps).map(finish).collect();
        for (((trial, failure), strategy), &budget) in
            trials.iter_mut().zip(failures).zip(&plan.strategies).zip(&budgets)
        {
            trial.failed_check = failure;
            if plan.shares {
                let mut renderer = plan.renderer(scene, strategy, budget, seed);
                while renderer.progress().training && renderer.step() {}
                trial.shares = renderer.shares(SHARE_PATHS);
            }
        }
        rate(&mut trials);
        let about = scene.description();
        let (scene, exposure, budget) = (about.name.clone(), about.exposure, plan.budget);
        Ok(Self { scene, step: None, exposure, budget, repeats, seed, trials, reference, origin, insets })
    }

    /// The reference's own relative MSE, which has been taken off every error; NaN if it has no variance channels.
    pub fn reference_rel_mse(&self) -> f64 {
        self.reference.rel_mse()
    }
}

/// Whether it is another renderer's image that ends at 1 where the reference does not, as an 8-bit one does.
fn is_clipped(picture: &Picture, reference: &Picture) -> bool {
    let brightest = |picture: &Picture| picture.pixels.iter().flat_map(|pixel| pixel.mean).fold(0.0, f32::max);
    picture.spp().is_nan() && brightest(picture) == 1.0 && brightest(reference) > 1.05
}
