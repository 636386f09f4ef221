//! Runs the command's own code for Python. Options, defaults and results are all the command's.

mod job;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyByteArray;
use reweight::cli::session;

pyo3::create_exception!(reweight, Error, PyValueError, "Input that was refused, with the cause and a remedy.");

/// Bytes that the command reads in place of a file, for as long as this lives.
#[pyclass(frozen)]
struct Loan(reweight::io::Loan);

#[pymethods]
impl Loan {
    #[new]
    fn new(name: &str, ending: &str, contents: PyBackedBytes) -> Self {
        Self(reweight::io::Loan::new(name, ending, Arc::new(contents)))
    }

    #[getter]
    fn path(&self) -> String {
        self.0.path().display().to_string()
    }
}

#[pyclass(frozen)]
struct Answer(session::Answer);

#[pymethods]
impl Answer {
    #[getter]
    fn json(&self) -> &str {
        &self.0.json
    }

    #[getter]
    fn text(&self) -> &str {
        &self.0.text
    }

    #[getter]
    fn has_figure(&self) -> bool {
        self.0.figure.is_some() || self.0.picture.is_some()
    }

    /// The picture's pixels, each as the floats of the EXR's channels.
    fn pixels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let pixels = self.0.picture.as_ref().map_or(&[][..], |(picture, _)| &picture.pixels);
        let each = pixels.first().map_or(1, |pixel| size_of_val(&pixel.values()));
        PyByteArray::new_with(py, each * pixels.len(), |bytes| {
            for (place, pixel) in bytes.chunks_exact_mut(each).zip(pixels) {
                place.copy_from_slice(bytemuck::cast_slice(&pixel.values()));
            }
            Ok(())
        })
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.write(&path)).map_err(|error| Error::new_err(error.to_string()))
    }
}

impl Answer {
    fn write(&self, path: &Path) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        match (&self.0.picture, &self.0.figure) {
            (Some((picture, _)), _) if ending == "exr" => Ok(picture.write_exr(path)?),
            (Some((picture, exposure)), _) if ending == "png" => Ok(picture.write_png(path, *exposure)?),
            (Some(_), _) => Err(format!("{}: end the name in .exr or .png", path.display()).into()),
            (None, Some(draw)) => draw(path),
            (None, None) => Err("this result has no figure; print it instead".into()),
        }
    }
}

#[pyfunction]
fn help(words: Vec<String>) -> String {
    session::help(&words)
}

/// Is the `reweight` command, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| reweight::cli::main_with(arguments));
    (0..=u8::MAX).find(|&code| status == code.into()).unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Answer, Error, Loan, help, job::Job, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
