//! The thread in the middle: events go into the state, the state to the workers, and their pictures to the screen.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use image::RgbImage;

use super::compose::{compose, draw_inspector};
use super::layout::Layout;
use super::messages::{Frame, Input, Notice, Output};
use super::save::save;
use super::state::{Effect, Event, State};
use super::worker::Workers;
use crate::compare::Inspection;

pub(super) struct Control {
    state: State,
    workers: Workers,
    folder: PathBuf,
    out: Sender<Output>,
    frame: Option<Box<Frame>>,
    inspection: Option<Inspection>,
    /// The inspection as drawn, which is too slow to do for every frame.
    panel: Option<(Layout, RgbImage)>,
    /// The oldest revision that has not been shown, and when it began.
    awaited: Option<(u64, Instant)>,
    /// Whether a save waits for the picture at full size.
    saving: bool,
}

impl Control {
    pub fn new(state: State, workers: Workers, folder: PathBuf, started: Instant, out: Sender<Output>) -> Self {
        workers.send(&state);
        let awaited = Some((state.revision, started));
        Self { state, workers, folder, out, frame: None, inspection: None, panel: None, awaited, saving: false }
    }

    /// Returns when the window is closed.
    pub fn run(mut self, inputs: &Receiver<Input>) {
        while let Ok(first) = inputs.recv() {
            let (order, divider) = (self.state.order(), self.state.divider);
            let (mut stale, mut quit) = (false, false);
            for input in [first].into_iter().chain(inputs.try_iter()) {
                // A drag or the wheel shows when the workers have answered it.
                stale |= !matches!(input, Input::Event(Event::Moved(_) | Event::Wheel(_)));
                quit |= self.take(input) == Some(Effect::Quit);
            }
            if self.state.order() != order {
                self.workers.send(&self.state);
            }
            if self.state.revision != order.0 {
                self.awaited.get_or_insert((self.state.revision, Instant::now()));
            }
            if self.saving {
                self.save();
            }
            if quit {
                return;
            }
            self.send(Output::SidewaysCursor(self.state.on_divider()));
            if stale || self.state.divider != divider {
                let shown = self.frame.as_ref().map(|frame| frame.revision);
                let since = self.awaited.take_if(|(revision, _)| shown >= Some(*revision)).map(|(_, since)| since);
                let picture = self.picture();
                self.send(Output::Picture(picture, since));
            }
        }
    }

    fn send(&self, output: Output) {
        let _ = self.out.send(output);
    }

    fn take(&mut self, input: Input) -> Option<Effect> {
        let rank = |frame: &Frame| (frame.revision, frame.full_size);
        match input {
            Input::Frame(new) if self.frame.as_deref().is_some_and(|old| rank(old) > rank(&new)) => {}
            Input::Frame(new) => self.frame = Some(new),
            Input::Inspection(new) => (self.inspection, self.panel) = (Some(new), None),
            Input::Event(event) => {
                if let Event::Loaded(Err(error)) | Event::Resampled(Err(error)) = &event {
                    self.send(Output::Notice(Notice::Problem(error.clone())));
                }
                let effect = self.state.apply(event);
                self.saving |= effect == Some(Effect::Save);
                return effect;
            }
        }
        None
    }

    fn picture(&mut self) -> RgbImage {
        let layout = self.state.layout();
        if self.state.inspected.is_none() {
            (self.inspection, self.panel) = (None, None);
        } else if self.panel.as_ref().is_none_or(|(drawn_for, _)| *drawn_for != layout) {
            self.panel = self.inspection.as_ref().map(|inspection| (layout, draw_inspector(inspection, layout)));
        }
        let panel = self.panel.as_ref().map(|(_, panel)| panel);
        compose(&self.state, self.frame.as_deref(), self.inspection.as_ref().zip(panel))
    }

    /// Saves, once the renders and the inspector have caught up with the state.
    fn save(&mut self) {
        let window = self.picture();
        let inspected = self.inspection.as_ref().map(|inspection| inspection.pixel) == self.state.inspected;
        let current = |frame: &&Frame| inspected && frame.full_size && frame.revision == self.state.revision;
        let Some(frame) = self.frame.as_deref().filter(current) else { return };
        let (message, notice) = match save(&self.folder, &self.state.scene.description().name, window, frame) {
            Ok(files) => {
                let camera =
                    self.state.orbit.camera.to_toml_from(self.state.scene.description().origin).trim_end().into();
                (
                    format!("saved {} and two EXRs", files[0].display()),
                    Notice::Saved { files, camera, pixel: self.state.inspected },
                )
            }
            Err(error) => (error.to_string(), Notice::Problem(error.to_string())),
        };
        self.saving = false;
        self.state.apply(Event::Said(message));
        self.send(Output::Notice(notice));
    }
}
