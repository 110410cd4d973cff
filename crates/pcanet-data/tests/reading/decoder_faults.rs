//! TIFF, JPEG and PNG variants that general-purpose decoders misread.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, GrayImage, ImageEncoder, ImageFormat};
use pcanet_data::{Error, Item, Maps, read_image};
use tiff::encoder::{TiffEncoder, colortype::Gray8};
use tiff::tags::Tag;

use crate::images::{encode_image, encode_tiff, encode_tiff_row};
use crate::support::{TestDirectory, assert_error_contains, decode_frames};

pub fn decode_bytes(name: &str, bytes: impl AsRef<[u8]>) -> Result<Maps, Error> {
    let directory = TestDirectory::new();
    let path = directory.write_file(name, bytes);
    let image = read_image(&path)?;
    assert_eq!(Item::from_path(&path)?.read_size()?, image.size());
    Ok(image)
}

fn decode_tiff(bytes: Vec<u8>) -> Vec<f32> {
    decode_bytes("a.tif", bytes).unwrap().into_data()
}

fn encode_textured_jpeg() -> Vec<u8> {
    encode_image(GrayImage::from_fn(96, 96, |x, y| [(x * x + y * y * 3) as u8].into()), ImageFormat::Jpeg)
}

#[test]
fn planar_tiles_are_joined() {
    let tiles: Vec<u8> = (0..6).flat_map(|tile| [tile * 51; 256]).collect();
    let image_tags: [(u16, &[u16]); 6] =
        [(256, &[9]), (257, &[17]), (258, &[8; 3]), (262, &[2]), (277, &[3]), (284, &[2])];
    let tile_tags: [(u16, &[u16]); 4] =
        [(322, &[16]), (323, &[16]), (324, &[8, 264, 520, 776, 1032, 1288]), (325, &[256; 6])];
    let expected = Maps::from_fn(3, 17, 9, |channel, y, _| (channel * 2 + y / 16) as f32 / 5.0);
    assert_eq!(decode_tiff(encode_tiff(&[&image_tags[..], &tile_tags].concat(), &tiles)), expected.data());
}

#[test]
fn predictor_spans_an_extra_band() {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, &[0, 51, 102, 7, 51, 51, 51, 9]).unwrap();
    let tags: [(u16, &[u16]); 4] = [(259, &[8]), (277, &[4]), (317, &[2]), (338, &[0])];
    assert_eq!(
        decode_tiff(encode_tiff_row(2, 8, 2, &tags, &encoder.finish().unwrap())),
        [0.0, 0.2, 0.2, 0.4, 0.4, 0.6]
    );
}

#[test]
fn fill_order_2_reverses_bits() {
    assert_eq!(decode_tiff(encode_tiff_row(3, 1, 1, &[(266, &[2])], &[0b011])), [1.0, 1.0, 0.0]);
    // Group 4: horizontal mode, 2 white, 2 black, end of block.
    let fax = [0b0010_1111, 0b1000_0000, 0b0000_1000, 0b0000_0000, 0b1000_0000].map(u8::reverse_bits);
    assert_eq!(decode_tiff(encode_tiff_row(4, 1, 0, &[(259, &[4]), (266, &[2])], &fax)), [1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn grey_bands_become_channels_and_packed_samples_keep_their_depth() {
    assert_eq!(decode_tiff(encode_tiff_row(1, 8, 1, &[(277, &[3]), (338, &[0, 0])], &[51, 102, 255])), [0.2, 0.4, 1.0]);
    assert_eq!(decode_tiff(encode_tiff_row(1, 8, 1, &[(277, &[5])], &[0, 255, 102, 0, 153])), [0.5, 0.2, 0.6]);
    assert_eq!(decode_tiff(encode_tiff_row(1, 8, 1, &[(277, &[2]), (338, &[0])], &[51, 102])), [0.2, 0.4, 0.0]);
    assert_eq!(decode_tiff(encode_tiff_row(1, 8, 1, &[(277, &[2]), (338, &[2])], &[0, 51])), [0.8]);
    assert_eq!(decode_tiff(encode_tiff_row(2, 12, 1, &[], &[0x33, 0x3F, 0xFF])), [0.2, 1.0]);
}

#[test]
fn masks_and_imagej_channels_are_not_frames() {
    let read_stack = |description: &str, subfile_types: &[u32]| {
        let mut bytes = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
        for (index, &subfile_type) in (0..).zip(subfile_types) {
            let mut page = encoder.new_image::<Gray8>(1, 1).unwrap();
            page.encoder().write_tag(Tag::ImageDescription, description).unwrap();
            page.encoder().write_tag(Tag::NewSubfileType, subfile_type).unwrap();
            page.write_data(&[51 * index]).unwrap();
        }
        let directory = TestDirectory::new();
        decode_frames(&Item::from_file(directory.write_file("a.tif", bytes.into_inner())))
            .map(|frames| frames.into_iter().map(Maps::into_data).collect::<Vec<_>>())
    };
    assert_eq!(read_stack("GDAL", &[0, 4, 0]).unwrap(), [[0.0], [0.4]]);
    assert_eq!(read_stack("ImageJ=1\nchannels=3", &[0; 6]).unwrap(), [[0.0, 0.2, 0.4], [0.6, 0.8, 1.0]]);
    assert_eq!(read_stack("ImageJ=1\nchannels=4", &[0; 4]).unwrap(), [[0.1, 0.4, 0.6]]);
}

#[test]
fn orientation_is_read_from_a_late_chunk_and_a_long_tag() {
    let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x04\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let write_rotated_image = |mut encoder: JpegEncoder<&mut Vec<u8>>| {
        encoder.set_exif_metadata(exif.into()).unwrap();
        encoder.write_image(&[0, 255], 2, 1, ExtendedColorType::L8).unwrap();
    };
    let (mut jpeg, mut png) = (Vec::new(), Vec::new());
    write_rotated_image(JpegEncoder::new(&mut jpeg));
    assert_eq!(decode_bytes("a.jpg", jpeg).unwrap().size(), [2, 1]);

    let mut encoder = PngEncoder::new(&mut png);
    encoder.set_exif_metadata(exif.into()).unwrap();
    encoder.write_image(&[0, 255], 2, 1, ExtendedColorType::L8).unwrap();
    let (chunk_start, end_start) = (png.array_windows().position(|name| name == b"eXIf").unwrap() - 4, png.len() - 12);
    png[chunk_start..end_start].rotate_left(exif.len() + 12);
    assert_eq!(decode_bytes("a.png", png).unwrap(), Maps::new(vec![0.0, 1.0], 1, 2, 1).unwrap());
}

#[test]
fn corrupt_jpeg_scans_are_errors_and_padding_is_not() {
    let jpeg = encode_textured_jpeg();
    let (middle, end) = (jpeg.len() / 2, jpeg.len() - 2);
    assert_error_contains(decode_bytes("a.jpg", [&jpeg[..middle], &jpeg[end..]].concat()), &["a.jpg", "corrupt"]);
    let zeroed = [&jpeg[..middle], &[0; 512], &jpeg[middle + 512..]].concat();
    assert_error_contains(decode_bytes("a.jpg", zeroed), &["a.jpg", "zeros"]);
    // After the JFIF segment, before the end marker, and after it.
    for offset in [20, end, jpeg.len()] {
        let padded = [&jpeg[..offset], &[0; 512], &jpeg[offset..]].concat();
        assert_eq!(decode_bytes("a.jpg", padded).unwrap(), decode_bytes("a.jpg", &jpeg).unwrap());
    }
}

#[test]
fn twelve_bit_jpeg_is_decoded() {
    let jpeg =
        libjpeg_turbo_rs::precision::compress_12bit(&[3000; 64], 8, 8, 1, 100, libjpeg_turbo_rs::Subsampling::S444);
    assert_eq!(decode_bytes("a.jpg", jpeg.unwrap()).unwrap().data(), [3000.0 / 4095.0; 64]);
}
