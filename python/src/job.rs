//! A command at work on other threads. Python's own thread waits for it, and calls the user's functions for it.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use reweight::cli::session::{self, Call, CallError, Evaluate};

use super::{Answer, Error};

/// How often Python gets to look for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

enum Event {
    Question { function: String, dimension: usize, points: Vec<f64>, reply: Sender<Vec<u8>> },
    End(Box<Result<session::Answer, CallError>>),
    Unwound,
}

#[pyclass(frozen)]
pub struct Job {
    events: Mutex<Receiver<Event>>,
    reply: Mutex<Option<Sender<Vec<u8>>>>,
    stop: Arc<AtomicBool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pymethods]
impl Job {
    #[new]
    fn new(arguments: Vec<OsString>, functions: Vec<(String, Option<usize>)>) -> PyResult<Self> {
        let (sender, events) = channel();
        let asker = sender.clone();
        let evaluate: Evaluate = Arc::new(move |function, dimension, points, values| {
            let (reply, replied) = channel();
            let question = Event::Question { function: function.into(), dimension, points: points.into(), reply };
            let bytes = asker.send(question).ok().and_then(|()| replied.recv().ok()).ok_or("the caller has left")?;
            bytemuck::cast_slice_mut(values).copy_from_slice(&bytes);
            Ok(())
        });
        let stop = Arc::new(AtomicBool::new(false));
        let call = Call { arguments, functions, evaluate, stop: stop.clone() };
        std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
            let ended = catch_unwind(AssertUnwindSafe(|| call.run()));
            let _ = sender.send(ended.map_or(Event::Unwound, |result| Event::End(result.into())));
        })?;
        Ok(Self { events: events.into(), reply: Mutex::default(), stop })
    }

    /// The answer; or a function's name, a dimension and points, which `reply` must follow; or nothing for now.
    fn wait(&self, py: Python) -> PyResult<Py<PyAny>> {
        match py.detach(|| lock(&self.events).recv_timeout(PATIENCE)) {
            Err(RecvTimeoutError::Timeout) => Ok(py.None()),
            Ok(Event::Question { function, dimension, points, reply }) => {
                *lock(&self.reply) = Some(reply);
                (function, dimension, PyByteArray::new(py, bytemuck::cast_slice(&points))).into_py_any(py)
            }
            Ok(Event::End(result)) => Answer(result.map_err(exception)?).into_py_any(py),
            Ok(Event::Unwound) | Err(RecvTimeoutError::Disconnected) => {
                Err(PyRuntimeError::new_err("reweight has failed, which is a bug; stderr says where"))
            }
        }
    }

    /// Takes a float64 for each point.
    fn reply(&self, values: Vec<u8>) {
        lock(&self.reply).take().map(|reply| reply.send(values));
    }

    /// Asks the command to end, waits a little, and returns whether it has.
    fn stop(&self, py: Python) -> bool {
        self.stop.store(true, Ordering::Relaxed);
        lock(&self.reply).take();
        let event = py.detach(|| lock(&self.events).recv_timeout(PATIENCE));
        !matches!(event, Ok(Event::Question { .. }) | Err(RecvTimeoutError::Timeout))
    }
}

fn exception(error: CallError) -> PyErr {
    match error {
        CallError::Refused(message) => Error::new_err(message),
        CallError::Unknown(message) => PyTypeError::new_err(message),
    }
}
