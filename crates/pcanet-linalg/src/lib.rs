//! Numerical primitives of pcanet: views of maps and matrices, SIMD kernels, and eigendecomposition.
//!
//! Each kernel is written once over a generic vector type and dispatched at run time by an [`Isa`].
//! This is the only crate of the workspace that names an instruction set or contains `unsafe`.
//! Results never depend on the number of threads.
//!
//! ```
//! use pcanet_linalg::{MapsRef, Moments, Region};
//!
//! let maps = MapsRef::new(&[1.0, 2.0, 3.0, 4.0, 2.0, 4.0, 6.0, 8.0], 2, 2, 2)?;
//! let mut moments = Moments::default();
//! moments.average(maps, &Region::whole(maps.size()));
//! assert_eq!(moments.mean(), [2.5, 5.0]);
//! assert_eq!(moments.entry(0, 1), 2.5);
//! # Ok::<(), pcanet_linalg::Error>(())
//! ```

mod decompose;
mod error;
mod isa;
#[allow(unsafe_code, reason = "inner loops check their bounds once, beforehand")]
mod kernel;
mod maps;
mod matrix;
#[allow(unsafe_code, reason = "allocator and prefetch hints, which modify no data")]
mod memory;
mod moments;
mod padded;
mod progress;
mod region;
mod scratch_pool;
mod spectral;

pub use decompose::{Eigen, compute_symmetric_eigen, invert_positive_definite, solve_positive_definite};
pub use error::Error;
pub use isa::Isa;
pub use kernel::batched_moments::{BatchedMoments, MomentFormat};
pub use kernel::filter::{FilterBank, PARALLEL_PIXELS};
pub use kernel::variogram::Variogram;
pub use kernel::vector::{add_scaled, compute_dot, compute_max_abs, is_all_finite, threshold_bits};
pub use maps::{Maps, MapsRef};
pub use matrix::{Matrix, MatrixRef};
pub use memory::{prefetch_element, retain_freed_memory};
pub use moments::{Accumulators, Moments};
pub use padded::{Padded, Padding};
pub use progress::{Cancelled, Progress, Step};
pub use region::{Blocks, Region};
pub use scratch_pool::ScratchPool;
pub use spectral::map_eigenvalues;
