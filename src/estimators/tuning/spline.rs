//! Increasing maps of the line, which turn a sample of any shape into a standard normal one.

use crate::estimators::normal::{normal_cdf, normal_quantile};

const MAX_KNOTS: usize = 64;
/// About how many points of a sample may become knots.
const CANDIDATES: usize = 400;
/// The log likelihood that a knot must gain.
const PRICE: f64 = 6.0;
/// The effective points beyond each end, and the fewest in a segment that is denser than its surroundings.
const FEW: f64 = 4.0;

/// Linear between its knots (x, z). Beyond them x may grow exponentially in z, which gives lognormal tails.
#[derive(Clone, Debug)]
pub(super) struct Spline {
    knots: Vec<[f64; 2]>,
    /// dz/dx of each segment, and its log.
    slopes: Vec<[f64; 2]>,
    /// At each end: dz/dx, and the rate at which the log of dx/dz grows with z.
    tails: [[f64; 2]; 2],
}

impl Spline {
    /// Both coordinates of the knots must rise, and there must be two. Tails widen as the last segments do.
    ///
    /// A sharp end may only be where a sampler had got to, so past one they soon regain the width of the whole.
    pub fn through(knots: Vec<[f64; 2]>) -> Self {
        let slope = |pair: &[[f64; 2]]| (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0]);
        let slopes: Vec<_> = knots.windows(2).map(slope).map(|slope| [slope, slope.ln()]).collect();
        let height = |segment: usize| knots[segment + 1][1] - knots[segment][1];
        let tail = |outer: usize, inner: usize| {
            let growth =
                (2.0 * (slopes[inner][1] - slopes[outer][1]) / (height(outer) + height(inner))).clamp(0.0, 2.5);
            let own = slopes[outer][0] * (-0.5 * growth * height(outer)).exp();
            [own, growth.max((own / slope(&[knots[0], knots[knots.len() - 1]])).ln().min(3.0))]
        };
        let last = slopes.len() - 1;
        Self { tails: [tail(0, last.min(1)), tail(last, last.saturating_sub(1))], knots, slopes }
    }

    /// Follows `sorted` pairs of a value and its weight, which sum to 1 and are worth `count` independent points.
    pub fn fit(sorted: &[[f64; 2]], count: f64) -> Option<Self> {
        // Each is a value, the mass below it and the normal quantile of that.
        let (mut points, mut below): (Vec<[f64; 3]>, f64) = (Vec::new(), 0.0);
        let stride = sorted.len() / CANDIDATES + 1;
        for (i, &[x, weight]) in sorted.iter().enumerate() {
            let mass = below + 0.5 * weight;
            below += weight;
            let wanted = i % stride == 0 || i.min(sorted.len() - i) < 4 * stride;
            let rises = points.last().is_none_or(|last| x > last[0] && mass > last[1] + 1e-12);
            if wanted && rises && mass.min(1.0 - mass) * count >= FEW {
                points.push([x, mass, normal_quantile(mass)]);
            }
        }
        let last = points.len().checked_sub(1).filter(|&last| last > 0)?;
        let (mut chosen, mut open) = (vec![0, last], std::collections::VecDeque::from([(0, last)]));
        while let Some((from, to)) = open.pop_front().filter(|_| chosen.len() < MAX_KNOTS) {
            let gains = (from + 1..to).map(|at| (at, gain(points[from], points[at], points[to], count)));
            if let Some((at, _)) = gains.filter(|knot| knot.1 > PRICE).max_by(|a, b| a.1.total_cmp(&b.1)) {
                chosen.push(at);
                open.extend([(from, at), (at, to)]);
            }
        }
        chosen.sort_unstable();
        Some(Self::through(with_shoulders(
            &chosen.iter().map(|&at| [points[at][0], points[at][2]]).collect::<Vec<_>>(),
        )))
    }

    pub fn knots(&self) -> usize {
        self.knots.len()
    }

    /// z, and the log of dz/dx.
    #[inline]
    pub fn forward(&self, x: f64) -> [f64; 2] {
        let above = self.knots.partition_point(|knot| knot[0] <= x);
        let [from, z] = self.knots[above.saturating_sub(1)];
        if let Some([slope, log_slope]) = self.slopes.get(above.wrapping_sub(1)) {
            return [z + slope * (x - from), *log_slope];
        }
        let [slope, growth] = self.tails[above.min(1)];
        let straight = slope * (x - from);
        let bent = (growth * straight.abs()).ln_1p();
        [z + if growth > 0.0 { (bent / growth).copysign(straight) } else { straight }, slope.ln() - bent]
    }

    /// x, and the log of dz/dx.
    #[inline]
    pub fn inverse(&self, z: f64) -> [f64; 2] {
        let above = self.knots.partition_point(|knot| knot[1] <= z);
        let [x, from] = self.knots[above.saturating_sub(1)];
        if let Some([slope, log_slope]) = self.slopes.get(above.wrapping_sub(1)) {
            return [x + (z - from) / slope, *log_slope];
        }
        let [slope, growth] = self.tails[above.min(1)];
        let bent = growth * (z - from).abs();
        let straight = if growth > 0.0 { (bent.exp_m1() / growth).copysign(z - from) } else { z - from };
        [x + straight / slope, slope.ln() - bent]
    }
}

/// Most of the little mass in a gap between modes lies at its ends, where further knots put it.
fn with_shoulders(knots: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let size =
        |segment: usize| knots.windows(2).nth(segment).map(|pair| (pair[1][0] - pair[0][0], pair[1][1] - pair[0][1]));
    let mut all = vec![knots[0]];
    for (segment, pair) in knots.windows(2).enumerate() {
        let (width, height) = (pair[1][0] - pair[0][0], pair[1][1] - pair[0][1]);
        for (neighbour, [x, z], inward) in [(segment.wrapping_sub(1), pair[0], 1.0), (segment + 1, pair[1], -1.0)] {
            if let Some((dense, _)) = size(neighbour).filter(|(dense, rise)| rise / dense > 12.0 * height / width) {
                all.push([x + inward * dense.min(width / 6.0), z + inward * 0.4 * height]);
            }
        }
        all.push(pair[1]);
    }
    all
}

/// The log likelihood that a knot at `middle` gains, by giving each side the mass that it holds.
fn gain(low: [f64; 3], middle: [f64; 3], high: [f64; 3], count: f64) -> f64 {
    let share = (middle[0] - low[0]) / (high[0] - low[0]);
    let expected = normal_cdf(low[2] + share * (high[2] - low[2]));
    let sides = [[middle[1] - low[1], expected - low[1]], [high[1] - middle[1], high[1] - expected]];
    if sides.iter().any(|&[held, given]| held > given && held * count < FEW) {
        return 0.0;
    }
    count * sides.iter().map(|&[held, given]| held * (held / given.max(1e-300)).ln()).sum::<f64>()
}
