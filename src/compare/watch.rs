//! Renders that report their progress, and can be stopped.

use std::ops::ControlFlow;

use super::CompareError;
use crate::render::{Picture, Progress, Renderer};

/// Is told after each pass what is being rendered, and may stop the comparison.
pub type Watch<'a> = &'a mut dyn FnMut(&str, &Progress) -> ControlFlow<()>;

/// One step of a watched render. Returns whether any work is left.
pub(super) fn step(renderer: &mut Renderer, name: &str, watch: Watch) -> Result<bool, CompareError> {
    let more = renderer.step();
    watch(name, &renderer.progress()).continue_value().map(|()| more).ok_or(CompareError::Stopped)
}

/// A whole watched render.
pub(super) fn render(mut renderer: Renderer, name: &str, watch: Watch) -> Result<Picture, CompareError> {
    while step(&mut renderer, name, watch)? {}
    Ok(renderer.picture())
}
