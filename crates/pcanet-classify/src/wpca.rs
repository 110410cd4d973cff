use pcanet_linalg::{Isa, Matrix, Progress, compute_dot, compute_symmetric_eigen};
use rayon::prelude::*;

use crate::rows::{centre_columns, centre_row, compute_mean, compute_scatter, subtract_row, to_f64};
use crate::{Error, Rows, Subset, Table, iter_batches};

const TASK: &str = "learning WPCA";

/// The memory limit for the rows from which the Gram matrix is computed.
const MAX_SAMPLE_BYTES: usize = 3 << 30;

/// Settings of whitened principal component analysis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WpcaParams {
    /// The requested component count, capped at the rank of the centred data.
    pub component_count: usize,
    /// The maximum order of the eigenproblem. If the sample count *and* the feature count exceed it, or the rows exceed
    /// 3 GiB, the components are fitted on evenly spaced samples.
    pub max_samples: usize,
}

/// Whitened PCA: `y = diag(variances)^(-1/2) U^T (x - mean)`, with variances divided by `n - 1`, as scikit-learn's.
#[derive(Debug, Clone, PartialEq)]
pub struct Wpca {
    mean: Vec<f32>,
    basis: Basis,
    sample_count: usize,
}

/// The whitened components.
#[derive(Debug, Clone, PartialEq)]
pub enum Basis {
    /// One component per row.
    Primal(Matrix),
    /// Components as linear combinations of sparse training rows, which need less memory than dense components.
    Dual {
        /// The training rows.
        rows: Table,
        /// One component per row, one training sample per column. Each row sums to zero.
        mixtures: Matrix,
    },
}

impl WpcaParams {
    /// Parameters for up to `max_components` components, exact up to 8192 samples or features.
    pub fn new(max_components: usize) -> Self {
        Self { component_count: max_components, max_samples: 8192 }
    }

    /// Fits the components through the smaller of the covariance and the Gram matrix.
    pub fn fit(self, source: &dyn Rows, progress: Progress<'_>) -> Result<Wpca, Error> {
        let (sample_count, feature_count) = (source.sample_count(), source.feature_count());
        Error::check_positive("wpca", self.component_count as f64)?;
        if sample_count.min(self.max_samples) < 2 {
            return Err(Error::InsufficientData {
                estimator: "WPCA",
                required: "2 samples",
                found: sample_count.min(self.max_samples),
            });
        }
        progress.report(TASK, 0, 3)?;
        if feature_count <= sample_count.min(self.max_samples) {
            let mean = compute_mean(source)?;
            let scatter = compute_scatter(source, &mean, |_| Ok(progress.report(TASK, 1, 3)?))?;
            let components = self.compute_leading_eigenvectors(&scatter, feature_count, sample_count, |value| {
                ((sample_count - 1) as f64 / value).sqrt()
            })?;
            return Wpca::new(mean, Basis::Primal(normalise_signs(components)), sample_count);
        }
        let row_bytes = Table::estimate_row_bytes(source)?;
        let subsample_count = sample_count.min(self.max_samples).min(MAX_SAMPLE_BYTES / row_bytes.max(1)).max(2);
        let sample_indices: Vec<usize> = (0..subsample_count).map(|i| i * sample_count / subsample_count).collect();
        let mut rows = Table::from_rows(&Subset(source, &sample_indices))?;
        progress.report(TASK, 1, 3)?;
        let (mean, gram) = match &mut rows {
            Table::Dense(matrix) => (centre_columns(matrix)?, to_f64(matrix.view().compute_gram().as_slice())),
            sparse => {
                let mean = compute_mean(sparse)?;
                let gram = compute_sparse_gram(sparse, &mean, progress)?;
                (mean, gram)
            }
        };
        progress.report(TASK, 2, 3)?;
        let mut mixtures = self.compute_leading_eigenvectors(&gram, subsample_count, subsample_count, |value| {
            ((subsample_count - 1) as f64).sqrt() / value
        })?;
        let basis = match rows {
            Table::Dense(centred) => Basis::Primal(normalise_signs(mixtures.view().multiply_matrix(centred.view()))),
            rows => {
                mixtures.par_iter_rows_mut().for_each(centre_row);
                Basis::Dual { rows, mixtures }
            }
        };
        Wpca::new(mean, basis, subsample_count)
    }

    /// The leading eigenvectors, each times `compute_scale` of its eigenvalue.
    fn compute_leading_eigenvectors(
        self,
        matrix: &[f64],
        order: usize,
        sample_count: usize,
        compute_scale: impl Fn(f64) -> f64,
    ) -> Result<Matrix, Error> {
        let eigen = compute_symmetric_eigen(matrix, order)?;
        // Smaller eigenvalues are f32 rounding error, which whitening would amplify.
        let rank = eigen.values.iter().take_while(|&&value| value > 5e-7 * eigen.values[0].max(0.0)).count();
        let scales: Vec<f64> = eigen.values[..self.component_count.min(rank).min(sample_count - 1)]
            .iter()
            .map(|&value| compute_scale(value))
            .collect();
        if scales.is_empty() {
            return Err(Error::NoVariance);
        }
        Ok(Matrix::from_fn(scales.len(), order, |i, j| (eigen.vectors[i * order + j] * scales[i]) as f32))
    }
}

/// `(x - mean) . (r - mean)` for each query `x` and stored row `r`. Only queries are centred, to preserve sparsity.
fn compute_centred_products(rows: &Table, mean: &[f32], mut queries: Matrix) -> Result<Matrix, Error> {
    subtract_row(&mut queries, mean);
    let mut products = rows.compute_products(queries.view())?;
    products.par_iter_rows_mut().enumerate().for_each(|(query, products)| {
        let offset = compute_dot(Isa::default(), queries.get_row(query), mean);
        products.iter_mut().for_each(|product| *product -= offset);
    });
    Ok(products)
}

fn compute_sparse_gram(rows: &Table, mean: &[f32], progress: Progress<'_>) -> Result<Vec<f64>, Error> {
    let mut gram = Matrix::zeros(0, rows.sample_count());
    for batch in iter_batches(rows) {
        gram.append_rows(&compute_centred_products(rows, mean, batch?)?);
        progress.report(TASK, 1, 3)?;
    }
    gram.par_iter_rows_mut().for_each(centre_row);
    gram.mirror_upper();
    Ok(to_f64(gram.as_slice()))
}

/// Makes each component's largest entry positive, as scikit-learn does.
fn normalise_signs(mut components: Matrix) -> Matrix {
    components.par_iter_rows_mut().for_each(|row| {
        let max_abs = pcanet_linalg::compute_max_abs(row);
        if !row.contains(&max_abs) {
            row.iter_mut().for_each(|value| *value = -*value);
        }
    });
    components
}

impl Wpca {
    /// Builds a transform that was fitted on `samples` samples.
    pub fn new(mean: Vec<f32>, basis: Basis, samples: usize) -> Result<Self, Error> {
        let (width, matrix) = match &basis {
            Basis::Primal(components) => (components.column_count(), components),
            Basis::Dual { rows, mixtures } if rows.sample_count() == mixtures.column_count() => {
                (rows.feature_count(), mixtures)
            }
            Basis::Dual { .. } => return Err(Error::Inconsistent("WPCA")),
        };
        Error::check_feature_count(mean.len(), width)?;
        Error::check_finite(matrix.as_slice())?;
        Ok(Self { mean, basis, sample_count: samples })
    }

    /// The mean row.
    pub fn get_mean(&self) -> &[f32] {
        &self.mean
    }

    /// The whitened components.
    pub fn get_basis(&self) -> &Basis {
        &self.basis
    }

    /// The same transform with explicit components, one per row.
    pub fn into_primal(self) -> Result<Self, Error> {
        let Basis::Dual { rows, mixtures } = &self.basis else { return Ok(self) };
        let components = normalise_signs(mixtures.view().multiply_matrix(crate::read_all_rows(rows)?.view()));
        Ok(Self { basis: Basis::Primal(components), ..self })
    }

    /// The number of components.
    pub fn component_count(&self) -> usize {
        let (Basis::Primal(matrix) | Basis::Dual { mixtures: matrix, .. }) = &self.basis;
        matrix.row_count()
    }

    /// The number of samples that the components were fitted on.
    pub fn sample_count(&self) -> usize {
        self.sample_count
    }

    /// Projects and whitens rows.
    pub fn transform(&self, mut queries: Matrix) -> Result<Matrix, Error> {
        Error::check_feature_count(self.mean.len(), queries.column_count())?;
        Ok(match &self.basis {
            Basis::Primal(components) => {
                subtract_row(&mut queries, &self.mean);
                queries.view().multiply_matrix(components.view().transpose())
            }
            Basis::Dual { rows, mixtures } => {
                compute_centred_products(rows, &self.mean, queries)?.view().multiply_matrix(mixtures.view().transpose())
            }
        })
    }
}
