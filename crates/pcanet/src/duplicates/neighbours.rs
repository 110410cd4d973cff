//! Approximate nearest neighbours by random projection trees (Dasgupta and Freund 2008), in `O(n log n)` time.

use pcanet_linalg::{Isa, Matrix, compute_dot};
use rayon::prelude::*;

/// Sets up to this size are searched exhaustively.
const MAX_LEAF_SIZE: usize = 1024;
const TREE_COUNT: u64 = 4;

/// The indices of the points in one leaf, and of the queries that reach it.
struct Leaf {
    points: Vec<usize>,
    queries: Vec<usize>,
}

/// Splits at the median along the line through two random points, until every leaf is small.
fn split_leaves(points: &Matrix, queries: &Matrix, seed: u64) -> Vec<Leaf> {
    let (mut rng, mut leaves) = (fastrand::Rng::with_seed(seed), Vec::new());
    let mut pending =
        vec![Leaf { points: (0..points.row_count()).collect(), queries: (0..queries.row_count()).collect() }];
    while let Some(mut node) = pending.pop() {
        if node.points.len() <= MAX_LEAF_SIZE {
            leaves.push(node);
            continue;
        }
        let [a, b] = [(); 2].map(|()| points.get_row(node.points[rng.u64(..node.points.len() as u64) as usize]));
        let direction: Vec<f32> = a.iter().zip(b).map(|(a, b)| a - b).collect();
        let project_row = |rows: &Matrix, index: usize| compute_dot(Isa::default(), rows.get_row(index), &direction);
        let middle = node.points.len() / 2;
        node.points.select_nth_unstable_by(middle, |&i, &j| project_row(points, i).total_cmp(&project_row(points, j)));
        let median = project_row(points, node.points[middle]);
        let (lower, upper) = node.queries.iter().partition(|&&index| project_row(queries, index) < median);
        pending.push(Leaf { points: node.points.split_off(middle), queries: upper });
        pending.push(Leaf { points: node.points, queries: lower });
    }
    leaves
}

/// For each query, the indices of up to `neighbour_count` points with large inner products, the largest first.
pub fn find_neighbours(points: &Matrix, queries: &Matrix, neighbour_count: usize) -> Vec<Vec<u32>> {
    let mut neighbours = vec![Vec::<(f32, u32)>::new(); queries.row_count()];
    for seed in 0..if points.row_count() <= MAX_LEAF_SIZE { 1 } else { TREE_COUNT } {
        for leaf in split_leaves(points, queries, seed) {
            let leaf_points = points.select_rows(&leaf.points);
            let search_batch = |batch: &[usize]| {
                let products = queries.select_rows(batch).view().multiply_matrix(leaf_points.view().transpose());
                let merge_row = |(products, &query): (&[f32], &usize)| {
                    merge_candidates(neighbours[query].clone(), products, &leaf.points, neighbour_count)
                };
                products.iter_rows().zip(batch).map(merge_row).collect::<Vec<_>>()
            };
            let merged: Vec<_> = leaf.queries.par_chunks(64).flat_map_iter(search_batch).collect();
            leaf.queries.iter().zip(merged).for_each(|(&query, best)| neighbours[query] = best);
        }
    }
    neighbours.into_iter().map(|best| best.into_iter().map(|(_, index)| index).collect()).collect()
}

/// Inserts into `best`, which descends by inner product and has at most `max_len` entries.
fn merge_candidates(mut best: Vec<(f32, u32)>, products: &[f32], indices: &[usize], max_len: usize) -> Vec<(f32, u32)> {
    let get_threshold = |best: &[(f32, u32)]| best.get(max_len - 1).map_or(0.0, |&(product, _)| product);
    let mut threshold = get_threshold(&best);
    for (&product, &index) in products.iter().zip(indices) {
        if product > threshold && best.iter().all(|&(_, other)| other != index as u32) {
            best.truncate(max_len - 1);
            best.insert(best.partition_point(|&(other, _)| other >= product), (product, index as u32));
            threshold = get_threshold(&best);
        }
    }
    best
}
