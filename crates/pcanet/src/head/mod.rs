//! The supervised part of a model: scaling, WPCA, within-class whitening and the predictor.

mod fitted;
mod trainer;

pub use fitted::{FittedHead, Predictor, Projection};
pub use trainer::{HeadTrainer, balance_variances};
