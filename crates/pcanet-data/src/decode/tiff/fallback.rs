//! Fax, JPEG, half-precision and plain uncompressed pages, through the `tiff` crate.
//!
//! `tiff-reader` has no fax decoder, uses another JPEG decoder, and pins an old `half`.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use tiff::TiffError;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff_reader::Ifd;

use crate::decode::pixels::{CONVERSION_REMEDY, normalise_u8, normalise_u16};
use crate::{AtPath, Error, MAX_PIXELS, Maps};

const GROUP_4_FAX: u16 = 4;
const JPEG: u16 = 7;

pub(super) fn is_needed(page: &Ifd, bits: u16) -> bool {
    let is_half_precision = bits == 16 && page.sample_format().is_ok_and(|formats| formats.first() == Some(&3));
    is_half_precision || matches!(page.compression(), GROUP_4_FAX | JPEG)
}

/// Whether the page is uncompressed grey or RGB strips, which `tiff` reads with fewer copies.
pub(super) fn is_faster(page: &Ifd) -> bool {
    (page.compression(), page.is_tiled(), page.fill_order()) == (1, false, 1)
        && matches!((page.photometric_interpretation(), page.samples_per_pixel()), (Some(1), 1) | (Some(2), 3))
        && page.raster_layout().is_ok_and(|layout| {
            (layout.sample_format, layout.predictor) == (1, 1) && matches!(layout.bits_per_sample, 8 | 16)
        })
}

pub(super) fn read_samples(path: &Path, directory: &Ifd, page: usize) -> Result<Maps, Error> {
    let map_error = |error| match error {
        TiffError::UnsupportedError(feature) => {
            Error::from_unsupported_feature(path, format!("a TIFF feature ({feature})"), CONVERSION_REMEDY)
        }
        other => Error::from_corruption(path, other),
    };
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 16 * MAX_PIXELS;
    limits.intermediate_buffer_size = 16 * MAX_PIXELS;
    let reader = FillOrderReader { file: BufReader::new(File::open(path).with_path(path)?), reverses_bits: false };
    let mut decoder = Decoder::new(reader).map_err(map_error)?.with_limits(limits);
    decoder.seek_to_image(page).map_err(map_error)?;
    // The directory has been parsed, so only pixel data is read from here on.
    decoder.inner().reverses_bits = directory.fill_order() == 2 && directory.compression() != JPEG;
    let mut samples = DecodingResult::U8(Vec::new());
    decoder.read_image_to_buffer(&mut samples).map_err(map_error)?;
    let width = directory.width() as usize;
    match samples {
        DecodingResult::U8(bytes) if directory.compression() == GROUP_4_FAX => {
            let rows = bytes.chunks_exact(width.div_ceil(8));
            let bits: Vec<u8> = rows.flat_map(|row| (0..width).map(|x| row[x / 8] >> (7 - x % 8) & 1)).collect();
            convert_samples(path, directory, &bits, f32::from)
        }
        DecodingResult::U8(bytes) => convert_samples(path, directory, &bytes, normalise_u8),
        DecodingResult::U16(values) => convert_samples(path, directory, &values, normalise_u16),
        DecodingResult::F16(values) => convert_samples(path, directory, &values, f32::from),
        _ => Err(Error::from_unsupported_feature(path, "TIFF with JPEG of this sample type", CONVERSION_REMEDY)),
    }
}

fn convert_samples<T: Copy>(path: &Path, page: &Ifd, samples: &[T], convert: impl Fn(T) -> f32) -> Result<Maps, Error> {
    let (height, width) = (page.height() as usize, page.width() as usize);
    let channels = samples.len() / (height * width);
    let image = if page.planar_configuration() == 2 {
        Maps::new(samples.iter().copied().map(convert).collect(), channels, height, width)
    } else {
        Maps::from_interleaved(samples, channels, height, width, convert)
    };
    image.map_err(|error| Error::from_corruption(path, error))
}

/// Applies FillOrder 2, which the `tiff` crate ignores.
struct FillOrderReader {
    file: BufReader<File>,
    reverses_bits: bool,
}

impl Read for FillOrderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if self.reverses_bits {
            buffer[..count].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        Ok(count)
    }
}

impl Seek for FillOrderReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.file.seek(target)
    }
}
