//! `--sweep`: the command line read again with each value, so that it works on any numeric option.

use std::any::TypeId;
use std::ffi::OsString;
use std::str::FromStr;

use clap::{Arg, Command, Parser};

use super::Failure;

const MAX_VALUES: usize = 10_000;

/// An option's name and the values that it takes in turn.
#[derive(Clone, Debug)]
pub(super) struct Sweep {
    pub name: String,
    values: Vec<f64>,
    /// Whether the values fill a range, and so may be rounded for an option that counts.
    spaced: bool,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write NAME=a,b,c or NAME=from:to:count";
        let (name, values) = text.split_once('=').ok_or(FORM)?;
        let number = |text: &str| {
            let number = text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| format!("`{text}` is not a finite number; {FORM}"))
        };
        let spaced = values.contains(':');
        let mut values = values.split(if spaced { ':' } else { ',' }).map(number).collect::<Result<Vec<_>, _>>()?;
        if spaced {
            let [from, to, count] = values[..] else { return Err(FORM.into()) };
            if count.fract() != 0.0 || !(1.0..=MAX_VALUES as f64).contains(&count) {
                return Err(format!("the count must be a whole number from 1 to {MAX_VALUES}; {FORM}"));
            }
            // Twelve digits turn 0.30000000000000004 back into the 0.3 that was meant.
            let at = |share: f64| number(&format!("{:.11e}", from * (1.0 - share) + to * share));
            values = (0..count as usize).map(|i| at(i as f64 / (count - 1.0).max(1.0))).collect::<Result<_, _>>()?;
        }
        Ok(Self { name: name.trim().trim_start_matches('-').replace('_', "-").to_lowercase(), values, spaced })
    }
}

impl Sweep {
    /// Each value, and the `typed` command line as it parses with that value.
    pub fn settings<P: Parser>(&self, experiment: &str, typed: &[OsString]) -> Result<Vec<(f64, P)>, Failure> {
        let (flag, whole) = self.option(&P::command(), experiment)?;
        let mut values = self.values.clone();
        if whole && self.spaced {
            values.iter_mut().for_each(|value| *value = value.round());
            values.dedup();
        }
        let (options, rest) = typed.split_at(typed.iter().position(|word| word == "--").unwrap_or(typed.len()));
        let setting = |value: f64| {
            let added = [OsString::from(format!("{flag}={value}"))];
            match P::try_parse_from(options.iter().chain(&added).chain(rest)) {
                Ok(parsed) => Ok((value, parsed)),
                Err(error) => {
                    let message = error.to_string();
                    let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                    Err(format!("cannot sweep {}: {cause}", self.name).into())
                }
            }
        };
        values.into_iter().map(setting).collect()
    }

    /// The flag that the name stands for, and whether it takes whole numbers.
    fn option(&self, cli: &Command, experiment: &str) -> Result<(String, bool), Failure> {
        let command = cli.find_subcommand("estimate").and_then(|estimate| estimate.find_subcommand(experiment));
        let is = |arg: &Arg, types: &[TypeId]| types.iter().any(|id| arg.get_value_parser().type_id() == *id);
        let whole = |arg: &Arg| is(arg, &[TypeId::of::<u64>(), TypeId::of::<u32>(), TypeId::of::<usize>()]);
        let name = |arg: &Arg| arg.get_short().map(String::from).or(arg.get_long().map(String::from));
        let own = command.into_iter().flat_map(Command::get_arguments);
        let numeric: Vec<&Arg> =
            own.chain(cli.get_arguments()).filter(|arg| whole(arg) || is(arg, &[TypeId::of::<f64>()])).collect();
        let named = |arg: &&&Arg| arg.get_long() == Some(&self.name) || name(arg).as_ref() == Some(&self.name);
        let Some(arg) = numeric.iter().find(named) else {
            let known = numeric.iter().filter_map(|arg| name(arg)).collect::<Vec<_>>().join(", ");
            return Err(format!("{experiment} has no numeric option `{}`; sweep one of {known}", self.name).into());
        };
        Ok((arg.get_long().map_or_else(|| format!("-{}", self.name), |long| format!("--{long}")), whole(arg)))
    }
}
