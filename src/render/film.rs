//! What each pixel keeps of its samples.

use glam::{DVec3, DVec4, Vec4};

use crate::bsdf::{Rgb, luminance};
use crate::mc::Moments;

/// A pixel's samples are summed in this many blocks of consecutive indices, from which its error is estimated.
pub(super) const BLOCKS: usize = 8;

/// Some samples of one pixel's sequence.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pixel {
    /// The indices below its end that it lacks, since other shards draw them.
    pub skipped: u64,
    pub count: u64,
    /// [`Pixel::moments`] in the fewest bytes, since these are most of a large render's memory.
    pub mean: [f64; 3],
    pub m2: [f32; 4],
    /// Block `b` sums the samples whose index over [`Pixel::block_size`] is `b`.
    pub blocks: [[f32; 3]; BLOCKS],
}

impl Pixel {
    /// Of red, green, blue and luminance.
    pub fn moments(&self) -> Moments<4> {
        let [r, g, b] = self.mean;
        let y = DVec3::from(self.mean).dot(DVec3::from([Rgb::X, Rgb::Y, Rgb::Z].map(|color| luminance(color).into())));
        Moments { count: self.count, mean: [r, g, b, y], m2: self.m2.map(f64::from) }
    }

    fn set_moments(&mut self, Moments { count, mean: [r, g, b, _], m2 }: Moments<4>) {
        (self.count, self.mean, self.m2) = (count, [r, g, b], m2.map(|m2| m2 as f32));
    }

    /// The index after its last sample.
    pub fn end(&self) -> u64 {
        self.skipped + self.count
    }

    /// A power of two, so that each block is stratified in itself.
    pub fn block_size(&self) -> u64 {
        block_size(self.end())
    }

    /// Joins blocks in pairs until there is room for the indices below `end`.
    fn widen(&mut self, end: u64) {
        for _ in self.block_size().ilog2()..block_size(end).ilog2() {
            let sum = |block: usize| self.blocks.get(block).map_or(Rgb::ZERO, |&sum| Rgb::from(sum));
            self.blocks = std::array::from_fn(|block| (sum(2 * block) + sum(2 * block + 1)).into());
        }
    }

    /// Adds samples that it lacks.
    pub fn merge(&mut self, mut next: Self) {
        let end = self.end().max(next.end());
        self.widen(end);
        next.widen(end);
        for (sum, more) in self.blocks.iter_mut().zip(next.blocks) {
            *sum = (Rgb::from(*sum) + Rgb::from(more)).into();
        }
        let mut moments = self.moments();
        moments.merge(&next.moments());
        self.set_moments(moments);
        self.skipped = end - self.count;
    }

    /// The samples from the index `start` on.
    pub fn of(start: u64, samples: &[Rgb]) -> Self {
        let count = samples.len() as u64;
        let mut next = Self { skipped: start, ..Self::default() };
        let (size, mut sum, mut rest) = (block_size(start + count), DVec3::ZERO, samples);
        while !rest.is_empty() {
            let index = start + count - rest.len() as u64;
            let (run, later) = rest.split_at((size - (index & (size - 1))).min(rest.len() as u64) as usize);
            let part = run.iter().fold(DVec4::ZERO, |sum, sample| sum + sample.extend(0.0).as_dvec4()).truncate();
            next.blocks[(index >> size.ilog2()) as usize] = part.as_vec3().into();
            (sum, rest) = (sum + part, later);
        }
        let mean = sum / count as f64;
        let gaps = samples.iter().map(|sample| *sample - mean.as_vec3a()).map(|gap| gap.extend(luminance(gap)));
        (next.count, next.mean) = (count, mean.into());
        next.m2 = gaps.fold(Vec4::ZERO, |m2, gap| m2 + gap * gap).into();
        next
    }
}

fn block_size(end: u64) -> u64 {
    end.div_ceil(BLOCKS as u64).next_power_of_two()
}

/// Paths whose value was NaN or infinite. They count as zeros, so the image is wrong wherever there are some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// How many.
    pub count: u64,
    /// The pixel, counted along the rows, and the sample of the first.
    pub first: Option<(usize, u64)>,
}

impl Faults {
    pub(super) fn then(self, later: Self) -> Self {
        Self { count: self.count + later.count, first: self.first.or(later.first) }
    }
}
