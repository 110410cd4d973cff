//! One feature source, evaluated once for all the branches that share it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pcanet_linalg::{MapsRef, ScratchPool};
use pcanet_prepare::Orientation;

use super::accumulator::{BlockAccumulator, BlockContext, PoolingScratch};
use super::encoder::GroupMaps;
use super::frames::{FrameReader, FrameView};
use super::plan::{BranchPlan, GroupPlan};
use super::projection::ChannelProjection;
use crate::error::{Error, TrainingError};
use crate::samples::{Sample, binarise_mask, resize_mask};
use crate::source::{FeatureSource, GroupRequest, SourceInput, SourceScratch};

/// The buffers of one extraction, shared by its threads.
#[derive(Default)]
pub struct Workspace {
    pub source: SourceScratch,
    pooling: ScratchPool<PoolingScratch>,
}

/// A branch's plan, and its part of the feature vector.
pub type BranchOutput<'a> = (&'a BranchPlan, &'a mut [f32]);

/// One sample, which can be opened once per pass.
#[derive(Clone, Copy)]
pub struct SampleReader<'a, 'b> {
    pub open_sample: &'a dyn Fn() -> Result<Sample<'b>, Error>,
    pub mask: Option<MapsRef<'a>>,
}

#[derive(Debug, Clone)]
pub struct SourceUnit {
    pub reader: FrameReader,
    pub source: Box<dyn FeatureSource>,
    pub branch_indices: Vec<usize>,
    /// Whether any branch pools each of the source's groups.
    is_needed: Vec<bool>,
    /// Learned together, as one stage after those of the source.
    projections: Vec<ChannelProjection>,
    /// Concatenated in the order of `projections`; empty until learned.
    projection_weights: Vec<f32>,
}

pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn to_projection(group: &GroupPlan) -> Option<ChannelProjection> {
    let (input_count, output_count) = (group.spec.channel_count, group.channel_count);
    (output_count < input_count).then_some(ChannelProjection { group_index: group.index, input_count, output_count })
}

impl SourceUnit {
    pub fn new(reader: FrameReader, source: Box<dyn FeatureSource>, group_count: usize) -> Self {
        let (branch_indices, projections, projection_weights) = Default::default();
        Self { reader, source, branch_indices, is_needed: vec![false; group_count], projections, projection_weights }
    }

    pub fn add_branch(&mut self, branch_index: usize, plan: &BranchPlan) {
        self.branch_indices.push(branch_index);
        for group in &plan.groups {
            self.is_needed[group.index] = true;
            let projection = to_projection(group).filter(|projection| !self.projections.contains(projection));
            self.projections.extend(projection);
        }
    }

    /// The length of the next stage's statistics; `None` when every stage is learned.
    pub fn get_statistics_len(&self) -> Option<usize> {
        let is_projection_pending = !self.projections.is_empty() && self.projection_weights.is_empty();
        let projection_len = self.projections.iter().map(ChannelProjection::get_statistics_len).sum();
        self.source.get_statistics_len().or(is_projection_pending.then_some(projection_len))
    }

    pub fn accumulate_statistics(
        &self,
        sample: Sample<'_>,
        sums: &mut [f64],
        scratch: &SourceScratch,
    ) -> Result<(), Error> {
        let is_source_pending = self.source.get_statistics_len().is_some();
        self.reader.for_each_frame(sample, Orientation::default(), |view| match is_source_pending {
            true => self.source.accumulate_statistics(view.input, sums, scratch),
            false => self.accumulate_projection_statistics(view.input, sums, scratch),
        })
    }

    fn accumulate_projection_statistics(
        &self,
        input: SourceInput<'_>,
        mut sums: &mut [f64],
        scratch: &SourceScratch,
    ) -> Result<(), Error> {
        let split_sums = |projection: &ChannelProjection| sums.split_off_mut(..projection.get_statistics_len());
        let parts: Vec<_> = self.projections.iter().filter_map(split_sums).map(Mutex::new).collect();
        let request = GroupRequest { is_needed: &self.is_needed, spare_channel_count: 0 };
        self.source.visit_groups(input, request, scratch, &|index, maps| {
            let mut projections = self.projections.iter().zip(&parts).filter(|(p, _)| p.group_index == index);
            projections.try_for_each(|(projection, sums)| {
                projection
                    .accumulate_statistics(maps.view().slice_channels(0..projection.input_count), &mut lock_mutex(sums))
            })
        })
    }

    pub fn solve_stage(&self, mut sums: &[f64]) -> Result<Vec<f32>, Error> {
        if self.source.get_statistics_len().is_some() {
            return self.source.solve_stage(sums);
        }
        let solve_projection = |projection: &ChannelProjection| {
            projection.solve_weights(sums.split_off(..projection.get_statistics_len()).unwrap_or_default())
        };
        Ok(self.projections.iter().map(solve_projection).collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub fn push_stage(&mut self, weights: Vec<f32>) -> Result<(), Error> {
        if self.source.get_statistics_len().is_some() {
            return self.source.push_stage(weights);
        }
        let expected = self.projections.iter().map(ChannelProjection::weight_count).sum();
        if weights.len() != expected {
            return Err(TrainingError::StageLength { expected, actual: weights.len() }.into());
        }
        self.projection_weights = weights;
        Ok(())
    }

    pub fn list_stage_weights(&self) -> impl Iterator<Item = &[f32]> {
        let projection_weights = Some(&self.projection_weights[..]).filter(|weights| !weights.is_empty());
        self.source.list_stage_weights().into_iter().chain(projection_weights)
    }

    fn get_projection_weights(&self, projection: &ChannelProjection) -> &[f32] {
        let preceding_projections = self.projections.iter().take_while(|other| *other != projection);
        &self.projection_weights[preceding_projections.map(ChannelProjection::weight_count).sum()..]
            [..projection.weight_count()]
    }

    /// Writes each branch's vector, averaged over the orientations.
    pub fn extract_branches(
        &self,
        sample: SampleReader<'_, '_>,
        workspace: &Workspace,
        outputs: &mut [BranchOutput<'_>],
    ) -> Result<(), Error> {
        self.extract_oriented(sample, Orientation::default(), workspace, outputs)?;
        let orientation_count = self.reader.orientation_count;
        if orientation_count == 1 {
            return Ok(());
        }
        let mut buffers: Vec<Vec<f32>> = outputs.iter().map(|(_, output)| vec![0.0; output.len()]).collect();
        for orientation in Orientation::iter_first(orientation_count).skip(1) {
            let mut oriented_outputs: Vec<_> =
                outputs.iter().zip(&mut buffers).map(|((plan, _), buffer)| (*plan, &mut buffer[..])).collect();
            self.extract_oriented(sample, orientation, workspace, &mut oriented_outputs)?;
            for ((_, output), buffer) in outputs.iter_mut().zip(&buffers) {
                output.iter_mut().zip(buffer).for_each(|(sum, value)| *sum += value);
            }
        }
        for (_, output) in outputs {
            output.iter_mut().for_each(|value| *value /= orientation_count as f32);
        }
        Ok(())
    }

    /// The binary mask at each distinct group size.
    fn build_masks(&self, mask: MapsRef<'_>, orientation: Orientation) -> Result<Vec<GroupMask>, Error> {
        let mask = self.reader.resize_and_orient_mask(mask, orientation)?;
        let mut sizes: Vec<_> = self.source.describe_groups(mask.size()).iter().map(|spec| spec.size).collect();
        sizes.dedup();
        sizes.into_iter().map(|size| Ok((size, binarise_mask(resize_mask(mask.view(), size)?.view())))).collect()
    }

    /// Each branch's contexts: one for each distinct size of its groups.
    fn build_contexts<'a>(
        &self,
        plans: &[&BranchPlan],
        view: &FrameView<'_>,
        masks: &'a [GroupMask],
    ) -> Result<Vec<Vec<BlockContext<'a>>>, Error> {
        let specs = self.source.describe_groups(view.input.maps.size());
        let build_branch_contexts = |plan: &&BranchPlan| {
            let mut contexts = Vec::<BlockContext<'_>>::new();
            for group in &plan.groups {
                let size = specs[group.index].size;
                if contexts.iter().all(|context| context.size != size) {
                    let mask = masks.iter().find(|(mask_size, _)| *mask_size == size).map(|(_, mask)| &mask[..]);
                    contexts.push(BlockContext::new(plan, group, size, view.frame_count, mask)?);
                }
            }
            Ok(contexts)
        };
        plans.iter().map(build_branch_contexts).collect()
    }

    fn extract_oriented(
        &self,
        sample: SampleReader<'_, '_>,
        orientation: Orientation,
        workspace: &Workspace,
        outputs: &mut [BranchOutput<'_>],
    ) -> Result<(), Error> {
        let masks = sample.mask.map(|mask| self.build_masks(mask, orientation)).transpose()?.unwrap_or_default();
        let plans: Vec<&BranchPlan> = outputs.iter().map(|(plan, _)| *plan).collect();
        // For each group, one accumulator per branch that pools it.
        let accumulators: Vec<Mutex<Vec<BlockAccumulator<'_>>>> =
            self.is_needed.iter().map(|_| Mutex::default()).collect();
        for (branch_index, (plan, output)) in outputs.iter_mut().enumerate() {
            let mut remainder = &mut **output;
            for group in &plan.groups {
                let part = remainder.split_off_mut(..plan.get_group_len(group)).filter(|part| !part.is_empty());
                let accumulator = part.map(|part| BlockAccumulator::new(plan, group, branch_index, part));
                lock_mutex(&accumulators[group.index]).extend(accumulator);
            }
        }
        let spare_channel_count = plans.iter().map(|plan| plan.extra_channel_count).max().unwrap_or(0);
        let request = GroupRequest { is_needed: &self.is_needed, spare_channel_count };
        let (mut contexts, mut flat_threshold) = (Vec::new(), 0f32);
        for pass in 0..plans.iter().map(|plan| plan.pass_count()).max().unwrap_or(1) {
            self.reader.for_each_frame((sample.open_sample)()?, orientation, |view| {
                if contexts.is_empty() {
                    contexts = self.build_contexts(&plans, &view, &masks)?;
                }
                flat_threshold = flat_threshold.max(view.input.frame.flatness_threshold);
                for (plan, contexts) in plans.iter().zip(&mut contexts) {
                    workspace.pooling.with_scratch(|scratch| {
                        contexts.iter_mut().try_for_each(|context| context.update_local_features(plan, &view, scratch))
                    })?;
                }
                self.source.visit_groups(view.input, request, &workspace.source, &|index, maps| {
                    let accumulators = &mut lock_mutex(&accumulators[index]);
                    workspace
                        .pooling
                        .with_scratch(|scratch| self.pool_group(maps, accumulators, &contexts, &view, pass, scratch))
                })
            })?;
        }
        workspace.pooling.with_scratch(|scratch| {
            let mut accumulators = accumulators.into_iter().flat_map(|group| group.into_inner().unwrap_or_default());
            accumulators.try_for_each(|mut accumulator| accumulator.finish_blocks(flat_threshold, scratch))
        })
    }

    fn pool_group(
        &self,
        maps: &mut pcanet_linalg::Maps,
        accumulators: &mut [BlockAccumulator<'_>],
        contexts: &[Vec<BlockContext<'_>>],
        view: &FrameView<'_>,
        pass: usize,
        scratch: &mut PoolingScratch,
    ) -> Result<(), Error> {
        // Consecutive branches with the same projection share its maps and their binary codes.
        for accumulators in accumulators.chunk_by_mut(|a, b| a.group.channel_count == b.group.channel_count) {
            let group = accumulators[0].group;
            let project_maps = |projection: ChannelProjection| {
                let input = maps.view().slice_channels(0..projection.input_count);
                projection.project_maps(self.get_projection_weights(&projection), input)
            };
            let mut projected = to_projection(group).map(project_maps).transpose()?;
            let mut maps = GroupMaps { maps: projected.as_mut().unwrap_or(maps), channel_count: group.channel_count };
            scratch.encoder.invalidate_codes();
            for accumulator in accumulators {
                let contexts = &contexts[accumulator.branch_index];
                let context = contexts.iter().find(|context| context.size == maps.maps.size()).unwrap_or(&contexts[0]);
                accumulator.add_frame(&mut maps, view, pass, context, scratch)?;
            }
        }
        Ok(())
    }
}

/// A group size, and whether each position at that size is pooled.
type GroupMask = ([usize; 2], Vec<bool>);
