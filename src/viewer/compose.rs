//! The window's pixels, from its state and the latest renders.

use image::RgbImage;

use super::layout::Layout;
use super::messages::{Frame, Side};
use super::state::{Layer, STRATEGIES, State};
use crate::compare::Inspection;
use crate::compare::accuracy::ROUNDING;
use crate::report::plot::{Anchor, Color, ColorScale, Drawing, Font, Rect};
use crate::report::{layers, meaning, significant, strategy_colors};

const BACKGROUND: Color = Color::hex(0x14181f);
const PALE: Color = Color::hex(0xb9c2ce);
const KEY: Color = Color::hex(0x62b8f0);

const KEYS: [(&str, &str); 17] = [
    ("click, or I", "inspect a pixel; I, or a click off the picture, closes"),
    ("drag", "orbit, or move the divider"),
    ("right-drag", "pan"),
    ("wheel", "zoom the camera, or the inspector's discs"),
    ("←  →", "next strategy on the left, on the right"),
    ("1 to 6", "strategy of the side under the cursor:"),
    ("", ""),
    ("T", "equal samples or equal time"),
    ("L", "layer: image, variance, ESS"),
    ("+  −", "exposure"),
    ("↑  ↓", "roughness of the material under the cursor"),
    ("Space", "pause"),
    ("N", "pause, and add one sample"),
    ("C", "stop at 1, 4, 16, 64, 256 or 1024 samples, or never"),
    ("R", "reset the camera, materials and samples"),
    ("S", "save PNG and EXR, and print the camera"),
    ("H,  Esc", "hide these keys, quit"),
];

pub(super) fn draw_inspector(inspection: &Inspection, layout: Layout) -> RgbImage {
    let inspector = layout.inspector;
    let mut page = Drawing::new([inspector.width as u32, inspector.height as u32]);
    inspection.draw_panel(&mut page, Rect { y: 0.0, ..inspector }, layout.inspector_em());
    page.to_rgb()
}

/// `inspector` comes with its picture from [`draw_inspector`].
pub(super) fn compose(state: &State, frame: Option<&Frame>, inspector: Option<(&Inspection, &RgbImage)>) -> RgbImage {
    let (layout, mut page) = (state.layout(), Drawing::new(state.window));
    if let Some(frame) = frame {
        draw_renders(&mut page, state, frame);
        let colors = strategy_colors(frame.sides.iter().map(|side| side.strategy.as_str()));
        (0..2).for_each(|side| draw_figures(&mut page, layout, side, &frame.sides[side], colors[side]));
    }
    if let Some(pixel) = state.inspected {
        page.ring(layout.place_of(pixel).grown(0.25 * layout.em));
        match inspector {
            Some((inspection, panel)) => {
                page.image(panel.clone(), layout.inspector);
                page.tag(
                    &inspection.subject(),
                    [0.6 * layout.em, layout.inspector.y - 2.0 * layout.em],
                    Font::new(layout.em),
                );
            }
            None => page.fill(layout.inspector, Color::WHITE),
        }
    }
    draw_footer(&mut page, state);
    if let Some(error) = &state.error {
        draw_error(&mut page, layout, "scene", error);
    } else if let Some(error) = &state.sampler_error {
        draw_error(&mut page, layout, "sampler", error);
    }
    if state.help {
        draw_help(&mut page, layout);
    }
    page.on(BACKGROUND)
}

fn draw_renders(page: &mut Drawing, state: &State, frame: &Frame) {
    let Layout { picture: place, em, .. } = state.layout();
    let pictures = frame.sides.each_ref().map(|side| &side.picture);
    let ([mut left, right], scale) = match state.layer {
        Layer::Image => (pictures.map(|picture| layers::image(picture, state.exposure)), None),
        Layer::Ess => (pictures.map(layers::ess), Some(layers::ess_scale())),
        Layer::Variance => {
            let scale = layers::variance_scale(&pictures);
            (pictures.map(|picture| layers::variance(picture, &scale)), Some(scale))
        }
    };
    let split = (state.divider * left.width() as f32).round() as usize;
    let row = 3 * left.width() as usize;
    for (shown, right) in left.chunks_mut(row).zip(right.chunks(row)) {
        shown[3 * split..].copy_from_slice(&right[3 * split..]);
    }
    page.image(left, place);

    let [x, y] = [state.divider_x(), place.middle()[1]];
    page.fill(Rect { x: x - 1.0, width: 2.0, ..place }, Color::WHITE);
    page.stroke(vec![vec![[x, y]]], 1.7 * em, Color::WHITE);
    page.text("↔", [x, y], Font::new(1.2 * em).bold().anchored(Anchor::Middle));
    scale.inspect(|scale| draw_color_bar(page, place, em, scale));
}

/// Beside the picture where there is room, else over its edge.
fn draw_color_bar(page: &mut Drawing, picture: Rect, em: f32, scale: &ColorScale) {
    let height = (15.0 * em).min(picture.height - em);
    let x = (picture.right() + 0.5 * em).min(page.size[0] as f32 - 6.7 * em);
    let plate = Rect::new(x, picture.bottom() - height - 0.5 * em, 6.2 * em, height);
    page.fill(plate, Color::WHITE);
    scale.draw_bar(page, Rect { width: 0.9 * em, ..plate.grown(-0.6 * em) }, 0.95 * em);
}

fn draw_figures(page: &mut Drawing, Layout { em, header, .. }: Layout, index: usize, side: &Side, color: Color) {
    let (x, room) = (em + index as f32 * header.width / 2.0, header.width / 2.0 - 1.5 * em);
    let (bold, font) = (Font::new(1.3 * em).bold().colored(paler(color)), Font::new(em).colored(PALE));
    let name = format!("{} {}", ["◂", "▸"][index], side.strategy);
    let after = bold.width(&name).min(room) + 0.8 * em;
    page.label(&name, [x, 1.15 * em], room, bold);
    page.label(meaning(&side.strategy), [x + after, 1.25 * em], room - after, font);
    let error = if side.trimmed_rel_mse < ROUNDING { "exact".into() } else { significant(side.trimmed_rel_mse, 2) };
    let figures = [
        format!("{:.0} spp", side.spp),
        format!("{} M paths/s", significant(side.paths_per_second / 1e6, 2)),
        format!("trimmed rel. MSE {error}"),
        format!("ESS / n {}", significant(side.ess_fraction, 2)),
    ];
    for (figure, start) in figures.iter().zip([0.0, 0.15, 0.39, 0.8]) {
        page.text(figure, [x + start * room, 2.75 * em], Font::new(0.94 * em).colored(Color::WHITE));
    }
}

/// A colour of the sheets, lightened for the dark background.
fn paler(color: Color) -> Color {
    Color { rgb: color.rgb.map(|value| value + (255 - value) / 3), ..color }
}

fn draw_footer(page: &mut Drawing, state: &State) {
    let Layout { em, footer, .. } = state.layout();
    let (font, y) = (Font::new(0.94 * em).colored(PALE), footer.middle()[1]);
    let modes = format!(
        "{}{}equal {}  ·  {}  ·  exposure {:+.1}  ·  H: keys",
        if state.paused { "PAUSED  ·  " } else { "" },
        state.cap.map(|cap| format!("up to {cap} spp  ·  ")).unwrap_or_default(),
        if state.equal_time { "time" } else { "samples" },
        ["image", "variance", "ESS"][state.layer as usize],
        state.exposure,
    );
    page.text(&modes, [em, y], font);
    let hint = if state.inspected.is_some() {
        "the wheel zooms a disc; I closes the inspector"
    } else {
        "click a pixel to see why it is noisy"
    };
    let (text, color) = if state.message.is_empty() { (hint, PALE) } else { (state.message.as_str(), Color::WHITE) };
    page.label(
        text,
        [footer.width - em, y],
        footer.width - font.width(&modes) - 4.0 * em,
        font.colored(color).anchored(Anchor::End),
    );
}

fn draw_error(page: &mut Drawing, Layout { em, header, .. }: Layout, what: &str, error: &str) {
    let font = Font::new(em).colored(Color::WHITE);
    // Messages point at a column of the file, which takes letters of one width.
    let lines: Vec<String> = font.monospaced().wrap(error, header.width - 2.0 * em).into_iter().take(14).collect();
    let line_y = |line: usize| header.height + 1.2 * em + line as f32 * font.leading();
    page.fill(
        Rect::new(0.0, header.height, header.width, line_y(lines.len()) + 1.2 * em - header.height),
        Color::hex(0x7d1616).faded(0.94),
    );
    page.text(&format!("The {what} did not load; this is the last one that did."), [em, line_y(0)], font.bold());
    lines.iter().enumerate().for_each(|(index, line)| page.text(line, [em, line_y(index + 1)], font.monospaced()));
}

fn draw_help(page: &mut Drawing, Layout { em, header, footer, .. }: Layout) {
    let font = Font::new(1.1 * em).colored(Color::WHITE);
    let (width, height) = (46.0 * em, (KEYS.len() + 2) as f32 * 1.15 * font.leading());
    let plate = Rect::new((header.width - width) / 2.0, (header.height + footer.y - height) / 2.0, width, height);
    page.fill(plate, Color::hex(0x232a36));
    let names = STRATEGIES.each_ref().map(|strategy| strategy.name()).join(", ");
    for (index, (key, action)) in KEYS.into_iter().enumerate() {
        let y = plate.y + (index as f32 + 1.5) * 1.15 * font.leading();
        page.text(key, [plate.x + 9.5 * em, y], font.bold().colored(KEY).anchored(Anchor::End));
        page.text(if action.is_empty() { &names } else { action }, [plate.x + 11.0 * em, y], font);
    }
}
