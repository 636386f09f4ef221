//! The named ways to sample a scene.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::names::by_name;
use super::options::{Options, StrategyError};
use crate::bsdf::{DirectionSampler, Directions};
use crate::light::LightChoice;
use crate::scene::{SceneError, load_sampler};

/// Where a path's directions come from. All strategies converge to one image.
///
/// ```
/// use reweight::render::{Heuristic, Strategy};
/// let strategy: Strategy = "mis:directions=cosine:heuristic=balance".parse()?;
/// assert_eq!((strategy.base(), strategy.options().heuristic), (&Strategy::Mis, Some(Heuristic::Balance)));
/// # Ok::<(), reweight::render::StrategyError>(())
/// ```
#[derive(Clone, Default)]
pub enum Strategy {
    /// Whatever gives the least error per second. It alone spends more paths on some pixels than on others.
    #[default]
    Auto,
    /// The hemisphere, evenly.
    Uniform,
    /// The cosine-weighted hemisphere.
    Cosine,
    /// The material's own lobes.
    Lobe,
    /// The lights; the lobes only carry the path on.
    Light,
    /// The lobes and the lights, combined by multiple importance sampling.
    Mis,
    /// As `Mis`, with the lobes mixed with a learned distribution of incoming light.
    Guided,
    /// As `Mis`, joined by paths from the lights.
    Bidirectional,
    /// One of those with [`Options`], from [`Strategy::with`] or from text.
    Tuned(Arc<Tuned>),
}

/// See [`Strategy::Tuned`].
pub struct Tuned {
    name: String,
    base: Strategy,
    options: Options,
}

impl Strategy {
    /// Those that have a name on the command line.
    pub const BUILT_IN: [Self; 8] = [
        Self::Auto,
        Self::Uniform,
        Self::Cosine,
        Self::Lobe,
        Self::Light,
        Self::Mis,
        Self::Guided,
        Self::Bidirectional,
    ];

    /// A rival to `Uniform`, `Cosine` and `Lobe`: a function from the viewer's direction to a
    /// [`Proposal`](crate::mc::Proposal). To give it MIS, use [`Strategy::with`].
    pub fn custom(name: impl Into<String>, sampler: impl DirectionSampler + 'static) -> Self {
        Self::Lobe.with(name, Options { directions: Some(Directions::proposal(sampler)), ..Options::NONE })
    }

    /// This strategy with these options in place of any that it has. `name` labels it in tables and figures.
    #[must_use]
    pub fn with(&self, name: impl Into<String>, options: Options) -> Self {
        Self::Tuned(Arc::new(Tuned { name: name.into(), base: self.base().clone(), options }))
    }

    /// Itself without options: one of [`Strategy::BUILT_IN`].
    pub fn base(&self) -> &Self {
        if let Self::Tuned(tuned) = self { &tuned.base } else { self }
    }

    /// Where it departs from its [base](Strategy::base).
    pub fn options(&self) -> &Options {
        if let Self::Tuned(tuned) = self { &tuned.options } else { const { &Options::NONE } }
    }

    /// How it draws scattered directions.
    pub fn directions(&self) -> &Directions {
        self.options().directions.as_ref().unwrap_or(match self.base() {
            Self::Uniform => &Directions::Uniform,
            Self::Cosine => &Directions::Cosine,
            _ => &Directions::Lobes,
        })
    }

    /// How it picks a light.
    pub(super) fn lights(&self) -> LightChoice {
        self.options().lights.unwrap_or(if *self.base() == Self::Auto {
            LightChoice::Product
        } else {
            LightChoice::Tree
        })
    }

    /// Whether it trains before it renders.
    pub(super) fn learns(&self) -> bool {
        matches!(self.base(), Self::Auto | Self::Guided)
    }

    /// The file that its sampler was read from.
    pub fn file(&self) -> Option<&Path> {
        if let Directions::Typed(sampler) = self.directions() { sampler.path.as_deref() } else { None }
    }

    /// Itself, with that file read again.
    pub fn reloaded(&self) -> Result<Self, SceneError> {
        let Some(path) = self.file() else { return Ok(self.clone()) };
        let directions = Some(Directions::Typed(load_sampler(path)?.into()));
        Ok(self.with(self.name(), Options { directions, ..self.options().clone() }))
    }

    /// Its name, options included.
    pub fn name(&self) -> &str {
        match self {
            Self::Auto => "auto",
            Self::Uniform => "uniform",
            Self::Cosine => "cosine",
            Self::Lobe => "lobe",
            Self::Light => "light",
            Self::Mis => "mis",
            Self::Guided => "guided",
            Self::Bidirectional => "bidirectional",
            Self::Tuned(tuned) => &tuned.name,
        }
    }
}

impl fmt::Debug for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl PartialEq for Strategy {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl FromStr for Strategy {
    type Err = StrategyError;

    /// Reads `NAME` or `NAME:OPTION=VALUE:...`.
    fn from_str(text: &str) -> Result<Self, StrategyError> {
        let (name, typed) = text.split_once(':').map_or((text, None), |(name, typed)| (name, Some(typed)));
        let base = by_name(name, &Self::BUILT_IN, Self::name).map_err(|unknown| {
            StrategyError::Usage(format!("{unknown}; options follow the name, as in mis:directions=ndf"))
        })?;
        let Some(typed) = typed else { return Ok(base) };
        Ok(base.with(format!("{}:{}", base.name(), typed.trim()), typed.parse()?))
    }
}
