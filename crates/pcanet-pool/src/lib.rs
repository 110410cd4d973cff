//! Second-order pooling of any features, a neural network's included (Hong et al. 2016).
//!
//! Each pixel or point has a feature vector `f`. A *moment* maps it to `p`: `f` itself (raw) or `f` minus its mean
//! (central), optionally with each channel divided by its root mean square (normalised). The pooled matrix is the average
//! or the entry-wise maximum of `p p^T`:
//!
//! | Moment | Average | Max |
//! |---|---|---|
//! | raw | [`TwoAveP`] | [`TwoMaxP`] |
//! | raw, normalised | [`SecondOrder`] | [`SecondOrder`] |
//! | central | [`CovM`] | [`SecondOrder`] |
//! | central, normalised | [`TwoStandmap`] | [`SecondOrder`] |
//!
//! ```
//! use pcanet_pool::{Blocks, CovM, Mapping, MapsRef, Pooler, SecondOrder, TwoStandmap};
//!
//! // Eight maps of 14 x 14, laid out as [channel][row][column].
//! let features: Vec<f32> = (0..8 * 14 * 14).map(|i| (i * i % 97) as f32).collect();
//! let maps = MapsRef::new(&features, 8, 14, 14)?;
//!
//! let vector = TwoStandmap.pool(maps, &Blocks::Grid([2, 2]).regions(maps.size())?)?;
//! assert_eq!(vector.len(), 4 * 28);
//!
//! let log_euclidean = SecondOrder::from(CovM).then(Mapping::LOG)?;
//! assert_eq!(log_euclidean.matrices(maps, &Blocks::WHOLE.regions(maps.size())?)?.len(), 8 * 8);
//! # Ok::<(), pcanet_pool::Error>(())
//! ```

#[cfg(feature = "laws")]
pub mod laws;
mod mapping;
mod pooler;
mod second_order;
mod sequence;

pub use mapping::Mapping;
pub use pcanet_linalg::{Blocks, Isa, Maps, MapsRef, Region};
pub use pooler::{Pooler, Scratch};
pub use second_order::{CovM, Moment, Operation, SecondOrder, TwoAveP, TwoMaxP, TwoStandmap};
pub use sequence::Sequence;

/// Input that cannot be pooled.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("products of the features overflow 32-bit floats; scale the features down")]
    Overflow,
    #[error("max-pooled matrices can be indefinite, so they have no logarithm or root; map them by a signed power")]
    Indefinite,
    #[error("the output has {found} values but pooling gives {expected}")]
    OutputLength { expected: usize, found: usize },
    /// An error from a user-defined [`Pooler`].
    #[error("{0}")]
    Custom(String),
    #[error(transparent)]
    Input(#[from] pcanet_linalg::Error),
}
