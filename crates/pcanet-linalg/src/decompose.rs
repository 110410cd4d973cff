//! Dense decompositions in f64, by faer. They run on one thread, so that results never depend on the thread count.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{MatMut, MatRef, Par};

use crate::Error;
use crate::error::check_shape;

/// The eigenpairs of a symmetric matrix, largest eigenvalue first.
#[derive(Debug, Clone, PartialEq)]
pub struct Eigen {
    /// The eigenvalues, descending.
    pub values: Vec<f64>,
    /// The unit eigenvectors, concatenated. Their signs are arbitrary.
    pub vectors: Vec<f64>,
}

fn check_matrix(matrix: &[f64], order: usize) -> Result<(), Error> {
    check_shape(matrix.len(), &[order, order])?;
    // On a NaN, faer succeeds on some machines and fails on others.
    if matrix.iter().all(|entry| entry.is_finite()) { Ok(()) } else { Err(Error::NotFinite) }
}

/// Decomposes a full symmetric `order x order` matrix.
pub fn compute_symmetric_eigen(matrix: &[f64], order: usize) -> Result<Eigen, Error> {
    check_matrix(matrix, order)?;
    let (mut values, mut vectors) = (Diag::<f64>::zeros(order), vec![0.0; order * order]);
    let scratch = self_adjoint_evd_scratch::<f64>(order, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    self_adjoint_evd(
        MatRef::from_column_major_slice(matrix, order, order),
        values.as_mut(),
        Some(MatMut::from_column_major_slice_mut(&mut vectors, order, order)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| Error::NoConvergence { order })?;
    vectors.reverse();
    vectors.chunks_exact_mut(order.max(1)).for_each(<[f64]>::reverse);
    Ok(Eigen { values: values.column_vector().iter().rev().copied().collect(), vectors })
}

/// Overwrites `matrix` with its Cholesky factor, then passes the factor and a stack of size `scratch` to `callback`.
fn with_cholesky_factor(
    matrix: &mut [f64],
    order: usize,
    scratch: StackReq,
    callback: impl FnOnce(MatRef<'_, f64>, &mut MemStack),
) -> Result<(), Error> {
    check_matrix(matrix, order)?;
    let mut factor = MatMut::from_column_major_slice_mut(matrix, order, order);
    let factor_scratch = llt::factor::cholesky_in_place_scratch::<f64>(order, Par::Seq, Default::default());
    let mut buffer = MemBuffer::new(factor_scratch.or(scratch));
    let stack = MemStack::new(&mut buffer);
    llt::factor::cholesky_in_place(factor.as_mut(), Default::default(), Par::Seq, stack, Default::default())
        .map_err(|_| Error::Singular { order })?;
    callback(factor.as_ref(), stack);
    Ok(())
}

/// Solves `matrix * x = b` in place for each of the concatenated vectors `b` in `right_hand_sides`.
pub fn solve_positive_definite(mut matrix: Vec<f64>, order: usize, right_hand_sides: &mut [f64]) -> Result<(), Error> {
    let vector_count = right_hand_sides.len() / order.max(1);
    check_shape(right_hand_sides.len(), &[vector_count, order])?;
    let right_hand_sides = MatMut::from_column_major_slice_mut(right_hand_sides, order, vector_count);
    with_cholesky_factor(&mut matrix, order, StackReq::EMPTY, |factor, stack| {
        llt::solve::solve_in_place(factor, right_hand_sides, Par::Seq, stack)
    })
}

/// The inverse of a full, positive definite `order x order` matrix.
pub fn invert_positive_definite(mut matrix: Vec<f64>, order: usize) -> Result<Vec<f64>, Error> {
    let mut inverse = vec![0.0; matrix.len()];
    with_cholesky_factor(
        &mut matrix,
        order,
        llt::inverse::inverse_scratch::<f64>(order, Par::Seq),
        |factor, stack| {
            llt::inverse::inverse(
                MatMut::from_column_major_slice_mut(&mut inverse, order, order),
                factor,
                Par::Seq,
                stack,
            );
        },
    )?;
    crate::matrix::mirror_upper(&mut inverse, order);
    Ok(inverse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eigenpairs_are_normalised_and_sorted_descending() {
        let eigen = compute_symmetric_eigen(&[2.0, 1.0, 1.0, 2.0], 2).unwrap();
        assert!((eigen.values[0] - 3.0).abs() < 1e-12 && (eigen.values[1] - 1.0).abs() < 1e-12);
        assert!(eigen.vectors.iter().all(|entry| (entry.abs() - std::f64::consts::FRAC_1_SQRT_2).abs() < 1e-14));
        assert!(eigen.vectors[0] * eigen.vectors[1] > 0.0 && eigen.vectors[2] * eigen.vectors[3] < 0.0);
        assert_eq!(compute_symmetric_eigen(&[f64::NAN], 1), Err(Error::NotFinite));
    }

    #[test]
    fn solve_and_inverse_match_nalgebra() {
        let factor = nalgebra::DMatrix::from_fn(7, 9, |i, j| ((i * 13 + j * j * 7) % 11) as f64 - 5.0);
        let matrix = &factor * factor.transpose() + nalgebra::DMatrix::identity(7, 7);
        let mut solution = nalgebra::DMatrix::identity(7, 7);
        solve_positive_definite(matrix.as_slice().to_vec(), 7, solution.as_mut_slice()).unwrap();
        let inverse = invert_positive_definite(matrix.as_slice().to_vec(), 7).unwrap();
        for ((expected, solution), inverse) in matrix.try_inverse().unwrap().iter().zip(&solution).zip(inverse) {
            assert!((expected - solution).abs() < 1e-14 && (expected - inverse).abs() < 1e-14);
        }
    }
}
