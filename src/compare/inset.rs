//! The places of an image that show what each strategy is good for.

use glam::DVec2;

use super::Crop;
use crate::render::{Picture, PixelEstimate};
use crate::scene::Scene;

/// So many fit side by side under a picture.
const MOST: usize = 3;

/// A place to look at closely.
#[derive(Clone, Debug, PartialEq)]
pub struct Inset {
    /// Where it is.
    pub crop: Crop,
    /// The name of the material that fills most of it, and whether that is glossy.
    pub surface: Option<(String, bool)>,
    /// The column that looks worse here and the one that looks better, if it was placed to show that.
    pub contrast: Option<[usize; 2]>,
}

/// The `given` crops, or else those where one column gains most on its neighbour.
pub(super) fn place(scene: &Scene, given: &[Crop], pictures: &[&Picture], reference: &Picture) -> Vec<Inset> {
    let chosen = match given {
        [] => choose(pictures, reference),
        _ => given.iter().map(|&crop| (crop, None)).collect(),
    };
    chosen.into_iter().map(|(crop, contrast)| Inset { crop, surface: surface(scene, crop), contrast }).collect()
}

fn surface(scene: &Scene, crop: Crop) -> Option<(String, bool)> {
    let at = |start: usize, length: usize, step: usize| (start + length * (2 * step + 1) / 8) as u32;
    let pick = |i: usize| scene.pick(at(crop.x, crop.width, i % 4), at(crop.y, crop.height, i / 4));
    let seen: Vec<usize> = (0..16).filter_map(pick).map(|pick| pick.material).collect();
    let most = seen.iter().find(|&material| seen.iter().filter(|&other| other == material).count() >= 10)?;
    let named = &scene.materials()[*most];
    Some((named.name.clone(), named.material.roughness().is_some()))
}

/// A picture's relative error, as summed-area tables of its size and of its square.
struct Noise {
    stride: usize,
    sums: Vec<DVec2>,
}

impl Noise {
    fn new(picture: &Picture, reference: &Picture) -> Self {
        let grey = |pixel: &PixelEstimate| f64::from(pixel.mean.iter().sum::<f32>()) / 3.0;
        let stride = picture.width + 1;
        let mut sums = vec![DVec2::ZERO; stride * (picture.height + 1)];
        for (index, (pixel, truth)) in picture.pixels.iter().zip(&reference.pixels).enumerate() {
            let at = (index / picture.width + 1) * stride + index % picture.width + 1;
            // The cap keeps one firefly from swamping the precision of all later sums.
            let error = ((grey(pixel) - grey(truth)) / grey(truth).hypot(0.1)).abs().min(100.0);
            sums[at] = DVec2::new(error, error * error) + sums[at - 1] + sums[at - stride] - sums[at - stride - 1];
        }
        Self { stride, sums }
    }

    /// The squared mean and the mean square in `crop`, with what the eye cannot see added.
    fn within(&self, Crop { x, y, width, height }: Crop) -> DVec2 {
        let row = |y: usize| self.sums[y * self.stride + x + width] - self.sums[y * self.stride + x];
        let means = (row(y + height) - row(y)) / (width * height) as f64;
        DVec2::new(means.x * means.x, means.y) + 1e-5
    }
}

/// How well a place shows a gain. Dense noise looks the same under any seed, where a few fireflies do not.
fn merit(worse: DVec2, better: DVec2) -> f64 {
    let (gain, density) = ((worse / better).min_element(), worse.x / worse.y);
    if gain > 1.3 { gain.ln() * worse.x.powf(0.1) * density.powf(1.5) } else { 0.0 }
}

fn choose(pictures: &[&Picture], reference: &Picture) -> Vec<(Crop, Option<[usize; 2]>)> {
    let noises: Vec<Noise> = pictures.iter().map(|picture| Noise::new(picture, reference)).collect();
    let (width, height) =
        ((reference.width / 10).max(8).min(reference.width), (reference.width / 15).max(6).min(reference.height));
    let corners = |room: usize, side: usize| (0..=room - side).step_by(side.div_ceil(4));
    let crops = corners(reference.height, height)
        .flat_map(|y| corners(reference.width, width).map(move |x| Crop { x, y, width, height }));
    // Each column against the one before it; then, while there is room, where the earlier one wins.
    let (forward, last) = ((1..pictures.len()).map(|better| [better - 1, better]), pictures.len() - 1);
    let contrasts = forward.clone().chain(forward.rev().map(|[a, b]| [b, a])).map(Some).chain([None; 2]);
    let mut chosen: Vec<(Crop, Option<[usize; 2]>)> = Vec::new();
    for contrast in contrasts {
        let score = |crop: Crop| match contrast.map(|columns| columns.map(|column| noises[column].within(crop))) {
            Some([worse, better]) => merit(worse, better),
            None => noises[last].within(crop).x,
        };
        let free = crops.clone().filter(|crop| !chosen.iter().any(|(taken, _)| taken.surroundings().overlaps(*crop)));
        let best = free.map(|crop| (score(crop), crop)).max_by(|a, b| a.0.total_cmp(&b.0));
        if chosen.len() < if contrast.is_some() { MOST } else { 2 } {
            chosen.extend(best.filter(|(score, _)| *score > 0.0).map(|(_, crop)| (crop, contrast)));
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::super::testing::painted;
    use super::*;

    #[test]
    fn each_inset_shows_what_one_column_gains() {
        let spoiled = |places: &'static [[usize; 2]]| {
            let near = |x: usize, y: usize| places.iter().any(|at| x.abs_diff(at[0]) < 3 && y.abs_diff(at[1]) < 3);
            painted([96, 64], move |x, y| [if near(x, y) { 0.5 } else { 0.3 }; 3])
        };
        let [first, second, clean] = [spoiled(&[[12, 50], [70, 20]]), spoiled(&[[70, 20]]), spoiled(&[])];
        let chosen = choose(&[&first, &second, &clean], &clean);
        let pixel = |x, y| Crop { x, y, width: 1, height: 1 };
        assert_eq!(chosen.iter().map(|inset| inset.1).collect::<Vec<_>>(), [Some([0, 1]), Some([1, 2])]);
        assert!(chosen[0].0.overlaps(pixel(12, 50)) && chosen[1].0.overlaps(pixel(70, 20)), "{chosen:?}");
    }
}
