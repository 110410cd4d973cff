use std::path::{Path, PathBuf};

/// Any error of a [`Samples`](crate::Samples) implementation.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// Every error between images and predictions.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Training(#[from] TrainingError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(
        "{purpose} needs {:.1} GiB of memory, which is not available; set a smaller `size`, `filters` or `grid`, or use fewer threads",
        *byte_count as f64 / f64::from(1 << 30)
    )]
    OutOfMemory { byte_count: usize, purpose: &'static str },
    #[error("{name}: {error}")]
    Sample { name: String, error: Box<Error> },
    /// The message of the `Samples` implementation, which names its file.
    #[error("{0}")]
    Source(SourceError),
    #[error("{}: {error}", path.display())]
    File { path: PathBuf, error: Box<Error> },
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("cancelled")]
    Cancelled,
    #[error(transparent)]
    Numeric(#[from] pcanet_linalg::Error),
    #[error(transparent)]
    Prepare(#[from] pcanet_prepare::Error),
    #[error(transparent)]
    Filters(#[from] pcanet_conv::Error),
    #[error(transparent)]
    Encode(#[from] pcanet_encode::Error),
    #[error(transparent)]
    Pool(#[from] pcanet_pool::Error),
    #[error(transparent)]
    Head(pcanet_classify::Error),
    #[error(transparent)]
    Metrics(#[from] pcanet_metrics::Error),
}

/// A recipe or a `KEY=VALUE` setting that cannot be parsed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum RecipeError {
    #[error("there is no recipe `{name}`{} The recipes are {}.", format_suggestion(suggestion), names.join(", "))]
    UnknownName { name: String, suggestion: Option<String>, names: Vec<&'static str> },
    #[error("there is no setting `{key}`{} `pcanet recipe pcanet2` shows them all.", format_suggestion(suggestion))]
    UnknownKey { key: String, suggestion: Option<String> },
    #[error("there is no feature source `{name}`; the sources are {}", names.join(", "))]
    UnknownSource { name: String, names: Vec<&'static str> },
    #[error("`{key}` belongs in the section `{section}`")]
    WrongSection { key: String, section: &'static str },
    #[error("`{path}` is not a setting here: use `{key}`, or `branch.N.KEY` with N below {branch_count}")]
    InvalidScope { path: String, key: String, branch_count: usize },
    #[error("`auto` has no numbered branches; pin `{key}` for all branches")]
    NumberedAutoBranch { key: String },
    #[error("`{assignment}` is not of the form KEY=VALUE, such as grid=4")]
    InvalidAssignment { assignment: String },
    #[error("{key} = {value} is not possible: {reason}")]
    InvalidValue { key: String, value: String, reason: String },
    #[error("{message}")]
    Syntax { message: String },
    #[error("line {line}: {error}")]
    AtLine { line: usize, error: Box<RecipeError> },
    #[error(
        "the recipe gives {feature_count} features per sample, and the limit is {limit}; lower `filters` or `grid`"
    )]
    TooManyFeatures { feature_count: usize, limit: usize },
}

fn format_suggestion(suggestion: &Option<String>) -> String {
    suggestion.as_ref().map_or(".".into(), |name| format!("; did you mean `{name}`?"))
}

/// A sample that cannot be processed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum InputError {
    #[error("the image has no pixels")]
    EmptyImage,
    #[error("a pixel is {value:e}; scale the values to about 0 to 1")]
    PixelTooLarge { value: f32 },
    #[error(
        "its values span {min:.4} to {max:.4}, and the training maximum is about {typical_max:.4}; convert it to the same type and range \
         (8-bit levels, or floats divided by 255), or fit with check_range=false"
    )]
    ValueScale { min: f32, max: f32, typical_max: f32 },
    #[error("the clip ends before its last frame; check the file")]
    TruncatedClip,
    #[error("it is a clip of {frame_count} frames, and the model takes still images")]
    UnexpectedClip { frame_count: usize },
    #[error("it is one image, and the model takes clips; if the directories are clips, add --clips")]
    UnexpectedStill,
    #[error("it has no mask, and the model requires masks; give one in the manifest's `mask` column")]
    MissingMask,
    #[error("its mask is {mask_size:?} but the image is {image_size:?}; give them one size")]
    MaskSize { mask_size: [usize; 2], image_size: [usize; 2] },
    #[error("its mask is empty; pixels are pooled where the mask is not black")]
    EmptyMask,
    #[error("it has no eye points, and the model aligns faces by them; give them in a manifest")]
    MissingEyes,
    #[error("frame {frame_index} differs in size from the first, so the eye points do not apply to it")]
    FrameSize { frame_index: usize },
    #[error("its target is {value}; targets must be numbers below 1e15")]
    InvalidTarget { value: f64 },
    #[error(
        "it has no {annotation}, like {missing_count} of the {sample_count} samples; give that to all samples or to none"
    )]
    PartialAnnotation { annotation: &'static str, missing_count: usize, sample_count: usize },
}

/// Training data that does not support the requested fit or evaluation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum TrainingError {
    #[error("there are no samples to learn from")]
    NoSamples,
    #[error("there are {sample_count} samples and {value_count} {name}")]
    LengthMismatch { sample_count: usize, value_count: usize, name: &'static str },
    #[error("the targets span only {min} to {max}, which 32-bit floats cannot resolve; subtract a common offset")]
    UnresolvableTargets { min: f64, max: f64 },
    #[error("the data has both labels and targets; name the one column to learn")]
    LabelsAndTargets,
    #[error("every sample is of the class `{class}`; a classifier needs two or more")]
    SingleClass { class: String },
    #[error("the recipe `auto` chooses by labels or targets; give some, or name another recipe")]
    AutoWithoutLabels,
    #[error("evaluation needs labels: a sub-directory for each class, or a manifest with a label or target column")]
    EvaluationWithoutLabels,
    #[error("no class has two independent samples, so none can be tested; add samples, or check the groups")]
    NoTestableClass,
    #[error(
        "the model was trained on all {sample_count} of these images, or on their near-duplicates or groups; give it others, or leave out --model to cross-validate"
    )]
    AllSamplesInTraining { sample_count: usize },
    #[error("the features are {actual:?}, and this extractor and these samples give {expected:?}")]
    FeatureShape { expected: [usize; 2], actual: [usize; 2] },
    #[error("the stage has {actual} statistics or weights, and the recipe expects {expected}")]
    StageLength { expected: usize, actual: usize },
    #[error("every stage is already learned")]
    NoPendingStage,
    #[error("the filters have not all been learned")]
    PendingStage,
}

/// A request that the fitted model does not support.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum ModelError {
    #[error("the model was fitted without labels or a head, so it can only extract features")]
    NoHead,
    #[error("a classifier needs labels and a regressor needs targets; this model and data do not match")]
    TaskMismatch,
    #[error(
        "the model has no threshold for unknown classes; fit it with head=nn, on at least 3 classes of 2 samples each, or on 20 classes"
    )]
    NoRejectionThreshold,
    #[error(
        "the model has no verification threshold; fit it on at least 3 classes of 2 samples each, or on 15 classes"
    )]
    NoVerificationThreshold,
    #[error("verification takes two samples, not {sample_count}")]
    NotAPair { sample_count: usize },
    #[error("only a nearest-neighbour model can enrol; fit it with the setting head=nn")]
    CannotEnroll,
    #[error(
        "the model's min_recall threshold separates two classes, and `{class}` would be a third; fit again instead"
    )]
    EnrolmentBreaksMinRecall { class: String },
    #[error("the pooler {pooler} gave a NaN or an infinity")]
    NonFinitePooler { pooler: String },
}

/// A model file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum FormatError {
    #[error("this is not a pcanet model; make one with `pcanet fit`")]
    NotAModel,
    #[error("the model has format version {version}, and this release reads up to {max_version}; upgrade pcanet")]
    NewerVersion { version: u32, max_version: u32 },
    #[error("the model is damaged ({reason}); restore it from a copy or fit it again")]
    Damaged { reason: String },
    #[error(
        "the model takes {:.1} GiB, and the limit is {} GiB; fit one with a lower `filters`, `grid` or `wpca`",
        *byte_count as f64 / f64::from(1 << 30),
        limit >> 30
    )]
    TooLarge { byte_count: u64, limit: u64 },
    #[error("the class names exceed {} MiB; shorten them", limit >> 20)]
    HeaderTooLarge { limit: usize },
    #[error("a model with a custom pooler cannot be saved, because the file cannot hold its code")]
    CustomPooler,
}

/// An output file that must not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum OutputError {
    #[error("it is a directory; name a file to write")]
    IsDirectory,
    #[error("it is read-only; make it writable, or write to another file")]
    ReadOnly,
    #[error("replacing it would change its owner or group; run as its owner, or write to another file")]
    OwnerNotPreserved,
    #[error(
        "the model in it has enrolled samples that the new one lacks; add them to the data, write to another file, or delete it first"
    )]
    DiscardsEnrolment,
    #[error(
        "the model in it cannot be loaded, and may have enrolled samples; write to another file, or delete it first"
    )]
    UnloadableModel,
}

impl Error {
    pub(crate) fn from_setting(setting: &'static str, value: impl std::fmt::Debug, limit: impl Into<String>) -> Self {
        pcanet_linalg::Error::from_setting(setting, value, limit).into()
    }

    pub(crate) fn from_damage(reason: impl ToString) -> Self {
        FormatError::Damaged { reason: reason.to_string() }.into()
    }

    /// Prefixes the sample's name, unless the error already names a sample.
    pub fn with_sample_name(self, name: String) -> Self {
        match self {
            Self::Sample { .. } | Self::Source(_) | Self::Cancelled => self,
            error => Self::Sample { name, error: error.into() },
        }
    }

    pub(crate) fn with_path(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), error: self.into() }
    }
}

impl From<pcanet_linalg::Cancelled> for Error {
    fn from(_: pcanet_linalg::Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<pcanet_classify::Error> for Error {
    fn from(error: pcanet_classify::Error) -> Self {
        match error {
            pcanet_classify::Error::Source(source) => source.downcast().map_or_else(Self::Source, |inner| *inner),
            pcanet_classify::Error::Cancelled(_) => Self::Cancelled,
            error => Self::Head(error),
        }
    }
}
