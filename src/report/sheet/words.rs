//! What a sheet says: its title, its verdicts, and why each strategy wins where it does.

use super::Sheet;
use crate::compare::{Bias, Comparison, Inset, Trial};
use crate::render::Budget;
use crate::report::plot::Color;
use crate::report::{percent, significant};

/// A smaller ratio of errors is not worth a lesson.
const NOTABLE: f64 = 1.3;

pub(super) const FAILS_CHECK: &str = "biased: its sampler fails its check";

/// A ratio, such as `12.3×`.
pub(super) fn times(ratio: f64) -> String {
    if ratio.is_finite() { significant(ratio, 3) + "×" } else { "-".into() }
}

pub(super) fn interval([low, high]: [f64; 2]) -> String {
    // Two digits would often show a narrow interval as a point.
    let digits = if high < 1.25 * low { 3 } else { 2 };
    if low < high { format!("{} to {}", significant(low, digits), significant(high, digits)) } else { String::new() }
}

pub(in crate::report) fn error_text(trial: &Trial, error: f64) -> String {
    if trial.exact { "exact".into() } else { significant(error, 3) }
}

pub(super) fn efficiency_text(trial: &Trial) -> String {
    if trial.exact { "exact".into() } else { times(trial.efficiency) }
}

pub(super) fn count(samples: f64) -> String {
    if samples.is_nan() { "-".into() } else { format!("{samples:.0}") }
}

/// Green only where the test could have seen a bias that matters.
pub(in crate::report) fn bias_color(bias: &Bias) -> Color {
    match bias.found {
        Some(_) => Color::BAD,
        None if bias.detectable < 0.1 && !bias.is_undecided() => Color::GOOD,
        None => Color::GREY,
    }
}

/// `a, b and c`.
fn list(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// Why a strategy does well on a surface that is glossy or not, where that is known.
fn reason(strategy: &str, glossy: Option<bool>) -> &'static str {
    match (strategy, glossy) {
        ("cosine", Some(false)) => ": on a matte surface the pdf cancels the cosine in f, so f / pdf is nearly flat",
        ("lobe", Some(true)) => ": its pdf follows the glossy lobe",
        ("lobe", Some(false)) => ": on a matte surface its pdf is the cosine, which cancels that in f",
        ("uniform", Some(true)) => {
            ": seen at a low angle, the lobe lies near the horizon, where it sends many directions"
        }
        ("light", _) => ": it aims at the lights, which directions chosen blindly seldom hit",
        ("mis", _) => ": it draws from both the lobe and the lights, and weighs each by how well it fits",
        ("guided", _) => ": it has learned where the light comes from",
        _ => "",
    }
}

impl Sheet<'_> {
    /// The scene and the budget, unless the style gives another title.
    pub fn title(&self) -> String {
        let Some(first) = self.rows.first() else { return String::new() };
        let budget = match first.budget {
            _ if self.rows.iter().any(|row| row.budget != first.budget) => "equal samples".into(),
            Budget::Samples(samples) => format!("equal samples, {samples} a pixel"),
            Budget::Time(time) => format!("equal time, {} s each", time.as_secs_f32()),
            Budget::Error(error) => {
                format!("equal error, {} (a trimmed rel. MSE of {})", percent(error), significant(error * error, 2))
            }
        };
        let scenes: Vec<&str> = self.grouped(|row| &row.scene).iter().map(|group| group[0].scene.as_str()).collect();
        self.style.title.clone().unwrap_or_else(|| format!("{}: {budget}", list(&scenes)))
    }

    /// What sets a comparison apart from the others of the sheet.
    pub fn row_label(&self, row: &Comparison) -> String {
        let scene = (!self.scene_groups().is_empty()).then(|| row.scene.clone());
        let step = row.step.as_ref().map(|(key, value)| format!("{key} = {value}"));
        scene.into_iter().chain(step).collect::<Vec<_>>().join(", ")
    }

    /// Which column is best, which cannot be told apart, and which are biased.
    pub fn verdict(&self, row: &Comparison) -> String {
        let (ranking, name) = (row.ranking(), |trial: &'_ Trial| self.label(&trial.strategy).to_owned());
        let tied = |a: &Trial, b: &Trial| a.ties.contains(&b.strategy);
        let mut sentences = Vec::new();
        match ranking[..] {
            [best, ..] if best.exact => {
                let exact: Vec<&str> = ranking.iter().filter(|t| t.exact).map(|t| self.label(&t.strategy)).collect();
                sentences.push(format!("Exact, with no variance: {}.", list(&exact)));
            }
            [best, next, ..] => sentences.extend(best.against(next).map(|(ratio, ci95)| {
                let (lead, range) = (significant(ratio, 2), interval(ci95));
                match range.as_str() {
                    "" => format!("{} leads {} by {lead} times, in one render each.", name(best), name(next)),
                    _ if tied(best, next) => {
                        format!("Best: {} or {}, which cannot be told apart ({range} times).", name(best), name(next))
                    }
                    _ => format!("Best: {}, {lead} times as efficient as {} ({range}).", name(best), name(next)),
                }
            })),
            _ => {}
        }
        for pair in ranking.windows(2).skip(1).filter(|pair| !pair[0].exact && tied(pair[0], pair[1])) {
            sentences.push(format!("{} and {} cannot be told apart.", name(pair[0]), name(pair[1])));
        }
        let biased = row.trials.iter().filter(|trial| trial.is_biased());
        sentences.extend(biased.map(|trial| match &trial.failed_check {
            Some(_) => format!("The sampler of {} fails its check, and is not ranked.", name(trial)),
            None => format!("{} is biased, and is not ranked.", name(trial)),
        }));
        sentences.join(" ")
    }

    /// What the inset of this index shows, and why; empty if it shows nothing of note.
    pub fn lesson(&self, row: &Comparison, index: usize) -> String {
        let Inset { surface, contrast, .. } = &row.insets[index];
        let gain = |worse: &Trial, better: &Trial| worse.insets[index] / better.insets[index];
        let place = surface.as_ref().map_or("Here".into(), |(name, _)| format!("On “{name}”"));
        let glossy = surface.as_ref().map(|&(_, glossy)| glossy);
        let mut sentences = Vec::new();
        if let Some([worse, better]) = contrast.map(|columns| columns.map(|column| &row.trials[column]))
            && gain(worse, better) > NOTABLE
        {
            let (rival, winner) = (self.label(&worse.strategy), self.label(&better.strategy));
            let lead = match gain(worse, better) {
                f64::INFINITY => format!("is exact, where {rival} is not"),
                gain => format!("has {} times less error than {rival}", significant(gain, 2)),
            };
            // Between two variants of one strategy, what they share explains nothing.
            let base = if worse.strategy.starts_with(&better.strategy) { "" } else { &better.strategy };
            // More samples in the same time may be the whole reason.
            let fair = better.spp <= NOTABLE * worse.spp;
            sentences.push(format!("{place}, {winner} {lead}{}.", if fair { reason(base, glossy) } else { "" }));
        }
        let named = |name: &str| row.trials.iter().find(|trial| trial.strategy == name);
        if let (Some(uniform), Some(cosine), Some(true)) = (named("uniform"), named("cosine"), glossy)
            && gain(uniform, cosine) < 1.1
            && !matches!(row.budget, Budget::Error(_))
        {
            let start = if sentences.is_empty() { format!("{place},") } else { "Here".into() };
            let (cosine, uniform) = (self.label("cosine"), self.label("uniform"));
            sentences
                .push(format!("{start} {cosine} gains nothing on {uniform}: it aims at the normal, not at the lobe."));
        }
        sentences.join(" ")
    }

    /// How the figures were made: a term and its meaning.
    pub fn method(&self) -> Vec<(&'static str, String)> {
        let Some(first) = self.rows.first() else { return Vec::new() };
        let repeats = || self.rows.iter().map(|row| row.repeats);
        let renders = match (repeats().min().unwrap_or(1), repeats().max().unwrap_or(1)) {
            (_, 1) => "one render, which gives no interval".into(),
            (fewest, most) if fewest == most => format!("{most} independent renders"),
            (fewest, most) => format!("{fewest} to {most} independent renders"),
        };
        let noise = if first.reference_rel_mse().is_nan() { "" } else { ", less the reference's own noise" };
        let baseline = match first.baseline().filter(|_| self.rows.iter().all(|row| !row.trials[0].exact)) {
            Some(trial) => format!("{}'s", self.label(&trial.strategy)),
            None => "that of the first column which is not exact".into(),
        };
        vec![
            ("rel. MSE", format!("the mean of (x − ref)² / (ref² + 0.01){noise}, over {renders}")),
            ("trimmed", "leaves out each render's worst pixel in a thousand; the images keep every pixel".into()),
            ("efficiency", format!("1 / (trimmed rel. MSE × seconds), as a multiple of {baseline}")),
        ]
    }
}
