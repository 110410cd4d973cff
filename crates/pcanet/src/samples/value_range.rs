//! Detects input on another value scale than the training data, such as floats from 0 to 255 or 12 bits in 16.

use pcanet_linalg::{MapsRef, compute_max_abs};
use serde::{Deserialize, Serialize};

use crate::error::{Error, InputError};

/// The mean, the minimum and the quantisation are estimated from about this many pixels.
const MAX_SAMPLED_PIXELS: usize = 509;

/// The value statistics of a sample.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PixelStatistics {
    /// The largest absolute value.
    pub max_abs: f32,
    /// The mean absolute value of the brightest frame.
    pub mean_abs: f32,
    /// The smallest value, or 0 if that is positive.
    pub min: f32,
    /// The fraction of values from 0.98 to 1, maximised over frames.
    pub saturated_fraction: f32,
    /// Whether the values are multiples of 1/255, from 0 to 1.
    pub is_8_bit: bool,
}

impl PixelStatistics {
    pub(super) const EMPTY: Self =
        Self { max_abs: 0.0, mean_abs: 0.0, min: 0.0, saturated_fraction: 0.0, is_8_bit: true };

    /// Checks the frame's shape and values, and adds it.
    pub(super) fn add_frame(&mut self, frame: MapsRef<'_>) -> Result<(), Error> {
        let max_abs = match compute_max_abs(frame.data()) {
            _ if frame.pixel_count() == 0 => return Err(InputError::EmptyImage.into()),
            _ if ![1, 3].contains(&frame.channels()) => {
                return Err(pcanet_prepare::Error::Channels { channels: frame.channels() }.into());
            }
            value if !value.is_finite() => return Err(pcanet_linalg::Error::NotFinite.into()),
            value if value > 1e12 => return Err(InputError::PixelTooLarge { value }.into()),
            value => value,
        };
        let is_8_bit = |value: f32| {
            let level = (255.0 * value + 0.5) as u8;
            (255.0 * value - f32::from(level)).abs() <= 1e-3 * f32::from(level.min(1))
        };
        let values = frame.data().iter().step_by((frame.data().len() / MAX_SAMPLED_PIXELS) | 1);
        let (count, mut sum) = (values.len(), 0.0);
        let saturated_count = values.clone().filter(|&value| (0.98..=1.0).contains(value)).count();
        self.saturated_fraction = self.saturated_fraction.max(saturated_count as f32 / count as f32);
        for &value in values {
            (sum, self.min) = (sum + value.abs(), if value < self.min { value } else { self.min });
            self.is_8_bit &= is_8_bit(value);
        }
        self.is_8_bit &= is_8_bit(max_abs);
        (self.max_abs, self.mean_abs) = (self.max_abs.max(max_abs), self.mean_abs.max(sum / count as f32));
        Ok(())
    }
}

/// The limits beyond which a sample is on another scale than the training samples, all of which are within them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct ValueRange {
    /// 8-bit samples have a known scale, however dark or bright they are.
    pub accepts_8_bit: bool,
    /// The median of the training samples' largest values.
    pub typical_max: f32,
    /// A sample's largest value must reach this, unless it is 0.
    pub lower_max: f32,
    /// A sample may exceed one of these two limits, as a hot pixel does, but not both.
    pub upper_max: f32,
    pub upper_mean: f32,
    pub lower_min: f32,
}

impl ValueRange {
    /// `None` if every training sample is black.
    pub fn fit(samples: &[PixelStatistics]) -> Option<Self> {
        let samples: Vec<&PixelStatistics> = samples.iter().filter(|sample| sample.max_abs > 0.0).collect();
        let mut maxima: Vec<f32> = samples.iter().map(|sample| sample.max_abs).collect();
        maxima.sort_by(f32::total_cmp);
        let (typical_max, overall_max) = (*maxima.get(maxima.len() / 2)?, *maxima.last()?);
        let accepts_8_bit = samples.iter().any(|sample| sample.is_8_bit);
        // Exposure varies more in data of high bit depth. The factor 3.5 detects 14 bits in 16.
        let lower_max = typical_max / if accepts_8_bit { 3.5 } else { 8.0 };
        let checked_samples = samples.iter().filter(|sample| !sample.is_8_bit);
        Some(Self {
            accepts_8_bit,
            typical_max,
            lower_max: checked_samples.map(|sample| sample.max_abs / 4.0).fold(lower_max, f32::min),
            upper_max: 2.0 * overall_max,
            upper_mean: 3.0 * samples.iter().map(|sample| sample.mean_abs).fold(0.0, f32::max),
            lower_min: samples.iter().map(|sample| 4.0 * sample.min).fold(-0.25 * overall_max, f32::min),
        })
    }

    pub fn check_sample(&self, sample: PixelStatistics) -> Result<(), InputError> {
        let is_too_dark = sample.max_abs > 0.0 && sample.max_abs < self.lower_max;
        let is_too_bright = sample.max_abs > self.upper_max && sample.mean_abs > self.upper_mean;
        if !(sample.is_8_bit && self.accepts_8_bit) && (is_too_dark || is_too_bright || sample.min < self.lower_min) {
            return Err(InputError::ValueScale { min: sample.min, max: sample.max_abs, typical_max: self.typical_max });
        }
        Ok(())
    }
}
