//! The decision threshold for `min_recall`.

use super::held_out::HeldOutScores;
use crate::{Diagnostic, Error};

/// Predicts `positive_class` if its score exceeds the other's by `min_margin`, which may be negative.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RecallThreshold {
    pub positive_class: usize,
    pub min_margin: f32,
}

fn compute_margin(scores: &[f32], class: usize) -> f32 {
    scores[class] - scores[1 - class]
}

impl RecallThreshold {
    pub fn predict(self, scores: &[f32]) -> usize {
        let is_positive = compute_margin(scores, self.positive_class) >= self.min_margin;
        if is_positive { self.positive_class } else { 1 - self.positive_class }
    }

    /// `positive_name` defaults to the rarer class.
    pub fn fit(
        min_recall: f64,
        positive_name: Option<&str>,
        classes: &[String],
        labels: &[usize],
        held_out: &[HeldOutScores],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Self, Error> {
        let positive_class = match positive_name {
            None => usize::from(2 * labels.iter().sum::<usize>() <= labels.len()),
            Some(name) => classes
                .iter()
                .position(|class| class == name)
                .ok_or_else(|| Error::from_setting("positive", name, format!("the classes are {classes:?}")))?,
        };
        let list_scores = |class: usize| {
            held_out.iter().filter(move |sample| labels[sample.index] == class).map(|sample| &sample.scores)
        };
        let mut margins: Vec<f32> = list_scores(positive_class).map(|s| compute_margin(s, positive_class)).collect();
        margins.sort_by(f32::total_cmp);
        // A new positive falls below the k-th lowest of n margins with probability k / (n + 1).
        let rank = (((1.0 - min_recall) * (margins.len() + 1) as f64 + 1e-9) as usize).min(margins.len());
        let Some(margin) = margins.get(rank.saturating_sub(1)) else {
            let reason = format!("`{}` has too few samples to hold any out", classes[positive_class]);
            return Err(Error::from_setting("min_recall", min_recall, reason));
        };
        // Below rank 1, the quantile is extrapolated by an exponential tail whose scale is the margins' standard deviation.
        let mean = margins.iter().sum::<f32>() / margins.len() as f32;
        let deviation =
            (margins.iter().map(|m| (m - mean).powi(2)).sum::<f32>() / (margins.len() - 1).max(1) as f32).sqrt();
        let tail_length = -((1.0 - min_recall).max(1e-3) * (margins.len() + 1) as f64).ln().min(0.0) as f32;
        // The threshold never lowers recall below that of the argmax decision.
        let threshold = Self { positive_class, min_margin: (margin - tail_length * deviation).min(0.0) };
        let compute_positive_rate = |class| {
            pcanet_metrics::compute_mean(list_scores(class).map(|s| f64::from(threshold.predict(s) == positive_class)))
        };
        diagnostics.push(Diagnostic::RecallThreshold {
            positive_class: classes[positive_class].clone(),
            negative_class: classes[1 - positive_class].clone(),
            recall: compute_positive_rate(positive_class),
            false_positive_rate: compute_positive_rate(1 - positive_class),
        });
        Ok(threshold)
    }
}
