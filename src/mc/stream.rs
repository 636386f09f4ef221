//! Random numbers addressed by seed and position, never by thread.

/// A pseudorandom stream.
pub type Stream = rand_pcg::Pcg64Mcg;

/// Mixes two words into one whose bits all depend on both (the SplitMix64 finalizer, once for each).
#[inline]
pub fn hash(a: u64, b: u64) -> u64 {
    fn mix(word: u64) -> u64 {
        let z = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }
    mix(mix(a) ^ b)
}

/// The stream at `address` (a method, a replicate, a chunk, ...) under `seed`. Other addresses are independent of it.
pub fn stream(seed: u64, address: &[u64]) -> Stream {
    let key = address.iter().fold(seed, |key, &word| hash(key, word));
    Stream::new(u128::from(hash(key, 0)) << 64 | u128::from(hash(key, 1)))
}
