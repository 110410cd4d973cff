use crate::statistics::group_indices;

const RESAMPLE_COUNT: usize = 1000;

/// A 95% confidence interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// The `probability` quantile of `values`, without interpolation; 0 if `values` is empty. Reorders `values`.
pub fn compute_quantile(values: &mut [f64], probability: f64) -> f64 {
    let Some(last_index) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by(((probability * values.len() as f64) as usize).min(last_index), f64::total_cmp).1
}

impl Interval {
    /// Wilson's score interval for `rate` observed in `trial_count` independent trials.
    pub fn from_wilson_score(rate: f64, trial_count: usize) -> Self {
        let (z, n) = (1.959_964f64, trial_count.max(1) as f64);
        let (centre, half_width) =
            (rate + z * z / (2.0 * n), z * (rate * (1.0 - rate) / n + z * z / (4.0 * n * n)).sqrt());
        let to_bound = |numerator: f64| (numerator / (1.0 + z * z / n)).clamp(0.0, 1.0);
        Self { low: to_bound(centre - half_width).min(rate), high: to_bound(centre + half_width).max(rate) }
    }

    /// A seeded percentile bootstrap that resamples whole groups, because samples within one are not independent.
    ///
    /// `statistic` receives the sample indices of a resample. Resamples for which it returns `None` are skipped.
    pub fn from_bootstrap(groups: &[usize], statistic: impl Fn(&[usize]) -> Option<f64>) -> Self {
        let members = group_indices(groups);
        Self::from_resamples(members.len(), |sampled_groups| {
            statistic(&sampled_groups.iter().flat_map(|&group| &members[group]).copied().collect::<Vec<_>>())
        })
    }

    /// The group bootstrap interval of the mean of `values`, computed faster from per-group sums.
    pub fn from_bootstrap_mean(values: &[f64], groups: &[usize]) -> Self {
        let group_sums: Vec<(f64, usize)> =
            group_indices(groups).iter().map(|group| (group.iter().map(|&i| values[i]).sum(), group.len())).collect();
        Self::from_resamples(group_sums.len(), |sampled_groups| {
            let (sum, count) = sampled_groups
                .iter()
                .fold((0.0, 0), |(sum, count), &group| (sum + group_sums[group].0, count + group_sums[group].1));
            (count > 0).then(|| sum / count as f64)
        })
    }

    fn from_resamples(group_count: usize, statistic: impl Fn(&[usize]) -> Option<f64>) -> Self {
        let mut rng = fastrand::Rng::with_seed(0);
        let evaluate_resample =
            |_| statistic(&(0..group_count).map(|_| rng.u64(..group_count as u64) as usize).collect::<Vec<_>>());
        let mut values: Vec<f64> = (0..RESAMPLE_COUNT).filter_map(evaluate_resample).collect();
        Self { low: compute_quantile(&mut values, 0.025), high: compute_quantile(&mut values, 0.975) }
    }
}
