//! The products between packed channels, summed or maximised lane by lane in register tiles.

use pulp::Simd;

use super::load_vector;

pub struct Tiles<'a, S: Simd, const MAX: bool> {
    pub simd: S,
    /// One channel per row.
    pub packed: &'a [f32],
    pub packed_stride: usize,
    /// The length of a row, in values: a whole number of vectors.
    pub len: usize,
}

impl<S: Simd, const MAX: bool> Tiles<'_, S, MAX> {
    /// The identity element of the reduction.
    const IDENTITY: f32 = if MAX { f32::NEG_INFINITY } else { 0.0 };

    /// Calls `write(row, column, accumulators)` for groups of four entries that cover the upper triangle of `channels`
    /// channels. Entries outside the triangle hold `IDENTITY`, and a later call may overwrite them.
    #[inline(always)]
    pub fn compute_products(&self, channels: usize, mut write: impl FnMut(usize, usize, [S::f32s; 4])) {
        assert!(self.len.is_multiple_of(S::F32_LANES) && self.len <= self.packed_stride);
        assert!(channels * self.packed_stride <= self.packed.len());
        // The `channels % 4` remainder comes first, where it needs no off-diagonal tile.
        match channels % 4 {
            1 => self.compute_diagonal_tile::<1>(0, &mut write),
            2 => self.compute_diagonal_tile::<2>(0, &mut write),
            3 => self.compute_diagonal_tile::<3>(0, &mut write),
            _ => {}
        }
        for column in (channels % 4..channels).step_by(4) {
            self.compute_diagonal_tile::<4>(column, &mut write);
            let mut row = 0;
            while row < column {
                row += match column - row {
                    1 => self.compute_off_diagonal_tile::<1>(row, column, &mut write),
                    2 | 4 => self.compute_off_diagonal_tile::<2>(row, column, &mut write),
                    // A maximum needs one more register, for the product.
                    _ if MAX && S::REGISTER_COUNT < 32 => self.compute_off_diagonal_tile::<2>(row, column, &mut write),
                    _ => self.compute_off_diagonal_tile::<3>(row, column, &mut write),
                };
            }
        }
    }

    #[inline(always)]
    fn load_channel(&self, channel: usize, offset: usize) -> S::f32s {
        // SAFETY: `compute_products` passes a valid `channel` and `offset < len`, both checked against `packed`.
        unsafe { load_vector::<S>(self.packed, channel * self.packed_stride + offset) }
    }

    #[inline(always)]
    fn accumulate_product(&self, accumulator: S::f32s, a: S::f32s, b: S::f32s) -> S::f32s {
        if MAX {
            self.simd.max_f32s(accumulator, self.simd.mul_f32s(a, b))
        } else {
            self.simd.mul_add_e_f32s(a, b, accumulator)
        }
    }

    /// The products among the `D` channels from `first_channel`.
    #[inline(always)]
    fn compute_diagonal_tile<const D: usize>(
        &self,
        first_channel: usize,
        write: &mut impl FnMut(usize, usize, [S::f32s; 4]),
    ) {
        let identity = self.simd.splat_f32s(Self::IDENTITY);
        let (mut accumulators, mut offset) = ([[identity; 4]; D], 0);
        while offset < self.len {
            let mut values = [identity; D];
            for (i, value) in values.iter_mut().enumerate() {
                *value = self.load_channel(first_channel + i, offset);
            }
            for i in 0..D {
                for j in i..D {
                    accumulators[i][j] = self.accumulate_product(accumulators[i][j], values[i], values[j]);
                }
            }
            offset += S::F32_LANES;
        }
        for (i, accumulators) in accumulators.into_iter().enumerate() {
            write(first_channel + i, first_channel, accumulators);
        }
    }

    /// The products of `R` channels from `row` with four from `column`. Returns `R`.
    #[inline(always)]
    fn compute_off_diagonal_tile<const R: usize>(
        &self,
        row: usize,
        column: usize,
        write: &mut impl FnMut(usize, usize, [S::f32s; 4]),
    ) -> usize {
        let identity = self.simd.splat_f32s(Self::IDENTITY);
        let (mut accumulators, mut offset) = ([[identity; 4]; R], 0);
        while offset < self.len {
            let mut rows = [identity; R];
            for (i, value) in rows.iter_mut().enumerate() {
                *value = self.load_channel(row + i, offset);
            }
            for j in 0..4 {
                let value = self.load_channel(column + j, offset);
                for (accumulators, &row) in accumulators.iter_mut().zip(&rows) {
                    accumulators[j] = self.accumulate_product(accumulators[j], row, value);
                }
            }
            offset += S::F32_LANES;
        }
        for (i, accumulators) in accumulators.into_iter().enumerate() {
            write(row + i, column, accumulators);
        }
        R
    }
}
