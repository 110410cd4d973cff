use std::ops::Range;

use super::plan::{BranchPlan, GroupPlan};
use crate::Error;
use crate::source::GroupSpec;

/// The origin of each column of a feature vector.
#[derive(Debug, Clone, Copy)]
pub struct FeatureLayout<'a> {
    plans: &'a [BranchPlan],
}

/// One pooled block of a feature vector.
#[derive(Debug, Clone, PartialEq)]
pub struct BlockLocation {
    /// Its columns.
    pub columns: Range<usize>,
    /// Its branch's index in the recipe.
    pub branch_index: usize,
    /// Its group's index in the branch's source.
    pub group_index: usize,
    /// That group's shape at the working size.
    pub group: GroupSpec,
    /// The index of its span of frames; 0 for still images.
    pub time_cell: usize,
    /// Its vertical and horizontal extents, as fractions of the prepared image's height and width. A branch with
    /// several `orientations` averages this region with its mirrored and rotated counterparts.
    pub region: [Range<f32>; 2],
}

impl<'a> FeatureLayout<'a> {
    pub(super) fn new(plans: &'a [BranchPlan]) -> Self {
        Self { plans }
    }

    /// Each branch's columns.
    pub fn list_branch_columns(self) -> Vec<Range<usize>> {
        let take_columns = |start: &mut usize, plan: &BranchPlan| {
            Some(std::mem::replace(start, *start + plan.feature_count())..*start)
        };
        self.plans.iter().scan(0, take_columns).collect()
    }

    fn list_groups(self) -> impl Iterator<Item = (usize, &'a BranchPlan, &'a GroupPlan)> {
        let groups = self.plans.iter().enumerate().flat_map(|(i, plan)| plan.groups.iter().map(move |g| (i, plan, g)));
        groups.filter(|(.., group)| group.block_len > 0)
    }

    /// Every block, in column order.
    pub fn list_blocks(self) -> Result<Vec<BlockLocation>, Error> {
        let (mut blocks, mut start) = (Vec::new(), 0);
        for (branch_index, plan, group) in self.list_groups() {
            let (regions, [height, width]) = (plan.blocks.regions(group.spec.size)?, group.spec.size);
            let to_fractions =
                |range: &Range<usize>, len| range.start as f32 / len as f32..range.end as f32 / len as f32;
            for (time_cell, region) in (0..plan.time_cell_count).flat_map(|t| regions.iter().map(move |r| (t, r))) {
                blocks.push(BlockLocation {
                    columns: start..start + group.block_len,
                    branch_index,
                    group_index: group.index,
                    group: group.spec,
                    time_cell,
                    region: [to_fractions(&region.rows, height), to_fractions(&region.columns, width)],
                });
                start += group.block_len;
            }
        }
        Ok(blocks)
    }

    /// The mean block of each group, concatenated: a descriptor of the sample that ignores position.
    pub(crate) fn compute_mean_blocks(self, mut features: &[f32]) -> Vec<f32> {
        let mut means = Vec::new();
        for (_, plan, group) in self.list_groups() {
            let (start, weight) = (means.len(), 1.0 / plan.block_count(group) as f32);
            means.resize(start + group.block_len, 0.0);
            for block in
                features.split_off(..plan.get_group_len(group)).unwrap_or_default().chunks_exact(group.block_len)
            {
                means[start..].iter_mut().zip(block).for_each(|(mean, value)| *mean += weight * value);
            }
        }
        means
    }

    pub(crate) fn get_mean_blocks_len(self) -> usize {
        self.list_groups().map(|(.., group)| group.block_len).sum()
    }
}
