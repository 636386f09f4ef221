//! An experiment as a page, with a slider for the swept value.

use std::io::Write;
use std::path::Path;

use super::{chart, document, escape, pictures, table};
use crate::io::write_atomically;
use crate::report::plot::{SaveError, ending};
use crate::report::{Sheet, Study, StudyPoint, significant};

/// The slider has at most so many stops, spread evenly over a longer sweep.
const STOPS: usize = 64;

impl Study {
    /// Fails now if [`Study::save`] would refuse `path`, so that long work is not lost.
    pub fn check_path(path: &Path) -> Result<(), SaveError> {
        Sheet::check_path(path)
    }

    /// Writes its figure as PNG, SVG or PDF, or its page as HTML, as the name ends.
    pub fn save(&self, path: &Path) -> Result<(), SaveError> {
        Self::check_path(path)?;
        match ending(path).as_str() {
            "html" => Ok(write_atomically(path, |file| file.write_all(self.to_html().as_bytes()))?),
            _ => self.figure().draw().save(path),
        }
    }

    /// One HTML file that shows the results and the exhibits at each swept value, offline.
    pub fn to_html(&self) -> String {
        let (count, stops) = (self.points.len(), self.points.len().min(STOPS));
        let points = (0..stops).map(|stop| &self.points[stop * (count - 1) / (stops - 1).max(1)]);
        let sections: String = points.enumerate().map(|(stop, point)| self.section(point, stop > 0)).collect();
        let title = format!("reweight estimate {}", self.experiment);
        let Some(swept) = &self.swept else { return document(&title, &sections, "") };
        let body = format!(
            r#"<label class="slider pinned">{} <input id="value" type="range" min="0" max="{}" value="0"> <output id="shown"></output></label>
{sections}<h2>Over the whole sweep</h2>
{}"#,
            escape(swept),
            stops.saturating_sub(1),
            pictures(self.figure().charts().iter().map(chart)),
        );
        document(&title, &body, include_str!("study.js"))
    }

    fn section(&self, point: &StudyPoint, hidden: bool) -> String {
        let findings = &point.runs.first;
        let header = ["method", "estimate", "95% interval", "truth", "ESS", "verdict"].map(String::from);
        let rows = findings.results.iter().map(|result| {
            let (estimate, [low, high]) = (&result.estimate, result.estimate.ci95.map(|end| significant(end, 4)));
            let name = format!("{}{}", result.method, if result.method == findings.best { " (best)" } else { "" });
            let [value, truth] = [estimate.value, result.truth.unwrap_or(f64::NAN)].map(|value| significant(value, 4));
            vec![
                name,
                value,
                format!("{low} to {high}"),
                truth,
                significant(estimate.ess, 3),
                estimate.verdict().name().into(),
            ]
        });
        let reasons = findings.results.iter().flat_map(|result| {
            let reason = |reason: String| format!("<dt>{}</dt><dd>{}</dd>\n", escape(result.method), escape(&reason));
            result.estimate.reasons.iter().map(ToString::to_string).map(reason).collect::<Vec<_>>()
        });
        let alone = Self { points: vec![point.clone()], swept: None, experiment: self.experiment.clone(), ..*self };
        // The charts come first, so that they stay put while the words under them change.
        format!(
            "<section data-value=\"{}\"{}>\n{}<p>{}</p>\n{}<dl>\n{}</dl>\n</section>\n",
            point.value as f32,
            if hidden { " hidden" } else { "" },
            pictures(alone.figure().charts().iter().map(chart)),
            escape(&findings.title),
            table(&header, &rows.collect::<Vec<_>>(), 1),
            reasons.collect::<String>(),
        )
    }
}
