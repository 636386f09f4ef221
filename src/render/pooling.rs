//! The weighted mean of independent renders.
//!
//! Renders whose paths are equally good count by their paths, which were fixed before they were drawn. Others count by
//! their precision. That is measured on one colour of a checkerboard and used on the other, since a weight that has
//! seen a pixel's own samples would favour the unlucky dark ones.

use std::path::Path;

use super::learn::SQUARE;
use super::picture::DARK;
use super::{Picture, PixelEstimate};
use crate::bsdf::luminance;
use crate::io::ImageError;
use crate::mc::kish_ess;

/// The side of the tiles over which brightness is averaged, so that a firefly does not excuse its own error.
const TILE: usize = 8;

/// Pools the files. Their paths are equally good if they are `alike`.
pub(super) fn pool(paths: &[&Path], alike: bool) -> Result<Picture, ImageError> {
    let precisions = if alike { None } else { Some(precisions(paths)?) };
    let mut pooled = Picture::new(0, 0, Vec::new());
    let mut totals = Vec::new();
    for (file, path) in paths.iter().enumerate() {
        let Picture { width, height, pixels } = Picture::read_exr(path)?;
        (pooled.width, pooled.height) = (width, height);
        pooled.pixels.resize(pixels.len(), PixelEstimate::default());
        totals.resize(pixels.len(), 0.0);
        for (index, pixel) in pixels.iter().enumerate().filter(|(_, pixel)| pixel.samples > 0.0) {
            let weight = precisions.as_ref().map_or(pixel.samples.into(), |all| all[1 - color(index, width)][file]);
            totals[index] += weight;
            pooled.pixels[index] = blend(&pooled.pixels[index], pixel, (weight / totals[index]) as f32);
        }
    }
    Ok(pooled)
}

/// A field is as large as the squares whose pixels may share their paths.
fn color(pixel: usize, width: usize) -> usize {
    (pixel % width / SQUARE + pixel / width / SQUARE) % 2
}

/// Sums over the channels of one colour's pixels in a tile.
#[derive(Clone, Copy, Default)]
struct Tile {
    values: f64,
    mean: f64,
    variance: f64,
    samples: f64,
}

/// For each colour of the checkerboard, each file's inverse relative MSE.
fn precisions(paths: &[&Path]) -> Result<[Vec<f64>; 2], ImageError> {
    let mut colors = [Vec::new(), Vec::new()];
    for path in paths {
        let Picture { width, height, pixels } = Picture::read_exr(path)?;
        let mut tiles = [(); 2].map(|()| vec![Tile::default(); width.div_ceil(TILE) * height.div_ceil(TILE)]);
        for (index, pixel) in pixels.iter().enumerate() {
            let place = index / width / TILE * width.div_ceil(TILE) + index % width / TILE;
            let tile = &mut tiles[color(index, width)][place];
            tile.values += 3.0;
            tile.mean += f64::from(pixel.mean.iter().sum::<f32>());
            tile.variance += f64::from(pixel.variance.iter().sum::<f32>());
            tile.samples += f64::from(pixel.samples);
        }
        colors.iter_mut().zip(tiles).for_each(|(files, tiles)| files.push(tiles));
    }
    Ok(colors.map(|files| {
        let mut errors = vec![1e-30; files.len()];
        for place in (0..files[0].len()).filter(|&place| files[0][place].values > 0.0) {
            let tiles = || files.iter().map(|tiles| tiles[place]);
            let samples = tiles().map(|tile| tile.samples).sum::<f64>().max(1.0);
            let truth: f64 = tiles().map(|tile| tile.samples / samples * tile.mean).sum();
            let noise: f64 = tiles().map(|tile| (tile.samples / samples).powi(2) * tile.variance).sum();
            for (error, tile) in errors.iter_mut().zip(tiles()) {
                // A render that has missed a light knows nothing of that error. Three standard errors are allowed,
                // of channels that may go together.
                let missed = ((truth - tile.mean).max(0.0).powi(2) - 27.0 * (noise + tile.variance)).max(0.0);
                *error += (tile.variance + missed / tile.values) / ((truth / tile.values).powi(2) + f64::from(DARK));
            }
        }
        errors.iter().map(|error| error.recip().max(1e-30)).collect()
    }))
}

/// `b` has this `share` of the weight.
fn blend(a: &PixelEstimate, b: &PixelEstimate, share: f32) -> PixelEstimate {
    let (first, second) = (1.0 - share, share);
    let [(sum_a, squares_a), (sum_b, squares_b)] = [(a, first), (b, second)].map(|(pixel, share)| {
        let sum = f64::from(luminance(pixel.mean.into())) * f64::from(share);
        (sum, if pixel.ess > 0.0 { sum * sum / f64::from(pixel.ess) } else { 0.0 })
    });
    PixelEstimate {
        mean: [0, 1, 2].map(|c| first * a.mean[c] + second * b.mean[c]),
        variance: [0, 1, 2].map(|c| first * first * a.variance[c] + second * second * b.variance[c]),
        // Each part keeps its own t quantile, which errs on the wide side.
        ci95: [0, 1, 2].map(|c| (first * a.ci95[c]).hypot(second * b.ci95[c])),
        ess: kish_ess(sum_a + sum_b, squares_a + squares_b) as f32,
        samples: a.samples + b.samples,
    }
}
