//! The calibration steps of a fit.

use pcanet_classify::{CosineNn, Rows, Subset, iter_batches};
use pcanet_linalg::Matrix;

use super::fitted::Model;
use crate::calibration::*;
use crate::head::{HeadTrainer, Predictor};
use crate::indices::{select_values, space_evenly};
use crate::samples::PerturbedSamples;
use crate::training::{Targets, Training, TrainingSet};
use crate::{Diagnostic, Error, Extractor, Features, Samples};

const FOLD_COUNT: usize = 5;
const MAX_PERTURBED_SAMPLES: usize = 200;

/// The parts of a model that calibration fits.
#[derive(Default)]
pub(super) struct CalibrationResult {
    pub calibration: Calibration,
    pub novelty: Option<NoveltyDetector>,
    pub image_novelty: Option<NoveltyDetector>,
    pub gallery: Option<Gallery>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn sketch_rows(extractor: &Extractor, rows: &dyn Rows) -> Result<Matrix, Error> {
    let columns = extractor.get_layout().list_branch_columns();
    let mut sketches = Matrix::zeros(0, rows.feature_count().min(SKETCH_LEN));
    for batch in iter_batches(rows) {
        sketches.append_rows(&compute_sketches(&columns, &batch?));
    }
    Ok(sketches)
}

impl Model {
    /// Without `training.calibrate`, only the steps that change the predicted class are run.
    pub(super) fn calibrate_head(
        &self,
        trainer: HeadTrainer<'_>,
        prepared: &dyn Samples,
        training: &Training<'_>,
        data: &TrainingSet,
    ) -> Result<CalibrationResult, Error> {
        let mut result = CalibrationResult::default();
        let folds = data.targets.split_folds(data.get_groups(), FOLD_COUNT, training.seed).unwrap_or_default();
        match &data.targets {
            Targets::Numbers(targets) => {
                result.calibration.fit_interval(trainer, targets, &folds)?;
                result
                    .diagnostics
                    .extend(result.calibration.interval_half_width.is_none().then_some(Diagnostic::NoInterval));
            }
            Targets::Classes { labels, class_count: 2.. } => {
                let classes = ClassLabels { names: &self.classes, sizes: &self.class_sizes, labels };
                let is_selected = self.get_recipe().name == "auto";
                result.calibration.fit_decisions(trainer, classes, &folds, is_selected, &mut result.diagnostics)?;
                if training.calibrate && result.calibration.inverse_temperature.is_none() {
                    result.calibration.fit_one_shot(&self.score_perturbed_copies(prepared, training)?, classes);
                }
            }
            _ => {}
        }
        if training.calibrate {
            self.fit_open_set(trainer, data, &mut result)?;
            result.novelty = NoveltyDetector::fit(self.extractor.get_layout(), trainer.rows, data.get_groups())?;
            // Pixels outside a mask must not affect the result.
            if !self.get_recipe().prepare.masks {
                result.image_novelty = NoveltyDetector::fit_images(prepared, data.get_groups())?;
            }
            result.diagnostics.extend(result.novelty.is_none().then_some(Diagnostic::NoNoveltyThreshold));
        }
        Ok(result)
    }

    fn score_perturbed_copies(
        &self,
        prepared: &dyn Samples,
        training: &Training<'_>,
    ) -> Result<Vec<HeldOutScores>, Error> {
        let (copies, indices) =
            (PerturbedSamples::new_test(prepared), space_evenly(prepared.sample_count(), MAX_PERTURBED_SAMPLES));
        let (features, mut scores) = (Features::new(&self.extractor, &copies, training.progress), Vec::new());
        for batch in iter_batches(&Subset(&features, &indices)) {
            scores.extend(self.head.compute_scores(batch?)?.iter_rows().map(<[f32]>::to_vec));
        }
        Ok(indices.into_iter().zip(scores).map(|(index, scores)| HeldOutScores { index, scores }).collect())
    }

    /// Only a nearest-neighbour model keeps the gallery. Other heads get a verification threshold from a subsample.
    fn fit_open_set(
        &self,
        trainer: HeadTrainer<'_>,
        data: &TrainingSet,
        result: &mut CalibrationResult,
    ) -> Result<(), Error> {
        let is_nearest = matches!(self.head.predictor, Predictor::Nearest(_));
        let Some(labels) = data.targets.get_labels().filter(|_| is_nearest || self.classes.len() > 2) else {
            return Ok(());
        };
        let indices = space_evenly(labels.len(), if is_nearest { usize::MAX } else { MAX_PROBES / 2 });
        let sketches = sketch_rows(&self.extractor, &Subset(trainer.rows, &indices))?;
        let gallery = Gallery {
            sketches: CosineNn::new(pcanet_classify::Table::Dense(sketches), select_values(labels, &indices))?,
            duplicate_groups: select_values(data.get_duplicate_groups(), &indices),
        };
        let thresholds = fit_gallery_thresholds(&gallery.sketches, &gallery.duplicate_groups)?;
        result.calibration.sketch_pair_threshold = thresholds.pair;
        result.calibration.projected_pair_threshold =
            fit_projected_pair_threshold(trainer, labels, self.classes.len())?;
        if is_nearest {
            (result.calibration.rejection_threshold, result.gallery) = (thresholds.rejection, Some(gallery));
        }
        Ok(())
    }
}
