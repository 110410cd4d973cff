use serde::{Deserialize, Serialize};

use super::metadata::SampleMetadata;
use super::sequence::{Samples, visit_metadata};
use super::value_range::PixelStatistics;

/// Images whose area differs from the median by more than this factor do not affect the typical size.
const MAX_AREA_RATIO: usize = 8;

/// The metadata of a set of samples, reduced to what resolves a recipe. Summaries of partitions merge into that of
/// the whole set, so a fit gives the same result however the data is partitioned.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DataSummary {
    /// Each distinct `[height, width]` with its sample count, ascending by area.
    size_counts: Vec<([usize; 2], usize)>,
    pub(crate) has_clips: bool,
    pub(crate) has_colour: bool,
    pub(crate) has_masks: bool,
    pub(crate) has_eyes: bool,
    pub(crate) pixels: Vec<PixelStatistics>,
    pub(crate) fingerprints: Vec<u64>,
}

impl DataSummary {
    /// Summarises the result of [`scan_samples`](super::scan_samples).
    pub fn from_metadata(metadata: &[SampleMetadata]) -> Self {
        let mut summary = Self::default();
        metadata.iter().for_each(|metadata| summary.add_sample(metadata));
        summary
    }

    /// Scans and adds `samples`, without storing their metadata.
    pub fn add_samples(
        &mut self,
        samples: &dyn Samples,
        progress: pcanet_linalg::Progress<'_>,
    ) -> Result<(), crate::Error> {
        visit_metadata(samples, progress, |result| result.map(|sample| self.add_sample(&sample)))
    }

    fn add_sample(&mut self, metadata: &SampleMetadata) {
        self.add_size(metadata.size, 1);
        self.has_clips |= metadata.frame_count > 1;
        self.has_colour |= metadata.has_colour;
        self.has_masks |= metadata.has_mask;
        self.has_eyes |= metadata.has_eyes;
        self.pixels.push(metadata.pixels);
        self.fingerprints.push(metadata.fingerprint);
    }

    /// Adds the samples of the next partition.
    pub fn merge_summary(&mut self, other: Self) {
        other.size_counts.into_iter().for_each(|(size, count)| self.add_size(size, count));
        self.has_clips |= other.has_clips;
        self.has_colour |= other.has_colour;
        self.has_masks |= other.has_masks;
        self.has_eyes |= other.has_eyes;
        self.pixels.extend(other.pixels);
        self.fingerprints.extend(other.fingerprints);
    }

    fn add_size(&mut self, size: [usize; 2], count: usize) {
        let to_key = |size: [usize; 2]| (size[0] * size[1], size);
        match self.size_counts.binary_search_by_key(&to_key(size), |&(size, _)| to_key(size)) {
            Ok(index) => self.size_counts[index].1 += count,
            Err(index) => self.size_counts.insert(index, (size, count)),
        }
    }

    /// The number of samples.
    pub fn sample_count(&self) -> usize {
        self.size_counts.iter().map(|(_, count)| count).sum()
    }

    pub(crate) fn find_max_value(&self) -> f32 {
        self.pixels.iter().map(|sample| sample.max_abs).fold(0.0, f32::max)
    }

    /// After outliers are removed: the most frequent size if a third of the samples have it, and otherwise the median.
    pub(crate) fn find_typical_size(&self) -> Option<[usize; 2]> {
        let mut inliers = &self.size_counts[..];
        // Outliers shift the median that defines them, so the selection is repeated.
        for _ in 0..3 {
            let [height, width] = find_median_size(inliers)?;
            let count_below = |area: usize| self.size_counts.partition_point(|([h, w], _)| h * w < area);
            inliers = &self.size_counts
                [count_below(height * width / MAX_AREA_RATIO)..count_below(height * width * MAX_AREA_RATIO)];
        }
        let median = find_median_size(inliers)?;
        let (mode, mode_count) = *inliers.iter().max_by_key(|&&(size, count)| (count, size == median, size))?;
        Some(if 3 * mode_count >= inliers.iter().map(|(_, count)| count).sum() { mode } else { median })
    }
}

fn find_median_size(size_counts: &[([usize; 2], usize)]) -> Option<[usize; 2]> {
    let (median_rank, mut cumulative_count) = (size_counts.iter().map(|(_, count)| count).sum::<usize>() / 2, 0);
    let median = size_counts.iter().find(|(_, count)| {
        cumulative_count += count;
        cumulative_count > median_rank
    });
    median.map(|&(size, _)| size)
}
