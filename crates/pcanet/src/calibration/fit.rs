use pcanet_metrics::splits::Split;

use super::held_out::{HeldOutScores, score_held_out};
use super::open_set::PairThreshold;
use super::recall::RecallThreshold;
use super::temperature::{CrossEntropy, compute_log_sizes, correct_scores};
use crate::head::HeadTrainer;
use crate::recipe::{Head, Prior};
use crate::{Diagnostic, Error};

const INTERVAL_COVERAGE: f64 = 0.9;
const MIN_HELD_OUT_SAMPLES: usize = 4;
/// Below this ratio of the largest class to the smallest, the correction would be smaller than its own noise.
const MIN_IMBALANCE: f64 = 1.5;
/// The log-likelihood that a fit gains by chance, with the probability of each value: from the temperature alone, and
/// with `auto`'s search, whose gain on random labels has a long tail.
const FIT_PENALTIES: [(f32, f32); 1] = [(1.5, 1.0)];
const SEARCH_PENALTIES: [(f32, f32); 2] = [(3.0, 0.7), (10.0, 0.3)];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Calibration {
    /// Multiplies the scores before the softmax.
    pub inverse_temperature: Option<f32>,
    /// The weight of the uniform distribution in the probabilities.
    pub uniform_weight: f32,
    /// A class's score is lowered by this times the logarithm of its size.
    pub prior_correction: f32,
    pub interval_half_width: Option<f32>,
    /// A sample whose score is at most this belongs to no known class. The score is that of the model's gallery of
    /// sketches, or without one, that of its head.
    pub rejection_threshold: Option<f32>,
    pub sketch_pair_threshold: Option<PairThreshold>,
    pub projected_pair_threshold: Option<PairThreshold>,
    pub recall_threshold: Option<RecallThreshold>,
}

/// The classes of a classifier's training set.
#[derive(Clone, Copy)]
pub struct ClassLabels<'a> {
    pub names: &'a [String],
    pub sizes: &'a [usize],
    pub labels: &'a [usize],
}

/// Whether the predicted class depends on a correction for the class sizes.
pub fn needs_prior_correction(settings: &Head, class_sizes: &[usize]) -> bool {
    let (min, max) = (class_sizes.iter().min().unwrap_or(&1), class_sizes.iter().max().unwrap_or(&1));
    settings.prior == Prior::Uniform && *max as f64 >= MIN_IMBALANCE * *min as f64
}

impl Calibration {
    /// The split-conformal quantile of the absolute errors (Lei et al. 2018), at rank `ceil((n + 1) coverage)`.
    pub fn fit_interval(&mut self, trainer: HeadTrainer<'_>, targets: &[f64], folds: &[Split]) -> Result<(), Error> {
        let held_out = score_held_out(trainer, folds)?;
        let mut errors: Vec<f32> = held_out.iter().map(|s| (s.scores[0] - targets[s.index] as f32).abs()).collect();
        errors.sort_by(f32::total_cmp);
        let rank = ((errors.len() + 1) as f64 * INTERVAL_COVERAGE - 1e-9).ceil() as usize;
        self.interval_half_width = errors.get(rank - 1).copied();
        Ok(())
    }

    /// Fits the prior correction, the probabilities and the recall threshold. Leaves the probabilities unset if too
    /// few samples can be held out. `is_selected` is whether a search on the same samples chose the recipe.
    pub fn fit_decisions(
        &mut self,
        trainer: HeadTrainer<'_>,
        classes: ClassLabels<'_>,
        folds: &[Split],
        is_selected: bool,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(), Error> {
        let (settings, mut held_out) = (trainer.settings, score_held_out(trainer, folds)?);
        if held_out.len() >= MIN_HELD_OUT_SAMPLES {
            let loss = CrossEntropy::new(&held_out, classes.labels, classes.sizes, settings.prior == Prior::Uniform);
            let has_several_sizes = held_out.iter().any(|sample| {
                classes.sizes[classes.labels[sample.index]] != classes.sizes[classes.labels[held_out[0].index]]
            });
            if needs_prior_correction(settings, classes.sizes) && has_several_sizes {
                self.prior_correction = loss.fit_prior_correction();
            }
            let inverse_temperature = loss.fit_inverse_temperature(self.prior_correction);
            let penalties = if is_selected { &SEARCH_PENALTIES[..] } else { &FIT_PENALTIES };
            self.uniform_weight = loss.compute_uniform_weight(inverse_temperature, self.prior_correction, penalties);
            self.inverse_temperature = Some(inverse_temperature);
        }
        if let Some(min_recall) = settings.min_recall {
            let (log_sizes, positive) = (compute_log_sizes(classes.sizes), settings.positive.as_deref());
            held_out.iter_mut().for_each(|s| s.scores = correct_scores(&s.scores, &log_sizes, self.prior_correction));
            self.recall_threshold = Some(RecallThreshold::fit(
                min_recall,
                positive,
                classes.names,
                classes.labels,
                &held_out,
                diagnostics,
            )?);
        }
        Ok(())
    }

    /// Probabilities for one sample per class, from the scores of perturbed copies.
    ///
    /// Copies score higher than new images, so they only bound the inverse temperature. If wrong classes score with a
    /// standard deviation `sigma`, and the true class `d sigma` higher, the posterior has `beta = d / sigma`. It is
    /// capped at the `d` that just exceeds the expected maximum of `C` wrong classes: `sqrt(2 ln C)`.
    pub fn fit_one_shot(&mut self, copies: &[HeldOutScores], classes: ClassLabels<'_>) {
        let class_count = classes.sizes.len() as f32;
        let compute_variance = |sample: &HeldOutScores| {
            let mean = sample.scores.iter().sum::<f32>() / class_count;
            f64::from(sample.scores.iter().map(|score| (score - mean).powi(2)).sum::<f32>() / (class_count - 1.0))
        };
        let sigma = pcanet_metrics::compute_mean(copies.iter().map(compute_variance)).sqrt() as f32;
        let upper_bound = CrossEntropy::new(copies, classes.labels, classes.sizes, true).fit_inverse_temperature(0.0);
        self.inverse_temperature = Some(upper_bound.min((2.0 * class_count.ln()).sqrt() / sigma));
    }
}
