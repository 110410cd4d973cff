use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use pcanet::recipe::HeadKind;
use pcanet::{Model, Recipe, SampleBatches, Task, Training};
use pcanet_eval::{Files, Labelled};

use crate::labelled_data::{LabelledArguments, LoadOptions, UnreadableSamples};
use crate::outputs::{OutputKind, Outputs};
use crate::recipe_arguments::RecipeArguments;
use crate::terminal::Terminal;

/// Above this many unlabelled samples, their listing would take more memory than filter learning.
const MAX_LISTED_SAMPLES: usize = 1000;

/// Fit a classifier or a regressor
#[derive(Args)]
#[command(after_help = "\
Examples:
  pcanet fit photos/ -o photos.model
  pcanet fit parts.xlsx --path-column File --label-column Verdict --min-recall 0.95 -o parts.model
  pcanet fit faces/ --recipe pcanet2 --set grid=4 -o faces.model")]
pub struct Fit {
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    method: RecipeArguments,
    #[command(flatten)]
    data: LabelledArguments,
}

impl Fit {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let outputs = Outputs::new(OutputKind::Model, [&self.output])?;
        let (recipe, start) = (self.method.build_recipe(&outputs)?, Instant::now());
        let can_stream = recipe.auto.is_none() && !self.data.skip_unreadable;
        let model = if can_stream && self.data.source.is_large_and_unlabelled(MAX_LISTED_SAMPLES)? {
            self.fit_from_stream(&recipe, &outputs, terminal)?
        } else {
            self.fit_from_list(&recipe, &outputs, terminal)?
        };
        model.save(&self.output)?;
        model
            .get_diagnostics()
            .iter()
            .for_each(|diagnostic| terminal.print_message(format_args!("Note: {diagnostic}.")));
        let task_suffix =
            if model.get_task() == Task::FeatureExtraction { ", which only extracts features," } else { "" };
        let (path, seconds) = (self.output.display(), start.elapsed().as_secs_f64());
        terminal.print_message(format_args!("Wrote {path}{task_suffix} after {seconds:.1} s."));
        Ok(())
    }

    fn fit_from_list(&self, recipe: &Recipe, outputs: &Outputs, terminal: &Terminal) -> Result<Model> {
        let caches_images = recipe.head.kind != HeadKind::None;
        // A fixed recipe can learn filters from unlabelled images, but `auto` does so only on request.
        let needs_labels = match &recipe.auto {
            Some(auto) => Recipe::default().with_all(&auto.pinned)?.head.kind != HeadKind::None,
            None => false,
        };
        let unlabelled_remedy = needs_labels.then_some(", or --set head=none for a model that only extracts features");
        let options =
            LoadOptions { excludes_test_split: true, caches_images, unlabelled_remedy, ..LoadOptions::new(outputs) };
        let data = self.data.load_data(&options, terminal)?;
        Model::check_replaceable(&self.output, &data.metadata)?;
        let training = Training {
            groups: Some(&Labelled::encode_groups(data.get_items())),
            seed: self.method.seed,
            progress: terminal.get_progress(),
            ..Training::new(data.get_samples(), data.labelled.as_targets())
        };
        Ok(Model::fit(recipe, &training)?)
    }

    fn fit_from_stream(&self, recipe: &Recipe, outputs: &Outputs, terminal: &Terminal) -> Result<Model> {
        let (stream, progress) =
            (self.data.source.open_stream(None, outputs, terminal)?, terminal.get_silent_progress());
        let for_each_batch =
            &|visit: &mut pcanet::BatchVisitor<'_>| stream.for_each_batch(|items| visit(&Files(items)));
        Model::fit_partitions(recipe, &SampleBatches { for_each_batch, progress }).or_else(|error| {
            // The fit stops at the first unreadable sample, and the message must list all of them.
            if matches!(error, pcanet::Error::Source(_) | pcanet::Error::Sample { .. }) {
                let mut unreadable = UnreadableSamples::default();
                stream.for_each_batch(|items| unreadable.scan_samples(&Files(items), progress).map(drop))?;
                unreadable.check_empty()?;
            }
            Err(error.into())
        })
    }
}
