use std::collections::BTreeSet;
use std::fs;
use std::iter::once;
use std::path::{Path, PathBuf};

use crate::error::{AtPath, Error};
use crate::file_kind::FileKind;
use crate::name_pattern::NamePattern;
use crate::patients::group_by_patient;
use crate::{Inference, Item, Items, Options, Skipped, Split, array_dataset, directory, manifest};

/// Lists the samples of an image, a clip, a directory, a NumPy or IDX file, or a manifest.
///
/// No pixels are decoded, so a missing or corrupt image fails only when its [`Item`] is read. An input without
/// samples is an error, and so is an option that does not apply to it.
pub fn open(path: &Path, options: &Options) -> Result<Items, Error> {
    let kind = (!fs::metadata(path).with_path(path)?.is_dir()).then(|| FileKind::from_path(path));
    if let Some(flag) = options.find_manifest_flag().filter(|_| kind != Some(FileKind::Table)) {
        return Err(Error::from_problem(
            path,
            format!("{flag} needs a manifest (CSV, TSV or xlsx); pass one or remove the option"),
        ));
    }
    if options.labels.is_some() && kind != Some(FileKind::Array) {
        return Err(Error::from_problem(
            path,
            "--labels needs a NumPy or IDX file of images; pass one or remove the option",
        ));
    }
    let mut items = match kind {
        None => directory::open_directory(path, options)?,
        Some(FileKind::Table) => manifest::open_manifest(path, options)?,
        Some(FileKind::Array) => array_dataset::open_array(path, options)?,
        Some(_) => Items::new(once(Item::from_path(path)), 1, Skipped::default()),
    };
    if items.total == 0 {
        let skipped = match items.skipped.examples.first() {
            Some(example) => format!(" ({} skipped, such as {example})", items.skipped.count),
            None => String::new(),
        };
        return Err(Error::from_problem(path, format!("no images found{skipped}; check the path and any --exclude")));
    }
    items.shared_files.push(path.into());
    items.shared_files.extend(options.labels.clone());
    let compile_pattern =
        |flag, pattern: &Option<String>| pattern.as_deref().map(|text| NamePattern::new(flag, text)).transpose();
    let label_pattern = compile_pattern("--label-pattern", &options.label_pattern)?;
    let group_pattern = compile_pattern("--group-pattern", &options.group_pattern)?;
    let is_optional = options.ignore_annotations;
    let apply_patterns = move |item: Result<Item, Error>| {
        let mut item = item?;
        // The test split may be unlabelled.
        let is_test = item.split == Some(Split::Test);
        let match_item = |pattern: &NamePattern, item: &Item, is_optional: bool| {
            pattern.match_item(item).map(Some).or_else(|error| if is_optional { Ok(None) } else { Err(error) })
        };
        if let Some(pattern) = &label_pattern {
            (item.label, item.target) = (match_item(pattern, &item, is_optional || is_test)?, None);
        }
        if let Some(pattern) = &group_pattern {
            item.group = match_item(pattern, &item, is_optional)?;
        }
        Ok(item)
    };
    items.items = Box::new(items.items.map(apply_patterns));
    Ok(items)
}

/// Every sample of an input.
#[derive(Debug, Clone)]
pub struct Dataset {
    /// The samples, in order.
    pub items: Vec<Item>,
    /// The skipped entries.
    pub skipped: Skipped,
    /// What the reader inferred from the data.
    pub inferences: Vec<Inference>,
    /// The input files that belong to no single sample.
    pub shared_files: Vec<PathBuf>,
}

impl Dataset {
    /// Collects the items of [`open`], and stops at the first error.
    pub fn read(path: &Path, options: &Options) -> Result<Self, Error> {
        let Items { items, skipped, inferences, shared_files, .. } = open(path, options)?;
        let mut dataset = Self { items: items.collect::<Result<_, _>>()?, skipped, inferences, shared_files };
        if !options.ignore_annotations && options.group_column.is_none() && options.group_pattern.is_none() {
            dataset.inferences.extend(group_by_patient(&mut dataset.items).then_some(Inference::PatientGroups));
        }
        Ok(dataset)
    }

    /// Prepares the splits for learning and evaluation. An unlabelled test split is removed, and without a test split
    /// the validation split becomes it. Fails if the layout is that of an anomaly detection set.
    pub fn resolve_splits(&mut self, path: &Path) -> Result<(), Error> {
        let is_labelled = |item: &Item| item.label.is_some() || item.target.is_some();
        let make_split_filter = |split| move |item: &&Item| item.split == Some(split);
        if self.items.iter().any(is_labelled)
            && !self.items.iter().filter(make_split_filter(Split::Test)).any(is_labelled)
        {
            let sample_count = self.items.extract_if(.., |item| item.split == Some(Split::Test)).count();
            self.inferences.extend((sample_count > 0).then_some(Inference::UnlabelledTest { sample_count }));
        }
        let has_split = |split| self.items.iter().any(|item| item.split == Some(split));
        if has_split(Split::Train) && has_split(Split::Validation) && !has_split(Split::Test) {
            self.items
                .iter_mut()
                .filter(|item| item.split == Some(Split::Validation))
                .for_each(|item| item.split = Some(Split::Test));
            self.inferences.push(Inference::ValidationIsTest);
        }
        let list_classes = |split| {
            BTreeSet::from_iter(
                self.items.iter().filter(make_split_filter(split)).filter_map(|item| item.label.as_ref()),
            )
        };
        let (train_classes, test_classes) = (list_classes(Split::Train), list_classes(Split::Test));
        if let [class] = Vec::from_iter(&train_classes)[..]
            && !test_classes.is_subset(&train_classes)
        {
            let problem = format!(
                "the training split has only the class `{class}`, and the test split has others; this layout is for anomaly \
                 detection, and a classifier needs every class in the training split"
            );
            return Err(Error::from_problem(path, problem));
        }
        Ok(())
    }
}
