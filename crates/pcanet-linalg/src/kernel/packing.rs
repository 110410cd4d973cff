//! Packs each channel's pixels contiguously into aligned SIMD vectors.
//!
//! A small block's row length is not a multiple of the lane count, and unaligned stores cost more than the products.
//! Each row's remainder is therefore read as a masked segment, and narrow segments share a vector.

use std::ops::Range;

use pulp::Simd;

use super::{MAX_LANES, load_vector, store_vector};
use crate::{MapsRef, prefetch_element};

const SEGMENT_WIDTHS: [usize; 3] = [4, 8, MAX_LANES];

/// A plan for reading pixels of a plane. Indices are relative to an origin, so blocks of equal shape share a plan.
#[derive(Debug, Clone, Default)]
pub struct Packing {
    /// The SIMD lane count of the plan.
    pub lane_count: usize,
    /// The exclusive upper bound of the indices read.
    extent: usize,
    /// The offset to the next chunk of a large region.
    prefetch_distance: usize,
    /// The number of selected pixels.
    pub pixel_count: usize,
    /// The index of a selected pixel near the centre.
    pub centre_index: usize,
    /// The length of a packed row.
    pub len: usize,
    /// The start index of each full vector.
    full_vector_starts: Vec<usize>,
    /// For each of `SEGMENT_WIDTHS`: the segments' start indices, and a mask that is all ones for selected pixels.
    segments: [(Vec<usize>, Vec<u32>); 3],
}

impl Packing {
    /// Builds the plan for `runs`, whose indices are below `extent`. Requires `extent >= MAX_LANES`.
    pub fn build_plan(&mut self, lane_count: usize, runs: impl ExactSizeIterator<Item = Range<usize>>, extent: usize) {
        assert!(extent >= MAX_LANES);
        (self.lane_count, self.extent, self.pixel_count) = (lane_count, extent, 0);
        self.full_vector_starts.clear();
        for (starts, masks) in &mut self.segments {
            starts.clear();
            masks.clear();
        }
        let (middle_run_index, mut first) = (runs.len() / 2, None);
        for (run_index, run) in runs.enumerate() {
            assert!(run.start < run.end && run.end <= extent);
            if run_index == middle_run_index {
                self.centre_index = run.start + run.len() / 2;
            }
            self.pixel_count += run.len();
            self.prefetch_distance = run.end - *first.get_or_insert(run.start);
            let remainder = run.end - (run.len() & (lane_count - 1))..run.end;
            self.full_vector_starts.extend((run.start..remainder.start).step_by(lane_count));
            if !remainder.is_empty() {
                let width_index = SEGMENT_WIDTHS.partition_point(|&width| width < remainder.len());
                let (width, (starts, masks)) = (SEGMENT_WIDTHS[width_index], &mut self.segments[width_index]);
                let start = remainder.start.min(extent - width);
                starts.push(start);
                let first = masks.len() + remainder.start - start;
                masks.resize(masks.len() + width, 0);
                masks[first..][..remainder.len()].fill(!0);
            }
        }
        self.len = self.full_vector_starts.len() * lane_count;
        for ((starts, masks), width) in self.segments.iter_mut().zip(SEGMENT_WIDTHS) {
            masks.resize(masks.len().next_multiple_of(lane_count), 0);
            starts.resize(masks.len() / width, 0);
            self.len += masks.len();
        }
    }
}

/// Packs channels of one chunk.
pub struct Packer<'a, S: Simd, const MAX: bool> {
    pub simd: S,
    /// Built for the lane count of `S`.
    pub packing: &'a Packing,
    pub maps: MapsRef<'a>,
    pub origin: usize,

    /// The stride between packed rows.
    pub stride: usize,
}

/// The state of packing `C` channels.
struct PackState<'a, S: Simd, const C: usize> {
    /// Each plane, from the origin.
    planes: [&'a [f32]; C],
    centre: [S::f32s; C],
    mean_offset: [S::f32s; C],
    sums: [S::f32s; 4],
    out: &'a mut [f32],
    write_offset: usize,
}

impl<S: Simd, const MAX: bool> Packer<'_, S, MAX> {
    /// Packs `C` channels starting at `first_channel` into rows of `out`, and returns their per-lane sums. Subtracts
    /// `centre`, and `mean_offset` too if `MAX`.
    #[inline(always)]
    pub fn pack_channels<const C: usize>(
        &self,
        first_channel: usize,
        [centre, mean_offset]: [&[f32]; 2],
        out: &mut [f32],
    ) -> [S::f32s; 4] {
        let (simd, zero) = (self.simd, self.simd.splat_f32s(0.0));
        assert!(out.len() >= C * self.stride && self.stride >= self.packing.len);
        let mut state = PackState::<S, C> {
            planes: [&[]; C],
            centre: [zero; C],
            mean_offset: [zero; C],
            sums: [zero; 4],
            out,
            write_offset: 0,
        };
        for c in 0..C {
            state.planes[c] = &self.maps.get_plane(first_channel + c)[self.origin..][..self.packing.extent];
            (state.centre[c], state.mean_offset[c]) =
                (simd.splat_f32s(centre[first_channel + c]), simd.splat_f32s(mean_offset[first_channel + c]));
        }
        for &offset in &self.packing.full_vector_starts {
            for c in 0..C {
                prefetch_element(state.planes[c], offset + self.packing.prefetch_distance);
                // SAFETY: the plan keeps every read below its extent.
                let values = self.subtract_centre(&state, c, unsafe { load_vector::<S>(state.planes[c], offset) });
                self.store_and_sum(&mut state, c, values);
            }
            state.write_offset += S::F32_LANES;
        }
        self.pack_segments::<C, 4>(&mut state, &self.packing.segments[0]);
        self.pack_segments::<C, 8>(&mut state, &self.packing.segments[1]);
        self.pack_segments::<C, MAX_LANES>(&mut state, &self.packing.segments[2]);
        state.sums
    }

    #[inline(always)]
    fn pack_segments<const C: usize, const W: usize>(
        &self,
        state: &mut PackState<'_, S, C>,
        segments: &(Vec<usize>, Vec<u32>),
    ) {
        if W > S::F32_LANES {
            return;
        }
        let (simd, (starts, masks)) = (self.simd, segments);
        for (starts, mask) in starts.chunks_exact(S::F32_LANES / W).zip(masks.chunks_exact(S::F32_LANES)) {
            // SAFETY: the mask is one vector long.
            let mask = unsafe { load_vector::<S>(bytemuck::cast_slice(mask), 0) };
            // A local copy prevents the compiler from reloading `starts` after each store.
            let mut local_starts = [0; MAX_LANES / 4];
            local_starts[..S::F32_LANES / W].copy_from_slice(starts);
            let starts = &local_starts[..S::F32_LANES / W];
            for c in 0..C {
                let mut gathered = [0.0; MAX_LANES];
                for (segment, &start) in gathered.as_chunks_mut::<W>().0.iter_mut().zip(starts) {
                    // SAFETY: the plan keeps every read below its extent.
                    *segment = unsafe { state.planes[c].as_ptr().add(start).cast::<[f32; W]>().read() };
                }
                // SAFETY: no vector is longer than `gathered`.
                let values = unsafe { load_vector::<S>(&gathered, 0) };
                // Masked lanes become zero (neutral for sums) or a duplicate pixel (neutral for maxima).
                let values = if MAX {
                    let fill_value = simd.splat_f32s(state.planes[c][self.packing.centre_index]);
                    self.subtract_centre(
                        state,
                        c,
                        simd.xor_f32s(fill_value, simd.and_f32s(simd.xor_f32s(values, fill_value), mask)),
                    )
                } else {
                    simd.and_f32s(self.subtract_centre(state, c, values), mask)
                };
                self.store_and_sum(state, c, values);
            }
            state.write_offset += S::F32_LANES;
        }
    }

    #[inline(always)]
    fn subtract_centre<const C: usize>(&self, state: &PackState<'_, S, C>, c: usize, values: S::f32s) -> S::f32s {
        let values = self.simd.sub_f32s(values, state.centre[c]);
        if MAX { self.simd.sub_f32s(values, state.mean_offset[c]) } else { values }
    }

    #[inline(always)]
    fn store_and_sum<const C: usize>(&self, state: &mut PackState<'_, S, C>, c: usize, values: S::f32s) {
        // SAFETY: the stored vectors total `packing.len`, which `pack_channels` has checked against `out`.
        unsafe { store_vector::<S>(state.out, c * self.stride + state.write_offset, values) };
        state.sums[c] = self.simd.add_f32s(state.sums[c], values);
    }
}
