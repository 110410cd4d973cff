//! The lazy sequence of samples that every reader returns.

use std::fmt::{self, Display};
use std::path::PathBuf;

use crate::{Error, Inference, Item, compare_natural};

/// The skipped entries: files that are not images, and matches of [`Options::exclude`](crate::Options::exclude).
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Skipped {
    /// The number of skipped files, directories and rows.
    pub count: usize,
    /// The first five names, in natural order.
    pub examples: Vec<String>,
}

impl Skipped {
    pub(crate) fn add_name(&mut self, name: impl Display) {
        self.count += 1;
        self.examples.push(name.to_string());
        self.examples.sort_by(|a, b| compare_natural(a, b));
        self.examples.truncate(5);
    }
}

/// The samples of an input, in order. An error applies to one sample; iteration continues after it.
pub struct Items {
    pub(crate) items: Box<dyn Iterator<Item = Result<Item, Error>> + Send>,
    pub(crate) total: usize,
    pub(crate) skipped: Skipped,
    pub(crate) inferences: Vec<Inference>,
    pub(crate) shared_files: Vec<PathBuf>,
}

impl Items {
    pub(crate) fn new(
        items: impl Iterator<Item = Result<Item, Error>> + Send + 'static,
        total: usize,
        skipped: Skipped,
    ) -> Self {
        Self { items: Box::new(items), total, skipped, inferences: Vec::new(), shared_files: Vec::new() }
    }

    /// The number of samples, including those already consumed. Currently always `Some`.
    pub fn sample_count(&self) -> Option<usize> {
        Some(self.total)
    }

    /// What the reader inferred from the data.
    pub fn get_inferences(&self) -> &[Inference] {
        &self.inferences
    }

    /// The input files that belong to no single sample: a manifest, arrays and their labels.
    pub fn get_shared_files(&self) -> &[PathBuf] {
        &self.shared_files
    }

    /// The skipped entries. The list is complete before iteration starts.
    pub fn get_skipped(&self) -> &Skipped {
        &self.skipped
    }
}

impl Iterator for Items {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.items.next()
    }
}

impl fmt::Debug for Items {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Items").field("total", &self.total).field("skipped", &self.skipped).finish_non_exhaustive()
    }
}
