//! The rows of pictures and figures of one comparison.

use image::RgbImage;
use image::imageops::crop_imm;

use super::words::{FAILS_CHECK, bias_color, count, efficiency_text, error_text, interval};
use super::{Layout, Row, Sheet};
use crate::compare::{Comparison, Crop, Trial};
use crate::render::Budget;
use crate::report::grid::Grid;
use crate::report::plot::{Anchor, Color, ColorScale, Drawing, Font, Rect};
use crate::report::{layers, significant};

/// The colour of the frames of the inset with this index.
pub(in crate::report) fn inset_color(index: usize) -> Color {
    Color::hex([0xff9f1c, 0x19c3e6, 0x7bd63a, 0xe966d8][index % 4])
}

pub(super) fn crop(image: &RgbImage, Crop { x, y, width, height }: Crop) -> RgbImage {
    crop_imm(image, x as u32, y as u32, width as u32, height as u32).to_image()
}

pub(super) struct Block<'a> {
    pub sheet: &'a Sheet<'a>,
    pub row: &'a Comparison,
    pub grid: Grid,
    pub variance: &'a ColorScale,
}

impl Block<'_> {
    /// Draws the renders and their insets, the reference last, from `top` down. Returns where they end.
    pub fn pictures(&self, page: &mut Drawing, top: f32) -> f32 {
        let (grid, mut bottom) = (self.grid, top);
        let trials = self.row.trials.iter().map(|trial| (&trial.picture, Some(trial)));
        for (column, (picture, trial)) in trials.chain([(&self.row.reference, None)]).enumerate() {
            let (image, place) = (layers::image(picture, self.row.exposure), grid.picture_at(column, top));
            let mut y = top;
            if self.sheet.shows(Row::Render) {
                page.image(image.clone(), place);
                y = place.bottom() + grid.gap();
            }
            if self.sheet.shows(Row::Insets) {
                y = self.insets(page, &image, trial, place, y);
            }
            bottom = bottom.max(y);
        }
        bottom
    }

    /// Draws the insets of `image`, marks them where it is shown at `place`, and returns where they end.
    fn insets(&self, page: &mut Drawing, image: &RgbImage, trial: Option<&Trial>, place: Rect, mut top: f32) -> f32 {
        let (grid, insets) = (self.grid, &self.row.insets);
        let (zoom, border) = (place.width / image.width() as f32, (grid.width / 160.0).round());
        let font = Font::new(0.85 * grid.em).anchored(Anchor::Middle);
        // An error needs three ems under its inset.
        let across = ((grid.width / (3.2 * grid.em)) as usize).clamp(1, insets.len().clamp(2, 3));
        // Of those that were placed for the user, one line is enough.
        let placed = self.sheet.rows[0].insets.iter().any(|inset| inset.contrast.is_some());
        let insets = &insets[..if placed { across.max(2).min(insets.len()) } else { insets.len() }];
        let step = (grid.width + grid.gap() / 2.0) / across as f32;
        let room = (step - grid.gap() / 2.0 - 2.0 * border).floor();
        for (line, chunk) in insets.chunks(across).enumerate() {
            let mut bottom = top;
            for (slot, inset) in chunk.iter().enumerate() {
                let (index, Crop { x, y, width, height }) = (line * across + slot, inset.crop);
                let [x, y, wide, high] = [x, y, width, height].map(|pixels| pixels as f32 * zoom);
                if self.sheet.shows(Row::Render) {
                    let mark = Rect::new(place.x + x, place.y + y, wide, high);
                    page.frame(mark.grown(-border.min(wide.min(high) / 2.0)), border, inset_color(index));
                }
                let [wide, high] = [wide, high].map(|side| (side * room / wide.max(high)).round().max(1.0));
                let shown = Rect::new((place.x + border + slot as f32 * step).round(), top + border, wide, high);
                page.image(crop(image, inset.crop), shown);
                page.frame(shown, border, inset_color(index));
                let under = [shown.x + room / 2.0, shown.bottom() + border + font.leading() / 2.0];
                if let Some(trial) = trial {
                    let error = if trial.exact { "exact".into() } else { significant(trial.insets[index], 2) };
                    page.label(&error, under, room, font);
                }
                bottom = bottom.max(shown.bottom() + border + font.leading());
            }
            top = bottom;
        }
        top + grid.gap()
    }

    /// Draws the maps that the sheet shows, with their colour bars. Returns where they end.
    pub fn maps(&self, page: &mut Drawing, mut y: f32) -> f32 {
        let (grid, trials) = (self.grid, &self.row.trials);
        let scales = [
            (Row::Shares, layers::shares_scale()),
            (Row::Variance, self.variance.clone()),
            (Row::Ess, layers::ess_scale()),
            (Row::Flip, layers::flip_scale()),
        ];
        for (row, scale) in scales.into_iter().filter(|(row, _)| self.sheet.shows(*row)) {
            for (column, Trial { picture, flip_map, shares, .. }) in trials.iter().enumerate() {
                let map = match row {
                    Row::Shares if shares.is_empty() => continue,
                    Row::Shares => layers::shares(picture, shares, self.row.exposure),
                    Row::Variance => layers::variance(picture, &scale),
                    Row::Ess => layers::ess(picture),
                    _ => scale.paint([picture.width, picture.height], flip_map),
                };
                page.image(map, grid.picture_at(column, y));
            }
            grid.color_bar(page, &scale, trials.len(), y, grid.row());
            y += grid.row() + grid.gap();
        }
        y
    }

    /// Draws every column's numbers. Returns where they end.
    pub fn figures(&self, page: &mut Drawing, top: f32) -> f32 {
        let draw = if self.sheet.style.layout == Layout::Full { Self::all_figures } else { Self::main_figures };
        let columns = self.sheet.columns().into_iter().zip(&self.row.trials).enumerate();
        columns.map(|(column, ((_, color), trial))| draw(self, page, trial, (column, color), top)).fold(top, f32::max)
    }

    fn all_figures(&self, page: &mut Drawing, trial: &Trial, (column, color): (usize, Color), mut y: f32) -> f32 {
        let (grid, font, x) = (self.grid, Font::new(self.grid.em), self.grid.left(column));
        let range = Some(interval(trial.efficiency_ci95)).filter(|range| !range.is_empty());
        let efficiency = range.map_or("efficiency".into(), |range| format!("efficiency ({range})"));
        let time = if trial.seconds.is_nan() { "-".into() } else { significant(trial.seconds, 3) + " s" };
        let lines = [
            (format!("{} spp", count(trial.spp)), time, font),
            ("ESS / n".into(), significant(trial.ess_fraction, 2), font),
            ("FLIP".into(), significant(trial.flip, 3), font),
            ("rel. MSE".into(), error_text(trial, trial.rel_mse), font),
            ("trimmed rel. MSE".into(), error_text(trial, trial.trimmed_rel_mse), font.bold()),
            (efficiency, efficiency_text(trial), font.bold().colored(color)),
        ];
        for (name, value, value_font) in lines {
            let (middle, room) = (y + font.leading() / 2.0, grid.width - value_font.width(&value) - 1.5 * grid.em);
            page.label(&name, [x, middle], room, font.colored(Color::GREY));
            page.text(&value, [x + grid.width - grid.em, middle], value_font.anchored(Anchor::End));
            y += font.leading();
        }
        if trial.failed_check.is_some() {
            y += page.paragraph(
                FAILS_CHECK,
                [x, y],
                grid.width - grid.em,
                Font::new(0.9 * grid.em).bold().colored(Color::BAD),
            );
        }
        if let Some(bias) = &trial.bias {
            let font = Font::new(0.9 * grid.em).colored(bias_color(bias));
            y += page.paragraph(&bias.to_string(), [x, y], grid.width - grid.em, font);
        }
        y
    }

    /// Only the values, whose names stand under the reference.
    fn main_figures(&self, page: &mut Drawing, trial: &Trial, (column, color): (usize, Color), mut y: f32) -> f32 {
        let (grid, font) = (self.grid, Font::new(self.grid.em).anchored(Anchor::Middle));
        let small = Font::new(0.85 * grid.em).colored(Color::GREY);
        let efficiency = match trial.is_biased() {
            true => ("efficiency", "biased".into(), font.bold().colored(Color::BAD)),
            false => ("efficiency", efficiency_text(trial), font.bold().colored(color)),
        };
        let spent = match self.row.budget {
            Budget::Samples(_) => ("seconds", significant(trial.seconds, 2), font),
            _ => ("samples", count(trial.spp), font),
        };
        let lines = [
            spent,
            ("rel. MSE*", error_text(trial, trial.trimmed_rel_mse), font),
            efficiency,
            ("95% interval", interval(trial.efficiency_ci95), small.anchored(Anchor::Middle)),
        ];
        for (name, value, font) in lines {
            let middle = y + font.leading() / 2.0;
            page.label(&value, [grid.left(column) + grid.width / 2.0, middle], grid.width, font);
            if column == 0 {
                page.label(name, [grid.left(self.row.trials.len()), middle], grid.width, small);
            }
            y += font.leading();
        }
        y
    }
}
