use std::collections::BTreeMap;

/// The mean, or 0 if `values` is empty.
pub fn compute_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

/// The mean squared error, pooled over all samples.
pub fn compute_mse(targets: &[f64], predictions: &[f64]) -> f64 {
    compute_mean(targets.iter().zip(predictions).map(|(a, b)| (a - b).powi(2)))
}

/// The mean absolute error.
pub fn compute_mae(targets: &[f64], predictions: &[f64]) -> f64 {
    compute_mean(targets.iter().zip(predictions).map(|(a, b)| (a - b).abs()))
}

/// The mean over groups, such as subjects, of each group's mean squared error.
pub fn compute_mse_per_group(targets: &[f64], predictions: &[f64], groups: &[usize]) -> f64 {
    compute_mean(compute_group_means(
        &targets.iter().zip(predictions).map(|(a, b)| (a - b).powi(2)).collect::<Vec<_>>(),
        groups,
    ))
}

/// The mean of each group's values, by ascending group ID.
pub fn compute_group_means(values: &[f64], groups: &[usize]) -> Vec<f64> {
    group_indices(groups).iter().map(|members| compute_mean(members.iter().map(|&i| values[i]))).collect()
}

/// The sample indices of each group, by ascending group ID.
pub(crate) fn group_indices(groups: &[usize]) -> Vec<Vec<usize>> {
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    groups.iter().enumerate().for_each(|(index, &group)| members.entry(group).or_default().push(index));
    members.into_values().collect()
}

/// Pearson's correlation; 0 if `a` or `b` is constant.
pub fn compute_pearson(a: &[f64], b: &[f64]) -> f64 {
    let is_constant = |values: &[f64]| values.iter().all(|&value| value == values[0]);
    if is_constant(a) || is_constant(b) {
        return 0.0;
    }
    let compute_covariance = |a: &[f64], b: &[f64]| {
        let (a_mean, b_mean) = (compute_mean(a.iter().copied()), compute_mean(b.iter().copied()));
        compute_mean(a.iter().zip(b).map(|(a, b)| (a - a_mean) * (b - b_mean)))
    };
    compute_covariance(a, b) / (compute_covariance(a, a) * compute_covariance(b, b)).sqrt()
}
