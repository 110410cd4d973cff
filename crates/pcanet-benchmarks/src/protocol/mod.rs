//! The verification protocols. Classification and regression use [`pcanet_eval::Study`] directly.

pub mod matrix;
pub mod pairs;
