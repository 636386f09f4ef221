//! `reweight estimate hemisphere`.

use std::path::PathBuf;

use clap::Args;

use super::{Experiment, Failure, Inputs, Runner, count};
use crate::bsdf::{Directions, Material};
use crate::cli::scene_args::setting;
use crate::estimators::{Contest, PixelIntegral};
use crate::scene::{self, Overrides};

/// One pixel under a white sky, with any material and any of the renderer's ways to draw directions
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:\n  reweight estimate hemisphere --roughness 0.1\n  \
    reweight estimate hemisphere --roughness 0.3 --directions ndf,vndf,bounded --plot ggx.svg"
)]
pub(super) struct HemisphereArgs {
    /// The roughness, from 0.001 to 1, of a white GGX metal or of --material [default: a white matte surface]
    #[arg(long, value_name = "ALPHA")]
    roughness: Option<f64>,
    /// A scene whose material to take: a file, or a name from `reweight scenes`
    #[arg(long, value_name = "SCENE")]
    scene: Option<PathBuf>,
    /// The name of that material [default: the scene's only one]
    #[arg(long, value_name = "NAME", requires = "scene")]
    material: Option<String>,
    /// Change a value of the scene, such as floor.color=0.3
    #[arg(long, value_name = "KEY=VALUE", requires = "scene", value_parser = setting)]
    set: Vec<(String, String)>,
    /// The methods: uniform, cosine, lobe, ndf, vndf, caps, bounded, table, fitted, or a sampler's file
    #[arg(long, value_delimiter = ',', default_value = "uniform,cosine,lobe", value_name = "A,B")]
    directions: Vec<PathBuf>,
    /// The viewer's angle from the normal
    #[arg(long, value_name = "DEGREES", default_value_t = PixelIntegral::default().view_angle)]
    view_angle: f64,
    /// Samples for each method
    #[arg(short = 'n', long = "samples", value_parser = count, default_value_t = PixelIntegral::default().n)]
    n: u64,
    #[arg(from_global)]
    plot: Option<PathBuf>,
    #[arg(from_global)]
    repeat: Option<u64>,
    #[arg(from_global)]
    sweep: Vec<super::Sweep>,
}

impl Experiment for HemisphereArgs {
    fn prepare(&self, _: &Inputs) -> Result<Runner, Failure> {
        let experiment = PixelIntegral { roughness: self.roughness, view_angle: self.view_angle, n: self.n };
        let method = |name: &PathBuf| {
            let name = name.to_string_lossy();
            let directions: Directions =
                name.trim().parse().map_err(|error| format!("--directions {name}: {error}"))?;
            Ok::<_, Failure>((&*name.trim().to_owned().leak(), directions))
        };
        let contest = Contest {
            material: self.material()?,
            methods: self.directions.iter().map(method).collect::<Result<_, _>>()?,
            charts: self.plot.is_some() && self.repeat.is_none_or(|runs| runs == 1) && self.sweep.is_empty(),
        };
        Ok(Box::new(move |seed| Ok(experiment.run_with(&contest, seed)?)))
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.directions.iter().chain(&self.scene).filter(|path| path.is_file()).cloned().collect()
    }
}

impl HemisphereArgs {
    fn material(&self) -> Result<Option<(String, Material)>, Failure> {
        let Some(path) = &self.scene else { return Ok(None) };
        let materials = scene::load(path, &Overrides { set: self.set.clone(), ..Overrides::default() })?.materials;
        let is_meant = |name: &str| self.material.as_ref().map_or(materials.len() == 1, |meant| meant == name);
        match materials.iter().find(|named| is_meant(&named.name)) {
            Some(named) => Ok(Some((named.name.clone(), named.material.clone()))),
            None => {
                let names: Vec<&str> = materials.iter().take(40).map(|named| named.name.as_str()).collect();
                Err(format!("--material must name one of the scene's: {}", names.join(", ")).into())
            }
        }
    }
}
