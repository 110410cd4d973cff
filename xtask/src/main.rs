//! The repository's maintenance commands: argument parsing and presentation over the library crates.

mod bench;
mod docs;
mod fetch;
mod generate;
mod paths;
mod python;
mod storage;
mod tables;
mod timing;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    ReproduceTables(tables::Tables),
    Fetch(fetch::Fetch),
    Bench(bench::Bench),
    Generate(generate::Generate),
    Docs(docs::Docs),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::ReproduceTables(command) => command.run(),
        Command::Fetch(command) => command.fetch_datasets(),
        Command::Bench(command) => command.run(),
        Command::Generate(command) => command.run(),
        Command::Docs(command) => command.run(),
    };
    match result {
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_none_or(|io| io.kind() != std::io::ErrorKind::BrokenPipe) =>
        {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
