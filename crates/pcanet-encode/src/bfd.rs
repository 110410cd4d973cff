use pcanet_linalg::Isa;

use crate::Codes;

/// The binary feature difference: equations 1 to 3 of Fan et al. 2018.
///
/// At a pixel with bit vector `b`, it is `sgn(|b| - |mu|) * |b - mu|`, where `mu` is the mean of `b` over the whole
/// map. As printed, `sgn(v)` is 1 for `v >= 0` and 0 otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bfd {
    /// Round each entry of `mu` to 0 or 1 (BFD-I).
    pub integer_mean: bool,
    /// Let `sgn` be -1 instead of 0 below zero.
    pub signed: bool,
    /// Use the L1 norm instead of L2.
    pub l1_norm: bool,
}

impl Bfd {
    /// BFD-F as printed.
    pub const FLOAT: Self = Self { integer_mean: false, signed: false, l1_norm: false };
    /// BFD-I as printed.
    pub const INTEGER: Self = Self { integer_mean: true, ..Self::FLOAT };

    /// Writes each pixel's difference into `out`.
    pub fn encode(self, codes: &Codes, out: &mut [f32]) {
        let pixel_count = out.len().min(codes.values().len());
        if pixel_count == 0 {
            return;
        }
        Isa::default().vectorize(
            #[inline(always)]
            || {
                let mut means = Vec::with_capacity(codes.bits);
                for bit in 0..codes.bits {
                    let words = &codes.words[bit / Codes::WORD_BITS * codes.values().len()..][..codes.values().len()];
                    let mean = count_set_bits(words, 1 << (bit % Codes::WORD_BITS)) as f64 / words.len() as f64;
                    means.push(if self.integer_mean { (mean + 0.5).floor() } else { mean });
                }
                let raise_to_order = |value: f64| if self.l1_norm { value } else { value * value };
                // Each bit's term when clear and when set. A bit vector's norm, raised to the norm's order, is its
                // popcount.
                let terms: Vec<_> = means
                    .iter()
                    .map(|&mean| [raise_to_order(mean) as f32, raise_to_order(1.0 - mean) as f32])
                    .collect();
                let min_popcount = means.iter().map(|&mean| raise_to_order(mean)).sum::<f64>().ceil() as u32;
                if codes.bits <= Codes::WORD_BITS && 1 << codes.bits <= 2 * pixel_count {
                    apply_lookup_table(
                        &self.build_lookup_table(&terms, min_popcount),
                        &codes.words[..pixel_count],
                        &mut out[..pixel_count],
                    );
                } else {
                    self.encode_per_pixel(codes, &terms, min_popcount, &mut out[..pixel_count]);
                }
            },
        );
    }

    #[inline(always)]
    fn compute_signed_norm(self, sum: f32, popcount: u32, min_popcount: u32) -> f32 {
        let sign = if popcount >= min_popcount { 1.0 } else { -f32::from(self.signed) };
        sign * if self.l1_norm { sum } else { sum.sqrt() }
    }

    #[inline(always)]
    fn build_lookup_table(self, terms: &[[f32; 2]], min_popcount: u32) -> Vec<f32> {
        let mut table = vec![0.0; 1 << terms.len()];
        for (bit, [if_clear, if_set]) in terms.iter().enumerate() {
            let (clear, set) = table.split_at_mut(1 << bit);
            for (clear, set) in clear.iter_mut().zip(set) {
                (*clear, *set) = (*clear + if_clear, *clear + if_set);
            }
        }
        for (code, sum) in table.iter_mut().enumerate() {
            *sum = self.compute_signed_norm(*sum, (code as u32).count_ones(), min_popcount);
        }
        table
    }

    #[inline(always)]
    fn encode_per_pixel(self, codes: &Codes, terms: &[[f32; 2]], min_popcount: u32, out: &mut [f32]) {
        const CHUNK_PIXELS: usize = 256;
        for (chunk_index, out) in out.chunks_mut(CHUNK_PIXELS).enumerate() {
            let mut popcount = [0u32; CHUNK_PIXELS];
            out.fill(0.0);
            for (bit, &[if_clear, if_set]) in terms.iter().enumerate() {
                let words = &codes.words[bit / Codes::WORD_BITS * codes.values().len() + chunk_index * CHUNK_PIXELS..]
                    [..out.len()];
                for ((out, popcount), &word) in out.iter_mut().zip(&mut popcount).zip(words) {
                    let is_set = u32::from(word) & 1 << (bit % Codes::WORD_BITS) != 0;
                    *out += if is_set { if_set } else { if_clear };
                    *popcount += u32::from(is_set);
                }
            }
            for (out, popcount) in out.iter_mut().zip(popcount) {
                *out = self.compute_signed_norm(*out, popcount, min_popcount);
            }
        }
    }
}

/// `table.len()` must be a power of two.
#[inline(always)]
fn apply_lookup_table(table: &[f32], codes: &[u16], out: &mut [f32]) {
    let mask = table.len() - 1;
    let table = &table[..=mask];
    let ((code_chunks, codes), (chunks, out)) = (codes.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (chunk, codes) in chunks.iter_mut().zip(code_chunks) {
        for i in 0..8 {
            chunk[i] = table[usize::from(codes[i]) & mask];
        }
    }
    out.iter_mut().zip(codes).for_each(|(out, &code)| *out = table[usize::from(code) & mask]);
}

#[inline(always)]
fn count_set_bits(words: &[u16], bit_mask: u16) -> usize {
    let mut total = 0;
    // 16-bit counters double the lane count.
    for chunk in words.chunks(1 << 15) {
        total +=
            usize::from(chunk.iter().fold(0u16, |count, word| count.wrapping_add(u16::from(word & bit_mask != 0))));
    }
    total
}

#[cfg(test)]
mod tests {
    use pcanet_linalg::Maps;

    use super::*;

    #[test]
    fn every_variant_agrees_with_the_equations_in_f64() {
        let mut rng = fastrand::Rng::with_seed(8);
        for case in 0..64 {
            let bfd = Bfd { integer_mean: case & 1 != 0, signed: case & 2 != 0, l1_norm: case & 4 != 0 };
            let (bits, pixel_count) = ([3, 10, 16, 37][case / 8 % 4], [301, 4999][case / 32]);
            let maps =
                Maps::from_fn(bits, 1, pixel_count, |bit, _, _| f32::from(rng.f32() < 0.2 + 0.13 * (bit % 5) as f32));
            let (mut codes, mut out) = (Codes::default(), vec![f32::NAN; pixel_count]);
            codes.binarise(maps.view(), 0.5);
            bfd.encode(&codes, &mut out);
            let mean = maps.view().planes().map(|plane| f64::from(plane.iter().sum::<f32>()) / pixel_count as f64);
            let mean: Vec<f64> = mean.map(|mean| if bfd.integer_mean { mean.round() } else { mean }).collect();
            let order = if bfd.l1_norm { 1.0 } else { 2.0 };
            let compute_norm =
                |vector: &[f64]| vector.iter().map(|value| value.abs().powf(order)).sum::<f64>().powf(1.0 / order);
            for (pixel, &value) in out.iter().enumerate() {
                let b: Vec<f64> = maps.view().planes().map(|plane| plane[pixel].into()).collect();
                let sign = if compute_norm(&b) >= compute_norm(&mean) { 1.0 } else { -f64::from(bfd.signed) };
                let difference: Vec<f64> = b.iter().zip(&mean).map(|(b, mean)| b - mean).collect();
                assert!((f64::from(value) - sign * compute_norm(&difference)).abs() < 2e-5, "{bfd:?}, {bits} bits");
            }
        }
    }
}
