//! The shape and sample type of the pixel data.

use std::path::Path;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use dicom_object::{DefaultDicomObject, InMemDicomObject};

use super::header::has_pixels;
use crate::Error;
use crate::decode::pixels::{CONVERSION_REMEDY, check_dimensions};

pub(in crate::decode) struct Layout {
    pub(in crate::decode) size: [usize; 2],
    pub(in crate::decode) frame_count: usize,
    pub(super) channels: usize,
    pub(super) bits_allocated: u32,
    pub(super) bits_stored: u32,
    pub(super) is_signed: bool,
    pub(super) photometric: String,
}

impl Layout {
    pub(super) fn from_attributes(path: &Path, object: &DefaultDicomObject) -> Result<Self, Error> {
        if !has_pixels(object) {
            return Err(Error::from_problem(path, "it is a DICOM file without an image, such as a report; exclude it"));
        }
        let get_count = |tag, default| get_integer(object, tag).unwrap_or(default);
        let size = check_dimensions(path, [tags::ROWS, tags::COLUMNS].map(|tag| get_count(tag, 0) as usize))?;
        let (channels, bits_allocated) = (get_count(tags::SAMPLES_PER_PIXEL, 1), get_count(tags::BITS_ALLOCATED, 0));
        let bits_stored = get_count(tags::BITS_STORED, bits_allocated);
        if !matches!(bits_allocated, 1 | 8 | 16 | 32 | 64) || !(1..=bits_allocated).contains(&bits_stored) {
            let reason = format!("BitsStored is {bits_stored} and BitsAllocated is {bits_allocated}");
            return Err(Error::from_corruption(path, reason));
        }
        let photometric = get_text(object, tags::PHOTOMETRIC_INTERPRETATION).unwrap_or_else(|| "MONOCHROME2".into());
        if !matches!(
            (photometric.as_str(), channels),
            ("MONOCHROME1" | "MONOCHROME2" | "PALETTE COLOR", 1)
                | ("RGB" | "YBR_FULL" | "YBR_FULL_422" | "YBR_RCT" | "YBR_ICT", 3)
        ) {
            let feature = format!("DICOM PhotometricInterpretation {photometric:.16} with SamplesPerPixel {channels}");
            return Err(Error::from_unsupported_feature(path, feature, CONVERSION_REMEDY));
        }
        Ok(Self {
            size,
            frame_count: get_count(tags::NUMBER_OF_FRAMES, 1).max(1) as usize,
            channels: channels as usize,
            bits_allocated,
            bits_stored,
            is_signed: get_count(tags::PIXEL_REPRESENTATION, 0) == 1,
            photometric,
        })
    }

    pub(super) fn pixel_count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// Keeps the low `bit_count` bits of a sample, and extends its sign. The other bits may hold an overlay.
    pub(super) fn extract_value(&self, sample: u32, bit_count: u32) -> f32 {
        let shift = 32 - bit_count.clamp(1, 32);
        if self.is_signed {
            ((sample << shift).cast_signed() >> shift) as f32
        } else {
            (sample << shift >> shift) as f32
        }
    }
}

pub(super) fn get_integer(object: &InMemDicomObject, tag: Tag) -> Option<u32> {
    object.get(tag)?.to_int().ok()
}

pub(super) fn get_text(object: &InMemDicomObject, tag: Tag) -> Option<String> {
    Some(object.get(tag)?.to_str().ok()?.trim().into())
}
