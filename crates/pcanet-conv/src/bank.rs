use pcanet_linalg::{FilterBank, Isa, MapsRef, Variogram, compute_symmetric_eigen, is_all_finite};

use crate::Error;

/// The shape of one stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stage {
    /// The filter's side length, `k`.
    pub size: usize,
    /// The number of filters, `L`.
    pub filters: usize,
}

impl Stage {
    /// The scatter matrix has `k^4` entries. For a larger receptive field, downscale the image.
    pub const MAX_SIZE: usize = crate::MAX_FILTER_SIZE;

    /// Checks the stage for an input of `channels` channels.
    pub fn check_limits(self, channels: usize) -> Result<(), Error> {
        let Self { size, filters } = self;
        if size.is_multiple_of(2) || !(3..=Self::MAX_SIZE).contains(&size) {
            return Err(Error::FilterSize { size });
        }
        let max_filters = channels * (size * size - 1);
        if (1..=max_filters).contains(&filters) {
            Ok(())
        } else {
            Err(Error::FilterCount { filters, size, max_filters })
        }
    }
}

/// The sufficient statistics of a stage's input patches. Their size is independent of the image count.
#[derive(Debug, Clone, PartialEq)]
pub struct Statistics {
    stage: Stage,
    channels: usize,
    variogram: Variogram,
}

impl Statistics {
    /// Empty statistics, for a stage whose filters span `channels` channels.
    pub fn new(stage: Stage, channels: usize) -> Result<Self, Error> {
        stage.check_limits(channels)?;
        Ok(Self { stage, channels, variogram: Variogram::new(stage.size, channels) })
    }

    /// Adds the patches of one or more inputs of the same size.
    pub(crate) fn add_patches(&mut self, isa: Isa, inputs: MapsRef<'_>, scratch: &mut Vec<f32>) -> Result<(), Error> {
        check_size(inputs, self.stage.size)?;
        self.variogram.add_images(isa, inputs, scratch);
        Ok(())
    }

    pub(crate) fn channel_count(&self) -> usize {
        self.channels
    }

    /// Adds the statistics of `other`.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        if (self.stage, self.channels) != (other.stage, other.channels) {
            return Err(Error::Mismatch);
        }
        self.variogram.merge(&other.variogram);
        Ok(())
    }

    /// The raw sums. Merging is element-wise addition, so they can be computed on separate machines.
    pub fn get_sums(&self) -> &[f64] {
        self.variogram.get_sums()
    }

    /// The raw sums, for restoring serialised statistics.
    pub fn get_sums_mut(&mut self) -> &mut [f64] {
        self.variogram.get_sums_mut()
    }

    /// The leading eigenvectors of the patch scatter.
    ///
    /// In each, the first entry within a relative `1e-4` of the largest magnitude is made positive: binary codes depend
    /// on the sign, and mirrored data gives exact ties.
    pub fn compute_bank(&self) -> Result<Bank, Error> {
        let (area, order) = (self.stage.size.pow(2), self.channels * self.stage.size.pow(2));
        let mut scatter = self.variogram.compute_scatter();
        // Constant patches share the eigenvalue 0 with the rest of the null space. Shifting their eigenvalue below 0
        // keeps every filter zero-mean, even for constant images.
        let deflation_shift =
            (0..order).map(|i| scatter[i * order + i]).sum::<f64>().max(f64::MIN_POSITIVE.sqrt()) / area as f64;
        for (index, entry) in scatter.iter_mut().enumerate() {
            *entry -= if index / order / area == index % order / area { deflation_shift } else { 0.0 };
        }
        let eigen = compute_symmetric_eigen(&scatter, order)?;
        let weights = eigen.vectors.chunks_exact(order).take(self.stage.filters).flat_map(|vector| {
            let max_abs = vector.iter().fold(0.0, |max_abs: f64, entry| max_abs.max(entry.abs()));
            let sign =
                vector.iter().find(|entry| entry.abs() >= (1.0 - 1e-4) * max_abs).map_or(1.0, |entry| entry.signum());
            vector.iter().map(move |entry| (sign * entry) as f32)
        });
        Bank::new(self.stage, self.channels, weights.collect())
    }
}

/// One stage's filters.
#[derive(Debug, Clone, PartialEq)]
pub struct Bank {
    stage: Stage,
    channels: usize,
    weights: Vec<f32>,
    pub(crate) kernel: FilterBank,
}

impl Bank {
    /// Builds a bank from weights laid out as `[filter][channel][row][column]`.
    pub fn new(stage: Stage, channels: usize, weights: Vec<f32>) -> Result<Self, Error> {
        stage.check_limits(channels)?;
        if !is_all_finite(&weights) {
            return Err(pcanet_linalg::Error::NotFinite.into());
        }
        let kernel = FilterBank::new(&weights, stage.filters, channels, stage.size)?;
        Ok(Self { stage, channels, weights, kernel })
    }

    /// The size and number of the filters.
    pub fn get_stage(&self) -> Stage {
        self.stage
    }

    /// The channels that each filter spans.
    pub fn channel_count(&self) -> usize {
        self.channels
    }

    /// The weights, as `[filter][channel][row][column]`.
    pub fn get_weights(&self) -> &[f32] {
        &self.weights
    }
}

pub(crate) fn check_size(image: MapsRef<'_>, size: usize) -> Result<(), Error> {
    if image.size().iter().all(|&dimension| dimension >= size) {
        Ok(())
    } else {
        Err(Error::ImageTooSmall { image: image.size(), size })
    }
}
