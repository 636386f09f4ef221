//! A search for modes that tempering overlooks.
//!
//! A narrow mode holds next to none of the mass on the lower rungs, so its few particles die out. A climb needs only
//! one point in its basin, and such a point gives itself away by being more probable than the known modes explain.
//! A basin may also be too small for any point to land in. Where the target was typed as a mixture, each term is
//! therefore climbed on its own, since it has no other mode to hide behind.

use super::fitted::{Component, Fitted, Fringe};
use super::gaussian::Gaussian;
use super::particles::Path;
use crate::estimators::target::{Target, TargetError};
use crate::mc::Stream;

const MAX_CANDIDATES: u64 = 20_000;
const MAX_CLIMBS: usize = 96;
const MAX_SUMMITS: usize = 32;
const MAX_TERMS: usize = 64;
/// Newton steps of one climb, and the fractions of a step that it tries.
const STEPS: usize = 12;
const FRACTIONS: [f64; 4] = [1.0, 0.4, 0.1, 0.01];

/// Whether the target at `x` is far above what the `known` modes, of mass `exp(log_z)`, give it.
pub(super) fn is_unexplained(known: &Fitted, log_z: f64, x: &[f64], log_target: f64) -> bool {
    log_target - known.density(x).0 > log_z + 3.0
}

/// Laplace approximations of modes that `known` lacks, and the evaluations spent, which are at most `budget`.
pub(super) fn new_summits(
    target: Target<'_>,
    known: &[Component],
    log_z: f64,
    budget: u64,
    stream: &mut Stream,
) -> Result<(Vec<Component>, u64), TargetError> {
    let mut core = Fitted::new(known.to_vec(), Fringe::NONE);
    let start = Fitted::centred(target.dimension, 1.0, Fringe::HEAVY);
    let mut spent = (budget / 2).min(MAX_CANDIDATES);
    let candidates = Path { start: &start, target, probing: true }.draw(spent as usize, stream)?;

    // How far a point lies below the known peak, as a share of how far the known modes say that it should.
    let peak = known.iter().map(|part| core.density(&part.shape.mean).0).fold(f64::NEG_INFINITY, f64::max) + 1.0;
    let drop = |i: usize| (peak + log_z - candidates.log_target[i]) / (peak - core.density(candidates.point(i)).0);
    let mut ranked: Vec<_> = (0..candidates.len()).map(|i| (i, drop(i))).filter(|(_, drop)| drop.is_finite()).collect();
    let arbitrary: Vec<usize> = ranked.iter().take(MAX_CLIMBS / 2).map(|&(i, _)| i).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    // Ranks grow as squares, so that one new basin does not take every climb.
    let surprising = (0..).map_while(|rank: usize| ranked.get(rank * rank / 4)).map(|&(i, _)| i);

    let can_climb = |spent: u64| spent + (1 + STEPS * (2 * target.dimension + FRACTIONS.len())) as u64 <= budget;
    let mut starts = Vec::new();
    for formula in &target.formula.components(MAX_TERMS) {
        if let Some(&i) = arbitrary.first().filter(|_| can_climb(spent)) {
            starts.push(climb(Target { formula, ..target }, candidates.point(i).to_vec(), &mut spent).0.mean);
        }
    }
    starts.extend(surprising.zip(arbitrary).flat_map(<[usize; 2]>::from).map(|i| candidates.point(i).to_vec()));

    let mut found: Vec<Component> = Vec::new();
    for start in starts {
        if !can_climb(spent) || found.len() == MAX_SUMMITS {
            break;
        }
        let (shape, height) = climb(target, start, &mut spent);
        let matters = height - shape.log_peak > log_z - 12.0;
        let is_repeat = found.iter().any(|part| part.shape.distance(&shape.mean) < 9.0);
        if matters && !is_repeat && is_unexplained(&core, log_z, &shape.mean, height) {
            found.push(Component { share: 0.2, shape });
            core = Fitted::new([known, &found].concat(), Fringe::NONE);
        }
    }
    Ok((found, spent))
}

/// Newton's method with the diagonal of the Hessian, by differences. Returns the shape at the end, and its height.
fn climb(target: Target<'_>, mut x: Vec<f64>, spent: &mut u64) -> (Gaussian, f64) {
    let dimension = x.len();
    let mut heights_at = |points: &[f64]| {
        let mut heights = vec![0.0; points.len() / dimension];
        target.probe(points, &mut heights);
        *spent += heights.len() as u64;
        heights
    };
    let mut height = heights_at(&x)[0];
    let (mut sd, mut step) = (vec![0.1; dimension], vec![0.0; dimension]);
    for _ in 0..STEPS {
        let mut around = x.repeat(2 * dimension);
        for (i, pair) in around.chunks_mut(2 * dimension).enumerate() {
            pair[i] -= 0.1 * sd[i];
            pair[dimension + i] += 0.1 * sd[i];
        }
        let mut settled = true;
        for (i, &[below, above]) in heights_at(&around).as_chunks::<2>().0.iter().enumerate() {
            let (slope, bend) =
                ((above - below) / (0.2 * sd[i]), (2.0 * height - above - below) / (0.1 * sd[i]).powi(2));
            let width = if bend > 0.0 && bend.is_normal() { bend.sqrt().recip().min(100.0 * sd[i]) } else { sd[i] };
            step[i] = if slope.is_finite() { slope * width * width } else { 0.0 };
            settled &= step[i].abs() < 0.1 * width && width > 0.5 * sd[i];
            sd[i] = width;
        }
        if settled {
            break;
        }
        let tried: Vec<f64> =
            FRACTIONS.iter().flat_map(|part| x.iter().zip(&step).map(move |(x, step)| x + part * step)).collect();
        for (point, reached) in tried.chunks(dimension).zip(heights_at(&tried)) {
            if reached > height {
                (x, height) = (point.to_vec(), reached);
            }
        }
    }
    (Gaussian::uncorrelated(x, sd), height)
}
