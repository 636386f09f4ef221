//! Whether an image differs from a reference by more than the noise of the two explains.
//!
//! Single pixels are too skewed to test, so the whole image is tested, and then its halves, quarters and so on down to
//! 16 pixels a side, in grey and in each channel, with Bonferroni's correction.
//!
//! An image that has missed some rare bright paths is too dark and shows too little variance at once. So a shortfall
//! D is judged by the variance that it would have if it were made of such paths, V + ⅔ J D (as in Bernstein's
//! inequality), where J is the largest single path that is seen anywhere in that image.

use std::fmt;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};

use super::Crop;
use super::blocks::{Block, Blocks, SIDE};
use crate::io::number::percent;
use crate::render::Picture;

/// The bias that counts as none, unless another is given.
pub const DEFAULT_TOLERANCE: f64 = 0.005;
/// The chance that an image with no bias fails.
const FALSE_ALARMS: f64 = 0.001;
/// A part may be off by so many tolerances, since renderers differ a little at edges and in corners.
const PART_TOLERANCES: f64 = 4.0;
/// A wide reconstruction filter hides this much of a sum's variance from the scatter between 4 × 4 pixels.
const FILTER_ALLOWANCE: f64 = 1.5;
/// Where the scatter is this many times the stated variance, the errors of neighbouring pixels go together.
const CORRELATED: f64 = 1.25;
/// How many standard errors past the threshold a bias must be, to be caught nine times in ten.
const POWER: f64 = 1.2816;

const CHANNELS: [(&str, [f64; 3]); 4] =
    [("grey", [1.0 / 3.0; 3]), ("red", [1.0, 0.0, 0.0]), ("green", [0.0, 1.0, 0.0]), ("blue", [0.0, 0.0, 1.0])];

/// The result of the bias test. Shares are of the reference, with dark and bright parts counting alike.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bias {
    /// How much brighter the image is as a whole.
    pub estimate: f64,
    /// The standard error of that.
    pub std_error: f64,
    /// The smallest bias of the whole image that the test would have caught nine times in ten.
    pub detectable: f64,
    /// The bias that counted as none.
    pub tolerance: f64,
    /// The plainest evidence of bias, if there is any.
    pub found: Option<Evidence>,
}

/// A difference that noise does not explain.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    /// Where, unless it is the whole image.
    pub region: Option<Crop>,
    /// `grey`, `red`, `green` or `blue`.
    pub channel: &'static str,
    /// How much brighter the image is there.
    pub size: f64,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} too {}", percent(self.size.abs()), if self.size > 0.0 { "bright" } else { "dark" })?;
        if self.channel != "grey" {
            write!(f, " in {}", self.channel)?;
        }
        self.region.map_or(Ok(()), |region| write!(f, " at {region}"))
    }
}

impl Bias {
    /// Whether the images differ by more than the noise that they show, but not by more than unseen paths may add.
    pub fn is_undecided(&self) -> bool {
        self.found.is_none() && self.estimate.abs() > self.tolerance + 4.0 * self.std_error
    }
}

impl fmt::Display for Bias {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.found {
            Some(evidence) => write!(f, "biased: {evidence}"),
            None if self.is_undecided() => {
                let sign = if self.estimate > 0.0 { "brighter" } else { "darker" };
                write!(f, "undecided: {} {sign}, but rare paths may be missing", percent(self.estimate.abs()))
            }
            None if self.detectable < 1.0 => write!(f, "no bias seen ({} would show)", percent(self.detectable)),
            None => write!(f, "too noisy to tell"),
        }
    }
}

/// Tests `image` against a `reference` of its size. Pixels that are not finite in either are left out.
pub(super) fn test(image: &Picture, reference: &Picture, tolerance: f64) -> Bias {
    let channels = CHANNELS.map(|(name, mix)| Channel::new(name, Blocks::new([image, reference], mix)));
    let grey = &channels[0];
    let everything = Crop { x: 0, y: 0, width: grey.blocks.columns, height: grey.blocks.rows };
    let threshold = |tests: usize| -Normal::standard().inverse_cdf(FALSE_ALARMS / (4 * tests * CHANNELS.len()) as f64);
    let whole_threshold = threshold(1);
    let evidence = |channel: &Channel, part: Crop, region: Option<Crop>| {
        let sum = channel.sum(part);
        Evidence { region, channel: channel.name, size: sum.difference / sum.reference.max(sum.floor) }
    };

    let overall = channels.iter().find(|channel| channel.score(everything, tolerance) > whole_threshold);
    let found = overall.map(|channel| evidence(channel, everything, None)).or_else(|| {
        let parts = parts(everything);
        let tests = channels.iter().flat_map(|channel| parts.iter().map(move |&part| (channel, part)));
        let scored = tests.map(|(channel, part)| (channel.score(part, PART_TOLERANCES * tolerance), channel, part));
        let failed = scored.filter(|test| test.0 > threshold(parts.len()));
        // Positive floats order as their bits do.
        let (_, channel, part) = failed.max_by_key(|(score, channel, _)| (channel.name == "grey", score.to_bits()))?;
        let (x, y) = (part.x * SIDE, part.y * SIDE);
        let (width, height) = ((part.width * SIDE).min(image.width - x), (part.height * SIDE).min(image.height - y));
        Some(evidence(channel, part, Some(Crop { x, y, width, height })))
    });

    let sum = grey.sum(everything);
    let (variance, level) = (grey.variance(sum), sum.reference.max(sum.floor));
    // The shortfall at which `score` reaches the threshold is the root of a quadratic.
    let reach = whole_threshold.powi(2) * grey.blocks.jumps[0].max(grey.blocks.jumps[1]) / 3.0;
    let shortfall = reach + (reach * reach + whole_threshold.powi(2) * variance).sqrt();
    Bias {
        estimate: sum.difference / level,
        std_error: variance.sqrt() / level,
        detectable: tolerance + (shortfall + POWER * variance.sqrt()) / level,
        tolerance,
        found,
    }
}

/// The halves of `whole`, their halves and so on, none narrower than two blocks.
fn parts(whole: Crop) -> Vec<Crop> {
    let Crop { x, y, width, height } = whole;
    let halves = match width.max(height) {
        0..4 => return Vec::new(),
        _ if width >= height => {
            [Crop { width: width / 2, ..whole }, Crop { x: x + width / 2, width: width - width / 2, ..whole }]
        }
        _ => [Crop { height: height / 2, ..whole }, Crop { y: y + height / 2, height: height - height / 2, ..whole }],
    };
    halves.into_iter().chain(halves.into_iter().flat_map(parts)).collect()
}

struct Channel {
    name: &'static str,
    blocks: Blocks,
    /// How many times the stated variance the scatter shows in a typical block, if that is more than once.
    understatement: f64,
}

impl Channel {
    fn new(name: &'static str, blocks: Blocks) -> Self {
        /// The median of chi-square with three degrees of freedom, over its mean.
        const MEDIAN: f64 = 0.789;
        let noisy = blocks.blocks.iter().filter(|block| block.stated > 0.0);
        let mut ratios: Vec<f64> = noisy.map(|block| block.scatter / block.stated / MEDIAN).collect();
        ratios.sort_by(f64::total_cmp);
        let ratio = ratios.get(ratios.len() / 2).copied().unwrap_or(1.0);
        Self {
            name,
            blocks,
            understatement: if ratio > CORRELATED { ratio * FILTER_ALLOWANCE } else { ratio.max(1.0) },
        }
    }

    fn sum(&self, part: Crop) -> Block {
        self.blocks.sum(part.x..part.x + part.width, part.y..part.y + part.height)
    }

    fn variance(&self, sum: Block) -> f64 {
        let (stated, scattered) = (self.understatement * sum.stated, FILTER_ALLOWANCE * sum.scatter);
        match self.blocks.both_stated {
            // Path reuse may tie pixels together in only a part of the image, which the typical block does not show.
            true if sum.scatter > CORRELATED * sum.stated => stated.max(scattered),
            true => stated,
            false => sum.stated.max(scattered),
        }
    }

    /// How many standard errors beyond the tolerance a part of the blocks is.
    fn score(&self, part: Crop, tolerance: f64) -> f64 {
        let sum = self.sum(part);
        let excess = sum.difference.abs() - tolerance * sum.reference.max(sum.floor);
        let jump = self.blocks.jumps[usize::from(sum.difference > 0.0)];
        if excess > 0.0 { excess / (self.variance(sum) + jump * excess * 2.0 / 3.0).sqrt() } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::{Distribution, Poisson};

    use super::super::testing::painted;
    use super::*;
    use crate::mc::stream;

    /// A textured ramp with a lamp, whose light arrives in `hits` equal lumps a pixel, with or without its variance.
    fn render(seed: u64, hits: f64, stated: bool, gain: impl Fn(usize, usize) -> f32) -> Picture {
        let truth =
            |x: usize, y: usize| if x / 3 == 7 && y / 3 == 5 { 500.0 } else { 0.1 + (x / 5 % 2 + y / 16) as f32 * 0.1 };
        let mut picture = painted([100, 75], |x, y| [truth(x, y) * gain(x, y); 3]);
        let (mut random, lumps) = (stream(seed, &[]), Poisson::new(hits).unwrap());
        for pixel in &mut picture.pixels {
            let (count, lump) = (lumps.sample(&mut random) as f32, pixel.mean[0] / hits as f32);
            let (mean, variance) = if pixel.mean[0] > 100.0 {
                (pixel.mean[0] + random.random_range(-9.0..9.0), 27.0)
            } else {
                (count * lump, count * lump * lump)
            };
            (pixel.mean, pixel.variance) = ([mean; 3], [if stated { variance } else { f32::NAN }; 3]);
        }
        picture
    }

    fn failures(hits: [f64; 2], stated: bool, gain: impl Fn(usize, usize) -> f32 + Copy) -> usize {
        let fails = |seed: &u64| {
            let reference = render(seed + 1000, hits[1], stated, |_, _| 1.0);
            test(&render(*seed, hits[0], stated, gain), &reference, DEFAULT_TOLERANCE).found.is_some()
        };
        (0..30).filter(fails).count()
    }

    #[test]
    fn right_images_pass_however_noisy_or_heavy_tailed() {
        for hits in
            [[100.0, 1e4], [1.0, 1e4], [0.01, 1e4], [0.002, 1e4], [0.05, 0.05], [1e4, 0.01], [0.02, 0.3], [0.001, 0.01]]
        {
            assert_eq!([true, false].map(|stated| failures(hits, stated, |_, _| 1.0)), [0, 0], "{hits:?}");
        }
    }

    #[test]
    fn errors_that_go_together_in_a_part_of_the_image_are_not_taken_for_bias() {
        let fails = |seed: &u64| {
            let luck = |x: usize, y: usize| stream(*seed, &[x as u64 / 4, y as u64 / 4]).random_range(0.45..1.55);
            let (mut image, shared) = (render(*seed, 10.0, true, |_, _| 1.0), render(*seed, 1e6, true, luck));
            let reference = render(seed + 1000, 1e4, true, |_, _| 1.0);
            for place in 3200..6000 {
                let variance = [0.1 * reference.pixels[place].mean[0].powi(2); 3];
                image.pixels[place] = crate::render::PixelEstimate { variance, ..shared.pixels[place] };
            }
            test(&image, &reference, DEFAULT_TOLERANCE).found.is_some()
        };
        assert_eq!((0..30).filter(fails).count(), 0);
    }

    #[test]
    fn two_percent_fails_and_what_is_within_the_tolerance_passes() {
        for stated in [true, false] {
            assert_eq!([0.98, 1.02, 0.996].map(|gain| failures([100.0, 1e4], stated, |_, _| gain)), [30, 30, 0]);
            assert_eq!([0.0, 0.1, 10.0].map(|gain| failures([100.0, 1e4], stated, |_, _| gain)), [30; 3]);
        }
    }

    #[test]
    fn the_detectable_bias_is_detected_and_a_third_of_it_is_not() {
        for stated in [true, false] {
            let [image, reference] = [(1, 1.0), (2, 1e4)].map(|(seed, hits)| render(seed, hits, stated, |_, _| 1.0));
            let size = test(&image, &reference, DEFAULT_TOLERANCE).detectable as f32;
            assert!(failures([1.0, 1e4], stated, |_, _| 1.0 - size) >= 24);
            assert!(failures([1.0, 1e4], stated, |_, _| 1.0 - size / 3.0) <= 3);
        }
    }

    #[test]
    fn a_dark_patch_is_excused_only_if_a_few_paths_carry_it() {
        let reference = render(2, 1e4, true, |_, _| 1.0);
        let verdict = |hits: f64| {
            let (mut image, patch) = (render(1, 1e3, true, |_, _| 1.0), render(3, hits, true, |_, _| 0.1));
            image.pixels[4800..6400].copy_from_slice(&patch.pixels[4800..6400]);
            test(&image, &reference, DEFAULT_TOLERANCE)
        };
        assert!(verdict(0.1).is_undecided() && verdict(100.0).found.is_some());
    }

    #[test]
    fn errors_that_cancel_overall_are_found_where_they_are() {
        let gain = |x: usize, y: usize| match (x / 25, y / 25) {
            (3, 1) => 1.2,
            (0, 1) => 0.8,
            _ => 1.0,
        };
        let bias = test(&render(1, 100.0, false, gain), &render(2, 1e4, false, |_, _| 1.0), DEFAULT_TOLERANCE);
        let Evidence { region, size, .. } = bias.found.unwrap();
        assert_eq!(size > 0.0, region.unwrap().x >= 48);
    }
}
