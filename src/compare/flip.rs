//! FLIP: how much a viewer who flips between two images sees them differ, from 0 to 1 for each pixel.
//!
//! After Andersson et al., "FLIP: A Difference Evaluator for Alternating Images" (2020) and "Visualizing Errors in
//! Rendered High Dynamic Range Images" (2021), with their default viewing conditions and tone mapper.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

use glam::{Mat3A, Vec3A};
use rayon::prelude::*;

use crate::mc::quantile;
use crate::render::Picture;

/// A 0.7 m wide screen of 3840 pixels, seen from 0.7 m.
const PIXELS_PER_DEGREE: f32 = 3840.0 * PI / 180.0;

/// Linear RGB to XYZ over the D65 white's XYZ.
const TO_XYZ: Mat3A = Mat3A::from_cols(
    Vec3A::new(0.433_895_4, 0.212_636_8, 0.017_752_42),
    Vec3A::new(0.376_242_4, 0.715_183, 0.109_465_6),
    Vec3A::new(0.189_862_2, 0.072_180_2, 0.872_782),
);

/// What the numbers in an image can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Range {
    /// Linear values from 0 to 1, as decoded from a PNG.
    Low,
    /// Any radiance. FLIP takes the worst error over the exposures that the reference calls for.
    High,
}

/// The FLIP error of each pixel of each image. All have the size of `reference`.
pub(crate) fn flip(images: &[&Picture], reference: &Picture, range: Range) -> Vec<Vec<f32>> {
    let mut maps = vec![vec![0.0_f32; reference.pixels.len()]; images.len()];
    let gains = match range {
        Range::Low => vec![None],
        Range::High => exposures(reference).map(|stops| Some(stops.exp2())).collect(),
    };
    let largest = color_distance(hunt_lab(Vec3A::Y), hunt_lab(Vec3A::Z));
    for gain in gains {
        let expected = perceive(reference, gain);
        for (map, image) in maps.iter_mut().zip(images) {
            let pairs = perceive(image, gain).into_par_iter().zip(&expected);
            pairs.zip(map).for_each(|((seen, expected), worst)| *worst = worst.max(seen.error(expected, largest)));
        }
    }
    maps
}

/// From the exposure that shows the brightest pixel at 0.85 to the one that shows the median there.
fn exposures(reference: &Picture) -> impl Iterator<Item = f32> {
    /// Where [`aces`] reaches 0.85.
    const BRIGHT: f32 = 2.118_872;
    let luminance = |rgb: [f32; 3]| Vec3A::from(rgb).dot(Vec3A::new(0.2126, 0.7152, 0.0722));
    let levels: Vec<f32> = reference.pixels.iter().map(|pixel| luminance(pixel.mean).clamp(0.0, 1e30)).collect();
    let most = levels.iter().copied().fold(f32::EPSILON, f32::max);
    let median = quantile(levels, 0.5).max(f32::EPSILON);
    let (start, stop) = ((BRIGHT / most).log2(), (BRIGHT / median).log2());
    let count = ((stop - start).ceil() as usize).max(2);
    (0..count).map(move |index| start + (stop - start) * index as f32 / (count - 1) as f32)
}

/// Narkowicz's fit to the ACES curve.
fn aces(color: Vec3A) -> Vec3A {
    let x = 0.6 * color.clamp(Vec3A::ZERO, Vec3A::splat(1e6));
    x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)
}

/// What the eye makes of one pixel.
struct Percept {
    color: [f32; 3],
    edge: f32,
    point: f32,
}

impl Percept {
    fn error(&self, other: &Self, largest_distance: f32) -> f32 {
        // The first 40% of the colour distances take 95% of the scale.
        let distance = color_distance(self.color.into(), other.color.into()) / largest_distance;
        let color = if distance < 0.4 { distance * (0.95 / 0.4) } else { 0.95 + (distance - 0.4) * (0.05 / 0.6) };
        let feature = ((self.edge - other.edge).abs().max((self.point - other.point).abs()) * FRAC_1_SQRT_2).sqrt();
        color.powf(1.0 - feature)
    }
}

fn perceive(picture: &Picture, gain: Option<f32>) -> Vec<Percept> {
    let shown = |rgb: Vec3A| gain.map_or(rgb, |gain| aces(rgb * gain)).max(Vec3A::ZERO).min(Vec3A::ONE);
    let xyz: Vec<Vec3A> = picture.pixels.par_iter().map(|pixel| TO_XYZ * shown(pixel.mean.into())).collect();
    let plane = |weights: [f32; 3]| xyz.iter().map(|xyz| xyz.dot(weights.into())).collect::<Vec<_>>();
    let (light, red_green, blue_yellow) = (plane([0.0, 1.0, 0.0]), plane([1.0, -1.0, 0.0]), plane([0.0, 1.0, -1.0]));
    let filter = |plane: &[f32], across: &[f32], down: &[f32]| convolve(plane, picture.width, across, down);

    // The eye's contrast sensitivity is a Gaussian for each opponent colour, and two for blue against yellow.
    let blur = |plane: &[f32], spread: f32| {
        let taps = taps(10, &|x| (-(PI * x / PIXELS_PER_DEGREE).powi(2) / spread).exp());
        (filter(plane, &unit(&taps), &unit(&taps)), taps.iter().sum::<f32>().powi(2) / spread.sqrt())
    };
    let (y, cx) = (blur(&light, 0.0047).0, blur(&red_green, 0.0053).0);
    let ((wide, wide_mass), (narrow, narrow_mass)) = (blur(&blue_yellow, 0.04), blur(&blue_yellow, 0.025));
    let wide_share = 34.1 * wide_mass / (34.1 * wide_mass + 13.5 * narrow_mass);

    let sigma = 0.5 * 0.082 * PIXELS_PER_DEGREE;
    let gaussian = |x: f32| (-0.5 * (x / sigma).powi(2)).exp();
    let smooth = unit(&taps(9, &gaussian));
    let [edges, points] = [taps(9, &|x| -x * gaussian(x)), taps(9, &|x| ((x / sigma).powi(2) - 1.0) * gaussian(x))]
        .map(|detector| [filter(&light, &unit(&detector), &smooth), filter(&light, &smooth, &unit(&detector))]);

    let to_rgb = TO_XYZ.inverse();
    let percept = |i: usize| {
        let cz = wide_share * wide[i] + (1.0 - wide_share) * narrow[i];
        let rgb = (to_rgb * Vec3A::new(y[i] + cx[i], y[i], y[i] - cz)).clamp(Vec3A::ZERO, Vec3A::ONE);
        let strength = |[across, down]: &[Vec<f32>; 2]| (across[i] * across[i] + down[i] * down[i]).sqrt();
        Percept { color: hunt_lab(rgb).into(), edge: strength(&edges), point: strength(&points) }
    };
    (0..xyz.len()).into_par_iter().map(percept).collect()
}

fn taps(radius: i32, shape: &dyn Fn(f32) -> f32) -> Vec<f32> {
    (-radius..=radius).map(|x| shape(x as f32)).collect()
}

/// Scaled so that the positive taps sum to 1, and the negative ones to -1.
fn unit(taps: &[f32]) -> Vec<f32> {
    let total = |sign: f32| taps.iter().map(|tap| (tap * sign).max(0.0)).sum::<f32>();
    taps.iter().map(|tap| tap / total(tap.signum())).collect()
}

/// A separable filter, with the border's pixels repeated beyond it.
fn convolve(plane: &[f32], width: usize, across: &[f32], down: &[f32]) -> Vec<f32> {
    let add = |sums: &mut [f32], values: &[f32], tap: f32| sums.iter_mut().zip(values).for_each(|(s, v)| *s += tap * v);
    let (last_row, margin) = (plane.len() / width - 1, across.len() / 2);
    let mut result = vec![0.0; plane.len()];
    result.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        let mut padded = vec![0.0; width + 2 * margin];
        for (offset, &tap) in down.iter().enumerate() {
            let source = (y + offset).saturating_sub(down.len() / 2).min(last_row);
            add(&mut padded[margin..margin + width], &plane[source * width..], tap);
        }
        let (first, last) = (padded[margin], padded[margin + width - 1]);
        padded[..margin].fill(first);
        padded[margin + width..].fill(last);
        across.iter().enumerate().for_each(|(offset, &tap)| add(row, &padded[offset..], tap));
    });
    result
}

/// CIELAB, with colours paler in the dark (the Hunt effect).
fn hunt_lab(rgb: Vec3A) -> Vec3A {
    const KNEE: f32 = 6.0 / 29.0;
    let curve = |t: f32| if t > KNEE * KNEE * KNEE { t.cbrt() } else { t / (3.0 * KNEE * KNEE) + 4.0 / 29.0 };
    let [x, y, z] = (TO_XYZ * rgb).to_array().map(curve);
    let lightness = 116.0 * y - 16.0;
    Vec3A::new(lightness, 5.0 * lightness * (x - y), 2.0 * lightness * (y - z))
}

/// The HyAB distance, compressed.
fn color_distance(a: Vec3A, b: Vec3A) -> f32 {
    let step = a - b;
    (step.x.abs() + (step.y * step.y + step.z * step.z).sqrt()).powf(0.7)
}

#[cfg(test)]
mod tests {
    use super::super::testing::painted;
    use super::*;

    /// The means are those of flip-evaluator on the same patterns; `benchmarks/flip.py` compares on renders.
    #[test]
    fn agrees_with_flip_evaluator() {
        let pattern = |x: usize, y: usize| [(x * y % 17) as f32 / 16.0, (x / 6 % 2) as f32 * 0.7, y as f32 / 40.0];
        let changed = |x: usize, y: usize| pattern(x + y / 20, y).map(|value| value * if x < 24 { 0.8 } else { 1.0 });
        for (range, power, expected) in [(Range::Low, 1, 0.370_17), (Range::High, 4, 0.494_31)] {
            let stretch = |rgb: [f32; 3]| rgb.map(|value| (value * power as f32).powi(power));
            let reference = painted([48, 40], |x, y| stretch(pattern(x, y)));
            let image = painted([48, 40], |x, y| stretch(changed(x, y)));
            let maps = flip(&[&image, &reference], &reference, range);
            let mean = maps[0].iter().sum::<f32>() / 1920.0;
            assert!((mean - expected).abs() < 1e-4, "{range:?}: {mean}");
            assert!(maps[1].iter().all(|&error| error == 0.0));
        }
    }
}
