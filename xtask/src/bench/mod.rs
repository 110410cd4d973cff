//! Times each feature through each interface, beside its fastest peer in the same run.

mod heads;
mod images;

mod session;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use session::Session;

use crate::paths::get_root;
use crate::timing::{ON_AVX2, Timing};
use crate::{docs, storage};

/// Time the crates, the command line and Python beside their peers
#[derive(Args)]
pub struct Bench {
    /// An interpreter with xtask/peers/requirements.txt installed, and the pcanet package if it is to be timed
    #[arg(long, default_value = "python3", value_name = "PYTHON")]
    python: PathBuf,
    /// Run only these groups [default: all but sweep and criterion]
    #[arg(long, value_delimiter = ',', value_parser = clap::builder::PossibleValuesParser::new(GROUPS.map(|(name, _)| name)))]
    only: Vec<String>,
    /// Restrict pcanet's kernels and the peers to AVX2, on a machine with wider instruction sets
    #[arg(long)]
    avx2: bool,
    /// Repeat the groups this many times, and keep each implementation's minimum time
    #[arg(long, default_value_t = 1, value_name = "N")]
    rounds: usize,
    /// Write every timing
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the timings to docs/performance.md, replacing those of the same groups
    #[arg(long)]
    write_docs: bool,
}

type Group = fn(&mut Session) -> Result<()>;

const GROUPS: [(&str, Group); 8] = [
    ("extraction", images::time_extraction),
    ("pooling", heads::time_pooling),
    ("heads", heads::time_heads),
    ("files", images::time_files),
    ("auto", images::time_auto),
    ("scaling", images::time_scaling),
    ("sweep", images::time_sweep),
    ("criterion", |_| run_cargo(&["bench", "--package", "pcanet"])),
];

fn run_cargo(arguments: &[&str]) -> Result<()> {
    ensure!(
        Command::new(env!("CARGO")).current_dir(get_root()).args(arguments).status()?.success(),
        "cargo {} failed",
        arguments.join(" ")
    );
    Ok(())
}

impl Bench {
    pub fn run(self) -> Result<()> {
        // Each library reads its variable once, at the start of a process.
        if self.avx2 && std::env::var_os("PCANET_ISA").is_none() {
            let limits = [
                ("PCANET_ISA", "avx2"),
                ("ATEN_CPU_CAPABILITY", "avx2"),
                ("ONEDNN_MAX_CPU_ISA", "AVX2"),
                ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
                ("XLA_FLAGS", "--xla_cpu_max_isa=AVX2"),
            ];
            ensure!(
                Command::new(std::env::current_exe()?)
                    .args(std::env::args_os().skip(1))
                    .envs(limits)
                    // `torch.compile` would otherwise reuse code that it compiled for wider vectors.
                    .env("TORCHINDUCTOR_CACHE_DIR", get_root().join("target/torch-avx2"))
                    .status()?
                    .success(),
                "the benchmark failed"
            );
            return Ok(());
        }
        run_cargo(&["build", "--quiet", "--release", "--package", "pcanet-cli"])?;
        let mut session = Session::start_session(&self.python)?;
        let is_requested = |name: &str| {
            if self.only.is_empty() {
                !["sweep", "criterion"].contains(&name)
            } else {
                self.only.iter().any(|only| only == name)
            }
        };
        for (name, group) in GROUPS.repeat(self.rounds).into_iter().filter(|(name, _)| is_requested(name)) {
            session.group = if self.avx2 { format!("{name}{ON_AVX2}") } else { name.into() };
            group(&mut session)?;
        }
        let timings = session.timings;
        println!("On {}.\n\n{}", storage::describe_hardware(), docs::performance::format_tables(&timings));
        self.json.iter().try_for_each(|path| storage::write_list(path, &timings))?;
        if self.write_docs {
            let path = get_root().join(storage::PERFORMANCE_PATH);
            let mut all_timings: Vec<Timing> = storage::read_list(&path)?;
            all_timings.retain(|old| timings.iter().all(|new| new.group != old.group));
            all_timings.extend(timings);
            all_timings.sort_by_key(|timing| {
                (timing.group.ends_with(ON_AVX2), GROUPS.iter().position(|(name, _)| timing.group.starts_with(name)))
            });
            storage::write_list(&path, &all_timings)?;
            storage::write_text(&get_root().join(storage::HARDWARE_PATH), &(storage::describe_hardware() + "\n"))?;
            docs::write_pages()?;
        }
        Ok(())
    }
}
