//! `reweight estimate hemisphere`.

use clap::Args;

use super::{Experiment, Failure, Runner, count};
use crate::estimators::PixelIntegral;

/// One pixel under a white sky, with the renderer's uniform, cosine and lobe directions
#[derive(Args)]
#[command(allow_negative_numbers = true, after_help = "Example:\n  reweight estimate hemisphere --roughness 0.1")]
pub(super) struct HemisphereArgs {
    /// Make the surface a metal with this GGX roughness, from 0.001 to 1 [default: matte]
    #[arg(long, value_name = "ALPHA")]
    roughness: Option<f64>,
    /// The viewer's angle from the normal
    #[arg(long, value_name = "DEGREES", default_value_t = PixelIntegral::default().view_angle)]
    view_angle: f64,
    /// Samples for each method
    #[arg(short = 'n', long = "samples", value_parser = count, default_value_t = PixelIntegral::default().n)]
    n: u64,
}

impl Experiment for HemisphereArgs {
    fn prepare(&self) -> Result<Runner, Failure> {
        let experiment = PixelIntegral { roughness: self.roughness, view_angle: self.view_angle, n: self.n };
        Ok(Box::new(move |seed| Ok(experiment.run(seed)?)))
    }
}
