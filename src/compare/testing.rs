//! Pictures for tests.

use crate::render::Picture;

/// A picture with no variance channels.
pub(super) fn painted([width, height]: [usize; 2], color: impl Fn(usize, usize) -> [f32; 3]) -> Picture {
    let pixels = (0..width * height).map(|index| color(index % width, index / width)).collect();
    Picture::from(crate::io::Image { width, height, pixels })
}
