use pcanet_classify::{Rows, find_best_class, iter_batches, normalise_rows, read_all_rows};
use pcanet_linalg::{Isa, Matrix, Progress, compute_dot};

use super::calibrate::sketch_rows;
use super::fitted::{Model, Task};
use crate::calibration::{
    NoveltyScore, PairThreshold, compute_log_sizes, compute_sketches, compute_softmax, correct_scores,
};
use crate::error::{Error, ModelError};
use crate::samples::{StatisticsRecorder, scan_samples};
use crate::{Features, Samples};

const MAX_TYPICAL_NOVELTY: f32 = 0.7;

/// The uncalibrated scores of one sample.
struct SampleScores {
    head: Vec<f32>,
    /// For each class, the best cosine among the gallery's sketches.
    gallery: Option<Vec<f32>>,
    novelty: Option<f32>,
}

/// A model's output for one sample.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    /// The head's score for each class after any correction for the class sizes, or the one predicted number.
    pub scores: Vec<f32>,
    /// The index of the predicted class in [`Model::classes`]; 0 for regression.
    pub class: usize,
    /// The calibrated probability of each class, under the recipe's `prior`.
    pub probabilities: Option<Vec<f32>>,
    /// For regression, a prediction interval with 90% coverage.
    pub interval: Option<[f32; 2]>,
    /// The distance from the training data, relative to the threshold of [`Prediction::is_unusual`].
    pub novelty: Option<f32>,
    /// Whether the sample belongs to no known class; `None` where [`Model::check_open_set`] fails.
    pub is_unknown: Option<bool>,
}

impl Prediction {
    /// Whether the sample is unlike the training data.
    pub fn is_unusual(&self) -> bool {
        self.novelty.is_some_and(|novelty| novelty > 1.0)
    }
}

/// Whether two samples show the same person or class.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verification {
    /// The cosine between the two.
    pub score: f32,
    /// They match if the score exceeds this threshold, set for a false accept rate of 1%.
    pub threshold: f32,
    /// The threshold's false accept rate on the calibration's impostor pairs.
    pub far: f64,
    /// The number of those pairs.
    pub pair_count: usize,
    /// The decision.
    pub is_same: bool,
}

impl Model {
    /// Fails unless the model has a head.
    pub fn check_head(&self) -> Result<(), Error> {
        if self.task == Task::FeatureExtraction { Err(ModelError::NoHead.into()) } else { Ok(()) }
    }

    /// Fails unless the model can reject samples of unknown classes.
    pub fn check_open_set(&self) -> Result<(), Error> {
        self.calibration.rejection_threshold.map(drop).ok_or(ModelError::NoRejectionThreshold.into())
    }

    /// The vectors that the head compares: features after scaling, WPCA and whitening.
    pub fn embed_samples(&self, samples: &dyn Samples, progress: Progress<'_>) -> Result<Matrix, Error> {
        let prepared = self.extractor.prepare_samples(samples);
        Ok(read_all_rows(&self.head.projection.transform_lazily(&Features::new(&self.extractor, &prepared, progress)))?)
    }

    /// One prediction for each sample, in order.
    pub fn predict(&self, samples: &dyn Samples, progress: Progress<'_>) -> Result<Vec<Prediction>, Error> {
        let prepared = self.extractor.prepare_samples(samples);
        let Some(detector) = &self.image_novelty else {
            return self.predict_features(&Features::new(&self.extractor, &prepared, progress));
        };
        let recorder = StatisticsRecorder::new(&prepared);
        let mut scores = self.score_features(&Features::new(&self.extractor, &recorder, progress))?;
        for (sample, novelty) in scores.iter_mut().zip(detector.score_descriptors(recorder.collect_statistics()?)?) {
            sample.novelty = Some(sample.novelty.unwrap_or(0.0).max(novelty));
        }
        Ok(self.convert_scores(scores))
    }

    /// The same, from feature vectors of [`Model::extractor`]. Without the images, fewer unusual samples are detected.
    pub fn predict_features(&self, features: &dyn Rows) -> Result<Vec<Prediction>, Error> {
        Ok(self.convert_scores(self.score_features(features)?))
    }

    fn score_features(&self, features: &dyn Rows) -> Result<Vec<SampleScores>, Error> {
        self.check_head()?;
        if features.feature_count() != self.extractor.width() {
            let (expected, actual) = (self.extractor.width(), features.feature_count());
            return Err(pcanet_classify::Error::FeatureCountMismatch { expected, found: actual }.into());
        }
        let (mut samples, layout) = (Vec::with_capacity(features.sample_count()), self.extractor.get_layout());
        let gallery = self.gallery.as_ref().filter(|_| self.calibration.rejection_threshold.is_some());
        for batch in iter_batches(features) {
            let batch = batch?;
            let novelty = self.novelty.as_ref().map(|detector| detector.compute_novelty(layout, &batch)).transpose()?;
            let sketches = gallery.map(|_| compute_sketches(&layout.list_branch_columns(), &batch));
            let gallery_scores =
                gallery.zip(sketches).map(|(g, sketches)| g.sketches.compute_scores(sketches.view())).transpose()?;
            samples.extend(self.head.compute_scores(batch)?.iter_rows().enumerate().map(|(index, scores)| {
                SampleScores {
                    head: scores.to_vec(),
                    gallery: gallery_scores.as_ref().map(|scores| scores.get_row(index).to_vec()),
                    novelty: novelty.as_ref().map(|novelty| novelty[index]),
                }
            }));
        }
        Ok(samples)
    }

    fn convert_scores(&self, samples: Vec<SampleScores>) -> Vec<Prediction> {
        let log_sizes = compute_log_sizes(&self.class_sizes);
        let convert_sample = |sample: SampleScores| match self.task {
            Task::Regression => self.predict_target(sample.head[0], sample.novelty),
            _ => self.predict_class(sample, &log_sizes),
        };
        samples.into_iter().map(convert_sample).collect()
    }

    /// The prediction stays within the training targets' range, and its interval keeps their sign.
    fn predict_target(&self, score: f32, novelty: Option<f32>) -> Prediction {
        let (min, max) = self.target_range.map_or((f32::MIN, f32::MAX), |range| (range.min as f32, range.max as f32));
        let (value, limits) =
            (score.clamp(min, max), [if min >= 0.0 { 0.0 } else { f32::MIN }, if max <= 0.0 { 0.0 } else { f32::MAX }]);
        let to_interval =
            |half_width: f32| [value - half_width, value + half_width].map(|bound| bound.clamp(limits[0], limits[1]));
        Prediction {
            scores: vec![value],
            class: 0,
            probabilities: None,
            interval: self.calibration.interval_half_width.map(to_interval),
            novelty,
            is_unknown: None,
        }
    }

    fn predict_class(&self, SampleScores { head, gallery, novelty }: SampleScores, log_sizes: &[f32]) -> Prediction {
        let calibration = &self.calibration;
        let scores =
            if log_sizes.is_empty() { head } else { correct_scores(&head, log_sizes, calibration.prior_correction) };
        let top_class = find_best_class(&scores);
        let is_unknown = calibration
            .rejection_threshold
            .map(|threshold| gallery.as_ref().unwrap_or(&scores)[top_class] <= threshold);
        // The detectors are not refitted on enrolment, and a match in the gallery overrides them.
        let is_matched = gallery.is_some() && is_unknown == Some(false) && !self.enrolled_fingerprints.is_empty();
        let novelty = novelty.map(|novelty| if is_matched { novelty.min(MAX_TYPICAL_NOVELTY) } else { novelty });
        let lowers_confidence =
            self.novelty.as_ref().is_some_and(|novelty| novelty.score == NoveltyScore::SubspaceResidual);
        let outlier_weight = novelty.filter(|_| lowers_confidence).map_or(0.0, compute_outlier_weight);
        let softmax_weight = (1.0 - calibration.uniform_weight) * (1.0 - outlier_weight);
        let compute_probabilities = |inverse_temperature| {
            let uniform = (1.0 - softmax_weight) / scores.len() as f32;
            compute_softmax(&scores, inverse_temperature).into_iter().map(|p| softmax_weight * p + uniform).collect()
        };
        Prediction {
            class: calibration.recall_threshold.map_or(top_class, |threshold| threshold.predict(&scores)),
            probabilities: calibration.inverse_temperature.map(compute_probabilities),
            interval: None,
            novelty,
            is_unknown,
            scores,
        }
    }

    /// Compares the two samples of `pair`.
    pub fn verify(&self, pair: &dyn Samples) -> Result<Verification, Error> {
        if pair.sample_count() != 2 {
            return Err(ModelError::NotAPair { sample_count: pair.sample_count() }.into());
        }
        let (sketch_threshold, progress) = (self.calibration.sketch_pair_threshold, Progress::default());
        // WPCA maps its training samples to a simplex, where every pair has the same score.
        let is_distorted = sketch_threshold.is_some()
            && self.head.projection.wpca.is_some()
            && self.find_training_samples(&scan_samples(pair, progress)?).contains(&true);
        let (PairThreshold { threshold, far, pair_count }, mut vectors) =
            match (self.calibration.projected_pair_threshold.filter(|_| !is_distorted), sketch_threshold) {
                (Some(threshold), _) => (threshold, self.embed_samples(pair, progress)?),
                (_, Some(threshold)) => {
                    (threshold, sketch_rows(&self.extractor, &self.extractor.extract_features(pair, progress)?)?)
                }
                _ => return Err(ModelError::NoVerificationThreshold.into()),
            };
        normalise_rows(&mut vectors);
        let score = compute_dot(Isa::default(), vectors.get_row(0), vectors.get_row(1)).clamp(-1.0, 1.0);
        Ok(Verification { score, threshold, far, pair_count, is_same: score > threshold })
    }
}

/// The weight of the uniform distribution for a novelty score: 0 for a typical sample, 0.5 at the threshold, and at most 0.95.
fn compute_outlier_weight(novelty: f32) -> f32 {
    (0.5 * (novelty - MAX_TYPICAL_NOVELTY) / (1.0 - MAX_TYPICAL_NOVELTY)).clamp(0.0, 0.95)
}
