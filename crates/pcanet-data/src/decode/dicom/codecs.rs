//! The stored values of a compressed frame.

use std::path::Path;

use dicom_dictionary_std::tags;
use dicom_object::DefaultDicomObject;
use dicom_transfer_syntax_registry::entries::RLE_LOSSLESS;
use jpeg2k::{DecodeParameters, DumpImage};

use super::layout::Layout;
use super::samples::{Samples, unpack_integers};
use crate::Error;
use crate::decode::jpeg::{Jpeg, JpegSamples};

const DECOMPRESSION_REMEDY: &str = "decompress it, for example with `gdcmconv --raw`";

fn get_fragments(object: &DefaultDicomObject) -> Option<&[Vec<u8>]> {
    object.get(tags::PIXEL_DATA)?.fragments()
}

pub(super) fn is_encapsulated(object: &DefaultDicomObject) -> bool {
    get_fragments(object).is_some()
}

pub(super) fn decode_frame(
    path: &Path,
    object: &DefaultDicomObject,
    layout: &Layout,
    frame: usize,
) -> Result<Samples, Error> {
    let read_bytes = || {
        join_fragments(get_fragments(object).unwrap_or_default(), layout.frame_count, frame)
            .ok_or_else(|| Error::from_corruption(path, format!("the pixel data of frame {frame} is missing")))
    };
    let (syntax, is_ycbcr) = (object.meta().transfer_syntax(), layout.photometric.starts_with("YBR_FULL"));
    let values = match syntax.strip_prefix("1.2.840.10008.1.2.") {
        Some("4.50" | "4.51" | "4.57" | "4.70") => return decode_jpeg(path, layout, &read_bytes()?),
        Some("4.80" | "4.81") => decode_jpeg_ls(path, layout, &read_bytes()?)?,
        Some("4.90" | "4.91" | "4.201" | "4.202" | "4.203") => decode_jpeg_2000(path, layout, &read_bytes()?)?,
        Some("5") => decode_rle(path, object, layout, frame, &read_bytes()?)?,
        _ => {
            let feature = format!("the DICOM transfer syntax {syntax}");
            return Err(Error::from_unsupported_feature(path, feature, DECOMPRESSION_REMEDY));
        }
    };
    Ok(Samples { values, is_ycbcr })
}

/// The offset table is optional, so a frame of several fragments is found by its JPEG or JPEG 2000 start marker.
fn join_fragments(fragments: &[Vec<u8>], frame_count: usize, frame: usize) -> Option<Vec<u8>> {
    if fragments.len() == frame_count {
        return fragments.get(frame).cloned();
    }
    let is_continuation = |fragment: &[u8]| frame_count == 1 || !matches!(fragment, [0xFF, 0xD8 | 0x4F, 0xFF, ..]);
    fragments.chunk_by(|_, next| is_continuation(next)).nth(frame).map(<[Vec<u8>]>::concat)
}

fn check_size(path: &Path, layout: &Layout, size: [usize; 2]) -> Result<(), Error> {
    if size == layout.size {
        return Ok(());
    }
    Err(Error::from_corruption(path, format!("Rows and Columns are {:?} but a frame is {size:?}", layout.size)))
}

fn decode_jpeg(path: &Path, layout: &Layout, bytes: &[u8]) -> Result<Samples, Error> {
    let jpeg = Jpeg::open(path, bytes)?;
    check_size(path, layout, jpeg.size)?;
    let is_ycbcr = jpeg.is_lossless() && layout.photometric.starts_with("YBR_FULL");
    // Lossy coding may exceed BitsStored, and masking would wrap such a value around.
    let bit_count = if layout.is_signed { layout.bits_stored.min(jpeg.get_precision()) } else { jpeg.get_precision() };
    // A JFIF segment implies YCbCr, whatever the attribute says.
    let is_stored_as_rgb = layout.photometric == "RGB" && bytes.get(6..10) != Some(b"JFIF");
    let extract_value = |sample: u32| layout.extract_value(sample, bit_count);
    let values = match jpeg.decode_samples(is_stored_as_rgb)? {
        JpegSamples::U8(samples) => samples.into_iter().map(u32::from).map(extract_value).collect(),
        JpegSamples::U16(samples) => samples.into_iter().map(u32::from).map(extract_value).collect(),
    };
    Ok(Samples { values, is_ycbcr })
}

fn decode_jpeg_ls(path: &Path, layout: &Layout, bytes: &[u8]) -> Result<Vec<f32>, Error> {
    if layout.channels != 1 {
        return Err(Error::from_unsupported_feature(path, "DICOM with colour JPEG-LS", DECOMPRESSION_REMEDY));
    }
    let (samples, ..) = jpegls::decode(bytes, layout.size[1] as u32, layout.size[0] as u32)
        .map_err(|error| Error::from_corruption(path, error))?;
    Ok(samples.into_iter().map(|sample| layout.extract_value(sample.into(), layout.bits_stored)).collect())
}

fn decode_jpeg_2000(path: &Path, layout: &Layout, bytes: &[u8]) -> Result<Vec<f32>, Error> {
    let map_error = |error| Error::from_corruption(path, format!("JPEG 2000: {error}"));
    let decoder = DumpImage::from_bytes_with(bytes, DecodeParameters::new().strict(true)).map_err(map_error)?;
    check_size(path, layout, [decoder.img.orig_height() as usize, decoder.img.orig_width() as usize])?;
    decoder.decode().map_err(map_error)?;
    let components = decoder.img.components();
    let mut values = vec![0.0; layout.pixel_count() * components.len()];
    for (channel, component) in components.iter().enumerate() {
        check_size(path, layout, [component.height() as usize, component.width() as usize])?;
        for (value, sample) in values[channel..].iter_mut().step_by(components.len()).zip(component.data()) {
            *value = layout.extract_value(sample.cast_unsigned(), component.precision());
        }
    }
    Ok(values)
}

fn decode_rle(
    path: &Path,
    object: &DefaultDicomObject,
    layout: &Layout,
    frame: usize,
    bytes: &[u8],
) -> Result<Vec<f32>, Error> {
    let syntax = RLE_LOSSLESS.erased();
    // The decoder allocates by the header's segment count, without checking it.
    let reader = syntax.pixel_data_reader().filter(|_| matches!(bytes, [1..=15, 0, 0, 0, ..]));
    let reader = reader.ok_or_else(|| Error::from_corruption(path, "the RLE segment count is invalid"))?;
    let mut decoded = Vec::new();
    reader.decode_frame(object, frame as u32, &mut decoded).map_err(|error| Error::from_corruption(path, error))?;
    Ok(unpack_integers(object, layout, &decoded))
}
