/// The progress of a long-running task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step<'a> {
    /// A user-facing description of the task.
    pub task: &'a str,
    /// The number of completed work units.
    pub done: usize,
    /// The total number of work units.
    pub total: usize,
}

/// The progress callback requested cancellation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// A progress callback, which may be called from any thread. The default is a no-op.
#[derive(Clone, Copy, Default)]
pub struct Progress<'a>(Option<&'a (dyn Fn(Step<'_>) -> bool + Sync)>);

impl<'a> Progress<'a> {
    /// Reports to `callback`, which returns `false` to cancel the work.
    pub fn new(callback: &'a (dyn Fn(Step<'_>) -> bool + Sync)) -> Self {
        Self(Some(callback))
    }

    /// Reports that `done` of `total` units of `task` are complete.
    pub fn report(self, task: &str, done: usize, total: usize) -> Result<(), Cancelled> {
        match self.0 {
            Some(callback) if !callback(Step { task, done, total }) => Err(Cancelled),
            _ => Ok(()),
        }
    }
}
