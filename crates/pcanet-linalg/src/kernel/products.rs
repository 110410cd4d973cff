//! Sums or maxima of the products between channels, over a chunk of pixels.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::packing::{Packer, Packing};
use super::tiles::Tiles;
use super::{MAX_LANES, as_lanes, get_aligned_slice};
use crate::{Isa, Maps, MapsRef};

/// If `(centre - mean)^2` exceeds this multiple of the variance, cancellation loses too much precision.
pub const OUTLIER_VARIANCE_RATIO: f32 = 24.0;
/// A grid's blocks have two distinct widths and few distinct band heights.
const PLAN_CACHE_SIZE: usize = 6;

/// A chunk of a region's pixels, and the product matrix last computed from them.
#[derive(Debug, Clone, Default)]
pub struct Chunk {
    channel_count: usize,
    /// Cached plans, keyed by `[rows, columns, row stride]`. The key of a non-rectangular plan is zero.
    plans: [([usize; 3], Packing); PLAN_CACHE_SIZE],
    /// Indices into `plans`.
    current_plan: usize,
    newest_plan: usize,
    origin: usize,

    /// Subtracted from each channel first.
    pub centre: Vec<f32>,
    /// After `compute_covariance`, each channel's mean minus `centre`. `compute_max_products` subtracts it too, for a
    /// centre with more than f32 precision.
    pub mean_offset: Vec<f32>,
    /// Rows are `get_stride()` apart. Only the upper triangle is valid.
    pub matrix: Vec<f32>,
    /// Each channel's pixels, stored contiguously.
    packed: Vec<f32>,
}

impl Chunk {
    pub fn set_channels(&mut self, channels: usize) {
        if channels != self.channel_count {
            self.channel_count = channels;
            let stride = self.get_stride();
            (self.centre, self.mean_offset) = (vec![0.0; stride], vec![0.0; stride]);
            // One vector of padding allows a full load at any column.
            self.matrix = vec![0.0; channels * stride + MAX_LANES];
        }
    }

    #[inline(always)]
    pub fn channel_count(&self) -> usize {
        self.channel_count
    }

    #[inline(always)]
    pub fn get_stride(&self) -> usize {
        self.channel_count.next_multiple_of(MAX_LANES)
    }

    /// The maximum pixel count of a chunk: fits in the L1 cache, yet amortises the horizontal reductions.
    #[inline(always)]
    pub fn get_capacity(&self, isa: Isa) -> usize {
        match self.channel_count {
            48.. => 512,
            // Wide vectors have slower reductions and fewer iterations per chunk.
            _ if isa.lane_count() == MAX_LANES => 1024,
            15.. => 256,
            _ => 512,
        }
    }

    /// The number of selected pixels.
    #[inline(always)]
    pub fn pixel_count(&self) -> usize {
        self.plans[self.current_plan].1.pixel_count
    }

    /// Selects `runs` of indices into a plane of `pixel_count` values. Use a chunk with only one `isa`.
    pub fn select_runs(&mut self, isa: Isa, runs: &[Range<usize>], pixel_count: usize) {
        self.replace_plan([0; 3]).build_plan(isa.lane_count(), runs.iter().cloned(), pixel_count.max(MAX_LANES));
        self.origin = 0;
    }

    /// Selects a rectangle from `origin`, of at least `MAX_LANES` pixels.
    #[inline(always)]
    pub fn select_rectangle(&mut self, isa: Isa, origin: usize, shape @ [rows, columns, stride]: [usize; 3]) {
        match self.plans.iter().position(|&([a, b, c], _)| a == rows && b == columns && c == stride) {
            Some(index) => self.current_plan = index,
            None => {
                let runs = (0..rows).map(|row| row * stride..row * stride + columns);
                self.replace_plan(shape).build_plan(isa.lane_count(), runs, (rows - 1) * stride + columns);
            }
        }
        self.origin = origin;
    }

    fn replace_plan(&mut self, shape: [usize; 3]) -> &mut Packing {
        self.newest_plan = (self.newest_plan + 1) % PLAN_CACHE_SIZE;
        (self.current_plan, self.plans[self.newest_plan].0) = (self.newest_plan, shape);
        &mut self.plans[self.newest_plan].1
    }

    /// Stores the covariance in `matrix` and the mean as `centre + mean_offset`.
    pub fn compute_covariance(&mut self, isa: Isa, maps: MapsRef<'_>) {
        let centre_index = self.origin + self.plans[self.current_plan].1.centre_index;
        for (centre, plane) in self.centre.iter_mut().zip(maps.planes()) {
            *centre = plane[centre_index];
        }
        // Centring on one pixel needs a single pass, and is accurate unless that pixel is an outlier.
        isa.dispatch(Products::<false> { chunk: self, maps });
        let stride = self.get_stride();
        if (0..self.channel_count)
            .any(|c| self.mean_offset[c] * self.mean_offset[c] > OUTLIER_VARIANCE_RATIO * self.matrix[c * stride + c])
        {
            self.centre.iter_mut().zip(&self.mean_offset).for_each(|(centre, mean_offset)| *centre += mean_offset);
            isa.dispatch(Products::<false> { chunk: self, maps });
        }
    }

    /// Stores the maximum products about `centre + mean_offset` in `matrix`. A NaN pixel gives a NaN on the diagonal.
    pub fn compute_max_products(&mut self, isa: Isa, maps: MapsRef<'_>) {
        isa.dispatch(Products::<true> { chunk: self, maps });
    }
}

struct Products<'a, const MAX: bool> {
    chunk: &'a mut Chunk,
    maps: MapsRef<'a>,
}

impl<const MAX: bool> WithSimd for Products<'_, MAX> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { chunk, maps } = self;
        let (n, stride, packing) = (chunk.channel_count, chunk.get_stride(), &chunk.plans[chunk.current_plan].1);
        let (pixel_count, len) = (packing.pixel_count, packing.len);
        // Segments are loaded in full, so a plane needs at least `MAX_LANES` values.
        let padded = (maps.pixel_count() < MAX_LANES)
            .then(|| Maps::from_fn(n, 1, MAX_LANES, |c, _, x| maps.get_plane(c)[x % maps.pixel_count()]));
        let maps = padded.as_ref().map_or(maps, Maps::view);
        assert!(maps.channels() == n && pixel_count > 0 && packing.lane_count == S::F32_LANES);
        // A stride of an odd number of cache lines avoids cache set conflicts.
        let packed_stride = len.next_multiple_of(2 * MAX_LANES) + MAX_LANES;
        let mut buffer = std::mem::take(&mut chunk.packed);
        let packed = get_aligned_slice(&mut buffer, n * packed_stride);
        let packer = Packer::<S, MAX> { simd, packing, maps, origin: chunk.origin, stride: packed_stride };
        let (mut channel, mut has_nan) = (0, false);
        while channel < n {
            let (out, centre) = (&mut packed[channel * packed_stride..], [&chunk.centre[..], &chunk.mean_offset[..]]);
            let (packed, sums) = match n - channel {
                1 => (1, packer.pack_channels::<1>(channel, centre, out)),
                2 => (2, packer.pack_channels::<2>(channel, centre, out)),
                3 => (3, packer.pack_channels::<3>(channel, centre, out)),
                _ => (4, packer.pack_channels::<4>(channel, centre, out)),
            };
            let sums = reduce_lanes::<S, false>(simd, sums);
            if MAX {
                has_nan |= sums.iter().any(|sum| sum.is_nan());
            } else {
                chunk.mean_offset[channel..][..4].copy_from_slice(&sums.map(|sum| sum / pixel_count as f32));
            }
            channel += packed;
        }

        Tiles::<S, MAX> { simd, packed, packed_stride, len }.compute_products(
            n,
            #[inline(always)]
            |row, column, accumulators| {
                chunk.matrix[row * stride + column..][..4].copy_from_slice(&reduce_lanes::<S, MAX>(simd, accumulators))
            },
        );
        chunk.packed = buffer;
        // SIMD max can drop a NaN, whereas a sum propagates it.
        if has_nan {
            chunk.matrix[0] = f32::NAN;
        }
        let inverse_count = 1.0 / pixel_count as f32;
        if !MAX {
            let (means, _) = S::as_simd_f32s(&chunk.mean_offset);
            for (i, row) in chunk.matrix.chunks_exact_mut(stride).take(n).enumerate() {
                let (mean, vector_range) =
                    (simd.splat_f32s(-chunk.mean_offset[i]), i / S::F32_LANES..n.div_ceil(S::F32_LANES));
                for (entry, &other) in
                    S::as_mut_simd_f32s(row).0[vector_range.clone()].iter_mut().zip(&means[vector_range])
                {
                    *entry = simd.mul_add_e_f32s(mean, other, simd.mul_f32s(*entry, simd.splat_f32s(inverse_count)));
                }
            }
        }
    }
}

/// The sum, or the maximum, across the lanes of each of four vectors.
#[inline(always)]
fn reduce_lanes<S: Simd, const MAX: bool>(simd: S, vectors: [S::f32s; 4]) -> [f32; 4] {
    if S::F32_LANES < 4 {
        return [0, 1, 2, 3].map(|i| as_lanes::<S>(&vectors[i])[0]);
    }
    // After interleaving, lane `i` of every vector comes from `vectors[i % 4]`.
    let [a, b, c, d] = simd.interleave_shfl_f32s(vectors);
    let folded = if MAX {
        simd.max_f32s(simd.max_f32s(a, b), simd.max_f32s(c, d))
    } else {
        simd.add_f32s(simd.add_f32s(a, b), simd.add_f32s(c, d))
    };
    let (quads, _) = as_lanes::<S>(&folded).as_chunks::<4>();
    let mut accumulators = quads[0];
    for quad in &quads[1..] {
        for (accumulator, &value) in accumulators.iter_mut().zip(quad) {
            *accumulator = if !MAX {
                *accumulator + value
            } else if value > *accumulator {
                value
            } else {
                *accumulator
            };
        }
    }
    accumulators
}
