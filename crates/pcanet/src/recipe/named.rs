//! The built-in recipes.

use super::assignment::suggest_name;
use super::settings::{Auto, Branch, Recipe};
use crate::error::{Error, RecipeError};

const PCANET2: &str = "filters=[10,10] grid=11 bfd=float";
const DERIVATIVES: &str =
    "colour=true features=[colour,abs-first-derivatives,abs-second-derivatives] grid=4 head=svm scaling=standard";

/// Each recipe's name, summary and settings.
const BUILT_IN_RECIPES: [(&str, &str, [&str; 2]); 8] = [
    ("auto", "chooses its own settings by validation inside the training data (the default)", ["", ""]),
    ("pcanet2", "PCANet-II with BFD-F, standardised by 2Standmap (which departs from its equation 4)", [PCANET2, ""]),
    ("pcanet2-i", "the same with BFD-I", [PCANET2, "bfd=integer"]),
    ("pcanet2-covm", "PCANet-II with BFD-F and plain covariances: equation 4 as printed", [PCANET2, "pooler=covm"]),
    (
        "pcanet",
        "PCANet: block histograms of hashed responses",
        ["filters=[8,8] padding=zeros grid=11", "pooler=histogram stages=last mapping=power:0.5"],
    ),
    ("2standmap", "correlations of intensity or colour and their derivatives", [DERIVATIVES, ""]),
    (
        "o2p",
        "2AveP of the same features, log-Euclidean, then a signed power",
        [DERIVATIVES, "pooler=2avep mapping=[log:0.001,power:0.75]"],
    ),
    (
        "lbp",
        "block histograms of uniform local binary patterns",
        ["lbp_radii=2 grid=7", "pooler=histogram mapping=power:0.5"],
    ),
];

impl Recipe {
    /// The name and summary of each built-in recipe.
    pub fn list_names() -> impl Iterator<Item = (&'static str, &'static str)> {
        BUILT_IN_RECIPES.iter().map(|&(name, summary, _)| (name, summary))
    }

    /// A built-in recipe.
    pub fn named(name: &str) -> Result<Self, Error> {
        let Some((name, _, settings)) =
            BUILT_IN_RECIPES.iter().find(|(built_in_name, ..)| built_in_name.eq_ignore_ascii_case(name))
        else {
            let names: Vec<&str> = Self::list_names().map(|(name, _)| name).collect();
            let suggestion = suggest_name(name, names.iter().copied());
            return Err(RecipeError::UnknownName { name: name.into(), suggestion, names }.into());
        };
        let mut recipe = Self { name: (*name).into(), ..Self::default() };
        match *name {
            "auto" => recipe.auto = Some(Auto::default()),
            _ => recipe.branches.push(Branch::default()),
        }
        recipe.with_all(settings.iter().flat_map(|settings| settings.split_whitespace()))
    }
}
