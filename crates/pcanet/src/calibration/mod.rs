//! Probabilities, intervals and thresholds, fitted on the scores of held-out training samples.

mod fit;
mod held_out;
mod novelty;
mod open_set;
mod projected_pairs;
mod recall;
mod sketch;
mod temperature;

pub use fit::{Calibration, ClassLabels, needs_prior_correction};
pub use held_out::HeldOutScores;
pub use novelty::{NoveltyDetector, NoveltyScore};
pub use open_set::{Gallery, MAX_PROBES, PairThreshold, fit_gallery_thresholds};
pub use projected_pairs::fit_projected_pair_threshold;
pub use recall::RecallThreshold;
pub use sketch::{SKETCH_LEN, compute_sketches};
pub use temperature::{compute_log_sizes, compute_softmax, correct_scores};
