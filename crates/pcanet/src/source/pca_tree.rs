use pcanet_conv::{Bank, Network, Stage, Statistics};

use super::interface::{FeatureSource, GroupRequest, GroupSpec, GroupVisitor, SourceInput, SourceScratch};
use crate::error::{Error, TrainingError};
use crate::recipe::{Branch, Padding, Prepare};

/// PCANet's tree of filters (Chan et al. 2015): each stage filters every map of the previous stage separately.
#[derive(Debug, Clone, PartialEq)]
pub struct PcaTree {
    input_channel_count: usize,
    stages: Vec<Stage>,
    network: Network,
}

impl PcaTree {
    /// The unfitted tree for the settings `filters`, `filter_size`, `padding` and `rectify`.
    pub fn new(branch: &Branch, prepare: &Prepare) -> Self {
        let padding = match branch.padding {
            Padding::Zeros => pcanet_linalg::Padding::Zeros,
            Padding::Reflect => pcanet_linalg::Padding::Reflect,
        };
        Self {
            input_channel_count: branch.input_channel_count(prepare.clips),
            stages: branch.list_filter_stages(),
            network: Network::new(padding, branch.rectify),
        }
    }

    /// The next stage, and the number of channels that its filters span.
    fn get_pending_stage(&self) -> Result<(Stage, usize), Error> {
        let index = self.network.get_banks().len();
        let stage = *self.stages.get(index).ok_or(TrainingError::NoPendingStage)?;
        Ok((stage, if index == 0 { self.input_channel_count } else { 1 }))
    }

    fn create_statistics(&self) -> Result<Statistics, Error> {
        let (stage, channel_count) = self.get_pending_stage()?;
        Ok(Statistics::new(stage, channel_count)?)
    }

    fn restore_statistics(&self, sums: &[f64]) -> Result<Statistics, Error> {
        let mut statistics = self.create_statistics()?;
        statistics.get_sums_mut().copy_from_slice(sums);
        Ok(statistics)
    }
}

impl FeatureSource for PcaTree {
    fn describe_groups(&self, size: [usize; 2]) -> Vec<GroupSpec> {
        let describe_group = |index: usize| GroupSpec {
            stage: index + 1,
            channel_count: self.stages[index].filters,
            size,
            stride: 1,
            receptive_radius: self.stages[..=index].iter().map(|stage| stage.size / 2).sum(),
        };
        Network::list_group_stages(&self.stages).into_iter().map(describe_group).collect()
    }

    fn visit_groups(
        &self,
        input: SourceInput<'_>,
        request: GroupRequest<'_>,
        scratch: &SourceScratch,
        visitor: &GroupVisitor<'_>,
    ) -> Result<(), Error> {
        let mut indices = Vec::from_iter(0..request.is_needed.len());
        self.network.visit_groups(
            input.maps,
            request.spare_channel_count,
            &mut indices,
            &scratch.convolution,
            &|group, index| visitor(*index, group.maps),
        )
    }

    fn get_statistics_len(&self) -> Option<usize> {
        Some(self.create_statistics().ok()?.get_sums().len())
    }

    fn accumulate_statistics(
        &self,
        input: SourceInput<'_>,
        sums: &mut [f64],
        scratch: &SourceScratch,
    ) -> Result<(), Error> {
        let mut statistics = self.restore_statistics(sums)?;
        self.network.accumulate_statistics(input.maps, &mut statistics, &scratch.convolution)?;
        sums.copy_from_slice(statistics.get_sums());
        Ok(())
    }

    fn solve_stage(&self, sums: &[f64]) -> Result<Vec<f32>, Error> {
        Ok(self.restore_statistics(sums)?.compute_bank()?.get_weights().to_vec())
    }

    fn push_stage(&mut self, weights: Vec<f32>) -> Result<(), Error> {
        let (stage, channel_count) = self.get_pending_stage()?;
        Ok(self.network.push_bank(Bank::new(stage, channel_count, weights)?)?)
    }

    fn list_stage_weights(&self) -> Vec<&[f32]> {
        self.network.get_banks().iter().map(Bank::get_weights).collect()
    }

    fn get_banks(&self) -> &[Bank] {
        self.network.get_banks()
    }
}
