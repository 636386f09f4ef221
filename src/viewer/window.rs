//! The window's loop: events go into the state, the state to the workers, and their pictures to the screen.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use image::RgbImage;

use super::compose::{compose, draw_inspector};
use super::input::Screen;
use super::layout::Layout;
use super::save::save;
use super::state::{Effect, Event, State};
use super::watch::Watch;
use super::worker::{Frame, Output, Workers};
use super::{Load, ViewError, build};
use crate::compare::Inspection;
use crate::render::{Sampler, Settings, Strategy};
use crate::scene::Description;

/// How often the mouse is read. A click that is shorter can be missed.
const POLL: Duration = Duration::from_millis(8);
/// The window is not told when it has been uncovered, so it repaints this often in any case.
const REPAINT: Duration = Duration::from_millis(500);

/// What the window has to tell the terminal.
#[derive(Clone, Debug)]
pub enum Notice {
    /// The user saved these files, with the camera as in this table of a scene file.
    Saved {
        /// The PNG of the window, and the EXR of each side.
        files: [PathBuf; 3],
        /// The camera, as TOML.
        camera: String,
    },
    /// Something failed, and the window goes on.
    Problem(String),
    /// The first picture since the start or a change has been shown, after this long.
    Shown(Duration),
}

/// What a window starts with.
pub struct View {
    /// The scene.
    pub description: Description,
    /// Called when one of the scene's files has changed.
    pub reload: Load,
    /// The strategies on the left and on the right.
    pub strategies: [Strategy; 2],
    /// Where their random numbers come from.
    pub sampler: Sampler,
    /// Their seed.
    pub seed: u64,
    /// Where pictures are saved.
    pub folder: PathBuf,
}

/// The latest from the workers.
#[derive(Default)]
struct Latest {
    frame: Option<Box<Frame>>,
    inspection: Option<Inspection>,
    /// The inspection as drawn, which is too slow to do for every frame.
    panel: Option<(Layout, RgbImage)>,
}

impl Latest {
    fn take(&mut self, output: Output) {
        let rank = |frame: &Frame| (frame.revision, frame.full_size);
        match output {
            Output::Frame(new) if self.frame.as_ref().is_some_and(|old| rank(old) > rank(&new)) => {}
            Output::Frame(new) => self.frame = Some(new),
            Output::Inspection(new) => (self.inspection, self.panel) = (Some(new), None),
        }
    }

    fn picture(&mut self, state: &State) -> RgbImage {
        let layout = state.layout();
        if state.inspected.is_none() {
            (self.inspection, self.panel) = (None, None);
        } else if self.panel.as_ref().is_none_or(|(drawn_for, _)| *drawn_for != layout) {
            self.panel = self.inspection.as_ref().map(|inspection| (layout, draw_inspector(inspection, layout)));
        }
        compose(state, self.frame.as_deref(), self.inspection.as_ref().zip(self.panel.as_ref().map(|(_, panel)| panel)))
    }
}

impl View {
    /// Shows the window until it is closed or `stop` is set. Some systems allow this only on the main thread.
    pub fn run(self, stop: &AtomicBool, notify: &mut dyn FnMut(Notice)) -> Result<(), ViewError> {
        let (name, (sender, events)) = (&self.description.name, channel());
        // The revision that is awaited, and since when.
        let mut awaited = Some((0, Instant::now()));
        let mut state = State::new(build(&self.description)?, self.strategies);
        let mut screen = Screen::open(&format!("reweight: {name}"), state.window, sender.clone())?;
        let workers = Workers::start(&Settings { sampler: self.sampler, seed: self.seed, ..Settings::default() })?;
        workers.send(&state);
        let _watch = Watch::start(&self.description.files, self.reload, sender)
            .inspect_err(|error| notify(Notice::Problem(format!("edits to the scene will not be noticed: {error}"))));

        let (mut latest, mut painted, mut stale) = (Latest::default(), Instant::now(), true);
        while !stop.load(Ordering::Relaxed) {
            if stale {
                screen.set_picture(&latest.picture(&state));
            }
            let paint = std::mem::take(&mut stale) || painted.elapsed() > REPAINT;
            screen.update(paint)?;
            if paint {
                painted = Instant::now();
                let shown = awaited
                    .take_if(|(revision, _)| latest.frame.as_ref().is_some_and(|frame| frame.revision >= *revision));
                shown.inspect(|(_, since)| notify(Notice::Shown(since.elapsed())));
            }

            let (order, look) = (state.order(), state.divider);
            for event in events.try_iter() {
                stale |= !matches!(event, Event::Moved(_));
                if let Event::Loaded(Err(error)) = &event {
                    notify(Notice::Problem(error.clone()));
                }
                match state.apply(event) {
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::Save) => {
                        let window = latest.picture(&state);
                        let message = save_and_tell(&self.folder, &state, window, latest.frame.as_deref(), notify);
                        state.apply(Event::Said(message));
                    }
                    None => {}
                }
            }
            screen.set_sideways_cursor(state.on_divider());
            stale |= state.divider != look;
            if state.order() != order {
                workers.send(&state);
                awaited = awaited.or((state.revision != order.0).then(|| (state.revision, Instant::now())));
            }
            let wait = if stale { Duration::ZERO } else { POLL };
            for output in workers.outputs.recv_timeout(wait).into_iter().chain(workers.outputs.try_iter()) {
                latest.take(output);
                stale = true;
            }
        }
        Ok(())
    }
}

/// Returns the message for the footer.
fn save_and_tell(
    folder: &std::path::Path,
    state: &State,
    window: RgbImage,
    frame: Option<&Frame>,
    notify: &mut dyn FnMut(Notice),
) -> String {
    let Some(frame) = frame.filter(|frame| frame.full_size) else {
        return "not saved: wait for the picture at full size".into();
    };
    match save(folder, &state.scene.description().name, window, frame) {
        Ok(files) => {
            let message = format!("saved {} and two EXRs", files[0].display());
            notify(Notice::Saved { files, camera: state.orbit.camera.to_toml() });
            message
        }
        Err(error) => {
            notify(Notice::Problem(error.to_string()));
            error.to_string()
        }
    }
}
