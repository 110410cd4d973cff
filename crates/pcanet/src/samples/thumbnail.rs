use pcanet_linalg::MapsRef;
use pcanet_prepare::{grey, resize};

use crate::Error;

pub(crate) const THUMBNAIL_SIDE: usize = 32;
const PIXEL_COUNT: usize = THUMBNAIL_SIDE * THUMBNAIL_SIDE;

/// A sample at 32 x 32 in grey, for near-duplicate detection. Values are `offset + step * level`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Thumbnail {
    levels: Box<[u8]>,
    offset: f32,
    step: f32,
}

/// The running mean and variance of a clip's downsampled frames.
pub(super) struct ThumbnailBuilder {
    frame_count: usize,
    moments: Vec<[f64; 2]>,
}

impl ThumbnailBuilder {
    pub fn new() -> Self {
        Self { frame_count: 0, moments: vec![[0.0; 2]; PIXEL_COUNT] }
    }

    pub fn add_frame(&mut self, frame: MapsRef<'_>) -> Result<(), Error> {
        let pixels = grey(resize(frame, [THUMBNAIL_SIDE; 2])?.view())?;
        for ([sum, sum_of_squares], &value) in self.moments.iter_mut().zip(pixels.data()) {
            *sum += f64::from(value);
            *sum_of_squares += f64::from(value).powi(2);
        }
        self.frame_count += 1;
        Ok(())
    }

    /// Values are relative to `max_value`. A clip's thumbnail adds the temporal standard deviation to the mean, so
    /// that different clips from one static camera differ.
    pub fn build_thumbnail(self, max_value: f32) -> Thumbnail {
        let count = self.frame_count as f64;
        let to_value = |&[sum, sum_of_squares]: &[f64; 2]| {
            let deviation = (sum_of_squares / count - (sum / count).powi(2)).max(0.0).sqrt();
            (sum / count + 4.0 * deviation) as f32 / max_value.max(f32::MIN_POSITIVE)
        };
        let values: Vec<f32> = self.moments.iter().map(to_value).collect();
        let (min, max) =
            values.iter().fold((f32::MAX, f32::MIN), |(min, max), &value| (min.min(value), max.max(value)));
        let step = ((max - min) / 255.0).max(1e-12);
        Thumbnail { levels: values.iter().map(|value| ((value - min) / step + 0.5) as u8).collect(), offset: min, step }
    }
}

impl Thumbnail {
    /// Whether the values span less than one 8-bit level.
    pub fn is_flat(&self) -> bool {
        255.0 * self.step < 1.0 / 255.0
    }

    pub fn to_values(&self) -> [[f32; THUMBNAIL_SIDE]; THUMBNAIL_SIDE] {
        std::array::from_fn(|y| {
            std::array::from_fn(|x| self.offset + self.step * f32::from(self.levels[y * THUMBNAIL_SIDE + x]))
        })
    }
}
