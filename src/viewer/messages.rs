//! What the window's threads send one another.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use image::RgbImage;

use super::state::Event;
use crate::compare::Inspection;
use crate::render::Picture;

/// From the screen, the file watcher and the workers.
pub(super) enum Input {
    Event(Event),
    Frame(Box<Frame>),
    Inspection(Inspection),
}

/// To the screen.
pub(super) enum Output {
    /// If it is the first to show a change, with the time of that change.
    Picture(RgbImage, Option<Instant>),
    SidewaysCursor(bool),
    Notice(Notice),
}

/// What the window has to tell the terminal.
#[derive(Clone, Debug)]
pub enum Notice {
    /// The user saved these files, with the camera as in this table of a scene file.
    Saved {
        /// The PNG of the window, and the EXR of each side.
        files: [PathBuf; 3],
        /// The camera, as TOML.
        camera: String,
        /// The pixel that the inspector shows.
        pixel: Option<[u32; 2]>,
    },
    /// Something failed, and the window goes on.
    Problem(String),
    /// The first picture since the start or a change has been shown, after this long.
    Shown(Duration),
}

/// Both sides at one moment.
pub(super) struct Frame {
    /// The [revision](super::state::State::revision) that it shows.
    pub revision: u64,
    pub full_size: bool,
    pub sides: [Side; 2],
}

pub(super) struct Side {
    pub strategy: String,
    pub picture: Picture,
    pub spp: f64,
    pub paths_per_second: f64,
    /// As on a sheet; NaN until there is a reference.
    pub trimmed_rel_mse: f64,
    pub ess_fraction: f64,
}
