//! A whole pipeline as one value: preparation, branches whose vectors are concatenated, and a head.
//!
//! [`Recipe::to_commented_toml`] explains each setting.

mod assignment;
mod limits;
mod named;
mod settings;
mod text;
mod values;

pub(crate) use settings::scale_size;
pub use settings::{Auto, Branch, CustomPooler, Head, Prepare, Recipe};
pub use values::*;
