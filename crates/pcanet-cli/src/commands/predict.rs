use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use pcanet::{Error, Model, Prediction, Progress, Task};
use pcanet_data::Item;
use pcanet_eval::Files;
use rayon::prelude::*;

use crate::data_arguments::DataArguments;
use crate::outputs::{OutputKind, Outputs, write_file};
use crate::summary::format_count;
use crate::terminal::Terminal;

/// Predict a class or a number for each sample, as CSV in input order
#[derive(Args)]
#[command(after_help = "\
Columns: path, prediction, score; then confidence (classification) or low and high (regression, a 90% interval); then unusual, \
which is true for input unlike the training data; then status, which is ok, or says why the row has no prediction.

Examples:
  pcanet predict photos.model new/ -o predictions.csv
  pcanet predict faces.model visitor.jpg --top 3 --unknown")]
pub struct Predict {
    /// A file from `pcanet fit`
    model: PathBuf,
    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// Also give the next best classes, up to this many in total
    #[arg(long, alias = "top-k", default_value_t = 1, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Let a nearest-neighbour model answer "unknown" for samples of no enrolled class
    #[arg(long)]
    unknown: bool,
    #[command(flatten)]
    data: DataArguments,
}

/// The table is complete, but some of its rows have no prediction.
#[derive(Debug, Default, thiserror::Error)]
#[error("{} no prediction; see the column `status`. The first: {first_message}", format_count(*count, "sample has", "samples have"))]
pub struct FailedRows {
    count: usize,
    first_message: String,
}

impl FailedRows {
    /// Counts a failure, and returns its row.
    fn record_failure(&mut self, header: &[String], name: &str, error: &Error) -> Vec<String> {
        if self.count == 0 {
            self.first_message = error.to_string();
        }
        self.count += 1;
        let format_cell = |column: &String| match column.as_str() {
            "path" => escape_formula(name),
            "status" => format!("error: {error}"),
            _ => String::new(),
        };
        header.iter().map(format_cell).collect()
    }
}

/// Each item's prediction, or why it has none.
fn predict_items(
    model: &Model,
    items: &[Item],
    progress: Progress<'_>,
) -> Result<Vec<Result<Prediction, Error>>, Error> {
    match model.predict(&Files(items), progress) {
        Ok(predictions) => Ok(predictions.into_iter().map(Ok).collect()),
        Err(Error::Cancelled) => Err(Error::Cancelled),
        Err(error) if items.len() == 1 => Ok(vec![Err(error)]),
        Err(_) => {
            let results = items.par_chunks(1).map(|item| predict_items(model, item, progress));
            Ok(results.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        }
    }
}

/// Keeps a spreadsheet from running the user's text as a formula.
fn escape_formula(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}") } else { text.into() }
}

impl Predict {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let (model, name) = (Model::load(&self.model)?, self.model.display());
        let result = if self.unknown { model.check_head().and(model.check_open_set()) } else { model.check_head() };
        result.map_err(|error| anyhow!("{name}: {error}"))?;
        ensure!(
            !self.unknown || !model.classes().iter().any(|class| class == "unknown"),
            "--unknown would be ambiguous: {name} has a class of that name"
        );
        let outputs = Outputs::new(OutputKind::Data, &self.output)?;
        outputs.check_inputs([&self.model])?;
        let stream = self.data.open_stream(Some(&model), &outputs, terminal)?;
        let (columns, mut failed_rows, mut unusual_count) = (self.list_columns(&model), FailedRows::default(), 0);
        let mut write_table = |write_bytes: &mut dyn FnMut(&[u8]) -> Result<()>| {
            let mut header = Some(columns.clone());
            stream.for_each_batch(|items| {
                let predictions = predict_items(&model, items, terminal.get_silent_progress())?;
                let mut table = csv::Writer::from_writer(Vec::new());
                let rows = items.iter().zip(&predictions).map(|(item, prediction)| match prediction {
                    Ok(prediction) => {
                        unusual_count += usize::from(prediction.is_unusual());
                        self.format_row(&model, &item.name, prediction)
                    }
                    Err(error) => failed_rows.record_failure(&columns, &item.name, error),
                });
                header.take().into_iter().chain(rows).try_for_each(|row| table.write_record(row))?;
                write_bytes(&table.into_inner()?)
            })
        };
        match &self.output {
            Some(path) => write_file(path, write_table)?,
            None => write_table(&mut |bytes| Ok(terminal.print_result(bytes)?))?,
        }
        if unusual_count > 0 {
            let samples = format_count(unusual_count, "sample is", "samples are");
            terminal.print_message(format_args!("{samples} unlike the training data: see the column `unusual`."));
        }
        if failed_rows.count > 0 { Err(failed_rows.into()) } else { Ok(()) }
    }

    fn list_columns(&self, model: &Model) -> Vec<String> {
        let uncertainty_columns: &[&str] =
            if model.get_task() == Task::Regression { &["low", "high"] } else { &["confidence"] };
        let leading_columns = ["path", "prediction", "score"]
            .iter()
            .chain(uncertainty_columns)
            .chain(&["unusual", "status"])
            .map(|name| name.to_string());
        let ranks = 2..=model.classes().len().min(self.top as usize);
        leading_columns
            .chain(ranks.flat_map(|rank| ["prediction", "score", "confidence"].map(|name| format!("{name}_{rank}"))))
            .collect()
    }

    fn format_row(&self, model: &Model, name: &str, prediction: &Prediction) -> Vec<String> {
        let Prediction { scores, class, probabilities, interval, is_unknown, .. } = prediction;
        let is_unusual = prediction.is_unusual();
        let mut row = vec![escape_formula(name)];
        if model.get_task() == Task::Regression {
            row.extend([scores[0].to_string(), scores[0].to_string()]);
            row.extend(interval.map_or_else(Default::default, |bounds| bounds.map(|bound| bound.to_string())));
            row.extend([is_unusual.to_string(), "ok".into()]);
            return row;
        }
        let format_cells = |class: usize| {
            let confidence =
                probabilities.as_ref().map_or(String::new(), |probabilities| format!("{:.4}", probabilities[class]));
            [escape_formula(&model.classes()[class]), format!("{:.6}", scores[class]), confidence]
        };
        row.extend(if self.unknown && *is_unknown == Some(true) {
            ["unknown".into(), format!("{:.6}", scores[*class]), String::new()]
        } else {
            format_cells(*class)
        });
        row.extend([is_unusual.to_string(), "ok".into()]);
        if self.top > 1 {
            let mut other_classes: Vec<usize> = (0..scores.len()).filter(|other| other != class).collect();
            other_classes.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            row.extend(other_classes.into_iter().take(self.top as usize - 1).flat_map(format_cells));
        }
        row
    }
}
