//! Second moments of small blocks, one block per SIMD lane.
//!
//! For a single small block, horizontal sums and square-root latency dominate. With one block per lane, no horizontal
//! sum is needed and every later step is vectorised.

use std::f32::consts::SQRT_2;

use pulp::{Simd, WithSimd};

use super::products::OUTLIER_VARIANCE_RATIO;
use super::tiles::Tiles;
use super::{MAX_LANES, get_aligned_slice};
use crate::{Isa, MapsRef, Region};

const MAX_CHANNELS: usize = 32;
/// For blocks of more SIMD vectors than this, the gather costs more than batching saves.
const MAX_BLOCK_VECTORS: usize = 8;
/// Sized so that the packed values fit in the L1 cache.
const MAX_PACKED_VALUES: usize = 5000;

/// Four values for each lane's block.
type Quads = [[f32; 4]; MAX_LANES];

/// The output vector of a block: the weighted upper triangle of its moment matrix, optionally followed by its means.
#[derive(Debug, Clone, Copy)]
pub struct MomentFormat {
    /// Whether the moment is about the mean, not about zero.
    pub central: bool,
    /// Scales each channel to a mean square of one, or to zeros if its mean square is at most this.
    pub normalisation_threshold: Option<f32>,
    /// Whether the triangle includes the diagonal.
    pub include_diagonal: bool,
    /// Whether the channels' means follow the triangle.
    pub include_means: bool,
}

/// Scratch buffer for computing the moments of small blocks, one block per SIMD lane.
#[derive(Debug, Clone, Default)]
pub struct BatchedMoments(Vec<f32>);

impl BatchedMoments {
    /// Writes each region's vector into an equal part of `out`, and returns true.
    ///
    /// Returns false, possibly after writing to `out`, if the caller must process `regions` individually: they are
    /// large, few, unequal in size or masked, or a result is not finite.
    ///
    /// # Panics
    /// If a region fails `Region::check_bounds`, or `out` has another length.
    pub fn compute_moments(
        &mut self,
        isa: Isa,
        maps: MapsRef<'_>,
        regions: &[Region<'_>],
        format: MomentFormat,
        out: &mut [f32],
    ) -> bool {
        let (lane_count, mut shape, mut pixel_count) = (isa.lane_count(), [0, 0], 0);
        for region in regions {
            let [rows, columns] = [region.rows.len(), region.columns.len()];
            if region.mask.is_some() || rows * columns == 0 {
                return false;
            }
            assert!(region.rows.end <= maps.size()[0] && region.columns.end <= maps.size()[1]);
            (shape, pixel_count) = ([shape[0].max(rows), shape[1].max(columns)], pixel_count + rows * columns);
        }
        let area = shape[0] * shape[1];
        let is_supported = lane_count >= 4
            && (1..=MAX_CHANNELS).contains(&maps.channels())
            && area <= MAX_BLOCK_VECTORS * lane_count
            && 2 * pixel_count > area * regions.len().next_multiple_of(lane_count)
            && maps.pixel_count() >= shape[1].next_multiple_of(4)
            && !out.is_empty();
        is_supported
            && regions
                .chunks(lane_count)
                .zip(out.chunks_mut(out.len() / regions.len() * lane_count))
                .all(|(regions, out)| isa.dispatch(Batch { maps, regions, shape, format, out, buffer: &mut self.0 }))
    }
}

struct Batch<'a> {
    maps: MapsRef<'a>,
    /// At most one region per lane. The last region is repeated in the unused lanes.
    regions: &'a [Region<'a>],
    /// The maximum row and column count over `regions`.
    shape: [usize; 2],
    format: MomentFormat,
    out: &'a mut [f32],
    buffer: &'a mut Vec<f32>,
}

/// Each buffer holds one SIMD vector per channel, or per channel pair in rows of `stride`.
struct BatchBuffers<'a, S: Simd> {
    centre: &'a mut [S::f32s],
    /// The mean minus `centre`.
    mean_offset: &'a mut [S::f32s],
    matrix: &'a mut [S::f32s],
    stride: usize,
    packed: &'a mut [S::f32s],
}

impl WithSimd for Batch<'_> {
    type Output = bool;
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        if S::F32_LANES < 4 {
            return false;
        }
        let (n, mut buffer) = (self.maps.channels(), std::mem::take(self.buffer));
        // Tiles and quads overrun by up to 3 elements. An odd `row_len` avoids cache set conflicts.
        let (stride, row_len) =
            (n + 3, (MAX_PACKED_VALUES / (n * S::F32_LANES)).max(self.shape[1].next_multiple_of(4)) | 1);
        let memory = get_aligned_slice(&mut buffer, ((n + 2) * stride + (n + 4) * row_len.max(stride)) * S::F32_LANES);
        let (centre, memory) = S::as_mut_simd_f32s(memory).0.split_at_mut(stride);
        let (mean_offset, memory) = memory.split_at_mut(stride);
        let (matrix, packed) = memory.split_at_mut(n * stride);
        let mut buffers = BatchBuffers::<S> { centre, mean_offset, matrix, stride, packed };

        let mut centre_indices = [0; MAX_LANES];
        for (lane, centre_index) in centre_indices.iter_mut().enumerate().take(S::F32_LANES) {
            let Region { rows, columns, .. } = self.get_region(lane);
            *centre_index = (rows.start + rows.len() / 2) * self.maps.size()[1] + columns.start + columns.len() / 2;
        }
        for first_channel in (0..n).step_by(4) {
            let mut quads = Quads::default();
            for (c, plane) in self.maps.slice_channels(first_channel..n.min(first_channel + 4)).planes().enumerate() {
                for lane in 0..S::F32_LANES {
                    quads[lane][c] = plane[centre_indices[lane]];
                }
            }
            buffers.centre[first_channel..][..4].copy_from_slice(&transpose_to_lanes(simd, &quads));
        }
        // As in `Chunk`: one pass centred on a pixel, and a second pass if that pixel is an outlier.
        for pass in 0..2 {
            self.compute_covariance(simd, &mut buffers, row_len);
            if pass == 1 || !recentre_outliers(simd, &mut buffers, n) {
                break;
            }
        }
        let is_finite = self.write_vectors(simd, buffers);
        *self.buffer = buffer;
        is_finite
    }
}

impl Batch<'_> {
    #[inline(always)]
    fn get_region(&self, lane: usize) -> &Region<'_> {
        &self.regions[lane.min(self.regions.len() - 1)]
    }

    /// Stores the covariances in `matrix` and the means as `centre + mean_offset`.
    #[inline(always)]
    fn compute_covariance<S: Simd>(&self, simd: S, buffers: &mut BatchBuffers<'_, S>, row_len: usize) {
        let (n, zero, read_width) = (self.maps.channels(), simd.splat_f32s(0.0), self.shape[1].next_multiple_of(4));
        buffers.mean_offset.fill(zero);
        buffers.matrix.fill(zero);
        let (mut packed, mut pixel_counts) = (0, zero);
        let (width, last_start) = (self.maps.size()[1], self.maps.pixel_count() - read_width);
        let mut blocks = [[0; 3]; MAX_LANES];
        for (lane, block) in blocks.iter_mut().enumerate().take(S::F32_LANES) {
            let Region { rows, columns, .. } = self.get_region(lane);
            *block = [rows.start * width + columns.start, rows.len(), columns.len()];
        }
        for row in 0..self.shape[0] {
            // Every lane reads `read_width` in-bounds pixels and masks out those outside its span.
            let (mut starts, mut spans, mut used_width) = ([0; MAX_LANES], Quads::default(), 0);
            for lane in 0..S::F32_LANES {
                // `black_box` prevents the compiler from emitting slow gather instructions.
                let [origin, rows, columns] = *std::hint::black_box(&blocks[lane]);
                let (offset, columns) = if row < rows { (origin + row * width, columns) } else { (0, 0) };
                starts[lane] = offset.min(last_start);
                let skipped_count = offset - starts[lane];
                spans[lane] = [skipped_count as i32, (skipped_count + columns) as i32, 0, 0].map(|x| x as f32);
                used_width = used_width.max(skipped_count + columns);
            }
            let [span_start, span_end, ..] = transpose_to_lanes(simd, &spans);
            pixel_counts = simd.add_f32s(pixel_counts, simd.sub_f32s(span_end, span_start));
            for x in (0..used_width).step_by(4) {
                let mut masks = [zero; 4];
                for (i, mask) in masks.iter_mut().enumerate() {
                    let (x, ones) = (simd.splat_f32s((x + i) as i32 as f32), simd.splat_f32s(f32::from_bits(!0)));
                    let before_end = simd.select_f32s(simd.less_than_f32s(x, span_end), ones, zero);
                    *mask = simd.select_f32s(simd.less_than_f32s(x, span_start), zero, before_end);
                }
                for c in 0..n {
                    let (plane, mut quads) = (&self.maps.get_plane(c)[x..], Quads::default());
                    for lane in 0..S::F32_LANES {
                        // SAFETY: `x + 4 <= read_width`, and each start is at least `read_width` before the plane's
                        // end.
                        quads[lane] = unsafe { plane.as_ptr().add(starts[lane]).cast::<[f32; 4]>().read() };
                    }
                    let mut values = transpose_to_lanes(simd, &quads);
                    for i in 0..4 {
                        values[i] = simd.and_f32s(simd.sub_f32s(values[i], buffers.centre[c]), masks[i]);
                    }
                    buffers.packed[c * row_len + packed + x..][..4].copy_from_slice(&values);
                    let sum = simd.add_f32s(simd.add_f32s(values[0], values[1]), simd.add_f32s(values[2], values[3]));
                    buffers.mean_offset[c] = simd.add_f32s(buffers.mean_offset[c], sum);
                }
            }
            packed += used_width;
            if packed + read_width > row_len || row + 1 == self.shape[0] {
                let (packed_stride, len) = (row_len * S::F32_LANES, std::mem::take(&mut packed) * S::F32_LANES);
                Tiles::<S, false> { simd, packed: bytemuck::cast_slice(buffers.packed), packed_stride, len }
                    .compute_products(
                        n,
                        #[inline(always)]
                        |row, column, accumulators| {
                            let entries = &mut buffers.matrix[row * buffers.stride + column..][..4];
                            for i in 0..4 {
                                entries[i] = simd.add_f32s(entries[i], accumulators[i]);
                            }
                        },
                    );
            }
        }
        let inverse_count = simd.div_f32s(simd.splat_f32s(1.0), pixel_counts);
        for mean_offset in &mut *buffers.mean_offset {
            *mean_offset = simd.div_f32s(*mean_offset, pixel_counts);
        }
        for (i, row) in buffers.matrix.chunks_exact_mut(buffers.stride).enumerate() {
            for (entry, &other) in row[i..n].iter_mut().zip(&buffers.mean_offset[i..n]) {
                *entry =
                    simd.negate_mul_add_e_f32s(buffers.mean_offset[i], other, simd.mul_f32s(*entry, inverse_count));
            }
        }
    }

    /// Writes the vectors, and returns whether they are finite.
    #[inline(always)]
    fn write_vectors<S: Simd>(&mut self, simd: S, buffers: BatchBuffers<'_, S>) -> bool {
        let BatchBuffers { centre: means, mean_offset: scales, matrix, stride, packed: entries } = buffers;
        let (n, format, [zero, one]) =
            (self.maps.channels(), self.format, [simd.splat_f32s(0.0), simd.splat_f32s(1.0)]);
        for (mean, &mean_offset) in means.iter_mut().zip(&*scales) {
            *mean = simd.add_f32s(*mean, mean_offset);
        }
        let mut overflows = zero;
        for (i, row) in matrix.chunks_exact_mut(stride).enumerate() {
            if !format.central {
                for (entry, &other) in row[i..n].iter_mut().zip(&means[i..n]) {
                    *entry = simd.mul_add_e_f32s(means[i], other, *entry);
                }
            }
            let is_finite = simd.less_than_or_equal_f32s(simd.abs_f32s(row[i]), simd.splat_f32s(f32::MAX / 2.0));
            overflows = simd.select_f32s(is_finite, overflows, one);
            scales[i] = one;
            if let Some(threshold) = format.normalisation_threshold {
                let has_variance = simd.greater_than_f32s(row[i], simd.splat_f32s(threshold));
                scales[i] = simd.select_f32s(has_variance, simd.div_f32s(one, simd.sqrt_f32s(row[i])), zero);
            }
        }
        let bound = if format.normalisation_threshold.is_some() { 1.0 } else { f32::MAX };
        let (low, high, mut len) = (simd.splat_f32s(-bound), simd.splat_f32s(bound), 0);
        for (i, row) in matrix.chunks_exact(stride).enumerate() {
            for j in i + usize::from(!format.include_diagonal)..n {
                let (low, weight) = if i == j { (zero, one) } else { (low, simd.splat_f32s(SQRT_2)) };
                let scaled = simd.mul_f32s(simd.mul_f32s(row[j], scales[i]), scales[j]);
                entries[len] = simd.mul_f32s(simd.min_f32s(high, simd.max_f32s(low, scaled)), weight);
                len += 1;
            }
        }
        if format.include_means {
            entries[len..][..n].copy_from_slice(&means[..n]);
            len += n;
        }
        assert_eq!(self.out.len(), len * self.regions.len());
        for (quad_index, &vector_group) in entries[..len.next_multiple_of(4)].as_chunks::<4>().0.iter().enumerate() {
            let (vectors, offset) = (simd.interleave_shfl_f32s(vector_group), 4 * quad_index);
            for (out, quad) in self.out.chunks_exact_mut(len).zip(bytemuck::cast_slice::<_, [f32; 4]>(&vectors)) {
                match out[offset..].first_chunk_mut() {
                    Some(out) => *out = *quad,
                    None => {
                        out[offset..].iter_mut().zip(quad).for_each(|(out, &value)| *out = std::hint::black_box(value))
                    }
                }
            }
        }
        simd.reduce_max_f32s(overflows) == 0.0
    }
}

/// Replaces each outlier centre by its mean, and returns whether any was replaced.
#[inline(always)]
fn recentre_outliers<S: Simd>(simd: S, buffers: &mut BatchBuffers<'_, S>, channels: usize) -> bool {
    let mut outlier_flags = simd.splat_f32s(0.0);
    for c in 0..channels {
        let (mean_offset, limit) = (
            buffers.mean_offset[c],
            simd.mul_f32s(simd.splat_f32s(OUTLIER_VARIANCE_RATIO), buffers.matrix[c * buffers.stride + c]),
        );
        let outlier = simd.greater_than_f32s(simd.mul_f32s(mean_offset, mean_offset), limit);
        outlier_flags = simd.select_f32s(outlier, simd.splat_f32s(1.0), outlier_flags);
    }
    let has_outlier = simd.reduce_max_f32s(outlier_flags) > 0.0;
    if has_outlier {
        let outlier = simd.greater_than_f32s(outlier_flags, simd.splat_f32s(0.0));
        for (centre, &mean_offset) in buffers.centre.iter_mut().zip(&*buffers.mean_offset) {
            *centre = simd.select_f32s(outlier, simd.add_f32s(*centre, mean_offset), *centre);
        }
    }
    has_outlier
}

/// Transposes `quads` into four vectors, in pulp's lane order, which `interleave_shfl_f32s` inverts.
#[inline(always)]
fn transpose_to_lanes<S: Simd>(simd: S, quads: &Quads) -> [S::f32s; 4] {
    simd.deinterleave_shfl_f32s(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&quads[..S::F32_LANES])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Blocks, Maps};

    #[test]
    fn every_instruction_set_matches_f64_reference() {
        let (mut rng, mut batched_count) = (fastrand::Rng::with_seed(9), 0);
        for case in 0..160 {
            let (n, grid) = (rng.usize(1..=MAX_CHANNELS), [rng.usize(1..6), rng.usize(2..6)]);
            let [height, width] = grid.map(|cells| cells + rng.usize(0..10 * cells));
            // Ninth powers produce outliers, which trigger the second centring pass. Channel 2 is constant.
            let generate_value =
                |c: usize, _, _| c as f32 / 8.0 + f32::from(c != 2) * (rng.f32() + rng.f32() - 1.0).powi(9);
            let (maps, regions) =
                (Maps::from_fn(n, height, width, generate_value), Blocks::Grid(grid).regions([height, width]).unwrap());
            let normalisation_threshold = (case & 2 != 0).then_some(0.0);
            let format = MomentFormat {
                central: case & 1 != 0,
                normalisation_threshold,
                include_diagonal: case & 4 != 0,
                include_means: case & 8 != 0,
            };
            let compute_reference = |region: &Region<'_>| {
                let pixels = region.rows.clone().flat_map(|y| region.columns.clone().map(move |x| y * width + x));
                let count = pixels.clone().count() as f64;
                let compute_mean =
                    |c| pixels.clone().map(|p| f64::from(maps.view().get_plane(c)[p])).sum::<f64>() / count;
                let means: Vec<f64> = (0..n).map(compute_mean).collect();
                let get_centred =
                    |c, p: usize| f64::from(maps.view().get_plane(c)[p]) - f64::from(format.central) * means[c];
                let compute_moment =
                    |i, j| pixels.clone().map(|p| get_centred(i, p) * get_centred(j, p)).sum::<f64>() / count;
                let compute_scale = |c| {
                    normalisation_threshold
                        .map_or(1.0, |_| if compute_moment(c, c) > 0.0 { compute_moment(c, c).powf(-0.5) } else { 0.0 })
                };
                let scales: Vec<f64> = (0..n).map(compute_scale).collect();
                let pairs = (0..n).flat_map(|i| (i + usize::from(!format.include_diagonal)..n).map(move |j| (i, j)));
                let compute_entry =
                    |(i, j)| compute_moment(i, j) * scales[i] * scales[j] * if i == j { 1.0 } else { 2f64.sqrt() };
                pairs
                    .map(compute_entry)
                    .chain(means.iter().copied().filter(|_| format.include_means))
                    .collect::<Vec<_>>()
            };
            let expected: Vec<f64> = regions.iter().flat_map(compute_reference).collect();
            for isa in Isa::list_available() {
                let mut out = vec![f32::NAN; expected.len()];
                if BatchedMoments::default().compute_moments(isa, maps.view(), &regions, format, &mut out) {
                    batched_count += 1;
                    let is_close = |(&a, b): (&f32, &f64)| (f64::from(a) - b).abs() < 3e-5 * b.abs().max(1.0);
                    assert!(out.iter().zip(&expected).all(is_close), "{isa:?}, case {case}");
                }
            }
        }
        // The test-only 16-lane set is always available; each further SIMD set adds to the count.
        assert!(batched_count > 40, "only {batched_count} cases used the batched kernel");
    }
}
