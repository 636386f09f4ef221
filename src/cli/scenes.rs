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
    if let Some(scene) = chosen {
        let object = || json!({ "name": scene.name, "toml": scene.toml });
        output::results(common, object, || output::print(scene.toml.trim_end()))?;
    } else {
        let scenes = BUILT_IN.iter().map(|scene| json!({ "name": scene.name, "description": scene.description() }));
        let mut lines = BUILT_IN.iter().map(|scene| format!("{:14}{}", scene.name, scene.description()));
        output::results(
            common,
            || json!({ "scenes": scenes.collect::<Vec<_>>() }),
            || lines.try_for_each(output::print),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
