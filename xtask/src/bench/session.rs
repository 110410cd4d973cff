//! The timer, the scratch directory, and the Python process that times the peers.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use npyz::{WriteOptions, WriterBuilder};
use serde_json::Value;

use crate::timing::Timing;

pub struct Session {
    pub group: String,
    pub timings: Vec<Timing>,
    directory: tempfile::TempDir,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

/// The minimum time of `operation` in milliseconds on `thread_count` threads. Runs at least 3 times and 1 s, with a 10 s timeout.
pub fn measure_min_time<T, E: Into<anyhow::Error> + Send>(
    thread_count: usize,
    mut operation: impl FnMut() -> Result<T, E> + Send,
) -> Result<f64> {
    rayon::ThreadPoolBuilder::new().num_threads(thread_count).build()?.install(|| {
        let (loop_start, mut times) = (Instant::now(), Vec::new());
        while loop_start.elapsed() < Duration::from_secs(if times.len() < 3 { 10 } else { 1 }) {
            let start = Instant::now();
            std::hint::black_box(operation().map_err(Into::into)?);
            times.push(1e3 * start.elapsed().as_secs_f64());
        }
        Ok(times.into_iter().fold(f64::MAX, f64::min))
    })
}

impl Session {
    pub fn start_session(python: &Path) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let mut script_command = crate::python::build_script_command(python, "speed.py");
        let mut child_process = script_command
            .arg(directory.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot execute {}", python.display()))?;
        let (requests, replies) = child_process
            .stdin
            .take()
            .zip(child_process.stdout.take())
            .context("the speed.py process has no stdin or stdout pipe")?;
        let mut session =
            Self { group: String::new(), timings: Vec::new(), directory, requests, replies: BufReader::new(replies) };
        // Wait for the script's imports to finish before timing anything.
        session.read_reply()?;
        Ok(session)
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Writes a `.npy` file into the scratch directory, for the peers and the command.
    pub fn write_array(&self, name: &str, shape: &[usize], values: impl IntoIterator<Item = f32>) -> Result<()> {
        let shape: Vec<u64> = shape.iter().map(|&axis_length| axis_length as u64).collect();
        let file = std::io::BufWriter::new(std::fs::File::create(self.get_path(name))?);
        let mut array = WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        array.extend(values)?;
        Ok(array.finish()?)
    }

    /// The minimum time of the `pcanet` command in milliseconds, from start to exit.
    pub fn time_command(&self, command_line: &str) -> Result<f64> {
        let mut command = Command::new(std::env::current_exe()?.with_file_name("pcanet"));
        command.current_dir(self.directory.path()).args(command_line.split(' ')).arg("--quiet").stdout(Stdio::null());
        measure_min_time(1, || {
            ensure!(command.status()?.success(), "pcanet {command_line} failed");
            Ok(())
        })
    }

    fn read_reply(&mut self) -> Result<BTreeMap<String, f64>> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        serde_json::from_str(&line)
            .context("speed.py returned no valid JSON; install xtask/peers/requirements.txt, and name the interpreter with --python")
    }

    /// Sends `request` to the Python process, and records its times in `timing`.
    pub fn compare_with_peers(&mut self, mut timing: Timing, request: Value) -> Result<()> {
        writeln!(self.requests, "{request}")?;
        let mut times = self.read_reply()?;
        timing.python_ms = times.remove("pcanet");
        timing.peers = times.into_iter().collect();
        self.record_timing(timing);
        Ok(())
    }

    pub fn record_timing(&mut self, timing: Timing) {
        eprintln!("{}", crate::docs::performance::format_table_row(&timing));
        match self.timings.iter_mut().find(|existing| existing.group == self.group && existing.job == timing.job) {
            Some(existing) => existing.merge_minimum(timing),
            None => self.timings.push(Timing { group: self.group.clone(), ..timing }),
        }
    }
}
