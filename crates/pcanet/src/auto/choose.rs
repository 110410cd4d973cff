use super::alignment::Alignment;
use super::cross_validator::RidgeCrossValidator;
use super::search::Search;
use super::space::SearchSpace;
use crate::indices::{select_values, space_evenly};
use crate::recipe::{Auto, Branch, OtherSizes, Prepare, Scaling, scale_size};
use crate::resolve::resolve_preparation;
use crate::samples::{CachedSamples, DataSummary, PreparedSamples, SampleSubset};
use crate::training::{Targets, Training, TrainingSet};
use crate::{Diagnostic, Error, Recipe};

/// Larger images are downsampled to this many pixels.
const WORKING_PIXELS: f64 = 160.0 * 160.0;
const MAX_SEARCH_SAMPLES: usize = 1000;
/// Limits the validation samples of long clips.
const MAX_SEARCH_PIXELS: usize = 40_000_000;
const MIN_SEARCH_SAMPLES: usize = 6;

/// The recipe that `auto` selects for the data, and a diagnostic that describes it.
pub fn choose_recipe(auto: &Auto, training: &Training<'_>, data: &TrainingSet) -> Result<(Recipe, Diagnostic), Error> {
    let mut prepare = Recipe::default().with_all(&auto.pinned)?.prepare;
    choose_preparation(&mut prepare, &data.summary);
    let space = SearchSpace::new(prepare, auto, data);

    let mean_frame_count = data.metadata.iter().map(|sample| sample.frame_count).sum::<usize>() / data.sample_count();
    let max_count =
        (MAX_SEARCH_PIXELS / (space.size[0] * space.size[1] * mean_frame_count)).clamp(60, MAX_SEARCH_SAMPLES);
    let validation_indices = select_validation_samples(data, max_count, training.seed);
    let indices = validation_indices.clone().unwrap_or_else(|| space_evenly(data.sample_count(), 200));
    let subset = SampleSubset(training.samples, &indices);
    let prepared = PreparedSamples::new(&subset, &space.prepare, data.summary.has_colour);
    let prepared = CachedSamples::new(&prepared, 1 << 30);

    let alignment = validation_indices.is_none().then(|| Alignment::estimate_alignment(&prepared)).transpose()?;
    let mut recipe = space.build_recipe(match alignment {
        Some(alignment) => space.choose_by_rule(alignment)?,
        None => {
            let validator = RidgeCrossValidator::new(
                &data.targets.select_samples(&indices),
                &select_values(data.get_groups(), &indices),
            );
            Search { space: &space, prepared: &prepared, validator, progress: training.progress }
                .find_best_candidate()?
        }
    })?;
    if recipe.head.scaling != Scaling::Balanced {
        recipe.branches.iter_mut().for_each(|branch| branch.weight = 1.0);
    }
    let summary = summarise_recipe(&recipe);
    let diagnostic = match alignment {
        Some(alignment) => Diagnostic::AutoByRule { alignment: alignment.to_string(), summary },
        None => Diagnostic::AutoValidated { sample_count: indices.len(), summary },
    };
    Ok((recipe, diagnostic))
}

/// Sets the working size and the gain.
fn choose_preparation(prepare: &mut Prepare, data: &DataSummary) {
    let is_size_pinned = prepare.size.is_some();
    resolve_preparation(prepare, data);
    let size = prepare.size.unwrap_or_default();
    let max_pixels = if prepare.clips { WORKING_PIXELS / 4.0 } else { WORKING_PIXELS };
    let zoom = if is_size_pinned { 1.0 } else { (max_pixels / (size[0] * size[1]) as f64).sqrt().min(1.0) };
    if !is_size_pinned {
        prepare.size = Some(scale_size(size, zoom).map(|side| side.max(8)));
    }
    if prepare.other_sizes == OtherSizes::Auto {
        prepare.other_sizes = OtherSizes::Resize;
    }
    // The regularisers of the matrix logarithms assume pixels from 0 to 1, unlike 12-bit data in a 16-bit file.
    let max_value = f64::from(data.find_max_value());
    if prepare.gain == 1.0 && max_value > 1e-20 && !(0.4..=2.0).contains(&max_value) {
        prepare.gain = (-max_value.log2().round()).exp2();
    }
    if prepare.filter_samples == 0 {
        prepare.filter_samples = if prepare.clips { 30 } else { 200 };
    }
}

/// Up to `max_count` ascending indices of samples that other groups can predict; `None` if there are too few.
fn select_validation_samples(data: &TrainingSet, max_count: usize, seed: u64) -> Option<Vec<usize>> {
    let has_two_groups =
        |indices: &[usize]| indices.iter().any(|&i| data.get_groups()[i] != data.get_groups()[indices[0]]);
    let mut indices: Vec<usize> = (0..data.sample_count()).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut indices);
    match &data.targets {
        Targets::None => return None,
        Targets::Numbers(_) => {}
        Targets::Classes { labels, class_count } => {
            let mut classes = vec![Vec::new(); *class_count];
            indices.iter().for_each(|&index| classes[labels[index]].push(index));
            classes.retain(|class| has_two_groups(class));
            if classes.len() < 2 {
                return None;
            }
            // Stratified, with at least four samples a class, so that each has others of its class to be predicted from.
            let eligible_count: usize = classes.iter().map(Vec::len).sum();
            let selected =
                classes.iter().flat_map(|class| class.iter().take((class.len() * max_count / eligible_count).max(4)));
            indices = selected.copied().collect();
        }
    }
    indices.truncate(max_count);
    indices.sort_unstable();
    (indices.len() >= MIN_SEARCH_SAMPLES && has_two_groups(&indices)).then_some(indices)
}

fn summarise_recipe(recipe: &Recipe) -> String {
    let find_max = |get_value: fn(&Branch) -> usize| recipe.branches.iter().map(get_value).max().unwrap_or(1);
    let ([height, width], grid) = (recipe.prepare.size.unwrap_or_default(), find_max(|branch| branch.grid[0]));
    let colour = if recipe.uses_colour() { "colour" } else { "grey" };
    let invariance = match find_max(|branch| branch.orientations) {
        1 => "",
        2 => ", averaged over mirroring",
        4 => ", averaged over flips",
        _ => ", averaged over flips and 90-degree rotations",
    };
    let (branch_count, head) = (recipe.branches.len(), format!("{:?}", recipe.head.kind).to_lowercase());
    format!(
        "{height} x {width} {colour}, {branch_count} branches on grids up to {grid} x {grid}{invariance}, head {head}"
    )
}
