//! What to render with, and for how long.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::names::{UnknownName, by_name};
use super::options::Sampler;
use super::strategy::Strategy;

/// One way in which [`Strategy::Auto`] adapts to a scene. [`Strategy::Guided`] has the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adaptation {
    /// Directions from a learned distribution of incoming light.
    Guiding,
    /// Roulette and splitting by expected contribution.
    Splitting,
    /// More paths for noisy pixels.
    Allotment,
    /// Paths from the lights, where they pay or light would be missing.
    LightPaths,
    /// Light that a path has found, shared among neighbouring pixels.
    Reuse,
}

impl FromStr for Adaptation {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let named = [
            ("guiding", Self::Guiding),
            ("splitting", Self::Splitting),
            ("allotment", Self::Allotment),
            ("light-paths", Self::LightPaths),
            ("reuse", Self::Reuse),
        ];
        by_name(text, &named, |(name, _)| name).map(|(_, adaptation)| adaptation)
    }
}

/// How to render.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Where directions come from.
    pub strategy: Strategy,
    /// Where random numbers come from.
    pub sampler: Sampler,
    /// Different seeds are independent.
    pub seed: u64,
    /// What to leave out, to see what it is worth.
    pub without: Vec<Adaptation>,
}

/// When to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// At this many paths a pixel. The same seed then gives the same bits at any thread count.
    Samples(u64),
    /// After this long.
    Time(Duration),
    /// When the root of the relative MSE, mean((x - truth)² / (truth² + 0.01)), is down to this.
    Error(f64),
}

/// One of several renders that share a budget and are merged afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(super) index: u32,
    pub(super) count: u32,
}

impl Shard {
    /// The render that is not split.
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    /// The most shards of one render.
    pub const MOST: u32 = 1 << 20;

    /// Shard `index` of `count`, from 0.
    pub fn new(index: u32, count: u32) -> Option<Self> {
        (index < count && count <= Self::MOST).then_some(Self { index, count })
    }

    /// How many there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Its part of a pixel's `samples`.
    pub(super) fn part(self, samples: u64) -> std::ops::Range<u64> {
        let cut = |index: u32| (u128::from(samples) * u128::from(index) / u128::from(self.count)) as u64;
        cut(self.index)..cut(self.index + 1)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
