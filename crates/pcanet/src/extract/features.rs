use std::sync::atomic::{AtomicUsize, Ordering};

use pcanet_classify::Rows;
use pcanet_linalg::{Matrix, MatrixRef, Progress};
use rayon::prelude::*;

use super::extractor::Extractor;
use super::unit::Workspace;
use crate::error::{Error, TrainingError};
use crate::memory::check_memory;
use crate::samples::Samples;

/// Feature vectors that are computed on each read, and not stored.
pub struct Features<'a> {
    extractor: &'a Extractor,
    prepared: &'a dyn Samples,
    progress: Progress<'a>,
    extracted_count: AtomicUsize,
    workspace: Workspace,
}

impl Extractor {
    /// One row for each sample, before scaling and WPCA. The result does not depend on the number of threads.
    pub fn extract_features(&self, samples: &dyn Samples, progress: Progress<'_>) -> Result<Matrix, Error> {
        Ok(pcanet_classify::read_all_rows(&Features::new(self, &self.prepare_samples(samples), progress))?)
    }
}

impl<'a> Features<'a> {
    /// The features of samples from [`Extractor::prepare_samples`].
    pub fn new(extractor: &'a Extractor, prepared: &'a dyn Samples, progress: Progress<'a>) -> Self {
        Self { extractor, prepared, progress, extracted_count: 0.into(), workspace: Workspace::default() }
    }

    /// Writes the rows at `indices` into `output`, whose length must be `indices.len()` times the width.
    pub fn extract_into(&self, indices: &[usize], output: &mut [f32]) -> Result<(), Error> {
        if !self.extractor.is_learned() {
            return Err(TrainingError::PendingStage.into());
        }
        let (width, sample_count) = (self.extractor.width(), self.prepared.sample_count());
        MatrixRef::new(output, indices.len(), width)?;
        let extract_row = |(row, &index): (&mut [f32], &usize)| {
            self.extractor
                .extract_sample(self.prepared, index, &self.workspace, row)
                .map_err(|error| error.with_sample_name(self.prepared.get_name(index)))?;
            let extracted_count = self.extracted_count.fetch_add(1, Ordering::Relaxed) % sample_count + 1;
            Ok(self.progress.report("extracting features", extracted_count, sample_count)?)
        };
        let rows = output.par_chunks_exact_mut(width).zip(indices).with_max_len(4);
        rows.map(extract_row).find_map_first(Result::err).map_or(Ok(()), Err)
    }
}

impl Rows for Features<'_> {
    fn sample_count(&self) -> usize {
        self.prepared.sample_count()
    }

    fn feature_count(&self) -> usize {
        self.extractor.width()
    }

    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, pcanet_classify::Error> {
        // Scaling and projection copy the rows once.
        check_memory(
            (2 * size_of::<f32>() * indices.len()).saturating_mul(self.extractor.width()),
            "the feature matrix",
        )
        .map_err(|error| pcanet_classify::Error::Source(error.into()))?;
        let mut rows = Matrix::zeros(indices.len(), self.extractor.width());
        self.extract_into(indices, rows.as_mut_slice())
            .map_err(|error| pcanet_classify::Error::Source(error.into()))?;
        Ok(rows)
    }
}
