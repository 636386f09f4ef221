use proptest::prelude::*;

use super::*;

fn value(text: &str, point: &[f64]) -> f64 {
    text.parse::<Formula>().unwrap().at(point).unwrap()
}

fn mistake(text: &str) -> String {
    text.parse::<Formula>().unwrap_err().to_string()
}

#[test]
fn operators_bind_as_in_mathematics() {
    for (text, expected) in [
        ("-x^2", -9.0),
        ("-2^2", -4.0),
        ("2^x^2", 512.0),
        ("2**-x", 0.125),
        ("1 - x - 1", -3.0),
        ("12/x/2", 2.0),
        ("1 + 2*x", 7.0),
        ("2*-x", -6.0),
        ("1e-3*1E+3 + .5 + 2.", 3.5),
        ("x + 1 > 3.5", 1.0),
        ("0 < x < 2", 0.0),
        ("0 < x <= 3 < 4", 1.0),
        ("x < 0 | x == 3 & x != 2", 1.0),
        ("min(5, x, 4, 7) + max(1, 2, x1, -1)", 6.0),
        ("if(x < 0, log(-x), X_1) − 2×x", -3.0),
        ("mod(-x, 2) + pow(x, 3)", 28.0),
    ] {
        assert_eq!(value(text, &[3.0]), expected, "{text}");
    }
}

#[test]
fn logarithms_of_exponentials_survive_underflow_and_overflow() {
    let ln = f64::ln;
    for (text, expected) in [
        ("log(0.3*exp(-x) + 0.7*exp(-x - 1))", -2000.0 + ln(0.3 + 0.7 / 1_f64.exp())),
        ("log(exp(-x)/2 + exp(-x)*128)", -2000.0 + ln(128.5)),
        ("ln((exp(-x) + 3*(exp(-x) + exp(-2*x)))/sqrt(2*pi))", -2000.0 + ln(4.0 / std::f64::consts::TAU.sqrt())),
        ("log(3*exp(x) - exp(x))", 2000.0 + ln(2.0)),
        ("log(-exp(-x) + 2*e^(-x))", -2000.0),
        ("log((x < 0)*exp(x) + exp(-x))", -2000.0),
        ("log(if(x > 0, exp(-x), 0))", -2000.0),
        ("log(max(exp(-x), exp(-2*x)) * min(exp(x), exp(2*x), exp(3*x)))", 0.0),
        ("log(sqrt(abs(-exp(-x)))^3)", -3000.0),
        ("log10(10^-x)", -2000.0),
        ("log(1 + exp(x)) + log1p(exp(x))", 4000.0),
        ("log(cosh(x)) + log(sigmoid(-x))", -ln(2.0)),
        ("log(0.5^x)", -2000.0 * ln(2.0)),
        ("logsumexp(-x, -x, -inf)", -2000.0 + ln(2.0)),
    ] {
        assert!((value(text, &[2000.0]) - expected).abs() < 1e-9, "{text}: {}", value(text, &[2000.0]));
    }
    assert_eq!(value("log(exp(-inf*x) + 0*exp(x))", &[1.0]), f64::NEG_INFINITY);
}

#[test]
fn names_hide_constants_and_sums_run_over_rows() {
    let formula = Formula::with_names("E*gamma(gamma) # a comment\n + log(e)*dose", &["e", "gamma", "dose"]).unwrap();
    let doses: Vec<f64> = (1..=100).map(f64::from).collect();
    let expected = 100.0 * 2.0 * 6.0 + 5050.0 * 2_f64.ln();
    assert!((formula.sum_over(&[2.0, 4.0], &[doses], 100) - expected).abs() < 1e-9);
    assert_eq!(Formula::names_in("a*exp(b) + a").unwrap(), ["a", "b"]);
    assert!(Formula::with_names("a + x1", &["a", "b"]).unwrap_err().to_string().contains("the names are a, b"));
}

#[test]
fn nan_is_never_hidden_and_shows_its_point() {
    for text in ["log(x2)", "min(1, sqrt(x2))", "sqrt(x2) > 1", "logsumexp(log(x2), inf)", "log(x2*exp(x1))"] {
        let error = text.parse::<Formula>().unwrap().evaluate(&[1.0, 1.0, 0.5, -2.0], 2, &mut [0.0; 2]).unwrap_err();
        assert!(error.to_string().contains("NaN at x1 = 0.5, x2 = -2.0"), "{text}: {error}");
    }
    assert!("x3".parse::<Formula>().unwrap().at(&[1.0]).unwrap_err().to_string().contains("uses x3"));
}

#[test]
fn a_caret_stands_under_the_mistake() {
    assert!(mistake("1 + epx(x)").ends_with("did you mean exp?\n  1 + epx(x)\n      ^^^"));
    assert!(mistake("π − 2x").ends_with("\n  π − 2x\n       ^"));
    assert!(mistake("(x + 1").ends_with("\n  (x + 1\n  ^"));
    assert!(mistake("x + ").ends_with("\n  x + \n     ^"));
    for (text, cause) in [("", "empty"), ("x0", "from x1"), ("0,5*x", "point"), ("exp(1, 2)", "1 argument")] {
        assert!(mistake(text).contains(cause), "{text}");
    }
    let long = mistake(&format!("{}y{}", "x + ".repeat(500), " + x".repeat(500)));
    let lines: Vec<_> = long.lines().collect();
    assert!(lines[1].len() < 90 && lines[1].find('y') == lines[2].find('^'));
}

#[test]
fn nesting_is_limited_and_length_is_not() {
    let nested = |depth| format!("{}x{}", "(1 + ".repeat(depth), ")".repeat(depth));
    assert_eq!(value(&nested(MAX_NESTING), &[0.0]), MAX_NESTING as f64);
    for text in [nested(100_000), "-".repeat(100_000) + "x", "x^".repeat(100_000) + "x"] {
        assert!(mistake(&text).contains("nested more than"));
    }
    assert_eq!(value(&("x + ".repeat(100_000) + "x"), &[1.0]), 100_001.0);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn batches_match_single_points_and_plain_arithmetic(points in prop::collection::vec(-3.0..3.0_f64, 70)) {
        let formula: Formula = "log(2*exp(x1) + (x2 > 0)*x2^2 + cosh(x1*x2)/3) - min(x1, x2)".parse().unwrap();
        let mut values = [0.0; 35];
        formula.evaluate(&points, 2, &mut values).unwrap();
        for (&[a, b], value) in points.as_chunks().0.iter().zip(values) {
            prop_assert_eq!(formula.at(&[a, b]).unwrap(), value);
            let plain = (2.0 * a.exp() + b.max(0.0).powi(2) + (a * b).cosh() / 3.0).ln() - a.min(b);
            prop_assert!((value - plain).abs() < 1e-12);
        }
    }

    #[test]
    fn no_text_panics(text in r"(x|x2|1|\.|e|[-+*/^<(),& ]|log\(|exp\(|if\(|max\(|π|²){0,14}") {
        match text.parse::<Formula>() {
            Ok(formula) => prop_assert!(!formula.at(&[0.5; 222]).is_ok_and(f64::is_nan)),
            Err(error) => prop_assert!(error.to_string().ends_with('^')),
        }
    }
}
