//! The stored values of an uncompressed frame.

use std::borrow::Cow;
use std::path::Path;

use dicom_dictionary_std::tags;
use dicom_object::DefaultDicomObject;

use super::layout::{Layout, get_integer};
use crate::Error;
use crate::decode::pixels::CONVERSION_REMEDY;

/// One frame's interleaved values, before any lookup table.
pub(super) struct Samples {
    pub(super) values: Vec<f32>,
    /// Whether the values are YCbCr, which depends on the codec as well as on PhotometricInterpretation.
    pub(super) is_ycbcr: bool,
}

pub(super) fn read_native_frame(
    path: &Path,
    object: &DefaultDicomObject,
    layout: &Layout,
    frame: usize,
) -> Result<Samples, Error> {
    const EXPLICIT_VR_BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";
    let make_length_error = || Error::from_corruption(path, format!("the pixel data of frame {frame} is missing"));
    let (tag, bytes): (_, Cow<[u8]>) = [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA]
        .into_iter()
        .find_map(|tag| Some((tag, object.get(tag)?.to_bytes().ok()?)))
        .ok_or_else(make_length_error)?;
    let is_subsampled = layout.photometric == "YBR_FULL_422";
    let sample_count = layout.pixel_count() * if is_subsampled { 2 } else { layout.channels };
    let (bits, is_big_endian) =
        (layout.bits_allocated as usize, object.meta().transfer_syntax() == EXPLICIT_VR_BIG_ENDIAN);
    // One-bit frames are not aligned to bytes.
    let first_bit = frame * sample_count * bits;
    let bytes =
        bytes.get(first_bit / 8..(first_bit + sample_count * bits).div_ceil(8)).ok_or_else(make_length_error)?;
    let values = match (tag, bits) {
        (tags::FLOAT_PIXEL_DATA, 32) => bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect(),
        (tags::DOUBLE_FLOAT_PIXEL_DATA, 64) => {
            bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes) as f32).collect()
        }
        (tags::PIXEL_DATA, 1) => {
            (first_bit % 8..).take(sample_count).map(|bit| f32::from(bytes[bit / 8] >> (bit % 8) & 1)).collect()
        }
        (tags::PIXEL_DATA, 8 | 16 | 32) if bits < 32 || !is_big_endian => unpack_integers(object, layout, bytes),
        _ => {
            let feature = format!("DICOM with {bits}-bit samples in this transfer syntax");
            return Err(Error::from_unsupported_feature(path, feature, CONVERSION_REMEDY));
        }
    };
    let values = if is_subsampled {
        values.as_chunks().0.iter().flat_map(|&[left, right, blue, red]| [left, blue, red, right, blue, red]).collect()
    } else if layout.channels == 3 && get_integer(object, tags::PLANAR_CONFIGURATION) == Some(1) {
        (0..sample_count).map(|index| values[index % 3 * layout.pixel_count() + index / 3]).collect()
    } else {
        values
    };
    Ok(Samples { values, is_ycbcr: layout.photometric.starts_with("YBR_FULL") })
}

/// `bytes` holds 8-, 16- or 32-bit samples; the parser has already swapped big-endian words.
pub(super) fn unpack_integers(object: &DefaultDicomObject, layout: &Layout, bytes: &[u8]) -> Vec<f32> {
    let high_bit = get_integer(object, tags::HIGH_BIT).filter(|&bit| bit < layout.bits_allocated);
    let shift = high_bit.map_or(0, |bit| (bit + 1).saturating_sub(layout.bits_stored));
    let extract_value = |sample: u32| layout.extract_value(sample >> shift, layout.bits_stored);
    match layout.bits_allocated {
        8 => bytes.iter().map(|&byte| extract_value(byte.into())).collect(),
        16 => bytes.as_chunks().0.iter().map(|&bytes| extract_value(u16::from_le_bytes(bytes).into())).collect(),
        _ => bytes.as_chunks().0.iter().map(|&bytes| extract_value(u32::from_le_bytes(bytes))).collect(),
    }
}
