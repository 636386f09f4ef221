//! A hint to load memory that will soon be read.

use super::Simd;

/// Starts to load `LINES` cache lines from `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<S: Simd, const LINES: usize>(simd: S, address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn load(sse2: Sse2, line: *const u8) {
                _mm_prefetch::<_MM_HINT_T0>(line.cast());
            }
        );
        for line in 0..LINES {
            load(sse2, address.wrapping_add(64 * line));
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, address);
}
