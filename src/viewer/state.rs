//! All that the window knows, as a pure function of the events that it has had: no clock, no thread, no file.

use glam::Vec2;

use super::layout::{FIRST_SIZE, Layout};
use super::orbit::Orbit;
use crate::compare::{Inspection, Zoom};
use crate::render::Strategy;
use crate::report::significant;
use crate::scene::Scene;

/// The strategies of the keys 1 to 6.
pub(super) const STRATEGIES: [Strategy; 6] =
    [Strategy::Uniform, Strategy::Cosine, Strategy::Lobe, Strategy::Light, Strategy::Mis, Strategy::Guided];

/// A press and release within so many pixels is a click.
const CLICK: f32 = 4.0;

pub(super) enum Event {
    Resized([u32; 2]),
    Moved([f32; 2]),
    Pressed(Button),
    Released,
    /// Notches away from the user.
    Wheel(f32),
    /// A letter, or one of `←→↑↓`.
    Key(char),
    /// Escape, the close button or a signal.
    Closed,
    /// The scene's files have changed, into this scene or this error.
    Loaded(Result<Box<Scene>, String>),
    /// A sampler's file has changed, into these strategies or this error.
    Resampled(Result<Vec<Strategy>, String>),
    /// Something to say in the footer.
    Said(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Button {
    Left,
    Right,
}

/// What an event asks of the world outside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    Save,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layer {
    Image,
    Variance,
    Ess,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Drag {
    /// The left button went down here, and has not moved far.
    Click(Vec2),
    Orbit,
    Divider,
    Pan,
}

#[derive(Clone)]
pub(super) struct State {
    /// The scene as it was read.
    loaded: Scene,
    /// The scene with the camera and materials as they are now.
    pub scene: Scene,
    pub orbit: Orbit,
    /// Left and right.
    pub strategies: [Strategy; 2],
    pub equal_time: bool,
    /// Goes up whenever the renders must start again.
    pub revision: u64,
    /// Goes up whenever the scene changes, and the reference must start again too.
    pub scene_revision: u64,
    /// Those that were named at the start and have no number key.
    pub named: Vec<Strategy>,
    pub paused: bool,
    /// The samples a pixel at which a side stops.
    pub cap: Option<u64>,
    /// Goes up for each single sample that is asked for.
    pub steps: u64,
    pub zoom: Zoom,
    pub window: [u32; 2],
    /// The share of the picture that is left of the divider.
    pub divider: f32,
    pub layer: Layer,
    pub exposure: f32,
    pub help: bool,
    pub inspected: Option<[u32; 2]>,
    /// Why the scene file does not load, while it does not.
    pub error: Option<String>,
    /// The same for a sampler's file.
    pub sampler_error: Option<String>,
    pub message: String,
    cursor: Vec2,
    drag: Option<Drag>,
}

impl State {
    pub fn new(scene: Scene, strategies: [Strategy; 2]) -> Self {
        Self {
            orbit: Orbit::new(&scene),
            named: strategies[..1 + usize::from(strategies[0] != strategies[1])]
                .iter()
                .filter(|strategy| !STRATEGIES.contains(strategy))
                .cloned()
                .collect(),
            strategies,
            equal_time: false,
            revision: 0,
            scene_revision: 0,
            paused: false,
            cap: None,
            steps: 0,
            zoom: Zoom::NONE,
            window: FIRST_SIZE,
            divider: 0.5,
            layer: Layer::Image,
            exposure: scene.description().exposure,
            help: false,
            inspected: None,
            error: None,
            sampler_error: None,
            message: String::new(),
            cursor: Vec2::NEG_ONE,
            drag: None,
            loaded: scene.clone(),
            scene,
        }
    }

    pub fn layout(&self) -> Layout {
        Layout::new(self.window, self.scene.size(), self.inspected.is_some())
    }

    /// All that the workers need to hear of when it changes.
    pub fn order(&self) -> (u64, bool, Option<[u32; 2]>, Zoom, Option<u64>, u64) {
        (self.revision, self.paused, self.inspected, self.zoom, self.cap, self.steps)
    }

    /// Where the divider is in the window.
    pub fn divider_x(&self) -> f32 {
        let picture = self.layout().picture;
        (picture.x + self.divider * picture.width).round()
    }

    /// Whether a press would take hold of the divider, or has.
    pub fn on_divider(&self) -> bool {
        let layout = self.layout();
        let near = (self.cursor.x - self.divider_x()).abs() <= 0.6 * layout.em
            && layout.picture.grown(layout.em).contains(self.cursor.into());
        self.drag.map_or(near, |drag| drag == Drag::Divider)
    }

    pub fn apply(&mut self, event: Event) -> Option<Effect> {
        if matches!(event, Event::Pressed(_) | Event::Key(_)) {
            self.message.clear();
        }
        match event {
            Event::Resized(size) => self.window = size.map(|side| side.max(1)),
            Event::Moved(cursor) => self.move_cursor(cursor.into()),
            Event::Pressed(Button::Left) => self.drag = Some(Drag::Click(self.cursor)),
            Event::Pressed(Button::Right) => self.drag = Some(Drag::Pan),
            Event::Released => {
                if let Some(Drag::Click(start)) = self.drag.take() {
                    self.inspect(self.layout().pixel_at(start.into()));
                }
            }
            Event::Wheel(notches) if self.layout().inspector.contains(self.cursor.into()) => {
                let layout = self.layout();
                if let Some(point) =
                    Inspection::point_at(self.cursor.into(), layout.inspector, 2, layout.inspector_em())
                {
                    self.zoom = self.zoom.about(point, notches.clamp(-1.0, 1.0).exp2());
                }
            }
            Event::Wheel(notches) => self.move_camera(|orbit| orbit.zoom(notches)),
            Event::Key(key) => return self.press(key.to_ascii_lowercase()),
            Event::Closed => return Some(Effect::Quit),
            Event::Loaded(Ok(scene)) => self.reload(*scene),
            Event::Loaded(Err(error)) => self.error = Some(error),
            Event::Resampled(Ok(reloaded)) => {
                for strategy in self.strategies.iter_mut().chain(&mut self.named) {
                    if let Some(new) = reloaded.iter().find(|new| *new == strategy) {
                        strategy.clone_from(new);
                    }
                }
                (self.revision, self.sampler_error, self.message) = (self.revision + 1, None, "reloaded".into());
            }
            Event::Resampled(Err(error)) => self.sampler_error = Some(error),
            Event::Said(message) => self.message = message,
        }
        None
    }

    fn move_cursor(&mut self, to: Vec2) {
        if let Some(Drag::Click(start)) = self.drag
            && start.distance(to) > CLICK
        {
            (self.cursor, self.drag) = (start, None);
            self.drag = Some(if self.on_divider() { Drag::Divider } else { Drag::Orbit });
        }
        let (picture, size) = (self.layout().picture, self.scene.size());
        let step = (to - std::mem::replace(&mut self.cursor, to)) / picture.height;
        match self.drag {
            Some(Drag::Divider) => self.divider = ((to.x - picture.x) / picture.width).clamp(0.0, 1.0),
            Some(Drag::Orbit) => self.move_camera(|orbit| orbit.turn(step)),
            Some(Drag::Pan) => self.move_camera(|orbit| orbit.pan(step, size)),
            Some(Drag::Click(_)) | None => {}
        }
    }

    fn move_camera(&mut self, change: impl FnOnce(&mut Orbit)) {
        change(&mut self.orbit);
        self.show(self.scene.with_camera(self.orbit.camera));
    }

    fn show(&mut self, scene: Scene) {
        self.scene = scene;
        self.revision += 1;
        self.scene_revision += 1;
    }

    fn press(&mut self, key: char) -> Option<Effect> {
        match key {
            '1'..='6' => self.choose(usize::from(self.cursor.x >= self.divider_x()), key as usize - '1' as usize),
            '←' | '→' => {
                let side = usize::from(key == '→');
                let current = self.choices().position(|known| *known == self.strategies[side]);
                self.choose(side, current.map_or(0, |index| (index + 1) % self.choices().count()));
            }
            't' => (self.equal_time, self.revision) = (!self.equal_time, self.revision + 1),
            'l' => self.layer = [Layer::Variance, Layer::Ess, Layer::Image][self.layer as usize],
            '+' | '=' => self.exposure = (self.exposure + 0.5).min(30.0),
            '-' => self.exposure = (self.exposure - 0.5).max(-30.0),
            '↑' | ']' => self.roughen(1.25),
            '↓' | '[' => self.roughen(0.8),
            ' ' => self.paused = !self.paused,
            'n' => (self.paused, self.steps) = (true, self.steps + 1),
            'c' => {
                let caps = [1, 4, 16, 64, 256, 1024];
                self.cap = caps.into_iter().find(|&cap| Some(cap) > self.cap);
                // A higher cap goes on from the samples so far.
                self.revision += u64::from(self.cap == Some(1));
            }
            'r' => {
                (self.orbit, self.exposure) = (Orbit::new(&self.loaded), self.loaded.description().exposure);
                self.show(self.loaded.clone());
            }
            'i' if self.inspected.is_some() => self.inspect(None),
            'i' => self.inspect(self.layout().pixel_at(self.cursor.into())),
            'h' | '?' => self.help = !self.help,
            's' => return Some(Effect::Save),
            _ => {}
        }
        None
    }

    fn inspect(&mut self, pixel: Option<[u32; 2]>) {
        (self.inspected, self.zoom) = (pixel, Zoom::NONE);
    }

    fn choices(&self) -> impl Iterator<Item = &Strategy> {
        const { &STRATEGIES }.iter().chain(&self.named)
    }

    fn choose(&mut self, side: usize, strategy: usize) {
        let chosen = self.choices().nth(strategy).cloned();
        self.strategies[side] = chosen.unwrap_or_default();
        self.revision += 1;
    }

    fn roughen(&mut self, factor: f32) {
        let pixel = self.layout().pixel_at(self.cursor.into()).or(self.inspected);
        let Some(pick) = pixel.and_then(|[x, y]| self.scene.pick(x, y)) else {
            return self.message = "point at a surface to change its roughness".into();
        };
        let named = &self.scene.materials()[pick.material];
        let Some(roughness) = named.material.roughness() else {
            return self.message = format!("{} has no roughness", named.name);
        };
        let roughness = (roughness * factor).clamp(0.005, 1.0);
        self.message = format!("{}.roughness = {}", named.name, significant(roughness.into(), 2));
        self.show(self.scene.with_material(pick.material, named.material.with_roughness(roughness)));
    }

    /// The view and the exposure stay as the user left them, unless the edit changed them.
    fn reload(&mut self, scene: Scene) {
        if scene.camera() != self.loaded.camera() {
            self.orbit = Orbit::new(&scene);
        }
        if scene.description().exposure != self.loaded.description().exposure {
            self.exposure = scene.description().exposure;
        }
        self.inspected = self.inspected.filter(|_| scene.size() == self.scene.size());
        self.show(scene.with_camera(self.orbit.camera));
        (self.loaded, self.error, self.message) = (scene, None, "reloaded".into());
    }
}
