//! Loads and scans the data of `fit`, `evaluate` and `enroll`.

use anyhow::{Result, bail, ensure};
use clap::Args;
use pcanet::samples::{CachedSamples, SampleMetadata, scan_each_sample};
use pcanet::{Error, Model, Progress, Samples};
use pcanet_data::{Inference, Item, Split, suggest_label_pattern};
use pcanet_eval::check::find_problems;
use pcanet_eval::{Files, Labelled};

use crate::data_arguments::DataArguments;
use crate::outputs::Outputs;
use crate::summary::{describe_data, describe_findings, describe_inferences, describe_skipped_files, format_count};
use crate::terminal::Terminal;

/// The capacity of the cache of decoded images.
const CACHE_BYTES: usize = 1 << 30;

#[derive(Args)]
pub struct LabelledArguments {
    #[command(flatten)]
    pub source: DataArguments,
    /// Skip samples that cannot be read, and list them, instead of stopping
    #[arg(long, help_heading = "Reading the data")]
    pub skip_unreadable: bool,
}

pub struct LoadOptions<'a> {
    pub outputs: &'a Outputs,
    /// The model that the samples are for.
    pub model: Option<&'a Model>,
    /// Replaces every sample's label.
    pub label: Option<&'a str>,
    /// If labels are required: the end of the error message, with any remedy specific to the command.
    pub unlabelled_remedy: Option<&'a str>,
    pub excludes_test_split: bool,
    /// Whether labelled images are kept in memory after they are scanned.
    pub caches_images: bool,
}

impl<'a> LoadOptions<'a> {
    pub fn new(outputs: &'a Outputs) -> Self {
        Self {
            outputs,
            model: None,
            label: None,
            unlabelled_remedy: Some(""),
            excludes_test_split: false,
            caches_images: true,
        }
    }
}

/// The readable samples, each decoded once.
pub struct LabelledData {
    items: Vec<Item>,
    samples: ReadableSamples,
    pub metadata: Vec<SampleMetadata>,
    pub labelled: Labelled,
    pub inferences: Vec<Inference>,
    /// The lines that were printed about the data.
    pub summary: Vec<String>,
}

type ReadableSamples = pcanet::samples::SampleSubset<'static>;

impl LabelledData {
    pub fn get_items(&self) -> &[Item] {
        &self.items
    }

    pub fn get_samples(&self) -> &dyn Samples {
        &self.samples
    }
}

/// A command loads its data once and uses it until the process exits, which avoids a self-referential struct.
fn leak_value<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl LabelledArguments {
    pub fn load_data(&self, options: &LoadOptions<'_>, terminal: &Terminal) -> Result<LabelledData> {
        let (mut dataset, path) = (self.source.read_dataset(options.outputs)?, &self.source.path);
        if options.label.is_none() {
            dataset.resolve_splits(path)?;
        }
        let is_excluded = |item: &mut Item| options.excludes_test_split && item.split == Some(Split::Test);
        let test_count = dataset.items.extract_if(.., is_excluded).count();
        ensure!(
            !dataset.items.is_empty(),
            "every sample of {} is in the test split; mark some as train",
            path.display()
        );
        for item in &mut dataset.items {
            options.model.iter().try_for_each(|model| Files::check_item_kind(model, item))?;
            if let Some(label) = options.label {
                (item.label, item.target) = (Some(label.into()), None);
            }
        }

        let has_labels = Labelled::from_items(&dataset.items)? != Labelled::Unlabelled;
        if let (false, Some(remedy)) = (has_labels, options.unlabelled_remedy) {
            let pattern = suggest_label_pattern(&dataset.items)
                .map(|pattern| format!("--label-pattern '{pattern}' to read them from the file names, "));
            bail!(
                "{} has no labels; give {}a subdirectory for each class or a manifest{remedy}",
                path.display(),
                pattern.unwrap_or_default()
            );
        }
        let caches_images = options.caches_images && has_labels;
        let files = leak_value(Files(dataset.items.leak()));
        let cached = leak_value(CachedSamples::new(files, if caches_images { CACHE_BYTES } else { 0 }));
        let mut unreadable = UnreadableSamples::default();
        let metadata = unreadable.scan_samples(cached, terminal.get_progress())?;
        let indices: Vec<usize> = (0..metadata.len()).filter(|&index| metadata[index].is_some()).collect();
        if !self.skip_unreadable {
            unreadable.check_empty()?;
        }
        ensure!(!indices.is_empty(), "{}\nNo other sample is left.", unreadable.format_list());

        let items: Vec<Item> = indices.iter().map(|&index| files.0[index].clone()).collect();
        let (metadata, labelled) = (Vec::from_iter(metadata.into_iter().flatten()), Labelled::from_items(&items)?);
        let mut summary = describe_data(path, &items, &metadata);
        summary.extend(describe_inferences(&dataset.inferences));
        if labelled != Labelled::Unlabelled {
            summary.extend(describe_findings(&find_problems(&items, &metadata)));
        }
        summary.extend(describe_skipped_files(&dataset.skipped));
        summary.extend((!unreadable.0.is_empty()).then(|| format!("Skipped, because {}", unreadable.format_list())));
        summary.extend((test_count > 0).then(|| format!("Left out the test split of {test_count}.")));
        summary.iter().for_each(|line| terminal.print_message(line));
        Ok(LabelledData {
            items,
            samples: pcanet::samples::SampleSubset(cached, indices.leak()),
            metadata,
            labelled,
            inferences: dataset.inferences,
            summary,
        })
    }
}

/// The error message of each sample that cannot be read.
#[derive(Default)]
pub struct UnreadableSamples(Vec<String>);

impl UnreadableSamples {
    /// Each sample's metadata, or `None` where an error was recorded.
    pub fn scan_samples(
        &mut self,
        samples: &dyn Samples,
        progress: Progress<'_>,
    ) -> Result<Vec<Option<SampleMetadata>>, Error> {
        let results = scan_each_sample(samples, progress)?.into_iter();
        Ok(results.map(|result| result.map_err(|error| self.0.push(error.to_string())).ok()).collect())
    }

    fn format_list(&self) -> String {
        format!("{} cannot be read:\n  {}", format_count(self.0.len(), "sample", "samples"), self.0.join("\n  "))
    }

    pub fn check_empty(&self) -> Result<()> {
        ensure!(self.0.is_empty(), "{}\nRepair or remove them, or add --skip-unreadable.", self.format_list());
        Ok(())
    }
}
