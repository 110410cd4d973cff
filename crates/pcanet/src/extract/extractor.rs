use std::ops::Range;
use std::sync::Mutex;

use pcanet_conv::Bank;
use pcanet_encode::{Bfd, Codes};
use pcanet_linalg::Maps;
use pcanet_prepare::Orientation;

use super::frames::FrameReader;
use super::layout::FeatureLayout;
use super::plan::BranchPlan;
use super::unit::{SampleReader, SourceUnit, Workspace, lock_mutex};
use crate::error::{Error, RecipeError};
use crate::memory::check_memory;
use crate::recipe::{Head, Recipe};
use crate::resolve::resolve_recipe;
use crate::samples::{DataSummary, Image, PreparedSamples, Sample, Samples, ValueRange};
use crate::source::{GroupRequest, build_source};

/// The longest feature vector: 1 GiB.
const MAX_FEATURES: usize = 1 << 28;

/// A resolved recipe with its learned filters: the mapping from samples to feature vectors.
#[derive(Debug, Clone)]
pub struct Extractor {
    recipe: Recipe,
    /// Branches with equal preprocessing and sources share a unit.
    pub(super) units: Vec<SourceUnit>,
    plans: Vec<BranchPlan>,
    pub(crate) value_range: Option<ValueRange>,
}

/// The intermediate maps of one image, for display.
#[derive(Debug, Clone)]
pub struct ResponseMaps {
    /// The source's input.
    pub input: Maps,
    /// Each group's maps, followed by their BFD.
    pub groups: Vec<Maps>,
}

impl Extractor {
    /// An unfitted extractor for `recipe`, resolved on the training data.
    pub(crate) fn from_summary(recipe: &Recipe, data: &DataSummary) -> Result<Self, Error> {
        let value_range = recipe.prepare.check_range.then(|| ValueRange::fit(&data.pixels)).flatten();
        let extractor = Self { value_range, ..Self::new(resolve_recipe(recipe, data)?)? };
        extractor.check_image_memory(extractor.recipe.prepare.size.unwrap_or_default())?;
        Ok(extractor)
    }

    /// Fails if the maps of one prepared image of `size` per thread would not fit in memory.
    pub(super) fn check_image_memory(&self, size: [usize; 2]) -> Result<(), Error> {
        // Below this, the maps of any recipe are small beside its other allocations.
        if size[0] * size[1] < 1 << 20 {
            return Ok(());
        }
        let count_values = |(plan, branch): (&BranchPlan, &crate::recipe::Branch)| {
            let [height, width] = branch.compute_input_size(size);
            let mut planes_by_stage = std::collections::BTreeMap::new();
            for spec in plan.groups.iter().map(|group| group.spec) {
                planes_by_stage.insert(
                    spec.stage,
                    (spec.channel_count + plan.extra_channel_count) as f64 / spec.stride.pow(2) as f64,
                );
            }
            // Each stage's group, the encoder's copy of the widest, and the padded input.
            let max_plane_count = planes_by_stage.values().copied().fold(0.0, f64::max);
            let plane_count = planes_by_stage.values().sum::<f64>()
                + max_plane_count
                + 2.0 * branch.input_channel_count(plan.is_clip) as f64;
            (plane_count * (height * width) as f64) as usize
        };
        let value_count = self.plans.iter().zip(&self.recipe.branches).map(count_values).max().unwrap_or(0);
        // Each kind of source keeps its own buffers until the extraction ends.
        let source_count = self.units.len().min(2);
        check_memory(
            size_of::<f32>() * source_count * value_count * rayon::current_num_threads(),
            "processing images of this size",
        )
    }

    /// An unfitted extractor for a resolved recipe.
    pub(crate) fn new(recipe: Recipe) -> Result<Self, Error> {
        recipe.check_limits()?;
        let (mut units, mut plans) = (Vec::<SourceUnit>::new(), Vec::new());
        for (branch_index, branch) in recipe.branches.iter().enumerate() {
            let (reader, source) =
                (FrameReader::new(branch, recipe.prepare.clips), build_source(branch, &recipe.prepare)?);
            let specs = source.describe_groups(branch.compute_input_size(recipe.prepare.size.unwrap_or_default()));
            let plan = BranchPlan::new(branch, &recipe.prepare, &specs)?;
            let unit_index = units.iter().position(|unit| unit.reader == reader && *unit.source == *source);
            let unit = match unit_index {
                Some(index) => &mut units[index],
                None => units.push_mut(SourceUnit::new(reader, source, specs.len())),
            };
            unit.add_branch(branch_index, &plan);
            plans.push(plan);
        }
        match plans.iter().map(BranchPlan::feature_count).fold(0, usize::saturating_add) {
            0 => Err(Error::from_setting(
                "pooler",
                "2standmap",
                "one channel has no correlations; add filters or features",
            )),
            1..=MAX_FEATURES => Ok(Self { recipe, units, plans, value_range: None }),
            feature_count => Err(RecipeError::TooManyFeatures { feature_count, limit: MAX_FEATURES }.into()),
        }
    }

    /// The resolved recipe.
    pub fn get_recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub(crate) fn set_head_settings(&mut self, head: Head) {
        self.recipe.head = head;
    }

    /// Whether the two give the same features, whatever their heads.
    pub fn has_same_features(&self, other: &Self) -> bool {
        (&self.recipe.prepare, &self.recipe.branches) == (&other.recipe.prepare, &other.recipe.branches)
            && self.list_stage_weights().eq(other.list_stage_weights())
    }

    /// The length of a feature vector.
    pub fn width(&self) -> usize {
        self.plans.iter().map(BranchPlan::feature_count).sum()
    }

    /// The branch, group and image region of every column.
    pub fn get_layout(&self) -> FeatureLayout<'_> {
        FeatureLayout::new(&self.plans)
    }

    /// Each branch's columns and its `weight`.
    pub(crate) fn list_weighted_columns(&self) -> Vec<(Range<usize>, f64)> {
        let weights = self.recipe.branches.iter().map(|branch| branch.weight);
        self.get_layout().list_branch_columns().into_iter().zip(weights).collect()
    }

    /// Every distinct bank of filters, in learning order.
    pub fn list_banks(&self) -> impl Iterator<Item = &Bank> {
        self.units.iter().flat_map(|unit| unit.source.get_banks())
    }

    /// The weights of every learned stage, in learning order.
    pub(crate) fn list_stage_weights(&self) -> impl Iterator<Item = &[f32]> {
        self.units.iter().flat_map(SourceUnit::list_stage_weights)
    }

    /// The samples after the recipe's `[prepare]` section.
    pub fn prepare_samples<'a>(&self, samples: &'a dyn Samples) -> PreparedSamples<'a> {
        PreparedSamples::new(samples, &self.recipe.prepare, self.recipe.uses_colour())
            .with_value_range(self.value_range)
    }

    /// The intermediate maps of one branch, for the first frame of the first sample.
    pub fn compute_response_maps(&self, branch_index: usize, samples: &dyn Samples) -> Result<ResponseMaps, Error> {
        let unit = self.units.iter().find(|unit| unit.branch_indices.contains(&branch_index)).ok_or_else(|| {
            Error::from_setting("branch", branch_index, format!("the recipe has {} branches", self.plans.len()))
        })?;
        let (bfd, prepared) = (self.plans[branch_index].bfd.unwrap_or(Bfd::FLOAT), self.prepare_samples(samples));
        let (mut input, groups) = (Maps::default(), Mutex::new(std::collections::BTreeMap::new()));
        let mut compute_maps = || {
            let first_frame = Sample { frame_count: 1, ..prepared.open_sample(0)? };
            unit.reader.for_each_frame(first_frame, Orientation::default(), |view| {
                input = view.input.frame.image.to_maps();
                let specs = unit.source.describe_groups(input.size());
                let request = GroupRequest { is_needed: &vec![true; specs.len()], spare_channel_count: 0 };
                unit.source.visit_groups(view.input, request, &Default::default(), &|index, maps| {
                    let (channel_count, [height, width]) = (specs[index].channel_count, maps.size());
                    if channel_count > 0 {
                        let (responses, mut codes) = (maps.view().slice_channels(0..channel_count), Codes::default());
                        let mut stack = Maps::zeros(channel_count + 1, height, width);
                        stack.data_mut()[..responses.data().len()].copy_from_slice(responses.data());
                        codes.binarise(responses, view.input.frame.flatness_threshold);
                        bfd.encode(&codes, stack.get_plane_mut(channel_count));
                        lock_mutex(&groups).insert(index, stack);
                    }
                    Ok(())
                })
            })
        };
        compute_maps().map_err(|error| error.with_sample_name(samples.get_name(0)))?;
        Ok(ResponseMaps { input, groups: groups.into_inner().unwrap_or_default().into_values().collect() })
    }

    pub(super) fn extract_sample(
        &self,
        prepared: &dyn Samples,
        index: usize,
        workspace: &Workspace,
        mut row: &mut [f32],
    ) -> Result<(), Error> {
        let mut sample = prepared.open_sample(index)?;
        // A still is prepared once for all units. A clip is decoded again for each, so one window is in memory.
        let still_image = if sample.frame_count == 1 { Some(sample.read_frame()?) } else { None };
        if let Some(size) =
            still_image.as_ref().map(|image| image.view().size()).filter(|&size| Some(size) != self.recipe.prepare.size)
        {
            self.check_image_memory(size)?;
        }
        let open_sample = || match &still_image {
            Some(image) => Ok(Sample::from_image(Image::Borrowed(image.view()))),
            None => prepared.open_sample(index),
        };
        let reader = SampleReader { open_sample: &open_sample, mask: sample.mask.as_ref().map(Image::view) };
        let mut parts: Vec<_> = self.plans.iter().map(|plan| row.split_off_mut(..plan.feature_count())).collect();
        for unit in &self.units {
            let take_output = |&branch: &usize| Some((&self.plans[branch], parts[branch].take()?));
            let mut outputs: Vec<_> = unit.branch_indices.iter().filter_map(take_output).collect();
            unit.extract_branches(reader, workspace, &mut outputs)?;
        }
        Ok(())
    }
}
