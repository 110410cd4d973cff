//! Accuracy tables in Markdown: the results page, the README's headlines and the ablation.

use pcanet_benchmarks::tables::{BENCHMARKS, Benchmark};
use pcanet_eval::{Row, collect_unique};

use crate::python::NETWORKS;

/// The README's description, the dataset and the protocol prefix of each headline outside the few-label sets.
const HEADLINE_TASKS: [(&str, &str, &str); 4] = [
    ("Faces under Yale B's hardest lights, from one image a person", "yale-b", "subset 5"),
    ("ORL faces, from one image a person", "orl", "one shot"),
    ("KTH-TIPS textures, from 40 images a class", "kth-tips", "ten splits"),
    ("Clothes, from 1000 images", "fashion-1k", "own split"),
];

pub fn format_page(rows: &[Row]) -> String {
    let (measured, absent): (Vec<_>, Vec<_>) = BENCHMARKS.iter().partition(|benchmark| has_rows(rows, benchmark));
    let join_names =
        |benchmarks: &[&Benchmark]| benchmarks.iter().map(|benchmark| benchmark.name).collect::<Vec<_>>().join(", ");
    let introduction = include_str!("results.md")
        .replace("{run}", &join_names(&measured))
        .replace("{absent}", &join_names(&absent))
        .replace("{few_label}", format_few_label_table(rows).trim_end());
    let sections: Vec<String> = BENCHMARKS
        .iter()
        .filter(|benchmark| !benchmark.is_few_label())
        .map(|benchmark| benchmark.format_section(rows))
        .collect();
    format!("{introduction}\n{}", sections.join("\n"))
}

/// One line for each few-label set that was run, then the mean of each method that was run on all of them.
fn format_few_label_table(rows: &[Row]) -> String {
    let datasets: Vec<&str> = iter_few_label_benchmarks(rows).map(|benchmark| benchmark.name).collect();
    if datasets.is_empty() {
        return "**Not run.**\n".into();
    }
    let methods = select_methods(rows);
    let mut lines = Vec::new();
    for dataset in &datasets {
        let cells =
            methods.iter().map(|method| find_row(rows, dataset, "", method).map_or(String::new(), Row::format_cell));
        lines.push(format_table_row(strip_directory(dataset), cells));
    }
    let means = methods
        .iter()
        .map(|method| compute_mean(rows, &datasets, method).map_or(String::new(), |mean| format!("**{mean:.1}**")));
    lines.push(format_table_row("**mean**", means));
    format_header("set", &methods) + &lines.concat()
}

/// The README's table. The highest accuracy of each line is bold.
pub fn format_headlines(rows: &[Row]) -> String {
    let methods = select_methods(rows);
    let few_label_tasks =
        iter_few_label_benchmarks(rows).map(|benchmark| (benchmark.summary.trim_end_matches('.'), benchmark.name, ""));
    let format_task = |(description, dataset, protocol)| {
        let values: Vec<_> =
            methods.iter().map(|method| find_row(rows, dataset, protocol, method).map(|row| row.value)).collect();
        let maximum = values.iter().flatten().copied().reduce(f64::max);
        let cells = values.into_iter().map(|value| match value {
            Some(accuracy) if value == maximum => format!("**{accuracy:.1}%**"),
            Some(accuracy) => format!("{accuracy:.1}%"),
            None => String::new(),
        });
        format_table_row(description, cells)
    };
    format_header("Task", &methods)
        + &HEADLINE_TASKS.into_iter().chain(few_label_tasks).map(format_task).collect::<String>()
}

/// The first method's accuracy on each set, then each other method's difference from it.
pub fn format_ablation(rows: &[Row]) -> String {
    const COMMAND: &str = "`cargo xtask reproduce-tables --ablation --data DIR --write-docs`";
    let Some(baseline) = rows.first().map(|row| row.method.as_str()) else {
        return format!("**Not run.** {COMMAND} generates this table.\n");
    };
    let datasets = collect_unique(rows.iter().map(|row| row.dataset.as_str()));
    let headings: Vec<&str> = datasets.iter().map(|dataset| strip_directory(dataset)).chain(["mean"]).collect();
    let format_method = |method: &str| {
        let format_cell = |datasets: &[&str]| {
            let (value, reference) = (compute_mean(rows, datasets, method)?, compute_mean(rows, datasets, baseline)?);
            Some(if method == baseline { format!("{value:.1}") } else { format!("{:+.1}", value - reference) })
        };
        let cells = datasets.chunks(1).chain([&datasets[..]]).map(|datasets| format_cell(datasets).unwrap_or_default());
        format_table_row(&format!("`{method}`"), cells)
    };
    let lines: String =
        collect_unique(rows.iter().map(|row| row.method.as_str())).into_iter().map(format_method).collect();
    format!(
        "{}{lines}\nThe first line is accuracy in percent; the others are differences from it, each with one setting pinned.\n{COMMAND} generates this table.\n",
        format_header("recipe", &headings)
    )
}

fn has_rows(rows: &[Row], benchmark: &Benchmark) -> bool {
    rows.iter().any(|row| row.dataset == benchmark.name)
}

fn iter_few_label_benchmarks(rows: &[Row]) -> impl Iterator<Item = &'static Benchmark> {
    BENCHMARKS.iter().filter(|benchmark| benchmark.is_few_label() && has_rows(rows, benchmark))
}

/// The columns of the compact tables: the two recipes and the networks, if they occur in `rows`.
fn select_methods(rows: &[Row]) -> Vec<&'static str> {
    let methods = ["auto", "pcanet2"].into_iter().chain(NETWORKS.iter().map(|network| network.row_name));
    methods.filter(|method| rows.iter().any(|row| row.method == *method)).collect()
}

fn find_row<'a>(rows: &'a [Row], dataset: &str, protocol_prefix: &str, method: &str) -> Option<&'a Row> {
    rows.iter().find(|row| row.dataset == dataset && row.protocol.starts_with(protocol_prefix) && row.method == method)
}

/// Returns `None` unless `method` was run on all of `datasets`.
fn compute_mean(rows: &[Row], datasets: &[&str], method: &str) -> Option<f64> {
    let sum: Option<f64> =
        datasets.iter().map(|dataset| find_row(rows, dataset, "", method).map(|row| row.value)).sum();
    Some(sum? / datasets.len() as f64)
}

fn strip_directory(dataset: &str) -> &str {
    dataset.rsplit_once('/').map_or(dataset, |(_, name)| name)
}

fn format_header(first_heading: &str, headings: &[&str]) -> String {
    format_table_row(first_heading, headings.iter().map(ToString::to_string))
        + &"| --- ".repeat(headings.len() + 1)
        + "|\n"
}

fn format_table_row(first_cell: &str, cells: impl Iterator<Item = String>) -> String {
    format!("| {first_cell} | {} |\n", cells.collect::<Vec<_>>().join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_rows(other_method: &str) -> Vec<Row> {
        let make_row = |(dataset, method, value): (&str, &str, f64)| {
            let mut row = Row::default();
            (row.dataset, row.method, row.value) = (format!("few-label/{dataset}"), method.into(), value);
            row
        };
        [
            ("cifar-10", "auto", 40.0),
            ("cifar-10", other_method, 70.0),
            ("omniglot", "auto", 90.0),
            ("omniglot", other_method, 80.0),
        ]
        .map(make_row)
        .into()
    }

    #[test]
    fn headlines_include_sets_where_a_network_is_more_accurate() {
        let table = format_headlines(&make_rows("frozen ResNet-18"));
        assert!(table.contains("| Objects at 32 x 32, from 200 images | 40.0% | **70.0%** |"), "{table}");
    }

    #[test]
    fn few_label_mean_requires_a_row_for_every_set() {
        let rows = make_rows("pcanet2");
        assert!(format_few_label_table(&rows).ends_with("| **mean** | **65.0** | **75.0** |\n"));
        assert!(format_few_label_table(&rows[..3]).ends_with("| **mean** | **65.0** |  |\n"));
    }

    #[test]
    fn ablation_shows_differences_from_the_first_method() {
        let table = format_ablation(&make_rows("auto grid=1"));
        assert!(
            table.contains("| `auto` | 40.0 | 90.0 | 65.0 |\n| `auto grid=1` | +30.0 | -10.0 | +10.0 |"),
            "{table}"
        );
    }
}
