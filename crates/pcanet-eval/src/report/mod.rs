//! An evaluation as one self-contained HTML page.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pcanet::{Error, Extractor};
use pcanet_metrics::{Confusion, Scores, compute_cmc};
use serde_json::{Value, json};

use crate::html::{encode_thumbnail, render_page};
use crate::row::collect_unique;
use crate::{FoldResult, Labelled, Row, SamplePrediction, Study, visualisation};

const MAX_ERROR_EXAMPLES: usize = 24;
/// Above this class count, a list of the most frequent confusions replaces the matrix.
const MAX_MATRIX_CLASSES: usize = 25;

/// The inputs of an HTML report.
pub struct Report<'a> {
    /// The samples and their ground truth.
    pub study: &'a Study<'a>,
    /// The method's predictions in each fold.
    pub outcomes: &'a [FoldResult],
    /// The method's metrics, then those of a constant baseline.
    pub rows: &'a [Row],
    /// Sentences that describe the data and the protocol.
    pub summary: &'a [String],
    /// The extractor whose filters are drawn.
    pub extractor: Option<&'a Extractor>,
}

/// A line or scatter plot over the given range of each axis.
fn build_plot(
    title: &str,
    axes: [(&str, [f64; 2]); 2],
    is_line: bool,
    points: impl Iterator<Item = [f64; 2]>,
) -> Value {
    let normalise_coordinate = |axis: usize, value: f64| {
        (value - axes[axis].1[0]) / (axes[axis].1[1] - axes[axis].1[0]).max(f64::MIN_POSITIVE)
    };
    let mut points: Vec<[f64; 2]> = points
        .map(|[x, y]| {
            [
                (3000.0 * normalise_coordinate(0, x)).round() / 10.0,
                (3000.0 * (1.0 - normalise_coordinate(1, y))).round() / 10.0,
            ]
        })
        .collect();
    points.dedup();
    let axes = axes.map(
        |(name, [low, high])| json!({ "name": name, "low": format_significant(low), "high": format_significant(high) }),
    );
    json!({ "title": title, "x": axes[0], "y": axes[1], "line": is_line, "points": points, "diagonal": title != "CMC" })
}

/// Formats `value` with four significant digits.
fn format_significant(value: f64) -> String {
    format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string()
}

impl Report<'_> {
    /// Renders the page. It has no external resources, and all user text is HTML-escaped.
    pub fn render_html(&self) -> Result<String, Error> {
        let predictions: Vec<&SamplePrediction> =
            self.outcomes.iter().flat_map(|outcome| &outcome.predictions).collect();
        let methods = collect_unique(self.rows.iter().map(|row| &row.method));
        let describe_metric = |metric: &String| {
            let format_cell = |method: &&String| {
                self.rows
                    .iter()
                    .find(|row| (&row.method, &row.metric) == (*method, metric))
                    .map_or(String::new(), Row::format_cell)
            };
            json!({ "metric": metric, "cells": methods.iter().map(format_cell).collect::<Vec<_>>() })
        };
        let mut page = json!({
            "title": self.rows.first().map(|row| &row.dataset),
            "summary": self.summary,
            "methods": methods,
            "metrics": collect_unique(self.rows.iter().map(|row| &row.metric)).into_iter().map(describe_metric).collect::<Vec<_>>(),
            "notes": self.outcomes.first().map(|outcome| &outcome.notes),
            "recipe": self.outcomes.first().map(|outcome| &outcome.recipe),
            "filters": self.extractor.and_then(visualisation::render_filters).map(|png| BASE64_STANDARD.encode(png)),
        });
        // Each error's severity, sample index, true value and predicted value.
        let mut errors: Vec<(f64, usize, String, String)> = match &self.study.labelled {
            Labelled::Classes(labels) => {
                self.describe_classes(labels, &predictions, &mut page);
                let misclassified =
                    predictions.iter().filter(|prediction| prediction.class != labels[prediction.index]);
                misclassified
                    .map(|prediction| {
                        (prediction.value, prediction.index, labels[prediction.index].clone(), prediction.class.clone())
                    })
                    .collect()
            }
            Labelled::Targets(targets) => {
                let iter_points = || predictions.iter().map(|prediction| [targets[prediction.index], prediction.value]);
                let range = iter_points()
                    .flatten()
                    .fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
                page["plot"] = build_plot(
                    "Predicted against true",
                    [("true", range), ("predicted", range)],
                    false,
                    iter_points().step_by(predictions.len() / 5000 + 1),
                );
                predictions
                    .iter()
                    .zip(iter_points())
                    .map(|(prediction, [truth, value])| {
                        ((truth - value).abs(), prediction.index, format_significant(truth), format_significant(value))
                    })
                    .collect()
            }
            Labelled::Unlabelled => Vec::new(),
        };
        errors.sort_by(|a, b| b.0.total_cmp(&a.0));
        let describe_error = |(_, index, truth, predicted): &(f64, usize, String, String)| {
            let png = encode_thumbnail(self.study.samples, *index)?;
            Ok(
                json!({ "name": self.study.samples.get_name(*index), "truth": truth, "predicted": predicted, "png": png }),
            )
        };
        page["errors"] = errors.iter().take(MAX_ERROR_EXAMPLES).map(describe_error).collect::<Result<_, Error>>()?;
        render_page(include_str!("page.html"), &page)
    }

    fn describe_classes(&self, labels: &[String], predictions: &[&SamplePrediction], page: &mut Value) {
        let mut classes =
            collect_unique(predictions.iter().flat_map(|prediction| [&labels[prediction.index], &prediction.class]));
        classes.sort_by(|a, b| pcanet_data::compare_natural(a, b));
        let get_class_index = |name: &String| classes.iter().position(|class| *class == name).unwrap_or(0);
        let pairs: Vec<_> = predictions
            .iter()
            .map(|prediction| (get_class_index(&labels[prediction.index]), get_class_index(&prediction.class)))
            .collect();
        let confusion = Confusion::new(pairs.iter().copied());
        if classes.len() <= MAX_MATRIX_CLASSES {
            let describe_row = |truth: usize| {
                let format_cell = |predicted| {
                    let count = confusion.get_count(truth, predicted);
                    json!({ "count": count, "is_correct": truth == predicted, "fraction": format_significant(count as f64 / confusion.get_support(truth).max(1) as f64) })
                };
                let recall =
                    confusion.compute_recall(truth).map_or(String::new(), |recall| format!("{:.0}%", 100.0 * recall));
                json!({ "class": classes[truth], "recall": recall, "cells": (0..classes.len()).map(format_cell).collect::<Vec<_>>() })
            };
            page["confusion"] = (0..classes.len()).map(describe_row).collect();
        } else {
            let mut misclassified =
                collect_unique(pairs.iter().copied().filter(|(truth, predicted)| truth != predicted));
            misclassified.sort_by_key(|&(truth, predicted)| std::cmp::Reverse(confusion.get_count(truth, predicted)));
            let describe_confusion = |&(truth, predicted): &(usize, usize)| json!({ "truth": classes[truth], "predicted": classes[predicted], "count": confusion.get_count(truth, predicted) });
            page["confusions"] = misclassified.iter().take(15).map(describe_confusion).collect();
        }
        page["plot"] = if let (Ok(scores), Some(positive)) =
            (Scores::from_pairs(self.study.compute_signed_margins(predictions)), classes.iter().max())
        {
            let axes = [("false positive rate, %", [0.0, 100.0]), (&*format!("recall of {positive}, %"), [0.0, 100.0])];
            build_plot("ROC", axes, true, scores.compute_roc().map(|point| [100.0 * point.far, 100.0 * point.tar]))
        } else {
            let rates = compute_cmc(
                &predictions.iter().map(|prediction| prediction.rank).collect::<Vec<_>>(),
                classes.len().clamp(2, 20),
            );
            let axes = [
                ("rank", [1.0, rates.len() as f64]),
                ("true class within that rank, %", [(10.0 * rates[0]).floor().min(9.0) * 10.0, 100.0]),
            ];
            build_plot("CMC", axes, true, rates.iter().zip(1..).map(|(rate, rank)| [f64::from(rank), 100.0 * rate]))
        };
    }
}
