//! What to compare, how often, and what can go wrong.

use std::ops::ControlFlow;
use std::time::Duration;

use super::{Crop, DEFAULT_TOLERANCE, Reference};
use crate::io::{ImageError, MemoryError};
use crate::render::{Budget, Picture, Progress, Renderer, Sampler, Settings, Strategy};
use crate::scene::{BuildError, Scene, SceneError};

/// The most columns or insets, and rows, of a sheet that can still be read.
const MOST: usize = 16;
pub(super) const MOST_ROWS: usize = 64;
/// The most repeats that may be asked for.
pub(super) const MOST_REPEATS: usize = 100_000;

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
    /// The image with this label cannot be a column, for this reason.
    #[error("the image `{0}` {1}")]
    Column(String, String),
    /// A crop is not inside an image of this size.
    #[error("the crop {} reaches outside the image, which is {}x{} pixels; move or shrink it", .0, .1[0], .1[1])]
    Crop(Crop, [usize; 2]),
    /// It would not fit on a sheet.
    #[error(
        "a sheet holds at most {MOST} columns, {MOST} crops and {MOST_ROWS} rows of scenes or swept values; make several"
    )]
    TooMany,
    /// The number of repeats is out of range.
    #[error("--repeat is {0}, but it must be from 1 to {MOST_REPEATS}")]
    Repeats(usize),
    /// Options contradict each other, as this says.
    #[error("{0}")]
    Conflict(String),
    /// A scene cannot be read.
    #[error(transparent)]
    Scene(#[from] SceneError),
    /// A scene cannot be built.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// An image cannot be read.
    #[error(transparent)]
    Image(#[from] ImageError),
    /// The pictures are too large for this machine.
    #[error("cannot render at this size: {0}; choose a smaller --size")]
    Memory(#[from] MemoryError),
    /// The watcher asked to stop.
    #[error("the comparison was stopped")]
    Stopped,
}

/// Is told after each pass what is being rendered, and may stop the comparison.
pub type Watch<'a> = &'a mut dyn FnMut(&str, &Progress) -> ControlFlow<()>;

/// One step of a watched render. Returns whether any work is left.
pub(super) fn step(renderer: &mut Renderer, name: &str, watch: Watch) -> Result<bool, CompareError> {
    let more = renderer.step();
    watch(name, &renderer.progress()).continue_value().map(|()| more).ok_or(CompareError::Stopped)
}

/// A whole watched render.
pub(super) fn render(mut renderer: Renderer, name: &str, watch: Watch) -> Result<Picture, CompareError> {
    while step(&mut renderer, name, watch)? {}
    Ok(renderer.picture())
}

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
            sampler: Sampler::Sobol,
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
