//! `reweight inspect`: why one pixel is noisy.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::guard::Guard;
use super::scene_args::SceneArgs;
use super::{Common, Outcome, output};
use crate::compare::{InspectedStrategy, Inspection, Zoom};
use crate::render::{Budget, Renderer, Sampler, Settings, Strategy, render};
use crate::report::plot::Drawing;
use crate::report::significant;
use crate::scene::Scene;

/// Guiding learns as much as it would for a render of so many samples.
const TRAINING_SAMPLES: u64 = 256;
const MOST_STRATEGIES: usize = 8;

/// Show why a pixel is noisy: its integrand against each strategy's pdf, and the f/pdf of its paths
#[derive(Args)]
#[command(after_help = "Example:\n  reweight inspect glossy-floor --pixel 60,215 -o pixel.png")]
pub(super) struct InspectArgs {
    #[command(flatten)]
    scene: SceneArgs,
    /// The pixel's column and row, from 0,0 at the top left [default: the middle]
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel)]
    pixel: Option<[u32; 2]>,
    /// The strategies, a column each
    #[arg(long, value_delimiter = ',', default_value = "uniform,lobe", value_name = "A,B")]
    strategies: Vec<Strategy>,
    /// The paths to trace under each
    #[arg(long, default_value_t = 1024, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=1 << 20))]
    spp: u32,
    /// Where the random numbers come from: lattice, sobol or random
    #[arg(long, default_value = Sampler::default().name())]
    sampler: Sampler,
    /// Magnify the discs of directions, from 1 to 1024 times
    #[arg(long, value_name = "FACTOR", value_parser = clap::value_parser!(u16).range(1..=1024))]
    zoom: Option<u16>,
    /// The point of the unit disc to magnify, right and up from the normal [default: the mirror direction]
    #[arg(long, value_name = "X,Y", requires = "zoom", allow_hyphen_values = true, value_parser = parse_point)]
    toward: Option<[f32; 2]>,
    /// The figure, .png or .svg
    #[arg(short, long, default_value = "inspect.png", value_name = "FILE")]
    output: PathBuf,
}

fn parse_pixel(text: &str) -> Result<[u32; 2], &'static str> {
    pair(text).ok_or("expected a column and a row, such as 200,260")
}

fn parse_point(text: &str) -> Result<[f32; 2], &'static str> {
    pair(text)
        .filter(|[x, y]: &[f32; 2]| x.hypot(*y) <= 1.0)
        .ok_or("expected a point of the unit disc, such as 0.6,-0.2")
}

fn pair<T: std::str::FromStr>(text: &str) -> Option<[T; 2]> {
    text.split_once(',').and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]))
}

impl InspectArgs {
    pub(super) fn run(self, common: Common) -> Outcome {
        if self.strategies.len() > MOST_STRATEGIES {
            return Err(format!("a figure holds at most {MOST_STRATEGIES} strategies; make several").into());
        }
        Drawing::check_path(&self.output)?;
        let scene = Scene::new(&self.scene.load()?)?;
        let mut guard = Guard::default();
        guard.read(&scene.description().files)?;
        guard.read(self.strategies.iter().filter_map(Strategy::file))?;
        guard.write([&self.output])?;
        let [width, height] = scene.size();
        let pixel @ [x, y] = self.pixel.unwrap_or([width / 2, height / 2]);
        let settings = |strategy: &Strategy| Settings {
            strategy: strategy.clone(),
            sampler: self.sampler,
            seed: common.seed,
            ..Settings::default()
        };
        let trained = |strategy| {
            let mut renderer = Renderer::new(&scene, settings(strategy), Budget::Samples(TRAINING_SAMPLES));
            while renderer.progress().training && renderer.step() {}
            renderer
        };
        let renderers: Vec<Renderer> = self.strategies.iter().map(trained).collect();
        let renders: Vec<_> = self.strategies.iter().map(Strategy::name).zip(&renderers).collect();
        let zoom = self
            .zoom
            .filter(|factor| *factor > 1)
            .map_or(Zoom::NONE, |factor| Zoom { factor: factor.into(), centre: self.toward });
        let inspection = Inspection::zoomed(&scene, &renders, pixel, self.spp as usize, zoom).ok_or_else(|| {
            format!("the pixel {x},{y} is outside the image; choose from 0,0 to {},{}", width - 1, height - 1)
        })?;

        let shrink = (width as f32 / 380.0).max(height as f32 / 190.0).max(1.0);
        let small = scene.with_size(scene.size().map(|side| (side as f32 / shrink).round() as u32));
        let (picture, description) =
            (render(&small, &settings(&Strategy::Mis), Budget::Samples(32)), scene.description());
        inspection.draw(&description.name, scene.size(), &picture, description.exposure).save(&self.output)?;
        output::note(format_args!("wrote {}", self.output.display()));
        if common.json {
            output::json(&inspection)?;
        } else {
            output::print(format_args!(
                "{}: luminance {} by a long run\n",
                inspection.subject(),
                significant(inspection.reference, 3)
            ))?;
            output::table(
                &["strategy", "estimate", "95% interval", "ESS", "paths", "verdict"],
                inspection.sides.iter().map(cells),
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn cells(side: &InspectedStrategy) -> Vec<String> {
    let [estimate, low, high, ess] =
        [side.estimate, side.ci95[0], side.ci95[1], side.ess].map(|value| significant(value, 3));
    let interval = if side.ci95[0].is_nan() { "unknown".into() } else { format!("{low} to {high}") };
    vec![side.strategy.clone(), estimate, interval, ess, side.paths.len().to_string(), side.verdict.name().into()]
}
