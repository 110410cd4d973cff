//! The published benchmark sets: their catalogue, loaders, protocols, synthetic miniatures and result tables.
//!
//! ```
//! use pcanet_benchmarks::tables::{BENCHMARKS, Selection};
//! use pcanet_eval::Run;
//!
//! let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/orl-13");
//! let selection = Selection { methods: vec!["lbp".into()], ..Selection::default() };
//! let rows = BENCHMARKS[0].run(directory.as_ref(), &selection, &Run::default(), &|_| {})?;
//! assert_eq!((&*rows[0].metric, rows[0].value.round()), ("rank-1", 84.0));
//! # Ok::<(), pcanet::Error>(())
//! ```

pub mod datasets;
mod fetch;
mod protocol;
pub mod synthetic;
pub mod tables;

pub use fetch::fetch_dataset;
