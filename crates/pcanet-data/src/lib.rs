//! Reads images and clips from files, directories, arrays and manifests.
//!
//! [`open`] lists the samples of any input as [`Item`]s, one at a time; [`Dataset::read`] collects them. An item
//! holds annotations and a location. Its pixels are decoded only when [`Item::frames`] asks for them.
//!
//! ```
//! use pcanet_data::{Dataset, Options};
//!
//! let directory = tempfile::tempdir()?;
//! std::fs::write(directory.path().join("ramp.pgm"), "P2 3 1 140  0 70 140\n")?;
//! let manifest = directory.path().join("samples.csv");
//! std::fs::write(&manifest, "Path;Target\nramp.pgm;2,5\n")?;
//!
//! let dataset = Dataset::read(&manifest, &Options::default())?;
//! let item = &dataset.items[0];
//! assert_eq!(item.target, Some(2.5));
//! for frame in item.frames()? {
//!     assert_eq!(frame?.data(), [0.0, 0.5, 1.0]);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The feature `download` adds the module `download`, which fetches files and verifies their checksums. [`file_kind`],
//! [`listing`], [`table`] and [`text`] are the building blocks for readers of other directory layouts.

mod array;
mod array_dataset;
mod dataset;
mod decode;
mod directory;
#[cfg(feature = "download")]
pub mod download;
mod error;
pub mod file_kind;
mod inference;
mod item;
mod items;
pub mod listing;
mod manifest;
mod name_pattern;
mod options;
mod patients;
pub mod table;
pub mod text;

pub use array::ArrayRow;
pub use array_dataset::open_idx_set;
pub use dataset::{Dataset, open};
pub use decode::{Frames, MAX_PIXELS, normalise_hounsfield, read_image};
pub use error::{AtPath, Error};
pub use inference::Inference;
pub use item::{Item, Source, Split, order_eyes};
pub use items::{Items, Skipped};
pub use listing::compare_natural;
pub use name_pattern::suggest_label_pattern;
pub use options::Options;
pub use pcanet_linalg::Maps;
