//! The side-by-side sheet: a column for each strategy, and beside them the reference and the convergence.

use image::RgbImage;
use image::imageops::crop_imm;

use super::comparison::{bias_color, convergence_chart, describe_budget, efficiency_interval, times};
use super::grid::Grid;
use super::layers;
use super::plot::{Anchor, Color, ColorScale, Drawing, Font, Rect};
use super::significant;
use crate::compare::{Comparison, Crop, Trial};
use crate::render::Picture;

const CROP_COLORS: [Color; 4] =
    [Color::hex(0xff9f1c), Color::hex(0x19c3e6), Color::hex(0x7bd63a), Color::hex(0xe966d8)];

/// One [`Comparison`], or a row for each step of a sweep, as a figure.
///
/// ```no_run
/// # fn draw(comparison: &reweight::compare::Comparison) -> Result<(), Box<dyn std::error::Error>> {
/// reweight::report::Sheet::new(comparison).draw().save("compare.png".as_ref())?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Sheet<'a> {
    pub(super) rows: Vec<(&'a str, &'a Comparison)>,
}

impl<'a> Sheet<'a> {
    /// The sheet of one comparison.
    pub fn new(comparison: &'a Comparison) -> Self {
        Self { rows: vec![("", comparison)] }
    }

    /// A labelled row for each of several comparisons of the same strategies, on shared scales.
    pub fn sweep(rows: impl IntoIterator<Item = (&'a str, &'a Comparison)>) -> Self {
        Self { rows: rows.into_iter().collect() }
    }

    /// Lays it out.
    pub fn draw(&self) -> Drawing {
        let pictures: Vec<&Picture> =
            self.rows.iter().flat_map(|(_, row)| &row.trials).map(|trial| &trial.picture).collect();
        let (Some(&(_, first)), Some(picture)) = (self.rows.first(), pictures.first()) else {
            return Drawing::new([1, 1]);
        };
        let (grid, variance) = (Grid::new(picture), layers::variance_scale(&pictures));
        let (em, side) = (grid.em, grid.left(first.trials.len()) + 5.8 * grid.em);
        let (width, left) = (side + grid.width + 1.5 * em, grid.left(0));
        let mut page = Drawing::new([0, 0]);

        let title = format!("{}: {}", first.scene, describe_budget(first.budget));
        let mut y = em + page.paragraph(&title, [left, em], width - left, Font::new(1.7 * em).bold()) + 0.4 * em;
        if let Some((reference, _)) = &first.reference {
            let spp = Some(reference.spp()).filter(|spp| *spp > 0.0).map(|spp| format!("{spp:.0} samples a pixel"));
            grid.column_heading(&mut page, [side, y], "reference", &spp.unwrap_or_default(), Color::INK);
        }
        let heading = |(column, trial): (usize, &Trial)| {
            let name = &trial.strategy;
            grid.column_heading(&mut page, [grid.left(column), y], name, meaning(name), Color::series(column))
        };
        y += first.trials.iter().enumerate().map(heading).fold(0.0, f32::max);
        for &(label, comparison) in &self.rows {
            let row = Row { grid, side, comparison, variance: &variance };
            y = row.draw(&mut page, label, y) + 0.8 * em;
        }
        let notes = format!(
            "Relative MSE: {}{}. Efficiency: 1 / (relative MSE × seconds) as a multiple of {}'s, with its 95% interval. \
             Variance: grey where no path found light. \
             ESS / n: the share of a pixel's paths that count; hatched where too few do to trust the error bar.",
            first.formula(),
            if first.reference.is_none() { ", which is too low where pixels have missed their light" } else { "" },
            first.trials.first().map_or("", |trial| &trial.strategy),
        );
        y += page.paragraph(&notes, [left, y], width - left - em, Font::new(0.85 * em).colored(Color::GREY));
        page.size = [width as u32, (y + em) as u32];
        page
    }
}

/// What a built-in strategy does, in a few words.
pub(crate) fn meaning(strategy: &str) -> &'static str {
    match strategy {
        "uniform" => "every direction alike",
        "cosine" => "directions near the normal",
        "lobe" => "directions the material reflects",
        "light" => "directions toward the lights",
        "mis" => "lobe and lights, combined",
        "guided" => "mis, and a learned distribution",
        "auto" => "the least error a second",
        _ => "",
    }
}

struct Row<'a> {
    grid: Grid,
    /// Where the column of the reference and the charts starts.
    side: f32,
    comparison: &'a Comparison,
    variance: &'a ColorScale,
}

impl Row<'_> {
    /// Draws from `top` down and returns where it ends. A step of a sweep has a label, and smaller maps.
    fn draw(&self, page: &mut Drawing, label: &str, top: f32) -> f32 {
        let (grid, trials) = (self.grid, &self.comparison.trials);
        let renders = trials.iter().enumerate().map(|(column, trial)| (grid.left(column), &trial.picture));
        let reference = self.comparison.reference.as_ref().map(|(picture, _)| (self.side, picture));
        let mut y = renders.chain(reference).map(|(x, picture)| self.render(page, picture, x, top)).fold(top, f32::max);
        let charts_top = if reference.is_some() { y + 0.5 * grid.em } else { top };

        let variances = trials.iter().map(|trial| layers::variance(&trial.picture, self.variance));
        let mut maps = vec![
            ("variance", self.variance.clone(), variances.collect::<Vec<_>>()),
            (
                "effective samples",
                layers::ess_scale(),
                trials.iter().map(|trial| layers::ess(&trial.picture)).collect(),
            ),
        ];
        if label.is_empty() {
            grid.row_label(page, "render", top, y - top);
            if let Some((_, Picture { width, height, .. })) = reference {
                let errors = trials.iter().map(|trial| layers::flip_scale().paint([*width, *height], &trial.flip_map));
                maps.push(("visible error", layers::flip_scale(), errors.collect()));
            }
            for (name, scale, images) in maps {
                grid.row_label(page, name, y, grid.row());
                grid.color_bar(page, &scale, trials.len(), y, grid.row());
                images
                    .into_iter()
                    .enumerate()
                    .for_each(|(column, image)| page.image(image, grid.picture_at(column, y)));
                y += grid.row() + grid.gap();
            }
        } else {
            y = self.small_maps(page, maps, top, y);
            grid.row_label(page, label, top, y - top);
        }
        let bottom = (0..trials.len()).map(|column| self.figures(page, column, y)).fold(y, f32::max);

        let count = (((bottom - charts_top) / (15.0 * grid.em)) as usize).clamp(1, 2);
        let height = ((bottom - charts_top) / count as f32).min(26.0 * grid.em);
        for index in (0..count).filter(|_| height > 10.0 * grid.em) {
            let area = Rect::new(self.side, charts_top + index as f32 * height, grid.width, height - 0.6 * grid.em);
            convergence_chart(self.comparison, index + 1 == count).draw(page, area, 0.9 * grid.em);
        }
        bottom
    }

    /// A render with its crops marked, and under it the insets, two to a line. Returns where they end.
    fn render(&self, page: &mut Drawing, picture: &Picture, x: f32, y: f32) -> f32 {
        let (grid, image) = (self.grid, layers::image(picture, self.comparison.exposure));
        let (zoom, border) = (grid.picture[0] / picture.width as f32, (grid.em / 9.0).round());
        page.image(image.clone(), Rect { x, ..grid.picture_at(0, y) });
        let mut top = y + grid.picture[1] + grid.gap();
        let mut colors = CROP_COLORS.into_iter().cycle();
        for line in self.comparison.crops.chunks(2) {
            let room = ((grid.width - grid.gap()) / 2.0).floor() - 2.0 * border;
            let mut tallest: f32 = 0.0;
            for (place, (&Crop { x: u, y: v, width, height }, color)) in line.iter().zip(&mut colors).enumerate() {
                let [u0, v0, wide, high] = [u, v, width, height].map(|pixels| pixels as f32 * zoom);
                page.frame(
                    Rect::new(x + u0, y + v0, wide, high).grown(-border.min(wide.min(high) / 2.0)),
                    border,
                    color,
                );
                let [wide, high] = [wide, high].map(|side| (side * room / wide.max(high)).round().max(1.0));
                let left = x + border + place as f32 * (grid.width - room - 2.0 * border);
                let inset = Rect::new(left, top + border, wide, high);
                page.image(crop_imm(&image, u as u32, v as u32, width as u32, height as u32).to_image(), inset);
                page.frame(inset, border, color);
                tallest = tallest.max(high);
            }
            top += tallest + 2.0 * border + grid.gap();
        }
        top
    }

    /// Two maps side by side under each render, with their colour bars one above the other. Returns where they end.
    fn small_maps(&self, page: &mut Drawing, maps: Vec<(&str, ColorScale, Vec<RgbImage>)>, top: f32, y: f32) -> f32 {
        let grid = self.grid;
        let half = (grid.width - grid.gap()) / 2.0;
        let [width, height] = grid.picture.map(|side| (side * half / grid.width).round().max(1.0));
        let bar = (y + height - top - grid.em) / 2.0;
        for (place, (_, scale, images)) in [0.0, 1.0].into_iter().zip(maps) {
            grid.color_bar(page, &scale, images.len(), (top + place * (bar + grid.em)).round(), bar.round());
            for (column, image) in images.into_iter().enumerate() {
                let x = (grid.left(column) + place * (half + grid.gap())).round();
                page.image(image, Rect::new(x, y, width, height));
                page.tag(&scale.label, [x, y], Font::new(0.7 * grid.em));
            }
        }
        y + height + grid.gap()
    }

    /// One strategy's numbers. Returns where they end.
    fn figures(&self, page: &mut Drawing, column: usize, top: f32) -> f32 {
        let (grid, trial) = (self.grid, &self.comparison.trials[column]);
        let (font, x) = (Font::new(grid.em), grid.left(column));
        let interval = if column == 0 { String::new() } else { format!(" ({})", efficiency_interval(trial)) };
        let mut lines = vec![
            (format!("{:.0} spp", trial.spp), format!("{} s", significant(trial.seconds, 3)), font),
            ("relative MSE".into(), significant(trial.rel_mse, 3), font),
            ("ESS / n".into(), significant(trial.ess_fraction, 2), font),
        ];
        lines.extend(trial.flip.map(|flip| ("FLIP".into(), significant(flip, 3), font)));
        lines.push((
            format!("efficiency{interval}"),
            times(trial.efficiency),
            font.bold().colored(Color::series(column)),
        ));
        let mut y = top;
        for (name, value, value_font) in lines {
            let (middle, room) = (y + font.leading() / 2.0, grid.width - value_font.width(&value) - 1.5 * grid.em);
            page.label(&name, [x, middle], room, font.colored(Color::GREY));
            page.text(&value, [x + grid.width - grid.em, middle], value_font.anchored(Anchor::End));
            y += font.leading();
        }
        let verdict = trial.bias.as_ref().map(|bias| (bias.to_string(), bias_color(bias)));
        let doubt = trial.understated.as_ref().map(|understated| (understated.to_string(), Color::BAD));
        if let Some((words, color)) = verdict.or(doubt) {
            y += page.paragraph(&words, [x, y], grid.width, Font::new(0.95 * grid.em).colored(color));
        }
        y
    }
}
