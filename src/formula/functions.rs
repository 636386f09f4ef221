//! The named functions and constants.

use std::f64::consts;

/// Replaces each lane by a function of it.
pub(super) type Map = fn(&mut [f64]);

/// Replaces each lane of the first by a function of it and the same lane of the second.
pub(super) type Zip = fn(&mut [f64], &[f64]);

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    Unary(Map),
    Binary(Zip),
    /// Takes one or more arguments, and combines them from the left.
    Fold(Zip),
    /// `if(condition, then, otherwise)`.
    Select,
}

macro_rules! map {
    ($function:expr) => {
        |lanes| lanes.iter_mut().for_each(|x| *x = $function(*x))
    };
}

/// NaN always spreads, so that a `min` or a comparison cannot hide a mistake in its arguments.
macro_rules! zip {
    ($function:expr) => {
        |left, right| {
            for (a, &b) in left.iter_mut().zip(right) {
                *a = if a.is_nan() || b.is_nan() { f64::NAN } else { $function(*a, b) };
            }
        }
    };
}

pub(super) const POWER: Zip = zip!(f64::powf);
pub(super) const AND: Zip = zip!(|a, b| f64::from(a != 0.0 && b != 0.0));
pub(super) const OR: Zip = zip!(|a, b| f64::from(a != 0.0 || b != 0.0));
pub(super) const LOG_ADD_EXP: Zip = zip!(crate::mc::log_add_exp);

pub(super) const COMPARISONS: &[(&str, Zip)] = &[
    ("<", zip!(|a, b| f64::from(a < b))),
    ("<=", zip!(|a, b| f64::from(a <= b))),
    (">", zip!(|a, b| f64::from(a > b))),
    (">=", zip!(|a, b| f64::from(a >= b))),
    ("==", zip!(|a, b| f64::from(a == b))),
    ("!=", zip!(|a, b| f64::from(a != b))),
];

pub(super) const CONSTANTS: &[(&str, f64)] =
    &[("pi", consts::PI), ("π", consts::PI), ("e", consts::E), ("inf", f64::INFINITY)];

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("exp", Function::Unary(map!(f64::exp))),
    ("expm1", Function::Unary(map!(f64::exp_m1))),
    ("log", Function::Unary(map!(f64::ln))),
    ("ln", Function::Unary(map!(f64::ln))),
    ("log2", Function::Unary(map!(f64::log2))),
    ("log10", Function::Unary(map!(f64::log10))),
    ("log1p", Function::Unary(map!(f64::ln_1p))),
    ("sqrt", Function::Unary(map!(f64::sqrt))),
    ("cbrt", Function::Unary(map!(f64::cbrt))),
    ("abs", Function::Unary(map!(f64::abs))),
    ("sign", Function::Unary(map!(|x: f64| if x == 0.0 { 0.0 } else { x.signum() }))),
    ("floor", Function::Unary(map!(f64::floor))),
    ("ceil", Function::Unary(map!(f64::ceil))),
    ("round", Function::Unary(map!(f64::round))),
    ("sin", Function::Unary(map!(f64::sin))),
    ("cos", Function::Unary(map!(f64::cos))),
    ("tan", Function::Unary(map!(f64::tan))),
    ("asin", Function::Unary(map!(f64::asin))),
    ("acos", Function::Unary(map!(f64::acos))),
    ("atan", Function::Unary(map!(f64::atan))),
    ("sinh", Function::Unary(map!(f64::sinh))),
    ("cosh", Function::Unary(map!(f64::cosh))),
    ("tanh", Function::Unary(map!(f64::tanh))),
    ("asinh", Function::Unary(map!(libm::asinh))),
    ("acosh", Function::Unary(map!(libm::acosh))),
    ("atanh", Function::Unary(map!(libm::atanh))),
    ("erf", Function::Unary(map!(libm::erf))),
    ("erfc", Function::Unary(map!(libm::erfc))),
    ("normcdf", Function::Unary(map!(|x: f64| 0.5 * libm::erfc(-x * consts::FRAC_1_SQRT_2)))),
    ("sigmoid", Function::Unary(map!(|x: f64| 1.0 / (1.0 + (-x).exp())))),
    ("gamma", Function::Unary(map!(libm::tgamma))),
    ("lgamma", Function::Unary(map!(libm::lgamma))),
    ("pow", Function::Binary(POWER)),
    ("atan2", Function::Binary(zip!(f64::atan2))),
    ("mod", Function::Binary(zip!(|a: f64, b: f64| a - b * (a / b).floor()))),
    ("min", Function::Fold(zip!(f64::min))),
    ("max", Function::Fold(zip!(f64::max))),
    ("hypot", Function::Binary(zip!(f64::hypot))),
    ("logsumexp", Function::Fold(LOG_ADD_EXP)),
    ("if", Function::Select),
];

/// What scripts add to the functions of all formulas.
#[derive(Clone, Copy, Debug)]
pub(super) enum VectorFunction {
    Vec,
    Dot,
    Cross,
    Length,
    Normalize,
    Reflect,
    Component(usize),
}

/// Each with the number of its arguments.
pub(super) const VECTOR_FUNCTIONS: [(&str, VectorFunction, usize); 6] = [
    ("vec", VectorFunction::Vec, 3),
    ("dot", VectorFunction::Dot, 2),
    ("cross", VectorFunction::Cross, 2),
    ("length", VectorFunction::Length, 1),
    ("normalize", VectorFunction::Normalize, 1),
    ("reflect", VectorFunction::Reflect, 2),
];

/// What may follow a point, for each axis.
pub(super) const COMPONENTS: [&[&str]; 3] = [&["x", "r", "u"], &["y", "g", "v"], &["z", "b"]];
