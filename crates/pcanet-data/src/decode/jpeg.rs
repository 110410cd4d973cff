//! JPEG, in strict mode: the `image` crate's decoder pads corrupt data with grey, without an error.

use std::path::Path;

use image::metadata::Orientation;
use libjpeg_turbo_rs::precision::{decompress_12bit, decompress_lossless_arbitrary};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{ImageInfo, JpegDecoder};

use super::exif::parse_orientation;
use super::jpeg_integrity::find_corruption;
use super::pixels::{CONVERSION_REMEDY, apply_orientation, check_dimensions, check_memory, normalise_u8, orient_size};
use crate::{Error, Maps};

/// Interleaved samples.
pub(super) enum JpegSamples {
    U8(Vec<u8>),
    U16(Vec<u16>),
}

/// A JPEG stream whose headers have been parsed.
pub(super) struct Jpeg<'a> {
    path: &'a Path,
    bytes: &'a [u8],
    decoder: JpegDecoder<ZCursor<&'a [u8]>>,
    info: ImageInfo,
    pub(super) size: [usize; 2],
}

fn convert_error(path: &Path, error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::Unsupported(feature) => {
            Error::from_unsupported_feature(path, format!("a JPEG feature ({feature:?})"), CONVERSION_REMEDY)
        }
        other => Error::from_corruption(path, other),
    }
}

impl<'a> Jpeg<'a> {
    pub(super) fn open(path: &'a Path, bytes: &'a [u8]) -> Result<Self, Error> {
        // Not strict yet: padding between header segments is common, and changes no pixel.
        let options =
            DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
        decoder.decode_headers().map_err(|error| convert_error(path, error))?;
        let info = decoder.info().ok_or_else(|| Error::from_corruption(path, "it has no JPEG frame header"))?;
        let size = check_dimensions(path, [info.height.into(), info.width.into()])?;
        Ok(Self { path, bytes, decoder, info, size })
    }

    /// Bits per sample.
    pub(super) fn get_precision(&self) -> u32 {
        self.info.pixel_density.into()
    }

    pub(super) fn is_lossless(&self) -> bool {
        self.info.sof.is_lossless()
    }

    fn get_orientation(&self) -> Orientation {
        parse_orientation(self.info.exif_data.as_deref())
    }

    pub(super) fn get_upright_size(&self) -> [usize; 2] {
        orient_size(self.size, self.get_orientation())
    }

    /// Decodes to grey or RGB. `is_stored_as_rgb` overrides the default that three components are YCbCr.
    pub(super) fn decode_samples(mut self, is_stored_as_rgb: bool) -> Result<JpegSamples, Error> {
        let path = self.path;
        if let Some(reason) = find_corruption(self.bytes) {
            return Err(Error::from_corruption(path, reason));
        }
        check_memory(path, self.size, self.info.components.into(), self.get_precision().div_ceil(8) as usize)?;
        if self.is_lossless() || self.get_precision() != 8 {
            let samples = if self.is_lossless() {
                decompress_lossless_arbitrary(self.bytes).map(|image| image.data)
            } else {
                decompress_12bit(self.bytes).map(|image| image.data.into_iter().map(i16::cast_unsigned).collect())
            };
            return samples.map(JpegSamples::U16).map_err(|error| Error::from_corruption(path, error));
        }
        let colour_space = match self.decoder.input_colorspace() {
            Some(ColorSpace::Luma) => ColorSpace::Luma,
            Some(ColorSpace::YCbCr) if is_stored_as_rgb => ColorSpace::YCbCr,
            _ => ColorSpace::RGB,
        };
        self.decoder.set_options(self.decoder.options().jpeg_set_out_colorspace(colour_space).set_strict_mode(true));
        self.decoder.decode().map(JpegSamples::U8).map_err(|error| convert_error(path, error))
    }

    pub(super) fn decode_image(self) -> Result<Maps, Error> {
        let (path, [height, width], orientation) = (self.path, self.size, self.get_orientation());
        let channels = if self.info.components == 1 { 1 } else { 3 };
        let maximum = ((1 << self.get_precision()) - 1) as f32;
        let image = match self.decode_samples(false)? {
            JpegSamples::U8(samples) => Maps::from_interleaved(&samples, channels, height, width, normalise_u8),
            JpegSamples::U16(samples) => {
                Maps::from_interleaved(&samples, channels, height, width, |sample| f32::from(sample) / maximum)
            }
        };
        Ok(apply_orientation(image.map_err(|error| Error::from_corruption(path, error))?, orientation))
    }
}
