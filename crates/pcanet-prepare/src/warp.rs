use nalgebra::{Point2, Rotation2, SimilarityMatrix2, Translation2, Vector2};
use pcanet_linalg::{Maps, MapsRef};

use crate::{Error, Eyes};

/// A similarity transform (rotation, scale and translation) onto a crop of fixed size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Warp {
    /// Maps crop coordinates to source coordinates.
    to_source: SimilarityMatrix2<f32>,
    size: [usize; 2],
}

impl Warp {
    /// The transform that maps `eyes`, in an image of `source_size`, to `targets` in a crop of `size`.
    pub fn from_eyes(eyes: Eyes, source_size: [usize; 2], targets: Eyes, size: [usize; 2]) -> Result<Self, Error> {
        let compute_eye_vector = |eyes: Eyes| {
            let eye_vector = Vector2::from(eyes[1]) - Vector2::from(eyes[0]);
            if eye_vector.norm().is_finite() && eye_vector.norm() >= 1.0 {
                Ok(eye_vector)
            } else {
                Err(Error::Eyes { eyes })
            }
        };
        let (source_vector, target_vector) = (compute_eye_vector(eyes)?, compute_eye_vector(targets)?);
        let is_near_bounds = |position: f32, len: usize| (-0.25 * len as f32..1.25 * len as f32).contains(&position);
        if !eyes.iter().all(|&[x, y]| is_near_bounds(x, source_size[1]) && is_near_bounds(y, source_size[0])) {
            return Err(Error::EyesOutside { eyes, size: source_size });
        }
        let rotation = Rotation2::rotation_between(&target_vector, &source_vector);
        Ok(Self::from_correspondence(
            targets[0].into(),
            eyes[0].into(),
            rotation,
            source_vector.norm() / target_vector.norm(),
            size,
        ))
    }

    /// Rotates an image of `size` by `angle` radians and scales it by `zoom` about its centre, then translates it by
    /// `shift` (`[x, y]`).
    ///
    /// # Panics
    /// If `zoom` is infinite.
    pub fn from_jitter(size: [usize; 2], shift: [f32; 2], angle: f32, zoom: f32) -> Self {
        let centre = Vector2::new(size[1] as f32 - 1.0, size[0] as f32 - 1.0) / 2.0;
        Self::from_correspondence(centre + Vector2::from(shift), centre, Rotation2::new(-angle), 1.0 / zoom, size)
    }

    fn from_correspondence(
        crop: Vector2<f32>,
        source: Vector2<f32>,
        rotation: Rotation2<f32>,
        scale: f32,
        size: [usize; 2],
    ) -> Self {
        let shift = Translation2::from(source - rotation * crop * scale);
        Self { to_source: SimilarityMatrix2::from_parts(shift, rotation, scale), size }
    }

    /// Resamples the crop with an antialiasing triangle filter. Edge pixels are replicated.
    pub fn transform(&self, image: MapsRef<'_>) -> Maps {
        let ([height, width], radius) = (image.size(), self.to_source.scaling().max(1.0));
        let mut crop = Maps::zeros(image.channels(), self.size[0], self.size[1]);
        let taps = (2.0 * radius).ceil() as usize;
        let (mut y_taps, mut x_taps) = (vec![(0, 0.0); taps], vec![(0, 0.0); taps]);
        let compute_taps = |centre: f32, len: usize, taps: &mut [(usize, f32)]| {
            // Shifted to be positive, so that truncation rounds down.
            let centre = centre.clamp(-radius, len as f32 + radius);
            let shift = taps.len() as i32 + 1;
            let (first_position, mut weight_sum) = ((centre - radius + shift as f32) as i32 - shift + 1, 0.0);
            for (position, tap) in (first_position..).zip(taps) {
                *tap =
                    (position.clamp(0, len as i32 - 1) as usize, (radius - (position as f32 - centre).abs()).max(0.0));
                weight_sum += tap.1;
            }
            weight_sum
        };
        let pixel_count = if image.pixel_count() == 0 { 0 } else { self.size[0] * self.size[1] };
        for y in 0..pixel_count / self.size[1].max(1) {
            for x in 0..self.size[1] {
                let centre = self.to_source * Point2::new(x as f32, y as f32);
                let weight_sum =
                    compute_taps(centre.y, height, &mut y_taps) * compute_taps(centre.x, width, &mut x_taps);
                for (channel, plane) in image.planes().enumerate() {
                    let filter_row =
                        |y: usize| x_taps.iter().map(|&(x, weight)| weight * plane[y * width + x]).sum::<f32>();
                    crop.data_mut()[channel * pixel_count + y * self.size[1] + x] =
                        y_taps.iter().map(|&(y, weight)| weight * filter_row(y)).sum::<f32>() / weight_sum;
                }
            }
        }
        crop
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn alignment_maps_eyes_to_targets() {
        let coordinates = Maps::from_fn(2, 300, 300, |channel, y, x| [x, y][channel] as f32);
        let (eyes, targets) = ([[100.0, 140.0], [210.0, 110.0]], [[30.0, 45.0], [100.0, 45.0]]);
        let crop = Warp::from_eyes(eyes, [300, 300], targets, [150, 130]).unwrap().transform(coordinates.view());
        for (eye, x) in eyes.iter().zip([30, 100]) {
            assert!((0..2).all(|axis| (crop.view().get_plane(axis)[45 * 130 + x] - eye[axis]).abs() < 5e-4));
        }
    }

    #[test]
    fn downscaling_does_not_alias() {
        let stripes = Maps::from_fn(1, 400, 400, |_, _, x| (x % 2) as f32);
        let warp = Warp::from_eyes([[150.0, 150.0], [230.0, 150.0]], [400, 400], [[5.0, 5.0], [25.0, 5.0]], [30, 30]);
        assert!(warp.unwrap().transform(stripes.view()).data().iter().all(|value| (value - 0.5).abs() < 1e-6));
    }

    #[test]
    fn coincident_or_out_of_bounds_eyes_are_rejected() {
        let align_eyes = |eyes| Warp::from_eyes(eyes, [50, 50], [[1.0, 1.0], [9.0, 1.0]], [10, 10]);
        assert_matches!(align_eyes([[3.0, 3.0]; 2]), Err(Error::Eyes { .. }));
        assert_matches!(align_eyes([[3.0, 3.0], [300.0, 3.0]]), Err(Error::EyesOutside { .. }));
    }
}
