use glam::Vec3A;

use super::{Input, Output, Script};
use crate::formula::Formula;
use crate::simd::{Floats, Level, dispatch};

const INPUTS: [(&str, Input); 3] = [("x", Input::Number(0)), ("v", Input::Vector(1)), ("k", Input::Constant([2.0; 3]))];

/// At v = (1, 2, 2).
fn at(text: &str, x: f32) -> Vec3A {
    let script = Script::new(text, &INPUTS, Output::Color).unwrap();
    dispatch!(Level::new(), simd => {
        let [x, one, two] = [x, 1.0, 2.0].map(|value| Floats::splat(simd, value));
        script.run(&[x, one], &[two, two]).get(5)
    })
}

#[test]
fn numbers_agree_with_plain_formulas() {
    let texts = "sin(40*x) + cos(7*x); x^5 - x^-3 + x^0; abs(x)^2.5 + abs(x)^-0.5 + pow(2, x); -x^2/3; 2^3*x; \
                 if(-1 < x < 1, exp(x), min(x, 0.5, 2)); (x > 0 | x < -2) + atan2(x, 2)";
    for (text, x) in texts.split(';').flat_map(|text| [-2.7, -0.4, 0.3, 11.0].map(|x| (text, x))) {
        let expected = text.parse::<Formula>().unwrap().at(&[f64::from(x)]).unwrap() as f32;
        assert!((at(text, x) - expected).abs().max_element() <= 2e-7 * expected.abs(), "{text} at {x}");
    }
}

#[test]
fn vectors_names_and_lines() {
    for (text, expected) in [
        ("cross(v, vec(0, 0, 1))", [2.0, -1.0, 0.0]),
        ("3*normalize(v)/length(v) + k", [7.0 / 3.0, 8.0 / 3.0, 8.0 / 3.0]),
        ("reflect(v, vec(0, 0, 1))", [-1.0, -2.0, 2.0]),
        (
            "D = v^2 # squares; of v\r\nd = -v.y^2; D = D +\n d\n\n  * x\nvec(D.x,\n(D + 1).Y, dot(v, v))\n",
            [-11.0, -7.0, 9.0],
        ),
        ("a = 1\n-a", [-1.0; 3]),
        ("pdf = x == 3", [1.0; 3]),
    ] {
        assert!(at(text, 3.0).abs_diff_eq(expected.into(), 1e-6), "{text}: {}", at(text, 3.0));
    }
}

#[test]
fn small_differences_survive_and_only_rounding_is_forgiven() {
    assert!((at("sqrt(1 - 1/(1 + x^2))", 1e-5).x / 1e-5 - 1.0).abs() < 1e-5);
    assert_eq!(at("sqrt(1 - x) + acos(x)", 1.000_000_1), Vec3A::ZERO);
    assert!(at("sqrt(1 - x)", 1.001).is_nan() && at("if(sqrt(x) > 0, 1, 2)", -1.0).is_nan());
}

#[test]
fn a_mistake_is_pointed_at() {
    for (text, place, words) in [
        ("a = 1\nb = a + wo\nb", "wo", "unknown name"),
        ("a = dot(x, v); a", "dot", "takes vectors"),
        ("vec(v, 1, 2).x", "vec", "three numbers"),
        ("vec(1, 2).x", "vec", "3 arguments"),
        ("v.w", "w", ".x"),
        ("normalise(v).x", "normalise", "did you mean normalize"),
        ("x + 1\n- x", "x + 1", "only the last line"),
        ("é = 2; é*v", "é*v", "must be a number"),
        ("a =; a", "=", "must follow"),
        ("# nothing", "", "empty"),
    ] {
        let error = Script::new(text, &INPUTS, Output::Number).unwrap_err();
        assert!(&text[error.span.clone()] == place && error.message.contains(words), "{text}: {error}");
    }
}

#[test]
fn work_is_not_repeated_or_done_in_vain() {
    let script = Script::new("unused = exp(v); (x + 2*pi)*(x + 2*pi)", &INPUTS, Output::Number).unwrap();
    assert!(script.nodes.len() == 4 && script.reads(0..1) && !script.reads(1..4));
}
