use pcanet_classify::{Rows, iter_batches};
use pcanet_linalg::{Matrix, Progress};

use super::calibrate::sketch_rows;
use super::fitted::Model;
use crate::Features;
use crate::calibration::{SKETCH_LEN, fit_gallery_thresholds};
use crate::duplicates::{Signature, find_duplicate_groups, match_signatures};
use crate::error::{Error, ModelError};
use crate::head::Predictor;
use crate::indices::encode_labels;
use crate::samples::{SampleMetadata, Samples, scan_samples};
use crate::training::Answers;

impl Model {
    /// Adds samples of new or known classes to a nearest-neighbour model, and refits its open-set thresholds.
    ///
    /// On an error in the samples or labels, the model is unchanged.
    pub fn enroll(&mut self, samples: &dyn Samples, labels: &[String], progress: Progress<'_>) -> Result<(), Error> {
        Answers::Classes(labels).validate_for(samples)?;
        if !matches!(self.head.predictor, Predictor::Nearest(_)) {
            return Err(ModelError::CannotEnroll.into());
        }
        let mut classes = self.classes.clone();
        let class_indices = encode_labels(self.classes.iter().chain(labels)).split_off(classes.len());
        for (label, &index) in labels.iter().zip(&class_indices) {
            classes.extend((index == classes.len()).then(|| label.clone()));
        }
        if let (Some(_), Some(class)) = (self.calibration.recall_threshold, classes.get(2)) {
            return Err(ModelError::EnrolmentBreaksMinRecall { class: class.clone() }.into());
        }
        let (metadata, prepared) = (scan_samples(samples, progress)?, self.extractor.prepare_samples(samples));
        let features = Features::new(&self.extractor, &prepared, progress);
        let mut vectors = Matrix::zeros(0, self.head.projection.transform_lazily(&features).feature_count());
        let mut sketches = Matrix::zeros(0, self.extractor.width().min(SKETCH_LEN));
        for batch in iter_batches(&features) {
            let batch = batch?;
            sketches.append_rows(&sketch_rows(&self.extractor, &batch)?);
            vectors.append_rows(&self.head.projection.transform(batch)?);
        }

        if let Predictor::Nearest(nearest) = &mut self.head.predictor {
            nearest.enroll(vectors, &class_indices)?;
        }
        self.refit_thresholds(sketches, &class_indices, &metadata)?;
        if !self.class_sizes.is_empty() {
            self.class_sizes.resize(classes.len(), 0);
            class_indices.iter().for_each(|&class| self.class_sizes[class] += 1);
        }
        self.classes = classes;
        self.signatures.extend(metadata.iter().map(Signature::from_metadata));
        self.enrolled_fingerprints.extend(metadata.iter().map(|sample| sample.fingerprint));
        self.store_fingerprints(metadata.iter().map(|sample| sample.fingerprint));
        Ok(())
    }

    fn refit_thresholds(
        &mut self,
        sketches: Matrix,
        labels: &[usize],
        metadata: &[SampleMetadata],
    ) -> Result<(), Error> {
        let calibration = &mut self.calibration;
        if let Some(gallery) = &mut self.gallery {
            let (start, matches) = (gallery.duplicate_groups.len(), match_signatures(metadata, &self.signatures));
            let to_group = |first: usize| {
                matches[first].and_then(|index| gallery.duplicate_groups.get(index).copied()).unwrap_or(start + first)
            };
            let groups: Vec<usize> = find_duplicate_groups(metadata).into_iter().map(to_group).collect();
            gallery.duplicate_groups.extend(groups);
            gallery.sketches.enroll(sketches, labels)?;
            let thresholds = fit_gallery_thresholds(&gallery.sketches, &gallery.duplicate_groups)?;
            (calibration.rejection_threshold, calibration.sketch_pair_threshold) =
                (thresholds.rejection, thresholds.pair);
        } else if let (Some(threshold), Predictor::Nearest(nearest)) =
            (&mut calibration.rejection_threshold, &self.head.predictor)
        {
            // A model of format 1 has no sketches, so its threshold is raised to what the head's own gallery requires.
            let thresholds = fit_gallery_thresholds(nearest, &Vec::from_iter(0..nearest.get_labels().len()))?;
            *threshold = threshold.max(thresholds.rejection.unwrap_or(*threshold));
        }
        Ok(())
    }
}
