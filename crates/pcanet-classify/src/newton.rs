//! A second solver stage for the SVM dual, for many more samples than features.
//!
//! Coordinate descent then needs thousands of passes to identify the support vectors on the margin. Proximal steps on
//! the dual, each solved by Newton's method on the weights, need a few dozen.

use pcanet_linalg::{Cancelled, Isa, Matrix, add_scaled, compute_dot, solve_positive_definite};

use crate::problem::{Convergence, Problem, Solution};

/// Each step solves a linear system of order `feature count + 1`.
pub const MAX_FEATURES: usize = 2048;

impl Problem<'_> {
    /// Refines the coordinate descent solution `best_solution`. `proximal_weight` is the residual change per unit
    /// change of a dual.
    pub fn refine_with_newton(
        &self,
        mut best_solution: Solution,
        mut proximal_centres: Vec<f64>,
        (mut proximal_weight, target_deviation): (f64, f64),
        check_cancelled: &dyn Fn() -> Result<(), Cancelled>,
    ) -> Result<Solution, Cancelled> {
        let (rows, epsilon, isa) = (self.samples.matrix, self.epsilon, Isa::default());
        let (mut weights, mut intercept, mut pass_count) =
            (best_solution.coefficients.clone(), best_solution.intercept, best_solution.convergence.pass_count);
        let compute_scores = |weights: &[f32], intercept: f64| {
            rows.iter_rows().map(|row| f64::from(compute_dot(isa, row, weights)) + intercept).collect::<Vec<_>>()
        };
        let mut residuals: Vec<f64> = self
            .terms
            .iter()
            .zip(compute_scores(&weights, intercept))
            .map(|(term, score)| term.target - score)
            .collect();
        for step in 1..=500 {
            check_cancelled()?;
            let compute_dual = |i: usize, residual: f64| {
                self.terms[i].maximise_dual(
                    residual + proximal_weight * proximal_centres[i],
                    proximal_weight + self.terms[i].curvature,
                    epsilon,
                )
            };
            let duals: Vec<f64> =
                residuals.iter().enumerate().map(|(i, &residual)| compute_dual(i, residual)).collect();
            let mut negative_gradient: Vec<f32> = weights.iter().map(|weight| -weight).collect();
            rows.iter_rows()
                .zip(&duals)
                .filter(|(_, dual)| **dual != 0.0)
                .for_each(|(row, &dual)| add_scaled(isa, &mut negative_gradient, dual as f32, row));
            let dual_sum: f64 = duals.iter().sum();
            let subproblem_gap = 0.5 * f64::from(compute_dot(isa, &negative_gradient, &negative_gradient))
                + dual_sum.abs() * target_deviation;
            let (mut complementarity_gap, mut objective) = (0.0, 0.5 * f64::from(compute_dot(isa, &weights, &weights)));
            for ((term, &dual), &residual) in self.terms.iter().zip(&duals).zip(&residuals) {
                complementarity_gap +=
                    term.compute_primal_loss(residual, epsilon) - term.compute_dual_objective(dual, residual, epsilon);
                objective += term.compute_primal_loss(residual, epsilon);
            }
            pass_count += 2;
            let convergence =
                Convergence::new(complementarity_gap + subproblem_gap, objective, self.tolerance, pass_count);
            if convergence.duality_gap < best_solution.convergence.duality_gap {
                best_solution = Solution { coefficients: weights.clone(), intercept, convergence };
            }
            if best_solution.convergence.converged || pass_count >= self.max_passes {
                break;
            }
            if subproblem_gap < complementarity_gap && step > 1 {
                (proximal_centres, proximal_weight) = (duals, proximal_weight / 3.0);
                continue;
            }

            // Only duals that are non-zero and strictly inside their bounds contribute to the Hessian.
            let is_free = |&i: &usize| duals[i] != 0.0 && !self.terms[i].bounds.contains(&duals[i]);
            let (free_indices, order) = (Vec::from_iter((0..duals.len()).filter(is_free)), rows.column_count() + 1);
            let mut hessian = Matrix::zeros(order, order);
            for free_indices in free_indices.chunks(1024) {
                let mut scaled_rows = Matrix::zeros(free_indices.len(), order);
                for (row_index, &i) in free_indices.iter().enumerate() {
                    let scale = (proximal_weight + self.terms[i].curvature).sqrt().recip() as f32;
                    add_scaled(isa, scaled_rows.get_row_mut(row_index), scale, rows.get_row(i));
                    scaled_rows.get_row_mut(row_index)[order - 1] = scale;
                }
                hessian.add_upper_gram(scaled_rows.view().transpose());
            }
            hessian.mirror_upper();
            let mut hessian = crate::rows::to_f64(hessian.as_slice());
            // The relative jitter dominates f32 rounding error. The intercept's entry also gets 1, in case no dual is
            // free.
            hessian.iter_mut().step_by(order + 1).for_each(|entry| *entry = *entry * (1.0 + 1e-5) + 1.0);
            let mut direction: Vec<f64> =
                negative_gradient.iter().map(|&value| value.into()).chain([dual_sum]).collect();
            if solve_positive_definite(hessian, order, &mut direction).is_err() {
                break;
            }
            let (intercept_step, weight_step) =
                (direction[order - 1], Vec::from_iter(direction[..order - 1].iter().map(|&value| value as f32)));
            let (score_steps, weights_dot_step, step_squared_norm) = (
                compute_scores(&weight_step, intercept_step),
                f64::from(compute_dot(isa, &weights, &weight_step)),
                f64::from(compute_dot(isa, &weight_step, &weight_step)),
            );
            let compute_slope = |step_size: f64| {
                weights_dot_step + step_size * step_squared_norm
                    - (0..score_steps.len())
                        .map(|i| compute_dual(i, residuals[i] - step_size * score_steps[i]) * score_steps[i])
                        .sum::<f64>()
            };
            let (mut low, mut high) = (-24f64, 4f64);
            for _ in 0..12 {
                let middle = (low + high) / 2.0;
                *if compute_slope(middle.exp2()) < 0.0 { &mut low } else { &mut high } = middle;
            }
            let step_size = ((low + high) / 2.0).exp2();
            add_scaled(isa, &mut weights, step_size as f32, &weight_step);
            intercept += step_size * intercept_step;
            residuals
                .iter_mut()
                .zip(&score_steps)
                .for_each(|(residual, score_step)| *residual -= step_size * score_step);
        }
        best_solution.convergence.pass_count = pass_count;
        Ok(best_solution)
    }
}
