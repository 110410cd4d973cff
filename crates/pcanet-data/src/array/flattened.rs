//! Distinguishes a two-dimensional array of flattened square images from a single image.

use super::store::Array;
use crate::Error;

const MIN_SIDE: usize = 8;
const MAX_SAMPLED_ROWS: usize = 32;

/// The side of the images in the rows of `array`; `None` if it is one image. `has_row_labels` excludes the latter.
pub(super) fn find_flattened_side(
    array: &Array,
    [height, width]: [usize; 2],
    has_row_labels: bool,
) -> Result<Option<usize>, Error> {
    let side = width.isqrt();
    let is_square = side * side == width && side >= MIN_SIDE;
    let make_error = || {
        let problem = format!(
            "the shape ({height}, {width}) may be flattened images; reshape it to (n, height, width), with n = 1 for one image"
        );
        Error::from_problem(&array.name, problem)
    };
    match (has_row_labels && height > 1, is_square && height != width && height > 1) {
        (true, _) => return if is_square { Ok(Some(side)) } else { Err(make_error()) },
        (false, false) => return Ok(None),
        (false, true) => {}
    }
    let read_row = |index: usize| -> Result<Vec<f64>, Error> {
        let (bytes, element) = (array.read_values(index * width..(index + 1) * width)?, array.header.element);
        Ok(bytes.chunks_exact(element.byte_width).map(|value| element.read_number(value)).collect())
    };
    let measure_distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>();
    let mut distances = [0.0; 4];
    for index in (0..height - 1).step_by(height.div_ceil(MAX_SAMPLED_ROWS)) {
        let (row, next_values, distant_values) =
            (read_row(index)?, read_row(index + 1)?, read_row((index + height / 2) % height)?);
        let compared_rows = [&row[side..], &row[side / 2..width - side + side / 2], &next_values, &distant_values];
        distances.iter_mut().zip(compared_rows).for_each(|(sum, other)| *sum += measure_distance(&row, other));
    }
    // In a flattened image, values one side apart are vertical neighbours. In a single image, adjacent rows are.
    let [side_lag_distance, half_side_lag_distance, next_row_distance, distant_row_distance] = distances;
    if side_lag_distance < 0.8 * half_side_lag_distance && side_lag_distance < next_row_distance {
        Ok(Some(side))
    } else if next_row_distance <= 0.8 * distant_row_distance {
        Ok(None)
    } else {
        Err(make_error())
    }
}
