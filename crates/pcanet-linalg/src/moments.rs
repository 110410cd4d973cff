use std::ops::Range;

use crate::kernel::MAX_LANES;
use crate::kernel::products::Chunk;
use crate::{Blocks, Isa, MapsRef, Region};

/// Computes the first and second moments of regions, and stores the last result. Reusing an instance avoids allocation.
///
/// Methods panic on a region that fails `Region::check_bounds`. A region without pixels has moments of zero.
#[derive(Debug, Clone, Default)]
pub struct Moments {
    isa: Isa,
    chunk: Chunk,
    runs: Vec<Range<usize>>,
    mean: Vec<f32>,
    scales: Vec<f32>,
    accumulators: Accumulators,
}

/// Running moments in f64, for pixels that are added incrementally: large regions, or the frames of a clip.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Accumulators {
    pixel_count: usize,
    mean: Vec<f64>,
    /// Sums of centred products, or maximum products if `is_max`.
    matrix: Vec<f64>,
    is_max: bool,
}

impl Accumulators {
    /// Resets the pixel count to zero.
    pub fn clear(&mut self) {
        self.pixel_count = 0;
    }

    /// The number of pixels added.
    pub fn pixel_count(&self) -> usize {
        self.pixel_count
    }

    fn initialise_if_empty(&mut self, channels: usize, is_max: bool) {
        if self.pixel_count == 0 {
            self.is_max = is_max;
            self.mean.clear();
            self.mean.resize(channels, 0.0);
            self.matrix.clear();
            self.matrix.resize(channels * channels, if is_max { f64::NEG_INFINITY } else { 0.0 });
        }
    }

    /// The pairwise update of Chan, Golub and LeVeque (1979).
    #[inline(always)]
    fn accumulate_covariance(&mut self, chunk: &Chunk, mean_deltas: &mut Vec<f64>) {
        let n = chunk.channel_count();
        self.initialise_if_empty(n, false);
        let (previous_count, added_count) = (self.pixel_count as f64, chunk.pixel_count() as f64);
        let weight = previous_count * added_count / (previous_count + added_count);
        mean_deltas.clear();
        mean_deltas.extend((0..n).map(|c| f64::from(chunk.centre[c]) + f64::from(chunk.mean_offset[c]) - self.mean[c]));
        for i in 0..n {
            let (accumulators, entries) =
                (&mut self.matrix[i * n..][i..n], &chunk.matrix[i * chunk.get_stride()..][i..n]);
            let weight = weight * mean_deltas[i];
            for ((accumulator, &entry), mean_delta) in accumulators.iter_mut().zip(entries).zip(&mean_deltas[i..]) {
                *accumulator += added_count * f64::from(entry) + weight * mean_delta;
            }
            self.mean[i] += mean_deltas[i] * (added_count / (previous_count + added_count));
        }
        self.pixel_count += chunk.pixel_count();
    }

    #[inline(always)]
    fn accumulate_max_products(&mut self, chunk: &Chunk) {
        let n = chunk.channel_count();
        self.initialise_if_empty(n, true);
        for i in 0..n {
            for (accumulator, &entry) in
                self.matrix[i * n..][i..n].iter_mut().zip(&chunk.matrix[i * chunk.get_stride()..][i..n])
            {
                *accumulator =
                    if entry.is_nan() || f64::from(entry) > *accumulator { entry.into() } else { *accumulator };
            }
        }
        self.pixel_count += chunk.pixel_count();
    }
}

impl Moments {
    /// Uses the kernels of `isa`.
    pub fn new(isa: Isa) -> Self {
        Self { isa, ..Self::default() }
    }

    /// The instruction set in use.
    pub fn get_isa(&self) -> Isa {
        self.isa
    }

    /// Computes the mean and the covariance (divided by the pixel count) of a region.
    pub fn average(&mut self, maps: MapsRef<'_>, region: &Region<'_>) {
        if self.select_whole_region(maps, region) {
            self.chunk.compute_covariance(self.isa, maps);
            self.mean.clear();
            let mean_terms = self.chunk.centre.iter().zip(&self.chunk.mean_offset).take(maps.channels());
            self.mean.extend(mean_terms.map(|(centre, mean_offset)| centre + mean_offset));
        } else {
            self.compute_with_accumulators(maps, |moments, accumulators| {
                moments.accumulate_covariance(maps, region, accumulators)
            });
        }
    }

    /// Computes the maximum product of each channel pair over `region`, about the mean of `centre` or about zero.
    pub fn compute_max_products(&mut self, maps: MapsRef<'_>, region: &Region<'_>, centre: Option<&Accumulators>) {
        if self.select_whole_region(maps, region) {
            self.set_centre(centre);
            self.chunk.compute_max_products(self.isa, maps);
        } else {
            self.compute_with_accumulators(maps, |moments, accumulators| {
                moments.accumulate_max_products(maps, region, centre, accumulators)
            });
        }
    }

    /// Adds a region's pixels to the mean and covariance in `accumulators`.
    pub fn accumulate_covariance(&mut self, maps: MapsRef<'_>, region: &Region<'_>, accumulators: &mut Accumulators) {
        let (isa, mut mean_deltas) = (self.isa, Vec::new());
        self.for_each_chunk(maps, region, |chunk| {
            chunk.compute_covariance(isa, maps);
            isa.vectorize(
                #[inline(always)]
                || accumulators.accumulate_covariance(chunk, &mut mean_deltas),
            );
        });
    }

    /// Adds the pixels of `region` to the maximum products in `accumulators`.
    pub fn accumulate_max_products(
        &mut self,
        maps: MapsRef<'_>,
        region: &Region<'_>,
        centre: Option<&Accumulators>,
        accumulators: &mut Accumulators,
    ) {
        let isa = self.isa;
        self.chunk.set_channels(maps.channels());
        self.set_centre(centre);
        self.for_each_chunk(maps, region, |chunk| {
            chunk.compute_max_products(isa, maps);
            isa.vectorize(
                #[inline(always)]
                || accumulators.accumulate_max_products(chunk),
            );
        });
    }

    /// Replaces the stored result by the moments in `accumulators`.
    pub fn load_accumulators(&mut self, accumulators: &Accumulators, channels: usize) {
        self.chunk.set_channels(channels);
        self.mean.clear();
        if accumulators.pixel_count == 0 {
            self.mean.resize(channels, 0.0);
            return self.chunk.matrix.fill(0.0);
        }
        self.mean.extend(accumulators.mean.iter().map(|&mean| mean as f32));
        let (scale, stride) =
            (if accumulators.is_max { 1.0 } else { 1.0 / accumulators.pixel_count as f64 }, self.chunk.get_stride());
        for (row, accumulators) in self.chunk.matrix.chunks_mut(stride).zip(accumulators.matrix.chunks_exact(channels))
        {
            row.iter_mut().zip(accumulators).for_each(|(entry, accumulator)| *entry = (accumulator * scale) as f32);
        }
    }

    /// Converts a covariance into the moment about zero, by adding the mean's outer product.
    pub fn convert_to_raw_moment(&mut self) {
        let stride = self.chunk.get_stride();
        for (i, (row, mean)) in self.chunk.matrix.chunks_mut(stride).zip(&self.mean).enumerate() {
            row[i..].iter_mut().zip(&self.mean[i..]).for_each(|(entry, other)| *entry += mean * other);
        }
    }

    /// Each channel's mean, after [`Moments::average`].
    pub fn mean(&self) -> &[f32] {
        &self.mean
    }

    /// One entry of the symmetric matrix.
    #[inline]
    pub fn entry(&self, i: usize, j: usize) -> f32 {
        self.chunk.matrix[i.min(j) * self.chunk.get_stride() + i.max(j)]
    }

    /// Writes the upper triangle, row by row, of `entry(i, j) * scales[i] * scales[j]` clamped to `-bound..=bound`.
    ///
    /// Off-diagonal entries are then multiplied by `sqrt(2)`, which preserves the Frobenius norm.
    ///
    /// # Panics
    /// If `out` is not as long as the triangle.
    pub fn write_triangle(&mut self, scales: &[f32], bound: f32, include_diagonal: bool, out: &mut [f32]) {
        self.scales.resize(scales.len() + MAX_LANES, 0.0);
        self.scales[..scales.len()].copy_from_slice(scales);
        self.chunk.write_triangle(self.isa, &self.scales, bound, include_diagonal, out);
    }

    fn set_centre(&mut self, centre: Option<&Accumulators>) {
        let mean = centre
            .filter(|accumulators| accumulators.pixel_count > 0)
            .map_or(&[][..], |accumulators| &accumulators.mean);
        for c in 0..self.chunk.channel_count() {
            let mean = mean.get(c).copied().unwrap_or(0.0);
            (self.chunk.centre[c], self.chunk.mean_offset[c]) = (mean as f32, (mean - f64::from(mean as f32)) as f32);
        }
    }

    fn compute_with_accumulators(&mut self, maps: MapsRef<'_>, accumulate: impl FnOnce(&mut Self, &mut Accumulators)) {
        let mut accumulators = std::mem::take(&mut self.accumulators);
        accumulators.clear();
        accumulate(self, &mut accumulators);
        self.load_accumulators(&accumulators, maps.channels());
        self.accumulators = accumulators;
    }

    /// Selects all of `region` as one chunk, and returns true, if it is non-empty and within the chunk capacity.
    fn select_whole_region(&mut self, maps: MapsRef<'_>, region: &Region<'_>) -> bool {
        self.chunk.set_channels(maps.channels());
        let mut has_pixels = false;
        if region.rows.len() * region.columns.len() <= self.chunk.get_capacity(self.isa) {
            self.for_each_chunk(maps, region, |_| has_pixels = true);
        }
        has_pixels
    }

    #[inline(always)]
    fn for_each_chunk(&mut self, maps: MapsRef<'_>, region: &Region<'_>, mut visit: impl FnMut(&mut Chunk)) {
        let Self { isa, chunk, runs, .. } = self;
        chunk.set_channels(maps.channels());
        let (capacity, mut buffered_count) = (chunk.get_capacity(*isa), 0);
        let [rows, columns, width] = [region.rows.len(), region.columns.len(), maps.size()[1]];
        // Rows of full width are one run, which needs less padding than a rectangle.
        if region.mask.is_none() && columns < width && columns <= capacity && rows * columns >= MAX_LANES {
            let band_count = if rows * columns <= capacity { 1 } else { rows.div_ceil(capacity / columns) };
            for band in Blocks::split_range(rows, band_count) {
                let origin = (region.rows.start + band.start) * width + region.columns.start;
                chunk.select_rectangle(*isa, origin, [band.len(), columns, width]);
                visit(chunk);
            }
            return;
        }
        let mut flush_runs = |runs: &mut Vec<Range<usize>>| {
            chunk.select_runs(*isa, runs, maps.pixel_count());
            visit(chunk);
            runs.clear();
        };
        runs.clear();
        region.for_each_run(maps.size()[1], |mut run| {
            while !run.is_empty() {
                if buffered_count == capacity {
                    flush_runs(runs);
                    buffered_count = 0;
                }
                let end = run.end.min(run.start + capacity - buffered_count);
                match runs.last_mut() {
                    Some(last) if last.end == run.start => last.end = end,
                    _ => runs.push(run.start..end),
                }
                buffered_count += end - run.start;
                run.start = end;
            }
        });
        if buffered_count > 0 {
            flush_runs(runs);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Maps;

    #[test]
    fn every_instruction_set_matches_f64_reference() {
        let mut rng = fastrand::Rng::with_seed(4);
        for case in 0..150 {
            let (n, height, width) = (rng.usize(1..36), rng.usize(1..40), rng.usize(1..40));
            // Ninth powers produce outliers, which trigger the second centring pass.
            let maps = Maps::from_fn(n, height, width, |c, _, _| c as f32 + (rng.f32() + rng.f32() - 1.0).powi(9));
            let mask: Vec<bool> = (0..height * width).map(|_| case % 3 > 0 || rng.bool()).collect();
            let region = Region::new(rng.usize(0..height) / 2..height, rng.usize(0..width) / 2..width).with_mask(&mask);
            let pixels = (0..height * width)
                .filter(|&p| mask[p] && region.rows.contains(&(p / width)) && region.columns.contains(&(p % width)));
            let centre_plane = |plane: &[f32]| {
                let mean = pixels.clone().map(|p| f64::from(plane[p])).sum::<f64>() / pixels.clone().count() as f64;
                pixels.clone().map(|p| f64::from(plane[p]) - mean).collect::<Vec<_>>()
            };
            let values: Vec<_> = maps.view().planes().map(centre_plane).collect();
            for isa in Isa::list_available() {
                let (mut average, mut maximum, mut accumulators) =
                    (Moments::new(isa), Moments::new(isa), Accumulators::default());
                average.average(maps.view(), &region);
                maximum.accumulate_covariance(maps.view(), &region, &mut accumulators);
                maximum.compute_max_products(maps.view(), &region, Some(&accumulators));
                let mut triangle = vec![f32::NAN; n * (n + 1) / 2];
                average.write_triangle(&vec![1.0; n], f32::MAX, true, &mut triangle);
                for ((i, j), entry) in (0..n).flat_map(|i| (i..n).map(move |j| (i, j))).zip(triangle) {
                    let products = values[i].iter().zip(&values[j]).map(|(a, b)| a * b);
                    let mean = products.clone().sum::<f64>() / values[i].len().max(1) as f64;
                    let weight = if i == j { 1.0 } else { 2f64.sqrt() };
                    assert!((f64::from(entry) - weight * mean).abs() < 1e-6, "{isa:?}, case {case}");
                    let expected_max = products.reduce(f64::max).unwrap_or(0.0);
                    assert!((f64::from(maximum.entry(i, j)) - expected_max).abs() < 1e-6, "{isa:?}, case {case}");
                }
            }
        }
    }
}
