//! The live window: two strategies converge side by side, and a click shows why a pixel is noisy.

mod compose;
mod control;
mod input;
mod layout;
mod messages;
mod orbit;
mod reference;
mod save;
mod state;
#[cfg(test)]
mod tests;
mod watch;
mod window;
mod worker;

use std::error::Error;

pub use messages::Notice;
pub use window::View;

use crate::scene::{BuildError, Description, Scene};

/// Reads the scene again.
pub type Load = Box<dyn Fn() -> Result<Description, Box<dyn Error>> + Send>;

/// The window cannot be shown.
#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    /// There is no display, or it failed.
    #[error(
        "cannot show a window: {0}; this needs a display (on Linux, X11 or XWayland). \
         Without one, `reweight render` and `reweight compare` write pictures to files"
    )]
    Window(String),
    /// The scene cannot be built.
    #[error(transparent)]
    Scene(#[from] BuildError),
    /// No thread can be started.
    #[error("cannot start the window's threads: {0}; try fewer with --threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl ViewError {
    fn of_window(error: minifb::Error) -> Self {
        Self::Window(match error {
            minifb::Error::WindowCreate(cause) | minifb::Error::UpdateFailed(cause) => cause,
            other => other.to_string(),
        })
    }
}

/// Builds the scene at its own size, or at a whole fraction of that if the window has no room for it.
fn build(description: &Description) -> Result<Scene, BuildError> {
    let [width, height] = description.size;
    let shrink = width.div_ceil(layout::LARGEST[0]).max(height.div_ceil(layout::LARGEST[1])).max(1);
    Ok(Scene::new(description)?.with_size([width / shrink, height / shrink]))
}
