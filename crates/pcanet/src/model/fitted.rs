use crate::calibration::{Calibration, Gallery, NoveltyDetector};
use crate::duplicates::{Signature, match_signatures};
use crate::head::FittedHead;
use crate::samples::SampleMetadata;
use crate::{Diagnostic, Extractor, Recipe};

/// What a model predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// One of [`Model::classes`].
    Classification,
    /// A continuous target.
    Regression,
    /// No prediction: the model only extracts feature vectors.
    FeatureExtraction,
}

/// The distribution of a regressor's training targets.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TargetRange {
    /// The smallest target.
    pub min: f64,
    /// The median.
    pub median: f64,
    /// The largest target.
    pub max: f64,
}

/// A fitted pipeline.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) extractor: Extractor,
    pub(crate) task: Task,
    pub(crate) classes: Vec<String>,
    pub(crate) class_sizes: Vec<usize>,
    pub(crate) target_range: Option<TargetRange>,
    pub(crate) head: FittedHead,
    pub(crate) calibration: Calibration,
    pub(crate) novelty: Option<NoveltyDetector>,
    pub(crate) image_novelty: Option<NoveltyDetector>,
    pub(crate) gallery: Option<Gallery>,
    /// Of the training and enrolled samples, ascending.
    pub(crate) fingerprints: Vec<u64>,
    pub(crate) enrolled_fingerprints: Vec<u64>,
    /// Of the training and enrolled samples, in their order.
    pub(crate) signatures: Vec<Signature>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// A model that only extracts features.
impl From<Extractor> for Model {
    fn from(extractor: Extractor) -> Self {
        Self {
            extractor,
            task: Task::FeatureExtraction,
            classes: Vec::new(),
            class_sizes: Vec::new(),
            target_range: None,
            head: FittedHead::default(),
            calibration: Calibration::default(),
            novelty: None,
            image_novelty: None,
            gallery: None,
            fingerprints: Vec::new(),
            enrolled_fingerprints: Vec::new(),
            signatures: Vec::new(),
            diagnostics: Vec::new(),
        }
    }
}

impl Model {
    /// The resolved recipe. Fitting it on the same data gives the same head.
    pub fn get_recipe(&self) -> &Recipe {
        self.extractor.get_recipe()
    }

    /// The mapping from samples to feature vectors.
    pub fn extractor(&self) -> &Extractor {
        &self.extractor
    }

    /// What the model predicts.
    pub fn get_task(&self) -> Task {
        self.task
    }

    /// The class names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Diagnostics of the fit, such as subsampling or a solver that did not converge.
    pub fn get_diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The number of training samples of each class; empty for a model of format 1.
    pub fn get_class_sizes(&self) -> &[usize] {
        &self.class_sizes
    }

    /// The range of a regressor's training targets; `None` for a model of format 1.
    pub fn get_target_range(&self) -> Option<TargetRange> {
        self.target_range
    }

    /// Whether each sample duplicates one that the model was fitted on or has enrolled. A model of format 1
    /// recognises exact duplicates only.
    pub fn find_training_samples(&self, samples: &[SampleMetadata]) -> Vec<bool> {
        let matches = match_signatures(samples, &self.signatures).into_iter().zip(samples);
        matches
            .map(|(index, sample)| index.is_some() || self.fingerprints.binary_search(&sample.fingerprint).is_ok())
            .collect()
    }

    /// The number of distinct samples that the model was fitted on or has enrolled.
    pub fn training_sample_count(&self) -> usize {
        self.fingerprints.len()
    }

    pub(super) fn store_fingerprints(&mut self, fingerprints: impl IntoIterator<Item = u64>) {
        self.fingerprints.extend(fingerprints);
        self.fingerprints.sort_unstable();
        self.fingerprints.dedup();
    }
}
