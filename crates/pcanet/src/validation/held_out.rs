use std::sync::{Arc, Mutex, PoisonError};

use pcanet_classify::{Rows, Subset};
use pcanet_linalg::Matrix;
use pcanet_metrics::splits::Split;

use crate::indices::select_values;
use crate::samples::SampleSubset;
use crate::{Answers, Error, Extractor, Model, Prediction, Recipe, Training};

const MAX_ENTRY_BYTES: usize = 256 << 20;
const MAX_CACHE_BYTES: usize = 1 << 30;

/// The features of all samples of one data set, shared by folds and heads whose extractors are equal.
#[derive(Default)]
pub struct FeatureCache(Mutex<Vec<(Extractor, Arc<Matrix>)>>);

impl FeatureCache {
    /// `None` if the features are too large to cache.
    fn get_features(&self, extractor: &Extractor, data: &Training<'_>) -> Result<Option<Arc<Matrix>>, Error> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, features)) = entries.iter().find(|(other, _)| other.has_same_features(extractor)) {
            return Ok(Some(features.clone()));
        }
        if size_of::<f32>() * extractor.width() * data.samples.sample_count() > MAX_ENTRY_BYTES {
            return Ok(None);
        }
        while entries.iter().map(|(_, features)| size_of_val(features.as_slice())).sum::<usize>() > MAX_CACHE_BYTES {
            entries.remove(0);
        }
        let features = Arc::new(extractor.extract_features(data.samples, data.progress)?);
        entries.push((extractor.clone(), features.clone()));
        Ok(Some(features))
    }
}

/// A model fitted on the training side of one split.
pub struct FoldModel {
    /// The model.
    pub model: Model,
    features: Option<Arc<Matrix>>,
}

impl FoldModel {
    /// Predicts the samples of `data` at `indices`.
    pub fn predict(&self, data: &Training<'_>, indices: &[usize]) -> Result<Vec<Prediction>, Error> {
        match self.features.as_deref() {
            Some(features) => self.model.predict_features(&Subset(features, indices)),
            None => self.model.predict(&SampleSubset(data.samples, indices), data.progress),
        }
    }
}

/// Fits `recipe` on the samples at `train_indices` alone.
///
/// A fixed recipe learns its filters from `filter_indices`, which is normally `train_indices`. With a `cache`, it
/// extracts the features of all samples once.
pub fn fit_fold(
    recipe: &Recipe,
    data: &Training<'_>,
    train_indices: &[usize],
    filter_indices: &[usize],
    cache: Option<&FeatureCache>,
) -> Result<FoldModel, Error> {
    let answers = match data.answers {
        Answers::None => Answers::None,
        Answers::Classes(labels) => Answers::Classes(&select_values(labels, train_indices)),
        Answers::Numbers(values) => Answers::Numbers(&select_values(values, train_indices)),
    };
    let (samples, groups) =
        (SampleSubset(data.samples, train_indices), data.groups.map(|g| select_values(g, train_indices)));
    let training = Training { samples: &samples, answers, groups: groups.as_deref(), ..*data };
    if recipe.auto.is_some() {
        return Ok(FoldModel { model: Model::fit(recipe, &training)?, features: None });
    }
    let extractor = Extractor::fit(recipe, &SampleSubset(data.samples, filter_indices), data.progress)?;
    let features = cache.map(|cache| cache.get_features(&extractor, data)).transpose()?.flatten();
    let rows = features.as_deref().map(|features| Subset(features, train_indices));
    let model = Model::fit_head(extractor, &training, rows.as_ref().map(|rows| rows as &dyn Rows))?;
    Ok(FoldModel { model, features })
}

/// The predictions for the test side of one split.
#[derive(Debug, Clone)]
pub struct FoldPredictions {
    /// The class names of the fold's model, which the predictions index.
    pub classes: Vec<String>,
    /// One for each test sample.
    pub predictions: Vec<Prediction>,
}

/// For each split, fits `recipe` on its training side and predicts its test side.
pub fn predict_held_out(recipe: &Recipe, data: &Training<'_>, splits: &[Split]) -> Result<Vec<FoldPredictions>, Error> {
    data.answers.validate_for(data.samples)?;
    let cache = FeatureCache::default();
    let predict_fold = |(fold_index, split): (usize, &Split)| {
        data.progress.report("folds", fold_index, splits.len())?;
        let fold = fit_fold(recipe, data, &split.train, &split.train, Some(&cache))?;
        Ok(FoldPredictions { predictions: fold.predict(data, &split.test)?, classes: fold.model.classes().to_vec() })
    };
    splits.iter().enumerate().map(predict_fold).collect()
}
