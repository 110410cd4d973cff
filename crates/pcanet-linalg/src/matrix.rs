use std::ops::Range;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::error::check_shape;
use crate::{Error, Isa, compute_dot};

/// A dense row-major matrix. Rows are samples and columns are features throughout pcanet.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Matrix {
    data: Vec<f32>,
    rows: usize,
    columns: usize,
}

/// A view of a matrix, a submatrix or a transpose. Products panic if the shapes do not match.
#[derive(Debug, Clone, Copy)]
pub struct MatrixRef<'a>(MatRef<'a, f32>);

impl Matrix {
    /// Wraps values laid out row by row.
    pub fn new(data: Vec<f32>, rows: usize, columns: usize) -> Result<Self, Error> {
        check_shape(data.len(), &[rows, columns])?;
        Ok(Self { data, rows, columns })
    }

    /// All zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { data: crate::memory::allocate_zeros(rows * columns), rows, columns }
    }

    /// Filled from `value(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> f32) -> Self {
        Self { data: crate::Maps::from_fn(1, rows, columns, |_, i, j| value(i, j)).into_data(), rows, columns }
    }

    /// Reserves capacity for `rows` rows in total, so that appending up to that count does not reallocate.
    pub fn reserve_rows(&mut self, rows: usize) {
        self.data.reserve_exact(rows.saturating_sub(self.rows) * self.columns);
        crate::memory::advise_huge_pages(&mut self.data);
    }

    /// Appends the rows of `other`, which must have the same column count.
    pub fn append_rows(&mut self, other: &Self) {
        assert_eq!(self.columns, other.columns);
        self.data.extend_from_slice(&other.data);
        self.rows += other.rows;
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.columns
    }

    /// The row at `index`.
    #[inline]
    pub fn get_row(&self, index: usize) -> &[f32] {
        &self.data[index * self.columns..][..self.columns]
    }

    /// The row at `index`, mutably.
    pub fn get_row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.data[index * self.columns..][..self.columns]
    }

    /// Iterates over the rows.
    pub fn iter_rows(&self) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        (0..self.rows).map(|index| self.get_row(index))
    }

    /// A parallel iterator over mutable rows.
    pub fn par_iter_rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.data.par_chunks_exact_mut(self.columns.max(1))
    }

    /// Copies the rows at the indices `rows`.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        self.view().select_rows(rows)
    }

    /// The values in row-major order.
    pub fn as_slice(&self) -> &[f32] {
        &self.data
    }

    /// The values in row-major order, mutably.
    pub fn as_mut_slice(&mut self) -> &mut [f32] {
        &mut self.data
    }

    /// Returns the underlying buffer.
    pub fn into_data(self) -> Vec<f32> {
        self.data
    }

    /// Borrows the matrix.
    pub fn view(&self) -> MatrixRef<'_> {
        MatrixRef(MatRef::from_row_major_slice(&self.data, self.rows, self.columns))
    }

    /// `self += a * b`, in parallel.
    pub fn add_product(&mut self, a: MatrixRef<'_>, b: MatrixRef<'_>) {
        assert_eq!((self.rows, self.columns, a.column_count()), (a.row_count(), b.column_count(), b.row_count()));
        let out = MatMut::from_row_major_slice_mut(&mut self.data, self.rows, self.columns);
        add_product(out, a.0, b.0, 0);
    }

    /// Adds the upper triangle of `a * a^T`, in parallel. [`Matrix::mirror_upper`] completes the sum of such calls.
    pub fn add_upper_gram(&mut self, a: MatrixRef<'_>) {
        assert_eq!((self.rows, self.columns), (a.row_count(), a.row_count()));
        add_upper_gram(MatMut::from_row_major_slice_mut(&mut self.data, self.rows, self.columns), a.0, 0);
    }

    /// Copies the upper triangle of a square matrix into the lower.
    pub fn mirror_upper(&mut self) {
        mirror_upper(&mut self.data, self.rows);
    }
}

impl<'a> MatrixRef<'a> {
    /// Views values laid out row by row.
    pub fn new(data: &'a [f32], rows: usize, columns: usize) -> Result<Self, Error> {
        check_shape(data.len(), &[rows, columns])?;
        Ok(Self(MatRef::from_row_major_slice(data, rows, columns)))
    }

    /// The number of rows.
    pub fn row_count(self) -> usize {
        self.0.nrows()
    }

    /// The number of columns.
    pub fn column_count(self) -> usize {
        self.0.ncols()
    }

    /// The row at `index`.
    ///
    /// # Panics
    /// On a transposed view.
    pub fn get_row(self, index: usize) -> &'a [f32] {
        self.0.row(index).try_as_row_major().expect("the rows of a transposed view are not slices").as_slice()
    }

    /// Copies the rows at the indices `rows`.
    pub fn select_rows(self, rows: &[usize]) -> Matrix {
        let mut copy = Matrix::zeros(rows.len(), self.column_count());
        let min_rows_per_task = (1 << 18) / self.column_count().max(1) + 1;
        copy.par_iter_rows_mut()
            .zip(rows)
            .with_min_len(min_rows_per_task)
            .for_each(|(out, &index)| out.copy_from_slice(self.get_row(index)));
        copy
    }

    /// Swaps rows and columns.
    pub fn transpose(self) -> Self {
        Self(self.0.transpose())
    }

    /// A view of the range `rows`.
    pub fn slice_rows(self, rows: Range<usize>) -> Self {
        Self(self.0.subrows(rows.start, rows.len()))
    }

    /// A view of the range `columns`.
    pub fn slice_columns(self, columns: Range<usize>) -> Self {
        Self(self.0.subcols(columns.start, columns.len()))
    }

    /// `self * other`, in parallel.
    pub fn multiply_matrix(self, other: MatrixRef<'_>) -> Matrix {
        let mut product = Matrix::zeros(self.row_count(), other.column_count());
        product.add_product(self, other);
        product
    }

    /// `self * self^T`, in parallel.
    pub fn compute_gram(self) -> Matrix {
        let mut gram = Matrix::zeros(self.row_count(), self.row_count());
        gram.add_upper_gram(self);
        gram.mirror_upper();
        gram
    }
}

/// Whether to split a product into two parallel tasks. It depends only on shapes, so results do not depend on the
/// thread count.
fn should_split(dimension: usize, multiply_adds: usize, depth: u32) -> bool {
    let min_dimension = if depth == 0 { 32 } else { 1024 };
    dimension >= min_dimension && multiply_adds >= 1 << 22 && depth < 6
}

fn add_product(out: MatMut<'_, f32>, a: MatRef<'_, f32>, b: MatRef<'_, f32>, depth: u32) {
    let (rows, columns) = (out.nrows(), out.ncols());
    if should_split(rows.max(columns), (rows * columns).saturating_mul(a.ncols()), depth) {
        if rows >= columns {
            let ((top, bottom), (a_top, a_bottom)) = (out.split_at_row_mut(rows / 2), a.split_at_row(rows / 2));
            rayon::join(|| add_product(top, a_top, b, depth + 1), || add_product(bottom, a_bottom, b, depth + 1));
        } else {
            let ((left, right), (b_left, b_right)) = (out.split_at_col_mut(columns / 2), b.split_at_col(columns / 2));
            rayon::join(|| add_product(left, a, b_left, depth + 1), || add_product(right, a, b_right, depth + 1));
        }
    } else if let (true, Some(a), Some(b)) = (rows <= 2 || columns <= 4, a.try_as_row_major(), b.try_as_col_major()) {
        let (mut out, isa) = (out, Isa::default());
        for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
            out[(i, j)] += compute_dot(isa, a.row(i).as_slice(), b.col(j).as_slice());
        }
    } else {
        faer::linalg::matmul::matmul(out, Accum::Add, a, b, 1.0, Par::Seq);
    }
}

fn add_upper_gram(out: MatMut<'_, f32>, a: MatRef<'_, f32>, depth: u32) {
    let order = a.nrows();
    if should_split(order, (order * order).saturating_mul(a.ncols()), depth) {
        let (first, off_diagonal, _, second) = out.split_at_mut(order / 2, order / 2);
        let (top, bottom) = a.split_at_row(order / 2);
        rayon::join(
            || rayon::join(|| add_upper_gram(first, top, depth + 1), || add_upper_gram(second, bottom, depth + 1)),
            || add_product(off_diagonal, top, bottom.transpose(), depth + 1),
        );
    } else {
        let (upper, full) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
        triangular::matmul(out, upper, Accum::Add, a, full, a.transpose(), full, 1.0, Par::Seq);
    }
}

pub(crate) fn mirror_upper<T: Copy>(matrix: &mut [T], order: usize) {
    // Bands of columns keep the strided reads in cache.
    for band in (0..order).step_by(32) {
        for i in band..order {
            for j in band..i.min(band + 32) {
                matrix[i * order + j] = matrix[j * order + i];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serial_and_parallel_products_match_f64_reference() {
        let mut rng = fastrand::Rng::with_seed(6);
        for (rows, inner, columns) in [(1, 70, 9), (5, 3, 4), (131, 400, 90), (40, 700, 200), (3, 0, 2)] {
            let a = Matrix::from_fn(rows, inner, |_, _| rng.f32() - 0.5);
            let b = Matrix::from_fn(columns, inner, |_, _| rng.f32() - 0.5);
            for (product, other) in
                [(a.view().multiply_matrix(b.view().transpose()), &b), (a.view().compute_gram(), &a)]
            {
                for (i, j) in (0..rows).flat_map(|i| (0..other.row_count()).map(move |j| (i, j))) {
                    let expected: f64 =
                        a.get_row(i).iter().zip(other.get_row(j)).map(|(&a, &b)| f64::from(a * b)).sum();
                    assert!((f64::from(product.get_row(i)[j]) - expected).abs() < 2e-4);
                }
            }
        }
    }
}
