//! Pools one group of maps for one branch, frame by frame.

use pcanet_encode::{LocalFeatures, UNIFORM_BINS};
use pcanet_linalg::{Blocks, Maps, Region};
use pcanet_pool::{Pooler, Sequence};

use super::encoder::{Encoder, GroupMaps};
use super::frames::FrameView;
use super::plan::{BranchPlan, GroupPlan, Pooling};
use crate::error::{Error, ModelError};

/// The pooling buffers of one thread.
#[derive(Default)]
pub struct PoolingScratch {
    pub encoder: Encoder,
    pooler: pcanet_pool::Scratch,
    local_features: LocalFeatures,
    /// One frame's blocks, before they are added to the clip's mean.
    frame_blocks: Vec<f32>,
}

/// What a branch's groups of one size share within a sample.
pub struct BlockContext<'a> {
    pub size: [usize; 2],
    /// Each time cell in turn, and within it each spatial block.
    regions: Vec<Region<'a>>,
    /// The current frame's local features, at `size`.
    local_features: Maps,
}

impl<'a> BlockContext<'a> {
    pub fn new(
        plan: &BranchPlan,
        group: &GroupPlan,
        size: [usize; 2],
        frame_count: usize,
        mask: Option<&'a [bool]>,
    ) -> Result<Self, Error> {
        if plan.time_cell_count > frame_count {
            let reason = format!("the clip has {frame_count} frames");
            return Err(Error::from_setting("time_cells", plan.time_cell_count, reason));
        }
        let spatial_regions = plan.blocks.regions(size)?;
        if spatial_regions.len() != group.spatial_block_count {
            return Err(Error::from_setting("other_sizes", "native", "sliding blocks need one size; use \"resize\""));
        }
        let mut regions = Vec::with_capacity(plan.block_count(group));
        for frames in Blocks::split_range(frame_count, plan.time_cell_count) {
            let to_cell = |region: &Region<'_>| Region {
                rows: region.rows.clone(),
                columns: region.columns.clone(),
                mask,
                frames: Some(frames.clone()),
            };
            regions.extend(spatial_regions.iter().map(to_cell));
        }
        Ok(Self { size, regions, local_features: Maps::default() })
    }

    pub fn update_local_features(
        &mut self,
        plan: &BranchPlan,
        view: &FrameView<'_>,
        scratch: &mut PoolingScratch,
    ) -> Result<(), Error> {
        if !plan.features.is_empty() {
            scratch.local_features.compute_maps(&plan.features, view.input.frame, &mut self.local_features);
            if self.local_features.size() != self.size {
                self.local_features = pcanet_prepare::resize(self.local_features.view(), self.size)?;
            }
        }
        Ok(())
    }
}

/// Accumulates one branch's blocks of one group into their part of the feature vector.
pub struct BlockAccumulator<'a> {
    plan: &'a BranchPlan,
    pub group: &'a GroupPlan,
    /// The branch's index within its unit.
    pub branch_index: usize,
    output: &'a mut [f32],
    sequence: Option<Sequence<'a>>,
}

impl<'a> BlockAccumulator<'a> {
    pub fn new(plan: &'a BranchPlan, group: &'a GroupPlan, branch_index: usize, output: &'a mut [f32]) -> Self {
        let sequence = match &plan.pooling {
            Pooling::SecondOrder(pooler) if plan.is_clip => Some(Sequence::new(pooler)),
            _ => None,
        };
        if plan.is_clip {
            output.fill(0.0);
        }
        Self { plan, group, branch_index, output, sequence }
    }

    pub fn add_frame(
        &mut self,
        maps: &mut GroupMaps<'_>,
        view: &FrameView<'_>,
        pass: usize,
        context: &BlockContext<'_>,
        scratch: &mut PoolingScratch,
    ) -> Result<(), Error> {
        let (plan, local_features) = (self.plan, &context.local_features);
        if pass >= plan.pass_count() {
            return Ok(());
        }
        if let Some(sequence) = &mut self.sequence {
            let encoded = scratch.encoder.encode_group(plan, maps, local_features, view.input.frame.flatness_threshold);
            return Ok(sequence.add_frame(pass, view.index, encoded, &context.regions, &mut scratch.pooler)?);
        }
        if !plan.is_clip {
            return pool_frame(plan, maps, view, local_features, &context.regions, scratch, self.output);
        }
        let cell_len = self.output.len() / plan.time_cell_count;
        let mut cells =
            context.regions.chunks(self.group.spatial_block_count).zip(self.output.chunks_exact_mut(cell_len));
        let Some((regions, mean)) = cells.find(|(regions, _)| regions[0].contains_frame(view.index)) else {
            return Ok(());
        };
        let weight = 1.0 / regions[0].frames.as_ref().map_or(1, |frames| frames.len()) as f32;
        let mut frame_blocks = std::mem::take(&mut scratch.frame_blocks);
        frame_blocks.resize(cell_len, 0.0);
        pool_frame(plan, maps, view, local_features, regions, scratch, &mut frame_blocks)?;
        mean.iter_mut().zip(&frame_blocks).for_each(|(mean, value)| *mean += weight * value);
        scratch.frame_blocks = frame_blocks;
        Ok(())
    }

    pub fn finish_blocks(&mut self, flat_threshold: f32, scratch: &mut PoolingScratch) -> Result<(), Error> {
        if let Some(sequence) = &self.sequence {
            sequence.write_vectors(flat_threshold, &mut scratch.pooler, self.output)?;
        }
        for mapping in &self.plan.mappings {
            self.output.chunks_exact_mut(self.group.block_len).for_each(|block| mapping.transform(block));
        }
        Ok(())
    }
}

fn pool_frame(
    plan: &BranchPlan,
    maps: &mut GroupMaps<'_>,
    view: &FrameView<'_>,
    local_features: &Maps,
    regions: &[Region<'_>],
    PoolingScratch { encoder, pooler: scratch, .. }: &mut PoolingScratch,
    output: &mut [f32],
) -> Result<(), Error> {
    let (flat_threshold, block_len) = (view.input.frame.flatness_threshold, output.len() / regions.len());
    match &plan.pooling {
        Pooling::SecondOrder(pooler) => {
            let encoded = encoder.encode_group(plan, maps, local_features, flat_threshold);
            pooler.pool_into(encoded, regions, flat_threshold, scratch, output)?;
        }
        Pooling::Custom(custom) => {
            let encoded = encoder.encode_group(plan, maps, local_features, flat_threshold);
            custom.0.pool_into(encoded, regions, flat_threshold, scratch, output)?;
            if !pcanet_linalg::is_all_finite(output) {
                return Err(ModelError::NonFinitePooler { pooler: format!("{:?}", custom.0) }.into());
            }
        }
        Pooling::Histogram => {
            let codes = encoder.compute_sign_codes(maps, flat_threshold);
            for (region, block) in regions.iter().zip(output.chunks_exact_mut(block_len)) {
                codes.histogram(region, block);
            }
        }
        Pooling::Lbp(radii) => {
            for (index, &radius) in radii.iter().enumerate() {
                let codes = encoder.compute_lbp_codes(view.input.frame.grey, radius, flat_threshold);
                for (region, block) in regions.iter().zip(output.chunks_exact_mut(block_len)) {
                    codes.histogram(region, &mut block[index * UNIFORM_BINS..][..UNIFORM_BINS]);
                }
            }
        }
    }
    Ok(())
}
