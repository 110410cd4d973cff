//! Estimates, without labels, how closely a set of images is aligned.

use pcanet_linalg::{Isa, Maps, compute_dot};
use pcanet_prepare::{Orientation, grey, resize, smooth_gaussian};

use crate::{Error, Samples};

const IMAGE_SIZE: usize = 48;
/// The largest shift that is searched, in pixels.
const MAX_SHIFT: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Alignment {
    /// Corresponding points are at the same pixels.
    Registered,
    /// Corresponding points are at nearby pixels.
    Loose { is_symmetric: bool },
    /// There is no spatial correspondence.
    Texture,
}

impl std::fmt::Display for Alignment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Registered => "the images are closely aligned",
            Self::Loose { .. } => "the images are loosely aligned",
            Self::Texture => "the images are not aligned",
        })
    }
}

/// The band-pass image, at unit norm.
fn compute_band_pass(samples: &dyn Samples, index: usize) -> Result<Maps, Error> {
    let mut filtered =
        resize(grey(samples.open_sample(index)?.read_frame()?.view())?.view(), [IMAGE_SIZE, IMAGE_SIZE])?;
    let mut blurred = filtered.clone();
    smooth_gaussian(&mut blurred, 3.0);
    filtered.data_mut().iter_mut().zip(blurred.data()).for_each(|(value, blurred)| *value -= blurred);
    pcanet_pool::Mapping::L2.transform(filtered.data_mut());
    Ok(filtered)
}

/// The cosine between the centre crop of `a`, shifted by `[row_offset, column_offset]` minus `MAX_SHIFT`, and that of `b`.
fn compute_correlation(a: &Maps, b: &Maps, [row_offset, column_offset]: [usize; 2]) -> f32 {
    let crop_maps = |maps: &Maps, top: usize, left: usize| {
        Maps::from_fn(1, IMAGE_SIZE - 2 * MAX_SHIFT, IMAGE_SIZE - 2 * MAX_SHIFT, |_, y, x| {
            maps.data()[(top + y) * IMAGE_SIZE + left + x]
        })
    };
    let (a, b, compute_dot) =
        (crop_maps(a, row_offset, column_offset), crop_maps(b, MAX_SHIFT, MAX_SHIFT), |a: &Maps, b: &Maps| {
            compute_dot(Isa::default(), a.data(), b.data())
        });
    compute_dot(&a, &b) / (compute_dot(&a, &a) * compute_dot(&b, &b)).sqrt().max(f32::MIN_POSITIVE)
}

/// The highest correlation under any shift, and that shift's length.
fn find_best_shift(a: &Maps, b: &Maps) -> (f32, f32) {
    let shifts = (0..=2 * MAX_SHIFT)
        .flat_map(|row_offset| (0..=2 * MAX_SHIFT).map(move |column_offset| [row_offset, column_offset]));
    let compute_length = |[row_offset, column_offset]: [usize; 2]| {
        (row_offset as f32 - MAX_SHIFT as f32).hypot(column_offset as f32 - MAX_SHIFT as f32)
    };
    shifts
        .map(|shift| (compute_correlation(a, b, shift), compute_length(shift)))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .unwrap_or_default()
}

impl Alignment {
    /// Compares each image with the mean of the others, and with its own mirror image.
    pub fn estimate_alignment(samples: &dyn Samples) -> Result<Self, Error> {
        let filtered_images = (0..samples.sample_count()).map(|index| {
            compute_band_pass(samples, index).map_err(|error| error.with_sample_name(samples.get_name(index)))
        });
        let filtered_images: Vec<Maps> = filtered_images.collect::<Result<_, _>>()?;
        let sum_image = Maps::from_fn(1, IMAGE_SIZE, IMAGE_SIZE, |_, y, x| {
            filtered_images.iter().map(|filtered| filtered.data()[y * IMAGE_SIZE + x]).sum()
        });
        let (mut mean_correlation, mut mean_shift, mut mirror_correlation, weight) =
            (0.0, 0.0, 0.0, 1.0 / filtered_images.len() as f32);
        for filtered in &filtered_images {
            let leave_one_out_sum = Maps::from_fn(1, IMAGE_SIZE, IMAGE_SIZE, |_, y, x| {
                sum_image.data()[y * IMAGE_SIZE + x] - filtered.data()[y * IMAGE_SIZE + x]
            });
            mean_correlation += weight * compute_correlation(filtered, &leave_one_out_sum, [MAX_SHIFT, MAX_SHIFT]);
            mean_shift += weight * find_best_shift(filtered, &leave_one_out_sum).1;
            mirror_correlation += weight
                * find_best_shift(
                    filtered,
                    &Orientation { mirror: true, ..Orientation::default() }.transform(filtered.view()),
                )
                .0;
        }
        // The mean of few images is noisy, which lowers the correlation.
        let min_correlation = 0.15 * ((filtered_images.len() - 1) as f32 / 20.0).min(1.0).sqrt();
        Ok(match mean_correlation {
            _ if mean_correlation < min_correlation => Self::Texture,
            0.3.. if mean_shift <= 1.0 && filtered_images.len() >= 5 => Self::Registered,
            _ => Self::Loose { is_symmetric: mirror_correlation >= 0.4 },
        })
    }
}
