//! Filter learning over partitions that Python holds, such as the chunks of a Dask array.

use pcanet::samples::DataSummary;
use pcanet::{Error, Extractor, Model, Partitions, Recipe};
use pyo3::prelude::*;

use crate::runner::to_exception;

/// Given the extractor and the total sample count, returns the sum of all partitions' statistics.
type SumStatistics<'a> = &'a dyn Fn(&Extractor, usize) -> PyResult<Vec<f64>>;

struct PythonPartitions<'a> {
    summaries: &'a [String],
    sum_statistics: SumStatistics<'a>,
}

impl Partitions for PythonPartitions<'_> {
    fn summarise_samples(&self) -> Result<DataSummary, Error> {
        let mut merged = DataSummary::default();
        for summary in self.summaries {
            merged.merge_summary(serde_json::from_str(summary).map_err(|error| Error::Source(error.into()))?);
        }
        Ok(merged)
    }

    fn sum_statistics(&self, extractor: &Extractor, total_count: usize) -> Result<Vec<f64>, Error> {
        (self.sum_statistics)(extractor, total_count).map_err(|error| Error::Source(error.into()))
    }
}

/// An exception from `sum_statistics` is raised unchanged.
pub fn fit_partitions(recipe: &Recipe, summaries: &[String], sum_statistics: SumStatistics<'_>) -> PyResult<Model> {
    Model::fit_partitions(recipe, &PythonPartitions { summaries, sum_statistics }).map_err(|error| match error {
        Error::Source(source) => {
            source.downcast().map_or_else(|other| to_exception(Error::Source(other)), |exception| *exception)
        }
        error => to_exception(error),
    })
}
