//! Which coordinates act on each other in a target: its Markov network, read from its values.
//!
//! A triangular map needs only the terms that the network allows (Spantini, Bigoni and Marzouk 2018). Leaving out the
//! rest keeps the noise of a few thousand related particles out of a fit, and lets it carry on down a funnel's neck.

use rand::RngExt;

use super::points::WeightedPoint;
use crate::estimators::function::{Target, TargetError};
use crate::mc::Stream;

/// The pairs of points between which coordinates are exchanged.
const TRIALS: u64 = 8;

/// For each coordinate, whether it is linked to each other one. By default all are.
#[derive(Clone, Debug, Default)]
pub(in crate::estimators) struct Graph(Option<Vec<Vec<bool>>>);

impl Graph {
    /// Two coordinates are linked if changing both does other than the sum of changing each.
    ///
    /// All are taken as linked where that leaves the support, or might cost more than `budget`.
    pub fn of(
        target: Target<'_>,
        known: &[WeightedPoint<'_>],
        budget: u64,
        spent: &mut u64,
        random: &mut Stream,
    ) -> Result<Self, TargetError> {
        let dimension = target.dimension;
        if known.is_empty() || TRIALS * (1 + dimension * (dimension + 1) / 2) as u64 > budget {
            return Ok(Self::default());
        }
        let mut links = vec![vec![false; dimension]; dimension];
        for _ in 0..TRIALS {
            let [from, to] = [(); 2].map(|()| known[random.random_range(0..known.len())].0);
            let open = (0..dimension).flat_map(|i| (0..i).map(move |j| [i, j])).filter(|&[i, j]| !links[i][j]);
            let changes: Vec<_> = (0..dimension).map(|i| [i, i]).chain(open).collect();
            let mut points = from.repeat(changes.len() + 1);
            for (x, axes) in points.chunks_mut(dimension).zip(&changes) {
                axes.iter().for_each(|&axis| x[axis] = to[axis]);
            }
            let heights = target.probe(&points)?;
            *spent += heights.len() as u64;
            if heights.contains(&f64::NEG_INFINITY) {
                return Ok(Self::default());
            }
            for (&[i, j], both) in changes.iter().zip(&heights).skip(dimension) {
                let corners = [heights[changes.len()], *both, -heights[i], -heights[j]];
                let rounding = 1e-6 + 1e-12 * corners.iter().map(|height| height.abs()).sum::<f64>();
                links[i][j] = corners.iter().sum::<f64>().abs() > rounding;
                links[j][i] = links[i][j];
            }
        }
        Ok(Self(Some(links)))
    }

    /// Whether each coordinate is one of a few that act on many, as a hierarchy's upper level does.
    fn hubs(&self) -> Vec<bool> {
        let links = self.0.iter().flatten();
        let degrees: Vec<usize> = links.map(|row| row.iter().filter(|&&linked| linked).count()).collect();
        let is_hub =
            |degree: &usize| degrees.iter().filter(|&other| *degree > 2 * other + 1).count() > degrees.len() / 2;
        degrees.iter().map(is_hub).collect()
    }

    /// The same order, but with the hubs in front.
    pub(super) fn hubs_first(&self, mut order: Vec<usize>) -> Vec<usize> {
        let hubs = self.hubs();
        order.sort_by_key(|&axis| hubs.get(axis) != Some(&true));
        order
    }

    /// Whether there are links, but no hubs.
    pub(super) fn leaves_order_open(&self) -> bool {
        self.0.as_ref().is_none_or(|links| links.iter().flatten().any(|&linked| linked)) && !self.hubs().contains(&true)
    }

    /// For each place in `order`, the earlier places that it depends on once the later ones are integrated out.
    pub(super) fn parents(&self, order: &[usize]) -> Vec<Vec<usize>> {
        let is_linked = |i: usize, j: usize| self.0.as_ref().is_none_or(|links| links[order[i]][order[j]]);
        let mut parents: Vec<Vec<usize>> =
            (0..order.len()).map(|i| (0..i).filter(|&j| is_linked(i, j)).collect()).collect();
        for place in (0..order.len()).rev() {
            parents[place].sort_unstable();
            parents[place].dedup();
            if let Some((&last, others)) = parents[place].clone().split_last() {
                parents[last].extend(others);
            }
        }
        parents
    }
}
