//! Writes the image and text files of every synthetic layout.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use image::{ExtendedColorType, ImageFormat};
use pcanet_data::{AtPath, Error, Maps};

/// Gives image `variant` of `person`, both counted from 0: 112 x 92, grey or colour, with its eyes at [`EYES`].
pub type Face<'a> = &'a (dyn Fn(usize, usize) -> Maps + Sync);

/// `[x, y]` of the eyes in a [`Face`].
pub const EYES: [[f32; 2]; 2] = [[27.0, 51.0], [63.0, 51.0]];

/// The total padding around a face along each axis, in pixels.
const MARGIN: usize = 8;

/// Writes a face at an offset with edge padding, and returns the eyes as `x1 y1 x2 y2`.
pub(super) fn write_face(path: &Path, face: Face, person: usize, variant: usize) -> Result<[f32; 4], Error> {
    let image = face(person, variant);
    let [height, width] = image.size();
    let [left, top] = [person + 3 * variant, 2 * person + 5 * variant].map(|seed| seed % (MARGIN + 1));
    let padded = Maps::from_fn(image.channels(), height + MARGIN, width + MARGIN, |channel, y, x| {
        let (row, column) = (y.saturating_sub(top).min(height - 1), x.saturating_sub(left).min(width - 1));
        image.data()[(channel * height + row) * width + column]
    });
    write_image(path, &padded)?;
    let ([[x1, y1], [x2, y2]], left, top) = (EYES, left as f32, top as f32);
    Ok([x1 + left, y1 + top, x2 + left, y2 + top])
}

/// Writes 8 bits per sample, in the format that the extension names.
pub(super) fn write_image(path: &Path, image: &Maps) -> Result<(), Error> {
    let (view, [height, width]) = (image.view(), image.size().map(|length| length as u32));
    let quantise_pixel = move |pixel: usize| view.planes().map(move |plane| (plane[pixel] * 255.0).round() as u8);
    let samples: Vec<u8> = (0..view.pixel_count()).flat_map(quantise_pixel).collect();
    let colour = match image.channels() {
        1 => ExtendedColorType::L8,
        3 => ExtendedColorType::Rgb8,
        _ => return Err(Error::from_problem(path, "the face is neither grey nor colour; give one plane or three")),
    };
    let mut bytes = Cursor::new(Vec::new());
    let encoded = ImageFormat::from_path(path).and_then(|format| match format {
        ImageFormat::Jpeg => JpegEncoder::new_with_quality(&mut bytes, 95).encode(&samples, width, height, colour),
        _ => image::write_buffer_with_format(&mut bytes, &samples, width, height, colour, format),
    });
    encoded.map_err(std::io::Error::other).with_path(path)?;
    write_file(path, bytes.into_inner())
}

pub(super) fn write_file(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    if let Some(directory) = path.parent().filter(|directory| !directory.is_dir()) {
        fs::create_dir_all(directory).with_path(directory)?;
    }
    fs::write(path, content).with_path(path)
}

/// The size of partition `index` when `total` items are divided evenly among `partition_count`.
pub(super) fn compute_partition_size(total: usize, partition_count: usize, index: usize) -> usize {
    total / partition_count + usize::from(index < total % partition_count)
}
