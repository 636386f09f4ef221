//! Whether a large allocation can be had. Rust aborts where it cannot, and Linux may grant it and kill later.

use std::path::Path;

/// Smaller needs are not worth asking about.
const TRIFLE: usize = 64 << 20;

/// The work needs more memory than this process can have.
#[derive(Debug, thiserror::Error)]
#[error("it needs {:.1} GB of memory, which is more than this process can have", *.0 as f64 / 1e9)]
pub struct MemoryError(usize);

/// Fails unless `bytes` more fit the address space, the machine, and the job's or container's allowance.
pub fn require_memory(bytes: usize) -> Result<(), MemoryError> {
    let is_granted = || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok();
    let fits = bytes < TRIFLE || is_granted() && allowance().is_none_or(|most| bytes <= most);
    if fits { Ok(()) } else { Err(MemoryError(bytes)) }
}

/// The least limit of this process's control groups.
fn allowance() -> Option<usize> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let group = Path::new(groups.lines().find_map(|line| line.strip_prefix("0::/"))?);
    let limit = |group| std::fs::read_to_string(Path::new("/sys/fs/cgroup").join(group).join("memory.max")).ok();
    group.ancestors().filter_map(|group| limit(group)?.trim().parse().ok()).min()
}
