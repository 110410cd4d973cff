//! Functions of symmetric matrices.

use pulp::{Simd, WithSimd};

use crate::kernel::{MAX_LANES, as_lanes};
use crate::{Error, Isa, Matrix, MatrixRef, compute_symmetric_eigen, is_all_finite};

/// Above this order a batch of matrices exceeds the L1 cache, and faer is faster.
const MAX_BATCHED_ORDER: usize = 40;
const MAX_SWEEPS: usize = 30;
/// A pivot below this fraction of its original diagonal entry is rounding error.
const RELATIVE_PIVOT_TOLERANCE: f32 = 5e-7;
/// Eigenvalues below this fraction of the largest diagonal entry are treated as zero.
const ZERO_EIGENVALUE_THRESHOLD: f32 = 1e-14;

/// Replaces each positive semi-definite matrix `U diag(l) U^T` by `U diag(function(l)) U^T`.
///
/// `matrices` holds any number of full `order x order` matrices. Small ones are solved one per SIMD lane, by one-sided
/// Jacobi rotations of the Cholesky factor (Veselić and Hari 1989), which keeps small eigenvalues accurate when the
/// channels differ in scale. Each result is independent of the other matrices in the batch.
pub fn map_eigenvalues(
    isa: Isa,
    matrices: &mut [f32],
    order: usize,
    function: &dyn Fn(f32) -> f32,
) -> Result<(), Error> {
    if order == 0 || !matrices.len().is_multiple_of(order * order) {
        return Err(Error::Shape { len: matrices.len(), shape: vec![order, order] });
    }
    if !is_all_finite(matrices) {
        return Err(Error::NotFinite);
    }
    if order <= MAX_BATCHED_ORDER {
        isa.dispatch(Jacobi { matrices, order, function });
        return Ok(());
    }
    for matrix in matrices.chunks_exact_mut(order * order) {
        let eigen = compute_symmetric_eigen(&matrix.iter().map(|&entry| entry.into()).collect::<Vec<_>>(), order)?;
        let vectors: Vec<f32> = eigen.vectors.iter().map(|&entry| entry as f32).collect();
        let mapped: Vec<f32> = eigen.values.iter().map(|&value| function(value as f32)).collect();
        let scaled = Matrix::from_fn(order, order, |i, j| mapped[i] * vectors[i * order + j]);
        let product = scaled.view().transpose().multiply_matrix(MatrixRef::new(&vectors, order, order)?);
        for (index, entry) in matrix.iter_mut().enumerate() {
            *entry = product.get_row((index / order).min(index % order))[(index / order).max(index % order)];
        }
    }
    Ok(())
}

struct Jacobi<'a> {
    matrices: &'a mut [f32],
    order: usize,
    function: &'a dyn Fn(f32) -> f32,
}

impl WithSimd for Jacobi<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (n, zero, value_at_zero) = (self.order, simd.splat_f32s(0.0), (self.function)(0.0));
        // Each row of `factor` is one column of the Cholesky factor, and ends as an eigenvector of squared norm `l`.
        let (mut factor, mut squared_norms, mut weighted) = (vec![zero; n * n], vec![zero; n], vec![zero; n]);
        let (mut upper, rounds, mut rotations) = (factor.clone(), build_pair_schedule(n), vec![[zero; 2]; n]);
        for batch in self.matrices.chunks_mut(S::F32_LANES * n * n) {
            let mut scales = [0.0; MAX_LANES];
            upper.fill(zero);
            let entries: &mut [f32] = bytemuck::cast_slice_mut(&mut upper);
            for (lane, matrix) in batch.chunks_exact(n * n).enumerate() {
                scales[lane] = matrix.iter().step_by(n + 1).fold(1e-30, |max_diagonal, &entry| entry.max(max_diagonal));
                for i in 0..n {
                    for index in i * n + i..(i + 1) * n {
                        entries[index * S::F32_LANES + lane] = matrix[index] / scales[lane];
                    }
                }
            }
            factorise_cholesky(simd, &mut upper, &mut factor, &mut squared_norms);
            for sweep in 0.. {
                for (square, row) in squared_norms.iter_mut().zip(factor.chunks_exact(n)) {
                    *square = compute_dot(simd, row, row);
                }
                if sweep == MAX_SWEEPS
                    || !orthogonalise_rows(simd, &mut factor, &mut squared_norms, &rounds, &mut rotations)
                {
                    break;
                }
            }
            // The result is `function(0) I + sum((function(l) - function(0)) u u^T)`, which needs no `u` where `l` is 0.
            for square in &mut squared_norms {
                let squared_norms: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(square));
                for (square, scale) in squared_norms.iter_mut().zip(scales) {
                    *square = if *square > ZERO_EIGENVALUE_THRESHOLD {
                        ((self.function)(*square * scale) - value_at_zero) / *square
                    } else {
                        0.0
                    };
                }
            }
            for i in 0..n {
                for j in 0..i {
                    factor.swap(i * n + j, j * n + i);
                }
            }
            for (i, row) in factor.chunks_exact(n).enumerate() {
                for k in 0..n {
                    weighted[k] = simd.mul_f32s(row[k], squared_norms[k]);
                }
                for (j, other) in factor.chunks_exact(n).enumerate().skip(i) {
                    let sum = simd.add_f32s(
                        compute_dot(simd, &weighted, other),
                        simd.splat_f32s(if i == j { value_at_zero } else { 0.0 }),
                    );
                    for (matrix, &entry) in batch.chunks_exact_mut(n * n).zip(as_lanes::<S>(&sum)) {
                        (matrix[i * n + j], matrix[j * n + i]) = (entry, entry);
                    }
                }
            }
        }
    }
}

/// Every pair `p < q` once, in rounds of disjoint pairs.
fn build_pair_schedule(n: usize) -> Vec<Vec<[usize; 2]>> {
    (0..n).map(|sum| (0..n).map(|p| [p, (sum + n - p) % n]).filter(|[p, q]| p < q).collect()).collect()
}

#[inline(always)]
fn compute_dot<S: Simd>(simd: S, a: &[S::f32s], b: &[S::f32s]) -> S::f32s {
    let ((a_pairs, a), (b_pairs, b)) = (a.as_chunks::<2>(), b.as_chunks::<2>());
    let mut sums = [simd.splat_f32s(0.0); 2];
    for (a, b) in a_pairs.iter().zip(b_pairs) {
        sums = [simd.mul_add_e_f32s(a[0], b[0], sums[0]), simd.mul_add_e_f32s(a[1], b[1], sums[1])];
    }
    if let ([a], [b]) = (a, b) {
        sums[0] = simd.mul_add_e_f32s(*a, *b, sums[0]);
    }
    simd.add_f32s(sums[0], sums[1])
}

/// Pivoted Cholesky: writes `R` with `R^T R = A` to `rows`, overwriting `upper`. Per-lane diagonal pivoting is stable
/// for singular `A` and reduces the sweep count. Pivots below `tolerances` give zero rows.
#[inline(always)]
fn factorise_cholesky<S: Simd>(simd: S, upper: &mut [S::f32s], rows: &mut [S::f32s], tolerances: &mut [S::f32s]) {
    let (n, zero) = (tolerances.len(), simd.splat_f32s(0.0));
    for i in 0..n {
        tolerances[i] = simd.mul_add_e_f32s(
            upper[i * n + i],
            simd.splat_f32s(RELATIVE_PIVOT_TOLERANCE),
            simd.splat_f32s(ZERO_EIGENVALUE_THRESHOLD),
        );
    }
    for row in rows.chunks_exact_mut(n) {
        let (mut pivot, mut pivot_index) = (zero, simd.splat_u32s(0));
        for i in 0..n {
            let is_larger = simd.greater_than_f32s(upper[i * n + i], simd.max_f32s(pivot, tolerances[i]));
            (pivot, pivot_index) = (
                simd.select_f32s(is_larger, upper[i * n + i], pivot),
                simd.select_u32s(is_larger, simd.splat_u32s(i as u32), pivot_index),
            );
        }
        let (source, destination): (&[f32], &mut [f32]) = (bytemuck::cast_slice(upper), bytemuck::cast_slice_mut(row));
        for (lane, &pivot_index) in bytemuck::cast_slice::<_, u32>(&[pivot_index]).iter().enumerate() {
            for j in 0..n {
                destination[j * S::F32_LANES + lane] =
                    source[(j.min(pivot_index as usize) * n + j.max(pivot_index as usize)) * S::F32_LANES + lane];
            }
        }
        let scale = simd.select_f32s(
            simd.greater_than_f32s(pivot, zero),
            simd.div_f32s(simd.splat_f32s(1.0), simd.sqrt_f32s(pivot)),
            zero,
        );
        for entry in &mut *row {
            *entry = simd.mul_f32s(*entry, scale);
        }
        for (j, trailing_row) in upper.chunks_exact_mut(n).enumerate() {
            let factor = row[j];
            for (entry, &row_entry) in trailing_row[j..].iter_mut().zip(&row[j..]) {
                *entry = simd.negate_mul_add_e_f32s(factor, row_entry, *entry);
            }
        }
    }
}

/// One sweep of rotations over every pair of rows. Returns whether any pair needed one.
#[inline(always)]
fn orthogonalise_rows<S: Simd>(
    simd: S,
    rows: &mut [S::f32s],
    squared_norms: &mut [S::f32s],
    rounds: &[Vec<[usize; 2]>],
    rotations: &mut [[S::f32s; 2]],
) -> bool {
    let (n, mut has_rotated) = (squared_norms.len(), false);
    for round in rounds {
        // A round's pairs are disjoint, so their square roots and divisions are pipelined.
        for (&[p, q], rotation) in round.iter().zip(&mut *rotations) {
            rotation[0] = compute_dot(simd, &rows[p * n..][..n], &rows[q * n..][..n]);
        }
        for (&[p, q], rotation) in round.iter().zip(&mut *rotations) {
            *rotation = compute_rotation(simd, squared_norms, [p, q], rotation[0]);
        }
        for (&[p, q], &[cos, sin]) in round.iter().zip(&*rotations) {
            if simd.reduce_max_f32s(simd.abs_f32s(sin)) > 0.0 {
                has_rotated = true;
                let (head, tail) = rows.split_at_mut(q * n);
                for (a, b) in head[p * n..][..n].iter_mut().zip(tail) {
                    (*a, *b) = (
                        simd.negate_mul_add_e_f32s(sin, *b, simd.mul_f32s(cos, *a)),
                        simd.mul_add_e_f32s(sin, *a, simd.mul_f32s(cos, *b)),
                    );
                }
            }
        }
    }
    has_rotated
}

/// The cosine and sine that orthogonalise rows `p` and `q`, given their inner product `pq`. Updates `squared_norms`.
#[inline(always)]
fn compute_rotation<S: Simd>(simd: S, squared_norms: &mut [S::f32s], [p, q]: [usize; 2], pq: S::f32s) -> [S::f32s; 2] {
    let (zero, one, pp, qq) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0), squared_norms[p], squared_norms[q]);
    let (half_difference, square) = (simd.mul_f32s(simd.sub_f32s(qq, pp), simd.splat_f32s(0.5)), simd.mul_f32s(pq, pq));
    let root = simd.sqrt_f32s(simd.mul_add_e_f32s(half_difference, half_difference, square));
    let signed_root = simd.select_f32s(simd.less_than_f32s(half_difference, zero), simd.sub_f32s(zero, root), root);
    // Converged lanes get the exact identity rotation.
    let tolerance =
        simd.mul_add_e_f32s(simd.abs_f32s(simd.mul_f32s(pp, qq)), simd.splat_f32s(1e-12), simd.splat_f32s(1e-36));
    let tan = simd.select_f32s(
        simd.greater_than_f32s(square, tolerance),
        simd.div_f32s(pq, simd.add_f32s(half_difference, signed_root)),
        zero,
    );
    let (cos, shift) = (simd.div_f32s(one, simd.sqrt_f32s(simd.mul_add_e_f32s(tan, tan, one))), simd.mul_f32s(tan, pq));
    (squared_norms[p], squared_norms[q]) = (simd.sub_f32s(pp, shift), simd.add_f32s(qq, shift));
    [cos, simd.mul_f32s(tan, cos)]
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    #[test]
    fn every_instruction_set_agrees_with_nalgebra() {
        let mut rng = fastrand::Rng::with_seed(5);
        for (n, rank) in [(1, 1), (2, 2), (3, 1), (8, 20), (11, 30), (11, 5), (24, 40), (45, 60), (6, 0)] {
            let generate_matrix = |_| {
                let factor = DMatrix::from_fn(n, rank, |_, _| rng.f32() - 0.5);
                &factor * factor.transpose()
            };
            let matrices: Vec<DMatrix<f32>> = (0..19).map(generate_matrix).collect();
            for isa in Isa::list_available() {
                let mut mapped: Vec<f32> = matrices.iter().flatten().copied().collect();
                map_eigenvalues(isa, &mut mapped, n, &|value| (value + 0.01).ln()).unwrap();
                for (matrix, mapped) in matrices.iter().zip(mapped.chunks(n * n)) {
                    let mut eigen = matrix.clone().cast::<f64>().symmetric_eigen();
                    eigen.eigenvalues.apply(|value| *value = (*value + 0.01).ln());
                    let is_close = eigen.recompose().iter().zip(mapped).all(|(a, &b)| (a - f64::from(b)).abs() < 4e-5);
                    assert!(is_close, "{isa:?}, order {n}");
                }
            }
        }
    }
}
