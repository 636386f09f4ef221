//! What one guide gathers during training: records to fit it to, and trials that say whether it pays.

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec3, Vec3A};

use super::fit::{Record, fit};
use super::guide::Guide;
use super::tuning::{GUIDED_SHARES, SHORTFALL, UNSEEN};

#[derive(Clone, Default)]
pub(super) struct Trials {
    /// The second moment that each of [`GUIDED_SHARES`] would have had, judged on draws that the guide had not yet seen.
    moments: [f32; 8],
    /// The sum of the squares of the first one's terms.
    squares: f32,
    pub records: Vec<Record>,
    /// How many of the records came since the last fit.
    fresh: usize,
    /// Whether not even a perfect guide would pay here, which spares trying and fitting one.
    is_even: bool,
}

impl Trials {
    pub fn fade(&mut self, memory: f32) {
        (self.moments, self.squares) = (self.moments.map(|moment| moment * memory), self.squares * memory * memory);
    }

    /// Takes a draw of this `weight`, its density as drawn and without any guide, and the guide's for it.
    #[inline(always)]
    pub fn judge<S: Simd>(&mut self, simd: S, weight: f32, [pdf, unguided]: [f32; 2], guided: impl FnOnce() -> f32) {
        if !self.is_even {
            let (term, unguided) = (weight * weight * pdf, unguided + 1e-9);
            let pdfs = f32x8::load_array(simd, GUIDED_SHARES).mul_add(guided() - unguided, unguided);
            self.moments = pdfs.recip().mul_add(term, f32x8::load_array(simd, self.moments)).to_array();
            self.squares += (term / unguided).powi(2);
        }
    }

    #[inline(always)]
    pub fn record(&mut self, guide: &Guide, position: Vec3, wi: Vec3A, weight: f32) {
        self.records.push(Record { position, point: guide.project(wi).0, weight });
        self.fresh += 1;
    }

    /// Fits the guide in some `rounds` to the latest records, of which it keeps `most`. Returns the share of the draws that it
    /// is to get: none unless it lowers their second moment by the factor `hurdle`. A perfect one would by their `unevenness`.
    #[inline(always)]
    pub fn conclude<S: Simd>(
        &mut self,
        simd: S,
        guide: &mut Guide,
        most: usize,
        [hurdle, unevenness]: [f32; 2],
        rounds: usize,
    ) -> f32 {
        // Light as bright as the brightest that was found may well come from where the guide does not look.
        let unseen = UNSEEN * self.squares / self.moments[0].max(f32::MIN_POSITIVE);
        let moments: [f32; 8] =
            std::array::from_fn(|share| self.moments[share] + unseen / (1.0 - GUIDED_SHARES[share]));
        let best = (1..moments.len()).fold(1, |best, share| if moments[share] < moments[best] { share } else { best });
        let pays = moments[best] * hurdle < moments[0];

        self.records.drain(..self.records.len().saturating_sub(most));
        if self.records.capacity() > 2 * most {
            self.records.shrink_to(most * 3 / 2);
        }
        self.is_even = !pays && unevenness < hurdle * SHORTFALL;
        if !self.is_even && hurdle.is_finite() && self.fresh >= 16.max(self.records.len() / 3) {
            fit(simd, guide, &self.records, rounds);
            self.fresh = 0;
        }
        if pays { GUIDED_SHARES[best] } else { 0.0 }
    }

    /// Hands over the records that lie `inside` a new cell, which has this `share` of the draws.
    pub fn split_off(&mut self, share: f32, inside: impl Fn(Vec3A) -> bool) -> Self {
        let records: Vec<Record> = self.records.extract_if(.., |record| inside(record.position.into())).collect();
        let (moments, squares) = (self.moments.map(|moment| moment * 0.3 * share), self.squares * 0.09 * share);
        // What is left is another region, of which the sums say less.
        let left = (1.0 - share).max(0.1);
        (self.moments, self.squares) = (self.moments.map(|moment| moment * 0.5 * left), self.squares * 0.25 * left);
        self.fresh = self.records.len();
        Self { moments, squares, fresh: records.len(), records, is_even: false }
    }
}
