//! Every picture of a sheet as a file of its own, for figures that are put together elsewhere.

use std::path::{Path, PathBuf};

use super::Sheet;
use super::block::crop;
use crate::compare::Origin;
use crate::io::{WriteError, write_channels};
use crate::render::Picture;
use crate::report::layers;
use crate::report::plot::save_png;

const EXRS: [&str; 2] = [".exr", "-rgb.exr"];

/// The start of the files' names for each column, then for the reference. Labels are the user's, and may be anything.
fn stems(columns: &[String], row: usize, rows: usize) -> Vec<String> {
    let mut stems = vec![String::from("reference")];
    for column in columns {
        let plain: String = column.chars().take(50).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        let mut names = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}.{number}")));
        let free = names.find(|name| !stems.iter().any(|taken| taken.to_lowercase() == name.to_lowercase()));
        stems.extend(free);
    }
    stems.rotate_left(1);
    stems.into_iter().map(|stem| if rows > 1 { format!("{}-{stem}", row + 1) } else { stem }).collect()
}

/// The endings of the PNGs of a panel with so many insets.
fn pngs(insets: usize) -> impl Iterator<Item = String> {
    let crops = (1..=insets).map(|number| format!("-crop{number}.png"));
    [".png", "-variance.png", "-ess.png", "-flip.png", "-error.png"].map(String::from).into_iter().chain(crops)
}

impl Sheet<'_> {
    /// The files that [`Sheet::write_panels`] may write for so many comparisons of these columns.
    pub fn panel_files(folder: &Path, columns: &[String], rows: usize, with_reference: bool) -> Vec<PathBuf> {
        let stems = (0..rows)
            .flat_map(|row| stems(columns, row, rows).into_iter().take(columns.len() + usize::from(with_reference)));
        let endings = || EXRS.map(String::from).into_iter().chain(pngs(16));
        stems.flat_map(|stem| endings().map(move |ending| folder.join(format!("{stem}{ending}")))).collect()
    }

    /// Writes each panel into `folder`: as an EXR with its statistics, as a plain RGB one, and as PNGs of the image,
    /// its maps and its crops. A reference that was given is not written.
    pub fn write_panels(&self, folder: &Path) -> Result<(), WriteError> {
        std::fs::create_dir_all(folder).map_err(|cause| WriteError { path: folder.into(), cause })?;
        let pictures: Vec<&Picture> =
            self.rows.iter().flat_map(|row| &row.trials).map(|trial| &trial.picture).collect();
        let variance = layers::variance_scale(&pictures);
        for (index, row) in self.rows.iter().enumerate() {
            let names: Vec<String> = row.trials.iter().map(|trial| trial.strategy.clone()).collect();
            let reference = (row.origin != Origin::Given).then_some((&row.reference, None));
            let panels = row.trials.iter().map(|trial| (&trial.picture, Some(&trial.flip_map))).chain(reference);
            for (stem, (picture, flip_map)) in stems(&names, index, self.rows.len()).into_iter().zip(panels) {
                let (path, size) =
                    (|ending: &str| folder.join(format!("{stem}{ending}")), [picture.width, picture.height]);
                picture.write_exr(path(EXRS[0]))?;
                write_channels(&path(EXRS[1]), size, &["R", "G", "B"].map(String::from), None, |pixel, values| {
                    values.copy_from_slice(&picture.pixels[pixel].mean);
                })?;
                let image = layers::image(picture, row.exposure);
                let crops: Vec<_> = row.insets.iter().map(|inset| Some(crop(&image, inset.crop))).collect();
                let maps = [
                    Some(image),
                    Some(layers::variance(picture, &variance)),
                    Some(layers::ess(picture)),
                    flip_map.map(|map| layers::flip_scale().paint(size, map)),
                    flip_map.map(|_| layers::squared_error(picture, &row.reference)),
                ];
                for (ending, image) in pngs(crops.len()).zip(maps.into_iter().chain(crops)) {
                    image.iter().try_for_each(|image| save_png(image, &path(&ending)))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_label_gives_a_name_of_its_own_within_the_folder() {
        let labels = ["mis", "MIS", "../up", "reference", "mis-rgb"].map(String::from);
        assert_eq!(stems(&labels, 0, 1), ["mis", "MIS.2", "___up", "reference.2", "mis_rgb", "reference"]);
    }
}
