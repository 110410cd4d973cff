//! Correlation of planes with a bank of filters.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::{as_lanes, load_vector, store_vector};
use crate::{Blocks, Error, Isa, Padded};

/// The largest filter count whose accumulators, for two pixel vectors, fit in 16 registers.
const MAX_TILE_FILTERS: usize = 6;
const STRIP_PIXELS: usize = 2400;
/// The minimum pixel count at which one image is processed in parallel.
pub const PARALLEL_PIXELS: usize = 1 << 17;

/// Square filters of odd size, laid out for the filtering kernel.
#[derive(Debug, Clone, PartialEq)]
pub struct FilterBank {
    size: usize,
    channels: usize,
    filter_count: usize,
    /// `[channel, row, column]` of each tap, in the order of summation.
    taps: Vec<[usize; 3]>,
    /// Each tile's filters, and their weights as `[tap][filter]`.
    tiles: Vec<(Range<usize>, Vec<f32>)>,
}

impl FilterBank {
    /// Builds a bank from weights laid out as `[filter][channel][row][column]`.
    pub fn new(weights: &[f32], filter_count: usize, channels: usize, size: usize) -> Result<Self, Error> {
        crate::error::check_shape(weights.len(), &[filter_count, channels, size, size])?;
        if size.is_multiple_of(2) || weights.is_empty() {
            return Err(Error::from_setting("filter_size", size, "a bank needs at least one filter, of odd size"));
        }
        // In row-major order, a smooth filter's partial sums grow until their rounding error exceeds the dead zone on
        // constant patches. A golden-ratio tap order keeps the partial sums near zero.
        let len = channels * size * size;
        let mut order: Vec<usize> = (0..len).collect();
        order.sort_by_key(|&tap| (tap as u32).wrapping_mul(0x9E37_79B9));
        let taps = order.iter().map(|tap| [tap / (size * size), tap / size % size, tap % size]).collect();
        let build_tile = |filters: Range<usize>| {
            let tap_major_weights =
                order.iter().flat_map(|tap| filters.clone().map(move |filter| weights[filter * len + tap]));
            (filters.clone(), tap_major_weights.collect())
        };
        Ok(Self {
            size,
            channels,
            filter_count,
            taps,
            tiles: Blocks::split_range(filter_count, filter_count.div_ceil(MAX_TILE_FILTERS)).map(build_tile).collect(),
        })
    }

    /// Writes each filter's response into `out`, one plane for each filter. Large images use several threads.
    ///
    /// `out[f][y][x] = sum over c, i, j of weight[f][c][i][j] * input[c][y + i - r][x + j - r]`, with `r = size / 2`.
    ///
    /// # Panics
    /// If `input` lacks the bank's channels or a border of `size / 2`, or `out` is too short.
    pub fn correlate(&self, isa: Isa, input: &Padded, mut out: &mut [f32]) {
        let [height, width] = input.get_size();
        assert!(input.channel_count() == self.channels && input.get_border() == self.size / 2);
        assert!(out.len() >= self.filter_count * height * width);
        if width == 0 {
            return;
        }
        let offsets: Vec<usize> = self
            .taps
            .iter()
            .map(|[channel, y, x]| channel * input.get_plane_len() + y * input.get_stride() + x)
            .collect();
        let mut tiles: Vec<_> = self
            .tiles
            .iter()
            .filter_map(|(filters, weights)| Some((weights, out.split_off_mut(..filters.len() * height * width)?)))
            .collect();
        let run_tile = |(weights, out): &mut (&Vec<f32>, &mut [f32]), rows| {
            isa.dispatch(Tile { input, offsets: &offsets, weights, rows, out });
        };
        if height * width >= PARALLEL_PIXELS {
            return tiles.par_iter_mut().for_each(|tile| run_tile(tile, 0..height));
        }
        // Process in strips, so that the input stays in cache across tiles.
        let strip_height = (STRIP_PIXELS / width).max(2);
        for first_row in (0..height).step_by(strip_height) {
            tiles.iter_mut().for_each(|tile| run_tile(tile, first_row..height.min(first_row + strip_height)));
        }
    }
}

struct Tile<'a> {
    input: &'a Padded,
    offsets: &'a [usize],
    weights: &'a [f32],
    rows: Range<usize>,
    out: &'a mut [f32],
}

impl WithSimd for Tile<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match (self.weights.len() / self.offsets.len(), S::REGISTER_COUNT >= 32) {
            (1, _) => self.correlate_tile::<S, 1, 4>(simd),
            (2, _) => self.correlate_tile::<S, 2, 4>(simd),
            (3, false) => self.correlate_tile::<S, 3, 3>(simd),
            // Three vectors would need all sixteen registers, and the compiler then spills a sum.
            (4, false) => self.correlate_tile::<S, 4, 2>(simd),
            (5, false) => self.correlate_tile::<S, 5, 2>(simd),
            (_, false) => self.correlate_tile::<S, 6, 2>(simd),
            (3, true) => self.correlate_tile::<S, 3, 4>(simd),
            (4, true) => self.correlate_tile::<S, 4, 4>(simd),
            (5, true) => self.correlate_tile::<S, 5, 4>(simd),
            (_, true) => self.correlate_tile::<S, 6, 4>(simd),
        }
    }
}

impl Tile<'_> {
    /// Keeps `F * V` accumulators (`F` filters, `V` pixel vectors) in registers, so that each load is used `F` times.
    #[inline(always)]
    fn correlate_tile<S: Simd, const F: usize, const V: usize>(self, simd: S) {
        let ([height, width], stride, data) = (self.input.get_size(), self.input.get_stride(), self.input.as_slice());
        // A row's last vector overlaps the previous one, to stay in bounds.
        let last_x = width.saturating_sub(S::F32_LANES);
        let (weights, _) = self.weights.as_chunks::<F>();
        let (mut y, mut x) = (self.rows.start, 0);
        while y < self.rows.end {
            let (mut sources, mut targets) = ([0; V], [0; V]);
            for v in 0..V {
                let (row, column) = (y.min(self.rows.end - 1), x.min(last_x));
                (sources[v], targets[v]) = (row * stride + column, row * width + column);
                (y, x) = if x >= last_x { (y + 1, 0) } else { (y, x + S::F32_LANES) };
            }
            let mut sums = [[simd.splat_f32s(0.0); V]; F];
            for (&offset, weights) in self.offsets.iter().zip(weights) {
                let mut pixels = [simd.splat_f32s(0.0); V];
                for v in 0..V {
                    // SAFETY: every tap is inside the padded planes, and `Padded::TAIL_PADDING` covers one vector.
                    pixels[v] = unsafe { load_vector::<S>(data, sources[v] + offset) };
                }
                for f in 0..F {
                    let weight = simd.splat_f32s(weights[f]);
                    for v in 0..V {
                        sums[f][v] = simd.mul_add_e_f32s(weight, pixels[v], sums[f][v]);
                    }
                }
            }
            if width >= S::F32_LANES {
                for (f, sums) in sums.into_iter().enumerate() {
                    for v in 0..V {
                        // SAFETY: the vector ends inside its row, and `out` holds `F` planes.
                        unsafe { store_vector::<S>(self.out, f * height * width + targets[v], sums[v]) };
                    }
                }
            } else {
                for (f, sums) in std::hint::black_box(sums).iter().enumerate() {
                    for v in 0..V {
                        self.out[f * height * width + targets[v]..][..width]
                            .copy_from_slice(&as_lanes::<S>(&sums[v])[..width]);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Maps, Padding};

    #[test]
    fn every_instruction_set_matches_f64_reference() {
        let mut rng = fastrand::Rng::with_seed(2);
        for case in 0..120 {
            let (filter_count, channels, size) = (rng.usize(1..15), rng.usize(1..4), 2 * rng.usize(0..5) + 1);
            let (height, width) = (rng.usize(1..12), rng.usize(1..40));
            // Case 0 covers multiple strips, and case 1 the parallel path.
            let (filter_count, size, height, width) = match case {
                0 => (7, 3, 70, 90),
                1 => (7, 1, 401, 331),
                _ => (filter_count, size, height, width),
            };
            let padding = [Padding::Zeros, Padding::Reflect][case % 2];
            let image = Maps::from_fn(channels, height, width, |_, _, _| rng.f32());
            let weights: Vec<f32> = (0..filter_count * channels * size * size).map(|_| rng.f32() - 0.5).collect();
            let resolve_index = |mut position: isize, len: isize| {
                while !(0..len).contains(&position) && padding == Padding::Reflect {
                    position = if len == 1 {
                        0
                    } else if position < 0 {
                        -position
                    } else {
                        2 * len - 2 - position
                    };
                }
                (0..len).contains(&position).then_some(position as usize)
            };
            let expected = Maps::from_fn(filter_count, height, width, |f, y, x| {
                let taps = weights.chunks(channels * size * size).nth(f).unwrap().iter().enumerate();
                let products = taps.filter_map(|(tap, &weight)| {
                    let y = resolve_index((y + tap / size % size) as isize - size as isize / 2, height as isize)?;
                    let x = resolve_index((x + tap % size) as isize - size as isize / 2, width as isize)?;
                    Some(f64::from(weight) * f64::from(image.view().get_plane(tap / (size * size))[y * width + x]))
                });
                products.sum::<f64>() as f32
            });
            let (bank, mut padded) =
                (FilterBank::new(&weights, filter_count, channels, size).unwrap(), Padded::default());
            padded.fill_from(image.view(), size / 2, padding);
            for isa in Isa::list_available() {
                let mut out = vec![f32::NAN; filter_count * height * width];
                bank.correlate(isa, &padded, &mut out);
                assert!(out.iter().zip(expected.data()).all(|(a, b)| (a - b).abs() < 2e-5), "{isa:?}, case {case}");
            }
        }
    }
}
