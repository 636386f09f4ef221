//! Named distributions, each as an increasing function of one standard normal u.

use std::f64::consts::{FRAC_PI_2, PI, SQRT_2};

use statrs::function::{beta::beta_reg, beta::ln_beta, gamma::gamma_lr, gamma::gamma_ur};

use crate::estimators::normal::{log_normal_tail, normal_cdf as below, standard_normal};

/// The names, and what their arguments stand for.
pub(super) const FORMS: [(&str, &[&str]); 16] = [
    ("normal", &["mean", "sd"]),
    ("lognormal", &["mean of the log", "sd of the log"]),
    ("uniform", &["low", "high"]),
    ("loguniform", &["low", "high"]),
    ("exponential", &["rate"]),
    ("halfnormal", &["sd"]),
    ("cauchy", &["location", "scale"]),
    ("halfcauchy", &["scale"]),
    ("laplace", &["location", "scale"]),
    ("logistic", &["location", "scale"]),
    ("gumbel", &["location", "scale"]),
    ("weibull", &["shape", "scale"]),
    ("gamma", &["shape", "rate"]),
    ("invgamma", &["shape", "scale"]),
    ("beta", &["a", "b"]),
    ("t", &["df", "location", "scale"]),
];

/// The quantile at Φ(u), given the arguments.
pub(super) type Quantile = Box<dyn Fn(f64, &[f64]) -> f64 + Send + Sync>;

/// Whether the arguments of the named distribution are possible.
pub(super) fn allows(name: &str, arguments: &[f64]) -> bool {
    arguments.iter().all(|argument| argument.is_finite())
        && match (name, arguments) {
            ("uniform", [low, high]) => low < high,
            ("loguniform", [low, high]) => 0.0 < *low && low < high,
            ("normal" | "lognormal" | "cauchy" | "laplace" | "logistic" | "gumbel", [_, scale]) => *scale > 0.0,
            ("t", [freedom, _, scale]) => *freedom > 0.0 && *scale > 0.0,
            _ => arguments.iter().all(|argument| *argument > 0.0),
        }
}

/// `constants` are the arguments that depend on no variable. `None` if a shape that must be tabulated is not one.
pub(super) fn quantile(name: &str, constants: &[Option<f64>]) -> Option<Quantile> {
    let shape = |index: usize| constants[index].filter(|shape| (1e-3..=1e4).contains(shape));
    let between = move |u: f64, low: f64, high: f64| {
        if u < 0.0 { low + (high - low) * below(u) } else { high - (high - low) * below(-u) }
    };
    Some(match name {
        "normal" => Box::new(|u, a| a[0] + a[1] * u),
        "lognormal" => Box::new(|u, a| (a[0] + a[1] * u).exp()),
        "uniform" => Box::new(move |u, a| between(u, a[0], a[1])),
        "loguniform" => Box::new(move |u, a| between(u, a[0].ln(), a[1].ln()).exp()),
        "exponential" => Box::new(|u, a| -log_normal_tail(u) / a[0]),
        "halfnormal" => {
            let table = Table::of_gamma(0.5);
            Box::new(move |u, a| a[0] * SQRT_2 * (0.5 * table.at(u)).exp())
        }
        "cauchy" => Box::new(move |u, a| a[0] + a[1] * u.signum() / (PI * below(-u.abs())).tan()),
        "halfcauchy" => Box::new(move |u, a| a[0] * (FRAC_PI_2 * below(-u.abs())).tan().powf(-u.signum())),
        "laplace" => Box::new(|u, a| a[0] - a[1] * u.signum() * (2_f64.ln() + log_normal_tail(u.abs()))),
        "logistic" => Box::new(|u, a| a[0] + a[1] * (log_normal_tail(-u) - log_normal_tail(u))),
        "gumbel" => {
            Box::new(|u, a| a[0] - a[1] * if u > 8.0 { log_normal_tail(u) } else { (-log_normal_tail(-u)).ln() })
        }
        "weibull" => Box::new(|u, a| a[1] * (-log_normal_tail(u)).powf(a[0].recip())),
        "gamma" => {
            let table = Table::of_gamma(shape(0)?);
            Box::new(move |u, a| table.at(u).exp().max(f64::MIN_POSITIVE) / a[1])
        }
        "invgamma" => {
            let table = Table::of_gamma(shape(0)?);
            Box::new(move |u, a| a[1] * (-table.at(-u)).min(600.0).exp())
        }
        "beta" => {
            let table = Table::of_beta(shape(0)?, shape(1)?);
            Box::new(move |u, _| (1.0 + (-table.at(u)).exp()).recip().clamp(f64::MIN_POSITIVE, 1_f64.next_down()))
        }
        _ => {
            // With y the logit of a beta(df/2, df/2), √df · sinh(y/2) is Student's t (Cacoullos 1965).
            let table = Table::of_beta(shape(0)? / 2.0, shape(0)? / 2.0);
            Box::new(move |u, a| a[1] + a[2] * a[0].sqrt() * (0.5 * table.at(u)).sinh())
        }
    })
}

/// A quantile function without a closed form, on an unbounded scale y: its value and slope at even steps of u.
struct Table(Vec<[f64; 2]>);

impl Table {
    /// Tail probabilities are doubles up to here.
    const REACH: f64 = 36.0;
    const STEP: f64 = 1.0 / 16.0;
    /// Beyond this |y|, exp(y) nears the end of the doubles, and tails are pure powers.
    const FAR: f64 = 30.0;

    /// y is the log of a gamma variable of rate 1.
    fn of_gamma(shape: f64) -> Self {
        let log_gamma = libm::lgamma(shape);
        let log_density = |y: f64| shape * y - y.exp() - log_gamma;
        let log_tail = |y: f64, upper: bool| match upper {
            _ if y < -Self::FAR => power_tail(log_density(y) - shape.ln(), upper),
            true => gamma_ur(shape, y.min(Self::FAR).exp()).ln(),
            false => gamma_lr(shape, y.min(Self::FAR).exp()).ln(),
        };
        Self::new(log_density, log_tail)
    }

    /// y is the logit of a beta variable.
    fn of_beta(a: f64, b: f64) -> Self {
        let (log_beta, log_sigmoid) = (ln_beta(a, b), |y: f64| -crate::mc::log_add_exp(0.0, -y));
        let log_density = |y: f64| a * log_sigmoid(y) + b * log_sigmoid(-y) - log_beta;
        let log_tail = |y: f64, upper: bool| match upper {
            _ if y < -Self::FAR => power_tail(log_density(y) - a.ln(), upper),
            _ if y > Self::FAR => power_tail(log_density(y) - b.ln(), !upper),
            true => beta_reg(b, a, log_sigmoid(-y).exp()).ln(),
            false => beta_reg(a, b, log_sigmoid(y).exp()).ln(),
        };
        Self::new(log_density, log_tail)
    }

    /// `log_tail(y, upper)` is the log of the mass above y, or else below it.
    fn new(log_density: impl Fn(f64) -> f64, log_tail: impl Fn(f64, bool) -> f64) -> Self {
        let node = |index: i32| {
            let u = f64::from(index) * Self::STEP;
            let (wanted, [mut low, mut high]) = (log_normal_tail(u.abs()), [-16.0, 16.0]);
            for _ in 0..48 {
                let middle: f64 = 0.5 * (low + high);
                let is_past = (log_tail(middle.sinh(), u > 0.0) < wanted) == (u > 0.0);
                *(if is_past { &mut high } else { &mut low }) = middle;
            }
            let y = f64::sinh(low);
            [y, (standard_normal(&u).0 - log_density(y)).exp()]
        };
        let last = (Self::REACH / Self::STEP) as i32;
        Self((-last..=last).map(node).collect())
    }

    /// Hermite's cubic between the nodes, and a line beyond them.
    fn at(&self, u: f64) -> f64 {
        let within = u.clamp(-Self::REACH, Self::REACH);
        let place = (within + Self::REACH) / Self::STEP;
        let index = (place as usize).min(self.0.len() - 2);
        let (t, [y0, slope0], [y1, slope1]) = (place - index as f64, self.0[index], self.0[index + 1]);
        let bend = (1.0 - t) * (slope0 * Self::STEP - (y1 - y0)) - t * (slope1 * Self::STEP - (y1 - y0));
        y0 + t * (y1 - y0) + t * (1.0 - t) * bend + (u - within) * if u < 0.0 { slope0 } else { slope1 }
    }
}

/// The log of a far tail's mass, or of the `rest`.
fn power_tail(log_mass: f64, rest: bool) -> f64 {
    if rest { (-log_mass.exp()).ln_1p() } else { log_mass }
}
