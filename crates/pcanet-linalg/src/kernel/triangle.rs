//! Vectorisation of a chunk's symmetric matrix.

use pulp::{Simd, WithSimd};

use super::products::Chunk;
use super::{MAX_LANES, load_vector, store_vector};
use crate::Isa;

impl Chunk {
    /// Writes the upper triangle row by row: `matrix[i][j] * scales[i] * scales[j]`, clamped to `bound`, and times
    /// `sqrt(2)` off the diagonal. `scales` needs `MAX_LANES` values of padding.
    pub fn write_triangle(&self, isa: Isa, scales: &[f32], bound: f32, include_diagonal: bool, out: &mut [f32]) {
        let n = self.channel_count();
        assert!(scales.len() >= n + MAX_LANES && out.len() == n * (n + 1) / 2 - if include_diagonal { 0 } else { n });
        isa.dispatch(Triangle { chunk: self, scales, bound, include_diagonal, out });
    }
}

struct Triangle<'a> {
    chunk: &'a Chunk,
    scales: &'a [f32],
    bound: f32,
    include_diagonal: bool,
    out: &'a mut [f32],
}

impl WithSimd for Triangle<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { chunk, scales, bound, include_diagonal, out } = self;
        let (n, stride) = (chunk.channel_count(), chunk.get_stride());
        let (low, high) = (simd.splat_f32s(-bound), simd.splat_f32s(bound));
        let mut out_offset = 0;
        for i in 0..n {
            if include_diagonal {
                out[out_offset] = (chunk.matrix[i * stride + i] * scales[i] * scales[i]).clamp(0.0, bound);
                out_offset += 1;
            }
            let (scale, mut j) = (simd.splat_f32s(scales[i]), i + 1);
            while j < n {
                // SAFETY: `chunk.matrix` and `scales` each have `MAX_LANES` values of padding.
                let (entries, column_scales) =
                    unsafe { (load_vector::<S>(&chunk.matrix, i * stride + j), load_vector::<S>(scales, j)) };
                let scaled = simd
                    .min_f32s(high, simd.max_f32s(low, simd.mul_f32s(simd.mul_f32s(entries, scale), column_scales)));
                let weighted = simd.mul_f32s(scaled, simd.splat_f32s(std::f32::consts::SQRT_2));
                if out_offset + S::F32_LANES <= out.len() {
                    // SAFETY: the condition above checks the bounds. Lanes past the row's end are overwritten by the next row.
                    unsafe { store_vector::<S>(out, out_offset, weighted) };
                } else {
                    simd.partial_store_f32s(&mut out[out_offset..], weighted);
                }
                let written_count = (n - j).min(S::F32_LANES);
                (out_offset, j) = (out_offset + written_count, j + written_count);
            }
        }
    }
}
