//! A render's progress, on a terminal only.

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::render::Progress;

/// Clears itself when it is dropped.
pub(super) struct Bar(pub ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}");
        let bar = ProgressBar::new(1000).with_finish(ProgressFinish::AndClear);
        Self(bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    /// `name` says what is being rendered, and may be empty.
    pub fn show(&self, name: &str, progress: &Progress) {
        crate::mc::interrupt::poll();
        let stage = if progress.training { "learning".into() } else { format!("{:.0} spp", progress.spp) };
        let left = progress.remaining.map(|left| {
            self.0.set_position(
                (1000.0 * progress.elapsed.div_duration_f64(progress.elapsed.saturating_add(left))) as u64,
            );
            format!(", {} left", HumanDuration(left))
        });
        self.0.set_message(format!("{name} {stage}{}", left.unwrap_or_default()).trim_start().to_owned());
    }
}
