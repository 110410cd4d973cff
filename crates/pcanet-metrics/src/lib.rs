//! Splits, thresholds, metrics and their confidence intervals. Rates are fractions from 0 to 1, and a higher score
//! means greater similarity.
//!
//! ```
//! use pcanet_metrics::Scores;
//!
//! let scores = Scores::new(vec![0.35, 0.45, 0.9, 0.95], vec![0.1, 0.2, 0.3, 0.4])?;
//! let point = scores.at_far(0.25);
//! assert_eq!((point.threshold, point.tar, point.far), (0.3, 1.0, 0.25));
//! assert_eq!(scores.auc(), 15.0 / 16.0);
//! # Ok::<(), pcanet_metrics::Error>(())
//! ```

mod classes;
mod interval;
pub mod splits;
mod statistics;
mod verification;

pub use classes::{Confusion, compute_cmc, compute_rank};
pub use interval::{Interval, compute_quantile};
pub use statistics::{
    compute_group_means, compute_mae, compute_mean, compute_mse, compute_mse_per_group, compute_pearson,
};
pub use verification::{OperatingPoint, Scores, compute_threshold_at_far};

/// Data that cannot be split or scored.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("verification needs both kinds of pair, but there are {genuine} genuine and {impostor} impostor scores")]
    MissingPairKind { genuine: usize, impostor: usize },
    #[error("a score is NaN")]
    NanScore,
    #[error("cross-validation needs at least 2 folds and 2 independent groups, not {folds} and {groups}")]
    TooFewGroups { folds: usize, groups: usize },
}
