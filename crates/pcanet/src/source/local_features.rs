use pcanet_encode::Feature;

use super::interface::{FeatureSource, GroupRequest, GroupSpec, GroupVisitor, SourceInput, SourceScratch};
use crate::Error;
use crate::recipe::{Branch, Prepare};

/// One group of fixed per-pixel features, such as intensity and derivatives (Hong et al. 2016).
#[derive(Debug, Clone, PartialEq)]
pub struct LocalFeatures {
    features: Vec<Feature>,
    channel_count: usize,
}

impl LocalFeatures {
    /// The source for the settings `features` and `lbp_radii`.
    pub fn new(branch: &Branch, prepare: &Prepare) -> Self {
        let (features, image_channel_count) = (branch.list_local_features(), branch.input_channel_count(false));
        let channel_count =
            features.iter().map(|feature| feature.channel_count(image_channel_count, prepare.clips)).sum();
        Self { features, channel_count }
    }
}

impl FeatureSource for LocalFeatures {
    fn describe_groups(&self, size: [usize; 2]) -> Vec<GroupSpec> {
        let get_radius = |feature: &Feature| match feature {
            Feature::Intensity | Feature::Colour | Feature::Position => 0,
            Feature::Lbp(radius) | Feature::LbpDifference(radius) => radius.ceil() as usize,
            Feature::Dct | Feature::Moments => 2,
            _ => 1,
        };
        let receptive_radius = self.features.iter().map(get_radius).max().unwrap_or(0);
        vec![GroupSpec { stage: 1, channel_count: self.channel_count, size, stride: 1, receptive_radius }]
    }

    fn visit_groups(
        &self,
        input: SourceInput<'_>,
        _: GroupRequest<'_>,
        scratch: &SourceScratch,
        visitor: &GroupVisitor<'_>,
    ) -> Result<(), Error> {
        scratch.maps.with_scratch(|maps| {
            scratch
                .local_features
                .with_scratch(|local_features| local_features.compute_maps(&self.features, input.frame, maps));
            visitor(0, maps)
        })
    }
}
