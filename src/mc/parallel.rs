//! Parallel work whose result does not depend on the number of threads.

use rayon::prelude::*;

/// How many results wait in memory at once.
const WAVE: u64 = 64;

/// Runs `work(state, index)` for each index below `count` in parallel, and hands the results to `merge` in order.
///
/// Jobs run in waves of a fixed size, so memory is bounded; `work` sees the state as the earlier waves left it.
/// Of several errors the one with the lowest index comes back.
///
/// ```
/// use rand::RngExt;
/// use reweight::mc::{Moments, fold_in_order, stream};
/// let chunk = |_: &Moments, index| Ok::<_, ()>(stream(0, &[index]).random_iter::<f64>().take(1000).collect());
/// let all = fold_in_order(100, Moments::default(), chunk, |all, part: Moments| all.merge(&part)).unwrap();
/// assert!((all.mean[0] - 0.5).abs() < 0.005);
/// ```
pub fn fold_in_order<S: Sync, T: Send, E: Send>(
    count: u64,
    mut state: S,
    work: impl Fn(&S, u64) -> Result<T, E> + Sync,
    mut merge: impl FnMut(&mut S, T),
) -> Result<S, E> {
    for start in (0..count).step_by(WAVE as usize) {
        super::interrupt::poll();
        let wave = 0..(count - start).min(WAVE) as usize;
        let results: Vec<_> = wave.into_par_iter().map(|offset| work(&state, start + offset as u64)).collect();
        for result in results {
            merge(&mut state, result?);
        }
    }
    Ok(state)
}

/// The results of `work(index)` for each index below `count`, made in parallel.
pub fn map_in_order<T: Send, E: Send>(count: u64, work: impl Fn(u64) -> Result<T, E> + Sync) -> Result<Vec<T>, E> {
    let mut results = Vec::new();
    fold_in_order(count, (), |(), index| work(index), |(), result| results.push(result))?;
    Ok(results)
}
