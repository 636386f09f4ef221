//! The system's window as a source of events and a place for pixels.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use image::RgbImage;
use minifb::{CursorStyle, InputCallback, Key, MouseButton, MouseMode, ScaleMode, Window, WindowOptions};

use super::ViewError;
use super::messages::Input;
use super::state::{Button, Event};

pub(super) struct Screen {
    window: Window,
    events: Sender<Input>,
    size: [u32; 2],
    cursor: [f32; 2],
    down: [bool; 2],
    pixels: Vec<u32>,
    pixels_size: [usize; 2],
    /// When the mouse was last used.
    stirred: Instant,
}

/// Keys come by callback, since polling loses short taps.
struct Keys(Sender<Input>);

impl InputCallback for Keys {
    fn add_char(&mut self, code: u32) {
        let event = match char::from_u32(code) {
            // Ctrl-C, typed into the window.
            Some('\u{3}') => Event::Closed,
            Some(letter) => Event::Key(letter),
            None => return,
        };
        let _ = self.0.send(Input::Event(event));
    }

    fn set_key_state(&mut self, key: Key, down: bool) {
        let event = match key {
            _ if !down => return,
            Key::Escape => Event::Closed,
            Key::Left => Event::Key('←'),
            Key::Right => Event::Key('→'),
            Key::Up => Event::Key('↑'),
            Key::Down => Event::Key('↓'),
            _ => return,
        };
        let _ = self.0.send(Input::Event(event));
    }
}

impl Screen {
    pub fn open(title: &str, size: [u32; 2], events: Sender<Input>) -> Result<Self, ViewError> {
        let options = WindowOptions { resize: true, scale_mode: ScaleMode::UpperLeft, ..WindowOptions::default() };
        let mut window =
            Window::new(title, size[0] as usize, size[1] as usize, options).map_err(ViewError::of_window)?;
        window.set_target_fps(0);
        window.set_input_callback(Box::new(Keys(events.clone())));
        Ok(Self {
            window,
            events,
            size,
            cursor: [-1.0; 2],
            down: [false; 2],
            pixels: Vec::new(),
            pixels_size: [0; 2],
            stirred: Instant::now(),
        })
    }

    /// Takes the picture for the next [`Screen::update`] that shows one.
    pub fn set_picture(&mut self, image: &RgbImage) {
        self.pixels.clear();
        self.pixels.extend(image.as_chunks().0.iter().map(|&[r, g, b]| u32::from_be_bytes([0, r, g, b])));
        self.pixels_size = [image.width() as usize, image.height() as usize];
    }

    /// How soon to update again. Buttons can only be polled, so a shorter click may be missed.
    pub fn poll_interval(&self) -> Duration {
        Duration::from_millis(if self.stirred.elapsed() < Duration::from_secs(2) { 2 } else { 20 })
    }

    pub fn set_sideways_cursor(&mut self, sideways: bool) {
        self.window.set_cursor_style(if sideways { CursorStyle::ResizeLeftRight } else { CursorStyle::Arrow });
    }

    /// Shows the picture if asked to, and sends an event for all that has changed since the last call.
    pub fn update(&mut self, show: bool) -> Result<(), ViewError> {
        if show {
            let [width, height] = self.pixels_size;
            self.window.update_with_buffer(&self.pixels, width, height).map_err(ViewError::of_window)?;
        } else {
            self.window.update();
        }
        let mut send = |event| {
            self.stirred = Instant::now();
            let _ = self.events.send(Input::Event(event));
        };
        let (width, height) = self.window.get_size();
        if [width as u32, height as u32] != self.size {
            self.size = [width as u32, height as u32];
            send(Event::Resized(self.size));
        }
        if let Some(cursor) =
            self.window.get_mouse_pos(MouseMode::Pass).map(<[f32; 2]>::from).filter(|&at| at != self.cursor)
        {
            self.cursor = cursor;
            send(Event::Moved(cursor));
        }
        for (was_down, (system, button)) in
            self.down.iter_mut().zip([(MouseButton::Left, Button::Left), (MouseButton::Right, Button::Right)])
        {
            if self.window.get_mouse_down(system) != *was_down {
                *was_down = !*was_down;
                send(if *was_down { Event::Pressed(button) } else { Event::Released });
            }
        }
        if let Some((_, notches)) = self.window.get_scroll_wheel().filter(|&(_, notches)| notches != 0.0) {
            send(Event::Wheel(notches));
        }
        if !self.window.is_open() {
            send(Event::Closed);
        }
        Ok(())
    }
}
