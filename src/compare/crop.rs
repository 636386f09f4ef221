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

    /// It and its eight neighbours, in which a second inset would show the same thing again.
    fn surroundings(self) -> Self {
        let Self { x, y, width, height } = self;
        let (left, top) = (x.saturating_sub(width), y.saturating_sub(height));
        Self { x: left, y: top, width: x + 2 * width - left, height: y + 2 * height - top }
    }

    fn overlaps(self, other: Self) -> bool {
        self.x < other.x + other.width
            && other.x < self.x + self.width
            && self.y < other.y + other.height
            && other.y < self.y + self.height
    }
}

/// Two crops: where all `pictures` look worst beside the one nearest to `reference`, and where the next nearest does.
pub(super) fn most_different(pictures: &[&Picture], reference: &Picture, exposure: f32) -> Vec<Crop> {
    let gain = exposure.exp2();
    // Roughly as displayed, so that a lamp's edge or one firefly does not decide.
    let shown = |pixel: &PixelEstimate| (gain * pixel.mean.iter().sum::<f32>() / 3.0).clamp(0.0, 1.0).sqrt();
    let errors = |picture: &&Picture| -> Vec<f32> {
        picture.pixels.iter().zip(&reference.pixels).map(|(pixel, truth)| (shown(pixel) - shown(truth)).abs()).collect()
    };
    let mut maps: Vec<Vec<f32>> = pictures.iter().map(errors).collect();
    maps.sort_by(|a, b| a.iter().sum::<f32>().total_cmp(&b.iter().sum()));
    if maps.len() > 1 {
        let least = maps.remove(0);
        maps.iter_mut().flat_map(|map| map.iter_mut().zip(&least)).for_each(|(error, least)| *error -= least);
    }

    let (width, height) =
        ((reference.width / 8).max(8).min(reference.width), (reference.width / 12).max(6).min(reference.height));
    let corners = |room: usize, side: usize| (0..=room - side).step_by(side.div_ceil(4));
    let mut crops: Vec<Crop> = Vec::new();
    for maps in [&maps[..], &maps[..1]] {
        let difference = |crop: &Crop| -> f32 {
            let rows = (crop.y..crop.y + height).map(|y| y * reference.width + crop.x);
            rows.flat_map(|start| maps.iter().flat_map(move |map| &map[start..start + width])).sum()
        };
        let all = corners(reference.height, height)
            .flat_map(|y| corners(reference.width, width).map(move |x| Crop { x, y, width, height }));
        let free = all.filter(|crop| !crops.iter().any(|taken| taken.surroundings().overlaps(*crop)));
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
        let crops = most_different(&[&clean, &spoiled([12, 50], 0.1), &spoiled([70, 20], 0.5)], &clean, 0.0);
        let pixel = |x, y| Crop { x, y, width: 1, height: 1 };
        assert!(crops[0].overlaps(pixel(70, 20)) && crops[1].overlaps(pixel(12, 50)), "{crops:?}");
    }

    #[test]
    fn crops_are_read_as_they_are_written() {
        assert_eq!("1, 2, 30x40".parse::<Crop>().unwrap().to_string(), "1,2,30,40");
        assert!(["1,2,3", "1,2,0,4", "-1,2,3,4", ""].iter().all(|text| text.parse::<Crop>().is_err()));
    }
}
