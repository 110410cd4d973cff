//! Converts a page's bands to grey or RGB.

use std::path::Path;

use tiff_reader::Ifd;

use crate::decode::colour::{apply_palette, from_cmyk, from_ycbcr};
use crate::decode::pixels::{CONVERSION_REMEDY, flatten_alpha};
use crate::{Error, Maps};

pub(super) const WHITE_IS_ZERO: u16 = 0;
const BLACK_IS_ZERO: u16 = 1;
const RGB: u16 = 2;
pub(super) const PALETTE: u16 = 3;
const CMYK: u16 = 5;
const YCBCR: u16 = 6;

const COLOUR_MAP_TAG: u16 = 320;
const EXTRA_SAMPLES_TAG: u16 = 338;
const PREMULTIPLIED_ALPHA: u64 = 1;
const STRAIGHT_ALPHA: u64 = 2;

pub(super) fn convert_bands(path: &Path, page: &Ifd, mut bands: Maps, background: f32) -> Result<Maps, Error> {
    let ([height, width], band_count) = (bands.size(), bands.channels());
    let photometric = page.photometric_interpretation().unwrap_or(BLACK_IS_ZERO);
    let extra_samples = page.tag(EXTRA_SAMPLES_TAG).and_then(|tag| tag.value.as_u64_vec()).unwrap_or_default();
    let first_extra_band = band_count.saturating_sub(extra_samples.len());
    let alpha = match extra_samples.iter().position(|&kind| matches!(kind, PREMULTIPLIED_ALPHA | STRAIGHT_ALPHA)) {
        Some(index) => Some((first_extra_band + index, extra_samples[index] == PREMULTIPLIED_ALPHA)),
        // Some writers omit ExtraSamples from RGBA.
        None => (photometric == RGB && band_count == 4 && extra_samples.is_empty()).then_some((3, false)),
    };
    let mut values = bands.into_data();
    let alpha = alpha.filter(|&(band, _)| (1..band_count).contains(&band)).map(|(band, is_premultiplied)| {
        (values.drain(band * height * width..(band + 1) * height * width).collect::<Vec<f32>>(), is_premultiplied)
    });
    let make_maps = |values: Vec<f32>| {
        let channels = values.len() / (height * width);
        Maps::new(values, channels, height, width).map_err(|error| Error::from_corruption(path, error))
    };
    bands = make_maps(values)?;
    let image = match (photometric, bands.channels()) {
        (WHITE_IS_ZERO | BLACK_IS_ZERO, _) => convert_grey_bands(bands),
        (RGB, 3..) => {
            bands.reshape(3, height, width);
            bands
        }
        (PALETTE, _) => match page.tag(COLOUR_MAP_TAG).and_then(|tag| tag.value.as_u16_slice()) {
            Some(palette @ [_, _, _, ..]) => apply_palette(&bands, palette),
            _ => return Err(Error::from_corruption(path, "the palette is missing")),
        },
        (CMYK, 4) => from_cmyk(&bands),
        (YCBCR, 3) => from_ycbcr(&bands),
        _ => {
            let feature = format!("TIFF PhotometricInterpretation {photometric} with {band_count} bands");
            return Err(Error::from_unsupported_feature(path, feature, CONVERSION_REMEDY));
        }
    };
    let Some((alpha, is_premultiplied)) = alpha else { return Ok(image) };
    let mut values = image.into_data();
    values.extend(alpha);
    Ok(flatten_alpha(make_maps(values)?, background, is_premultiplied))
}

/// Up to three bands become red, green and blue. More are averaged in three consecutive ranges, so that each contributes.
pub(super) fn convert_grey_bands(bands: Maps) -> Maps {
    let ([height, width], band_count) = (bands.size(), bands.channels());
    if matches!(band_count, 1 | 3) {
        return bands;
    }
    let (mut image, area) = (Maps::zeros(3, height, width), height * width);
    for (channel, plane) in image.data_mut().chunks_exact_mut(area).enumerate() {
        let [start, end] = [channel, channel + 1].map(|index| (index * band_count).div_ceil(3));
        for band in bands.data()[start * area..end * area].chunks_exact(area) {
            plane.iter_mut().zip(band).for_each(|(mean, value)| *mean += value / (end - start) as f32);
        }
    }
    image
}
