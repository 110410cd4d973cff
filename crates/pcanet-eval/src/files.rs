//! Adapts [`Item`]s to the pipeline's [`Samples`] trait.

use pcanet::samples::{Image, Sample, encode_labels};
use pcanet::{Answers, Error, InputError, Model, Samples, TrainingError};
use pcanet_data::{Item, Source};

/// Items on disk as [`Samples`], decoded whenever they are opened.
#[derive(Clone, Copy)]
pub struct Files<'a>(pub &'a [Item]);

/// Wraps a reader error as an [`Error::Source`].
pub fn to_source_error(error: pcanet_data::Error) -> Error {
    Error::Source(error.into())
}

impl Files<'_> {
    /// Rejects a still image for a model of clips, which would treat each frame of a directory as its own clip.
    pub fn check_item_kind(model: &Model, item: &Item) -> Result<(), Error> {
        let is_image = model.get_recipe().prepare.clips && matches!(item.source, Source::Image(_));
        if is_image && item.frame_count().map_err(to_source_error)? == 1 {
            return Err(Error::from(InputError::UnexpectedStill).with_sample_name(item.name.clone()));
        }
        Ok(())
    }

    /// Opens one item.
    pub fn open_item(item: &Item) -> Result<Sample<'_>, Error> {
        let frames =
            item.frames().map_err(to_source_error)?.map(|frame| frame.map(Image::Owned).map_err(to_source_error));
        let mask = item.read_mask().map_err(to_source_error)?.map(Image::Owned);
        Ok(Sample {
            frame_count: item.frame_count().map_err(to_source_error)?,
            frames: Box::new(frames),
            mask,
            eyes: item.eyes,
        })
    }
}

impl Samples for Files<'_> {
    fn sample_count(&self) -> usize {
        self.0.len()
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        Self::open_item(&self.0[index])
    }

    fn get_name(&self, index: usize) -> String {
        self.0[index].name.clone()
    }
}

/// The ground truth of a set of samples.
#[derive(Debug, Clone, PartialEq)]
pub enum Labelled {
    /// The samples are unlabelled.
    Unlabelled,
    /// One class label for each sample.
    Classes(Vec<String>),
    /// One regression target for each sample.
    Targets(Vec<f64>),
}

impl Labelled {
    /// The items' labels or targets. Either all of them have one, or none.
    pub fn from_items(items: &[Item]) -> Result<Self, Error> {
        let make_missing_error = |item: &Item, annotation| {
            let missing_count = items.iter().filter(|item| item.label.is_none() && item.target.is_none()).count();
            let error = InputError::PartialAnnotation { annotation, missing_count, sample_count: items.len() };
            Error::from(error).with_sample_name(item.name.clone())
        };
        match (items.iter().any(|item| item.label.is_some()), items.iter().any(|item| item.target.is_some())) {
            (false, false) => Ok(Self::Unlabelled),
            (true, false) => items
                .iter()
                .map(|item| item.label.clone().ok_or_else(|| make_missing_error(item, "label")))
                .collect::<Result<_, _>>()
                .map(Self::Classes),
            (false, true) => items
                .iter()
                .map(|item| item.target.ok_or_else(|| make_missing_error(item, "target")))
                .collect::<Result<_, _>>()
                .map(Self::Targets),
            (true, true) => Err(TrainingError::LabelsAndTargets.into()),
        }
    }

    /// Each item's group index. An item without a group forms a singleton group.
    pub fn encode_groups(items: &[Item]) -> Vec<usize> {
        encode_labels(items.iter().enumerate().map(|(index, item)| item.group.as_deref().ok_or(index)))
    }

    /// The ground truth of the samples at `indices`.
    pub fn select_samples(&self, indices: &[usize]) -> Self {
        match self {
            Self::Unlabelled => Self::Unlabelled,
            Self::Classes(labels) => Self::Classes(indices.iter().map(|&index| labels[index].clone()).collect()),
            Self::Targets(targets) => Self::Targets(indices.iter().map(|&index| targets[index]).collect()),
        }
    }

    /// Borrows the ground truth in the form that fitting accepts.
    pub fn as_targets(&self) -> Answers<'_> {
        match self {
            Self::Unlabelled => Answers::None,
            Self::Classes(labels) => Answers::Classes(labels),
            Self::Targets(targets) => Answers::Numbers(targets),
        }
    }
}
