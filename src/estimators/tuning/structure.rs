//! What a fit may take as given about a target: its bounds, its axes, and which of those act on each other.
//!
//! A triangular map needs only the terms that this Markov network allows (Spantini, Bigoni and Marzouk 2018). Leaving
//! out the rest keeps the noise of a few thousand related particles out of a fit, and lets it go on down a funnel's neck.

use std::sync::Arc;

use rand::RngExt;

use super::basis::Basis;
use super::flow::Bounds;
use super::points::WeightedPoint;
use crate::estimators::function::{Target, TargetError};
use crate::estimators::vector::add;
use crate::mc::Stream;

/// The pairs of points between which coordinates are exchanged.
const TRIALS: u64 = 8;

#[derive(Clone, Debug)]
pub(in crate::estimators) struct Structure {
    /// Of the user's coordinates.
    pub(super) bounds: Vec<Bounds>,
    /// The axes of the fit, where they are not the user's.
    pub(super) basis: Option<Arc<Basis>>,
    /// Whether each axis is linked to each other one, and to itself if the target is no normal along it.
    /// Where that was not measured, all are.
    pub(super) links: Option<Vec<Vec<bool>>>,
}

impl Structure {
    pub fn unknown(dimension: usize) -> Self {
        Self { bounds: vec![Bounds::NONE; dimension], basis: None, links: None }
    }

    /// The same with the links between `known` points: changing two coordinates does other than the sum of changing
    /// each, or a third difference along one is not 0. They stay unmeasured where that leaves the support, or might
    /// cost more than the budget.
    pub(super) fn linked(
        &self,
        target: Target<'_>,
        known: &[WeightedPoint<'_>],
        random: &mut Stream,
    ) -> Result<Self, TargetError> {
        let (dimension, unmeasured) = (target.dimension, Self { links: None, ..self.clone() });
        if known.is_empty() || TRIALS * (1 + dimension * (dimension + 5) / 2) as u64 > target.left() {
            return Ok(unmeasured);
        }
        // A basis is only as exact as the differences that it came from.
        let [floor, share] = if self.basis.is_some() { [1e-2, 1e-4] } else { [1e-6, 1e-12] };
        let mut links = vec![vec![false; dimension]; dimension];
        for _ in 0..TRIALS {
            let ends = [(); 2].map(|()| known[random.random_range(0..known.len())].0);
            let [from, to] = ends.map(|x| self.basis.as_ref().map_or(x.to_vec(), |basis| basis.coordinates(x)));
            let open: Vec<_> =
                (0..dimension).flat_map(|i| (0..i).map(move |j| [i, j])).filter(|&[i, j]| !links[i][j]).collect();
            let thirds = (0..dimension).flat_map(|i| [1.0, 2.0, 3.0].map(|thirds| [(i, thirds / 3.0), (i, 0.0)]));
            let mut points = ends[0].repeat(3 * dimension + open.len() + 1);
            for (x, moves) in
                points.chunks_mut(dimension).zip(thirds.chain(open.iter().map(|pair| pair.map(|i| (i, 1.0)))))
            {
                moves.into_iter().for_each(|(axis, part)| match &self.basis {
                    Some(basis) => add(x, part * (to[axis] - from[axis]), &basis.directions[axis]),
                    None => x[axis] = (1.0 - part) * x[axis] + part * to[axis],
                });
            }
            let heights = target.probe(&points)?;
            if heights.contains(&f64::NEG_INFINITY) {
                return Ok(unmeasured);
            }
            let (start, (along, both)) = (heights[heights.len() - 1], heights.split_at(3 * dimension));
            let along = along.as_chunks::<3>().0;
            let bent = along.iter().enumerate().map(|(i, [a, b, c])| ([i, i], [start, -3.0 * a, 3.0 * b, -c]));
            let crossed =
                open.iter().zip(both).map(|(&[i, j], both)| ([i, j], [start, *both, -along[i][2], -along[j][2]]));
            for ([i, j], terms) in bent.chain(crossed) {
                links[i][j] |=
                    terms.iter().sum::<f64>().abs() > floor + share * terms.iter().map(|term| term.abs()).sum::<f64>();
                links[j][i] = links[i][j];
            }
        }
        Ok(Self { links: Some(links), ..unmeasured })
    }

    /// The same in a basis that leaves clearly fewer links between `points`, if one is found.
    pub(super) fn turned(
        &self,
        target: Target<'_>,
        points: &[WeightedPoint<'_>],
        random: &mut Stream,
    ) -> Result<Option<Self>, TargetError> {
        let quarter = target.left() / 4;
        let given = self.linked(target.within(quarter), points, random)?;
        let before: usize = given.degrees().iter().sum();
        if before == 0 || given.hubs().contains(&true) {
            return Ok(None);
        }
        let Some(basis) = Basis::of(target.within(2 * quarter), points)? else { return Ok(None) };
        let turned = Self { basis: Some(Arc::new(basis)), ..given }.linked(target, points, random)?;
        // In the plane a ridge has its one link in any basis.
        let is_simpler = 10 * turned.degrees().iter().sum::<usize>() < 7 * before || target.dimension == 2;
        Ok((is_simpler && turned.links.is_some()).then_some(Self { links: None, ..turned }))
    }

    /// The other axes that each is linked to, or nothing where that was not measured.
    fn degrees(&self) -> Vec<usize> {
        let others = |(axis, row): (usize, &Vec<bool>)| (0..row.len()).filter(|&j| j != axis && row[j]).count();
        self.links.iter().flatten().enumerate().map(others).collect()
    }

    /// Whether each axis is one of a few that act on many, as a hierarchy's upper level does.
    fn hubs(&self) -> Vec<bool> {
        let degrees = self.degrees();
        let is_hub =
            |degree: &usize| degrees.iter().filter(|&other| *degree > 2 * other + 1).count() > degrees.len() / 2;
        degrees.iter().map(is_hub).collect()
    }

    /// Causes before effects: hubs first, and last the axes along which the target is a normal, given the others.
    pub(super) fn order(&self) -> Vec<usize> {
        let (hubs, mut order) = (self.hubs(), (0..self.bounds.len()).collect::<Vec<_>>());
        order.sort_by_key(|&axis| self.links.as_ref().map(|links| (!hubs[axis], !hubs[axis] && !links[axis][axis])));
        order
    }

    /// For each place in `order`, the earlier places that it depends on once the later ones are integrated out.
    pub(super) fn parents(&self, order: &[usize]) -> Vec<Vec<usize>> {
        let is_linked = |i: usize, j: usize| self.links.as_ref().is_none_or(|links| links[order[i]][order[j]]);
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
