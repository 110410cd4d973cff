//! TIFF pages as frames. The `image` crate offers only the first page, and no palettes, planes or signed samples.

mod bands;
mod fallback;
mod samples;

use std::path::{Path, PathBuf};

use image::metadata::Orientation;
use tiff_reader::{Ifd, OpenOptions, TiffFile};

use self::bands::{convert_bands, convert_grey_bands};
use self::samples::{convert_error, read_samples};
use super::exif::get_orientation;
use super::pixels::{apply_orientation, check_dimensions, collapse_grey, is_finite, orient_size};
use crate::{Error, MAX_PIXELS, Maps};

const NEW_SUBFILE_TYPE_TAG: u16 = 254;
const IMAGE_DESCRIPTION_TAG: u16 = 270;
const MASK_FLAG: u32 = 4;

pub(super) struct TiffPages {
    path: PathBuf,
    file: TiffFile,
    /// The indices of the pages that are neither previews nor masks.
    pages: Vec<usize>,
    /// More than 1 where ImageJ has stored each channel as a page.
    pages_per_frame: usize,
    size: [usize; 2],
    orientation: Orientation,
}

impl TiffPages {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        // Each block is read once, so a cache would only cost memory.
        let mut options =
            OpenOptions { block_cache_bytes: 0, decode_output_bytes: 16 * MAX_PIXELS, ..OpenOptions::default() };
        options.parse_budgets.max_ifds = 1 << 20;
        let file = TiffFile::open_with_options(path, options).map_err(|error| convert_error(path, error))?;
        let get_size = |page: usize| [file.ifds()[page].height() as usize, file.ifds()[page].width() as usize];
        let mut pages: Vec<usize> = (0..file.ifd_count()).filter(|&page| !is_mask(&file.ifds()[page])).collect();
        let size = check_dimensions(path, pages.iter().map(|&page| get_size(page)).max().unwrap_or_default())?;
        let is_preview = |[height, width]: [usize; 2]| height < size[0] && width < size[1];
        pages.retain(|&page| !is_preview(get_size(page)));
        if pages.iter().any(|&page| get_size(page) != size) {
            return Err(Error::from_unsupported_feature(
                path,
                "a TIFF with pages of different shapes",
                "save each page as a file",
            ));
        }
        let first_page = &file.ifds()[pages[0]];
        let orientation = get_orientation(first_page).unwrap_or(Orientation::NoTransforms);
        let pages_per_frame = parse_imagej_channel_count(first_page).unwrap_or(1);
        if !pages.len().is_multiple_of(pages_per_frame) {
            let reason = format!("it has {} pages for {pages_per_frame} ImageJ channels", pages.len());
            return Err(Error::from_corruption(path, reason));
        }
        Ok(Self { path: path.into(), file, pages, pages_per_frame, size, orientation })
    }

    pub(super) fn frame_count(&self) -> usize {
        self.pages.len() / self.pages_per_frame
    }

    pub(super) fn get_size(&self) -> [usize; 2] {
        orient_size(self.size, self.orientation)
    }

    pub(super) fn into_frames(self, background: f32) -> impl Iterator<Item = Result<Maps, Error>> + Send {
        (0..self.frame_count()).map(move |frame| {
            let image = self.read_frame(frame, background)?;
            if !is_finite(&image) {
                return Err(Error::NotFinite { name: self.path.display().to_string() });
            }
            Ok(apply_orientation(image, self.orientation))
        })
    }

    fn read_frame(&self, frame: usize, background: f32) -> Result<Maps, Error> {
        let Self { path, file, size: [height, width], .. } = self;
        let pages = &self.pages[frame * self.pages_per_frame..][..self.pages_per_frame];
        if let [page] = *pages {
            let directory = &file.ifds()[page];
            let image = convert_bands(path, directory, read_samples(path, file, page)?, background)?;
            let is_palette_still =
                self.pages.len() == 1 && directory.photometric_interpretation() == Some(bands::PALETTE);
            return Ok(if is_palette_still { collapse_grey(image) } else { image });
        }
        let mut values = Vec::new();
        for &page in pages {
            values.extend(read_samples(path, file, page)?.into_data());
        }
        let bands = Maps::new(values, pages.len(), *height, *width);
        bands.map(convert_grey_bands).map_err(|error| Error::from_corruption(path, error))
    }
}

fn is_mask(page: &Ifd) -> bool {
    page.tag(NEW_SUBFILE_TYPE_TAG).and_then(|tag| tag.value.as_u32()).is_some_and(|flags| flags & MASK_FLAG != 0)
}

fn parse_imagej_channel_count(page: &Ifd) -> Option<usize> {
    let description = page.tag(IMAGE_DESCRIPTION_TAG)?.value.as_str()?.strip_prefix("ImageJ=")?;
    let count = description.lines().find_map(|line| line.strip_prefix("channels="))?.parse().ok()?;
    (count > 0 && page.samples_per_pixel() == 1).then_some(count)
}
