//! Order statistics.

/// The value that this `part` of them lies below, for a part under 1. It is 0 if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f32>, part: f32) -> f32 {
    let mut values: Vec<f32> = values.into_iter().collect();
    let place = (values.len() as f64 * f64::from(part)) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(place, f32::total_cmp).1 }
}
