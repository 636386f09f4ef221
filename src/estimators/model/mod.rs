//! Named variables with distributions, and formulas in them that may be summed over the rows of a table.
//!
//! Each variable is a function of one standard normal and of the variables before it (Rosenblatt 1952). So a prior
//! or a set of inputs is always N(0, I) to the methods, whatever its bounds, and hierarchies are non-centred until
//! a likelihood calls for the other way.

mod centring;
mod distribution;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::normal::standard_normal;
use super::options::require;
use super::vector::add;
use super::{Function, InvalidOption};
use crate::formula::{Formula, ParseError, coordinates};
use crate::io::{Column, Table, TableError};
use distribution::{FORMS, Quantile};

/// Variables or a formula in them could not be read.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// A declaration is wrong.
    #[error("in `{declaration}`: {problem}")]
    Declaration {
        /// Its text.
        declaration: String,
        /// The cause and the remedy.
        problem: String,
    },
    /// A formula is wrong.
    #[error(transparent)]
    Formula(#[from] ParseError),
    /// The data are wrong.
    #[error(transparent)]
    Table(#[from] TableError),
}

struct Variable {
    /// Formulas in the earlier variables.
    arguments: Vec<Formula>,
    family: &'static str,
    quantile: Quantile,
}

/// The parameters of a model with their priors, or the inputs of a limit state.
///
/// ```
/// use reweight::estimators::{RareEvent, Variables};
/// let inputs: Variables = "strength ~ lognormal(4, 0.1); load ~ gumbel(20, 3)".parse()?;
/// let margin = inputs.formula("strength - load")?;
/// let findings = RareEvent { inputs: Some(inputs), evaluations: Some(15_000), ..RareEvent::new(margin) }.run(0)?;
/// assert_eq!(findings.best, "adaptive");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Variables {
    names: Vec<String>,
    variables: Arc<[Variable]>,
    /// For a centred variable, the shift and the factor that make its coordinate its value.
    centres: Vec<Option<[f64; 2]>>,
}

impl Variables {
    /// The names, in the order in which functions get the values.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A formula in these variables.
    pub fn formula(&self, text: &str) -> Result<Function, ModelError> {
        Ok(Formula::with_names(text, &self.names.iter().map(String::as_str).collect::<Vec<_>>())?.into())
    }

    /// The sum of a formula over the rows of the table at `path`. It also sees the columns, by their names.
    pub fn sum_over_file(&self, text: &str, path: &Path) -> Result<Function, ModelError> {
        let mut names = Formula::names_in(text)?;
        names.retain(|name| !self.names.iter().any(|own| own == name));
        let wanted: Vec<_> = names.iter().map(|name| Column::optional(std::slice::from_ref(name), None, "")).collect();
        let mut table = Table::open(path, &wanted)?;
        let columns: Vec<_> =
            names.iter().enumerate().filter_map(|(i, name)| Some((name.to_string(), table.take(i)?))).collect();
        let others = table.unused().map(|unused| format!("; the file also has {unused}")).unwrap_or_default();
        if columns.is_empty() {
            return Err(table.error(None, format_args!("the formula names none of its columns{others}")).into());
        }
        self.sum_over(text, columns).map_err(|mut error| {
            if let ModelError::Formula(error) = &mut error
                && error.message.starts_with("unknown name")
            {
                error.message += &others;
            }
            error
        })
    }

    /// The sum of a formula over the rows of named columns, which must be equally long.
    pub fn sum_over(&self, text: &str, columns: Vec<(String, Vec<f64>)>) -> Result<Function, ModelError> {
        let (labels, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let rows = columns.first().map_or(0, Vec::len);
        if let Some(odd) = columns.iter().position(|column| column.len() != rows) {
            let problem = format!("it has {} rows, but {} has {rows}", columns[odd].len(), labels[0]);
            return Err(ModelError::Declaration { declaration: labels[odd].clone(), problem });
        }
        let names: Vec<&str> = self.names.iter().chain(&labels).map(String::as_str).collect();
        let (formula, count) = (Formula::with_names(text, &names)?, self.names.len());
        Ok(Function::new(text, count, formula.cost() * rows as f64, move |points, dimension, values| {
            for (point, value) in points.chunks(dimension).zip(values) {
                *value = formula.sum_over(&point[..count], &columns, rows);
            }
            Ok(())
        }))
    }

    /// The variables' values at points of standard normals. An impossible argument gives NaN.
    pub(super) fn values(&self, normals: &[f64]) -> Vec<f64> {
        self.values_and_log_priors(normals).0
    }

    fn values_and_log_priors(&self, normals: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (dimension, mut values) = (self.names.len(), normals.to_vec());
        let [mut log_priors, mut columns @ ..] = [(); 4].map(|()| vec![0.0; normals.len() / dimension]);
        for (index, Variable { arguments, family, quantile }) in self.variables.iter().enumerate() {
            arguments.iter().zip(&mut columns).for_each(|(formula, column)| formula.fill(&values, dimension, column));
            for (row, point) in values.chunks_mut(dimension).enumerate() {
                let (given, mut u) = (&columns.each_ref().map(|column| column[row])[..arguments.len()], point[index]);
                if let Some([shift, factor]) = self.centres[index] {
                    u = (shift + factor * u - given[0]) / given[1];
                    log_priors[row] += (factor / given[1]).ln();
                }
                log_priors[row] += standard_normal(&u).0;
                point[index] = if distribution::allows(family, given) { quantile(u, given) } else { f64::NAN };
            }
        }
        (values, log_priors)
    }

    /// The log of prior times likelihood, as a density of the coordinates behind the variables.
    pub(super) fn joint_density(&self, log_likelihood: &Function) -> Result<Function, InvalidOption> {
        let (own, inner) = (self.clone(), log_likelihood.fill.clone());
        let fill = move |normals: &[f64], dimension, logs: &mut [f64]| {
            let (values, log_priors) = own.values_and_log_priors(normals);
            inner(&values, dimension, logs).map(|()| add(logs, 1.0, &log_priors))
        };
        Ok(Function { fill: Arc::new(fill), ..self.of_normals(log_likelihood)? })
    }

    /// A function of these variables, as one of the standard normals behind them.
    pub(super) fn of_normals(&self, function: &Function) -> Result<Function, InvalidOption> {
        let (own, inner, dimension) = (self.clone(), function.fill.clone(), self.names.len());
        let expected = format_args!("at most {dimension}, the number of named variables");
        require(function.dimension <= dimension, "--dim", function.dimension, expected)?;
        let fill = move |normals: &[f64], _, values: &mut [f64]| inner(&own.values(normals), dimension, values);
        let own = self.clone();
        Ok(Function {
            dimension,
            cost: function.cost + 20.0 * dimension as f64,
            fill: Arc::new(fill),
            describe: Arc::new(move |normals| coordinates(&own.values(normals), &own.names)),
            ..function.clone()
        })
    }
}

impl FromStr for Variables {
    type Err = ModelError;

    /// Reads `name ~ distribution(arguments)`, with `;` or a line end between them.
    fn from_str(text: &str) -> Result<Self, ModelError> {
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
        let (mut names, mut variables) = (Vec::new(), Vec::new());
        let mut declarations: Vec<_> = lines.flat_map(|line| line.split(';')).map(str::trim).collect();
        declarations.retain(|declaration| !declaration.is_empty());
        for declaration in if declarations.is_empty() { vec![""] } else { declarations } {
            let (name, variable) = declare(declaration, &names)
                .map_err(|problem| ModelError::Declaration { declaration: declaration.into(), problem })?;
            names.push(name);
            variables.push(variable);
        }
        Ok(Self {
            centres: vec![None; names.len()],
            names: names.into_iter().map(String::from).collect(),
            variables: variables.into(),
        })
    }
}

impl fmt::Debug for Variables {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Variables({:?})", self.names)
    }
}

fn declare<'a>(text: &'a str, earlier: &[&str]) -> Result<(&'a str, Variable), String> {
    const FORM: &str =
        "write a name, ~ and a distribution, with ; between them, as in `a ~ normal(0, 5); b ~ beta(2, 2)`";
    let (name, rest) = text.split_once('~').filter(|(_, rest)| !rest.contains('~')).ok_or(FORM)?;
    let (family, arguments) = rest.strip_suffix(')').and_then(|rest| rest.split_once('(')).ok_or(FORM)?;
    let name = name.trim();
    if Formula::names_in(name).ok() != Some(vec![name]) {
        return Err("a name is a letter, followed by letters, digits and _".into());
    }
    if earlier.contains(&name) {
        return Err(format!("{name} already has a distribution; rename or remove one"));
    }

    let typed = family.to_lowercase().replace(['_', '-', ' '], "").replace("inverse", "inv");
    let typed = match typed.as_str() {
        "gaussian" | "n" => "normal",
        "student" | "studentt" => "t",
        "exp" => "exponential",
        other => other,
    };
    let form = |(name, meanings): &(&str, &[&str])| format!("{name}({})", meanings.join(", "));
    let Some(known @ &(family, meanings)) = FORMS.iter().find(|form| form.0 == typed) else {
        return Err(format!("unknown distribution; there are {}", FORMS.each_ref().map(form).join(", ")));
    };

    let mut depth = 0;
    let parts = arguments.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    let arguments: Vec<Formula> =
        parts.map(|part| Formula::with_names(part, earlier)).collect::<Result<_, _>>().map_err(|e| e.to_string())?;
    if arguments.len() != meanings.len() {
        return Err(format!("write {}, with a point in decimals", form(known)));
    }
    let constant = |formula: &Formula| (formula.dimension() == 0).then(|| formula.at(&[]).unwrap_or(f64::NAN));
    let constants: Vec<_> = arguments.iter().map(constant).collect();
    if constants.iter().copied().collect::<Option<Vec<_>>>().is_some_and(|all| !distribution::allows(family, &all)) {
        return Err(format!("in {}, all are finite, sizes and shapes are above 0, and low is below high", form(known)));
    }
    let quantile = distribution::quantile(family, &constants)
        .ok_or_else(|| format!("the shape of {} must be a number from 0.001 to 10000", form(known)))?;
    Ok((name, Variable { arguments, family, quantile }))
}
