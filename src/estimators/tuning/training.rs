//! Fits a flow to weighted points: the better of an elliptical and an autoregressive one.

use super::flow::{Bounds, Conditional, Feature, Flow, normal_shape};
use super::points::{WeightedPoint, effective_count};
use super::regression::{Columns, Regression};
use super::spline::Spline;
use super::structure::Structure;
use crate::estimators::normal::normal_cdf;
use crate::estimators::quantiles::Quantiles;
use crate::estimators::vector::{cholesky, dot};

/// The log likelihood that a parameter must gain. It is twice Akaike's, since points from chains repeat each other.
pub(super) const PRICE: f64 = 2.0;
/// Above this dimension only linear dependence is looked for.
const MAX_NONLINEAR: usize = 64;

/// A flow, and the mean log density that it should give fresh points, up to a constant.
pub(super) struct Trained {
    pub flow: Flow,
    pub score: f64,
}

/// Points as columns, with each coordinate freed of a bound that it presses on, and standardized.
pub(super) struct Cloud<'a> {
    pub points: Vec<WeightedPoint<'a>>,
    /// The sum of their own weights.
    pub mass: f64,
    /// They sum to 1.
    pub weights: Vec<f64>,
    pub count: f64,
    marginals: Vec<Conditional>,
    pub u: Vec<Vec<f64>>,
    means: Vec<f64>,
    covariance: Vec<Vec<f64>>,
}

impl<'a> Cloud<'a> {
    /// `None` where the points are too few or too alike to have a spread.
    pub fn new(points: Vec<WeightedPoint<'a>>, bounds: &[Bounds]) -> Option<Self> {
        let (count, mass) = (effective_count(&points), points.iter().map(|point| point.1).sum::<f64>());
        let weights: Vec<f64> = (count >= 5.0).then(|| points.iter().map(|point| point.1 / mass).collect())?;
        let (mut marginals, mut u) = (Vec::new(), Vec::new());
        for (axis, &bounds) in bounds.iter().enumerate() {
            let mut column: Vec<f64> = points.iter().map(|point| point.0[axis]).collect();
            let bounds = pressed(bounds, &column, &weights);
            column.iter_mut().for_each(|x| *x = bounds.release(*x)[0]);
            let [low, centre, high] = Quantiles::weighted(&column, &weights, 400).at([0.16, 0.5, 0.84]);
            let spread =
                Some(0.5 * (high - low)).filter(|spread| spread.is_normal() && *spread > 1e-14 * centre.abs())?;
            column.iter_mut().for_each(|x| *x = (*x - centre) / spread);
            marginals.push(Conditional::new(axis, bounds, centre, spread, normal_shape(0.0, 1.0)));
            u.push(column);
        }

        // Outliers count for less, which leaves linear relations as they are.
        let reach = |n: usize| u.iter().fold(4.0, |reach: f64, column| reach.max(column[n].abs()));
        let mut trust: Vec<f64> = weights.iter().enumerate().map(|(n, weight)| weight / reach(n).powi(3)).collect();
        let total: f64 = trust.iter().sum();
        trust.iter_mut().for_each(|trust| *trust /= total);
        let means: Vec<f64> = u.iter().map(|column| dot(column, &trust)).collect();
        let size = if count > 3.0 * u.len() as f64 { u.len() } else { 0 };
        let mut covariance = vec![vec![0.0; size]; size];
        for i in 0..size {
            let weighted: Vec<f64> = u[i].iter().zip(&trust).map(|(u, trust)| (u - means[i]) * trust).collect();
            for j in 0..=i {
                covariance[i][j] = dot(&weighted, &u[j]);
                covariance[j][i] = covariance[i][j];
            }
        }
        Some(Self { points, mass, weights, count, marginals, u, means, covariance })
    }

    /// A normal with a free radius: quick, and exact for shells and for Student's t.
    pub fn elliptical(&self) -> Trained {
        self.train(&Structure::unknown(self.u.len()), false)
    }

    /// The best flow, given the elliptical one.
    pub fn best(&self, elliptical: Trained, structure: &Structure) -> Trained {
        Some(self.train(structure, true)).filter(|flexible| flexible.score > elliptical.score).unwrap_or(elliptical)
    }

    fn train(&self, structure: &Structure, flexible: bool) -> Trained {
        let order = structure.order();
        let parents = structure.parents(&order);
        let is_rich = !self.covariance.is_empty() && self.count >= 60.0 && self.u.len() <= MAX_NONLINEAR;
        let reordered = |row: &Vec<f64>| order.iter().map(|&axis| row[axis]).collect::<Vec<_>>();
        let columns = Columns {
            u: order.iter().map(|&axis| &self.u[axis][..]).collect(),
            covariance: order.iter().filter_map(|&axis| self.covariance.get(axis)).map(reordered).collect(),
            means: reordered(&self.means),
            weights: &self.weights,
            count: self.count,
        };
        let factor = cholesky(&columns.covariance);
        let (mut conditionals, mut parameters, mut pools) = (Vec::new(), 0, [Vec::new(), Vec::new()]);
        for (place, &axis) in order.iter().enumerate() {
            let mut regression = Regression::linear(
                &columns,
                place,
                &parents[place],
                factor.get(place).map_or(1.0, |row| row[place].powi(2)),
            );
            if flexible && is_rich {
                regression.extend([&pools[0], &pools[1]]);
                for (pool, curved) in pools.iter_mut().zip([Feature::Product(place, place), Feature::LogSize(place)]) {
                    pool.extend([Feature::Linear(place), curved].map(|feature| (feature, columns.values(feature))));
                }
            }
            let (mut shape, score) = self.shape(&regression, flexible);
            // Where the others only choose between a coordinate's wells, a moving location would smear those.
            if shape.knots() > 2 && regression.parameters() > 2 {
                let alone = Regression::linear(&columns, place, &[], 1.0);
                if let (own_shape, own_score) = self.shape(&alone, flexible)
                    && own_score > score
                {
                    (regression, shape) = (alone, own_shape);
                }
            }
            parameters += regression.parameters() + 2 * (shape.knots() - 2);
            conditionals.push(regression.finish(Conditional { shape, ..self.marginals[axis].clone() }));
        }
        self.with_radial(Flow::new(conditionals), parameters)
    }

    /// A normal for the residuals, or a spline where that is clearly better; and the mean log density that it gives.
    fn shape(&self, regression: &Regression<'_>, flexible: bool) -> (Spline, f64) {
        let (residuals, parameters) = (&regression.residuals, regression.parameters());
        let mean = dot(residuals, &self.weights);
        let variance: f64 = residuals.iter().zip(&self.weights).map(|(r, w)| w * (r - mean).powi(2)).sum();
        // Fresh points lie farther from a fit than its own do.
        let inflation = (self.count + parameters as f64) / (self.count - parameters as f64).max(1.0);
        let sd = (variance * inflation).sqrt().max(1e-12);
        let scored = |spline: Spline| {
            let logs = residuals.iter().map(|&r| spline.forward(r)).map(|[z, log_slope]| log_slope - 0.5 * z * z);
            let mean: f64 = logs.zip(&self.weights).map(|(log, w)| log * w).sum();
            let price = 2.0 * PRICE * spline.knots() as f64 / self.count;
            (spline, mean - price)
        };
        let normal = (normal_shape(mean, sd), -sd.ln() - 0.5 / inflation);
        let spline = (flexible && self.count >= 40.0)
            .then(|| Spline::fit(&Quantiles::weighted(residuals, &self.weights, usize::MAX).0, self.count))
            .flatten();
        let (shape, score) = spline.map(scored).filter(|spline| spline.1 > normal.1).unwrap_or(normal);
        (shape, score - dot(&regression.log_scales, &self.weights))
    }

    /// Scores the flow, and gives it a map of the radius if that pays.
    fn with_radial(&self, mut flow: Flow, parameters: usize) -> Trained {
        const LEVELS: [f64; 7] = [-2.4, -1.6, -0.8, 0.0, 0.8, 1.6, 2.4];
        let (dimension, mut log_radii) = (self.u.len() as f64, Vec::new());
        let ([mut z, mut u], mut score) = ([(); 2].map(|()| vec![0.0; self.u.len()]), 0.0);
        for (point, weight) in self.points.iter().zip(&self.weights) {
            score += weight * (flow.encode(point.0, &mut z, &mut u) - 0.5 * dot(&z, &z));
            log_radii.push(0.5 * dot(&z, &z).ln());
        }
        // The log of a chi variable's quantile (Wilson and Hilferty 1931).
        let variance = 2.0 / (9.0 * dimension);
        let ideal = LEVELS.map(|z| 0.5 * dimension.ln() + 1.5 * (1.0 - variance + z * variance.sqrt()).ln());
        let found = Quantiles::weighted(&log_radii, &self.weights, usize::MAX).at(LEVELS.map(normal_cdf));
        if dimension > 1.0 && self.count >= 100.0 && found.windows(2).all(|pair| pair[1] > pair[0]) {
            let radial = Spline::through(found.into_iter().zip(ideal).map(<[f64; 2]>::from).collect());
            let gain = |&before: &f64| {
                let [after, log_slope] = radial.forward(before);
                log_slope + dimension * (after - before) - 0.5 * ((2.0 * after).exp() - (2.0 * before).exp())
            };
            let gain = dot(&log_radii.iter().map(gain).collect::<Vec<_>>(), &self.weights);
            let net = gain - 2.0 * PRICE * LEVELS.len() as f64 / self.count;
            if net > 0.0 {
                (flow.radial, score) = (Some(radial), score + net);
            }
        }
        Trained { flow, score: (score - PRICE * parameters as f64 / self.count).max(f64::NEG_INFINITY) }
    }
}

/// Those ends of `bounds` that the points come near. A bound far from them would only bend straight ridges.
fn pressed(bounds: Bounds, column: &[f64], weights: &[f64]) -> Bounds {
    if bounds == Bounds::NONE || column.iter().any(|&x| x <= bounds.low || x >= bounds.high) {
        return Bounds::NONE;
    }
    let [low, middle, high] = Quantiles::weighted(column, weights, 400).at([0.03, 0.5, 0.97]);
    Bounds {
        low: if low - bounds.low < 0.4 * (middle - low) { bounds.low } else { f64::NEG_INFINITY },
        high: if bounds.high - high < 0.4 * (high - middle) { bounds.high } else { f64::INFINITY },
    }
}
