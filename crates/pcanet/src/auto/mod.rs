//! The recipe `auto`: it concatenates several kinds of branch at several scales, and selects the other settings by
//! cross-validation inside the training data. `docs/auto.md` describes each step.

mod alignment;
mod choose;
mod cross_validator;
mod search;
mod space;
mod templates;

pub use choose::choose_recipe;
