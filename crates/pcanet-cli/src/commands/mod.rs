//! One module per command, with its arguments and implementation.

mod check;
mod enroll;
mod evaluate;
mod extract;
mod fit;
mod inspect;
mod predict;
mod recipe;
mod verify;

pub use check::Check;
pub use enroll::Enroll;
pub use evaluate::Evaluate;
pub use extract::Extract;
pub use fit::Fit;
pub use inspect::Inspect;
pub use predict::{FailedRows, Predict};
pub use recipe::ShowRecipe;
pub use verify::Verify;
