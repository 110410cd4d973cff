use pcanet_linalg::{Maps, Progress};
use rayon::prelude::*;

use super::metadata::SampleMetadata;
use super::sample::{Image, Sample};
use crate::Error;

/// An indexed collection of images or clips, which any thread may open, any number of times.
pub trait Samples: Sync {
    /// The number of samples.
    fn sample_count(&self) -> usize;

    /// Opens one sample. Wrap custom errors in [`Error::Source`].
    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error>;

    /// The sample's name in error messages.
    fn get_name(&self, index: usize) -> String {
        format!("image {index}")
    }

    /// Decodes the sample for its metadata. Override it only to cache the result.
    fn read_metadata(&self, index: usize) -> Result<SampleMetadata, Error> {
        SampleMetadata::from_sample(self.open_sample(index)?)
    }
}

impl Samples for Vec<Maps> {
    fn sample_count(&self) -> usize {
        self.len()
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        Ok(Sample::from_image(Image::Borrowed(self[index].view())))
    }
}

/// Clips in memory.
impl Samples for Vec<Vec<Maps>> {
    fn sample_count(&self) -> usize {
        self.len()
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        Ok(Sample::from_frames(&self[index]))
    }
}

/// The samples at the given indices.
#[derive(Clone, Copy)]
pub struct SampleSubset<'a>(pub &'a dyn Samples, pub &'a [usize]);

impl Samples for SampleSubset<'_> {
    fn sample_count(&self) -> usize {
        self.1.len()
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        self.0.open_sample(self.1[index])
    }

    fn get_name(&self, index: usize) -> String {
        self.0.get_name(self.1[index])
    }

    fn read_metadata(&self, index: usize) -> Result<SampleMetadata, Error> {
        self.0.read_metadata(self.1[index])
    }
}

/// Every sample's metadata, read in parallel. Fails at the first invalid sample.
pub fn scan_samples(samples: &dyn Samples, progress: Progress<'_>) -> Result<Vec<SampleMetadata>, Error> {
    let mut metadata = Vec::new();
    visit_metadata(samples, progress, |result| result.map(|sample| metadata.push(sample)))?;
    Ok(metadata)
}

/// Every sample's metadata or error, read in parallel.
pub fn scan_each_sample(
    samples: &dyn Samples,
    progress: Progress<'_>,
) -> Result<Vec<Result<SampleMetadata, Error>>, Error> {
    let mut results = Vec::new();
    visit_metadata(samples, progress, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// Calls `visit` with each sample's metadata or error, in order.
pub(super) fn visit_metadata(
    samples: &dyn Samples,
    progress: Progress<'_>,
    mut visit: impl FnMut(Result<SampleMetadata, Error>) -> Result<(), Error>,
) -> Result<(), Error> {
    const BATCH_SIZE: usize = 64;
    let sample_count = samples.sample_count();
    let read_metadata =
        |index| samples.read_metadata(index).map_err(|error| error.with_sample_name(samples.get_name(index)));
    for start in (0..sample_count).step_by(BATCH_SIZE) {
        progress.report("reading", start, sample_count)?;
        let batch = (start..sample_count.min(start + BATCH_SIZE)).into_par_iter();
        batch.map(read_metadata).collect::<Vec<_>>().into_iter().try_for_each(&mut visit)?;
    }
    Ok(())
}
