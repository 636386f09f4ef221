//! The choice of SIMD instructions at run time.

/// Runs `$work` with `$simd` bound to the best instructions that `$level` allows. All that it calls must be inlined.
///
/// Each choice is a full copy of the work to compile, so x86 gets fewer of them than `fearless_simd` offers, and
/// AVX-512 is left to release builds and the unit tests.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $work:expr) => {{
        let level: fearless_simd::Level = $level;
        match (level.as_avx512(), level.as_avx2(), level.as_sse2()) {
            #[cfg(any(test, not(debug_assertions)))]
            (Some($simd), _, _) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            ),
            (_, Some($simd), _) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            ),
            (_, _, Some($simd)) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            ),
            _ => unreachable!("every x86-64 processor has SSE2"),
        }
    }};
}

#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;

/// The body of a large `#[inline(never)]` function, which is then compiled once for each choice and not once a caller.
macro_rules! outlined {
    ($simd:expr, $work:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $work,
        )
    };
}

pub(crate) use outlined;

/// Every choice of [`dispatch`] that this processor has.
#[cfg(test)]
pub(crate) fn levels() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    return [best.as_avx512().map(Level::Avx512), best.as_avx2().map(Level::Avx2), best.as_sse2().map(Level::Sse2)]
        .into_iter()
        .flatten()
        .collect();
    #[cfg(not(target_arch = "x86_64"))]
    vec![best]
}
