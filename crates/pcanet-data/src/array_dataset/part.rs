//! One array of images with its labels and split.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::array::{Array, ArrayRow, Batch, Kind};
use crate::{Error, Item, Options, Source, Split, file_kind};

/// An array of images, with its labels.
pub(super) struct Part {
    pub(super) batch: Arc<Batch>,
    labels: Option<Array>,
    split: Option<Split>,
    ignore_annotations: bool,
}

impl Part {
    pub(super) fn new(
        images: Array,
        labels: Option<Result<Array, Error>>,
        split: Option<Split>,
        &Options { ignore_annotations, .. }: &Options,
    ) -> Result<Self, Error> {
        let label_count = labels.as_ref().and_then(|labels| labels.as_ref().ok()?.header.shape.first().copied());
        let batch = Arc::new(Batch::new(images, label_count)?);
        let labels = labels.map(|labels| check_labels(labels?, &batch)).transpose();
        let labels = if ignore_annotations { labels.unwrap_or_default() } else { labels? };
        Ok(Self { batch, labels, split, ignore_annotations })
    }

    pub(super) fn open(path: &Path, split: Option<Split>, options: &Options) -> Result<Self, Error> {
        let labels = options.labels.clone().or_else(|| find_idx_labels(path));
        Self::new(Array::open(path)?, labels.as_deref().map(Array::open), split, options)
    }

    pub(super) fn make_item(&self, index: usize) -> Result<Item, Error> {
        let row = ArrayRow { batch: self.batch.clone(), index };
        let mut item = Item { split: self.split, ..Item::new(row.format_name(), Source::Row(row)) };
        let Some(labels) = &self.labels else { return Ok(item) };
        let (element, bytes) = (labels.header.element, labels.read_values(index..index + 1)?);
        match element.kind {
            Kind::Float => item.target = Some(element.read_number(&bytes)).filter(|target| target.is_finite()),
            _ => item.label = element.read_text(&bytes),
        }
        if item.label.is_none() && item.target.is_none() && !self.ignore_annotations {
            let problem = format!("entry {index} is empty or not finite; correct it, or remove the sample");
            return Err(Error::from_problem(&labels.name, problem));
        }
        Ok(item)
    }
}

fn check_labels(labels: Array, batch: &Batch) -> Result<Array, Error> {
    if matches!(labels.header.shape[..], [count] | [count, 1] if count == batch.sample_count) {
        return Ok(labels);
    }
    let problem = format!(
        "labels of shape {:?} do not match {}, of shape {:?}; give (n, height, width) images and one label for each",
        labels.header.shape,
        batch.array.name.display(),
        batch.array.header.shape,
    );
    Err(Error::from_problem(&labels.name, problem))
}

/// The labels that MNIST's naming pairs with a file of images, if they exist.
pub(super) fn find_idx_labels(images: &Path) -> Option<PathBuf> {
    let name = file_kind::get_file_name(images);
    let stem = name.contains("images").then(|| name.replace("images", "labels").replace("idx3", "idx1"))?;
    let stem = stem.trim_end_matches(".gz");
    [stem.to_owned(), format!("{stem}.gz")].into_iter().map(|name| images.with_file_name(name)).find(|p| p.is_file())
}

pub(super) fn parse_split_from_name(name: &str) -> Option<Split> {
    name.split(['_', '-', '.']).find_map(Split::parse)
}
