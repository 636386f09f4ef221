//! The file that an experiment's samples come from.

use std::sync::OnceLock;

use super::Failure;

/// Reads on the first call only. A sweep prepares its experiment for each value, and a pipe cannot be read twice.
pub(super) fn read_once<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T, Failure>) -> Result<&T, Failure> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let fresh = read()?;
    Ok(cell.get_or_init(|| fresh))
}
