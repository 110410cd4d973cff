//! A page's samples, of any type and arrangement, as planes.

use std::path::Path;

use tiff_reader::{TiffError, TiffFile};

use super::bands::WHITE_IS_ZERO;
use super::fallback;
use crate::decode::pixels::{CONVERSION_REMEDY, check_memory, normalise_u8};
use crate::{Error, Maps};

const UNSIGNED: u16 = 1;
const SIGNED: u16 = 2;
const FLOAT: u16 = 3;

pub(super) fn convert_error(path: &Path, error: TiffError) -> Error {
    match error {
        TiffError::Io(cause, _) if cause.kind() != std::io::ErrorKind::UnexpectedEof => {
            Error::Io { path: path.into(), cause }
        }
        TiffError::UnsupportedCompression(_)
        | TiffError::UnsupportedPredictor(_)
        | TiffError::UnsupportedBitsPerSample(_)
        | TiffError::UnsupportedSampleFormat(_) => {
            Error::from_unsupported_feature(path, format!("a TIFF feature ({error})"), CONVERSION_REMEDY)
        }
        TiffError::DecodeOutputTooLarge { .. } => {
            Error::from_unsupported_feature(path, "a TIFF page this large", "crop or downscale it")
        }
        TiffError::DecodeOutputAllocationFailed { requested, .. } => {
            Error::OutOfMemory { path: path.into(), bytes: requested }
        }
        other => Error::from_corruption(path, other),
    }
}

/// One plane for each band, with 0 as black.
pub(super) fn read_samples(path: &Path, file: &TiffFile, page: usize) -> Result<Maps, Error> {
    let (directory, map_error) = (&file.ifds()[page], |error| convert_error(path, error));
    let (size, channels) =
        ([directory.height() as usize, directory.width() as usize], directory.samples_per_pixel().into());
    let bits = directory.bits_per_sample().map_err(map_error)?.first().copied().unwrap_or(1);
    check_memory(path, size, channels, bits.div_ceil(8).into())?;
    // The fallback parses every earlier directory again, so it is faster only for the first page.
    if fallback::is_needed(directory, bits) || (page == 0 && fallback::is_faster(directory)) {
        return fallback::read_samples(path, directory, page);
    }
    let layout = directory.raster_layout().map_err(map_error)?;
    let mut bytes = file.read_image_bytes(page).map_err(map_error)?;
    let is_inverted = directory.photometric_interpretation() == Some(WHITE_IS_ZERO);
    let maximum = u64::MAX >> (64 - bits);
    if is_inverted && layout.sample_format != FLOAT {
        // Only the first band: the others may be alpha.
        let mask = &maximum.to_le_bytes()[..layout.bytes_per_sample];
        for pixel in bytes.chunks_exact_mut(channels * mask.len()) {
            pixel.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
        }
    }
    let (samples, maximum) = (Samples { bytes: &bytes, channels, size }, maximum as f32);
    let image = match (layout.sample_format, layout.bytes_per_sample) {
        (UNSIGNED, 1) if bits == 8 => samples.to_planes(|[byte]| normalise_u8(byte)),
        (UNSIGNED, 1) => samples.to_planes(|[byte]| f32::from(byte) / maximum),
        (UNSIGNED, 2) => samples.to_planes(|bytes| f32::from(u16::from_ne_bytes(bytes)) / maximum),
        (UNSIGNED, 4) => samples.to_planes(|bytes| u32::from_ne_bytes(bytes) as f32 / maximum),
        (UNSIGNED, _) => samples.to_planes(|bytes| u64::from_ne_bytes(bytes) as f32 / maximum),
        (SIGNED, 1) => samples.to_planes(|bytes| f32::from(i8::from_ne_bytes(bytes)) / f32::from(i8::MAX)),
        (SIGNED, 2) => samples.to_planes(|bytes| f32::from(i16::from_ne_bytes(bytes)) / f32::from(i16::MAX)),
        (SIGNED, 4) => samples.to_planes(|bytes| i32::from_ne_bytes(bytes) as f32 / i32::MAX as f32),
        (SIGNED, _) => samples.to_planes(|bytes| i64::from_ne_bytes(bytes) as f32 / i64::MAX as f32),
        (_, 4) => samples.to_planes(f32::from_ne_bytes),
        _ => samples.to_planes(|bytes| f64::from_ne_bytes(bytes) as f32),
    };
    let mut image =
        image.ok_or_else(|| Error::from_corruption(path, "the sample count does not match the page size"))?;
    if is_inverted && layout.sample_format == FLOAT {
        image.get_plane_mut(0).iter_mut().for_each(|value| *value = 1.0 - *value);
    }
    Ok(image)
}

/// Interleaved samples in native byte order.
struct Samples<'a> {
    bytes: &'a [u8],
    channels: usize,
    size: [usize; 2],
}

impl Samples<'_> {
    fn to_planes<const N: usize>(&self, convert: impl Fn([u8; N]) -> f32) -> Option<Maps> {
        Maps::from_interleaved(self.bytes.as_chunks().0, self.channels, self.size[0], self.size[1], convert).ok()
    }
}
