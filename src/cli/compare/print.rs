//! What `compare` says on the terminal.

use serde_json::json;

use super::Row;
use crate::cli::output;
use crate::compare::{Comparison, Origin, Trial};
use crate::report::{describe_budget, efficiency_interval, significant, times};

/// Says where the reference came from, and warns if it is too noisy for what it judges.
pub(super) fn note_reference(comparison: &Comparison) {
    match comparison.reference.as_ref().map(|(_, origin)| origin) {
        Some(Origin::Cached(path)) => output::note(format_args!("read the reference from {}", path.display())),
        Some(Origin::Rendered(Some(path))) => output::note(format_args!("kept the reference in {}", path.display())),
        Some(Origin::NotKept(why)) => {
            output::note(format_args!("warning: the reference was not cached: {why} (see --cache)"))
        }
        _ => {}
    }
    let (own, least) =
        (comparison.reference_rel_mse(), comparison.trials.iter().map(|trial| trial.rel_mse).fold(f64::NAN, f64::min));
    if own > 0.2 * least {
        output::note(format_args!(
            "warning: the reference's own noise adds {} to every relative MSE, the least of which is {}; use a longer reference",
            significant(own, 2),
            significant(least, 2)
        ));
    }
}

pub(super) fn to_json(rows: &[Row], seed: u64) -> serde_json::Value {
    let (mut results, mut references) = (Vec::new(), Vec::new());
    for (label, comparison) in rows {
        let sweep = label.split_once(" = ").map(|(key, value)| json!({ "key": key, "value": value }));
        for trial in &comparison.trials {
            let mut result = json!(trial);
            // Scripts may want a count to be an integer.
            if trial.spp.fract() == 0.0 {
                result["spp"] = json!(trial.spp as u64);
            }
            result["sweep"] = json!(sweep);
            results.push(result);
        }
        references.extend(comparison.reference.as_ref().map(|(picture, origin)| {
            json!({ "sweep": sweep, "origin": origin, "spp": picture.spp(), "rel_mse": comparison.reference_rel_mse() })
        }));
    }
    let first = rows.first().map(|(_, comparison)| comparison);
    let (scene, crops) = (first.map(|first| &first.scene), first.map(|first| &first.crops));
    json!({ "scene": scene, "seed": seed, "crops": crops, "references": references, "results": results })
}

pub(super) fn table(rows: &[Row]) -> std::io::Result<()> {
    let Some((_, first)) = rows.first() else { return Ok(()) };
    let mut header = vec!["strategy", "spp", "seconds", "rel. MSE", "ESS / n", "efficiency", "95% interval"];
    header.extend(first.reference.iter().flat_map(|_| ["FLIP", "bias"]));
    let any_understated = rows.iter().flat_map(|(_, row)| &row.trials).any(|trial| trial.understated.is_some());
    header.extend(any_understated.then_some("note"));
    let cells = |(index, trial): (usize, &Trial)| {
        let mut cells = vec![
            trial.strategy.clone(),
            format!("{:.0}", trial.spp),
            significant(trial.seconds, 3),
            significant(trial.rel_mse, 3),
            format!("{:.3}", trial.ess_fraction),
            times(trial.efficiency),
            if index == 0 { String::new() } else { efficiency_interval(trial) },
        ];
        cells.extend(trial.flip.map(|flip| significant(flip, 3)));
        cells.extend(trial.bias.as_ref().map(ToString::to_string));
        cells.extend(any_understated.then(|| trial.understated.as_ref().map(ToString::to_string).unwrap_or_default()));
        cells
    };
    output::print(format_args!("{}: {}\n", first.scene, describe_budget(first.budget)))?;
    for (label, comparison) in rows {
        if !label.is_empty() {
            output::print(label)?;
        }
        output::table(&header, comparison.trials.iter().enumerate().map(cells))?;
        output::print("")?;
    }
    output::print(format_args!("rel. MSE    {}", first.formula()))?;
    if any_understated {
        output::print(
            "            which is too low where pixels have missed their light; --reference auto measures it",
        )?;
    }
    output::print("efficiency  1 / (rel. MSE × seconds), as a multiple of the first strategy's")
}
