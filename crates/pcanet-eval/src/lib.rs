//! Cross-validation of pcanet's recipes on labelled data: metrics with confidence intervals, and an HTML report.
//!
//! Every fold fits the whole pipeline on its training set only.
//!
//! ```
//! use pcanet::{Maps, Recipe};
//! use pcanet_eval::{Labelled, Method, Run, Study};
//!
//! let stripes = |i: usize| Maps::from_fn(1, 24, 24, |_, y, x| ([x, y][i % 2] as f32 / (1.5 + i as f32 / 9.0)).sin().abs());
//! let images: Vec<Maps> = (0..12).map(stripes).collect();
//! let labels = Labelled::Classes((0..12).map(|i| (i % 2).to_string()).collect());
//!
//! let study = Study::new(&images, labels, (0..12).collect());
//! let splits = study.k_fold(3, 0)?;
//! let method = Method::Recipe(Recipe::named("lbp")?.with("grid=1")?.into());
//! let outcomes = study.run(&method, &splits, &Run::default())?;
//! let accuracy = &study.figures(&outcomes)[0];
//! assert_eq!((&*accuracy.metric, accuracy.value), ("accuracy", 100.0));
//! # Ok::<(), pcanet::Error>(())
//! ```

pub mod check;
mod checkpoints;
mod files;
mod html;
mod metrics;
mod report;
mod row;
mod study;
pub mod visualisation;

pub use checkpoints::Checkpoints;
pub use files::{Files, Labelled, to_source_error};
pub use metrics::annotate_rows;
pub use report::Report;
pub use row::{Difference, Row, collect_unique, format_markdown};
pub use study::{FoldResult, Job, Method, Peer, Run, SamplePrediction, Study};
