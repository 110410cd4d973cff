use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::Args;
use pcanet::Error;
use pcanet_benchmarks::tables::{BENCHMARKS, Benchmark, Selection};
use pcanet_eval::{Checkpoints, Job, Peer, Row, Run, Study};

use crate::paths::get_root;
use crate::python::NETWORKS;
use crate::{docs, storage};

/// The value of `--only` that selects every few-label set.
const FEW_LABEL: &str = "few-label";
/// The settings that `--ablation` pins, one at a time.
const ABLATION_SETTINGS: [&str; 5] = ["kind=nn", "kind=ridge", "grid=1", "orientations=1", "scale=1"];

/// Run the benchmark protocols and print their tables. An interrupted run resumes from its finished folds
#[derive(Args)]
#[command(after_help = "\
Examples:
  cargo xtask reproduce-tables
  cargo xtask reproduce-tables --data data --only yale-b --json yale.json
  cargo xtask reproduce-tables --ablation --data data
  cargo xtask reproduce-tables --only orl-13 --recipe pcanet2 --set grid=2,3,4 --set 'filters=[8,8],[10,10]'")]
pub struct Tables {
    /// A directory with one subdirectory for each set, besides the two bundled ones
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Run only these sets
    #[arg(long, value_name = "DATASET", value_delimiter = ',', value_parser = clap::builder::PossibleValuesParser::new(BENCHMARKS.iter().map(|benchmark| benchmark.name).chain([FEW_LABEL])))]
    only: Vec<String>,
    /// Run only these lines of the tables
    #[arg(long = "method", value_name = "NAME", value_delimiter = ',', conflicts_with_all = ["recipes", "settings"])]
    methods: Vec<String>,
    /// Run these recipes instead, with paired differences from the first
    #[arg(long = "recipe", value_name = "NAME|FILE", value_delimiter = ',')]
    recipes: Vec<String>,
    /// Run each value of a setting, with paired differences from the first
    #[arg(long = "set", value_name = "KEY=VALUE,...")]
    settings: Vec<String>,
    /// Compare `auto` with `auto` under single pinned settings, on the few-label sets in --data or else the bundled sets
    #[arg(long, conflicts_with_all = ["methods", "recipes", "settings", "resnet"])]
    ablation: bool,
    /// Run only each protocol's first folds
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Seeds the splits
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Add a frozen ResNet-18, and DINOv2-small on the few-label sets, run by this interpreter with xtask/peers/requirements.txt
    #[arg(long, value_name = "PYTHON")]
    resnet: Option<PathBuf>,
    /// Write every metric, with its per-fold values and resolved recipe
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results to docs/results.md, replacing those of the same sets and methods; with --ablation, to docs/auto.md
    #[arg(long, conflicts_with_all = ["recipes", "settings"])]
    write_docs: bool,
}

impl Tables {
    fn find_directory(&self, benchmark: &Benchmark) -> Option<PathBuf> {
        let parents = [Some(get_root().join("datasets")), self.data.clone()].into_iter().flatten();
        parents.map(|parent| parent.join(benchmark.name)).find(|directory| directory.is_dir())
    }

    fn select_benchmarks(&self) -> Vec<&'static Benchmark> {
        let filter_benchmarks = |predicate: &dyn Fn(&Benchmark) -> bool| -> Vec<_> {
            BENCHMARKS.iter().filter(|benchmark| predicate(benchmark)).collect()
        };
        if !self.only.is_empty() {
            return filter_benchmarks(&|benchmark| {
                self.only.iter().any(|name| name == benchmark.name || (name == FEW_LABEL && benchmark.is_few_label()))
            });
        }
        if !self.ablation {
            return BENCHMARKS.iter().collect();
        }
        let few_label =
            filter_benchmarks(&|benchmark| benchmark.is_few_label() && self.find_directory(benchmark).is_some());
        if few_label.is_empty() {
            filter_benchmarks(&|benchmark| get_root().join("datasets").join(benchmark.name).is_dir())
        } else {
            few_label
        }
    }

    fn run_benchmark(
        &self,
        benchmark: &Benchmark,
        directory: &Path,
        run: &Run<'_>,
        start: Instant,
    ) -> Result<Vec<Row>> {
        let mut peers = Vec::new();
        for network in NETWORKS.iter().filter(|network| network.supports_benchmark(benchmark)) {
            let Some(python) = &self.resnet else { break };
            peers.push((network.row_name, move |study: &Study<'_>, jobs: &[Job]| {
                network.run_jobs(python, benchmark, study, jobs).map_err(|error| Error::Source(error.into()))
            }));
        }
        let selection = Selection {
            recipes: if self.ablation { vec!["auto".into()] } else { self.recipes.clone() },
            settings: self.settings.clone(),
            methods: self.methods.clone(),
            pinned_settings: if self.ablation { ABLATION_SETTINGS.map(String::from).into() } else { Vec::new() },
            peers: peers.iter().map(|(name, peer)| (*name, peer as Peer<'_>)).collect(),
        };
        let on_start =
            |method: &str| eprintln!("[{:5.0} s] {}: {method}", start.elapsed().as_secs_f64(), benchmark.name);
        Ok(benchmark.run(directory, &selection, run, &on_start)?)
    }

    pub fn run(self) -> Result<()> {
        ensure!(
            self.data.iter().all(|data| data.is_dir()),
            "--data must be a directory; `cargo xtask fetch` downloads the open sets into one"
        );
        let checkpoints = Checkpoints::new(get_root().join("target/checkpoints"));
        let run = Run { seed: self.seed, max_folds: self.folds, checkpoints, ..Run::default() };
        let (mut rows, mut missing_datasets, mut stdout, start) =
            (Vec::new(), Vec::new(), std::io::stdout(), Instant::now());
        writeln!(
            stdout,
            "Rates are in percent, with 95% intervals in brackets. `pcanet2` and `pcanet2-i` standardise each block, which departs from"
        )?;
        writeln!(stdout, "the paper's equation 4; `pcanet2-covm` is that equation as printed.\n")?;
        for benchmark in self.select_benchmarks() {
            match self.find_directory(benchmark) {
                Some(directory) => {
                    let new_rows = self.run_benchmark(benchmark, &directory, &run, start)?;
                    if new_rows.is_empty() {
                        continue;
                    }
                    if self.write_docs && !self.ablation {
                        write_docs(&new_rows)?;
                    }
                    rows.extend(new_rows);
                }
                None => missing_datasets.push(benchmark.name),
            }
            if self.data.is_some() || !self.only.is_empty() || !missing_datasets.contains(&benchmark.name) {
                writeln!(stdout, "{}", benchmark.format_section(&rows))?;
            }
        }
        if !missing_datasets.is_empty() {
            writeln!(
                stdout,
                "Not run, because `--data` has no such directory: {}. docs/datasets.md says how to obtain them.",
                missing_datasets.join(", ")
            )?;
        } else if rows.is_empty() {
            bail!("no table has a line named {:?}", self.methods);
        }
        self.json.iter().try_for_each(|path| storage::write_list(path, &rows))?;
        if self.write_docs && self.ablation && !rows.is_empty() {
            let rows: Vec<Row> = rows.into_iter().map(Row::into_summary).collect();
            storage::write_list(&get_root().join(storage::ABLATION_PATH), &rows)?;
            docs::write_pages()?;
        }
        run.checkpoints.remove_files();
        Ok(())
    }
}

fn write_docs(new_rows: &[Row]) -> Result<()> {
    let path = get_root().join(storage::RESULTS_PATH);
    let mut rows: Vec<Row> = storage::read_list(&path)?;
    let is_same_line = |a: &Row, b: &Row| (&a.dataset, &a.method) == (&b.dataset, &b.method);
    for line in new_rows.chunk_by(is_same_line) {
        let index = rows.iter().position(|row| is_same_line(row, &line[0])).unwrap_or(rows.len());
        rows.retain(|row| !is_same_line(row, &line[0]));
        rows.splice(index..index, line.iter().cloned().map(Row::into_summary));
    }
    storage::write_list(&path, &rows)?;
    docs::write_pages()
}
