//! Scores a candidate from its Gram matrix, by ridge regression's leave-one-group-out error in closed form.

use pcanet_classify::{KernelRidge, Ridge, find_best_class};
use pcanet_linalg::Matrix;

use crate::Error;
use crate::indices::{encode_labels, group_indices};
use crate::training::Targets;

/// The hyperparameters of a ridge head, which is linear if `gamma` is 0.
#[derive(Debug, Clone, Copy)]
pub struct RidgeParams {
    pub gamma: f64,
    pub alpha: f64,
}

impl RidgeParams {
    /// The head under which features are compared.
    pub const DEFAULT: Self = Self { gamma: 0.5, alpha: 0.03 };
}

pub struct RidgeCrossValidator {
    targets: Matrix,
    total_sum_of_squares: f64,
    groups: Vec<usize>,
    group_members: Vec<Vec<usize>>,
}

/// Whether the loss `candidate` is below `incumbent` by more than a noise margin.
pub fn is_significant_improvement(candidate: f64, incumbent: f64) -> bool {
    candidate < incumbent - 0.02 * incumbent.min(1.0 - incumbent).max(0.05)
}

impl RidgeCrossValidator {
    pub fn new(targets: &Targets, groups: &[usize]) -> Self {
        let targets = match targets.get_labels().map(encode_labels) {
            // Re-encoding drops the columns of classes that are absent from the subsample.
            Some(labels) => Targets::Classes { class_count: group_indices(&labels).len(), labels }.to_matrix(),
            None => targets.to_matrix(),
        };
        let sum_squares = |column: usize| {
            let values = targets.iter_rows().map(|row| f64::from(row[column]));
            let mean = pcanet_metrics::compute_mean(values.clone());
            values.map(|value| (value - mean).powi(2)).sum::<f64>()
        };
        let total_sum_of_squares = (0..targets.column_count()).map(sum_squares).sum::<f64>().max(f64::MIN_POSITIVE);
        let groups = encode_labels(groups);
        Self { targets, total_sum_of_squares, group_members: group_indices(&groups), groups }
    }

    /// The leave-one-group-out squared error, relative to the targets' variance: `1 - R^2`.
    pub fn compute_loo_loss(&self, mut gram: Matrix, RidgeParams { gamma, alpha }: RidgeParams) -> Result<f64, Error> {
        let ridge = Ridge { alpha };
        if gamma > 0.0 {
            KernelRidge { ridge, gamma }.convert_gram_to_kernel(&mut gram);
        }
        let predictions = ridge.predict_held_out(&gram, &self.targets, &self.group_members)?;
        let errors = predictions.as_slice().iter().zip(self.targets.as_slice()).map(|(a, b)| f64::from(a - b).powi(2));
        Ok(errors.sum::<f64>() / self.total_sum_of_squares)
    }

    /// The fraction of samples whose nearest neighbour in another group is of another class.
    pub fn compute_nn_error(&self, gram: &Matrix) -> f64 {
        let compute_similarity = |i: usize, j: usize| {
            if self.groups[i] == self.groups[j] { f32::MIN } else { gram.get_row(i)[j] / gram.get_row(j)[j].sqrt() }
        };
        pcanet_metrics::compute_mean((0..gram.row_count()).map(|i| {
            let nearest = find_best_class(&(0..gram.row_count()).map(|j| compute_similarity(i, j)).collect::<Vec<_>>());
            f64::from(self.targets.get_row(i) != self.targets.get_row(nearest))
        }))
    }
}
