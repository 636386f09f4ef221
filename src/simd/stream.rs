//! A number for each lane of several batches, to be read by the batch or one at a time.

use fearless_simd::prelude::*;

use super::{Floats, LANES, Mask, Uints};

/// The batches of a stream. Its lanes are counted through, and a set of them is a `u64`.
pub const BATCHES: usize = 4;
pub const STREAM: usize = BATCHES * LANES;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Streamed(pub [u32; STREAM]);

impl Default for Streamed {
    fn default() -> Self {
        Self([0; STREAM])
    }
}

impl Streamed {
    #[inline(always)]
    pub fn set_words<S: Simd>(&mut self, batch: usize, words: Uints<S>) {
        words.0.store_slice(&mut self.0[batch % BATCHES * LANES..][..LANES]);
    }

    #[inline(always)]
    pub fn set_floats<S: Simd>(&mut self, batch: usize, floats: Floats<S>) {
        self.set_words(batch, floats.to_bits());
    }

    #[inline(always)]
    pub fn words<S: Simd>(&self, simd: S, batch: usize) -> Uints<S> {
        Uints::load(simd, &self.0[batch % BATCHES * LANES..])
    }

    #[inline(always)]
    pub fn word(&self, lane: usize) -> u32 {
        self.0[lane % STREAM]
    }

    #[inline(always)]
    pub fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.word(lane))
    }

    #[inline(always)]
    pub fn put(&mut self, lane: usize, word: u32) {
        self.0[lane % STREAM] = word;
    }
}

impl<S: Simd> Mask<S> {
    /// Its lanes among those of a stream.
    #[inline(always)]
    pub fn in_stream(self, batch: usize) -> u64 {
        u64::from(self.bits()) << (batch * LANES)
    }

    /// One batch's part of some lanes of a stream.
    #[inline(always)]
    pub fn of_stream(simd: S, lanes: u64, batch: usize) -> Self {
        Self::from_bits(simd, u32::from((lanes >> (batch * LANES)) as u16))
    }
}
