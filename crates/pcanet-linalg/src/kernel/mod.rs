//! SIMD kernels. Every function called from a dispatch is `#[inline(always)]`: otherwise it is compiled without the
//! target features and runs many times slower.

pub mod batched_moments;
pub mod filter;
mod packing;
pub mod products;
mod tiles;
mod triangle;
pub mod variogram;
pub mod vector;

use pulp::Simd;

/// The maximum f32 lane count over all instruction sets.
pub const MAX_LANES: usize = 16;

/// # Safety
/// `offset + S::F32_LANES` is at most `values.len()`.
#[inline(always)]
unsafe fn load_vector<S: Simd>(values: &[f32], offset: usize) -> S::f32s {
    debug_assert!(offset + S::F32_LANES <= values.len());
    unsafe { values.as_ptr().add(offset).cast::<S::f32s>().read_unaligned() }
}

/// # Safety
/// `offset + S::F32_LANES` is at most `values.len()`.
#[inline(always)]
unsafe fn store_vector<S: Simd>(values: &mut [f32], offset: usize, vector: S::f32s) {
    debug_assert!(offset + S::F32_LANES <= values.len());
    unsafe { values.as_mut_ptr().add(offset).cast::<S::f32s>().write_unaligned(vector) }
}

#[inline(always)]
pub fn as_lanes<S: Simd>(vector: &S::f32s) -> &[f32] {
    bytemuck::cast_slice(std::slice::from_ref(vector))
}

/// Returns `len` values of `buffer`, aligned to a cache line.
#[inline(always)]
fn get_aligned_slice(buffer: &mut Vec<f32>, len: usize) -> &mut [f32] {
    if buffer.len() < len + MAX_LANES {
        buffer.resize(len + MAX_LANES, 0.0);
    }
    let start = buffer.as_ptr().align_offset(4 * MAX_LANES) % MAX_LANES;
    &mut buffer[start..][..len]
}
