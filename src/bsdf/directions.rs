//! The ways in which a scattered direction can be drawn.

use std::fmt;
use std::sync::Arc;

use super::sampler::DirectionSampler;

/// How scattered directions are drawn. Perfect mirrors and glass are followed exactly under all of them.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Directions {
    /// As each material does by itself.
    #[default]
    Lobes,
    /// The hemisphere, evenly; the sphere where the surface transmits.
    Uniform,
    /// The same, weighted by the cosine.
    Cosine,
    /// By your own sampler.
    Own(Arc<dyn DirectionSampler>),
}

impl Directions {
    /// Those that have a name on the command line.
    pub const BUILT_IN: [Self; 3] = [Self::Lobes, Self::Uniform, Self::Cosine];

    /// Its name.
    pub fn name(&self) -> &str {
        match self {
            Self::Lobes => "lobe",
            Self::Uniform => "uniform",
            Self::Cosine => "cosine",
            Self::Own(_) => "own",
        }
    }
}

impl fmt::Debug for Directions {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
