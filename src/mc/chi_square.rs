//! Does a proposal draw what its pdf says?
//!
//! A fixed grid fails on narrow lobes twice over: all samples share one cell, and quadrature misses the peak. Here the
//! domain is halved again and again wherever a sample or a probe finds the pdf high or uneven, until each leaf expects
//! only a few samples. Fresh random points then integrate each leaf, without bias and with a known variance, which the
//! test allows for. Neighbouring leaves are pooled into cells of equal probability at three scales: coarse cells see a
//! slight tilt, and fine ones a local fault.

use std::fmt;

use rand::RngExt;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::{Density, Domain, Proposal, Source, Stream, stream};

/// The chance that a family of tests accuses one of its right samplers.
const FALSE_ALARMS: f64 = 1e-3;
/// The share of draws that rounding may misplace: over the edge of a light, say.
const ROUNDING: f64 = 5e-4;
const CELL_COUNTS: [f64; 3] = [6.0, 48.0, 384.0];
const LEAST_PER_CELL: f64 = 200.0;
const MOST_PER_LEAF: f64 = 24.0;
/// Halvings of the domain: at least, and at most.
const LEAST_DEPTH: u32 = 10;
const KEY_BITS: u32 = 52;

/// How well a proposal's draws fit its pdf.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// Pearson's p-value, already corrected for the three scales of cells.
    pub p_value: f64,
    /// The integral of the pdf.
    pub mass: f64,
    /// The share of draws that gave a point, which `mass` should equal.
    pub drawn: f64,
    /// The standard error of the difference between those two.
    pub mass_error: f64,
    /// The share of draws whose pdf was 0, or over 1% away from the density that came with them.
    pub mislabelled: f64,
    /// How many points were outside the domain, and how many densities negative, infinite or NaN.
    pub invalid: u64,
}

impl Fit {
    /// Whether the draws have the pdf's shape. `tests` counts all that are made together, so that the whole family
    /// accuses a right sampler once in a thousand runs (Bonferroni).
    pub fn shape_passes(&self, tests: usize) -> bool {
        self.p_value >= FALSE_ALARMS / tests.max(1) as f64 && !self.is_mislabelled() && self.invalid == 0
    }

    /// Whether more draws are mislabelled than rounding explains.
    pub fn is_mislabelled(&self) -> bool {
        self.mislabelled > ROUNDING
    }

    /// Whether the pdf integrates to the share of draws that give a point.
    pub fn mass_passes(&self) -> bool {
        (self.mass - self.drawn).abs() <= 5.5 * self.mass_error + ROUNDING
    }

    /// Whether both shape and mass pass.
    pub fn passes(&self, tests: usize) -> bool {
        self.shape_passes(tests) && self.mass_passes()
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { p_value, mass, drawn, mass_error, mislabelled, invalid } = self;
        write!(formatter, "p = {p_value:.1e}, pdf mass {mass:.4} ± {mass_error:.4} against {drawn:.4} drawn, ")?;
        write!(formatter, "{:.2}% mislabelled, {invalid} invalid", 100.0 * mislabelled)
    }
}

/// Tests `samples` draws of a proposal against its pdf. 100,000 show an error of about 3% in the density.
///
/// ```
/// use reweight::bsdf::CosineHemisphere;
/// use reweight::geometry::Frame;
/// use reweight::mc::{Directions, chi_square};
/// let cosine = CosineHemisphere { frame: Frame::around(reweight::glam::Vec3A::Y), sphere: false };
/// let fit = chi_square(&cosine, &Directions, 100_000, 0);
/// assert!(fit.passes(1), "{fit}");
/// ```
pub fn chi_square<P, D>(proposal: &P, domain: &D, samples: usize, seed: u64) -> Fit
where
    P: Proposal + ?Sized,
    D: Domain<Point = P::Point>,
{
    let mut random = stream(seed, &[0]);
    let (mut draws, mut mislabelled, mut invalid) = (Vec::with_capacity(samples), 0_u64, 0);
    for _ in 0..samples {
        let Some(sample) = proposal.sample(&mut P::Source::from_stream(&mut random)) else { continue };
        let (claimed, pdf) = (sample.pdf.value(), proposal.pdf(&sample.x).value());
        let Some(at) = domain.coordinates(&sample.x).filter(|_| is_density(claimed) && is_density(pdf)) else {
            invalid += 1;
            continue;
        };
        mislabelled += u64::from(pdf == 0.0 || (claimed - pdf).abs() > 0.01 * pdf);
        draws.push(Draw { key: key(at, D::DIMENSIONS), density: pdf * domain.jacobian(at) });
    }
    let density = |at| proposal.pdf(&domain.point(at)).value() * domain.jacobian(at);
    let samples = samples.max(1) as f64;
    let fit = compare(draws, samples, D::DIMENSIONS, &density, stream(seed, &[1]));
    Fit { mislabelled: mislabelled as f64 / samples, invalid: invalid + fit.invalid, ..fit }
}

fn is_density(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

struct Draw {
    key: u64,
    /// Per unit of the coordinates.
    density: f64,
}

/// The place along Morton's curve: each bit, from the top, says which half of the next halving holds the point.
fn key(at: [f64; 2], dimensions: u32) -> u64 {
    let cells = 1_u64 << (KEY_BITS / dimensions);
    let [u, v] = at.map(|coordinate| ((coordinate * cells as f64) as u64).min(cells - 1));
    let spread = |word: u64| {
        [16, 8, 4, 2, 1].into_iter().fold(word, |word, shift| (word | word << shift) & (u64::MAX / ((1 << shift) + 1)))
    };
    if dimensions == 1 { u } else { spread(u) << 1 | spread(v) }
}

/// Counts of samples in a region.
#[derive(Clone, Copy, Default)]
struct Tally {
    observed: f64,
    expected: f64,
    /// Of `expected`, which is itself an estimate.
    variance: f64,
}

impl Tally {
    fn plus(self, other: &Self) -> Self {
        Self {
            observed: self.observed + other.observed,
            expected: self.expected + other.expected,
            variance: self.variance + other.variance,
        }
    }
}

struct Partition<'a> {
    density: &'a dyn Fn([f64; 2]) -> f64,
    dimensions: u32,
    samples: f64,
    random: Stream,
    leaves: Vec<Tally>,
    invalid: u64,
}

impl Partition<'_> {
    fn probe(&mut self, corner: [f64; 2], size: [f64; 2]) -> f64 {
        let value = (self.density)([0, 1].map(|axis| corner[axis] + size[axis] * self.random.random::<f64>()));
        self.invalid += u64::from(!is_density(value));
        if is_density(value) { value } else { 0.0 }
    }

    /// Appends the leaves of a box, given the sorted draws in it.
    fn visit(&mut self, draws: &[Draw], depth: u32, corner: [f64; 2], mut size: [f64; 2]) {
        let scale = self.samples * size[0] * size[1];
        // A pdf that is huge everywhere must not be refined for ever. A narrow lobe takes thousands of leaves, however
        // few the samples.
        let affordable = depth < KEY_BITS && (self.leaves.len() as f64) < (2.0 * self.samples).max(20_000.0);
        if depth < LEAST_DEPTH || affordable && !is_resolved(draws, self.probe(corner, size), scale) {
            let axis = (depth % self.dimensions) as usize;
            let (low, high) = draws.split_at(draws.partition_point(|draw| draw.key >> (KEY_BITS - 1 - depth) & 1 == 0));
            size[axis] *= 0.5;
            let mut middle = corner;
            middle[axis] += size[axis];
            self.visit(low, depth + 1, corner, size);
            return self.visit(high, depth + 1, middle, size);
        }
        let [a, b] = [(); 2].map(|()| 0.5 * scale * self.probe(corner, size));
        self.leaves.push(Tally { observed: draws.len() as f64, expected: a + b, variance: (a - b).powi(2) });
    }
}

/// Whether a box, in which density 1 means `scale` samples, expects few of them, and about equally in all its parts.
fn is_resolved(draws: &[Draw], probe: f64, scale: f64) -> bool {
    let (mut low, mut high) = (probe * scale, probe * scale);
    high <= MOST_PER_LEAF
        && draws.iter().all(|draw| {
            (low, high) = (low.min(draw.density * scale), high.max(draw.density * scale));
            high <= MOST_PER_LEAF.min(2.0 + 1.5 * low)
        })
}

fn compare(
    mut draws: Vec<Draw>,
    samples: f64,
    dimensions: u32,
    density: &dyn Fn([f64; 2]) -> f64,
    random: Stream,
) -> Fit {
    draws.sort_unstable_by_key(|draw| draw.key);
    let mut partition = Partition { density, dimensions, samples, random, leaves: Vec::new(), invalid: 0 };
    partition.visit(&draws, 0, [0.0; 2], [1.0; 2]);
    let total = partition.leaves.iter().fold(Tally::default(), Tally::plus);
    let p_values = CELL_COUNTS.map(|cells| pearson(&partition.leaves, (total.expected / cells).max(LEAST_PER_CELL)));
    let drawn = total.observed / samples;
    Fit {
        p_value: (p_values.into_iter().fold(1.0, f64::min) * p_values.len() as f64).min(1.0),
        mass: total.expected / samples,
        drawn,
        mass_error: (total.variance + samples * drawn * (1.0 - drawn) + 1.0).sqrt() / samples,
        mislabelled: 0.0,
        invalid: partition.invalid,
    }
}

/// The p-value of leaves pooled into cells that each expect at least `per_cell` samples.
fn pearson(leaves: &[Tally], per_cell: f64) -> f64 {
    let (mut cells, mut open) = (Vec::new(), Tally::default());
    for leaf in leaves {
        open = open.plus(leaf);
        if open.expected >= per_cell {
            cells.push(std::mem::take(&mut open));
        }
    }
    let last = cells.pop().unwrap_or_default().plus(&open);
    cells.push(last);
    let term = |cell: &Tally| {
        let variance = cell.expected + cell.variance + (ROUNDING * cell.expected).powi(2);
        (cell.observed - cell.expected).powi(2) / variance.max(0.1 * LEAST_PER_CELL)
    };
    let statistic: f64 = cells.iter().map(term).sum();
    // The total is not fixed, since a draw may give no point: no degree of freedom is lost.
    ChiSquared::new(cells.len() as f64).ok().filter(|_| statistic.is_finite()).map_or(0.0, |law| law.sf(statistic))
}

#[cfg(test)]
mod tests {
    use glam::Vec3A;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::mc::{Directions, Line, LogDensity, Sample, Uniforms};

    /// Draws from N(3, `drawn`²), and claims `factor` times the density of N(3, `claimed`²).
    struct Normal {
        drawn: f64,
        claimed: f64,
        factor: f64,
    }

    impl Proposal for Normal {
        type Point = f64;
        type Density = LogDensity;
        type Source = Stream;

        fn sample(&self, source: &mut Stream) -> Option<Sample<f64, LogDensity>> {
            let x = 3.0 + self.drawn * source.sample::<f64, _>(StandardNormal);
            Some(Sample { x, pdf: self.pdf(&x) })
        }

        fn pdf(&self, x: &f64) -> LogDensity {
            let peak = self.factor / (self.claimed * std::f64::consts::TAU.sqrt());
            LogDensity(peak.ln() - 0.5 * ((x - 3.0) / self.claimed).powi(2))
        }
    }

    fn normal(drawn: f64, claimed: f64, factor: f64) -> Fit {
        chi_square(&Normal { drawn, claimed, factor }, &Line { center: 0.0, scale: 1.0 }, 100_000, 0)
    }

    #[test]
    fn a_width_that_is_3_percent_off_fails_at_any_scale() {
        for width in [1e-6, 1.0, 1e4] {
            assert!(normal(width, width, 1.0).passes(3), "{}", normal(width, width, 1.0));
            assert!(!normal(1.03 * width, width, 1.0).shape_passes(3), "{width}");
        }
    }

    #[test]
    fn a_wrong_normalizer_fails() {
        for factor in [0.0, 0.99, 1.01, 1e30, f64::NAN] {
            assert!(!normal(1.0, 1.0, factor).passes(1), "{factor}");
        }
    }

    /// Even within a cone, whose sharp edge is the hard case for quadrature.
    struct Cone {
        frame: glam::Quat,
        /// 1 - cos of the half angle.
        drop: f32,
    }

    impl Proposal for Cone {
        type Point = Vec3A;
        type Density = f32;
        type Source = Uniforms;

        fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
            let (drop, (sin, cos)) =
                (self.drop * source.square[0], (std::f32::consts::TAU * source.square[1]).sin_cos());
            let radius = (drop * (2.0 - drop)).sqrt();
            let x = self.frame * Vec3A::new(radius * cos, radius * sin, 1.0 - drop);
            Some(Sample { x, pdf: self.pdf(&(self.frame * Vec3A::Z)) })
        }

        fn pdf(&self, x: &Vec3A) -> f32 {
            f32::from(0.5 * x.distance_squared(self.frame * Vec3A::Z) <= self.drop)
                / (std::f32::consts::TAU * self.drop)
        }
    }

    #[test]
    fn right_samplers_get_p_values_that_are_no_smaller_than_uniform_ones() {
        let fit = |seed: u64| {
            let axis = if seed.is_multiple_of(10) { Vec3A::Z } else { Vec3A::new(seed as f32 - 50.0, 20.0, 9.0) };
            let cone = Cone {
                frame: glam::Quat::from_rotation_arc(glam::Vec3::Z, axis.normalize().into()),
                drop: [1.0, 1e-2, 1e-6][seed as usize % 3],
            };
            chi_square(&cone, &Directions, 10_000, seed)
        };
        let fits: Vec<Fit> = (0..200).map(fit).collect();
        fits.iter().for_each(|fit| assert!(fit.passes(fits.len()), "{fit}"));
        let small = fits.iter().filter(|fit| fit.p_value < 0.1).count();
        assert!((3..=32).contains(&small), "{small} of 200 below 0.1");
    }
}
