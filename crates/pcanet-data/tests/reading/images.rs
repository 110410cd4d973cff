use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, GrayImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, RgbImage};
use pcanet_data::{Item, Options, read_image};

use crate::support::{TestDirectory, assert_error_contains, read_items};

pub fn encode_image(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn make_colour_gradient() -> RgbImage {
    RgbImage::from_fn(16, 12, |x, y| [x as u8 * 9, y as u8 * 11, 200].into())
}

/// A little-endian TIFF of one page, with `data` at offset 8. Every tag is a list of shorts.
pub fn encode_tiff(tags: &[(u16, &[u16])], data: &[u8]) -> Vec<u8> {
    let encode_shorts = |values: &[u16]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    let (mut file, mut directory) = ([b"II*\0\0\0\0\0", data].concat(), encode_shorts(&[tags.len() as u16]));
    for &(tag, values) in tags {
        let value = if values.len() > 2 { [file.len() as u16, 0] } else { [values[0], *values.get(1).unwrap_or(&0)] };
        file.extend(encode_shorts(values));
        directory.extend(encode_shorts(&[tag, 3, values.len() as u16, 0, value[0], value[1]]));
    }
    let offset = file.len() as u32;
    file[4..8].copy_from_slice(&offset.to_le_bytes());
    [file, directory, vec![0; 4]].concat()
}

/// One row of `width` pixels in one strip.
pub fn encode_tiff_row(width: u16, bits: u16, photometric: u16, extra_tags: &[(u16, &[u16])], data: &[u8]) -> Vec<u8> {
    let length = data.len() as u16;
    let tags: [(u16, &[u16]); 6] =
        [(256, &[width]), (257, &[1]), (258, &[bits]), (262, &[photometric]), (273, &[8]), (279, &[length])];
    encode_tiff(&[&tags, extra_tags].concat(), data)
}

#[test]
fn lossless_formats_decode_identically_regardless_of_extension() {
    use ImageFormat::{Bmp, Gif, Png, Pnm, Tiff, WebP};
    let directory = TestDirectory::new();
    for format in [Png, Bmp, Tiff, Pnm, WebP, Gif] {
        let path = directory.write_file("image.jpg", encode_image(make_colour_gradient(), format));
        let image = read_image(&path).unwrap();
        assert_eq!((image.channels(), image.size()), (3, Item::from_path(&path).unwrap().read_size().unwrap()));
        assert_eq!([0, 1, 2].map(|c| image.view().get_plane(c)[2 * 16 + 3]), [27.0, 22.0, 200.0].map(|v| v / 255.0));
    }
    for format in [Png, Bmp, Tiff, Pnm, ImageFormat::Jpeg] {
        assert_eq!(
            read_image(&directory.write_file("grey", encode_image(GrayImage::new(8, 8), format))).unwrap().channels(),
            1
        );
    }
}

#[test]
fn a_pgm_is_divided_by_its_own_maximum() {
    let directory = TestDirectory::new();
    let path = directory.write_file("a.pgm", [b"P5 141 1 140\n".to_vec(), (0..=140).collect()].concat());
    assert!(read_image(&path).unwrap().into_data().into_iter().eq((0..=140).map(|level| level as f32 / 140.0)));
    let path = directory.write_file("b.pgm", "P2 3 1 4095 1 2 4095\n");
    assert_eq!(read_image(&path).unwrap().data(), [1.0 / 4095.0, 2.0 / 4095.0, 1.0]);
}

#[test]
fn twelve_bit_data_in_a_sixteen_bit_file_keeps_every_level() {
    let ramp = ImageBuffer::<Luma<u16>, _>::from_raw(64, 64, (0..4096).collect::<Vec<u16>>()).unwrap();
    for format in [ImageFormat::Png, ImageFormat::Tiff] {
        let image = read_image(&TestDirectory::new().write_file("deep", encode_image(ramp.clone(), format))).unwrap();
        assert!(image.into_data().into_iter().eq((0..4096).map(|level| level as f32 / 65535.0)));
    }
}

#[test]
fn every_exif_orientation_is_applied() {
    let stored = GrayImage::from_fn(24, 16, |x, y| [(x / 8 * 40 + y / 8 * 120) as u8].into());
    for code in 1..=8 {
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 100);
        encoder.set_exif_metadata(encode_tiff(&[(274, &[code])], &[])).unwrap();
        encoder.write_image(&stored, 24, 16, ExtendedColorType::L8).unwrap();
        let mut expected = DynamicImage::from(stored.clone());
        expected.apply_orientation(image::metadata::Orientation::from_exif(code as u8).unwrap());

        let directory = TestDirectory::new();
        let path = directory.write_file("rotated.jpg", bytes);
        let (image, size) = (read_image(&path).unwrap(), [expected.height() as usize, expected.width() as usize]);
        assert_eq!([image.size(), Item::from_path(&path).unwrap().read_size().unwrap()], [size, size]);
        assert!(image.data().iter().zip(expected.as_bytes()).all(|(a, &b)| (a * 255.0 - f32::from(b)).abs() < 2.0));
    }
}

#[test]
fn alpha_is_composited_over_white() {
    let image = image::GrayAlphaImage::from_raw(3, 1, vec![0, 255, 0, 51, 0, 0]).unwrap();
    let path = TestDirectory::new();
    assert_eq!(
        read_image(&path.write_file("a.png", encode_image(image, ImageFormat::Png))).unwrap().data(),
        [0.0, 0.8, 1.0]
    );
}

#[test]
fn tiff_palettes_packed_bits_and_inverted_grey_are_decoded() {
    let directory = TestDirectory::new();
    let decode_values = |bytes| read_image(&directory.write_file("a.tif", bytes)).unwrap().into_data();
    assert_eq!(decode_values(encode_tiff_row(3, 1, 0, &[], &[0b1010_0000])), [0.0, 1.0, 0.0]);
    assert_eq!(decode_values(encode_tiff_row(2, 4, 1, &[], &[0x3F])), [0.2, 1.0]);
    let red_then_blue = [65535, 0, 0, 0, 0, 65535];
    assert_eq!(
        decode_values(encode_tiff_row(2, 1, 3, &[(320, &red_then_blue)], &[0b0100_0000])),
        [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    );
}

#[test]
fn tiff_tiles_are_joined_and_cropped() {
    let tiles: Vec<u8> = (0..4).flat_map(|tile| [tile * 51; 256]).collect();
    let image_tags: [(u16, &[u16]); 4] = [(256, &[17]), (257, &[18]), (258, &[8]), (262, &[1])];
    let tile_tags: [(u16, &[u16]); 4] = [(322, &[16]), (323, &[16]), (324, &[8, 264, 520, 776]), (325, &[256; 4])];
    let image =
        read_image(&TestDirectory::new().write_file("a.tif", encode_tiff(&[image_tags, tile_tags].concat(), &tiles)))
            .unwrap();
    assert_eq!(image, pcanet_data::Maps::from_fn(1, 18, 17, |_, y, x| (y / 16 * 2 + x / 16) as f32 / 5.0));
}

#[test]
fn tiff_nan_error_names_the_file() {
    let bytes = encode_tiff_row(1, 32, 1, &[(339, &[3])], &f32::NAN.to_le_bytes());
    assert_error_contains(read_image(&TestDirectory::new().write_file("bad.tif", bytes)), &["bad.tif", "NaN"]);
}

#[test]
fn truncated_files_are_errors() {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let directory = TestDirectory::new();
    for format in [Png, Jpeg, Bmp, Tiff, Pnm, WebP, Gif] {
        let bytes = encode_image(make_colour_gradient(), format);
        for length in (0..bytes.len() - 24).step_by(7) {
            assert_error_contains(read_image(&directory.write_file("short.png", &bytes[..length])), &["short.png"]);
        }
    }
}

#[test]
fn jpeg_truncation_check_ignores_trailers_and_thumbnail_markers() {
    let (directory, jpeg) = (TestDirectory::new(), encode_image(make_colour_gradient(), ImageFormat::Jpeg));
    read_image(&directory.write_file("a.jpg", [&jpeg, b"trailer".as_slice()].concat())).unwrap();
    let truncated = [&jpeg[..2], &[0xFF, 0xE3, 0, 4, 0xFF, 0xD9], &jpeg[2..jpeg.len() - 9]].concat();
    assert_error_contains(read_image(&directory.write_file("b.jpg", truncated)), &["truncated"]);
}

#[test]
fn pixel_limit_is_checked_against_the_header() {
    let directory = TestDirectory::new();
    let large = directory.write_file("large.pgm", [b"P5 6000 4000 255\n".to_vec(), vec![9; 24_000_000]].concat());
    assert_eq!(read_image(&large).unwrap().size(), [4000, 6000]);
    assert_error_contains(
        read_image(&directory.write_file("oversized.pgm", "P5 60000 40000 255\n")),
        &["oversized.pgm", "limit"],
    );
}

#[test]
fn unsupported_features_are_named() {
    let directory = TestDirectory::new();
    assert_error_contains(read_image(&directory.write_file("a.JXL", "....")), &["a.JXL", ".jxl format", "convert"]);
    assert_error_contains(
        read_image(&directory.write_file("a.tif", encode_tiff_row(1, 8, 8, &[(277, &[3])], &[0; 3]))),
        &["a.tif", "PhotometricInterpretation"],
    );
}

#[test]
fn mask_selects_non_zero_pixels() {
    let directory = TestDirectory::new();
    for (name, content) in [
        ("a.pgm", "3 1 255 5 5 5"),
        ("m.pgm", "3 1 255 0 1 255"),
        ("small.pgm", "1 1 255 9"),
        ("black.pgm", "3 1 255 0 0 0"),
    ] {
        directory.write_file(name, format!("P2 {content}\n"));
    }
    let manifest = directory.write_file("m.csv", "path,mask\na.pgm,m.pgm\na.pgm,\na.pgm,small.pgm\na.pgm,black.pgm\n");
    let items = read_items(&manifest, &Options::default()).unwrap();
    assert_eq!(items[0].read_mask().unwrap().unwrap().data(), [0.0, 1.0, 1.0]);
    assert_eq!(items[1].read_mask().unwrap(), None);
    assert_error_contains(items[2].read_mask(), &["small.pgm", "1 x 1", "3 x 1"]);
    assert_error_contains(items[3].read_mask(), &["black.pgm", "all black"]);
}
