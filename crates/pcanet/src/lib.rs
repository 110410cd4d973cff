//! Recognises faces, textures, medical images and clips from few labelled examples, on a CPU, with no pretrained weights.
//!
//! A [`Recipe`] specifies a whole pipeline. [`Model::fit`] learns it from [`Samples`], and the [`Model`] predicts,
//! verifies, enrols and saves itself. An [`Extractor`] maps images to feature vectors.
//!
//! ```
//! use pcanet::{Answers, Maps, Model, Progress, Recipe, Training};
//!
//! // Stripes that run down (0) or across (1).
//! let stripes = |across: usize, period: f32| Maps::from_fn(1, 32, 32, |_, y, x| ([x, y][across] as f32 / period).sin().abs());
//! let images: Vec<Maps> = (0..8).map(|i| stripes(i % 2, 1.5 + i as f32 / 8.0)).collect();
//! let labels: Vec<String> = (0..8).map(|i| ["down", "across"][i % 2].to_owned()).collect();
//!
//! let recipe = Recipe::named("pcanet2")?.with("grid=2")?;
//! let model = Model::fit(&recipe, &Training::new(&images, Answers::Classes(&labels)))?;
//! let predictions = model.predict(&vec![stripes(1, 2.0)], Progress::default())?;
//! assert_eq!(model.classes()[predictions[0].class], "across");
//! # Ok::<(), pcanet::Error>(())
//! ```

mod auto;
mod calibration;
#[cfg(feature = "contract")]
pub mod contract;
mod diagnostic;
mod duplicates;
mod error;
mod extract;
mod files;
mod format;
mod head;
mod indices;
mod memory;
mod model;
pub mod recipe;
mod resolve;
pub mod samples;
mod size_limit;
pub mod source;
mod training;
pub mod validation;

pub use diagnostic::Diagnostic;
pub use error::{Error, FormatError, InputError, ModelError, OutputError, RecipeError, TrainingError};
pub use extract::{
    BatchVisitor, BlockLocation, Extractor, FeatureLayout, Features, Partition, Partitions, ResponseMaps, SampleBatches,
};
pub use files::{check_output_path, write_atomically};
pub use model::{Model, Prediction, TargetRange, Task, Verification};
pub use pcanet_linalg::{Maps, MapsRef, Matrix, Progress, Step, retain_freed_memory};
pub use pcanet_pool::Pooler;
pub use recipe::Recipe;
pub use samples::Samples;
pub use training::{Answers, Training};
