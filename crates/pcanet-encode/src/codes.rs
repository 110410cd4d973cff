use pcanet_linalg::{Isa, MapsRef, Region, compute_max_abs, threshold_bits};

use crate::Error;

/// Responses within this fraction of the image's largest magnitude are treated as zero.
///
/// Otherwise rounding error would determine the bits of constant patches, differently on each instruction set.
pub const DEAD_ZONE: f32 = 1.0 / (1 << 20) as f32;

/// The magnitude up to which responses computed from `image` are treated as zero.
pub fn compute_flatness_threshold(image: MapsRef<'_>) -> f32 {
    DEAD_ZONE * compute_max_abs(image.data())
}

/// A vector of bits at each pixel. Refilling it reuses its memory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Codes {
    /// One plane for each sixteen bits.
    pub(crate) words: Vec<u16>,
    pub(crate) bits: usize,
    pub(crate) size: [usize; 2],
}

impl Codes {
    /// The maximum bit count of a hash code.
    pub const WORD_BITS: usize = crate::MAX_HASH_BITS;

    /// The number of bins in a histogram of `bits` hashed bits.
    pub fn bin_count(bits: usize) -> Result<usize, Error> {
        if bits <= Self::WORD_BITS { Ok(1 << bits) } else { Err(Error::TooManyBins { bits }) }
    }

    pub(crate) fn reshape(&mut self, bits: usize, size: [usize; 2]) {
        (self.bits, self.size) = (bits, size);
        self.words.resize(bits.div_ceil(Self::WORD_BITS) * size[0] * size[1], 0);
    }

    /// Sets one bit for each map, where its value exceeds `flatness_threshold`. The first map is the most significant.
    pub fn binarise(&mut self, maps: MapsRef<'_>, flatness_threshold: f32) {
        self.reshape(maps.channels(), maps.size());
        let pixel_count = maps.pixel_count();
        for (word, codes) in self.words.chunks_exact_mut(pixel_count.max(1)).enumerate() {
            let maps = maps.slice_channels(word * Self::WORD_BITS..maps.channels().min((word + 1) * Self::WORD_BITS));
            threshold_bits(Isa::default(), maps, flatness_threshold, codes);
        }
    }

    /// Each pixel's hash code: its first 16 bits as an integer.
    pub fn values(&self) -> &[u16] {
        &self.words[..self.words.len().min(self.size[0] * self.size[1])]
    }

    /// The histogram of the hashes in a region, scaled to sum to the number of bins; zeros if the region is empty.
    ///
    /// # Panics
    /// If the region fails `Region::check_bounds`, or a hash has no bin in `out`.
    pub fn histogram(&self, region: &Region<'_>, out: &mut [f32]) {
        // `out` holds integer counts as bit patterns until scaling: integer addition is faster, and exact.
        out.fill(0.0);
        let (values, mut pixel_count) = (self.values(), 0);
        region.for_each_run(self.size[1], |run| {
            pixel_count += run.len();
            for &code in &values[run] {
                let bin = &mut out[usize::from(code)];
                *bin = f32::from_bits(bin.to_bits() + 1);
            }
        });
        let scale = out.len() as f32 / pixel_count.max(1) as f32;
        Isa::default().vectorize(
            #[inline(always)]
            || out.iter_mut().for_each(|bin| *bin = bin.to_bits() as i32 as f32 * scale),
        );
    }
}

/// A function applied to each filter response before pooling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Response {
    /// +1 above the dead zone, -1 below it and 0 inside.
    Sign,
    /// `sign(v) sqrt(|v|)`, and 0 inside the dead zone.
    SignedRoot,
    /// `sqrt(|v|)`, and 0 inside the dead zone.
    Root,
}

impl Response {
    /// Writes the function of each of `values` into `out`.
    pub fn transform(self, values: &[f32], flatness_threshold: f32, out: &mut [f32]) {
        #[inline(always)]
        fn map_outside_dead_zone(
            values: &[f32],
            flatness_threshold: f32,
            out: &mut [f32],
            function: impl Fn(f32) -> f32,
        ) {
            for (out, &value) in out.iter_mut().zip(values) {
                *out = if value.abs() > flatness_threshold { function(value) } else { 0.0 };
            }
        }
        Isa::default().vectorize(
            #[inline(always)]
            || match self {
                Self::Sign => map_outside_dead_zone(values, flatness_threshold, out, |value| 1f32.copysign(value)),
                Self::SignedRoot => {
                    map_outside_dead_zone(values, flatness_threshold, out, |value| value.abs().sqrt().copysign(value))
                }
                Self::Root => map_outside_dead_zone(values, flatness_threshold, out, |value| value.abs().sqrt()),
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use pcanet_linalg::Maps;

    use super::*;

    #[test]
    fn histogram_supports_10_bits_and_rejects_40() {
        let maps = Maps::from_fn(10, 33, 31, |bit, y, x| ((y * 31 + x + 1) >> (9 - bit) & 1) as f32);
        let (mut codes, mut histogram) = (Codes::default(), vec![0.0; Codes::bin_count(10).unwrap()]);
        codes.binarise(maps.view(), 0.5);
        assert!(codes.values().iter().copied().eq(1..1024));
        codes.histogram(&Region::whole([33, 31]), &mut histogram);
        assert!(histogram[0] == 0.0 && histogram[1..].iter().all(|&bin| bin == 1024.0 / 1023.0));
        assert!(Codes::bin_count(40).unwrap_err().to_string().contains("2^40 bins (4.4e12 bytes)"));
    }

    #[test]
    fn responses_inside_the_dead_zone_are_zero() {
        let apply_response = |response: Response| {
            let mut out = [9.0; 3];
            response.transform(&[-4.0, 1e-7, 0.25], 1e-6, &mut out);
            out
        };
        assert_eq!(apply_response(Response::Sign), [-1.0, 0.0, 1.0]);
        assert_eq!(apply_response(Response::SignedRoot), [-2.0, 0.0, 0.5]);
        assert_eq!(apply_response(Response::Root), [2.0, 0.0, 0.5]);
    }
}
