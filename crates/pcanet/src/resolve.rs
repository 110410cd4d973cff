//! Resolves the settings that a recipe leaves to the training data.

use crate::error::{Error, TrainingError};
use crate::recipe::{OtherSizes, Prepare, Recipe};
use crate::samples::DataSummary;

/// Sets `clips`, `masks`, `eyes` and `size` from the training samples.
pub fn resolve_preparation(prepare: &mut Prepare, data: &DataSummary) {
    prepare.clips |= data.has_clips;
    prepare.masks |= data.has_masks;
    if data.has_eyes {
        prepare.eyes.get_or_insert(Prepare::FACE_EYES);
    }
    prepare.size = prepare.size.or(prepare.eyes.map(|_| Prepare::FACE_SIZE)).or(data.find_typical_size());
}

/// The recipe with every setting resolved except the choice of `c`.
pub fn resolve_recipe(recipe: &Recipe, data: &DataSummary) -> Result<Recipe, Error> {
    if recipe.auto.is_some() {
        return Err(TrainingError::AutoWithoutLabels.into());
    }
    if data.sample_count() == 0 {
        return Err(TrainingError::NoSamples.into());
    }
    let mut resolved = recipe.clone();
    resolve_preparation(&mut resolved.prepare, data);
    resolved.branches.iter_mut().for_each(|branch| branch.colour &= data.has_colour);
    let needs_fixed_size =
        resolved.prepare.eyes.is_some() || resolved.branches.iter().any(|branch| branch.block.is_some());
    match resolved.prepare.other_sizes {
        OtherSizes::Auto => resolved.prepare.other_sizes = OtherSizes::Resize,
        OtherSizes::Native if needs_fixed_size => {
            let reason = "sliding blocks and eye points need one size; use \"resize\"";
            return Err(Error::from_setting("other_sizes", "native", reason));
        }
        _ => {}
    }
    resolved.check_limits()?;
    Ok(resolved)
}
