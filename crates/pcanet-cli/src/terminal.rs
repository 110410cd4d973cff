//! Messages and progress on stderr, and Ctrl-C.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use pcanet::{Progress, Step};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    /// Draws nothing unless stderr is a terminal.
    bar: ProgressBar,
    quiet: bool,
    listener: Box<dyn Fn(Step<'_>) -> bool + Sync>,
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        // The first Ctrl-C lets the work unwind and remove its temporary file; a second one exits immediately.
        let _ = ctrlc::set_handler(|| {
            if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        let style = ProgressStyle::with_template("{prefix}{msg} {wide_bar} {pos}/{len}, {eta} left")
            .expect("the template is fixed");
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() }.with_style(style);
        let (listener_bar, is_visible) = (bar.clone(), !bar.is_hidden());
        let handle_step = move |step: Step<'_>| {
            if is_visible && step.task == "folds" {
                listener_bar.set_prefix(format!("fold {} of {}: ", step.done + 1, step.total));
            } else if is_visible {
                if listener_bar.message() != step.task || listener_bar.length() != Some(step.total as u64) {
                    listener_bar.reset();
                    listener_bar.set_length(step.total as u64);
                    listener_bar.set_message(step.task.to_owned());
                }
                listener_bar.set_position(step.done as u64);
            }
            !IS_INTERRUPTED.load(Ordering::Relaxed)
        };
        Self { bar, quiet, listener: Box::new(handle_step) }
    }

    pub fn get_progress(&self) -> Progress<'_> {
        Progress::new(&*self.listener)
    }

    /// Progress that draws nothing, but still stops on Ctrl-C.
    pub fn get_silent_progress(&self) -> Progress<'_> {
        Progress::new(&|_| !IS_INTERRUPTED.load(Ordering::Relaxed))
    }

    /// Writes a line to stderr, unless `--quiet` is set.
    pub fn print_message(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "{message}"));
        }
    }

    /// Writes a result to stdout, with the progress bar hidden.
    pub fn print_result(&self, bytes: &[u8]) -> std::io::Result<()> {
        self.bar.suspend(|| std::io::stdout().write_all(bytes))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
