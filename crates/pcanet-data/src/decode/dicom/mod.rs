//! DICOM files. `dicom-object` parses them; `dicom-pixeldata` is not used because its JPEG-LS decoder needs CMake.

mod codecs;
pub(super) mod header;
mod layout;
mod lengths;
mod samples;
mod values;

use std::path::Path;

use self::layout::Layout;
use super::pixels::{check_memory, is_finite};
use crate::{Error, Frames};

pub(super) fn read_layout(path: &Path) -> Result<Layout, Error> {
    Layout::from_attributes(path, &header::read_attributes(path)?)
}

pub(super) fn read_frames(path: &Path) -> Result<Frames, Error> {
    let object = header::read_object(path, None)?;
    let (layout, path) = (Layout::from_attributes(path, &object)?, path.to_owned());
    Ok(Box::new((0..layout.frame_count).map(move |frame| {
        check_memory(&path, layout.size, layout.channels, 4)?;
        let samples = if !codecs::is_encapsulated(&object) {
            samples::read_native_frame(&path, &object, &layout, frame)?
        } else {
            codecs::decode_frame(&path, &object, &layout, frame)?
        };
        let image = values::convert_samples(&path, &object, &layout, frame, &samples)?;
        if is_finite(&image) { Ok(image) } else { Err(Error::NotFinite { name: path.display().to_string() }) }
    })))
}
