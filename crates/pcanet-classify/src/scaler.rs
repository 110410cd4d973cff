use pcanet_linalg::Matrix;
use rayon::prelude::*;

use crate::{Error, Rows, iter_batches};

/// Subtracts a mean from each feature and multiplies it by a factor.
#[derive(Debug, Clone, PartialEq)]
pub struct Scaler {
    mean: Vec<f32>,
    factors: Vec<f32>,
}

impl Scaler {
    /// Fits z-score standardisation: mean 0 and standard deviation 1 per feature. A constant feature becomes 0.
    pub fn fit_standard(source: &dyn Rows) -> Result<Self, Error> {
        Self::fit(source, |variances| {
            variances.iter_mut().for_each(|variance| *variance = compute_inverse_sqrt(*variance))
        })
    }

    /// Fits the means. `to_factors` converts the variances to factors in place.
    pub fn fit(source: &dyn Rows, to_factors: impl FnOnce(&mut [f64])) -> Result<Self, Error> {
        const COLUMN_CHUNK_SIZE: usize = 2048;
        Error::check_lengths(source.sample_count(), source.sample_count())?;
        // Shifting by the first row avoids cancellation when the mean is large.
        let (shift, sample_count) = (source.read_rows(&[0])?.into_data(), source.sample_count() as f64);
        let (mut sums, mut squares) = (vec![0.0; source.feature_count()], vec![0.0; source.feature_count()]);
        for batch in iter_batches(source) {
            let batch = batch?;
            sums.par_chunks_mut(COLUMN_CHUNK_SIZE).zip(squares.par_chunks_mut(COLUMN_CHUNK_SIZE)).enumerate().for_each(
                |(chunk_index, (sums, squares))| {
                    for row in batch.iter_rows() {
                        let values = row[chunk_index * COLUMN_CHUNK_SIZE..]
                            .iter()
                            .zip(&shift[chunk_index * COLUMN_CHUNK_SIZE..]);
                        for ((sum, square), (value, shift)) in sums.iter_mut().zip(squares.iter_mut()).zip(values) {
                            let shifted = f64::from(value - shift);
                            (*sum, *square) = (*sum + shifted, *square + shifted * shifted);
                        }
                    }
                },
            );
        }
        let mean: Vec<f32> =
            sums.iter().zip(&shift).map(|(sum, &shift)| (sum / sample_count + f64::from(shift)) as f32).collect();
        for ((square, sum), &mean) in squares.iter_mut().zip(&sums).zip(&mean) {
            let variance = *square / sample_count - (sum / sample_count).powi(2);
            // Variance at the level of f32 rounding error is treated as zero.
            *square = if variance > (4e-7 * f64::from(mean)).powi(2) + 1e-60 { variance } else { 0.0 };
        }
        to_factors(&mut squares);
        Self::new(mean, squares.iter().map(|&factor| factor as f32).collect())
    }

    /// Builds a scaler from each feature's mean and factor.
    pub fn new(mean: Vec<f32>, factor: Vec<f32>) -> Result<Self, Error> {
        Error::check_feature_count(mean.len(), factor.len())?;
        Error::check_finite(&mean)?;
        Error::check_finite(&factor)?;
        Ok(Self { mean, factors: factor })
    }

    /// Each feature's mean.
    pub fn get_mean(&self) -> &[f32] {
        &self.mean
    }

    /// Each feature's factor.
    pub fn get_factors(&self) -> &[f32] {
        &self.factors
    }

    /// Scales rows in place.
    pub fn transform(&self, rows: &mut Matrix) -> Result<(), Error> {
        Error::check_feature_count(self.mean.len(), rows.column_count())?;
        rows.par_iter_rows_mut().with_min_len(16).for_each(|row| {
            row.iter_mut()
                .zip(&self.mean)
                .zip(&self.factors)
                .for_each(|((value, mean), factor)| *value = (*value - mean) * factor);
        });
        Ok(())
    }
}

fn compute_inverse_sqrt(variance: f64) -> f64 {
    if variance > 0.0 { variance.sqrt().recip() } else { 0.0 }
}
