use pcanet_linalg::{Matrix, MatrixRef};

use crate::{Error, MAX_BYTES};

/// A source of feature vectors, one row for each sample.
pub trait Rows: Sync {
    /// The number of samples.
    fn sample_count(&self) -> usize;
    /// The number of features.
    fn feature_count(&self) -> usize;
    /// The rows at `indices`, in that order.
    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, Error>;
}

impl Rows for MatrixRef<'_> {
    fn sample_count(&self) -> usize {
        self.row_count()
    }

    fn feature_count(&self) -> usize {
        self.column_count()
    }

    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, Error> {
        Ok(self.select_rows(indices))
    }
}

impl Rows for Matrix {
    fn sample_count(&self) -> usize {
        self.row_count()
    }

    fn feature_count(&self) -> usize {
        self.column_count()
    }

    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, Error> {
        Ok(self.select_rows(indices))
    }
}

/// The rows of a source at the given indices.
#[derive(Clone, Copy)]
pub struct Subset<'a>(pub &'a dyn Rows, pub &'a [usize]);

impl Rows for Subset<'_> {
    fn sample_count(&self) -> usize {
        self.1.len()
    }

    fn feature_count(&self) -> usize {
        self.0.feature_count()
    }

    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, Error> {
        self.0.read_rows(&indices.iter().map(|&index| self.1[index]).collect::<Vec<_>>())
    }
}

/// Every row, in batches large enough for fast products and small enough to bound memory.
pub fn iter_batches(source: &dyn Rows) -> impl Iterator<Item = Result<Matrix, Error>> {
    let batch_size = ((32 << 20) / source.feature_count().max(1)).clamp(128, 1024) / 64 * 64;
    // At most 1 GiB, for any feature count.
    let batch_size = batch_size.min((1 << 28) / source.feature_count().max(1)).max(1);
    (0..source.sample_count()).step_by(batch_size).map(move |start_index| {
        source.read_rows(&(start_index..source.sample_count().min(start_index + batch_size)).collect::<Vec<_>>())
    })
}

/// Every row as one dense matrix.
pub fn read_all_rows(source: &dyn Rows) -> Result<Matrix, Error> {
    let (rows, columns) = (source.sample_count(), source.feature_count());
    if rows.saturating_mul(columns) > MAX_BYTES / 4 {
        return Err(Error::TooLarge { rows, columns });
    }
    source.read_rows(&(0..rows).collect::<Vec<_>>())
}

/// The mean of each feature.
pub(crate) fn compute_mean(source: &dyn Rows) -> Result<Vec<f32>, Error> {
    let mut sums = vec![0.0; source.feature_count()];
    for batch in iter_batches(source) {
        add_rows(&mut sums, &batch?);
    }
    finish_mean(&sums, source.sample_count())
}

pub(crate) fn add_rows(sums: &mut [f64], rows: &Matrix) {
    for row in rows.iter_rows() {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
}

fn finish_mean(sums: &[f64], sample_count: usize) -> Result<Vec<f32>, Error> {
    let mean: Vec<f32> = sums.iter().map(|sum| (sum / sample_count as f64) as f32).collect();
    Error::check_finite(&mean)?;
    Ok(mean)
}

pub(crate) fn subtract_row(rows: &mut Matrix, centre: &[f32]) {
    use rayon::prelude::*;
    let min_rows_per_task = (1 << 16) / centre.len().max(1) + 1;
    rows.par_iter_rows_mut()
        .with_min_len(min_rows_per_task)
        .for_each(|row| row.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre));
}

/// Subtracts the mean row from every row, and returns it.
pub(crate) fn centre_columns(rows: &mut Matrix) -> Result<Vec<f32>, Error> {
    let mut sums = vec![0.0; rows.column_count()];
    add_rows(&mut sums, rows);
    let mean = finish_mean(&sums, rows.row_count())?;
    subtract_row(rows, &mean);
    Ok(mean)
}

/// The sum of `(x - mean) (x - mean)^T` over the rows. Calls `on_batch` with each centred batch.
pub(crate) fn compute_scatter(
    source: &dyn Rows,
    mean: &[f32],
    mut on_batch: impl FnMut(&Matrix) -> Result<(), Error>,
) -> Result<Vec<f64>, Error> {
    let mut scatter = Matrix::zeros(source.feature_count(), source.feature_count());
    for batch in iter_batches(source) {
        let mut batch = batch?;
        subtract_row(&mut batch, mean);
        scatter.add_upper_gram(batch.view().transpose());
        on_batch(&batch)?;
    }
    scatter.mirror_upper();
    Ok(to_f64(scatter.as_slice()))
}

pub(crate) fn to_f64(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// Subtracts the mean of `row` from each entry.
pub(crate) fn centre_row(row: &mut [f32]) {
    let mean = row.iter().map(|&value| f64::from(value)).sum::<f64>() / row.len() as f64;
    row.iter_mut().for_each(|value| *value -= mean as f32);
}
