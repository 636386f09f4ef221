//! Saving what the window shows, never over an older file.

use std::error::Error;
use std::path::{Path, PathBuf};

use image::RgbImage;

use super::messages::Frame;
use crate::report::plot::{Drawing, Rect};

/// Writes `SCENE-N.png` of the window and an EXR of each side into `folder`, with the first N that is free.
pub(super) fn save(
    folder: &Path,
    scene: &str,
    window: RgbImage,
    frame: &Frame,
) -> Result<[PathBuf; 3], Box<dyn Error>> {
    let plain = |name: &str| name.replace(|letter: char| !letter.is_alphanumeric(), "-");
    let [left, right] = frame.sides.each_ref().map(|side| plain(&side.strategy));
    let endings = [".png".into(), format!("-left-{left}.exr"), format!("-right-{right}.exr")];
    let mut names = (1_u64..)
        .map(|number| endings.each_ref().map(|ending| folder.join(format!("{}-{number}{ending}", plain(scene)))));
    let paths =
        names.find(|paths| paths.iter().all(|path| path.symlink_metadata().is_err())).ok_or("no file name is free")?;

    let mut page = Drawing::new(window.dimensions().into());
    let whole = Rect::new(0.0, 0.0, window.width() as f32, window.height() as f32);
    page.image(window, whole);
    page.save(&paths[0])?;
    for (side, path) in frame.sides.iter().zip(&paths[1..]) {
        side.picture.write_exr(path)?;
    }
    Ok(paths)
}
