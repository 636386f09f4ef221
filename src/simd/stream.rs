//! A number for each lane of several batches, to be read by the batch or one at a time.

use fearless_simd::prelude::*;

use super::{Floats, LANES, Mask, Uints};

/// The batches of a stream. Its lanes are counted through.
pub const BATCHES: usize = 16;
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

    /// Sets only the lanes of `mask`.
    #[inline(always)]
    pub fn replace<S: Simd>(&mut self, batch: usize, mask: Mask<S>, words: Uints<S>) {
        // As in `Mask::assign`.
        let old = std::hint::black_box(&*self).words(mask.simd(), batch);
        self.set_words(batch, mask.select(words, old));
    }

    #[inline(always)]
    pub fn words<S: Simd>(&self, simd: S, batch: usize) -> Uints<S> {
        Uints::load(simd, &self.0[batch % BATCHES * LANES..])
    }

    #[inline(always)]
    pub fn floats<S: Simd>(&self, simd: S, batch: usize) -> Floats<S> {
        self.words(simd, batch).as_floats()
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

    /// Without a branch.
    #[inline(always)]
    pub fn put_if(&mut self, wanted: bool, lane: usize, word: u32) {
        self.put(lane, std::hint::select_unpredictable(wanted, word, self.word(lane)));
    }
}

/// Some lanes of a stream in any order, each with a word.
pub struct LaneList {
    pub lanes: [u32; STREAM + LANES],
    pub words: [u32; STREAM + LANES],
    pub len: usize,
}

impl Default for LaneList {
    fn default() -> Self {
        Self { lanes: [0; _], words: [0; _], len: 0 }
    }
}

impl LaneList {
    /// Adds those that are `wanted`.
    #[inline(always)]
    pub fn extend<S: Simd>(&mut self, lanes: Uints<S>, words: Uints<S>, wanted: Mask<S>) {
        lanes.store_packed(wanted, &mut self.lanes[self.len..]);
        words.store_packed(wanted, &mut self.words[self.len..]);
        self.len += wanted.count();
    }

    #[inline(always)]
    pub fn push(&mut self, lane: usize, word: u32) {
        (self.lanes[self.len % STREAM], self.words[self.len % STREAM]) = (lane as u32, word);
        self.len += 1;
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, u32)> + Clone {
        self.lanes[..self.len].iter().zip(&self.words).map(|(&lane, &word)| (lane as usize % STREAM, word))
    }
}
