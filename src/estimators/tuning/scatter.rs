//! Points thrown at the places where further modes tend to lie, given those that are known.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::climber::Summit;
use super::fitted::{Fitted, Latent};
use super::support::any_point;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::{add, length};
use crate::mc::Stream;

const SHELLS: u64 = 16;
const RAYS: u64 = 512;
/// The most evaluations of [`peaks_of_shells`], with one more for each peak.
pub(super) const SHELLS_COST: u64 = SHELLS * (RAYS + 1);

/// The highest point of each of some shells about a summit, and the evaluations that this took.
///
/// The summit alone is equally high all over a shell, so the peak is where another mode shows if any does. No point
/// needs a density and all shells share their rays, which lets this search by the ten million.
pub(super) fn peaks_of_shells(
    target: Target<'_>,
    home: &Summit,
    random: &mut Stream,
) -> Result<(Vec<f64>, u64), TargetError> {
    let (dimension, offset) = (target.dimension, random.random::<f64>());
    let (mut rays, mut latent) = (vec![0.0; RAYS as usize * dimension], Latent::new(dimension));
    for ray in rays.chunks_mut(dimension) {
        home.shape.draw(random, &mut latent, ray);
        let factor = (dimension as f64).sqrt() / length(&latent.z);
        ray.iter_mut().zip(&home.x).for_each(|(ray, centre)| *ray = factor * (*ray - centre));
    }
    let (mut peaks, mut spent) = (Vec::new(), 0);
    for shell in 0..SHELLS {
        let mut points = home.x.repeat(RAYS as usize);
        add(&mut points, 1.5 * 1.3_f64.powf(shell as f64 + offset), &rays);
        let probed = points.chunks(dimension).zip(target.probe(&points)?).filter(|point| point.1.is_finite());
        spent += RAYS;
        let Some((peak, _)) = probed.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        peaks.extend(peak);
    }
    Ok((peaks, spent))
}

/// `count` points of one kind and spread, one after another. There must be a summit.
pub(super) fn scatter(summits: &[Summit], starts: [&Fitted; 2], count: usize, random: &mut Stream) -> Vec<f64> {
    let any = |random: &mut Stream| summits.choose(random).expect("there is a summit");
    let normal = |random: &mut Stream| random.sample::<f64, _>(StandardNormal);
    let (home, kind, spread) = (any(random), random.random_range(0..8), random.random::<f64>());
    let (dimension, latent) = (home.x.len(), &mut Latent::new(home.x.len()));
    let mut points = home.x.repeat(count);
    for x in points.chunks_mut(dimension) {
        let reach: f64 = match kind {
            // A neighbour, at any distance.
            0..3 => 200.0,
            // Between the known modes, or opposite them, where their tails hide the least.
            3 => {
                x.fill(0.0);
                let size = (summits.len().min(4) as f64).sqrt().recip();
                for _ in 0..summits.len().min(4) {
                    let factor = size * normal(random);
                    add(x, factor, &any(random).x);
                }
                20.0
            }
            // An image of a known mode, as signs, labels and lattices make them.
            4 => {
                let [other, i, j] = [summits.len(), dimension, dimension].map(|end| random.random_range(0..end));
                match random.random_range(0..3) {
                    0 => x.swap(i, j),
                    1 => x[i.min(j)..=i.max(j)].iter_mut().for_each(|x| *x = -*x),
                    _ => x
                        .iter_mut()
                        .zip(&summits[other].x)
                        .for_each(|(x, y)| *x = if random.random() { *x } else { *y }),
                }
                3.0
            }
            5 | 6 => {
                starts[kind - 5].draw(random, latent, x);
                continue;
            }
            _ => {
                x.copy_from_slice(&any_point(dimension, random));
                continue;
            }
        };
        let reach = reach.powf(spread);
        x.iter_mut().zip(&home.sd).for_each(|(x, sd)| *x += reach * sd * normal(random));
    }
    points
}
