//! Unsupervised learning of an extractor: one pass over the samples for each stage.

use pcanet_linalg::Progress;
use rayon::prelude::*;

use super::extractor::Extractor;
use super::unit::SourceUnit;
use crate::error::{Error, TrainingError};
use crate::indices::space_evenly;
use crate::recipe::Recipe;
use crate::samples::{DataSummary, SampleSubset, Samples};
use crate::source::SourceScratch;

/// The number of partial sums in memory at once. It and the chunk size are independent of the thread count, so the
/// order of summation is too.
const CHUNKS_PER_BATCH: usize = 32;

/// The position of some consecutive samples in the whole training set.
#[derive(Debug, Clone, Copy)]
pub struct Partition {
    /// The index of the first sample.
    pub start: usize,
    /// The size of the whole set.
    pub total_count: usize,
}

/// A training set that is processed in parts, such as a stream of files or the chunks of a distributed array.
pub trait Partitions {
    /// The merged summary of all parts.
    fn summarise_samples(&self) -> Result<DataSummary, Error>;

    /// The sum of [`Extractor::compute_statistics`] over all parts.
    fn sum_statistics(&self, extractor: &Extractor, total_count: usize) -> Result<Vec<f64>, Error>;
}

/// A callback for each batch of a stream.
pub type BatchVisitor<'a> = dyn FnMut(&dyn Samples) -> Result<(), Error> + 'a;

/// [`Partitions`] for a function that yields the same batches of samples on each call.
pub struct SampleBatches<'a> {
    /// Calls its argument with each batch, in order.
    pub for_each_batch: &'a dyn Fn(&mut BatchVisitor<'_>) -> Result<(), Error>,
    /// Reports progress within a batch, and can cancel.
    pub progress: Progress<'a>,
}

impl Partitions for SampleBatches<'_> {
    fn summarise_samples(&self) -> Result<DataSummary, Error> {
        let mut summary = DataSummary::default();
        (self.for_each_batch)(&mut |batch| summary.add_samples(batch, self.progress))?;
        Ok(summary)
    }

    fn sum_statistics(&self, extractor: &Extractor, total_count: usize) -> Result<Vec<f64>, Error> {
        let (mut total, mut start) = (vec![0.0; extractor.get_statistics_len().unwrap_or(0)], 0);
        (self.for_each_batch)(&mut |batch| {
            let (prepared, partition) = (extractor.prepare_samples(batch), Partition { start, total_count });
            add_sums(&mut total, &extractor.compute_statistics(&prepared, partition, self.progress)?);
            start += batch.sample_count();
            Ok(())
        })?;
        Ok(total)
    }
}

fn add_sums(total: &mut [f64], sums: &[f64]) {
    total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
}

impl Extractor {
    /// Resolves `recipe` on `samples` and learns its filters from them, one image at a time.
    ///
    /// The recipe `auto` needs labels: give it to [`Model::fit`](crate::Model::fit).
    pub fn fit(recipe: &Recipe, samples: &dyn Samples, progress: Progress<'_>) -> Result<Self, Error> {
        let batches = SampleBatches { for_each_batch: &|visit| visit(samples), progress };
        Self::fit_partitions(recipe, &batches, &batches.summarise_samples()?)
    }

    pub(crate) fn fit_partitions(
        recipe: &Recipe,
        partitions: &dyn Partitions,
        data: &DataSummary,
    ) -> Result<Self, Error> {
        let mut extractor = Self::from_summary(recipe, data)?;
        extractor.learn_stages(|extractor| partitions.sum_statistics(extractor, data.sample_count()))?;
        Ok(extractor)
    }

    /// Learns every stage from samples that are already prepared.
    pub(crate) fn learn_prepared(&mut self, prepared: &dyn Samples, progress: Progress<'_>) -> Result<(), Error> {
        let partition = Partition { start: 0, total_count: prepared.sample_count() };
        self.learn_stages(|extractor| extractor.compute_statistics(prepared, partition, progress))
    }

    fn learn_stages(&mut self, sum_statistics: impl Fn(&Self) -> Result<Vec<f64>, Error>) -> Result<(), Error> {
        while let Some(expected) = self.get_statistics_len() {
            let sums = sum_statistics(self)?;
            if sums.len() != expected {
                return Err(TrainingError::StageLength { expected, actual: sums.len() }.into());
            }
            self.push_stage(self.get_pending_unit()?.solve_stage(&sums)?)?;
        }
        Ok(())
    }

    /// Whether every stage is learned.
    pub fn is_learned(&self) -> bool {
        self.get_statistics_len().is_none()
    }

    fn get_statistics_len(&self) -> Option<usize> {
        self.units.iter().find_map(SourceUnit::get_statistics_len)
    }

    fn get_pending_unit(&self) -> Result<&SourceUnit, TrainingError> {
        self.units.iter().find(|unit| unit.get_statistics_len().is_some()).ok_or(TrainingError::NoPendingStage)
    }

    /// Validates and appends the next stage's weights.
    pub(crate) fn push_stage(&mut self, weights: Vec<f32>) -> Result<(), Error> {
        let unit = self.units.iter_mut().find(|unit| unit.get_statistics_len().is_some());
        unit.ok_or(TrainingError::NoPendingStage)?.push_stage(weights)
    }

    /// The next stage's statistics over one partition's samples from [`Extractor::prepare_samples`]. With
    /// `filter_samples`, only that partition's members of the evenly spaced subset are read.
    pub fn compute_statistics(
        &self,
        prepared: &dyn Samples,
        partition: Partition,
        progress: Progress<'_>,
    ) -> Result<Vec<f64>, Error> {
        let (unit, max_count) = (self.get_pending_unit()?, self.get_recipe().prepare.filter_samples);
        let selected_indices: Option<Vec<usize>> = (max_count > 0).then(|| {
            let indices = space_evenly(partition.total_count, max_count).into_iter();
            indices
                .filter_map(|index| index.checked_sub(partition.start))
                .filter(|&i| i < prepared.sample_count())
                .collect()
        });
        let subset = selected_indices.as_ref().map(|indices| SampleSubset(prepared, indices));
        let samples: &dyn Samples = subset.as_ref().map_or(prepared, |subset| subset);

        let (sample_count, scratch) = (samples.sample_count(), SourceScratch::default());
        let task = format!("learning filters, stage {}", unit.list_stage_weights().count() + 1);
        let chunk_size = (sample_count / CHUNKS_PER_BATCH).clamp(1, 16);
        let batch_size = chunk_size * CHUNKS_PER_BATCH;
        let mut total = vec![0.0; unit.get_statistics_len().unwrap_or(0)];
        let statistics_len = total.len();
        let sum_chunk = |start: usize| {
            progress.report(&task, start / batch_size * batch_size, sample_count)?;
            let mut sums = vec![0.0; statistics_len];
            for index in start..sample_count.min(start + chunk_size) {
                let result =
                    samples.open_sample(index).and_then(|s| unit.accumulate_statistics(s, &mut sums, &scratch));
                result.map_err(|error| error.with_sample_name(samples.get_name(index)))?;
            }
            Ok::<_, Error>(sums)
        };
        for start in (0..sample_count).step_by(batch_size) {
            let chunks = (start..sample_count.min(start + batch_size)).into_par_iter().step_by(chunk_size);
            for sums in chunks.with_max_len(1).map(sum_chunk).collect::<Vec<_>>() {
                add_sums(&mut total, &sums?);
            }
        }
        Ok(total)
    }
}
