//! Resampling of masks that preserves thin structures.

use pcanet_linalg::{Maps, MapsRef};
use pcanet_prepare::resize;

use crate::Error;

const THRESHOLD: f32 = 0.5;

/// Whether each pixel is pooled.
pub(crate) fn binarise_mask(mask: MapsRef<'_>) -> Vec<bool> {
    mask.data().iter().map(|&value| value > THRESHOLD).collect()
}

/// Resizes a mask to `size`.
pub(crate) fn resize_mask(mask: MapsRef<'_>, size: [usize; 2]) -> Result<Maps, Error> {
    Ok(restore_thin_structures(resize(mask, size)?))
}

/// Downsampling leaves a structure narrower than the sampling step below the threshold. Where no pixel of a 3 x 3
/// neighbourhood exceeds the threshold, those above half of the neighbourhood's maximum are set to 1.
pub(crate) fn restore_thin_structures(mask: Maps) -> Maps {
    let ([height, width], coverage) = (mask.size(), mask.data());
    Maps::from_fn(1, height, width, |_, y, x| {
        let value = coverage[y * width + x];
        if value <= 0.0 || value > THRESHOLD {
            return value;
        }
        let rows = y.saturating_sub(1)..(y + 2).min(height);
        let neighbours = rows.flat_map(|y| &coverage[y * width..][x.saturating_sub(1)..(x + 2).min(width)]);
        let local_max = neighbours.copied().fold(0.0, f32::max);
        if local_max <= THRESHOLD && value > local_max / 2.0 { 1.0 } else { value }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pixel_line_is_preserved_by_downsampling_beside_a_large_region() {
        let mask = Maps::from_fn(1, 400, 400, |_, y, x| f32::from(x == 303 || (x < 100 && y < 100)));
        let resized = binarise_mask(resize_mask(mask.view(), [40, 40]).unwrap().view());
        let expected = Maps::from_fn(1, 40, 40, |_, y, x| f32::from(x == 30 || (x < 10 && y < 10)));
        assert_eq!(resized, binarise_mask(expected.view()));
    }
}
