//! The formats that the `image` crate decodes.

use std::io::{BufRead, Cursor, Seek};
use std::path::Path;

use image::codecs::png::PngDecoder;
use image::codecs::pnm::PnmDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::exif::{parse_orientation, read_png_exif};
use super::pixels::{
    CONVERSION_REMEDY, apply_orientation, check_dimensions, check_memory, collapse_grey, flatten_alpha, normalise_u8,
    normalise_u16, orient_size,
};
use crate::{AtPath, Error, MAX_PIXELS, Maps};

const ANIMATION_REMEDY: &str = "save it as a GIF, a video or a directory of frames";

fn convert_error(path: &Path, error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(feature) => {
            Error::from_unsupported_feature(path, format!("a feature ({feature})"), CONVERSION_REMEDY)
        }
        other => Error::from_corruption(path, other),
    }
}

fn make_limits() -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(8 * MAX_PIXELS as u64);
    limits
}

fn create_decoder<'a>(
    path: &Path,
    reader: impl BufRead + Seek + 'a,
    format: ImageFormat,
) -> Result<impl ImageDecoder + 'a, Error> {
    let mut reader = ImageReader::with_format(reader, format);
    reader.limits(make_limits());
    reader.into_decoder().map_err(|error| convert_error(path, error))
}

fn get_stored_size(path: &Path, decoder: &impl ImageDecoder) -> Result<[usize; 2], Error> {
    let (width, height) = decoder.dimensions();
    check_dimensions(path, [height as usize, width as usize])
}

fn read_orientation(path: &Path, mut reader: impl BufRead + Seek, format: ImageFormat) -> Result<Orientation, Error> {
    let exif = match format {
        ImageFormat::Png => read_png_exif(&mut reader).ok(),
        ImageFormat::WebP => {
            create_decoder(path, &mut reader, format)?.exif_metadata().map_err(|error| convert_error(path, error))?
        }
        _ => None,
    };
    reader.rewind().with_path(path)?;
    Ok(parse_orientation(exif.as_deref()))
}

pub(super) fn read_size(
    path: &Path,
    mut reader: impl BufRead + Seek,
    format: ImageFormat,
) -> Result<[usize; 2], Error> {
    let orientation = read_orientation(path, &mut reader, format)?;
    Ok(orient_size(get_stored_size(path, &create_decoder(path, reader, format)?)?, orientation))
}

pub(super) fn decode_image(path: &Path, bytes: &[u8], format: ImageFormat, background: f32) -> Result<Maps, Error> {
    let map_error = |error| convert_error(path, error);
    let reader = Cursor::new(bytes);
    let image = match format {
        ImageFormat::Pnm => return read_pnm(path, reader, background),
        ImageFormat::Png => {
            let decoder = PngDecoder::with_limits(reader, make_limits()).map_err(map_error)?;
            if decoder.is_apng().map_err(map_error)? {
                return Err(Error::from_unsupported_feature(path, "animated PNG", ANIMATION_REMEDY));
            }
            read_pixels(path, decoder, None, background)?
        }
        ImageFormat::WebP => {
            let decoder = WebPDecoder::new(reader).map_err(map_error)?;
            if decoder.has_animation() {
                return Err(Error::from_unsupported_feature(path, "animated WebP", ANIMATION_REMEDY));
            }
            read_pixels(path, decoder, None, background)?
        }
        _ => read_pixels(path, create_decoder(path, reader, format)?, None, background)?,
    };
    let image = apply_orientation(image, read_orientation(path, Cursor::new(bytes), format)?);
    Ok(if has_palette(bytes, format) { collapse_grey(image) } else { image })
}

fn has_palette(bytes: &[u8], format: ImageFormat) -> bool {
    const PNG_COLOUR_TYPE: usize = 25;
    const BMP_BITS_PER_PIXEL: usize = 28;
    match format {
        ImageFormat::Png => bytes.get(PNG_COLOUR_TYPE) == Some(&3),
        ImageFormat::Bmp => matches!(bytes.get(BMP_BITS_PER_PIXEL), Some(1..=8)),
        _ => false,
    }
}

/// Reads one PNM image and leaves the reader just after it.
pub(super) fn read_pnm(path: &Path, reader: impl BufRead, background: f32) -> Result<Maps, Error> {
    let decoder = PnmDecoder::new(reader).map_err(|error| convert_error(path, error))?;
    let maximum = decoder.header().maximal_sample();
    read_pixels(path, decoder, Some(maximum as f32), background)
}

/// `stored_maximum` is the file's `maxval`, if the decoder has rescaled the samples to 8 or 16 bits.
fn read_pixels(
    path: &Path,
    decoder: impl ImageDecoder,
    stored_maximum: Option<f32>,
    background: f32,
) -> Result<Maps, Error> {
    let [height, width] = get_stored_size(path, &decoder)?;
    check_memory(path, [height, width], decoder.color_type().channel_count().into(), 2)?;
    let decoded = DynamicImage::from_decoder(decoder).map_err(|error| convert_error(path, error))?;
    let (channels, has_alpha) = (usize::from(decoded.color().channel_count()), decoded.color().has_alpha());
    let (image, maximum) = match (decoded.as_flat_samples_u8(), decoded.as_flat_samples_u16()) {
        (Some(flat), _) => (Maps::from_interleaved(flat.samples, channels, height, width, normalise_u8), 255.0),
        (_, Some(flat)) => (Maps::from_interleaved(flat.samples, channels, height, width, normalise_u16), 65535.0),
        _ => {
            return Err(Error::from_unsupported_feature(
                path,
                format!("the colour type {:?}", decoded.color()),
                CONVERSION_REMEDY,
            ));
        }
    };
    drop(decoded);
    let mut image = image.map_err(|error| Error::from_corruption(path, error))?;
    if let Some(stored) = stored_maximum.filter(|&stored| stored != maximum) {
        // The rescaling is injective, so it can be inverted exactly.
        image.data_mut().iter_mut().for_each(|value| *value = (*value * stored).round() / stored);
    }
    Ok(if has_alpha { flatten_alpha(image, background, false) } else { image })
}
