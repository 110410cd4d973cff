/// An informational message or warning about a fit or an evaluation.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Diagnostic {
    #[error("auto chose by validation on {sample_count} samples: {summary}; `pcanet inspect` prints the recipe")]
    AutoValidated { sample_count: usize, summary: String },
    #[error(
        "auto chose by rule, since no sample can be held out ({alignment}): {summary}; `pcanet inspect` prints the recipe"
    )]
    AutoByRule { alignment: String, summary: String },
    #[error("WPCA was learned from {sample_count} evenly spaced training samples")]
    WpcaSubsampled { sample_count: usize },
    #[error("WPCA kept {component_count} components, the rank of the training data")]
    WpcaRankLimited { component_count: usize },
    #[error("{message}")]
    NotConverged { message: String },
    #[error("fewer than 9 samples could be held out, so predictions have no interval")]
    NoInterval,
    #[error("there are too few samples to fit the `unusual` threshold, so no input is flagged")]
    NoNoveltyThreshold,
    #[error(
        "on held-out training samples the threshold flags {:.1}% of `{negative_class}` and finds {:.1}% of `{positive_class}`",
        100.0 * false_positive_rate,
        100.0 * recall
    )]
    RecallThreshold { positive_class: String, negative_class: String, recall: f64, false_positive_rate: f64 },
    #[error(
        "left out {sample_count} test samples that share a group with the training side, or duplicate one of its images"
    )]
    LeakedSamplesExcluded { sample_count: usize },
    #[error(
        "the data's own split is not used, because every test sample shares a group or an image with the training side"
    )]
    OwnSplitLeaks,
    #[error("{sample_count} test samples are of classes that the training side lacks, and count as errors")]
    UnseenClasses { sample_count: usize },
    #[error("left out {sample_count} samples that the model was trained on, or near-duplicates of them")]
    TrainingSamplesExcluded { sample_count: usize },
    /// A diagnostic of the original fit, as a model file stores it.
    #[error("{message}")]
    Saved { message: String },
}

impl Diagnostic {
    /// Whether it describes one fit's training data or choices, and so does not qualify a test result.
    pub fn is_training_detail(&self) -> bool {
        matches!(
            self,
            Self::AutoValidated { .. } | Self::AutoByRule { .. } | Self::RecallThreshold { .. } | Self::Saved { .. }
        )
    }
}
