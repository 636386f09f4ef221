//! The error of a pixel that is one stratified sequence.
//!
//! s² / n overstates it, and independent replicates would spoil the stratification. So the spread of the pixel's own
//! blocks gives the error of one block, and the rate θ at which variance falls, as n^-θ, carries that to the whole. One
//! pixel says little of θ. It is measured from halves, quarters and eighths over all pixels whose surroundings have
//! gained alike from stratification.
//!
//! Where rare paths bring the light, a pixel that has met none is too dark and sure of itself. Its neighbours have met
//! some, so its interval is at least as wide as their luck says.

use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;

use super::film::{BLOCKS, Pixel};
use super::{Picture, PixelEstimate, Sampler};
use crate::bsdf::Rgb;
use crate::mc::t_quantile_975;

/// Pixels are classed by their surroundings' mean rate, from 1 to 2.
const CLASSES: usize = 12;
/// The rate of an integrand with edges in two dimensions. Faster ones are not counted on.
const FASTEST_RATE: f64 = 1.5;
/// This many pixels' worth of evidence for θ = 1 keeps a small class from claiming a gain by luck.
const DOUBT: f64 = 30.0;
/// Rates slow down as the smooth part of the error vanishes, so only this much of a measured gain is extrapolated.
const PERSISTENCE: f64 = 0.85;

/// Blocks that are skewed by this much begin to count as holding a rare path, and then do so fully. One among eight
/// gives 0.8, and normal noise 0 ± 0.27.
const SKEWS: [f64; 2] = [0.4, 0.6];
/// Of the neighbours within this many pixels, the third unluckiest counts: an edge or one firefly seldom makes three.
const REACH: usize = 2;

/// What a pixel's blocks show.
struct Spread {
    /// The squared standard error if the blocks were independent.
    variance: DVec3,
    /// The sum of their deviations' cubes, over that of the squares to the power 1.5.
    skew: DVec3,
    blocks: u64,
}

impl Spread {
    /// `None` for a shard's part of a sequence, which fills its blocks unevenly.
    fn of(pixel: &Pixel) -> Option<Self> {
        let (size, count) = (pixel.block_size(), pixel.count);
        (pixel.skipped == 0 && size > 1).then(|| {
            let (mean, blocks) = (DVec3::from_slice(&pixel.mean), count.div_ceil(size));
            let (mut squares, mut cubes) = (DVec3::ZERO, DVec3::ZERO);
            for block in 0..blocks {
                let length = size.min(count - block * size) as f64;
                let deviation = (block_sum(pixel, block as usize) - mean * length) / length.sqrt();
                (squares, cubes) = (squares + deviation * deviation, cubes + deviation * deviation * deviation);
            }
            let variance = squares / ((blocks - 1) as f64 * count as f64);
            let skew = cubes / (squares * squares.map(f64::sqrt) + f64::MIN_POSITIVE);
            // Where the blocks agree by luck, one sample more or less across an edge is still in doubt.
            Self { variance: variance.max(independent_variance(pixel) / count as f64), skew, blocks }
        })
    }
}

/// The variance of a pixel's mean, from its own samples alone.
pub(super) fn block_variance(pixel: &Pixel) -> DVec3 {
    Spread::of(pixel).map_or_else(|| independent_variance(pixel), |spread| spread.variance)
}

/// The variance as far as rare, bright paths account for it.
fn rare_variance(spread: &Spread) -> Vec3 {
    (spread.variance * ((spread.skew - SKEWS[0]) / (SKEWS[1] - SKEWS[0])).clamp(DVec3::ZERO, DVec3::ONE)).as_vec3()
}

fn block_sum(pixel: &Pixel, block: usize) -> DVec3 {
    DVec3::from(pixel.blocks[block].map(f64::from))
}

/// s² / n. A lone sample stands for its own error.
fn independent_variance(pixel: &Pixel) -> DVec3 {
    let moments = pixel.moments();
    DVec3::from_slice(&if moments.count > 1 { moments.variance_of_mean() } else { moments.mean.map(|y| y * y) })
}

/// The mean rate between single samples and blocks, less 1.
fn own_gain(pixel: &Pixel, spread: &Spread) -> Option<f32> {
    let ratio = independent_variance(pixel).element_sum() / spread.variance.element_sum();
    ratio.is_finite().then(|| (ratio as f32).log2() / pixel.block_size().ilog2() as f32)
}

/// Squared differences between sibling blocks, at the finer and at the coarser of two sizes, scaled to sum to 1.
/// At θ = 1 their expectations are equal, and in general their ratio is 2^(1 - θ).
fn contrast(pixel: &Pixel) -> Option<[f64; 2]> {
    let full = (pixel.count / pixel.block_size()) as usize / 4 * 4;
    let level = |width: usize| {
        let sum = |start: usize| (start..start + width).map(|block| block_sum(pixel, block)).sum::<DVec3>();
        let pairs = (0..full).step_by(2 * width).map(|start| (sum(start) - sum(start + width)).length_squared());
        // The sum of squares, and its degrees of freedom.
        (pairs.sum::<f64>() / width as f64, (full / (2 * width)) as f64)
    };
    let ((fine, fine_count), (middle, middle_count)) = (level(1), level(2));
    let (coarse, coarse_count) = if full == BLOCKS { level(4) } else { (0.0, 0.0) };
    let total = fine + middle + coarse;
    let finer = fine * middle_count / fine_count + middle * coarse_count / middle_count;
    (total > 0.0).then(|| [finer / total, (middle + coarse) / total])
}

/// Each pixel's class, as a real number so that the result is continuous in the samples.
fn classes(gains: Vec<Option<f32>>, width: usize) -> Vec<f32> {
    let class = |index: usize| {
        let (x, y) = (index % width, index / width);
        let rows = gains.chunks(width).skip(y.saturating_sub(1)).take(2 + y.min(1));
        let around = rows.flat_map(|row| &row[x.saturating_sub(1)..(x + 2).min(width)]).flatten();
        let (sum, count) = around.fold((0.0, 0.0), |(sum, count), gain| (sum + gain, count + 1.0));
        (sum / f32::max(count, 1.0)).clamp(0.0, 0.999) * (CLASSES - 1) as f32
    };
    (0..gains.len()).into_par_iter().map(class).collect()
}

fn rates(pixels: &[Pixel], classes: &[f32]) -> [f64; CLASSES] {
    let part = |(pixels, classes): (&[Pixel], &[f32])| {
        let mut sums = [DVec2::ZERO; CLASSES];
        for (pixel, &class) in
            pixels.iter().zip(classes).filter(|(pixel, _)| pixel.skipped == 0 && pixel.block_size() > 1)
        {
            let Some(contrast) = contrast(pixel) else { continue };
            for (sum, share) in sums[class as usize..].iter_mut().zip([1.0 - class.fract(), class.fract()]) {
                *sum += DVec2::from(contrast) * f64::from(share);
            }
        }
        sums
    };
    // Parts of a fixed size are rounded alike at any thread count.
    let parts: Vec<_> = pixels.par_chunks(2048).zip(classes.par_chunks(2048)).map(part).collect();
    let sums: [[f64; 2]; CLASSES] =
        std::array::from_fn(|class| (parts.iter().map(|sums| sums[class]).sum::<DVec2>() + DOUBT * 0.4).into());
    sums.map(|[finer, coarser]| (1.0 + PERSISTENCE * (finer / coarser).log2()).clamp(1.0, FASTEST_RATE))
}

/// The true variance over [`Spread::variance`], where variance falls as n^-`rate`.
fn correction(pixel: &Pixel, blocks: f64, rate: f64) -> f64 {
    let (count, size) = (pixel.count, pixel.block_size());
    // Any count is a sum of powers of two, each a stratified set of its own.
    let parts = (0..=count.ilog2()).filter(|bit| count >> bit & 1 == 1);
    let whole: f64 = parts.map(|bit| ((f64::from(bit) - f64::from(size.ilog2())) * (2.0 - rate)).exp2()).sum();
    let each = whole * size as f64 / count as f64;
    each * (blocks - 1.0) / (blocks - each)
}

/// The variance that rare, bright paths have given each pixel's neighbours.
fn missed_variance(rare: Vec<Vec3>, width: usize) -> impl Fn(usize) -> Rgb + Sync {
    move |index| {
        let ((x, y), mut largest) = ((index % width, index / width), [Rgb::ZERO; 3]);
        for row in y.saturating_sub(REACH)..(y + REACH + 1).min(rare.len() / width) {
            for column in
                (x.saturating_sub(REACH)..(x + REACH + 1).min(width)).filter(|&column| (column, row) != (x, y))
            {
                let mut variance = Rgb::from(rare[row * width + column]);
                for kept in &mut largest {
                    (*kept, variance) = (kept.max(variance), kept.min(variance));
                }
            }
        }
        largest[2]
    }
}

/// Every pixel's estimate, with its error.
pub(super) fn develop(pixels: &[Pixel], [width, height]: [u32; 2], sampler: Sampler) -> Picture {
    // Whole spreads would take more memory than they save time.
    let shown = |pixel| {
        Spread::of(pixel).map_or((None, Vec3::ZERO), |spread| (own_gain(pixel, &spread), rare_variance(&spread)))
    };
    let (gains, rare): (Vec<_>, Vec<_>) = pixels.par_iter().map(shown).unzip();
    let stratified = (sampler != Sampler::Random).then(|| {
        let classes = classes(gains, width as usize);
        (rates(pixels, &classes), classes)
    });
    let quantiles: Vec<f64> = (0..100).map(|freedom| t_quantile_975(f64::from(freedom.max(1)))).collect();
    let (missed, normal) = (missed_variance(rare, width as usize), t_quantile_975(1e9) as f32);
    let estimate = |(index, pixel): (usize, &Pixel)| {
        let count = pixel.count;
        let (variance, freedom) = match (&stratified, Spread::of(pixel)) {
            (Some((rates, classes)), Some(spread)) => {
                let (class, share) = (classes[index] as usize, f64::from(classes[index].fract()));
                let rate = rates[class] * (1.0 - share) + rates[class + 1] * share;
                (spread.variance * correction(pixel, spread.blocks as f64, rate), spread.blocks - 1)
            }
            _ => (independent_variance(pixel), count.saturating_sub(1)),
        };
        let quantile = quantiles.get(freedom as usize).copied().unwrap_or_else(|| t_quantile_975(freedom as f64));
        // A lamp or the sky, seen directly, is exact whatever lies beside it.
        let is_exact = pixel.m2 == [0.0; 4] && pixel.mean != [0.0; 3];
        let least = if is_exact { Rgb::ZERO } else { missed(index).sqrt() * normal };
        PixelEstimate {
            mean: DVec3::from_slice(&pixel.mean).as_vec3().into(),
            variance: variance.as_vec3().into(),
            ci95: (variance.map(f64::sqrt) * quantile).as_vec3a().max(least).into(),
            ess: pixel.moments().ess()[3] as f32,
            samples: count as f32,
        }
    };
    Picture::new(width as usize, height as usize, pixels.par_iter().enumerate().map(estimate).collect())
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn intervals_hold_where_a_pixel_may_have_missed_the_rare_paths_that_its_neighbours_found() {
        let mut random = crate::mc::stream(0, &[]);
        for hits in [0.5, 1.0, 3.0] {
            let mut pixel = |_| {
                let mut sample =
                    |_| Rgb::splat(random.random::<f32>() + 100.0 * f32::from(random.random_bool(hits / 256.0)));
                Pixel::of(0, &(0..256).map(&mut sample).collect::<Vec<_>>())
            };
            let (pixels, truth): (Vec<Pixel>, _) =
                ((0..1600).map(&mut pixel).collect(), 0.5 + 100.0 * hits as f32 / 256.0);
            let covered = |width: u32, pixels: &[Pixel]| {
                let picture = develop(pixels, [width; 2], Sampler::Random);
                picture.pixels.iter().filter(|pixel| (pixel.mean[0] - truth).abs() <= pixel.ci95[0]).count()
            };
            assert!(covered(40, &pixels) > 1490, "{hits}: {}", covered(40, &pixels));
            if hits <= 1.0 {
                assert!(pixels.chunks(1).take(400).map(|alone| covered(1, alone)).sum::<usize>() < 300);
            }
        }
    }
}
