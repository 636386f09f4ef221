//! `reweight compare`: strategies side by side.

mod print;

use std::error::Error;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::budget_args::BudgetArgs;
use super::diff::ToleranceArgs;
use super::guard::Guard;
use super::progress::Bar;
use super::scene_args::SceneArgs;
use super::{Common, Outcome, output, session};
use crate::compare::{Crop, Loaded, Plan, Request, Sweep};
use crate::io::{WriteError, write_atomically};
use crate::render::Strategy;
use crate::report::{Layout, Row, Sheet, Style};

/// Render scenes under several strategies, and draw them side by side
#[derive(Args)]
#[command(after_help = "Each render gets 64 samples a pixel, unless --spp, --time or --error says otherwise.

Examples:
  reweight compare
  reweight compare plates --strategies lobe,light,mis --time 1s --layout paper -o figure.pdf --latex table.tex
  reweight compare --sweep floor.roughness=0.02,0.1,0.4 -o sweep.html")]
pub(super) struct CompareArgs {
    #[command(flatten)]
    scene: SceneArgs,
    /// More scenes, for one table with the geometric mean
    #[arg(value_name = "SCENES")]
    more: Vec<PathBuf>,
    /// The strategies; efficiencies are multiples of the first's [default: uniform,cosine,lobe,mis]
    #[arg(long, value_delimiter = ',', value_name = "A,B,C")]
    strategies: Vec<Strategy>,
    /// Any renderer's image as a further column; may be repeated
    #[arg(long, value_name = "LABEL=FILE", value_parser = parse_image)]
    image: Vec<(String, PathBuf)>,
    /// A row for each value of a scene's key, or of spp: KEY=a,b,c or KEY=from:to:count
    #[arg(long, value_name = "KEY=VALUES")]
    sweep: Option<Sweep>,
    /// Independent renders of each strategy [default: from 3 to 64, the more the smaller and less steady they are]
    #[arg(long, value_name = "R")]
    repeat: Option<usize>,
    /// Measure errors against this image [default: auto, which renders one and caches it]
    #[arg(long, value_name = "FILE|auto")]
    reference: Option<PathBuf>,
    /// Render the reference with so many samples a pixel [default: 4 times a strategy's, and more where those are few]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(2..))]
    reference_spp: Option<u64>,
    /// The folder of rendered references [default: reweight in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    tolerance: ToleranceArgs,
    #[command(flatten)]
    outputs: OutputArgs,
    #[command(flatten)]
    budget: BudgetArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Figures and files")]
struct OutputArgs {
    /// The sheet: .png, .svg, .pdf, or .html for a page to explore; may be repeated
    #[arg(short, long, default_value = "compare.png", value_name = "FILE")]
    output: Vec<PathBuf>,
    /// What the sheet is for: full, slide or paper [default: full]
    #[arg(long, value_name = "NAME")]
    layout: Option<Layout>,
    /// What it shows, of render, insets, shares, variance, ess, flip, figures, plots and notes [default: what suits the layout]
    #[arg(long, value_delimiter = ',', value_name = "A,B,C")]
    rows: Vec<Row>,
    /// Its title [default: the scene and the budget]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// The names of its columns, from the left; an empty one stays as it is
    #[arg(long, value_delimiter = ',', value_name = "A,B,C")]
    labels: Vec<String>,
    /// An inset, in pixels from the top left; may be repeated [default: where a strategy gains most on the one before]
    #[arg(long, value_name = "X,Y,W,H")]
    crop: Vec<Crop>,
    /// Also write the table for LaTeX
    #[arg(long, value_name = "FILE")]
    latex: Option<PathBuf>,
    /// Also write the table as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write the points of the convergence plots as CSV
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    /// Also write each panel into this folder as EXR, with PNGs of its crops and maps
    #[arg(long, value_name = "DIR")]
    panels: Option<PathBuf>,
}

fn parse_image(text: &str) -> Result<(String, PathBuf), &'static str> {
    // A label such as `depth=4` may hold the sign too.
    let splits = || text.match_indices('=').map(|(at, _)| (text[..at].trim(), Path::new(&text[at + 1..])));
    let split = splits().find(|(_, path)| path.exists()).or(splits().next()).filter(|(label, _)| !label.is_empty());
    split.map(|(label, path)| (label.into(), path.into())).ok_or("give a label and a file, such as Mitsuba=theirs.exr")
}

impl CompareArgs {
    pub(super) fn run(self, common: Common) -> Outcome {
        let request = self.request(common);
        let loaded = request.load()?;
        print::notices(&loaded);
        self.outputs.check(&request, &loaded)?;
        let bar = Bar::new();
        let comparisons = loaded.run_watched(&mut |name, progress| {
            bar.show(name, progress);
            ControlFlow::Continue(())
        })?;
        drop(bar);
        let sheet = Sheet::of(&comparisons).styled(self.outputs.style());
        // The figures come first, so that a full disk does not lose them; a closed pipe must not lose the files.
        print::warnings(&comparisons);
        let printed = output::results(common, || sheet.to_json(), || print::table(&sheet, &comparisons));
        self.outputs.write(&sheet)?;
        let style = self.outputs.style();
        session::offer_figure(move |path| Sheet::of(&comparisons).styled(style.clone()).save(path));
        printed?;
        Ok(ExitCode::SUCCESS)
    }

    fn request(&self, common: Common) -> Request {
        let mut plan = Plan {
            repeats: self.repeat,
            sampler: self.budget.sampler.unwrap_or_default(),
            seed: common.seed,
            tolerance: self.tolerance.tolerance,
            crops: self.outputs.crop.clone(),
            shares: self.outputs.rows.contains(&Row::Shares),
            ..Plan::default()
        };
        if !self.strategies.is_empty() {
            plan.strategies.clone_from(&self.strategies);
        }
        Request {
            scenes: [&self.scene.scene].into_iter().chain(&self.more).cloned().collect(),
            overrides: self.scene.overrides(),
            sweep: self.sweep.clone(),
            budget: self.budget.budget(),
            reference: self.reference.clone().filter(|path| path != Path::new("auto")),
            reference_spp: self.reference_spp,
            cache: self.cache.clone(),
            images: self.image.clone(),
            plan,
        }
    }
}

impl OutputArgs {
    fn style(&self) -> Style {
        let labels = self.labels.iter().map(|label| label.trim().into()).collect();
        Style { title: self.title.clone(), labels, rows: self.rows.clone(), layout: self.layout.unwrap_or_default() }
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.output.iter().chain(&self.latex).chain(&self.csv).chain(&self.curves)
    }

    fn check(&self, request: &Request, loaded: &Loaded) -> Result<(), Box<dyn Error>> {
        let columns = loaded.columns();
        if self.labels.len() > columns.len() {
            let counts = format!("{} labels for {} columns", self.labels.len(), columns.len());
            return Err(format!("--labels gives {counts}; give one for each of {}", columns.join(", ")).into());
        }
        let mut guard = Guard::default();
        let images = request.images.iter().map(|(_, path)| path).chain(&request.reference);
        guard.read(loaded.scenes().flat_map(|scene| &scene.files).chain(images))?;
        guard.read(request.plan.strategies.iter().filter_map(Strategy::file))?;
        if let Some(folder) = &self.panels {
            std::fs::create_dir_all(folder).map_err(|cause| WriteError { path: folder.clone(), cause })?;
            let rows = loaded.scenes().count();
            guard.write_unnamed(Sheet::panel_files(folder, &columns, rows, request.reference.is_none()))?;
        }
        self.output.iter().try_for_each(|path| Sheet::check_path(path))?;
        Ok(guard.write(self.files())?)
    }

    fn write(&self, sheet: &Sheet) -> Result<(), Box<dyn Error>> {
        self.output.iter().try_for_each(|path| sheet.save(path))?;
        self.latex.iter().try_for_each(|path| {
            write_atomically(path, |file| std::io::Write::write_all(file, sheet.to_latex().as_bytes()))
        })?;
        self.csv.iter().try_for_each(|path| sheet.write_csv(path))?;
        self.curves.iter().try_for_each(|path| sheet.write_curves(path))?;
        self.panels.iter().try_for_each(|folder| sheet.write_panels(folder))?;
        let missing = sheet.missing_letters();
        if !missing.is_empty() {
            output::note(format_args!(
                "warning: no font here has {missing}, which a PNG or PDF shows as boxes; install one, such as Noto Sans"
            ));
        }
        let written: Vec<String> = self.files().chain(&self.panels).map(|path| path.display().to_string()).collect();
        output::note(format_args!("wrote {}", written.join(", ")));
        Ok(())
    }
}
