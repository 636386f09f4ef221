//! Axes: their ranges, ticks and tick labels.

/// What one direction of a chart measures. Its range fits the data unless it is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    pub(super) label: String,
    pub(super) kind: Kind,
    limits: [Option<f64>; 2],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Linear,
    Log,
    Names(Vec<String>),
    Hidden,
}

impl Axis {
    /// An axis of differences.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// An axis of ratios.
    pub fn log(label: impl Into<String>) -> Self {
        Self { kind: Kind::Log, ..Self::linear(label) }
    }

    /// Names at 0, 1, 2, ...: from the left, or from the top.
    pub fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Self::default().range(-0.5, names.len() as f64 - 0.5).of(Kind::Names(names))
    }

    /// A linear axis with no ticks.
    pub fn hidden() -> Self {
        Self::default().of(Kind::Hidden)
    }

    fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Fixes both ends. An end that is not finite still fits the data.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { limits: [Some(low), Some(high)], ..self }
    }

    /// Fixes the low end.
    pub fn from(self, low: f64) -> Self {
        Self { limits: [Some(low), self.limits[1]], ..self }
    }

    /// The range that shows `values`, with a share of it to spare at each end that is not fixed.
    pub(super) fn fit(&self, values: &mut dyn Iterator<Item = f64>, spare: f64) -> Span {
        let log = self.kind == Kind::Log;
        let warped = |value: f64| Some(warp(log, value)).filter(|value| value.is_finite());
        let (least, most) = values.filter_map(warped).fold((f64::NAN, f64::NAN), |(a, b), v| (v.min(a), v.max(b)));
        let fixed = self.limits.map(|limit| limit.and_then(warped));
        let (low, high) = (fixed[0].unwrap_or(least), fixed[1].unwrap_or(most));
        let (low, high) = (low.clamp(-1e300, 1e300), high.clamp(-1e300, 1e300));
        if high - low > (1e-12 * low.abs()).max(1e-305) {
            // Bars stand on zero, and what is never negative has no room below it.
            let below = if fixed[0].is_some() || (low == 0.0 && !log) { 0.0 } else { spare };
            let above = if fixed[1].is_some() { 0.0 } else { spare };
            return Span { low: low - below * (high - low), high: high + above * (high - low), log };
        }
        let middle = [fixed[0], fixed[1], Some(low)].into_iter().flatten().find(|v| v.is_finite()).unwrap_or(0.0);
        let reach = if log || middle.abs() < 1e-300 { 1.0 } else { 0.1 * middle.abs().min(1e300) };
        Span { low: if fixed[0].is_some() { middle } else { middle - reach }, high: middle + reach, log }
    }

    /// About `room` ticks at most, as places from 0 to 1 along `span` with their labels.
    pub(super) fn ticks(&self, span: Span, room: f32) -> Vec<(f32, String)> {
        let room = f64::from(room).max(2.0);
        let ticks = match &self.kind {
            Kind::Hidden => Vec::new(),
            Kind::Names(names) => (0..).map(f64::from).zip(names.iter().cloned()).collect(),
            Kind::Linear => even_ticks(span.low, span.high, room),
            Kind::Log => log_ticks(span.low, span.high, room),
        };
        let placed = ticks.into_iter().filter_map(|(value, label)| Some((span.place(value)?, label)));
        placed.filter(|(place, _)| (-1e-4..=1.0001).contains(place)).collect()
    }
}

fn warp(log: bool, value: f64) -> f64 {
    if log { value.log10() } else { value }
}

/// The ends of an axis; on a log axis, their logs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
    pub log: bool,
}

impl Span {
    /// Where a value lies, 0 at the low end and 1 at the high, if it has a place.
    pub fn place(self, value: f64) -> Option<f32> {
        warp(self.log, value).is_finite().then(|| self.reach(value))
    }

    /// As [`Span::place`] for the end of a bar or a band, which may run off the chart. NaN runs off the low end.
    pub fn reach(self, value: f64) -> f32 {
        let place = (warp(self.log, value) - self.low) / (self.high - self.low);
        if place.is_nan() { -100.0 } else { place.clamp(-100.0, 100.0) as f32 }
    }
}

fn even_ticks(low: f64, high: f64, room: f64) -> Vec<(f64, String)> {
    let least = (high - low) / room;
    let power = least.log10().floor();
    let (digit, power) = [(1.0, power), (2.0, power), (5.0, power)]
        .into_iter()
        .find(|&(digit, power)| digit * 10_f64.powf(power) >= least * 0.999)
        .unwrap_or((1.0, power + 1.0));
    let step = digit * 10_f64.powf(power);
    let magnitude = low.abs().max(high.abs()).log10().floor();
    let label = |value: f64| match value {
        0.0 => "0".into(),
        _ if (-3.0..6.0).contains(&magnitude) => format!("{value:.*}", (-power).max(0.0) as usize),
        _ => format!(
            "{:.*}×{}",
            (magnitude - power).max(0.0) as usize,
            value / 10_f64.powf(magnitude),
            ten_to(magnitude)
        ),
    };
    let values = (0..=room as u32 + 1).map(|index| ((low / step - 1e-6).ceil() + f64::from(index)) * step);
    values.map(|value| (value, label(value).replace('-', "−"))).collect()
}

fn log_ticks(low: f64, high: f64, room: f64) -> Vec<(f64, String)> {
    let decades = high - low;
    if decades < 0.8 {
        return even_ticks(10_f64.powf(low), 10_f64.powf(high), room.min(5.0));
    }
    let digits: &[f64] = match room / decades {
        _ if decades < 1.3 => &[1.0, 2.0, 5.0],
        3.5.. if decades < 2.5 => &[1.0, 2.0, 5.0],
        _ if decades < 2.0 => &[1.0, 3.0],
        _ => &[1.0],
    };
    let stride = (decades / room).ceil().max(1.0);
    let plain = low > -3.7 && high < 4.7;
    let powers = (0..=(decades / stride) as u32 + 1).map(|index| ((low / stride).floor() + f64::from(index)) * stride);
    let tick = |digit: f64, power: f64| {
        let value = digit * 10_f64.powf(power);
        let label = match digit {
            _ if plain => format!("{value:.*}", (-power).max(0.0) as usize),
            1.0 => ten_to(power),
            _ => format!("{digit}×{}", ten_to(power)),
        };
        (value, label)
    };
    powers.flat_map(|power| digits.iter().map(move |&digit| tick(digit, power))).collect()
}

fn ten_to(power: f64) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raised = |letter: char| letter.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    "10".chars().chain((power as i64).to_string().chars().map(raised)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis, values: &[f64]) -> String {
        let ticks = axis.ticks(axis.fit(&mut values.iter().copied(), 0.0), 5.0);
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_numbers_that_reach_the_ends() {
        assert_eq!(labels(&Axis::linear(""), &[-0.2, 0.6, f64::NAN]), "−0.2 0 0.2 0.4 0.6");
        assert_eq!(labels(&Axis::linear(""), &[0.0, 3e-7]), "0 1×10⁻⁷ 2×10⁻⁷ 3×10⁻⁷");
        assert_eq!(labels(&Axis::log(""), &[0.0, 0.01, 100.0]), "0.01 0.1 1 10 100");
        assert_eq!(labels(&Axis::log(""), &[1e-9, 1.0]), "10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰");
    }
}
