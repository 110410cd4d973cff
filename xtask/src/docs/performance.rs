//! Timings as Markdown and as a chart.

use anyhow::{Context, Result};

use crate::timing::{ON_AVX2, Timing};

impl Timing {
    /// The fastest peer, and pcanet's speedup over it: from `rust_ms`, or else from `command_ms`.
    fn compute_speedup(&self) -> Option<(&(String, f64), f64)> {
        let fastest_peer = self.peers.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((fastest_peer, fastest_peer.1 / self.rust_ms.or(self.command_ms)?))
    }
}

fn format_milliseconds(time: f64) -> String {
    format!("{time:.*}", (2.0 - time.log10().floor()).clamp(0.0, 5.0) as usize)
}

pub fn format_table_row(timing: &Timing) -> String {
    let [rust_ms, command_ms, python_ms] = [timing.rust_ms, timing.command_ms, timing.python_ms]
        .map(|time| time.map_or(String::new(), format_milliseconds));
    let (peer, ratio) = timing
        .compute_speedup()
        .map(|((name, time), ratio)| (format!("{} ({name})", format_milliseconds(*time)), format!("**{ratio:.1}x**")))
        .unwrap_or_default();
    format!(
        "| {} | {rust_ms} | {command_ms} | {python_ms} | {peer} | {} |",
        timing.job,
        format!("{ratio} {}", timing.remark).trim()
    )
}

pub fn format_tables(timings: &[Timing]) -> String {
    const HEADER: &str = "| job | crate, ms | command, ms | Python, ms | fastest peer, ms | ratio |\n| --- | --- | --- | --- | --- | --- |";
    let format_table = |group: &[Timing]| {
        format!(
            "### {}\n\n{HEADER}\n{}\n",
            group[0].group,
            group.iter().map(format_table_row).collect::<Vec<_>>().join("\n")
        )
    };
    timings.chunk_by(|a, b| a.group == b.group).map(format_table).collect::<Vec<_>>().join("\n")
}

pub fn format_page(timings: &[Timing], hardware: &str) -> String {
    include_str!("performance.md").replace("{hardware}", hardware).replace("{tables}", &format_tables(timings))
}

/// The README's description of each headline job, and its name in `performance.json`.
const HEADLINE_JOBS: [(&str, &str); 4] = [
    ("`pcanet2` features of a 150 x 130 image", "pcanet2, 150 x 130, k 5, L 10, grid 11"),
    ("A prediction by `auto`'s largest models", "predict with a model at auto's limit of work, 160 x 160"),
    ("Cosine search, 1000 queries in 2000 vectors", "cosine search, 1000 queries in 2000 x 4000"),
    ("Fitting `auto` to 1000 images of 128 x 128, on two cores", "fit on 1000 images of 128 x 128, two threads"),
];

pub fn format_headlines(timings: &[Timing], hardware: &str) -> Result<String> {
    let mut text = format!(
        "Measured on {hardware}.\n\n| Job | Time | Speed relative to the fastest peer |\n| --- | --- | --- |\n"
    );
    for (description, job) in HEADLINE_JOBS {
        let timing = timings.iter().find(|timing| timing.job == job && !timing.group.ends_with(ON_AVX2));
        let (timing, time) = timing
            .and_then(|timing| Some((timing, timing.rust_ms?)))
            .with_context(|| format!("performance.json has no job `{job}`; run `cargo xtask bench --write-docs`"))?;
        let time = if time < 1000.0 { format!("{time:.1} ms") } else { format!("{:.1} s", time / 1000.0) };
        let speedup =
            timing.compute_speedup().map_or(String::new(), |((peer, _), ratio)| format!("{ratio:.1}x ({peer})"));
        text += &format!("| {description} | {time} | {speedup} |\n");
    }
    Ok(text)
}

/// One bar for each job that has a third-party baseline, on a logarithmic axis.
pub fn render_chart(timings: &[Timing]) -> String {
    let bars: Vec<(&String, f64)> = timings
        .iter()
        .filter(|timing| timing.group != "scaling" && !timing.group.ends_with(ON_AVX2))
        .filter_map(|timing| Some((&timing.job, timing.compute_speedup()?.1)))
        .collect();
    let (height, compute_x) = (20 * bars.len() + 30, |ratio: f64| 470.0 + 160.0 * ratio.clamp(0.5, 100.0).log10());
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="850" height="{height}" font-family="sans-serif" font-size="12">"#
    );
    svg += r#"<rect width="100%" height="100%" fill="white"/>"#;
    for tick in [1.0, 3.0, 10.0, 30.0, 100.0] {
        svg += &format!(
            "\n<path d=\"M{0:.0} 20V{height}\" stroke=\"#ccc\"/><text x=\"{0:.0}\" y=\"14\" text-anchor=\"middle\">{tick}x</text>",
            compute_x(tick)
        );
    }
    for (y, (job, ratio)) in (34..).step_by(20).zip(bars) {
        svg += &format!("\n<text x=\"410\" y=\"{}\" text-anchor=\"end\">{job}</text>", y + 4);
        svg += &format!("<path d=\"M470 {y}H{:.0}\" stroke=\"#2563b0\" stroke-width=\"13\"/>", compute_x(ratio));
        svg += &format!("<text x=\"{:.0}\" y=\"{}\">{ratio:.1}</text>", compute_x(ratio.max(1.0)) + 5.0, y + 4);
    }
    svg + "\n</svg>\n"
}
