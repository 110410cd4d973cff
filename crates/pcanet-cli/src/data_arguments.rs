//! The argument DATA and the options for reading it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use pcanet::{Error, Model};
use pcanet_data::{Dataset, Item, Options};
use pcanet_eval::{Files, to_source_error};

use crate::outputs::Outputs;
use crate::summary::{describe_inferences, describe_skipped_files, format_count};
use crate::terminal::Terminal;

#[derive(Args)]
#[command(next_help_heading = "Reading the data")]
pub struct DataArguments {
    /// An image or clip, a directory (a sub-directory for each class), a NumPy or IDX file, or a CSV, TSV or xlsx manifest
    #[arg(value_name = "DATA", help_heading = "Arguments")]
    pub path: PathBuf,
    /// The manifest's column of file names [default: path]
    #[arg(long, value_name = "NAME")]
    path_column: Option<String>,
    /// Its column of classes [default: label]
    #[arg(long, value_name = "NAME", conflicts_with = "target_column")]
    label_column: Option<String>,
    /// Its column of regression targets [default: target]
    #[arg(long, value_name = "NAME")]
    target_column: Option<String>,
    /// Its column of groups, such as patients, that are never split across training and test; or none [default: group, or identifier columns such as patient_id]
    #[arg(long, value_name = "NAME")]
    group_column: Option<String>,
    /// Its column of train, validation or test [default: split]
    #[arg(long, value_name = "NAME")]
    split_column: Option<String>,
    /// Its column of mask files [default: mask]
    #[arg(long, value_name = "NAME")]
    mask_column: Option<String>,
    /// Its four columns of eye coordinates
    #[arg(long, value_name = "X1,Y1,X2,Y2", value_parser = parse_eye_columns)]
    eye_columns: Option<[String; 4]>,
    /// The workbook's sheet
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The directory of the manifest's files [default: that of the manifest]
    #[arg(long = "image-folder", value_name = "DIR")]
    image_directory: Option<PathBuf>,
    /// The labels of a NumPy or IDX file
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Take each sample's group from its file name, such as '^(patient\d+)_'
    #[arg(long, value_name = "REGEX")]
    group_pattern: Option<String>,
    /// Take each sample's class from its file name, such as '^([a-z]+)' for cat.12.jpg
    #[arg(long, value_name = "REGEX", conflicts_with_all = ["label_column", "target_column", "labels"])]
    label_pattern: Option<String>,
    /// Exclude matching files, such as '*_mask.png'. Can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The innermost directories are clips, and their images are frames
    #[arg(long)]
    clips: bool,
}

fn parse_eye_columns(text: &str) -> Result<[String; 4], &'static str> {
    text.split(',')
        .map(String::from)
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| "give four column names, separated by commas")
}

impl DataArguments {
    fn to_options(&self, ignore_annotations: bool) -> Options {
        Options {
            path_column: self.path_column.clone(),
            label_column: self.label_column.clone(),
            target_column: self.target_column.clone(),
            group_column: self.group_column.clone(),
            split_column: self.split_column.clone(),
            mask_column: self.mask_column.clone(),
            eye_columns: self.eye_columns.clone(),
            sheet: self.sheet.clone(),
            image_directory: self.image_directory.clone(),
            labels: self.labels.clone(),
            group_pattern: self.group_pattern.clone(),
            label_pattern: self.label_pattern.clone(),
            exclude: self.exclude.clone(),
            clips: self.clips,
            ignore_annotations,
        }
    }

    /// Lists every sample with its annotations, and checks that no input is among `outputs`.
    pub fn read_dataset(&self, outputs: &Outputs) -> Result<Dataset> {
        let dataset = Dataset::read(&self.path, &self.to_options(false))?;
        outputs.check_inputs(&dataset.shared_files)?;
        dataset.items.iter().try_for_each(|item| outputs.check_item(item))?;
        Ok(dataset)
    }

    /// Whether there are more than `min_count` samples, none of them with a label, a target or a split.
    pub fn is_large_and_unlabelled(&self, min_count: usize) -> Result<bool> {
        let mut sample_count = 0;
        for item in pcanet_data::open(&self.path, &self.to_options(false))? {
            let Item { label: None, target: None, split: None, .. } = item? else { return Ok(false) };
            sample_count += 1;
        }
        Ok(sample_count > min_count)
    }

    /// Validates the whole listing without storing it, prints a summary, and returns a stream of it.
    pub fn open_stream<'a>(
        &'a self,
        model: Option<&Model>,
        outputs: &Outputs,
        terminal: &'a Terminal,
    ) -> Result<ItemStream<'a>> {
        let (mut items, mut sample_count) = (pcanet_data::open(&self.path, &self.to_options(true))?, 0);
        outputs.check_inputs(items.get_shared_files())?;
        let (mut has_masks, mut has_eyes) = (false, false);
        for item in &mut items {
            let item = item?;
            (has_masks, has_eyes) = (has_masks || item.mask.is_some(), has_eyes || item.eyes.is_some());
            model.iter().try_for_each(|model| Files::check_item_kind(model, &item))?;
            outputs.check_item(&item)?;
            sample_count += 1;
        }
        let path = self.path.display();
        if let Some(prepare) = model.map(|model| &model.get_recipe().prepare) {
            ensure!(has_masks || !prepare.masks, "{path}: {}", pcanet::InputError::MissingMask);
            ensure!(has_eyes || prepare.eyes.is_none(), "{path}: {}", pcanet::InputError::MissingEyes);
        }
        terminal.print_message(format_args!("Found {} in {path}.", format_count(sample_count, "sample", "samples")));
        describe_inferences(items.get_inferences())
            .into_iter()
            .chain(describe_skipped_files(items.get_skipped()))
            .for_each(|line| terminal.print_message(line));
        let feature_count = model.map_or(1, |model| model.extractor().width());
        Ok(ItemStream {
            data: self,
            sample_count,
            batch_size: ((4 << 20) / feature_count).clamp(32, 512).min((1 << 27) / feature_count).max(1),
            terminal,
        })
    }
}

/// The samples of DATA in batches, so that memory is independent of their number.
pub struct ItemStream<'a> {
    data: &'a DataArguments,
    pub sample_count: usize,
    batch_size: usize,
    terminal: &'a Terminal,
}

impl ItemStream<'_> {
    pub fn for_each_batch<E: From<Error>>(&self, mut visit: impl FnMut(&[Item]) -> Result<(), E>) -> Result<(), E> {
        let (path, mut read_count) = (&self.data.path, 0);
        let mut items = pcanet_data::open(path, &self.data.to_options(true)).map_err(to_source_error)?;
        loop {
            self.terminal.get_progress().report("processing", read_count, self.sample_count).map_err(Error::from)?;
            let batch: Vec<Item> =
                items.by_ref().take(self.batch_size).collect::<Result<_, _>>().map_err(to_source_error)?;
            read_count += batch.len();
            if read_count > self.sample_count || (batch.is_empty() && read_count < self.sample_count) {
                return Err(Error::Source(
                    format!("{} changed while it was being read; run again", path.display()).into(),
                )
                .into());
            }
            if batch.is_empty() {
                return Ok(());
            }
            visit(&batch)?;
        }
    }
}

/// An image, a clip, a directory of frames, or a manifest of one row, which can add a mask or eye points.
pub fn read_single_item(path: &std::path::Path) -> Result<Item> {
    if path.is_dir() {
        return Ok(Item::from_path(path)?);
    }
    let mut items = Dataset::read(path, &Options { ignore_annotations: true, ..Options::default() })?.items;
    ensure!(items.len() == 1, "{} holds {} samples, and one is required", path.display(), items.len());
    Ok(items.remove(0))
}
