//! The `pcanet` command: argument handling and presentation.

mod arguments;
mod commands;
mod data_arguments;
mod labelled_data;
mod outputs;
mod recipe_arguments;
mod summary;
mod terminal;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use terminal::Terminal;

fn main() -> ExitCode {
    pcanet::retain_freed_memory();
    let arguments = Arguments::parse();
    let terminal = Terminal::new(arguments.quiet);
    let Err(error) = run_command(arguments, &terminal) else { return ExitCode::SUCCESS };
    drop(terminal);
    let (message, code) = match (error.downcast_ref::<std::io::Error>(), error.downcast_ref::<pcanet::Error>()) {
        // The reader closed the pipe, which is not a failure.
        (Some(io), _) if io.kind() == ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        (_, Some(pcanet::Error::Cancelled)) => ("interrupted; no file was changed".into(), 130),
        (_, Some(pcanet::Error::Recipe(_))) => (format!("error: {error}"), 2),
        _ if error.is::<commands::FailedRows>() => (format!("error: {error}"), 3),
        _ => (format!("error: {error}"), 1),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    ExitCode::from(code)
}

fn run_command(arguments: Arguments, terminal: &Terminal) -> anyhow::Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.into()).build_global()?;
    match arguments.command {
        Command::Check(command) => command.execute_command(terminal),
        Command::Fit(command) => command.execute_command(terminal),
        Command::Predict(command) => command.execute_command(terminal),
        Command::Extract(command) => command.execute_command(terminal),
        Command::Evaluate(command) => command.execute_command(terminal),
        Command::Enroll(command) => command.execute_command(terminal),
        Command::Verify(command) => command.execute_command(),
        Command::Inspect(command) => command.execute_command(terminal),
        Command::Recipe(command) => command.execute_command(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "pcanet", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
