//! Fits a [`Guide`] to weighted directions by expectation-maximization, so that it tends to q* ∝ f.

use fearless_simd::{f32x8, prelude::*};
use glam::{Mat3A, Vec2, Vec3, Vec3A};

use super::guide::{Guide, LOBES, Lobe};
use super::tuning::{BREADTH, IDLE_SHARE, LARGEST_SHARE};

/// A direction that found light.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub position: Vec3,
    /// The direction, as [`Guide::project`] gives it.
    pub point: Vec2,
    /// f / pdf.
    pub weight: f32,
}

/// Weighted sums for each lobe, of the position x and of the residual r from the lobe's present centre.
struct Sums<T> {
    /// Σw and Σw² with the responsibilities alone. All that follows also has the t distribution's robust weights.
    mass: [T; 2],
    total: T,
    /// Of x and r, as one vector of five.
    first: [T; 5],
    /// The lower triangle of their products, row by row.
    second: [T; 15],
}

/// Improves `guide` by some rounds over `records`.
#[inline(always)]
pub(super) fn fit<S: Simd>(simd: S, guide: &mut Guide, records: &[Record], rounds: usize) {
    let count = records.len() as f32;
    let origin = Vec3A::from(records[0].position);
    let pivot = origin + records.iter().map(|record| Vec3A::from(record.position) - origin).sum::<Vec3A>() / count;
    let extent = records.iter().map(|record| pivot.distance_squared(record.position.into())).sum::<f32>() / count;
    let mut cap = f32::INFINITY;
    for _ in 0..3 {
        cap = LARGEST_SHARE.max(2.0 / count) * records.iter().map(|record| record.weight.min(cap)).sum::<f32>();
    }
    let mut lobes: [Lobe; LOBES] = std::array::from_fn(|lane| guide.lobe(lane));
    for lobe in &mut lobes {
        lobe.center += Vec2::from(lobe.slopes.map(|slope| slope.dot(pivot - guide.pivot)));
    }
    guide.pivot = pivot;
    reuse_idle_lobe(&mut lobes);
    lobes.iter().enumerate().for_each(|(lane, lobe)| guide.set(lane, lobe));
    for _ in 0..rounds {
        let sums = expect(simd, guide, records, cap);
        let mass = sums.mass[0].reduce_sum();
        for lane in 0..LOBES {
            let own = Sums {
                mass: sums.mass.map(|v| v[lane]),
                total: sums.total[lane],
                first: sums.first.map(|v| v[lane]),
                second: sums.second.map(|v| v[lane]),
            };
            lobes[lane] = maximize(&lobes[lane], &own, extent).unwrap_or(lobes[lane]);
            let share = own.mass[0] / mass;
            lobes[lane].share = if share.is_finite() { 0.98 * share + 0.02 / LOBES as f32 } else { 1.0 / LOBES as f32 };
            guide.set(lane, &lobes[lane]);
        }
    }
}

#[inline(always)]
fn expect<S: Simd>(simd: S, guide: &Guide, records: &[Record], cap: f32) -> Sums<f32x8<S>> {
    let zero = f32x8::splat(simd, 0.0);
    let mut sums = Sums { mass: [zero; 2], total: zero, first: [zero; 5], second: [zero; 15] };
    for record in records {
        let offset = Vec3A::from(record.position) - guide.pivot;
        let [parts, nearness, dx, dy] = guide.parts(simd, offset, record.point);
        let weight = parts * (record.weight.min(cap) / cap / (parts.reduce_sum() + 1e-30));
        sums.mass = [sums.mass[0] + weight, weight.mul_add(weight, sums.mass[1])];
        let robust = weight * nearness;
        sums.total += robust;
        let values = [zero + offset.x, zero + offset.y, zero + offset.z, dx, dy];
        for row in 0..5 {
            let scaled = robust * values[row];
            sums.first[row] += scaled;
            for (column, &value) in values.iter().enumerate().take(row + 1) {
                let sum = &mut sums.second[row * (row + 1) / 2 + column];
                *sum = scaled.mul_add(value, *sum);
            }
        }
    }
    sums
}

/// A ridge regression of the direction on the position, and the spread of what is left.
fn maximize(lobe: &Lobe, sums: &Sums<f32>, extent: f32) -> Option<Lobe> {
    let effective =
        (sums.mass[0] * sums.mass[0] / sums.mass[1]).min(4.0 * sums.mass[0] * sums.mass[0] / sums.mass[1].max(1e-4));
    let mean = sums.first.map(|sum| sum / sums.total);
    let covariance =
        |i: usize, j: usize| sums.second[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)] / sums.total - mean[i] * mean[j];
    let column = |j: usize| Vec3A::new(covariance(0, j), covariance(1, j), covariance(2, j));
    // In units of the records' extent. The ridge holds the slopes where they were, until there is evidence.
    let unit = 1.0 / extent.max(1e-30);
    let positions = Mat3A::from_cols(column(0), column(1), column(2)) * unit;
    let inverse = (positions + Mat3A::IDENTITY * (0.01 + 2.0 / effective)).inverse();
    let changes = [3, 4].map(|j| inverse * (column(j) * unit));
    let left = |i: usize, j: usize| {
        let explained = changes[i].dot(column(3 + j)) + changes[j].dot(column(3 + i))
            - changes[i].dot(positions * changes[j]) * extent;
        covariance(3 + i, 3 + j) - explained
    };
    let (widen, floor) = (1.0 + 4.0 / effective, (BREADTH / effective).min(BREADTH).powi(2) + 1e-7);
    let spread = [left(0, 0).max(0.0) * widen + floor, left(0, 1) * widen, left(1, 1).max(0.0) * widen + floor];
    let shift = Vec2::from([0, 1].map(|i| mean[3 + i] - changes[i].dot(Vec3A::from_slice(&mean))));
    let slopes = [0, 1].map(|i| lobe.slopes[i] + changes[i]);
    let sound = spread[1] * spread[1] < spread[0] * spread[2]
        && spread[0] + spread[2] < 1e3
        && (slopes[0] + slopes[1]).is_finite();
    (sound && shift.is_finite()).then_some(Lobe { share: lobe.share, center: lobe.center + shift, slopes, spread })
}

/// Gives an idle lobe half of the lobe that covers most, cut across its longer axis.
fn reuse_idle_lobe(lobes: &mut [Lobe; LOBES]) {
    let best = |score: &dyn Fn(&Lobe) -> f32| {
        (0..LOBES).max_by(|&a, &b| score(&lobes[a]).total_cmp(&score(&lobes[b]))).unwrap_or(0)
    };
    let (idle, busy) =
        (best(&|lobe| -lobe.share), best(&|lobe| lobe.share * (lobe.spread[0] + lobe.spread[2]).powf(0.125)));
    if lobes[idle].share < IDLE_SHARE && idle != busy {
        let Lobe { share, center, slopes, spread: [xx, xy, yy] } = lobes[busy];
        let step = if xx > yy { Vec2::new(xx, xy) / xx.sqrt() } else { Vec2::new(xy, yy) / yy.sqrt() } * 0.7;
        let (share, spread) =
            (0.5 * (share + lobes[idle].share), [xx - step.x * step.x, xy - step.x * step.y, yy - step.y * step.y]);
        lobes[idle] = Lobe { share, center: center - step, slopes, spread };
        lobes[busy] = Lobe { share, center: center + step, slopes, spread };
    }
}
