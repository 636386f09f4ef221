//! Numbers as people read them.

/// `value` to so many significant digits: plain from 0.001 to 999999, else as `1.23e-7`. NaN is a dash.
///
/// ```
/// use reweight::report::significant;
/// assert_eq!([significant(0.012_345, 3), significant(2.5e-7, 2)], ["0.0123", "2.5e-7"]);
/// ```
pub fn significant(value: f64, digits: usize) -> String {
    if value.is_nan() {
        return "-".into();
    }
    if value == 0.0 || value.is_infinite() {
        return (value + 0.0).to_string();
    }
    // Rounding first finds the exponent of 9.996 to three digits, which is that of 10.0.
    let scientific = format!("{value:.*e}", digits.saturating_sub(1));
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        Some(exponent @ -3..=5) => format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize),
        _ => scientific,
    }
}

/// A share as a percentage with two significant digits or more.
pub fn percent(share: f64) -> String {
    if share.is_finite() { significant(100.0 * share, 2) + "%" } else { "-".into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_counted_after_rounding() {
        let cases = [(9.996, "10.0"), (-0.0, "0"), (12_345.6, "12346"), (1.234e9, "1.23e9"), (f64::NAN, "-")];
        for (value, expected) in cases {
            assert_eq!(significant(value, 3), expected);
        }
        assert_eq!(percent(0.005), "0.50%");
    }
}
