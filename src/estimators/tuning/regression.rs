//! How one coordinate's location and scale depend on the earlier ones: sparse, robust regression.
//!
//! A term enters only where a score test shows it clearly. So a normal target gets a normal fit, and no noise besides.

use super::flow::{Conditional, Feature};
use crate::estimators::vector::{add, cholesky, dot, solve};

/// The most linear terms that are picked singly, and the most other terms.
const MAX_PICKS: usize = 12;

/// Standardized coordinates in their order, a column each.
pub(super) struct Columns<'a> {
    pub u: Vec<&'a [f64]>,
    /// Of the same coordinates; empty if the points are too few for it.
    pub covariance: Vec<Vec<f64>>,
    pub means: Vec<f64>,
    /// They sum to 1, and are worth `count` independent points.
    pub weights: &'a [f64],
    pub count: f64,
}

/// A conditional in the making, and what it leaves of each point.
pub(super) struct Regression<'a> {
    columns: &'a Columns<'a>,
    place: usize,
    /// The earlier places that it may depend on.
    parents: &'a [usize],
    location: Vec<Term>,
    log_scale: Vec<Term>,
    /// The residuals over their scales.
    pub residuals: Vec<f64>,
    pub log_scales: Vec<f64>,
}

struct Term {
    feature: Feature,
    factor: f64,
    values: Vec<f64>,
}

impl Columns<'_> {
    pub fn values(&self, feature: Feature) -> Vec<f64> {
        (0..self.weights.len()).map(|n| feature.at(|j| self.u[j][n])).collect()
    }

    /// The chi-square that the best of the useless terms seldom reaches.
    fn threshold(&self) -> f64 {
        11.0 + 3.0 * (self.u.len() as f64).ln()
    }

    /// The earlier coordinates that help to predict the one at `place`, by forward selection. Where many help a
    /// little, all are taken: `least` is the variance that they then leave.
    fn predictors(&self, place: usize, parents: &[usize], least: f64) -> Vec<usize> {
        let Some(own) = self.covariance.get(place) else { return Vec::new() };
        let (mut shared, mut picked, mut swept) = (own[..=place].to_vec(), Vec::new(), Vec::<Vec<f64>>::new());
        let mut left: Vec<f64> = (0..place).map(|j| self.covariance[j][j]).collect();
        while picked.len() < MAX_PICKS {
            let gains = parents.iter().copied().filter(|&j| left[j] > 1e-13).map(|j| (j, shared[j].powi(2) / left[j]));
            let best = gains.max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((j, _)) = best.filter(|best| self.count * best.1 > self.threshold() * shared[place]) else {
                break;
            };
            let mut row = self.covariance[j][..=place].to_vec();
            swept.iter().for_each(|earlier| add(&mut row, -earlier[j], earlier));
            let root = left[j].sqrt();
            row.iter_mut().for_each(|entry| *entry /= root);
            add(&mut shared, -row[place], &row);
            left.iter_mut().zip(&row).for_each(|(left, entry)| *left -= entry * entry);
            picked.push(j);
            swept.push(row);
        }
        let (rest, missed) = ((parents.len() - picked.len()) as f64, self.count * (shared[place] / least).ln());
        if missed > 2.5 * rest + self.threshold() { parents.to_vec() } else { picked }
    }
}

impl<'a> Regression<'a> {
    /// Linear in the earlier coordinates, with a constant scale.
    pub fn linear(columns: &'a Columns<'a>, place: usize, parents: &'a [usize], least: f64) -> Self {
        let picked = columns.predictors(place, parents, least);
        let row = |j: usize| picked.iter().map(|&k| columns.covariance[j][k]).collect::<Vec<_>>();
        let factors = solve(&cholesky(&picked.iter().map(|&j| row(j)).collect::<Vec<_>>()), row(place));
        let (mut residuals, mut intercept) = (columns.u[place].to_vec(), columns.means[place]);
        let mut location = Vec::new();
        for (&j, factor) in picked.iter().zip(factors) {
            add(&mut residuals, -factor, columns.u[j]);
            intercept -= factor * columns.means[j];
            location.push(Term { feature: Feature::Linear(j), factor, values: Vec::new() });
        }
        residuals.iter_mut().for_each(|residual| *residual -= intercept);
        location.push(Term { feature: Feature::Constant, factor: intercept, values: Vec::new() });
        Self {
            columns,
            place,
            parents,
            location,
            log_scale: Vec::new(),
            log_scales: vec![0.0; residuals.len()],
            residuals,
        }
    }

    /// Adds terms while the residuals call for them. `pools` hold the usual ones for the location and for the scale.
    pub fn extend(&mut self, pools: [&[(Feature, Vec<f64>)]; 2]) {
        if self.parents.is_empty() {
            return;
        }
        let (weights, parents) = (self.columns.weights, self.parents);
        let log_size =
            weights.iter().zip(&self.residuals).map(|(w, r)| w * (r.abs() + 1e-300).ln()).sum::<f64>() + 0.635;
        self.log_scale.push(self.term(Feature::Constant));
        self.rescale(&[log_size]);
        for _ in 0..MAX_PICKS {
            let (scores, threshold) = (self.scores(), self.columns.threshold());
            let refinements = [self.refinements(), Vec::new()];
            let mut grown = false;
            for (side, terms) in [&mut self.location, &mut self.log_scale].into_iter().enumerate() {
                let allowed = |candidate: &&(Feature, _)| candidate.0.parent().is_some_and(|j| parents.contains(&j));
                let candidates = pools[side].iter().filter(allowed).chain(&refinements[side]);
                let fresh = candidates.filter(|candidate| terms.iter().all(|term| term.feature != candidate.0));
                let tested = fresh.map(|candidate| (candidate, chi_square(&scores[side], &candidate.1)));
                if let Some(((feature, values), _)) =
                    tested.filter(|test| test.1 > threshold).max_by(|a, b| a.1.total_cmp(&b.1))
                {
                    terms.push(Term { feature: *feature, factor: 0.0, values: values.clone() });
                    grown = true;
                }
            }
            if !grown {
                break;
            }
            self.refit();
        }
    }

    /// The slope of each point's log likelihood in its location and in its log scale, bounded as Student's t has them.
    fn scores(&self) -> [Vec<f64>; 2] {
        let points = || self.columns.weights.iter().zip(&self.residuals);
        let size = |t: f64| t * t / (3.0 + t * t);
        let usual: f64 = points().map(|(w, &t)| w * size(t)).sum();
        // A mild power keeps the narrowest points from deciding alone.
        let pull = points().zip(&self.log_scales).map(|((w, t), log)| w * t / (5.0 + t * t) * (-0.5 * log).exp());
        let mut pull: Vec<f64> = pull.collect();
        let mean: f64 = pull.iter().sum();
        add(&mut pull, -mean, self.columns.weights);
        [pull, points().map(|(w, &t)| w * (size(t) - usual)).collect()]
    }

    /// Further shapes of the location, in the coordinates that are already known to bend it.
    fn refinements(&self) -> Vec<(Feature, Vec<f64>)> {
        let parents = |linear: bool| {
            let features = self.location.iter().map(|term| term.feature);
            features.filter(move |feature| matches!(feature, Feature::Linear(_)) == linear).filter_map(Feature::parent)
        };
        let shapes = parents(false).take(2).flat_map(|j| {
            let products = parents(true).take(8).filter(move |&k| k != j).map(move |k| Feature::Product(j, k));
            products.chain([-1.5, -0.6, 0.1, 0.8, 1.5].map(|knot| Feature::Hinge(j, knot))).chain([Feature::Cube(j)])
        });
        shapes.map(|feature| (feature, self.columns.values(feature))).collect()
    }

    /// Iteratively reweighted least squares, for the location and for the log of the residuals' size in turn.
    fn refit(&mut self) {
        for term in self.location.iter_mut().filter(|term| term.values.is_empty()) {
            term.values = self.columns.values(term.feature);
        }
        let weights = self.columns.weights;
        // The floor under the log, and the mean and slope that normal residuals then give it: bold first, then exact.
        for (floor, mean, slope) in [(1e-3, -0.6, 1.0), (1e-3, -0.6, 1.0), (0.3, -0.06, 0.6)] {
            let scales: Vec<f64> = self.log_scales.iter().map(|log| log.exp()).collect();
            let points = || self.residuals.iter().zip(&scales);
            let trust: Vec<f64> = points().zip(weights).map(|((t, s), w)| w / ((5.0 + t * t) * s * s)).collect();
            let mut raw: Vec<f64> = points().map(|(t, s)| t * s).collect();
            let steps = least_squares(&self.location, &trust, &raw);
            for (term, step) in self.location.iter_mut().zip(steps) {
                term.factor += step;
                add(&mut raw, -step, &term.values);
            }
            self.residuals = raw.iter().zip(&scales).map(|(raw, scale)| raw / scale).collect();
            let sizes: Vec<f64> = self.residuals.iter().map(|t| (0.5 * (t * t + floor).ln() - mean) / slope).collect();
            self.rescale(&least_squares(&self.log_scale, weights, &sizes));
        }
    }

    fn rescale(&mut self, steps: &[f64]) {
        let mut change = vec![0.0; self.residuals.len()];
        for (term, step) in self.log_scale.iter_mut().zip(steps) {
            term.factor += step;
            add(&mut change, *step, &term.values);
        }
        add(&mut self.log_scales, 1.0, &change);
        self.residuals.iter_mut().zip(change).for_each(|(residual, change)| *residual *= (-change).exp());
    }

    fn term(&self, feature: Feature) -> Term {
        Term { feature, factor: 0.0, values: self.columns.values(feature) }
    }

    pub fn parameters(&self) -> usize {
        self.location.len() + self.log_scale.len().max(1)
    }

    /// Puts the terms into `conditional`.
    pub fn finish(&self, mut conditional: Conditional) -> Conditional {
        let mut linear = vec![0.0; self.place];
        for term in &self.location {
            match term.feature {
                Feature::Linear(j) => linear[j] = term.factor,
                feature => conditional.location.push((feature, term.factor)),
            }
        }
        conditional.linear = linear.into_iter().skip_while(|&factor| factor == 0.0).collect();
        conditional.log_scale = self.log_scale.iter().map(|term| (term.feature, term.factor)).collect();
        let range = self.log_scales.iter().fold([f64::NAN; 2], |[low, high], log| [log.min(low), log.max(high)]);
        let margin = 0.5 * (range[1] - range[0]);
        Conditional { log_scale_range: [range[0] - margin, range[1] + margin], ..conditional }
    }
}

/// (Σ s·f)² / Σ (s·f)². Being self-normalized, it stays small by chance even where f has heavy tails.
fn chi_square(scores: &[f64], values: &[f64]) -> f64 {
    let (mut sums, mut squares) = ([0.0; 4], [0.0; 4]);
    for (scores, values) in scores.as_chunks::<4>().0.iter().zip(values.as_chunks::<4>().0) {
        for lane in 0..4 {
            let term = scores[lane] * values[lane];
            sums[lane] += term;
            squares[lane] += term * term;
        }
    }
    sums.iter().sum::<f64>().powi(2) / squares.iter().sum::<f64>().max(f64::MIN_POSITIVE)
}

fn least_squares(terms: &[Term], weights: &[f64], response: &[f64]) -> Vec<f64> {
    let (mut gram, mut moments) = (Vec::new(), Vec::new());
    for (i, term) in terms.iter().enumerate() {
        let weighted: Vec<f64> = term.values.iter().zip(weights).map(|(value, weight)| value * weight).collect();
        gram.push(terms[..=i].iter().map(|other| dot(&weighted, &other.values)).collect());
        moments.push(dot(&weighted, response));
    }
    solve(&cholesky(&gram), moments)
}
