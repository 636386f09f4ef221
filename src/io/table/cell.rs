//! The number in one cell, and whether the file's decimal marks can be trusted.

use xxhash_rust::xxh3::xxh3_64;

use super::Fault;

/// Reads a number with either decimal mark, or says what is wrong with the cell.
#[inline]
pub(super) fn number(cell: &[u8]) -> Result<f64, String> {
    match fast_float2::parse::<f64, _>(cell) {
        Ok(value) if !value.is_nan() => Ok(value),
        _ => unusual_number(cell),
    }
}

fn unusual_number(cell: &[u8]) -> Result<f64, String> {
    let mut short = [0; 40];
    if let Some(copy) = short.get_mut(..cell.len()) {
        // Decimal commas and Fortran's exponents fill whole files, so they get by without allocating.
        for (to, &from) in copy.iter_mut().zip(cell) {
            *to = match from {
                b',' => b'.',
                b'D' | b'd' => b'e',
                other => other,
            };
        }
        if let Some(value) = fast_float2::parse::<f64, _>(copy.trim_ascii()).ok().filter(|value| !value.is_nan()) {
            return Ok(value);
        }
    }
    let text = text(cell);
    // Fortran drops the letter before an exponent of three digits.
    if let [.., b'0'..=b'9', b'+' | b'-', b'1'..=b'3', _, _] = text.as_bytes()
        && let Some((mantissa, exponent)) = text.split_at_checked(text.len() - 4)
        && let (true, Ok(value)) = (mantissa.contains('.'), format!("{mantissa}e{exponent}").parse())
    {
        return Ok(value);
    }
    let spelled = text.to_lowercase().replace(['−', '–'], "-").replace('∞', "inf").replace(',', ".");
    let (digits, divisor) = spelled.strip_suffix('%').map_or((&spelled[..], 1.0), |digits| (digits.trim_end(), 100.0));
    let is_grouped = || digits.replace(['.', ' ', '\'', '\u{a0}', '\u{202f}'], "").parse::<i128>().is_ok();
    let shown = shown(&text);
    match digits.parse::<f64>() {
        Ok(value) if !value.is_nan() => Ok(value / divisor),
        _ if digits == "true" => Ok(1.0),
        _ if digits == "false" => Ok(0.0),
        _ if text.is_empty() => Err("is empty; fill it in, or remove the row".into()),
        _ if is_grouped() => Err(format!("is `{shown}`; write one number, without thousands separators")),
        _ => Err(format!("is `{shown}`, which is not a number; write one such as -1.5e-3, or remove the row")),
    }
}

/// A key that is equal for equal labels, 12 and 12.0 included. It travels in the bits of an `f64`.
pub(super) fn label(cell: &[u8]) -> Result<f64, String> {
    let cell = cell.trim_ascii();
    match fast_float2::parse::<f64, _>(cell) {
        // Longer identifiers would collide as doubles.
        Ok(value) if value.abs() < 1e15 && value == (value as i64) as f64 => Ok(value + 0.0),
        Ok(value) if value.is_nan() => number(cell),
        _ if matches!(cell, b"" | b"NA" | b"#N/A") => number(cell),
        _ => Ok(f64::from_bits(xxh3_64(cell))),
    }
}

/// A cell without the space and quotes around it.
pub(super) fn text(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\u{feff}')).into()
}

/// Text from a file, made short and safe for a terminal.
pub(super) fn shown(text: &str) -> String {
    let start: String = text.chars().take(40).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(40).is_some() { start + "..." } else { start }
}

/// How one of `.` and `,` is used in a file.
#[derive(Default)]
struct Usage {
    /// It was seen where it can only be a decimal mark.
    decimal: bool,
    /// The first line and cell, such as 1,234, in which it might separate thousands.
    doubtful: Option<(u64, String)>,
}

/// The evidence on a file's decimal mark: the point's, then the comma's.
#[derive(Default)]
pub(super) struct Marks([Usage; 2]);

impl Marks {
    #[inline]
    pub fn observe(&mut self, cell: &[u8], line: u64) {
        let Some(at) = cell.iter().position(|&byte| byte == b'.' || byte == b',') else { return };
        let usage = &mut self.0[usize::from(cell[at] == b',')];
        if usage.decimal && usage.doubtful.is_some() {
            return;
        }
        let (whole, fraction) = (cell[..at].trim_ascii(), cell[at + 1..].trim_ascii());
        let might_group = fraction.len() == 3 && fraction.iter().all(u8::is_ascii_digit) && {
            let whole = &whole[whole.iter().take_while(|byte| !byte.is_ascii_digit()).count()..];
            matches!(whole, [b'1'..=b'9', rest @ ..] if rest.len() < 3)
        };
        if might_group {
            usage.doubtful.get_or_insert_with(|| (line, text(cell)));
        } else {
            usage.decimal = true;
        }
    }

    /// Adds the evidence of a later block, whose lines start after `lines_before`.
    pub fn merge(&mut self, later: Self, lines_before: u64) {
        for (usage, later) in self.0.iter_mut().zip(later.0) {
            usage.decimal |= later.decimal;
            usage.doubtful = usage.doubtful.take().or(later.doubtful.map(|(line, cell)| (line + lines_before, cell)));
        }
    }

    /// Fails where a number could have been meant a thousand times larger than it was read.
    pub fn check(self) -> Result<(), Fault> {
        let [point, comma] = self.0;
        let comma_is_settled = comma.decimal && !point.decimal;
        let doubt = comma.doubtful.filter(|_| !comma_is_settled).or(point.doubtful.filter(|_| comma.decimal));
        doubt.map_or(Ok(()), |(line, cell)| {
            let message = format!(
                "`{cell}` may hold a decimal mark or a thousands separator, and the other rows do not settle which; \
                 save the file with decimal points and no thousands separators"
            );
            Err(Fault::Content(Some(line), message))
        })
    }
}
