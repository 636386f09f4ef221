//! `reweight render`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::Args;

use super::budget_args::{BudgetArgs, parse_time};
use super::checkpoints::Checkpoints;
use super::guard::Guard;
use super::kept::Kept;
use super::picture_output::{Outputs, parse_exposure, summarize};
use super::progress::Bar;
use super::scene_args::SceneArgs;
use super::signals::{INTERRUPTED, stop_flag};
use super::{Common, Outcome, output};
use crate::compare::check::screen;
use crate::render::{
    Adaptation, Budget, Contents, Picture, Progress, RenderFileError, Renderer, Resumed, Sampler, Settings, Shard,
    Strategy,
};
use crate::report::significant;
use crate::scene::Scene;

const DEFAULT_SPP: u64 = 256;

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
    /// Switch off part of what auto and guided learn, to see what it is worth: guiding, splitting, allotment, light-paths or reuse
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    without: Vec<Adaptation>,
    /// Brighten a PNG by this many stops [default: the scene's]
    #[arg(long, value_name = "STOPS", allow_negative_numbers = true, value_parser = parse_exposure)]
    exposure: Option<f32>,
    /// What a finished EXR holds
    #[arg(long, value_name = "WHICH", default_value = "compact")]
    channels: Contents,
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
    guard.read(args.strategy.file())?;
    let budget = args.budget.budget().unwrap_or(Budget::Samples(description.spp.map_or(DEFAULT_SPP, u64::from)));
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    if (args.resume || args.shard.is_some()) && outputs.exr.is_empty() {
        return Err("--resume and --shard keep their samples in an EXR; add -o FILE.exr".into());
    }
    if args.shard.is_some() && args.channels == Contents::Rgb {
        return Err("a shard of --channels rgb could not be merged; give that option to `merge`".into());
    }
    if matches!(budget, Budget::Samples(spp) if spp < shard.count().into()) {
        return Err(
            format!("some of {} shards would have no samples; raise --spp to that at least", shard.count()).into()
        );
    }
    let scene = Scene::new(&description)?;
    if let Some(reason) = screen(&args.strategy, scene.materials(), common.seed) {
        output::note(format_args!("warning: a sampler fails its check, so this image will be biased: {reason}"));
    }
    let (strategy, without) = (args.strategy.clone(), args.without.clone());
    let settings = Settings { strategy, sampler: args.budget.sampler.unwrap_or_default(), seed: common.seed, without };
    if let Some(missing) = settings.missing_light(&scene) {
        output::note(format_args!("warning: {missing}"));
    }
    let mut renderer = Renderer::for_shard(&scene, settings, budget, shard);
    let checkpoint = outputs.exr.first().map(PathBuf::as_path);
    let resumed = checkpoint
        .filter(|_| args.resume)
        .map(|path| resume(&mut renderer, path, args.budget.sampler))
        .transpose()?
        .flatten();
    let kept = outputs.keep_earlier(&outputs.exr[..usize::from(resumed.is_some())])?;
    let saved = if let Some(Resumed::Outgrown { spp }) = resumed { spp } else { renderer.progress().spp };
    let stop = stop_flag()?;
    let finished = work(&mut renderer, &stop, checkpoint.map(|path| Checkpoints::new(path, saved, args.checkpoint)));
    if !finished && renderer.progress().spp < saved {
        output::note("stopped early; the earlier render is still the better one, so nothing was written");
        return Ok(INTERRUPTED.into());
    }
    if renderer.progress().spp == 0.0 {
        renderer.step_preview();
    }
    let untouched = checkpoint.filter(|_| resumed == Some(Resumed::Finished));
    let picture = untouched.map_or_else(|| Ok(renderer.picture()), Picture::read_exr)?;
    let exposure = args.exposure.unwrap_or(description.exposure);
    outputs.write(&picture, exposure, |path| {
        let stays = untouched == Some(path) && args.channels == Contents::default();
        if stays { Ok(()) } else { renderer.save_picture(path, &picture, args.channels) }
    })?;
    kept.into_iter().filter(|_| args.channels != Contents::Rgb).for_each(Kept::release);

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
    let (rate, reused) = (renderer.light_path_rate(), renderer.reuse_share());
    let ways = [
        (rate, format!(", with {} light paths to a camera path", significant(rate, 2))),
        (reused, format!(", with paths reused in {:.0}% of the pixels", 100.0 * reused)),
    ];
    let joined: String = ways.into_iter().filter_map(|(amount, words)| (amount > 0.0).then_some(words)).collect();
    let own = serde_json::json!({
        "scene": description.name, "strategy": strategy, "seed": common.seed, "seconds": seconds, "paths": paths,
        "finished": finished, "non_finite_paths": faults.count, "light_path_rate": rate,
        "reuse_share": reused,
    });
    let speed = significant(paths as f64 / seconds.max(1e-9) / 1e6, 3);
    let lines = [
        ("scene", format!("{}, strategy {strategy}{joined}", description.name)),
        ("time", format!("{} s, {speed} million paths a second", significant(seconds, 3))),
    ];
    let printed = summarize(picture, exposure, &outputs, own, &lines, common);
    // A reader that has closed the pipe must not turn an interruption into success.
    if !finished {
        return Ok(INTERRUPTED.into());
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn resume(renderer: &mut Renderer, path: &Path, asked: Option<Sampler>) -> Result<Option<Resumed>, RenderFileError> {
    let resumed = path.exists().then(|| renderer.resume(path)).transpose()?;
    if asked.is_some_and(|asked| asked != renderer.sampler()) {
        let (difference, remedy) =
            (format!("--sampler {}", renderer.sampler().name()), "resume without --sampler, or write to another file");
        return Err(RenderFileError::Mismatch { path: path.into(), difference, remedy });
    }
    let name = path.display();
    match resumed {
        None => output::notice(format_args!("{name} does not exist yet: starting afresh")),
        Some(Resumed::Finished) => output::notice(format_args!("{name} has already spent this budget")),
        Some(Resumed::Outgrown { spp }) => output::notice(format_args!(
            "the {spp:.0} spp of {name} were drawn with little training: drawing them again, which gives less noise"
        )),
        Some(Resumed::Continued) => {}
    }
    Ok(resumed)
}

/// Returns whether the budget was spent.
fn work(renderer: &mut Renderer, stop: &AtomicBool, mut checkpoints: Option<Checkpoints>) -> bool {
    let (bar, mut stopped) = (Bar::new(), false);
    // The render is still good in memory, and the disk may have room again by the end.
    let warn = |error| bar.0.suspend(|| output::note(format_args!("warning: {error}")));
    while renderer.step_unless(stop) {
        stopped = stop.load(Ordering::Relaxed);
        if stopped {
            break;
        }
        bar.show("", &renderer.progress());
        checkpoints.iter_mut().for_each(|checkpoints| checkpoints.offer(renderer).unwrap_or_else(warn));
    }
    checkpoints.iter_mut().for_each(|checkpoints| checkpoints.wait().unwrap_or_else(warn));
    !stopped
}
