//! Results as one HTML file that needs no other, and no server.

mod frame;
mod sheet;
mod study;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::plot::Drawing;

/// The browser itself then refuses any request.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn document(title: &str, body: &str, script: &str) -> String {
    let (title, style) = (escape(title), include_str!("page.css"));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
<h1>{title}</h1>
<noscript><p>The pictures and the sliders need JavaScript.</p></noscript>
{body}</main>
<script type="module">
{script}</script>
</body>
</html>
"#
    )
}

/// The first `names` cells of a row are its heading.
fn table(header: &[String], rows: &[Vec<String>], names: usize) -> String {
    let line = |cells: &[String], headings: usize| {
        let cell = |(index, text): (usize, &String)| {
            let tag = if index < headings { "th" } else { "td" };
            format!("<{tag}{}>{}</{tag}>", if index < names { r#" class="name""# } else { "" }, escape(text))
        };
        format!("<tr>{}</tr>\n", cells.iter().enumerate().map(cell).collect::<String>())
    };
    format!(
        "<div class=\"wide\" tabindex=\"0\"><table>\n<thead>{}</thead>\n<tbody>\n{}</tbody></table></div>\n",
        line(header, header.len()),
        rows.iter().map(|row| line(row, names)).collect::<String>(),
    )
}

/// Charts that stand side by side where there is room.
fn pictures(drawings: impl IntoIterator<Item = (String, Drawing)>) -> String {
    let picture = |(description, drawing): (String, Drawing)| {
        let ([width, height], data) = (drawing.size, BASE64_STANDARD.encode(drawing.to_svg()));
        let description = escape(&description);
        format!(r#"<img alt="{description}" width="{width}" height="{height}" src="data:image/svg+xml;base64,{data}">"#)
    };
    format!("<div class=\"charts\">{}</div>\n", drawings.into_iter().map(picture).collect::<String>())
}

/// A chart at a size that a phone can show.
fn chart(chart: &super::plot::Chart) -> (String, Drawing) {
    let mut drawing = Drawing::new([520, 420]);
    chart.draw(&mut drawing, super::plot::Rect::new(8.0, 4.0, 496.0, 408.0), 16.0);
    (chart.title().into(), drawing)
}
