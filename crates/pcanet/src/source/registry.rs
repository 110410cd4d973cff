use std::collections::BTreeMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use super::interface::FeatureSource;
use super::local_features::LocalFeatures;
use super::pca_tree::PcaTree;
use crate::error::{Error, RecipeError};
use crate::recipe::{Branch, Prepare};

/// Builds an unfitted source from a branch's settings.
pub type SourceFactory = fn(&Branch, &Prepare) -> Result<Box<dyn FeatureSource>, Error>;

const BUILT_IN_SOURCES: [(&str, SourceFactory); 2] = [
    ("pca", |branch, prepare| Ok(Box::new(PcaTree::new(branch, prepare)))),
    ("local", |branch, prepare| Ok(Box::new(LocalFeatures::new(branch, prepare)))),
];

static SOURCES: LazyLock<RwLock<BTreeMap<&str, SourceFactory>>> =
    LazyLock::new(|| RwLock::new(BUILT_IN_SOURCES.into()));

/// Makes `source = "NAME"` valid in this process's recipes. A program that loads such a model must register it too.
///
/// Returns `false`, and changes nothing, if the name is already registered.
pub fn register_source(name: &'static str, factory: SourceFactory) -> bool {
    let mut sources = SOURCES.write().unwrap_or_else(PoisonError::into_inner);
    !sources.contains_key(name) && sources.insert(name, factory).is_none()
}

/// The names of all registered sources.
pub fn list_sources() -> Vec<&'static str> {
    SOURCES.read().unwrap_or_else(PoisonError::into_inner).keys().copied().collect()
}

/// The unfitted source that `branch.source` names.
pub fn build_source(branch: &Branch, prepare: &Prepare) -> Result<Box<dyn FeatureSource>, Error> {
    let name = if branch.is_filterless() { "local" } else { &branch.source };
    let factory = SOURCES.read().unwrap_or_else(PoisonError::into_inner).get(name).copied();
    let factory = factory.ok_or_else(|| RecipeError::UnknownSource { name: name.into(), names: list_sources() })?;
    factory(branch, prepare)
}
