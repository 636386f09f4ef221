//! Numbers in lines of bytes, for the text formats.

/// White space, and the NULs and Ctrl-Z with which old exporters end a file.
#[inline]
pub(super) fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

/// What is left of one line.
pub(super) struct Words<'a>(pub(super) &'a [u8]);

impl<'a> Words<'a> {
    /// Skips blanks, and says whether anything but a comment follows.
    #[inline]
    pub(super) fn has_more(&mut self) -> bool {
        self.skip_blanks();
        self.0.first().is_some_and(|&first| first != b'#')
    }

    #[inline]
    pub(super) fn word(&mut self) -> &'a [u8] {
        self.skip_blanks();
        let (word, rest) = self.0.split_at(self.0.iter().copied().position(is_blank).unwrap_or(self.0.len()));
        self.0 = rest;
        word
    }

    /// The rest of the line, as a name.
    pub(super) fn rest(&self) -> String {
        String::from_utf8_lossy(self.0.trim_ascii()).into_owned()
    }

    #[inline]
    pub(super) fn float<F: fast_float2::FastFloat>(&mut self) -> Result<F, String> {
        self.skip_blanks();
        match fast_float2::parse_partial(self.0) {
            Ok((value, used)) if self.0.get(used).copied().is_none_or(is_blank) => {
                self.0 = &self.0[used..];
                Ok(value)
            }
            _ => unusual_float(self.word()),
        }
    }

    /// A whole number that starts right here. Beyond 18 digits the rest is left unread.
    #[inline]
    pub(super) fn integer(&mut self) -> Option<i64> {
        let negative = self.skip(b'-');
        if !negative {
            self.skip(b'+');
        }
        let (mut value, mut digits) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = self.0.get(digits).filter(|_| digits < 18) {
            value = value * 10 + i64::from(digit - b'0');
            digits += 1;
        }
        self.0 = &self.0[digits..];
        (digits > 0).then_some(if negative { -value } else { value })
    }

    #[inline]
    fn skip_blanks(&mut self) {
        while let Some((_, rest)) = self.0.split_first().filter(|(first, _)| is_blank(**first)) {
            self.0 = rest;
        }
    }

    /// Steps over `byte` if it comes next.
    #[inline]
    pub(super) fn skip(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }
}

/// Exporters print with their locale's decimal comma, and old Windows ones spell NaN as `1.#QNAN` or `-1.#IND`.
#[cold]
fn unusual_float<F: fast_float2::FastFloat>(word: &[u8]) -> Result<F, String> {
    if word.is_empty() {
        return Err("a number is missing; the file may be cut short".into());
    }
    let text = String::from_utf8_lossy(word);
    let is_nan = ["nan(", ".#QNAN", ".#IN"].iter().any(|spelling| text.contains(spelling));
    let number = text.split('#').next().unwrap_or_default().trim_end_matches(',');
    let plain = if is_nan { "nan".into() } else { number.replace(',', ".") };
    fast_float2::parse(plain).map_err(|_| format!("`{text:.40}` is not a number"))
}
