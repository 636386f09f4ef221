//! `reweight check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::guard::Guard;
use super::{Common, Outcome, output, session};
use crate::bsdf::Material;
use crate::compare::check::{Checked, Finding, Status, Subject, Test, check};
use crate::render::Strategy;
use crate::report::plot::Drawing;
use crate::report::{check_figure, percent, significant};
use crate::scene::{self, NamedMaterial, Overrides};

/// Test every sampler against its pdf, and every material against physics
///
/// Runs chi-square, pdf mass, reciprocity, energy and support from up to six angles, and shows the worst figure of
/// each. On a failure it draws observed against expected and exits with 1.
#[derive(Args)]
#[command(after_help = "Examples:\n  reweight check\n  reweight check glossy-floor --set floor.roughness=0.001\n  \
                        reweight check --strategy mis:directions=mine.toml")]
pub(super) struct CheckArgs {
    /// A scene whose materials to check: a file, or a name from `reweight scenes` [default: every built-in sampler]
    scene: Option<PathBuf>,
    /// Draw directions as this strategy does, such as mis:directions=mine.toml [default: by each material's own lobes]
    #[arg(long)]
    strategy: Option<Strategy>,
    /// Change a value of the scene, such as floor.roughness=0.3
    #[arg(long, value_name = "KEY=VALUE", requires = "scene", value_parser = super::scene_args::setting)]
    set: Vec<(String, String)>,
    /// Draws from each angle; 100000 show a 3% error in a density [default: what takes a few seconds in all]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(2_000..=50_000_000))]
    samples: Option<u32>,
    /// Where to draw failures, as PNG or SVG [default: check.png]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn run(args: &CheckArgs, common: Common) -> Outcome {
    // The default path is not tried beforehand, so that a check that passes needs no writable folder.
    args.output.as_deref().map(Drawing::check_path).transpose()?;
    let mut guard = Guard::default();
    guard.read(args.strategy.as_ref().and_then(Strategy::file))?;
    guard.write(&args.output)?;
    let subjects = match &args.scene {
        None => args.strategy.as_ref().map_or_else(Subject::built_in, Subject::of_strategy),
        Some(path) => {
            let description = scene::load(path, &Overrides { set: args.set.clone(), ..Overrides::default() })?;
            description.notices.iter().for_each(|notice| output::note(format_args!("note: {notice}")));
            guard.read(&description.files)?;
            let strategy = args.strategy.clone().unwrap_or_default();
            let phases = description.phases().into_iter();
            let phases =
                phases.map(|phase| Subject::material(format!("phase, g = {}", phase.g), Material::Phase(phase)));
            let drawn =
                |named: NamedMaterial| Subject::drawn(named.name, strategy.directions().clone(), named.material);
            description.materials.into_iter().map(drawn).chain(phases).collect()
        }
    };
    let samples = args.samples.map_or((3_000_000 / subjects.len().max(1)).clamp(20_000, 400_000), |n| n as usize);
    let checked = check(&subjects, samples, common.seed);
    let passed = checked.iter().all(Checked::passed);

    let path = args.output.as_deref().unwrap_or(Path::new("check.png"));
    let figure = check_figure(&checked);
    let is_wanted = args.output.is_some() || session::current().is_none();
    let saved = figure.as_ref().filter(|_| is_wanted).map(|figure| -> Result<(), Box<dyn std::error::Error>> {
        guard.write(args.output.is_none().then_some(path))?;
        Ok(figure.draw().save(path)?)
    });
    let picture = matches!(saved, Some(Ok(()))).then(|| path.display().to_string());
    let object = || {
        let result = |c: &Checked| json!({ "name": c.name, "passed": c.passed(), "findings": c.findings });
        let results: Vec<_> = checked.iter().map(result).collect();
        json!({
            "passed": passed, "seed": common.seed, "samples": samples, "picture": picture, "results": results,
        })
    };
    let printed = output::results(common, object, || print(&checked, samples, picture.clone()));
    if let Some(figure) = figure {
        session::offer_figure(move |path| figure.draw().save(path));
    }
    saved.transpose()?;
    // A reader that has closed the pipe must not turn a failure into success.
    if !passed {
        return Ok(ExitCode::FAILURE);
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn print(checked: &[Checked], samples: usize, picture: Option<String>) -> std::io::Result<()> {
    let row = |checked: &Checked| {
        let verdict = if checked.passed() { "ok" } else { "FAILED" };
        [checked.name.clone()].into_iter().chain(checked.findings.iter().map(cell)).chain([verdict.into()]).collect()
    };
    let header = ["sampler", "chi-square p", "pdf mass", "asymmetry", "albedo", "missed", "verdict"];
    output::table(&header, checked.iter().map(row))?;

    let findings = checked.iter().flat_map(|checked| &checked.findings);
    let excused = findings.filter(|finding| finding.status == Status::KnownException);
    let mut exceptions: Vec<&String> = excused.filter_map(|finding| finding.reason.as_ref()).collect();
    exceptions.sort();
    exceptions.dedup();
    output::print("")?;
    for reason in exceptions {
        output::print(format_args!("* Known exception: {reason}."))?;
    }
    let failed: Vec<&Checked> = checked.iter().filter(|checked| !checked.passed()).collect();
    failed.iter().try_for_each(output::print)?;
    let (good, all) = (checked.len() - failed.len(), checked.len());
    output::print(format_args!("{good} of {all} pass, with {samples} draws from each angle."))?;
    picture.map_or(Ok(()), |path| output::print(format_args!("Observed against expected: {path}")))
}

fn cell(finding: &Finding) -> String {
    let figure = match finding.test {
        _ if finding.value.is_nan() => "-".to_owned(),
        Test::ChiSquare => significant(finding.value, 2),
        Test::PdfMass | Test::Energy => format!("{:.3}", finding.value),
        Test::Reciprocity | Test::Support if finding.value < 1e-4 => "0%".to_owned(),
        Test::Reciprocity | Test::Support => percent(finding.value),
    };
    match finding.status {
        Status::Failed => format!("FAILED {figure}"),
        Status::KnownException => format!("* {figure}"),
        Status::Ok | Status::Skipped => figure,
    }
}
