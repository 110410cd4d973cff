use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::sample::Sample;
use super::thumbnail::{Thumbnail, ThumbnailBuilder};
use super::value_range::PixelStatistics;
use crate::Error;

/// The properties of one sample that fitting needs before it extracts features.
#[derive(Debug, Clone, PartialEq)]
pub struct SampleMetadata {
    /// The first frame's `[height, width]`.
    pub size: [usize; 2],
    /// The number of frames.
    pub frame_count: usize,
    /// Whether any pixel is not grey.
    pub has_colour: bool,
    /// Whether it has a mask.
    pub has_mask: bool,
    /// Whether it has eye points.
    pub has_eyes: bool,
    /// The range of its values.
    pub pixels: PixelStatistics,
    /// A hash of the decoded pixels, independent of the file format.
    pub fingerprint: u64,
    pub(crate) thumbnail: Thumbnail,
}

impl SampleMetadata {
    /// Whether the image is one flat colour.
    pub fn is_blank(&self) -> bool {
        self.thumbnail.is_flat() && (self.has_colour || self.pixels.mean_abs >= 0.98 * self.pixels.max_abs)
    }

    /// Decodes every frame of `sample`.
    pub fn from_sample(mut sample: Sample<'_>) -> Result<Self, Error> {
        let (mut size, mut fingerprint, mut has_colour) = ([0, 0], 0, false);
        let (mut pixels, mut thumbnail) = (PixelStatistics::EMPTY, ThumbnailBuilder::new());
        for frame_index in 0..sample.frame_count.max(1) {
            let frame = sample.read_frame()?;
            let frame = frame.view();
            pixels.add_frame(frame)?;
            if frame_index == 0 {
                (size, fingerprint) = (frame.size(), frame.size()[1] as u64);
            }
            let is_colour = frame.planes().skip(1).any(|plane| plane != frame.get_plane(0));
            let frame = if is_colour { frame } else { frame.slice_channels(0..1) };
            has_colour |= is_colour;
            fingerprint = xxh3_64_with_seed(bytemuck::cast_slice(frame.data()), fingerprint);
            thumbnail.add_frame(frame)?;
        }
        Ok(Self {
            size,
            frame_count: sample.frame_count,
            has_colour,
            has_mask: sample.mask.is_some(),
            has_eyes: sample.eyes.is_some(),
            pixels,
            fingerprint,
            thumbnail: thumbnail.build_thumbnail(pixels.max_abs),
        })
    }
}
