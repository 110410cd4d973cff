//! From samples to feature vectors.

mod accumulator;
mod encoder;
mod extractor;
mod features;
mod frames;
mod layout;
mod learn;
mod plan;
mod projection;
mod unit;

pub use extractor::{Extractor, ResponseMaps};
pub use features::Features;
pub use layout::{BlockLocation, FeatureLayout};
pub use learn::{BatchVisitor, Partition, Partitions, SampleBatches};
