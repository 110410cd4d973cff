use std::collections::HashSet;

use pcanet_metrics::splits::Split;

use crate::error::{Error, ModelError, TrainingError};
use crate::training::{Targets, TrainingSet};
use crate::{Diagnostic, Model, Task};

const DEFAULT_FOLD_COUNT: usize = 5;

/// How to split a data set.
#[derive(Debug, Clone, Copy, Default)]
pub struct SplitOptions<'a> {
    /// Cross-validates in this many folds, even if the data has a predefined split.
    pub fold_count: Option<usize>,
    /// Whether each sample is in the predefined test split; empty if there is none.
    pub is_test: &'a [bool],
    /// The seed of the folds.
    pub seed: u64,
}

/// The kind of a [`SplitPlan`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// The predefined training and test samples.
    OwnSplit,
    /// Stratified, grouped cross-validation.
    CrossValidation,
    /// A fitted model, on the samples that it was not trained on.
    SavedModel,
}

/// The splits of one evaluation.
#[derive(Debug, Clone, PartialEq)]
pub struct SplitPlan {
    /// Their kind.
    pub protocol: Protocol,
    /// The training and test indices of each.
    pub splits: Vec<Split>,
    /// Leaks, and samples that cannot be tested.
    pub diagnostics: Vec<Diagnostic>,
}

impl SplitOptions<'_> {
    fn split_by_flags(&self, data: &TrainingSet) -> Result<Split, Error> {
        let (sample_count, value_count) = (data.sample_count(), self.is_test.len());
        if matches!(data.targets, Targets::None) {
            return Err(TrainingError::EvaluationWithoutLabels.into());
        }
        if value_count != 0 && value_count != sample_count {
            return Err(TrainingError::LengthMismatch { sample_count, value_count, name: "split flags" }.into());
        }
        Ok(Split::from_predicate(sample_count, |index| self.is_test.get(index) == Some(&true)))
    }
}

/// Removes and counts the test samples whose value in `keys` occurs on the training side.
fn remove_leaked_samples(split: &mut Split, keys: &[usize]) -> usize {
    let train_keys: HashSet<usize> = split.train.iter().map(|&index| keys[index]).collect();
    split.test.extract_if(.., |index| train_keys.contains(&keys[*index])).count()
}

fn report_count(sample_count: usize, to_diagnostic: fn(usize) -> Diagnostic) -> Option<Diagnostic> {
    (sample_count > 0).then(|| to_diagnostic(sample_count))
}

/// The predefined split if there is one, and otherwise folds. No group or set of near-duplicates is on both sides: such
/// test samples are excluded from the predefined split.
pub fn plan_splits(data: &TrainingSet, options: &SplitOptions<'_>) -> Result<SplitPlan, Error> {
    let (mut predefined_split, mut diagnostics) = (options.split_by_flags(data)?, Vec::new());
    let has_predefined_split =
        options.fold_count.is_none() && !predefined_split.train.is_empty() && !predefined_split.test.is_empty();
    let leak_count = remove_leaked_samples(&mut predefined_split, data.get_groups());
    let (protocol, splits) = if has_predefined_split && !predefined_split.test.is_empty() {
        diagnostics.extend(report_count(leak_count, |sample_count| Diagnostic::LeakedSamplesExcluded { sample_count }));
        (Protocol::OwnSplit, vec![predefined_split])
    } else {
        diagnostics.extend(has_predefined_split.then_some(Diagnostic::OwnSplitLeaks));
        let fold_count = options.fold_count.unwrap_or(DEFAULT_FOLD_COUNT);
        (Protocol::CrossValidation, data.targets.split_folds(data.get_groups(), fold_count, options.seed)?)
    };
    let count_unseen =
        |labels| splits.iter().map(|split| split.test.len() - remove_leaked_samples(&mut split.clone(), labels)).sum();
    let unseen_count = data.targets.get_labels().map_or(0, count_unseen);
    if unseen_count == data.sample_count() {
        return Err(TrainingError::NoTestableClass.into());
    }
    diagnostics.extend(report_count(unseen_count, |sample_count| Diagnostic::UnseenClasses { sample_count }));
    Ok(SplitPlan { protocol, splits, diagnostics })
}

/// One split that tests `model` on the data's test samples, or on all samples, except those that share a group or an
/// image with its training samples. The split's training side is the data's other samples, which may be none.
pub fn plan_model_test(model: &Model, data: &TrainingSet, options: &SplitOptions<'_>) -> Result<SplitPlan, Error> {
    let predefined_split = options.split_by_flags(data)?;
    if !matches!(
        (model.get_task(), &data.targets),
        (Task::Classification, Targets::Classes { .. }) | (Task::Regression, Targets::Numbers(_))
    ) {
        return Err(ModelError::TaskMismatch.into());
    }
    let is_trained = model.find_training_samples(&data.metadata);
    let candidates = if predefined_split.test.is_empty() { predefined_split.train } else { predefined_split.test };
    let mut split = Split {
        train: (0..is_trained.len()).filter(|&index| is_trained[index]).collect(),
        test: candidates.iter().copied().filter(|&index| !is_trained[index]).collect(),
    };
    let trained_count = candidates.len() - split.test.len();
    let leak_count = remove_leaked_samples(&mut split, data.get_groups());
    if split.test.is_empty() {
        return Err(TrainingError::AllSamplesInTraining { sample_count: candidates.len() }.into());
    }
    let is_unseen = |&&index: &&usize| {
        data.targets.get_labels().is_some_and(|labels| !model.classes().contains(&data.classes[labels[index]]))
    };
    let diagnostics = [
        report_count(trained_count, |sample_count| Diagnostic::TrainingSamplesExcluded { sample_count }),
        report_count(leak_count, |sample_count| Diagnostic::LeakedSamplesExcluded { sample_count }),
        report_count(split.test.iter().filter(is_unseen).count(), |sample_count| Diagnostic::UnseenClasses {
            sample_count,
        }),
    ];
    let splits = vec![Split::from_predicate(data.sample_count(), |index| split.test.binary_search(&index).is_ok())];
    Ok(SplitPlan { protocol: Protocol::SavedModel, splits, diagnostics: diagnostics.into_iter().flatten().collect() })
}
