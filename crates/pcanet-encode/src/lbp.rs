//! Local binary patterns (Ojala, Pietikäinen and Mäenpää 2002).

use pcanet_linalg::{Isa, MapsRef, Padded, Padding};

use crate::Codes;

/// The bins of a uniform LBP histogram: 58 patterns with at most two transitions, and one for the rest.
pub const UNIFORM_BINS: usize = 59;

pub(crate) const fn is_uniform(pattern: u8) -> bool {
    (pattern ^ pattern.rotate_left(1)).count_ones() <= 2
}

const UNIFORM_BIN_TABLE: [u8; 256] = {
    let (mut bins, mut pattern, mut next_bin) = ([UNIFORM_BINS as u8 - 1; 256], 0, 0);
    while pattern < 256 {
        if is_uniform(pattern as u8) {
            bins[pattern] = next_bin;
            next_bin += 1;
        }
        pattern += 1;
    }
    bins
};

impl Codes {
    /// Sets bit `p` of 8 where the sample at angle `p * 45` degrees (anticlockwise from the right) and distance
    /// `radius` is at least the centre value minus `flatness_threshold`. Samples are interpolated bilinearly in the
    /// first plane of `image`, with reflect padding.
    pub fn compute_lbp(&mut self, image: MapsRef<'_>, radius: f32, flatness_threshold: f32, padded: &mut Padded) {
        self.reshape(8, image.size());
        self.words.fill(0);
        padded.fill_from(image.slice_channels(0..1), radius as usize + 1, Padding::Reflect);
        let diagonal = radius * std::f32::consts::FRAC_1_SQRT_2;
        let points = [[0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1], [1, 0], [1, 1isize]];
        Isa::default().vectorize(
            #[inline(always)]
            || {
                for (y, codes) in self.words.chunks_exact_mut(image.size()[1].max(1)).enumerate() {
                    let centre = &padded.get_row(0, y, [0, 0])[..codes.len()];
                    for (bit, [dy, dx]) in points.into_iter().enumerate() {
                        let axis_distance = if dy * dx == 0 { radius } else { diagonal };
                        let (integer_offset, fraction) = (axis_distance as isize, axis_distance.fract());
                        let (y0, y1, x0, x1) = (
                            dy * integer_offset,
                            dy * (integer_offset + 1),
                            dx * integer_offset,
                            dx * (integer_offset + 1),
                        );
                        let (a, b) = (
                            &padded.get_row(0, y, [y0, x0])[..centre.len()],
                            &padded.get_row(0, y, [y0, x1])[..centre.len()],
                        );
                        let (c, d) = (
                            &padded.get_row(0, y, [y1, x0])[..centre.len()],
                            &padded.get_row(0, y, [y1, x1])[..centre.len()],
                        );
                        for x in 0..centre.len() {
                            let (inner, outer) = (a[x] + fraction * (b[x] - a[x]), c[x] + fraction * (d[x] - c[x]));
                            codes[x] |=
                                u16::from(inner + fraction * (outer - inner) - centre[x] >= -flatness_threshold) << bit;
                        }
                    }
                }
            },
        );
    }

    /// Replaces each local binary pattern by its bin among the [`UNIFORM_BINS`].
    pub fn map_to_uniform_bins(&mut self) {
        self.words.iter_mut().for_each(|code| *code = UNIFORM_BIN_TABLE[usize::from(*code as u8)].into());
    }
}

#[cfg(test)]
mod tests {
    use pcanet_linalg::Maps;

    use super::*;

    #[test]
    fn patterns_agree_with_direct_interpolation() {
        let mut rng = fastrand::Rng::with_seed(9);
        let image = Maps::from_fn(1, 20, 27, |_, _, _| rng.f32());
        let sample_bilinear = |y: f64, x: f64| {
            let compute_triangle_weight =
                |position: usize, centre: f64| (1.0 - (position as f64 - centre).abs()).max(0.0);
            image
                .data()
                .iter()
                .enumerate()
                .map(|(i, &v)| f64::from(v) * compute_triangle_weight(i / 27, y) * compute_triangle_weight(i % 27, x))
                .sum::<f64>()
        };
        for radius in [1.0, 1.5, 2.0, 3.0] {
            let mut codes = Codes::default();
            codes.compute_lbp(image.view(), radius as f32, 0.0, &mut Padded::default());
            for (y, x) in (4..16).flat_map(|y| (4..23).map(move |x| (y, x))) {
                let compute_bit = |p: u16| {
                    let (sin, cos) = (f64::from(p) * std::f64::consts::FRAC_PI_4).sin_cos();
                    u16::from(
                        sample_bilinear(y as f64 - radius * sin, x as f64 + radius * cos)
                            >= sample_bilinear(y as f64, x as f64),
                    ) << p
                };
                assert_eq!(codes.values()[y * 27 + x], (0..8).map(compute_bit).sum::<u16>());
            }
        }
    }

    #[test]
    fn uniform_patterns_map_to_58_bins() {
        assert_eq!((UNIFORM_BIN_TABLE[0], UNIFORM_BIN_TABLE[255], UNIFORM_BIN_TABLE[0b0101_0000]), (0, 57, 58));
    }
}
