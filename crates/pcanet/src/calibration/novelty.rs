//! Detection of input unlike the training data.

use pcanet_classify::{Rows, Scaler, Subset, iter_batches};
use pcanet_linalg::{Isa, Matrix, compute_dot, compute_symmetric_eigen, invert_positive_definite};

use super::sketch::{SKETCH_LEN, add_sketch};
use crate::Error;
use crate::extract::FeatureLayout;
use crate::head::balance_variances;
use crate::indices::{encode_labels, group_indices, select_values, space_evenly};
use crate::samples::{SampleSubset, Samples, StatisticsRecorder};

const MAX_REFERENCES: usize = 192;
const MAX_IMAGE_REFERENCES: usize = 512;
const MIN_IMAGE_REFERENCES: usize = 10;
/// Added to the standard deviation of each image statistic, in case it is constant in the training data.
const MIN_DEVIATION: f64 = 0.01;
/// Longer descriptors are sketched.
const MAX_DESCRIPTOR_LEN: usize = 4 * SKETCH_LEN;
/// The noise variance, relative to the descriptors' mean squared norm, which is 1.
const NOISE_VARIANCE: f64 = 0.01;
/// The prior variance of the intercept.
const INTERCEPT_VARIANCE: f32 = 25.0;
/// The threshold is this factor times this quantile of the held-out scores.
const THRESHOLD_FACTOR: f64 = 1.5;
const THRESHOLD_QUANTILE: f64 = 0.95;

/// How a descriptor `x`, such as the sample's scaled mean blocks, is scored against the rows `B` of the basis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NoveltyScore {
    /// The squared distance to the nearest row. It is used on image statistics, and on features in format 1.
    NearestReference,
    /// `|x|^2 - |B x|^2`: the posterior variance of a linear Gaussian process, which is the squared distance from the
    /// span of the references. Another kind of image leaves that span even where the training data varies widely.
    SubspaceResidual,
}

#[derive(Debug, Clone)]
pub struct NoveltyDetector {
    pub score: NoveltyScore,
    pub scaler: Scaler,
    pub basis: Matrix,
    pub threshold: f32,
}

impl NoveltyScore {
    pub fn get_descriptor_len(self, layout: FeatureLayout<'_>) -> usize {
        match layout.get_mean_blocks_len() {
            len if len > MAX_DESCRIPTOR_LEN && self == Self::SubspaceResidual => SKETCH_LEN,
            len => len,
        }
    }

    /// The descriptor's length, plus one for the intercept.
    pub fn get_basis_width(self, layout: FeatureLayout<'_>) -> usize {
        self.get_descriptor_len(layout) + usize::from(self == Self::SubspaceResidual)
    }

    fn compute_descriptors(self, layout: FeatureLayout<'_>, features: &Matrix) -> Matrix {
        let mut descriptors = Matrix::zeros(features.row_count(), self.get_descriptor_len(layout));
        for (index, row) in features.iter_rows().enumerate() {
            let (mean_blocks, descriptor) = (layout.compute_mean_blocks(row), descriptors.get_row_mut(index));
            if descriptor.len() == mean_blocks.len() {
                descriptor.copy_from_slice(&mean_blocks)
            } else {
                add_sketch(&mean_blocks, descriptor)
            }
        }
        descriptors
    }
}

fn append_intercept(rows: &Matrix) -> Matrix {
    let get_entry = |i, j| rows.get_row(i).get(j).copied().unwrap_or(INTERCEPT_VARIANCE.sqrt());
    Matrix::from_fn(rows.row_count(), rows.column_count() + 1, get_entry)
}

fn compute_squared_norms(rows: &Matrix) -> Vec<f32> {
    rows.iter_rows().map(|row| compute_dot(Isa::default(), row, row)).collect()
}

impl NoveltyDetector {
    /// `None` with fewer than three samples.
    pub fn fit(layout: FeatureLayout<'_>, rows: &dyn Rows, groups: &[usize]) -> Result<Option<Self>, Error> {
        let (score, indices) = (NoveltyScore::SubspaceResidual, space_evenly(rows.sample_count(), MAX_REFERENCES));
        if indices.len() < 3 {
            return Ok(None);
        }
        let mut descriptors = Matrix::zeros(0, score.get_descriptor_len(layout));
        for batch in iter_batches(&Subset(rows, &indices)) {
            descriptors.append_rows(&score.compute_descriptors(layout, &batch?));
        }
        let scaler = Scaler::fit(&descriptors, |variances| balance_variances(variances, 1.0))?;
        scaler.transform(&mut descriptors)?;
        let (references, order) = (append_intercept(&descriptors), indices.len());
        let mut gram: Vec<f64> = descriptors
            .view()
            .compute_gram()
            .as_slice()
            .iter()
            .map(|&p| f64::from(p) + f64::from(INTERCEPT_VARIANCE))
            .collect();
        gram.iter_mut().step_by(order + 1).for_each(|entry| *entry += NOISE_VARIANCE);

        // With `K + noise I = U L U^T`, the basis is `L^(-1/2) U^T X`.
        let eigen = compute_symmetric_eigen(&gram, order)?;
        let mixtures =
            Matrix::from_fn(order, order, |i, j| (eigen.vectors[i * order + j] / eigen.values[i].sqrt()) as f32);
        let basis = mixtures.view().multiply_matrix(references.view());
        let threshold =
            fit_threshold(compute_held_out_scores(gram, &select_values(groups, &indices))?, 0.1 * NOISE_VARIANCE);
        Ok(Some(Self { score, scaler, basis, threshold }))
    }

    /// A nearest-neighbour detector on the standardised image statistics of prepared samples.
    pub fn fit_images(prepared: &dyn Samples, groups: &[usize]) -> Result<Option<Self>, Error> {
        let indices = space_evenly(prepared.sample_count(), MAX_IMAGE_REFERENCES);
        let mut basis = StatisticsRecorder::new(&SampleSubset(prepared, &indices)).collect_statistics()?;
        let scaler =
            Scaler::fit(&basis, |variances| variances.iter_mut().for_each(|v| *v = 1.0 / (v.sqrt() + MIN_DEVIATION)))?;
        scaler.transform(&mut basis)?;
        let (gram, norms) = (basis.view().compute_gram(), compute_squared_norms(&basis));
        let find_nearest = |i: usize| {
            let others = (0..indices.len()).filter(|&j| groups[indices[j]] != groups[indices[i]]);
            others.map(|j| f64::from(norms[i] + norms[j] - 2.0 * gram.get_row(i)[j])).reduce(f64::min)
        };
        let distances: Vec<f64> = (0..indices.len()).filter_map(find_nearest).collect();
        let threshold = (distances.len() >= MIN_IMAGE_REFERENCES).then(|| fit_threshold(distances, 1.0));
        Ok(threshold.map(|threshold| Self { score: NoveltyScore::NearestReference, scaler, basis, threshold }))
    }

    /// Each sample's score relative to the threshold: above 1 is unusual.
    pub fn compute_novelty(&self, layout: FeatureLayout<'_>, features: &Matrix) -> Result<Vec<f32>, Error> {
        self.score_descriptors(self.score.compute_descriptors(layout, features))
    }

    /// The same from descriptors, such as image statistics.
    pub fn score_descriptors(&self, mut descriptors: Matrix) -> Result<Vec<f32>, Error> {
        self.scaler.transform(&mut descriptors)?;
        let multiply_basis = |rows: &Matrix| rows.view().multiply_matrix(self.basis.view().transpose());
        let offsets = match self.score {
            NoveltyScore::NearestReference => {
                let reference_norms = compute_squared_norms(&self.basis);
                let find_nearest = |products: &[f32]| {
                    reference_norms.iter().zip(products).map(|(n, p)| n - 2.0 * p).fold(f32::INFINITY, f32::min)
                };
                multiply_basis(&descriptors).iter_rows().map(find_nearest).collect::<Vec<_>>()
            }
            NoveltyScore::SubspaceResidual => {
                let explained = compute_squared_norms(&multiply_basis(&append_intercept(&descriptors)));
                explained.into_iter().map(|explained| INTERCEPT_VARIANCE - explained).collect()
            }
        };
        let scores = compute_squared_norms(&descriptors).into_iter().zip(offsets).map(|(norm, offset)| norm + offset);
        Ok(scores.map(|score| (score / self.threshold.max(f32::MIN_POSITIVE)).min(f32::MAX)).collect())
    }
}

/// Each sample's score with its group left out: the diagonal of `A[g][g]^-1`, for `A = gram^-1`, minus the noise.
fn compute_held_out_scores(gram: Vec<f64>, groups: &[usize]) -> Result<Vec<f64>, Error> {
    let (order, mut scores) = (groups.len(), Vec::new());
    let inverse = invert_positive_definite(gram, order)?;
    let mut members = group_indices(&encode_labels(groups));
    if members.len() == 1 {
        // Within a single group, the variation between its samples is the only estimate.
        members = (0..order).map(|index| vec![index]).collect();
    }
    for group in members {
        let block = group.iter().flat_map(|&i| group.iter().map(move |&j| (i, j))).map(|(i, j)| inverse[i * order + j]);
        let covariance = invert_positive_definite(block.collect(), group.len())?;
        scores.extend(covariance.iter().step_by(group.len() + 1).map(|variance| variance - NOISE_VARIANCE));
    }
    Ok(scores)
}

/// A quantile of few scores is an underestimate, and the scaler was fitted on those samples, so the factor is raised.
fn fit_threshold(mut held_out_scores: Vec<f64>, min_quantile: f64) -> f32 {
    let quantile = pcanet_metrics::compute_quantile(&mut held_out_scores, THRESHOLD_QUANTILE);
    ((THRESHOLD_FACTOR + 5.0 / held_out_scores.len() as f64) * quantile.max(min_quantile)) as f32
}
