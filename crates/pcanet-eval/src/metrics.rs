//! Classification and regression metrics over folds, with confidence intervals.

use pcanet::samples::encode_labels;
use pcanet_metrics::{
    Confusion, Interval, Scores, compute_group_means, compute_mae, compute_mse, compute_mse_per_group, compute_pearson,
};

use crate::row::collect_unique;
use crate::{FoldResult, Labelled, Row, SamplePrediction, Study};

/// Sets each row's notes, recipe and mean time from `outcomes`, and its per-fold values from `folds`.
pub fn annotate_rows(mut rows: Vec<Row>, outcomes: &[FoldResult], folds: &[Vec<f64>]) -> Vec<Row> {
    let notes = collect_unique(outcomes.iter().flat_map(|outcome| &outcome.notes).cloned());
    for (index, row) in rows.iter_mut().enumerate() {
        row.notes.extend(notes.iter().cloned());
        row.recipe = outcomes.first().map_or(String::new(), |outcome| outcome.recipe.clone());
        row.seconds = pcanet_metrics::compute_mean(outcomes.iter().map(|outcome| outcome.seconds));
        row.folds = folds.iter().filter_map(|fold| fold.get(index).copied()).collect();
    }
    rows
}

impl Study<'_> {
    /// The metrics over the predictions of all folds, the primary metric first.
    ///
    /// Classification yields `accuracy`, `balanced accuracy` and, with two classes, `AUC`. Regression yields `MAE`, `MSE`, `Pearson r`
    /// and, if there are groups, `MSE per group`.
    pub fn figures(&self, outcomes: &[FoldResult]) -> Vec<Row> {
        let all_predictions: Vec<&SamplePrediction> =
            outcomes.iter().flat_map(|outcome| &outcome.predictions).collect();
        let folds: Vec<Vec<f64>> = outcomes
            .iter()
            .map(|outcome| self.compute_point_estimates(&outcome.predictions.iter().collect::<Vec<_>>()))
            .collect();
        let groups: Vec<usize> = all_predictions.iter().map(|prediction| self.groups[prediction.index]).collect();
        let bootstrap_metric = |metric: &str, compute_metric: &dyn Fn(&[usize]) -> Option<f64>| {
            compute_metric(&(0..all_predictions.len()).collect::<Vec<_>>())
                .map(|value| Row::new(metric, value, Interval::from_bootstrap(&groups, compute_metric)))
        };
        let rows = match &self.labelled {
            Labelled::Classes(labels) => {
                let (pairs, margins) =
                    (encode_class_pairs(labels, &all_predictions), self.compute_signed_margins(&all_predictions));
                let class_count = pairs.iter().map(|pair| pair.0 + 1).max().unwrap_or(0);
                let count_present_classes =
                    |confusion: &Confusion| (0..class_count).filter(|&class| confusion.get_support(class) > 0).count();
                let full_confusion = Confusion::new(pairs.iter().copied());
                let (present_count, min_support) = (
                    count_present_classes(&full_confusion),
                    pairs.iter().map(|pair| full_confusion.get_support(pair.0)).min().unwrap_or(1),
                );
                // With at most 5 classes, discard a bootstrap resample that lacks a class.
                let compute_balanced_accuracy = |resample: &[usize]| {
                    let confusion = Confusion::new(resample.iter().map(|&i| pairs[i]));
                    (present_count > 5 || count_present_classes(&confusion) == present_count)
                        .then(|| 100.0 * confusion.compute_balanced_accuracy())
                };
                let compute_resample_auc =
                    |resample: &[usize]| compute_auc(resample.iter().filter_map(|&i| margins.get(i).copied()));
                let accuracy = Row::from_rate(
                    "accuracy",
                    pairs.iter().map(|(truth, predicted)| truth == predicted),
                    groups.clone(),
                );
                let widen_degenerate_interval = |row: Option<Row>| {
                    row.map(|row| {
                        if row.value == 100.0 { row.with_wilson_interval(present_count * min_support) } else { row }
                    })
                };
                vec![
                    Some(accuracy),
                    widen_degenerate_interval(bootstrap_metric("balanced accuracy", &compute_balanced_accuracy)),
                    widen_degenerate_interval(bootstrap_metric("AUC", &compute_resample_auc)),
                ]
            }
            Labelled::Targets(targets) => {
                let iter_errors =
                    || all_predictions.iter().map(|prediction| (prediction.value - targets[prediction.index]).abs());
                let squared_errors: Vec<f64> = iter_errors().map(|error| error * error).collect();
                let group_mses = compute_group_means(&squared_errors, &groups);
                let compute_pearson = |resample: &[usize]| {
                    let (truth, predicted): (Vec<f64>, Vec<f64>) =
                        resample.iter().map(|&i| (targets[all_predictions[i].index], all_predictions[i].value)).unzip();
                    Some(compute_pearson(&truth, &predicted))
                };
                vec![
                    Some(Row::from_mean("MAE", iter_errors().collect(), groups.clone())),
                    Some(Row::from_mean("MSE", squared_errors, groups.clone())),
                    bootstrap_metric("Pearson r", &compute_pearson),
                    (group_mses.len() < all_predictions.len())
                        .then(|| Row::from_mean("MSE per group", group_mses.clone(), (0..group_mses.len()).collect())),
                ]
            }
            Labelled::Unlabelled => Vec::new(),
        };
        annotate_rows(rows.into_iter().flatten().collect(), outcomes, &folds)
    }

    /// One row `recall of CLASS` for each class among the test samples.
    pub fn compute_recalls(&self, outcomes: &[FoldResult]) -> Vec<Row> {
        let Labelled::Classes(labels) = &self.labelled else { return Vec::new() };
        let predictions = outcomes.iter().flat_map(|outcome| &outcome.predictions);
        let compute_recall = |class: &String| {
            let members = predictions.clone().filter(|prediction| labels[prediction.index] == *class);
            let groups = members.clone().map(|prediction| self.groups[prediction.index]).collect();
            Row::from_rate(&format!("recall of {class}"), members.map(|prediction| prediction.class == *class), groups)
        };
        collect_unique(predictions.clone().map(|prediction| &labels[prediction.index]))
            .into_iter()
            .map(compute_recall)
            .collect()
    }

    /// The same metrics in the same order, without intervals.
    fn compute_point_estimates(&self, predictions: &[&SamplePrediction]) -> Vec<f64> {
        match &self.labelled {
            Labelled::Classes(labels) => {
                let confusion = Confusion::new(encode_class_pairs(labels, predictions));
                [100.0 * confusion.compute_accuracy(), 100.0 * confusion.compute_balanced_accuracy()]
                    .into_iter()
                    .chain(compute_auc(self.compute_signed_margins(predictions)))
                    .collect()
            }
            Labelled::Targets(targets) => {
                let (truth, predicted): (Vec<f64>, Vec<f64>) =
                    predictions.iter().map(|prediction| (targets[prediction.index], prediction.value)).unzip();
                let groups: Vec<usize> = predictions.iter().map(|prediction| self.groups[prediction.index]).collect();
                vec![
                    compute_mae(&truth, &predicted),
                    compute_mse(&truth, &predicted),
                    compute_pearson(&truth, &predicted),
                    compute_mse_per_group(&truth, &predicted, &groups),
                ]
            }
            Labelled::Unlabelled => Vec::new(),
        }
    }

    /// For two classes, each prediction's signed margin towards the lexicographically greater class, and whether that is the true class.
    pub(crate) fn compute_signed_margins(&self, predictions: &[&SamplePrediction]) -> Vec<(f32, bool)> {
        let Labelled::Classes(labels) = &self.labelled else { return Vec::new() };
        let [first, second] =
            collect_unique(labels.iter().chain(predictions.iter().map(|prediction| &prediction.class)))[..]
        else {
            return Vec::new();
        };
        let positive = first.max(second);
        let to_signed_margin = |prediction: &&SamplePrediction| {
            (
                if prediction.class == *positive { prediction.value } else { -prediction.value } as f32,
                labels[prediction.index] == *positive,
            )
        };
        predictions.iter().map(to_signed_margin).collect()
    }
}

/// The true and predicted class index of each prediction.
fn encode_class_pairs(labels: &[String], predictions: &[&SamplePrediction]) -> Vec<(usize, usize)> {
    let indices =
        encode_labels(predictions.iter().flat_map(|prediction| [&labels[prediction.index], &prediction.class]));
    indices.as_chunks().0.iter().map(|&[truth, predicted]| (truth, predicted)).collect()
}

fn compute_auc(margins: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    Scores::from_pairs(margins).ok().map(|scores| 100.0 * scores.auc())
}
