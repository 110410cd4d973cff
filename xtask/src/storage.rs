//! Reads and writes the measurements under `docs/generated`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const RESULTS_PATH: &str = "docs/generated/results.json";
pub const ABLATION_PATH: &str = "docs/generated/ablation.json";
pub const PERFORMANCE_PATH: &str = "docs/generated/performance.json";
/// The description of the machine that measured [`PERFORMANCE_PATH`].
pub const HARDWARE_PATH: &str = "docs/generated/hardware.txt";

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    pcanet::write_atomically(path, |file| {
        file.write_all(text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
    })
}

/// A JSON list with one entry per line, which keeps its diffs readable.
pub fn write_list<T: Serialize>(path: &Path, entries: &[T]) -> Result<()> {
    let lines = entries.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    write_text(path, &format!("[\n{}\n]\n", lines.join(",\n")))
}

/// Reads a JSON list; a missing file yields an empty list.
pub fn read_list<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    serde_json::from_slice(&std::fs::read(path)?)
        .with_context(|| format!("{} is corrupt; restore it from git", path.display()))
}

/// The processor, core count and widest instruction set.
pub fn describe_hardware() -> String {
    let cpu_info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let get_field = |name: &str| {
        cpu_info
            .lines()
            .find(|line| line.starts_with(name))
            .and_then(|line| line.split_once(": "))
            .map(|(_, value)| value)
    };
    let family = get_field("cpu family").map_or(String::new(), |family| format!(" (family {family})"));
    let (core_count, isa) = (
        std::thread::available_parallelism().map_or(1, usize::from),
        pcanet_linalg::Isa::list_available()[0].get_name(),
    );
    format!("{core_count} cores of {}{family}, with {isa}", get_field("model name").unwrap_or(std::env::consts::ARCH))
}
