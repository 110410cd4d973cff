//! Leak-free evaluation: planning the splits, and predicting each held-out sample.

mod held_out;
mod splits;

pub use held_out::{FeatureCache, FoldModel, FoldPredictions, fit_fold, predict_held_out};
pub use splits::{Protocol, SplitOptions, SplitPlan, plan_model_test, plan_splits};

pub use crate::duplicates::find_duplicate_groups;
pub use crate::training::TrainingSet;
