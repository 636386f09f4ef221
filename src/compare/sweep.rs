//! A scene's key and the values that it takes in turn.

use std::str::FromStr;

use super::error::MOST_ROWS;

/// Keys whose values count, and are rounded where they fill a range.
const COUNTS: [&str; 2] = ["spp", "max_depth"];

/// Written `KEY=a,b,c` or `KEY=from:to:count`.
#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    /// `spp`, or a key that [`Overrides::set`](crate::scene::Overrides::set) takes.
    pub key: String,
    /// Its values, as they would be typed.
    pub values: Vec<String>,
}

/// Text that is no sweep.
#[derive(Debug, thiserror::Error)]
#[error(
    "expected a key and up to {MOST_ROWS} values, such as floor.roughness=0.02,0.1,0.4 or, from:to:count, floor.roughness=0.1:0.5:5"
)]
pub struct ParseSweepError;

impl FromStr for Sweep {
    type Err = ParseSweepError;

    fn from_str(text: &str) -> Result<Self, ParseSweepError> {
        let (key, list) = text.split_once('=').ok_or(ParseSweepError)?;
        let (key, mut depth) = (key.trim(), 0);
        // The commas of a colour such as [1,0,0] separate nothing.
        let between_values = |letter: char| {
            depth += i32::from(letter == '[') - i32::from(letter == ']');
            letter == ',' && depth == 0
        };
        let numbers: Result<Vec<f64>, _> = list.split(':').map(|number| number.trim().parse()).collect();
        let values: Vec<String> = match numbers.as_deref() {
            Ok(&[from, to, count]) if count.fract() == 0.0 && (1.0..=MOST_ROWS as f64).contains(&count) => {
                let at = |index: usize| {
                    let value = from + (to - from) * index as f64 / (count - 1.0).max(1.0);
                    (if COUNTS.contains(&key) { value.round() } else { value } as f32).to_string()
                };
                let mut values: Vec<String> = (0..count as usize).map(at).collect();
                values.dedup();
                values
            }
            Ok([_, _, ..]) => return Err(ParseSweepError),
            _ => list.split(between_values).map(|value| value.trim().into()).collect(),
        };
        if key.is_empty() || values.contains(&String::new()) {
            return Err(ParseSweepError);
        }
        Ok(Self { key: key.into(), values })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_are_read() {
        for (text, values) in [
            ("a=0.1:0.5:5", "0.1 0.2 0.3 0.4 0.5"),
            ("spp = 1:4:3", "1 3 4"),
            ("a=[1,0,0], [0,1,0]", "[1,0,0] [0,1,0]"),
            ("a=C:/sky.exr", "C:/sky.exr"),
        ] {
            assert_eq!(text.parse::<Sweep>().unwrap().values.join(" "), values);
        }
        assert!(
            ["a", "=1", "a=1,,2", "a=1:2", "a=1:2:0", "a=1:2:1e9"].iter().all(|text| text.parse::<Sweep>().is_err())
        );
    }
}
