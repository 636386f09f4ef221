//! Ends work that its caller no longer waits for, as after Ctrl-C in a notebook.
//!
//! It unwinds, so that no estimator has to pass an error along for it. Threads that heed no flag never do.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static STOP: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Makes this thread unwind at its next [`poll`] after `stop` is set.
#[cfg(feature = "cli")]
pub(crate) fn heed(stop: Arc<AtomicBool>) {
    STOP.with(|flag| flag.set(stop).ok());
}

pub(crate) fn poll() {
    if STOP.with(|flag| flag.get().is_some_and(|stop| stop.load(Ordering::Relaxed))) {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
}
