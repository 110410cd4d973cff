//! A fixed random projection of feature vectors. Its constants are part of the model format.

use std::ops::Range;
use std::sync::LazyLock;

use pcanet_linalg::Matrix;
use rayon::prelude::*;

/// Squared distances are preserved to about `sqrt(2 / SKETCH_LEN)`, or 2%.
pub const SKETCH_LEN: usize = 4096;

fn hash_index(index: usize) -> usize {
    (xxhash_rust::xxh3::xxh3_64(&(index as u64).to_le_bytes()) >> 32) as usize
}

static SIGNS: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..2 * SKETCH_LEN).map(|index| if hash_index(index) & 1 == 0 { 1.0 } else { -1.0 }).collect());

/// A count sketch (Charikar et al. 2002) that vectorises: each chunk gets random signs and a random cyclic shift.
pub fn add_sketch(values: &[f32], sketch: &mut [f32]) {
    if values.len() <= SKETCH_LEN {
        return sketch.copy_from_slice(values);
    }
    for (index, chunk) in values.chunks(SKETCH_LEN).enumerate() {
        let hash = hash_index(index);
        let (shift, signs) = (hash % SKETCH_LEN, &SIGNS[hash / SKETCH_LEN % SKETCH_LEN..]);
        let (head, tail) = sketch.split_at_mut(shift);
        for (sums, start) in [(tail, 0), (head, (SKETCH_LEN - shift).min(chunk.len()))] {
            sums.iter_mut()
                .zip(chunk[start..].iter().zip(&signs[start..]))
                .for_each(|(sum, (v, sign))| *sum += v * sign);
        }
    }
}

/// Unit vectors in a space that depends on no labels and no fitted scaling: each branch at unit norm, then sketched.
///
/// A scaler or whitening fitted on few classes makes their scores unlike those of any other class. Here, scores
/// between enrolled classes are distributed like those of classes outside the gallery.
pub fn compute_sketches(branch_columns: &[Range<usize>], features: &Matrix) -> Matrix {
    let mut sketches = Matrix::zeros(features.row_count(), features.column_count().min(SKETCH_LEN));
    sketches.par_iter_rows_mut().enumerate().for_each_init(Vec::new, |row, (index, sketch)| {
        row.clear();
        row.extend_from_slice(features.get_row(index));
        branch_columns.iter().for_each(|columns| pcanet_pool::Mapping::L2.transform(&mut row[columns.clone()]));
        add_sketch(row, sketch);
    });
    pcanet_classify::normalise_rows(&mut sketches);
    sketches
}
