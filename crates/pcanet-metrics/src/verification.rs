use crate::Error;

/// The scores of pairs that should be accepted (genuine) and of pairs that should not (impostor).
///
/// A pair is accepted when its score is strictly above the threshold.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// Descending.
    genuine: Vec<f32>,
    /// Descending.
    impostor: Vec<f32>,
}

/// A threshold and its accept rates.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OperatingPoint {
    /// Scores strictly above it are accepted.
    pub threshold: f32,
    /// The true accept rate: the fraction of genuine pairs accepted.
    pub tar: f64,
    /// The false accept rate: the fraction of impostor pairs accepted.
    pub far: f64,
}

/// The *floor rule*: with `n` impostor scores, the threshold is the one ranked `floor(far * n)` from the top, counting
/// from zero. The false accept rate therefore never exceeds `far`. Reorders the scores.
pub fn compute_threshold_at_far(impostor: &mut [f32], far: f64) -> f32 {
    match count_allowed_false_accepts(far, impostor.len()) {
        allowed_count if allowed_count < impostor.len() => {
            *impostor.select_nth_unstable_by(allowed_count, |a, b| b.total_cmp(a)).1
        }
        _ => f32::NEG_INFINITY,
    }
}

fn count_allowed_false_accepts(far: f64, impostor_count: usize) -> usize {
    // In f64, 0.29 * 100 is slightly below 29.
    (far * impostor_count as f64 * (1.0 + 1e-12)) as usize
}

impl Scores {
    /// Requires at least one genuine and one impostor score.
    pub fn new(mut genuine: Vec<f32>, mut impostor: Vec<f32>) -> Result<Self, Error> {
        if genuine.is_empty() || impostor.is_empty() {
            return Err(Error::MissingPairKind { genuine: genuine.len(), impostor: impostor.len() });
        }
        if genuine.iter().chain(&impostor).any(|score| score.is_nan()) {
            return Err(Error::NanScore);
        }
        genuine.sort_unstable_by(|a, b| b.total_cmp(a));
        impostor.sort_unstable_by(|a, b| b.total_cmp(a));
        Ok(Self { genuine, impostor })
    }

    /// Collects `(score, is genuine)` pairs.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (f32, bool)>) -> Result<Self, Error> {
        let (mut genuine, mut impostor) = (Vec::new(), Vec::new());
        pairs
            .into_iter()
            .for_each(|(score, is_genuine)| if is_genuine { &mut genuine } else { &mut impostor }.push(score));
        Self::new(genuine, impostor)
    }

    /// The accept rates at `threshold`.
    pub fn evaluate_threshold(&self, threshold: f32) -> OperatingPoint {
        let compute_accept_rate =
            |scores: &[f32]| scores.partition_point(|&score| score > threshold) as f64 / scores.len() as f64;
        OperatingPoint { threshold, tar: compute_accept_rate(&self.genuine), far: compute_accept_rate(&self.impostor) }
    }

    /// The operating point at the threshold of `compute_threshold_at_far`.
    pub fn at_far(&self, far: f64) -> OperatingPoint {
        self.evaluate_threshold(
            self.impostor
                .get(count_allowed_false_accepts(far, self.impostor.len()))
                .copied()
                .unwrap_or(f32::NEG_INFINITY),
        )
    }

    /// The receiver operating characteristic: one point per distinct score, by descending threshold.
    pub fn compute_roc(&self) -> impl Iterator<Item = OperatingPoint> {
        let mut accepted_counts = Some((0, 0));
        std::iter::from_fn(move || {
            let (genuine, impostor) = accepted_counts?;
            let next_score =
                self.genuine.get(genuine).into_iter().chain(self.impostor.get(impostor)).copied().reduce(f32::max);
            let skip_ties = |scores: &[f32], start: usize| {
                start + scores[start..].iter().take_while(|&&score| Some(score) == next_score).count()
            };
            accepted_counts =
                next_score.map(|_| (skip_ties(&self.genuine, genuine), skip_ties(&self.impostor, impostor)));
            let (tar, far) = (genuine as f64 / self.genuine.len() as f64, impostor as f64 / self.impostor.len() as f64);
            Some(OperatingPoint { threshold: next_score.unwrap_or(f32::NEG_INFINITY), tar, far })
        })
    }

    /// The area under the ROC curve. Ties count half.
    pub fn auc(&self) -> f64 {
        self.compute_roc().zip(self.compute_roc().skip(1)).map(|(a, b)| (b.far - a.far) * (a.tar + b.tar) / 2.0).sum()
    }

    /// The equal error rate: where the linearly interpolated ROC curve has `far = 1 - tar`.
    pub fn compute_eer(&self) -> f64 {
        let compute_far_minus_frr = |point: &OperatingPoint| point.far + point.tar - 1.0;
        let crossing =
            self.compute_roc().zip(self.compute_roc().skip(1)).find(|(_, after)| compute_far_minus_frr(after) >= 0.0);
        crossing.map_or(0.5, |(a, b)| {
            a.far
                + (b.far - a.far) * compute_far_minus_frr(&a) / (compute_far_minus_frr(&a) - compute_far_minus_frr(&b))
        })
    }

    /// The operating point of maximum accuracy. Ties go to the highest threshold.
    pub fn find_max_accuracy_point(&self) -> OperatingPoint {
        let compute_net_correct = |point: &OperatingPoint| {
            (point.tar * self.genuine.len() as f64 - point.far * self.impostor.len() as f64).round()
        };
        self.compute_roc().fold(self.at_far(0.0), |best, point| {
            if compute_net_correct(&point) > compute_net_correct(&best) { point } else { best }
        })
    }
}
