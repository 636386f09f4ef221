//! `reweight scenes`.

use std::process::ExitCode;

use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::{Common, Outcome, output};
use crate::scene::BUILT_IN;

/// List the built-in scenes, or print one as a file to edit
#[derive(Args)]
#[command(after_help = "Example:\n  reweight scenes glossy-floor > mine.toml")]
pub(super) struct ScenesArgs {
    /// The scene to print
    #[arg(value_parser = PossibleValuesParser::new(BUILT_IN.iter().map(|scene| scene.name)))]
    name: Option<String>,
}

pub(super) fn run(args: &ScenesArgs, common: Common) -> Outcome {
    let chosen = BUILT_IN.iter().find(|scene| Some(scene.name) == args.name.as_deref());
    match (chosen, common.json) {
        (Some(scene), true) => output::json(&json!({ "name": scene.name, "toml": scene.toml }))?,
        (Some(scene), false) => output::print(scene.toml.trim_end())?,
        (None, true) => {
            let scenes = BUILT_IN.iter().map(|scene| json!({ "name": scene.name, "description": scene.description() }));
            output::json(&json!({ "scenes": scenes.collect::<Vec<_>>() }))?;
        }
        (None, false) => {
            BUILT_IN
                .iter()
                .try_for_each(|scene| output::print(format_args!("{:14}{}", scene.name, scene.description())))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
