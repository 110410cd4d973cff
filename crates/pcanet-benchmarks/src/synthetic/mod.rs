//! Writes synthetic versions of the licensed benchmark sets, with their original layouts and irregularities.
//!
//! Every image comes from a [`Face`] callback, so tests know the ground truth. A face is placed at a varying
//! offset in a padded image, and the eye files record that offset; clip frames are not padded.
//!
//! ```
//! use pcanet_benchmarks::synthetic::{UnbcSize, get_unbc_pspi, write_unbc};
//! use pcanet_benchmarks::datasets;
//! use pcanet_data::Maps;
//!
//! let directory = tempfile::tempdir()?;
//! let size = UnbcSize { subject_count: 2, sequence_count: 2, frame_count: 20, black_frame_count: 1 };
//! let face = |_, variant| Maps::from_fn(1, 112, 92, |_, _, _| get_unbc_pspi(variant) as f32 / 16.0);
//! write_unbc(directory.path(), size, &face)?;
//! assert_eq!(datasets::load_unbc(directory.path())?[3].target, Some(get_unbc_pspi(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cas_peal;
mod micro_expressions;
mod pasc;
mod unbc;
mod writer;

pub use cas_peal::{CasPealSize, write_cas_peal};
pub use micro_expressions::{ClipsSize, VARIANTS_PER_CLIP, get_casme2_class, get_smic_class, write_casme2, write_smic};
pub use pasc::{PascSize, write_pasc};
pub use unbc::{UnbcSize, get_unbc_pspi, write_unbc};
pub use writer::{EYES, Face};
