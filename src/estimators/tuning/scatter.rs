//! Points thrown at the places where further modes tend to lie, given those that are known.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::climber::Summit;
use super::fitted::{Fitted, Latent};
use super::support::any_point;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::{add, dot, length, scaled, unit};
use crate::mc::Stream;

const SHELLS: u64 = 16;
const RAYS: usize = 512;
/// The most evaluations of [`Shells::peaks`], with one more for each peak.
pub(super) const SHELLS_COST: u64 = SHELLS * (RAYS as u64 + 1);

/// Nested shells, on each of which the known modes are equally high all over.
///
/// So the highest point of a shell is where another mode shows, if any does. No point needs a density and all shells
/// share their rays, which lets this search by the ten million.
pub(super) struct Shells {
    centre: Vec<f64>,
    /// To the first shell, one after another.
    rays: Vec<f64>,
    /// The size of each shell over that of the one before.
    growth: f64,
}

impl Shells {
    /// There must be a summit.
    pub fn new(summits: &[Summit], random: &mut Stream) -> Self {
        let home = summits.choose(random).expect("there is a summit");
        let dimension = home.x.len();
        if random.random_range(0..dimension + 20) < 20 || dimension < 4 {
            Self::about(home, random)
        } else {
            Self::opposite(&summits.sample(random, dimension / 3).collect::<Vec<_>>(), random)
        }
    }

    /// For a narrow neighbour, at any distance.
    fn about(home: &Summit, random: &mut Stream) -> Self {
        let (dimension, first) = (home.x.len(), 1.5 * 1.3_f64.powf(random.random()));
        let (mut rays, mut latent) = (vec![0.0; RAYS * dimension], Latent::new(dimension));
        for ray in rays.chunks_mut(dimension) {
            home.shape.draw(random, &mut latent, ray);
            let factor = first * (dimension as f64).sqrt() / length(&latent.z);
            ray.iter_mut().zip(&home.x).for_each(|(ray, centre)| *ray = factor * (*ray - centre));
        }
        Self { centre: home.x.clone(), rays, growth: 1.3 }
    }

    /// In many dimensions even a slightly wider mode hides another nearly everywhere, but least on the far side of the
    /// origin. The rays are at right angles to the known modes.
    fn opposite(summits: &[&Summit], random: &mut Stream) -> Self {
        let dimension = summits[0].x.len();
        let (mut centre, mut axes) = (vec![0.0; dimension], Vec::new());
        let across = |mut x: Vec<f64>, axes: &[Vec<f64>]| {
            for axis in axes {
                let along = dot(&x, axis);
                add(&mut x, -along, axis);
            }
            unit(&x)
        };
        let far = crate::knob("FAR", 3.0) * random.random::<f64>() / (summits.len() as f64).sqrt();
        for summit in summits {
            add(&mut centre, -far * random.random::<f64>(), &summit.x);
            axes.extend(across(summit.x.clone(), &axes));
        }
        let first = 0.4 * length(&summits[0].x);
        let ray = |_| across((0..dimension).map(|_| random.sample(StandardNormal)).collect(), &axes);
        Self { centre, rays: scaled(&(0..RAYS).filter_map(ray).flatten().collect::<Vec<_>>(), first), growth: 1.15 }
    }

    /// The highest point of each, out to where the support ends, and the evaluations that this took.
    pub fn peaks(&self, target: Target<'_>) -> Result<(Vec<f64>, u64), TargetError> {
        let (mut peaks, mut spent) = (Vec::new(), 0);
        for shell in 0..SHELLS as i32 {
            let mut points = self.centre.repeat(self.rays.len() / target.dimension);
            add(&mut points, self.growth.powi(shell), &self.rays);
            let probed = points.chunks(target.dimension).zip(target.probe(&points)?).filter(|point| point.1.is_finite());
            spent += RAYS as u64;
            let Some((peak, _)) = probed.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            peaks.extend(peak);
        }
        Ok((peaks, spent))
    }
}

/// `count` points of one kind and spread, one after another. There must be a summit.
pub(super) fn scatter(summits: &[Summit], starts: [&Fitted; 2], count: usize, random: &mut Stream) -> Vec<f64> {
    let home = summits.choose(random).expect("there is a summit");
    let (kind, spread) = (random.random_range(0..5), random.random::<f64>());
    let (dimension, latent) = (home.x.len(), &mut Latent::new(home.x.len()));
    let mut points = home.x.repeat(count);
    for x in points.chunks_mut(dimension) {
        match kind {
            0 | 1 => drop(starts[kind].draw(random, latent, x)),
            2 => x.copy_from_slice(&any_point(dimension, random)),
            // A neighbour at any distance, or an image of a known mode, as signs, labels and lattices make them.
            _ => {
                let [other, i, j] = [summits.len(), dimension, dimension].map(|end| random.random_range(0..end));
                match random.random_range(0..3) {
                    _ if kind == 3 => {}
                    0 => x.swap(i, j),
                    1 => x[i.min(j)..=i.max(j)].iter_mut().for_each(|x| *x = -*x),
                    _ => x.iter_mut().zip(&summits[other].x).filter(|_| random.random()).for_each(|(x, y)| *x = *y),
                }
                let reach = f64::powf(if kind == 3 { 200.0 } else { 3.0 }, spread);
                x.iter_mut().zip(&home.sd).for_each(|(x, sd)| *x += reach * sd * random.sample::<f64, _>(StandardNormal));
            }
        }
    }
    points
}
