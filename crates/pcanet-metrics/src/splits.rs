//! Train/test splits of sample indices. Classes and groups are integer IDs.

use crate::Error;
use crate::statistics::group_indices;

/// A train/test split. Both index lists are sorted ascending.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The training indices.
    pub train: Vec<usize>,
    /// The test indices.
    pub test: Vec<usize>,
}

impl Split {
    /// Tests on the indices below `count` that satisfy `is_test`, and trains on the rest.
    pub fn from_predicate(count: usize, is_test: impl Fn(usize) -> bool) -> Self {
        let (test, train) = (0..count).partition(|&index| is_test(index));
        Self { train, test }
    }
}

/// One split per group, with that group as the test set.
pub fn split_leave_one_group_out(groups: &[usize]) -> Vec<Split> {
    group_indices(groups)
        .iter()
        .map(|group| Split::from_predicate(groups.len(), |index| groups[index] == groups[group[0]]))
        .collect()
}

/// Stratified group k-fold: no group spans two folds, and classes are balanced as far as the groups allow.
///
/// Give every sample its own group for plain stratification, or one class for plain grouping. There are fewer than
/// `folds` splits if there are fewer groups.
pub fn split_k_fold(classes: &[usize], groups: &[usize], folds: usize, seed: u64) -> Result<Vec<Split>, Error> {
    let mut members = group_indices(groups);
    if folds.min(members.len()) < 2 {
        return Err(Error::TooFewGroups { folds, groups: members.len() });
    }
    shuffle_items(&mut members, &mut fastrand::Rng::with_seed(seed));
    members.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let (folds, class_count) = (folds.min(members.len()), classes.iter().max().map_or(0, |max_class| max_class + 1));
    let mut class_counts = vec![0usize; class_count];
    classes.iter().for_each(|&class| class_counts[class] += 1);
    let (mut fold_class_counts, mut fold_sizes, mut fold_indices) =
        (vec![vec![0usize; class_count]; folds], vec![0; folds], vec![0; groups.len()]);
    for group in &members {
        // Choose the fold with the smallest fraction of this group's classes; break ties by fold size.
        let compute_class_load = |fold: usize| {
            group.iter().map(|&i| (fold_class_counts[fold][classes[i]] << 20) / class_counts[classes[i]]).sum::<usize>()
        };
        let fold = (0..folds).min_by_key(|&fold| (compute_class_load(fold), fold_sizes[fold])).unwrap_or(0);
        for &index in group {
            fold_class_counts[fold][classes[index]] += 1;
            fold_indices[index] = fold;
        }
        fold_sizes[fold] += group.len();
    }
    Ok(split_leave_one_group_out(&fold_indices))
}

/// Trains on `samples_per_class` random samples of each class, and tests on the rest.
pub fn split_random_per_class(classes: &[usize], samples_per_class: usize, seed: u64) -> Split {
    let (mut rng, mut is_test) = (fastrand::Rng::with_seed(seed), vec![true; classes.len()]);
    for mut class in group_indices(classes) {
        shuffle_items(&mut class, &mut rng);
        class.iter().take(samples_per_class).for_each(|&index| is_test[index] = false);
    }
    Split::from_predicate(classes.len(), |index| is_test[index])
}

/// Merges groups by union-find: samples with the same ID in `first` or in `second` get the same ID.
pub fn merge_groups(first: &[usize], second: &[usize]) -> Vec<usize> {
    fn find_root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let mut parents: Vec<usize> = (0..first.len()).collect();
    for &[left, right] in
        group_indices(first).iter().chain(&group_indices(second)).flat_map(|group| group.array_windows())
    {
        let (a, b) = (find_root(&mut parents, left), find_root(&mut parents, right));
        parents[a.max(b)] = a.min(b);
    }
    (0..first.len()).map(|index| find_root(&mut parents, index)).collect()
}

/// Fisher-Yates with 64-bit draws, so that a seed gives the same splits on every platform.
fn shuffle_items<T>(items: &mut [T], rng: &mut fastrand::Rng) {
    (1..items.len()).for_each(|i| items.swap(i, rng.u64(..=i as u64) as usize));
}
