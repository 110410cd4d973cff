//! Runs a task on a thread pool without the interpreter lock, while the calling thread polls for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pcanet::{Error, Progress, Step};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The thread count (0 for all cores), and a `callback(task, done, total)`.
#[derive(FromPyObject)]
pub struct Runner(usize, Option<Py<PyAny>>);

pub fn to_value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn to_exception(error: Error) -> PyErr {
    let errno = match &error {
        Error::File { error, .. } => {
            if let Error::Io(io) = &**error {
                io.raw_os_error()
            } else {
                None
            }
        }
        Error::Source(source) => match source.downcast_ref() {
            Some(pcanet_data::Error::Io { cause, .. }) => cause.raw_os_error(),
            _ => None,
        },
        _ => None,
    };
    // Given errno, Python selects the subclass, such as FileNotFoundError.
    errno.map_or_else(|| to_value_error(&error), |errno| PyOSError::new_err((errno, error.to_string())))
}

/// A fork inherits no threads, so each process builds its own pools. Those of a parent are never dropped, since
/// that would wait on them. The interpreter lock is held here, so no fork finds the mutex locked.
fn get_thread_pool(_: Python<'_>, thread_count: usize) -> PyResult<Arc<ThreadPool>> {
    type Key = (u32, usize);
    static POOLS: Mutex<Vec<(Key, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let (mut pools, key) = (POOLS.lock().unwrap_or_else(PoisonError::into_inner), (std::process::id(), thread_count));
    if let Some((_, pool)) = pools.iter().find(|(pool_key, _)| *pool_key == key) {
        return Ok(pool.clone());
    }
    let pool = Arc::new(
        ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .map_err(|error| PyOSError::new_err(error.to_string()))?,
    );
    pools.push((key, pool.clone()));
    Ok(pool)
}

impl Runner {
    pub fn run_task<T: Send, E: Into<Error> + Send>(
        &self,
        py: Python<'_>,
        task: impl FnOnce(Progress<'_>) -> Result<T, E> + Send,
    ) -> PyResult<T> {
        let (pool, is_cancelled, latest_step) =
            (get_thread_pool(py, self.0)?, AtomicBool::new(false), Mutex::new(None));
        let handle_step = |step: Step<'_>| {
            if let (Some(_), Ok(mut latest_step)) = (&self.1, latest_step.try_lock()) {
                *latest_step = Some((step.task.to_owned(), step.done, step.total));
            }
            !is_cancelled.load(Ordering::Relaxed)
        };
        let poll_interpreter = |py: Python<'_>| {
            py.check_signals()?;
            let step = latest_step.lock().unwrap_or_else(PoisonError::into_inner).take();
            self.1.as_ref().zip(step).map_or(Ok(()), |(callback, step)| callback.call1(py, step).map(drop))
        };
        let result = py.detach(|| {
            pool.in_place_scope(|scope| {
                let ((sender, receiver), handle_step) = (channel(), &handle_step);
                scope.spawn(move |_| drop(sender.send(task(Progress::new(handle_step)))));
                loop {
                    match receiver.recv_timeout(Duration::from_millis(100)) {
                        Ok(result) => return result.map_err(|error| to_exception(error.into())),
                        Err(RecvTimeoutError::Timeout) => Python::attach(poll_interpreter)
                            .inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?,
                        Err(RecvTimeoutError::Disconnected) => {
                            return Err(to_value_error("the task ended without a result"));
                        }
                    }
                }
            })
        })?;
        poll_interpreter(py).map(|()| result)
    }
}
