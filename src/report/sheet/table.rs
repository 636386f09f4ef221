//! The one table of a sheet, for a terminal, a page and LaTeX.

use super::Sheet;
use super::words::{FAILS_CHECK, count, efficiency_text, error_text, interval, times};
use crate::compare::Overall;
use crate::report::significant;

const FIGURES: [&str; 8] = ["spp", "seconds", "rel. MSE", "trimmed", "ESS / n", "FLIP", "efficiency", "95% interval"];

/// A sheet's figures as text: a row for each scene, swept value and column, then the geometric means over scenes.
#[derive(Clone, Debug, PartialEq)]
pub struct FigureTable {
    /// The names of the columns. The last is the bias test.
    pub header: Vec<String>,
    /// The rows of each comparison, and of each geometric mean.
    pub groups: Vec<Vec<Vec<String>>>,
    /// How many columns, from the left, hold names.
    pub names: usize,
}

impl Sheet<'_> {
    /// Its figures.
    pub fn table(&self) -> FigureTable {
        let (scenes, columns) = (self.scene_groups(), self.columns());
        let swept = self.rows.first().and_then(|row| row.step.as_ref());
        let names = |scene: &str, step: Option<&String>, column: &str| -> Vec<String> {
            let scene = (!scenes.is_empty()).then_some(scene);
            scene.into_iter().chain(step.map(String::as_str)).chain([column]).map(String::from).collect()
        };
        let header = names("scene", swept.map(|(key, _)| key), "strategy");
        let mut groups = Vec::new();
        for row in self.rows {
            let cells = row.trials.iter().zip(&columns).map(|(trial, (label, _))| {
                let mut cells = names(&row.scene, row.step.as_ref().map(|(_, value)| value), label);
                cells.extend([
                    count(trial.spp),
                    significant(trial.seconds, 3),
                    error_text(trial, trial.rel_mse),
                    error_text(trial, trial.trimmed_rel_mse),
                    significant(trial.ess_fraction, 2),
                    significant(trial.flip, 3),
                    efficiency_text(trial),
                    interval(trial.efficiency_ci95),
                    match &trial.bias {
                        _ if trial.failed_check.is_some() => FAILS_CHECK.into(),
                        bias => bias.as_ref().map_or("not tested: clipped to 1".into(), ToString::to_string),
                    },
                ]);
                cells
            });
            groups.push(cells.collect());
        }
        for group in &scenes {
            let cells = Overall::of(group).into_iter().zip(&columns).map(|(overall, (label, _))| {
                let some = if overall.scenes < group.len() { format!(" of {}", overall.scenes) } else { String::new() };
                let step = group[0].step.as_ref().map(|(_, value)| value);
                let (error, efficiency) = (significant(overall.trimmed_rel_mse, 3), times(overall.efficiency));
                let figures = ["", "", "", &error, "", "", &efficiency, &interval(overall.efficiency_ci95), ""];
                [names(&format!("geometric mean{some}"), step, label), figures.map(String::from).into()].concat()
            });
            groups.extend(Some(cells.collect::<Vec<_>>()).filter(|cells| !cells.is_empty()));
        }
        let names = header.len();
        let header = header.into_iter().chain(FIGURES.into_iter().chain(["bias"]).map(String::from)).collect();
        FigureTable { header, groups, names }
    }

    /// Its figures as a LaTeX `tabular` that needs no package.
    pub fn to_latex(&self) -> String {
        let FigureTable { header, groups, names } = self.table();
        let line = |cells: &[String]| {
            let (words, figures) = cells[..cells.len() - 1].split_at(names);
            let mut words: Vec<String> = words.iter().map(|word| latex_text(word)).collect();
            if cells[cells.len() - 1].starts_with("biased") {
                words[names - 1] += " (biased)";
            }
            // In braces, a name that starts with [ or * is no argument of the line break above it.
            let words = words.into_iter().map(|word| format!("{{{word}}}"));
            words.chain(figures.iter().map(|figure| latex_figure(figure))).collect::<Vec<_>>().join(" & ") + " \\\\\n"
        };
        let notes = self.method().into_iter().map(|(term, meaning)| format!("% {term}: {}\n", latex_text(&meaning)));
        let body = groups.iter().map(|group| group.iter().map(|row| line(row)).collect::<String>() + "\\hline\n");
        format!(
            "{}\\begin{{tabular}}{{{}{}}}\n\\hline\n{}\\hline\n{}\\end{{tabular}}\n",
            notes.collect::<String>(),
            "l".repeat(names),
            "r".repeat(FIGURES.len()),
            line(&header),
            body.collect::<String>(),
        )
    }
}

fn latex_text(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '×' => "$\\times$".into(),
        '−' => "$-$".into(),
        '²' => "$^2$".into(),
        '≤' => "$\\leq$".into(),
        '≥' => "$\\geq$".into(),
        '≈' => "$\\approx$".into(),
        '∞' => "$\\infty$".into(),
        'α'..='ω' | 'Α'..='Ω' => greek(letter).unwrap_or_else(|| letter.into()),
        _ if letter.is_control() => " ".into(),
        _ => letter.to_string(),
    };
    text.chars().map(escaped).collect()
}

/// pdfLaTeX knows Greek letters only as mathematics, and by their names.
fn greek(letter: char) -> Option<String> {
    const SMALL: &str = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma \
                         sigma tau upsilon phi chi psi omega";
    const CAPITAL: &str = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P _ Sigma T Upsilon Phi X Psi Omega";
    let (names, first) = if letter.is_lowercase() { (SMALL, 'α') } else { (CAPITAL, 'Α') };
    let name = names.split(' ').nth((letter as usize).checked_sub(first as usize)?).filter(|&name| name != "_")?;
    Some(if name.len() == 1 { name.into() } else { format!("$\\{name}$") })
}

/// With powers of ten as a paper writes them.
fn latex_figure(figure: &str) -> String {
    let word = |word: &str| {
        let number = word.trim_end_matches('×');
        match number.split_once('e').filter(|_| number.parse::<f64>().is_ok()) {
            Some((digits, power)) => format!("${digits} \\cdot 10^{{{power}}}${}", latex_text(&word[number.len()..])),
            None => latex_text(word),
        }
    };
    figure.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latex_gets_text_as_text_and_powers_as_powers() {
        assert_eq!(
            latex_text("a_b & \\input{x}^^5c\n%"),
            r"a\_b \& \textbackslash{}input\{x\}\textasciicircum{}\textasciicircum{}5c \%"
        );
        assert_eq!(latex_text("α≤ω ΑΔΩ"), r"$\alpha$$\leq$$\omega$ A$\Delta$$\Omega$");
        assert_eq!(latex_figure("2.5e-7 to 1.2e6× exact"), r"$2.5 \cdot 10^{-7}$ to $1.2 \cdot 10^{6}$$\times$ exact");
    }
}
