/// The 1-based rank of `true_class` in `scores`. Ties go to the lower class index.
///
/// Returns `usize::MAX` if `true_class` has no score.
pub fn compute_rank(scores: &[f32], true_class: usize) -> usize {
    let Some(&true_score) = scores.get(true_class) else { return usize::MAX };
    1 + scores
        .iter()
        .enumerate()
        .filter(|&(class, &score)| score > true_score || (score == true_score && class < true_class))
        .count()
}

/// The cumulative match characteristic: entry `k - 1` is the rank-`k` rate, the fraction of `ranks` that are at most
/// `k`.
pub fn compute_cmc(ranks: &[usize], max_rank: usize) -> Vec<f64> {
    (1..=max_rank).map(|k| ranks.iter().filter(|&&rank| rank <= k).count() as f64 / ranks.len().max(1) as f64).collect()
}

/// A confusion matrix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Confusion {
    class_count: usize,
    /// Sparse, because there may be thousands of classes.
    counts: std::collections::BTreeMap<(usize, usize), usize>,
}

impl Confusion {
    /// Counts `(true class, predicted class)` pairs.
    pub fn new(pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut confusion = Self { class_count: 0, counts: Default::default() };
        for pair in pairs {
            *confusion.counts.entry(pair).or_default() += 1;
            confusion.class_count = confusion.class_count.max(pair.0.max(pair.1) + 1);
        }
        confusion
    }

    /// The number of samples of `true_class` that were predicted as `predicted_class`.
    pub fn get_count(&self, true_class: usize, predicted_class: usize) -> usize {
        self.counts.get(&(true_class, predicted_class)).copied().unwrap_or(0)
    }

    /// The number of samples of `true_class`.
    pub fn get_support(&self, true_class: usize) -> usize {
        self.counts.range((true_class, 0)..(true_class + 1, 0)).map(|(_, count)| count).sum()
    }

    /// The recall of `true_class`, or `None` if its support is 0.
    pub fn compute_recall(&self, true_class: usize) -> Option<f64> {
        (self.get_support(true_class) > 0)
            .then(|| self.get_count(true_class, true_class) as f64 / self.get_support(true_class) as f64)
    }

    /// The fraction of correct predictions.
    pub fn compute_accuracy(&self) -> f64 {
        (0..self.class_count).map(|class| self.get_count(class, class)).sum::<usize>() as f64
            / self.counts.values().sum::<usize>().max(1) as f64
    }

    /// The mean recall of the classes that have samples.
    pub fn compute_balanced_accuracy(&self) -> f64 {
        crate::compute_mean((0..self.class_count).filter_map(|class| self.compute_recall(class)))
    }
}
