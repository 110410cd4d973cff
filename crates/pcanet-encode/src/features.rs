//! Per-pixel features for second-order pooling.

use std::f32::consts::{FRAC_PI_4, PI};

use pcanet_linalg::{FilterBank, Isa, Maps, MapsRef, Padded, Padding};

use crate::lbp::is_uniform;
use crate::{Bfd, Codes};

/// The side length of the window for local histograms, transforms and moments.
const WINDOW_SIZE: usize = 5;

/// A family of per-pixel features. All but `Colour` and `Position` are computed on the grey image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Feature {
    /// The grey value.
    Intensity,
    /// Each of the image's channels.
    Colour,
    /// `x` and `y`, as fractions of the width and height.
    Position,
    /// Central differences `Ix`, `Iy`, and in a clip `It`.
    FirstDerivatives {
        /// Keep only their magnitudes.
        absolute: bool,
    },
    /// `Ixx`, `Iyy`, `Ixy`, and in a clip `Ixt`, `Iyt`, `Itt`.
    SecondDerivatives {
        /// Keep only their magnitudes.
        absolute: bool,
    },
    /// A local histogram of eight gradient directions: the window's mean of each positive directional derivative.
    Orientations,
    /// A local histogram of the ten rotation-invariant uniform binary patterns at this radius.
    Lbp(f32),
    /// The LBP difference (Hong et al. 2014): signed BFD over the bits of the pattern at this radius.
    LbpDifference(f32),
    /// The window's nine lowest non-constant DCT-II coefficients, those with `u + v <= 3`.
    Dct,
    /// The window's mean, and the matching roots of its second, third and fourth central moments.
    Moments,
}

/// One image, or one frame of a clip.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    /// The image with all its channels.
    pub image: MapsRef<'a>,
    /// The image converted to grey.
    pub grey: MapsRef<'a>,
    /// In a clip, the grey frames before and after, of the same size.
    pub neighbours: Option<[MapsRef<'a>; 2]>,
    /// The result of `compute_flatness_threshold` for the image.
    pub flatness_threshold: f32,
}

impl Feature {
    /// The number of output maps, for an image of `channels` channels. `is_clip` adds the temporal derivatives.
    pub fn channel_count(self, channels: usize, is_clip: bool) -> usize {
        match self {
            Self::Intensity | Self::LbpDifference(_) => 1,
            Self::Colour => channels,
            Self::Position => 2,
            Self::FirstDerivatives { .. } => 2 + usize::from(is_clip),
            Self::SecondDerivatives { .. } => 3 + 3 * usize::from(is_clip),
            Self::Orientations => 8,
            Self::Lbp(_) => 10,
            Self::Dct => 9,
            Self::Moments => 4,
        }
    }
}

/// Computes [`Feature`]s, reusing its scratch buffers.
#[derive(Debug, Default)]
pub struct LocalFeatures {
    padded: Padded,
    codes: Codes,
}

impl LocalFeatures {
    /// Fills `out` with the maps of each feature in order. Images are reflected at their edges.
    pub fn compute_maps(&mut self, features: &[Feature], frame: Frame<'_>, out: &mut Maps) {
        let get_channel_count =
            |feature: &Feature| feature.channel_count(frame.image.channels(), frame.neighbours.is_some());
        let [height, width] = frame.grey.size();
        out.reshape(features.iter().map(get_channel_count).sum(), height, width);
        let mut remaining_planes = out.data_mut();
        for feature in features.iter().filter(|_| height * width > 0) {
            let planes;
            (planes, remaining_planes) = remaining_planes.split_at_mut(get_channel_count(feature) * height * width);
            self.compute_feature(*feature, frame, planes);
        }
    }

    fn compute_feature(&mut self, feature: Feature, frame: Frame<'_>, out: &mut [f32]) {
        const FIRST_DERIVATIVE_FILTERS: [f32; 18] =
            [0., 0., 0., -0.5, 0., 0.5, 0., 0., 0., 0., -0.5, 0., 0., 0., 0., 0., 0.5, 0.];
        const SECOND_DERIVATIVE_FILTERS: [f32; 27] = [
            0., 0., 0., 1., -2., 1., 0., 0., 0., 0., 1., 0., 0., -2., 0., 0., 1., 0., 0.25, 0., -0.25, 0., 0., 0.,
            -0.25, 0., 0.25,
        ];
        let (grey, pixel_count, [height, width]) = (frame.grey, frame.grey.pixel_count(), frame.grey.size());
        match feature {
            Feature::Intensity => out.copy_from_slice(grey.data()),
            Feature::Colour => out.copy_from_slice(frame.image.data()),
            Feature::Position => {
                let get_coordinate = |axis, y, x| {
                    if axis == 0 { (x as f32 + 0.5) / width as f32 } else { (y as f32 + 0.5) / height as f32 }
                };
                out.copy_from_slice(Maps::from_fn(2, height, width, get_coordinate).data());
            }
            Feature::FirstDerivatives { .. } => {
                self.apply_filters(grey, &FIRST_DERIVATIVE_FILTERS, 3, out);
                if let Some(neighbours) = frame.neighbours {
                    out[2 * pixel_count..]
                        .copy_from_slice(filter_temporally(grey, neighbours, [-0.5, 0.0, 0.5]).data());
                }
            }
            Feature::SecondDerivatives { .. } => {
                self.apply_filters(grey, &SECOND_DERIVATIVE_FILTERS, 3, out);
                if let Some(neighbours) = frame.neighbours {
                    self.apply_filters(
                        filter_temporally(grey, neighbours, [-0.5, 0.0, 0.5]).view(),
                        &FIRST_DERIVATIVE_FILTERS,
                        3,
                        &mut out[3 * pixel_count..],
                    );
                    out[5 * pixel_count..]
                        .copy_from_slice(filter_temporally(grey, neighbours, [1.0, -2.0, 1.0]).data());
                }
            }
            Feature::Orientations => {
                let compute_steered_weight = |i: usize| {
                    let (sin, cos) = ((i / 9) as f32 * FRAC_PI_4).sin_cos();
                    cos * FIRST_DERIVATIVE_FILTERS[i % 9] + sin * FIRST_DERIVATIVE_FILTERS[9 + i % 9]
                };
                self.apply_filters(grey, &std::array::from_fn::<_, 72, _>(compute_steered_weight), 3, out);
                out.iter_mut().for_each(|value| *value = value.max(0.0));
                self.average_windows(out, grey.size());
            }
            Feature::Lbp(radius) => {
                self.codes.compute_lbp(grey, radius, frame.flatness_threshold, &mut self.padded);
                out.fill(0.0);
                for (pixel, &code) in self.codes.values().iter().enumerate() {
                    out[if is_uniform(code as u8) { code.count_ones() as usize } else { 9 } * pixel_count + pixel] =
                        1.0;
                }
                self.average_windows(out, grey.size());
            }
            Feature::LbpDifference(radius) => {
                self.codes.compute_lbp(grey, radius, frame.flatness_threshold, &mut self.padded);
                Bfd { signed: true, ..Bfd::FLOAT }.encode(&self.codes, out);
            }
            Feature::Dct => self.apply_filters(grey, &build_dct_basis(), WINDOW_SIZE, out),
            Feature::Moments => self.compute_local_moments(grey, out),
        }
        if let Feature::FirstDerivatives { absolute: true } | Feature::SecondDerivatives { absolute: true } = feature {
            out.iter_mut().for_each(|value| *value = value.abs());
        }
    }

    fn apply_filters(&mut self, plane: MapsRef<'_>, weights: &[f32], size: usize, out: &mut [f32]) {
        self.padded.fill_from(plane, size / 2, Padding::Reflect);
        self.apply_filters_to_padded(weights, size, out);
    }

    fn apply_filters_to_padded(&self, weights: &[f32], size: usize, out: &mut [f32]) {
        let bank =
            FilterBank::new(weights, weights.len() / (size * size), 1, size).expect("the filters are fixed and odd");
        bank.correlate(Isa::default(), &self.padded, out);
    }

    fn average_windows(&mut self, planes: &mut [f32], [height, width]: [usize; 2]) {
        for plane in planes.chunks_exact_mut(height * width) {
            self.padded.fill_from(
                MapsRef::new(plane, 1, height, width).expect("one plane"),
                WINDOW_SIZE / 2,
                Padding::Reflect,
            );
            self.apply_filters_to_padded(
                &[1.0 / (WINDOW_SIZE * WINDOW_SIZE) as f32; WINDOW_SIZE * WINDOW_SIZE],
                WINDOW_SIZE,
                plane,
            );
        }
    }

    fn compute_local_moments(&mut self, grey: MapsRef<'_>, out: &mut [f32]) {
        let (means, higher_moments) = out.split_at_mut(grey.pixel_count());
        means.copy_from_slice(grey.data());
        self.average_windows(means, grey.size());
        let (second, remaining_planes) = higher_moments.split_at_mut(grey.pixel_count());
        let (third, fourth) = remaining_planes.split_at_mut(grey.pixel_count());
        let (width, radius, weight) =
            (grey.size()[1], WINDOW_SIZE as isize / 2, 1.0 / (WINDOW_SIZE * WINDOW_SIZE) as f32);
        for (y, means) in means.chunks_exact(width).enumerate() {
            let [second, third, fourth] =
                [&mut *second, &mut *third, &mut *fourth].map(|plane| &mut plane[y * width..][..width]);
            second.fill(0.0);
            third.fill(0.0);
            fourth.fill(0.0);
            for offset in (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| [dy, dx])) {
                for (x, (value, mean)) in self.padded.get_row(0, y, offset).iter().zip(means).enumerate() {
                    let square = (value - mean).powi(2);
                    second[x] += weight * square;
                    third[x] += weight * square * (value - mean);
                    fourth[x] += weight * square * square;
                }
            }
        }
        second.iter_mut().for_each(|value| *value = value.sqrt());
        third.iter_mut().for_each(|value| *value = value.cbrt());
        fourth.iter_mut().for_each(|value| *value = value.sqrt().sqrt());
    }
}

fn filter_temporally(grey: MapsRef<'_>, [previous, next]: [MapsRef<'_>; 2], weights: [f32; 3]) -> Maps {
    let mut out = grey.to_maps();
    for ((current, previous), next) in out.data_mut().iter_mut().zip(previous.data()).zip(next.data()) {
        *current = weights[0] * previous + weights[1] * *current + weights[2] * next;
    }
    out
}

fn build_dct_basis() -> Vec<f32> {
    let evaluate_basis = |frequency: usize, position: usize| {
        let scale = (if frequency == 0 { 1.0 } else { 2.0 } / WINDOW_SIZE as f32).sqrt();
        scale * (PI * (position as f32 + 0.5) * frequency as f32 / WINDOW_SIZE as f32).cos()
    };
    let frequencies = (1..=3).flat_map(|sum| (0..=sum).map(move |u| (u, sum - u)));
    frequencies
        .flat_map(|(u, v)| {
            (0..WINDOW_SIZE * WINDOW_SIZE)
                .map(move |i| evaluate_basis(u, i / WINDOW_SIZE) * evaluate_basis(v, i % WINDOW_SIZE))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The features at the centre of a 9 x 9 clip with values `intensity(x, y, t)`, where the centre is the origin.
    fn compute_at_centre(feature: Feature, intensity: impl Fn(f32, f32, f32) -> f32) -> Vec<f32> {
        let [previous, current, next] =
            [-1.0, 0.0, 1.0].map(|t| Maps::from_fn(1, 9, 9, |_, y, x| intensity(x as f32 - 4.0, y as f32 - 4.0, t)));
        let frame = Frame {
            image: current.view(),
            grey: current.view(),
            neighbours: Some([previous.view(), next.view()]),
            flatness_threshold: 1e-6,
        };
        let mut out = Maps::default();
        LocalFeatures::default().compute_maps(&[feature], frame, &mut out);
        out.view().planes().map(|plane| plane[40]).collect()
    }

    fn assert_close(actual: &[f32], expected: &[f32]) {
        assert!(
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5),
            "{actual:?}"
        );
    }

    #[test]
    fn derivatives_of_a_quadratic_are_exact() {
        let evaluate_quadratic = |x: f32, y: f32, t: f32| {
            x - 2.0 * y + 3.0 * t + x * x + 2.0 * y * y - t * t + 5.0 * x * y + 6.0 * x * t - 7.0 * y * t
        };
        assert_close(
            &compute_at_centre(Feature::FirstDerivatives { absolute: false }, evaluate_quadratic),
            &[1.0, -2.0, 3.0],
        );
        assert_close(
            &compute_at_centre(Feature::SecondDerivatives { absolute: true }, evaluate_quadratic),
            &[2.0, 4.0, 5.0, 6.0, 7.0, 2.0],
        );
    }

    #[test]
    fn window_features_of_ramp_match_analytic_values() {
        let (ramp, diagonal_response) = (|x: f32, _, _| x, 0.5f32.sqrt());
        assert_close(
            &compute_at_centre(Feature::Orientations, ramp),
            &[1.0, diagonal_response, 0.0, 0.0, 0.0, 0.0, 0.0, diagonal_response],
        );
        assert_close(&compute_at_centre(Feature::Lbp(1.0), ramp), &[0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
        assert_close(&compute_at_centre(Feature::Position, ramp), &[0.5, 0.5]);
        let moments = compute_at_centre(Feature::Moments, |x, _, _| x * x);
        assert_close(&moments, &[2.0, 2.8f32.sqrt(), 1.2f32.cbrt(), 10f32.powf(0.25)]);
    }

    #[test]
    fn dct_of_basis_function_has_one_nonzero_coefficient() {
        let coefficients = compute_at_centre(Feature::Dct, |x, _, _| (PI * (x + 2.5) / 5.0).cos());
        assert_close(&coefficients, &[12.5f32.sqrt(), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    }
}
