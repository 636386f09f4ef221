//! Several strategies on one scene with one budget.

use super::crop::most_different;
use super::flip::flip;
use super::metrics::{mean, rel_mse};
use super::{Crop, DEFAULT_TOLERANCE, Origin, Range, Reference, Trial, bias};
use crate::render::{Budget, Picture, Renderer, Sampler, Settings, Strategy};
use crate::scene::Scene;

/// Pictures cannot be compared as asked.
#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    /// There is nothing to compare.
    #[error("no strategy was named; name one or more")]
    NoStrategy,
    /// The image and the reference differ in size.
    #[error(
        "the image is {}x{} pixels but the reference is {}x{}; render at the reference's size, with --size {2}x{3}",
        image[0], image[1], reference[0], reference[1]
    )]
    Size {
        /// The image's width and height.
        image: [usize; 2],
        /// The reference's.
        reference: [usize; 2],
    },
    /// So many pixels of the reference hold NaN or infinity.
    #[error("{0} pixels of the reference hold NaN or infinity; give another reference")]
    BrokenReference(usize),
    /// A crop is not inside an image of this size.
    #[error("the crop {} reaches outside the image, which is {}x{} pixels; move or shrink it", .0, .1[0], .1[1])]
    Crop(Crop, [usize; 2]),
}

/// What to compare, and how.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The strategies. Efficiencies are multiples of the first one's.
    pub strategies: Vec<Strategy>,
    /// What each may spend.
    pub budget: Budget,
    /// Where their random numbers come from.
    pub sampler: Sampler,
    /// Their seed.
    pub seed: u64,
    /// What to measure errors against. With none, each render's own variance serves.
    pub reference: Option<Reference>,
    /// The bias that counts as none.
    pub tolerance: f64,
    /// The insets. With none, they go where the strategies differ most.
    pub crops: Vec<Crop>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            strategies: vec![Strategy::Uniform, Strategy::Cosine, Strategy::Lobe, Strategy::Mis],
            budget: Budget::Samples(64),
            sampler: Sampler::Sobol,
            seed: 0,
            reference: None,
            tolerance: DEFAULT_TOLERANCE,
            crops: Vec::new(),
        }
    }
}

/// Is told, after each pass, what is being rendered.
pub(super) type Watch<'a> = &'a mut dyn FnMut(&str, &Renderer);

/// The renders and figures of a [`Plan`]. [`crate::report::Sheet`] draws them.
///
/// ```
/// use reweight::compare::{Comparison, Plan};
/// use reweight::scene::{Overrides, Scene, load};
/// let small = Overrides { size: Some([48, 32]), ..Overrides::default() };
/// let scene = Scene::new(&load("glossy-floor".as_ref(), &small)?)?;
/// let comparison = Comparison::run(&scene, &Plan::default())?;
/// assert!(comparison.trials[3].rel_mse < comparison.trials[0].rel_mse);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The scene's name.
    pub scene: String,
    /// The stops by which its pictures are brightened for display.
    pub exposure: f32,
    /// What each strategy could spend.
    pub budget: Budget,
    /// One for each strategy, in order.
    pub trials: Vec<Trial>,
    /// The reference, and where it came from.
    pub reference: Option<(Picture, Origin)>,
    /// The insets.
    pub crops: Vec<Crop>,
}

impl Comparison {
    /// Renders the scene under each strategy in turn, and measures the results.
    pub fn run(scene: &Scene, plan: &Plan) -> Result<Self, CompareError> {
        Self::run_watched(scene, plan, &mut |_, _| {})
    }

    /// As [`Comparison::run`], telling `watch` after each pass the name of what is being rendered.
    pub fn run_watched(
        scene: &Scene,
        plan: &Plan,
        watch: &mut dyn FnMut(&str, &Renderer),
    ) -> Result<Self, CompareError> {
        let size = scene.size().map(|side| side as usize);
        if let Some(&crop) = plan.crops.iter().find(|crop| !crop.fits(size)) {
            return Err(CompareError::Crop(crop, size));
        }
        let reference = plan.reference.as_ref().map(|source| source.obtain(scene, plan.budget, watch)).transpose()?;
        let truth = reference.as_ref().map(|(picture, _)| picture);
        let mut trials: Vec<Trial> = Vec::new();
        for strategy in &plan.strategies {
            let settings =
                Settings { strategy: strategy.clone(), sampler: plan.sampler, seed: plan.seed, ..Settings::default() };
            let (name, renderer) = (strategy.name(), Renderer::new(scene, settings, plan.budget));
            trials.push(Trial::run(name, renderer, truth, &mut |renderer| watch(name, renderer)));
        }

        let steadiest = trials.iter().max_by(|a, b| a.ess_fraction.total_cmp(&b.ess_fraction));
        let steadiest = steadiest.ok_or(CompareError::NoStrategy)?.clone();
        match truth {
            Some(truth) => measure(&mut trials, truth, plan.tolerance),
            None => trials.iter_mut().for_each(|trial| trial.understated = trial.understatement(&steadiest)),
        }
        if let [first, others @ ..] = &mut trials[..] {
            others.iter_mut().for_each(|trial| trial.rate_against(first));
        }
        let crops = match &plan.crops[..] {
            [] => {
                let pictures: Vec<&Picture> = trials.iter().map(|trial| &trial.picture).collect();
                most_different(&pictures, truth.unwrap_or(&steadiest.picture), scene.description().exposure)
            }
            given => given.to_vec(),
        };
        Ok(Self {
            scene: scene.description().name.clone(),
            exposure: scene.description().exposure,
            budget: plan.budget,
            trials,
            reference,
            crops,
        })
    }

    /// What the reference's own noise adds to every relative MSE; NaN if that is not known.
    pub fn reference_rel_mse(&self) -> f64 {
        self.reference.as_ref().map_or(f64::NAN, |(picture, _)| rel_mse(picture, None).0)
    }

    /// How the relative MSE was computed.
    pub fn formula(&self) -> &'static str {
        if self.reference.is_some() {
            "mean of (x − ref)² / (ref² + 0.01)"
        } else {
            "mean of variance / (x² + 0.01)"
        }
    }
}

/// Gives each trial its FLIP and its bias test.
fn measure(trials: &mut [Trial], reference: &Picture, tolerance: f64) {
    let maps = flip(&trials.iter().map(|trial| &trial.picture).collect::<Vec<_>>(), reference, Range::High);
    for (trial, map) in trials.iter_mut().zip(maps) {
        trial.bias = Some(bias::test(&trial.picture, reference, tolerance));
        trial.flip = Some(mean(map.iter().map(|&error| f64::from(error))));
        trial.flip_map = map;
    }
}
