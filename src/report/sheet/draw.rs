//! A sheet from top to bottom: the title, the columns' names, a block for each comparison, the plots and the notes.

use super::block::{Block, inset_color};
use super::{Layout, Row, Sheet};
use crate::compare::Comparison;
use crate::report::grid::Grid;
use crate::report::plot::{Chart, Color, Drawing, Font, Rect};
use crate::report::{layers, meaning};

/// The widths of a paper's column and of a slide, in points.
const COLUMN_POINTS: f32 = 240.0;
const SLIDE_POINTS: f32 = 960.0;

struct Page<'a> {
    sheet: &'a Sheet<'a>,
    drawing: Drawing,
    grid: Grid,
    /// The part that is still empty, of no height.
    free: Rect,
}

pub(super) fn draw(sheet: &Sheet) -> Drawing {
    let (first, layout, columns) = (&sheet.rows[0], sheet.style.layout, sheet.columns().len());
    let mut grid = Grid::new(&first.reference);
    let span = grid.width * (columns + 1) as f32;
    (grid.em, grid.margin) = match layout {
        Layout::Full => (grid.em, 1.5 * grid.em),
        Layout::Slide => ((span / 64.0).round(), (span / 40.0).round()),
        Layout::Paper => ((span / 32.5).round(), 0.0),
    };
    let free = Rect::new(grid.margin, 0.7 * grid.margin, grid.left(columns) + grid.width - grid.margin, 0.0);
    let mut page = Page { sheet, drawing: Drawing::new([0, 0]), grid, free };
    page.headings();

    let pictures: Vec<_> = sheet.rows.iter().flat_map(|row| &row.trials).map(|trial| &trial.picture).collect();
    let variance = layers::variance_scale(&pictures);
    let mut charts = if sheet.shows(Row::Plots) { sheet.charts() } else { Vec::new() };
    for row in sheet.rows {
        let block = Block { sheet, row, grid: grid.fitted(&row.reference), variance: &variance };
        page.block(&block, &mut charts);
    }
    page.charts(&charts);
    if sheet.shows(Row::Notes) {
        page.notes();
    }

    let Page { mut drawing, free, .. } = page;
    let [width, height] = [free.right() + grid.margin, free.y + 0.7 * grid.margin].map(f32::ceil);
    drawing.size = [width as u32, height as u32];
    match layout {
        Layout::Full => {}
        Layout::Slide => {
            let unit = (width / 16.0).max(height / 9.0).ceil();
            drawing.enlarge([16 * unit as u32, 9 * unit as u32]);
            drawing.points_a_pixel = SLIDE_POINTS / (16.0 * unit);
        }
        Layout::Paper => drawing.points_a_pixel = COLUMN_POINTS / width,
    }
    drawing
}

impl Page<'_> {
    fn is_full(&self) -> bool {
        self.sheet.style.layout == Layout::Full
    }

    fn write(&mut self, text: &str, font: Font) {
        self.free.y += self.drawing.paragraph(text, [self.free.x, self.free.y], self.free.width, font);
    }

    fn verdict(&mut self, row: &Comparison) {
        if self.sheet.shows(Row::Notes) && self.sheet.style.layout != Layout::Paper {
            self.write(&self.sheet.verdict(row), Font::new(self.grid.em));
        }
    }

    fn headings(&mut self) {
        let (sheet, grid, paper) = (self.sheet, self.grid, self.sheet.style.layout == Layout::Paper);
        if !paper || sheet.style.title.is_some() {
            self.write(&sheet.title(), Font::new(if paper { 1.1 } else { 1.6 } * grid.em).bold());
        }
        if let [row] = sheet.rows {
            self.verdict(row);
        }
        let (first, y) = (&sheet.rows[0], self.free.y + if paper { 0.0 } else { 0.6 * grid.em });
        let spp = Some(first.reference.spp()).filter(|spp| *spp > 0.0 && sheet.rows.len() == 1);
        let spp = spp.map(|spp| format!("{spp:.0} samples a pixel")).unwrap_or_default();
        let (columns, full) = (sheet.columns().into_iter().zip(&first.trials), self.is_full());
        // A strategy's options stand under its name.
        let columns = columns.map(|((label, color), trial)| match label.split_once(':') {
            Some((name, options)) if label == trial.strategy => (name, options, color),
            _ => (label, if full { meaning(&trial.strategy) } else { "" }, color),
        });
        let reference = ("reference", if full { spp.as_str() } else { "" }, Color::INK);
        for (column, (label, meaning, color)) in columns.chain([reference]).enumerate() {
            let x = grid.left(column);
            let height = if full {
                grid.column_heading(&mut self.drawing, [x, y], label, meaning, color)
            } else {
                let font = Font::new(if paper { 1.0 } else { 1.2 } * grid.em).bold().colored(color);
                self.drawing.label(label, [x, y + font.leading() / 2.0], grid.width, font);
                let (options, small) = (meaning.replace(':', " "), Font::new(0.75 * grid.em).colored(Color::GREY));
                font.leading() + self.drawing.paragraph(&options, [x, y + font.leading()], grid.width, small)
            };
            self.free.y = self.free.y.max(y + height);
        }
        self.free.y = self.free.y.round();
    }

    /// Draws one comparison. Charts that fit under its reference, beside the maps, go there.
    fn block(&mut self, block: &Block, charts: &mut Vec<Chart>) {
        let (sheet, grid) = (self.sheet, self.grid);
        if sheet.rows.len() > 1 {
            self.write(
                &sheet.row_label(block.row),
                Font::new(if self.is_full() { 1.15 } else { 0.9 } * grid.em).bold(),
            );
            if self.is_full() {
                self.verdict(block.row);
                self.free.y += 0.3 * grid.em;
            }
        }
        let maps = block.pictures(&mut self.drawing, self.free.y.round());
        self.free.y = block.maps(&mut self.drawing, maps);
        if sheet.shows(Row::Figures) {
            self.free.y = block.figures(&mut self.drawing, self.free.y);
        }
        let height = (self.free.y - maps) / 2.0;
        if self.is_full() && sheet.rows.len() == 1 && height > 14.0 * grid.em && !charts.is_empty() {
            let x = grid.left(block.row.trials.len()) + 5.6 * grid.em;
            for (index, chart) in charts.drain(..).enumerate() {
                let area = Rect::new(x, maps + index as f32 * height, grid.width, height.min(26.0 * grid.em));
                chart.draw(&mut self.drawing, Rect { height: area.height - 0.5 * grid.em, ..area }, 0.85 * grid.em);
            }
            self.free.width += 5.6 * grid.em;
        }
        self.free.y += 0.6 * grid.em;
    }

    fn charts(&mut self, charts: &[Chart]) {
        let (em, free) = (self.grid.em, self.free);
        let (across, height) = match self.sheet.style.layout {
            Layout::Full => (2, 24.0 * em),
            // What the slide has left, but for its notes.
            Layout::Slide => (2, (9.0 / 16.0 * (free.right() + free.x) - free.y - 3.0 * em).max(13.0 * em)),
            Layout::Paper => (1, 17.0 * em),
        };
        for line in charts.chunks(across) {
            let step = (free.width + 1.5 * em) / line.len() as f32;
            for (index, chart) in line.iter().enumerate() {
                let area = Rect::new(free.x + index as f32 * step, self.free.y, step - 2.0 * em, height);
                chart.draw(&mut self.drawing, area, 0.85 * em);
            }
            self.free.y += height + 0.5 * em;
        }
    }

    fn notes(&mut self) {
        let (sheet, em) = (self.sheet, self.grid.em);
        let small = Font::new(0.85 * em).colored(Color::GREY);
        if !self.is_full() {
            return self.write("* Without each render's worst pixel in a thousand; the images keep them.", small);
        }
        if let ([row], true) = (sheet.rows, sheet.shows(Row::Insets)) {
            let lessons = (0..row.insets.len()).map(|index| (index, sheet.lesson(row, index)));
            for (index, lesson) in lessons.filter(|(_, lesson)| !lesson.is_empty()) {
                let (font, Rect { x, y, width, .. }) = (Font::new(em), self.free);
                self.drawing.frame(
                    Rect::new(x + 0.15 * em, y + 0.4 * em, 0.9 * em, 0.6 * em),
                    0.15 * em,
                    inset_color(index),
                );
                self.free.y += self.drawing.paragraph(&lesson, [x + 1.7 * em, y], width - 1.7 * em, font);
            }
            self.free.y += 0.5 * em;
        }
        let mut notes: Vec<String> =
            sheet.method().iter().map(|(term, meaning)| format!("{term}: {meaning}.")).collect();
        let legends = [
            (Row::Insets, "Under each inset is its own trimmed rel. MSE."),
            (Row::Shares, "Share of light samples: the rest is found by scattered rays; brightness is the image's."),
            (Row::Variance, "Variance: grey where no path found light."),
            (
                Row::Ess,
                "ESS / n: the share of a pixel's paths that count; hatched where too few do to trust the error bar.",
            ),
        ];
        notes.extend(legends.into_iter().filter(|(row, _)| sheet.shows(*row)).map(|(_, legend)| legend.into()));
        self.write(&notes.join("  "), small);
    }
}
