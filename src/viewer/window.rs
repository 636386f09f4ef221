//! The window's own thread, which does nothing but read input and show pictures, so that it misses no click.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use super::control::Control;
use super::input::Screen;
use super::messages::{Input, Notice, Output};
use super::state::{Event, State};
use super::watch::Watch;
use super::worker::Workers;
use super::{Load, ViewError, build};
use crate::render::{Sampler, Settings, Strategy};
use crate::scene::Description;

/// The window is not told when it has been uncovered, so it repaints this often in any case.
const REPAINT: Duration = Duration::from_secs(1);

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
    /// The samples a pixel at which each side stops.
    pub cap: Option<u64>,
    /// Where pictures are saved.
    pub folder: PathBuf,
}

impl View {
    /// Shows the window until it is closed or `stop` is set. Some systems allow this only on the main thread.
    pub fn run(self, stop: &AtomicBool, notify: &mut dyn FnMut(Notice)) -> Result<(), ViewError> {
        let (started, (sender, inputs), (out, outputs)) = (Instant::now(), channel(), channel());
        let mut state = State::new(build(&self.description)?, self.strategies.clone());
        state.cap = self.cap;
        let mut screen = Screen::open(&format!("reweight: {}", self.description.name), state.window, sender.clone())?;
        let settings = Settings { sampler: self.sampler, seed: self.seed, ..Settings::default() };
        let control = Control::new(state, Workers::start(&settings, sender.clone())?, self.folder, started, out);
        let _watch = Watch::start(&self.description.files, self.reload, self.strategies.into(), sender.clone())
            .inspect_err(|error| notify(Notice::Problem(format!("edits to the scene will not be noticed: {error}"))));
        // The scope waits for a save that is under way.
        std::thread::scope(|scope| {
            scope.spawn(move || control.run(&inputs));
            let shown = show(&mut screen, &outputs, stop, notify);
            let _ = sender.send(Input::Event(Event::Closed));
            shown
        })
    }
}

fn show(
    screen: &mut Screen,
    outputs: &Receiver<Output>,
    stop: &AtomicBool,
    notify: &mut dyn FnMut(Notice),
) -> Result<(), ViewError> {
    let mut painted: Option<Instant> = None;
    while !stop.load(Ordering::Relaxed) {
        let first = match outputs.recv_timeout(screen.poll_interval()) {
            Err(RecvTimeoutError::Disconnected) => break,
            first => first.ok(),
        };
        let (mut newest, mut awaited) = (None, None);
        for output in first.into_iter().chain(outputs.try_iter()) {
            match output {
                Output::Picture(picture, since) => (newest, awaited) = (Some(picture), awaited.or(since)),
                Output::SidewaysCursor(sideways) => screen.set_sideways_cursor(sideways),
                Output::Notice(notice) => notify(notice),
            }
        }
        let paint = newest.is_some() || painted.is_some_and(|last| last.elapsed() > REPAINT);
        newest.inspect(|picture| screen.set_picture(picture));
        screen.update(paint)?;
        painted = paint.then(Instant::now).or(painted);
        awaited.inspect(|since| notify(Notice::Shown(since.elapsed())));
    }
    Ok(())
}
