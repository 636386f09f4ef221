//! The threads that render for the window.
//!
//! A pass at full size may take seconds. So one thread answers every change at once with a coarse picture, while
//! another breaks off its pass and starts again at full size once the changes have stopped. That one has a pool of its
//! own, since previews, composing and reloading would all queue behind its passes in the shared one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

use super::messages::{Frame, Input, Side};
use super::reference::Reference;
use super::state::State;
use crate::compare::Inspection;
use crate::render::{Budget, Picture, Renderer, Settings};

/// The time that a coarse picture of both sides should take.
const PREVIEW_TIME: f64 = 0.016;
/// Rendering at full size starts after the view has been still for this long.
const STILL: Duration = Duration::from_millis(120);
/// Guiding learns as much as it would for a render of so many samples.
const NOMINAL_SAMPLES: u64 = 1024;
const INSPECTED_PATHS: usize = 1024;

/// The threads end soon after this is dropped.
pub(super) struct Workers {
    inboxes: [Sender<State>; 2],
    /// Set while a state waits for the thread that accumulates.
    news: Arc<AtomicBool>,
}

impl Workers {
    /// `settings` gives the sampler and the seed.
    pub fn start(settings: &Settings, out: Sender<Input>) -> Result<Self, ThreadPoolBuildError> {
        let ((to_preview, previews), (to_full, fulls)) = (channel(), channel());
        let pool = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build()?;
        let (shared, sender) = (settings.clone(), out.clone());
        std::thread::spawn(move || preview(&previews, &shared, &sender));
        let workers = Self { inboxes: [to_preview, to_full], news: Arc::default() };
        let (shared, news) = (settings.clone(), workers.news.clone());
        std::thread::spawn(move || pool.install(move || accumulate(&fulls, &news, &shared, &out)));
        Ok(workers)
    }

    pub fn send(&self, state: &State) {
        self.inboxes.iter().for_each(|inbox| drop(inbox.send(state.clone())));
        self.news.store(true, Ordering::Relaxed);
    }
}

/// The two renders of one revision.
struct Pair {
    state: State,
    renderers: [Renderer; 2],
    /// The samples at which each side waits, after a single step.
    stepped_to: [f64; 2],
}

impl Pair {
    fn new(state: State, size: [u32; 2], settings: &Settings) -> Self {
        let scene = state.scene.with_size(size);
        let start = |strategy| {
            Renderer::new(&scene, Settings { strategy, ..settings.clone() }, Budget::Samples(NOMINAL_SAMPLES))
        };
        Self { renderers: state.strategies.clone().map(start), stepped_to: [0.0; 2], state }
    }

    /// Takes a state of the same revision.
    fn follow(&mut self, state: State) {
        if state.steps > self.state.steps {
            let spp = self.renderers.each_ref().map(|renderer| renderer.progress().spp.round());
            let from = if self.state.equal_time { spp } else { [spp[0].max(spp[1]); 2] };
            self.stepped_to =
                [0, 1].map(|side| self.stepped_to[side].max(from[side]) + (state.steps - self.state.steps) as f64);
        }
        self.state = state;
    }

    /// Which sides are to go on. Even a pause begins only after a first picture, so that a change is always shown.
    fn open(&self) -> [bool; 2] {
        let spp = self.renderers.each_ref().map(|renderer| renderer.progress().spp);
        // Sides that are to be equal do not wait in the middle of a round.
        let level = if self.state.equal_time { 1.0 } else { spp[0].max(spp[1]).round() };
        let cap = if self.state.paused { 0.0 } else { self.state.cap.map_or(f64::INFINITY, |cap| cap as f64) };
        // A strategy that allots its paths ends a pass only near a whole number.
        [0, 1].map(|side| spp[side] < 1.0 || spp[side] + 0.02 < cap.max(level).max(self.stepped_to[side]))
    }

    fn outruns(&self, reference: &Reference) -> bool {
        let is_capped = !self.state.paused && self.open() == [false; 2];
        is_capped && reference.is_young()
            || reference.lags(self.renderers.iter().map(|side| side.progress().elapsed).sum())
    }

    /// One pass of the side that is behind. Returns whether the two can now be shown as equals.
    fn step(&mut self, stop: &AtomicBool) -> bool {
        let [left, right] = self.renderers.each_ref().map(Renderer::progress);
        let behind = if self.state.equal_time { right.elapsed < left.elapsed } else { right.spp < left.spp };
        let side = if let [true, true] = self.open() { behind } else { self.open()[1] };
        self.renderers[usize::from(side)].step_preview_unless(stop);
        let [left, right] = self.renderers.each_ref().map(|renderer| renderer.progress().spp);
        left.min(right) >= 1.0 && (self.state.equal_time || left == right)
    }

    /// Only a frame at full size has a reference.
    fn frame(&self, mut reference: Option<&mut Reference>) -> Input {
        let pictures = self.renderers.each_ref().map(Renderer::picture);
        let errors =
            pictures.each_ref().map(|picture| reference.as_mut().map_or(f64::NAN, |truth| truth.judge(picture)));
        let side = |index: usize, picture: Picture| {
            let progress = self.renderers[index].progress();
            Side {
                strategy: self.state.strategies[index].name().into(),
                spp: progress.spp,
                paths_per_second: progress.paths as f64 / progress.elapsed.as_secs_f64(),
                trimmed_rel_mse: errors[index],
                // One sample says nothing of its own worth.
                ess_fraction: if progress.spp > 1.0 { picture.ess_fraction() } else { f64::NAN },
                picture,
            }
        };
        let [left, right] = pictures;
        Input::Frame(Box::new(Frame {
            revision: self.state.revision,
            full_size: reference.is_some(),
            sides: [side(0, left), side(1, right)],
        }))
    }
}

fn preview(inbox: &Receiver<State>, settings: &Settings, out: &Sender<Input>) {
    let (mut shown, mut affordable) = (None, 8000.0_f64);
    while let Ok(first) = inbox.recv() {
        let state = inbox.try_iter().last().unwrap_or(first);
        if shown.replace(state.revision) == Some(state.revision) {
            continue;
        }
        let (start, [width, height]) = (Instant::now(), state.scene.size().map(f64::from));
        let shrink = (affordable / (width * height)).sqrt().min(1.0);
        let size = [width, height].map(|side| (side * shrink).round().max(1.0));
        let mut pair = Pair::new(state, size.map(|side| side as u32), settings);
        while !pair.step(&AtomicBool::new(false)) {}
        let _ = out.send(pair.frame(None));
        let speedup = (PREVIEW_TIME / start.elapsed().as_secs_f64()).clamp(0.25, 1.5);
        affordable = (size[0] * size[1] * speedup).max(1500.0);
    }
}

/// The latest state, once no new revision has come for a while.
fn settled(inbox: &Receiver<State>, mut state: State) -> Option<State> {
    loop {
        match inbox.recv_timeout(STILL) {
            Ok(newer) => state = newer,
            Err(RecvTimeoutError::Timeout) => return Some(state),
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}

fn accumulate(inbox: &Receiver<State>, news: &AtomicBool, settings: &Settings, out: &Sender<Input>) -> Option<()> {
    let mut next = inbox.recv().ok()?;
    let mut reference = Reference::new(&next.scene);
    loop {
        let (size, scene_revision) = (next.scene.size(), next.scene_revision);
        let changed = accumulate_revision(Pair::new(next, size, settings), &mut reference, inbox, news, out)?;
        next = settled(inbox, changed)?;
        if next.scene_revision != scene_revision {
            reference = Reference::new(&next.scene);
        }
    }
}

/// Renders until the revision changes, and returns the state in which it did.
fn accumulate_revision(
    mut pair: Pair,
    reference: &mut Reference,
    inbox: &Receiver<State>,
    news: &AtomicBool,
    out: &Sender<Input>,
) -> Option<State> {
    let (mut due, mut shown, mut inspected) = (Instant::now(), false, None);
    let is_waiting = |pair: &Pair| pair.open() == [false; 2];
    loop {
        // While the sides wait, the reference catches up with them.
        let awaited =
            if is_waiting(&pair) && !(shown && pair.outruns(reference)) { Some(inbox.recv().ok()?) } else { None };
        news.store(false, Ordering::Relaxed);
        match inbox.try_iter().last().or(awaited) {
            Some(state) if state.revision != pair.state.revision => return Some(state),
            Some(state) => pair.follow(state),
            None => {}
        }
        // A learned pdf is shown again when it is final.
        let (zoom, training) = (pair.state.zoom, pair.renderers.each_ref().map(|each| each.progress().training));
        let wanted = pair.state.inspected.map(|pixel| (pixel, zoom, training));
        if std::mem::replace(&mut inspected, wanted) != wanted
            && let Some((pixel, ..)) = wanted
        {
            let renders = [0, 1].map(|side| (pair.state.strategies[side].name(), &pair.renderers[side]));
            let inspection = Inspection::zoomed(&pair.state.scene, &renders, pixel, INSPECTED_PATHS, zoom)?;
            out.send(Input::Inspection(inspection)).ok()?;
        }
        let is_new = if shown && pair.outruns(reference) {
            reference.step(news);
            is_waiting(&pair) && !pair.outruns(reference)
        } else {
            !is_waiting(&pair) && pair.step(news)
        };
        if is_new && (is_waiting(&pair) || Instant::now() >= due) {
            let start = Instant::now();
            shown = true;
            out.send(pair.frame(Some(reference))).ok()?;
            // Showing takes a small part of the time.
            due = Instant::now() + (6 * start.elapsed()).max(Duration::from_millis(80));
        }
    }
}
