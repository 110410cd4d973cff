use clap::{Parser, Subcommand};

use crate::commands::*;

/// Recognises faces, textures, medical images and clips from few labelled examples, on a CPU.
#[derive(Parser)]
#[command(
    name = "pcanet",
    version,
    after_help = "\
Examples:
  pcanet check photos/                           show what is read, and what is wrong with it
  pcanet evaluate photos/ --report report.html   estimate accuracy, and show the errors
  pcanet fit photos/ -o photos.model             photos/ has one sub-directory for each class
  pcanet predict photos.model new/               a CSV table of predictions

Exit codes: 0 success; 1 invalid data, model or output; 2 invalid arguments or recipe;
3 `predict` wrote every row, but some have no prediction; 130 interrupted."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use; 0 is one for each core. Results do not depend on it
    #[arg(long, global = true, default_value_t = 0, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024), help_heading = "Running")]
    pub threads: u16,
    /// Print only results and errors
    #[arg(long, short, global = true, help_heading = "Running")]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    Check(Check),
    Fit(Fit),
    Predict(Predict),
    Extract(Extract),
    Evaluate(Evaluate),
    #[command(alias = "enrol")]
    Enroll(Enroll),
    Verify(Verify),
    Inspect(Inspect),
    Recipe(ShowRecipe),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  pcanet completions bash > ~/.local/share/bash-completion/completions/pcanet")]
    Completions {
        shell: clap_complete::Shell,
    },
}
