//! `reweight render`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::Args;

use super::budget_args::{BudgetArgs, parse_time};
use super::guard::Guard;
use super::picture_output::{Outputs, parse_exposure, summarize};
use super::progress::Bar;
use super::scene_args::SceneArgs;
use super::{Common, Outcome, output};
use crate::render::{Adaptation, Budget, Progress, Renderer, Settings, Shard, Strategy};
use crate::report::significant;
use crate::scene::Scene;

const DEFAULT_SPP: u64 = 256;
/// What shells report for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

static STOP: AtomicBool = AtomicBool::new(false);

/// Render one image, with the statistics of every pixel
#[derive(Args)]
#[command(after_help = "Examples:
  reweight render glossy-floor --error 2% -o floor.exr -o floor.png
  reweight render room.xml --strategy mis --spp 4096 -o room.exr --resume")]
pub(super) struct RenderArgs {
    /// A .exr or .png to write; may be repeated
    #[arg(short, long, value_name = "FILE", default_values = ["render.exr", "render.png"])]
    output: Vec<PathBuf>,
    /// uniform, cosine, lobe, light, mis or guided; auto gives the least error per second
    #[arg(long, value_name = "NAME", default_value = "auto")]
    strategy: Strategy,
    /// Switch off part of what auto and guided learn, to see what it is worth: guiding, splitting or allotment
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    without: Vec<Adaptation>,
    /// Brighten a PNG by this many stops [default: the scene's]
    #[arg(long, value_name = "STOPS", allow_negative_numbers = true, value_parser = parse_exposure)]
    exposure: Option<f32>,
    /// Go on from the output EXR, if it exists
    #[arg(long)]
    resume: bool,
    /// Render part I of N, counting from 0, to be joined by `merge`
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    /// How often to save the EXR [default: after 2s, then ever less often, down to every 5m]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    checkpoint: Option<Duration>,
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    budget: BudgetArgs,
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let shard = text
        .split_once('/')
        .and_then(|(index, count)| Shard::new(index.trim().parse().ok()?, count.trim().parse().ok()?));
    shard.ok_or_else(|| format!("give I/N, such as 0/4, with I from 0 to N - 1 and N at most {}", Shard::MOST))
}

pub(super) fn run(args: &RenderArgs, common: Common) -> Outcome {
    let mut guard = Guard::default();
    let outputs = Outputs::new(&args.output, &mut guard)?;
    let description = args.scene.load()?;
    guard.read(&description.files)?;
    let budget = args.budget.budget().unwrap_or(Budget::Samples(description.spp.map_or(DEFAULT_SPP, u64::from)));
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    if (args.resume || args.shard.is_some()) && outputs.exr.is_empty() {
        return Err("--resume and --shard keep their samples in an EXR; add -o FILE.exr".into());
    }
    if matches!(budget, Budget::Samples(spp) if spp < shard.count().into()) {
        return Err(
            format!("some of {} shards would have no samples; raise --spp to that at least", shard.count()).into()
        );
    }
    let scene = Scene::new(&description)?;
    let (strategy, without) = (args.strategy.clone(), args.without.clone());
    let settings = Settings { strategy, sampler: args.budget.sampler, seed: common.seed, without };
    let mut renderer = Renderer::for_shard(&scene, settings, budget, shard);
    match outputs.exr.first() {
        Some(path) if args.resume && path.exists() => renderer.resume(path)?,
        Some(path) if args.resume => {
            output::note(format_args!("{} does not exist yet: starting afresh", path.display()))
        }
        _ => {}
    }
    let finished = work(&mut renderer, outputs.exr.first().map(PathBuf::as_path), args.checkpoint)?;
    if renderer.progress().spp == 0.0 {
        // Until it has trained, a shard does not know which samples are its own.
        if shard != Shard::WHOLE {
            output::note("stopped before the first sample; nothing was written");
            return Ok(INTERRUPTED.into());
        }
        renderer.step_preview();
    }
    let picture = renderer.picture();
    outputs
        .write(&picture, args.exposure.unwrap_or(description.exposure), |path| renderer.save_picture(path, &picture))?;

    let (Progress { paths, elapsed, .. }, faults) = (renderer.progress(), renderer.faults());
    if let Some((pixel, sample)) = faults.first {
        output::note(format_args!(
            "warning: {} paths were not finite and count as black, the first at pixel {},{} sample {sample}; look for extreme values in the scene",
            faults.count,
            pixel % picture.width,
            pixel / picture.width,
        ));
    }
    if !finished {
        output::note(if outputs.exr.is_empty() { "stopped early" } else { "stopped early; add --resume to go on" });
    }
    let (seconds, strategy) = (elapsed.as_secs_f64(), args.strategy.name());
    let own = serde_json::json!({
        "scene": description.name, "strategy": strategy, "seed": common.seed, "seconds": seconds, "paths": paths,
        "finished": finished, "non_finite_paths": faults.count,
    });
    let speed = significant(paths as f64 / seconds.max(1e-9) / 1e6, 3);
    let lines = [
        ("scene", format!("{}, strategy {strategy}", description.name)),
        ("time", format!("{} s, {speed} million paths a second", significant(seconds, 3))),
    ];
    summarize(&picture, &outputs, own, &lines, common.json)?;
    Ok(if finished { ExitCode::SUCCESS } else { INTERRUPTED.into() })
}

/// Renders, saving at intervals. Returns whether the budget was spent, rather than a signal received.
fn work(renderer: &mut Renderer, checkpoint: Option<&Path>, interval: Option<Duration>) -> Result<bool, ctrlc::Error> {
    ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed))?;
    let bar = Bar::new();
    let (start, shortest) = (Instant::now(), Duration::from_secs(2));
    let (mut due, mut saved) = (interval.unwrap_or(shortest), renderer.progress().spp);
    while renderer.step() {
        let progress = renderer.progress();
        if STOP.load(Ordering::Relaxed) {
            return Ok(false);
        }
        bar.show("", &progress);
        let now = start.elapsed();
        if let Some(path) = checkpoint.filter(|_| now >= due && progress.spp > saved) {
            saved = progress.spp;
            // The render is still good in memory, and the disk may have room again by the end.
            if let Err(error) = renderer.save(path) {
                bar.0.suspend(|| output::note(format_args!("warning: {error}")));
            }
            let saving = start.elapsed() - now;
            due = start.elapsed().saturating_add(
                interval.unwrap_or((now / 2).clamp(shortest, Duration::from_secs(300)).max(50 * saving)),
            );
        }
    }

    Ok(true)
}
