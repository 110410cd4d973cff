//! Generates documentation pages, and marked regions of pages, from the measurements under `docs/generated`.

mod accuracy;
pub mod performance;

use std::fs;

use anyhow::{Context, Result, ensure};
use clap::Args;
use pcanet_eval::Row;

use crate::paths::get_root;
use crate::storage;
use crate::timing::Timing;

/// Rewrite the generated pages and regions from docs/generated, without running a benchmark
#[derive(Args)]
pub struct Docs {
    /// Write nothing, and fail if a page is stale
    #[arg(long)]
    check: bool,
}

impl Docs {
    pub fn run(self) -> Result<()> {
        if self.check { check_pages() } else { write_pages() }
    }
}

pub fn write_pages() -> Result<()> {
    render_stale_pages()?.iter().try_for_each(|(path, text)| storage::write_text(&get_root().join(path), text))
}

fn check_pages() -> Result<()> {
    let stale_paths: Vec<&str> = render_stale_pages()?.into_iter().map(|(path, _)| path).collect();
    ensure!(stale_paths.is_empty(), "stale pages: {}; run `cargo xtask docs`", stale_paths.join(", "));
    Ok(())
}

/// The path and expected content of each page whose file differs from it.
fn render_stale_pages() -> Result<Vec<(&'static str, String)>> {
    let results: Vec<Row> = storage::read_list(&get_root().join(storage::RESULTS_PATH))?;
    let ablation: Vec<Row> = storage::read_list(&get_root().join(storage::ABLATION_PATH))?;
    let timings: Vec<Timing> = storage::read_list(&get_root().join(storage::PERFORMANCE_PATH))?;
    let hardware = read_text(storage::HARDWARE_PATH)?;
    let readme_regions = [
        ("accuracy", accuracy::format_headlines(&results)),
        ("speed", performance::format_headlines(&timings, hardware.trim())?),
    ];
    let pages = [
        ("README.md", render_regions("README.md", &readme_regions)?),
        ("docs/auto.md", render_regions("docs/auto.md", &[("ablation", accuracy::format_ablation(&ablation))])?),
        ("docs/results.md", accuracy::format_page(&results)),
        ("docs/performance.md", performance::format_page(&timings, hardware.trim())),
        ("docs/generated/performance.svg", performance::render_chart(&timings)),
    ];
    Ok(pages.into_iter().filter(|(path, expected)| !read_text(path).is_ok_and(|actual| actual == *expected)).collect())
}

fn read_text(path: &str) -> Result<String> {
    fs::read_to_string(get_root().join(path)).with_context(|| format!("cannot read {path}"))
}

fn render_regions(path: &str, regions: &[(&str, String)]) -> Result<String> {
    regions.iter().try_fold(read_text(path)?, |page, (name, content)| {
        replace_region(&page, name, content)
            .with_context(|| format!("{path} lacks the markers <!-- {name} --> and <!-- /{name} -->"))
    })
}

/// Replaces the text between `<!-- name -->` and `<!-- /name -->`. Returns `None` if a marker is missing.
fn replace_region(page: &str, name: &str, content: &str) -> Option<String> {
    let (start_marker, end_marker) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let (prefix, after_start_marker) = page.split_once(&start_marker)?;
    let (_, suffix) = after_start_marker.split_once(&end_marker)?;
    Some(format!("{prefix}{start_marker}\n\n{content}\n{end_marker}{suffix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_pages_are_current() {
        check_pages().unwrap();
    }

    #[test]
    fn only_the_marked_region_is_replaced() {
        let page = "a <!-- x -->old<!-- /x --> b";
        assert_eq!(replace_region(page, "x", "new\n").unwrap(), "a <!-- x -->\n\nnew\n\n<!-- /x --> b");
        assert_eq!(replace_region("a <!-- x --> b", "x", "new"), None);
    }
}
