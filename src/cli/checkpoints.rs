//! When a running render is saved.

use std::path::Path;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::io::WriteError;
use crate::render::{Contents, Renderer};

const INTERVALS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(300)];

pub(super) struct Checkpoints<'a> {
    path: &'a Path,
    /// The samples a pixel of the file.
    saved: f64,
    /// Unless it is to grow with the render.
    interval: Option<Duration>,
    start: Instant,
    due: Duration,
    /// The render goes on while the latest file reaches the disk.
    committing: Option<JoinHandle<Result<(), WriteError>>>,
}

impl<'a> Checkpoints<'a> {
    pub fn new(path: &'a Path, saved: f64, interval: Option<Duration>) -> Self {
        Self { path, saved, interval, start: Instant::now(), due: interval.unwrap_or(INTERVALS[0]), committing: None }
    }

    /// Saves the render if it is time, and if it has more samples than the file.
    pub fn offer(&mut self, renderer: &Renderer) -> Result<(), WriteError> {
        let (now, spp) = (self.start.elapsed(), renderer.progress().spp);
        if now < self.due || spp <= self.saved {
            return Ok(());
        }
        let earlier = self.wait();
        let written = renderer.write(self.path, &renderer.picture(), Contents::All);
        let growing = (now / 2).clamp(INTERVALS[0], INTERVALS[1]).max(50 * (self.start.elapsed() - now));
        (self.saved, self.due) = (spp, self.start.elapsed().saturating_add(self.interval.unwrap_or(growing)));
        let written = written?;
        self.committing = Some(std::thread::spawn(|| written.commit()));
        earlier
    }

    /// Until the latest file has taken its place.
    pub fn wait(&mut self) -> Result<(), WriteError> {
        self.committing.take().and_then(|thread| thread.join().ok()).unwrap_or(Ok(()))
    }
}
