//! `reweight compare`: strategies side by side.

mod print;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::budget_args::BudgetArgs;
use super::diff::{ToleranceArgs, open_image};
use super::guard::Guard;
use super::progress::Bar;
use super::scene_args::SceneArgs;
use super::{Common, Outcome, output};
use crate::compare::{Comparison, Crop, Origin, Plan, Reference};
use crate::io::WriteError;
use crate::render::{Budget, Strategy, seeds_of};
use crate::report::Sheet;
use crate::report::plot::Drawing;
use crate::scene::Scene;

/// A page holds so many columns, rows or insets and can still be read.
const MOST: usize = 16;
/// Far enough that runs under the seeds 0, 1, 2 and so on stay independent of each other.
const SEED_STEP: u64 = 1_000_000;

/// Render a scene under several strategies, and draw them side by side
#[derive(Args)]
#[command(after_help = "Each strategy gets 64 samples a pixel, unless --spp, --time or --error says otherwise.

Examples:
  reweight compare
  reweight compare --strategies lobe,light,mis --time 2s --reference auto -o figure.svg --csv figure.csv
  reweight compare --sweep floor.roughness=0.02,0.1,0.4")]
pub(super) struct CompareArgs {
    #[command(flatten)]
    scene: SceneArgs,
    /// The strategies, of uniform, cosine, lobe, light, mis, guided and auto; efficiencies are multiples of the first's
    #[arg(long, value_delimiter = ',', default_value = "uniform,cosine,lobe,mis", value_name = "A,B,C")]
    strategies: Vec<Strategy>,
    /// A row for each value of a scene key
    #[arg(long, value_name = "KEY=A,B,C", value_parser = parse_sweep)]
    sweep: Option<Sweep>,
    /// Measure true error, FLIP and bias against this image, or with `auto` against one that is rendered and cached
    #[arg(long, value_name = "FILE|auto")]
    reference: Option<PathBuf>,
    /// Render the reference with so many samples a pixel [default: 16 times a strategy's budget]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(2..))]
    reference_spp: Option<u64>,
    /// The folder of rendered references [default: reweight in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    /// An inset, in pixels from the top left; may be repeated [default: where the strategies differ most]
    #[arg(long, value_name = "X,Y,W,H")]
    crop: Vec<Crop>,
    /// The sheet, .png or .svg; may be repeated
    #[arg(short, long, default_value = "compare.png", value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Also write the table as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write the points of the convergence plots as CSV
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    /// Also write each panel's EXR into this folder
    #[arg(long, value_name = "DIR")]
    panels: Option<PathBuf>,
    #[command(flatten)]
    budget: BudgetArgs,
}

#[derive(Clone, Debug)]
struct Sweep {
    key: String,
    values: Vec<String>,
}

fn parse_sweep(text: &str) -> Result<Sweep, &'static str> {
    const FORM: &str = "expected a key and its values, such as floor.roughness=0.02,0.1,0.4";
    let (key, values) = text.split_once('=').ok_or(FORM)?;
    let mut depth = 0;
    // The commas of a colour such as [1,0,0] separate nothing.
    let between_values = |letter: char| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    let values: Vec<String> = values.split(between_values).map(|value| value.trim().into()).collect();
    if key.is_empty() || values.contains(&String::new()) {
        Err(FORM)
    } else {
        Ok(Sweep { key: key.trim().into(), values })
    }
}

/// A comparison, and the step of the sweep that it shows, if any.
type Row = (String, Comparison);

impl CompareArgs {
    pub(super) fn run(self, common: Common) -> Outcome {
        let plan = self.plan(common)?;
        let scenes = self.scenes()?;
        self.check_files(&scenes)?;
        let mut rows: Vec<Row> = Vec::new();
        for (label, scene) in scenes {
            let bar = Bar::new();
            let comparison = Comparison::run_watched(&scene, &plan, &mut |name, renderer| {
                bar.show(&format!("{label} {name}"), &renderer.progress());
            })?;
            rows.push((label, comparison));
        }
        // The figures come first, so that a full disk does not lose them; a closed pipe must not lose the files.
        let printed = if common.json { output::json(&print::to_json(&rows, plan.seed)) } else { print::table(&rows) };
        rows.iter().for_each(|(_, comparison)| print::note_reference(comparison));
        self.write(&rows)?;
        printed?;
        Ok(ExitCode::SUCCESS)
    }

    fn plan(&self, common: Common) -> Result<Plan, Box<dyn Error>> {
        let steps = self.sweep.as_ref().map_or(0, |sweep| sweep.values.len());
        if self.strategies.len().max(steps).max(self.crop.len()) > MOST {
            return Err(format!(
                "a sheet holds at most {MOST} strategies, {MOST} sweep values and {MOST} crops; make several"
            )
            .into());
        }
        let given = self.reference.as_deref().filter(|path| *path != Path::new("auto"));
        let reference = match given {
            Some(_) if steps > 1 => {
                return Err("each value of a sweep needs its own reference; use --reference auto".into());
            }
            Some(_) if self.reference_spp.is_some() => {
                return Err("--reference-spp renders a reference; leave it out, or the file".into());
            }
            Some(path) => Some(Reference::Given(open_image(path)?.0)),
            None => (self.reference.is_some() || self.reference_spp.is_some()).then(|| Reference::Rendered {
                budget: self.reference_spp.map(Budget::Samples),
                cache: self.cache.clone().or_else(user_cache),
            }),
        };
        // A reference that shares a render's samples would hide their error.
        let (taken, mut seed) = (given.map(seeds_of).unwrap_or_default(), common.seed);
        while taken.contains(&seed) {
            seed = seed.wrapping_add(SEED_STEP);
        }
        if seed != common.seed {
            output::note(format_args!(
                "note: the reference was rendered with seed {}, so the strategies use {seed}",
                common.seed
            ));
        }
        Ok(Plan {
            strategies: self.strategies.clone(),
            budget: self.budget.budget().unwrap_or(Plan::default().budget),
            sampler: self.budget.sampler,
            seed,
            reference,
            tolerance: self.tolerance.tolerance,
            crops: self.crop.clone(),
        })
    }

    /// Every scene is read before any is rendered, so that a bad value costs no time.
    fn scenes(&self) -> Result<Vec<(String, Scene)>, Box<dyn Error>> {
        let Some(Sweep { key, values }) = &self.sweep else {
            return Ok(vec![(String::new(), Scene::new(&self.scene.load()?)?)]);
        };
        let step = |value: &String| {
            let mut arguments = self.scene.clone();
            arguments.set.push((key.clone(), value.clone()));
            Ok((format!("{key} = {value}"), Scene::new(&arguments.load()?)?))
        };
        values.iter().map(step).collect()
    }

    fn check_files(&self, scenes: &[(String, Scene)]) -> Result<(), Box<dyn Error>> {
        if let Some(folder) = &self.panels {
            std::fs::create_dir_all(folder).map_err(|cause| WriteError { path: folder.clone(), cause })?;
        }
        self.output.iter().try_for_each(|path| Drawing::check_path(path))?;
        let mut guard = Guard::default();
        guard.read(scenes.iter().flat_map(|(_, scene)| &scene.description().files).chain(&self.reference))?;
        guard.write(self.output.iter().chain(&self.csv).chain(&self.curves))?;
        let renders_reference = self.reference_spp.is_some() || self.reference.as_deref() == Some(Path::new("auto"));
        for name in self.strategies.iter().map(Strategy::name).chain(renders_reference.then_some("reference")) {
            guard.write_unnamed((0..scenes.len()).filter_map(|step| self.panel(step, name)))?;
        }
        Ok(())
    }

    fn panel(&self, step: usize, name: &str) -> Option<PathBuf> {
        let file = if self.sweep.is_some() { format!("{}-{name}.exr", step + 1) } else { format!("{name}.exr") };
        self.panels.as_ref().map(|folder| folder.join(file))
    }

    fn write(&self, rows: &[Row]) -> Result<(), Box<dyn Error>> {
        let sheet = Sheet::sweep(rows.iter().map(|(label, comparison)| (label.as_str(), comparison)));
        let drawing = sheet.draw();
        self.output.iter().try_for_each(|path| drawing.save(path))?;
        self.csv.iter().try_for_each(|path| sheet.write_csv(path))?;
        self.curves.iter().try_for_each(|path| sheet.write_curves(path))?;
        for (step, (_, comparison)) in rows.iter().enumerate() {
            let rendered = comparison.reference.iter().filter(|(_, origin)| *origin != Origin::Given);
            let panels = comparison.trials.iter().map(|trial| (trial.strategy.as_str(), &trial.picture));
            for (name, picture) in panels.chain(rendered.map(|(picture, _)| ("reference", picture))) {
                self.panel(step, name).iter().try_for_each(|path| picture.write_exr(path))?;
            }
        }
        let written = self.output.iter().chain(&self.csv).chain(&self.curves).chain(&self.panels);
        output::note(format_args!(
            "wrote {}",
            written.map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
        ));
        Ok(())
    }
}

fn user_cache() -> Option<PathBuf> {
    let named = |variable: &str| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let folder =
        named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA")).or_else(|| Some(named("HOME")?.join(".cache")));
    Some(folder?.join("reweight"))
}
