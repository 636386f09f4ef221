//! The relative MSE of a picture against a reference that has noise of its own.
//!
//! For an independent reference r of variance v, (x − r)² − v estimates the squared error of x without bias.
//!
//! A poor strategy's squared error is heavy-tailed: a few fireflies decide its mean, and another seed gives a figure
//! ten times as large. Without the worst pixel in a thousand it is steady enough to rank by.

use rayon::prelude::*;

use super::Crop;
use super::metrics::{mean, over_channels, relative, relative_squared_error};
use crate::render::{Picture, PixelEstimate};

/// The trimmed figure leaves out the worst pixel in so many.
const TRIM: usize = 1000;
/// The relative standard error of what variance channels say of a whole image.
pub(super) const NOISE_DOUBT: f64 = 0.25;
/// A relative MSE below this is the rounding of 32-bit numbers.
pub(crate) const ROUNDING: f64 = 1e-10;

/// One pixel's figures, each over reference² + 0.01.
#[derive(Clone, Copy)]
struct Term {
    squared_difference: f64,
    reference_variance: f64,
    own_variance: f64,
    worst: bool,
}

/// Each pixel's error.
pub(crate) struct Errors {
    width: usize,
    terms: Vec<Term>,
}

impl Errors {
    /// The two have one size, and share no samples.
    pub fn new(picture: &Picture, reference: &Picture) -> Self {
        let term = |(pixel, truth): (&PixelEstimate, &PixelEstimate)| {
            let variance = |of: &PixelEstimate| {
                let variance = over_channels(|c| relative(of.variance[c].into(), truth.mean[c]));
                if variance.is_finite() { variance } else { 0.0 }
            };
            Term {
                squared_difference: relative_squared_error(pixel, truth),
                reference_variance: variance(truth),
                own_variance: variance(pixel),
                worst: false,
            }
        };
        let mut terms: Vec<Term> = picture.pixels.par_iter().zip(&reference.pixels).map(term).collect();
        let mut ranked: Vec<(f64, usize)> = terms.iter().map(|term| term.squared_difference).zip(0..).collect();
        let (worst, ..) = ranked.select_nth_unstable_by(terms.len() / TRIM, |a, b| b.0.total_cmp(&a.0));
        worst.iter().for_each(|&(_, pixel)| terms[pixel].worst = true);
        Self { width: picture.width, terms }
    }

    fn kept(&self) -> impl Iterator<Item = &Term> + Clone {
        self.terms.iter().filter(|term| !term.worst)
    }

    /// The relative MSE of all pixels.
    pub fn rel_mse(&self) -> f64 {
        net_error(self.terms.iter())
    }

    /// The relative MSE without the worst pixels.
    pub fn trimmed_rel_mse(&self) -> f64 {
        net_error(self.kept())
    }

    /// The part of the trimmed figure that lies in `crop`, as a mean over that.
    pub fn within(&self, crop: Crop) -> f64 {
        let rows = (crop.y..crop.y + crop.height).map(|y| &self.terms[y * self.width + crop.x..][..crop.width]);
        net_error(rows.flatten().filter(|term| !term.worst))
    }

    /// What was taken off the trimmed figure for the reference's noise.
    pub fn reference_noise(&self) -> f64 {
        mean(self.kept().map(|term| term.reference_variance))
    }

    /// What the picture's own variance predicts for the trimmed figure.
    pub fn predicted(&self) -> f64 {
        mean(self.kept().map(|term| term.own_variance))
    }
}

fn net_error<'a>(terms: impl Iterator<Item = &'a Term> + Clone) -> f64 {
    let average = |of: fn(&Term) -> f64| mean(terms.clone().map(of));
    let (difference, noise) = (average(|term| term.squared_difference), average(|term| term.reference_variance));
    // An error within the doubt about the reference's noise cannot be resolved; there the picture's variance serves.
    let floor = average(|term| term.own_variance).min(NOISE_DOUBT * noise).min(difference);
    (difference - noise).max(floor)
}

#[cfg(test)]
mod tests {
    use rand_distr::{Distribution, StandardNormal};

    use super::super::testing::painted;
    use super::*;
    use crate::mc::stream;

    /// Grey 0.3, whose relative MSE is then ten times its variance.
    fn noisy(variance: f32, seed: u64) -> Picture {
        let (mut picture, mut random) = (painted([200, 100], |_, _| [0.3; 3]), stream(seed, &[]));
        for pixel in &mut picture.pixels {
            let noise: f32 = StandardNormal.sample(&mut random);
            (pixel.mean, pixel.variance) = ([0.3 + noise * variance.sqrt(); 3], [variance; 3]);
        }
        picture
    }

    #[test]
    fn a_reference_as_noisy_as_the_picture_does_not_double_its_error() {
        let error = |variance| Errors::new(&noisy(variance, 1), &noisy(1e-4, 2)).rel_mse() / f64::from(10.0 * variance);
        assert!((error(1e-4) - 1.0).abs() < 0.06, "{}", error(1e-4));
        assert!((1.0..30.0).contains(&(error(1e-7) + 0.01)), "{}", error(1e-7));
    }

    #[test]
    fn exactly_the_worst_pixel_in_a_thousand_is_left_out() {
        let reference = painted([100, 20], |_, _| [0.3; 3]);
        let spoiled = |count: usize| painted([100, 20], |x, y| [if y == 0 && x < count { 100.3 } else { 0.4 }; 3]);
        let [two, three] = [2, 3].map(|count| Errors::new(&spoiled(count), &reference));
        assert!((two.trimmed_rel_mse() - 0.1).abs() < 1e-6 && (two.rel_mse() - 100.0999).abs() < 1e-3);
        assert!(three.trimmed_rel_mse() > 50.0);
        assert!((three.within(Crop { x: 0, y: 1, width: 9, height: 9 }) - 0.1).abs() < 1e-6);
    }
}
