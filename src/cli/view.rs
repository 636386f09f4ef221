//! `reweight view`: the live window.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::scene_args::SceneArgs;
use super::{Common, Outcome, output, signals};
use crate::render::{Sampler, Strategy, StrategyError};
use crate::viewer::{Notice, View};

/// Watch two strategies converge side by side in a window; H lists its keys
#[derive(Args)]
#[command(after_help = "Examples:\n  reweight view\n  reweight view my-scene.toml --strategies lobe,mis")]
pub(super) struct ViewArgs {
    #[command(flatten)]
    scene: SceneArgs,
    /// The strategies on the left and on the right
    #[arg(long, default_value = "uniform,lobe", value_name = "A,B", value_parser = parse_pair)]
    strategies: [Strategy; 2],
    /// Where the random numbers come from: lattice, sobol or random
    #[arg(long, default_value = Sampler::default().name())]
    sampler: Sampler,
    /// Stop each side at so many samples a pixel; N adds one more [default: never]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    spp: Option<u64>,
    /// Report on stderr how long the first picture, and the first after each change, took
    #[arg(long)]
    timings: bool,
}

fn parse_pair(text: &str) -> Result<[Strategy; 2], StrategyError> {
    let strategies: Vec<Strategy> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
    strategies.try_into().map_err(|_| StrategyError::Usage("name two strategies, such as uniform,lobe".into()))
}

impl ViewArgs {
    pub(super) fn run(self, common: Common) -> Outcome {
        let (description, scene) = (self.scene.load()?, self.scene);
        let stop = signals::stop_flag()?;
        let reload = Box::new(move || Ok(scene.load().map_err(|error| error.to_string())?));
        let view = View {
            description,
            reload,
            strategies: self.strategies,
            sampler: self.sampler,
            seed: common.seed,
            cap: self.spp,
            folder: PathBuf::new(),
        };
        let mut saved = Vec::new();
        view.run(&stop, &mut |notice| match notice {
            Notice::Saved { files, camera, pixel } => {
                let files = files.map(|file| file.display().to_string());
                let inspected = pixel.map(|[x, y]| format!(", inspecting pixel {x},{y}"));
                output::note(format_args!("wrote {}{}", files.join(", "), inspected.unwrap_or_default()));
                if !common.json {
                    // The window is of use even if no one reads its output.
                    let _ = output::print(format_args!("{camera}\n"));
                }
                saved.push(json!({ "files": files, "camera": camera, "pixel": pixel }));
            }
            Notice::Problem(problem) => output::note(format_args!("warning: {problem}")),
            Notice::Shown(after) if self.timings => {
                output::note(format_args!("shown after {:.1} ms", after.as_secs_f64() * 1e3))
            }
            Notice::Shown(_) => {}
        })?;
        if common.json {
            output::json(&json!({ "saved": saved }))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
