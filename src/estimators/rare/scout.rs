//! Finds failure regions from outside, by their distance from the origin and not by the size of g.
//!
//! Methods that follow g downhill miss a region whose branch is steep, or merely in other units. Here a wide normal
//! throws points into all regions alike, and each that no known region explains slides along the boundary to a design
//! point, as in the first-order reliability method.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::limit_state::LimitState;
use super::vector::{add, dot, length, scaled, unit};
use crate::estimators::normal::log_normal_tail;
use crate::formula::EvaluationError;
use crate::mc::Stream;

/// The spreads of the wide normal, tried in turn until enough of it fails.
const SPREADS: [f64; 8] = [1.5, 2.2, 3.2, 4.5, 6.5, 10.0, 16.0, 30.0];

/// No sample that counts has a coordinate beyond this, unless failure lies there. A NaN out there is no mistake.
const PLAUSIBLE: f64 = 7.0;

/// Distances to the boundary are found to within this.
const PRECISION: f64 = 0.02;

/// A point of the boundary that is nearer to the origin than its neighbours.
#[derive(Clone, Debug)]
pub(super) struct DesignPoint {
    pub direction: Vec<f64>,
    pub distance: f64,
}

impl DesignPoint {
    /// The log probability of the half-space behind it.
    pub fn log_probability(&self) -> f64 {
        log_normal_tail(self.distance)
    }

    /// Whether a point lies in that half-space, or nearly.
    pub fn explains(&self, point: &[f64]) -> bool {
        dot(&self.direction, point) > self.distance - 0.25
    }
}

struct Scout<'a> {
    g: &'a LimitState<'a>,
    /// The count of calls at which to stop.
    limit: u64,
}

/// Design points, the nearest first, within `budget` calls. There are none where the origin itself fails.
pub(super) fn search(g: &LimitState, budget: u64, random: &mut Stream) -> Result<Vec<DesignPoint>, EvaluationError> {
    let scout = Scout { g, limit: g.spent() + budget.min(40_000) };
    let mut found: Vec<DesignPoint> = Vec::new();
    if budget < 50 || scout.fails(&vec![0.0; g.dimension])? {
        return Ok(found);
    }
    for point in scout.scatter((budget as usize / 3).min(3_000), random)? {
        if !scout.can_slide() {
            break;
        }
        let Some(direction) = unit(&point).filter(|_| !found.iter().any(|known| known.explains(&point))) else {
            continue;
        };
        let distance = scout.boundary(&direction, length(&point))?;
        let new = scout.slide(DesignPoint { direction, distance }, &found)?;
        if !found.iter().any(|known| known.explains(&scaled(&new.direction, new.distance))) {
            found.push(new);
        }
    }
    found.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    let least = found.first().map_or(0.0, |nearest| nearest.log_probability() - 9.0);
    found.retain(|point| point.log_probability() > least);
    Ok(found)
}

impl Scout<'_> {
    fn value(&self, point: &[f64]) -> Result<f64, EvaluationError> {
        match self.g.values(point) {
            Err(_) if point.iter().any(|x| x.abs() > PLAUSIBLE) => Ok(f64::INFINITY),
            values => Ok(values?[0]),
        }
    }

    fn fails(&self, point: &[f64]) -> Result<bool, EvaluationError> {
        Ok(self.value(point)? <= 0.0)
    }

    /// Whether the calls that are left pay for a gradient and the searches around it.
    fn can_slide(&self) -> bool {
        self.g.spent() + self.g.dimension as u64 + 40 <= self.limit
    }

    /// The failures among `count` wide draws, the nearest first.
    fn scatter(&self, count: usize, random: &mut Stream) -> Result<Vec<Vec<f64>>, EvaluationError> {
        const BATCHES: usize = 16;
        let (mut failures, mut level, mut settled, size) = (Vec::new(), 0, false, count / BATCHES);
        for batch in 0..BATCHES {
            // A region of small extent is lost again in too wide a normal, so the spreads come round once more.
            let (spread, before) =
                (SPREADS[if batch < SPREADS.len() || settled { level } else { batch % 4 }], failures.len());
            for _ in 0..size {
                let point: Vec<f64> =
                    (0..self.g.dimension).map(|_| spread * random.sample::<f64, _>(StandardNormal)).collect();
                if self.fails(&point)? {
                    failures.push(point);
                }
            }
            settled |= batch < SPREADS.len() && 6 * (failures.len() - before) >= size.max(1);
            level = if settled { level } else { (level + 1).min(SPREADS.len() - 1) };
        }
        failures.sort_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
        Ok(failures)
    }

    /// Bisects the ray from the origin to a failure at distance `far`.
    fn boundary(&self, direction: &[f64], mut far: f64) -> Result<f64, EvaluationError> {
        let mut near = 0.0;
        for _ in 0..(far / PRECISION).log2().ceil().min(16.0) as u32 {
            let middle = 0.5 * (near + far);
            *(if self.fails(&scaled(direction, middle))? { &mut far } else { &mut near }) = middle;
        }
        Ok(far)
    }

    /// Turns the ray toward the boundary's normal for as long as that shortens it.
    fn slide(&self, mut at: DesignPoint, known: &[DesignPoint]) -> Result<DesignPoint, EvaluationError> {
        for _ in 0..12 {
            let point = scaled(&at.direction, at.distance);
            if !self.can_slide() || known.iter().any(|known| known.explains(&point)) {
                break;
            }
            let Some(normal) = self.normal(point)? else { break };
            let to_tangent_plane = at.distance * dot(&at.direction, &normal);
            let Some(nearer) = self.turn(&at, &normal)? else { break };
            at = nearer;
            // On a flat boundary one step arrives, and a second gradient would be wasted.
            if (at.distance - to_tangent_plane).abs() < 2.0 * PRECISION {
                break;
            }
        }
        Ok(at)
    }

    fn turn(&self, at: &DesignPoint, normal: &[f64]) -> Result<Option<DesignPoint>, EvaluationError> {
        let nearer = at.distance - PRECISION;
        for share in [1.0, 0.5, 0.25, 0.1, 0.03] {
            let mut blend = scaled(&at.direction, 1.0 - share);
            add(&mut blend, share, normal);
            if let Some(direction) = unit(&blend)
                && self.fails(&scaled(&direction, nearer))?
            {
                return Ok(Some(DesignPoint { distance: self.boundary(&direction, nearer)?, direction }));
            }
        }
        Ok(None)
    }

    /// The direction in which g falls fastest, by forward differences.
    fn normal(&self, mut point: Vec<f64>) -> Result<Option<Vec<f64>>, EvaluationError> {
        let (here, mut fall) = (self.value(&point)?, Vec::new());
        for axis in 0..point.len() {
            let x = point[axis];
            point[axis] = x + 1e-5;
            fall.push(here - self.value(&point)?);
            point[axis] = x;
        }
        Ok(unit(&fall))
    }
}
