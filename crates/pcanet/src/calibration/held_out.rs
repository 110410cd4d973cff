use pcanet_classify::{Subset, read_all_rows};
use pcanet_metrics::splits::Split;

use crate::Error;
use crate::head::HeadTrainer;
use crate::indices::subsample_indices;

/// No further fold is fitted once this many samples have been scored.
const MAX_HELD_OUT_SAMPLES: usize = 1000;
/// Larger folds are subsampled, which underestimates the final head's accuracy.
const MAX_TRAIN_SAMPLES: usize = 6000;

/// A sample's scores under a head that was fitted without it.
#[derive(Debug, Clone)]
pub struct HeldOutScores {
    pub index: usize,
    pub scores: Vec<f32>,
}

/// Out-of-fold scores. Samples whose class is absent from their fold's training side are skipped.
pub fn score_held_out(trainer: HeadTrainer<'_>, folds: &[Split]) -> Result<Vec<HeldOutScores>, Error> {
    let (mut held_out, mut scored_count) = (Vec::new(), 0);
    for (fold_index, fold) in folds.iter().enumerate() {
        let train = subsample_indices(&fold.train, MAX_TRAIN_SAMPLES);
        let test = subsample_indices(&fold.test, 2 * MAX_HELD_OUT_SAMPLES);
        if scored_count >= MAX_HELD_OUT_SAMPLES || !trainer.can_fit(&train) {
            continue;
        }
        trainer.progress.report("calibrating", fold_index, folds.len())?;
        let head = trainer.fit(&train, &mut Vec::new())?;
        let projected = read_all_rows(&head.projection.transform_lazily(&Subset(trainer.rows, &test)))?;
        let is_class_trained = |index: usize| {
            trainer.targets.get_labels().is_none_or(|labels| train.iter().any(|&other| labels[other] == labels[index]))
        };
        for (&index, scores) in test.iter().zip(head.predictor.compute_scores(&projected)?.iter_rows()) {
            held_out.extend(is_class_trained(index).then(|| HeldOutScores { index, scores: scores.to_vec() }));
        }
        scored_count += test.len();
    }
    Ok(held_out)
}
