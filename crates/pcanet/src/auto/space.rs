//! The candidates that `auto` selects among.

use super::alignment::Alignment;
use super::templates::{BranchTemplate, SharedSettings};
use crate::recipe::{Auto, Branch, Head, HeadKind, Prepare, Scaling, scale_size};
use crate::training::{Targets, TrainingSet};
use crate::{Error, Extractor, Recipe};

/// A branch averages over as many orientations as keep its total pixel count below this.
const MAX_ORIENTED_PIXELS: usize = 34_000;

/// One template at one scale.
#[derive(Debug, Clone, Copy)]
pub struct Component {
    pub template: BranchTemplate,
    /// An index into [`SearchSpace::scales`].
    pub level: usize,
    pub weight: f64,
}

/// One point of the search space.
pub struct Candidate {
    pub shared: SharedSettings,
    pub components: Vec<Component>,
    pub head: Head,
}

/// What a component adds to a model.
#[derive(Debug, Clone, Copy)]
pub struct ComponentCost {
    pub feature_count: f64,
    pub nanoseconds: f64,
}

pub struct SearchSpace<'a> {
    pub prepare: Prepare,
    pub size: [usize; 2],
    /// Descending.
    pub scales: Vec<f64>,
    pub data: &'a TrainingSet,
    pub auto: &'a Auto,
}

impl<'a> SearchSpace<'a> {
    pub fn new(prepare: Prepare, auto: &'a Auto, data: &'a TrainingSet) -> Self {
        let size = prepare.size.unwrap_or_default();
        // Upsampling small images gives filters of sub-pixel size, which raises accuracy.
        let max_scale = if size[0] * size[1] <= 40 * 40 { 2.0 } else { 1.0 };
        let is_usable = |&scale: &f64| scale >= 1.0 || scale_size(size, scale).iter().all(|&side| side >= 16);
        let scales = [max_scale, max_scale / 2.0, max_scale / 4.0].into_iter().filter(is_usable);
        let scales = scales.take(if auto.is_pinned("scale") { 1 } else { usize::MAX }).collect();
        Self { prepare, size, scales, data, auto }
    }

    /// 0 for regression.
    pub fn class_count(&self) -> usize {
        self.data.classes.len()
    }

    /// The level at which the shared settings are selected.
    pub fn get_proxy_level(&self) -> usize {
        1.min(self.scales.len() - 1)
    }

    pub fn get_level_size(&self, level: usize) -> [usize; 2] {
        scale_size(self.size, self.scales[level])
    }

    pub fn get_initial_settings(&self) -> SharedSettings {
        SharedSettings {
            grid: 1,
            colour: self.data.summary.has_colour,
            orientations: 1,
            filter_size: 7,
            two_stage_filter_size: 5,
            smooth: 0.0,
            motion: 2 * usize::from(self.prepare.clips),
        }
    }

    pub fn build_branch(&self, shared: SharedSettings, component: Component) -> Result<Branch, Error> {
        let [height, width] = self.get_level_size(component.level);
        // Coarser levels take coarser grids, so that their block boundaries do not coincide.
        let grid = (shared.grid - shared.grid * component.level / 4).min(height.min(width) / 3).max(1);
        let is_within_budget =
            |&count: &usize| count <= shared.orientations && count * height * width <= MAX_ORIENTED_PIXELS;
        let branch = Branch {
            scale: self.scales[component.level],
            grid: [grid; 2],
            orientations: [8, 4, 2].into_iter().find(is_within_budget).unwrap_or(1),
            weight: component.weight,
            ..component.template.build_branch(shared, self.data.summary.has_colour)
        };
        Ok(Recipe { branches: vec![branch], ..Recipe::default() }.with_all(&self.auto.pinned)?.branches.remove(0))
    }

    /// An unfitted extractor for samples that are already prepared.
    pub fn build_extractor(&self, branches: Vec<Branch>) -> Result<Extractor, Error> {
        let branches = branches.into_iter().map(|branch| Branch { weight: 1.0, ..branch }).collect();
        Extractor::new(Recipe { prepare: self.prepare.clone(), branches, ..Recipe::default() })
    }

    /// Each of `templates` at each of `levels`, except those that the pinned settings make invalid.
    pub fn list_components(
        &self,
        shared: SharedSettings,
        templates: &[BranchTemplate],
        levels: std::ops::Range<usize>,
    ) -> Result<Vec<Component>, Error> {
        let (mut components, mut first_error) = (Vec::new(), None);
        for (level, &template) in levels.flat_map(|level| templates.iter().map(move |template| (level, template))) {
            let component = Component { template, level, weight: 1.0 };
            let branch = self.build_branch(shared, component)?;
            let regions = branch.build_blocks().regions(branch.compute_input_size(self.size)).map_err(Error::from);
            match regions.and_then(|_| self.build_extractor(vec![branch])) {
                Ok(_) => components.push(component),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.filter(|_| components.is_empty()).map_or(Ok(components), Err)
    }

    pub fn estimate_cost(&self, shared: SharedSettings, component: Component) -> Result<ComponentCost, Error> {
        let branch = self.build_branch(shared, component)?;
        let ([height, width], cost) = (branch.compute_input_size(self.size), component.template.get_cost());
        let colour_factor = if branch.colour && !branch.filters.is_empty() { 1.6 } else { 1.0 };
        let (pixel_count, block_count) = ((height * width) as f64, (branch.grid[0] * branch.grid[1]) as f64);
        let nanoseconds =
            branch.orientations as f64 * (colour_factor * cost.per_pixel * pixel_count + cost.per_block * block_count);
        Ok(ComponentCost { feature_count: self.build_extractor(vec![branch])?.width() as f64, nanoseconds })
    }

    /// Nearest neighbour after within-class whitening. Classes of fewer than four samples get augmented copies.
    pub fn build_nearest_head(&self) -> Head {
        let sample_count = self.data.sample_count();
        let copies = if sample_count <= 300 && sample_count < 4 * self.class_count().max(1) { 6 } else { 0 };
        Head { kind: HeadKind::Nn, scaling: Scaling::Balanced, whiten: 200, alpha: 0.5, copies, ..Head::default() }
    }

    /// The candidate for data with no sample to hold out. Aligned images pool only signs, which are invariant to
    /// the illumination changes that one image per class cannot show.
    pub fn choose_by_rule(&self, alignment: Alignment) -> Result<Candidate, Error> {
        use BranchTemplate::*;
        let (initial, level_count) = (self.get_initial_settings(), self.scales.len());
        let (shared, templates, level_count, head): (_, &[_], _, _) = match alignment {
            // Unscaled: centring on few images biases probes under extreme illumination towards the same classes.
            Alignment::Registered => {
                (SharedSettings { grid: 15, two_stage_filter_size: 7, ..initial }, &[TwoStageSigns], 1, Head::default())
            }
            Alignment::Loose { is_symmetric } => {
                let shared = SharedSettings { grid: 4, orientations: 1 + usize::from(is_symmetric), ..initial };
                (shared, &[Signs, TwoStageSigns], level_count, self.build_nearest_head())
            }
            Alignment::Texture => {
                let templates = &[Signs, Roots, SignedRoots, TwoStageSigns, LocalFeatures, Lbp];
                (initial, templates, level_count, self.build_nearest_head())
            }
        };
        let head = match self.data.targets {
            Targets::None => Head { kind: HeadKind::None, ..Head::default() },
            Targets::Numbers(_) => Head { kind: HeadKind::Ridge, scaling: Scaling::Balanced, ..Head::default() },
            // With class_count == 1, centring would remove the class mean, which is the only signal.
            Targets::Classes { class_count: 1, .. } => Head::default(),
            Targets::Classes { .. } => head,
        };
        Ok(Candidate { shared, components: self.list_components(shared, templates, 0..level_count)?, head })
    }

    pub fn build_recipe(&self, candidate: Candidate) -> Result<Recipe, Error> {
        let Candidate { shared, components, head } = candidate;
        let branches = components.into_iter().map(|c| self.build_branch(shared, c)).collect::<Result<_, _>>()?;
        let head = Recipe { head, ..Recipe::default() }.with_all(&self.auto.pinned)?.head;
        Ok(Recipe { name: "auto".into(), auto: None, prepare: self.prepare.clone(), branches, head })
    }

    pub fn get_pinned_head_kind(&self) -> Result<Option<HeadKind>, Error> {
        Ok(self.auto.is_pinned("kind").then_some(Recipe::default().with_all(&self.auto.pinned)?.head.kind))
    }
}
