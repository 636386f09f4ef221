//! Shapes as an SVG document.

use std::fmt::{self, Display, Formatter};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::drawing::Shape;
use super::encode::write_png;
use super::rect::Point;
use super::typeface::Face;
use super::{Anchor, Color, Drawing, Font, Rect};

pub(super) struct Document<'a>(pub &'a Drawing);

impl Display for Document<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [width, height] = self.0.size;
        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" "#)?;
        write!(f, r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}" xml:space="preserve" "#)?;
        writeln!(
            f,
            r#"font-family="DejaVu Sans, Verdana, sans-serif" stroke-linecap="round" stroke-linejoin="round">"#
        )?;
        writeln!(f, r#"<rect width="{width}" height="{height}" fill="white"/>"#)?;
        self.0.shapes.iter().try_for_each(|each| shape(f, each))?;
        writeln!(f, "</svg>")
    }
}

fn shape(f: &mut Formatter, shape: &Shape) -> fmt::Result {
    match shape {
        Shape::Fill(rect, color) => writeln!(f, "<rect {} {}/>", place(*rect), paint("fill", *color)),
        Shape::Polygon(points, color) => writeln!(f, r#"<path d="{}Z" {}/>"#, path(points), paint("fill", *color)),
        Shape::Stroke { lines, width, color } => {
            let data: String = lines.iter().map(|line| path(line)).collect();
            writeln!(f, r#"<path d="{data}" fill="none" stroke-width="{width}" {}/>"#, paint("stroke", *color))
        }
        Shape::Text(line, at, font) => text(f, line, *at, *font),
        Shape::Image(image, rect) => {
            let mut png = Vec::new();
            write_png(image, &mut png).map_err(|_| fmt::Error)?;
            write!(f, r#"<image {} preserveAspectRatio="none" image-rendering="optimizeSpeed" "#, place(*rect))?;
            let data = BASE64_STANDARD.encode(png);
            writeln!(f, r#"style="image-rendering:pixelated" xlink:href="data:image/png;base64,{data}"/>"#)
        }
    }
}

fn text(f: &mut Formatter, line: &str, [x, y]: Point, font: Font) -> fmt::Result {
    write!(
        f,
        r#"<text x="{x:.1}" y="{:.1}" font-size="{:.1}" {}"#,
        y + font.drop(),
        font.size,
        paint("fill", font.color)
    )?;
    match font.anchor {
        Anchor::Start => {}
        Anchor::Middle => write!(f, r#" text-anchor="middle""#)?,
        Anchor::End => write!(f, r#" text-anchor="end""#)?,
    }
    match font.face {
        Face::Regular => {}
        Face::Bold => write!(f, r#" font-weight="bold""#)?,
        Face::Monospaced => write!(f, r#" font-family="DejaVu Sans Mono, monospace""#)?,
    }
    if font.turned {
        write!(f, r#" transform="rotate(-90 {x:.1} {y:.1})""#)?;
    }
    writeln!(f, ">{}</text>", line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

fn place(Rect { x, y, width, height }: Rect) -> String {
    format!(r#"x="{x:.2}" y="{y:.2}" width="{width:.2}" height="{height:.2}""#)
}

fn paint(attribute: &str, Color { rgb: [r, g, b], opacity }: Color) -> String {
    let solid = format!(r##"{attribute}="#{r:02x}{g:02x}{b:02x}""##);
    if opacity < 1.0 { format!(r#"{solid} {attribute}-opacity="{opacity:.2}""#) } else { solid }
}

fn path(points: &[Point]) -> String {
    let steps = points.iter().enumerate().map(|(i, [x, y])| format!("{}{x:.1} {y:.1}", if i == 0 { 'M' } else { 'L' }));
    // Only a line that goes somewhere has round ends, so a dot takes a tiny step.
    steps.chain((points.len() == 1).then(|| "h0.01".into())).collect()
}
