//! Verification on folds of pairs, as LFW defines them.

use std::collections::BTreeSet;

use crate::datasets::Pair;
use pcanet::Error;
use pcanet_metrics::{Scores, compute_mean};

use pcanet_eval::{Job, Method, Row, Run, Study, annotate_rows};

pub const FAR: f64 = 0.01;

/// Each fold is the test set in turn. The next fold sets the thresholds and the others are the training set,
/// because scores between training samples are optimistically biased.
pub fn evaluate_pairs(
    study: &Study<'_>,
    method: &Method<'_>,
    folds: &[Vec<Pair>],
    run: &Run<'_>,
) -> Result<Vec<Row>, Error> {
    if folds.len() < 3 {
        return Err(Error::Source(
            format!("the pairs protocol needs at least 3 folds, and there are {}", folds.len()).into(),
        ));
    }
    let get_validation_fold = |test: usize| &folds[(test + 1) % folds.len()];
    let to_index_pairs = |pairs: &[Pair]| pairs.iter().map(|pair| [pair.first, pair.second]).collect::<Vec<_>>();
    let make_job = |test: usize| {
        let pairs = [to_index_pairs(&folds[test]), to_index_pairs(get_validation_fold(test))].concat();
        let held_out: BTreeSet<usize> = pairs.iter().flatten().copied().collect();
        Job {
            train: (0..study.samples.sample_count()).filter(|index| !held_out.contains(index)).collect(),
            pairs,
            ..Job::default()
        }
    };
    let outcomes = study.run_jobs(method, &(0..folds.len()).map(make_job).collect::<Vec<_>>(), run)?;

    let (mut is_correct, mut accepted_genuine, mut operating_points, mut fold_metrics, mut all_scores) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (test, outcome) in outcomes.iter().enumerate() {
        let label_scores = |scores: &[f32], pairs: &[Pair]| {
            scores.iter().zip(pairs).map(|(&score, pair)| (score, pair.is_genuine)).collect::<Vec<_>>()
        };
        let (test_scores, validation_scores) = outcome.similarities.split_at(folds[test].len());
        let (test_scores, validation_scores) = (
            label_scores(test_scores, &folds[test]),
            Scores::from_pairs(label_scores(validation_scores, get_validation_fold(test)))?,
        );
        let (accuracy_threshold, far_threshold) =
            (validation_scores.find_max_accuracy_point().threshold, validation_scores.at_far(FAR).threshold);
        let hits: Vec<bool> =
            test_scores.iter().map(|&(score, is_genuine)| (score > accuracy_threshold) == is_genuine).collect();
        let test_point = Scores::from_pairs(test_scores.iter().copied())?.evaluate_threshold(far_threshold);
        fold_metrics.push(vec![100.0 * compute_mean(hits.iter().map(|&hit| f64::from(hit))), 100.0 * test_point.tar]);
        accepted_genuine
            .extend(test_scores.iter().filter(|(_, is_genuine)| *is_genuine).map(|&(score, _)| score > far_threshold));
        operating_points.push((test_point.far, f64::from(far_threshold)));
        is_correct.extend(hits);
        all_scores.extend(test_scores);
    }
    let make_rate_row =
        |metric, hits: Vec<bool>| Row::from_rate(metric, hits.iter().copied(), (0..hits.len()).collect());
    let (mut tar, all_scores) = (make_rate_row("TAR at FAR 0.01", accepted_genuine), Scores::from_pairs(all_scores)?);
    tar.notes.push(format!(
        "the floor rule's mean threshold of {:.3} gave a FAR of {:.4} on the test folds; AUC {:.1}, EER {:.1}",
        compute_mean(operating_points.iter().map(|point| point.1)),
        compute_mean(operating_points.iter().map(|point| point.0)),
        100.0 * all_scores.auc(),
        100.0 * all_scores.compute_eer()
    ));
    Ok(annotate_rows(vec![make_rate_row("accuracy", is_correct), tar], &outcomes, &fold_metrics))
}
