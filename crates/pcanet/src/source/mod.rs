//! Feature sources: the step from an image to groups of feature maps.
//!
//! A [`FeatureSource`] is independent of encoding and pooling, so every source works with every encoder, pooler and
//! mapping. To add one, implement the trait and call [`register_source`]; `examples/own_source.rs` does both.

mod interface;
mod local_features;
mod pca_tree;
mod registry;

pub use interface::{FeatureSource, GroupRequest, GroupSpec, GroupVisitor, SourceInput, SourceObject, SourceScratch};
pub use local_features::LocalFeatures;
pub use pca_tree::PcaTree;
pub use registry::{SourceFactory, build_source, list_sources, register_source};
