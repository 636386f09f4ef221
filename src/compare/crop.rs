//! Rectangles of an image, and the choice of those worth zooming in on.

use std::fmt;
use std::str::FromStr;

use crate::render::{Picture, PixelEstimate};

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

    fn overlaps(self, other: Self) -> bool {
        self.x < other.x + other.width
            && other.x < self.x + self.width
            && self.y < other.y + other.height
            && other.y < self.y + self.height
    }
}

/// Two crops: where all `ranked` pictures look worst beside the first, and where the second does.
pub(super) fn most_different(ranked: &[&Picture], reference: Option<&Picture>, exposure: f32) -> Vec<Crop> {
    let (gain, best) = (exposure.exp2(), ranked[0]);
    // Roughly as displayed, so that a lamp's edge or one firefly does not decide.
    let shown = |rgb: [f32; 3]| (gain * (rgb[0] + rgb[1] + rgb[2]) / 3.0).clamp(0.0, 1.0).sqrt();
    let error = |picture: &Picture, index: usize| {
        let PixelEstimate { mean, variance, .. } = picture.pixels[index];
        let other = match reference {
            Some(reference) => reference.pixels[index].mean,
            None => [0, 1, 2].map(|c| mean[c] + variance[c].sqrt()),
        };
        (shown(mean) - shown(other)).abs()
    };
    let map = |value: &dyn Fn(usize) -> f32| (0..best.pixels.len()).map(value).collect::<Vec<_>>();
    let maps = match ranked {
        [only] => vec![map(&|index| error(only, index))],
        _ => ranked[1..].iter().map(|other| map(&|index| error(other, index) - error(best, index))).collect(),
    };

    let (width, height) = ((best.width / 8).max(8).min(best.width), (best.width / 12).max(6).min(best.height));
    let corners = |room: usize, side: usize| (0..=room - side).step_by(side.div_ceil(4));
    let mut crops: Vec<Crop> = Vec::new();
    for maps in [&maps[..], &maps[..1]] {
        let difference = |crop: &Crop| -> f32 {
            let rows = (crop.y..crop.y + height).map(|y| y * best.width + crop.x);
            rows.flat_map(|start| maps.iter().flat_map(move |map| &map[start..start + width])).sum()
        };
        let all = corners(best.height, height)
            .flat_map(|y| corners(best.width, width).map(move |x| Crop { x, y, width, height }));
        let free = all.filter(|crop| !crops.iter().any(|taken| taken.overlaps(*crop)));
        let worst = free.map(|crop| (difference(&crop), crop)).max_by(|a, b| a.0.total_cmp(&b.0));
        crops.extend(worst.map(|(_, crop)| crop));
    }
    crops
}

#[cfg(test)]
mod tests {
    use super::super::testing::painted;
    use super::*;

    #[test]
    fn crops_land_on_the_differences() {
        let spoiled = |at: [usize; 2], by: f32| {
            painted([96, 64], move |x, y| {
                [if x.abs_diff(at[0]) < 3 && y.abs_diff(at[1]) < 3 { 0.3 + by } else { 0.3 }; 3]
            })
        };
        let clean = spoiled([0, 0], 0.0);
        let crops = most_different(&[&clean, &spoiled([12, 50], 0.1), &spoiled([70, 20], 0.5)], Some(&clean), 0.0);
        let pixel = |x, y| Crop { x, y, width: 1, height: 1 };
        assert!(crops[0].overlaps(pixel(70, 20)) && crops[1].overlaps(pixel(12, 50)), "{crops:?}");
    }

    #[test]
    fn crops_are_read_as_they_are_written() {
        assert_eq!("1, 2, 30x40".parse::<Crop>().unwrap().to_string(), "1,2,30,40");
        assert!(["1,2,3", "1,2,0,4", "-1,2,3,4", ""].iter().all(|text| text.parse::<Crop>().is_err()));
    }
}
