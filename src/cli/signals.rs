//! Signals that ask a command to save its work and end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// What shells report for a command that Ctrl-C ended.
pub(super) const INTERRUPTED: u8 = 130;
/// `timeout` and other wrappers deliver one interrupt twice, faster than a hand can.
const ECHO: Duration = Duration::from_millis(100);

/// A flag that those signals set from now on. A second Ctrl-C ends the process at once.
pub(super) fn stop_flag() -> Result<Arc<AtomicBool>, Box<dyn std::error::Error>> {
    if let Some(session) = super::session::current() {
        return Ok(session.call.stop.clone());
    }
    let stop = Arc::new(AtomicBool::new(false));
    let (flag, mut first) = (stop.clone(), None);
    ctrlc::set_handler(move || {
        flag.store(true, Ordering::Relaxed);
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
            std::process::exit(INTERRUPTED.into());
        }
    })?;
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
        for signal in [SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU].into_iter().chain(is_heeded(SIGHUP).then_some(SIGHUP)) {
            signal_hook::flag::register(signal, stop.clone())?;
        }
    }
    Ok(stop)
}

/// Whether the system says that a signal is not ignored, as a hang-up is under `nohup`.
#[cfg(unix)]
fn is_heeded(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored >> (signal - 1) & 1 == 0)
}
