//! The files and formulas that an experiment reads.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Failure;
use crate::cli::session;
use crate::estimators::{Function, Variables};

/// The longest formula in a file, in bytes.
const MAX_TEXT: u64 = 64 << 20;

/// What a command has read so far. A sweep prepares its experiment for each value, and a pipe cannot be read twice.
#[derive(Default)]
pub(super) struct Inputs(RefCell<HashMap<&'static str, Arc<dyn Any + Send + Sync>>>);

impl Inputs {
    /// Reads on the first call under this `name` only.
    pub fn once<T: Any + Send + Sync>(
        &self,
        name: &'static str,
        read: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Arc<T>, Failure> {
        if let Some(known) = self.0.borrow().get(name).and_then(|known| known.clone().downcast().ok()) {
            return Ok(known);
        }
        let fresh = Arc::new(read()?);
        self.0.borrow_mut().insert(name, fresh.clone());
        Ok(fresh)
    }

    /// The value of a formula's `option`: in x1..xD or the `variables`, and summed over the rows of any `data`.
    pub fn function(
        &self,
        option: &'static str,
        typed: &str,
        variables: Option<&Variables>,
        data: Option<&Path>,
    ) -> Result<Function, Failure> {
        match session::function(typed, variables.map(|variables| variables.names().len())) {
            Some(_) if data.is_some() => {
                return Err(format!("{typed} cannot see --data; let it sum over the rows itself").into());
            }
            Some(function) => return function,
            None => {}
        }
        self.parse(option, typed, |text| match (variables, data) {
            (None, _) => Ok(text.parse()?),
            (Some(variables), None) => Ok(variables.formula(text)?),
            (Some(variables), Some(path)) => Ok(variables.sum_over_file(text, path)?),
        })
    }

    /// The value of an `option` that declares variables.
    pub fn variables(&self, option: &'static str, typed: &str) -> Result<Variables, Failure> {
        self.parse(option, typed, |text| Ok(text.parse()?))
    }

    /// Parses what was typed or, after an @, the file that it names.
    fn parse<T: Any + Clone + Send + Sync>(
        &self,
        option: &'static str,
        typed: &str,
        parse: impl FnOnce(&str) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let parsed = self.once(option, || {
            let parsed = file(typed).map_or_else(|| Ok(typed.into()), read_text).and_then(|text| parse(&text));
            let place = file(typed).map(|_| format!(" {typed}")).unwrap_or_default();
            Ok(parsed.map_err(|error| format!("{option}{place}: {error}"))?)
        });
        parsed.map(Arc::unwrap_or_clone)
    }
}

fn file(typed: &str) -> Option<&Path> {
    typed.strip_prefix('@').map(Path::new)
}

/// The files that these options name with an @.
pub(super) fn files<const N: usize>(options: [&Option<String>; N]) -> Vec<PathBuf> {
    options.into_iter().flatten().filter_map(|typed| file(typed)).map(Path::to_path_buf).collect()
}

fn read_text(path: &Path) -> Result<String, Failure> {
    let mut text = String::new();
    let read = crate::io::open(path).and_then(|source| {
        let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(source);
        decoded.take(MAX_TEXT + 1).read_to_string(&mut text)
    });
    match read {
        Ok(length) if length as u64 > MAX_TEXT => Err("it is over 64 MB; put the data in a table, for --data".into()),
        Ok(_) => Ok(text),
        Err(cause) => Err(format!("cannot read it: {cause}; give the path of a text file in UTF-8").into()),
    }
}
