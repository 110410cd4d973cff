//! The SVM dual problem, shared by the coordinate descent and Newton solvers.
//!
//! SVC and SVR have one dual: minimise `b'Kb / 2 - y'b + epsilon |b|_1 + sum(curvature_i b_i^2) / 2` within bounds,
//! subject to `sum(b) = 0`.

use pcanet_linalg::Matrix;

/// A solver's convergence status.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Convergence {
    /// Whether the gap met the tolerance before the iteration limit.
    pub converged: bool,
    /// The duality gap relative to the objective: an estimate of the remaining suboptimality.
    pub duality_gap: f64,
    /// The iteration count, in passes over all samples.
    pub pass_count: usize,
}

impl Convergence {
    pub(crate) fn new(gap: f64, objective: f64, tolerance: f64, pass_count: usize) -> Self {
        let gap = if gap > 0.0 { gap / objective.max(gap) } else { 0.0 };
        Self { converged: gap <= tolerance, duality_gap: gap, pass_count }
    }

    pub(crate) fn merge_worst(self, other: Self) -> Self {
        Self {
            converged: self.converged && other.converged,
            duality_gap: self.duality_gap.max(other.duality_gap),
            pass_count: self.pass_count.max(other.pass_count),
        }
    }

    /// The warning message, if the solver did not converge.
    pub fn format_warning(self) -> Option<String> {
        (!self.converged).then(|| {
            format!(
                "the solver reached its limit of {} passes with a relative duality gap of {:.1e}; scale the features or lower C",
                self.pass_count, self.duality_gap
            )
        })
    }
}

/// One sample's term of the dual objective.
#[derive(Debug, Clone, Copy)]
pub struct DualTerm {
    pub target: f64,
    pub bounds: [f64; 2],
    pub curvature: f64,
}

/// Centred samples, either as rows or as their Gram matrix.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub matrix: &'a Matrix,
    pub is_gram: bool,
    /// Each sample's squared L2 norm.
    pub squared_norms: &'a [f32],
}

pub struct Problem<'a> {
    pub samples: Samples<'a>,
    pub terms: Vec<DualTerm>,
    pub epsilon: f64,
    pub tolerance: f64,
    pub max_passes: usize,
}

pub struct Solution {
    /// The primal weights, or the dual coefficients for a Gram matrix.
    pub coefficients: Vec<f32>,
    pub intercept: f64,
    pub convergence: Convergence,
}

impl DualTerm {
    /// This term's contribution to the dual objective, at `dual` and `residual`.
    #[inline]
    pub fn compute_dual_objective(&self, dual: f64, residual: f64, epsilon: f64) -> f64 {
        dual * residual - epsilon * dual.abs() - 0.5 * self.curvature * dual * dual
    }

    /// The primal loss: the maximum of `compute_dual_objective` over `dual`.
    #[inline]
    pub fn compute_primal_loss(&self, residual: f64, epsilon: f64) -> f64 {
        self.compute_dual_objective(
            self.maximise_dual(residual, self.curvature.max(f64::MIN_POSITIVE), epsilon),
            residual,
            epsilon,
        )
    }

    /// The maximiser of `dual * slope - epsilon |dual| - curvature dual^2 / 2` within the bounds.
    #[inline]
    pub fn maximise_dual(&self, slope: f64, curvature: f64, epsilon: f64) -> f64 {
        ((slope.abs() - epsilon).max(0.0).copysign(slope) / curvature).clamp(self.bounds[0], self.bounds[1])
    }
}
