//! A recipe with everything that was learned for it.

mod calibrate;
mod enroll;
mod fit;
mod fitted;
mod predict;

pub use fitted::{Model, TargetRange, Task};
pub use predict::{Prediction, Verification};
