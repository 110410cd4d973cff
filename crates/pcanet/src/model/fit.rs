use pcanet_classify::{Rows, Table};

use super::fitted::{Model, TargetRange, Task};
use crate::calibration::needs_prior_correction;
use crate::error::{Error, TrainingError};
use crate::extract::{BatchVisitor, Partitions, SampleBatches};
use crate::head::HeadTrainer;
use crate::indices::group_indices;
use crate::memory::check_memory;
use crate::recipe::{Head, HeadKind, Scaling};
use crate::samples::{CachedSamples, PerturbedSamples};
use crate::size_limit::check_model_size;
use crate::training::{Targets, Training, TrainingSet};
use crate::{Answers, Extractor, Features, Recipe, Samples};

/// The capacity of the prepared-image cache during a fit. Uncached images are decoded again in each pass.
const IMAGE_CACHE_BYTES: usize = 1 << 30;
/// The limit on stored features. Larger matrices are extracted again in each pass.
const FEATURE_CACHE_BYTES: usize = 3 << 30;

impl Model {
    /// Learns filters and a head. The result does not depend on the number of threads.
    pub fn fit(recipe: &Recipe, training: &Training<'_>) -> Result<Self, Error> {
        let (mut recipe, mut diagnostics) = (recipe.normalise_pins()?, Vec::new());
        if recipe.auto.is_none() && matches!(training.answers, Answers::None) {
            let for_each_batch = &|visit: &mut BatchVisitor<'_>| visit(training.samples);
            return Self::fit_partitions(&recipe, &SampleBatches { for_each_batch, progress: training.progress });
        }
        let data = TrainingSet::new(training)?;
        if let Some(auto) = &recipe.auto {
            let (selected_recipe, diagnostic) = crate::auto::choose_recipe(auto, training, &data)?;
            recipe = selected_recipe;
            diagnostics.push(diagnostic);
        }
        let mut extractor = Extractor::from_summary(&recipe, &data.summary)?;
        // Filter learning alone streams, so that its memory is independent of the sample count.
        let has_head = recipe.head.kind != HeadKind::None && !matches!(data.targets, Targets::None);
        let prepared = extractor.prepare_samples(training.samples);
        let cached = has_head.then(|| CachedSamples::new(&prepared, IMAGE_CACHE_BYTES));
        let prepared: &dyn Samples = cached.as_ref().map_or(&prepared, |cached| cached);
        extractor.learn_prepared(prepared, training.progress)?;
        Self { diagnostics, ..extractor.into() }.with_fitted_head(prepared, None, training, &data)
    }

    /// Learns only the head, for an extractor that was fitted separately.
    ///
    /// `features` are the extractor's rows for the training samples, if they are already computed.
    pub fn fit_head(extractor: Extractor, training: &Training<'_>, features: Option<&dyn Rows>) -> Result<Self, Error> {
        let expected = [training.samples.sample_count(), extractor.width()];
        if let Some(actual) =
            features.map(|rows| [rows.sample_count(), rows.feature_count()]).filter(|&actual| actual != expected)
        {
            return Err(TrainingError::FeatureShape { expected, actual }.into());
        }
        let prepared = extractor.prepare_samples(training.samples);
        Self::from(extractor).with_fitted_head(&prepared, features, training, &TrainingSet::new(training)?)
    }

    /// Learns a model without a head from unlabelled samples that need not fit in memory. It equals the result of
    /// [`Model::fit`] on the same samples, up to rounding.
    pub fn fit_partitions(recipe: &Recipe, partitions: &dyn Partitions) -> Result<Self, Error> {
        let summary = partitions.summarise_samples()?;
        let mut model = Self::from(Extractor::fit_partitions(recipe, partitions, &summary)?);
        model.extractor.set_head_settings(resolve_head(&recipe.head, Task::FeatureExtraction, &[])?);
        model.store_fingerprints(summary.fingerprints);
        Ok(model)
    }

    fn store_training_summary(&mut self, data: &TrainingSet) {
        self.store_fingerprints(data.summary.fingerprints.iter().copied());
        match &data.targets {
            _ if self.task == Task::FeatureExtraction => {}
            Targets::Numbers(targets) => {
                let [min, median, max] =
                    [0.0, 0.5, 1.0].map(|q| pcanet_metrics::compute_quantile(&mut targets.clone(), q));
                self.target_range = Some(TargetRange { min, median, max });
            }
            targets => {
                self.classes = data.classes.clone();
                self.class_sizes =
                    group_indices(targets.get_labels().unwrap_or_default()).iter().map(Vec::len).collect();
            }
        }
    }

    fn with_fitted_head(
        mut self,
        prepared: &dyn Samples,
        precomputed: Option<&dyn Rows>,
        training: &Training<'_>,
        data: &TrainingSet,
    ) -> Result<Self, Error> {
        self.task = infer_task(&self.get_recipe().head, &data.targets);
        self.store_training_summary(data);
        let mut settings = resolve_head(&self.get_recipe().head, self.task, &self.classes)?;
        check_head_size(&settings, data, self.extractor.width())?;

        let (extractor, progress) = (&self.extractor, training.progress);
        let needs_decision_rule = settings.min_recall.is_some() || needs_prior_correction(&settings, &self.class_sizes);
        let should_calibrate = self.task != Task::FeatureExtraction && (training.calibrate || needs_decision_rule);
        let features = Features::new(extractor, prepared, progress);
        let should_store = precomputed.is_none() && (should_calibrate || has_multiple_passes(&settings, self.task));
        let stored = if should_store { store_features(&features)? } else { None };
        let rows: &dyn Rows = stored.as_ref().map_or(precomputed.unwrap_or(&features), |stored| stored);
        let augmented = PerturbedSamples::new_training(prepared, settings.copies);
        let augmented = Features::new(extractor, &augmented, progress);
        let stored_augmented = if settings.copies > 0 { store_features(&augmented)? } else { None };
        let augmented_rows: &dyn Rows = match &stored_augmented {
            Some(stored) => stored,
            None if settings.copies > 0 => &augmented,
            None => rows,
        };

        let (branches, targets) = (&extractor.list_weighted_columns(), &data.targets);
        if settings.kind == HeadKind::Svm {
            let trainer = HeadTrainer { settings: &settings, branches, rows, augmented_rows, targets, progress };
            let folds = (settings.c.len() > 1).then(|| targets.split_folds(data.get_groups(), 3, training.seed).ok());
            settings.c = vec![trainer.select_cost(&folds.flatten().unwrap_or_default())?];
        }
        let trainer = HeadTrainer { settings: &settings, branches, rows, augmented_rows, targets, progress };
        self.head = trainer.fit(&Vec::from_iter(0..rows.sample_count()), &mut self.diagnostics)?;
        if should_calibrate {
            let result = self.calibrate_head(trainer, prepared, training, data)?;
            (self.calibration, self.gallery) = (result.calibration, result.gallery);
            (self.novelty, self.image_novelty) = (result.novelty, result.image_novelty);
            self.diagnostics.extend(result.diagnostics);
        }
        if training.calibrate && self.task != Task::FeatureExtraction {
            self.signatures = data.compute_signatures();
        }
        self.extractor.set_head_settings(settings);
        Ok(self)
    }
}

fn infer_task(settings: &Head, targets: &Targets) -> Task {
    match (targets, settings.kind) {
        (Targets::None, _) | (_, HeadKind::None) => Task::FeatureExtraction,
        (Targets::Classes { .. }, _) => Task::Classification,
        (Targets::Numbers(_), _) => Task::Regression,
    }
}

/// The head's settings for `task`, or the reason that they do not apply to it.
fn resolve_head(settings: &Head, task: Task, classes: &[String]) -> Result<Head, Error> {
    let kind = match (task, settings.kind, classes) {
        (Task::FeatureExtraction, ..) => HeadKind::None,
        (Task::Regression, HeadKind::Nn, _) => HeadKind::Svm,
        (_, kind, [class]) if kind != HeadKind::Nn => {
            return Err(TrainingError::SingleClass { class: class.clone() }.into());
        }
        (_, kind, _) => kind,
    };
    if let Some(min_recall) = settings.min_recall.filter(|_| classes.len() != 2) {
        let reason = format!("it needs a head for two classes, and there are {}", classes.len());
        return Err(Error::from_setting("min_recall", min_recall, reason));
    }
    Ok(Head { kind, ..settings.clone() })
}

/// Counts the head's rows of full feature width. A gallery has its own limit.
fn check_head_size(settings: &Head, data: &TrainingSet, feature_count: usize) -> Result<(), Error> {
    let is_linear = matches!(settings.kind, HeadKind::Svm | HeadKind::Ridge);
    let row_count = match settings.wpca {
        0 => settings.whiten.min(data.sample_count()) + if is_linear { data.classes.len() } else { 0 },
        component_count => component_count.min(data.sample_count()),
    };
    check_model_size(4 * row_count as u64 * feature_count as u64)?;
    // A solver holds the rows twice, and a scaler its sums in f64.
    check_memory(
        4 * (2 * row_count + if settings.scaling == Scaling::None { 0 } else { 6 }) * feature_count,
        "the head",
    )
}

/// Whether fitting the head reads each row more than once.
fn has_multiple_passes(settings: &Head, task: Task) -> bool {
    settings.c.len() > 1
        || settings.whiten > 0
        || settings.scaling != Scaling::None
        || (settings.wpca > 0 && task != Task::FeatureExtraction)
}

/// The features in memory, unless they exceed the limit or half of the available memory.
fn store_features(features: &dyn Rows) -> Result<Option<Table>, Error> {
    let byte_count = Table::estimate_row_bytes(features)?.saturating_mul(features.sample_count());
    Ok((byte_count <= FEATURE_CACHE_BYTES && check_memory(2 * byte_count, "").is_ok())
        .then(|| Table::from_rows(features))
        .transpose()?)
}
