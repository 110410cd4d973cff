//! Dual coordinate descent (Hsieh et al. 2008; Ho and Lin 2012), with an intercept that is not regularised.
//!
//! The method of multipliers enforces the dual constraint `sum(b) = 0`. Its multiplier is the intercept.

use pcanet_linalg::{Cancelled, Isa, add_scaled, compute_dot};

use crate::problem::{Convergence, DualTerm, Problem, Samples, Solution};

impl Problem<'_> {
    pub fn solve_dual(&self, check_cancelled: &dyn Fn() -> Result<(), Cancelled>) -> Result<Solution, Cancelled> {
        let (Samples { matrix, is_gram, squared_norms }, sample_count, isa, epsilon) =
            (self.samples, self.terms.len(), Isa::default(), self.epsilon);
        // The weights; for a Gram matrix, every sample's margin.
        let mut state = vec![0.0f32; matrix.column_count()];
        let compute_margin = |state: &[f32], i: usize| {
            f64::from(if is_gram { state[i] } else { compute_dot(isa, state, matrix.get_row(i)) })
        };

        let mut targets: Vec<f64> = self.terms.iter().map(|term| term.target).collect();
        let mut multiplier = *targets.select_nth_unstable_by(sample_count / 2, f64::total_cmp).1;
        let target_deviation =
            targets.iter().map(|target| (target - multiplier).abs()).sum::<f64>() / sample_count as f64;
        let compute_dual_range = |term: &DualTerm| {
            (term.bounds[1] - term.bounds[0]).min(target_deviation / term.curvature.max(f64::MIN_POSITIVE))
        };
        let mean_dual_range = self.terms.iter().map(compute_dual_range).sum::<f64>() / sample_count as f64;
        let mean_squared_norm = squared_norms.iter().map(|&norm| f64::from(norm)).sum::<f64>() / sample_count as f64;
        // The augmented Lagrangian penalty: large enough to update the intercept when the features are uninformative,
        // small enough not to shorten the coordinate steps.
        let penalty =
            0.05 * mean_squared_norm + (target_deviation / (mean_dual_range * sample_count as f64)).max(1e-30);

        let (mut duals, mut dual_sum) = (vec![0.0; sample_count], 0.0);
        let (mut active_indices, mut rng): (Vec<usize>, _) = ((0..sample_count).collect(), fastrand::Rng::with_seed(0));
        // Switch to Newton's method once the work exceeds its estimated cost.
        let can_use_newton = !is_gram && state.len() <= crate::newton::MAX_FEATURES;
        let max_updates = self
            .max_passes
            .min(if can_use_newton { 30 + state.len() / 10 } else { usize::MAX })
            .saturating_mul(sample_count);
        let (mut update_count, mut target_gap) = (0, f64::INFINITY);
        loop {
            let mut shrinking_threshold = f64::INFINITY;
            for _ in 0..if target_gap.is_finite() { 1000 } else { 1 } {
                check_cancelled()?;
                rng.shuffle(&mut active_indices);
                update_count += active_indices.len().max(1);
                let (mut gap, mut max_violation) = (0.0, 0.0f64);
                active_indices.retain(|&i| {
                    let (term, old_dual) = (&self.terms[i], duals[i]);
                    let residual = term.target - compute_margin(&state, i) - multiplier - penalty * dual_sum;
                    let diagonal = f64::from(squared_norms[i]) + penalty;
                    let new_dual =
                        term.maximise_dual(residual + diagonal * old_dual, diagonal + term.curvature, epsilon);
                    if new_dual == old_dual {
                        // Shrinking: a dual that is stable at a bound or at zero is inactive until the next full check.
                        let is_changed_by = |perturbation: f64| {
                            term.maximise_dual(
                                residual + diagonal * old_dual + perturbation,
                                diagonal + term.curvature,
                                epsilon,
                            ) != old_dual
                        };
                        return is_changed_by(shrinking_threshold) || is_changed_by(-shrinking_threshold);
                    }
                    gap += term.compute_primal_loss(residual, epsilon)
                        - term.compute_dual_objective(old_dual, residual, epsilon);
                    max_violation = max_violation.max((new_dual - old_dual).abs() * (diagonal + term.curvature));
                    add_scaled(isa, &mut state, (new_dual - old_dual) as f32, matrix.get_row(i));
                    (duals[i], dual_sum) = (new_dual, dual_sum + new_dual - old_dual);
                    true
                });
                multiplier += penalty * dual_sum;
                shrinking_threshold = max_violation.max((penalty * dual_sum).abs());
                if gap + dual_sum.abs() * target_deviation <= target_gap || update_count >= max_updates {
                    break;
                }
            }

            let (mut gap, mut objective) = (dual_sum.abs() * target_deviation, 0.0);
            for (i, (term, &dual)) in self.terms.iter().zip(&duals).enumerate() {
                let margin = compute_margin(&state, i);
                let residual = term.target - margin - multiplier;
                gap +=
                    term.compute_primal_loss(residual, epsilon) - term.compute_dual_objective(dual, residual, epsilon);
                objective += term.compute_primal_loss(residual, epsilon) + 0.5 * dual * margin;
            }
            let convergence = Convergence::new(gap, objective, self.tolerance, update_count / sample_count);
            if convergence.converged || update_count >= max_updates {
                let coefficients = if is_gram { duals.iter().map(|&dual| dual as f32).collect() } else { state };
                let solution = Solution { coefficients, intercept: multiplier, convergence };
                if convergence.converged || convergence.pass_count >= self.max_passes {
                    return Ok(solution);
                }
                return self.refine_with_newton(
                    solution,
                    duals,
                    (0.1 * target_deviation / mean_dual_range, target_deviation),
                    check_cancelled,
                );
            }
            target_gap = (0.5 * self.tolerance * objective).max(0.02 * gap);
            active_indices = (0..sample_count).collect();
        }
    }
}
