//! The inspector's panel: for each strategy the integrand, the pdf, the f / pdf bars and the running estimate.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use image::RgbImage;

use super::plot::{Anchor, Axis, Chart, Color, ColorScale, Drawing, Font, Palette, Rect};
use super::{layers, significant, strategy_colors};
use crate::compare::{CELLS, InspectedStrategy, InspectedSurface, Inspection, Zoom};
use crate::mc::Verdict;
use crate::render::Picture;

/// The paths whose values are shown.
const BARS: usize = 256;
const LIGHT_SAMPLE: Color = Color::hex(0x4fe3ff);

impl Inspection {
    /// The panel under a title, beside a `picture` of the scene, of `size` pixels, in which the pixel is marked.
    pub fn draw(&self, scene: &str, size: [u32; 2], picture: &Picture, exposure: f32) -> Drawing {
        let (em, width) = (19.0, 860.0 * self.sides.len().max(2) as f32);
        let mut page = Drawing::new([width as u32, 1080]);
        let zoom = (190.0 / size[1] as f32).min(380.0 / size[0] as f32);
        let thumbnail = Rect::new(em, em, (zoom * size[0] as f32).ceil(), (zoom * size[1] as f32).ceil());
        page.image(layers::image(picture, exposure), thumbnail);
        let [x, y] = self.pixel.map(|coordinate| (em + zoom * (coordinate as f32 + 0.5)).round());
        page.ring(Rect::new(x, y, 0.0, 0.0).grown(5.0));
        let notes = [
            "Each path draws a direction from the pdf and brings back f / pdf. The pixel is the mean of those values.".into(),
            "Where the pdf has the shape of the integrand f, all are alike. Where it has not, a few lucky paths carry the pixel.".into(),
            "A disc shows all directions from the surface, with the normal in the middle. A dot's area grows with its f / pdf.".into(),
        ];
        let left = thumbnail.right() + 1.5 * em;
        page.heading(&format!("{scene}: {}", self.subject()), &notes, left, width - left - em);
        self.draw_panel(&mut page, Rect::new(0.0, 220.0, width, 850.0), em);
        page
    }

    /// Which pixel it is, and what that shows.
    pub(crate) fn subject(&self) -> String {
        let [x, y] = self.pixel;
        match &self.surface {
            None => format!("pixel {x},{y}"),
            Some(InspectedSurface { material, elsewhere: ..0.005, .. }) => format!("pixel {x},{y}, on {material}"),
            Some(InspectedSurface { material, elsewhere, .. }) => {
                format!("pixel {x},{y}, on {material} ({:.0}% of it shows other surfaces)", 100.0 * elsewhere)
            }
        }
    }

    /// The point of a disc's picture that lies at a `place` of a panel of so many columns, if one does.
    #[cfg(feature = "viewer")]
    pub(crate) fn point_at(place: [f32; 2], area: Rect, columns: usize, em: f32) -> Option<[f32; 2]> {
        let mut discs = (0..columns).flat_map(|index| disc_places(parts(area, index, columns, em)[1], em).1);
        discs.find_map(|disc| {
            let point = [place[0] - disc.middle()[0], disc.middle()[1] - place[1]].map(|side| 2.0 * side / disc.width);
            (point[0].hypot(point[1]) <= 1.0).then_some(point)
        })
    }

    /// A column for each strategy within `area`, with letters `em` pixels high.
    pub(crate) fn draw_panel(&self, page: &mut Drawing, area: Rect, em: f32) {
        let maps = self.surface.iter().map(|surface| &surface.integrand).chain(self.sides.iter().map(|side| &side.pdf));
        let peak = f64::from(maps.flatten().copied().filter(|value| value.is_finite()).fold(0.5, f32::max));
        let scale = ColorScale::log("density, per steradian", Palette::Inferno, [(peak / 1e3).min(0.01), peak]);
        let tallest = self.sides.iter().flat_map(|side| side.paths.iter().take(BARS)).copied().fold(0.0, f32::max);
        // One giant would flatten all the other bars of both sides, so it runs off the top.
        let ceiling = (1.05 * f64::from(tallest)).min(6.0 * self.reference).max(2.0 * self.reference);

        for (index, side) in self.sides.iter().enumerate() {
            let color = strategy_colors(self.sides.iter().map(|side| side.strategy.as_str()))[index];
            let [Rect { x, y, width, height }, discs] = parts(area, index, self.sides.len(), em);
            if index > 0 {
                page.fill(Rect { x: x - 0.8 * em, width: 1.0, ..area }, Color::FAINT);
            }
            draw_summary(page, side, color, Rect::new(x, y, width, 1.6 * em), em);
            match &self.surface {
                Some(surface) => self.draw_discs(page, surface, side, &scale, discs, em),
                None => {
                    let words = "The middle of this pixel shows no rough surface, so no direction is sampled there.";
                    page.label(
                        words,
                        discs.middle(),
                        width,
                        Font::new(em).colored(Color::GREY).anchored(Anchor::Middle),
                    );
                }
            }
            let top = discs.bottom() + 0.5 * em;
            let left = Rect::new(x, top, width / 2.0 - 0.4 * em, y + height - top);
            self.bars(side, color, ceiling).draw(page, left, 0.9 * em);
            self.running(side, color).draw(page, Rect { x: left.right() + 0.8 * em, ..left }, 0.9 * em);
        }
    }

    fn draw_discs(
        &self,
        page: &mut Drawing,
        surface: &InspectedSurface,
        side: &InspectedStrategy,
        scale: &ColorScale,
        area: Rect,
        em: f32,
    ) {
        let ((room, places), Zoom { factor, centre }) = (disc_places(area, em), surface.zoom);
        let (diameter, [right, up]) = (places[0].width, centre.unwrap_or_default());
        let zoomed = if factor > 1.0 { format!(", {}× closer", significant(factor.into(), 2)) } else { String::new() };
        let lights = side.draws.iter().any(|draw| draw.is_light);
        let discs = [
            ("integrand f", "BRDF × cosine × light, normalized", &surface.integrand),
            ("pdf", if lights { "its samples; blue aim at lights" } else { "and its samples" }, &side.pdf),
        ];
        for (index, (title, note, values)) in discs.into_iter().enumerate() {
            let (middle, centred) = (area.x + (index as f32 + 0.5) * room, Font::new(em).anchored(Anchor::Middle));
            page.label(&format!("{title}{zoomed}"), [middle, area.y + 0.6 * em], room, centred.bold());
            page.label(
                note,
                [middle, area.y + 1.8 * em],
                room,
                Font::new(0.85 * em).colored(Color::GREY).anchored(Anchor::Middle),
            );
            let disc = places[index];
            let place =
                |[u, v]: [f32; 2]| [disc.middle()[0] + u * diameter / 2.0, disc.middle()[1] - v * diameter / 2.0];
            let circle = |radius: f32| {
                vec![
                    (0..=120_u8)
                        .map(|step| (TAU * f32::from(step) / 120.0).sin_cos())
                        .map(|(v, u)| place([radius * u, radius * v]))
                        .collect(),
                ]
            };
            let color = |x: u32, y: u32| {
                Some(values[y as usize * CELLS + x as usize])
                    .filter(|value| !value.is_nan())
                    .map_or(Color::WHITE.rgb, |value| scale.color(value))
            };
            page.image(RgbImage::from_fn(CELLS as u32, CELLS as u32, |x, y| image::Rgb(color(x, y))), disc);
            // The rim hides the steps of the cells.
            page.stroke(circle(1.0), 1.5 * diameter / CELLS as f32, Color::GREY);
            if surface.transmits && factor == 1.0 && [right, up] == [0.0; 2] {
                page.stroke(circle(FRAC_1_SQRT_2), 1.0, Color::WHITE.faded(0.6));
            }
            if index == 0 {
                let [x, y] = place(surface.viewer);
                if surface.viewer[0].hypot(surface.viewer[1]) <= 1.0 {
                    page.dot([x, y], 0.45 * em, Color::WHITE);
                    page.tag("viewer", [x + 0.4 * em, y + 0.3 * em], Font::new(0.7 * em));
                }
                scale.draw_bar(page, Rect { x: area.x + 2.0 * room + 0.2 * em, width: 0.7 * em, ..disc }, 0.85 * em);
                continue;
            }
            for draw in &side.draws {
                let relative = draw.value / surface.integral.max(f32::MIN_POSITIVE);
                let size = (0.15 + 0.11 * relative.sqrt()).min(1.3) * diameter / 16.0;
                page.dot(place(draw.at), size, if draw.is_light { LIGHT_SAMPLE } else { Color::WHITE });
            }
        }
    }

    fn bars(&self, side: &InspectedStrategy, color: Color, ceiling: f64) -> Chart {
        let shown = &side.paths[..side.paths.len().min(BARS)];
        let tallest = f64::from(shown.iter().copied().fold(0.0, f32::max)) / self.reference;
        let bars = (0..).map(f64::from).zip(shown).map(|(path, &value)| [path, path + 1.0, value.into()]);
        Chart::new(
            "f / pdf of each path",
            Axis::linear("path").range(0.0, shown.len() as f64),
            Axis::linear("").range(0.0, ceiling),
        )
        .note(if tallest.is_finite() {
            format!("tallest: {}× the true value", significant(tallest, 2))
        } else {
            "no light arrives".into()
        })
        .bars("", color, bars)
        .horizontal("", Color::INK, self.reference)
    }

    fn running(&self, side: &InspectedStrategy, color: Color) -> Chart {
        let rows = side.running();
        Chart::new(
            "running estimate",
            Axis::log("paths").range(1.0, side.paths.len() as f64),
            Axis::linear("").range(0.0, 2.5 * self.reference),
        )
        .note("95% band; dashed: true value")
        .band("", color, rows.iter().map(|&[count, _, low, high]| [count, low, high]))
        .horizontal("", Color::INK, self.reference)
        .line("", color, rows.iter().map(|&[count, mean, ..]| [count, mean]))
    }
}

/// The inside of a panel's column, and the part of it that the discs have.
fn parts(area: Rect, index: usize, columns: usize, em: f32) -> [Rect; 2] {
    let width = area.width / columns as f32;
    let inside = Rect { x: area.x + index as f32 * width, width, ..area }.grown(-0.8 * em);
    [inside, Rect { y: inside.y + 2.0 * em, height: 0.53 * (inside.height - 2.0 * em), ..inside }]
}

/// The width that each disc has for its words, and the two discs.
fn disc_places(area: Rect, em: f32) -> (f32, [Rect; 2]) {
    let room = (area.width - 5.2 * em) / 2.0;
    let diameter = (room - 0.5 * em).min(area.height - 2.9 * em).floor().max(1.0);
    let left = |index: f32| (area.x + (index + 0.5) * room - diameter / 2.0).round();
    (room, [0.0, 1.0].map(|index| Rect::new(left(index), (area.y + 2.8 * em).round(), diameter, diameter)))
}

fn draw_summary(page: &mut Drawing, side: &InspectedStrategy, color: Color, line: Rect, em: f32) {
    let (name, y) = (Font::new(1.35 * em).bold().colored(color), line.middle()[1]);
    let room = name.width(&side.strategy).min(0.55 * line.width);
    page.label(&side.strategy, [line.x, y], room, name);
    let (verdict, color) = if side.verdict == Verdict::Ok { ("", Color::INK) } else { (": too few", Color::BAD) };
    let figures = match side.ci95[1] - side.estimate {
        _ if side.ess == 0.0 => format!("none of {} paths found light", side.paths.len()),
        reach => format!(
            "{} ± {}     ESS {} of {}{verdict}",
            significant(side.estimate, 3),
            significant(reach, 2),
            significant(side.ess, 2),
            side.paths.len()
        ),
    };
    page.label(
        &figures,
        [line.right(), y],
        line.width - room - em,
        Font::new(1.05 * em).colored(color).anchored(Anchor::End),
    );
}
