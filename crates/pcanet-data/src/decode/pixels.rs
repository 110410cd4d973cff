//! Limits and pixel conversions common to all formats.

use std::path::Path;

use image::metadata::Orientation;

use crate::{Error, Maps};

/// The maximum pixel count of an image or frame, checked against the header before decoding.
pub const MAX_PIXELS: usize = 100_000_000;

pub(super) const CONVERSION_REMEDY: &str = "convert it to PNG or to a plain 8- or 16-bit TIFF";

/// The frames of an image or clip, decoded one at a time.
pub type Frames = Box<dyn Iterator<Item = Result<Maps, Error>> + Send>;

/// The background value for transparent pixels of an image.
pub(crate) const WHITE: f32 = 1.0;
/// The background value for transparent pixels of a mask.
pub(crate) const BLACK: f32 = 0.0;

pub(crate) fn check_dimensions(path: &Path, [height, width]: [usize; 2]) -> Result<[usize; 2], Error> {
    match height.saturating_mul(width) {
        0 => Err(Error::from_corruption(path, "it has no pixels")),
        1..=MAX_PIXELS => Ok([height, width]),
        _ => Err(Error::TooLarge { path: path.into(), height, width, limit: MAX_PIXELS }),
    }
}

/// Reserves and releases the memory that decoding needs: the decoders' own allocations abort the process on failure.
pub(super) fn check_memory(path: &Path, size: [usize; 2], channels: usize, sample_bytes: usize) -> Result<(), Error> {
    const MIN_CHECKED_BYTES: usize = 32 << 20;
    // The `f32` planes coexist first with the decoder's samples, then with their own rotated or converted copy.
    let bytes = [size[0], size[1], channels, 4 + sample_bytes.max(4)].into_iter().fold(1, usize::saturating_mul);
    let mut buffer = Vec::<u8>::new();
    if bytes >= MIN_CHECKED_BYTES && buffer.try_reserve_exact(bytes).is_err() {
        return Err(Error::OutOfMemory { path: path.into(), bytes });
    }
    // Keeps the compiler from removing the allocation.
    std::hint::black_box(buffer);
    Ok(())
}

pub(crate) fn is_finite(image: &Maps) -> bool {
    // Without an early exit the loop is vectorised.
    image.data().iter().fold(true, |finite, value| finite & value.is_finite())
}

/// Composites an image whose last plane is alpha over a constant `background`.
pub(crate) fn flatten_alpha(mut image: Maps, background: f32, premultiplied: bool) -> Maps {
    let ([height, width], colour_count) = (image.size(), image.channels() - 1);
    let (planes, alpha) = image.data_mut().split_at_mut(colour_count * height * width);
    for plane in planes.chunks_exact_mut(height * width) {
        for (value, &alpha) in plane.iter_mut().zip(&*alpha) {
            *value = *value * if premultiplied { 1.0 } else { alpha } + background * (1.0 - alpha);
        }
    }
    image.reshape(colour_count, height, width);
    image
}

/// Keeps one plane of an image whose planes are equal, as those from a grey palette are.
pub(super) fn collapse_grey(mut image: Maps) -> Maps {
    let [height, width] = image.size();
    if image.view().planes().all(|plane| plane == image.view().get_plane(0)) {
        image.reshape(1, height, width);
    }
    image
}

/// Returns whether to transpose, to reverse the rows, and to reverse the columns.
fn decompose_orientation(orientation: Orientation) -> (bool, bool, bool) {
    let code = orientation.to_exif();
    (code >= 5, matches!(code, 3 | 4 | 6 | 7), matches!(code, 2 | 3 | 7 | 8))
}

pub(super) fn orient_size([height, width]: [usize; 2], orientation: Orientation) -> [usize; 2] {
    if decompose_orientation(orientation).0 { [width, height] } else { [height, width] }
}

pub(super) fn apply_orientation(image: Maps, orientation: Orientation) -> Maps {
    if orientation == Orientation::NoTransforms {
        return image;
    }
    let (swap, reverse_rows, reverse_columns) = decompose_orientation(orientation);
    let [rows, columns] = image.size();
    let [height, width] = orient_size(image.size(), orientation);
    Maps::from_fn(image.channels(), height, width, |channel, y, x| {
        let (row, column) = if swap { (x, y) } else { (y, x) };
        let row = if reverse_rows { rows - 1 - row } else { row };
        let column = if reverse_columns { columns - 1 - column } else { column };
        image.data()[(channel * rows + row) * columns + column]
    })
}

/// Maps a signed sample, or one in Hounsfield units, by `(value + 1024) / 4095`, without clamping.
///
/// The usual CT range of -1024 to 3071 becomes 0 to 1. DICOM files and Python's `int16` arrays share this scale.
pub fn normalise_hounsfield(value: f64) -> f32 {
    ((value + 1024.0) / 4095.0) as f32
}

pub(super) fn normalise_u8(value: u8) -> f32 {
    f32::from(value) / 255.0
}

pub(super) fn normalise_u16(value: u16) -> f32 {
    f32::from(value) / 65535.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_allocation_is_an_error_with_its_size() {
        check_memory(Path::new("a.tif"), [2000, 2000], 3, 1).unwrap();
        let message = check_memory(Path::new("a.tif"), [1 << 20, 1 << 20], 1 << 17, 1).unwrap_err().to_string();
        assert!(message.contains("a.tif") && message.contains(&format!("{} MiB", 1u64 << 40)), "{message}");
    }
}
