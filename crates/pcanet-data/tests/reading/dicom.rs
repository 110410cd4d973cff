use dicom_core::value::{DataSetSequence, PixelFragmentSequence};
use dicom_core::{DataElement, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::tags;
use dicom_object::mem::InMemElement;
use dicom_object::{FileMetaTableBuilder, InMemDicomObject};
use pcanet_data::file_kind::FileKind;
use pcanet_data::{Error, Item, Maps};

use crate::decoder_faults::decode_bytes;
use crate::support::{TestDirectory, assert_error_contains, decode_frames};

/// Suffixes of transfer syntax UIDs.
const EXPLICIT_LITTLE_ENDIAN: &str = "1";
const EXPLICIT_BIG_ENDIAN: &str = "2";

fn make_words(tag: Tag, vr: VR, words: &[u16]) -> InMemElement {
    DataElement::new(tag, vr, PrimitiveValue::U16(words.into()))
}

fn make_short(tag: Tag, value: u16) -> InMemElement {
    make_words(tag, VR::US, &[value])
}

fn make_pixels(words: &[u16]) -> InMemElement {
    make_words(tags::PIXEL_DATA, VR::OW, words)
}

fn make_text(tag: Tag, text: &str) -> InMemElement {
    DataElement::new(tag, VR::LO, text)
}

fn make_sequence(tag: Tag, elements: Vec<InMemElement>) -> InMemElement {
    DataElement::new(tag, VR::SQ, DataSetSequence::from(vec![InMemDicomObject::from_element_iter(elements)]))
}

/// The frames of a 2 x 1 image with 12 of 16 bits stored, unless `elements` override that.
fn decode_dicom(syntax: &str, elements: Vec<InMemElement>) -> Result<Vec<Vec<f32>>, Error> {
    let defaults = [
        (tags::SAMPLES_PER_PIXEL, 1),
        (tags::ROWS, 1),
        (tags::COLUMNS, 2),
        (tags::BITS_ALLOCATED, 16),
        (tags::BITS_STORED, 12),
    ];
    let object = InMemDicomObject::from_element_iter(
        defaults.map(|(tag, value)| make_short(tag, value)).into_iter().chain(elements),
    );
    let meta = FileMetaTableBuilder::new()
        .transfer_syntax(format!("1.2.840.10008.1.2.{syntax}"))
        .media_storage_sop_class_uid("1.2")
        .media_storage_sop_instance_uid("1.2");
    let directory = TestDirectory::new();
    let path = directory.get_path().join("1.2.840.17");
    object.with_meta(meta).unwrap().write_to_file(&path).unwrap();
    assert_eq!(FileKind::from_path(&path), FileKind::Dicom);
    let item = Item::from_path(&path)?;
    let frames = decode_frames(&item)?;
    assert_eq!((item.frame_count()?, item.read_size()?), (frames.len(), [1, 2]));
    Ok(frames.into_iter().map(Maps::into_data).collect())
}

fn decode_native(elements: Vec<InMemElement>) -> Vec<f32> {
    decode_dicom(EXPLICIT_LITTLE_ENDIAN, elements).unwrap().concat()
}

#[test]
fn unsigned_values_span_the_stored_bits() {
    for syntax in [EXPLICIT_LITTLE_ENDIAN, EXPLICIT_BIG_ENDIAN, "1.99"] {
        assert_eq!(decode_dicom(syntax, vec![make_pixels(&[0xF333, 4095])]).unwrap(), [[0.2, 1.0]]);
    }
    let inverted = make_text(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME1");
    assert_eq!(decode_native(vec![inverted, make_pixels(&[819, 4095])]), [0.8, 0.0]);
}

#[test]
fn hounsfield_units_have_one_scale_however_they_are_stored() {
    let signed = vec![make_short(tags::PIXEL_REPRESENTATION, 1), make_pixels(&[0x0C00, (-205i16).cast_unsigned()])];
    assert_eq!(decode_native(signed), [0.0, 0.2]);
    let rescale = vec![make_text(tags::RESCALE_INTERCEPT, "-1027"), make_text(tags::RESCALE_SLOPE, "3")];
    let transformation = make_sequence(tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE, rescale.clone());
    for elements in [rescale, vec![make_sequence(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, vec![transformation])]] {
        assert_eq!(
            decode_native([elements, vec![make_text(tags::MODALITY, "CT"), make_pixels(&[1, 274])]].concat()),
            [0.0, 0.2]
        );
    }
}

#[test]
fn lookup_tables_are_applied() {
    let make_table = |descriptor_tag, data_tag, entries: [u16; 2]| {
        vec![make_words(descriptor_tag, VR::US, &[2, 5, 16]), make_words(data_tag, VR::OW, &entries)]
    };
    let table =
        make_sequence(tags::MODALITY_LUT_SEQUENCE, make_table(tags::LUT_DESCRIPTOR, tags::LUT_DATA, [65535, 13107]));
    assert_eq!(decode_native(vec![table, make_pixels(&[0, 6])]), [1.0, 0.2]);
    let palette = (1..=3).flat_map(|n| make_table(Tag(0x28, 0x1100 + n), Tag(0x28, 0x1200 + n), [0, 13107 * n]));
    let elements = [make_text(tags::PHOTOMETRIC_INTERPRETATION, "PALETTE COLOR"), make_pixels(&[5, 9])];
    assert_eq!(decode_native(palette.chain(elements).collect()), [0.0, 0.2, 0.0, 0.4, 0.0, 0.6]);
}

#[test]
fn colour_layouts_become_rgb_planes() {
    for (photometric, planar_configuration, bytes, expected) in [
        ("RGB", 0, &[255, 0, 0, 0, 0, 255][..], [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]),
        ("YBR_FULL", 1, &[76, 29, 85, 255, 255, 107], [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]),
        ("YBR_FULL_422", 0, &[0, 255, 128, 128], [0.0, 1.0, 0.0, 1.0, 0.0, 1.0]),
    ] {
        let values = decode_native(vec![
            make_short(tags::SAMPLES_PER_PIXEL, 3),
            make_short(tags::BITS_ALLOCATED, 8),
            make_short(tags::BITS_STORED, 8),
            make_short(tags::PLANAR_CONFIGURATION, planar_configuration),
            make_text(tags::PHOTOMETRIC_INTERPRETATION, photometric),
            DataElement::new(tags::PIXEL_DATA, VR::OB, PrimitiveValue::from(bytes)),
        ]);
        assert!(values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 0.01), "{values:?}");
    }
}

#[test]
fn compressed_frames_are_decoded() {
    let mut jpeg_ls = Vec::new();
    jpegls::encode(&[819, 4095], 2, 1, &mut jpeg_ls).unwrap();
    let lossless_jpeg = libjpeg_turbo_rs::precision::compress_16bit(&[819, 4095], 2, 1, 1, 1, 0).unwrap();
    let mut rle: Vec<u8> = [2u32, 64, 67].into_iter().chain([0; 13]).flat_map(u32::to_le_bytes).collect();
    rle.extend([1, 0x03, 0x0F, 1, 0x33, 0xFF]);
    for (syntax, mut frame, fragment_bytes) in [("4.80", jpeg_ls, 8), ("4.70", lossless_jpeg, 8), ("5", rle, 70)] {
        frame.resize(frame.len().next_multiple_of(2), 0);
        let fragments: Vec<Vec<u8>> =
            [&frame; 2].iter().flat_map(|frame| frame.chunks(fragment_bytes)).map(Vec::from).collect();
        let pixels = DataElement::new(tags::PIXEL_DATA, VR::OB, PixelFragmentSequence::new_fragments(fragments));
        assert_eq!(
            decode_dicom(syntax, vec![make_text(tags::NUMBER_OF_FRAMES, "2"), pixels]).unwrap(),
            [[0.2, 1.0]; 2]
        );
    }
}

#[test]
fn missing_frames_and_invalid_attributes_are_errors() {
    let elements = vec![make_text(tags::NUMBER_OF_FRAMES, "2"), make_pixels(&[0, 0])];
    assert_error_contains(decode_dicom(EXPLICIT_LITTLE_ENDIAN, elements), &["1.2.840.17", "frame 1"]);
    assert_error_contains(
        decode_dicom(EXPLICIT_LITTLE_ENDIAN, vec![make_short(tags::BITS_STORED, 17)]),
        &["BitsStored is 17"],
    );
}

#[test]
fn a_corrupt_value_length_is_rejected_before_allocation() {
    let meta = FileMetaTableBuilder::new()
        .transfer_syntax("1.2.840.10008.1.2")
        .media_storage_sop_class_uid("1.2")
        .media_storage_sop_instance_uid("1.2");
    let object = InMemDicomObject::from_element_iter([make_text(tags::PATIENT_ID, "AB")]);
    let mut bytes = Vec::new();
    object.with_meta(meta).unwrap().write_all(&mut bytes).unwrap();
    let length_high_byte = bytes.len() - 3;
    bytes[length_high_byte] = 1;
    assert_error_contains(decode_bytes("a.dcm", bytes.clone()), &["a.dcm", "16777218 bytes"]);
    // The length of FileMetaInformationVersion, in the file meta group.
    bytes[155] = 2;
    assert_error_contains(decode_bytes("a.dcm", bytes), &["a.dcm", "33554434 bytes"]);
}
