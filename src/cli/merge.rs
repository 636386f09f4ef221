//! `reweight merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::guard::Guard;
use super::kept::Kept;
use super::picture_output::{Outputs, parse_exposure, summarize};
use super::{Common, Outcome, output};
use crate::render::{Contents, Unfinished, merge};

/// Pool shards, or independent renders of one scene
#[derive(Args)]
#[command(after_help = "Example:\n  reweight merge shard-*.exr -o whole.exr -o whole.png")]
pub(super) struct MergeArgs {
    /// EXR files that `render` or `merge` wrote
    #[arg(required = true, value_name = "EXR")]
    inputs: Vec<PathBuf>,
    /// A .exr or .png to write; may be repeated
    #[arg(short, long, required = true, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Brighten a PNG by this many stops [default: the scene's]
    #[arg(long, value_name = "STOPS", allow_negative_numbers = true, value_parser = parse_exposure)]
    exposure: Option<f32>,
    /// What an EXR holds
    #[arg(long, value_name = "WHICH", default_value = "compact")]
    channels: Contents,
}

pub(super) fn run(args: &MergeArgs, common: Common) -> Outcome {
    // An input may be the output: the pool holds all of its samples.
    let outputs = Outputs::new(&args.output, &mut Guard::default())?;
    let merged = merge(&args.inputs)?;
    let kept = outputs.keep_earlier(&args.inputs)?;
    let exposure = args.exposure.unwrap_or(merged.exposure());
    outputs.write(&merged.picture, exposure, |path| merged.save_with(path, args.channels))?;
    kept.into_iter().filter(|_| args.channels != Contents::Rgb).for_each(Kept::release);
    for Unfinished { file, shard, spp, due } in &merged.unfinished {
        let due = due.map(|due| format!(" of {due:.0}")).unwrap_or_default();
        output::note(format_args!(
            "warning: {} is unfinished: shard {shard} stopped at {spp:.0}{due} spp; finish it with --resume and merge again",
            file.display()
        ));
    }
    let missing: Vec<String> = merged.missing.iter().map(ToString::to_string).collect();
    if !missing.is_empty() {
        let more = if missing.len() > 20 { format!(" and {} more", missing.len() - 20) } else { String::new() };
        let listed = missing[..missing.len().min(20)].join(", ");
        output::note(format_args!(
            "warning: missing shards: {listed}{more}; the image is unbiased but noisier; render them and merge again"
        ));
    }
    let own =
        serde_json::json!({ "inputs": args.inputs.len(), "missing_shards": missing, "unfinished": merged.unfinished });
    summarize(merged.picture, exposure, &outputs, own, &[("merged", format!("{} files", args.inputs.len()))], common)?;
    Ok(ExitCode::SUCCESS)
}
