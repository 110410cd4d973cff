//! The labelled samples that a model learns from.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use pcanet_linalg::{Matrix, Progress};
use pcanet_metrics::splits::{Split, merge_groups, split_k_fold};
use rayon::prelude::*;

use crate::duplicates::{Duplicates, Signature, find_duplicates};
use crate::error::{Error, InputError, TrainingError};
use crate::indices::select_values;
use crate::samples::{DataSummary, SampleMetadata, Samples, scan_samples};

/// The label or target of each training sample.
#[derive(Debug, Clone, Copy)]
pub enum Answers<'a> {
    /// No labels: the model only extracts features.
    None,
    /// A class name for each sample.
    Classes(&'a [String]),
    /// A regression target for each sample.
    Numbers(&'a [f64]),
}

/// The arguments of [`Model::fit`](crate::Model::fit).
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// The images or clips.
    pub samples: &'a dyn Samples,
    /// Their labels or targets.
    pub answers: Answers<'a>,
    /// A group for each sample. No validation split divides a group, or a set of duplicates.
    pub groups: Option<&'a [usize]>,
    /// The seed of the validation splits.
    pub seed: u64,
    /// Whether to calibrate confidences, intervals and thresholds, which refits the head on each fold.
    pub calibrate: bool,
    /// Reports each step, and can cancel.
    pub progress: Progress<'a>,
}

impl<'a> Training<'a> {
    /// Without groups, with seed 0, calibrated.
    pub fn new(samples: &'a dyn Samples, answers: Answers<'a>) -> Self {
        Self { samples, answers, groups: None, seed: 0, calibrate: true, progress: Progress::default() }
    }
}

/// Labels encoded as indices, or regression targets.
#[derive(Debug, Clone)]
pub(crate) enum Targets {
    None,
    Classes { labels: Vec<usize>, class_count: usize },
    Numbers(Vec<f64>),
}

impl Targets {
    pub fn select_samples(&self, indices: &[usize]) -> Self {
        match self {
            Self::None => Self::None,
            Self::Classes { labels, class_count } => {
                Self::Classes { labels: select_values(labels, indices), class_count: *class_count }
            }
            Self::Numbers(values) => Self::Numbers(select_values(values, indices)),
        }
    }

    pub fn get_labels(&self) -> Option<&[usize]> {
        if let Self::Classes { labels, .. } = self { Some(labels) } else { None }
    }

    /// Stratified, grouped folds.
    pub fn split_folds(&self, groups: &[usize], fold_count: usize, seed: u64) -> Result<Vec<Split>, Error> {
        Ok(split_k_fold(self.get_labels().unwrap_or(&vec![0; groups.len()]), groups, fold_count, seed)?)
    }

    /// The right-hand sides of ridge regression: one-vs-rest columns of +1 and -1, or the one target column.
    pub fn to_matrix(&self) -> Matrix {
        match self {
            Self::Classes { labels, class_count } => pcanet_classify::encode_one_vs_rest(labels, *class_count),
            Self::Numbers(values) => Matrix::from_fn(values.len(), 1, |i, _| values[i] as f32),
            Self::None => Matrix::default(),
        }
    }
}

fn check_length(sample_count: usize, value_count: usize, name: &'static str) -> Result<(), TrainingError> {
    match sample_count {
        _ if sample_count != value_count => Err(TrainingError::LengthMismatch { sample_count, value_count, name }),
        0 => Err(TrainingError::NoSamples),
        _ => Ok(()),
    }
}

impl Answers<'_> {
    pub(crate) fn validate_for(self, samples: &dyn Samples) -> Result<(), Error> {
        let value_count = match self {
            Self::None => samples.sample_count(),
            Self::Classes(labels) => labels.len(),
            Self::Numbers(values) => values.len(),
        };
        check_length(samples.sample_count(), value_count, "labels or targets")?;
        if let Self::Numbers(values) = self
            && let Some(index) = values.iter().position(|value| value.is_nan() || value.abs() > 1e15)
        {
            let error = Error::from(InputError::InvalidTarget { value: values[index] });
            return Err(error.with_sample_name(samples.get_name(index)));
        }
        if let Self::Numbers(values) = self {
            let (min, max) =
                values.iter().fold((f64::MAX, f64::MIN), |(min, max), &value| (min.min(value), max.max(value)));
            if max > min && max - min < 1e-5 * max.abs() {
                return Err(TrainingError::UnresolvableTargets { min, max }.into());
            }
        }
        Ok(())
    }

    /// The sorted class names, and the targets.
    fn encode_targets(self) -> (Vec<String>, Targets) {
        match self {
            Self::None => (Vec::new(), Targets::None),
            Self::Numbers(values) => (Vec::new(), Targets::Numbers(values.to_vec())),
            Self::Classes(names) => {
                let classes: Vec<String> = names.iter().collect::<BTreeSet<_>>().into_iter().cloned().collect();
                let labels = names.iter().map(|name| classes.partition_point(|class| class < name)).collect();
                let class_count = classes.len();
                (classes, Targets::Classes { labels, class_count })
            }
        }
    }
}

/// A [`Training`] whose samples have been scanned and validated.
#[derive(Debug, Clone)]
pub struct TrainingSet {
    pub(crate) metadata: Vec<SampleMetadata>,
    pub(crate) summary: DataSummary,
    pub(crate) classes: Vec<String>,
    pub(crate) targets: Targets,
    given_groups: Option<Vec<usize>>,
    /// Computed on first use, because a fit without validation needs neither.
    duplicates: OnceLock<Duplicates>,
    groups: OnceLock<Vec<usize>>,
}

impl TrainingSet {
    /// Reads every sample's metadata.
    pub fn new(training: &Training<'_>) -> Result<Self, Error> {
        let samples = training.samples;
        training.answers.validate_for(samples)?;
        if let Some(groups) = training.groups {
            check_length(samples.sample_count(), groups.len(), "groups")?;
        }
        let metadata = scan_samples(samples, training.progress)?;
        check_annotation(samples, &metadata, "mask", |metadata| metadata.has_mask)?;
        check_annotation(samples, &metadata, "eye points", |metadata| metadata.has_eyes)?;
        let (classes, targets) = training.answers.encode_targets();
        let (summary, given_groups) = (DataSummary::from_metadata(&metadata), training.groups.map(<[usize]>::to_vec));
        Ok(Self {
            metadata,
            summary,
            classes,
            targets,
            given_groups,
            duplicates: OnceLock::new(),
            groups: OnceLock::new(),
        })
    }

    /// The number of samples.
    pub fn sample_count(&self) -> usize {
        self.metadata.len()
    }

    /// Each sample's group, where duplicates and near-duplicates share one.
    pub fn get_groups(&self) -> &[usize] {
        match &self.given_groups {
            Some(groups) => self.groups.get_or_init(|| merge_groups(groups, self.get_duplicate_groups())),
            None => self.get_duplicate_groups(),
        }
    }

    pub(crate) fn get_duplicate_groups(&self) -> &[usize] {
        &self.get_duplicates().groups
    }

    fn get_duplicates(&self) -> &Duplicates {
        self.duplicates.get_or_init(|| find_duplicates(&self.metadata))
    }

    /// Each sample's signature. Those of a static scene are zero, which matches nothing.
    pub(crate) fn compute_signatures(&self) -> Vec<Signature> {
        let samples = self.metadata.par_iter().zip(&self.get_duplicates().is_static_scene);
        samples
            .map(
                |(sample, &is_static)| {
                    if is_static { bytemuck::Zeroable::zeroed() } else { Signature::from_metadata(sample) }
                },
            )
            .collect()
    }
}

/// Requires an annotation on every sample or on none.
fn check_annotation(
    samples: &dyn Samples,
    metadata: &[SampleMetadata],
    annotation: &'static str,
    has_annotation: fn(&SampleMetadata) -> bool,
) -> Result<(), Error> {
    let missing_indices: Vec<usize> = (0..metadata.len()).filter(|&index| !has_annotation(&metadata[index])).collect();
    if missing_indices.is_empty() || missing_indices.len() == metadata.len() {
        return Ok(());
    }
    let error = InputError::PartialAnnotation {
        annotation,
        missing_count: missing_indices.len(),
        sample_count: metadata.len(),
    };
    Err(Error::from(error).with_sample_name(samples.get_name(missing_indices[0])))
}
