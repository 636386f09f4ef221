//! Nested shells, on each of which the known modes are equally high all over.
//!
//! So the highest point of a shell is where another mode shows, if any does. No point needs a density and all shells
//! share their rays, which lets this search by the ten million.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::climber::Summit;
use super::fitted::Latent;
use super::support::Probed;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::{add, dot, length, scaled, unit};
use crate::mc::Stream;

const SHELLS: u64 = 16;
const RAYS: usize = 512;
/// The most evaluations of [`Shells::peaks`].
pub(super) const SHELLS_COST: u64 = SHELLS * RAYS as u64;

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
        let at_origin = home.log_scale + home.shape.density(&vec![0.0; dimension], &mut Latent::new(dimension));
        if dimension < 4 || at_origin > home.height - 1.0 || random.random_range(0..dimension + 20) < 20 {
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
        let far = 2.5 * random.random::<f64>() / (summits.len() as f64).sqrt();
        for summit in summits {
            add(&mut centre, -far * random.random::<f64>(), &summit.x);
            axes.extend(across(summit.x.clone(), &axes));
        }
        let first = 0.4 * summits.iter().map(|summit| length(&summit.x)).fold(0.0, f64::max);
        let ray = |_| across((0..dimension).map(|_| random.sample(StandardNormal)).collect(), &axes);
        Self { centre, rays: scaled(&(0..RAYS).filter_map(ray).flatten().collect::<Vec<_>>(), first), growth: 1.15 }
    }

    /// The highest point of each and those on the first `watched` rays, out to where the support ends; and the
    /// evaluations that this took.
    pub fn peaks(&self, target: Target<'_>, watched: usize) -> Result<(Vec<Probed>, u64), TargetError> {
        let (mut peaks, mut spent) = (Vec::new(), 0);
        for shell in 0..SHELLS as i32 {
            let mut points = self.centre.repeat(self.rays.len() / target.dimension);
            add(&mut points, self.growth.powi(shell), &self.rays);
            let probed =
                points.chunks(target.dimension).zip(target.probe(&points)?).filter(|point| point.1.is_finite());
            spent += RAYS as u64;
            let Some(peak) = probed.clone().max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            peaks.extend(probed.take(watched).chain([peak]).map(|(x, height)| (x.to_vec(), height)));
        }
        Ok((peaks, spent))
    }
}
