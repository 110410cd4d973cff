use pcanet_linalg::{Isa, Matrix, MatrixRef, compute_dot};

use crate::Error;

/// A linear model `w . x + b`, with one score per class, or one for regression.
#[derive(Debug, Clone, PartialEq)]
pub struct Linear {
    weights: Matrix,
    intercepts: Vec<f32>,
}

impl Linear {
    /// Builds a model from one row of weights and one intercept for each score.
    pub fn new(weights: Matrix, intercepts: Vec<f32>) -> Result<Self, Error> {
        Error::check_lengths(weights.row_count(), intercepts.len())?;
        Error::check_finite(weights.as_slice())?;
        Error::check_finite(&intercepts)?;
        Ok(Self { weights, intercepts })
    }

    /// Builds the model from a solution fitted on rows minus `mean`.
    pub(crate) fn from_centred(
        weights: Matrix,
        intercepts: impl IntoIterator<Item = f64>,
        mean: &[f32],
    ) -> Result<Self, Error> {
        let shifted_intercepts = intercepts
            .into_iter()
            .zip(weights.iter_rows())
            .map(|(b, w)| b as f32 - compute_dot(Isa::default(), w, mean))
            .collect();
        Self::new(weights, shifted_intercepts)
    }

    /// The weights.
    pub fn get_weights(&self) -> &Matrix {
        &self.weights
    }

    /// The intercepts.
    pub fn get_intercepts(&self) -> &[f32] {
        &self.intercepts
    }

    /// One row of scores for each query.
    pub fn scores(&self, queries: MatrixRef<'_>) -> Result<Matrix, Error> {
        Error::check_feature_count(self.weights.column_count(), queries.column_count())?;
        let mut scores =
            Matrix::from_fn(queries.row_count(), self.intercepts.len(), |_, output| self.intercepts[output]);
        scores.add_product(queries, self.weights.view().transpose());
        Error::check_finite(scores.as_slice())?;
        Ok(scores)
    }
}

/// The index of the highest score; the first, on a tie.
pub fn find_best_class(scores: &[f32]) -> usize {
    let max_score = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    scores.iter().position(|&score| score == max_score).unwrap_or(0)
}

/// The index of the highest score in each row.
pub fn best_classes(scores: &Matrix) -> Vec<usize> {
    scores.iter_rows().map(find_best_class).collect()
}
