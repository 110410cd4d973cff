//! The scatter of mean-removed patches, from squared differences between pixels.

use pulp::{Simd, WithSimd};

use super::{MAX_LANES, load_vector, store_vector};
use crate::{Isa, MapsRef};

/// Rows summed in f32 before the sum is accumulated in f64.
const ROWS_PER_SUM: usize = 32;
/// The row count whose strips stay in the L1 cache across displacements.
const CACHED_ROWS: usize = 96;

/// Sums, over every `k x k` patch, of the squared difference between each pair of its pixels.
///
/// With `D` those sums and `J` the projection that removes each channel's patch mean, the scatter of the mean-removed
/// patches is `-J D J / 2`, as in classical multidimensional scaling. Pixel pairs with equal displacement share their
/// sum except at the image border, so a pixel costs about `2 k^2` products instead of `k^4 / 2`. Differences, unlike
/// products, lose no precision to a constant intensity offset.
#[derive(Debug, Clone, PartialEq)]
pub struct Variogram {
    size: usize,
    channels: usize,
    /// `[first channel][second channel][dy][dx + k - 1][row][column]`; the last two index the first pixel.
    sums: Vec<f64>,
}

impl Variogram {
    /// An empty variogram for patches of `size x size` pixels and `channels` channels.
    pub fn new(size: usize, channels: usize) -> Self {
        Self { size, channels, sums: vec![0.0; channels * channels * size * (2 * size - 1) * size * size] }
    }

    /// Adds every patch that lies entirely inside an image. `images` holds any number of consecutive images.
    ///
    /// # Panics
    /// If the plane count is not a multiple of the channel count, or the planes are smaller than a patch.
    pub fn add_images(&mut self, isa: Isa, images: MapsRef<'_>, scratch: &mut Vec<f32>) {
        let ([height, width], k) = (images.size(), self.size);
        assert!(images.channels().is_multiple_of(self.channels) && height >= k && width >= k);
        // The margins keep displaced loads in bounds. Lanes outside the planes are never used.
        let margin = k + MAX_LANES;
        scratch.resize(images.data().len() + 2 * margin + k * (2 * k - 1) * width.next_multiple_of(MAX_LANES), 0.0);
        scratch[margin..][..images.data().len()].copy_from_slice(images.data());
        let (pixels, columns) = scratch.split_at_mut(images.data().len() + 2 * margin);
        isa.dispatch(AccumulateKernel { variogram: self, images, pixels, margin, columns });
    }

    /// Adds the sums of `other`.
    ///
    /// # Panics
    /// If the patch shapes differ.
    pub fn merge(&mut self, other: &Self) {
        assert_eq!((self.size, self.channels), (other.size, other.channels));
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, other)| *sum += other);
    }

    /// The raw sums, which add when statistics merge.
    pub fn get_sums(&self) -> &[f64] {
        &self.sums
    }

    /// The raw sums, for restoring serialised statistics.
    pub fn get_sums_mut(&mut self) -> &mut [f64] {
        &mut self.sums
    }

    /// The sum of `p p^T` over the mean-removed patches `p`, each ordered as `[channel][row][column]`.
    pub fn compute_scatter(&self) -> Vec<f64> {
        let (k, area) = (self.size, self.size * self.size);
        let n = self.channels * area;
        let compute_entry = |index: usize| {
            let [first, second] = [index / n, index % n];
            let (first, second) = if first % area <= second % area { (first, second) } else { (second, first) };
            let (dy, dx) = (second % area / k - first % area / k, second % k + k - 1 - first % k);
            -0.5 * self.sums[self.get_offset(first / area, second / area, dy) + dx * area + first % area]
        };
        let mut scatter: Vec<f64> = (0..n * n).map(compute_entry).collect();
        // Centre the rows, transpose, and centre the rows again.
        for _ in 0..2 {
            for patch in scatter.chunks_exact_mut(area) {
                let mean = patch.iter().sum::<f64>() / area as f64;
                patch.iter_mut().for_each(|value| *value -= mean);
            }
            scatter = (0..n * n).map(|index| scatter[index % n * n + index / n]).collect();
        }
        scatter
    }

    fn get_offset(&self, first: usize, second: usize, dy: usize) -> usize {
        let k = self.size;
        ((first * self.channels + second) * k + dy) * (2 * k - 1) * k * k
    }
}

struct AccumulateKernel<'a> {
    variogram: &'a mut Variogram,
    images: MapsRef<'a>,
    pixels: &'a [f32],
    margin: usize,
    /// `[dy][dx + k - 1][column of the second pixel]`: the column sums over the current rows.
    columns: &'a mut [f32],
}

impl WithSimd for AccumulateKernel<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let ([height, width], k, channels) = (self.images.size(), self.variogram.size, self.variogram.channels);
        // The patch row indices that image row `y` can have: all of `0..k`, except near the top and bottom.
        let get_patch_rows = |y: usize| y.saturating_sub(height - k)..(y + 1).min(k);
        let (mut rows, mut windows) = (Vec::new(), vec![0.0; k]);
        let mut first_row = 0;
        while first_row < height {
            let row_count = (first_row..height)
                .take(ROWS_PER_SUM)
                .take_while(|&y| get_patch_rows(y) == get_patch_rows(first_row))
                .count();
            for (first, second) in (0..channels * channels).map(|pair| (pair / channels, pair % channels)) {
                rows.clear();
                for plane in (first..self.images.channels()).step_by(channels) {
                    rows.extend((first_row..first_row + row_count).map(|y| self.margin + (plane * height + y) * width));
                }
                let dy_count = k - get_patch_rows(first_row).start;
                self.sum_columns(simd, &rows, (second as isize - first as isize) * (height * width) as isize, dy_count);
                for (dy, dx) in
                    (0..dy_count * (2 * k - 1)).skip(k - 1).map(|index| (index / (2 * k - 1), index % (2 * k - 1)))
                {
                    // Only these patch columns keep the second pixel inside the patch.
                    let valid_columns = (k - 1).saturating_sub(dx)..(2 * k - 1 - dx).min(k);
                    let offset = (dy * (2 * k - 1) + dx) * width.next_multiple_of(MAX_LANES) + dx.saturating_sub(k - 1);
                    compute_sliding_sums(
                        simd,
                        &self.columns[offset..][..valid_columns.len() + width - k],
                        &mut windows[valid_columns.clone()],
                    );
                    let start = self.variogram.get_offset(first, second, dy) + dx * k * k;
                    for row in get_patch_rows(first_row).take_while(|row| row + dy < k) {
                        for column in valid_columns.clone() {
                            self.variogram.sums[start + row * k + column] += windows[column];
                        }
                    }
                }
            }
            first_row += row_count;
        }
    }
}

impl AccumulateKernel<'_> {
    /// Sums `(first - second)^2` over `rows`, for second pixels at offset `shift` and `dy < dy_count`.
    #[inline(always)]
    fn sum_columns<S: Simd>(&mut self, simd: S, rows: &[usize], shift: isize, dy_count: usize) {
        let (width, k) = (self.images.size()[1], self.variogram.size);
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return };
        assert!(first >= k && first as isize + shift >= 0 && dy_count <= k);
        assert!(
            (last + k).max(last.wrapping_add_signed(shift) + (dy_count - 1) * width) + width + S::F32_LANES
                <= self.pixels.len()
        );
        self.columns[..dy_count * (2 * k - 1) * width.next_multiple_of(MAX_LANES)].fill(0.0);
        for rows in rows.chunks(CACHED_ROWS) {
            for x in (0..width).step_by(S::F32_LANES) {
                let mut dy = 0;
                while dy < dy_count {
                    dy += match dy_count - dy {
                        1 => self.accumulate_strip::<S, 1, 3>(simd, rows, shift, [x, dy]),
                        2 => self.accumulate_strip::<S, 2, 3>(simd, rows, shift, [x, dy]),
                        3 | 6 => self.accumulate_strip::<S, 3, 3>(simd, rows, shift, [x, dy]),
                        4 | 7 => self.accumulate_strip::<S, 4, 2>(simd, rows, shift, [x, dy]),
                        _ => self.accumulate_strip::<S, 5, 2>(simd, rows, shift, [x, dy]),
                    };
                }
            }
        }
    }

    /// Every `dx`, `X` at a time, for `Y` values of `dy` and one vector of columns. Returns `Y`.
    #[inline(always)]
    fn accumulate_strip<S: Simd, const Y: usize, const X: usize>(
        &mut self,
        simd: S,
        rows: &[usize],
        shift: isize,
        [x, dy]: [usize; 2],
    ) -> usize {
        let dx_count = 2 * self.variogram.size - 1;
        for tile in 0..dx_count / X {
            self.accumulate_tile::<S, Y, X>(simd, rows, shift, [x, dy, tile * X]);
        }
        for dx in dx_count / X * X..dx_count {
            self.accumulate_tile::<S, Y, 1>(simd, rows, shift, [x, dy, dx]);
        }
        Y
    }

    /// Computes `X * Y` squared differences from `X + Y` loads.
    #[inline(always)]
    fn accumulate_tile<S: Simd, const Y: usize, const X: usize>(
        &mut self,
        simd: S,
        rows: &[usize],
        shift: isize,
        [x, dy, dx]: [usize; 3],
    ) {
        let (width, k, zero) = (self.images.size()[1], self.variogram.size, simd.splat_f32s(0.0));
        let mut sums = [[zero; X]; Y];
        for &row in rows {
            let mut first_pixels = [zero; X];
            for (j, first) in first_pixels.iter_mut().enumerate() {
                // SAFETY: `rows` ascends, and `sum_columns` has checked its two ends.
                *first = unsafe { load_vector::<S>(self.pixels, row + x + k - 1 - dx - j) };
            }
            for (i, sums) in sums.iter_mut().enumerate() {
                // SAFETY: as above.
                let second =
                    unsafe { load_vector::<S>(self.pixels, row.wrapping_add_signed(shift) + (dy + i) * width + x) };
                for (sum, &first) in sums.iter_mut().zip(&first_pixels) {
                    let difference = simd.sub_f32s(first, second);
                    *sum = simd.mul_add_e_f32s(difference, difference, *sum);
                }
            }
        }
        for (i, sums) in sums.into_iter().enumerate() {
            for (j, sum) in sums.into_iter().enumerate() {
                let index = ((dy + i) * (2 * k - 1) + dx + j) * width.next_multiple_of(MAX_LANES) + x;
                // SAFETY: `sum_columns` has cleared this row of `columns`, which is a whole number of vectors.
                unsafe {
                    store_vector::<S>(self.columns, index, simd.add_f32s(load_vector::<S>(self.columns, index), sum))
                };
            }
        }
    }
}

/// `sums[i]` is the sum of the `i`-th window of `values`, of length `values.len() + 1 - sums.len()`.
#[inline(always)]
fn compute_sliding_sums<S: Simd>(simd: S, values: &[f32], sums: &mut [f64]) {
    let len = values.len() + 1 - sums.len();
    let mut total = 0.0;
    for chunk in values[..len].chunks(64 * S::F32_LANES) {
        let (vectors, tail) = S::as_simd_f32s(chunk);
        let mut sum = simd.splat_f32s(0.0);
        for &vector in vectors {
            sum = simd.add_f32s(sum, vector);
        }
        total += f64::from(simd.reduce_sum_f32s(sum)) + f64::from(tail.iter().sum::<f32>());
    }
    sums[0] = total;
    for i in 1..sums.len() {
        total += f64::from(values[len + i - 1]) - f64::from(values[i - 1]);
        sums[i] = total;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Maps;

    fn compute_naive_scatter(images: MapsRef<'_>, k: usize, channels: usize) -> Vec<f64> {
        let ([height, width], n) = (images.size(), channels * k * k);
        let mut scatter = vec![0.0; n * n];
        for first in (0..images.channels()).step_by(channels) {
            for (y, x) in (0..=height - k).flat_map(|y| (0..=width - k).map(move |x| (y, x))) {
                let mut patch = Vec::new();
                for plane in images.slice_channels(first..first + channels).planes() {
                    let values: Vec<f64> = (0..k * k).map(|i| plane[(y + i / k) * width + x + i % k].into()).collect();
                    let mean = values.iter().sum::<f64>() / (k * k) as f64;
                    patch.extend(values.iter().map(|value| value - mean));
                }
                scatter.iter_mut().enumerate().for_each(|(i, sum)| *sum += patch[i / n] * patch[i % n]);
            }
        }
        scatter
    }

    #[test]
    fn every_instruction_set_matches_f64_reference() {
        let mut rng = fastrand::Rng::with_seed(3);
        for case in 0..60 {
            let (k, channels, image_count) = (2 * rng.usize(1..=4) + 1, [1, 1, 3][case % 3], rng.usize(1..4));
            let (height, width) = (k + rng.usize(0..[4, 45][case % 2]), k + rng.usize(0..20));
            let images = Maps::from_fn(channels * image_count, height, width, |_, _, _| 100.0 + rng.f32());
            let expected = compute_naive_scatter(images.view(), k, channels);
            let scale = expected.iter().fold(0.0, |max_abs: f64, value| max_abs.max(value.abs()));
            for isa in Isa::list_available() {
                let mut variogram = Variogram::new(k, channels);
                variogram.add_images(isa, images.view(), &mut Vec::new());
                let is_close =
                    variogram.compute_scatter().iter().zip(&expected).all(|(a, b)| (a - b).abs() < 3e-6 * scale);
                assert!(is_close, "{isa:?}, case {case}");
            }
        }
    }
}
