//! Operations on whole slices.

use pulp::{Simd, WithSimd};

use super::load_vector;
use crate::{Isa, MapsRef};

/// The inner product, over the length of the shorter slice.
pub fn compute_dot(isa: Isa, a: &[f32], b: &[f32]) -> f32 {
    struct Dot<'a>(&'a [f32], &'a [f32]);
    impl WithSimd for Dot<'_> {
        type Output = f32;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f32 {
            let ((a, a_tail), (b, b_tail)) = (S::as_simd_f32s(self.0), S::as_simd_f32s(self.1));
            let ((a_chunks, a), (b_chunks, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
            let mut sums = [simd.splat_f32s(0.0); 4];
            for (a, b) in a_chunks.iter().zip(b_chunks) {
                for i in 0..4 {
                    sums[i] = simd.mul_add_e_f32s(a[i], b[i], sums[i]);
                }
            }
            let mut sum = simd.add_f32s(simd.add_f32s(sums[0], sums[1]), simd.add_f32s(sums[2], sums[3]));
            for (&a, &b) in a.iter().zip(b) {
                sum = simd.mul_add_e_f32s(a, b, sum);
            }
            simd.reduce_sum_f32s(sum) + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f32>()
        }
    }
    let len = a.len().min(b.len());
    isa.dispatch(Dot(&a[..len], &b[..len]))
}

/// `accumulator += scale * values`.
pub fn add_scaled(isa: Isa, accumulator: &mut [f32], scale: f32, values: &[f32]) {
    isa.vectorize(
        #[inline(always)]
        || accumulator.iter_mut().zip(values).for_each(|(accumulator, value)| *accumulator += scale * value),
    );
}

/// The largest magnitude, which is NaN if any value is.
pub fn compute_max_abs(values: &[f32]) -> f32 {
    // Non-negative floats order like their bit patterns, with NaN above infinity.
    f32::from_bits(Isa::default().vectorize(
        #[inline(always)]
        || values.iter().fold(0, |max_bits, value| value.abs().to_bits().max(max_bits)),
    ))
}

/// Whether no value is a NaN or an infinity.
pub fn is_all_finite(values: &[f32]) -> bool {
    compute_max_abs(values).is_finite()
}

/// Packs one bit per map (at most 16) for each pixel, set where the map exceeds `threshold`. The first map is the most
/// significant bit.
///
/// # Panics
/// Unless `out` has one word for each pixel.
pub fn threshold_bits(isa: Isa, maps: MapsRef<'_>, threshold: f32, out: &mut [u16]) {
    struct ThresholdBits<'a>(MapsRef<'a>, f32, &'a mut [u16]);
    impl WithSimd for ThresholdBits<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            const VECTORS: usize = 4;
            let (Self(maps, threshold, out), run_len) = (self, VECTORS * S::F32_LANES);
            let (data, pixel_count) = (maps.data(), maps.pixel_count());
            assert_eq!(out.len(), pixel_count);
            let limit = simd.splat_f32s(threshold);
            if pixel_count < run_len {
                for (pixel, out) in out.iter_mut().enumerate() {
                    *out = maps.planes().fold(0, |word, plane| word << 1 | u16::from(plane[pixel] > threshold));
                }
                return;
            }
            // The last run overlaps the previous one.
            for run_start in (0..pixel_count).step_by(run_len).map(|run_start| run_start.min(pixel_count - run_len)) {
                let mut words = [simd.splat_u32s(0); VECTORS];
                for channel in 0..maps.channels() {
                    let bit = simd.splat_u32s(1 << (maps.channels() - 1 - channel));
                    for (v, word) in words.iter_mut().enumerate() {
                        let offset = channel * pixel_count + run_start + v * S::F32_LANES;
                        // SAFETY: the run is inside the plane.
                        let is_above = simd.greater_than_f32s(unsafe { load_vector::<S>(data, offset) }, limit);
                        *word = simd.select_u32s(is_above, simd.or_u32s(*word, bit), *word);
                    }
                }
                for (out, &word) in out[run_start..][..run_len]
                    .iter_mut()
                    .zip(std::hint::black_box(bytemuck::cast_slice::<_, u32>(&words)))
                {
                    *out = word as u16;
                }
            }
        }
    }
    isa.dispatch(ThresholdBits(maps, threshold, out));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_agrees_with_f64_at_every_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (isa, len) in Isa::list_available().into_iter().flat_map(|isa| (0..150).map(move |len| (isa, len))) {
            let [a, b]: [Vec<f32>; 2] = [(); 2].map(|()| (0..len).map(|_| rng.f32() - 0.5).collect());
            let expected: f64 = a.iter().zip(&b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
            assert!((f64::from(compute_dot(isa, &a, &b)) - expected).abs() < 3e-6);
            let mut accumulator = a.clone();
            add_scaled(isa, &mut accumulator, 2.0, &b);
            assert!((0..len).all(|i| accumulator[i] == a[i] + 2.0 * b[i]));
        }
    }

    #[test]
    fn every_instruction_set_sets_the_same_bits() {
        let mut rng = fastrand::Rng::with_seed(2);
        for (isa, bits) in Isa::list_available().into_iter().flat_map(|isa| (1..=16).map(move |bits| (isa, bits))) {
            let words: Vec<u16> = (0..19 * bits).map(|_| rng.u16(..) >> (16 - bits)).collect();
            let maps =
                crate::Maps::from_fn(bits, 1, words.len(), |c, _, x| f32::from(1 + (words[x] >> (bits - 1 - c) & 1)));
            let mut actual = vec![0; words.len()];
            threshold_bits(isa, maps.view(), 1.0, &mut actual);
            assert_eq!(actual, words, "{isa:?}");
        }
    }

    #[test]
    fn max_abs_propagates_nan() {
        assert_eq!(compute_max_abs(&[1.0, -3.0, 2.0]), 3.0);
        assert!(!is_all_finite(&[1.0, f32::NAN, 2.0]) && !is_all_finite(&[f32::NEG_INFINITY]));
    }
}
