use pcanet_linalg::{Isa, Matrix, MatrixRef, Progress, compute_dot};
use rayon::prelude::*;

use crate::ridge::transpose_matrix;
use crate::rows::{centre_columns, subtract_row, to_f64};
use crate::{Error, Linear, Ridge, Rows, read_all_rows};

/// At this sample count, the f64 kernel matrix occupies 1.2 GB.
const MAX_SAMPLES: usize = 12_000;

/// Ridge regression under the Gaussian kernel `exp(-gamma |x - y|^2 / (2 s))`.
///
/// `s` is the samples' mean squared distance from their mean, so `gamma` has no unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct KernelRidge {
    /// The regularisation, in the kernel's feature space.
    pub ridge: Ridge,
    /// The RBF kernel coefficient, above 0.
    pub gamma: f64,
}

/// A kernel model: scores are linear in the kernel values between a query and the training samples.
#[derive(Debug, Clone, PartialEq)]
pub struct Kernel {
    mean: Vec<f32>,
    /// The centred training rows, scaled so that the kernel is `exp(-|x - y|^2)`.
    centres: Matrix,
    squared_norms: Vec<f32>,
    scale: f32,
    linear: Linear,
}

fn compute_squared_norms(rows: &Matrix) -> Vec<f32> {
    rows.iter_rows().map(|row| compute_dot(Isa::default(), row, row)).collect()
}

/// Converts inner products into `exp(-factor |x - y|^2)`.
fn apply_gaussian_kernel(products: &mut Matrix, row_squared_norms: &[f32], column_squared_norms: &[f32], factor: f32) {
    products.par_iter_rows_mut().zip(row_squared_norms).with_min_len(32).for_each(|(row, row_term)| {
        row.iter_mut().zip(column_squared_norms).for_each(|(entry, column_term)| {
            *entry = (-factor * (row_term + column_term - 2.0 * *entry).max(0.0)).exp()
        });
    });
}

impl KernelRidge {
    /// Converts the Gram matrix of centred rows in place to the centred kernel matrix, for `Ridge::predict_held_out`.
    ///
    /// Returns the kernel's row means before centring, and the factor on squared distances.
    pub fn convert_gram_to_kernel(self, gram: &mut Matrix) -> (Vec<f32>, f32) {
        let (sample_count, diagonal) =
            (gram.row_count() as f64, (0..gram.row_count()).map(|i| gram.get_row(i)[i]).collect::<Vec<_>>());
        let compute_mean =
            |values: &[f32]| (values.iter().map(|&value| f64::from(value)).sum::<f64>() / sample_count) as f32;
        let factor =
            if compute_mean(&diagonal) > 1e-30 { self.gamma as f32 / (2.0 * compute_mean(&diagonal)) } else { 1.0 };
        apply_gaussian_kernel(gram, &diagonal, &diagonal, factor);
        let means: Vec<f32> = gram.iter_rows().map(compute_mean).collect();
        let grand_mean = compute_mean(&means);
        for (i, row_term) in means.iter().enumerate() {
            gram.get_row_mut(i)
                .iter_mut()
                .zip(&means)
                .for_each(|(entry, column_term)| *entry -= row_term + column_term - grand_mean);
        }
        (means, factor)
    }

    /// Fits one score for each column of `targets`. The model stores every training row.
    pub fn fit(self, source: &dyn Rows, targets: &Matrix, progress: Progress<'_>) -> Result<Kernel, Error> {
        let sample_count = source.sample_count();
        Error::check_lengths(sample_count, targets.row_count())?;
        Error::check_positive("gamma", self.gamma)?;
        if sample_count > MAX_SAMPLES {
            let limit =
                format!("it supports at most {MAX_SAMPLES} samples, not {sample_count}; use \"svm\" or \"ridge\"");
            return Err(pcanet_linalg::Error::from_setting("head", "kernel", limit).into());
        }
        let (mut centres, mut targets) = (read_all_rows(source)?, targets.clone());
        let (mean, intercepts) = (centre_columns(&mut centres)?, centre_columns(&mut targets)?);
        progress.report("solving kernel ridge regression", 0, 1)?;
        let mut kernel = centres.view().compute_gram();
        let (kernel_means, factor) = self.convert_gram_to_kernel(&mut kernel);
        let mut dual_coefficients = self.ridge.solve_regularised(
            to_f64(kernel.as_slice()),
            sample_count,
            sample_count,
            &transpose_matrix(&targets),
        )?;
        dual_coefficients.par_iter_rows_mut().for_each(crate::rows::centre_row);
        centres.as_mut_slice().iter_mut().for_each(|value| *value *= factor.sqrt());
        Kernel::new(
            mean,
            factor.sqrt(),
            centres,
            Linear::from_centred(dual_coefficients, to_f64(&intercepts), &kernel_means)?,
        )
    }
}

impl Kernel {
    /// Builds a model whose kernel for a query `x` is `exp(-|scale (x - mean) - centre|^2)` for each centre.
    pub fn new(mean: Vec<f32>, scale: f32, centres: Matrix, linear: Linear) -> Result<Self, Error> {
        Error::check_feature_count(mean.len(), centres.column_count())?;
        Error::check_lengths(centres.row_count(), linear.get_weights().column_count())?;
        Ok(Self { mean, squared_norms: compute_squared_norms(&centres), centres, scale, linear })
    }

    /// The arguments of [`Kernel::new`].
    pub fn get_parts(&self) -> (&[f32], f32, &Matrix, &Linear) {
        (&self.mean, self.scale, &self.centres, &self.linear)
    }

    /// One row of scores for each query.
    pub fn compute_scores(&self, queries: MatrixRef<'_>) -> Result<Matrix, Error> {
        Error::check_feature_count(self.mean.len(), queries.column_count())?;
        let mut queries = read_all_rows(&queries)?;
        subtract_row(&mut queries, &self.mean);
        queries.as_mut_slice().iter_mut().for_each(|value| *value *= self.scale);
        let mut kernel_values = queries.view().multiply_matrix(self.centres.view().transpose());
        apply_gaussian_kernel(&mut kernel_values, &compute_squared_norms(&queries), &self.squared_norms, 1.0);
        self.linear.scores(kernel_values.view())
    }
}
