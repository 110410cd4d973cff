use pcanet_linalg::{Isa, Matrix, Progress, compute_dot, compute_symmetric_eigen};

use crate::rows::{centre_columns, to_f64};
use crate::{Error, Rows};

/// The row limit for estimating the leading within-class directions.
const MAX_ROWS: usize = 2000;

/// Low-rank within-class whitening (Hatch et al. 2006): it shrinks the leading directions of within-class variation,
/// such as pose or position, and is the identity on their complement. It therefore also applies to unseen classes.
///
/// An eigenvector `u` of the within-class scatter, with eigenvalue `l`, is scaled by `sqrt(lambda / (l + lambda))`.
#[derive(Debug, Clone, PartialEq)]
pub struct WithinClassWhitening {
    /// One row `v` for each direction; the transform is `x - sum((x . v) v)`.
    directions: Matrix,
}

impl WithinClassWhitening {
    /// Fits at most `rank` directions, from the smallest classes with two or more rows, up to 2000 rows in all.
    ///
    /// `lambda` is `alpha` times those rows' mean squared norm.
    pub fn fit(
        source: &dyn Rows,
        labels: &[usize],
        rank: usize,
        alpha: f64,
        progress: Progress<'_>,
    ) -> Result<Self, Error> {
        Error::check_lengths(source.sample_count(), labels.len())?;
        Error::check_positive("alpha", alpha)?;
        let mut sorted_indices: Vec<usize> = (0..labels.len()).collect();
        sorted_indices.sort_by_key(|&index| labels[index]);
        let mut classes: Vec<&[usize]> =
            sorted_indices.chunk_by(|&a, &b| labels[a] == labels[b]).filter(|class| class.len() > 1).collect();
        classes.sort_by_key(|class| class.len());
        let (mut deviations, mut squared_norm_sum, max_rows_per_class) =
            (Matrix::zeros(0, source.feature_count()), 0.0, (MAX_ROWS / classes.len().max(1)).max(8));
        deviations.reserve_rows(labels.len().min(MAX_ROWS + max_rows_per_class));
        for class in classes {
            if deviations.row_count() < MAX_ROWS {
                progress.report("learning within-class whitening", 0, 1)?;
                let mut rows = source.read_rows(&class[..class.len().min(max_rows_per_class)])?;
                squared_norm_sum += f64::from(compute_dot(Isa::default(), rows.as_slice(), rows.as_slice()));
                centre_columns(&mut rows)?;
                deviations.append_rows(&rows);
            }
        }
        let row_count = deviations.row_count();
        if row_count == 0 {
            return Ok(Self { directions: deviations });
        }
        let (eigen, lambda) = (
            compute_symmetric_eigen(&to_f64(deviations.view().compute_gram().as_slice()), row_count)?,
            alpha * squared_norm_sum / row_count as f64,
        );
        let retained_eigenvalues = eigen.values.iter().take(rank).take_while(|&&value| value > 1e-3 * lambda);
        let scales: Vec<f64> =
            retained_eigenvalues.map(|value| ((1.0 - (lambda / (value + lambda)).sqrt()) / value).sqrt()).collect();
        let dual_coefficients =
            Matrix::from_fn(scales.len(), row_count, |i, j| (eigen.vectors[i * row_count + j] * scales[i]) as f32);
        Self::new(dual_coefficients.view().multiply_matrix(deviations.view()))
    }

    /// Builds the transform from `directions`.
    pub fn new(directions: Matrix) -> Result<Self, Error> {
        Error::check_finite(directions.as_slice())?;
        Ok(Self { directions })
    }

    /// One row `v` for each direction; the transform is `x - sum((x . v) v)`.
    pub fn get_directions(&self) -> &Matrix {
        &self.directions
    }

    /// Applies the whitening to `rows` in place.
    pub fn transform(&self, rows: &mut Matrix) -> Result<(), Error> {
        Error::check_feature_count(self.directions.column_count(), rows.column_count())?;
        let mut projections = rows.view().multiply_matrix(self.directions.view().transpose());
        projections.as_mut_slice().iter_mut().for_each(|value| *value = -*value);
        rows.add_product(projections.view(), self.directions.view());
        Ok(())
    }
}
