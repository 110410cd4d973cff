use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::F32;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use pcanet_linalg::{Isa, Maps, MapsRef, Padded, Padding};

use crate::Error;

/// Resizes to `[height, width]` with an antialiasing triangle filter, like Pillow's bilinear resampling.
pub fn resize(image: MapsRef<'_>, size: [usize; 2]) -> Result<Maps, Error> {
    if image.size() == size {
        return Ok(image.to_maps());
    }
    let make_error = || Error::Size { from: image.size(), to: size };
    let check_dimension = |len: usize| u32::try_from(len).ok().filter(|&len| len > 0).ok_or_else(make_error);
    let (source_size, target_size) = (
        [check_dimension(image.size()[0])?, check_dimension(image.size()[1])?],
        [check_dimension(size[0])?, check_dimension(size[1])?],
    );
    let (mut resized, mut resizer) = (Maps::zeros(image.channels(), size[0], size[1]), Resizer::new());
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    for (channel, plane) in image.planes().enumerate() {
        let source = TypedImageRef::<F32>::from_buffer(source_size[1], source_size[0], bytemuck::cast_slice(plane))
            .map_err(|_| make_error())?;
        let bytes = bytemuck::cast_slice_mut(resized.get_plane_mut(channel));
        let mut target =
            TypedImage::<F32>::from_buffer(target_size[1], target_size[0], bytes).map_err(|_| make_error())?;
        resizer.resize_typed(&source, &mut target, &options).map_err(|_| make_error())?;
    }
    Ok(resized)
}

/// Blurs with a Gaussian of `sigma` pixels, truncated at `3 * sigma`, with reflect padding.
pub fn smooth_gaussian(image: &mut Maps, sigma: f32) {
    if sigma.is_nan() || sigma <= 0.0 || image.data().is_empty() {
        return;
    }
    let radius = (3.0 * sigma).ceil() as isize;
    let evaluate_gaussian = |offset: isize| (-0.5 * (offset as f32 / sigma).powi(2)).exp();
    let weight_sum: f32 = (-radius..=radius).map(evaluate_gaussian).sum();
    let taps: Vec<(isize, f32)> =
        (-radius..=radius).map(|offset| (offset, evaluate_gaussian(offset) / weight_sum)).collect();
    let ([height, width], mut padded) = (image.size(), Padded::default());
    for [y_step, x_step] in [[1, 0], [0, 1]] {
        padded.fill_from(image.view(), radius as usize, Padding::Reflect);
        Isa::default().vectorize(
            #[inline(always)]
            || {
                for (index, out) in image.data_mut().chunks_exact_mut(width).enumerate() {
                    out.fill(0.0);
                    for &(offset, weight) in &taps {
                        let row = padded.get_row(index / height, index % height, [offset * y_step, offset * x_step]);
                        out.iter_mut().zip(row).for_each(|(out, value)| *out += weight * value);
                    }
                }
            },
        );
    }
}

/// One of the eight flips and 90-degree rotations of an image (the dihedral group).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Orientation {
    /// Swap left and right.
    pub mirror: bool,
    /// Swap top and bottom.
    pub flip: bool,
    /// Swap rows and columns, after the other two.
    pub transpose: bool,
}

impl Orientation {
    /// The first `count` orientations: 1 is the identity, 2 adds the mirror, 4 the vertical flips and 8 the transposes.
    pub fn iter_first(count: usize) -> impl Iterator<Item = Self> {
        (0..count.min(8)).map(|bits| Self { mirror: bits & 1 != 0, flip: bits & 2 != 0, transpose: bits & 4 != 0 })
    }

    /// The image in this orientation.
    pub fn transform(self, image: MapsRef<'_>) -> Maps {
        let [height, width] = image.size();
        let [rows, columns] = if self.transpose { [width, height] } else { [height, width] };
        Maps::from_fn(image.channels(), rows, columns, |channel, y, x| {
            let (y, x) = if self.transpose { (x, y) } else { (y, x) };
            let (y, x) = (if self.flip { height - 1 - y } else { y }, if self.mirror { width - 1 - x } else { x });
            image.data()[(channel * height + y) * width + x]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resize_matches_antialiased_triangle_filter() {
        let image = Maps::from_fn(1, 37, 20, |_, y, x| ((y * 7 + x * x) % 13) as f32 / 13.0);
        let compute_weights = |out: usize, source_size: usize, target_size: usize| {
            let step = source_size as f64 / target_size as f64;
            let raw_weights: Vec<f64> = (0..source_size)
                .map(|i| (1.0 - ((i as f64 + 0.5) - (out as f64 + 0.5) * step).abs() / step.max(1.0)).max(0.0))
                .collect();
            raw_weights.iter().map(|weight| weight / raw_weights.iter().sum::<f64>()).collect::<Vec<_>>()
        };
        let resized = resize(image.view(), [10, 31]).unwrap();
        for (index, &value) in resized.data().iter().enumerate() {
            let (y_weights, x_weights) = (compute_weights(index / 31, 37, 10), compute_weights(index % 31, 20, 31));
            let expected: f64 = image
                .data()
                .iter()
                .enumerate()
                .map(|(i, &v)| f64::from(v) * y_weights[i / 20] * x_weights[i % 20])
                .sum();
            assert!((f64::from(value) - expected).abs() < 1e-6);
        }
    }

    #[test]
    fn impulse_response_is_truncated_gaussian() {
        let mut image = Maps::from_fn(1, 21, 21, |_, y, x| f32::from(y == 10 && x == 10));
        smooth_gaussian(&mut image, 1.5);
        // The kernel's radius is ceil(3 * sigma) = 5.
        let compute_tap = |i: usize| f64::from(i.abs_diff(10) <= 5) * (-0.5 * ((i as f64 - 10.0) / 1.5).powi(2)).exp();
        let tap_sum: f64 = (0..21).map(compute_tap).sum();
        for (index, &value) in image.data().iter().enumerate() {
            let expected = compute_tap(index / 21) * compute_tap(index % 21) / tap_sum.powi(2);
            assert!((f64::from(value) - expected).abs() <= 2e-6 * expected, "pixel {index}");
        }
    }

    #[test]
    fn all_eight_orientations_are_distinct() {
        let image = Maps::new(vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 1, 2, 3).unwrap();
        let oriented: Vec<Maps> =
            Orientation::iter_first(8).map(|orientation| orientation.transform(image.view())).collect();
        assert_eq!(oriented[1].data(), [3.0, 2.0, 1.0, 6.0, 5.0, 4.0]);
        assert!((0..8).all(|i| !oriented[..i].contains(&oriented[i])));
    }
}
