//! `reweight diff`: error metrics and a bias verdict for any two images.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::guard::Guard;
use super::{Common, Outcome, output, session};
use crate::compare::{Difference, Range, open_image};
use crate::render::seeds_of;
use crate::report::plot::Drawing;
use crate::report::{draw_difference, percent, significant};

/// Measure an image against a reference, and fail if it is biased
#[derive(Args)]
#[command(after_help = "Example:\n  reweight diff mine.exr reference.exr -o diff.png")]
pub(super) struct DiffArgs {
    /// The image: EXR, HDR, PFM, PNG or JPEG, from any renderer
    image: PathBuf,
    /// The reference, of the same size
    reference: PathBuf,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    /// Also draw both images and their error maps, as .png, .svg or .pdf
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Brighten the images in that figure by so many stops
    #[arg(long, default_value_t = 0.0, value_name = "STOPS", allow_negative_numbers = true, value_parser = super::picture_output::parse_exposure)]
    exposure: f32,
}

#[derive(Args)]
pub(super) struct ToleranceArgs {
    /// The bias that counts as none, as a percentage or a share
    #[arg(long, default_value = "0.5%", value_name = "SHARE", value_parser = parse_tolerance)]
    pub tolerance: f64,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let (number, unit) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 0.01));
    let share = number.trim().parse().map(|number: f64| number * unit);
    share.ok().filter(|share| (0.0..1.0).contains(share)).ok_or("expected a share below 100%, such as 0.5% or 0.005")
}

impl DiffArgs {
    pub(super) fn run(self, common: Common) -> Outcome {
        self.output.as_deref().map(Drawing::check_path).transpose()?;
        let mut guard = Guard::default();
        guard.read([&self.image, &self.reference])?;
        guard.write(&self.output)?;
        let ((mut image, image_range), (mut reference, reference_range)) =
            (open_image(&self.image)?, open_image(&self.reference)?);
        let range = if image_range == reference_range { image_range } else { Range::Low };
        if image_range != reference_range {
            output::note(
                "note: one image is 8-bit, so the other is clipped to 1 as well; clipping darkens noise, so prefer EXR",
            );
            let values = image.pixels.iter_mut().chain(&mut reference.pixels).flat_map(|pixel| &mut pixel.mean);
            values.filter(|value| value.is_finite()).for_each(|value| *value = value.clamp(0.0, 1.0));
        }
        let taken = seeds_of(&self.reference);
        if let Some(seed) = seeds_of(&self.image).into_iter().find(|seed| taken.contains(seed)) {
            output::note(format_args!(
                "warning: both were rendered with seed {seed}, so noise that they share does not show; to measure error, render one with another --seed"
            ));
        }
        let names = [&self.image, &self.reference].map(|path| path.display().to_string());
        let difference = Difference::new(&image, &reference, range, self.tolerance.tolerance)
            .map_err(|error| format!("cannot compare {} with {}: {error}", names[0], names[1]))?;
        let (passed, text, mut object) = (difference.passed(), describe(&difference, &names), json!(difference));
        object["passed"] = json!(passed);
        let draw = move |path: &Path| {
            draw_difference(&difference, [(&names[0], &image), (&names[1], &reference)], self.exposure).save(path)
        };
        self.output.as_deref().map(&draw).transpose()?;
        session::offer_figure(draw);
        let printed = output::results(common, || object, || output::print(text));
        // A failure is a failure, whether or not anyone reads about it.
        if !passed {
            return Ok(ExitCode::FAILURE);
        }
        printed?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(difference: &Difference, names: &[String; 2]) -> String {
    let Difference { bias, non_finite, .. } = difference;
    let expected = difference
        .expected_rel_mse
        .map(|expected| format!("; the variance channels predict {}", significant(expected, 3)));
    let noise = match difference.variance_channels {
        [true, true] => "the variance channels of both",
        [false, false] => "the scatter of the difference, since neither has variance channels",
        [true, false] => "the image's variance channels and the scatter of the difference",
        [false, true] => "the reference's variance channels and the scatter of the difference",
    };
    let verdict = match (non_finite.iter().zip(names).find(|(count, _)| **count > 0), &bias.found) {
        (Some((count, name)), _) => format!("FAIL: {name} holds NaN or infinity in {count} of its pixels"),
        (None, Some(evidence)) => {
            format!("FAIL: {evidence}, which is beyond the noise and the tolerance of {}", percent(bias.tolerance))
        }
        (None, None) if bias.is_undecided() => format!("PASS, {bias}; render longer"),
        (None, None) if bias.detectable < 1.0 => {
            format!("PASS: no bias seen; one of {} would have shown", percent(bias.detectable))
        }
        (None, None) => "PASS, but the images are too noisy or too small to show any bias".into(),
    };
    [
        format!("rel. MSE    {}{}", significant(difference.rel_mse, 3), expected.unwrap_or_default()),
        format!("MSE         {}", significant(difference.mse, 3)),
        format!(
            "FLIP        {} ({})",
            significant(difference.flip, 3),
            if difference.range == Range::High { "HDR" } else { "LDR" }
        ),
        format!("brightness  {:+.2}% ± {:.2}% (95% interval)", 100.0 * bias.estimate, 196.0 * bias.std_error),
        format!("noise from  {noise}"),
        format!("\n{verdict}"),
    ]
    .join("\n")
}
