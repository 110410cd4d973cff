//! Finds the EXIF orientation where the `image` crate does not.

use std::io::{self, Read, Seek, SeekFrom};

use image::metadata::Orientation;
use tiff_reader::{Ifd, TiffFile};

const ORIENTATION_TAG: u16 = 274;

pub(super) fn parse_orientation(exif: Option<&[u8]>) -> Orientation {
    let exif = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif));
    // The first parser tolerates a corrupt directory, but accepts only a SHORT value.
    let parse_long_value = |exif: &[u8]| get_orientation(TiffFile::from_bytes(exif.into()).ok()?.ifds().first()?);
    exif.and_then(|exif| Orientation::from_exif_chunk(exif).or_else(|| parse_long_value(exif)))
        .unwrap_or(Orientation::NoTransforms)
}

pub(super) fn get_orientation(directory: &Ifd) -> Option<Orientation> {
    Orientation::from_exif(directory.tag(ORIENTATION_TAG)?.value.as_u16()?.try_into().ok()?)
}

/// Reads the `eXIf` chunk, which may follow the pixel data. A file without one gives an error.
pub(super) fn read_png_exif(mut reader: impl Read + Seek) -> io::Result<Vec<u8>> {
    const CRC_BYTES: i64 = 4;
    reader.seek(SeekFrom::Start(8))?;
    loop {
        let mut header = [[0; 4]; 2];
        reader.read_exact(header.as_flattened_mut())?;
        let length = u32::from_be_bytes(header[0]);
        match &header[1] {
            b"IEND" => return Err(io::ErrorKind::NotFound.into()),
            b"eXIf" => {
                let mut exif = Vec::new();
                return reader.take(length.into()).read_to_end(&mut exif).map(|_| exif);
            }
            _ => reader.seek_relative(i64::from(length) + CRC_BYTES)?,
        }
    }
}
