//! Finds failure regions from outside, by their distance from the origin and not by the size of g.
//!
//! Methods that follow g downhill miss a region whose branch is steep, or merely in other units. Here a wide normal
//! throws points into all regions alike, and each that no known region explains slides along the boundary to a design
//! point, as in the first-order reliability method.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::limit_state::LimitState;
use crate::estimators::TargetError;
use crate::estimators::normal::log_normal_tail;
use crate::estimators::vector::{add, dot, length, scaled, unit};
use crate::mc::Stream;

/// The spreads of the wide normal, tried in turn until enough of it fails.
const SPREADS: [f64; 8] = [1.5, 2.2, 3.2, 4.5, 6.5, 10.0, 16.0, 30.0];

/// The search ends after this many batches in a row without a new failure.
const BARREN_BATCHES: usize = 9;

/// Each becomes a normal of the proposal, which slows every draw.
pub(super) const MAX_DESIGN_POINTS: usize = 256;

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

/// The regions found so far, and the failures that are still to be explained.
#[derive(Default)]
pub(super) struct Search {
    found: Vec<DesignPoint>,
    /// The nearest last.
    unexplained: Vec<Vec<f64>>,
    /// The log probability of what each of the last attempts found.
    recent: [Option<f64>; 4],
    /// The spread of the wide normal, and the draws of one attempt.
    spread: f64,
    batch: usize,
    /// The batches in a row that had no new failure.
    barren: usize,
}

impl Search {
    /// Scatters points and follows them. It finds nothing where the origin itself fails.
    pub fn new(g: LimitState, random: &mut Stream) -> Result<Self, TargetError> {
        let g = g.within(40_000);
        let mut search = Self { batch: (g.left() as usize / 40).min(300), ..Self::default() };
        if search.batch == 0 || g.fails(&vec![0.0; g.dimension()])? {
            return Ok(search);
        }
        let mut most = 0;
        for spread in SPREADS {
            let failures = search.scatter(g, spread, random)?;
            if failures > most || most == 0 {
                // Where nothing fails at all, a region of small extent is most likely to be hit from nearby.
                (most, search.spread) = (failures, if failures > 0 { spread } else { SPREADS[2] });
            }
            if 6 * failures >= search.batch {
                break;
            }
        }
        while search.barren < BARREN_BATCHES && search.attempt(g, random)? {}
        Ok(search)
    }

    /// Draws where no known region lies, and counts the failures.
    fn scatter(&mut self, g: LimitState, spread: f64, random: &mut Stream) -> Result<usize, TargetError> {
        let (before, dimension) = (self.unexplained.len(), g.dimension());
        let draw = |_| (0..dimension).map(|_| spread * random.sample::<f64, _>(StandardNormal)).collect::<Vec<_>>();
        let is_new = |point: &Vec<f64>| !self.found.iter().any(|known| known.explains(point));
        let points: Vec<_> = (0..10 * self.batch).map(draw).filter(is_new).take(self.batch).collect();
        let values = g.probe(&points.concat())?;
        self.unexplained.extend(points.into_iter().zip(values).filter(|pair| pair.1 <= 0.0).map(|pair| pair.0));
        self.unexplained.sort_by(|a, b| dot(b, b).total_cmp(&dot(a, a)));
        Ok(self.unexplained.len() - before)
    }

    /// Slides failures that were met elsewhere to their design points, the last first. Returns whether any was new.
    pub fn follow(
        &mut self,
        g: LimitState,
        mut failures: Vec<Vec<f64>>,
        random: &mut Stream,
    ) -> Result<bool, TargetError> {
        let before = self.found.len();
        failures.retain(|point| !self.found.iter().any(|known| known.explains(point)));
        self.unexplained = failures;
        while !self.unexplained.is_empty() && self.attempt(g, random)? {}
        Ok(self.found.len() > before)
    }

    /// Slides one failure to its design point, or scatters for more. False once that might pass the budget.
    pub fn attempt(&mut self, g: LimitState, random: &mut Stream) -> Result<bool, TargetError> {
        if !g.can_slide() || self.batch as u64 > g.left() {
            return Ok(false);
        }
        let Some(point) = self.unexplained.pop() else {
            let spread = self.spread * [1.0, 1.3, 0.8][self.barren % 3];
            self.barren = if self.scatter(g, spread, random)? == 0 { self.barren + 1 } else { 0 };
            return Ok(true);
        };
        self.recent.rotate_right(1);
        self.recent[0] = None;
        let Some(direction) = unit(&point) else { return Ok(true) };
        let distance = g.boundary(&direction, length(&point))?;
        let new = g.slide(DesignPoint { direction, distance }, &self.found)?;
        if !self.found.iter().any(|known| known.explains(&scaled(&new.direction, new.distance))) {
            self.recent[0] = Some(new.log_probability());
            self.unexplained.retain(|point| !new.explains(point));
            self.found.push(new);
            self.mirror(g, random)?;
        }
        Ok(true)
    }

    /// Adds the images of the last design point that are design points too. Systems of like parts have them by the
    /// hundred, and each costs two calls where a slide costs many. It gives up soon where none is.
    fn mirror(&mut self, g: LimitState, random: &mut Stream) -> Result<(), TargetError> {
        let (first, dimension) = (self.found.len() - 1, g.dimension());
        let (distance, mut misses) = (self.found[first].distance, 0);
        for _ in 0..40 * MAX_DESIGN_POINTS {
            if misses > 4 * (self.found.len() - first) + 4 || self.found.len() >= MAX_DESIGN_POINTS || !g.can_slide() {
                break;
            }
            let mut direction = self.found[random.random_range(first..self.found.len())].direction.clone();
            let [i, j] = [(); 2].map(|()| random.random_range(0..dimension));
            if random.random::<f64>() < 0.75 {
                direction.swap(i, j)
            } else {
                direction[i] = -direction[i]
            }
            let point = scaled(&direction, distance);
            if self.found.iter().any(|known| known.explains(&point)) {
                continue;
            }
            let image = DesignPoint { direction, distance };
            if g.fails(&point)? && !g.fails(&scaled(&image.direction, distance - 2.0 * PRECISION))? {
                self.unexplained.retain(|point| !image.explains(point));
                self.found.push(image);
            } else {
                misses += 1;
            }
        }
        Ok(())
    }

    /// Those that are not negligible beside the nearest, which comes first. The margin is wide, since an island
    /// holds far less than its half-space.
    pub fn design_points(&self) -> Vec<DesignPoint> {
        let mut points = self.found.clone();
        points.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        let least = points.first().map_or(0.0, |nearest| nearest.log_probability() - 14.0);
        points.retain(|point| point.log_probability() > least);
        points
    }

    /// Whether it was still finding regions that matter, beside a total probability, when it stopped.
    pub fn is_unfinished(&self, log_total: f64) -> bool {
        self.barren < BARREN_BATCHES && self.recent.iter().flatten().any(|&log| log > log_total - 6.0)
    }
}

impl LimitState<'_> {
    fn fails(&self, point: &[f64]) -> Result<bool, TargetError> {
        Ok(self.probe(point)?[0] <= 0.0)
    }

    /// Whether the calls that are left pay for a gradient and the searches around it.
    fn can_slide(&self) -> bool {
        self.dimension() as u64 + 40 <= self.left()
    }

    /// Bisects the ray from the origin to a failure at distance `far`.
    fn boundary(&self, direction: &[f64], mut far: f64) -> Result<f64, TargetError> {
        let mut near = 0.0;
        for _ in 0..(far / PRECISION).log2().ceil().min(16.0) as u32 {
            let middle = 0.5 * (near + far);
            *(if self.fails(&scaled(direction, middle))? { &mut far } else { &mut near }) = middle;
        }
        Ok(far)
    }

    /// Turns the ray toward the boundary's normal for as long as that shortens it.
    fn slide(&self, mut at: DesignPoint, known: &[DesignPoint]) -> Result<DesignPoint, TargetError> {
        for _ in 0..12 {
            let point = scaled(&at.direction, at.distance);
            if !self.can_slide() || known.iter().any(|known| known.explains(&point)) {
                return Ok(at);
            }
            let Some(normal) = self.normal(&point)? else { break };
            let to_tangent_plane = at.distance * dot(&at.direction, &normal);
            let Some(nearer) = self.turn(&at, &normal)? else { break };
            at = nearer;
            // On a flat boundary one step arrives, and a second gradient would be wasted.
            if (at.distance - to_tangent_plane).abs() < 2.0 * PRECISION {
                return Ok(at);
            }
        }
        self.square_off(at)
    }

    /// In a corner or on a step no normal leads on, but each coordinate alone may still come nearer to 0.
    fn square_off(&self, at: DesignPoint) -> Result<DesignPoint, TargetError> {
        let mut point = scaled(&at.direction, at.distance);
        for axis in (0..point.len()).take_while(|_| self.can_slide()) {
            let (whole, mut tried) = (point[axis], point.clone());
            let mut fails = |share: f64| {
                tried[axis] = share * whole;
                self.fails(&tried)
            };
            let [mut near, mut far] = [0.0, 1.0];
            if fails(0.0)? {
                far = 0.0;
            } else if fails(0.97)? {
                for _ in 0..7 {
                    let middle = 0.5 * (near + far);
                    *(if fails(middle)? { &mut far } else { &mut near }) = middle;
                }
            }
            point[axis] *= far;
        }
        Ok(unit(&point).map_or(at, |direction| DesignPoint { direction, distance: length(&point) }))
    }

    fn turn(&self, at: &DesignPoint, normal: &[f64]) -> Result<Option<DesignPoint>, TargetError> {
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
    fn normal(&self, point: &[f64]) -> Result<Option<Vec<f64>>, TargetError> {
        let mut around = point.repeat(point.len() + 1);
        around.iter_mut().step_by(point.len() + 1).for_each(|x| *x += 1e-5);
        let mut fall = self.probe(&around)?;
        let here = fall.pop().unwrap_or_default();
        fall.iter_mut().for_each(|value| *value = here - *value);
        Ok(unit(&fall))
    }
}
