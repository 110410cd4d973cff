use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use pcanet::Model;
use pcanet_data::Inference;
use pcanet_eval::Labelled;

use crate::labelled_data::{LabelledArguments, LoadOptions};
use crate::outputs::Outputs;
use crate::summary::format_count;
use crate::terminal::Terminal;

/// Add people or classes to a nearest-neighbour model, without refitting
#[derive(Args)]
#[command(
    after_help = "Examples:\n  pcanet enroll faces.model new-people/\n  pcanet enroll faces.model badge-17.jpg --label 17"
)]
pub struct Enroll {
    /// The model file to update
    model: PathBuf,
    /// The class of every sample in DATA
    #[arg(long, value_name = "CLASS", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Option<String>,
    #[command(flatten)]
    data: LabelledArguments,
}

impl Enroll {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let summary = Model::update_file(&self.model, |model| self.enroll_samples(model, terminal))?;
        terminal.print_message(summary);
        Ok(())
    }

    fn enroll_samples(&self, model: &mut Model, terminal: &Terminal) -> Result<String> {
        let outputs = Outputs::default();
        let options = LoadOptions {
            model: Some(model),
            label: self.label.as_deref(),
            unlabelled_remedy: Some(", or --label"),
            excludes_test_split: true,
            ..LoadOptions::new(&outputs)
        };
        let data = self.data.load_data(&options, terminal)?;
        let path = self.data.source.path.display();
        let Labelled::Classes(labels) = &data.labelled else {
            bail!("{path} has targets, and enrolment needs classes")
        };
        if let (None, Some(Inference::Layout { wrappers, .. })) = (&self.label, data.inferences.first())
            && let Some(name) = wrappers.last()
        {
            bail!(
                "`{name}` in {path} may be one class or a directory of classes; give --label, or that directory as DATA"
            );
        }
        let old_class_count = model.classes().len();
        model.enroll(data.get_samples(), labels, terminal.get_progress())?;
        let class_count = model.classes().len();
        Ok(format!(
            "Enrolled {}; {} now has {class_count} classes, {} of them new.",
            format_count(labels.len(), "sample", "samples"),
            self.model.display(),
            class_count - old_class_count
        ))
    }
}
