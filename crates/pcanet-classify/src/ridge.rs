use pcanet_linalg::{Matrix, Progress, invert_positive_definite, solve_positive_definite};

use crate::rows::{centre_columns, compute_mean, compute_scatter, to_f64};
use crate::{Error, Linear, Rows, read_all_rows};

/// The largest system that ridge solves: the smaller of the sample and the feature count.
const MAX_ORDER: usize = 24_000;

/// Ridge regression: it minimises `sum(|y_i - W x_i - b|^2) + lambda |W|^2`.
///
/// `lambda` is `alpha` times the samples' mean squared distance from their mean, so `alpha` has no unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ridge {
    /// The strength of the regularisation, above 0.
    pub alpha: f64,
}

/// One-vs-rest regression targets: one column per class, 1 for the sample's class and -1 otherwise.
pub fn encode_one_vs_rest(labels: &[usize], class_count: usize) -> Matrix {
    Matrix::from_fn(labels.len(), class_count, |sample, class| if labels[sample] == class { 1.0 } else { -1.0 })
}

impl Ridge {
    /// Fits one score for each column of `targets`. With more samples than features, the rows are streamed.
    pub fn fit(self, source: &dyn Rows, targets: &Matrix, progress: Progress<'_>) -> Result<Linear, Error> {
        const TASK: &str = "solving ridge regression";
        let (sample_count, feature_count) = (source.sample_count(), source.feature_count());
        Error::check_lengths(sample_count, targets.row_count())?;
        if sample_count.min(feature_count) > MAX_ORDER {
            return Err(Error::TooLarge { rows: sample_count, columns: feature_count });
        }
        let mut targets = targets.clone();
        let intercepts = to_f64(&centre_columns(&mut targets)?);
        if sample_count <= feature_count {
            let mut rows = read_all_rows(source)?;
            let mean = centre_columns(&mut rows)?;
            progress.report(TASK, 0, 1)?;
            let dual_coefficients = self.solve_regularised(
                to_f64(rows.view().compute_gram().as_slice()),
                sample_count,
                sample_count,
                &transpose_matrix(&targets),
            )?;
            return Linear::from_centred(dual_coefficients.view().multiply_matrix(rows.view()), intercepts, &mean);
        }
        let (mean, mut right_hand_sides, mut row_offset) =
            (compute_mean(source)?, Matrix::zeros(targets.column_count(), feature_count), 0);
        let scatter = compute_scatter(source, &mean, |batch| {
            right_hand_sides.add_product(
                targets.view().slice_rows(row_offset..row_offset + batch.row_count()).transpose(),
                batch.view(),
            );
            row_offset += batch.row_count();
            Ok(progress.report(TASK, row_offset, sample_count)?)
        })?;
        Linear::from_centred(
            self.solve_regularised(scatter, feature_count, sample_count, &right_hand_sides)?,
            intercepts,
            &mean,
        )
    }

    /// The leave-one-group-out predictions of [`Ridge::fit`], in closed form.
    ///
    /// `gram` holds the inner products of the centred rows. With `A = (K + lambda I)^-1`, a group's residuals are
    /// `A[g][g]^-1 (A y)[g]`. `groups` lists sample indices; no group may contain every sample.
    pub fn predict_held_out(self, gram: &Matrix, targets: &Matrix, groups: &[Vec<usize>]) -> Result<Matrix, Error> {
        let (sample_count, output_count) = (gram.row_count(), targets.column_count());
        Error::check_lengths(sample_count, targets.row_count())?;
        let mut inverse = invert_positive_definite(
            self.add_regularisation(to_f64(gram.as_slice()), sample_count, sample_count)?,
            sample_count,
        )?;
        // An unregularised intercept projects the constant vector out of the inverse.
        let sums: Vec<f64> = inverse.chunks_exact(sample_count).map(|row| row.iter().sum()).collect();
        let total: f64 = sums.iter().sum();
        for (row, sum) in inverse.chunks_exact_mut(sample_count).zip(&sums) {
            row.iter_mut().zip(&sums).for_each(|(entry, other)| *entry -= sum / total * other);
        }
        let mut centred = targets.clone();
        centre_columns(&mut centred)?;
        let dual_coefficients =
            Matrix::new(inverse.iter().map(|&entry| entry as f32).collect(), sample_count, sample_count)?
                .view()
                .multiply_matrix(centred.view());
        let mut predictions = targets.clone();
        for group in groups.iter().filter(|group| !group.is_empty()) {
            let block = group
                .iter()
                .flat_map(|&i| group.iter().map(move |&j| (i, j)))
                .map(|(i, j)| inverse[i * sample_count + j])
                .collect();
            let mut residuals = to_f64(transpose_matrix(&dual_coefficients.select_rows(group)).as_slice());
            solve_positive_definite(block, group.len(), &mut residuals)?;
            for (output, member) in
                (0..output_count).flat_map(|output| (0..group.len()).map(move |member| (output, member)))
            {
                predictions.get_row_mut(group[member])[output] -= residuals[output * group.len() + member] as f32;
            }
        }
        Ok(predictions)
    }

    fn add_regularisation(self, mut matrix: Vec<f64>, order: usize, sample_count: usize) -> Result<Vec<f64>, Error> {
        Error::check_positive("alpha", self.alpha)?;
        let total_variance = matrix.iter().step_by(order + 1).sum::<f64>() / sample_count as f64;
        matrix
            .iter_mut()
            .step_by(order + 1)
            .for_each(|entry| *entry += self.alpha * if total_variance > 0.0 { total_variance } else { 1.0 });
        Ok(matrix)
    }

    /// Solves for each row of `right_hand_sides`.
    pub(crate) fn solve_regularised(
        self,
        matrix: Vec<f64>,
        order: usize,
        sample_count: usize,
        right_hand_sides: &Matrix,
    ) -> Result<Matrix, Error> {
        let mut solutions = to_f64(right_hand_sides.as_slice());
        solve_positive_definite(self.add_regularisation(matrix, order, sample_count)?, order, &mut solutions)?;
        Ok(Matrix::from_fn(right_hand_sides.row_count(), order, |i, j| solutions[i * order + j] as f32))
    }
}

pub(crate) fn transpose_matrix(matrix: &Matrix) -> Matrix {
    Matrix::from_fn(matrix.column_count(), matrix.row_count(), |i, j| matrix.get_row(j)[i])
}
