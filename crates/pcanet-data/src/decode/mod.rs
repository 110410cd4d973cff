//! Decodes files into `f32` planes.

mod colour;
mod dicom;
mod exif;
mod ffmpeg;
mod gif;
mod guard;
mod heif;
mod jpeg;
mod jpeg_integrity;
mod pixels;
mod still;
mod tiff;
pub(crate) mod video;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::iter::once;
use std::path::Path;

use image::ImageFormat;

pub(crate) use self::dicom::header::DicomHeader;
use self::guard::{catch_panic, guard_frames};
use self::heif::Heif;
use self::jpeg::Jpeg;
use self::pixels::CONVERSION_REMEDY;
pub(crate) use self::pixels::{BLACK, WHITE, check_dimensions, flatten_alpha, is_finite};
pub use self::pixels::{Frames, MAX_PIXELS, normalise_hounsfield};
use self::tiff::TiffPages;
use crate::Maps;
use crate::error::{AtPath, Error};
use crate::file_kind::{FileKind, get_extension, has_dicom_signature};

enum Format {
    Dicom,
    Gif,
    /// HEIC or AVIF.
    Heif,
    Jpeg,
    Tiff,
    Other(ImageFormat),
}

/// Reads a PNG, JPEG, TIFF, BMP, PNM, GIF, WebP, HEIC, AVIF or DICOM image, regardless of its extension.
///
/// Unsigned samples are divided by the format's maximum, at full depth, to lie in `[0, 1]`; signed ones lie in
/// `[-1, 1]` and floats are kept (for DICOM, see [`normalise_hounsfield`]).
/// Grey gives one plane and colour three. EXIF rotation is applied, and transparent
/// pixels show white. A file with several frames is an error here: read it through
/// [`Item::frames`](crate::Item::frames).
pub fn read_image(path: &Path) -> Result<Maps, Error> {
    read_with_background(path, WHITE)
}

fn read_with_background(path: &Path, background: f32) -> Result<Maps, Error> {
    let mut frames = read_frames_with_background(path, background)?;
    let first = frames.next().ok_or_else(|| Error::from_corruption(path, "it has no frames"))??;
    match frames.next().transpose()? {
        None => Ok(first),
        Some(_) => {
            Err(Error::from_problem(path, "it has several frames; give it as a clip, in a .tif, .gif or .dcm file"))
        }
    }
}

/// Reads the attributes of a DICOM file, and not its pixel data.
pub(crate) fn read_dicom_header(path: &Path) -> Result<DicomHeader, Error> {
    catch_panic(path, || dicom::header::read_header(path))
}

pub(crate) fn read_pages(path: &Path) -> Result<Frames, Error> {
    read_frames_with_background(path, WHITE)
}

fn read_frames_with_background(path: &Path, background: f32) -> Result<Frames, Error> {
    let frames = catch_panic(path, || {
        let (format, reader) = open_image_file(path)?;
        let image = match format {
            Format::Dicom => return dicom::read_frames(path),
            Format::Gif => return gif::read_frames(path, reader, background),
            Format::Tiff => return Ok(Box::new(TiffPages::open(path)?.into_frames(background))),
            Format::Heif => Heif::open(path, &read_bytes(path, reader)?)?.decode_image(background)?,
            Format::Jpeg => Jpeg::open(path, &read_bytes(path, reader)?)?.decode_image()?,
            Format::Other(format) => still::decode_image(path, &read_bytes(path, reader)?, format, background)?,
        };
        Ok(Box::new(once(Ok(image))))
    })?;
    Ok(guard_frames(path, frames))
}

fn read_bytes(path: &Path, mut reader: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).with_path(path)?;
    Ok(bytes)
}

pub(crate) fn page_count(path: &Path) -> Result<usize, Error> {
    catch_panic(path, || match open_image_file(path)?.0 {
        Format::Dicom => Ok(dicom::read_layout(path)?.frame_count),
        Format::Gif => count_frames(read_pages(path)?),
        Format::Tiff => Ok(TiffPages::open(path)?.frame_count()),
        _ => Ok(1),
    })
}

pub(crate) fn count_frames(mut frames: Frames) -> Result<usize, Error> {
    frames.try_fold(0, |count, frame| frame.map(|_| count + 1))
}

pub(crate) fn read_size(path: &Path) -> Result<[usize; 2], Error> {
    catch_panic(path, || match open_image_file(path)? {
        (Format::Dicom, _) => Ok(dicom::read_layout(path)?.size),
        (Format::Gif, reader) => still::read_size(path, reader, ImageFormat::Gif),
        (Format::Heif, reader) => Heif::open(path, &read_bytes(path, reader)?)?.get_upright_size(),
        (Format::Jpeg, reader) => {
            // The headers usually lie within the first 128 KiB.
            let parse_size = |bytes: Vec<u8>| Ok(Jpeg::open(path, &bytes)?.get_upright_size());
            parse_size(read_bytes(path, reader.take(1 << 17))?).or_else(|_| parse_size(fs::read(path).with_path(path)?))
        }
        (Format::Tiff, _) => Ok(TiffPages::open(path)?.get_size()),
        (Format::Other(format), reader) => still::read_size(path, reader, format),
    })
}

pub(crate) fn read_mask(path: &Path) -> Result<Maps, Error> {
    let image = read_with_background(path, BLACK)?;
    let [height, width] = image.size();
    // Lossy formats have ringing artefacts at edges, so a threshold of 0 would select pixels outside the mask.
    let is_lossy = matches!(open_image_file(path)?.0, Format::Jpeg | Format::Heif);
    let threshold = if is_lossy { image.data().iter().copied().fold(0.0, f32::max) / 2.0 } else { 0.0 };
    let is_selected = |y, x| image.view().planes().any(|plane| plane[y * width + x] > threshold);
    let mask = Maps::from_fn(1, height, width, |_, y, x| f32::from(u8::from(is_selected(y, x))));
    if !mask.data().contains(&1.0) {
        return Err(Error::from_problem(path, "the mask is all black; set the pixels to use to white"));
    }
    Ok(mask)
}

/// Opens a file and recognises its format from its first bytes.
fn open_image_file(path: &Path) -> Result<(Format, BufReader<File>), Error> {
    let mut reader = BufReader::new(File::open(path).with_path(path)?);
    let prefix = reader.fill_buf().with_path(path)?;
    let is_big_tiff = prefix.starts_with(b"II+\0") || prefix.starts_with(b"MM\0+");
    let format = if is_big_tiff { Some(ImageFormat::Tiff) } else { image::guess_format(prefix).ok() };
    // Checked first because many camera and microscope formats start as a TIFF of their own preview.
    let kind = FileKind::from_path(path);
    if kind == FileKind::Unsupported {
        return Err(Error::from_unsupported_feature(
            path,
            format!("the .{} format", get_extension(path)),
            CONVERSION_REMEDY,
        ));
    }
    let format = match format {
        _ if has_dicom_signature(prefix) => Format::Dicom,
        _ if heif::has_signature(prefix) => Format::Heif,
        Some(ImageFormat::Gif) => Format::Gif,
        Some(ImageFormat::Jpeg) => Format::Jpeg,
        Some(ImageFormat::Tiff) => Format::Tiff,
        Some(format) if format.reading_enabled() => Format::Other(format),
        Some(format) => {
            return Err(Error::from_unsupported_feature(path, format!("the {format:?} format"), CONVERSION_REMEDY));
        }
        None if prefix.is_empty() => return Err(Error::from_corruption(path, "it is empty")),
        // Some writers omit the preamble.
        None if kind == FileKind::Dicom => Format::Dicom,
        None => {
            let formats = "PNG, JPEG, TIFF, BMP, PNM, GIF, WebP, HEIC, AVIF or DICOM";
            return Err(Error::from_problem(path, format!("not a {formats} image; {CONVERSION_REMEDY}")));
        }
    };
    Ok((format, reader))
}
