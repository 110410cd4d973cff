//! Verification and open-set thresholds on a gallery of unit vectors.
//!
//! Few classes underestimate the tail of the impostor scores, so each threshold is at least a low quantile of the
//! genuine scores as well. That quantile falls as the number of classes grows.

use pcanet_classify::{CosineNn, Rows};
use pcanet_metrics::{compute_quantile, compute_threshold_at_far};

use crate::Error;
use crate::indices::{group_indices, space_evenly};

pub const PAIR_FAR: f64 = 0.01;
const OPEN_SET_FPIR: f64 = 0.05;
const MIN_CLASSES: usize = 3;
const MIN_GENUINE_SCORES: usize = 6;
/// Without genuine scores, a rate of 5% needs 20 non-members, and one of 1% needs the 105 pairs of 15 classes.
const MIN_ONE_SHOT_CLASSES: usize = 20;
const MIN_ONE_SHOT_PAIR_CLASSES: usize = 15;
const GAP_FRACTION: f32 = 0.8;
pub const MAX_PROBES: usize = 1000;

/// The threshold on the cosine of a pair.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PairThreshold {
    pub threshold: f32,
    /// The false accept rate on `pair_count` impostor pairs.
    pub far: f64,
    pub pair_count: usize,
}

impl PairThreshold {
    /// The larger of `min_threshold` and the threshold for a rate that is lowered to allow for few classes.
    pub fn fit(mut impostor_scores: Vec<f32>, class_count: usize, min_threshold: f32) -> Self {
        let far = PAIR_FAR * class_count as f64 / (class_count + 10) as f64;
        let (threshold, pair_count) =
            (compute_threshold_at_far(&mut impostor_scores, far).max(min_threshold), impostor_scores.len());
        let accepted_count = impostor_scores.iter().filter(|&&score| score > threshold).count();
        Self { threshold, far: accepted_count as f64 / pair_count as f64, pair_count }
    }
}

/// The thresholds that a gallery supports.
#[derive(Debug, Clone, Copy, Default)]
pub struct GalleryThresholds {
    pub rejection: Option<f32>,
    pub pair: Option<PairThreshold>,
}

/// The sketches of a nearest-neighbour model's samples, from which its thresholds are refitted on enrolment.
#[derive(Debug, Clone)]
pub struct Gallery {
    pub sketches: CosineNn,
    /// Duplicates share a value, and give no genuine scores.
    pub duplicate_groups: Vec<usize>,
}

/// Scores each of up to 1000 gallery rows against all others.
pub fn fit_gallery_thresholds(gallery: &CosineNn, duplicate_groups: &[usize]) -> Result<GalleryThresholds, Error> {
    let (labels, rows) = (gallery.get_labels(), gallery.get_gallery());
    let class_count = group_indices(labels).iter().filter(|class| !class.is_empty()).count();
    if class_count < MIN_CLASSES {
        return Ok(GalleryThresholds::default());
    }
    let (probes, mut scores) = (space_evenly(labels.len(), MAX_PROBES), GalleryScores::default());
    for batch in probes.chunks(128) {
        for (products, &probe) in rows.compute_products(rows.read_rows(batch)?.view())?.iter_rows().zip(batch) {
            let list_genuine = || {
                (0..labels.len())
                    .filter(|&j| labels[j] == labels[probe] && duplicate_groups[j] != duplicate_groups[probe])
            };
            let is_impostor = |&j: &usize| labels[j] != labels[probe];
            scores.best_genuine.extend(list_genuine().map(|j| f64::from(products[j])).reduce(f64::max));
            scores.best_impostor.extend((0..labels.len()).filter(is_impostor).map(|j| products[j]).reduce(f32::max));
            scores.genuine_pairs.extend(list_genuine().take(100).map(|j| f64::from(products[j])));
            scores
                .impostor_pairs
                .extend(probes.iter().copied().take_while(|&j| j < probe).filter(is_impostor).map(|j| products[j]));
        }
    }
    Ok(scores.fit_thresholds(class_count))
}

#[derive(Default)]
struct GalleryScores {
    best_genuine: Vec<f64>,
    best_impostor: Vec<f32>,
    genuine_pairs: Vec<f64>,
    impostor_pairs: Vec<f32>,
}

impl GalleryScores {
    fn fit_thresholds(mut self, class_count: usize) -> GalleryThresholds {
        let (has_genuine, class_count_f64) = (self.best_genuine.len() >= MIN_GENUINE_SCORES, class_count as f64);
        let compute_lower_bound = |scores: &mut [f64], quantile: f64| {
            if has_genuine { compute_quantile(scores, quantile) as f32 } else { -1.0 }
        };
        let rejection = (has_genuine || class_count >= MIN_ONE_SHOT_CLASSES).then(|| {
            let fpir = OPEN_SET_FPIR * class_count_f64 / (class_count_f64 + 40.0);
            let lower_bound = compute_lower_bound(&mut self.best_genuine, 0.08 + 0.2 / class_count_f64);
            let threshold = compute_threshold_at_far(&mut self.best_impostor, fpir);
            // New images of a member score lower than those enrolled together, so use only `GAP_FRACTION` of the gap.
            threshold + GAP_FRACTION * (lower_bound - threshold).max(0.0)
        });
        let has_pairs = (has_genuine || class_count >= MIN_ONE_SHOT_PAIR_CLASSES) && !self.impostor_pairs.is_empty();
        let pair = has_pairs.then(|| {
            let lower_bound = compute_lower_bound(&mut self.genuine_pairs, (2.0 / class_count_f64).min(0.5));
            PairThreshold::fit(self.impostor_pairs, class_count, lower_bound)
        });
        GalleryThresholds { rejection, pair }
    }
}
