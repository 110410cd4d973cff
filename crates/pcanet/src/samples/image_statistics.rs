//! A short descriptor of an image's global structure: its spectrum, sparsity and stationarity.
//!
//! Pooled features average these out, so they cannot distinguish a face from a texture with the same local patterns.
//! The descriptor is part of the model format.

use std::sync::OnceLock;

use pcanet_linalg::{Maps, MapsRef, Matrix};
use pcanet_prepare::{grey, resize};

use super::sample::Sample;
use super::sequence::Samples;
use crate::Error;

pub(crate) const IMAGE_STATISTIC_COUNT: usize = 17;
const SIDE: usize = 64;
/// Stationarity is measured on this many cells a side.
const CELL_GRID: usize = 4;

fn compute_mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

fn compute_deviation(values: &[f32]) -> f32 {
    let mean = compute_mean(values);
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32).sqrt()
}

/// The mean of the four central cells of a 4 x 4 grid, minus that of all.
fn compute_centre_contrast(cells: &[f32]) -> f32 {
    compute_mean(&[5, 6, 9, 10].map(|index| cells[index])) - compute_mean(cells)
}

/// The mean and the variance of each 2 x 2 block of a square image.
fn split_level(image: &Maps) -> [Maps; 2] {
    let side = image.size()[0];
    let get_block = |y: usize, x: usize| [0, 1, side, side + 1].map(|offset| image.data()[2 * (y * side + x) + offset]);
    [
        Maps::from_fn(1, side / 2, side / 2, |_, y, x| compute_mean(&get_block(y, x))),
        Maps::from_fn(1, side / 2, side / 2, |_, y, x| compute_deviation(&get_block(y, x)).powi(2) + 1e-6),
    ]
}

fn compute_image_statistics(image: MapsRef<'_>) -> Result<Vec<f32>, Error> {
    let mut level = resize(grey(image)?.view(), [SIDE; 2])?;
    let (mut statistics, contrast) = (vec![compute_mean(level.data())], compute_deviation(level.data()) + 1e-3);
    while level.size()[0] > CELL_GRID {
        let [means, variances] = split_level(&level);
        let (energy, side) = (compute_mean(variances.data()).sqrt(), variances.size()[0]);
        let magnitude = variances.data().iter().map(|variance| variance.sqrt()).sum::<f32>() / (side * side) as f32;
        statistics.extend([energy.ln(), (magnitude / energy).ln()]);
        if side > CELL_GRID {
            let mut cells = [0.0; CELL_GRID * CELL_GRID];
            for (index, variance) in variances.data().iter().enumerate() {
                cells[index / side * CELL_GRID / side * CELL_GRID + index % side * CELL_GRID / side] += variance;
            }
            let cells = cells.map(f32::ln);
            statistics.extend([(compute_deviation(&cells) + 0.05).ln(), compute_centre_contrast(&cells)]);
        }
        level = means;
    }
    statistics
        .extend([(compute_deviation(level.data()) + 1e-3).ln(), compute_centre_contrast(level.data()) / contrast]);
    Ok(statistics)
}

/// Records the statistics of each sample's first frame when it is opened, so that it is decoded only once.
pub(crate) struct StatisticsRecorder<'a> {
    source: &'a dyn Samples,
    statistics: Vec<OnceLock<Vec<f32>>>,
}

impl<'a> StatisticsRecorder<'a> {
    pub fn new(source: &'a dyn Samples) -> Self {
        Self { source, statistics: vec![OnceLock::new(); source.sample_count()] }
    }

    /// One row for each sample. Those that have not been opened are opened now.
    pub fn collect_statistics(self) -> Result<Matrix, Error> {
        let sample_count = self.statistics.len();
        for index in (0..sample_count).filter(|&index| self.statistics[index].get().is_none()) {
            self.open_sample(index)?;
        }
        let values = self.statistics.into_iter().filter_map(OnceLock::into_inner).flatten().collect();
        Ok(Matrix::new(values, sample_count, IMAGE_STATISTIC_COUNT)?)
    }
}

impl Samples for StatisticsRecorder<'_> {
    fn sample_count(&self) -> usize {
        self.source.sample_count()
    }

    fn get_name(&self, index: usize) -> String {
        self.source.get_name(index)
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        let mut sample = self.source.open_sample(index)?;
        let first_frame = sample.read_frame()?;
        if self.statistics[index].get().is_none() {
            let _ = self.statistics[index].set(compute_image_statistics(first_frame.view())?);
        }
        Ok(Sample { frames: Box::new(std::iter::once(Ok(first_frame)).chain(sample.frames)), ..sample })
    }
}
