//! From feature vectors to decisions: scaling, whitened PCA, cosine nearest neighbour, linear SVC, SVR and ridge.
//!
//! Estimators read a [`Rows`] source in batches, so features may be dense, sparse, or recomputed on demand.
//!
//! ```
//! use pcanet_classify::{Svc, best_classes};
//! use pcanet_linalg::{Matrix, Progress};
//!
//! let features = Matrix::new(vec![0.0, 0.1, 0.2, 0.0, 1.0, 0.9, 0.8, 1.0], 4, 2)?;
//! let (model, convergence) = Svc::default().fit(&features, &[0, 0, 1, 1], Progress::default())?;
//! assert!(convergence.converged);
//! assert_eq!(best_classes(&model.scores(features.view())?), [0, 0, 1, 1]);
//! # Ok::<(), pcanet_classify::Error>(())
//! ```

mod descent;
mod kernel;
mod linear;
mod nearest;
mod newton;
mod problem;
mod ridge;
mod rows;
mod scaler;
mod svm;
mod table;
mod within_class;
mod wpca;

pub use kernel::{Kernel, KernelRidge};
pub use linear::{Linear, best_classes, find_best_class};
pub use nearest::{CosineNn, normalise_rows};
pub use problem::Convergence;
pub use ridge::{Ridge, encode_one_vs_rest};
pub use rows::{Rows, Subset, iter_batches, read_all_rows};
pub use scaler::Scaler;
pub use svm::{ClassWeights, Svc, Svr};
pub use table::{CsrMatrix, Table};
pub use within_class::WithinClassWhitening;
pub use wpca::{Basis, Wpca, WpcaParams};

/// The memory limit for stored features.
const MAX_BYTES: usize = 16 << 30;

/// Invalid features or parameters for fitting or prediction.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("{estimator} needs at least {required}, but got {found}")]
    InsufficientData { estimator: &'static str, required: &'static str, found: usize },
    #[error("there are {row_count} rows of features but {target_count} labels or targets")]
    LengthMismatch { row_count: usize, target_count: usize },
    #[error("the rows have {found} features, but the model was fitted on {expected}")]
    FeatureCountMismatch { expected: usize, found: usize },
    #[error("every training sample has the same features, so the variance is zero; check the images")]
    NoVariance,
    #[error(
        "{rows} x {columns} features would take more than {} GiB; reduce them with `wpca`, a coarser `grid` or fewer `filters`",
        MAX_BYTES >> 30
    )]
    TooLarge { rows: usize, columns: usize },
    #[error("the arrays of a saved {0} are inconsistent")]
    Inconsistent(&'static str),
    /// From a [`Rows`] source that computes its features.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Numeric(#[from] pcanet_linalg::Error),
    #[error(transparent)]
    Cancelled(#[from] pcanet_linalg::Cancelled),
}

impl Error {
    pub(crate) fn check_feature_count(expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::FeatureCountMismatch { expected, found }) }
    }

    pub(crate) fn check_lengths(row_count: usize, target_count: usize) -> Result<(), Self> {
        match (row_count, target_count) {
            (0, _) => Err(Self::InsufficientData { estimator: "fitting", required: "1 sample", found: 0 }),
            _ if row_count != target_count => Err(Self::LengthMismatch { row_count, target_count }),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_finite(values: &[f32]) -> Result<(), Self> {
        if pcanet_linalg::is_all_finite(values) { Ok(()) } else { Err(pcanet_linalg::Error::NotFinite.into()) }
    }

    pub(crate) fn check_positive(setting: &'static str, value: f64) -> Result<(), Self> {
        if value > 0.0 && value.is_finite() {
            Ok(())
        } else {
            Err(pcanet_linalg::Error::from_setting(setting, value, "it must be above 0").into())
        }
    }
}
