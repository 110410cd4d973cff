use pcanet_linalg::{Isa, Matrix, MatrixRef, compute_dot};
use rayon::prelude::*;

use crate::{Error, Rows, Table};

/// Nearest neighbour under the cosine `a . b / (|a| |b|)`, which is 0 where either vector is all zeros.
#[derive(Debug, Clone, PartialEq)]
pub struct CosineNn {
    gallery: Table,
    labels: Vec<usize>,
    class_count: usize,
}

fn compute_inverse_norm(row: &[f32]) -> f32 {
    match compute_dot(Isa::default(), row, row) {
        squared_norm @ 1e-30..1e30 => squared_norm.sqrt().recip(),
        _ => Some(row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt().recip() as f32)
            .filter(|inverse| inverse.is_finite())
            .unwrap_or(0.0),
    }
}

fn normalise_row(row: &mut [f32]) {
    let scale = compute_inverse_norm(row);
    row.iter_mut().for_each(|value| *value *= scale);
}

/// Scales each row to unit L2 norm, so that inner products are cosines. Zero rows are unchanged.
pub fn normalise_rows(rows: &mut Matrix) {
    rows.par_iter_rows_mut().with_min_len(16).for_each(normalise_row);
}

impl CosineNn {
    /// Stores every row in the gallery. `labels` are zero-based class indices.
    pub fn fit(source: &dyn Rows, labels: &[usize]) -> Result<Self, Error> {
        let mut gallery = Table::from_rows(source)?;
        gallery.get_rows_mut().into_par_iter().with_min_len(16).for_each(normalise_row);
        Self::new(gallery, labels.to_vec())
    }

    /// Builds a classifier from a gallery whose rows already have unit norm.
    pub fn new(gallery: Table, labels: Vec<usize>) -> Result<Self, Error> {
        Error::check_lengths(gallery.sample_count(), labels.len())?;
        Error::check_finite(gallery.get_values())?;
        Ok(Self { gallery, class_count: labels.iter().max().map_or(0, |max_label| max_label + 1), labels })
    }

    /// Adds rows to the gallery, of known classes or new ones.
    pub fn enroll(&mut self, mut rows: Matrix, labels: &[usize]) -> Result<(), Error> {
        Error::check_lengths(rows.row_count(), labels.len())?;
        Error::check_feature_count(self.gallery.feature_count(), rows.column_count())?;
        Error::check_finite(rows.as_slice())?;
        normalise_rows(&mut rows);
        self.gallery.append_rows(&rows);
        self.labels.extend(labels);
        self.class_count = labels.iter().fold(self.class_count, |classes, label| classes.max(label + 1));
        Ok(())
    }

    /// The unit-length rows.
    pub fn get_gallery(&self) -> &Table {
        &self.gallery
    }

    /// The class of each gallery row.
    pub fn get_labels(&self) -> &[usize] {
        &self.labels
    }

    /// The highest class index plus 1.
    pub fn class_count(&self) -> usize {
        self.class_count
    }

    /// For each query and class, the cosine to the class's nearest row; -1 for a class without rows.
    pub fn compute_scores(&self, queries: MatrixRef<'_>) -> Result<Matrix, Error> {
        const BATCH_SIZE: usize = 1024;
        let mut scores = Matrix::from_fn(queries.row_count(), self.class_count, |_, _| -1.0);
        for (batch, scores) in scores.as_mut_slice().chunks_mut(BATCH_SIZE * self.class_count).enumerate() {
            let queries = queries.slice_rows(batch * BATCH_SIZE..batch * BATCH_SIZE + scores.len() / self.class_count);
            let products = self.gallery.compute_products(queries)?;
            Error::check_finite(products.as_slice())?;
            scores.par_chunks_mut(self.class_count).with_min_len(16).enumerate().for_each(|(query, scores)| {
                let scale = compute_inverse_norm(queries.get_row(query));
                for (&label, product) in self.labels.iter().zip(products.get_row(query)) {
                    scores[label] = (product * scale).clamp(scores[label], 1.0);
                }
            });
        }
        Ok(scores)
    }
}
