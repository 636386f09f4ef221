//! What to compare, and how often.

use std::time::Duration;

use super::error::{MOST, MOST_REPEATS};
use super::{CompareError, Crop, DEFAULT_TOLERANCE, Reference};
use crate::render::{Budget, Picture, Renderer, Sampler, Settings, Strategy};
use crate::scene::Scene;

/// What to compare on one scene, and how.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The strategies. Efficiencies are multiples of the first one's.
    pub strategies: Vec<Strategy>,
    /// What each render may spend. An error is that which the comparison ranks by: the root of the trimmed rel. MSE.
    pub budget: Budget,
    /// The independent renders of each strategy. By default there are more, the smaller each is.
    pub repeats: Option<usize>,
    /// Where their random numbers come from.
    pub sampler: Sampler,
    /// Their seed.
    pub seed: u64,
    /// What to measure errors against. With none, one is rendered and kept in the user's cache folder.
    pub reference: Option<Reference>,
    /// Finished images with their labels, as further columns.
    pub images: Vec<(String, Picture)>,
    /// The bias that counts as none.
    pub tolerance: f64,
    /// The insets. With none, they go where a strategy gains most on the one before it.
    pub crops: Vec<Crop>,
    /// Whether to find each technique's share of every pixel, for [`Row::Shares`](crate::report::Row::Shares).
    pub shares: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            strategies: vec![Strategy::Uniform, Strategy::Cosine, Strategy::Lobe, Strategy::Mis],
            budget: Budget::Samples(64),
            repeats: None,
            sampler: Sampler::default(),
            seed: 0,
            reference: None,
            images: Vec::new(),
            tolerance: DEFAULT_TOLERANCE,
            crops: Vec::new(),
            shares: false,
        }
    }
}

impl Plan {
    /// Finds what would go wrong, before anything is rendered.
    pub(super) fn check(&self, scene: &Scene) -> Result<(), CompareError> {
        let size = scene.size().map(|side| side as usize);
        if self.strategies.is_empty() {
            return Err(CompareError::NoStrategy);
        }
        if (self.strategies.len() + self.images.len()).max(self.crops.len()) > MOST {
            return Err(CompareError::TooMany);
        }
        if let Some(repeats) = self.repeats.filter(|repeats| !(1..=MOST_REPEATS).contains(repeats)) {
            return Err(CompareError::Repeats(repeats));
        }
        if let Some(&crop) = self.crops.iter().find(|crop| !crop.fits(size)) {
            return Err(CompareError::Crop(crop, size));
        }
        for (label, image) in &self.images {
            let Picture { width, height, .. } = *image;
            let problem = match super::metrics::non_finite(image) {
                _ if [width, height] != size => format!(
                    "is {width}x{height} pixels but the scene is {}x{}; add --size {width}x{height}",
                    size[0], size[1]
                ),
                0 => continue,
                count => format!("holds NaN or infinity in {count} pixels; give another"),
            };
            return Err(CompareError::Column(label.clone(), problem));
        }
        self.reference.iter().try_for_each(|reference| reference.check(size))
    }

    pub(super) fn renderer(&self, scene: &Scene, strategy: &Strategy, budget: Budget, seed: u64) -> Renderer {
        let settings = Settings { strategy: strategy.clone(), sampler: self.sampler, seed, ..Settings::default() };
        Renderer::new(scene, settings, budget)
    }
}

/// How many renders on this budget give steady figures: few pixels and few samples both leave much to luck.
pub(super) fn repeats_for(budget: Budget, pixels: usize) -> usize {
    const PATHS: f64 = 1e7;
    const TIME: Duration = Duration::from_secs(2);
    let affordable = match budget {
        Budget::Samples(spp) => PATHS / (spp as f64 * pixels as f64),
        Budget::Time(time) => TIME.div_duration_f64(time),
        Budget::Error(_) => 1.0,
    };
    (affordable as usize).clamp(3, 32)
}
