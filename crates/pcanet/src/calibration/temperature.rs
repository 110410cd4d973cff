//! Temperature scaling (Guo et al. 2017) with a correction for the class frequencies (Menon et al. 2021):
//! `p = (1 - w) softmax(beta (s - delta log n)) + w / C`, for scores `s`, class sizes `n` and `C` classes.

use super::held_out::HeldOutScores;

pub fn compute_softmax(scores: &[f32], inverse_temperature: f32) -> Vec<f32> {
    let max_score = scores.iter().copied().fold(f32::MIN, f32::max);
    let exponentials: Vec<f32> = scores.iter().map(|score| ((score - max_score) * inverse_temperature).exp()).collect();
    let total: f32 = exponentials.iter().sum();
    exponentials.into_iter().map(|exponentials| exponentials / total).collect()
}

/// Each class's `log n`, minus the mean.
pub fn compute_log_sizes(class_sizes: &[usize]) -> Vec<f32> {
    let mean = pcanet_metrics::compute_mean(class_sizes.iter().map(|&size| (size as f64).ln()));
    class_sizes.iter().map(|&size| ((size as f64).ln() - mean) as f32).collect()
}

/// `s - delta log n`.
pub fn correct_scores(scores: &[f32], log_sizes: &[f32], prior_correction: f32) -> Vec<f32> {
    scores.iter().zip(log_sizes).map(|(score, log_size)| score - prior_correction * log_size).collect()
}

/// The weighted cross-entropy of held-out scores.
///
/// As in Platt (1999), a mass of `1 / (n + 2)` goes to the best wrong class, so that zero errors do not give certainty.
pub struct CrossEntropy<'a> {
    held_out: &'a [HeldOutScores],
    labels: &'a [usize],
    /// The weight of each class's samples.
    class_weights: Vec<f32>,
    log_sizes: Vec<f32>,
    /// Kish's effective sample size.
    effective_count: f32,
}

/// The root of an increasing function.
fn bisect_root(mut low: f32, mut high: f32, compute_value: impl Fn(f32) -> f32) -> f32 {
    for _ in 0..18 {
        let middle = (low + high) / 2.0;
        *if compute_value(middle) < 0.0 { &mut low } else { &mut high } = middle;
    }
    low
}

impl<'a> CrossEntropy<'a> {
    /// With `is_balanced`, every class has the same total weight.
    pub fn new(held_out: &'a [HeldOutScores], labels: &'a [usize], class_sizes: &[usize], is_balanced: bool) -> Self {
        let weights: Vec<f32> =
            class_sizes.iter().map(|&size| if is_balanced { 1.0 / size as f32 } else { 1.0 }).collect();
        let sum_powers = |power| held_out.iter().map(|sample| weights[labels[sample.index]].powi(power)).sum::<f32>();
        let (sum, sum_of_squares) = (sum_powers(1), sum_powers(2));
        let class_weights = weights.iter().map(|weight| weight * sum / sum_of_squares).collect();
        Self {
            held_out,
            labels,
            class_weights,
            log_sizes: compute_log_sizes(class_sizes),
            effective_count: sum * sum / sum_of_squares,
        }
    }

    /// The weighted sum of `compute_term(corrected scores, probabilities, [true class, best wrong class])`.
    fn sum_terms(&self, beta: f32, delta: f32, compute_term: impl Fn(&[f32], &[f32], [usize; 2]) -> f32) -> f32 {
        let weigh_sample = |sample: &HeldOutScores| {
            let (scores, label) = (correct_scores(&sample.scores, &self.log_sizes, delta), self.labels[sample.index]);
            let wrong_classes = (0..scores.len()).filter(|&class| class != label);
            let best_wrong = wrong_classes.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(label);
            self.class_weights[label] * compute_term(&scores, &compute_softmax(&scores, beta), [label, best_wrong])
        };
        self.held_out.iter().map(weigh_sample).sum()
    }

    /// The derivative of one sample's cross-entropy along `direction` in logit space.
    fn compute_derivative(&self, direction: &[f32], probabilities: &[f32], [label, best_wrong]: [usize; 2]) -> f32 {
        let label_smoothing = 1.0 / (self.effective_count + 2.0);
        let expected: f32 = probabilities.iter().zip(direction).map(|(p, value)| p * value).sum();
        expected - (1.0 - label_smoothing) * direction[label] - label_smoothing * direction[best_wrong]
    }

    pub fn fit_inverse_temperature(&self, delta: f32) -> f32 {
        let compute_gradient = |log_beta: f32| {
            self.sum_terms(log_beta.exp(), delta, |s, p, classes| self.compute_derivative(s, p, classes))
        };
        bisect_root(-7.0, 14.0, compute_gradient).exp()
    }

    /// `delta`, by alternating minimisation with `beta`.
    pub fn fit_prior_correction(&self) -> f32 {
        let compute_range = |values: &[f32]| {
            values.iter().fold(f32::MIN, |a, &b| a.max(b)) - values.iter().fold(f32::MAX, |a, &b| a.min(b))
        };
        let score_range = self.held_out.iter().map(|sample| compute_range(&sample.scores)).fold(1e-6, f32::max);
        let (mut beta, mut delta) = (1.0 / score_range, 0.0);
        for _ in 0..4 {
            let compute_gradient = |delta| {
                -self.sum_terms(beta, delta, |_, p, classes| self.compute_derivative(&self.log_sizes, p, classes))
            };
            delta = bisect_root(0.0, score_range / compute_range(&self.log_sizes), compute_gradient);
            beta = self.fit_inverse_temperature(delta).max(1.0 / score_range);
        }
        delta
    }

    /// `w`: the posterior probability that the scores carry no information. The log-likelihood ratio against uniform
    /// probabilities is reduced by the optimism from having selected and calibrated the model. That optimism is
    /// uncertain, so the result is averaged over `penalties`, each a value and its probability.
    pub fn compute_uniform_weight(&self, beta: f32, delta: f32, penalties: &[(f32, f32)]) -> f32 {
        let log_ratio = self.sum_terms(beta, delta, |_, p, [label, _]| (p[label] * p.len() as f32).max(1e-6).ln());
        penalties.iter().map(|(penalty, weight)| weight / (1.0 + (log_ratio - penalty).exp())).sum::<f32>().min(0.99)
    }
}
