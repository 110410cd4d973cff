use std::any::Any;
use std::fmt::Debug;

use pcanet_conv::Bank;
use pcanet_encode::Frame;
use pcanet_linalg::{Maps, MapsRef, ScratchPool};

use crate::error::{Error, TrainingError};

/// The shape of one group of feature maps, and its geometry in the source's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GroupSpec {
    /// The number by which the setting `stages` selects the group.
    pub stage: usize,
    /// The number of maps.
    pub channel_count: usize,
    /// The `[height, width]` of each map.
    pub size: [usize; 2],
    /// The distance between neighbouring positions, in input pixels.
    pub stride: usize,
    /// The largest distance from a position's centre to an input pixel that affects it.
    pub receptive_radius: usize,
}

/// One frame, after the branch's `scale`, `smooth`, `colour` and orientation.
#[derive(Clone, Copy)]
pub struct SourceInput<'a> {
    /// The frame's planes; with `motion`, those of the previous, current and next frames.
    pub maps: MapsRef<'a>,
    /// The frame alone, with its grey version, neighbours and flatness threshold.
    pub frame: Frame<'a>,
}

/// Hints from the caller of [`FeatureSource::visit_groups`]. Following them saves time, and ignoring them is correct.
#[derive(Debug, Clone, Copy)]
pub struct GroupRequest<'a> {
    /// Whether each group is pooled by any branch.
    pub is_needed: &'a [bool],
    /// Planes to allocate after a group's maps, so that the encoder appends its channels without a copy.
    pub spare_channel_count: usize,
}

/// Receives a group's index and maps. It may overwrite the spare planes only, and may be called from any thread.
pub type GroupVisitor<'a> = dyn Fn(usize, &mut Maps) -> Result<(), Error> + Sync + 'a;

/// Buffers that all sources and threads share during one extraction.
#[derive(Default)]
pub struct SourceScratch {
    /// Maps of any shape and content.
    pub maps: ScratchPool<Maps>,
    pub(super) convolution: pcanet_conv::Scratch,
    pub(super) local_features: ScratchPool<pcanet_encode::LocalFeatures>,
}

/// A mapping from an image to groups of feature maps.
///
/// A source with parameters learns them in stages. Each stage takes one pass over the training images, whose
/// statistics must be additive, and gives one array of weights, which the model file stores.
pub trait FeatureSource: SourceObject + Debug + Send + Sync {
    /// The groups for an input of `input_size`. Only their sizes may depend on it.
    fn describe_groups(&self, input_size: [usize; 2]) -> Vec<GroupSpec>;

    /// Calls `visitor` once for each needed group.
    fn visit_groups(
        &self,
        input: SourceInput<'_>,
        request: GroupRequest<'_>,
        scratch: &SourceScratch,
        visitor: &GroupVisitor<'_>,
    ) -> Result<(), Error>;

    /// The length of the next stage's statistics; `None` when every stage is learned.
    fn get_statistics_len(&self) -> Option<usize> {
        None
    }

    /// Adds the next stage's statistics of `input` to `sums`.
    fn accumulate_statistics(&self, _: SourceInput<'_>, _sums: &mut [f64], _: &SourceScratch) -> Result<(), Error> {
        Err(TrainingError::NoPendingStage.into())
    }

    /// The next stage's weights, from its statistics over all training images.
    fn solve_stage(&self, _sums: &[f64]) -> Result<Vec<f32>, Error> {
        Err(TrainingError::NoPendingStage.into())
    }

    /// Validates and appends the next stage.
    fn push_stage(&mut self, _weights: Vec<f32>) -> Result<(), Error> {
        Err(TrainingError::NoPendingStage.into())
    }

    /// The weights of each learned stage.
    fn list_stage_weights(&self) -> Vec<&[f32]> {
        Vec::new()
    }

    /// The learned filters that can be displayed as images.
    fn get_banks(&self) -> &[Bank] {
        &[]
    }
}

/// `Clone` and `PartialEq` for trait objects. Deriving those two traits implements it.
pub trait SourceObject: Any {
    /// `Clone::clone`.
    fn clone_boxed(&self) -> Box<dyn FeatureSource>;

    /// `PartialEq::eq`. Branches whose sources are equal share one.
    fn is_equal(&self, other: &dyn Any) -> bool;
}

impl<T: FeatureSource + Clone + PartialEq> SourceObject for T {
    fn clone_boxed(&self) -> Box<dyn FeatureSource> {
        Box::new(self.clone())
    }

    fn is_equal(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Clone for Box<dyn FeatureSource> {
    fn clone(&self) -> Self {
        self.clone_boxed()
    }
}

impl PartialEq for dyn FeatureSource {
    fn eq(&self, other: &Self) -> bool {
        self.is_equal(other)
    }
}
