//! Helpers on sample indices and integer labels.

use std::collections::HashMap;

/// At most `max_count` evenly spaced indices below `count`.
pub fn space_evenly(count: usize, max_count: usize) -> Vec<usize> {
    let selected_count = count.min(max_count);
    (0..selected_count).map(|i| i * count / selected_count).collect()
}

/// At most `max_count` of `indices`, evenly spaced.
pub fn subsample_indices(indices: &[usize], max_count: usize) -> Vec<usize> {
    select_values(indices, &space_evenly(indices.len(), max_count))
}

/// `values[index]` for each of `indices`.
pub fn select_values<T: Clone>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| values[index].clone()).collect()
}

/// Maps equal values to equal integers, from zero in order of first appearance.
pub fn encode_labels<T: Eq + std::hash::Hash>(values: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut codes = HashMap::new();
    let encode_value = |value| {
        let next_code = codes.len();
        *codes.entry(value).or_insert(next_code)
    };
    values.into_iter().map(encode_value).collect()
}

/// The sample indices of each label.
pub fn group_indices(labels: &[usize]) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); labels.iter().max().map_or(0, |last| last + 1)];
    labels.iter().enumerate().for_each(|(index, &label)| members[label].push(index));
    members
}

/// The index of the first smallest value.
pub fn find_argmin(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, i| if values[i] < values[best] { i } else { best })
}
