//! Keeping a rare call from slowing the common path.

/// Lends `work` a copy of `value`, and takes that back. A value whose own address went to an outlined function would
/// live in memory on every path, also on those that never call it.
#[inline(always)]
pub fn detour<T: Copy, R>(value: &mut T, work: impl FnOnce(&mut T) -> R) -> R {
    let mut copy = *value;
    let result = work(&mut copy);
    *value = copy;
    result
}
