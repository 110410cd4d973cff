//! PCA over the channels of a group, which keeps second-order pooling of wide maps small.

use pcanet_linalg::{Maps, MapsRef, Matrix, MatrixRef, compute_symmetric_eigen};

use crate::error::{Error, TrainingError};

/// Component `i` is divided by `(lambda_i + FLOOR * mean(lambda)) ^ WHITENING_POWER`, where 0.5 would whiten fully.
const WHITENING_POWER: f64 = 0.25;
const FLOOR: f64 = 1e-3;

/// An affine map from a group's channels to their leading, partially whitened principal components.
#[derive(Debug, Clone, PartialEq)]
pub struct ChannelProjection {
    pub group_index: usize,
    pub input_count: usize,
    pub output_count: usize,
}

impl ChannelProjection {
    /// The statistics are the position count, each channel's sum, and the matrix of sums of products.
    pub fn get_statistics_len(&self) -> usize {
        1 + self.input_count + self.input_count.pow(2)
    }

    /// The weights are the `output_count x input_count` matrix, then the biases.
    pub fn weight_count(&self) -> usize {
        self.output_count * (self.input_count + 1)
    }

    pub fn accumulate_statistics(&self, maps: MapsRef<'_>, sums: &mut [f64]) -> Result<(), Error> {
        let products = MatrixRef::new(maps.data(), self.input_count, maps.pixel_count())?.compute_gram();
        let channel_sums = maps.planes().map(|plane| plane.iter().map(|&value| f64::from(value)).sum());
        let terms = [maps.pixel_count() as f64].into_iter().chain(channel_sums);
        sums.iter_mut()
            .zip(terms.chain(products.as_slice().iter().map(|&value| value.into())))
            .for_each(|(s, t)| *s += t);
        Ok(())
    }

    pub fn solve_weights(&self, sums: &[f64]) -> Result<Vec<f32>, Error> {
        let (order, count) = (self.input_count, sums[0]);
        if count == 0.0 {
            return Err(TrainingError::NoSamples.into());
        }
        let mean: Vec<f64> = sums[1..=order].iter().map(|sum| sum / count).collect();
        let products = sums[1 + order..].iter().enumerate();
        let covariance: Vec<f64> = products.map(|(i, sum)| sum / count - mean[i / order] * mean[i % order]).collect();
        let eigen = compute_symmetric_eigen(&covariance, order)?;
        let floor = FLOOR * pcanet_metrics::compute_mean(eigen.values.iter().map(|value| value.abs())) + 1e-12;
        let (mut weights, mut biases) = (Vec::new(), Vec::new());
        for (vector, value) in eigen.vectors.chunks_exact(order).zip(&eigen.values).take(self.output_count) {
            // An eigenvector's sign is arbitrary; the largest entry is made positive.
            let max_abs_entry = vector.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(1.0);
            let scale = max_abs_entry.signum() * (value.max(0.0) + floor).powf(-WHITENING_POWER);
            weights.extend(vector.iter().map(|entry| (scale * entry) as f32));
            biases.push((-scale * vector.iter().zip(&mean).map(|(entry, mean)| entry * mean).sum::<f64>()) as f32);
        }
        Ok([weights, biases].concat())
    }

    pub fn project_maps(&self, weights: &[f32], maps: MapsRef<'_>) -> Result<Maps, Error> {
        let (matrix, biases) = weights.split_at(self.output_count * self.input_count);
        let mut projected = Matrix::from_fn(self.output_count, maps.pixel_count(), |channel, _| biases[channel]);
        projected.add_product(
            MatrixRef::new(matrix, self.output_count, self.input_count)?,
            MatrixRef::new(maps.data(), self.input_count, maps.pixel_count())?,
        );
        Ok(Maps::new(projected.into_data(), self.output_count, maps.size()[0], maps.size()[1])?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projection_centres_and_scales_the_principal_component() {
        // Two channels on the line (3, 4) t + (1, 2), with var(t) = 1: the only eigenvalue is 25.
        let maps = MapsRef::new(&[-2.0, 4.0, -2.0, 6.0], 2, 1, 2).unwrap();
        let projection = ChannelProjection { group_index: 0, input_count: 2, output_count: 1 };
        let mut sums = vec![0.0; projection.get_statistics_len()];
        projection.accumulate_statistics(maps, &mut sums).unwrap();
        let projected = projection.project_maps(&projection.solve_weights(&sums).unwrap(), maps).unwrap();
        let expected = 5.0 / 25.0125f32.powf(0.25);
        assert!((projected.data()[0] + expected).abs() < 1e-5 && (projected.data()[1] - expected).abs() < 1e-5);
    }
}
