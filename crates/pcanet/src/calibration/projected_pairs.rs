//! The verification threshold after the head's scaling and whitening, which separate classes better than the fixed
//! sketch does once there are enough classes to hold some out.

use pcanet_classify::{Subset, normalise_rows, read_all_rows};
use pcanet_metrics::splits::split_k_fold;

use super::open_set::PairThreshold;
use crate::Error;
use crate::head::HeadTrainer;
use crate::indices::subsample_indices;
use crate::recipe::Scaling;

const MIN_CLASSES: usize = 30;
const FOLD_COUNT: usize = 3;
const MAX_TEST_SAMPLES: usize = 500;
const MAX_TRAIN_SAMPLES: usize = 3000;

/// Both samples of every impostor pair are of classes that were held out of the projection.
pub fn fit_projected_pair_threshold(
    trainer: HeadTrainer<'_>,
    labels: &[usize],
    class_count: usize,
) -> Result<Option<PairThreshold>, Error> {
    let settings = trainer.settings;
    if class_count < MIN_CLASSES || (settings.scaling == Scaling::None && settings.wpca == 0 && settings.whiten == 0) {
        return Ok(None);
    }
    let (mut impostor_scores, mut test_count) = (Vec::new(), 0);
    for (fold_index, fold) in split_k_fold(&vec![0; labels.len()], labels, FOLD_COUNT, 0)?.iter().enumerate() {
        if test_count >= MAX_TEST_SAMPLES || !trainer.can_fit(&fold.train) {
            continue;
        }
        trainer.progress.report("calibrating thresholds", fold_index, FOLD_COUNT)?;
        let test = subsample_indices(&fold.test, MAX_TEST_SAMPLES);
        let projection = trainer.fit_projection(&subsample_indices(&fold.train, MAX_TRAIN_SAMPLES), &mut Vec::new())?;
        let mut vectors = read_all_rows(&projection.transform_lazily(&Subset(trainer.rows, &test)))?;
        normalise_rows(&mut vectors);
        let (cosines, pairs) =
            (vectors.view().compute_gram(), (0..test.len()).flat_map(|i| (0..i).map(move |j| (i, j))));
        impostor_scores
            .extend(pairs.filter(|&(i, j)| labels[test[i]] != labels[test[j]]).map(|(i, j)| cosines.get_row(i)[j]));
        test_count += test.len();
    }
    Ok((impostor_scores.len() >= 100).then(|| PairThreshold::fit(impostor_scores, class_count, -1.0)))
}
