//! Maps stored values to the fixed output scale. No step depends on an image's own minimum or maximum.

use std::path::Path;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use dicom_object::InMemDicomObject;

use super::layout::{Layout, get_text};
use super::samples::Samples;
use crate::decode::colour::from_ycbcr;
use crate::decode::pixels::{CONVERSION_REMEDY, normalise_hounsfield};
use crate::{Error, Maps};

const PALETTE_TAGS: [[Tag; 2]; 3] = [
    [tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA],
    [tags::GREEN_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, tags::GREEN_PALETTE_COLOR_LOOKUP_TABLE_DATA],
    [tags::BLUE_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, tags::BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA],
];

pub(super) fn convert_samples(
    path: &Path,
    object: &InMemDicomObject,
    layout: &Layout,
    frame: usize,
    samples: &Samples,
) -> Result<Maps, Error> {
    let ([height, width], values) = (layout.size, &samples.values);
    let map_error =
        |_| Error::from_corruption(path, "the sample count does not match Rows, Columns and SamplesPerPixel");
    if layout.channels == 3 {
        let maximum = get_maximum(layout.bits_stored) as f32;
        let image = Maps::from_interleaved(values, 3, height, width, |value| value / maximum).map_err(map_error)?;
        return Ok(if samples.is_ycbcr { from_ycbcr(&image) } else { image });
    }
    if layout.photometric == "PALETTE COLOR" {
        let mut planes = Vec::with_capacity(3 * values.len());
        for table_tags in PALETTE_TAGS {
            let table = LookupTable::from_attributes(object, table_tags, layout.is_signed).ok_or_else(|| {
                Error::from_unsupported_feature(path, "a segmented or incomplete DICOM palette", CONVERSION_REMEDY)
            })?;
            planes.extend(values.iter().map(|&value| table.map_value(value)));
        }
        return Maps::new(planes, 3, height, width).map_err(map_error);
    }
    let mut plane = apply_modality_lut(path, object, layout, frame, values)?;
    if layout.photometric == "MONOCHROME1" {
        plane.iter_mut().for_each(|value| *value = 1.0 - *value);
    }
    Maps::new(plane, 1, height, width).map_err(map_error)
}

fn apply_modality_lut(
    path: &Path,
    object: &InMemDicomObject,
    layout: &Layout,
    frame: usize,
    values: &[f32],
) -> Result<Vec<f32>, Error> {
    if let Some(item) = get_item(object, tags::MODALITY_LUT_SEQUENCE, 0) {
        let table = LookupTable::from_attributes(item, [tags::LUT_DESCRIPTOR, tags::LUT_DATA], layout.is_signed)
            .ok_or_else(|| Error::from_corruption(path, "the modality LUT does not match its descriptor"))?;
        return Ok(values.iter().map(|&value| table.map_value(value)).collect());
    }
    // Enhanced multi-frame files keep the rescale in functional groups.
    let rescale = [(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE, frame), (tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, 0)]
        .into_iter()
        .find_map(|(tag, index)| get_item(get_item(object, tag, index)?, tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE, 0))
        .unwrap_or(object);
    let parse_number = |tag| {
        let text = get_text(rescale, tag).filter(|text| !text.is_empty());
        let number = text.map(|text| text.parse::<f64>()).transpose();
        number.map_err(|_| Error::from_corruption(path, "RescaleSlope or RescaleIntercept is not a number"))
    };
    let (slope, intercept) =
        (parse_number(tags::RESCALE_SLOPE)?.unwrap_or(1.0), parse_number(tags::RESCALE_INTERCEPT)?);
    // An 8-bit CT image is a windowed screen capture.
    let is_ct = get_text(object, tags::MODALITY).as_deref() == Some("CT") && layout.bits_stored > 8;
    let is_hounsfield = layout.is_signed
        || get_text(rescale, tags::RESCALE_TYPE).as_deref() == Some("HU")
        || (is_ct && intercept.is_some());
    let maximum = if object.get(tags::PIXEL_DATA).is_some() { get_maximum(layout.bits_stored) } else { 1.0 };
    let rescaled = values.iter().map(|&value| f64::from(value) * slope + intercept.unwrap_or(0.0));
    Ok(if is_hounsfield {
        rescaled.map(normalise_hounsfield).collect()
    } else {
        rescaled.map(|value| (value / maximum) as f32).collect()
    })
}

fn get_maximum(bit_count: u32) -> f64 {
    f64::from(bit_count).exp2() - 1.0
}

fn get_item(object: &InMemDicomObject, sequence_tag: Tag, index: usize) -> Option<&InMemDicomObject> {
    object.get(sequence_tag)?.items()?.get(index)
}

struct LookupTable {
    first_input: f32,
    /// Not empty, and divided by the maximum of the table's bit depth.
    entries: Vec<f32>,
}

impl LookupTable {
    fn from_attributes(
        object: &InMemDicomObject,
        [descriptor_tag, data_tag]: [Tag; 2],
        is_signed: bool,
    ) -> Option<Self> {
        // The descriptor may be typed US or SS whatever the samples' sign, so only its bit patterns are used.
        let descriptor = object.get(descriptor_tag)?.to_multi_int::<i32>().ok()?;
        let [count, first_input, bit_count] = <[i32; 3]>::try_from(descriptor).ok()?.map(|value| value as u16);
        let count = if count == 0 { 1 << 16 } else { usize::from(count) };
        let bytes = object.get(data_tag)?.to_bytes().ok()?;
        let entries: Vec<u16> = match bytes.as_chunks().0.get(..count) {
            Some(words) => words.iter().copied().map(u16::from_le_bytes).collect(),
            None => bytes.get(..count).filter(|_| bit_count == 8)?.iter().copied().map(u16::from).collect(),
        };
        // Some files declare 8 bits for 16-bit entries.
        let maximum = get_maximum(bit_count.clamp(1, 16).into()) as f32;
        let maximum = if entries.iter().any(|&entry| f32::from(entry) > maximum) { 65535.0 } else { maximum };
        Some(Self {
            first_input: if is_signed { first_input.cast_signed().into() } else { first_input.into() },
            entries: entries.into_iter().map(|entry| f32::from(entry) / maximum).collect(),
        })
    }

    /// Inputs outside the table take its first or last entry.
    fn map_value(&self, value: f32) -> f32 {
        self.entries[((value - self.first_input) as usize).min(self.entries.len() - 1)]
    }
}
