//! A branch's settings after its feature source, translated to the types of the encoding and pooling crates.

use pcanet_encode::{Bfd, Codes, Feature, Response, UNIFORM_BINS};
use pcanet_pool::{Blocks, Mapping, Pooler, SecondOrder, Sequence};

use crate::Error;
use crate::recipe::{self, BfdMean, Branch, CustomPooler, Norm, Prepare, Stages};
use crate::source::GroupSpec;

#[derive(Debug, Clone, PartialEq)]
pub enum Pooling {
    /// Histograms of the hashed signs of the maps.
    Histogram,
    /// Histograms of the image's local binary patterns, at each radius.
    Lbp(Vec<f32>),
    SecondOrder(SecondOrder),
    Custom(CustomPooler),
}

/// The part of a branch's vector that comes from one group.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupPlan {
    /// The group's index in its source.
    pub index: usize,
    /// Its shape at the working size.
    pub spec: GroupSpec,
    /// The number of maps after any projection.
    pub channel_count: usize,
    /// The number of blocks in one frame.
    pub spatial_block_count: usize,
    /// The length of one block's vector.
    pub block_len: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BranchPlan {
    pub pooling: Pooling,
    /// The mappings that the pooler does not apply itself.
    pub mappings: Vec<Mapping>,
    pub response: Option<Response>,
    pub bfd: Option<Bfd>,
    /// Local features appended to each group.
    pub features: Vec<Feature>,
    /// The number of maps appended to each group: BFD, then the local features.
    pub extra_channel_count: usize,
    pub blocks: Blocks,
    pub time_cell_count: usize,
    pub is_clip: bool,
    /// The pooled groups, in the order of the vector.
    pub groups: Vec<GroupPlan>,
}

impl BranchPlan {
    pub fn new(branch: &Branch, prepare: &Prepare, specs: &[GroupSpec]) -> Result<Self, Error> {
        let pooling = match (&branch.custom_pooler, branch.build_second_order_pooler()) {
            (Some(custom), _) => Pooling::Custom(custom.clone()),
            (_, pooler) if !branch.is_histogram() => pooler?.map_or(Pooling::Histogram, Pooling::SecondOrder),
            _ if branch.is_filterless() => Pooling::Lbp(branch.lbp_radii.iter().map(|&radius| radius as f32).collect()),
            _ => Pooling::Histogram,
        };
        let applies_mappings = matches!(pooling, Pooling::SecondOrder(_));
        let is_encoded = !branch.is_filterless() && !branch.is_histogram();
        let features = if is_encoded && branch.source != "local" { branch.list_local_features() } else { Vec::new() };
        let bfd = (is_encoded && branch.bfd != BfdMean::None).then_some(Bfd {
            integer_mean: branch.bfd == BfdMean::Integer,
            signed: branch.bfd_signed,
            l1_norm: branch.bfd_norm == Norm::L1,
        });
        let feature_channels =
            features.iter().map(|feature| feature.channel_count(branch.input_channel_count(false), prepare.clips));
        let response = match branch.response {
            recipe::Response::Linear => None,
            recipe::Response::Sign => Some(Response::Sign),
            recipe::Response::SignedRoot => Some(Response::SignedRoot),
            recipe::Response::Root => Some(Response::Root),
        };
        let mut plan = Self {
            pooling,
            mappings: branch.mapping.iter().filter(|_| !applies_mappings).map(|&mapping| mapping.into()).collect(),
            response: response.filter(|_| is_encoded),
            bfd,
            extra_channel_count: usize::from(bfd.is_some()) + feature_channels.sum::<usize>(),
            features,
            blocks: branch.build_blocks(),
            time_cell_count: if prepare.clips { branch.time_cells } else { 1 },
            is_clip: prepare.clips,
            groups: Vec::new(),
        };
        for index in select_groups(branch, specs)? {
            let spec = specs[index];
            let channel_count =
                spec.channel_count.min(if branch.projection > 0 { branch.projection } else { usize::MAX });
            let (spatial_block_count, block_len) =
                (count_blocks(branch, spec.size)?, plan.compute_block_len(channel_count)?);
            plan.groups.push(GroupPlan { index, spec, channel_count, spatial_block_count, block_len });
        }
        Ok(plan)
    }

    fn compute_block_len(&self, channel_count: usize) -> Result<usize, Error> {
        Ok(match &self.pooling {
            Pooling::Histogram => Codes::bin_count(channel_count)?,
            Pooling::Lbp(radii) => radii.len() * UNIFORM_BINS,
            Pooling::SecondOrder(pooler) => pooler.output_len(channel_count + self.extra_channel_count),
            Pooling::Custom(custom) => custom.0.output_len(channel_count + self.extra_channel_count),
        })
    }

    /// The number of a group's blocks, over all time cells.
    pub fn block_count(&self, group: &GroupPlan) -> usize {
        group.spatial_block_count * self.time_cell_count
    }

    /// The length of a group's part of the vector.
    pub fn get_group_len(&self, group: &GroupPlan) -> usize {
        group.block_len.saturating_mul(self.block_count(group))
    }

    /// The length of the branch's vector.
    pub fn feature_count(&self) -> usize {
        self.groups.iter().map(|group| self.get_group_len(group)).fold(0, usize::saturating_add)
    }

    /// The number of passes over a clip.
    pub fn pass_count(&self) -> usize {
        match &self.pooling {
            Pooling::SecondOrder(pooler) if self.is_clip => Sequence::pass_count(pooler),
            _ => 1,
        }
    }
}

fn select_groups(branch: &Branch, specs: &[GroupSpec]) -> Result<Vec<usize>, Error> {
    let last_stage = specs.iter().map(|spec| spec.stage).max().unwrap_or(0);
    if let Stages::Listed(stages) = &branch.stages
        && (stages.is_empty() || !stages.iter().all(|&stage| specs.iter().any(|spec| spec.stage == stage)))
    {
        return Err(Error::from_setting("stages", stages, format!("the source has stages up to {last_stage}")));
    }
    let is_selected = |&index: &usize| match &branch.stages {
        Stages::Listed(stages) => stages.contains(&specs[index].stage),
        Stages::All if !branch.is_histogram() => true,
        _ => specs[index].stage == last_stage,
    };
    Ok((0..specs.len()).filter(is_selected).collect())
}

fn count_blocks(branch: &Branch, [height, width]: [usize; 2]) -> Result<usize, Error> {
    let Some(block) = branch.block else {
        return Ok(branch.grid[0] * branch.grid[1] + branch.pyramid.iter().map(|side| side * side).sum::<usize>());
    };
    if branch.orientations == 8 && height != width {
        let reason = "90-degree rotations with sliding blocks need a square working size";
        return Err(Error::from_setting("orientations", 8, reason));
    }
    // Rows times columns, without listing every block.
    let blocks = branch.build_blocks();
    Ok(blocks.regions([height, block[1].min(width)])?.len() * blocks.regions([block[0], width])?.len())
}
