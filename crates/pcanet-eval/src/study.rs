//! Runs a method on each fold.

use std::time::Instant;

use pcanet::samples::{SampleSubset, encode_labels, scan_samples};
use pcanet::validation::{FeatureCache, FoldModel, fit_fold};
use pcanet::{Diagnostic, Error, Matrix, Model, Prediction, Progress, Recipe, Samples, Training};
use pcanet_classify::normalise_rows;
use pcanet_linalg::{Isa, compute_dot};
use pcanet_metrics::splits::{Split, split_k_fold};
use pcanet_metrics::{compute_mean, compute_quantile, compute_rank};
use serde::{Deserialize, Serialize};

use crate::{Checkpoints, Labelled};

/// An external method, which runs all jobs of a study in one call.
pub type Peer<'a> = &'a dyn Fn(&Study<'_>, &[Job]) -> Result<Vec<FoldResult>, Error>;

/// The method to evaluate.
#[derive(Clone)]
pub enum Method<'a> {
    /// A recipe, refitted in each fold.
    Recipe(Box<Recipe>),
    /// A fitted model, which is not refitted.
    Model(&'a Model),
    /// A baseline that predicts the training set's majority class or mean target.
    Mean,
    /// A baseline that predicts the training set's majority class or median target.
    Median,
    /// A baseline that predicts the majority class or median target of a fitted model's training set.
    ModelPrior(&'a Model),
    /// An external method.
    Peer(Peer<'a>),
}

/// The settings common to all folds.
#[derive(Default)]
pub struct Run<'a> {
    /// Seeds splits and validation.
    pub seed: u64,
    /// The progress callback.
    pub progress: Progress<'a>,
    /// The store of completed folds.
    pub checkpoints: Checkpoints,
    /// The maximum number of folds to run. A truncated run adds a note to its result.
    pub max_folds: Option<usize>,
}

/// One fold, as indices of samples.
#[derive(Debug, Clone, Default, Hash, Serialize)]
pub struct Job {
    /// The training indices.
    pub train: Vec<usize>,
    /// The indices to learn filters from; if empty, `train`.
    pub filter_train: Vec<usize>,
    /// The test indices.
    pub test: Vec<usize>,
    /// The index pairs whose similarity is computed.
    pub pairs: Vec<[usize; 2]>,
}

impl From<&Split> for Job {
    fn from(split: &Split) -> Self {
        Self { train: split.train.clone(), test: split.test.clone(), ..Self::default() }
    }
}

/// A method's output for one fold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FoldResult {
    /// The prediction for each test sample.
    pub predictions: Vec<SamplePrediction>,
    /// The cosine similarity of each pair.
    pub similarities: Vec<f32>,
    /// The resolved recipe, in TOML.
    pub recipe: String,
    /// The diagnostics from fitting.
    pub notes: Vec<String>,
    /// The wall time.
    pub seconds: f64,
}

/// The prediction for one test sample.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SamplePrediction {
    /// The sample.
    pub index: usize,
    /// The predicted class.
    pub class: String,
    /// The one-based rank of the true class among the scores.
    pub rank: usize,
    /// The predicted target, or the margin between the two highest class scores.
    pub value: f64,
}

/// Labelled samples to evaluate methods on.
pub struct Study<'a> {
    /// The images or clips.
    pub samples: &'a dyn Samples,
    /// The ground truth.
    pub labelled: Labelled,
    /// The group index of each sample. A group is split and resampled as a unit.
    pub groups: Vec<usize>,
    feature_cache: FeatureCache,
}

impl<'a> Study<'a> {
    /// `labelled` and `groups` have one entry for each sample.
    pub fn new(samples: &'a dyn Samples, labelled: Labelled, groups: Vec<usize>) -> Self {
        Self { samples, labelled, groups, feature_cache: FeatureCache::default() }
    }

    /// Stratified group k-fold splits.
    pub fn k_fold(&self, folds: usize, seed: u64) -> Result<Vec<Split>, Error> {
        let classes = if let Labelled::Classes(labels) = &self.labelled {
            encode_labels(labels)
        } else {
            vec![0; self.groups.len()]
        };
        Ok(split_k_fold(&classes, &self.groups, folds, seed)?)
    }

    /// Runs `method` on each split.
    pub fn run(&self, method: &Method<'_>, splits: &[Split], run: &Run<'_>) -> Result<Vec<FoldResult>, Error> {
        self.run_jobs(method, &splits.iter().map(Job::from).collect::<Vec<_>>(), run)
    }

    /// Runs `method` on each job.
    pub fn run_jobs(&self, method: &Method<'_>, all_jobs: &[Job], run: &Run<'_>) -> Result<Vec<FoldResult>, Error> {
        let jobs = &all_jobs[..run.max_folds.map_or(all_jobs.len(), |limit| limit.clamp(1, all_jobs.len()))];
        let mut outcomes = match method {
            Method::Peer(peer) => peer(self, jobs)?,
            Method::Mean | Method::Median => {
                let is_median = matches!(method, Method::Median);
                // A stratified fold's training majority is its test set's minority, so use the overall majority class.
                let is_shared = jobs.len() > 1 && matches!(self.labelled, Labelled::Classes(_));
                let all_indices = Vec::from_iter(0..self.groups.len());
                let fit_baseline =
                    |job: &Job| self.fit_baseline(if is_shared { &all_indices } else { &job.train }, is_median);
                jobs.iter().map(|job| self.predict_baseline(job, fit_baseline(job))).collect()
            }
            Method::ModelPrior(model) => {
                jobs.iter().map(|job| self.predict_baseline(job, self.get_model_baseline(model, job))).collect()
            }
            Method::Model(model) => {
                let run_fold = |job: &Job| {
                    self.score_job(
                        model,
                        job,
                        &model.predict(&SampleSubset(self.samples, &job.test), run.progress)?,
                        run,
                    )
                };
                jobs.iter().map(run_fold).collect::<Result<_, _>>()?
            }
            Method::Recipe(recipe) => {
                let key = self.compute_checkpoint_key(recipe, run)?;
                let run_fold = |(fold_index, job): (usize, &Job)| {
                    run.progress.report("folds", fold_index, jobs.len())?;
                    run.checkpoints.load_or_compute((&key, job), || {
                        let start = Instant::now();
                        let fold = self.fit(recipe, job, run)?;
                        let predictions = match job.test[..] {
                            [] => Vec::new(),
                            _ => fold.predict(&self.to_training(run), &job.test)?,
                        };
                        Ok(self.score_job(&fold.model, job, &predictions, run)?.with_elapsed_time(start))
                    })
                };
                jobs.iter().enumerate().map(run_fold).collect::<Result<Vec<_>, Error>>()?
            }
        };
        if let Some(first_outcome) = outcomes.first_mut().filter(|_| jobs.len() < all_jobs.len()) {
            first_outcome.notes.push(format!("only the first {} of {} folds were run", jobs.len(), all_jobs.len()));
        }
        Ok(outcomes)
    }

    /// The checkpoint key's components other than the job: the sample fingerprints, recipe, seed, labels and groups.
    pub fn compute_checkpoint_key(&self, recipe: &Recipe, run: &Run<'_>) -> Result<(Vec<u64>, String), Error> {
        if !run.checkpoints.is_enabled() {
            return Ok(Default::default());
        }
        let fingerprints =
            scan_samples(self.samples, run.progress)?.iter().map(|metadata| metadata.fingerprint).collect();
        Ok((fingerprints, format!("{:?}", (recipe.to_toml(), run.seed, &self.labelled, &self.groups))))
    }

    /// The samples, targets and groups as a [`Training`] for fitting.
    pub fn to_training<'b>(&'b self, run: &Run<'b>) -> Training<'b> {
        Training {
            groups: Some(&self.groups),
            seed: run.seed,
            calibrate: false,
            progress: run.progress,
            ..Training::new(self.samples, self.labelled.as_targets())
        }
    }

    /// Fits on `job.train`.
    pub fn fit(&self, recipe: &Recipe, job: &Job, run: &Run<'_>) -> Result<FoldModel, Error> {
        let filter_indices = if job.filter_train.is_empty() { &job.train } else { &job.filter_train };
        let cache = (!job.test.is_empty()).then_some(&self.feature_cache);
        fit_fold(recipe, &self.to_training(run), &job.train, filter_indices, cache)
    }

    /// Unit-length vectors, whose inner products are the similarities.
    pub fn embed_normalised(&self, model: &Model, indices: &[usize], run: &Run<'_>) -> Result<Matrix, Error> {
        let mut vectors = model.embed_samples(&SampleSubset(self.samples, indices), run.progress)?;
        normalise_rows(&mut vectors);
        Ok(vectors)
    }

    fn score_job(
        &self,
        model: &Model,
        job: &Job,
        predictions: &[Prediction],
        run: &Run<'_>,
    ) -> Result<FoldResult, Error> {
        let predictions = job.test.iter().zip(predictions);
        let predictions = predictions.map(|(&index, prediction)| self.score_prediction(model, index, prediction));
        let mut outcome = FoldResult { predictions: predictions.collect(), ..FoldResult::from_model(model) };
        for pairs in job.pairs.chunks(512) {
            let vectors = self.embed_normalised(model, pairs.as_flattened(), run)?;
            outcome.similarities.extend(
                (0..pairs.len())
                    .map(|pair| compute_dot(Isa::default(), vectors.get_row(2 * pair), vectors.get_row(2 * pair + 1))),
            );
        }
        Ok(outcome)
    }

    fn score_prediction(
        &self,
        model: &Model,
        index: usize,
        Prediction { scores, class, .. }: &Prediction,
    ) -> SamplePrediction {
        let Labelled::Classes(labels) = &self.labelled else {
            return SamplePrediction { index, value: scores[0].into(), ..SamplePrediction::default() };
        };
        let true_class = model.classes().iter().position(|class| *class == labels[index]).unwrap_or(usize::MAX);
        let second_best_score =
            (0..scores.len()).filter(|other| other != class).map(|other| scores[other]).reduce(f32::max);
        let value = f64::from(scores[*class] - second_best_score.unwrap_or(scores[*class]));
        SamplePrediction {
            index,
            class: model.classes()[*class].clone(),
            rank: compute_rank(scores, true_class),
            value,
        }
    }

    /// The constant predictor of a training set: its classes by descending size, or one target.
    fn fit_baseline(&self, indices: &[usize], is_median: bool) -> (Vec<String>, f64) {
        match self.labelled.select_samples(indices) {
            Labelled::Classes(mut labels) => {
                labels.sort();
                (rank_classes(labels.chunk_by(|a, b| a == b).map(|class| (&class[0], class.len()))), 0.0)
            }
            Labelled::Targets(mut targets) if is_median => (Vec::new(), compute_quantile(&mut targets, 0.5)),
            Labelled::Targets(targets) => (Vec::new(), compute_mean(targets)),
            Labelled::Unlabelled => Default::default(),
        }
    }

    /// A model of format 1 does not record its training labels, so the labels of `job` are the fallback.
    fn get_model_baseline(&self, model: &Model, job: &Job) -> (Vec<String>, f64) {
        match (model.get_class_sizes(), model.get_target_range()) {
            (_, Some(range)) => (Vec::new(), range.median),
            ([], _) => self.fit_baseline(if job.train.is_empty() { &job.test } else { &job.train }, true),
            (sizes, _) => (rank_classes(model.classes().iter().zip(sizes.iter().copied())), 0.0),
        }
    }

    fn predict_baseline(&self, job: &Job, (classes, value): (Vec<String>, f64)) -> FoldResult {
        let predict_sample = |&index: &usize| {
            let Labelled::Classes(labels) = &self.labelled else {
                return SamplePrediction { index, value, ..Default::default() };
            };
            let rank = classes.iter().position(|class| *class == labels[index]).map_or(usize::MAX, |index| index + 1);
            SamplePrediction { index, class: classes[0].clone(), rank, value }
        };
        FoldResult { predictions: job.test.iter().map(predict_sample).collect(), ..FoldResult::default() }
    }
}

fn rank_classes<'a>(sizes: impl Iterator<Item = (&'a String, usize)>) -> Vec<String> {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    sizes.into_iter().map(|(class, _)| class.clone()).collect()
}

impl FoldResult {
    /// The recipe and diagnostics of a fold's model. Details of its training data are omitted.
    pub fn from_model(model: &Model) -> Self {
        let diagnostics = model.get_diagnostics().iter();
        let diagnostics = diagnostics.filter(|d| !d.is_training_detail());
        Self {
            recipe: model.get_recipe().to_toml(),
            notes: diagnostics.map(Diagnostic::to_string).collect(),
            ..Self::default()
        }
    }

    /// Sets `seconds` to the time elapsed since `start`.
    pub fn with_elapsed_time(self, start: Instant) -> Self {
        Self { seconds: start.elapsed().as_secs_f64(), ..self }
    }
}
