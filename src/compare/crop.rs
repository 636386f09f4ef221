//! Rectangles of an image.

use std::fmt;
use std::str::FromStr;

/// A rectangle of pixels, counted from the top left. Written `X,Y,W,H`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Crop {
    /// Its first column.
    pub x: usize,
    /// Its first row.
    pub y: usize,
    /// Its columns.
    pub width: usize,
    /// Its rows.
    pub height: usize,
}

/// Text that is no rectangle.
#[derive(Debug, thiserror::Error)]
#[error("expected X,Y,WIDTH,HEIGHT in whole pixels from the top left, such as 120,80,48,32")]
pub struct ParseCropError;

impl FromStr for Crop {
    type Err = ParseCropError;

    fn from_str(text: &str) -> Result<Self, ParseCropError> {
        let numbers: Result<Vec<usize>, _> = text.split([',', 'x', 'X']).map(|part| part.trim().parse()).collect();
        match numbers.as_deref() {
            Ok(&[x, y, width, height]) if width > 0 && height > 0 => Ok(Self { x, y, width, height }),
            _ => Err(ParseCropError),
        }
    }
}

impl fmt::Display for Crop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{},{}", self.x, self.y, self.width, self.height)
    }
}

impl Crop {
    pub(super) fn fits(self, [width, height]: [usize; 2]) -> bool {
        self.width.min(self.height) > 0
            && self.x.saturating_add(self.width) <= width
            && self.y.saturating_add(self.height) <= height
    }

    /// It and its eight neighbours, in which a second inset would show the same thing again.
    pub(super) fn surroundings(self) -> Self {
        let Self { x, y, width, height } = self;
        let (left, top) = (x.saturating_sub(width), y.saturating_sub(height));
        Self { x: left, y: top, width: x + 2 * width - left, height: y + 2 * height - top }
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.x < other.x + other.width
            && other.x < self.x + self.width
            && self.y < other.y + other.height
            && other.y < self.y + self.height
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crops_are_read_as_they_are_written() {
        assert_eq!("1, 2, 30x40".parse::<Crop>().unwrap().to_string(), "1,2,30,40");
        assert!(["1,2,3", "1,2,0,4", "-1,2,3,4", ""].iter().all(|text| text.parse::<Crop>().is_err()));
    }
}
