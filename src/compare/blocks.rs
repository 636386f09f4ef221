//! The difference of two images in blocks of 8 × 8 pixels, with the noise that each block shows.

use std::ops::Range;

use crate::render::{Picture, PixelEstimate};

/// The side of a block in pixels.
pub(super) const SIDE: usize = 8;
/// A block whose light rests on fewer effective paths than this has not seen the tail of their values.
const FEW_PATHS: f64 = 25.0;

/// Sums over a quarter of a block, of the image and then of the reference.
#[derive(Clone, Copy, Default)]
struct Quarter {
    pixels: f64,
    sums: [f64; 2],
    variances: [f64; 2],
    largest_variances: [f64; 2],
}

/// One block in units of the brightness around it, so that a lamp counts no more than a wall.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// The image's sum less the reference's.
    pub difference: f64,
    /// The reference's sum.
    pub reference: f64,
    /// The sum of a surface too dark to matter, which keeps ratios finite.
    pub floor: f64,
    /// The variance of `difference` by the variance channels.
    pub stated: f64,
    /// The variance of `difference` by the scatter between the block's quarters.
    pub scatter: f64,
}

#[derive(Clone, Copy)]
struct Weight {
    /// Of the block's sums.
    sum: f64,
    /// Of a rare path. A firefly lowers the weight of its own block, but one not yet seen would have fallen elsewhere.
    jump: f64,
}

/// One channel of two images.
pub(super) struct Blocks {
    pub columns: usize,
    pub rows: usize,
    pub blocks: Vec<Block>,
    /// The largest that one rare path may add to the image, and to the reference.
    pub jumps: [f64; 2],
    /// Whether both images state their variance.
    pub both_stated: bool,
}

impl Blocks {
    /// `mix` weighs red, green and blue.
    pub fn new(pictures: [&Picture; 2], mix: [f64; 3]) -> Self {
        let (columns, rows) = (pictures[0].width.div_ceil(SIDE), pictures[0].height.div_ceil(SIDE));
        let (quarters, greys) = (quarters(pictures, mix), quarters(pictures, [1.0 / 3.0; 3]));
        let both_stated = pictures.into_iter().all(states_variance);
        // Weights that follow the noise of one image would bias the difference. Those that follow the two pooled by
        // their precision are uncorrelated with it.
        let first = weights(&greys, columns, 0.5).0;
        let (weights, floor) = weights(&greys, columns, image_precision_share(&greys, &first));

        let weighted =
            |side: usize| -> f64 { quarters.iter().zip(&weights).map(|(b, w)| w.sum * total(b).sums[side]).sum() };
        let gain = Some(weighted(0) / weighted(1)).filter(|gain| gain.is_finite()).unwrap_or(1.0);
        let (mut jumps, mut starved) = ([0.0_f64; 2], [0.0; 2]);
        let block = |(quarters, &Weight { sum: weight, jump: jump_weight }): (&[Quarter; 4], &Weight)| {
            let (all, residuals) = (total(quarters), deviations(quarters, [1.0, -gain]));
            // A lone outlier stands 4/3 as far from the other three quarters as from the mean of four.
            let outliers =
                [1.0, -1.0].map(|sign| residuals.iter().fold(0.0, |most, r| (sign * r * 4.0 / 3.0).max(most)));
            for side in 0..2 {
                let jump = if both_stated { all.largest_variances[side].sqrt() } else { outliers[side] };
                jumps[side] = jumps[side].max(jump_weight * jump);
                let (own, other) = (all.sums[side], all.sums[1 - side]);
                if own < 0.5 * other && all.variances[side] * FEW_PATHS > own * own {
                    starved[side] += weight * (other - own);
                }
            }
            Block {
                difference: weight * (all.sums[0] - all.sums[1]),
                reference: weight * all.sums[1].abs(),
                floor: weight * all.pixels * floor,
                stated: weight * weight * (all.variances[0] + all.variances[1]),
                scatter: weight * weight * dot(residuals, residuals) * 4.0 / 3.0,
            }
        };
        let blocks = quarters.iter().zip(&weights).map(block).collect();
        // Where most of the light is missing and a few paths carry the rest, the paths not yet seen are larger still.
        let jumps = [0, 1].map(|side| jumps[side].max(starved[side] / 4.0));
        Self { columns, rows, blocks, jumps, both_stated }
    }

    /// The sum of some blocks.
    pub fn sum(&self, columns: Range<usize>, rows: Range<usize>) -> Block {
        let inside = rows.flat_map(|row| &self.blocks[row * self.columns..][columns.clone()]);
        inside.fold(Block::default(), |sum, block| Block {
            difference: sum.difference + block.difference,
            reference: sum.reference + block.reference,
            floor: sum.floor + block.floor,
            stated: sum.stated + block.stated,
            scatter: sum.scatter + block.scatter,
        })
    }
}

/// Whether nearly every pixel has a variance.
pub(super) fn states_variance(picture: &Picture) -> bool {
    let known = picture.pixels.iter().filter(|pixel| pixel.variance.iter().all(|variance| variance.is_finite()));
    known.count() * 10 >= picture.pixels.len() * 9
}

fn quarters(pictures: [&Picture; 2], mix: [f64; 3]) -> Vec<[Quarter; 4]> {
    let (width, height) = (pictures[0].width, pictures[0].height);
    let columns = width.div_ceil(SIDE);
    let mixed = |values: [f32; 3]| (0..3).map(|c| mix[c] * f64::from(values[c])).sum::<f64>();
    // The channels of a path rise and fall together, so their standard errors add.
    let variance =
        |pixel: &PixelEstimate| mixed(pixel.variance.map(|v| if v.is_finite() { v.abs().sqrt() } else { 0.0 })).powi(2);
    // A block that the border cuts short is still split in its middle.
    let half = |at: usize, end: usize| usize::from(2 * (at % SIDE) >= (end - at / SIDE * SIDE).min(SIDE));
    let mut blocks = vec![[Quarter::default(); 4]; columns * height.div_ceil(SIDE)];
    for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
        let pixels = pictures.map(|picture| &picture.pixels[y * width + x]);
        if pixels.iter().all(|pixel| mixed(pixel.mean).is_finite()) {
            let quarter = &mut blocks[y / SIDE * columns + x / SIDE][2 * half(y, height) + half(x, width)];
            quarter.pixels += 1.0;
            for (side, pixel) in pixels.into_iter().enumerate() {
                quarter.sums[side] += mixed(pixel.mean);
                quarter.variances[side] += variance(pixel);
                quarter.largest_variances[side] = quarter.largest_variances[side].max(variance(pixel));
            }
        }
    }
    blocks
}

fn total(quarters: &[Quarter; 4]) -> Quarter {
    quarters.iter().fold(Quarter::default(), |all, quarter| Quarter {
        pixels: all.pixels + quarter.pixels,
        sums: [0, 1].map(|side| all.sums[side] + quarter.sums[side]),
        variances: [0, 1].map(|side| all.variances[side] + quarter.variances[side]),
        largest_variances: [0, 1].map(|side| all.largest_variances[side].max(quarter.largest_variances[side])),
    })
}

/// How far each quarter of a blend of the two images is from its share of the block.
fn deviations(quarters: &[Quarter; 4], blend: [f64; 2]) -> [f64; 4] {
    let (all, blended) = (total(quarters), |quarter: &Quarter| dot(blend, quarter.sums));
    quarters.map(|quarter| blended(&quarter) - blended(&all) * quarter.pixels / all.pixels.max(1.0))
}

fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The reference's part in the noise of the difference. Only its own noise correlates it with that difference.
fn image_precision_share(blocks: &[[Quarter; 4]], weights: &[Weight]) -> f64 {
    let (mut own, mut all) = (0.0, 0.0);
    for (block, Weight { sum: weight, .. }) in blocks.iter().zip(weights) {
        let difference = deviations(block, [-weight, *weight]);
        own += dot(deviations(block, [0.0, *weight]), difference);
        all += dot(difference, difference);
    }
    // An image that is black but for a few lucky paths only looks clean, as its weights shrink just those.
    let lit = [0, 1].map(|side| blocks.iter().filter(|block| total(block).sums[side] != 0.0).count());
    let is_sparse = |side: usize| 2 * lit[side] < lit[1 - side];
    // Where one image is much the cleaner it decides alone, since even a small share of a firefly is bright.
    match own / all {
        ..0.25 if !is_sparse(1) => 0.0,
        0.75.. if !is_sparse(0) => 1.0,
        share if share.is_nan() => 0.5,
        share => share.clamp(0.25, 0.75),
    }
}

/// One over the brightest block around each block, and the level below which it is dark.
fn weights(blocks: &[[Quarter; 4]], columns: usize, image_share: f64) -> (Vec<Weight>, f64) {
    let level = |all: Quarter| dot([image_share, 1.0 - image_share], all.sums).abs() / all.pixels.max(1.0);
    let levels: Vec<f64> = blocks.iter().map(|block| level(total(block))).collect();
    // The square of the mean root is a typical level, which neither lamps nor a black background decide.
    let typical = (levels.iter().map(|level| level.sqrt()).sum::<f64>() / levels.len() as f64).powi(2);
    let floor = (0.1 * typical).max(1e-30);
    let around = |at: usize, count: usize| at.saturating_sub(1)..(at + 2).min(count);
    let weight = |index: usize| {
        let rows = around(index / columns, levels.len() / columns);
        let near = rows.flat_map(|row| around(index % columns, columns).map(move |column| row * columns + column));
        // A block's own noise would bias its weight, so its own level counts only where it stands out, as a lamp does.
        let others = near.filter(|&other| other != index).map(|other| levels[other]).fold(0.0, f64::max);
        let with_own = |level: f64| 1.0 / (floor + others.max(0.5 * level));
        let Quarter { sums: [image, reference], pixels, .. } = total(&blocks[index]);
        let in_both = image.abs().min(reference.abs()) / pixels.max(1.0);
        Weight { sum: with_own(levels[index]), jump: with_own(in_both) }
    };
    ((0..levels.len()).map(weight).collect(), floor)
}
