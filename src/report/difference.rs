//! Two images, and where they differ.

use super::grid::Grid;
use super::plot::{Color, ColorScale, Drawing, Font, Palette, Rect};
use super::sheet::bias_color;
use super::{layers, significant};
use crate::compare::Difference;
use crate::render::Picture;

/// The image and its reference, each with its name, over maps of the signed error and of FLIP.
pub fn draw_difference(difference: &Difference, pictures: [(&str, &Picture); 2], exposure: f32) -> Drawing {
    let [(_, image), (_, reference)] = pictures;
    let (grid, size) = (Grid::new(image), [image.width, image.height]);
    let grey = |rgb: [f32; 3]| (rgb[0] + rgb[1] + rgb[2]) / 3.0;
    let pairs = image.pixels.iter().zip(&reference.pixels).map(|(a, b)| (grey(a.mean), grey(b.mean)));
    let errors: Vec<f32> = pairs.map(|(x, truth)| 100.0 * (x - truth) / truth.hypot(0.1)).collect();
    let mut sizes: Vec<f32> = errors.iter().map(|error| error.abs()).filter(|size| size.is_finite()).collect();
    sizes.sort_unstable_by(f32::total_cmp);
    let reach = sizes.get(sizes.len() * 98 / 100).map_or(1.0, |&size| (1.5 * f64::from(size)).clamp(1.0, 100.0));
    let signed = ColorScale::linear("% brighter", Palette::Diverging, [-reach, reach]);

    let (em, mut page) = (grid.em, Drawing::new([0, 0]));
    let step = grid.width + 6.0 * em;
    let color = if difference.passed() { bias_color(&difference.bias) } else { Color::BAD };
    let verdict =
        if difference.non_finite == [0, 0] { difference.bias.to_string() } else { "NaN or infinite pixels".into() };
    let top =
        1.4 * em + page.paragraph(&verdict, [1.5 * em, em], 2.0 * step, Font::new(1.6 * em).bold().colored(color));
    let maps = [
        ("relative error", format!("relative MSE {}", significant(difference.rel_mse, 3)), signed, &errors),
        (
            "visible error",
            format!("mean FLIP {}", significant(difference.flip, 3)),
            layers::flip_scale(),
            &difference.flip_map,
        ),
    ];
    let mut bottom = top;
    for (column, (name, figure, scale, values)) in maps.into_iter().enumerate() {
        let (x, (file, picture)) = ((1.5 * em + column as f32 * step).round(), pictures[column]);
        let y = top + grid.column_heading(&mut page, [x, top], ["image", "reference"][column], file, Color::INK);
        page.image(layers::image(picture, exposure), Rect { x, ..grid.picture_at(0, y) });
        let y = y + grid.picture[1] + 0.6 * em;
        let y = (y + grid.column_heading(&mut page, [x, y], name, &figure, Color::INK)).round();
        page.image(scale.paint(size, values), Rect { x, ..grid.picture_at(0, y) });
        scale.draw_bar(&mut page, Rect::new(x + grid.picture[0] + grid.gap(), y, 0.8 * em, grid.row()), 0.9 * em);
        if let Some(region) = difference.bias.found.as_ref().and_then(|evidence| evidence.region) {
            let zoomed = |pixels: usize| pixels as f32 * grid.picture[0] / image.width as f32;
            let place =
                Rect::new(x + zoomed(region.x), y + zoomed(region.y), zoomed(region.width), zoomed(region.height));
            page.frame(place, 2.0, Color::series(2));
        }
        bottom = y + grid.row();
    }
    page.size = [(2.0 * step + 1.5 * em) as u32, (bottom + 1.5 * em) as u32];
    page
}
