//! What Stan writes above its header, and what that says of the rows.

use super::{Table, header};

/// The pairs in comments such as `#     save_warmup = 1 (Default)`.
pub(super) fn settings(preamble: &[u8]) -> Vec<(String, String)> {
    let pair = |line: &str| {
        let (name, value) = line.trim_start_matches('"').strip_prefix('#')?.split_once('=')?;
        let value = value.split([' ', '\t', ',', ';', '"']).find(|word| !word.is_empty())?;
        Some((name.trim().to_string(), value.to_string()))
    };
    String::from_utf8_lossy(preamble).lines().filter_map(pair).collect()
}

/// Whether a column is `variable`, or an element of it: `log_lik.3`, `log_lik[3]` or `log_lik_3`.
pub(super) fn is_element(column: &str, variable: &str) -> bool {
    let stem = column.trim_end_matches(|c: char| c.is_ascii_digit() || ".,[]_ ".contains(c));
    let index = column.strip_prefix(variable).is_some_and(|index| index.is_empty() || index.starts_with(['.', '[']));
    index || (header::plain(stem) == header::plain(variable) && !column[stem.len()..].starts_with(char::is_numeric))
}

impl Table {
    /// The value of a setting in the comments above the header.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.0 == name).map(|setting| setting.1.as_str())
    }

    /// Drops the rows that are no draws: a sampler's warm-up, and the mean with which a variational fit starts.
    pub(super) fn drop_warm_up(&mut self) {
        let number = |name| self.setting(name).and_then(|value| value.parse::<usize>().ok());
        let is_saved = matches!(self.setting("save_warmup"), Some("1" | "true"));
        self.dropped = match (self.setting("method"), self.setting("algorithm")) {
            (Some("variational"), _) => 1,
            (_, Some("fixed_param")) => 0,
            _ if is_saved => {
                number("num_warmup").or(number("warmup")).unwrap_or(0).div_ceil(number("thin").unwrap_or(1).max(1))
            }
            _ => 0,
        };
        let dropped = self.dropped;
        for column in self.columns.iter_mut().map(|column| column.doubles.to_mut()) {
            column.drain(..dropped.min(column.len()));
        }
        self.rows = self.rows.saturating_sub(dropped);
    }
}
