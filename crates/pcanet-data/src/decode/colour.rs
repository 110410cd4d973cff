//! Converts the palette, YCbCr and CMYK colour models to RGB.

use super::pixels::{normalise_u8, normalise_u16};
use crate::Maps;

/// Builds red, green and blue from `colour(channel, the pixel's value in any source plane)`.
fn map_pixels(image: &Maps, colour: impl Fn(usize, &dyn Fn(usize) -> f32) -> f32) -> Maps {
    let [height, width] = image.size();
    Maps::from_fn(3, height, width, |channel, y, x| {
        colour(channel, &|plane| image.view().get_plane(plane)[y * width + x])
    })
}

pub(super) fn apply_palette(indices: &Maps, palette: &[u16]) -> Maps {
    let entry_count = palette.len() / 3;
    let to_entry_index = |index: f32| ((index * (entry_count - 1) as f32).round() as usize).min(entry_count - 1);
    map_pixels(indices, |channel, get_sample| {
        normalise_u16(palette[channel * entry_count + to_entry_index(get_sample(0))])
    })
}

pub(super) fn from_ycbcr(image: &Maps) -> Maps {
    const CHROMA_WEIGHTS: [[f32; 2]; 3] = [[0.0, 1.402], [-0.344_136, -0.714_136], [1.772, 0.0]];
    map_pixels(image, |channel, get_sample| {
        let ([blue, red], neutral) = (CHROMA_WEIGHTS[channel], normalise_u8(128));
        (get_sample(0) + blue * (get_sample(1) - neutral) + red * (get_sample(2) - neutral)).clamp(0.0, 1.0)
    })
}

pub(super) fn from_cmyk(image: &Maps) -> Maps {
    map_pixels(image, |channel, get_sample| (1.0 - get_sample(channel)) * (1.0 - get_sample(3)))
}
