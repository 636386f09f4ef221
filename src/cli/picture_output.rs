//! What `render` and `merge` do with a finished picture: its files and its summary.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::guard::Guard;
use super::kept::Kept;
use super::{Common, output, session};
use crate::io::{WriteError, resolve};
use crate::render::Picture;
use crate::report::{percent, significant};

/// Output files, sorted by format.
pub(super) struct Outputs {
    pub exr: Vec<PathBuf>,
    pub png: Vec<PathBuf>,
}

impl Outputs {
    pub fn new(paths: &[PathBuf], guard: &mut Guard) -> Result<Self, Box<dyn std::error::Error>> {
        let mut outputs = Self { exr: Vec::new(), png: Vec::new() };
        for path in paths {
            match path.extension().map(|extension| extension.to_ascii_lowercase()) {
                Some(extension) if extension == "exr" => outputs.exr.push(path.clone()),
                Some(extension) if extension == "png" => outputs.png.push(path.clone()),
                _ => {
                    return Err(
                        format!("{}: unknown image format; end the name in .exr or .png", path.display()).into()
                    );
                }
            }
        }
        guard.write(paths)?;
        Ok(outputs)
    }

    /// Keeps the long renders that these would replace, apart from those whose samples are `taken` up.
    pub fn keep_earlier(&self, taken: &[PathBuf]) -> Result<Vec<Kept>, WriteError> {
        let taken: HashSet<_> = taken.iter().map(|path| resolve(path)).collect();
        let replaced = self.exr.iter().filter(|path| !taken.contains(&resolve(path)));
        replaced.filter_map(|path| Kept::aside(path).transpose()).collect()
    }

    /// Tries every file, so that one failure loses no more than itself.
    pub fn write(
        &self,
        picture: &Picture,
        exposure: f32,
        save: impl Fn(&Path) -> Result<(), WriteError>,
    ) -> Result<(), WriteError> {
        let exr = self.exr.iter().map(|path| save(path));
        exr.chain(self.png.iter().map(|path| picture.write_png(path, exposure)))
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.exr.iter().chain(&self.png).map(|path| path.display().to_string()).collect()
    }
}

/// Any finite number of stops.
pub(super) fn parse_exposure(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|stops: &f32| stops.is_finite()).ok_or("give a number of stops, such as 1.5 or -2")
}

/// Prints the picture's figures after the command's own, which are given as JSON and as lines.
pub(super) fn summarize(
    picture: Picture,
    exposure: f32,
    outputs: &Outputs,
    mut own: Value,
    lines: &[(&str, String)],
    common: Common,
) -> std::io::Result<()> {
    let (doubtful, dark) =
        (picture.average(|pixel| pixel.is_doubtful().into()), picture.average(|pixel| (pixel.ess == 0.0).into()));
    let object = || {
        let figures = json!({
            "width": picture.width,
            "height": picture.height,
            "spp": picture.spp(),
            "rel_mse": picture.rel_mse(),
            "error": picture.rel_mse().sqrt(),
            "ess_fraction": picture.ess_fraction(),
            "untrusted_fraction": doubtful,
            "unlit_fraction": dark,
            "outputs": outputs.names(),
        });
        own.as_object_mut().zip(figures.as_object()).into_iter().for_each(|(own, figures)| own.extend(figures.clone()));
        own
    };
    let mut trust = match doubtful {
        0.0 => "every lit pixel has enough effective samples for its 95% interval".to_owned(),
        _ => format!(
            "{} of pixels rest on a few rare paths (ESS < 30): do not trust their intervals; render longer",
            percent(doubtful)
        ),
    };
    if dark > 0.0 {
        trust += &format!("\n{:11}{} found no light, so their error is unknown", "", percent(dark));
    }
    let shared = [
        ("image", format!("{}x{}, {} spp", picture.width, picture.height, picture.spp().round())),
        ("error", format!("{} (root of the mean of variance / (truth² + 0.01))", percent(picture.rel_mse().sqrt()))),
        ("ESS / n", significant(picture.ess_fraction(), 3)),
        ("intervals", trust),
        ("wrote", outputs.names().join(", ")),
    ];
    let mut lines = lines.iter().chain(&shared).filter(|(_, text)| !text.is_empty());
    let text = || lines.try_for_each(|(label, text)| output::print(format_args!("{label:11}{text}")));
    output::results(common, object, text)?;
    if let Some(session) = session::current() {
        session.answer().picture = Some((picture, exposure));
    }
    Ok(())
}
