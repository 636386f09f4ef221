//! Points thrown at the places where further modes tend to lie, given those that are known.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::climber::Summit;
use super::fitted::{Fitted, Latent};
use super::support::any_point;
use crate::mc::Stream;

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
                    crate::estimators::vector::add(x, factor, &any(random).x);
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
