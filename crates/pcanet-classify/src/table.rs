use pcanet_linalg::{Isa, Matrix, MatrixRef, prefetch_element};
use rayon::prelude::*;

use crate::{Error, MAX_BYTES, Rows, iter_batches};

/// An in-memory feature matrix: dense, or sparse if most values are zero, as in histograms.
#[derive(Debug, Clone, PartialEq)]
pub enum Table {
    /// Dense storage.
    Dense(Matrix),
    /// Sparse storage.
    Sparse(CsrMatrix),
}

/// Compressed sparse rows.
#[derive(Debug, Clone, PartialEq)]
pub struct CsrMatrix {
    column_count: usize,
    /// The offset of each row's first entry, followed by the total entry count.
    row_offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Table {
    /// Reads and stores every row of `source`.
    pub fn from_rows(source: &dyn Rows) -> Result<Self, Error> {
        let (rows, columns, row_bytes) =
            (source.sample_count(), source.feature_count(), Self::estimate_row_bytes(source)?);
        if row_bytes.saturating_mul(rows) > MAX_BYTES {
            return Err(Error::TooLarge { rows, columns });
        }
        if row_bytes == 4 * columns {
            return crate::read_all_rows(source).map(Self::Dense);
        }
        let mut table = Self::Sparse(CsrMatrix {
            column_count: columns,
            row_offsets: vec![0],
            columns: Vec::new(),
            values: Vec::new(),
        });
        iter_batches(source).try_for_each(|batch| batch.map(|batch| table.append_rows(&batch)))?;
        Ok(table)
    }

    /// Estimates the storage size in bytes of one row of `source`.
    ///
    /// Uses the densest of up to 8 evenly spaced rows, because consecutive rows (black frames) can be all zero.
    pub fn estimate_row_bytes(source: &dyn Rows) -> Result<usize, Error> {
        let (sample_count, feature_count) = (source.sample_count(), source.feature_count());
        if feature_count < 4096 || u32::try_from(feature_count).is_err() {
            return Ok(4 * feature_count);
        }
        let (indices, mut max_entry_count) = (
            Vec::from_iter((0..sample_count.min(8)).map(|i| (2 * i + 1) * sample_count / (2 * sample_count.min(8)))),
            0,
        );
        for batch in iter_batches(&crate::Subset(source, &indices)) {
            max_entry_count = batch?
                .iter_rows()
                .map(|row| row.iter().filter(|&&value| value != 0.0).count())
                .fold(max_entry_count, usize::max);
        }
        Ok(if max_entry_count > 0 && 4 * max_entry_count < feature_count {
            8 * max_entry_count
        } else {
            4 * feature_count
        })
    }

    /// Appends `rows`, which must have the same column count.
    pub fn append_rows(&mut self, rows: &Matrix) {
        match self {
            Self::Dense(matrix) => matrix.append_rows(rows),
            Self::Sparse(sparse) => rows.iter_rows().for_each(|row| sparse.push_row(row)),
        }
    }

    /// The inner product of each query (a row of the result) with each stored row (a column).
    pub fn compute_products(&self, queries: MatrixRef<'_>) -> Result<Matrix, Error> {
        Error::check_feature_count(self.feature_count(), queries.column_count())?;
        Ok(match self {
            Self::Dense(matrix) => queries.multiply_matrix(matrix.view().transpose()),
            Self::Sparse(sparse) => sparse.compute_products(queries),
        })
    }

    /// The stored values in row-major order. A sparse table stores only non-zero values.
    pub fn get_values(&self) -> &[f32] {
        match self {
            Self::Dense(matrix) => matrix.as_slice(),
            Self::Sparse(sparse) => &sparse.values,
        }
    }

    pub(crate) fn get_rows_mut(&mut self) -> Vec<&mut [f32]> {
        match self {
            Self::Dense(matrix) => matrix.par_iter_rows_mut().collect(),
            Self::Sparse(sparse) => {
                let (row_offsets, mut remaining) = (&sparse.row_offsets, sparse.values.as_mut_slice());
                row_offsets.array_windows().filter_map(|[start, end]| remaining.split_off_mut(..end - start)).collect()
            }
        }
    }
}

impl Rows for Table {
    fn sample_count(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.row_count(),
            Self::Sparse(sparse) => sparse.row_offsets.len() - 1,
        }
    }

    fn feature_count(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.column_count(),
            Self::Sparse(sparse) => sparse.column_count,
        }
    }

    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, Error> {
        match self {
            Self::Dense(matrix) => matrix.read_rows(indices),
            Self::Sparse(sparse) => {
                let mut rows = Matrix::zeros(indices.len(), sparse.column_count);
                rows.par_iter_rows_mut().zip(indices).for_each(|(row, &index)| {
                    sparse.iter_entries(index).for_each(|(column, value)| row[column] = value)
                });
                Ok(rows)
            }
        }
    }
}

impl CsrMatrix {
    /// Builds a matrix from each row's entry count (`lengths`), and the entries' ascending `columns` and `values`.
    pub fn new(width: usize, lengths: &[u32], columns: Vec<u32>, values: Vec<f32>) -> Result<Self, Error> {
        let mut row_offsets = vec![0usize];
        lengths
            .iter()
            .for_each(|&len| row_offsets.push(row_offsets[row_offsets.len() - 1].saturating_add(len as usize)));
        let is_valid_row =
            |row: &[u32]| row.is_sorted_by(|a, b| a < b) && row.last().is_none_or(|&last| (last as usize) < width);
        let has_consistent_lengths = row_offsets[lengths.len()] == values.len() && columns.len() == values.len();
        if !has_consistent_lengths
            || !row_offsets.array_windows().all(|&[start, end]| is_valid_row(&columns[start..end]))
        {
            return Err(Error::Inconsistent("table"));
        }
        Ok(Self { column_count: width, row_offsets, columns, values })
    }

    /// Each row's number of entries.
    pub fn get_row_lengths(&self) -> Vec<u32> {
        self.row_offsets.array_windows().map(|[start, end]| (end - start) as u32).collect()
    }

    /// Each entry's column.
    pub fn get_column_indices(&self) -> &[u32] {
        &self.columns
    }

    fn push_row(&mut self, row: &[f32]) {
        assert_eq!(row.len(), self.column_count);
        // Branchless compaction: write every value, and advance only past non-zero ones.
        let (mut end, nonzero_count) = (self.values.len(), row.iter().filter(|&&value| value != 0.0).count());
        self.columns.resize(end + nonzero_count + 1, 0);
        self.values.resize(end + nonzero_count + 1, 0.0);
        for (column, &value) in row.iter().enumerate() {
            (self.columns[end], self.values[end]) = (column as u32, value);
            end += usize::from(value != 0.0);
        }
        self.columns.truncate(end);
        self.values.truncate(end);
        self.row_offsets.push(end);
    }

    fn iter_entries(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        (self.row_offsets[row]..self.row_offsets[row + 1])
            .map(|entry| (self.columns[entry] as usize, self.values[entry]))
    }

    fn compute_products(&self, queries: MatrixRef<'_>) -> Matrix {
        const BATCH_SIZE: usize = 64;
        let count = self.row_offsets.len() - 1;
        let mut products = Matrix::zeros(queries.row_count(), count);
        products.as_mut_slice().par_chunks_mut((BATCH_SIZE * count).max(1)).enumerate().for_each(|(block, out)| {
            let queries = queries.slice_rows(block * BATCH_SIZE..block * BATCH_SIZE + out.len() / count);
            Isa::default().vectorize(
                #[inline(always)]
                || {
                    if queries.row_count() <= 8 {
                        self.compute_block_products::<8>(queries, out)
                    } else {
                        self.compute_block_products::<BATCH_SIZE>(queries, out)
                    }
                },
            );
        });
        products
    }

    /// Processes up to `N` queries, one per SIMD lane, so that each stored entry is multiplied by full vectors.
    #[inline(always)]
    fn compute_block_products<const N: usize>(&self, queries: MatrixRef<'_>, out: &mut [f32]) {
        const PANEL_WIDTH: usize = 1024;
        let row_count = self.row_offsets.len() - 1;
        let (mut panel, mut accumulators, mut cursors) =
            (vec![[0.0f32; N]; PANEL_WIDTH], vec![[0.0f32; N]; row_count], self.row_offsets.clone());
        for first_column in (0..self.column_count).step_by(PANEL_WIDTH) {
            for query in 0..queries.row_count() {
                panel
                    .iter_mut()
                    .zip(&queries.get_row(query)[first_column..])
                    .for_each(|(column, &value)| column[query] = value);
            }
            for (row, accumulators) in accumulators.iter_mut().enumerate() {
                // Consecutive rows' entries in a panel are far apart in memory, which defeats hardware prefetching.
                for cache_line in 0..8 {
                    let prefetch_index = cursors[row_count.min(row + 2)] + 16 * cache_line;
                    prefetch_element(&self.columns, prefetch_index);
                    prefetch_element(&self.values, prefetch_index);
                }
                let (entries, mut sums) = (cursors[row]..self.row_offsets[row + 1], [0.0f32; N]);
                for (&column, &value) in self.columns[entries.clone()].iter().zip(&self.values[entries]) {
                    let Some(column) = panel.get(column as usize - first_column) else { break };
                    for lane in 0..N {
                        sums[lane] += value * column[lane];
                    }
                    cursors[row] += 1;
                }
                accumulators.iter_mut().zip(sums).for_each(|(accumulator, sum)| *accumulator += sum);
            }
        }
        out.iter_mut().enumerate().for_each(|(index, out)| *out = accumulators[index % row_count][index / row_count]);
    }
}
