//! Where things are in the window.

use crate::report::plot::Rect;

/// The largest image that is rendered at its own size.
pub(super) const LARGEST: [u32; 2] = [1280, 768];
/// With a title bar and a task bar, this fits a screen of 1366 by 768.
pub(super) const FIRST_SIZE: [u32; 2] = [1280, 690];

/// The parts of the window, in its pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    /// The size of the letters, to which the bars are scaled.
    pub em: f32,
    /// The two sides' names and figures.
    pub header: Rect,
    /// The render, centred in the room that is left.
    pub picture: Rect,
    /// The inspector; of no height while that is closed.
    pub inspector: Rect,
    /// Modes and messages.
    pub footer: Rect,
    image: [u32; 2],
}

impl Layout {
    pub fn new(window: [u32; 2], image: [u32; 2], inspecting: bool) -> Self {
        let ([width, height], [columns, rows]) = (window.map(|side| side as f32), image.map(|side| side as f32));
        let em = (width / 80.0).min(height / 44.0).clamp(8.0, 40.0).round();
        let header = Rect::new(0.0, 0.0, width, (3.75 * em).round());
        let footer = Rect::new(0.0, height - 2.0 * em, width, 2.0 * em);
        let between = (footer.y - header.height).max(1.0);
        let room = if inspecting { (0.3 * between).ceil() } else { between };
        let fit = (width / columns).min(room / rows);
        // A whole zoom shows every pixel at the same size, which is worth a narrow border.
        let zoom = if fit.floor() >= 0.88 * fit { fit.floor() } else { fit };
        let [wide, high] = [columns, rows].map(|side| (side * zoom).round().max(1.0));
        let picture =
            Rect::new(((width - wide) / 2.0).round(), header.height + ((room - high) / 2.0).round(), wide, high);
        Self {
            em,
            header,
            picture,
            inspector: Rect::new(0.0, header.height + room, width, between - room),
            footer,
            image,
        }
    }

    /// The size of the inspector's letters.
    pub fn inspector_em(&self) -> f32 {
        0.85 * self.em
    }

    /// The pixel of the image that is shown at a pixel of the window.
    pub fn pixel_at(&self, [x, y]: [f32; 2]) -> Option<[u32; 2]> {
        let shares =
            [(x + 0.5 - self.picture.x) / self.picture.width, (y + 0.5 - self.picture.y) / self.picture.height];
        let inside = shares.iter().all(|share| (0.0..1.0).contains(share));
        inside.then(|| [0, 1].map(|axis| ((shares[axis] * self.image[axis] as f32) as u32).min(self.image[axis] - 1)))
    }

    /// Where a pixel of the image is shown.
    pub fn place_of(&self, [x, y]: [u32; 2]) -> Rect {
        let side = self.picture.width / self.image[0] as f32;
        Rect::new(self.picture.x + x as f32 * side, self.picture.y + y as f32 * side, side, side)
    }
}
