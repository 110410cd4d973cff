use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use pcanet::recipe::OtherSizes;
use pcanet::{Model, Task};
use pcanet_eval::{Files, visualisation};

use crate::data_arguments::read_single_item;
use crate::outputs::{OutputKind, Outputs, write_file};
use crate::summary::{format_count, join_truncated};
use crate::terminal::Terminal;

/// Print a model's sizes and recipe, and draw its filters, responses and BFD
#[derive(Args)]
#[command(after_help = "\
What it prints is a recipe file, with the sizes as comments.

Examples:
  pcanet inspect photos.model > chosen.toml
  pcanet inspect photos.model photo.jpg -o maps.png")]
pub struct Inspect {
    /// A file from `pcanet fit`
    model: PathBuf,
    /// Also draw this image's responses, one group a row, each extension in its BFD
    #[arg(requires = "output")]
    image: Option<PathBuf>,
    /// The PNG file to write
    #[arg(long, short, value_name = "FILE.png")]
    output: Option<PathBuf>,
}

impl Inspect {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let model = Model::load(&self.model)?;
        if let Some(output) = &self.output {
            let outputs = Outputs::new(OutputKind::Image, [output])?;
            outputs.check_inputs(self.image.iter().chain([&self.model]))?;
            let item = self.image.as_deref().map(read_single_item).transpose()?;
            item.iter().try_for_each(|item| outputs.check_item(item))?;
            ensure!(
                output.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("png")),
                "{}: the output is a PNG; use the extension .png",
                output.display()
            );
            let png = match item {
                Some(item) => visualisation::render_maps(model.extractor(), &Files(&[item]))?,
                None => visualisation::render_filters(model.extractor()).context("the model has no filters to draw")?,
            };
            write_file(output, |write_bytes| write_bytes(&png))?;
            terminal.print_message(format_args!("Wrote {}.", output.display()));
        }
        let (prepare, classes) = (&model.get_recipe().prepare, model.classes());
        let [height, width] = prepare.size.unwrap_or_default();
        let lines = [
            match model.get_task() {
                Task::Classification => format!(
                    "A model of {}: {}.",
                    format_count(classes.len(), "class", "classes"),
                    join_truncated(classes.to_vec(), 10, ", ")
                ),
                Task::Regression => "A regression model.".into(),
                Task::FeatureExtraction => "A model that only extracts features.".into(),
            },
            format!(
                "It was trained on {} and gives {} features for each.",
                format_count(model.training_sample_count(), "image", "images"),
                model.extractor().width()
            ),
            match prepare.other_sizes {
                _ if prepare.eyes.is_some() => {
                    format!("Faces are aligned by their eye points to {height} high and {width} wide.")
                }
                OtherSizes::Native => format!(
                    "Its working size is {height} high and {width} wide; images of other sizes keep their own scale."
                ),
                _ => format!(
                    "Its working size is {height} high and {width} wide; images of other sizes are stretched to it."
                ),
            },
        ];
        let comments: String = lines
            .into_iter()
            .chain(model.get_diagnostics().iter().map(ToString::to_string))
            .map(|line| format!("# {}\n", line.replace(char::is_control, " ")))
            .collect();
        Ok(terminal.print_result(format!("{comments}\n{}", model.get_recipe().to_commented_toml()).as_bytes())?)
    }
}
