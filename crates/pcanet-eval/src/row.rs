use pcanet_metrics::{Interval, compute_mean};
use serde::{Deserialize, Serialize};

/// One metric of one method. Rates are in percent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    /// The dataset's name.
    pub dataset: String,
    /// The split protocol, and the evaluated subset.
    pub protocol: String,
    /// The recipe's name, with any settings that an ablation changed.
    pub method: String,
    /// The metric's name.
    pub metric: String,
    /// The metric's value over all folds.
    pub value: f64,
    /// Its 95% interval, from resampling independent test samples or groups.
    pub interval: Option<[f64; 2]>,
    /// The metric's value in each fold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folds: Vec<f64>,
    /// The recipe as the first fold resolved it, in TOML.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub recipe: String,
    /// The seed of the splits and of validation.
    pub seed: u64,
    /// The mean wall time of a fold.
    pub seconds: f64,
    /// Subsampling, thresholds and other caveats.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// In an ablation, the paired difference from its first method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// If the metric is a mean, its terms and the group index of each.
    #[serde(skip)]
    pub sample_values_and_groups: (Vec<f64>, Vec<usize>),
}

/// The paired difference between two methods on the same test samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The reference method.
    pub from: String,
    /// The difference.
    pub value: f64,
    /// Its 95% interval, for metrics that are means over samples.
    pub interval: Option<[f64; 2]>,
}

impl Row {
    pub(crate) fn new(metric: &str, value: f64, interval: Interval) -> Self {
        Self {
            metric: metric.into(),
            value,
            interval: Some([interval.low.min(value), interval.high.max(value)]),
            ..Self::default()
        }
    }

    /// The mean of `terms`.
    pub(crate) fn from_mean(metric: &str, terms: Vec<f64>, groups: Vec<usize>) -> Self {
        let row =
            Self::new(metric, compute_mean(terms.iter().copied()), Interval::from_bootstrap_mean(&terms, &groups));
        Self { sample_values_and_groups: (terms, groups), ..row }
    }

    /// The percentage of true values in `is_correct`. `groups` has the group index of each.
    pub fn from_rate(metric: &str, is_correct: impl Iterator<Item = bool>, groups: Vec<usize>) -> Self {
        let trial_count = groups.len();
        Self::from_mean(metric, is_correct.map(|hit| 100.0 * f64::from(hit)).collect(), groups)
            .with_wilson_interval(trial_count)
    }

    /// Extends the interval to cover the Wilson interval, because the bootstrap interval of a 100% rate has zero width.
    pub(crate) fn with_wilson_interval(self, trial_count: usize) -> Self {
        let wilson = Interval::from_wilson_score(self.value / 100.0, trial_count);
        Self {
            interval: self.interval.map(|[low, high]| [low.min(100.0 * wilson.low), high.max(100.0 * wilson.high)]),
            ..self
        }
    }

    /// Sets the difference from `other`, which must be the same metric of another method.
    pub fn set_difference_from(&mut self, other: &Self) {
        let differences: Vec<f64> =
            self.sample_values_and_groups.0.iter().zip(&other.sample_values_and_groups.0).map(|(a, b)| a - b).collect();
        let is_paired = !differences.is_empty() && self.sample_values_and_groups.1 == other.sample_values_and_groups.1;
        let interval = is_paired
            .then(|| Interval::from_bootstrap_mean(&differences, &self.sample_values_and_groups.1))
            .map(|interval| [interval.low, interval.high]);
        self.difference = Some(Difference { from: other.method.clone(), value: self.value - other.value, interval });
    }

    /// The row without its folds and recipe.
    pub fn into_summary(self) -> Self {
        Self { folds: Vec::new(), recipe: String::new(), ..self }
    }

    /// Formats the value, its interval and any difference, with a precision that depends on the metric.
    pub fn format_cell(&self) -> String {
        let is_error_metric = ["MAE", "MSE"].iter().any(|name| self.metric.starts_with(name));
        let decimals = match self.metric.as_str() {
            _ if is_error_metric && self.value > 0.0 => (2.0 - self.value.log10().floor()).clamp(0.0, 9.0) as usize,
            "Pearson r" => 2,
            _ => 1,
        };
        let format_interval = |interval: Option<[f64; 2]>| {
            interval.map_or(String::new(), |[low, high]| format!(" ({low:.decimals$} to {high:.decimals$})"))
        };
        let difference = self
            .difference
            .as_ref()
            .map(|difference| format!("; {:+.decimals$}{}", difference.value, format_interval(difference.interval)));
        format!("{:.decimals$}{}{}", self.value, format_interval(self.interval), difference.unwrap_or_default())
    }
}

/// Removes duplicates, preserving the order of first occurrence.
pub fn collect_unique<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    values.into_iter().fold(Vec::new(), |mut seen, value| {
        seen.extend((!seen.contains(&value)).then_some(value));
        seen
    })
}

/// One dataset's rows as a Markdown table with a line for each method, then their notes.
pub fn format_markdown(rows: &[Row]) -> String {
    let (columns, methods) = (
        collect_unique(rows.iter().map(|row| (&row.protocol, &row.metric))),
        collect_unique(rows.iter().map(|row| &row.method)),
    );
    let has_single_protocol = columns.iter().all(|column| column.0 == columns[0].0);
    let format_heading = |(protocol, metric): &(&String, &String)| {
        if has_single_protocol { metric.to_string() } else { format!("{protocol}: {metric}") }
    };
    let mut lines =
        vec![["method".to_owned()].into_iter().chain(columns.iter().map(format_heading)).collect::<Vec<_>>()];
    for method in &methods {
        let format_cell = |column: &(&String, &String)| {
            rows.iter()
                .find(|row| (&row.method, (&row.protocol, &row.metric)) == (*method, *column))
                .map_or(String::new(), Row::format_cell)
        };
        lines.push([method.to_string()].into_iter().chain(columns.iter().map(format_cell)).collect());
    }
    let widths: Vec<usize> =
        (0..=columns.len()).map(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0)).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let format_line = |cells: &Vec<String>| {
        cells.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} ")).collect::<String>() + "|\n"
    };
    let format_note = |note: &String| {
        let noted_methods =
            collect_unique(rows.iter().filter(|row| row.notes.contains(note)).map(|row| format!("`{}`", row.method)));
        format!(
            "- {}: {note}.\n",
            if noted_methods.len() == methods.len() && noted_methods.len() > 1 {
                "All".into()
            } else {
                noted_methods.join(", ")
            }
        )
    };
    let notes: String = collect_unique(rows.iter().flat_map(|row| &row.notes)).into_iter().map(format_note).collect();
    lines.iter().map(format_line).collect::<String>() + if notes.is_empty() { "" } else { "\n" } + &notes
}
