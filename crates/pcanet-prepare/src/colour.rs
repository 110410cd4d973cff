use pcanet_linalg::{Maps, MapsRef};

use crate::Error;

/// One plane: `0.299 R + 0.587 G + 0.114 B` (Rec. 601, as MATLAB, OpenCV and Pillow). A grey image is copied.
pub fn grey(image: MapsRef<'_>) -> Result<Maps, Error> {
    let [height, width] = image.size();
    match image.channels() {
        1 => Ok(image.to_maps()),
        3 => {
            let mut grey = Maps::zeros(1, height, width);
            let pixels = image.get_plane(0).iter().zip(image.get_plane(1)).zip(image.get_plane(2));
            // Expressed relative to green, so that a grey image stored as RGB converts exactly.
            grey.data_mut()
                .iter_mut()
                .zip(pixels)
                .for_each(|(out, ((r, g), b))| *out = g + 0.299 * (r - g) + 0.114 * (b - g));
            Ok(grey)
        }
        channels => Err(Error::Channels { channels }),
    }
}

/// Converts to RGB. A grey image is replicated in all three planes.
pub fn convert_to_rgb(image: MapsRef<'_>) -> Result<Maps, Error> {
    let [height, width] = image.size();
    match image.channels() {
        1 => Ok(Maps::from_fn(3, height, width, |_, y, x| image.data()[y * width + x])),
        3 => Ok(image.to_maps()),
        channels => Err(Error::Channels { channels }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grey_conversion_uses_rec_601_weights() {
        let primaries = Maps::from_fn(3, 1, 3, |channel, _, x| f32::from(channel == x));
        let grey = grey(primaries.view()).unwrap();
        assert!(grey.data().iter().zip([0.299, 0.587, 0.114]).all(|(a, b)| (a - b).abs() < 1e-6));
        assert_eq!(super::grey(convert_to_rgb(grey.view()).unwrap().view()).unwrap(), grey);
    }
}
