use pcanet_classify::normalise_rows;
use pcanet_linalg::Matrix;
use pcanet_metrics::splits::merge_groups;
use rayon::prelude::*;

use super::neighbours::find_neighbours;
use super::registration::{Cells, GRID, Matcher, Signature};
use crate::indices::{encode_labels, group_indices};
use crate::samples::SampleMetadata;

/// The candidates that are tested for each sample: unflipped, mirrored, upside down, and both.
const CANDIDATE_COUNTS: [usize; 4] = [24, 12, 4, 4];
/// The further candidates for each sample and flip in a set of aligned images.
const ALIGNED_CANDIDATE_COUNT: usize = 3;
const MIN_STATIC_SCENE_SIZE: usize = 6;
/// A set is aligned if its mean descriptor has this norm, where 1 means that all are equal.
const MIN_ALIGNED_NORM: f32 = 0.9;

/// Unit vectors of 2 x 2 sums of cells, which a small crop changes little.
fn compute_descriptors(cells: &[Cells], flip: usize) -> Matrix {
    const SIDE: usize = GRID / 2;
    let reflect_index = |index: usize, bit: usize| if flip & bit == 0 { index / 2 } else { SIDE - 1 - index / 2 };
    let mut descriptors = Matrix::zeros(cells.len(), SIDE * SIDE);
    descriptors.par_iter_rows_mut().zip(cells).for_each(|(row, cells)| {
        for (index, value) in cells.iter().enumerate() {
            row[reflect_index(index / GRID, 2) * SIDE + reflect_index(index % GRID, 1)] += value;
        }
    });
    normalise_rows(&mut descriptors);
    descriptors
}

/// Pairs of a point's index and a flip.
type Candidates = Vec<(u32, u8)>;

fn add_candidates(candidates: &mut [Candidates], points: &[Cells], queries: &[Cells], counts: [usize; 4]) {
    let points = compute_descriptors(points, 0);
    for (flip, count) in counts.into_iter().enumerate() {
        let neighbours = find_neighbours(&points, &compute_descriptors(queries, flip), count);
        for (candidates, indices) in candidates.iter_mut().zip(neighbours) {
            candidates.extend(indices.into_iter().map(|index| (index, flip as u8)));
        }
    }
}

fn list_cells(signatures: &[Signature]) -> Vec<Cells> {
    signatures.iter().map(|signature| signature.to_cells(0)).collect()
}

fn compute_signatures(samples: &[&SampleMetadata]) -> Vec<Signature> {
    samples.par_iter().map(|sample| Signature::from_metadata(sample)).collect()
}

/// For each sample, the indices of the candidates among `signatures` that it duplicates.
fn confirm_candidates(
    samples: &[&SampleMetadata],
    query_signatures: &[Signature],
    signatures: &[Signature],
    candidates: Vec<Candidates>,
) -> Vec<Vec<usize>> {
    let confirm_sample = |((sample, &signature), candidates): ((&&SampleMetadata, &Signature), Candidates)| {
        let matcher = Matcher::new(sample, signature);
        let pairs = candidates.into_iter().map(|(index, flip)| (index as usize, usize::from(flip)));
        pairs.filter(|&(index, flip)| matcher.is_match(&signatures[index], flip)).map(|(index, _)| index).collect()
    };
    samples.par_iter().zip(query_signatures).zip(candidates).map(confirm_sample).collect()
}

/// Among aligned images, a crop changes the descriptor more than the content does, so they are also compared after
/// registration onto their mean. `None` for other sets.
fn align_samples(samples: &[&SampleMetadata], signatures: &[Signature], cells: &[Cells]) -> Option<Vec<Cells>> {
    let descriptors = compute_descriptors(cells, 0);
    let sum_column = |column: usize| descriptors.iter_rows().map(|row| row[column]).sum::<f32>();
    let norm = (0..descriptors.column_count()).map(|column| sum_column(column).powi(2)).sum::<f32>().sqrt();
    (norm > MIN_ALIGNED_NORM * samples.len() as f32).then(|| {
        let reference: Cells = std::array::from_fn(|index| cells.iter().map(|cells| cells[index]).sum());
        let align_sample =
            |(sample, &signature): (&&SampleMetadata, _)| Matcher::new(sample, signature).align_cells(&reference);
        samples.par_iter().zip(signatures).map(align_sample).collect()
    })
}

/// For each sample, the index of a signature that it duplicates.
pub fn match_signatures(samples: &[SampleMetadata], signatures: &[Signature]) -> Vec<Option<usize>> {
    if signatures.is_empty() {
        return vec![None; samples.len()];
    }
    let (samples, mut candidates) = (Vec::from_iter(samples), vec![Vec::new(); samples.len()]);
    let query_signatures = compute_signatures(&samples);
    // Stored signatures cannot be registered onto a mean, so more neighbours are tested instead.
    add_candidates(
        &mut candidates,
        &list_cells(signatures),
        &list_cells(&query_signatures),
        CANDIDATE_COUNTS.map(|count| 3 * count),
    );
    confirm_candidates(&samples, &query_signatures, signatures, candidates)
        .iter()
        .map(|matches| matches.first().copied())
        .collect()
}

/// The duplicates within a set of samples.
#[derive(Debug, Clone)]
pub struct Duplicates {
    /// For each sample, the lowest index among its duplicates and near-duplicates, itself included.
    pub groups: Vec<usize>,
    /// Whether each sample shows a static scene. A cluster of a quarter of all images is a fixed camera rather than
    /// copies of one photograph, so within it only exact duplicates count.
    pub is_static_scene: Vec<bool>,
}

/// For each sample, the lowest index among its duplicates and near-duplicates, itself included.
pub fn find_duplicate_groups(samples: &[SampleMetadata]) -> Vec<usize> {
    find_duplicates(samples).groups
}

pub fn find_duplicates(samples: &[SampleMetadata]) -> Duplicates {
    let exact_groups = encode_labels(samples.iter().map(|sample| sample.fingerprint));
    let first_indices: Vec<usize> = group_indices(&exact_groups).iter().map(|group| group[0]).collect();
    let distinct_samples: Vec<&SampleMetadata> = first_indices.iter().map(|&index| &samples[index]).collect();
    let (signatures, mut candidates) =
        (compute_signatures(&distinct_samples), vec![Vec::new(); distinct_samples.len()]);
    let cells = list_cells(&signatures);
    add_candidates(&mut candidates, &cells, &cells, CANDIDATE_COUNTS);
    if let Some(aligned) = align_samples(&distinct_samples, &signatures, &cells) {
        add_candidates(&mut candidates, &aligned, &aligned, [ALIGNED_CANDIDATE_COUNT; 4]);
    }
    candidates
        .iter_mut()
        .enumerate()
        .for_each(|(index, candidates)| candidates.retain(|&(other, _)| other as usize != index));
    let matches = confirm_candidates(&distinct_samples, &signatures, &signatures, candidates);
    // Connected components: every sample is a node, and every match adds two nodes that share an edge label.
    let (mut nodes, mut edges) = (exact_groups.clone(), Vec::from_iter(0..samples.len()));
    for (i, j) in matches.iter().enumerate().flat_map(|(i, matches)| matches.iter().map(move |&j| (i, j))) {
        nodes.extend([i, j]);
        edges.extend([edges.len(); 2]);
    }
    let mut groups = merge_groups(&nodes, &edges);
    groups.truncate(samples.len());
    let mut cluster_sizes = vec![0; samples.len()];
    first_indices.iter().for_each(|&index| cluster_sizes[groups[index]] += 1);
    let min_static_size = (distinct_samples.len() / 4).max(MIN_STATIC_SCENE_SIZE);
    let is_static_scene: Vec<bool> = groups.iter().map(|&group| cluster_sizes[group] >= min_static_size).collect();
    for index in (0..samples.len()).filter(|&index| is_static_scene[index]) {
        groups[index] = first_indices[exact_groups[index]];
    }
    Duplicates { groups, is_static_scene }
}
