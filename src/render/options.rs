//! What can follow a strategy's name, as in `mis:directions=ndf:heuristic=balance`.

use std::num::NonZeroU16;
use std::path::Path;
use std::str::FromStr;

use super::names::{UnknownName, by_name};
use crate::bsdf::Directions;
use crate::light::LightChoice;
use crate::mc::{balance_heuristic, power_heuristic};
use crate::scene::{SceneError, load_sampler};
use crate::simd::{Floats, Real, Simd};

const MOST_CANDIDATES: u16 = 1024;

/// Where a [`Strategy`](super::Strategy) departs from what its name says. `None` leaves a choice to the name.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How scattered directions are drawn.
    pub directions: Option<Directions>,
    /// How light samples and scattered rays share a light.
    pub heuristic: Option<Heuristic>,
    /// Where along a ray in a medium the lights are sampled.
    pub distances: Option<Distances>,
    /// How one light is picked.
    pub lights: Option<LightChoice>,
    /// The light samples that are resampled to one before the shadow ray.
    pub candidates: Option<NonZeroU16>,
    /// Where the random numbers come from, in place of [`Settings::sampler`](super::Settings::sampler).
    pub sampler: Option<Sampler>,
}

/// Reads an option's value.
type Setter = fn(&mut Options, &str) -> Result<(), StrategyError>;

impl Options {
    /// No departure.
    pub const NONE: Self =
        Self { directions: None, heuristic: None, lights: None, candidates: None, distances: None, sampler: None };

    const KEYS: &[(&str, Setter)] = &[
        ("directions", |options, text| set(&mut options.directions, text.parse::<Directions>())),
        ("heuristic", |options, text| set(&mut options.heuristic, text.parse())),
        ("distances", |options, text| set(&mut options.distances, text.parse())),
        ("lights", |options, text| {
            let named = [
                ("uniform", LightChoice::Uniform),
                ("power", LightChoice::Power),
                ("tree", LightChoice::Tree),
                ("product", LightChoice::Product),
            ];
            set(&mut options.lights, by_name(text, &named, |(name, _)| name).map(|(_, choice)| choice))
        }),
        ("candidates", |options, text| {
            let count = text.parse().ok().filter(|count: &NonZeroU16| count.get() <= MOST_CANDIDATES);
            let remedy = || StrategyError::Usage(format!("give a whole number from 1 to {MOST_CANDIDATES}"));
            set(&mut options.candidates, count.ok_or_else(remedy))
        }),
        ("sampler", |options, text| set(&mut options.sampler, text.parse())),
    ];
}

impl FromStr for Directions {
    type Err = StrategyError;

    /// Reads a name, or the sampler's file at a path.
    fn from_str(text: &str) -> Result<Self, StrategyError> {
        match by_name(text, &Self::NAMED, |(name, _)| name) {
            Ok((_, directions)) => Ok(directions),
            Err(_) if text.contains(['.', '/', '\\']) || Path::new(text).is_file() => {
                Ok(Self::Typed(load_sampler(text.as_ref())?.into()))
            }
            Err(unknown) => Err(StrategyError::Usage(format!("{unknown}, or a sampler's file such as mine.toml"))),
        }
    }
}

fn set<T>(option: &mut Option<T>, value: Result<T, impl Into<StrategyError>>) -> Result<(), StrategyError> {
    match option.replace(value.map_err(Into::into)?) {
        None => Ok(()),
        Some(_) => Err(StrategyError::Usage("it is given twice; for two columns, name the strategy twice".into())),
    }
}

/// Text that is no strategy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StrategyError {
    /// A name, an option or a value is none of the choices.
    #[error("{0}")]
    Usage(String),
    /// A sampler's file is missing or wrong.
    #[error(transparent)]
    File(#[from] SceneError),
}

impl From<UnknownName> for StrategyError {
    fn from(unknown: UnknownName) -> Self {
        Self::Usage(unknown.to_string())
    }
}

impl FromStr for Options {
    type Err = StrategyError;

    /// Reads `OPTION=VALUE:OPTION=VALUE`.
    fn from_str(text: &str) -> Result<Self, StrategyError> {
        let mut options = Self::NONE;
        let mut rest = Some(text);
        while let Some(text) = rest {
            // A colon before a slash belongs to a Windows path.
            let end = text.match_indices(':').map(|(at, _)| at).find(|at| !text[at + 1..].starts_with(['\\', '/']));
            let part = &text[..end.unwrap_or(text.len())];
            rest = end.map(|end| &text[end + 1..]);
            let Some((key, value)) = part.split_once('=') else {
                return Err(StrategyError::Usage(format!("write `{part}` as OPTION=VALUE, as in mis:directions=ndf")));
            };
            let (key, read) = by_name(key, Self::KEYS, |(key, _)| key)
                .map_err(|unknown| StrategyError::Usage(format!("there is no option `{key}`; {unknown}")))?;
            read(&mut options, value.trim()).map_err(|error| match error {
                StrategyError::Usage(reason) => StrategyError::Usage(format!("{key}={value}: {reason}")),
                in_file => in_file,
            })?;
        }
        Ok(options)
    }
}

/// How two techniques share the light that both can find (Veach and Guibas 1995).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heuristic {
    /// In proportion to their densities.
    Balance,
    /// In proportion to the squares of those.
    Power,
    /// All goes to the one whose density is higher.
    Max,
}

impl Heuristic {
    /// The share of the technique whose density is `own`. Of two rivals, one `wins_ties`.
    #[inline(always)]
    pub(super) fn share<S: Simd>(self, own: Floats<S>, other: Floats<S>, wins_ties: bool) -> Floats<S> {
        match self {
            Self::Balance => balance_heuristic(own, other),
            Self::Power => power_heuristic(own, other),
            Self::Max => {
                // The two techniques round their densities differently, so the cut lies clear of a common tie.
                let margin = if wins_ties { 1.001 } else { 1.0 / 1.001 };
                (own * margin).above(other).select(own.constant(1.0), 0.0)
            }
        }
    }
}

impl FromStr for Heuristic {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let named = [("balance", Self::Balance), ("power", Self::Power), ("max", Self::Max)];
        by_name(text, &named, |(name, _)| name).map(|(_, heuristic)| heuristic)
    }
}

/// How the points are drawn at which a ray through a homogeneous medium samples the lights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Distances {
    /// Where its free flight ends, in proportion to the transmittance.
    Flight,
    /// In proportion to 1 / r² from a lamp.
    Equiangular,
    /// Either way, combined by multiple importance sampling.
    #[default]
    Both,
}

impl FromStr for Distances {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let named = [("flight", Self::Flight), ("equiangular", Self::Equiangular), ("both", Self::Both)];
        by_name(text, &named, |(name, _)| name).map(|(_, distances)| distances)
    }
}

/// Where the random numbers come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sampler {
    /// A randomly shifted rank-1 lattice sequence for each pixel, over all the draws of its paths.
    #[default]
    Lattice,
    /// An Owen-scrambled Sobol sequence for each pixel and draw.
    Sobol,
    /// Independent samples.
    Random,
}

impl Sampler {
    /// Its name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Lattice => "lattice",
            Self::Sobol => "sobol",
            Self::Random => "random",
        }
    }
}

impl FromStr for Sampler {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        by_name(text, &[Self::Lattice, Self::Sobol, Self::Random], |sampler| sampler.name())
    }
}
