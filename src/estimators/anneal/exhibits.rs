//! The pictures of annealing: the ladder, its spacing, and what it does to the weights.

use super::Run;
use crate::estimators::tuning::{Fitted, Tuning};
use crate::estimators::{Exhibit, Mark, Series};
use crate::mc::Sums;

pub(super) fn exhibits(start: &Fitted, tuning: Option<&Tuning>, runs: &[Run], truth: Option<f64>) -> Vec<Exhibit> {
    let mut exhibits: Vec<_> = tuning.map(|tuning| densities(start, tuning)).into_iter().collect();
    if let Some(run) = runs.iter().find(|run| run.betas.len() > 1) {
        let betas = (1..).zip(&run.betas).map(|(rung, &beta)| [f64::from(rung), beta]);
        let series = vec![Series::new(run.result.method, Mark::Points, betas.step_by(run.betas.len().div_ceil(200)))];
        let title = "The rungs, spaced so that each step is equally hard";
        exhibits.push(Exhibit { log: [false, run.betas[0] < 1e-2], ..Exhibit::new(title, "rung", "β", series) });
    }
    let weighted: Vec<_> = runs.iter().filter_map(|run| Some((run.result.method, run.weights.as_ref()?))).collect();
    if let Some((method, weights)) = weighted.iter().find(|run| run.0 != "is").or(weighted.first()) {
        let running = weighted.iter().map(|(method, weights)| Series::running(method, weights, Sums::log_mean_weight));
        exhibits.push(Exhibit::running("log Z", running.collect(), truth));
        exhibits.push(Exhibit::histogram(format!("Histogram of the weights ({method})"), "w", weights));
    }
    exhibits
}

fn densities(start: &Fitted, tuning: &Tuning) -> Exhibit {
    let ([low, high], stages) = (tuning.fitted.span(), &tuning.ladder.stages);
    let curve =
        |name, mark, fitted: &Fitted| Series::curve(name, mark, [low.min(-3.5), high.max(3.5)], |x| fitted.marginal(x));
    let between = stages[..stages.len().saturating_sub(1)].iter().step_by(stages.len().div_ceil(12).max(1));
    let mut series: Vec<_> = between.map(|stage| curve("", Mark::Line, &stage.kernel.guide)).collect();
    series.extend([curve("start", Mark::Dashed, start), curve("target", Mark::Line, &tuning.fitted)]);
    Exhibit::new("The ladder of densities, as tuning fitted them", "x1", "density", series)
}
