//! Reading the scene or a sampler again whenever one of its files is saved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};

use super::messages::Input;
use super::state::Event;
use super::{Load, build};
use crate::render::Strategy;

/// An editor may save in several steps, so a change counts once the files have been still for this long.
const SETTLE: Duration = Duration::from_millis(60);

enum Signal {
    Changed(Vec<PathBuf>),
    Stop,
}

/// Watches until it is dropped.
pub(super) struct Watch(Sender<Signal>);

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.send(Signal::Stop);
    }
}

impl Watch {
    pub fn start(
        files: &[PathBuf],
        load: Load,
        strategies: Vec<Strategy>,
        events: Sender<Input>,
    ) -> notify::Result<Self> {
        let (sender, signals) = channel();
        let changes = sender.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Loading the scene is itself an access.
            if let Some(event) = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_))) {
                let _ = changes.send(Signal::Changed(event.paths));
            }
        })?;
        let (mut watched, mut samplers) = (HashSet::new(), HashSet::new());
        let sampler_files: Vec<PathBuf> = strategies.iter().filter_map(Strategy::file).map(Path::to_path_buf).collect();
        add(&mut watcher, &mut samplers, &sampler_files)?;
        add(&mut watcher, &mut watched, files)?;
        std::thread::spawn(move || {
            let (mut changed, mut resampled) = (false, false);
            loop {
                match if changed || resampled { signals.recv_timeout(SETTLE).ok() } else { signals.recv().ok() } {
                    Some(Signal::Changed(paths)) => {
                        changed |= paths.iter().any(|path| watched.contains(path));
                        resampled |= paths.iter().any(|path| samplers.contains(path));
                    }
                    None if resampled => {
                        resampled = false;
                        let reloaded =
                            strategies.iter().map(|strategy| strategy.reloaded().map_err(|error| error.to_string()));
                        let _ = events.send(Input::Event(Event::Resampled(reloaded.collect())));
                    }
                    None if changed => {
                        changed = false;
                        let description = load().map_err(|error| error.to_string());
                        if let Ok(Err(error)) =
                            description.as_ref().map(|loaded| add(&mut watcher, &mut watched, &loaded.files))
                        {
                            let _ = events
                                .send(Input::Event(Event::Said(format!("cannot watch the scene's files: {error}"))));
                        }
                        let scene =
                            description.and_then(|description| build(&description).map_err(|error| error.to_string()));
                        let _ = events.send(Input::Event(Event::Loaded(scene.map(Box::new))));
                    }
                    Some(Signal::Stop) | None => return,
                }
            }
        });
        Ok(Self(sender))
    }
}

/// Watches the folders, because editors replace a file rather than write into it.
fn add(watcher: &mut dyn Watcher, watched: &mut HashSet<PathBuf>, files: &[PathBuf]) -> notify::Result<()> {
    for file in files.iter().filter_map(|file| file.canonicalize().ok()) {
        if !watched.contains(&file) {
            watcher.watch(file.parent().unwrap_or(Path::new(".")), RecursiveMode::NonRecursive)?;
            watched.insert(file);
        }
    }
    Ok(())
}
