//! Distributions that can be both sampled and evaluated.

use rand::RngExt;

use super::{Density, Stream};

/// A point and the density with which it was drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample<X, D> {
    /// The point.
    pub x: X,
    /// The proposal's density at `x`.
    pub pdf: D,
}

/// The q of importance sampling: a hemisphere, a lobe, a light seen from a point, a Gaussian or a policy.
pub trait Proposal {
    /// What it draws.
    type Point;
    /// How it states densities.
    type Density: Density;
    /// Where its randomness comes from: [`Uniforms`] for directions, a [`Stream`] in the estimators.
    type Source: Source;

    /// Draws a point. `None` is a draw of weight zero that still counts, so the pdf may integrate to less than 1.
    fn sample(&self, source: &mut Self::Source) -> Option<Sample<Self::Point, Self::Density>>;

    /// The density with which [`Proposal::sample`] draws `x`.
    fn pdf(&self, x: &Self::Point) -> Self::Density;
}

/// Randomness that a proposal consumes.
pub trait Source {
    /// A source for one draw, filled from a pseudorandom stream.
    fn from_stream(stream: &mut Stream) -> Self;
    /// True with the given probability.
    fn chance(&mut self, probability: f64) -> bool;
}

impl Source for Stream {
    fn from_stream(stream: &mut Stream) -> Self {
        Self::new(stream.random())
    }

    #[inline]
    fn chance(&mut self, probability: f64) -> bool {
        self.random::<f64>() < probability
    }
}

/// Three numbers in [0, 1) for one draw. A fixed count lets them come from a stratified sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Uniforms {
    /// Decides discrete choices, and is stretched back over [0, 1) after each.
    pub choice: f32,
    /// A point of the unit square.
    pub square: [f32; 2],
}

impl Uniforms {
    /// The largest `f32` below 1.
    pub const BELOW_ONE: f32 = crate::simd::BELOW_ONE;
}

impl Source for Uniforms {
    fn from_stream(stream: &mut Stream) -> Self {
        Self { choice: stream.random(), square: stream.random() }
    }

    #[inline]
    fn chance(&mut self, probability: f64) -> bool {
        let p = probability as f32;
        let taken = self.choice < p;
        let (start, width) = if taken { (0.0, p) } else { (p, 1.0 - p) };
        self.choice = ((self.choice - start) / width).min(Self::BELOW_ONE);
        taken
    }
}
