//! The input abstraction. pcanet reads no image files itself: a [`Samples`] implementation yields one sample at a time.

mod cached;
mod image_statistics;
mod mask;
mod metadata;
mod perturbed;
mod prepared;
mod sample;
mod sequence;
mod summary;
mod thumbnail;
mod value_range;

pub use cached::CachedSamples;
pub(crate) use image_statistics::{IMAGE_STATISTIC_COUNT, StatisticsRecorder};
pub(crate) use mask::{binarise_mask, resize_mask};
pub use metadata::SampleMetadata;
pub use pcanet_prepare::Eyes;
pub(crate) use perturbed::PerturbedSamples;
pub use prepared::PreparedSamples;
pub use sample::{Image, Sample};
pub use sequence::{SampleSubset, Samples, scan_each_sample, scan_samples};
pub use summary::DataSummary;
pub(crate) use thumbnail::THUMBNAIL_SIDE;
pub use value_range::PixelStatistics;
pub(crate) use value_range::ValueRange;

pub use crate::error::SourceError;
pub use crate::indices::encode_labels;
