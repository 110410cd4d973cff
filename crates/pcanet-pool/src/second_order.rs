use std::f32::consts::SQRT_2;

use pcanet_linalg::{MapsRef, MomentFormat, Moments, Region, is_all_finite, map_eigenvalues};

use crate::pooler::check_arguments;
use crate::{Error, Mapping, Pooler, Scratch};

/// The number of regions per matrix-function call: a multiple of every SIMD lane count.
const BATCH_SIZE: usize = 16;

/// The transform of a feature vector `f` before its outer product (Hong et al. 2016, equations 3 and 4).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// `f`.
    Raw,
    /// `f / sqrt(mean(f^2))`, channel by channel.
    RawNormalised,
    /// `f - mean(f)`.
    Central,
    /// `(f - mean(f)) / deviation(f)`, channel by channel.
    Standardised,
}

impl Moment {
    /// Every variant.
    pub const ALL: [Self; 4] = [Self::Raw, Self::RawNormalised, Self::Central, Self::Standardised];

    /// Whether the mean is removed.
    pub fn is_central(self) -> bool {
        matches!(self, Self::Central | Self::Standardised)
    }

    /// Whether each channel is scaled to a mean square of one. A constant channel then gives zeros.
    pub fn is_normalised(self) -> bool {
        matches!(self, Self::RawNormalised | Self::Standardised)
    }
}

/// The reduction of a region's outer products to one matrix (Hong et al. 2016, equations 1 and 2).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// The mean.
    Average,
    /// The element-wise maximum.
    Max,
}

/// Any moment under either operation, followed by any mappings.
///
/// A region's vector is its matrix's upper triangle, row by row, with the entries off the diagonal times `sqrt(2)`, so
/// that distances between vectors are Frobenius distances. A normalised average has a constant diagonal, which is
/// omitted unless a matrix function has changed it.
#[derive(Debug, Clone, PartialEq)]
pub struct SecondOrder {
    moment: Moment,
    operation: Operation,
    mappings: Vec<Mapping>,
    include_diagonal: bool,
    include_means: bool,
}

impl SecondOrder {
    /// A pooler without mappings.
    pub fn new(moment: Moment, operation: Operation) -> Self {
        let include_diagonal = !moment.is_normalised() || operation == Operation::Max;
        Self { moment, operation, mappings: Vec::new(), include_diagonal, include_means: false }
    }

    /// Appends a mapping. A matrix function must come first, and needs an average.
    pub fn then(mut self, mapping: Mapping) -> Result<Self, Error> {
        mapping.check_parameters()?;
        if mapping.is_matrix_function() {
            if self.operation == Operation::Max {
                return Err(Error::Indefinite);
            }
            if !self.mappings.is_empty() {
                return Err(pcanet_linalg::Error::from_setting(
                    "mapping",
                    mapping,
                    "a matrix function must come first",
                )
                .into());
            }
            self.include_diagonal = true;
        }
        self.mappings.push(mapping);
        Ok(self)
    }

    /// Appends the channel means to each region's vector. Mappings do not apply to them.
    pub fn with_means(self) -> Self {
        Self { include_means: true, ..self }
    }

    /// The moment.
    pub fn get_moment(&self) -> Moment {
        self.moment
    }

    /// The operation.
    pub fn get_operation(&self) -> Operation {
        self.operation
    }

    /// Each region's full `channels x channels` matrix, after the mappings.
    pub fn matrices(&self, maps: MapsRef<'_>, regions: &[Region<'_>]) -> Result<Vec<f32>, Error> {
        crate::pooler::check_input(maps, regions)?;
        let mut out = vec![0.0; regions.len() * maps.channels().pow(2)];
        self.write_matrices(maps, regions, 0.0, &mut Scratch::default(), &mut out)?;
        Ok(out)
    }

    /// [`SecondOrder::matrices`] with a flatness threshold, writing to `out`.
    pub fn write_matrices(
        &self,
        maps: MapsRef<'_>,
        regions: &[Region<'_>],
        flatness_threshold: f32,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<(), Error> {
        let (n, with_diagonal) =
            (maps.channels(), Self { include_diagonal: true, include_means: false, ..self.clone() });
        check_arguments(maps, regions, n * n, out)?;
        let mut triangles = vec![0.0; regions.len() * with_diagonal.output_len(n)];
        with_diagonal.pool_into(maps, regions, flatness_threshold, scratch, &mut triangles)?;
        for (triangle, matrix) in triangles.chunks_exact(with_diagonal.output_len(n)).zip(out.chunks_exact_mut(n * n)) {
            unpack_triangle(triangle, n, matrix);
        }
        Ok(())
    }

    /// Whether the mean and covariance are required, for the output or before computing the maxima.
    pub(crate) fn needs_average(&self) -> bool {
        self.operation == Operation::Average || self.moment != Moment::Raw || self.include_means
    }

    fn get_format(&self, flatness_threshold: f32) -> MomentFormat {
        // Squares near the subnormal range are imprecise, so the threshold is at least 1e-34.
        let normalisation_threshold =
            self.moment.is_normalised().then_some((flatness_threshold * flatness_threshold).max(1e-34));
        MomentFormat {
            central: self.moment.is_central(),
            normalisation_threshold,
            include_diagonal: self.include_diagonal,
            include_means: self.include_means,
        }
    }

    /// Writes one region's vector before the mappings. Each callback stores its result in `moments`.
    #[inline]
    pub(crate) fn write_block(
        &self,
        (moments, scales): (&mut Moments, &mut Vec<f32>),
        (channels, flatness_threshold): (usize, f32),
        compute_average: impl FnOnce(&mut Moments),
        compute_maximum: impl FnOnce(&mut Moments),
        out: &mut [f32],
    ) -> Result<(), Error> {
        let is_finite = |moments: &Moments| {
            (0..channels).fold(true, |all_finite, c| all_finite & (moments.entry(c, c).abs() <= f32::MAX / 2.0))
        };
        let (triangle, means) = out.split_at_mut(self.get_triangle_len(channels));
        scales.clear();
        scales.resize(channels, 1.0);
        if self.needs_average() {
            compute_average(moments);
            if !self.moment.is_central() {
                moments.convert_to_raw_moment();
            }
            if !is_finite(moments) {
                return Err(Error::Overflow);
            }
            means.iter_mut().zip(moments.mean()).for_each(|(out, &mean)| *out = mean);
        }
        if let Some(threshold) = self.get_format(flatness_threshold).normalisation_threshold {
            scales.iter_mut().enumerate().for_each(|(c, scale)| *scale = moments.entry(c, c));
            scales.iter_mut().for_each(|scale| *scale = if *scale > threshold { scale.sqrt().recip() } else { 0.0 });
        }
        if self.operation == Operation::Max {
            compute_maximum(moments);
            if !is_finite(moments) {
                return Err(Error::Overflow);
            }
        }
        let is_correlation = self.moment.is_normalised() && self.operation == Operation::Average;
        moments.write_triangle(scales, if is_correlation { 1.0 } else { f32::MAX }, self.include_diagonal, triangle);
        Ok(())
    }

    /// Applies the mappings to each region's vector in `out`.
    pub(crate) fn apply_mappings(&self, n: usize, scratch: &mut Scratch, out: &mut [f32]) -> Result<(), Error> {
        let (len, triangle_len) = (self.output_len(n).max(1), self.get_triangle_len(n));
        for &mapping in &self.mappings {
            if !mapping.is_matrix_function() {
                out.chunks_exact_mut(len)
                    .for_each(|block| mapping.transform_triangle(&mut block[..triangle_len], n, self.include_diagonal));
                continue;
            }
            scratch.matrices.resize(out.len() / len * n * n, 0.0);
            for (block, matrix) in out.chunks_exact(len).zip(scratch.matrices.chunks_exact_mut(n * n)) {
                unpack_triangle(block, n, matrix);
            }
            map_eigenvalues(scratch.moments.get_isa(), &mut scratch.matrices, n, &|value| {
                mapping.map_eigenvalue(value)
            })?;
            for (block, matrix) in out.chunks_exact_mut(len).zip(scratch.matrices.chunks_exact(n * n)) {
                pack_triangle(matrix, n, block);
            }
        }
        if self.mappings.is_empty() || is_all_finite(out) { Ok(()) } else { Err(Error::Overflow) }
    }

    fn get_triangle_len(&self, channels: usize) -> usize {
        channels * (channels + 1) / 2 - if self.include_diagonal { 0 } else { channels }
    }
}

fn unpack_triangle(mut triangle: &[f32], n: usize, matrix: &mut [f32]) {
    for i in 0..n {
        matrix[i * n + i] = triangle[0];
        for (j, entry) in (i + 1..n).zip(&triangle[1..]) {
            (matrix[i * n + j], matrix[j * n + i]) = (entry / SQRT_2, entry / SQRT_2);
        }
        triangle = &triangle[n - i..];
    }
}

fn pack_triangle(matrix: &[f32], n: usize, mut triangle: &mut [f32]) {
    for (i, row) in matrix.chunks_exact(n).enumerate() {
        triangle[0] = row[i];
        triangle[1..].iter_mut().zip(&row[i + 1..]).for_each(|(out, entry)| *out = entry * SQRT_2);
        triangle = &mut triangle[n - i..];
    }
}

/// Replaces `error` by `NotFinite` if `maps` contains a NaN or an infinity.
pub(crate) fn classify_overflow(error: Error, maps: MapsRef<'_>) -> Error {
    if is_all_finite(maps.data()) { error } else { pcanet_linalg::Error::NotFinite.into() }
}

impl Pooler for SecondOrder {
    fn output_len(&self, channels: usize) -> usize {
        self.get_triangle_len(channels) + if self.include_means { channels } else { 0 }
    }

    fn pool_block(&self, block: MapsRef<'_>, flatness_threshold: f32, out: &mut [f32]) -> Result<(), Error> {
        self.pool_into(block, &[Region::whole(block.size())], flatness_threshold, &mut Scratch::default(), out)
    }

    fn pool_into(
        &self,
        maps: MapsRef<'_>,
        regions: &[Region<'_>],
        flatness_threshold: f32,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<(), Error> {
        let (n, len) = (maps.channels(), self.output_len(maps.channels()));
        check_arguments(maps, regions, len, out)?;
        let is_centred_max = self.operation == Operation::Max && self.moment.is_central();
        for (regions, out) in regions.chunks(BATCH_SIZE).zip(out.chunks_mut((BATCH_SIZE * len).max(1))) {
            let is_batched = self.operation == Operation::Average
                && scratch.batched_moments.compute_moments(
                    scratch.moments.get_isa(),
                    maps,
                    regions,
                    self.get_format(flatness_threshold),
                    out,
                );
            for (region, out) in regions.iter().zip(out.chunks_exact_mut(len)).filter(|_| !is_batched) {
                if is_centred_max {
                    scratch.accumulators.clear();
                    scratch.moments.accumulate_covariance(maps, region, &mut scratch.accumulators);
                }
                let centre = is_centred_max.then_some(&scratch.accumulators);
                let compute_average = |moments: &mut Moments| match centre {
                    Some(accumulators) => moments.load_accumulators(accumulators, n),
                    None => moments.average(maps, region),
                };
                let compute_maximum = |moments: &mut Moments| moments.compute_max_products(maps, region, centre);
                self.write_block(
                    (&mut scratch.moments, &mut scratch.scales),
                    (n, flatness_threshold),
                    compute_average,
                    compute_maximum,
                    out,
                )
                .map_err(|error| classify_overflow(error, maps))?;
            }
            self.apply_mappings(n, scratch, out)?;
        }
        Ok(())
    }
}

macro_rules! named_pooler {
    ($(#[$doc:meta])* $name:ident, $moment:ident, $operation:ident) => {
        $(#[$doc])*
        ///
        /// Convert it into a [`SecondOrder`] to add mappings or to get full matrices.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        pub struct $name;

        impl From<$name> for SecondOrder {
            fn from(_: $name) -> Self {
                Self::new(Moment::$moment, Operation::$operation)
            }
        }

        impl Pooler for $name {
            fn output_len(&self, channels: usize) -> usize {
                SecondOrder::from(*self).output_len(channels)
            }

            fn pool_block(&self, block: MapsRef<'_>, flatness_threshold: f32, out: &mut [f32]) -> Result<(), Error> {
                SecondOrder::from(*self).pool_block(block, flatness_threshold, out)
            }

            fn pool_into(&self, maps: MapsRef<'_>, regions: &[Region<'_>], flatness_threshold: f32, scratch: &mut Scratch, out: &mut [f32]) -> Result<(), Error> {
                SecondOrder::from(*self).pool_into(maps, regions, flatness_threshold, scratch, out)
            }
        }
    };
}

named_pooler!(
    /// 2AveP (Carreira et al. 2012): `mean(f f^T)`.
    TwoAveP,
    Raw,
    Average
);
named_pooler!(
    /// 2MaxP (Carreira et al. 2012): `max(f f^T)`, entry by entry.
    TwoMaxP,
    Raw,
    Max
);
named_pooler!(
    /// The covariance matrix (Tuzel et al. 2006): `mean((f - m) (f - m)^T)`, with `m = mean(f)`.
    CovM,
    Central,
    Average
);
named_pooler!(
    /// 2Standmap (Hong et al. 2016): the correlation matrix, `CovM[i][j] / sqrt(CovM[i][i] CovM[j][j])`.
    TwoStandmap,
    Standardised,
    Average
);
