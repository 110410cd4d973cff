//! The attributes that precede a DICOM file's pixel data.

use std::path::Path;

use dicom_core::Tag;
use dicom_dictionary_std::tags;
use dicom_object::{DefaultDicomObject, OpenFileOptions};

use super::lengths::check_value_lengths;
use crate::Error;

/// What a directory listing needs to know about a DICOM file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct DicomHeader {
    /// False for reports, plans and DICOMDIR.
    pub(crate) has_pixels: bool,
    /// A hash of a non-empty `PatientID`, so that the identifier itself reaches no output.
    pub(crate) patient_key: Option<u64>,
}

pub(in crate::decode) fn read_header(path: &Path) -> Result<DicomHeader, Error> {
    let object = read_attributes(path)?;
    let patient_id = object.get(tags::PATIENT_ID).and_then(|element| element.to_str().ok());
    let patient_key = patient_id.as_deref().map(str::trim).filter(|id| !id.is_empty()).map(hash_identifier);
    Ok(DicomHeader { has_pixels: has_pixels(&object), patient_key })
}

/// Reads up to the first of the three pixel data elements.
pub(super) fn read_attributes(path: &Path) -> Result<DefaultDicomObject, Error> {
    read_object(path, Some(tags::FLOAT_PIXEL_DATA))
}

pub(super) fn read_object(path: &Path, end_tag: Option<Tag>) -> Result<DefaultDicomObject, Error> {
    check_value_lengths(path, end_tag)?;
    let options = end_tag.map_or_else(OpenFileOptions::new, |tag| OpenFileOptions::new().read_until(tag));
    // Only the outermost message is kept: its sources may quote attribute values.
    options.open_file(path).map_err(|error| Error::from_corruption(path, format!("DICOM: {error}")))
}

/// Spectroscopy has `Rows` but no `BitsAllocated`.
pub(super) fn has_pixels(object: &DefaultDicomObject) -> bool {
    object.get(tags::ROWS).is_some() && object.get(tags::BITS_ALLOCATED).is_some()
}

/// FNV-1a. Unlike the standard library's hasher it is fixed, so splits by patient are reproducible.
fn hash_identifier(identifier: &str) -> u64 {
    identifier.bytes().fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

#[cfg(test)]
mod tests {
    use dicom_core::{DataElement, PrimitiveValue, VR};
    use dicom_object::{FileMetaTableBuilder, InMemDicomObject};

    use super::*;

    /// The pixel data is truncated, so reading it would fail.
    fn write_and_read_header(patient_id: &str, is_image: bool) -> DicomHeader {
        let mut object = InMemDicomObject::from_element_iter([DataElement::new(tags::PATIENT_ID, VR::LO, patient_id)]);
        for tag in [tags::ROWS, tags::BITS_ALLOCATED].into_iter().filter(|_| is_image) {
            object.put(DataElement::new(tag, VR::US, PrimitiveValue::from(8u16)));
        }
        object.put(DataElement::new(tags::PIXEL_DATA, VR::OB, PrimitiveValue::from(vec![0u8; 64])));
        let meta = FileMetaTableBuilder::new()
            .transfer_syntax("1.2.840.10008.1.2.1")
            .media_storage_sop_class_uid("1.2")
            .media_storage_sop_instance_uid("1.2");
        let (file, mut bytes) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        object.with_meta(meta).unwrap().write_all(&mut bytes).unwrap();
        std::fs::write(&file, &bytes[..bytes.len() - 32]).unwrap();
        crate::decode::read_dicom_header(file.path()).unwrap()
    }

    #[test]
    fn header_identifies_patients_without_reading_pixels() {
        let header = write_and_read_header("A17", true);
        assert!(header.has_pixels && header.patient_key.is_some());
        assert_eq!(write_and_read_header(" A17", true), header);
        assert_ne!(write_and_read_header("A18", true), header);
        assert_eq!(write_and_read_header(" ", false), DicomHeader { has_pixels: false, patient_key: None });
    }
}
